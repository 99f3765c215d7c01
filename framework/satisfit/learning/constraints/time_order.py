"""A table's order in time, and the columns that advance with it. Heuristics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints
from satisfit.conditions import Value, values
from satisfit.data.schema import Column
from satisfit.data.table import Table

DATE_UNITS = ("month", "day", "second")
_LAST = 0.2
"""The share of the rows that stands for the future. More would weaken the search, and less the test."""
_YEARS = 1800, 2100
_PROBED_ROWS = 5000


@dataclass(frozen=True)
class TimeOrder:
    column: str
    """A date or a year, or a serial number that shows the file to be in order."""
    times: Floats
    """For each row; NaN where it has none."""

    @classmethod
    def of(cls, table: Table) -> Self | None:
        """Of several dates, the one that the file is sorted by, or else the first that is nobody's own."""
        columns = [column for column in table.schema.columns if not column.given]
        dates = [column for column in columns if column.unit in DATE_UNITS and not column.private]
        for candidates in (dates, [column for column in columns if _holds_years(column, table)]):
            times = {column.name: values(Value(column.name), table) for column in candidates}
            full = {name: own for name, own in times.items() if _varies(own) and np.isnan(own).mean() < _LAST}
            if full:
                name = max(full, key=lambda name: round(_sortedness(full[name]), 1))
                return cls(name, full[name])
        for column in columns:
            if column.kind == "key" and _is_serial(table.texts.get(column.name, np.empty(0))):
                return cls(column.name, np.arange(len(table), dtype=float))
        return None

    def last(self) -> Bools:
        """The latest rows. Those of one moment stay together."""
        late = self.times > np.nanquantile(self.times, 1 - _LAST)
        return late if late.any() else self.times == np.nanmax(self.times)

    @cached_property
    def _sequence(self) -> Ints:
        return np.argsort(self.times, kind="stable")

    def changes(self, table: Table, names: Sequence[str]) -> int:
        """How often one of these columns differs from the row before, in order of time."""
        columns = (table.cells(name)[self._sequence] for name in names)
        return int(np.any([cells[1:] != cells[:-1] for cells in columns], axis=0).sum())

    def advances(self, column: Column, table: Table) -> bool:
        """Whether it never changed, or rose until nearly all its last values were past the first half's."""
        step = max(1, len(table) // _PROBED_ROWS)
        numbers, times = values(Value(column.name), table[::step]), self.times[::step]
        known = np.isfinite(numbers + times)
        numbers = numbers[known][np.argsort(times[known], kind="stable")]
        if len(numbers) < 1 / _LAST:
            return False
        if not _varies(numbers):
            return not _varies(values(Value(column.name), table))
        first, last = numbers[: len(numbers) // 2], np.quantile(numbers[-round(_LAST * len(numbers)) :], 0.1)
        steady = column.discrete or _sortedness(numbers) > 0.5
        return bool(steady and last >= first.max() and last > np.quantile(first, 0.1))


def is_ordered(column: Column) -> bool:
    return column.numeric or (column.discrete and column.values is not None)


def _varies(numbers: Floats) -> bool:
    return bool(np.fmin.reduce(numbers, initial=np.inf) < np.fmax.reduce(numbers, initial=-np.inf))


def _holds_years(column: Column, table: Table) -> bool:
    if not is_ordered(column) or column.unit or column.private or column.precision != 0:
        return False
    numbers = values(Value(column.name), table[:_PROBED_ROWS])
    return not ((numbers < _YEARS[0]) | (numbers > _YEARS[1])).any()


def _sortedness(times: Floats) -> float:
    """1 if the file runs forwards or backwards in them, and about 0 if it is shuffled."""
    steps = np.sign(np.diff(times[:: max(1, len(times) // 200)]))
    return abs(np.nansum(steps)) / max(1, np.nansum(np.abs(steps)))


def _is_serial(cells: np.ndarray) -> bool:
    """Whether the keys rise down the file, as `9, 10` and `A-09, A-10` do."""
    ranks = [(len(cell), cell) for cell in cells[:: max(1, len(cells) // _PROBED_ROWS)] if cell]
    return len(set(ranks)) > 1 / _LAST and ranks == sorted(ranks)
