"""What columns give away about each other: which follow an id, and which single a person out."""

import numpy as np

from satisfit.base.arrays import Bools, Ints
from satisfit.tables.sheet import Cells

_SINGLED_OUT = 1 / 3
"""The share of people that a column must tell from all others to count as identifying."""
_EXCEPTIONS = 0.1
"""One column determines another if it leaves less than this share of the errors of guessing blind."""
_VALUES_EACH = 3
"""A person keeps to so many values, such as lockers. With more, they are the ids or comments of orders."""
_BURST = 0.05
"""The rows of an order lie within this share of a table. Two random rows lie about 0.3 apart."""


def _pairs(cells: Cells, other: Cells) -> tuple[Ints, Ints, Bools]:
    """Both cells of the rows where neither is blank, and which values of `cells` meet one of `other` only."""
    filled = ~cells.rows(cells.empty) & ~other.rows(other.empty)
    own, beside = cells.index[filled].astype(np.int64), other.index[filled].astype(np.int64)
    last = np.full(len(cells.values), -1)
    last[own] = beside
    return own, beside, (last >= 0) & (np.bincount(own, last[own] != beside, len(last)) == 0)


def share_determined(cells: Cells, other: Cells) -> float:
    """The share of the rows whose value in `cells` goes with one value of `other`."""
    own, _, single = _pairs(cells, other)
    return float(single[own].mean()) if len(own) else 0.0


def recurs(cells: Cells) -> bool:
    """Whether most rows share their value with another."""
    counts = cells.counts()[~cells.empty]
    return bool(2 * np.count_nonzero(counts == 1) < counts.sum())


def determines(cells: Cells, other: Cells) -> bool:
    """Whether nearly every value that recurs goes with one value of `other`, which varies."""
    own, beside, single = _pairs(cells, other)
    repeated = np.bincount(own, minlength=len(single))[own] > 1
    if 2 * repeated.sum() <= len(own):
        return False
    commonest = np.bincount(beside[repeated]).max() / repeated.sum()
    return bool(1 - single[own[repeated]].mean() < _EXCEPTIONS * (1 - commonest))


def singles_out(cells: Cells, people: Cells, least: int) -> bool:
    """Whether many people keep to a value or a few that nobody shares, each in at `least` so many rows."""
    own, person, single = _pairs(cells, people)
    single &= np.bincount(own, minlength=len(single)) >= least
    persons, values = (np.count_nonzero(np.bincount(index)) for index in (person, own))
    if single.sum() < 3 or values > _VALUES_EACH * persons:
        return False
    alone = np.count_nonzero(np.bincount(person[single[own]]))
    return bool(alone >= _SINGLED_OUT * persons and single[own].mean() >= _SINGLED_OUT)


def comes_in_bursts(cells: Cells) -> bool:
    """Whether the rows of a value lie close together, as an order's lines do and random rows do not."""
    rows = np.arange(len(cells.index))
    first, last = np.zeros((2, len(cells.values)), np.int64)
    first[cells.index[::-1]], last[cells.index] = rows[::-1], rows
    spans = (last - first)[(last > first) & ~cells.empty]
    return bool(len(spans) and np.median(spans) < _BURST * len(rows))
