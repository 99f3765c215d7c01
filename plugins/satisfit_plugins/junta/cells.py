"""Which cells of a truth table are valid, from the rows that fall in each (Remark 3.1)."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Bits, Floats, Lesson, Oracle, SatisfitError, Space, subset_length
from satisfit_plugins.junta.rule import Junta

MOST_BITS = 20
"""A table has at most `2**MOST_BITS` cells."""
MOST_JUNK = 0.2
"""The largest share of the rows that a rule may reject."""

_LEAST_CONTRAST = 4
"""Full cells hold at least so many times the rows of junk cells. Less is skew among valid rows."""


def best_cut(counts: Floats, cells: int) -> tuple[float, float]:
    """Split the cells into full ones and junk: the least count of a full cell, and the nats that this saves.

    `counts` are those of the occupied cells, of `cells` in all. Rows are modelled as uniform on the full
    cells, plus a few that are uniform on the others; naming the full cells has its cost. The saving is
    against plain uniform.
    """
    levels, repeats = np.unique(counts[counts > 0], return_counts=True)
    total = float(levels @ repeats)
    full, inside, best = int(repeats.sum()), total, (0.0, -math.inf)
    for level, repeat in zip(levels.tolist(), repeats.tolist(), strict=True):
        junk, share = max(0.0, total - inside), full / cells
        if junk > MOST_JUNK * total:
            break
        saved = inside * math.log(inside / total / share) - subset_length(cells, full)
        if junk:
            saved += junk * math.log(junk / total / (1 - share)) - math.log(1 + total) / 2
        if saved > best[1] and _LEAST_CONTRAST * junk * share <= inside * (1 - share):
            best = level, saved
        full, inside = full - repeat, inside - level * repeat
    return best


def table_size(bits: tuple[int, ...], space: Space) -> int:
    """The number of cells of the columns that these bits belong to."""
    groups = space.group_of[list(bits)].tolist()
    return math.prod(len(space.groups[at]) for at in set(groups) - {-1}) << groups.count(-1)


def learn_table(oracle: Oracle, lesson: Lesson) -> Iterator[Junta]:
    """Ask for the positive mass of each of g's cells, and keep those that are full.

    Once g's table reads the relevant bits, a cell is either wholly valid or not at all, so a tolerance of
    under half a cell's mass gives the exact table. The cut between the two is `best_cut`'s, a heuristic.
    """
    g = lesson.g
    if not isinstance(g, Junta):
        raise SatisfitError(
            "'truth-table' needs the columns of a junta. Choose a densifier of the class junta."
        )

    def histogram(rows: Bits, weights: Floats) -> Floats:
        return np.bincount(g.cell_of(rows) + 1, weights, len(g.cells) + 1)[1:].astype(np.float64)

    counts = np.round(oracle.rows * oracle.positive_sum(histogram), 6)
    least, _ = best_cut(counts, table_size(g.bits, lesson.space))
    yield Junta.of(g.n, g.bits, g.cells[counts >= least], g.parities)
