"""A halfspace in normal form: pick one option per column, at a total cost within the capacity."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats
from satisfit.data.space import Space
from satisfit.engines.knapsack.choices import Choices, TiltedMeasure
from satisfit.expression import Threshold


@dataclass(frozen=True)
class Knapsack:
    """Each column's options are in order of cost, the first is free, and none alone is over the capacity."""

    choices: Choices
    costs: NDArray[Any]
    """Of each option, as Python integers."""
    capacity: int
    """Negative if no row fits."""

    @classmethod
    def of(cls, g: Threshold, space: Space) -> "Knapsack":
        choices = Choices.of(space)
        weights = np.zeros(space.n, object)
        np.add.at(weights, list(g.bits), np.array(g.weights, object))
        values = choices.values(weights)
        best = np.maximum.reduceat(values, choices.starts)
        costs, capacity = best[choices.columns] - values, sum(best) - g.bound
        order = np.lexsort((costs, choices.columns))
        kept = order[costs[order] <= max(0, capacity)]
        whole = cls(choices.only(kept), costs[kept], capacity)
        tight = cls(whole.choices, whole.costs, min(capacity, whole.greatest_cost))
        return tight.divided(math.gcd(*whole.costs) or 1)

    def divided(self, unit: int) -> "Knapsack":
        """Costs and capacity in whole units, rounded down. Every row that fitted still does."""
        return Knapsack(self.choices, self.costs // unit, self.capacity // unit)

    @cached_property
    def columns(self) -> list[list[int]]:
        """The costs of each column's options."""
        return [self.costs[span].tolist() for span in self.choices.spans]

    @cached_property
    def greatest_cost(self) -> int:
        """The most that a row costs."""
        return sum(costs[-1] for costs in self.columns)

    def tilt(self, cost: float) -> TiltedMeasure:
        """The tilt towards cheap rows under which the mean cost is `cost`, or none if it is less already."""
        costs = self.costs.astype(np.float64)
        tilt = self.choices.centre(costs, cost, blur=0.1)
        return tilt if tilt.rate < 0 else self.choices.tilt(costs, 0.0)

    def log_counts(self, focus: float) -> Floats:
        """For each budget from 0 to the capacity, the logarithm of the number of rows within it.

        The table holds tilted probabilities, which neither overflow nor underflow for budgets around
        `focus`. There, the relative error is that of adding positive floating-point numbers.
        """
        tilt = self.tilt(focus)
        table, spare, reach = np.zeros(self.capacity + 1), np.zeros(self.capacity + 1), 1
        table[0] = 1.0
        for costs, span in sorted(zip(self.columns, self.choices.spans, strict=True), key=lambda c: c[0][-1]):
            if costs[-1] == 0:
                continue
            chances = tilt.chances[span]
            np.multiply(table[:reach], chances[0], out=spare[:reach])
            for cost, chance in zip(costs[1:], chances[1:], strict=True):
                length = min(reach, len(table) - cost)
                spare[cost : cost + length] += chance * table[:length]
            table, spare, reach = spare, table, min(len(table), reach + costs[-1])
        with np.errstate(divide="ignore"):
            return tilt.log_mass + np.logaddexp.accumulate(np.log(table) - tilt.rate * np.arange(len(table)))
