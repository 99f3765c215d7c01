"""Inequalities with no weights to fit: order, parts within a whole, and bounds on what two columns give."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from satisfit import Column, Constraint, Floats
from satisfit.conditions import Compare, Number, Product, Sum, Term, Value, columns_of
from satisfit_plugins.arithmetic.cases import Cases, strongest
from satisfit_plugins.arithmetic.edges import (
    OFTEN,
    SHARP,
    beats_correlation,
    is_edge,
    is_filled,
    only_junk_is_below_zero,
    recurs,
    upper_bound,
)
from satisfit_plugins.arithmetic.sample import MANY_ROWS, Sample, finite, is_quantity, proposer, unit_of
from satisfit_plugins.arithmetic.wholes import LEAST_SHARE, bounds_by_wholes, comes_near
from satisfit_plugins.arithmetic.writing import Exact, difference, digits_length, exact, is_round, total

_SCREENED_CELLS = 2_000_000
_PLAIN_SHARE = 0.16
"""An order that rules out this share of the draws is stated even if correlation would explain it."""
_FLAT_BAND = 0.03
"""A normal curve with the spread of a flat band has only 4% beyond each of its ends."""

Pair = tuple[Column, Column, float]
"""Two columns, and a number with the sign of their correlation."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`a <= b` and `a + b <= c` need no sharp edge, for they have no constant that could be an accident."""
    pairs = [pair for pair in sample.correlated() if sample.comparable(*pair[:2])]
    spans = [tuple(map(sample.schema.column, columns_of(duration))) for duration in sample.durations]
    listed = {frozenset(pair[:2]) for pair in pairs}
    pairs += [(end, start, 1) for end, start in spans if frozenset((end, start)) not in listed]
    for pair in pairs:
        yield from _of_pair(pair, sample)
    yield from bounds_by_wholes(sample)
    pairs = [pair for pair in pairs if not pair[0].unit or pair[:2] in spans or pair[1::-1] in spans]
    yield from strongest(_in_cases(pairs, sample), sample)


