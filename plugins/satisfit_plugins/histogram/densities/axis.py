"""A numeric column cut into cells."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from satisfit import MISSING, Bools, Column, Floats, Ints, Rng, SatisfitError
from satisfit.distributions.binning import Frequencies, blank_number

from .density import log, positive

LARGEST = 1e150
"""The square of a larger number may overflow."""
_MOST_PLACES, _EXACT_BELOW = 22, 2.0**50
"""A float holds the powers of ten up to this one exactly, and whole numbers so large with room to spare."""
_COMMON = 0.2
"""A value that has this share of the rows is always a tie, as if it were a level."""
_LEAST_TIED = 5
"""The rows that a tie needs. Its cell is not smoothed, so with fewer it would copy noise."""
_RARE = 0.002
"""The share of the rows that it needs too, for the same reason."""
_WIDE_GAP = 0.45
"""For the same reason, only a gap of this share of the range is a cell: narrower ones come by chance."""
_PEOPLE_PER_CELL = 30
"""A box narrows several columns at once, so each private one is cut more coarsely than it could be alone."""
_MOST_PRIVATE_CELLS = 6
"""However many people there are, since a few columns' cells already multiply to hundreds."""


@dataclass(frozen=True)
class Axis:
    """Cell `i` is the interval from `edges[i]` up to, but without, `edges[i + 1]`, and is flat inside.

    On a `lattice`, the values and the edges are multiples of a `step`, and a score times the step is a
    mass. Elsewhere scores are densities, but a cell that holds a single float, an *atom*, scores as a mass.
    A heavily tied value has a cell of its own. `extents` weighs the cells within a flat piece: an interval
    by its length, a real column's tie by its rows. Draws keep to `decimals` places, as the data did; only
    in files of version 1 may a real column have those and yet no lattice.
    """

    edges: Floats
    extents: Floats
    integer: bool = False
    decimals: int | None = None
    lattice: bool = False

    @property
    def step(self) -> float:
        return 10.0 ** -(self.decimals or 0) if self.lattice or self.integer else 0.0

    @cached_property
    def ties(self) -> Bools:
        return self.atoms | ~np.isclose(self.extents, np.diff(self.edges), atol=0)

    @cached_property
    def atoms(self) -> Bools:
        return (np.nextafter(self.edges[:-1], np.inf) == self.edges[1:]) & (not self.integer)

    def locate(self, values: Floats) -> Ints:
        """Each value's cell; for a value beyond the ends, the nearest cell."""
        return np.where(np.isnan(values), MISSING, np.searchsorted(self.edges[1:-1], values, side="right"))

    def log_inside(self, values: Floats, tail: float) -> Floats:
        """Each value's log density given its cell, and 0 for NaN.

        Each end cell lends the fraction `tail` of its mass to a power law beyond the end.
        """
        low, high = self.edges[0], self.edges[-1]
        kept = np.ones(len(self.extents))
        kept[0] -= tail
        kept[-1] -= tail
        logs = (np.log(kept) - np.log(np.where(self.atoms, self.step or 1, np.diff(self.edges))))[
            self.locate(values)
        ]

        outside = np.flatnonzero((values < low) | (values >= high))
        step = self.step
        gap = np.maximum(low - step - values[outside], values[outside] - high).clip(0)
        scale = max(abs(low), 1) if len(kept) == 1 and self.atoms[0] else high - low
        logs[outside] = math.log(tail) + math.log(scale) - np.log(scale + gap) - np.log(scale + gap + step)
        if self.integer:
            logs[values != np.floor(values)] = -np.inf
        return np.where(np.isnan(values), 0, logs)

    def draw(self, cells: Ints, rng: Rng) -> Floats:
        """A value in each of these cells."""
        low, high = self.edges[cells], self.edges[cells + 1]
        values = np.minimum(low + rng.random(len(cells)) * (high - low), np.nextafter(high, -np.inf))
        if self.decimals is None:
            return values
        unit = 10.0**self.decimals
        down, up = np.floor(values * unit) / unit, np.ceil(values * unit) / unit
        return np.where((down >= low) & (down < high), down, np.where((up >= low) & (up < high), up, values))

    @cached_property
    def log_hits(self) -> Floats:
        """For each cell, the log chance that a draw from it is any one value."""
        step = 0.0 if self.decimals is None else 10.0**-self.decimals
        return np.where(self.atoms, 0, log(np.minimum(1, step / np.diff(self.edges))))

    def merged(self, starts: Ints) -> "Axis":
        """The axis whose cells begin where these cells do. The first must be among them."""
        edges = np.append(self.edges[starts], self.edges[-1])
        return replace(self, edges=edges, extents=np.add.reduceat(self.extents, starts))

    def to_json(self) -> dict[str, Any]:
        data = {"edges": self.edges.tolist(), "extents": self.extents.tolist(), "decimals": self.decimals}
        return data | {"lattice": self.lattice}

    @classmethod
    def from_json(cls, data: dict[str, Any], column: Column) -> "Axis":
        edges, decimals = np.array(data["edges"], np.float64), data["decimals"]
        integer = column.kind == "integer"
        cells = len(positive(np.diff(edges)))
        if cells >= 2**15 or decimals not in ([0] if integer else [None, *range(_MOST_PLACES + 1)]):
            raise ValueError(f"the axis of column {column.name!r} is malformed")
        return cls(edges, positive(data["extents"], cells), integer, decimals, bool(data.get("lattice")))


