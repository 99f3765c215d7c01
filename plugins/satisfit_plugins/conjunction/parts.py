"""Cutting a conjunction into independent sets of parts, and choosing who counts and draws each."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from satisfit import (
    Concept,
    Conjunction,
    Estimate,
    Ints,
    Predicate,
    Rng,
    Sampler,
    SatisfitError,
    Space,
    TooHardError,
    Toolkit,
)
from satisfit import expression as ex
from satisfit.engines import gf2
from satisfit.engines.counting.factors import Factor, Product, fair_bits, whole_columns
from satisfit.engines.counting.solving import CELLS_PER_ROW, NODES, solve
from satisfit.engines.diagrams.components import linked
from satisfit.engines.rejection import caveat_of, cost_per_row, with_caveat

_ROUGH = 0.01
_CHEAP = 50
"""Trials for each row, below which a tilt is not worth improving on."""
_OWN_COST = 4
"""Of a bit from a class's own generator, against tossing a coin."""


def count(
    g: Conjunction,
    space: Space,
    *,
    epsilon: float,
    delta: float,
    rng: Rng,
    toolkit: Toolkit,
    max_nodes: int = NODES,
    cells_per_row: float = CELLS_PER_ROW,
) -> Estimate:
    """The share of `space` in `g` (Definition A.1), as the product of its independent components' shares.

    A part that shares no column with another is counted by its own class. The estimate says what was
    achieved: it is exact, has a true bound, or is marked as heuristic.
    """
    plan = _Planner(space, toolkit, max_nodes, cells_per_row, epsilon).plan(g)
    return plan.count(epsilon=epsilon, delta=delta, rng=rng)


def generate(
    g: Conjunction,
    space: Space,
    *,
    epsilon: float,
    toolkit: Toolkit,
    max_nodes: int = NODES,
    cells_per_row: float = CELLS_PER_ROW,
) -> Sampler:
    """Uniform rows of `g` (Definition A.2), unless the sampler carries a caveat.

    An `epsilon` of 1% or more, as learners ask for, puts speed first: it turns to a Markov chain sooner.
    """
    own = epsilon / max(1, len(g.parts))
    return _Planner(space, toolkit, max_nodes, cells_per_row, own, epsilon >= _ROUGH).plan(g).sampler()


@dataclass(frozen=True)
class _Within:
    """The rows of `g`, through the counter and the generator of `superset`, which may be `g` itself."""

    superset: Concept
    g: Concept
    space: Space
    toolkit: Toolkit
    epsilon: float
    cost: float = 1.0

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        if self.superset is self.g:
            return self.toolkit.counter(self.g, self.space, epsilon=epsilon, delta=delta, rng=rng)
        return self.toolkit.count_within(
            self.superset, self.g, self.space, epsilon=epsilon, delta=delta, rng=rng
        )

    def sampler(self) -> Sampler:
        if self.superset is self.g:
            return self.toolkit.generator(self.g, self.space, epsilon=self.epsilon)
        return self.toolkit.draw_within(self.superset, self.g, self.space, epsilon=self.epsilon)


@dataclass(frozen=True)
class _Eliminated:
    """The rows of `rest` that meet the `solved` parities. The first bit of each is in no other constraint."""

    rest: Factor
    solved: list[ex.Parity]

    @property
    def cost(self) -> float:
        return self.rest.cost

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        halved = Estimate(Fraction(1, 1 << len(self.solved)))
        return halved * self.rest.count(epsilon=epsilon, delta=delta, rng=rng)

    def sampler(self) -> Sampler:
        draw = self.rest.sampler()
        return with_caveat(lambda count, rng: gf2.completed(self.solved, draw(count, rng)), caveat_of(draw))


