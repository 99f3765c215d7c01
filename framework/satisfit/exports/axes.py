"""A column of numbers or dates along an axis of a chart: its bins and its ticks."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from satisfit.base.arrays import Floats, Ints
from satisfit.conditions import Value, values
from satisfit.data import amounts, dates
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.exports.bins import Bins, spelt

LONG_TAIL = 12
"""A scale is logarithmic if its top is so many times its median."""
_CALENDAR = {"Y": "%Y", "M": "%b %Y", "D": "%-d %b", "h": "%H:%M", "m": "%H:%M", "s": "%H:%M:%S"}


@dataclass(frozen=True)
class Scale(Bins):
    """Equally wide bins from `low` to `high`. The outer ones hold the tails too."""

    low: float
    high: float
    edges: Floats
    logarithmic: bool

    @classmethod
    def of(cls, column: Column, table: Table, most: int = 30) -> "Scale":
        numbers = values(Value(column.name), table)
        known = [0.0] if np.isnan(numbers).all() else numbers[~np.isnan(numbers)]
        low, middle, high = np.quantile(known, (0.005, 0.5, 0.995), method="nearest").tolist()
        if low > 0 and not column.unit and high > LONG_TAIL * middle:
            return cls(column, low, high, np.geomspace(low, high, most + 1), True)
        low = 0 if 0 < low < high / 8 and not column.unit else low
        # Each bin holds as many of the values that the column can have, or the bars would form a comb.
        grain = 10.0**-column.precision if column.precision is not None else (high - low) / most / 100 or 1
        width = grain * math.ceil((high - low + grain) / most / grain)
        count = max(1, math.ceil((high - low + grain / 2) / width))
        return cls(column, low, high, low - grain / 2 + width * np.arange(count + 1), False)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __call__(self, table: Table) -> Ints:
        numbers = values(Value(self.column.name), table)
        return np.where(np.isnan(numbers), len(self), np.searchsorted(self.edges[1:-1], numbers))

    def remarks(self, table: Table) -> str:
        """What follows the column's name in the title of its chart."""
        blank = self.shares(table)[-1]
        return " (log scale)" * self.logarithmic + f" ({blank:.1%} blank)" * bool(blank)

    def ticks(self, room: float, flat: bool = True) -> list[tuple[float, str]]:
        """Round values, as shares of the axis, with labels that fit side by side into `room` characters.

        Unless `flat`, the axis is upright and `room` counts lines.
        """
        found: list[tuple[float, str]] = []
        for count in range(6, 0, -1):
            found = [(float(self.along(value)), text) for value, text in self._round_values(count)]
            spans = [label_span(share * room, len(text) if flat else 1, room) for share, text in found]
            if all(left[1] + 1 <= right[0] for left, right in pairwise(spans)):
                break
        else:
            found = found[:1]
        return found or [(float(self.along(self.low)), spelt(self.column, self.low))]

    def along(self, numbers: ArrayLike) -> Floats:
        """Where these lie along the axis, from 0 to 1."""
        start, stop, at = map(np.log if self.logarithmic else np.asarray, (*self.edges[[0, -1]], numbers))
        return (at - start) / (stop - start or 1)

    def _round_values(self, count: int) -> list[tuple[float, str]]:
        column, span = self.column, self.high - self.low
        if self.logarithmic:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            numbers = [10.0**power for power in powers[:: len(powers) // (count + 1) + 1]]
        elif column.unit:
            return _round_dates(column, self.low, self.high, count)
        else:
            least = max(span / count, 10.0 ** -(300 if column.precision is None else column.precision))
            numbers = _round_numbers(self.low, self.high, least) if span else []
        return [(number, _short(column, number)) for number in numbers]


def label_span(place: float, size: float, room: float) -> tuple[float, float]:
    """Where a label lies: centred on its tick, but within the axis."""
    start = min(max(place - size / 2, 0), room - size)
    return start, start + size


def _round_numbers(low: float, high: float, least_step: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= least_step)
    return [
        float(f"{step * times:.15g}") for times in range(math.ceil(low / step), math.floor(high / step) + 1)
    ]


def _short(column: Column, value: float) -> str:
    prefix, *_, suffix = amounts.parts(column.spelling)[:5]
    digits = f"{abs(value):,.15g}" if abs(value) >= 10_000 else f"{abs(value):.15g}"
    return f"{'-' * (value < 0)}{prefix}{digits}{suffix}"


def _round_dates(column: Column, low: float, high: float, count: int) -> list[tuple[float, str]]:
    """The starts of years, months, days, hours, minutes or seconds."""
    offset = 0 if column.unit == "clock" else dates.offset_of(column.spelling)
    first, last = dates.moments(np.array([low, high]), column.unit, offset)
    units = list(_CALENDAR)[: {"month": 2, "day": 3}.get(column.unit)]
    ends = {unit: (first.astype(f"M8[{unit}]"), last.astype(f"M8[{unit}]")) for unit in units}
    unit = next((unit for unit, (start, stop) in ends.items() if stop >= start + 2), units[-1])
    (start, stop), spelling = ends[unit], _CALENDAR[unit]
    length = int((stop - start).astype(int))
    starts = np.arange(start + int(start < first), stop + 1, max(1, math.ceil(length / count)))
    seconds = dates.seconds_at(starts)
    numbers = dates.in_unit(seconds - offset, column.unit).tolist()
    return list(zip(numbers, dates.spelt(seconds, spelling, "second"), strict=True))
