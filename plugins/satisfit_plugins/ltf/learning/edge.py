"""A halfspace with real weights, and a smooth estimate of its volume that needs no draws."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from satisfit import Bits, Floats, Oracle, Space
from satisfit.engines.knapsack.choices import NO_BIT, Choices, TiltedMeasure
from satisfit_plugins.ltf.products import project, weighted_sum

_BLUR = math.pi**2 / 3
"""The variance of the logistic distribution, which is how soft the edge is in units of depth."""
_LEAST_SPREAD = 4.0


@dataclass(frozen=True)
class Edge:
    """A row's *depth* is `weights @ row - offset`, and the edge fades over about one unit of depth.

    So the scale of the weights says how sharp it is. Options that are not in `choices` are forbidden.
    """

    choices: Choices
    weights: Floats
    offset: float

    @classmethod
    def from_means(cls, oracle: Oracle, space: Space) -> Self:
        """Weigh each option by the logarithm of its frequency in the target, and forbid those never seen."""
        choices = Choices.of(space)

        def frequencies(rows: Bits, shares: Floats) -> Floats:
            taken = choices.values(weighted_sum(shares, rows))
            rest = shares.sum() - np.add.reduceat(taken, choices.starts)[choices.columns]
            return np.where(choices.bits == NO_BIT, rest, taken)

        chances = oracle.positive_sum(frequencies)
        commonest = np.maximum.reduceat(chances, choices.starts)
        seen = chances > np.minimum(1e-10, commonest - 1e-10)[choices.columns]
        choices, chances = choices.only(seen), np.maximum(chances[seen], 1e-10)
        logs = np.log(chances)
        weights = choices.per_bit(logs - logs[choices.starts][choices.columns])
        return cls(choices, weights, float(chances @ choices.values(weights)))

    @cached_property
    def values(self) -> Floats:
        """Of each option."""
        return self.choices.values(self.weights)

    @cached_property
    def tilt(self) -> TiltedMeasure:
        """A product measure that stands in for the uniform distribution along the edge."""
        return self.choices.centre(self.values, self.offset, _BLUR)

    @cached_property
    def centre(self) -> Floats:
        """The mean row along the edge."""
        return self.choices.per_bit(self.tilt.chances)

    @property
    def variances(self) -> Floats:
        """Of each bit along the edge."""
        return self.centre * (1 - self.centre)

    @cached_property
    def _deviate(self) -> float:
        """How far out the edge lies, as the normal deviate that has the same Chernoff bound."""
        rate = self.tilt.rate
        exponent = rate * self.offset - self.tilt.log_mass + self.choices.log_size - _BLUR * rate**2 / 2
        return math.copysign(math.sqrt(2 * max(0.0, exponent)), rate)

    @property
    def log_volume(self) -> float:
        """Roughly, the logarithm of the share of `choices` that is inside."""
        z = self._deviate
        if z < 30:
            return math.log(math.erfc(z / math.sqrt(2)) / 2)
        return -(z**2) / 2 - math.log((z + 1 / z) * math.sqrt(2 * math.pi))

    @property
    def width(self) -> float:
        """The share of the volume that lies in the outermost unit of depth."""
        z = self._deviate
        hazard = math.exp(-(z**2) / 2 - self.log_volume) / math.sqrt(2 * math.pi)
        slope = self.tilt.rate / z if abs(z) > 1e-3 else (self.tilt.variances.sum() + _BLUR) ** -0.5
        return max(1e-12, float(hazard * slope))

    def scaled(self, factor: float) -> "Edge":
        return Edge(self.choices, self.weights * factor, self.offset * factor)

    def moved_to(self, weights: Floats) -> "Edge":
        """The edge with these weights through the same centre."""
        return Edge(self.choices, weights, self.offset + float((weights - self.weights) @ self.centre))

    def sharpened(self, width: float) -> "Edge":
        """The same halfspace at about this width, or narrower if the edge would blur the whole space."""
        spread = math.sqrt(self.choices.tilt(self.values, 0.0).variances.sum())
        return self.scaled(max(self.width / width, _LEAST_SPREAD / spread)) if spread > 1e-9 else self

    def depths(self, rows: Bits) -> Floats:
        return project(rows, self.weights.astype(np.float32)).astype(np.float64) - self.offset

    def anchored(self) -> "Edge":
        """The same halfspace with one option of each column at 0: the clear bit, or else the likeliest."""
        order = np.lexsort((-self.tilt.chances, self.choices.bits != NO_BIT, self.choices.columns))
        anchors = self.values[order[self.choices.starts]]
        weights = self.choices.per_bit(self.values - anchors[self.choices.columns])
        return Edge(self.choices, weights, self.offset - float(anchors.sum()))
