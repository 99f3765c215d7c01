"""Columns that are drawn from a table of frequencies, in time that does not grow with its length."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satisfit.base.arrays import Floats, Ints, Rng
from satisfit.conditions.lookups import cell_number
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import MISSING, Table


class _Frequencies:
    """For each key, the cells that go with it and their weights. Keys and cells are whole numbers from 0."""

    def __init__(self, keys: Ints, cells: Ints, weights: Floats) -> None:
        self._width = int(cells.max()) + 2
        self._pairs, places = np.unique(keys * self._width + cells, return_inverse=True)
        self._below = np.append(0, np.cumsum(np.bincount(places, weights)))

    def _weight_below(self, keys: Ints, cells: Ints | int = 0) -> Floats:
        return self._below[np.searchsorted(self._pairs, keys * self._width + cells)]

    def total(self, keys: Ints) -> Floats:
        return self._weight_below(keys + 1) - self._weight_below(keys)

    def chance(self, keys: Ints, cells: Ints) -> Floats:
        cells = np.where((cells >= 0) & (cells < self._width), cells, self._width - 1)
        return (self._weight_below(keys, cells + 1) - self._weight_below(keys, cells)) / self.total(keys)

    def draw(self, keys: Ints, rng: Rng) -> Ints:
        marks = self._weight_below(keys) + rng.uniform(1e-9, 1 - 1e-9, len(keys)) * self.total(keys)
        return self._pairs[np.searchsorted(self._below, marks, side="right") - 1] % self._width


@dataclass(frozen=True)
class Grouped:
    """A column with too many levels for a learner. The learner draws a group, and this a level within it."""

    column: str
    groups: tuple[int, ...]
    """Of each level, as are the `weights`."""
    weights: tuple[float, ...]
    sources = ()

    def __post_init__(self) -> None:
        if not np.bincount(self.groups, self.weights).all() or min(self.weights) <= 0:
            raise ValueError(f"the groups of column {self.column!r} are malformed")

    @cached_property
    def _group(self) -> Ints:
        return np.array([*self.groups, MISSING])

    @cached_property
    def _levels(self) -> _Frequencies:
        return _Frequencies(self._group[:-1], np.arange(len(self.groups)), np.array(self.weights))

    def free_column(self, own: Column) -> Column:
        levels = tuple(f"g{group + 1}" for group in range(self._group.max() + 1))
        return Column(f"group of {own.name}", "categorical", levels)

    def free(self, table: Table) -> Ints:
        return self._group[table.cells(self.column)]

    def levels(self, groups: Ints, rng: Rng) -> Ints:
        """A level from each group."""
        return self._levels.draw(groups.astype(np.int64), rng)

    def log_chance(self, table: Table) -> Floats:
        """Of each row's level within its group; 0 where it is unknown."""
        codes = table.cells(self.column).astype(np.int64)
        chances = self._levels.chance(self._group[codes.clip(0)], codes.clip(0))
        return np.where(codes == MISSING, 0, np.log(chances))


@dataclass(frozen=True)
class Tabulated:
    """A column takes the cells that were seen with its `sources`, as often as they were.

    For a combination that was never seen, the last source is ignored, and then the one before it.
    """

    column: str
    sources: tuple[str, ...]
    """Discrete columns."""
    combinations: tuple[int, ...]
    """For each entry, the codes of the sources as one number."""
    cells: tuple[int, ...]
    """For each entry, the column's code, or a place among the `numbers`."""
    weights: tuple[float, ...]
    numbers: tuple[str, ...] = ()
    """Those of a numeric column, rising, each as its `cell_text`."""

    def __post_init__(self) -> None:
        if not len(self.combinations) == len(self.cells) == len(self.weights) or min(self.weights) <= 0:
            raise ValueError(f"the table of column {self.column!r} is malformed")

    @cached_property
    def _numbers(self) -> Floats:
        return np.array([cell_number(text) for text in self.numbers])

    @cached_property
    def _by_divisor(self) -> dict[int, _Frequencies]:
        return {}

    def _frequencies(self, divisor: int) -> _Frequencies:
        if divisor not in self._by_divisor:
            keys, cells, weights = map(np.array, (self.combinations, self.cells, self.weights))
            self._by_divisor[divisor] = _Frequencies(keys // divisor, cells, weights)
        return self._by_divisor[divisor]

    def _matches(self, table: Table) -> list[tuple[_Frequencies, Ints, Ints]]:
        """Each row once: with the table on the most sources that has its key, and that key."""
        sizes = [len(table.schema.column(name).levels) for name in self.sources]
        keys, rows, found = combined(table, self.sources), np.arange(len(table)), []
        for kept in range(len(sizes), -1, -1):
            frequencies = self._frequencies(divisor := math.prod(sizes[kept:]))
            seen = frequencies.total(keys[rows] // divisor) > 0
            found.append((frequencies, rows[seen], keys[rows[seen]] // divisor))
            if not len(rows := rows[~seen]):
                break
        return found

    def fill(self, table: Table, rng: Rng) -> None:
        for frequencies, rows, keys in self._matches(table):
            cells = frequencies.draw(keys, rng)
            table.cells(self.column)[rows] = self._numbers[cells] if self.numbers else cells

    def log_chance(self, table: Table) -> Floats:
        """Of each row's cell, given its sources. For a number it is a density, as a learner's would be."""
        cells, chances = table.cells(self.column), np.zeros(len(table))
        scale = np.where(cells == BLANK, 1, _per_unit(table.schema.column(self.column)))
        if self.numbers:
            places = np.searchsorted(self._numbers, cells).clip(max=len(self.numbers) - 1)
            cells = np.where(self._numbers[places] == cells, places, MISSING)
        for frequencies, rows, keys in self._matches(table):
            chances[rows] = frequencies.chance(keys, cells[rows].astype(np.int64))
        with np.errstate(divide="ignore"):
            return np.log(chances * scale)

    def log_astray(self, table: Table) -> Floats:
        """Spread over all that the column can hold: evenly on levels, and as Cauchy's on numbers."""
        cells, column = table.cells(self.column), table.schema.column(self.column)
        if not self.numbers:
            return (cells != MISSING) * -math.log(len(column.levels))
        spread = np.abs(self._numbers[self._numbers != BLANK]).max(initial=1.0)
        density = -math.log(math.pi * spread) - 2 * np.log(np.hypot(1, cells / spread))
        return np.where(np.isfinite(cells), density, 0)


def combined(table: Table, names: tuple[str, ...]) -> Ints:
    """The codes of these discrete columns as one number for each row. An unknown cell counts as code 0."""
    sizes = [len(table.schema.column(name).levels) for name in names]
    return np.ravel_multi_index([table.cells(name).clip(0) for name in names], sizes)


def _per_unit(column: Column) -> float:
    return 10.0 ** (column.precision or 0) if column.numeric else 1.0
