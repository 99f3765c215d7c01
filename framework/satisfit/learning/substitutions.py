"""Choosing which columns the constraints compute, and which are simpler as differences. A heuristic."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from graphlib import TopologicalSorter
from itertools import chain, permutations

import numpy as np
from scipy.special import kolmogorov

from satisfit import conditions as c
from satisfit.base.arrays import Floats, Rng, resample
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.table import Table
from satisfit.distributions.catalogues import Grouped, combined
from satisfit.distributions.recoding import Formula, Lookup, Recoding, Step, addends, has_free_part
from satisfit.learning.catalogues import completed, discrete_keys, grouped, lookups_in, tabulated

_ROWS = 5000
"""Those on which a choice is made."""
_MOST_LEVELS = 100
"""A `Lookup` tries every level on every row, so a wider column is `Tabulated`."""
_DIGITS = 13
_BOXES, _EVEN = 30, 1e-3
"""The most that inequalities may shrink a box by, and the p-value below which a column is not even."""
_SIMPLER = 0.35
"""A difference stands in for a column if it saves so many nats a row: it has 70% of the spread."""
_NEIGHBOURS = 3
_TOGETHER = 1.5
"""Two large columns go together if a level of one meets at most so many of the other's, on average."""


def choose_recoding(
    constraints: Sequence[c.Constraint], table: Table, earlier: Sequence[Step] = ()
) -> Recoding:
    """The rows of `table` obey the constraints, but for tendencies, which compute no column outright.

    No choice here can make a draw invalid, only rare. The `earlier` steps of a fit that is to be continued
    keep their groups and their stand-ins for blanks, so that its columns still mean the same.
    """
    schema, rows = table.schema, table[:_ROWS]
    conditions = [constraint.condition for constraint in constraints]
    binding = [each.condition for each in constraints if each.standing != "tendency"]
    loose = [each.condition for each in constraints if each.standing == "tendency"]
    chosen: dict[str, Step] = {}
    # A column that a lookup gives cannot also be computed, so an equality is solved for another if it can be.
    looked_up = {each.column for each in binding if isinstance(each, c.Determines)}
    for step in chain(
        sorted(_equalities(binding, table), key=lambda formula: formula.column in looked_up),
        _lookups(binding, table),
        _conditional(conditions, rows),
        (replace(formula, exact=False) for formula in _equalities(loose, table)),
        _tables(loose, conditions, table),
        _clocks(binding, schema),
        _multiples(binding, rows),
        _differences(conditions, rows),
    ):
        if step.column not in chosen and not schema.column(step.column).given:
            computed = [own for own in (*chosen.values(), step) if not has_free_part(own)]
            if len(computed) < len(schema.modelled) and step.column not in _upstream(step, chosen):
                chosen[step.column] = step
    groups = {step.column: step for step in earlier if isinstance(step, Grouped)}
    blanks = {replace(step, blank=None): step for step in earlier if isinstance(step, Formula) and step.blank}
    for column in schema.modelled:
        own = chosen.get(column.name, Formula(column.name, column.precision) if column.numeric else None)
        if column.blanks and isinstance(own, Formula):
            own = _with_blank(own, table)
            chosen[column.name] = blanks.get(replace(own, blank=None), own)
        elif column.large and own is None:
            chosen[column.name] = grouped(column, table, groups.get(column.name))
    order = TopologicalSorter({name: step.sources for name, step in chosen.items()}).static_order()
    return Recoding(schema, tuple(chosen[name] for name in order if name in chosen))


def _upstream(step: Step, chosen: dict[str, Step]) -> set[str]:
    """All the columns that it is computed from."""
    return set(step.sources).union(
        *(_upstream(chosen[name], chosen) for name in step.sources if name in chosen)
    )


def without_cuts(
    table: Table, constraints: Sequence[c.Constraint], rng: Rng
) -> tuple[Table, list[c.Constraint]] | None:
    """If the numbers lie evenly within their inequalities: the rows, with others that those cut off.

    A learner then sees a plain box, and need not follow its slanting faces. The other constraints come too.
    """
    schema = table.schema
    joint = [each for each in constraints if len(c.columns_of(each.condition)) > 1]
    cuts = [
        each
        for each in joint
        if isinstance(each.condition, c.Compare)
        and each.condition.operator not in ("=", "!=")
        and all(schema.column(name).numeric for name in c.columns_of(each.condition))
    ]
    inside = c.AllOf(tuple(each.condition for each in cuts))
    names, others = c.columns_of(inside), [each for each in constraints if each not in cuts]
    tied = {name for each in joint if each not in cuts for name in c.columns_of(each.condition)}
    if not cuts or tied & set(names) or any(schema.column(name).blanks for name in names):
        return None
    rows = table[:_ROWS]
    donors = rng.permutation(resample(rows.weights, _BOXES * len(rows), rng))
    box = Table.of(schema, rows.codes[donors], rows.numbers[donors])
    for name in names:
        own, digits = rows.cells(name), schema.column(name).precision
        half = 0 if digits is None else 10.0**-digits / 2
        numbers = rng.uniform(own.min() - half, own.max() + half, len(box))
        box.cells(name)[:] = numbers if digits is None else numbers.round(digits)
    kept = c.holds(inside, box)
    if kept.sum() < len(rows) or any(_differ(rows.cells(name), box.cells(name)[kept]) for name in names):
        return None
    cut_off = box[~kept][: round(len(rows) * (1 / kept.mean() - 1))]
    both = Table.concatenate([rows, replace(cut_off, weights=cut_off.weights * rows.total / len(rows))])
    return both[rng.permutation(len(both))], others


