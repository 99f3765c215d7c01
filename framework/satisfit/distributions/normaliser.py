"""The scores of a distribution whose draws are rejected unless they obey some constraints.

Inside the constraints a score rises by the share of the draws that are kept. Outside, a little mass is left.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from satisfit.base.arrays import Floats, Rng
from satisfit.base.intervals import clopper_pearson
from satisfit.engines.rejection import Outcomes, hit_rate

DELTA = 0.05
"""The chance that a normaliser is off by more than its stated error."""
LEAK = 3e-4
"""The most mass that is scored outside the constraints, and never drawn. A valid row loses so many nats."""


@dataclass(frozen=True)
class Normaliser:
    """The `share` of the draws that are kept, within a factor `1 + error`. An error of 0 is an exact sum."""

    share: float = 1.0
    error: float = 0.0

    @classmethod
    def from_pilot(cls, share: float, draws: int) -> Self:
        """From a fixed number of draws, of which some were kept."""
        low, high = clopper_pearson(share * draws, draws, DELTA)
        return cls(share, max(share / low, high / share) - 1)

    @classmethod
    def estimated(cls, outcomes: Outcomes, width: int, error: float, work: float, rng: Rng) -> Self:
        """From as many draws as `error` takes, or as `work` allows; see `hit_rate`."""
        found = hit_rate(outcomes, width, epsilon=error, delta=DELTA, rng=rng, work=work)
        return cls(float(found.share), found.epsilon)

    @property
    def log(self) -> float:
        return math.log(self.share)

    def describe(self) -> str:
        """For one that is not exact."""
        bound = f"within {self.error:.2%}, with {1 - DELTA:.0%} confidence"
        return f"About {self.share:.1%} of its draws are kept, so scores are estimates: {bound}."


ALL_KEPT = Normaliser()


def with_leak(inside: Floats, anywhere: Floats) -> Floats:
    """Mix log scores with `LEAK` of others that are finite, so that one invalid row cannot sink a mean."""
    return np.logaddexp(inside + math.log1p(-LEAK), anywhere + math.log(LEAK))
