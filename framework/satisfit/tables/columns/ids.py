"""Telling ids, which are new in draws, from the codes of a catalogue and from measurements."""

import numpy as np

from satisfit.data.schema import MOST_BITS, Column
from satisfit.tables.columns.labels import MANY_IDS, ROWS_PER_ID, holds_codes
from satisfit.tables.columns.links import comes_in_bursts, determines
from satisfit.tables.limits import MAX_LEVELS
from satisfit.tables.sheet import Cells

_ROOM = 3
"""Codes use under one in so many numbers of their range. Measurements that recur fill theirs."""


def is_an_event(column: Column, table: dict[Column, Cells]) -> bool:
    """Whether recurring codes are the ids of orders or cases: each has its moment, and is not seen again."""
    cells = table[column]
    if len(cells.values) <= MANY_IDS or column.unit or not holds_codes(cells):
        return False
    dated = any(own.unit and determines(cells, other) for own, other in table.items())
    return dated or (ROWS_PER_ID * len(cells.values) > len(cells.index) and comes_in_bursts(cells))


def is_a_catalogue(column: Column, table: dict[Column, Cells]) -> bool:
    """Whether whole numbers are codes, as postcodes are: many, of one length, and the key of some label."""
    cells = table[column]
    if column.kind != "integer" or column.spelling or not MOST_BITS < len(cells.values) <= MAX_LEVELS:
        return False
    numbers = np.sort(cells.numbers[~np.isnan(cells.numbers)])
    if numbers[0] < 0 or len(str(int(numbers[0]))) != len(str(int(numbers[-1]))):
        return False
    room = (numbers[-1] - numbers[0]) / np.gcd.reduce(np.diff(numbers).astype(np.int64))
    if room < _ROOM * len(numbers) or len(cells.index) < 2 * len(numbers):
        return False
    labels = [other for own, other in table.items() if not own.numeric and len(other.values) > 1]
    # A price recurs too, but because its product does.
    follows = any(len(other.values) >= len(numbers) and determines(other, cells) for other in labels)
    return not follows and any(determines(cells, other) for other in labels)
