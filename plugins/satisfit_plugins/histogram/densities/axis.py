"""A numeric column cut into cells."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from satisfit import MISSING, Bools, Column, Floats, Ints, Rng, SatisfitError

from .density import log, positive

LARGEST = 1e150
_GAP, _FEW = 0.45, 12
"""Among more than a few values, a gap of this share of their range is a cell of its own."""
MOST_DECIMALS, _MOST_PLACES = 6, 22
"""The most places that are looked for in the data, and the most that a column may declare."""


@dataclass(frozen=True)
class Axis:
    """Cell `i` is the interval from `edges[i]` up to, but without, `edges[i + 1]`, and is flat inside.

    On a `lattice`, the values and the edges are multiples of a `step`, and a score times the step is a
    mass. Elsewhere scores are densities, but a cell that holds a single float, an *atom*, scores as a mass.
    A heavily tied value has a cell of its own. `extents` weighs the cells within a flat piece: an interval
    by its length, a real column's tie by its rows. Draws keep to `decimals` places, as the data did.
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
    values, place = np.unique(numbers + 0.0, return_inverse=True)
    if not np.abs(values).max() <= LARGEST:
        raise SatisfitError(
            f"column {column.name!r} holds a number that is not between -{LARGEST:g} and {LARGEST:g}. "
            "Rescale the column, remove that row or drop the column."
        )
    counts = np.bincount(place, weights).astype(np.float64)
    integer = column.kind == "integer"
    decimals = next((d for d in range(MOST_DECIMALS + 1) if (values.round(d) == values).all()), None)
    lattice = not integer and column.precision is not None and column.precision <= _MOST_PLACES
    decimals = column.precision if lattice else decimals
    step = 0.0 if decimals is None else 10.0**-decimals
    if column.private:
        bounds = _impersonal_edges(values, column.blank, step)
        return Axis(bounds, np.diff(bounds), integer, decimals, lattice)
    heavy = _heavy(values, counts, step)

    def after(points: Floats, gap: float) -> Floats:
        return np.maximum(
            (points + gap).round(decimals or 0) if gap else points, np.nextafter(points, np.inf)
        )

    # Quantiles thicken towards the ends, where a density changes fastest.
    ends = 0.5 ** np.arange(1, 8) / cells
    levels = np.concatenate([np.arange(1, cells) / cells, ends, 1 - ends]) * counts.sum()
    levels = levels[np.minimum(levels, counts.sum() - levels) >= 4]
    below = np.unique(np.searchsorted(np.cumsum(counts), levels))
    below = below[below < len(values) - 1]
    below = below[~heavy[below] & ~heavy[below + 1]]
    if values[-1] - values[0] < cells * step and np.abs(values).max() < 2**50 * step:
        cuts = np.arange(round(values[0] / step), round(values[-1] / step) + 1) / round(1 / step)
    else:
        cuts = roundest(values[below], values[below + 1])

    low, high = _reach(values, step, decimals)
    edges = [cuts, values[heavy], after(values[heavy], step * (integer or lattice))]
    gaps = np.flatnonzero(np.diff(values) > _GAP * np.ptp(values)) if len(values) > _FEW else below[:0]
    edges += [after(values[gaps], step * (integer or lattice)), values[gaps + 1]]
    edges.append(values[:1] if heavy[0] else np.array([low]))
    edges.append(values[:0] if heavy[-1] else np.maximum(after(values[-1:], step), high))
    bounds = np.unique(np.concatenate(edges)) + 0.0
    axis = Axis(bounds, np.diff(bounds), integer, decimals, lattice)

    tied = np.bincount(axis.locate(values[heavy]), counts[heavy], len(axis.extents))
    spread = max(axis.extents[tied == 0].sum(), 1e-300) / (counts[~heavy].sum() + 0.01)
    return replace(axis, extents=np.where((tied > 0) & (not integer), tied * spread, axis.extents))


def _impersonal_edges(values: Floats, blank: str, step: float) -> Floats:
    """A few round ones, so that no box holds one person. The number that stands for a blank is kept apart."""
    apart = values[: int(len(values) > 1 and blank == repr(float(values[0])))]
    own = values[len(apart) :]
    grid = max(10.0 ** math.floor(math.log10((np.ptp(own) or abs(own[0]) or 1) / 10)), step)
    cells = int(np.clip(len(own) // 30, 1, 6))
    inner = np.floor(own[np.arange(1, cells) * len(own) // cells] / grid)
    ends = [math.ceil(own[0] / grid) - (own[0] != 0), math.floor(own[-1] / grid) + 1]
    after = apart + step if step else np.nextafter(apart, np.inf)
    return np.unique(np.concatenate([apart, after, (np.append(inner, ends) * grid).round(12)]))


def _heavy(values: Floats, counts: Floats, step: float) -> Bools:
    """Which values are tied far more often than their neighbours and the rounding to `step` explain."""
    places = np.arange(len(values))
    first, last = np.maximum(places - 3, 0), np.minimum(places + 3, len(values) - 1)
    running = np.append(0, np.cumsum(counts))
    nearby = running[last + 1] - running[first] - counts
    stands_out = counts * (values[last] - values[first]) >= 4 * nearby * step
    common = counts >= running[-1] / 5
    return (len(values) == 1) | (counts >= max(5, running[-1] / 500)) & (stands_out | common)


def _reach(values: Floats, step: float, decimals: int | None) -> tuple[float, float]:
    """Round numbers a little beyond the least and the greatest value, on the same side of zero."""
    inner = min(3, len(values) - 1)
    ends = np.array([-values[0], values[-1]])
    gaps = np.array([values[inner] - values[0], values[-1] - values[-1 - inner]]) - inner * step
    # At a sharp end, the next unseen value lies within a few of the last gaps.
    room = np.minimum(gaps * min(4, len(values) / 50 + 0.3), (values[-1] - values[0]) / 10)
    far = np.where(ends <= 0, np.minimum(ends + room, 0), ends + room)
    reach = roundest(np.nextafter(ends, -np.inf), np.maximum(far, ends))
    reach = reach if decimals is None else reach.round(decimals)
    return min(-reach[0], values[0]), max(reach[1], values[-1])


def roundest(low: Floats, high: Floats) -> Floats:
    """The number with the fewest digits above each `low` and at most `high`."""
    best = high.copy()
    coarsest = np.floor(np.log10(np.maximum(np.abs(low), np.abs(high)).clip(1e-280))) + 1
    for digits in range(15, -1, -1):
        power = coarsest - digits
        up, down = 10.0 ** np.maximum(power, 0), 10.0 ** np.maximum(-power, 0)
        rounded = np.floor(high * down / up + 1e-9) * up / down
        best = np.where((rounded > low) & (rounded <= high), rounded, best)
    return best
