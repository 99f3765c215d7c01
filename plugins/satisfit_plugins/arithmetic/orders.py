"""Inequalities with no weights to fit: order, parts within a whole, and bounds on what two columns give."""

import math
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

import numpy as np

from satisfit import Column, Constraint, Floats
from satisfit.conditions import Compare, Product, Sum, Term, Value, columns_of
from satisfit_plugins.arithmetic.cases import Cases, strongest
from satisfit_plugins.arithmetic.edges import (
    SHARP,
    beats_correlation,
    is_edge,
    is_filled,
    only_junk_is_below_zero,
    recurs,
    upper_bound,
)
from satisfit_plugins.arithmetic.sample import (
    CORRELATED,
    MANY_ROWS,
    Sample,
    finite,
    is_quantity,
    proposer,
    unit_of,
)
from satisfit_plugins.arithmetic.wholes import LEAST_SHARE, bounds_by_wholes, comes_near
from satisfit_plugins.arithmetic.writing import (
    Exact,
    between,
    difference,
    digits_length,
    exact,
    is_round,
    total,
)

_SCREENED_CELLS = 2_000_000
_PLAIN_SHARE = 0.16
"""An order that rules out this share of the draws is stated even if correlation would explain it."""
_FLAT_BAND = 0.03
"""A normal curve with the spread of a flat band has only 4% beyond each of its ends."""

Pair = tuple[Column, Column, float]
"""Two columns and their correlation."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`a <= b` and `a + b <= c` need no sharp edge, for they have no constant that could be an accident."""
    pairs = [pair for pair in sample.correlated() if sample.comparable(*pair[:2])]
    spans = [tuple(map(sample.schema.column, columns_of(duration))) for duration in sample.durations]
    listed = {frozenset(pair[:2]) for pair in pairs}
    pairs += [(end, start, CORRELATED) for end, start in spans if frozenset((end, start)) not in listed]
    for pair in pairs:
        yield from _of_pair(pair, SHARP, sample)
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
            yield from cases.search(case, (pair[0].name, pair[1].name), partial(_of_pair, pair, 2 * SHARP))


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


def _of_pair(pair: Pair, nats: float, sample: Sample) -> Iterator[Constraint]:
    first, second, strength = pair
    if not {first, second} <= set(sample.quantities) or not (terms := sample.comparable(first, second)):
        return
    computed = set() if sample.case else {first, second} & (set(sample.amounts) - set(sample.free))
    choice = 2 * math.log(len(sample.quantities)) + 2 * len(computed)
    small, large = (first, second) if first.name in columns_of(terms[0]) else (second, first)
    amounts, found = small in sample.amounts, list[Constraint]()
    if strength > 0:
        found += _differences(terms, small, large, sample, choice, nats)
    elif amounts:
        one, other = Value(first.name), Value(second.name)
        for term in (Sum(((1, one), (1, other))), Product(one, other)):
            low, high = _bounds(sample.values(term), sample.values(term, drawn=True), pair[:2], sample, nats)
            found += (end for end in _stated(low, term, high, choice + 2) if beats_correlation(end, sample))
    # Shares of a whole crowd each other out, which hides what a bound on their ratio does.
    if amounts and (strength > 0 or (not sample.case and len(sample.free) < len(sample.amounts))):
        found += _ratios(small, large, sample, choice + 2, nats)
    yield from (bound for bound in found if is_filled(bound, sample))


def _bounds(
    numbers: Floats, drawn: Floats, columns: tuple[Column, ...], sample: Sample, nats: float
) -> tuple[Exact | None, Exact | None]:
    """The lower and the upper bound on a function of two columns. Neither, if it is nearly constant."""
    low, high = (_bound(sign, numbers, drawn, columns, sample, nats) for sign in (-1, 1))
    return (None, None) if low == high else (low, high)


def _bound(
    sign: int, numbers: Floats, drawn: Floats, columns: tuple[Column, ...], sample: Sample, nats: float
) -> Exact | None:
    bound = upper_bound(sign * numbers, sign * drawn, sample, nats)
    if bound is None:
        return None
    slack, cells = float(bound) - sign * numbers, [sample.values(column) for column in columns]
    return sign * bound if is_edge(slack, cells, sample) else None


def _stated(low: Exact | None, term: Term, high: Exact | None, choice: float) -> Iterator[Constraint]:
    if low is not None:
        yield Constraint(between(low, term, None), choice + digits_length(low))
    if high is not None:
        yield Constraint(between(None, term, high), choice + digits_length(high))


