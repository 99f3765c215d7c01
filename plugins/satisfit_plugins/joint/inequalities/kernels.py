"""The compiled loops: many Markov chains at a time, and a likelihood. Importing this imports numba."""

import numpy as np

from satisfit import Floats, Ints
from satisfit.engines.compiling import compiled
from satisfit_plugins.joint.inequalities.features import Singles

LANES = 256
"""The chains that move together. The innermost loops run over them, so that they are vectorised."""


def _plain_moves(x: Singles, sums: Singles, lines: Singles, moves: Ints, noise: Singles) -> None:
    """Barker's rule for the density `exp(tilt @ x + sum(min(0, sums)))`, in each lane of `x` and `sums`.

    `lines` has each bit's weights in the sums, and last its tilt. A move is two bits to exchange, or a bit to
    flip and -1, for which `x` and `lines` have a spare line; and then where its logistic `noise` starts.
    """
    planes, zero = len(sums), np.float32(0)
    step, odds = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for first, second, offset in moves:
        own, other, chance = x[first], x[second], noise[offset:]
        if second < 0:
            for lane in range(LANES):
                other[lane] = np.float32(1) - own[lane]
        weight = lines[first, planes] - lines[second, planes]
        for lane in range(LANES):
            step[lane] = other[lane] - own[lane]
        for lane in range(LANES):
            odds[lane] = chance[lane] + weight * step[lane]
        for plane in range(planes):
            total, weight = sums[plane], lines[first, plane] - lines[second, plane]
            if weight != 0:
                for lane in range(LANES):
                    odds[lane] += min(zero, total[lane] + weight * step[lane]) - min(zero, total[lane])
        for lane in range(LANES):
            step[lane] = step[lane] if odds[lane] > 0 else zero
        for lane in range(LANES):
            own[lane] += step[lane]
        for lane in range(LANES):
            other[lane] -= step[lane]
        for plane in range(planes):
            total, weight = sums[plane], lines[first, plane] - lines[second, plane]
            if weight != 0:
                for lane in range(LANES):
                    total[lane] += weight * step[lane]


def _plain_likelihood(
    points: Singles,
    starts: Ints,
    planes: Ints,
    matrix: Singles,
    tilted: bool,
    offsets: Floats,
    copies: Floats,
    gradient: Singles,
) -> tuple[float, float]:
    """Let f be `exp(offset)` times a point's sigmoids, which are those of `planes[start : next start]`.

    With `tilted`, the last line of `matrix` adds to the offset. Without `copies`, this returns the sum of f
    and adds its gradient. With them it does so for the sum of `copies * log(1 + f)`, and also returns that
    sum's slope in a common offset.
    """
    width, value, slope, last = points.shape[1], 0.0, 0.0, len(matrix) - 1
    one, slopes = np.float32(1), np.empty(len(matrix), np.float32)
    for place in range(len(points)):
        first, count = starts[place], starts[place + 1] - starts[place]
        for pair in range(count + tilted):
            line, logit = np.uintp(planes[first + pair] if pair < count else last), np.float32(0)
            for at in range(width):
                logit += matrix[line, at] * points[place, at]
            slopes[pair] = logit
        f = np.float64(np.exp(np.float32(min(offsets[place] + (slopes[count] if tilted else 0), 60))))
        for pair in range(count):
            sigmoid = one / (one + np.exp(min(-slopes[pair], np.float32(20))))
            f *= sigmoid
            slopes[pair] = one - sigmoid
        slopes[count] = one
        weight = copies[place] * f / (1 + f) if len(copies) else f
        value += copies[place] * np.log1p(f) if len(copies) else f
        slope += weight
        for pair in range(count + tilted):
            line = np.uintp(planes[first + pair] if pair < count else last)
            factor = np.float32(weight * slopes[pair])
            if factor > 1e-14:
                for at in range(width):
                    gradient[line, at] += factor * points[place, at]
    return value, slope


make_moves = compiled(_plain_moves, fastmath=True)
likelihood = compiled(_plain_likelihood, fastmath=True, error_model="numpy")
