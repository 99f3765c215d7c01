"""A SAT solver lists the rows of a set that is too small to hit by chance, or proves it empty."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bits, Rng
from satisfit.data.space import Space
from satisfit.engines.counting.clauses import Clauses
from satisfit.engines.counting.factors import Exact, Factor
from satisfit.engines.diagrams.components import Component, as_expression
from satisfit.rules.estimate import Estimate
from satisfit.rules.parts import Sampler

MOST_ROWS = 2000
"""Listing so many takes about a second, and is lost on every larger set."""
_PROPAGATIONS = 200_000_000
"""The solver's work in all: some 15 seconds, or as much as a Markov chain gets."""


def listed(component: Component, space: Space) -> Bits | None:
    """All rows of a component that is all of `space`; None if they are too many, or too hard to find."""
    clauses = Clauses(ex.And((*map(as_expression, component.clauses), *component.rules)), space)
    solver, variables, rows = clauses.solver, np.arange(1, space.n + 1), list[Bits]()
    solver.prop_budget(_PROPAGATIONS)
    while clauses.exact and len(rows) <= MOST_ROWS and (found := solver.solve_limited()) is not None:
        if not found:
            return np.array(rows, np.uint8).reshape(-1, space.n)
        rows.append(clauses.bits())
        solver.add_clause(np.where(rows[-1], -variables, variables).tolist())
    return None


class LastResort:
    """A list of the rows if one can be made, and else a Markov chain. It does no work until it is asked."""

    cost = math.inf

    def __init__(self, component: Component, space: Space, quick: bool) -> None:
        self._component, self._space, self._quick = component, space, quick

    @cached_property
    def _factor(self) -> Factor:
        space = self._space
        if self._quick or space.weights or (rows := listed(self._component, space)) is None:
            from satisfit.engines.counting.annealing import Annealing  # It loads numba.

            return Annealing(self._component, space, self._quick)
        return Exact(Fraction(len(rows), space.size), lambda count, rng: rng.choice(rows, count))

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        return self._factor.count(epsilon=epsilon, delta=delta, rng=rng)

    def sampler(self) -> Sampler:
        return self._factor.sampler()
