"""Lay out each column by itself: its margin, its bins, and the signals that it shows to later columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from satisfit import Column, Floats, Ints, Table
from satisfit.distributions.binning import LEAST_RECURRENCE, PEOPLE_PER_CELL
from satisfit_plugins.cascade.learning.margins import fit_numbers
from satisfit_plugins.cascade.margin import Levels, Margin, Numbers
from satisfit_plugins.cascade.stage import Stage

COARSE = 8
"""The classes of a column by which its ties to the others are first measured."""
_BINS, _RAMPS, _DATE_RAMPS = 64, 24, 64
"""From 10,000 rows on. With half as many, boosted trees see the steps."""
_FEW_LEVELS = 16
"""Each of so few has a bin, however rare it is."""
_ROWS_PER_BIN, _MOST_OWN_BINS = 40, 64
"""A value of so many rows gets a bin of its own, as does a spike of a fifth as many."""
_LABEL_BINS = 100
"""Labels share about so many bins at most, so that the time does not grow with their number."""


def is_ordered(column: Column) -> bool:
    return column.numeric or len(column.values or ()) > 2


def fit_margin(column: Column, table: Table, codes: Ints | None = None) -> Margin:
    """A discrete column's levels are in the order of `codes`, or else their own."""
    entries = table.cells(column.name)
    if column.numeric:
        return fit_numbers(column, entries, table.weights)
    if codes is None:
        codes = np.argsort(column.values or np.arange(len(column.levels)), kind="stable")
    return Levels(column, np.bincount(entries, table.weights, len(codes)).astype(float)[codes], codes)


def coarse(margin: Margin, table: Table) -> Ints:
    """Each row's class, below `COARSE`."""
    entries = table.cells(margin.column.name)
    if not margin.column.numeric and len(margin.counts) <= COARSE:
        return entries.astype(np.int64)
    return np.minimum(margin.middles(entries) * COARSE, COARSE - 1).astype(np.int64)


def lay_out(margin: Margin, table: Table, others: Sequence[Ints], whole: Table | None) -> Stage:
    """The column as independent of the rest. `others` are their `coarse` classes."""
    if isinstance(margin, Numbers):
        return _of_numbers(margin, table.cells(margin.column.name))
    assert isinstance(margin, Levels)
    if is_ordered(margin.column) or len(margin.codes) <= _FEW_LEVELS:
        return _of_levels(margin)
    return _of_labels(margin.column, table, others, whole)


