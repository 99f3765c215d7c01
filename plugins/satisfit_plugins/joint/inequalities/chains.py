"""Markov chains on bits that set out from the rows, and keep to linear constraints."""

from collections.abc import Iterator, Sequence

import numpy as np

from satisfit import Bits, Floats, Ints, Rng, Space, batches
from satisfit import expression as ex
from satisfit_plugins.joint.inequalities.features import Singles
from satisfit_plugins.joint.inequalities.kernels import LANES, make_moves

STOPS = 4
"""The draws that are taken from each chain."""
_HARD = 100.0
"""The nats that each unit past a constraint costs, which no logistic noise makes up for."""
_MOST_THRESHOLDS, _NOISE = 600, 1 << 16
_LEAST_MOVEMENT = 0.1
"""Chains whose bits change less than this, beside fresh draws, are stuck and only give the rows back."""


class Polytope:
    """Those of the `parts` that are linear. `left_out` has the places of the others."""

    def __init__(self, parts: Sequence[ex.Expression], space: Space) -> None:
        self._space, self.left_out = space, []
        thresholds: list[ex.Threshold] = []
        for place, part in enumerate(parts):
            own = list(_linear(part))
            if None in own or len(thresholds) + len(own) > _MOST_THRESHOLDS:
                self.left_out.append(place)
            else:
                thresholds += filter(None, own)
        self._weights = np.zeros((len(thresholds), space.n))
        for line, threshold in zip(self._weights, thresholds, strict=True):
            line[list(threshold.bits)] = threshold.weights
        self._constants = 0.5 - np.array([threshold.bound for threshold in thresholds], float)
        keys = {line.tobytes() for line in self._weights}
        both_ways = [line for line in self._weights if line.sum() >= 0 and (0.0 - line).tobytes() in keys]
        tied = (np.flatnonzero(line * (space.group_of < 0)) for line in both_ways)
        self._tied = [bits for bits in tied if len(bits) > 1]

    def inside(self, rows: Bits) -> Bits:
        return rows[(rows @ self._weights.T + self._constants > 0).all(axis=1)]

    def walk(
        self, start: Bits, every: int, rng: Rng, soft: tuple[Floats, Floats] | None = None
    ) -> tuple[Bits, Singles]:
        """`STOPS` draws from each start, `every` sweeps apart, and the logarithms of their densities.

        `soft` has the weights and the constants of further planes, which give way, and last those of a tilt.
        """
        weights, constants = soft or (np.zeros((1, self._space.n)), np.zeros(1))
        lines = np.vstack([weights[:-1], _HARD * self._weights, weights[-1]]).T
        lines = np.ascontiguousarray(np.pad(lines, ((0, 1), (0, 0))), np.float32)
        heights = np.append(constants[:-1], _HARD * self._constants).astype(np.float32)[:, None]
        moves = [np.vstack([self._moves(rng) for _ in range(every)]) for _ in range(STOPS)]
        noise = rng.logistic(size=_NOISE + LANES).astype(np.float32)
        states, logs = np.empty((STOPS, *start.shape), np.uint8), np.empty((STOPS, len(start)), np.float32)
        for lanes in batches(len(start), 1, LANES):
            x = np.zeros((len(lines), LANES), np.float32)
            x[:-1] = start[lanes].T
            sums = lines[:, :-1].T @ x + heights
            for stop, own in enumerate(moves):
                make_moves(x, sums, lines, np.column_stack([own, rng.integers(_NOISE, size=len(own))]), noise)
                states[stop, lanes] = x[:-1].astype(np.uint8).T
                logs[stop, lanes] = lines[:, -1] @ x + np.minimum(sums, 0).sum(axis=0)
        return states.reshape(-1, self._space.n), logs.ravel()

    def _moves(self, rng: Rng) -> Ints:
        """A flip of each Boolean; exchanges within each category, and among Booleans tied by an equality."""
        free = np.flatnonzero(self._space.group_of < 0)
        moves = [np.column_stack([free, np.full(len(free), -1)])]
        for bits in [*self._space.groups, *self._tied]:
            order = rng.permutation(np.asarray(bits))
            moves.append(np.column_stack([order, np.roll(order, 1)]))
        return rng.permutation(np.vstack(moves))


def chains_for(count: int) -> int:
    """How many chains give that many draws. They come in whole sets of `LANES`."""
    return -(-count // (STOPS * LANES)) * LANES


def moved(start: Bits, end: Bits) -> bool:
    """Whether nearly every bit has changed a fair share of the times that it would in fresh draws."""
    chance = start.mean(axis=0)
    movement = ((start != end).mean(axis=0) + 0.01) / (2 * chance * (1 - chance) + 0.01)
    return bool(np.quantile(movement, 0.1) > _LEAST_MOVEMENT)


def draw_inside(
    parts: Sequence[ex.Expression], space: Space, rows: Bits, count: int, rng: Rng
) -> Bits | None:
    """Nearly uniform draws that obey the `parts`, or None if the chains cannot keep to them or are stuck.

    The `rows` are uniform on a set inside, so there is little to forget.
    """
    polytope = Polytope(parts, space)
    if polytope.left_out or not len(rows := polytope.inside(rows)):
        return None
    start = rows[rng.integers(len(rows), size=chains_for(count))]
    warm = polytope.walk(start, 2, rng)[0][-len(start) :]
    return rng.permutation(polytope.walk(warm, 3, rng)[0])[:count] if moved(start, warm) else None


def _linear(expression: ex.Expression) -> Iterator[ex.Threshold | None]:
    """Thresholds that together say the same, with None for any part that they cannot."""
    match expression:
        case ex.Threshold():
            yield expression
        case ex.And(parts):
            for part in parts:
                yield from _linear(part)
        case ex.Literal():
            yield from _linear(ex.Or((expression,)))
        case ex.Or(parts) if len({p.bit for p in parts if isinstance(p, ex.Literal)}) == len(parts):
            bits, values = zip(*((p.bit, p.value) for p in parts if isinstance(p, ex.Literal)), strict=True)
            yield ex.Threshold(bits, tuple(2 * value - 1 for value in values), 1 - values.count(0))
        case _:
            yield None
