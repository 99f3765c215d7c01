"""Telling a bound that a rule sets from the hull of a cloud.

A cloud thins out towards its last point. At a rule's edge the rows stay dense and then stop, but for junk.
"""

import math

import numpy as np
from scipy.special import kolmogorov, ndtri

from satisfit import Constraint, Floats, Ints, Policy
from satisfit.conditions import Value, columns_of, holds
from satisfit_plugins.arithmetic.sample import DRAWS, MANY_ROWS, Sample, finite, midranks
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
_TIES = 8
"""So many rows on one number are no coincidence."""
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
OFTEN, _NEARLY = 0.06, 0.4
"""A copula's draws break a bound that wraps no mere cloud this often, or this share as often as chance."""


def upper_bound(
    numbers: Floats, drawn: Floats, sample: Sample, nats: float = SHARP, *, rounded: bool = True
) -> Exact | None:
    """A bound on the rows' numbers that the drawn ones break, or None. NaN is no number.

    Rows that are uniform on their rule need no sharp edge. Where it should be `rounded`, an edge at an
    odd number has to be far sharper.
    """
    numbers, drawn = finite(numbers), finite(drawn)
    if not len(numbers):
        return None
    policy = sample.policy
    # A bound that is found in a case, or on two cells, meets more junk than the table's share.
    allowed = int(policy.bearable(1.5 * len(numbers), len(numbers)))
    # Past the middle of a cloud its density falls again, which would look flatter than flat.
    kept = min(len(numbers), allowed + 1 + max(NEAR + 1, min(_WINDOWS[-1], len(numbers) // 2)))
    top = np.sort(np.partition(numbers, -kept)[-kept:])[::-1]
    beyond = np.sort(drawn[drawn > top[allowed]])
    share = (len(beyond) - np.searchsorted(beyond, top[: allowed + 1], side="right")) / (len(drawn) + 1)
    exceptions = np.searchsorted(-top, -top[: allowed + 1])
    needed = np.maximum(policy.least_evidence, policy.evidence_per_exception * exceptions)
    if not (possible := len(numbers) * share >= needed).any():
        return None
    if sample.uniform:
        return exact(top[np.where(possible, gain(len(numbers), exceptions, share, policy), -np.inf).argmax()])
    floor = numbers.max(where=numbers < top[-1], initial=numbers.min())
    if floor == top[allowed]:
        return exact(floor)
    edge = _edge(top, floor, allowed)
    if edge and 0 < edge[0] <= 2 and 3 * (top[0] - top[edge[0]]) < top[edge[0]] - top[edge[0] + NEAR]:
        edge = _edge(top, floor, 0)  # A row or two just past an edge are no junk.
    if edge is None or not possible[edge[0]] or edge[1] < nats + 2 * min(edge[0], 5):
        return None
    first, sharpness = edge
    end = top[first]
    if first and not _is_junk(top[:first] - end, beyond[beyond > end] - end, top[first:]):
        return None
    certain = not rounded or sharpness > nats * (_BEYOND_DOUBT + 2 * math.sqrt(first))
    return _rounded(top[first:], certain, not rounded or (numbers == end).mean() >= _CAPPED)


def gain(rows: int, exceptions: np.ndarray | int, share: Floats | float, policy: Policy) -> Floats:
    """The nats that a constraint saves if it rules out this share of the draws."""
    return -(rows - exceptions) * np.log1p(-share) - policy.exceptions_length(exceptions, rows)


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
        _flatness(depths[first + 1 : first + 1 + window])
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
    if (top == top[0]).sum() >= _TIES:
        bound, step = roundest(top[0] - 1e-12 * abs(top[0]), top[0] + 1e-12 * abs(top[0]))
        chosen = is_round(bound) and (bound == int(bound) or step > abs(top[0]) / 20)
        return bound if step > 1e-5 * abs(top[0]) and (capped or chosen) else None
    spacing = (top[0] - top[NEAR]) / NEAR
    bound, step = roundest(top[0] - 1e-12 * abs(top[0]), top[0] + 6 * spacing)
    crowded = spacing <= _CROWDED and not (top[:NEAR] % 1).any()
    return bound if certain or crowded or step >= _ROUND * spacing else None


def _spread(rising: Floats, beyond: float) -> Floats:
    """Sorted numbers, with each run of equal ones spread evenly up to the next value."""
    ends = np.append(rising, beyond)
    starts = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1], [True]]))
    return np.interp(np.arange(len(rising)), starts, ends[starts])


