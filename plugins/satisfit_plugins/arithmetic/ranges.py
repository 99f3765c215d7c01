"""Bounds on one column: the range in which it was seen, and limits far beyond that. Heuristics."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Column, Constraint, Contrast, Floats
from satisfit.conditions import Value, values
from satisfit_plugins.arithmetic.sample import DATES, LARGEST, finite, is_hhmm, unit_of
from satisfit_plugins.arithmetic.writing import Exact, between, digits_length, exact, roundest

_ROWS_FOR_A_RANGE, _ROWS_FOR_LIMITS = 8, 20
"""With fewer, the next row is too likely to lie outside. A limit needs more, as it fails that row."""
_ROUNDING = 0.1
"""The share of its width by which a range's end may move out to be round: enough for two digits to do."""
_WALL_ROWS, _WALL_VALUES = 10, 4
"""Whole numbers end at a wall, as hours do, if each of the last few has this many rows and none falls off."""
_HOUR, _DAY = 3600, 86_400


def propose_ranges(contrast: Contrast) -> Iterator[Constraint]:
    """A tendency for each column of readings. It holds every row, for a rare value is no error.

    Dates move on, so they get none. Chance has no measure on all the numbers, so the evidence is the rows.
    """
    rows = contrast.table
    for column in rows.schema.numeric if contrast.reference != "density" else ():
        numbers = finite(cells := rows.cells(column.name))
        if len(numbers) < _ROWS_FOR_A_RANGE or np.abs(numbers).max() >= LARGEST or column.unit in DATES:
            continue
        low, high = -_range_end(-numbers, column), _range_end(numbers, column)
        if not is_hhmm(column, cells) and (column.unit != "clock" or high - low < _DAY):
            condition = between(low, Value(column.name), high, column.unit)
            length, evidence = digits_length(low) + digits_length(high), rows.weights @ np.isfinite(cells)
            yield Constraint(condition, length, float(evidence), standing="tendency")


def _range_end(numbers: Floats, column: Column) -> Exact:
    """A number that many rows reach, or a round one on the same side of 0. It is no person's own number."""
    top = float(numbers.max())
    if column.unit == "clock":
        hour = math.ceil(top / _HOUR) * _HOUR
        return hour if hour < _DAY else max(_DAY - 1, exact(top))
    if (numbers == top).sum() >= _ROWS_FOR_A_RANGE and not column.private:
        return exact(top)
    room = max(_ROUNDING * float(np.ptp(numbers)), unit_of(column) * column.private)
    least = top + column.private * room / 2
    if top <= 0 <= least:
        return 0
    return roundest(least, least + room if top > 0 else min(least + room, least / 2))[0]


def propose_limits(contrast: Contrast) -> Iterator[Constraint]:
    """Laws so far out that later readings keep them, and a lost sign or another unit does not.

    They are for each column of numbers, and for ordered levels where later rows may bring new ones.
    """
    for column in contrast.schema.modelled if contrast.reference == "independent" else ():
        if not column.numeric and not (column.kind == "categorical" and column.values and column.open):
            continue
        numbers = np.sort(finite(cells := values(Value(column.name), contrast.table)))
        on_a_clock = column.unit == "clock" or is_hhmm(column, cells)
        if len(numbers) >= _ROWS_FOR_LIMITS and 0 < np.abs(numbers).max() < LARGEST and not on_a_clock:
            low, high = _limits(numbers, column)
            length = digits_length(low) + digits_length(high or 0)
            yield Constraint(between(low, Value(column.name), high, column.unit), length)


def _limits(rising: Floats, column: Column) -> tuple[Exact, Exact | None]:
    if column.unit in DATES:
        # Rows come from a stretch of time, so its start is no edge: a year and as long again pass.
        kind = f"datetime64[{'MDs'[DATES.index(column.unit)]}]"
        first = np.array(math.floor(2 * rising[0] - rising[-1]), kind).astype("datetime64[Y]") - 1
        return int(np.maximum(first, np.datetime64("0001")).astype(kind).astype(np.int64)), None
    low, high = -_upper_limit(-rising[::-1], column), _upper_limit(rising, column)
    if rising[0] >= 0 and column.precision != 0:
        # A fraction, or a percentage, that comes near its whole.
        high = next((whole for whole, near in ((1, 0.8), (100, 98)) if near <= rising[-1] <= whole), high)
    return low, high


def _upper_limit(rising: Floats, column: Column) -> Exact:
    """Past the largest of these sorted numbers by their whole width again, and further if they are few."""
    top, unit = float(rising[-1]), unit_of(column)
    last = -np.diff(np.searchsorted(rising, top + 0.5 - np.arange(_WALL_VALUES + 1)))
    walled = last.min() >= _WALL_ROWS and 2.5 * last[0] >= last.max()
    if walled and unit == 1 and column.numeric and not column.private:
        return exact(top)
    least, middle, most = np.quantile(rising, [0.01, 0.5, 0.99])
    margin = max(most - least, top - middle, abs(top) / 5, unit) * (1 + 50 / len(rising))
    if top > 0:
        bound = roundest(top + margin, top + 1.25 * margin)[0]
        return math.ceil(bound) if unit == 1 else bound
    # The sign is kept. So is a tenth of the size, which still refuses a hundredth.
    near = min(top + margin, top / 10)
    return 0 if near > -2 * unit or column.private else roundest(near, near * 0.75)[0]
