"""A column's own distribution, as a map from its values to their shares of the interval from 0 to 1.

The other columns only move mass along that interval. So whatever a column shows by itself, such as values
that recur, round amounts and working hours, carries over to the draws with no more modelling.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satisfit import Column, Floats, Ints
from satisfit.distributions.binning import blank_number
from satisfit_plugins.cascade.network import Array
from satisfit_plugins.cascade.scale import Scale

_UNSEEN = 0.03
"""The rows that every cell is taken to hold before any is seen."""


@dataclass(frozen=True)
class Margin(ABC):
    """A row of cells, each with the `counts` of its rows. *Entries* are a table's codes or numbers."""

    column: Column
    counts: Floats

    @cached_property
    def masses(self) -> Floats:
        return (self.counts + _UNSEEN) / (self.counts + _UNSEEN).sum()

    @cached_property
    def below(self) -> Floats:
        """The mass before each cell, and then 1."""
        return np.concatenate([[0], np.cumsum(self.masses[:-1]), [1]])

    @abstractmethod
    def span(self, entries: Array) -> tuple[Floats, Floats]:
        """Where each entry's share begins, and its size. One that cannot be drawn gets the nearest's."""

    @abstractmethod
    def entries_at(self, places: Floats) -> Array:
        """The entries whose shares hold these places."""

    @abstractmethod
    def numbers(self, entries: Array) -> Floats:
        """What the entries stand for: NaN for a blank, and 0 for a label."""

    @abstractmethod
    def place(self, numbers: Floats) -> Floats:
        """Where any numbers would lie, roughly."""

    def middles(self, entries: Array) -> Floats:
        """The middle of each entry's share."""
        start, share = self.span(entries)
        return start + share / 2

    def log_prob(self, entries: Array, chances: Floats) -> Floats:
        """The score of entries that are drawn with these chances."""
        return np.log(chances)

    def to_json(self) -> dict[str, Any]:
        return {"counts": [count if count % 1 else int(count) for count in self.counts.tolist()]}


@dataclass(frozen=True)
class Levels(Margin):
    """A cell for each of a discrete column's `codes`, in an order that keeps like ones together."""

    codes: Ints

    @cached_property
    def _cell_of_code(self) -> Ints:
        return np.argsort(self.codes)

    @cached_property
    def _values(self) -> Floats:
        values = np.array(self.column.values or np.zeros(len(self.codes)))
        return np.where(np.isfinite(values), values, np.nan)

    def span(self, entries: Array) -> tuple[Floats, Floats]:
        cells = self._cell_of_code[entries]
        return self.below[cells], self.masses[cells]

    def entries_at(self, places: Floats) -> Array:
        return self.codes[np.searchsorted(self.below[1:-1], places, side="right")]

    def numbers(self, entries: Array) -> Floats:
        return self._values[entries]

    def place(self, numbers: Floats) -> Floats:
        filled = ~np.isnan(values := self._values[self.codes])
        return np.interp(numbers, values[filled], (self.below[:-1] + self.masses / 2)[filled])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"codes": self.codes.tolist()}


@dataclass(frozen=True)
class Numbers(Margin):
    """The cells of a numeric column's `scale`."""

    scale: Scale

    def span(self, entries: Array) -> tuple[Floats, Floats]:
        cells, before, own = self.scale.within(entries)
        masses = self.masses[cells]
        return self.below[cells] + masses * before, masses * own

    def entries_at(self, places: Floats) -> Array:
        cells = np.searchsorted(self.below[1:-1], places, side="right")
        return self.scale.numbers_at(cells, (places - self.below[cells]) / self.masses[cells])

    def numbers(self, entries: Array) -> Floats:
        return np.where(entries == blank_number(self.column), np.nan, entries.clip(-1e100, 1e100))

    def place(self, numbers: Floats) -> Floats:
        return np.interp(numbers, self.scale.number(self.scale.edges - 0.5), self.below)

    def log_prob(self, entries: Array, chances: Floats) -> Floats:
        return self.scale.log_density(entries, chances)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"scale": self.scale.to_json()}


def margin_from_json(data: dict[str, Any], column: Column) -> Margin:
    counts = np.array(data["counts"], float)
    if counts.ndim == 1 and np.isfinite(counts).all() and (counts >= 0).all():
        if column.numeric and len(counts) == (scale := Scale.from_json(data["scale"])).size:
            return Numbers(column, counts, scale)
        if not column.numeric and sorted(data["codes"]) == list(range(len(counts))) == list(
            range(len(column.levels))
        ):
            return Levels(column, counts, np.array(data["codes"], np.int64))
    raise ValueError(f"the cells of column {column.name!r} are malformed")
