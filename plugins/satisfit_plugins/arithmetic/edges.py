"""Telling a bound that a rule sets from the hull of a cloud.

A cloud thins out towards its last point. At a rule's edge the rows stay dense and then stop, but for junk.
"""

import math

import numpy as np
from scipy.special import kolmogorov, ndtri

from satisfit import Constraint, Floats, Ints
from satisfit.conditions import Value, columns_of, holds
from satisfit_plugins.arithmetic.sample import DRAWS, RANKED_ROWS, Sample, midranks
from satisfit_plugins.arithmetic.writing import Exact, exact, is_round, roundest

SHARP = 6.0
"""The nats by which a flat density must beat one that falls to zero at the edge."""
NEAR = 30
"""So many rows are taken to lie on an edge."""
_WINDOWS = (NEAR, 100, 300)
_JUNK_SPARSITY = 4.0
"""Junk is at least e to this power times as sparse as the rows at the edge."""
_JUNK_DEPTH = 0.3
"""Junk lies at least this far beyond an edge, beside the draws that do."""
_LEAST_EVIDENCE = 8
"""The rows that chance must put beyond a bound; and so many on one number are no coincidence."""
_BEYOND_DOUBT = 6.0
"""An edge that is so many times as sharp as it need be may lie at any number."""
_ROUND = 60
"""A number is strikingly round if its last digit is worth this many of the gaps between rows at the edge."""
_CROWDED = 0.4
"""With gaps this small, each whole number near the edge occurs a few times, so the last one is the edge."""
_CAPPED = 0.1
"""The share of the rows on a bound that makes it one, however odd its number."""
_SPREAD = 0.6
"""The rows on an edge come from at least this share of the stretches of time that as many others do."""
_FILLED = 0.8
"""Of the draws that a bound on two columns of few values allows, the share whose pair must occur in rows."""
_OFTEN, _NEARLY = 0.06, 0.4
"""A share of a copula's draws; and a share of what independent draws give."""


