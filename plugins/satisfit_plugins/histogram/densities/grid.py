"""A table's columns as cells: the discrete columns' levels, then the numeric columns' intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satisfit import MISSING, Column, Floats, Ints, Rng, Schema, Table

from .axis import Axis, fit_axis
from .density import Cells, Rows

_FITTED_ROWS = 100_000
"""Enough to place the finest quantiles."""
TAILS = 1e-4
"""The most mass that lies beyond the ends of all the axes together. It is scored, but never drawn."""


@dataclass(frozen=True)
class Grid:
    schema: Schema
    axes: tuple[Axis, ...]

    @classmethod
    def fit(cls, table: Table, cells: int) -> "Grid":
        """Cut each numeric column into about `cells` cells."""
        table = table[:_FITTED_ROWS]
        columns = zip(table.schema.numeric, table.numbers.T, strict=True)
        return cls(table.schema, tuple(fit_axis(*column, table.weights, cells) for column in columns))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.discrete + self.schema.numeric

    @property
    def discrete(self) -> int:
        """The number of discrete columns."""
        return len(self.schema.discrete)

    @cached_property
    def extents(self) -> tuple[Floats, ...]:
        """For each column, how a flat piece weighs its cells."""
        levels = tuple(np.ones(len(column.levels)) for column in self.schema.discrete)
        return levels + tuple(axis.extents for axis in self.axes)

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(extents) for extents in self.extents], np.int64)

    def unknown(self) -> Cells:
        """A row with every cell empty."""
        return np.full(len(self.columns), MISSING, np.int16)

    def locate(self, table: Table) -> Cells:
        cells = np.empty((len(table), len(self.columns)), np.int16)
        cells[:, : self.discrete] = table.codes
        for place, axis in enumerate(self.axes):
            cells[:, self.discrete + place] = axis.locate(table.numbers[:, place])
        return cells

    def rows(self, table: Table) -> Rows:
        return Rows(self.locate(table), table.weights)

    def log_inside(self, table: Table) -> Floats:
        """The log density of each row's numbers, given their cells."""
        logs = np.zeros(len(table))
        for axis, values in zip(self.axes, table.numbers.T, strict=True):
            logs += axis.log_inside(np.ascontiguousarray(values), TAILS / 2 / len(self.axes))
        return logs

    def draw(self, cells: Cells, rng: Rng) -> Table:
        """A row in each of these rows of cells."""
        numbers = np.empty((len(cells), len(self.axes)))
        for place, axis in enumerate(self.axes):
            numbers[:, place] = axis.draw(cells[:, self.discrete + place].astype(np.int64), rng)
        return Table.of(self.schema, np.ascontiguousarray(cells[:, : self.discrete]), numbers)
