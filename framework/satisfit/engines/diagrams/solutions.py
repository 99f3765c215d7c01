"""Exact shares and exactly uniform draws, from cached diagrams, one for each component."""

import math
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Ints, Rng, batches
from satisfit.base.errors import TooHardError
from satisfit.data.space import Space
from satisfit.engines.clauses.literals import Clause, exactly_one, from_assignments
from satisfit.engines.diagrams.budget import Budget, Exhausted
from satisfit.engines.diagrams.compiler import MAX_NODES, Diagram, compile_component
from satisfit.engines.diagrams.components import Component, fixed_by, renumbered, sort_out, split
from satisfit.engines.diagrams.odds import first_digit, random_digits, settle
from satisfit.engines.diagrams.search import Decisions
from satisfit.expression import And, Expression, to_clauses

_HALF = Fraction(1, 2)
_FEW_VARIABLES, _SOME_VARIABLES, _TOO_MANY_VARIABLES = 100, 300, 2000
_CHEAP_NODES = 30_000
"""A component of some variables is first tried as a diagram this small, which is faster than a search."""
_CLAUSES_PER_RULE = 10
_STEPS_PER_NODE = 20
_MOST_PAIRS, _MOST_RULE_CLAUSES = 200_000, 5000


class Paths:
    """A diagram whose variables are independent coins, with each node's exact chance of reaching true."""

    def __init__(self, diagram: Diagram, coins: tuple[Fraction, ...]) -> None:
        self.diagram, self.coins = diagram, coins
        scale = prod(coin.denominator for coin in coins)
        ratios = [coin.as_integer_ratio() for coin in coins]
        self.masses = masses = [0, scale]
        for level, (low, high) in zip(
            diagram.levels[2:].tolist(), diagram.children[2:].tolist(), strict=True
        ):
            heads, sides = ratios[level]
            masses.append((heads * masses[high] + (sides - heads) * masses[low]) // sides)
        self.root = len(diagram.levels) - 1
        self.chance = Fraction(masses[self.root], scale)

    def _odds(self, node: int, level: int) -> tuple[int, int]:
        """Pr[this level's variable is set] on a path that has reached `node`, as a ratio."""
        heads, sides = self.coins[level].as_integer_ratio()
        if self.diagram.levels[node] != level or not self.masses[node]:
            return heads, sides
        return heads * self.masses[self.diagram.children[node, 1]], sides * self.masses[node]

    @cached_property
    def _first_digits(self) -> NDArray[np.int64]:
        levels = self.diagram.levels.tolist()
        return np.array([0, 0, *(first_digit(*self._odds(at, levels[at])) for at in range(2, len(levels)))])

    def draw(self, count: int, rng: Rng) -> Bits:
        """`count` independent paths to true, as one line per level."""
        values = np.empty((len(self.coins), count), np.uint8)
        nodes = np.full(count, self.root)
        children = self.diagram.children.ravel()
        for level in range(len(self.coins)):
            tested = self.diagram.levels[nodes] == level
            digits = np.where(tested, self._first_digits[nodes], first_digit(*self._odds(1, level)))
            drawn = random_digits(count, rng)
            np.less(drawn, digits, out=values[level].view(bool))
            for tie in np.flatnonzero(drawn == digits):
                values[level, tie] = settle(*self._odds(nodes[tie], level), rng)
            nodes = np.where(tested, children[2 * nodes + values[level]], nodes)
        return values


_paths = lru_cache(maxsize=8)(Paths)


def _as_clauses(component: Component) -> list[Clause] | None:
    """On variables numbered from 1; None if its groups or other rules would take too many clauses."""
    if sum(len(group) ** 2 for group in component.groups) > 2 * _MOST_PAIRS:
        return None
    clauses = [*component.clauses, *(clause for group in component.groups for clause in exactly_one(group))]
    try:
        clauses += from_assignments(to_clauses(And(component.rules), _MOST_RULE_CLAUSES))
    except TooHardError:
        return None
    return renumbered(clauses, component.variables)


@lru_cache(maxsize=8)
def _search(
    component: Component, coins: tuple[Fraction, ...], steps: float, deadline: float = math.inf
) -> Decisions | None:
    try:
        clauses = _as_clauses(component)
        return None if clauses is None else Decisions(clauses, coins, Budget(steps, deadline))
    except Exhausted:
        return None


class Solutions:
    """The rows of `space` that satisfy clauses and rules: their exact share, and exactly uniform draws.

    A variable past the space's is hidden: a row needs only some value of it. A component that has one, or is
    large and made of clauses, is searched top down; any other, or a modest one that resists, becomes a binary
    diagram. Both get the work of `max_nodes` nodes. If that fails, a search may go on until `deadline`,
    on the clock of `time.monotonic`. Then it raises `TooHardError`.
    """

    def __init__(
        self,
        clauses: tuple[Clause, ...],
        space: Space,
        max_nodes: int,
        rules: tuple[Expression, ...] = (),
        deadline: float | None = None,
    ) -> None:
        self.space = space
        self.parts: list[tuple[Ints, Paths | Decisions]] = []
        self.share = Fraction(0)
        self.work = 0
        """In nodes, or their worth in steps of a search."""
        if (pieces := split(clauses, space, rules)) is None:
            return
        forced, components = pieces
        self.fixed = fixed_by(each for each in forced if abs(each) <= space.n)
        self.share = space.share(self.fixed)
        for component in components:
            if self.share:
                variables, part = self._compile(component, max_nodes, deadline)
                self.parts.append((np.array(variables, np.int64) - 1, part))
                self.work += len(part.masses) if isinstance(part, Paths) else part.steps // _STEPS_PER_NODE
                self.share *= part.chance
                # A part tosses a coin for each open value of a categorical column; the space picks one.
                self.share *= prod(Fraction(1 << len(group), len(group)) for group in component.groups)

    @property
    def empty(self) -> bool:
        return not self.share

    def _coins(self, variables: list[int]) -> tuple[Fraction, ...]:
        return tuple(self.space.weights.get(k - 1, _HALF) for k in variables)

    def _compile(
        self, component: Component, max_nodes: int, deadline: float | None
    ) -> tuple[list[int], Paths | Decisions]:
        shown = [k for k in component.variables if k <= self.space.n]
        hides = len(shown) < len(component.variables)
        loose = not component.groups and len(component.clauses) > _CLAUSES_PER_RULE * len(component.rules)
        first = hides or (loose and len(shown) > _FEW_VARIABLES)
        if first and not hides and len(shown) <= _SOME_VARIABLES:
            with suppress(TooHardError):
                return self._weighed(compile_component(component, min(max_nodes, _CHEAP_NODES)))
        if first and (found := _search(component, self._coins(shown), _STEPS_PER_NODE * max_nodes)):
            return shown, found
        try:
            if hides or (first and len(shown) > _TOO_MANY_VARIABLES):
                raise TooHardError(f"the formula needs a decision graph of over {max_nodes:,} nodes.")
            diagram = compile_component(component, max_nodes)
        except TooHardError:
            if deadline and (found := _search(component, self._coins(shown), math.inf, deadline)):
                return shown, found
            raise
        return self._weighed(diagram)

    def _weighed(self, diagram: Diagram) -> tuple[list[int], Paths]:
        return diagram.order, _paths(diagram, self._coins(diagram.order))

    def __call__(self, count: int, rng: Rng) -> Bits:
        rows = self.space.draw(count, rng)
        rows[:, list(self.fixed)] = list(self.fixed.values())
        for bits, part in self.parts:
            for batch in batches(count, max(len(bits), 128) // (1 if isinstance(part, Paths) else 8)):
                rows[batch, bits] = part.draw(batch.stop - batch.start, rng).T
        return rows


solutions = lru_cache(maxsize=4)(Solutions)


def compile_expression(expression: Expression, space: Space, max_nodes: int = MAX_NODES) -> Solutions:
    """A diagram for each connected component of any expression, or `TooHardError` if one passes the bound."""
    clauses, rules = sort_out(expression)
    return solutions(tuple(clauses), space, max_nodes, tuple(rules))
