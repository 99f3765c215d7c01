"""Where to cut a numeric column into cells, for direct learners that model numbers by their cells.

A value that recurs gets a cell of its own, and is called an *atom*. The other values are cut at quantiles
and across wide gaps. A private column is cut at round numbers instead. All of it is heuristic.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints
from satisfit.data.schema import Column

LEAST_RECURRENCE = 3
"""The rows that must share a value before a model holds it. Fewer would tell which rows it learned from."""
PEOPLE_PER_CELL = 10
"""The different values in each of a private column's inner cells, so that an edge is nobody's own."""
_WIDE_GAP = 0.2
"""An empty stretch of this share of the range becomes a cell, or draws would fill it."""
_ROWS_PER_INTERVAL = 4
"""With fewer, a cell's height would be mostly noise."""
_MOST_ATOMS = 300
"""Learners take time that grows with the cells, some of them quadratically."""
_NEIGHBOURS = 10
"""The values on each side of one that show the density around it."""


def blank_number(column: Column) -> float:
    """The number that a direct learner gets in the place of this column's blanks; NaN if there is none."""
    try:
        return float(column.blank)
    except ValueError:
        return math.nan


@dataclass(frozen=True)
class Frequencies:
    """A column's distinct `values` in rising order, with the number of `rows` and the `masses` of each.

    If `whole`, the values and all edges are whole numbers: a price is given in cents. A cell runs from one
    edge up to, but without, the next.
    """

    values: Floats
    rows: Floats
    masses: Floats
    whole: bool = True

    def after(self, values: Floats) -> Floats:
        """The next number that the column could hold."""
        return np.maximum(values + self.whole, np.nextafter(values, np.inf))

    def spikes(self) -> Bools:
        """The values that recur more than the density around them lets even one value do by chance."""
        from scipy.special import pdtrc

        values, below = self.values, np.append(0, np.cumsum(self.rows))
        if not self.whole:
            return self.rows > 1
        places = np.arange(len(values))
        first, last = np.maximum(places - _NEIGHBOURS, 0), np.minimum(places + _NEIGHBOURS, len(values) - 1)
        expected = (below[last + 1] - below[first]) / (values[last] - values[first] + 1)
        return pdtrc(self.rows - 1, expected) < -np.expm1(-expected) / max(_MOST_ATOMS, len(values))

    def atoms(self, candidates: Bools) -> Ints:
        """The places of the heaviest candidates that recur enough. Among many values it takes more rows."""
        least = np.clip(len(self.values) / _MOST_ATOMS, LEAST_RECURRENCE, 2 * LEAST_RECURRENCE)
        chosen = candidates & (self.rows >= least)
        return np.argsort(-self.masses * chosen, kind="stable")[: min(_MOST_ATOMS, chosen.sum())]

    def edges(
        self, atoms: Ints, intervals: int, between: Callable[[Floats, Floats], Floats], gap: float = _WIDE_GAP
    ) -> Floats:
        """At the ends, around the atoms and across each `gap`; then at up to `intervals` quantiles.

        Quantiles crowd towards the ends, where a density changes fastest. Each falls between two values,
        and `between(low, high)` says where: above `low`, and at most `high`.
        """
        values, masses = self.values, self.masses.copy()
        masses[atoms] = 0
        intervals = min(intervals, int(self.rows.sum() - self.rows[atoms].sum()) // _ROWS_PER_INTERVAL + 1)
        shares = (1 - np.cos(np.pi * np.arange(1, intervals) / intervals)) / 2
        below = np.unique(np.searchsorted(np.cumsum(masses), shares * masses.sum()))
        below = below[below < len(values) - 1]
        gaps = np.flatnonzero(np.diff(values) > gap * np.ptp(values))
        firsts, lasts = values[np.r_[0, atoms, gaps + 1]], values[np.r_[-1, atoms, gaps]]
        return np.unique(np.r_[firsts, self.after(lasts), between(values[below], values[below + 1])])

    def private_edges(self, blank: Bools, intervals: int) -> Floats:
        """Round numbers near up to `intervals` quantiles; then at doubling distances, until past the ends.

        The only atom is the value that `blank` marks.
        """
        own = self.values[~blank] if (~blank).any() else self.values
        cells = int(np.clip(len(own) // PEOPLE_PER_CELL, 2, intervals))
        spread = own[len(own) * 3 // 4] - own[len(own) // 4]
        usual = max(spread / cells, self.whole, np.spacing(np.abs(own).max())) if spread else 1
        grid = 10.0 ** math.floor(math.log10(usual))
        edges = list(own[np.arange(1, cells) * len(own) // cells] // grid * grid)
        low, high = -self.after(-own[0]) if own[0] else 0, self.after(self.after(own[-1]))
        for sign, edge, end in (-1, edges[0], low), (1, edges[-1], high):
            stride = usual // grid * grid
            while sign * (end - edge) > 0:
                # It stops at 0, if no value lies beyond.
                edge = max(0, edge - stride) if sign < 0 <= end else edge + sign * stride
                edges, stride = [*edges, edge], stride * 2
        return np.unique(np.r_[edges, self.values[blank], self.after(self.values[blank])])
