"""An empty corner of two numbers' ranges: `quantity >= 50 requires lead_time >= 7`."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Column, Constraint, Floats
from satisfit.conditions import Compare, Number, Requires, Value
from satisfit_plugins.arithmetic.edges import SHARP, beats_correlation, recurs, upper_bound
from satisfit_plugins.arithmetic.sample import Sample, proposer
from satisfit_plugins.arithmetic.writing import Exact, digits_length, exact

_CELLS, _ROWS = 24, 5000
_LEAST_SHARE = 0.02


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """The corner is found on a grid of quantiles. Both its sides must then be edges, and one a sharp one."""
    for first, second, strength in sample.correlated():
        if not {first, second} <= set(sample.free) or min(len(c.levels) or 3 for c in (first, second)) < 3:
            continue
        for sign in (-1, 1):
            yield from _corner((first, second), (sign, -sign if strength > 0 else sign), sample)


def _corner(columns: tuple[Column, Column], signs: tuple[int, int], sample: Sample) -> Iterator[Constraint]:
    """That in which both columns, times their signs, are large."""
    rows = np.array([sign * sample.numbers(c) for c, sign in zip(columns, signs, strict=True)])
    rows = rows[:, known := np.isfinite(rows.sum(axis=0))]
    if (limits := _emptiest(rows[:, :_ROWS], sample)) is None:
        return
    draws = np.array(
        [sign * sample.values(Value(c.name), drawn=True) for c, sign in zip(columns, signs, strict=True)]
    )
    bounds, reached, sharp = [], False, False
    for own, other in ((1, 0), (0, 1)):
        past, drawn = rows[own, rows[other] > limits[other]], draws[own, draws[other] > limits[other]]
        if (bound := upper_bound(past, drawn, sample, SHARP / 2)) is None:
            return
        slack = np.where(rows[other] > limits[other], float(bound) - rows[own], np.nan)
        if not recurs(slack, None if sample.periods is None else sample.periods[known]):
            return
        sharp |= upper_bound(past, drawn, sample, 3 * SHARP) is not None
        limits[own], reached = float(bound), bool((past == float(bound)).any())
        bounds.append(bound)
    (first, second), (high, low) = columns, bounds
    consequence = Compare(Value(second.name), "<=" if signs[1] > 0 else ">=", Number(signs[1] * high))
    condition = Requires(_past(first, signs[0], low, reached), consequence)
    length = 2 * math.log(2 * len(sample.quantities)) + sum(map(digits_length, bounds)) + 2
    if (
        sharp
        and sample.bears_out(condition, length)
        and beats_correlation(found := Constraint(condition, length), sample)
    ):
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
    count = rows.shape[1]
    if count < 2 * _CELLS:
        return None
    cuts = np.sort(rows, axis=1)[:, np.arange(_CELLS) * count // _CELLS]
    cells = [np.searchsorted(own, numbers) for own, numbers in zip(cuts, rows, strict=True)]
    counts = np.bincount(cells[0] * (_CELLS + 1) + cells[1], minlength=(_CELLS + 1) ** 2).reshape(
        _CELLS + 1, -1
    )
    beyond = counts[::-1, ::-1].cumsum(axis=0).cumsum(axis=1)[::-1, ::-1]
    lacking = (
        np.outer(beyond[1:, 0], beyond[0, 1:]) / count - sample.policy.evidence_per_exception * beyond[1:, 1:]
    )
    best = np.unravel_index(lacking.argmax(), lacking.shape)
    return cuts[[0, 1], best] if lacking.max() > max(20, _LEAST_SHARE * count) else None