def _in_cases(pairs: list[Pair], sample: Sample) -> Iterator[Constraint]:
    """A pair is searched in a case that keeps out of a tail of what the two give, and ends abruptly there."""
    cases = Cases(sample)
    if not pairs or not cases.searched:
        return
    rows = max(MANY_ROWS, _SCREENED_CELLS // len(pairs))
    lines = [(pair, *line) for pair in pairs for line in _combinations(pair, sample, rows)]
    searched = set()
    for place, line in np.argwhere(cases.may_be_bounded(cases.searched, np.array([own[1] for own in lines]))):
        case, (pair, numbers, is_gap) = cases.searched[place], lines[line]
        graded = is_quantity(case.split.column) and not (pair[0].numeric or pair[1].numeric)
        if (place, pair) in searched or case.split.column in pair[:2] or (graded and not sample.uniform):
            continue
        if sample.uniform or _ends_abruptly(numbers[case.rows[case.rows < rows]], is_gap):
            searched.add((place, pair))
            yield from cases.search(case, (pair[0].name, pair[1].name), partial(_of_pair, pair))


def _combinations(pair: Pair, sample: Sample, rows: int) -> Iterator[tuple[Floats, bool]]:
    """With either sign: the difference and ratio of two that rise together, and else their sum and product.

    Each comes with whether it is a difference.
    """
    one, other = (sample.values(term)[:rows] for term in sample.comparable(*pair[:2]) or ())
    lines = [(other - one, True) if pair[2] > 0 else (one + other, False)]
    if pair[0] in sample.amounts:
        one = np.where((one == 0) | (other == 0), np.nan, one)
        lines.append((one / other if pair[2] > 0 else one * other, False))
    return ((sign * numbers, is_gap) for numbers, is_gap in lines for sign in (1, -1))


def _ends_abruptly(numbers: Floats, is_gap: bool) -> bool:
    """A quick look at whether the largest are as dense as the next, or a gap stops just short of 0."""
    falling = np.sort(finite(numbers))[::-1]
    skip, step = len(falling) // 60, max(5, min(100, len(falling) // 6))
    if len(falling) < skip + 3 * step:
        return False
    first, near, far = falling[[skip, skip + step, skip + 3 * step - 1]]
    return bool(first - near <= 0.75 * (near - far) or (is_gap and far - first <= first <= 0))


def _of_pair(pair: Pair, sample: Sample) -> list[Constraint]:
    first, second, strength = pair
    if not {first, second} <= set(sample.quantities) or not (terms := sample.comparable(first, second)):
        return []
    bounds, amounts = _Bounds(terms, sample), first in sample.amounts
    found = [*bounds.on_gap()] if strength > 0 else [*bounds.on_totals(first, second)] if amounts else []
    # Shares of a whole crowd each other out, which hides what a bound on their ratio does.
    if amounts and (strength > 0 or (not sample.case and len(sample.free) < len(sample.amounts))):
        found += bounds.on_ratio()
    return [bound for bound in found if is_filled(bound, sample)]


class _Bounds:
    """The search for bounds on what two columns give. Of the `terms`, the first is mostly the smaller."""

    def __init__(self, terms: tuple[Term, Term], sample: Sample) -> None:
        self.terms, self.sample = terms, sample
        self.small, self.large = columns = [sample.schema.column(columns_of(term)[0]) for term in terms]
        self.cells = [sample.values(column) for column in columns]
        computed = 0 if sample.case else sum(c in sample.amounts and c not in sample.free for c in columns)
        self.choice = 2 * math.log(len(sample.quantities)) + 2 * computed
        self.nats = 2 * SHARP if sample.case else SHARP
        """There are many cases, so an edge in one has to be sharper."""

    def _end(self, sign: int, numbers: Floats, drawn: Floats) -> Exact | None:
        bound = upper_bound(sign * numbers, sign * drawn, self.sample, self.nats)
        if bound is None or not is_edge(float(bound) - sign * numbers, self.cells, self.sample):
            return None
        return sign * bound

    def _ends(self, term: Term) -> dict[int, Exact]:
        """Its lower bound under -1 and its upper under 1. Neither, if it is nearly constant."""
        numbers, drawn = self.sample.values(term), self.sample.values(term, drawn=True)
        ends = {sign: self._end(sign, numbers, drawn) for sign in (-1, 1)}
        return {sign: end for sign, end in ends.items() if end is not None and ends[-1] != ends[1]}

    def _stated(self, term: Term, ends: dict[int, Exact], often: float = OFTEN) -> Iterator[Constraint]:
        for sign, end in ends.items():
            bound = Compare(term, "<=" if sign > 0 else ">=", Number(end))
            found = Constraint(bound, self.choice + 2 + digits_length(end))
            if beats_correlation(found, self.sample, often):
                yield found

    def on_totals(self, first: Column, second: Column) -> Iterator[Constraint]:
        one, other = Value(first.name), Value(second.name)
        for term in (Sum(((1, one), (1, other))), Product(one, other)):
            yield from self._stated(term, self._ends(term))

    def on_gap(self) -> Iterator[Constraint]:
        sample, small, large, gap = self.sample, self.small, self.large, difference(*self.terms)
        ends, unit = self._ends(gap), min(unit_of(small), unit_of(large)) if small in sample.amounts else 1.0
        if small.unit == large.unit in ("second", "clock"):
            ends = {sign: end for sign, end in ends.items() if not end} | dict(self._round_times(gap, ends))
        low = ends.pop(-1) if ends.get(-1) in (0, exact(unit)) else None
        if low is not None or small.unit or self._may_be_ordered(sample.values(gap)):
            yield from self._order(sample.values(gap), unit, low)
        yield from self._stated(gap, ends, _FLAT_BAND)

    def _may_be_ordered(self, gaps: Floats) -> bool:
        """With no sharp edge, they must both be counts or both measures, and come near each other."""
        if not only_junk_is_below_zero(gaps, self.sample):
            return False
        alike, (small, large) = (unit_of(self.small) == 1) == (unit_of(self.large) == 1), self.cells
        near = alike and comes_near(small, large, 0.5) and recurs(gaps, self.sample.periods)
        return near or self.sample.uniform

    def _round_times(self, gap: Term, ends: dict[int, Exact]) -> Iterator[tuple[int, Exact]]:
        """The bounds on seconds that are a round number of days, hours, minutes or seconds."""
        numbers, drawn = self.sample.values(gap), self.sample.values(gap, drawn=True)
        for sign in (sign for sign, end in ends.items() if end):
            for size in (86_400, 3600, 60, 1):
                own = upper_bound(sign * numbers / size, sign * drawn / size, self.sample, self.nats)
                if own and own == int(own) and abs(int(own)) <= 365:
                    yield sign, sign * size * int(own)
                    break

    def _order(self, gaps: Floats, unit: float, edge: Exact | None) -> Iterator[Constraint]:
        """That one is at most the other. The gaps may have a sharp `edge`, at 0 or at one `unit`."""
        sample, small = self.sample, self.small
        strict = edge or (unit and _lacks_ties(gaps / unit, sample))
        left, right = (Value(small.name), Value(self.large.name)) if small in sample.hhmm else self.terms
        found = Constraint(order := Compare(left, "<" if strict else "<=", right), self.choice)
        if sample.bears_out(order, self.choice) and (gaps > 0).any():
            share = sample.evidence(order) / (rows := np.isfinite(gaps).sum())
            tied = ((gaps == 0) & (self.cells[0] != 0)).sum() / rows
            plain = small.unit or sample.uniform or share >= _PLAIN_SHARE or min(share, tied) >= LEAST_SHARE
            if plain or ((edge is not None or share >= LEAST_SHARE) and beats_correlation(found, sample)):
                yield found

    def _ratios(self, top: Column, bottom: Column, slack: float) -> tuple[Floats, Floats]:
        """In the rows and in the draws."""
        of = self.sample.values
        with np.errstate(divide="ignore", invalid="ignore"):
            return (of(top) - slack) / of(bottom), (of(top, drawn=True) - slack) / of(bottom, drawn=True)

    def on_ratio(self) -> Iterator[Constraint]:
        """Each bound is stated so that its factor is round: `rent <= 0.3*income`, but `loan <= 7*income`."""
        sample, small, large = self.sample, self.small, self.large
        if any((cells < 0).sum() > sample.most_exceptions(len(sample)) for cells in self.cells):
            return
        # The smaller column may have been rounded after it was capped.
        half = unit_of(small) / 2 * small.numeric
        for side in (-1, 1):
            own, drawn = self._ratios(small, large, side * half / 2)
            if upper_bound(side * own, side * drawn, sample, self.nats / 2, rounded=False) is None:
                continue
            found = []
            ways = [(small, large, side, 0.0), (small, large, side, side * half), (large, small, -side, 0.0)]
            for top, bottom, sign, slack in ways:
                factor = self._end(sign, *self._ratios(top, bottom, slack))
                if factor and 0 < factor != 1 and is_round(factor):
                    scaled = total([(factor, Value(bottom.name))], exact(slack))
                    bound = Compare(Value(top.name), "<=" if sign > 0 else ">=", scaled)
                    length = self.choice + 2 + digits_length(factor) + (sign < 0) + 3 * bool(slack)
                    found += [Constraint(bound, length)] if sample.bears_out(bound, length) else []
            best = min(found, key=lambda own: own.length + 2 * sample.exceptions(own.condition), default=None)
            if best and beats_correlation(best, sample):
                yield best


def _lacks_ties(gaps: Floats, sample: Sample) -> bool:
    """To judge by the gaps of a few units."""
    ties, one, three, ten = (((gaps > -0.5) & (gaps < units + 0.5)).sum() for units in (0, 1, 3, 10))
    flat, allowed = (three - ties) / 3 >= 0.7 * (ten - three) / 7, sample.most_exceptions(len(gaps))
    return bool(max(flat * (ten - ties) / 10, (one - ties) / 4) >= 10 * ties + 3 and ties <= allowed)
