"""The exact counter and the exactly uniform generator (Definitions A.1 and A.2)."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from satisfit import Bits, EmptySetError, Estimate, Rng, Sampler, Space, TooHardError
from satisfit.engines.gf2 import completed, holds, solved_for
from satisfit.expression import Parity
from satisfit_plugins.junta.rule import Junta

_MOST_ENTRIES = 1 << 26


@dataclass(frozen=True)
class _Solved:
    """Equally likely `cells` on whole columns, and parities that each set a first bit outside those."""

    bits: list[int]
    cells: Bits
    parities: list[Parity]
    share: Fraction


def _solve(g: Junta, space: Space) -> _Solved:
    groups = [space.groups[at] for at in np.unique(space.group_of[list(g.variables)]).tolist() if at >= 0]
    bits, cells = list(g.bits), g.cells
    for group in groups:
        bits, cells = _with_whole_column(bits, cells, group)
    place = {bit: at for at, bit in enumerate(bits)}
    outside, left = solved_for(g.parities, set(range(g.n)).difference(bits))
    inside = [Parity(tuple(place[bit] for bit in each.bits), each.value) for each in left]
    cells = cells[holds(inside, cells)]
    sizes = [len(group) for group in groups]
    share = Fraction(len(cells), math.prod(sizes) << (len(bits) - sum(sizes) + len(outside)))
    return _Solved(bits, cells, outside, share)


def _with_whole_column(bits: list[int], cells: Bits, group: range) -> tuple[list[int], Bits]:
    """Each cell, with each value of a categorical column that it allows."""
    inside = np.isin(bits, group)
    read = np.array(bits, np.int64)[inside] - group.start
    if (len(cells) if inside.any() else max(len(cells), cells.size)) * len(group) > _MOST_ENTRIES:
        raise TooHardError("the rule ties too many categorical columns together to be counted exactly")
    ones = cells[:, inside].sum(axis=1, keepdims=True)
    allowed = np.repeat(ones == 0, len(group), axis=1)
    allowed[:, read] = (cells[:, inside] == 1) & (ones == 1)
    lines, values = np.nonzero(allowed)
    one_hot = (values[:, None] == np.arange(len(group))).view(np.uint8)
    others = [bit for bit in bits if bit not in group]
    return [*others, *group], np.hstack([cells[lines][:, ~inside], one_hot])


def count(g: Junta, space: Space, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
    """The exact share: that of the valid cells, halved by each independent parity that leaves the table."""
    return Estimate(_solve(g, space).share)


def generator(g: Junta, space: Space, *, epsilon: float = 0.0) -> Sampler:
    """Draw exactly uniformly: a valid cell, free bits for the rest, and then each parity's pivot."""
    solved = _solve(g, space)
    if not solved.share:
        raise EmptySetError("no row satisfies the rule, so there is nothing to draw")

    def sample(count: int, rng: Rng) -> Bits:
        rows = space.draw(count, rng)
        rows[:, solved.bits] = solved.cells[rng.integers(len(solved.cells), size=count)]
        return completed(solved.parities, rows)

    return sample
