"""The rows as the proposers see them: a bounded sample in random order, with its ordered columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from satisfit import BLANK, Column, Constraint, Contrast, Floats, Ints, Policy, Proposer, Rng, Schema, Table
from satisfit.conditions import ClockMinutes, Condition, DatePart, Sum, Term, Value, holds, meets, values
from satisfit_plugins.arithmetic.regression import dependent

_MOST_ROWS, _QUICK_ROWS, _FEWEST_ROWS = 30_000, 4000, 10
DRAWS, RANKED_ROWS = 4000, 3000
LARGEST = 1e30
"""Larger numbers are cut down to it, so that no product overflows."""
CORRELATED = 2.5
"""In standard errors."""
_PAIRS, _PAIRS_PER_COLUMN, _QUICK_PAIRS = 250, 4, 40
"""The pairs that are searched: all those of up to 22 columns, and in a wide table so many for each column."""
_NEAREST_DATES = 4
"""The dates that each date is measured from."""
_PERIODS = 200
"""The stretches of time, each with as many rows, into which the rows are cut."""
DATES = ("month", "day", "second")


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of weight one, and draws from the reference. Any head of either is a fair sample too."""

    rows: Table
    contrast: Contrast
    periods: Ints | None
    """Each row's stretch of time, if the table has a date."""
    case: Condition | None = None
    """What the rows have in common, if they are not the whole table's."""
    _values: dict[tuple[Term, bool], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, contrast: Contrast) -> Self | None:
        """None where there is no arithmetic to find, or where it has been found before any density."""
        rows, rng = contrast.rows, contrast.rng
        if contrast.reference == "density" or not any(map(is_quantity, rows.schema.columns)):
            return None
        copies = max(1.0, rows.weights.min(initial=1e18)) if rows.schema.numeric else 1.0
        count = min(_QUICK_ROWS if contrast.quick else _MOST_ROWS, round(rows.total / copies))
        if count < _FEWEST_ROWS or not len(contrast.draws):
            return None
        marks = (np.arange(count) + rng.random()) * (rows.total / count)
        chosen = np.searchsorted(np.cumsum(rows.weights), marks, side="right").clip(max=len(rows) - 1)
        rows = take(rows, rng.permutation(chosen))
        return cls(rows, contrast, _periods(rows))

    def within(self, case: Condition, rows: Ints, names: Iterable[str]) -> Self:
        """These rows, which meet the case, with only these columns."""
        wanted = set(names)
        schema = Schema(tuple(column for column in self.rows.schema.modelled if column.name in wanted))
        periods = None if self.periods is None else self.periods[rows]
        return replace(self, rows=take(self.rows, rows, schema), periods=periods, case=case)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def policy(self) -> Policy:
        return self.contrast.policy

    @property
    def rng(self) -> Rng:
        return self.contrast.rng

    @property
    def uniform(self) -> bool:
        """Whether the rows are uniform on their rule, so that a bound needs no sharp edge."""
        return self.contrast.reference == "uniform"

    def most_exceptions(self, rows: float) -> int:
        return int(self.policy.most_exceptions(rows))

    def skipped(self, what: str, left: int, total: int) -> None:
        """Tell the user that the search has no time for some of them. A trial is not the search."""
        if left > 0 and not self.contrast.quick and self.case is None:
            self.contrast.skipped(what.format(f"{left:,} of {total:,}"))

    @cached_property
    def draws(self) -> Table:
        """In a case, what the reference would make of its rows."""
        draws, schema = self.contrast.draws, self.rows.schema
        if self.case is None:
            return take(draws, np.arange(min(DRAWS, len(draws))))
        if self.uniform:
            return take(draws, np.flatnonzero(meets(self.case, draws))[:DRAWS], schema)
        some = self.rows[np.arange(DRAWS // 2) % len(self)]
        cells = (np.asfortranarray(self.rng.permuted(part, axis=0)) for part in (some.codes, some.numbers))
        return Table.of(schema, *cells)

    def values(self, term: Term, drawn: bool = False) -> Floats:
        """Its number in each row, or in each draw, with NaN for a blank."""
        if (term, drawn) not in self._values:
            self._values[term, drawn] = values(term, self.draws if drawn else self.rows)
        return self._values[term, drawn]

    def numbers(self, column: Column) -> Floats:
        return self.values(Value(column.name))

    def matrix(self, columns: Sequence[Column], rows: int | None = None) -> Floats:
        """The first rows of these columns, side by side."""
        return np.array([self.numbers(column)[:rows] for column in columns]).reshape(len(columns), -1).T

    def known(self, term: Term) -> Floats:
        """Its values, where it has one."""
        numbers = self.values(term)
        return numbers[np.isfinite(numbers)]

    @cached_property
    def quantities(self) -> tuple[Column, ...]:
        """The columns of numbers or dates that vary, Booleans apart."""
        columns = filter(is_quantity, self.rows.schema.columns)
        return tuple(column for column in columns if _varies(self.numbers(column)))

    @cached_property
    def hhmm(self) -> tuple[Column, ...]:
        """The times of day that are written as whole numbers, such as 1430."""
        return tuple(column for column in self.quantities if is_hhmm(column, self.numbers(column)))

    @cached_property
    def amounts(self) -> tuple[Column, ...]:
        """The quantities that are no dates or times."""
        return tuple(column for column in self.quantities if not column.unit and column not in self.hhmm)

    @cached_property
    def free(self) -> tuple[Column, ...]:
        """The amounts that are no weighted sums of earlier ones."""
        if not self.amounts:
            return ()
        computed = dependent(self.matrix(self.amounts, RANKED_ROWS // 4))
        return tuple(column for column, own in zip(self.amounts, computed, strict=True) if not own)

    def comparable(self, first: Column, second: Column) -> tuple[Term, Term] | None:
        """The two on one scale, the one that is mostly less first. Beside a date, a timestamp is its date."""
        terms: list[Term] = [Value(first.name), Value(second.name)]
        if {first.unit, second.unit} == {"day", "second"}:
            terms = [
                DatePart("date", c.name) if c.unit == "second" else Value(c.name) for c in (first, second)
            ]
        elif first.unit != second.unit or (first in self.hhmm) != (second in self.hhmm):
            return None
        elif first in self.hhmm:
            terms = [ClockMinutes(first.name), ClockMinutes(second.name)]
        ahead = np.nansum(np.sign(self.values(terms[1])[:RANKED_ROWS] - self.values(terms[0])[:RANKED_ROWS]))
        return (terms[0], terms[1]) if ahead >= 0 else (terms[1], terms[0])

    @cached_property
    def durations(self) -> tuple[Sum, ...]:
        """The differences between each date or time and those that keep closest to it, later less earlier."""
        dates = [column for column in self.quantities if column.unit]
        spans: dict[Sum, tuple[float, Column, Column]] = {}
        for first, second in combinations(dates, 2):
            if pair := self.comparable(first, second):
                gaps = self.values(pair[1])[:_PERIODS] - self.values(pair[0])[:_PERIODS]
                gaps = gaps[np.isfinite(gaps)] / (86_400 if first.unit == second.unit == "second" else 1)
                spans[difference(*pair)] = (float(gaps.std()) if len(gaps) else np.inf, first, second)
        partners, found = dict.fromkeys(dates, 0), set()
        for span, (_, first, second) in sorted(spans.items(), key=lambda item: item[1][0]):
            if min(partners[first], partners[second]) < _NEAREST_DATES:
                partners[first], partners[second] = partners[first] + 1, partners[second] + 1
                found.add(span)
        return tuple(span for span in spans if span in found)

    @cached_property
    def correlations(self) -> Floats:
        """The rank correlation of each two quantities, in standard errors."""
        ranks = np.zeros((min(len(self), RANKED_ROWS), len(self.quantities)))
        for place, column in enumerate(self.quantities):
            own = self.numbers(column)[:RANKED_ROWS]
            known = np.isfinite(own)
            ranks[known, place] = midranks(own[known]) - 0.5
        return ranks.T @ ranks / np.sqrt(np.square(ranks).T @ np.square(ranks) + 1e-9)

    def correlated(self) -> list[tuple[Column, Column, float]]:
        """Pairs of quantities, and their correlation. A bound on two columns makes them correlated.

        Each column's strongest partner comes first, then each one's second, and so on while time lasts.
        """
        columns, strengths = self.quantities, np.abs(self.correlations)
        dated = np.array([column.unit in DATES for column in columns], bool)
        strengths = strengths * (dated[:, None] == dated) * ~np.eye(len(columns), dtype=bool)
        turns = np.argsort(np.argsort(-strengths, axis=1), axis=1)
        pairs = np.argwhere(np.triu(strengths >= CORRELATED)).tolist()
        pairs.sort(key=lambda at: (min(turns[at[0], at[1]], turns[at[1], at[0]]), -strengths[at[0], at[1]]))
        most = _QUICK_PAIRS if self.contrast.quick else max(_PAIRS, _PAIRS_PER_COLUMN * len(columns))
        self.skipped("bounds on {} pairs of columns, the least correlated", len(pairs) - most, len(pairs))
        return [(columns[i], columns[j], float(self.correlations[i, j])) for i, j in pairs[:most]]

    def linked(self, most: int, what: str) -> list[Column]:
        """So many of the amounts, in their order: those that are most correlated with others."""
        strengths = np.abs(self.correlations - np.diag(np.diag(self.correlations))).max(axis=1, initial=0)
        ranked = [own for place in np.argsort(-strengths) if (own := self.quantities[place]) in self.amounts]
        left = [own for own in ranked[most:] if strengths[self.quantities.index(own)] > 2 * CORRELATED]
        self.skipped(what, len(left), len(ranked))
        return [column for column in self.amounts if column in ranked[:most]]

    def exceptions(self, condition: Condition) -> int:
        """How many of the rows break it."""
        return len(self) - int(holds(condition, self.rows).sum())

    def evidence(self, condition: Condition) -> float:
        """How many would, if they were like the draws."""
        return len(self) * (1 - float(holds(condition, self.draws).mean())) if len(self.draws) else 0.0

    def bears_out(self, condition: Condition, length: float = 0.0) -> bool:
        """Whether chance would break it often, and the rows seldom do."""
        evidence = self.evidence(condition)
        return evidence > length and self.policy.nearly_holds(self.exceptions(condition), len(self), evidence)


Search = Callable[[Sample], Iterable[Constraint]]


def proposer(search: Search) -> Proposer:
    """A proposer that searches once, and offers what it found again in each round."""

    def propose(contrast: Contrast) -> list[Constraint]:
        if search.__module__ not in contrast.memory:
            sample = Sample.of(contrast)
            contrast.memory[search.__module__] = [] if sample is None else list(search(sample))
        stated = {constraint.condition for constraint in contrast.constraints}
        return [found for found in contrast.memory[search.__module__] if found.condition not in stated]

    return propose


def unit_of(column: Column) -> float:
    """The last digit of its numbers, or 0 if they have none."""
    return 0.0 if column.precision is None else 10.0**-column.precision


def difference(earlier: Term, later: Term) -> Sum:
    return Sum(((1, later), (-1, earlier)))


def midranks(numbers: Floats) -> Floats:
    """Each number's place among them from 0 to 1. Equal numbers share the middle of their places."""
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / max(1, len(numbers)))[places]


def is_quantity(column: Column) -> bool:
    """A large column of numbers holds codes, such as postcodes."""
    return column.numeric or (column.kind == "categorical" and not column.large and column.values is not None)


def is_hhmm(column: Column, numbers: Floats) -> bool:
    """Whether its numbers keep to the clock, where four in ten would end in 60 to 99 by chance."""
    if column.unit or column.precision != 0:
        return False
    numbers = numbers[:RANKED_ROWS][np.isfinite(numbers[:RANKED_ROWS])]
    timely = (numbers >= 0) & (numbers <= 2400) & (numbers % 100 < 60)
    if not len(numbers) or timely.mean() < 0.98:
        return False
    times = np.unique(numbers[timely & (numbers >= 100)])
    # Twenty times spread over six hours pass by chance once in 20,000 columns. Halves of a hundred always do.
    return bool(len(times) >= 20 and np.ptp(times) >= 600 and (times % 50).any())


def take(table: Table, rows: Ints, schema: Schema | None = None) -> Table:
    """These rows, of the columns of `schema`, with each column in one piece of memory."""
    schema, places = schema or table.schema, table.schema.places
    codes = table.codes.T[np.ix_(np.array([places[own.name] for own in schema.discrete], int), rows)].T
    numbers = table.numbers.T[np.ix_(np.array([places[own.name] for own in schema.numeric], int), rows)].T
    np.clip(numbers, -LARGEST, LARGEST, out=numbers, where=numbers != BLANK)
    return Table.of(schema, codes, numbers)


def _varies(numbers: Floats) -> bool:
    return bool(np.fmin.reduce(numbers, initial=np.inf) < np.fmax.reduce(numbers, initial=-np.inf))


def _periods(rows: Table) -> Ints | None:
    dates = [column for column in rows.schema.numeric if column.unit in DATES and not column.blanks]
    return (midranks(rows.cells(dates[0].name)) * _PERIODS).astype(np.int64) if dates else None
