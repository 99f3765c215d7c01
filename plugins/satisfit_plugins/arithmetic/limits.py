"""Bounds so far out that later readings keep them, and a lost sign or another unit does not. A heuristic."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Column, Constraint, Contrast, Floats
from satisfit.conditions import Value, values
from satisfit_plugins.arithmetic.sample import is_hhmm
from satisfit_plugins.arithmetic.writing import Exact, between, digits_length, exact, roundest

_FEWEST_ROWS, _LARGEST = 20, 1e30
_YEARS = {"month": "M", "day": "D", "second": "s"}
_WALL_ROWS, _WALL_VALUES = 10, 4
"""Whole numbers end at a wall, as hours do, if each of the last few has this many rows and none falls off."""


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """A law for each column of numbers, and for ordered levels where later rows may bring new ones."""
    for column in contrast.schema.modelled if contrast.reference == "independent" else ():
        if not column.numeric and not (column.kind == "categorical" and column.values and column.open):
            continue
        numbers = values(Value(column.name), contrast.table)
        on_a_clock, numbers = (
            column.unit == "clock" or is_hhmm(column, numbers),
            np.sort(numbers[np.isfinite(numbers)]),
        )
        if len(numbers) >= _FEWEST_ROWS and 0 < np.abs(numbers).max() < _LARGEST and not on_a_clock:
            low, high = _dates(column, numbers) if column.unit in _YEARS else _limits(column, numbers)
            length = digits_length(low) + digits_length(high or 0)
            yield Constraint(between(low, Value(column.name), high, column.unit), length)


def _dates(column: Column, numbers: Floats) -> tuple[Exact, None]:
    """Rows come from a stretch of time, so its start is no edge: a year and as long again pass."""
    code = f"datetime64[{_YEARS[column.unit]}]"
    first = np.array(math.floor(2 * numbers[0] - numbers[-1]), code).astype("datetime64[Y]") - 1
    return int(np.maximum(first, np.datetime64("0001")).astype(code).astype(np.int64)), None


def _limits(column: Column, numbers: Floats) -> tuple[Exact, Exact]:
    low, high = -_upper(column, -numbers[::-1]), _upper(column, numbers)
    if numbers[0] >= 0 and column.precision != 0:
        # A fraction, or a percentage, that comes near its whole.
        high = next((whole for whole, near in ((1, 0.8), (100, 98)) if near <= numbers[-1] <= whole), high)
    return low, high


def _upper(column: Column, numbers: Floats) -> Exact:
    """Past the largest of these sorted numbers by their whole width again, and further if they are few."""
    top, unit = float(numbers[-1]), 0.0 if column.precision is None else 10.0**-column.precision
    if unit == 1 and column.numeric and not column.private and _ends_at_a_wall(numbers):
        return exact(top)
    least, middle, most = np.quantile(numbers, [0.01, 0.5, 0.99])
    margin = max(most - least, top - middle, abs(top) / 5, unit) * (1 + 50 / len(numbers))
    if top > 0:
        bound = roundest(top + margin, top + 1.25 * margin)[0]
        return math.ceil(bound) if unit == 1 else bound
    # The sign is kept. So is a tenth of the size, which still refuses a hundredth.
    near = min(top + margin, top / 10)
    return 0 if near > -2 * unit or column.private else roundest(near, near * 0.75)[0]


def _ends_at_a_wall(numbers: Floats) -> bool:
    edges = np.searchsorted(numbers, numbers[-1] + 0.5 - np.arange(_WALL_VALUES + 1))
    counts = -np.diff(edges)
    return bool(counts.min() >= _WALL_ROWS and 2.5 * counts[0] >= counts.max())
