"""A column along an axis of a chart: its bins and its ticks. And the pairs of columns that are worth one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import ArrayLike

from satisfit.base.arrays import Floats, Ints
from satisfit.data import amounts, dates
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.exports.bins import Bins, spelt

LONG_TAIL = 12
"""A scale is logarithmic if its top is so many times its median."""
_FAINT = 0.004
"""Less shared information than this, as a share of a column's own, does not show in a chart."""
_CALENDAR = {"Y": "%Y", "M": "%b %Y", "D": "%-d %b", "h": "%H:%M", "m": "%H:%M", "s": "%H:%M:%S"}


def is_scale(column: Column, most_levels: int) -> bool:
    return column.numeric or (bool(column.values) and len(column.levels) > most_levels)


def numbers_of(table: Table, column: Column) -> Floats:
    cells = table.cells(column.name)
    return cells if column.numeric else np.array(column.values)[cells]


@dataclass(frozen=True)
class Labels:
    """The commonest levels in their own order, and then one bin for all the others, if there are any."""

    column: Column
    codes: Ints

    @classmethod
    def of(cls, column: Column, table: Table, most: int) -> "Labels":
        counts = np.bincount(table.cells(column.name), minlength=len(column.levels))
        if len(counts) <= most:
            return cls(column, np.arange(len(counts)))
        return cls(column, np.argsort(-counts, kind="stable")[: most - 1])

    def __len__(self) -> int:
        return len(self.codes) + (len(self.codes) < len(self.column.levels))

    def __call__(self, table: Table) -> Ints:
        places = np.full(len(self.column.levels), len(self.codes))
        places[self.codes] = np.arange(len(self.codes))
        return places[table.cells(self.column.name)]

    @property
    def names(self) -> list[str]:
        others = len(self.column.levels) - len(self.codes)
        own = [self.column.levels[code] or "(blank)" for code in self.codes]
        return own + [f"({others:,} others)"] * (others > 0)


@dataclass(frozen=True)
class Scale:
    """Equally wide bins from `low` to `high`. The outer ones hold the tails too. A blank is in bin -1."""

    column: Column
    low: float
    high: float
    edges: Floats
    logarithmic: bool

    @classmethod
    def of(cls, column: Column, table: Table, most: int) -> "Scale":
        numbers = numbers_of(table, column)
        known = numbers[numbers != BLANK] if (numbers != BLANK).any() else [0.0]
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
        numbers = numbers_of(table, self.column)
        return np.where(numbers == BLANK, -1, np.searchsorted(self.edges[1:-1], numbers))

    def ticks(self, room: float, flat: bool = True) -> list[tuple[float, str]]:
        """Round values, as shares of the axis, with labels that fit side by side into `room` characters.

        Unless `flat`, the axis is upright and `room` counts lines.
        """
        found: list[tuple[float, str]] = []
        for count in range(6, 0, -1):
            found = [(float(self.shares(value)), text) for value, text in self._round_values(count)]
            spans = [label_span(share * room, len(text) if flat else 1, room) for share, text in found]
            if all(left[1] + 1 <= right[0] for left, right in pairwise(spans)):
                break
        else:
            found = found[:1]
        return found or [(float(self.shares(self.low)), spelt(self.column, self.low))]

    def shares(self, numbers: ArrayLike) -> Floats:
        """Where these lie along the axis, from 0 to 1."""
        start, stop, at = map(np.log if self.logarithmic else np.asarray, (*self.edges[[0, -1]], numbers))
        return (at - start) / (stop - start or 1)

    def _round_values(self, count: int) -> list[tuple[float, str]]:
        column, span = self.column, self.high - self.low
        if self.logarithmic:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            return [
                (10.0**power, _short(column, 10.0**power))
                for power in powers[:: len(powers) // (count + 1) + 1]
            ]
        if column.unit:
            return _round_dates(column, self.low, self.high, count)
        rough = max(span / count, 10.0 ** -(300 if column.precision is None else column.precision))
        step = next(
            each for size in (1, 2, 5, 10) if (each := size * 10.0 ** math.floor(math.log10(rough))) >= rough
        )
        values = _multiples(step, self.low, self.high) if span else []
        return [(value, _short(column, value)) for value in values]


def label_span(place: float, size: float, room: float) -> tuple[float, float]:
    """Where a label lies: centred on its tick, but within the axis."""
    start = min(max(place - size / 2, 0), room - size)
    return start, start + size


def _multiples(step: float, low: float, high: float) -> list[float]:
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
    values = dates.in_unit(seconds - offset, column.unit).tolist()
    return list(zip(values, dates.spelt(seconds, spelling, "second"), strict=True))


Axis = Labels | Scale


def axis_of(column: Column, table: Table, labels: int, bins: int) -> Axis:
    return Scale.of(column, table, bins) if is_scale(column, labels) else Labels.of(column, table, labels)


def _information(one: Ints, other: Ints) -> float:
    """Mutual information, less its bias, as a share of the larger entropy."""

    def entropy(codes: Ints) -> float:
        shares = np.unique(codes, return_counts=True)[1] / len(codes)
        return float(-shares @ np.log(shares) + (len(shares) - 1) / len(codes))

    alone = entropy(one), entropy(other)
    return (sum(alone) - entropy(one * (other.max() + 1) + other)) / (max(alone) or 1)


def strongest_pairs(table: Table, columns: Sequence[Column], most: int) -> list[tuple[Column, Column]]:
    """As a small chart would show it, with a number first. Each use of a column counts against its next."""
    codes = {
        column.name: (Bins.of(column, table, 8) if column.numeric else Labels.of(column, table, 8))(table)
        for column in columns
    }
    pairs = [(b, a) if is_scale(b, 8) > is_scale(a, 8) else (a, b) for a, b in combinations(columns, 2)]
    strengths = np.array([_information(codes[a.name], codes[b.name]) for a, b in pairs])
    strengths[strengths < _FAINT] = 0
    chosen: list[tuple[Column, Column]] = []
    while strengths.any() and len(chosen) < most:
        chosen.append(best := pairs[place := int(strengths.argmax())])
        strengths[[a in best or b in best for a, b in pairs]] /= 2
        strengths[place] = 0
    return chosen