def _differ(one: Floats, other: Floats) -> bool:
    """By the test of Kolmogorov and Smirnov. `scipy.stats` has it, but takes half a second to import."""
    one, other, both = np.sort(one), np.sort(other), np.append(one, other)
    gaps = one.searchsorted(both, "right") / len(one) - other.searchsorted(both, "right") / len(other)
    return bool(kolmogorov(np.abs(gaps).max() * math.sqrt(len(one) * len(other) / len(both))) < _EVEN)


def _solutions(test: c.Compare, schema: Schema) -> Iterator[tuple[Column, c.Term]]:
    """Each numeric column in which the comparison is linear, and its value where the sides are equal."""
    terms = [*addends(test.left), *addends(test.right, -1)]
    alone = len(list(addends(test.left))) == 1
    # A column that stands alone on the left is the one that was computed, and rounded.
    for place, (weight, term) in sorted(
        enumerate(terms), key=lambda e: abs(e[1][0]) != 1 and not (alone and e[0] == 0)
    ):
        if isinstance(term, c.Value) and weight and (column := schema.column(term.column)).numeric:
            others = terms[:place] + terms[place + 1 :]
            rest = c.Sum(tuple((round(-Decimal(own) / weight, 12).normalize(), part) for own, part in others))
            if (sources := c.columns_of(rest)) and column.name not in sources:
                yield column, rest


def _equalities(conditions: Sequence[c.Condition], rows: Table) -> Iterator[Formula]:
    """Several offers for one equality read each other, so only one is taken."""
    for test in conditions:
        if not isinstance(test, c.Compare) or test.operator != "=":
            continue
        blanks = any(rows.schema.column(name).holds_blanks for name in c.columns_of(test))
        match test.left, test.right:
            case c.Remainder(c.ClockMinutes(name), c.Number(1440)), c.Remainder(base, c.Number(1440)):
                if rows.schema.column(name).numeric:
                    yield Formula(name, 0, base, exact=not blanks, clock=True)
        for column, base in _solutions(test, rows.schema):
            formula = Formula(column.name, column.precision, completed(column.name, base, rows))
            negligible = formula.unit / 2 or 1e-6 * _spread(rows.cells(column.name))
            close = np.abs(formula.free(rows)).max(initial=0) <= 2.1 * negligible
            yield replace(formula, exact=bool(not blanks and test.within <= negligible and close))


def _lookups(conditions: Sequence[c.Condition], table: Table) -> Iterator[Step]:
    rows = table[:_ROWS]
    for test in conditions:
        if isinstance(test, c.Determines) and test.column in table.schema.places:
            keys, width = discrete_keys(test.keys, table), table.schema.column(test.column).width
            whole = len(test.rows) == math.prod(len(table.schema.column(key).levels) for key in keys)
            if keys and not (whole and 0 < width <= _MOST_LEVELS):
                yield tabulated(test.column, keys, table)
            elif width:
                yield Lookup(test.column, test)
        elif isinstance(test, c.Iff) or (isinstance(test, c.Compare) and test.operator == "="):
            for column in map(rows.schema.column, c.columns_of(test)):
                lookup = Lookup(column.name, test)
                if 0 < column.width <= _MOST_LEVELS and (lookup.allowed(rows).sum(axis=0) == 1).all():
                    yield lookup


def _tables(
    tendencies: Sequence[c.Condition], conditions: Sequence[c.Condition], table: Table
) -> Iterator[Step]:
    """Lookups that nearly hold, and columns that are to be drawn only in the pairs that were seen.

    Those are the two keys of a price, and large columns that go together, such as a code and a name.
    """
    for test in tendencies:
        if isinstance(test, c.Determines) and test.column in table.schema.places:
            keys = discrete_keys(test.keys, table)
            if keys:
                yield tabulated(test.column, keys, table)
    for test in conditions:
        for _, keys in lookups_in(test.right, table) if isinstance(test, c.Compare) else ():
            yield from (tabulated(keys[place], keys[:place], table) for place in range(1, len(keys)))
    for key, column in permutations(sorted(table.schema.large, key=lambda own: -len(own.levels)), 2):
        pairs = len(np.unique(combined(table, (key.name, column.name))))
        if pairs <= min(_TOGETHER * len(key.levels), len(table) / _TOGETHER):
            yield tabulated(column.name, (key.name,), table)


