"""A set of rows as a product of sets on disjoint bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from satisfit.base.arrays import Bits, Ints, Rng
from satisfit.base.errors import EmptySetError
from satisfit.data.space import Space
from satisfit.engines.rejection import caveat_of, with_caveat
from satisfit.rules.estimate import Estimate
from satisfit.rules.parts import Sampler


class Factor(Protocol):
    """A set of rows that can be counted and drawn from."""

    @property
    def cost(self) -> float:
        """The cells that rejection draws for one row: 0 if its count is exact, infinite if it is hopeless."""

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate: ...

    def sampler(self) -> Sampler: ...


@dataclass(frozen=True)
class Exact:
    """A factor whose share is known."""

    share: Fraction
    draw: Sampler
    cost = 0.0

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        return Estimate(self.share)

    def sampler(self) -> Sampler:
        if not self.share:
            raise EmptySetError("no row satisfies the constraints, so there is nothing to draw. Remove one.")
        return self.draw


@dataclass(frozen=True)
class Product:
    """Factors, each with the bits of `space` that it decides. Its rows hold those bits, or all."""

    space: Space
    factors: Sequence[tuple[Ints, Factor]]

    @property
    def cost(self) -> float:
        return sum(factor.cost for _, factor in self.factors)

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        """The factors share the error, and what one does not use passes to the next."""
        whole, left = Estimate(Fraction(1)), sum(factor.cost > 0 for _, factor in self.factors)
        for _, factor in sorted(self.factors, key=lambda entry: entry[1].cost):
            spare = (1 + epsilon) / (1 + whole.epsilon)
            own = max(spare ** (1 / max(1, left)), (1 + epsilon) ** (1 / len(self.factors))) - 1
            whole *= factor.count(epsilon=own, delta=(delta - whole.delta) / max(1, left), rng=rng)
            left -= factor.cost > 0
            if not whole.share:
                break
        return whole.as_asked(epsilon, delta)

    def sampler(self) -> Sampler:
        ordered = sorted(self.factors, key=lambda entry: entry[1].cost)
        samplers = [(bits, factor.sampler()) for bits, factor in ordered]

        def sample(count: int, rng: Rng) -> Bits:
            rows = self.space.draw(count, rng)
            for bits, draw in samplers:
                own = draw(count, rng)
                rows[:, bits] = own if own.shape[1] == len(bits) else own[:, bits]
            return rows

        return with_caveat(sample, max((caveat_of(draw) for _, draw in samplers), default=""))


def fair_bits(space: Space) -> set[int]:
    """The bits that are independent fair coins."""
    return set(np.flatnonzero((space.group_of < 0) & (space.probabilities == 0.5)).tolist())


def whole_columns(bits: set[int], space: Space) -> Ints:
    """These bits, and the rest of their groups, in order."""
    chosen = np.zeros(space.n, bool)
    chosen[list(bits)] = True
    groups = space.group_of[chosen]
    return np.flatnonzero(chosen | np.isin(space.group_of, groups[groups >= 0]))
