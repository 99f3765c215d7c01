"""Giving each constraint its standing, by rows that its proposer did not see and by what moves with time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bools
from satisfit.conditions.nodes import parts_of, rewritten, walk
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.learning.constraints.offers import Offer
from satisfit.learning.constraints.shuffling import equality_of
from satisfit.learning.constraints.time_order import DATE_UNITS, TimeOrder, is_ordered
from satisfit.rules.policy import Policy

_FALSE_ALARMS = 0.001
"""A law, as it was learned, may fail this share of the unseen rows. A gate has many laws, and 1% to spend."""
_KEPT = 0.8
"""A bound that has moved is still the same constraint if it keeps this share of its evidence."""
_CONFLICTS = 0.1
"""A lookup may give up the keys of this share of the rows, in order to hold without exception."""


def check_on_unseen(offer: Offer, broken: Bools, unseen: Bools, table: Table, policy: Policy) -> None:
    """Demote it for the valid rows that break it, among all and among those that it was not learned from."""
    exceptions, late = float(table.weights @ broken), float(table.weights @ (broken & unseen))
    offer.constraint = replace(offer.constraint, exceptions=exceptions)
    tested = float(table.weights @ unseen)
    if is_range(offer.condition):
        return
    if offer.junk:
        offer.why = "only junk breaks it"
    if exceptions > 1 and not policy.is_tendency(exceptions, table.total, offer.chance * table.total):
        offer.drop(f"{late:,.0f} of {tested:,.0f} unseen rows break it" if late else "too many rows break it")
    elif late > 1 + _FALSE_ALARMS * tested:
        offer.demote("window", f"{late:,.0f} of {tested:,.0f} unseen rows broke it as it was first learned")


def restate(offer: Offer, fresh: Sequence[c.Constraint], table: Table, draws: Table) -> None:
    """Put the fresh offer that says nearly the same in its place. If rows break that, it is a tendency."""
    old = offer.condition
    alike = [each for each in fresh if _outline(each.condition) == _outline(old)]
    if is_range(old):
        alike = [each for each in alike if each.standing == offer.constraint.standing]
    elif isinstance(old, c.Determines):
        alike = [*alike, offer.constraint]
    else:
        alike = [
            each
            for each in alike
            if holds_of_all(each.condition, table) and _agree(old, each.condition, draws)
        ]
    new = alike[0].condition if alike else old
    if isinstance(new, c.Determines) and not holds_of_all(new, table):
        new, offer.why = _without_conflicts(new, table), "its keys that have several values are left free"
    exceptions = float(table.weights @ ~c.holds(new, table))
    offer.constraint = replace(offer.constraint, condition=new, exceptions=exceptions)
    if exceptions and len(offer.columns) == 1 and isinstance(new, c.Not | c.Among | c.Truth | c.Blank):
        offer.drop("a rare value is no exception")
    elif exceptions and any(isinstance(node, c.Listed) for node in walk(new)):
        offer.drop("rows break it, and a long list is no use as a tendency")
    elif exceptions:
        offer.demote("tendency", "")
        offer.why = "rows break it that do not look like junk"


def holds_of_all(condition: c.Condition, table: Table) -> bool:
    return bool(c.holds(condition, table).all())


def _outline(condition: c.Condition) -> object:
    return "range" if is_range(condition) else (type(condition), getattr(condition, "column", None))


def _agree(old: c.Condition, new: c.Condition, draws: Table) -> bool:
    """Whether they refuse nearly the same draws."""
    before, after = (~c.holds(condition, draws) for condition in (old, new))
    return bool((before & after).sum() >= _KEPT * (before | after).sum())


def _without_conflicts(lookup: c.Determines, table: Table) -> c.Determines:
    """Without the keys that have more than one value, unless too many rows have those."""
    numbered = tuple((*row[:-1], str(place)) for place, row in enumerate(lookup.rows))
    places = c.values(c.Lookup(lookup.keys, numbered), table)
    lost = set(places[~c.holds(lookup, table)].tolist())
    if table.weights @ np.isin(places, list(lost)) > _CONFLICTS * table.total:
        return lookup
    return replace(lookup, rows=tuple(row for place, row in enumerate(lookup.rows) if place not in lost))


def is_range(condition: c.Condition) -> bool:
    """Whether it only bounds one column by constants."""
    parts = condition.conditions if isinstance(condition, c.AllOf) else (condition,)
    return len(c.columns_of(condition)) == 1 and all(
        isinstance(part, c.Compare)
        and part.operator not in ("=", "!=")
        and {type(part.left), type(part.right)} == {c.Value, c.Number}
        for part in parts
    )


def advancing(offers: Sequence[Offer], table: Table, order: TimeOrder | None) -> list[Column]:
    """Dates, what rises or has stood still through time, and what is a date's month or year."""
    calendar = {
        name
        for offer in offers
        if len(offer.columns) == 2 and _is_exact(offer.condition)
        for node in walk(offer.condition)
        for part in (node, *getattr(node, "keys", ()))
        if isinstance(part, c.DatePart) and part.part in ("month", "year")
        for name in offer.columns
    }
    return [
        column
        for column in table.schema.modelled
        if is_ordered(column)
        if column.unit in DATE_UNITS or column.name in calendar or (order and order.advances(column, table))
    ]


