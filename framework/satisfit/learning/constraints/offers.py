"""Weighing what the proposers offer: every offer against draws of its own columns that obey no rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase, digits
from typing import Any

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Rng
from satisfit.conditions.nodes import walk
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.split import narrowed
from satisfit.data.table import Table
from satisfit.engines.growing.scoring import surprise
from satisfit.learning.constraints.null_model import ShuffledModel
from satisfit.learning.constraints.shuffling import equality_of
from satisfit.rules.policy import Policy

_LONE_DRAWS = 1000
_EXACTLY = 100
"""A chance that is taken as known counts for this many draws to a row."""
_LISTS = c.Among, c.Listed, c.Determines, c.Lookup


@dataclass(eq=False)
class Offer:
    """A constraint on its way through the search. Its `why` says what last happened to it."""

    constraint: c.Constraint
    chance: float = 0.0
    """The share of the rows that would break it by chance."""
    chance_beside_others: float = 1.0
    """The same among rows that obey the other constraints, once those are chosen."""
    shuffled: bool = False
    """Whether shuffling columns is what measured that."""
    junk: bool = False
    """Whether the rows that break it look like junk."""
    dropped: bool = False
    why: str = "no row breaks it"

    def __post_init__(self) -> None:
        self.columns, self.equality = c.columns_of(self.condition), equality_of(self.condition)

    @property
    def condition(self) -> c.Condition:
        return self.constraint.condition

    def drop(self, why: str) -> None:
        self.dropped, self.why = True, why

    def demote(self, standing: c.constraint.Standing, why: str) -> None:
        """A law may become a window, and either a tendency."""
        if self.constraint.standing not in (standing, "tendency"):
            self.constraint, self.why = replace(self.constraint, standing=standing), why

    def to_json(self, schema: Schema) -> dict[str, Any]:
        own = self.constraint
        text = f"a list on {', '.join(self.columns)}" if _lists_details(self, schema) else own.text(schema)
        outcome = {"outcome": "dropped" if self.dropped else own.standing, "why": self.why}
        counts = {"evidence": own.evidence, "exceptions": own.exceptions, "length": float(own.length)}
        return {"proposer": own.kind, "constraint": text, **outcome, **counts}


def weigh(
    offers: Sequence[Offer],
    table: Table,
    null: ShuffledModel,
    policy: Policy,
    required: Sequence[c.Constraint],
) -> None:
    """Measure each one's evidence, and drop those that chance explains. `null` has a sample of `table`.

    On several columns, chance is those columns shuffled apart. Where that cannot tell, as on one, the cells
    are spoilt in several ways, and the way that breaks the offer most often counts. An offer may claim less
    evidence than that, but not more.
    """
    schema, stated = table.schema, {each.condition for each in required}
    for offer in sorted(offers, key=lambda offer: offer.constraint.standing != "law"):
        if offer.condition in stated:
            offer.drop("it was offered already")
        elif all(schema.column(name).given for name in offer.columns):
            offer.drop("it reads no column that is modelled")
        elif _lists_details(offer, schema) and not policy.keep_records:
            offer.drop("it would store keys or private values")
        else:
            stated.add(offer.condition)
            _measure(
                offer, table if c.is_check(offer.condition, schema) else null.shuffler.rows, null, policy
            )


def _measure(offer: Offer, rows: Table, null: ShuffledModel, policy: Policy) -> None:
    own = offer.constraint
    claimed = np.inf if own.evidence is None else own.evidence / rows.total
    offer.shuffled = len(offer.columns) > 1 and rows is null.shuffler.rows
    if offer.shuffled:
        breaks, draws = null.breaks([own], ())
        # No shuffle breaks `year = year(date)` within one year, nor a lookup whose keys it makes unknown.
        offer.shuffled = not (offer.equality and np.inf > claimed > 2 * breaks / draws)
    if not offer.shuffled:
        spoilt = _spoilt(offer, rows, null.shuffler.rng)
        chance = min(claimed, max(1 - float(c.holds(offer.condition, each).mean()) for each in spoilt))
        draws = _EXACTLY * rows.total
        breaks = round(chance * draws)
    offer.chance, exceptions = breaks / draws, float(rows.weights @ ~c.holds(offer.condition, rows))
    offer.constraint = replace(own, evidence=offer.chance * rows.total, exceptions=exceptions)
    if surprise(exceptions, rows.total, breaks, draws) <= own.length + policy.margin:
        offer.drop("its evidence does not pay for its length")
    elif offer.shuffled and offer.chance * rows.total < min(policy.least_evidence, rows.total / 4):
        offer.drop("too few rows would break it by chance")
    elif not policy.is_tendency(exceptions, rows.total, offer.chance * rows.total):
        offer.drop("too many rows break it")


def _lists_details(offer: Offer, schema: Schema) -> bool:
    lists = (node for node in walk(offer.condition) if isinstance(node, _LISTS))
    columns = (schema.column(name) for node in lists for name in c.columns_of(node))
    return any(column.private or column in schema.carried for column in columns)


def _spoilt(offer: Offer, rows: Table, rng: Rng) -> Iterator[Table]:
    """Tables of its columns: each drawn apart from the others, and then with wrong cells."""
    rows, batch = narrowed(rows, offer.columns), c.is_batch_rule(offer.condition)
    count = len(rows) if batch else _LONE_DRAWS
    apart = rows[rng.integers(len(rows), size=count)]
    for name in offer.columns[1:]:
        cells, own = (each.texts[name] if name in rows.texts else each.cells(name) for each in (apart, rows))
        cells[:] = own[rng.integers(len(rows), size=count)]
    yield apart
    column = rows.schema.column(offer.columns[-1])
    if offer.equality:
        yield from (_shifted(rows[rng.integers(len(rows), size=count)], own) for own in rows.schema.modelled)
    if batch or len(offer.columns) > 1:
        return
    if column.name in rows.texts:
        yield from (
            replace(apart, texts={column.name: own}) for own in _mistyped(apart.texts[column.name], rng)
        )
        return
    if column.discrete:
        yield replace(apart, codes=rng.integers(len(column.levels), size=(count, 1)).astype(rows.codes.dtype))
    if not any(isinstance(node, (*_LISTS, c.Truth, c.Distinct)) for node in walk(offer.condition)):
        yield from _other_numbers(column, c.values(c.Value(column.name), apart), rng)


def _shifted(rows: Table, column: Column) -> Table:
    """With the next number, or the next level, in one column."""
    if column.numeric or len(column.levels) > 1 or column.values is None:
        cells = rows.cells(column.name)
        cells[:] = cells + 1 if column.numeric else (cells + 1) % len(column.levels)
        return rows
    shifted = replace(column, levels=(c.cell_text(column.values[0] + 1),), spelling="", unit="")
    columns = tuple(shifted if own is column else own for own in rows.schema.columns)
    return replace(rows, schema=replace(rows.schema, columns=columns))


def _mistyped(cells: np.ndarray, rng: Rng) -> Iterator[np.ndarray]:
    """With a wrong digit, with a stray character, cut short, and blank."""
    for signs in (digits, ascii_uppercase + "#"):
        texts, typed = [cell or " " for cell in cells], rng.choice(list(signs), len(cells))
        places = rng.integers([len(text) for text in texts])
        mistyped = (
            f"{text[:at]}{sign}{text[at + 1 :]}" for text, at, sign in zip(texts, places, typed, strict=True)
        )
        yield np.fromiter(mistyped, object)
    yield np.fromiter((text[: len(text) // 2] for text in texts), object)
    yield np.full(len(cells), "", object)


def _other_numbers(column: Column, numbers: np.ndarray, rng: Rng) -> Iterator[Table]:
    """Even over its range, far below and far above it, and blank."""
    digits_after, known = column.precision, numbers[np.isfinite(numbers)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    schema = Schema((Column(column.name, "real", (), decimals=digits_after, blanks=True, unit=column.unit),))
    even, far = rng.uniform(low, high, (len(numbers), 1)), 1000 * max(abs(low), abs(high), 1)
    for own in (even, even - far, even + far, np.full_like(even, BLANK)):
        rounded = own if digits_after is None else own.round(digits_after)
        yield Table.of(schema, np.empty((len(own), 0), np.int16), rounded)