@dataclass(frozen=True)
class _Planner:
    space: Space
    toolkit: Toolkit
    max_nodes: int
    cells_per_row: float
    epsilon: float
    quick: bool = False

    def plan(self, g: Conjunction) -> Product:
        parts = Conjunction.of(g.n, g.parts).parts
        bodies = [_expression(part) for part in parts]
        if eliminated := self._eliminated(parts, bodies):
            return Product(self.space, [(np.arange(g.n), eliminated)])
        scopes = [np.arange(g.n) if b is None else whole_columns(ex.support(b), self.space) for b in bodies]
        factors: list[tuple[Ints, Factor]] = []
        plain: list[int] = []

        def bits(places: list[int]) -> Ints:
            return np.unique(np.concatenate([scopes[at] for at in places]))

        for places in linked([(scope + 1).tolist() for scope in scopes]):
            if any(bodies[at] is None or self.toolkit.equipped(parts[at]) for at in places):
                factors.append((bits(places), self._factor([(parts[at], bodies[at]) for at in places])))
            else:
                plain += places
        if plain:
            factors.append((bits(plain), self._solved([bodies[at] for at in plain])))
        return Product(self.space, factors)

    def _eliminated(self, parts: Sequence[Concept], bodies: list[ex.Expression | None]) -> Factor | None:
        """Gaussian elimination, if some parity has a fair bit that nothing but parities constrains."""
        parities = [body for body in bodies if isinstance(body, ex.Parity)]
        if not parities or None in bodies:
            return None
        others = [(own, b) for own, b in zip(parts, bodies, strict=True) if not isinstance(b, ex.Parity)]
        free = fair_bits(self.space).difference(*(ex.support(body) for _, body in others if body))
        solved, left = gf2.solved_for(parities, free)
        if not solved:
            return None
        rest = (*(own for own, _ in others), *(Predicate(self.space.n, parity) for parity in left))
        return _Eliminated(self.plan(Conjunction(self.space.n, rest)), solved)

    def _solved(self, bodies: Iterable[ex.Expression | None]) -> Factor:
        whole = ex.And(tuple(body for body in bodies if body is not None))
        return solve(whole, self.space, self.max_nodes, self.cells_per_row, self.quick)

    def _factor(self, members: list[tuple[Concept, ex.Expression | None]]) -> Factor:
        """A lone part's own class; else a diagram; else a tilt, or the smallest part's draws if cheaper."""
        parts, bodies = zip(*members, strict=True)
        whole = Conjunction(self.space.n, parts)
        supersets = [part for part in parts if self.toolkit.equipped(part)]
        if len(parts) == 1 and self._smallest(supersets):
            return _Within(parts[0], parts[0], self.space, self.toolkit, self.epsilon)
        if any(body is None for body in bodies):
            expressed = Conjunction(whole.n, tuple(part for part, body in members if body is not None))
            superset = self._smallest([*supersets, expressed]) or Predicate(whole.n)
            return _Within(superset, whole, self.space, self.toolkit, self.epsilon)
        solved = self._solved(bodies)
        if solved.cost > _CHEAP * whole.n and len(parts) > 1 and (smallest := self._smallest(supersets)):
            draw = self.toolkit.generator(smallest, self.space, epsilon=self.epsilon)
            most = min(solved.cost, self.cells_per_row)
            cost = cost_per_row(lambda count, rng: whole(draw(count, rng)), _OWN_COST * whole.n, most)
            if cost < solved.cost:
                return _Within(smallest, whole, self.space, self.toolkit, self.epsilon, cost)
        return solved

    def _smallest(self, parts: list[Concept]) -> Concept | None:
        """Of those that their own class can count in this space."""
        shares, rng = {}, np.random.default_rng(0)
        for at, part in enumerate(parts):
            with suppress(TooHardError):
                shares[at] = self.toolkit.counter(part, self.space, epsilon=0.5, delta=0.1, rng=rng).share
        return parts[min(shares, key=shares.__getitem__)] if shares else None


def _expression(part: Concept) -> ex.Expression | None:
    """None for a class that offers none."""
    try:
        return ex.simplify(part.expression())
    except SatisfitError:
        return None
