"""Learn a flat histogram: cut where the density changes, for as long as a cut pays for its description.

The search is a heuristic. Greedy cuts are then revised by lookahead.
"""

import heapq
import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from satisfit import Bools, Floats, Ints, batches

from ..densities.density import Rows
from ..densities.design import ragged
from ..densities.flat import Box, Flat, log_volume
from ..densities.grid import Grid

_MOST_PIECES, _MOST_REVISED = 1024, 400
"""Where more boxes are needed, trees fit better. With over the second number, none is read or revised."""
_RIVALS = 6
"""The cuts that are tried in the place of a first one. Each costs a whole growth."""
Piece = tuple[Box, float]
"""With its weight of rows."""


@dataclass(frozen=True)
class Cut:
    gain: float
    column: int
    lower: Bools
    """The cells on one side."""


@dataclass(frozen=True)
class Region:
    """A box, the rows in it and their weight in each cell."""

    box: Box
    members: Ints
    counts: Floats


@dataclass(frozen=True)
class Growth:
    pieces: list[Piece]
    cuts: list[Cut]


class Cutter:
    """Searches the cuts along `columns`, until it has read about `work` cells."""

    def __init__(self, rows: Rows, grid: Grid, columns: Ints, work: float) -> None:
        self.grid, self.columns, self.work = grid, columns, work
        self.weights = rows.weights
        # The nats that it takes to name a cut, and half of Schwarz's price for the mass that it moves.
        self.price = math.log(grid.sizes.sum()) + math.log(rows.total + 1) / 4
        sizes = grid.sizes[columns]
        self.place, self.cell = ragged(sizes)
        self.starts = np.cumsum(sizes) - sizes
        self.cells = rows.cells[:, columns]
        self.extents = np.concatenate([grid.extents[column] for column in columns])
        self.unordered = np.flatnonzero(((columns < grid.discrete) & (sizes > 2))[self.place])
        everyone = np.arange(len(rows))
        self.root = Region({}, everyone, self._count(everyone))

    def _count(self, members: Ints) -> Floats:
        counts = np.zeros(len(self.place))
        for batch in batches(len(members), len(self.columns)):
            weights = np.repeat(self.weights[members[batch]], len(self.columns))
            counts += np.bincount((self.cells[members[batch]] + self.starts).ravel(), weights, len(counts))
        self.work -= len(members) * len(self.columns)
        return counts

    def _running(self, values: Floats) -> Floats:
        """Cumulative sums that begin again with each column."""
        sums = np.cumsum(values)
        return sums - (sums - values)[self.starts][self.place]

    def best_cut(self, region: Region) -> Cut | None:
        """The cut that adds most to the log-likelihood, if that is more than its price."""
        self.work -= 10 * len(self.place) + 40_000 + 4000 * len(region.box)
        total = self.weights[region.members].sum()
        if not total:
            return None
        extents = self.extents.copy()
        for column, held in region.box.items():
            start = self.starts[np.searchsorted(self.columns, column)]
            extents[start : start + len(held)] *= held
        extents /= np.add.reduceat(extents, self.starts)[self.place]
        # The best subset of a categorical column's levels is a prefix, once they are sorted by their rows.
        order, loose = np.arange(len(extents)), self.unordered
        order[loose] = loose[np.lexsort((region.counts[loose], self.place[loose]))]

        room = self._running(extents[order])
        allowed = np.flatnonzero((extents[order] > 0) & (room > 1e-10) & (room < 1 - 1e-10))
        if not len(allowed):
            return None
        room = room[allowed]
        share = (self._running(region.counts[order])[allowed] / total).clip(1e-15, 1 - 1e-15)
        gains = total * (share * np.log(share / room) + (1 - share) * np.log((1 - share) / (1 - room)))
        levels = np.bincount(self.place[loose], extents[loose] > 0, len(self.columns))
        gains -= np.maximum(levels - 2, 0)[self.place[allowed]] / 2
        if gains.max() <= self.price:
            return None
        last = allowed[gains.argmax()]
        place = self.place[last]
        lower = np.zeros(self.grid.sizes[self.columns[place]], bool)
        lower[self.cell[order[self.starts[place] : last + 1]]] = True
        return Cut(float(gains.max()), int(self.columns[place]), lower)

    def divide(self, region: Region, cut: Cut) -> list[Region]:
        """The two sides of a cut; none if it misses the box."""
        held = region.box.get(cut.column, True)
        if not ((held & cut.lower).any() and (held & ~cut.lower).any()):
            return []
        below = cut.lower[self.cells[region.members, np.searchsorted(self.columns, cut.column)]]
        lower, below = (cut.lower, below) if 2 * below.sum() <= len(below) else (~cut.lower, ~below)
        counts = self._count(region.members[below])
        return [
            Region(region.box | {cut.column: held & lower}, region.members[below], counts),
            Region(region.box | {cut.column: held & ~lower}, region.members[~below], region.counts - counts),
        ]

    def grow(self, region: Region) -> Growth:
        """Cut greedily, the best cut of any piece first."""
        growth, fresh, serial = Growth([], []), [region], count()
        waiting: list[tuple[float, int, Cut, Region]] = []
        while fresh:
            for new in fresh:
                if cut := self.best_cut(new):
                    heapq.heappush(waiting, (-cut.gain, next(serial), cut, new))
                else:
                    growth.pieces.append((new.box, self.weights[new.members].sum()))
            fresh = []
            if waiting and self.work > 0 and len(growth.cuts) + 1 < _MOST_PIECES:
                *_, cut, old = heapq.heappop(waiting)
                growth.cuts.append(cut)
                fresh = self.divide(old, cut)
        growth.pieces.extend((left.box, self.weights[left.members].sum()) for *_, left in waiting)
        return growth

    def revise(self, region: Region, growth: Growth) -> Growth:
        """Try each strong cut of `growth` as the first one, keep the best, and do the same on both sides.

        A greedy first cut may run through pieces that a later cut would have kept whole.
        """
        best, sides = self.worth(growth.pieces), []
        strongest = heapq.nlargest(_RIVALS, growth.cuts[1:], key=lambda cut: cut.gain)
        for cut in [growth.cuts[0], *strongest] if len(growth.cuts) > 2 else ():
            if self.work <= 0:
                break
            grown = [(side, self.grow(side)) for side in self.divide(region, cut)]
            worth = sum(self.worth(half.pieces) for _, half in grown)
            if grown and worth > best - 1e-6:
                best, sides = worth, grown
        if not sides:
            return growth
        return Growth([piece for side in sides for piece in self.revise(*side).pieces], [])

    def worth(self, pieces: list[Piece]) -> float:
        """The log-likelihood of the pieces' rows, up to a constant, less the pieces' price."""
        fit = sum(rows * (math.log(rows) - log_volume(box, self.grid)) for box, rows in pieces if rows)
        return fit - self.price * len(pieces)


def fit_flat(rows: Rows, grid: Grid, work: float, *, revise: bool) -> Flat:
    """A flat histogram of the rows, reading about `work` cells, and as many again to `revise` it."""
    cutter = Cutter(rows, grid, np.arange(len(grid.sizes)), work)
    growth = cutter.grow(cutter.root)
    if revise and 0 < len(growth.cuts) < _MOST_REVISED:
        cutter = Cutter(rows, grid, np.unique([cut.column for cut in growth.cuts]), work)
        growth = cutter.revise(cutter.root, growth)
    boxes, weights = zip(*growth.pieces, strict=True)
    return Flat.of(grid, boxes, np.array(weights)).compact()
