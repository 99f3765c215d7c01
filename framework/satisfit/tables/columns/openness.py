"""Whether later rows are likely to bring new labels to a column."""

import re

import numpy as np

from satisfit.base.arrays import Floats, Ints
from satisfit.data.schema import Column
from satisfit.tables.columns.quantities import numbers_like
from satisfit.tables.sheet import Cells, Index

NEW_RATE = 1 / 2000
"""A column is closed if fewer later rows would hold a new label. Twenty such columns then fail 1% of them."""
_RUNS_EACH = 5
"""With fewer runs of rows for each label, the table is sorted by it, and its sexes would seem seen once."""

_CYCLES = {
    r"years?|yr|jahr|annee|ano": np.inf,
    r"quarter|qtr|season": 4,
    r"month|mnth|mon|monat|mois|mes": 12,
    r"week|wk|woche": 53,
    r"day|dom": 31,
}
"""The levels that a part of the calendar has once it has gone round."""
_WEEKDAYS = re.compile(r"(?i)mon|tue|wed|thu|fri|sat|sun")


def time_order(modelled: dict[Column, Cells]) -> Ints | None:
    """The rows in the order of the first date that every one has."""
    for column, cells in modelled.items():
        if column.unit not in ("", "clock") and not (column.private or column.blanks):
            return np.argsort(numbers_like(cells, column)[cells.index], kind="stable")
    return None


def is_open(column: Column, cells: Cells, weights: Floats, order: Ints | None) -> bool:
    """`order` lists the rows in time, if the table has a date."""
    if column.kind != "categorical" or column.categories or cells.empty.all():
        return False
    index = cells.index if order is None else cells.index[order]
    arriving = order is not None or _rises(cells)
    rate = max(_unseen_rate(cells, weights), _arrival_rate(index, cells) if arriving else 0)
    return rate >= NEW_RATE or _is_part_of_a_cycle(column)


def _unseen_rate(cells: Cells, weights: Floats) -> float:
    """Good and Turing's estimate: the share of values seen once. In a short table, those seen twice help."""
    counts = cells.counts(weights)
    # The lines of one order repeat its city, and count as one sighting. Sorted rows would all count so.
    starts = np.append(True, cells.index[1:] != cells.index[:-1])
    runs = np.bincount(cells.index[starts], minlength=len(counts))
    if runs.sum() >= _RUNS_EACH * len(runs) and weights.max() == 1:
        counts = runs
    own = counts[~cells.empty]
    return float((np.count_nonzero(own < 2) + np.count_nonzero(own == 2) / 2) / counts.sum())


def _rises(cells: Cells) -> bool:
    """Whether numbers only go up from row to row, as years do."""
    return bool(len(cells.values) > 2 and (np.diff(cells.numbers[cells.index]) >= 0).all())


def _arrival_rate(index: Index, cells: Cells) -> float:
    """The share of the last half of the rows whose label the first half lacks."""
    half, seen = len(index) // 2, cells.empty.copy()
    seen[index[:half]] = True
    return float(1 - seen[index[half:]].mean())


def _is_part_of_a_cycle(column: Column) -> bool:
    levels = list(filter(None, column.levels))
    if all(re.fullmatch(r"(FY ?)?20[0-9][0-9]([-/ ]?([QHW]?[0-9]{1,4}))?", level) for level in levels):
        return True
    if all(map(_WEEKDAYS.match, levels)):
        return False
    last = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", column.name.strip())[-1].lower()
    return any(re.fullmatch(names, last) and len(levels) < size for names, size in _CYCLES.items())