def allow_for_advance(offer: Offer, moving: set[str]) -> None:
    """What depends on how far an advancing column has got is no law. Two dates may still be compared."""
    condition, read = offer.condition, set(_advancing_in(offer.condition, moving))
    if not read:
        return
    if is_range(condition):
        parts = condition.conditions if isinstance(condition, c.AllOf) else (condition,)
        floor = next(filter(_is_floor, parts), None)
        if floor is None or offer.constraint.standing != "law":
            offer.drop("the column advances, so it has a window instead")
        else:
            offer.constraint = replace(offer.constraint, condition=_sign_alone(floor))
    elif isinstance(condition, c.Determines):
        if read == {condition.column} and not any(isinstance(key, c.DatePart) for key in condition.keys):
            offer.demote("window", f"{condition.column} advances")
    elif not _is_exact(condition) and not _compares_dates(condition, read):
        offer.demote("window", f"it depends on how far {min(read)} has advanced")


def allow_for_habit(offer: Offer, table: Table, order: TimeOrder | None, policy: Policy) -> None:
    """In a table that goes on in time, a case may be missing only because it has not come up yet."""
    if (
        order is None
        or len(offer.columns) < 2
        or _is_exact(offer.condition)
        or c.is_check(offer.condition, table.schema)
    ):
        return
    tests = (node for node in walk(offer.condition) if isinstance(node, c.Among | c.Listed))
    for name in (name for test in tests for name in c.columns_of(test) if table.schema.column(name).open):
        if all(table.schema.column(own).discrete for own in offer.columns):
            offer.demote("window", f"new values of {name} keep arriving, and so may new pairs")
    # The 24 hours of a holiday are one witness, and not 24.
    changes = order.changes(table, offer.columns)
    chance = min(offer.chance, offer.chance_beside_others)
    if changes < len(table) / 2 and chance * changes < offer.constraint.length + policy.margin:
        offer.demote("window", "its columns change too seldom for these rows to bear it out")


def _sign_alone(floor: c.Condition) -> c.Condition:
    """A month or a counter may start again, so of a lower bound on a number only the sign lasts."""
    return rewritten(
        floor, lambda n: replace(n, value=min(n.value, 0)) if isinstance(n, c.Number) and not n.unit else n
    )


def _is_floor(bound: c.Condition) -> bool:
    return isinstance(bound, c.Compare) and isinstance(bound.left, c.Value) == (bound.operator[0] == ">")


def _is_exact(condition: c.Condition) -> bool:
    """An equality between columns, or a lookup, holds wherever time has got to."""
    if isinstance(condition, c.Iff):
        return any(isinstance(node, c.DatePart) for node in walk(condition))
    return isinstance(condition, c.Determines) or (
        isinstance(condition, c.Compare) and bool(equality_of(condition))
    )


def _advancing_in(node: c.Condition | c.Term, moving: set[str]) -> Iterator[str]:
    """A blank, a weekday, an hour and a remainder come round again, whatever the column."""
    cyclic = isinstance(node, c.DatePart) and node.part in ("weekday", "hour", "minute", "day")
    if not cyclic and not isinstance(node, c.Blank | c.Remainder | c.Unique | c.Matches | c.Call):
        parts = parts_of(node)
        yield from (name for part in parts for name in _advancing_in(part, moving))
        yield from () if parts else moving.intersection(c.columns_of(node))


def _compares_dates(condition: c.Condition, moving: set[str]) -> bool:
    """Whether each test that reads an advancing column reads two, with weights that cancel."""
    if not isinstance(condition, c.Compare):
        parts = [part for part in parts_of(condition) if set(_advancing_in(part, moving))]
        return bool(parts) and all(_compares_dates(part, moving) for part in parts)
    weights = c.evaluation.linear(condition.gap)[1]
    own = [
        w
        for term, w in weights.items()
        if not isinstance(term, c.Elapsed) and set(_advancing_in(term, moving))
    ]
    return sum(own) == 0


def window(column: Column, table: Table) -> Offer | None:
    """The stretch that the rows cover, in whole days; for somebody's own dates, in whole years."""
    numbers = c.values(term := c.Value(column.name), table)
    if not np.isfinite(numbers).any() or column.kind == "boolean" or (column.private and not column.unit):
        return None
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    if column.unit in DATE_UNITS:
        code = {"second": "s", "day": "D", "month": "M"}[column.unit]
        grain = "Y" if column.private else "D" if column.unit == "second" else code
        unit = f"datetime64[{code}]"
        ends = np.floor([low, high]).astype(np.int64).astype(unit).astype(f"datetime64[{grain}]")
        low, after = (int(end.astype(unit).astype(np.int64)) for end in (ends[0], ends[1] + 1))
        high = max(high, after - 1)
    first, last = (c.Number(_exact(end), column.unit) for end in (low, high))
    between = c.AllOf((c.Compare(first, "<=", term), c.Compare(term, "<=", last)))
    condition = c.Compare(term, "=", first) if low == high else between
    return Offer(c.Constraint(condition, kind="time", standing="window"), 1.0, why="the column advances")


def _exact(number: float) -> int | Decimal:
    return int(number) if number == int(number) else Decimal(repr(number))


def binds_draws(constraint: c.Constraint, schema: Schema) -> bool:
    """Whether a distribution has to keep it. No draw could break a range that holds all a column's levels."""
    condition = constraint.condition
    if constraint.standing == "tendency" or c.is_check(condition, schema):
        return False
    column, *others = (schema.column(name) for name in c.columns_of(condition))
    if others or column.numeric:
        return True
    levels = Table.of(Schema((column,)), np.arange(len(column.levels), dtype=np.int32)[:, None])
    return not c.holds(condition, levels).all()