def _differences(
    terms: tuple[Term, Term], small: Column, large: Column, sample: Sample, choice: float, nats: float
) -> Iterator[Constraint]:
    term, timed = difference(*terms), small not in sample.amounts
    gaps, unit = sample.values(term), 1.0 if timed else min(unit_of(small), unit_of(large))
    drawn = sample.values(term, drawn=True)
    low, high = _bounds(gaps, drawn, (small, large), sample, nats)
    if small.unit == large.unit in ("second", "clock"):
        low, high = (_timely(*end, gaps, drawn, sample, nats) for end in ((-1, low), (1, high)))
    natural = low is not None and low in (0, Decimal(repr(unit)))
    alike = (unit_of(small) == 1) == (unit_of(large) == 1)
    near = alike and comes_near(sample.values(small), sample.values(large), 0.5)
    plausible = only_junk_is_below_zero(gaps, sample) and (
        sample.uniform or (near and recurs(gaps, sample.periods))
    )
    if natural or small.unit or plausible:
        strict = (natural and low) or (unit and _is_strict(gaps / unit, sample))
        order = Compare(terms[0], "<" if strict else "<=", terms[1])
        if small in sample.hhmm:
            order = Compare(Value(small.name), order.operator, Value(large.name))
        found, rows = Constraint(order, choice), int(np.isfinite(gaps).sum())
        if sample.bears_out(order, choice) and np.nanmax(gaps) > 0:
            share = sample.evidence(order) / rows
            tied = int(((gaps == 0) & (sample.values(small) != 0)).sum()) / rows
            plain = small.unit or sample.uniform or share >= _PLAIN_SHARE or min(share, tied) >= LEAST_SHARE
            if plain or ((natural or share >= LEAST_SHARE) and beats_correlation(found, sample)):
                yield found
    ends = _stated(None if natural else low, term, high, choice + 2)
    yield from (end for end in ends if beats_correlation(end, sample, _FLAT_BAND))


def _timely(
    sign: int, bound: Exact | None, gaps: Floats, drawn: Floats, sample: Sample, nats: float
) -> Exact | None:
    """A bound on seconds as a round number of days, hours, minutes or seconds, if it is one."""
    for size in (86_400, 3600, 60, 1) if bound else ():
        own = upper_bound(sign * gaps / size, sign * drawn / size, sample, nats)
        if own and own == int(own) and abs(int(own)) <= 365:
            return sign * size * int(own)
    return None if bound else bound


def _is_strict(gaps: Floats, sample: Sample) -> bool:
    """Whether ties are missing, to judge by the gaps of a few units."""
    ties, one, three, ten = (((gaps > -0.5) & (gaps < units + 0.5)).sum() for units in (0, 1, 3, 10))
    flat, allowed = (three - ties) / 3 >= 0.7 * (ten - three) / 7, sample.most_exceptions(len(gaps))
    return bool(max(flat * (ten - ties) / 10, (one - ties) / 4) >= 10 * ties + 3 and ties <= allowed)


def _ratios(small: Column, large: Column, sample: Sample, choice: float, nats: float) -> Iterator[Constraint]:
    """Each bound is stated so that its factor is round: `rent <= 0.3*income`, but `loan <= 7*income`."""
    if any((sample.values(c) < 0).sum() > sample.most_exceptions(len(sample)) for c in (small, large)):
        return

    def ratios(top: Column, bottom: Column, slack: float) -> list[Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return [(sample.values(top, own) - slack) / sample.values(bottom, own) for own in (False, True)]

    # The smaller column may have been rounded after it was capped.
    half = unit_of(small) / 2 * small.numeric
    for side in (-1, 1):
        own, drawn = ratios(small, large, side * half / 2)
        if upper_bound(side * own, side * drawn, sample, nats / 2, rounded=False) is None:
            continue
        found = []
        ways = [(small, large, side, 0.0), (small, large, side, side * half), (large, small, -side, 0.0)]
        for top, bottom, sign, slack in ways:
            own, drawn = ratios(top, bottom, slack)
            factor = _bound(sign, own, drawn, (top, bottom), sample, nats)
            if factor and 0 < factor != 1 and is_round(factor):
                scaled = total([(factor, Value(bottom.name))], exact(slack))
                bound = Compare(Value(top.name), "<=" if sign > 0 else ">=", scaled)
                length = choice + digits_length(factor) + (sign < 0) + 3 * bool(slack)
                found += [Constraint(bound, length)] if sample.bears_out(bound, length) else []
        best = min(found, key=lambda own: own.length + 2 * sample.exceptions(own.condition), default=None)
        if best and beats_correlation(best, sample):
            yield best