def _of_numbers(margin: Numbers, numbers: Floats) -> Stage:
    column, scale = margin.column, margin.scale
    values, rows = np.unique(numbers, return_counts=True)
    bins, ramps = _BINS, _DATE_RAMPS if column.unit else _RAMPS
    bins, ramps = (int(np.clip(most * len(numbers) ** 0.5 / 100, 4, most)) for most in (bins, ramps))
    if column.private:
        bins = ramps = int(np.clip(len(values) // (3 * PEOPLE_PER_CELL), 2, _RAMPS // 3))
        rows = rows * np.isnan(margin.numbers(values))
    cells, heights = scale.locate(values), np.pad(margin.masses / scale.room, 1)
    spike = (np.diff(scale.edges)[cells] == 1) & (
        heights[cells + 1] > 4 * np.minimum(heights[cells], heights[cells + 2])
    )
    apart = (rows >= max(_ROWS_PER_BIN, len(numbers) / 200)) | (spike & (rows >= _ROWS_PER_BIN / 5))
    own = values[np.argsort(-rows * apart, kind="stable")[: min(apart.sum(), _MOST_OWN_BINS)]]
    # The tails, which decide correlations, are halved for as long as some rows remain.
    tails = 0.5 ** np.arange(1, 5) / bins
    tails = tails[(tails * len(numbers) >= _ROWS_PER_BIN / 4) & (not column.private)]
    quantiles = scale.nearest(
        margin.entries_at(np.concatenate([np.arange(1, bins) / bins, tails, 1 - tails]))
    )
    points = np.unique(np.concatenate([scale.nearest(own), scale.nearest(own) + 1, quantiles]))
    cuts = scale.number(points[(points > scale.edges[0]) & (points < scale.edges[-1])])
    starts = margin.span(cuts)[0] * len(numbers)
    # What lies between two spikes is seldom worth an output.
    cuts = cuts[np.minimum(starts, np.diff(starts, append=len(numbers))) >= LEAST_RECURRENCE]
    blank = values[np.isnan(margin.numbers(values))]
    marked = np.union1d(own, blank)
    return Stage(margin, tuple(cuts.tolist()), tuple((value, value) for value in marked.tolist()), ramps)


def _of_levels(margin: Levels) -> Stage:
    codes, masses = margin.codes, margin.masses
    own = margin.counts >= max(_ROWS_PER_BIN, margin.counts.sum() / 200) * (len(codes) > _FEW_LEVELS)
    groups = np.floor((np.cumsum(masses * ~own) - masses * ~own / 2) * _BINS)
    cuts = codes[1:][own[1:] | own[:-1] | (np.diff(groups) > 0)]
    marked = codes[1:] if len(codes) <= 2 else codes[own]
    ramps = min(_RAMPS, len(codes) // 2) * is_ordered(margin.column)
    return Stage(margin, tuple(cuts.tolist()), tuple((code, code) for code in marked.tolist()), ramps)


def _of_labels(column: Column, table: Table, others: Sequence[Ints], whole: Table | None) -> Stage:
    """Labels that go with the same values of the other columns share a bin, unless they are common."""
    size, codes = len(column.levels), table.cells(column.name).astype(np.int64)
    rows = np.bincount(codes, minlength=size)
    counts = [np.bincount(codes * COARSE + other, minlength=size * COARSE) for other in others]
    joint = np.hstack([np.zeros((size, 1)), *(each.reshape(size, COARSE) for each in counts)])
    shares = joint.sum(axis=0) / len(codes)
    # As in correspondence analysis, and shrunk: a label of few rows says little.
    profiles = (joint - np.outer(rows, shares)) / (rows[:, None] + 5) / np.sqrt(shares + 0.01)
    profiles[rows < LEAST_RECURRENCE] = 0
    most = max(2.5 * _ROWS_PER_BIN, len(codes) / _LABEL_BINS)
    families = [list(_halved(family, profiles, rows, most)) for family in _families(column, table, whole)]
    bins = [part for family in families for part in family]
    marks = [(int(part[0]), int(part[-1])) for part in bins]
    marks += [(int(family[0][0]), int(family[-1][-1])) for family in families if 1 < len(family) < len(bins)]
    margin = fit_margin(column, table, np.concatenate(bins))
    return Stage(margin, tuple(int(part[0]) for part in bins[1:]), tuple(marks))


def _halved(labels: Ints, profiles: Floats, rows: Ints, most: float) -> Iterator[Ints]:
    """Cut along the first principal axis, until a part is one label or has under `most` rows."""
    weights = rows[labels]
    if len(labels) == 1 or weights.sum() < most:
        yield labels
        return
    points = profiles[labels] - weights @ profiles[labels] / weights.sum()
    axis = points[np.argmax(weights * (points**2).sum(axis=1))]
    for _ in range(8):
        axis = (points @ axis * weights) @ points
        axis /= np.abs(axis).max() + 1e-300
    labels = labels[np.argsort(points @ axis, kind="stable")]
    middle = 1 + int(np.abs(np.cumsum(rows[labels])[:-1] - weights.sum() / 2).argmin())
    yield from _halved(labels[:middle], profiles, rows, most)
    yield from _halved(labels[middle:], profiles, rows, most)


def _families(column: Column, table: Table, whole: Table | None) -> list[Ints]:
    """The labels, grouped by the few-valued columns that are computed from them: zones by their borough."""
    codes, family = table.cells(column.name), np.zeros(len(column.levels), np.int64)
    for other in whole.schema.discrete if whole else ():
        if whole and other.name not in table.schema.places and len(other.levels) <= _FEW_LEVELS:
            lookup = np.zeros_like(family)
            lookup[codes] = whole.cells(other.name)
            finer = np.unique(family * _FEW_LEVELS + lookup, return_inverse=True)[1]
            if (lookup[codes] == whole.cells(other.name)).all() and finer.max() < 2 * _FEW_LEVELS:
                family = finer
    return [np.flatnonzero(family == each) for each in range(family.max() + 1)]
