"""The compiled loops: many Markov chains at a time, and a likelihood. Importing this imports numba."""

import numpy as np
from numpy.typing import NDArray

from satisfit import Bits, Floats, Ints, Rng
from satisfit.engines.compiling import compiled

LANES = 256
_NOISE = 1 << 16


def run(
    start: Bits,
    tilt: Floats,
    weights: Floats,
    constants: Floats,
    moves: Ints,
    every: int,
    stops: int,
    rng: Rng,
) -> tuple[Bits, NDArray[np.float32]]:
    """Barker's rule for the density `exp(tilt @ x + sum(min(0, weights @ x + constants)))`.

    `start` has a multiple of `LANES` rows. `moves` has a line of moves for each
    sweep: two bits to exchange, or a bit to flip and -1. The states after `every` sweeps are returned,
    `stops` times over, with the logarithms of their densities.
    """
    lines = np.zeros((len(tilt) + 1, len(weights) + 1), np.float32)
    lines[:-1, :-1], lines[:-1, -1] = weights.T, tilt
    states, logs = (
        np.empty((stops * len(start), len(tilt)), np.uint8),
        np.zeros(stops * len(start), np.float32),
    )
    noise = rng.logistic(size=_NOISE + LANES).astype(np.float32)
    offsets = rng.integers(0, _NOISE, (len(start) // LANES, *moves.shape[:2]))
    _sweeps(
        np.ascontiguousarray(start),
        lines,
        constants.astype(np.float32),
        moves,
        every,
        noise,
        offsets,
        states,
        logs,
    )
    return states, logs


def _plain_sweeps(
    start: Bits,
    lines: NDArray[np.float32],
    constants: NDArray[np.float32],
    moves: Ints,
    every: int,
    noise: NDArray[np.float32],
    offsets: Ints,
    states: Bits,
    logs: NDArray[np.float32],
) -> None:
    """The innermost loops run over the lanes, so that they are vectorised."""
    n, walls, zero = start.shape[1], len(constants), np.float32(0)
    x, sums = np.zeros((n + 1, LANES), np.float32), np.empty((walls, LANES), np.float32)
    step, odds = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for block in range(len(offsets)):
        for wall in range(walls):
            for lane in range(LANES):
                sums[wall, lane] = constants[wall]
        for bit in range(n):
            own, given = x[bit], start[block * LANES : (block + 1) * LANES, bit]
            for lane in range(LANES):
                own[lane] = given[lane]
            for wall in range(walls):
                total, weight = sums[wall], lines[bit, wall]
                if weight != 0:
                    for lane in range(LANES):
                        total[lane] += weight * own[lane]
        for sweep in range(len(moves)):
            for move in range(moves.shape[1]):
                first, second = moves[sweep, move, 0], moves[sweep, move, 1]
                own, other, chance = x[first], x[second], noise[offsets[block, sweep, move] :]
                if second < 0:
                    for lane in range(LANES):
                        other[lane] = np.float32(1) - own[lane]
                weight = lines[first, walls] - lines[second, walls]
                for lane in range(LANES):
                    step[lane] = other[lane] - own[lane]
                for lane in range(LANES):
                    odds[lane] = chance[lane] + weight * step[lane]
                for wall in range(walls):
                    total, weight = sums[wall], lines[first, wall] - lines[second, wall]
                    if weight != 0:
                        for lane in range(LANES):
                            odds[lane] += min(zero, total[lane] + weight * step[lane]) - min(
                                zero, total[lane]
                            )
                for lane in range(LANES):
                    step[lane] = step[lane] if odds[lane] > 0 else zero
                for lane in range(LANES):
                    own[lane] += step[lane]
                for lane in range(LANES):
                    other[lane] -= step[lane]
                for wall in range(walls):
                    total, weight = sums[wall], lines[first, wall] - lines[second, wall]
                    if weight != 0:
                        for lane in range(LANES):
                            total[lane] += weight * step[lane]
            if (sweep + 1) % every == 0:
                at = sweep // every * len(start) + block * LANES
                log = logs[at : at + LANES]
                for bit in range(n):
                    own, kept, weight = x[bit], states[at : at + LANES, bit], lines[bit, walls]
                    for lane in range(LANES):
                        kept[lane] = own[lane] > 0
                    for lane in range(LANES):
                        log[lane] += weight * own[lane]
                for wall in range(walls):
                    total = sums[wall]
                    for lane in range(LANES):
                        log[lane] += min(zero, total[lane])


def _plain_likelihood(
    points: NDArray[np.float32],
    starts: Ints,
    planes: Ints,
    matrix: NDArray[np.float32],
    tilted: bool,
    offsets: Floats,
    copies: Floats,
    gradient: NDArray[np.float32],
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
            line, factor = (
                np.uintp(planes[first + pair] if pair < count else last),
                np.float32(weight * slopes[pair]),
            )
            if factor > 1e-14:
                for at in range(width):
                    gradient[line, at] += factor * points[place, at]
    return value, slope


_sweeps = compiled(_plain_sweeps, fastmath=True)
likelihood = compiled(_plain_likelihood, fastmath=True, error_model="numpy")
