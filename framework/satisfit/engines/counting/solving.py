"""Choosing, for each connected component of an expression, the best method that can afford it."""

import math
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bits, Ints, Rng
from satisfit.base.errors import TooHardError
from satisfit.data.space import Space
from satisfit.engines.counting.affine import Affine
from satisfit.engines.counting.factors import Exact, Factor, Product
from satisfit.engines.counting.listing import LastResort
from satisfit.engines.counting.tabulating import tabulated
from satisfit.engines.counting.tilt import Tilt
from satisfit.engines.diagrams.compiler import SMALL_NODES
from satisfit.engines.diagrams.components import Component, fixed_by, renumbered, sort_out, split
from satisfit.engines.diagrams.solutions import Solutions

NODES = 400_000
"""The default bound on one diagram, which is about two seconds' work."""
CELLS_PER_ROW = 2 * 10**6
"""Rejection is used if it draws fewer cells than this for each row, so some 300 rows a second."""

_MANY_PARITIES = 6
_QUICK_NODES = 20_000
_QUICK_CELLS_PER_ROW = 40_000


@lru_cache(maxsize=4)
def solve(
    expression: ex.Expression,
    space: Space,
    max_nodes: int = NODES,
    cells_per_row: float = CELLS_PER_ROW,
    quick: bool = False,
) -> Product:
    """The rows of `space` on which `expression` holds, ready to `count` and with a `sampler`.

    With `quick`, each method gives way to the next much sooner, and a Markov chain is short.
    """
    if quick:
        max_nodes, cells_per_row = min(max_nodes, _QUICK_NODES), min(cells_per_row, _QUICK_CELLS_PER_ROW)
    clauses, rules = sort_out(expression)
    clauses += [
        (bit + 1 if weight else -bit - 1,) for bit, weight in space.weights.items() if weight in (0, 1)
    ]
    if (pieces := split(clauses, space, rules)) is None:
        return Product(space, [(np.arange(space.n), Exact(Fraction(0), space.draw))])
    forced, components = pieces
    fixed = fixed_by(sorted(forced, key=abs))
    values = np.array([list(fixed.values())], np.uint8)
    constant = Exact(space.share(fixed), lambda count, rng: values.repeat(count, axis=0))
    factors: list[tuple[Ints, Factor]] = [(np.array(list(fixed), np.int64), constant)]
    for component in components:
        bits = np.array(component.variables) - 1
        factors.append((bits, _factor(*_alone(component, space), max_nodes, cells_per_row, quick)))
    return Product(space, factors)


def draw_roughly(expression: ex.Expression, space: Space, count: int, rng: Rng) -> Bits:
    """`count` valid rows, fast, for use inside learning. They may come from a short Markov chain.

    Raises `EmptySetError` or `TooHardError` if it finds no valid row.
    """
    return solve(expression, space, quick=True).sampler()(count, rng)


def _alone(component: Component, space: Space) -> tuple[Component, Space]:
    """The component as the whole of a space of its own."""
    clauses, groups = (renumbered(own, component.variables) for own in (component.clauses, component.groups))
    place = {variable - 1: at for at, variable in enumerate(component.variables)}
    rules = tuple(ex.substitute(rule, lambda bit: ex.Literal(place[bit])) for rule in component.rules)
    weights = {at: space.weights[bit] for bit, at in place.items() if bit in space.weights}
    own = Space(len(place), tuple(range(group[0] - 1, group[-1]) for group in groups), weights)
    return Component(tuple(clauses), tuple(groups), rules), own


def _factor(component: Component, space: Space, max_nodes: int, cells_per_row: float, quick: bool) -> Factor:
    if (table := tabulated(component, space)) is not None:
        return table
    drawn: list[Factor] = []
    if sum(isinstance(rule, ex.Parity) for rule in component.rules) >= _MANY_PARITIES:
        drawn.append(Affine(component, space, cells_per_row))
        if not drawn[0].cost:
            return drawn[0]
    with suppress(TooHardError):
        found = Solutions(component.clauses, space, max_nodes, component.rules)
        return Exact(found.share, found)
    tilt = Tilt(component, space, min(max_nodes, SMALL_NODES), cells_per_row)
    if tilt.empty:
        return Exact(Fraction(0), space.draw)
    if (best := min([*drawn, tilt], key=lambda factor: factor.cost)).cost < math.inf:
        return best
    return LastResort(component, space, quick)
