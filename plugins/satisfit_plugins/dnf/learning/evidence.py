"""Log-likelihood ratios, in nats."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from satisfit import Floats

_TINY = 1e-300
_LOG_HUGE = 100
_LOG_NEARLY_ALL = -1e-12


@dataclass(frozen=True)
class Densities:
    """Rows per unit of volume inside a set and, fewer, outside it, as logarithms."""

    log_inside: float
    log_outside: float

    @classmethod
    def of(cls, covered: int, total: int, log_volume: float) -> Self:
        """Fit them to a set that holds `covered` of `total` rows. One more row is imagined outside."""
        log_inside = math.log(covered) - log_volume
        log_outside = math.log(total - covered + 1) - math.log(-math.expm1(min(log_volume, _LOG_NEARLY_ALL)))
        return cls(log_inside, min(log_outside, log_inside - 1e-3))

    def evidence(self, rows: ArrayLike, log_volume: ArrayLike) -> Floats:
        """The evidence that a region with these rows and this volume belongs inside."""
        log_ratio = self.log_inside - self.log_outside
        expected = np.exp(np.minimum(np.add(self.log_inside, log_volume), _LOG_HUGE))
        return np.multiply(rows, log_ratio) + expected * math.expm1(-log_ratio)


def cover_evidence(covered: ArrayLike, total: float, log_volume: ArrayLike) -> Floats:
    """How much better than plain uniform a set explains `total` rows, of which it holds `covered`.

    The rows are taken to be uniform inside the set and, more thinly, uniform outside it, so the noise rate
    is fitted. A set that is no denser than the rest of the space explains nothing.
    """
    share = np.maximum(np.divide(covered, total), _TINY)
    log_volume = np.minimum(np.maximum(log_volume, -1e12), _LOG_NEARLY_ALL)
    inside = np.log(share) - log_volume
    outside = np.log(np.maximum(1 - share, _TINY)) - np.log(-np.expm1(log_volume))
    return np.where((inside > 0) & (share > _TINY), total * (share * inside + (1 - share) * outside), 0.0)


def excess_evidence(count: ArrayLike, total: ArrayLike, chance: ArrayLike) -> Floats:
    """`total * KL(count / total || chance)` where `count` is above its expectation, else 0."""
    share, chance = _interior(np.divide(count, np.maximum(total, 1))), _interior(chance)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return np.where(share > chance, np.multiply(total, divergence), 0.0)


def _interior(chance: ArrayLike) -> Floats:
    return np.minimum(np.maximum(chance, 1e-12), 1 - 1e-12)


def shortfall_evidence(count: int, log_expected: float) -> float:
    """The Poisson evidence that a positive `count` falls short of its expectation."""
    expected = math.exp(min(log_expected, _LOG_HUGE))
    return 0.0 if count >= expected else expected - count + count * math.log(count / expected)
