"""The paper's k-piece histogram: disjoint boxes, each of constant density."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from satisfit import MISSING, Bools, Floats, Ints, Rng

from .density import Cells, CellSampler, Factors, indices, log, pick, positive, proportions, shares
from .grid import Grid

Box = dict[int, Bools]
"""For each column that a piece narrows, which of its cells the piece holds."""


def log_volume(box: Box, grid: Grid) -> float:
    """The logarithm of the box's share of the grid."""
    return sum(np.log(grid.extents[c][held].sum() / grid.extents[c].sum()) for c, held in box.items())


def runs(held: Bools) -> list[list[int]]:
    """The start and stop of each run of held cells."""
    return np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2).tolist()


@dataclass(frozen=True)
class Flat:
    """A `Density` that gives `masses[i]` to `boxes[i]`, and nothing to the rest of the grid.

    Within a piece, a discrete column's levels are equally likely, unless `factors` weighs them.
    """

    grid: Grid
    boxes: tuple[Box, ...]
    masses: Floats
    factors: Factors = field(default_factory=dict)

    @classmethod
    def of(cls, grid: Grid, boxes: Sequence[Box], weights: Floats) -> "Flat":
        """Masses in proportion to `weights`. The heaviest piece comes first, and empty ones are left out."""
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return cls(grid, tuple(boxes[place] for place in order), weights[order] / weights.sum())

    @classmethod
    def whole(cls, grid: Grid) -> "Flat":
        """A single piece."""
        return cls(grid, ({},), np.ones(1))

    @property
    def parameters(self) -> int:
        return 3 * (len(self.boxes) - 1) + sum(len(own) - 1 for own in self.factors.values())

    @cached_property
    def log_heights(self) -> Floats:
        """Each piece's density, against that of a single piece over the whole grid."""
        return np.log(self.masses) - self._log_volumes

    @cached_property
    def _log_volumes(self) -> Floats:
        sides = ([self._shares[column][held].sum() for column, held in box.items()] for box in self.boxes)
        return np.array([np.log(own).sum() for own in sides])

    @property
    def covers_grid(self) -> bool:
        """Whether every row has some mass."""
        sizes = self.grid.sizes.tolist()
        shares = (prod(Fraction(int(held.sum()), sizes[c]) for c, held in box.items()) for box in self.boxes)
        return sum(shares) == 1

    @cached_property
    def _shares(self) -> tuple[Floats, ...]:
        weights = (self.factors.get(column, extents) for column, extents in enumerate(self.grid.extents))
        return tuple(own / own.sum() for own in weights)

    def _overlaps(self, cells: Cells) -> Iterator[tuple[Any, Floats]]:
        """For each piece, the rows that reach it, and the log share of their empty cells that it holds."""
        columns = np.ascontiguousarray(cells.T)
        for box in self.boxes:
            rows = np.arange(len(cells))
            for column, held in box.items():
                rows = rows[np.append(held, True)[columns[column][rows]]]
            logs = np.zeros(len(rows))
            for column, held in box.items():
                logs[columns[column][rows] == MISSING] += np.log(self._shares[column][held].sum())
            yield rows, logs

    def log_mass(self, cells: Cells) -> Floats:
        total = np.full(len(cells), -np.inf)
        for height, (rows, logs) in zip(self.log_heights, self._overlaps(cells), strict=True):
            total[rows] = np.logaddexp(total[rows], height + logs)
        for column, chances in enumerate(self._shares):
            total += np.append(log(chances), 0)[cells[:, column]]
        return total

    def _draw(self, cells: Cells, pieces: Ints, rng: Rng) -> Cells:
        """Fill each row's empty cells in place, from its piece."""
        for column, (own, chances) in enumerate(zip(cells.T, self._shares, strict=True)):
            if (empty := own == MISSING).any():
                narrows = np.array([column in box for box in self.boxes])
                sides = [chances, *(chances * box[column] for box in self.boxes if column in box)]
                own[empty] = pick(np.array(sides), (np.cumsum(narrows) * narrows)[pieces[empty]], rng)
        return cells

    def sampler(self, given: Cells) -> CellSampler:
        reach = [logs[0] if len(rows) else -np.inf for rows, logs in self._overlaps(given[None])]
        chances = shares(self.log_heights + reach)

        def draw(count: int, rng: Rng) -> Cells:
            cells = np.repeat(given[:, None], count, axis=1).T
            return self._draw(cells, rng.choice(len(chances), count, p=chances), rng)

        return draw

    def fill(self, cells: Cells, rng: Rng) -> Cells:
        """One draw for each row, given its filled cells. A row that has no mass comes back as it is."""
        best, pieces, filled = np.full(len(cells), -np.inf), np.full(len(cells), -1), cells.copy()
        for piece, (rows, logs) in enumerate(self._overlaps(cells)):
            bids = self.log_heights[piece] + logs + rng.gumbel(size=len(rows))
            pieces[rows[bids > best[rows]]] = piece
            best[rows] = np.maximum(best[rows], bids)
        filled[pieces >= 0] = self._draw(cells[pieces >= 0], pieces[pieces >= 0], rng)
        return filled

    def times(self, factors: Factors) -> "Flat":
        new = replace(self, factors=self.factors | {c: self._shares[c] * own for c, own in factors.items()})
        return replace(new, masses=shares(self.log_heights + new._log_volumes))

    def compact(self) -> "Flat":
        """The same distribution on the coarsest grid that can hold it."""
        axes, boxes = [], [dict(box) for box in self.boxes]
        for column, axis in enumerate(self.grid.axes, self.grid.discrete):
            narrowing = [box for box in boxes if column in box]
            apart = axis.ties[1:] | axis.ties[:-1]
            for box in narrowing:
                apart |= np.diff(box[column])
            starts = np.flatnonzero(np.append(True, apart))
            axes.append(axis.merged(starts))
            for box in narrowing:
                box[column] = box[column][starts]
        return Flat(Grid(self.grid.schema, tuple(axes)), tuple(boxes), self.masses)

    def to_json(self) -> dict[str, Any]:
        boxes = [[[column, runs(held)] for column, held in box.items()] for box in self.boxes]
        factors = [[column, own.tolist()] for column, own in self.factors.items()]
        return {"form": "flat", "boxes": boxes, "masses": self.masses.tolist(), "factors": factors}

    @classmethod
    def from_json(cls, data: dict[str, Any], grid: Grid) -> "Flat":
        boxes: list[Box] = []
        for sides in data["boxes"]:
            boxes.append({})
            for column, spans in sides:
                size = grid.sizes[indices(column, len(grid.sizes))]
                held = boxes[-1][column] = np.zeros(size, bool)
                for start, stop in indices(spans, size + 1):
                    held[start:stop] = True
                if not held.any():
                    raise ValueError("a piece is empty")
        factors = {
            c: positive(own, int(grid.sizes[indices(c, grid.discrete)])) for c, own in data.get("factors", ())
        }
        return cls(grid, tuple(boxes), proportions(data["masses"], len(boxes)), factors)