def _clocks(conditions: Sequence[c.Condition], schema: Schema) -> Iterator[Step]:
    """A time that is written as HHMM is modelled in minutes, so that none ends in 60 to 99."""
    for test in conditions:
        match test:
            case c.Compare(c.Remainder(c.Value(name), c.Number(100)), "<", c.Number(60)):
                if schema.column(name).kind == "integer":
                    yield Formula(name, 0, clock=True)


def _conditional(conditions: Sequence[c.Condition], rows: Table) -> Iterator[Step]:
    """A column that has a formula in some cases. Its free part is then 0 in those.

    If it is either 0 or a formula, its free part says which.
    """
    cases: dict[Column, list[tuple[int, c.Term]]] = {}
    premises: dict[Column, list[c.Condition]] = {}
    for test in conditions:
        match test:
            case c.Requires(
                c.Compare(c.Value(name), "!=", c.Number(0)), c.Compare(c.Value(own), "=", base)
            ) if (
                own == name
                and name not in c.columns_of(base)
                and rows.schema.column(name).precision is not None
                and rows.schema.column(name).numeric
            ):
                yield Formula(name, rows.schema.column(name).precision, None, base)
            case c.Requires(premise, c.Compare(_, "=") as equality):
                for column, base in _solutions(equality, rows.schema):
                    if column.name not in c.columns_of(premise):
                        earlier = premises.setdefault(column, [])
                        first = c.AllOf((premise, *map(c.Not, earlier))) if earlier else premise
                        cases.setdefault(column, []).append((1, c.Product(c.Indicator(first), base)))
                        earlier.append(premise)
                        break
    yield from (Formula(column.name, column.precision, c.Sum(tuple(own))) for column, own in cases.items())


def _multiples(conditions: Sequence[c.Condition], rows: Table) -> Iterator[Step]:
    """A date keeps its own scale, in which a learner can see days and hours."""
    for test in conditions:
        match test:
            case c.Compare(c.Remainder(c.Value(name), step), "=", c.Number(rest)):
                column = rows.schema.column(name)
                if column.numeric and not column.unit and column.precision is not None:
                    yield Formula(name, column.precision, c.Number(rest) if rest else None, step)


def _differences(conditions: Sequence[c.Condition], rows: Table) -> Iterator[Step]:
    """The one that saves most first; of two that save as much, the one that is positive."""
    offers = []
    for test in conditions:
        if isinstance(test, c.Compare) and test.operator not in ("=", "!="):
            for column, base in _solutions(test, rows.schema):
                formula = Formula(column.name, column.precision, base)
                own, free = rows.cells(column.name), formula.free(rows)
                unit = formula.unit or 1e-9 * _spread(own)
                saved = _entropy(own, unit) - _entropy(free, unit)
                if saved > _SIMPLER:
                    offers.append((saved + _SIMPLER * (np.median(free[free != BLANK]) >= 0), formula))
    return (formula for _, formula in sorted(offers, key=lambda offer: -offer[0]))


def _entropy(numbers: Floats, unit: float) -> float:
    """The nats of each number given the others: from its repeats, or else from its neighbours' spacing."""
    values, counts = np.unique(numbers[numbers != BLANK], return_counts=True)
    if len(values) < 2:
        return 0.0
    padded = np.pad(values, _NEIGHBOURS, "edge")
    spacing = (padded[2 * _NEIGHBOURS :] - padded[: len(values)]) / (2 * _NEIGHBOURS)
    return float(-counts @ np.log((counts - 1 + unit / spacing) / counts.sum()) / counts.sum())


def _spread(numbers: Floats) -> float:
    numbers = numbers[numbers != BLANK]
    return float(np.abs(numbers - np.median(numbers)).mean()) if len(numbers) else 0.0


def _with_blank(formula: Formula, table: Table) -> Formula:
    """A blank has to be one point among others, so a continuous column is cut to 13 digits."""
    filled = table[table.cells(formula.column) != BLANK]
    if formula.decimals is None:
        largest = np.abs(filled.cells(formula.column)).max(initial=1e-200)
        formula = replace(formula, decimals=_DIGITS - math.ceil(math.log10(largest)))
    free = formula.free(filled) if len(filled) else np.zeros(1)
    return replace(formula, blank=float(np.round(free.min() - (np.ptp(free) or 1), formula.decimals or 0)))