def _flatness(depths: Floats) -> float:
    """The log likelihood ratio of a flat density against one that rises from zero, for sorted depths."""
    if depths[-1] <= 0:
        return math.inf
    return -float(np.log(2 * np.maximum(depths[:-1] / depths[-1], 0.5 / len(depths))).sum())


def cut_off_at(numbers: Floats, others: Floats, policy: Policy) -> Exact | None:
    """A round bound, if the numbers are like those of the `others` that keep to it, and many others do not.

    That shows an edge in fewer rows than its sharpness does.
    """
    evidence = len(numbers) * (others > numbers.max()).sum() / max(1, len(others))
    if len(numbers) <= NEAR or evidence < 1.5 * policy.least_evidence:
        return None
    numbers, others = np.sort(numbers), np.sort(others)
    spacing = (numbers[-1] - numbers[-NEAR]) / NEAR
    bound, step = roundest(numbers[-1], numbers[-1] + 6 * spacing)
    inside = others[others <= float(bound)]
    if len(inside) <= NEAR or step < _ROUND / 3 * spacing:
        return None
    own, theirs = (side.searchsorted(numbers, "right") / len(side) for side in (numbers, inside))
    alike = kolmogorov(np.abs(own - theirs).max() / math.sqrt(1 / len(numbers) + 1 / len(inside))) > 0.02
    return bound if alike and _flatness(numbers[-1] - numbers[-2 : -NEAR - 2 : -1]) > 0 else None


def recurs(slack: Floats, periods: Ints) -> bool:
    """Whether the rows nearest an edge are spread over time. Drifting readings make an edge in an hour."""
    rows = np.flatnonzero(slack >= 0)
    if len(rows) <= NEAR:
        return True
    nearest = rows[slack[rows] <= np.partition(slack[rows], NEAR)[NEAR]][:NEAR]
    return len(np.unique(periods[nearest])) >= _SPREAD * len(np.unique(periods[rows[:NEAR]]))


def beats_correlation(bound: Constraint, sample: Sample, often: float = OFTEN) -> bool:
    """Whether a bound does more than wrap a cloud of correlated columns.

    Draws from their Gaussian copula must break it often, or nearly as often as independent ones do.
    """
    if sample.uniform:
        return True
    names = columns_of(bound.condition)
    numbers = sample.matrix([Value(name) for name in names]).T
    known = np.flatnonzero(np.isfinite(numbers.sum(axis=0)))
    if len(rows := known[:MANY_ROWS]) < max(len(names), sample.policy.least_evidence):
        return False
    order = np.argsort(numbers[:, rows], axis=1)
    scores = ndtri(np.clip([midranks(own) for own in numbers[:, rows]], 0.01, 0.99))
    normal, ranks = sample.rng.normal(size=(len(names), DRAWS)), np.arange(DRAWS) * len(rows) // DRAWS
    drawn, shares = sample.within(bound.condition, np.zeros(DRAWS, np.int64), names).rows, []
    for points in (np.transpose(np.linalg.qr(scores.T, "r")) @ normal, normal):
        for name, rising, own in zip(names, order, points.argsort(axis=1), strict=True):
            drawn.cells(name)[own] = sample.rows.cells(name)[rows[rising[ranks]]]
        shares.append(1 - float(holds(bound.condition, drawn).mean()))
    tied, free = shares
    return tied >= min(often, _NEARLY * free) and tied * len(known) >= 2 * bound.length + 2


def is_filled(bound: Constraint, sample: Sample) -> bool:
    """Two columns of few values that keep to a narrow band, as month and season do, are better tabulated."""
    columns = [sample.schema.column(name) for name in columns_of(bound.condition)]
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


def is_edge(slack: Floats, columns: list[Floats], sample: Sample, most: float = 0.75) -> bool:
    """Whether the rows with no slack are spread along each of the columns, and over time."""
    return sample.uniform or (runs_along(slack, columns, most) and recurs(slack, sample.periods))


def only_junk_is_below_zero(slack: Floats, sample: Sample) -> bool:
    """Whether the negative numbers are few, and no tail, which has about as many just above zero."""
    depths = -slack[slack < 0]
    if not len(depths) or len(depths) > sample.most_exceptions(np.isfinite(slack).sum()):
        return not len(depths)
    beside = int(((slack >= 0) & (slack <= np.median(depths))).sum())
    return beside >= 10 * len(depths) + 20 or 4 * beside + 3 <= len(depths)
