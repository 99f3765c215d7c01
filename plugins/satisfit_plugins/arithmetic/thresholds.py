"""A category, a blank or a zero that occurs exactly within bounds on other columns.

Each term gives the interval that holds nearly all the rows of the case and the fewest others. Up to three
such tests are taken greedily, until no other row passes them all.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import Literal

import numpy as np

from satisfit import Bools, Constraint, Floats, Ints
from satisfit.conditions import (
    AllOf,
    Compare,
    Condition,
    DatePart,
    Iff,
    Number,
    Product,
    Sum,
    Term,
    Value,
    columns_of,
    meets,
    values,
)
from satisfit_plugins.arithmetic.cases import FEW_CASES, Cases, Split
from satisfit_plugins.arithmetic.edges import NEAR
from satisfit_plugins.arithmetic.regression import standardised
from satisfit_plugins.arithmetic.sample import FEW_ROWS, Sample, budget, proposer
from satisfit_plugins.arithmetic.writing import Exact, difference, digits_length, exact, roundest, total

_ROWS, _MOST_TESTS, _MOST_PAIRED, _MOST_ADDED, _MOST_CASES, _RIVALS = 1000, 3, 24, 8, 400, 4
"""Budgets. At each step, the best few rivals are tried as the last test."""
_FEWEST_ROWS = 8
"""Inside a case and outside it. With fewer, some sum or product parts them by chance."""
_PRICE = 8.0
"""A test that shuts out one row of the case must shut out this many others for it."""
_LEAST_CUT = 0.3
"""Each test must shut out this share of the other rows that are left, or three would not shut out all."""

_Option = tuple[float, Term | Split, Bools]
"""What a test saves, what it reads, and the rows that pass it."""


class _Terms:
    """Terms, and the ranks of their numbers in the first rows of a sample: from 1, with 0 for a blank."""

    def __init__(self, terms: list[Term], sample: Sample) -> None:
        head, self.terms = sample.rows[:_ROWS], terms
        self.numbers = np.array([values(term, head) for term in terms]).reshape(len(terms), len(head))
        self.columns = [columns_of(term) for term in terms]
        self._ranks = cache(lambda place: _ranks(self.numbers[place]))

    def passing(self, inside: Bools, outside: Bools) -> Floats:
        """For each term, about how many rows `outside` lie among those `inside`, and so pass any test."""
        own = np.sort(self.numbers[:, np.flatnonzero(inside)[:FEW_ROWS]], axis=1)
        skip = max(1, own.shape[1] // 30)
        last = np.isfinite(own).sum(axis=1, keepdims=True) - 1 - skip
        low, high = own[:, [min(skip, own.shape[1] - 1)]], np.take_along_axis(own, last.clip(0), axis=1)
        others = self.numbers[:, np.flatnonzero(outside)[:FEW_ROWS]]
        among = np.count_nonzero((low <= others) & (others <= high), axis=1)
        return (among - 2 * np.sqrt(among)) * (outside.sum() / max(1, others.shape[1]))

    def best_intervals(self, worth: Floats, places: Ints) -> Iterator[_Option]:
        """The terms with the intervals outside which most worth lies."""
        lines = [np.bincount(self._ranks(place), worth, len(worth) + 1)[1:] for place in places.tolist()]
        savings, starts, ends = _intervals(np.reshape(lines, (-1, len(worth))))
        for best in np.argsort(-savings, kind="stable")[:_RIVALS]:
            ranks = self._ranks(int(places[best]))
            yield (
                float(savings[best]),
                self.terms[places[best]],
                (starts[best] < ranks) & (ranks <= ends[best]),
            )


def _ranks(numbers: Floats) -> Ints:
    return np.where(np.isnan(numbers), 0, np.unique(numbers, return_inverse=True)[1] + 1)


def _best_cases(splits: list[Split], worth: Floats) -> Iterator[_Option]:
    """The splits with the cases in which most worth lies."""
    for split in splits:
        savings = np.bincount(codes := split.codes[:_ROWS] + 1, worth)
        savings[0] = 0
        yield float(savings.clip(min=0).sum()) - 0.5, split, savings[codes] <= 0


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`child exactly when age < 16`, `alone exactly when sibsp + parch = 0`, and up to three such tests."""
    every, quick = [split for split in Cases(sample).splits if split.size <= FEW_CASES], sample.contrast.quick
    if not every:
        return
    public = [column for column in sample.quantities if column.unit in ("", "clock") and not column.private]
    singles: list[Term] = [*(Value(column.name) for column in public), *sample.durations]
    for column in sample.quantities:
        singles += [DatePart("weekday", column.name)] if column.unit in ("day", "second") else []
        singles += [DatePart("hour", column.name)] if column.unit == "second" else []
    pairs: list[Term] = []
    paired = (
        [] if quick else sample.most_correlated(_MOST_PAIRED, "thresholds on sums and products of {} columns")
    )
    for first, second in combinations([Value(column.name) for column in paired if not column.private], 2):
        pairs += [Sum(((1, first), (1, second))), difference(second, first), Product(first, second)]
    simple, double = _Terms(singles, sample), _Terms(pairs, sample)
    cases = [
        (split, code)
        for split in sorted(every, key=lambda split: (split.size, -split.totals.min()))
        for code in np.flatnonzero(split.totals >= _FEWEST_ROWS).tolist()[::-1]
        if split.totals.sum() - split.totals[code] >= _FEWEST_ROWS
    ]
    defined: dict[frozenset[str], Split] = {}
    for split, code in sample.first(budget(_MOST_CASES, sample.contrast), cases, "thresholds for {} cases"):
        if split.size == 2 and split in defined.values():
            continue
        found = _definition(split, code, simple, [own for own in every if own.column != split.column], sample)
        if found is None or len(columns_of(found.condition)) > 2:
            found = _definition(split, code, double, None, sample) or found
        if found is None and split.size == 2 and code == 1:
            found = _definition(split, code, _Terms(_sums(split, sample), sample), None, sample)
        if found and defined.setdefault(frozenset(columns_of(found.condition)), split) is split:
            yield found


