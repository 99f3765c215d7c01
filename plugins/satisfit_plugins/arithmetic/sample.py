"""The rows as the proposers see them: a bounded sample in random order, with its ordered columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import combinations
from typing import Self, TypeVar

import numpy as np

from satisfit import BLANK, Column, Constraint, Contrast, Floats, Ints, Proposer, Schema, Table, resample
from satisfit.conditions import ClockMinutes, Condition, DatePart, Sum, Term, Value, holds, meets, values
from satisfit_plugins.arithmetic.regression import dependent
from satisfit_plugins.arithmetic.writing import difference

T = TypeVar("T")

_MOST_ROWS, DRAWS, MANY_ROWS, FEW_ROWS = 30_000, 4000, 3000, 100
"""A candidate is screened on a few rows, fitted on many, and tested on all the rows and draws."""
_FEWEST_ROWS = 10
"""No constraint on fewer could have the evidence that the policy asks for."""
LARGEST = 1e30
"""Larger numbers are cut down to it, so that no product overflows."""
CORRELATED = 2.5
"""In standard errors. About one pair of independent columns in a hundred gets so far."""
_PAIRS, _PAIRS_PER_COLUMN = 250, 4
"""The pairs that are searched: all those of up to 22 columns, and in a wide table so many for each column."""
_NEAREST_DATES = 4
"""The dates that each date is measured from."""
_PERIODS = 200
"""The stretches of time, each with as many rows, into which the rows are cut."""
DATES = ("month", "day", "second")


@dataclass(eq=False)
class Sample:
    """Rows of weight one, and draws from the reference. Any head of either is a fair sample too."""

    rows: Table
    contrast: Contrast
    periods: Ints
    """Each row's stretch of time. In a table with no date, each row has its own."""
    case: Condition | None = None
    """What the rows have in common, if they are not the whole table's."""
    _values: dict[tuple[Term, bool], Floats] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.policy, self.rng, self.schema = self.contrast.policy, self.contrast.rng, self.rows.schema
        self.uniform = self.contrast.reference == "uniform"
        """Whether the rows are uniform on their rule, so that a bound needs no sharp edge."""

    @classmethod
    def of(cls, contrast: Contrast) -> Self | None:
        """None where there is no arithmetic to find, or where it has been found before any density."""
        rows, rng = contrast.rows, contrast.rng
        if contrast.reference == "density" or not any(map(is_quantity, rows.schema.columns)):
            return None
        copies = max(1.0, rows.weights.min(initial=1e18)) if rows.schema.numeric else 1.0
        count = min(budget(_MOST_ROWS, contrast), round(rows.total / copies))
        if count < _FEWEST_ROWS or not len(contrast.draws):
            return None
        rows = _taken(rows, rng.permutation(resample(rows.weights, count, rng)), rows.schema)
        dates = [own.name for own in rows.schema.numeric if own.unit in DATES and not own.blanks]
        periods = midranks(rows.cells(dates[0])) * _PERIODS if dates else np.arange(count)
        return cls(rows, contrast, periods.astype(np.int64))

    def within(self, case: Condition, rows: Ints, names: Iterable[str]) -> Self:
        """These rows, which meet the case, with only these columns."""
        wanted = set(names)
        schema = Schema(tuple(column for column in self.schema.modelled if column.name in wanted))
        part = replace(self, rows=_taken(self.rows, rows, schema), periods=self.periods[rows], case=case)
        part.hhmm = self.hhmm
        return part

    def __len__(self) -> int:
        return len(self.rows)

    def most_exceptions(self, rows: float) -> int:
        return int(self.policy.most_exceptions(rows))

    def first(self, most: int, items: Sequence[T], what: str) -> list[T]:
        """So many of the items. The user is told of the rest, unless this is only a trial."""
        if len(items) > most and not self.contrast.quick:
            self.contrast.skipped(what.format(f"{len(items) - most:,} of {len(items):,}"))
        return list(items[:most])

    @cached_property
    def draws(self) -> Table:
        """In a case, what the reference would make of its rows."""
        draws = self.contrast.draws
        if self.case is None or self.uniform:
            rows = np.arange(len(draws)) if self.case is None else np.flatnonzero(meets(self.case, draws))
            return _taken(draws, rows[:DRAWS], self.schema)
        some = self.rows[np.arange(DRAWS // 2) % len(self)]
        cells = (np.asfortranarray(self.rng.permuted(part, axis=0)) for part in (some.codes, some.numbers))
        return Table.of(self.schema, *cells)

    def values(self, term: Term | Column, drawn: bool = False) -> Floats:
        """Its number in each row, or in each draw, with NaN for a blank."""
        term = Value(term.name) if isinstance(term, Column) else term
        if (term, drawn) not in self._values:
            self._values[term, drawn] = values(term, self.draws if drawn else self.rows)
        return self._values[term, drawn]

    def known(self, term: Term | Column) -> Floats:
        """Its values, where it has one."""
        return finite(self.values(term))

    def matrix(self, terms: Sequence[Term | Column], rows: int | None = None, drawn: bool = False) -> Floats:
        """The first rows of these, side by side."""
        lines = [self.values(term, drawn)[:rows] for term in terms]
        return np.array(lines).T if lines else np.empty((min(len(self), rows or len(self)), 0))

    @cached_property
    def quantities(self) -> tuple[Column, ...]:
        """The columns of numbers or dates that vary, Booleans apart."""
        known = ((column, self.known(column)) for column in self.schema.columns if is_quantity(column))
        return tuple(column for column, numbers in known if len(numbers) and np.ptp(numbers))

    @cached_property
    def hhmm(self) -> tuple[Column, ...]:
        """The times of day that are written as whole numbers, such as 1430."""
        return tuple(column for column in self.quantities if is_hhmm(column, self.values(column)))

    @cached_property
    def amounts(self) -> tuple[Column, ...]:
        """The quantities that are no dates or times."""
        return tuple(column for column in self.quantities if not column.unit and column not in self.hhmm)

    @cached_property
    def free(self) -> tuple[Column, ...]:
        """The amounts that are no weighted sums of earlier ones."""
        computed = dependent(self.matrix(self.amounts, MANY_ROWS // 4))
        return tuple(column for column, own in zip(self.amounts, computed, strict=True) if not own)

    def comparable(self, first: Column, second: Column) -> tuple[Term, Term] | None:
        """The two on one scale, the one that is mostly less first. Beside a date, a timestamp is its date."""
        terms: list[Term] = [Value(first.name), Value(second.name)]
        if {first.unit, second.unit} == {"day", "second"}:
            terms = [Value(c.name) if c.unit == "day" else DatePart("date", c.name) for c in (first, second)]
        elif first.unit != second.unit or (first in self.hhmm) != (second in self.hhmm):
            return None
        elif first in self.hhmm:
            terms = [ClockMinutes(first.name), ClockMinutes(second.name)]
        one, other = (self.values(term)[:MANY_ROWS] for term in terms)
        return (terms[0], terms[1]) if (one < other).sum() >= (one > other).sum() else (terms[1], terms[0])

    @cached_property
    def durations(self) -> tuple[Sum, ...]:
        """The differences between each date or time and those that keep closest to it, later less earlier."""
        dates = [column for column in self.quantities if column.unit]
        spans: dict[Sum, tuple[float, Column, Column]] = {}
        for first, second in combinations(dates, 2):
            if pair := self.comparable(first, second):
                gaps = finite(np.diff(self.matrix(pair, 2 * FEW_ROWS)))
                gaps /= 86_400 if first.unit == second.unit == "second" else 1
                spans[difference(*pair)] = (float(gaps.std()) if len(gaps) else np.inf, first, second)
        partners, found = dict.fromkeys(dates, 0), set()
        for span, (_, first, second) in sorted(spans.items(), key=lambda item: item[1][0]):
            if min(partners[first], partners[second]) < _NEAREST_DATES:
                partners[first], partners[second] = partners[first] + 1, partners[second] + 1
                found.add(span)
        return tuple(span for span in spans if span in found)

    @cached_property
    def correlations(self) -> Floats:
        """The rank correlation of each two quantities, in standard errors; 0 for a column with itself."""
        ranks = np.zeros((min(len(self), MANY_ROWS), len(self.quantities)))
        for own, numbers in zip(ranks.T, self.matrix(self.quantities, MANY_ROWS).T, strict=True):
            own[np.isfinite(numbers)] = midranks(finite(numbers)) - 0.5
        errors = np.sqrt(np.square(ranks).T @ np.square(ranks) + 1e-9)
        return ranks.T @ ranks / errors * ~np.eye(len(errors), dtype=bool)

    def correlated(self) -> list[tuple[Column, Column, float]]:
        """Pairs of quantities, and their correlation. A bound on two columns makes them correlated.

        Each column's strongest partner comes first, then each one's second, and so on while time lasts.
        """
        columns, dated = self.quantities, np.array([own.unit in DATES for own in self.quantities], bool)
        strengths = np.abs(self.correlations) * (dated[:, None] == dated)
        turns = np.argsort(np.argsort(-strengths, axis=1), axis=1)
        pairs = [(i, j) for i, j in np.argwhere(np.triu(strengths >= CORRELATED)).tolist()]
        pairs.sort(key=lambda at: (min(turns[at], turns.T[at]), -strengths[at]))
        most = budget(max(_PAIRS, _PAIRS_PER_COLUMN * len(columns)), self.contrast)
        pairs = self.first(most, pairs, "bounds on {} pairs of columns, the least correlated")
        return [(columns[i], columns[j], float(self.correlations[i, j])) for i, j in pairs]

    def most_correlated(self, most: int, what: str) -> list[Column]:
        """So many of the amounts, in their order. The user is told if a well correlated one is left out."""
        strengths = dict(zip(self.quantities, np.abs(self.correlations).max(axis=1, initial=0), strict=True))
        ranked = sorted(self.amounts, key=lambda column: -strengths[column])
        self.first(most, [column for column in ranked if strengths[column] > 2 * CORRELATED], what)
        return [column for column in self.amounts if column in ranked[:most]]

    def exceptions(self, condition: Condition) -> int:
        """How many of the rows break it."""
        return len(self) - int(holds(condition, self.rows).sum())

    def evidence(self, condition: Condition) -> float:
        """How many would, if they were like the draws."""
        return len(self) * (1 - float(holds(condition, self.draws).mean())) if len(self.draws) else 0.0

    def bears_out(self, condition: Condition, least: float) -> bool:
        """Whether chance would break it in more rows than `least`, and the rows seldom do."""
        evidence = self.evidence(condition)
        return evidence > least and self.policy.nearly_holds(self.exceptions(condition), len(self), evidence)


Search = Callable[[Sample], Iterable[Constraint]]


def proposer(search: Search) -> Proposer:
    """A proposer that searches once, and offers what it found again in each round."""

    @wraps(search)
    def in_sample(contrast: Contrast) -> Iterable[Constraint]:
        return () if (sample := Sample.of(contrast)) is None else search(sample)

    def propose(contrast: Contrast) -> list[Constraint]:
        stated = {constraint.condition for constraint in contrast.constraints}
        return [found for found in contrast.once(in_sample) if found.condition not in stated]

    return propose


def budget(most: int, contrast: Contrast) -> int:
    """A trial gets a sixth of the work, since all the proposers then share about half a second."""
    return most // 6 if contrast.quick else most


def unit_of(column: Column) -> float:
    """The last digit of its numbers, or 0 if they have none."""
    return 0.0 if column.precision is None else 10.0**-column.precision


def finite(numbers: Floats) -> Floats:
    return numbers[np.isfinite(numbers)]


def is_steady(numbers: Floats) -> bool:
    """Whether nearly all of them are one number."""
    return bool((numbers[1:] == numbers[:-1]).mean() > 0.9)


def midranks(numbers: Floats) -> Floats:
    """Each number's place among them from 0 to 1. Equal numbers share the middle of their places."""
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / max(1, len(numbers)))[places]


def is_quantity(column: Column) -> bool:
    """A large column of numbers holds codes, such as postcodes."""
    return column.numeric or (column.kind == "categorical" and not column.large and column.values is not None)


def is_hhmm(column: Column, numbers: Floats) -> bool:
    """Whether its numbers keep to the clock, where four in ten would end in 60 to 99 by chance."""
    if column.unit or column.precision != 0 or not len(numbers := finite(numbers[:MANY_ROWS])):
        return False
    if (timely := (numbers >= 0) & (numbers <= 2400) & (numbers % 100 < 60)).mean() < 0.98:
        return False
    times = np.unique(numbers[timely & (numbers >= 100)])
    # Twenty times spread over six hours pass by chance once in 20,000 columns. Halves of a hundred always do.
    return bool(len(times) >= 20 and np.ptp(times) >= 600 and (times % 50).any())


def _taken(table: Table, rows: Ints, schema: Schema) -> Table:
    """These rows, of the columns of `schema`, with each column in one piece of memory."""
    codes = np.empty((len(rows), len(schema.discrete)), table.codes.dtype, order="F")
    taken = Table.of(schema, codes, np.empty((len(rows), len(schema.numeric)), order="F"))
    for column in schema.modelled:
        taken.cells(column.name)[:] = table.cells(column.name)[rows]
    np.clip(taken.numbers, -LARGEST, LARGEST, out=taken.numbers, where=taken.numbers != BLANK)
    return taken