def fit_axis(column: Column, numbers: Floats, weights: Floats, cells: int) -> Axis:
    """Cut a column at round numbers near its quantiles, into about `cells` cells and its heavy ties."""
    if not (largest := np.abs(numbers).max()) <= LARGEST:
        raise SatisfitError(
            f"column {column.name!r} holds a number that is not between -{LARGEST:g} and {LARGEST:g}. "
            "Rescale the column, remove that row or drop the column."
        )
    integer = column.kind == "integer"
    decimals = column.precision if column.precision in range(_MOST_PLACES + 1) else None
    whole = decimals is not None and bool(largest * 10.0**decimals < _EXACT_BELOW)
    unit = 10.0 ** (decimals or 0) if whole else 1.0
    values, place = np.unique(np.round(numbers * unit) if whole else numbers, return_inverse=True)
    rows = np.bincount(place, weights).astype(np.float64)
    seen = Frequencies(values, rows, rows, whole)
    if column.private:
        edges, ties = _private_edges(seen, values / unit == blank_number(column)), place[:0]
    else:
        common, rare = rows >= _COMMON * rows.sum(), rows < max(_LEAST_TIED, _RARE * rows.sum())
        ties = seen.atoms((seen.spikes() | common) & ~rare)
        edges = _edges(seen, ties, cells)

    extents = np.diff(edges := edges / unit + 0.0)
    if not integer:
        tied = np.searchsorted(edges, values[ties] / unit)
        length_per_row = max(np.delete(extents, tied).sum(), 1e-300) / (np.delete(rows, ties).sum() + 0.01)
        extents[tied] = rows[ties] * length_per_row
    return Axis(edges, extents, integer, decimals, lattice=decimals is not None and not integer)


def _edges(seen: Frequencies, ties: Ints, cells: int) -> Floats:
    """They reach a little beyond an end, unless that is a tie. Few possible values get a cell each."""

    def between(low: Floats, high: Floats) -> Floats:
        # A cut at a real value itself could leave it a cell one float wide, which is scored as a tie.
        return _roundest(low, high if seen.whole else np.nextafter(high, -np.inf))

    values, edges = seen.values, seen.edges(ties, cells, between, _WIDE_GAP)
    if seen.whole and np.ptp(values) < cells:
        edges = np.arange(edges[0], edges[-1] + 1)
    low, high = _reach(values, seen.whole)
    edges[0] = edges[0] if 0 in ties else low
    edges[-1] = edges[-1] if len(values) - 1 in ties else max(edges[-1], high)
    return edges


def _private_edges(seen: Frequencies, blank: Bools) -> Floats:
    """Only a few of the round ones, so that no box holds one person."""
    edges = seen.private_edges(blank, len(seen.values) + 2)
    own, stand_in = seen.values[~blank], seen.values[blank]
    cells = int(np.clip(len(own) // _PEOPLE_PER_CELL, 1, _MOST_PRIVATE_CELLS))
    inner = edges[np.searchsorted(edges, own[np.arange(1, cells) * len(own) // cells], side="right") - 1]
    first = edges[edges <= own[0]][-1:] if len(own) else own
    return np.unique(np.r_[stand_in, seen.after(stand_in), first, inner, edges[-1]])


def _reach(values: Floats, whole: bool) -> tuple[float, float]:
    """Round numbers a little beyond the least and the greatest value, on the same side of zero."""
    inner = min(3, len(values) - 1)
    ends = np.array([-values[0], values[-1]])
    gaps = np.array([values[inner] - values[0], values[-1] - values[-1 - inner]]) - inner * whole
    # At a sharp end, the next unseen value lies within a few of the last gaps.
    room = np.minimum(gaps * min(4, len(values) / 50 + 0.3), (values[-1] - values[0]) / 10)
    far = np.where(ends <= 0, np.minimum(ends + room, 0), ends + room)
    reach = _roundest(np.nextafter(ends, -np.inf), np.maximum(far, ends))
    return min(-reach[0], values[0]), max(reach[1], values[-1])


def _roundest(low: Floats, high: Floats) -> Floats:
    """The number with the fewest digits above each `low` and at most `high`."""
    best = high.copy()
    coarsest = np.floor(np.log10(np.maximum(np.abs(low), np.abs(high)).clip(1e-280))) + 1
    for digits in range(15, -1, -1):
        power = coarsest - digits
        up, down = 10.0 ** np.maximum(power, 0), 10.0 ** np.maximum(-power, 0)
        rounded = np.floor(high * down / up + 1e-9) * up / down
        best = np.where((rounded > low) & (rounded <= high), rounded, best)
    return best
