"""The range of each numeric column. It holds every row, for a rare value is no error.

Each end is extrapolated from its tail, as if that fell like a power of the distance from the median (Hill's
estimator), which errs on the wide side for any lighter tail.
"""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from satisfit import Column, Constraint, Contrast, Floats
from satisfit.conditions import Value
from satisfit_plugins.arithmetic.sample import LARGEST, is_hhmm, unit_of
from satisfit_plugins.arithmetic.writing import Exact, between, digits_length, exact, roundest

_REACH = 3.0
"""The nats by which the tail falls between the last row and the bound, so that a bound shuts out a
twentieth of a row in as many as were seen."""
_TAIL = 20
"""The rows from which a tail's shape is taken."""
_WALL = 8
"""So many rows on the last value, if the one before it has not far more, make it the bound itself."""
_HOUR, _DAY = 3600, 86_400
_DATES: dict[str, Literal["M", "D", "s"]] = {"month": "M", "day": "D", "second": "s"}


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """A range for each numeric column. A date has no upper bound, and a private column no real value for one.

    Chance has no measure on all the numbers, so its evidence is the rows that lie within it.
    """
    rows = contrast.table
    for column in rows.schema.numeric if contrast.reference != "density" else ():
        known = np.isfinite(cells := rows.cells(column.name))
        numbers, evidence = np.sort(cells[known]), float(rows.weights[known].sum())
        if len(numbers) < _WALL or np.abs(numbers).max() >= LARGEST or is_hhmm(column, cells):
            continue
        low, high = _bounds(column, numbers)
        if column.unit != "clock" or (low, high) != (0, _DAY - 1):
            length = digits_length(low) + digits_length(high or 0)
            condition = between(low, Value(column.name), high, column.unit)
            yield Constraint(condition, length, evidence, standing="tendency")


def _bounds(column: Column, numbers: Floats) -> tuple[Exact, Exact | None]:
    if code := _DATES.get(column.unit):
        # Rows come from a stretch of time, so its start is no edge: as long again before it passes.
        first, origin = np.datetime64(math.floor(2 * numbers[0] - numbers[-1]), code), np.datetime64("0001")
        year = max(first.astype("datetime64[Y]"), origin)
        return int(year.astype(f"datetime64[{code}]").astype(np.int64)), None
    if column.private:
        numbers = np.unique(numbers)
    low, high = -_upper(-numbers[::-1], column), _upper(numbers, column)
    if column.unit == "clock":
        last = max(_DAY - 1, exact(numbers[-1]))
        return max(0, math.floor(low / _HOUR) * _HOUR), min(last, math.ceil(high / _HOUR) * _HOUR)
    return low, high


def _upper(numbers: Floats, column: Column) -> Exact:
    """A round upper bound for sorted numbers."""
    top, unit = float(numbers[-1]), unit_of(column)
    ties = int((numbers == top).sum())
    below = numbers[:-ties]
    beside = int((below == below[-1]).sum()) if len(below) else 0
    if not len(below) or (3 * ties >= beside and ties >= _WALL and ties + beside >= 2.5 * _WALL):
        return exact(top)
    tail = numbers[-max(ties + 1, min(_TAIL, len(numbers) // 3)) :]
    centre = float(np.median(numbers))
    centre = centre if centre < tail[0] else tail[0] - (tail[tail > tail[0]].min() - tail[0])
    # An even density that stops just short of a strikingly round number ends there.
    spacing = (top - tail[0]) / (len(tail) - 1)
    natural, step = roundest(top, top + 4 * spacing)
    wider = float(tail[0] - numbers[max(0, len(numbers) - 4 * len(tail))])
    if step >= 80 * spacing > 0 and top - tail[0] < 0.6 * wider:
        return natural
    hill = float(np.log((tail[1:] + unit / 2 - centre) / (tail[0] - centre)).mean())
    margin = (top - centre) * math.expm1(min(hill, 2.0) * _REACH)
    if top <= 0 <= top + 2 * margin:
        return 0
    for whole in (1, 100):
        if numbers[0] >= 0 and 0.98 * whole <= top <= whole and unit < whole / 10:
            return whole
    return roundest(top + margin, top + 2 * margin + unit)[0]
