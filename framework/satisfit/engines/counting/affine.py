"""Rejection from the solutions of a component's parities, which no small diagram holds if they are dense."""

from fractions import Fraction

from satisfit import expression as ex
from satisfit.base.arrays import Bits, Rng
from satisfit.data.space import Space
from satisfit.engines.counting.factors import Exact, fair_bits
from satisfit.engines.diagrams.components import Component, as_expression
from satisfit.engines.gf2 import completed, solved_for
from satisfit.engines.rejection import by_rejection, cost_per_row, hit_rate, passing, successes
from satisfit.rules.estimate import Estimate
from satisfit.rules.parts import Sampler

_COST = 4
"""Of a bit, against tossing a coin."""


class Affine:
    """The rows of a component that is all of `space`. Each independent parity decides one fair bit."""

    def __init__(self, component: Component, space: Space, cells_per_row: float) -> None:
        parities = [rule for rule in component.rules if isinstance(rule, ex.Parity)]
        others = [rule for rule in component.rules if not isinstance(rule, ex.Parity)]
        solved, left = solved_for(parities, fair_bits(space))
        rest = ex.simplify(ex.And((*left, *others, *map(as_expression, component.clauses))))

        def draw(count: int, rng: Rng) -> Bits:
            return completed(solved, space.draw(count, rng))

        self._trials, self._width = passing(draw, lambda rows: ex.evaluate(rest, rows)), _COST * space.n
        self._share = Fraction(rest != ex.FALSE, 1 << len(solved))
        certain = rest in (ex.TRUE, ex.FALSE)
        self.cost = 0.0 if certain else cost_per_row(successes(self._trials), self._width, cells_per_row)

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        if not self.cost:
            return Estimate(self._share)
        rate = hit_rate(successes(self._trials), self._width, epsilon=epsilon, delta=delta, rng=rng)
        return Estimate(self._share) * rate

    def sampler(self) -> Sampler:
        return Exact(self._share, by_rejection(self._trials, self._width)).sampler()