def upper_bound(
    numbers: Floats, drawn: Floats, sample: Sample, nats: float = SHARP, *, rounded: bool = True
) -> Exact | None:
    """A bound on the rows' numbers that the drawn ones break, or None. NaN is no number.

    Rows that are uniform on their rule need no sharp edge. Where it should be `rounded`, an edge at an
    odd number has to be far sharper.
    """
    numbers, drawn = numbers[np.isfinite(numbers)], drawn[np.isfinite(drawn)]
    if not len(numbers) or not len(drawn):
        return None
    price = sample.policy.evidence_per_exception
    allowed = min(sample.most_exceptions(1.5 * len(numbers)), int(len(numbers) / price))
    # Past the middle of a cloud its density falls again, which would look flatter than flat.
    kept = min(len(numbers), allowed + 1 + max(NEAR + 1, min(_WINDOWS[-1], len(numbers) // 2)))
    top = np.sort(np.partition(numbers, -kept)[-kept:])[::-1]
    beyond = np.sort(drawn[drawn > top[allowed]])
    share = (len(beyond) - np.searchsorted(beyond, top[: allowed + 1], side="right")) / (len(drawn) + 1)
    exceptions = np.searchsorted(-top, -top[: allowed + 1])
    possible = len(numbers) * share >= np.maximum(_LEAST_EVIDENCE, price * exceptions)
    if not possible.any():
        return None
    if sample.uniform:
        return exact(top[np.argmax(np.where(possible, gain(len(numbers), exceptions, share), -np.inf))])
    inner = numbers[numbers < top[-1]]
    if not len(inner) and top[allowed] == top[-1]:
        return exact(top[-1])
    edge = _edge(top, floor := inner.max() if len(inner) else top[-1], allowed)
    if edge and 0 < edge[0] <= 2 and 3 * (top[0] - top[edge[0]]) < top[edge[0]] - top[edge[0] + NEAR]:
        edge = _edge(top, floor, 0)
    if edge is None or not possible[edge[0]] or edge[1] < nats + 2 * min(edge[0], 5):
        return None
    first, sharpness = edge
    if first and not _is_junk(
        top[:first] - top[first], beyond[beyond > top[first]] - top[first], top[first:]
    ):
        return None
    certain = not rounded or sharpness > nats * (_BEYOND_DOUBT + 2 * math.sqrt(first))
    return _rounded(top[first:], certain, not rounded or (numbers == top[first]).mean() >= _CAPPED)


def gain(rows: int, exceptions: np.ndarray | int, share: Floats | float) -> Floats:
    """The nats that a constraint saves if it rules out this share of the draws."""
    naming = exceptions * (1 + np.log(rows / np.maximum(exceptions, 1)))
    return -(rows - exceptions) * np.log1p(-share) - naming


def _edge(top: Floats, floor: float, allowed: int) -> tuple[int, float] | None:
    """How many of the largest numbers lie beyond the edge, and its sharpness in nats.

    `top` falls, and `floor` is the next value. A tail that runs towards 0 is judged by its logarithm, since
    any looks short there.
    """
    if len(top) <= allowed + NEAR:
        return None
    depths = _spread(-top, -floor)
    if top[allowed] < 0:
        depths = np.log(depths.clip(min=1e-9 * depths[allowed]))
    spacing = (depths[allowed + NEAR] - depths[allowed]) / NEAR
    if spacing <= 0:
        return int(np.searchsorted(-top, -top[allowed])), math.inf
    first = int(np.argmax(depths[: allowed + 1] / spacing - _JUNK_SPARSITY * np.arange(allowed + 1)))
    first = int(np.searchsorted(-top, -top[first]))
    depths = depths - depths[first]
    scores = [
        flatness(depths[first + 1 : first + 1 + window])
        for window in sorted({min(window, len(depths) - first - 1) for window in _WINDOWS})
        if (depths[:first] > -depths[first + window]).sum() <= 1 + window / 20
    ]
    return (first, max(scores)) if scores and scores[0] > -SHARP else None


def _is_junk(depths: Floats, drawn: Floats, inside: Floats) -> bool:
    """Whether rows lie about as far beyond an edge as the draws do. One or two need only be far from it."""
    far = len(depths) <= 2 and depths.min() > 3 * (inside[0] - inside[NEAR])
    return bool(far or np.median(depths) >= _JUNK_DEPTH * np.median(drawn))


def _rounded(top: Floats, certain: bool, capped: bool) -> Exact | None:
    """A round number that many rows reach, any at which they are `capped`, or a very round one close by.

    Any will do for a `certain` edge, or among whole numbers that each occur a few times.
    """
    if (top == top[0]).sum() >= _LEAST_EVIDENCE:
        bound, step = roundest(top[0] - 1e-12 * abs(top[0]), top[0] + 1e-12 * abs(top[0]))
        chosen = is_round(bound) and (bound == int(bound) or step > abs(top[0]) / 20)
        return bound if step > 1e-5 * abs(top[0]) and (capped or chosen) else None
    spacing = (top[0] - top[NEAR]) / NEAR
    bound, step = roundest(top[0] - 1e-12 * abs(top[0]), top[0] + 6 * spacing)
    crowded = spacing <= _CROWDED and not (top[:NEAR] % 1).any()
    return bound if certain or crowded or step >= _ROUND * spacing else None


def _spread(rising: Floats, beyond: float) -> Floats:
    """Sorted numbers, with each run of equal ones spread evenly up to the next value."""
    distinct, starts, counts = np.unique(rising, return_index=True, return_counts=True)
    return np.interp(np.arange(len(rising)), [*starts, starts[-1] + counts[-1]], [*distinct, beyond])


def flatness(depths: Floats) -> float:
    """The log likelihood ratio of a flat density against one that rises from zero, for sorted depths."""
    if depths[-1] <= 0:
        return math.inf
    return -float(np.log(2 * np.maximum(depths[:-1] / depths[-1], 0.5 / len(depths))).sum())


def cut_off_at(numbers: Floats, others: Floats) -> Exact | None:
    """A round bound, if the numbers are like those of the `others` that keep to it, and many others do not.

    That shows an edge in fewer rows than its sharpness does.
    """
    if len(numbers) <= NEAR or not len(others):
        return None
    if (others > numbers.max()).mean() * len(numbers) < 2 * _LEAST_EVIDENCE:
        return None
    numbers, others = np.sort(numbers), np.sort(others)
    spacing = (numbers[-1] - numbers[-NEAR]) / NEAR
    bound, step = roundest(numbers[-1], numbers[-1] + 6 * spacing)
    inside = others[others <= float(bound)]
    if len(inside) <= NEAR or step < _ROUND / 3 * spacing or not is_round(bound):
        return None
    own, theirs = (side.searchsorted(numbers, "right") / len(side) for side in (numbers, inside))
    alike = kolmogorov(np.abs(own - theirs).max() / math.sqrt(1 / len(numbers) + 1 / len(inside))) > 0.02
    return bound if alike and flatness(numbers[-1] - numbers[-2 : -NEAR - 2 : -1]) > 0 else None


def recurs(slack: Floats, periods: Ints | None) -> bool:
    """Whether the rows nearest an edge are spread over time. Drifting readings make an edge in an hour."""
    rows = np.flatnonzero(slack >= 0)
    if periods is None or len(rows) <= NEAR:
        return True
    nearest = rows[slack[rows] <= np.partition(slack[rows], NEAR)[NEAR]][:NEAR]
    return len(np.unique(periods[nearest])) >= _SPREAD * len(np.unique(periods[rows[:NEAR]]))


def beats_correlation(bound: Constraint, sample: Sample, often: float = _OFTEN) -> bool:
    """Whether a bound does more than wrap a cloud of correlated columns.

    Draws from their Gaussian copula must break it often, or nearly as often as independent ones do.
    """
    if sample.uniform:
        return True
    names = columns_of(bound.condition)
    numbers = np.array([sample.values(Value(name)) for name in names])
    known = np.flatnonzero(np.isfinite(numbers.sum(axis=0)))
    if len(rows := known[:RANKED_ROWS]) < _LEAST_EVIDENCE:
        return False
    order = np.argsort(numbers[:, rows], axis=1)
    scores = ndtri(np.clip([midranks(own) for own in numbers[:, rows]], 0.01, 0.99))
    normal, ranks = sample.rng.normal(size=(len(names), DRAWS)), np.arange(DRAWS) * len(rows) // DRAWS
    drawn, shares = sample.within(bound.condition, np.zeros(DRAWS, np.int64), names).rows, []
    for points in (np.transpose(np.linalg.qr(scores.T, "r")) @ normal[: len(rows)], normal):
        for name, rising, own in zip(names, order, points.argsort(axis=1), strict=True):
            drawn.cells(name)[own] = sample.rows.cells(name)[rows[rising[ranks]]]
        shares.append(1 - float(holds(bound.condition, drawn).mean()))
    tied, free = shares
    return tied >= min(often, _NEARLY * free) and tied * len(known) >= 2 * bound.length + 2


def is_filled(bound: Constraint, sample: Sample) -> bool:
    """Two columns of few values that keep to a narrow band, as month and season do, are better tabulated."""
    columns = [sample.rows.schema.column(name) for name in columns_of(bound.condition)]
    if len(columns) != 2 or any(column.numeric for column in columns) or sample.uniform:
        return True
    seen, drawn = (
        table.cells(columns[0].name).astype(np.int64) * len(columns[1].levels) + table.cells(columns[1].name)
        for table in (sample.rows, sample.draws[holds(bound.condition, sample.draws)])
    )
    return bool(np.isin(drawn, seen).sum() >= _FILLED * len(drawn) or len(np.unique(drawn)) > len(sample) / 5)


def runs_along(slack: Floats, columns: list[Floats], most: float = 0.75) -> bool:
    """Whether the rows on an edge differ in each column, so that it is no mere corner of their ranges.

    No value may have the share `most` of them.
    """
    inside = slack[slack >= 0]
    if len(inside) <= NEAR:
        return False
    near = (slack >= 0) & (slack <= np.partition(inside, NEAR)[NEAR])
    counts = [np.unique(numbers[near], return_counts=True)[1] for numbers in columns]
    varied = [len(own) > 2 for own in counts]
    return sum(varied) >= 2 and all(own.max() < most * own.sum() for own in counts)


def only_junk_is_below_zero(slack: Floats, sample: Sample) -> bool:
    """Whether the negative numbers are few, and no tail, which has about as many just above zero."""
    depths = -slack[slack < 0]
    if not len(depths) or len(depths) > sample.most_exceptions(np.isfinite(slack).sum()):
        return not len(depths)
    beside = int(((slack >= 0) & (slack <= np.median(depths))).sum())
    return beside >= 10 * len(depths) + 20 or 4 * beside + 3 <= len(depths)
