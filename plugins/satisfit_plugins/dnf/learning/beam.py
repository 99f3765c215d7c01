"""Beam search for cubes that hold more rows than independent columns would give them.

Part of a true term holds all that term's rows, besides half as many strangers with each further literal. So
its excess is lost in the noise for the first few literals and then grows quickly. Greedy growth must guess
right at every one of those first steps. A beam keeps the thousands of fullest cubes at each width, and it
is enough that one of the many parts of a term stays among them.
"""

import math

import numpy as np

from satisfit import Bits, Floats, Ints, Rng, batches
from satisfit_plugins.dnf.learning.cubes import Cubes, Term
from satisfit_plugins.dnf.learning.rowsets import PackedRows, sizes

MOST_ROWS = 60_000
"""The compiled loop counts in 16 bits."""

_CHILDREN = 2
"""With more, the parts of a few terms that chance favoured crowd out all the others."""
_FINISHED_RATIO = 3.0
"""A significant cube leaves the beam once it has this many times its expected rows."""
_FEWEST_ROWS = 3
_RUNNERS_UP = 16
"""A budget: the best cubes of each width that become seeds though they are not significant."""
_WORTH_COMPILING = 1e8
"""Word operations in one step of the beam."""


class Beam:
    """The search over one table. A cube has at most one literal from each column."""

    def __init__(self, rows: Bits, cubes: Cubes, rng: Rng) -> None:
        self.table, self.cubes, self.total = PackedRows(rows), cubes, len(rows)
        seen = (self.table.tally(self.table.everything) + cubes.chance) / (self.total + 1)
        # A literal that is a little too frequent keeps part of that credit: it is likelier to be in a term.
        self.marginals = seen + np.clip(cubes.chance - seen, -0.1, 0.1) * seen * (1 - seen)
        self._keys = rng.integers(0, 1 << 63, cubes.true, dtype=np.int64)

    def seeds(self, width: int) -> list[Term]:
        """Rough terms, best first: those that outgrew the beam, the empty one and a few of every width."""
        compiled = width * self.table.literals.size / 2 > _WORTH_COMPILING
        found: list[tuple[float, Term]] = [(0.0, ())]
        literals = np.flatnonzero(self.marginals[:-1] * self.total >= _FEWEST_ROWS)
        bias = np.sqrt(self.marginals[literals]) - np.sqrt(self.cubes.chance[literals])
        frontier = literals[np.argsort(-bias, kind="stable")[: max(_RUNNERS_UP, width // 4)], None]
        deepest = min(len(self.cubes.space.columns), 8 + 2 * math.log2(self.total))
        while len(frontier) and frontier.shape[1] < deepest:
            frontier, counts, expected = self._step(frontier, width, compiled=compiled)
            evidence = counts * np.log(counts / expected) - counts + expected
            surplus = evidence - self.cubes.cost(frontier.shape[1])
            finished = (surplus > 0) & (counts > _FINISHED_RATIO * expected)
            for node in np.flatnonzero(finished | (np.arange(len(finished)) < _RUNNERS_UP)):
                found.append((surplus[node], tuple(sorted(frontier[node].tolist()))))
            frontier = frontier[~finished]
            if len(expected) and expected[0] < 2 * _FEWEST_ROWS:
                width = max(_RUNNERS_UP, width // 2)
        return [term for _, term in sorted(found, reverse=True)]

    def _step(self, frontier: Ints, width: int, *, compiled: bool) -> tuple[Ints, Floats, Floats]:
        """The `width` fullest cubes with one more literal, best first, with their rows found and expected."""
        n = self.cubes.space.n
        children = min(n, _CHILDREN if frontier.shape[1] > 1 else -(-4 * width // len(frontier)))
        parts = [
            self._children(frontier[batch], children, compiled=compiled)
            for batch in batches(len(frontier), max(n, len(self.table.everything)), 1 << 17)
        ]
        literals, counts = (np.concatenate(part).ravel() for part in zip(*parts, strict=True))
        parents = np.arange(len(frontier)).repeat(children)
        expected = self.total * self.marginals[frontier].prod(axis=1)[parents] * self.marginals[literals]
        excess = np.sqrt(counts) - np.sqrt(expected)
        keys = self._keys[frontier].sum(axis=1)[parents] + self._keys[literals]
        _, distinct = np.unique(keys, return_index=True)
        distinct = distinct[(counts[distinct] >= _FEWEST_ROWS) & (excess[distinct] > 0)]
        best = distinct[np.argsort(-excess[distinct], kind="stable")[:width]]
        return np.column_stack([frontier[parents[best]], literals[best]]), counts[best], expected[best]

    def _children(self, frontier: Ints, children: int, *, compiled: bool) -> tuple[Ints, Floats]:
        """For each cube, the literals that most exceed their marginals in it, and the rows that they keep."""
        sets = self.table.inside_each(frontier)
        totals, ones = sizes(sets)[:, None], self.table.ones(sets, compiled=compiled)
        marginals = self.marginals[1::2].astype(np.float32)
        excess = ones - totals.astype(np.float32) * marginals
        strength = np.abs(excess) / np.sqrt(marginals * (1 - marginals) + np.float32(1e-3))
        nodes, space = np.arange(len(frontier))[:, None], self.cubes.space
        strength[nodes, frontier >> 1] = 0
        if space.groups:
            used = np.zeros((len(frontier), len(space.groups) + 1), bool)
            used[nodes, space.group_of[frontier >> 1]] = True
            used[:, -1] = False
            strength[used[:, space.group_of]] = 0
        bits = np.empty((len(frontier), children), np.int64)
        useful = np.empty(bits.shape, bool)
        for child in range(children):
            bits[:, child] = best = strength.argmax(axis=1)
            useful[:, child] = strength[nodes[:, 0], best] > 0
            strength[nodes[:, 0], best] = 0
        values, ones = excess[nodes, bits] > 0, ones[nodes, bits]
        return 2 * bits + values, np.where(values, ones, totals - ones) * useful
