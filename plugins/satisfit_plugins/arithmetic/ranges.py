"""The range in which each numeric column was seen. It holds every row, for a rare value is no error."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Column, Constraint, Contrast, Floats
from satisfit.conditions import Value
from satisfit_plugins.arithmetic.sample import DATES, LARGEST, is_hhmm, unit_of
from satisfit_plugins.arithmetic.writing import Exact, between, digits_length, exact, roundest

_FEWEST_ROWS = 8
"""For a range; and on its last value, for that to be the bound itself."""
_ROUNDING = 0.1
"""The share of its width by which an end may move out to be round: enough for two digits to do."""
_HOUR, _DAY = 3600, 86_400


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """A tendency for each column of readings. Dates move on, so they get none.

    Chance has no measure on all the numbers, so its evidence is the rows that lie within it.
    """
    rows = contrast.table
    for column in rows.schema.numeric if contrast.reference != "density" else ():
        known = np.isfinite(cells := rows.cells(column.name))
        numbers, evidence = cells[known], float(rows.weights[known].sum())
        if len(numbers) < _FEWEST_ROWS or np.abs(numbers).max() >= LARGEST:
            continue
        if column.unit in DATES or is_hhmm(column, cells):
            continue
        low, high = -_upper(-numbers, column), _upper(numbers, column)
        if column.unit != "clock" or high - low < _DAY:
            condition = between(low, Value(column.name), high, column.unit)
            yield Constraint(
                condition, digits_length(low) + digits_length(high), evidence, standing="tendency"
            )


def _upper(numbers: Floats, column: Column) -> Exact:
    """A round number on the same side of 0. For a private column it is nobody's own number."""
    top = float(numbers.max())
    if column.unit == "clock":
        hour = math.ceil(top / _HOUR) * _HOUR
        return hour if hour < _DAY else max(_DAY - 1, exact(top))
    if (numbers == top).sum() >= _FEWEST_ROWS and not column.private:
        return exact(top)
    room = max(_ROUNDING * float(np.ptp(numbers)), unit_of(column) * column.private)
    least = top + column.private * room / 2
    if top <= 0 <= least:
        return 0
    return roundest(least, least + room if top > 0 else min(least + room, least / 2))[0]
