"""The cases into which rows fall: by a category, by a blank, or by a number that many rows share."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from satisfit import BLANK, Bools, Column, Constraint, Floats, Ints, Policy, batches, subset_length
from satisfit.conditions import (
    Among,
    Blank,
    Compare,
    Condition,
    Not,
    Number,
    Requires,
    Truth,
    Value,
    columns_of,
    holds,
    meets,
)
from satisfit_plugins.arithmetic.sample import MANY_ROWS, Sample, Search, is_quantity
from satisfit_plugins.arithmetic.writing import between, exact

FEW_CASES = 12
"""A column with more levels is searched only for blanks, zeros and constants."""
_MOST_LEVELS, _MOST_CASES = 100, 800
"""Budgets. What the values of a wider column rule out is left to tables of pairs."""
_FEWEST_ROWS = 20
"""A case needs so many rows, inside and outside, for a search of its own."""
_USUAL_ZERO, _USUAL_OTHER = 0.02, 0.2
"""The share of the rows that makes a case of 0, and of another number."""
_TAILS = (0.03, 0.1, 0.3)
"""A case with a bound has no rows in one of these tails: a thin one shows it if the case is large."""


@dataclass(frozen=True, eq=False)
class Split:
    """Each row's case, or -1 if it has none. The cases are the column's levels, or `test` false and true."""

    column: Column
    codes: Ints
    test: Condition | None = None

    @property
    def size(self) -> int:
        return 2 if self.test else len(self.column.levels)

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.codes + 1, minlength=self.size + 1)[1:].astype(float)

    def count(self, rows: Bools) -> Floats:
        """How many of these rows each case has."""
        return np.bincount(self.codes[rows] + 1, minlength=self.size + 1)[1:].astype(float)

    def only(self, code: int) -> Bools:
        return np.arange(self.size) == code

    def length(self, chosen: Bools) -> float:
        """The nats that it takes to name these cases."""
        return subset_length(self.size, int(chosen.sum()))

    def is_plain(self, chosen: Bools) -> bool:
        """A few rare values of a number, or values with others between them, are nobody's idea of a case."""
        if self.test or not self.column.values or self.size <= 3:
            return True
        rising = np.argsort(self.column.values)
        places = np.flatnonzero(chosen[rising][self.totals[rising] >= _FEWEST_ROWS])
        common = self.totals[chosen].sum() >= _USUAL_ZERO * len(self.codes)
        return bool(common and len(places) and np.ptp(places) < len(places))

    def condition(self, chosen: Bools) -> Condition:
        """True in these cases and false in the others."""
        name, levels, numbers = self.column.name, np.array(self.column.levels, object), self.column.values
        if test := self.test or (Truth(name) if self.column.kind == "boolean" else None):
            if isinstance(test, Compare) and not chosen[1]:
                return replace(test, operator="!=")
            return test if chosen[1] else Not(test)
        if numbers and BLANK not in numbers and chosen.sum() > 1:
            inside, outside = np.array(numbers)[chosen], np.array(numbers)[~chosen]
            below, above = outside < inside.min(), outside > inside.max()
            if (below | above).all() and len(outside):
                low, high = exact(inside.min()), exact(inside.max())
                return between(low if below.any() else None, Value(name), high if above.any() else None)
        if (~chosen).sum() == 1 and (chosen.sum() > 2 or levels[~chosen][0] == "") and not self.column.open:
            return Not(Among(name, (level,)) if (level := levels[~chosen][0]) else Blank(name))
        return Blank(name) if list(levels[chosen]) == [""] else Among(name, tuple(levels[chosen]))


@dataclass(frozen=True)
class Case:
    split: Split
    code: int

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.split.codes == self.code)[:MANY_ROWS]