def _sums(split: Split, sample: Sample) -> list[Term]:
    """Of the three or more columns that a regression finds to matter most, with its signs."""
    columns = [column for column in sample.amounts if column != split.column]
    if len(columns) < 3:
        return []
    numbers, wanted = np.nan_to_num(sample.matrix(columns, _ROWS)), split.codes[:_ROWS] == 1
    numbers = numbers.clip(*np.sort(numbers, axis=0)[[len(numbers) // 100, -1 - len(numbers) // 100]])
    scaled = standardised(numbers)
    weights = np.linalg.solve(scaled.T @ scaled + 1e-3 * np.eye(len(columns)), wanted @ scaled)
    if (scaled @ weights).var() < 0.1 * wanted.var():
        return []
    ranked = np.argsort(-np.abs(weights))
    chosen = (sorted(ranked[:count]) for count in range(3, min(len(columns), _MOST_ADDED) + 1))
    signs = np.where(weights * weights[ranked[0]] > 0, 1, -1).tolist()
    return [total((signs[place], Value(columns[place].name)) for place in places) for places in chosen]


def _definition(
    split: Split, code: int, terms: _Terms, others: list[Split] | None, sample: Sample
) -> Constraint | None:
    """With `others`, up to three tests; without, one."""
    codes = split.codes[:_ROWS]
    inside, outside = codes == code, (codes >= 0) & (codes != code)
    usable = np.array([split.column.name not in names for names in terms.columns], bool)
    bearable = min(sample.most_exceptions(len(codes)), min(inside.sum(), outside.sum()) / 6)
    choice = math.log(2 + len(terms.terms) + len(others or ()))
    chosen: list[Term | Split] = []
    for left in range(1 if others is None else _MOST_TESTS, 0, -1):
        if not usable.any() or not inside.any():
            break
        worth = outside - _PRICE * inside
        most = (1 - _LEAST_CUT) * outside.sum() if left > 1 else bearable
        places = np.flatnonzero(usable & (terms.passing(inside, outside) <= most))
        options = [*terms.best_intervals(worth, places), *_best_cases(others or [], worth)]
        options = sorted((o for o in options if o[1] not in chosen), key=lambda option: -option[0])
        endings = [[*chosen, own] for _, own, passing in options if (outside & passing).sum() <= bearable]
        endings = [tests for tests in endings if not all(isinstance(test, Split) for test in tests)][:_RIVALS]
        if stated := [found for tests in endings if (found := _stated(split, code, tests, sample, choice))]:
            return min(stated, key=lambda found: found.length + _PRICE * sample.exceptions(found.condition))
        if not options or options[0][0] < max(1, _LEAST_CUT * outside.sum()):
            break
        _, source, passing = options[0]
        chosen, inside, outside = [*chosen, source], inside & passing, outside & passing
    return None


def _intervals(worth: Floats) -> tuple[Floats, Ints, Ints]:
    """For each line: the most that can lie outside one stretch, and where that stretch starts and ends."""
    before = np.concatenate([np.zeros((len(worth), 1)), np.cumsum(worth, axis=1)], axis=1)
    savings = np.maximum.accumulate(before, axis=1) + before[:, -1:] - before
    ends = savings.argmax(axis=1)
    starts = np.where(np.arange(before.shape[1]) <= ends[:, None], before, -np.inf).argmax(axis=1)
    return savings.max(axis=1), starts, ends


def _stated(
    split: Split, code: int, chosen: list[Term | Split], sample: Sample, choice: float
) -> Constraint | None:
    """Fit each test on all the rows that pass the others, and see that its bounds are a rule's."""
    inside, decided = split.codes == code, split.codes >= 0
    tests: dict[int, Condition] = {}
    length = math.log(len(sample.schema.columns) * split.size) + choice * len(chosen)
    for final in (False, True) if len(chosen) > 1 else (True,):
        for place, source in enumerate(chosen):
            passing = [meets(test, sample.rows) for at, test in tests.items() if at != place]
            worth = np.where(inside, -1.0 if final else -_PRICE, 1.0) * np.all([decided, *passing], axis=0)
            if isinstance(source, Split):
                cases = np.bincount(source.codes + 1, worth, source.size + 1)[1:] <= 0
                test = source.condition(cases) if 0 < cases.sum() < len(cases) else None
                length += final * source.length(cases)
            else:
                plain = len(chosen) == 1 and len(columns_of(source)) == 1
                test, digits = _interval(source, sample.values(source), worth, final, plain or sample.uniform)
                length += final * digits
            if test is None:
                return None
            tests[place] = test
    parts = tuple(tests.values())
    condition = Iff(split.condition(split.only(code)), parts[0] if len(parts) == 1 else AllOf(parts))
    hits = (inside & meets(condition.right, sample.rows)).sum()
    borne = hits >= _FEWEST_ROWS + 4 * sample.exceptions(condition) and sample.bears_out(condition, length)
    return Constraint(condition, length) if borne else None


def _interval(
    term: Term, numbers: Floats, worth: Floats, final: bool, plain: bool
) -> tuple[Condition | None, float]:
    """The best interval and the length of its ends. A `plain` one may pass through a gap between clouds."""
    rows = np.flatnonzero(np.isfinite(numbers) & (worth != 0))
    rows = rows[np.argsort(numbers[rows])]
    rising, worth = numbers[rows], worth[rows]
    runs = np.flatnonzero(np.diff(rising, prepend=-np.inf, append=np.inf))
    start, end = runs[np.ravel(_intervals(np.add.reduceat(worth, runs[:-1])[None])[1:])]
    if end <= start:
        return None, 0
    wrong = (worth > 0) == ((start <= np.arange(len(rows))) & (np.arange(len(rows)) < end))
    cuts = [cut for cut in (start, end) if 0 < cut < len(rows)]
    if not cuts or (final and not all(_is_clean(rising, wrong, cut, plain) for cut in cuts)):
        return None, 0
    whole = np.array_equal(rising, rising.round())
    ends = {cut: _threshold(float(rising[cut - 1]), float(rising[cut]), cut == start, whole) for cut in cuts}
    length = sum(digits_length(number) for number, _ in ends.values())
    if rising[start] == rising[end - 1] and (rising[start] == 0 or len(cuts) == 2):
        return _compared(term, "=", exact(rising[start])), length
    if len(cuts) == 1:
        number, above = ends[cuts[0]]
        if start:
            return _compared(term, ">=" if above else ">", number), length
        return _compared(term, "<" if above else "<=", number), length
    (low, closed), (high, opened) = ends.values()
    lower = Compare(Number(low), "<=" if closed else "<", term)
    return AllOf((lower, Compare(term, "<" if opened else "<=", Number(high)))), length


def _is_clean(rising: Floats, wrong: Bools, cut: int, plain: bool) -> bool:
    """Whether the wrong rows keep away from a cut, and it passes through the thick of the rows."""
    errors = int(wrong.sum())
    reach = min(5 * errors + 5, len(rising) // 8)
    near = (rising[max(0, cut - reach)] <= rising) & (rising <= rising[min(len(rising) - 1, cut + reach)])
    if wrong[near].sum() > max(errors > 2, 2.5 * errors * near.mean(), errors / 4):
        return False
    # Junk lies anywhere on its side, so each of these logarithms is exponential. An overlap's are larger.
    sides = (wrong[:cut][::-1], wrong[cut:])
    nearness = sum(np.log(len(side) / (np.flatnonzero(side) + 0.5)).sum() for side in sides)
    if nearness > 1.2 * errors + 2 * math.sqrt(errors) + 0.5:
        return False
    if plain and not errors:
        return True
    count = min(NEAR // 3, cut, len(rising) - cut)
    ties = [int((rising == rising[place]).sum()) for place in (cut - 1, cut)]
    inner, outer = (np.ptp(rising[max(0, cut - width) : cut + width]) for width in (count, 5 * count))
    return bool(min(ties) >= 3 or (count >= 5 and inner <= 0.3 * outer))


def _threshold(below: float, above: float, starts: bool, whole: bool) -> tuple[Exact, bool]:
    """A round number from one to the other, and whether it belongs to the upper side.

    It does unless the lower is far rounder. Between small `whole` numbers, it belongs to the interval.
    """
    if whole and above - below == 1 and abs(below) < 9:
        return exact(above if starts else below), starts
    number, step = roundest(below, above)
    if float(number) == below and step < 10 * (above - below):
        higher = roundest(below + 1e-6 * (above - below), above)[0]
        number = higher if float(higher) == above else number
    return number, float(number) > below


def _compared(term: Term, operator: Literal["<", "<=", "=", ">=", ">"], number: Exact) -> Condition:
    match term:
        case Sum(((1, left), (-1, right))) if number == 0:
            return Compare(left, operator, right)
    return Compare(term, operator, Number(number))
