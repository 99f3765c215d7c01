"""A weighted sum between two bounds, and the smallest automaton that reads it column by column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit import expression as ex
from satisfit.base.arrays import Ints
from satisfit.engines.clauses.literals import Clause

_STATES_PER_NODE = 4
_MOST_STEPS = 1 << 15


@dataclass(frozen=True)
class Sum:
    """True where `low <= sum(weights[i] * row[bits[i]]) <= high`. A bound at the sum's extreme is idle."""

    bits: tuple[int, ...]
    weights: tuple[int, ...]
    low: int
    high: int

    @property
    def counts(self) -> bool:
        """Whether all its weights are 1 or -1."""
        return all(abs(weight) == 1 for weight in self.weights)

    @property
    def sides(self) -> tuple[ex.Threshold, ...]:
        """The bounds that are not idle."""
        floor = ex.Threshold(self.bits, self.weights, self.low)
        ceiling = ex.Threshold(self.bits, tuple(-weight for weight in self.weights), -self.high)
        return tuple(side for side in (floor, ceiling) if sum(w for w in side.weights if w < 0) < side.bound)

    def values(self, columns: Sequence[Clause]) -> list[list[int]]:
        """What each value of each column adds. A column is a group of variables, or one variable."""
        weight = dict(zip(self.bits, self.weights, strict=True))
        return [[0] * (len(column) == 1) + [weight.get(k - 1, 0) for k in column] for column in columns]

    def automaton(self, columns: Sequence[Clause], most: int) -> tuple[list[Ints], int] | None:
        """Its layers from the last column up, and its root; None if it has over `most` nodes.

        A layer has a line of children for each node. Child 0 is false, 1 is true, and `2 + i` is line `i` of
        the layer below.
        """
        numbers = self.values(columns)
        small = sum(map(abs, self.weights)) + abs(self.low) + abs(self.high) < 1 << 62
        values = [np.array(options, np.int64 if small else object) for options in numbers]
        least, greatest = ([*accumulate(map(end, numbers[::-1]), initial=0)][::-1] for end in (min, max))
        steps = self._steps(values)
        sums, moves, seen = np.zeros(1, np.int64 if small else object), [], 0
        for depth, options in enumerate(values, 1):
            after = sums[:, None] + options
            lows, highs = after + least[depth], after + greatest[depth]
            move = ((lows >= self.low) & (highs <= self.high)).astype(np.int64)
            undecided = (move == 0) & (highs >= self.low) & (lows <= self.high)
            keys = after[undecided]
            if depth in steps:
                keys = np.searchsorted(steps[depth], keys, "right")
            _, first, state = np.unique(keys, return_index=True, return_inverse=True)
            sums, move[undecided] = after[undecided][first], state + 2
            moves.append(move)
            if (seen := seen + len(sums)) > _STATES_PER_NODE * most:
                return None
        layers, names = [], np.arange(2)
        for move in reversed(moves):
            layer, line = np.unique(names[move], axis=0, return_inverse=True)
            layers.append(layer)
            names = np.concatenate([[0, 1], line.ravel() + 2])
        return (layers, int(names[2])) if sum(map(len, layers)) <= most else None

    def _steps(self, values: list[NDArray[Any]]) -> dict[int, NDArray[Any]]:
        """For the last depths, the partial sums at which the set of good endings changes."""
        steps = {len(values): np.array([self.low, self.high + 1], values[0].dtype)}
        for depth in range(len(values) - 1, len(values) // 2 - 1, -1):
            if len(steps[depth + 1]) * len(values[depth]) > 2 * _MOST_STEPS:
                break
            steps[depth] = np.unique(steps[depth + 1][:, None] - values[depth])
        return steps


def gather(rules: Iterable[ex.Expression]) -> tuple[list[Sum], list[ex.Expression]]:
    """Simplified rules as sums, with the thresholds on one sum merged, and the other rules."""
    bounds: dict[tuple[tuple[int, ...], tuple[int, ...]], tuple[int, int]] = {}
    others: list[ex.Expression] = []
    for rule in rules:
        if not isinstance(rule, ex.Threshold):
            others.append(rule)
            continue
        rising = rule.weights[0] > 0
        weights = rule.weights if rising else tuple(-weight for weight in rule.weights)
        extremes = sum(w for w in weights if w < 0), sum(w for w in weights if w > 0)
        low, high = bounds.get((rule.bits, weights), extremes)
        bounds[rule.bits, weights] = (max(low, rule.bound), high) if rising else (low, min(high, -rule.bound))
    return [Sum(*key, *ends) for key, ends in bounds.items()], others