class Cases:
    """Each way of splitting the rows by one column, those with the fewest cases first."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self._stated = sample, set[tuple[Split, Condition]]()
        found = [split for column in sample.schema.numeric for split in self._of_number(column)]
        narrow = [column for column in sample.schema.discrete if len(column.levels) <= _MOST_LEVELS]
        found += [Split(column, sample.rows.cells(column.name).astype(np.int64)) for column in narrow]
        found = [split for split in found if np.count_nonzero(split.totals) > 1]
        found.sort(key=lambda split: split.size)
        most = int(np.searchsorted(np.cumsum([split.size for split in found]), _MOST_CASES, "right"))
        self.splits = sample.first(most, found, "rules within the cases of {} columns")
        self.every = [Case(split, code) for split in self.splits for code in range(split.size)]

    def _of_number(self, column: Column) -> Iterator[Split]:
        cells, head = self.sample.rows.cells(column.name), self.sample.known(column)[:MANY_ROWS]
        if column.blanks:
            yield Split(column, np.where(np.isnan(cells), -1, cells == BLANK), Blank(column.name))
        if len(head) and not column.unit:
            distinct, counts = np.unique(head, return_counts=True)
            if counts[distinct == 0].sum() >= _USUAL_ZERO * len(head):
                yield self._at(column, 0)
            elif counts.max() >= _USUAL_OTHER * len(head) and not column.private:
                yield self._at(column, distinct[counts.argmax()])

    def _at(self, column: Column, number: float) -> Split:
        numbers, test = self.sample.values(column), Compare(Value(column.name), "=", Number(exact(number)))
        return Split(column, np.where(np.isnan(numbers), -1, numbers == number), test)

    @cached_property
    def searched(self) -> list[Case]:
        """Those that have rows enough, inside and outside, for a search of their own. A trial has no time."""
        few = [case for case in self.every if case.split.size <= FEW_CASES and self._is_searchable(case)]
        return [] if self.sample.contrast.quick else few

    def notable_values(self) -> list[Case]:
        """Where a count with many values is 1, or at its least, its greatest or its commonest."""
        found, tests = [], {split.test for split in self.splits}
        for column in () if self.sample.contrast.quick else self.sample.amounts:
            if column.precision == 0 and not 0 < len(column.levels) <= FEW_CASES and not column.private:
                distinct, counts = np.unique(self.sample.known(column), return_counts=True)
                notable = np.isin(distinct, [1, distinct[0], distinct[-1], distinct[counts.argmax()]])
                found += [
                    Case(self._at(column, own), 1) for own in distinct[notable & (counts >= _FEWEST_ROWS)]
                ]
        return [case for case in found if case.split.test not in tests and self._is_searchable(case)]

    def _is_searchable(self, case: Case) -> bool:
        plain = self.sample.uniform or case.split.is_plain(case.split.only(case.code))
        return bool(plain and _FEWEST_ROWS <= case.split.totals[case.code] <= len(self.sample) - _FEWEST_ROWS)

    def members(self, cases: list[Case], rows: int) -> NDArray[np.float32]:
        """A line for each case: 1 in those of the first rows that it has."""
        return np.array([case.split.codes[:rows] == case.code for case in cases], np.float32)

    def may_be_bounded(self, cases: list[Case], terms: Floats) -> Bools:
        """For each case and each line of `terms`, whether the case keeps out of the top of its numbers."""
        found = np.full((len(cases), len(terms)), self.sample.uniform)
        members = self.members(cases, terms.shape[1])
        for batch in () if self.sample.uniform else batches(len(terms), 12 * terms.shape[1]):
            known = np.isfinite(numbers := terms[batch])
            sizes = np.count_nonzero(known, axis=1)
            rows = members.sum(axis=1)[:, None] if known.all() else members @ known.T.astype(np.float32)
            head = np.sort(numbers[:, : MANY_ROWS // 3], axis=1)
            last = np.isfinite(head).sum(axis=1, keepdims=True) - 1
            for share in _TAILS:
                limits = np.take_along_axis(head, (last * (1 - share)).astype(int).clip(0), axis=1)
                tail = (numbers > limits).astype(np.float32)
                tied = tail.sum(axis=1) < sizes * share / 3
                tail[tied] = numbers[tied] >= limits[tied]
                expected = rows * tail.sum(axis=1) / np.maximum(sizes, 1)
                found[:, batch] |= (expected >= 4) & (members @ tail.T <= expected / 8)
        return found

    def search(self, case: Case, names: Iterable[str], search: Search) -> Iterator[Constraint]:
        """What it finds in these columns of a case and not in all rows, with every case where it holds."""
        sample, split = self.sample, case.split
        part = sample.within(split.condition(split.only(case.code)), case.rows, names)
        for found in search(part):
            own = columns_of(found.condition)
            if (split, found.condition) in self._stated or (split.test is None and split.column.name in own):
                continue
            self._stated.add((split, found.condition))
            broken = split.count(~holds(found.condition, sample.rows))
            rate = (2 * broken[case.code] + 1) / split.totals[case.code]
            chosen = obeying(broken, split.totals, 0.5, 4, sample.policy)
            chosen &= broken <= 1 + rate * split.totals
            chosen &= split.count(meets(found.condition, sample.rows)) > 0
            elsewhere = max(2 * sample.most_exceptions(len(sample)), 0.2 * split.totals[~chosen].sum())
            plain = sample.uniform or split.is_plain(chosen)
            if chosen[case.code] and broken[~chosen].sum() > elsewhere and plain:
                unseen = len(own) * math.log(len(sample.quantities) / max(1, len(part.quantities)))
                length = found.length + max(0, unseen) + math.log(len(self.every) + 1) + split.length(chosen)
                yield Constraint(Requires(split.condition(chosen), found.condition), length)


def strongest(offers: Iterable[Constraint], sample: Sample) -> list[Constraint]:
    """Of the numbers whose cases bound the same columns, only the two that say most.

    Numbers that rise together share their cases, and each would be stated with all the others.
    """
    offers, causes, weights = list(offers), {}, defaultdict[tuple[str, ...], Counter[str]](Counter)
    for offer in offers:
        if isinstance(condition := offer.condition, Requires) and not sample.uniform:
            (cause,), effect = columns_of(condition.premise), columns_of(condition.consequence)
            about_blanks = isinstance(condition.consequence, Blank | Not)
            if is_quantity(sample.schema.column(cause)) and not about_blanks:
                causes[offer] = cause, effect
                weights[effect][cause] += int(sample.evidence(condition))
    best = {(cause, effect) for effect, own in weights.items() for cause, _ in own.most_common(2)}
    return [offer for offer in offers if offer not in causes or causes[offer] in best]


def obeying(broken: Floats, totals: Floats, chance: float, least: float, policy: Policy) -> Bools:
    """The cases of which few rows are `broken`, where that `chance` would break `least` rows or more."""
    # Junk falls into a rare case more often than rows do.
    rows = np.minimum(totals + totals.sum() / 50 / len(totals), totals.sum())
    return policy.nearly_holds(broken, 2 * rows, totals * chance) & (totals * chance >= least)
