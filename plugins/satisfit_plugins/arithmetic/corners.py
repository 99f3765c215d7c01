"""An empty corner of two numbers' ranges: `quantity >= 50 requires lead_time >= 7`."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Column, Constraint, Floats
from satisfit.conditions import Compare, Number, Requires, Value
from satisfit_plugins.arithmetic.edges import SHARP, beats_correlation, recurs, upper_bound
from satisfit_plugins.arithmetic.sample import MANY_ROWS, Sample, proposer
from satisfit_plugins.arithmetic.writing import Exact, digits_length, exact

_CELLS = 24
_LEAST_SHARE = 0.02
"""A corner must lack this share of the rows. Correlation alone empties smaller ones."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """The corner is found on a grid of quantiles. Both its sides must then be edges, and one a sharp one."""
    for first, second, strength in sample.correlated():
        if all(column in sample.free and len(column.levels) != 2 for column in (first, second)):
            for sign in (-1, 1):
                yield from _corner((first, second), (sign, -sign if strength > 0 else sign), sample)


def _corner(columns: tuple[Column, Column], signs: tuple[int, int], sample: Sample) -> Iterator[Constraint]:
    """That in which both columns, times their signs, are large."""
    if (limits := _emptiest(sample.matrix(columns, MANY_ROWS) * signs, sample)) is None:
        return
    rows, draws = ((sample.matrix(columns, drawn=drawn) * signs).T for drawn in (False, True))
    bounds, reached, sharp = [], False, False
    for own, other in ((1, 0), (0, 1)):
        inside = rows[other] > limits[other]
        past, drawn = rows[own][inside], draws[own][draws[other] > limits[other]]
        bound = upper_bound(past, drawn, sample, SHARP / 2)
        if bound is None or not recurs(float(bound) - past, sample.periods[inside]):
            return
        sharp |= upper_bound(past, drawn, sample, 3 * SHARP) is not None
        limits[own], reached = float(bound), bool((past == float(bound)).any())
        bounds.append(bound)
    (first, second), (high, low) = columns, bounds
    consequence = Compare(Value(second.name), "<=" if signs[1] > 0 else ">=", Number(signs[1] * high))
    condition = Requires(_past(first, signs[0], low, reached), consequence)
    length = 2 * math.log(2 * len(sample.quantities)) + sum(map(digits_length, bounds)) + 2
    found = Constraint(condition, length)
    if sharp and sample.bears_out(condition, length) and beats_correlation(found, sample):
        yield found


def _past(column: Column, sign: int, bound: Exact, reached: bool) -> Compare:
    """The column, times its sign, is past the bound; or on it, unless the corner's rows have `reached` it."""
    if reached and column.precision == 0 and bound % 10:
        bound, reached = exact(math.floor(bound) + 1), False
    if sign > 0:
        return Compare(Value(column.name), ">" if reached else ">=", Number(bound))
    return Compare(Value(column.name), "<" if reached else "<=", Number(-bound))


def _emptiest(rows: Floats, sample: Sample) -> Floats | None:
    """Where the corner starts that lacks the most rows, or None if none lacks enough."""
    rows = rows.T.compress(np.isfinite(rows.sum(axis=1)), axis=1)
    if (count := rows.shape[1]) < 2 * _CELLS:
        return None
    cuts, size = np.sort(rows, axis=1)[:, np.arange(_CELLS) * count // _CELLS], _CELLS + 1
    down, across = (rows[:, None] > cuts[..., None]).sum(axis=1, dtype=np.int16)
    counts = np.bincount(down * size + across, minlength=size**2).reshape(size, size)
    beyond = counts[::-1, ::-1].cumsum(axis=0).cumsum(axis=1)[::-1, ::-1]
    expected, policy = np.outer(beyond[1:, 0], beyond[0, 1:]) / count, sample.policy
    lacking = expected - policy.evidence_per_exception * beyond[1:, 1:]
    best = np.unravel_index(lacking.argmax(), lacking.shape)
    return (
        cuts[[0, 1], best] if lacking[best] > max(2 * policy.least_evidence, _LEAST_SHARE * count) else None
    )
