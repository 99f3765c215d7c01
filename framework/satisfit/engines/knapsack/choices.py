"""A space seen as one choice per column, and the exponential tilts of its uniform measure."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints
from satisfit.data.space import Space

NO_BIT = -1


@dataclass(frozen=True)
class TiltedMeasure:
    """The product measure in which a row's chance is proportional to `exp(rate * its total)`."""

    rate: float
    chances: Floats
    """Of each option."""
    log_mass: float
    """The logarithm of the sum of `exp(rate * total)` over all rows."""
    means: Floats
    """Of each column's value."""
    variances: Floats


@dataclass(frozen=True)
class Choices:
    """Every column's options, end to end. Each column has at least one."""

    n: int
    bits: Ints
    """The bit that each option sets, or `NO_BIT` for the clear state of a two-valued column."""
    columns: Ints
    """The column of each option, in ascending order."""

    @classmethod
    def of(cls, space: Space) -> "Choices":
        options = [bits if space.group_of[bits[0]] >= 0 else (NO_BIT, bits[0]) for bits in space.columns]
        columns = np.repeat(np.arange(len(options)), [len(bits) for bits in options] or 0)
        return cls(space.n, np.array([bit for bits in options for bit in bits], np.int64), columns)

    def only(self, kept: Bools | Ints) -> "Choices":
        return Choices(self.n, self.bits[kept], self.columns[kept])

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.columns, prepend=-1))

    @cached_property
    def spans(self) -> list[slice]:
        """The options of each column."""
        return [slice(*ends) for ends in pairwise([*self.starts.tolist(), len(self.bits)])]

    @cached_property
    def log_size(self) -> float:
        return float(np.log(np.bincount(self.columns)).sum())

    @cached_property
    def free(self) -> Bools:
        """The bits whose weights tell the options of a column apart: those of all options but its first."""
        return self.per_bit(np.diff(self.columns, prepend=-1) == 0)

    def values(self, weights: NDArray[Any]) -> NDArray[Any]:
        """What each option adds to a row's total, given a weight per bit."""
        return np.concatenate([weights, np.zeros(1, weights.dtype)])[self.bits]

    def per_bit(self, values: NDArray[Any]) -> NDArray[Any]:
        """The entries of the options that set a bit, by bit; 0 for a bit that no option sets."""
        spread = np.zeros(self.n + 1, values.dtype)
        spread[self.bits] = values
        return spread[:-1]

    def tilt(self, values: Floats, rate: float) -> TiltedMeasure:
        exponents = rate * values
        peaks = np.maximum.reduceat(exponents, self.starts)
        masses = np.exp(exponents - peaks[self.columns])
        sums = np.add.reduceat(masses, self.starts)
        chances = masses / sums[self.columns]
        means = np.add.reduceat(chances * values, self.starts)
        variances = np.add.reduceat(chances * (values - means[self.columns]) ** 2, self.starts)
        return TiltedMeasure(rate, chances, float((peaks + np.log(sums)).sum()), means, variances)

    def centre(self, values: Floats, total: float, blur: float) -> TiltedMeasure:
        """The tilt whose mean total is `total`: the saddle point of the Chernoff bound.

        Gaussian noise of variance `blur` is added to every total, so that there always is one.
        """
        low, high, rate = -math.inf, math.inf, 0.0
        for _ in range(100):
            tilt = self.tilt(values, rate)
            excess, variance = tilt.means.sum() + blur * rate - total, tilt.variances.sum() + blur
            if excess**2 <= 1e-12 * variance:
                break
            low, high = (low, rate) if excess > 0 else (rate, high)
            rate = float(rate - excess / variance)
            if not low < rate < high:
                rate = (low + high) / 2
        return tilt
