"""Fit a numeric column's own distribution: its lattice, its cells, its rhythm and their masses."""

import math
from dataclasses import replace

import numpy as np

from satisfit import Bools, Column, Floats, Ints
from satisfit.distributions.binning import Frequencies, blank_number
from satisfit_plugins.cascade.margin import Numbers
from satisfit_plugins.cascade.scale import Scale

_DIGITS = 14
"""Those that a double holds with room to spare."""
_MOST_INTERVALS = 128
"""Smoothing takes time quadratic in the cells."""


def fit_numbers(column: Column, numbers: Floats, weights: Floats) -> Numbers:
    """A private column gets no atoms, and edges at round numbers, so that it holds nobody's value."""
    finest = _DIGITS - math.ceil(math.log10(float(np.abs(numbers).max()) + 1e-280))
    decimals = min(finest, 300) if column.precision is None else min(column.precision, finest + 1)
    whole = np.round(numbers * 10.0**decimals).astype(np.int64)
    step = int(np.gcd.reduce(whole - whole[0])) or 1
    values, place, rows = np.unique(whole // step, return_inverse=True, return_counts=True)
    masses = np.bincount(place, weights).astype(float)
    plain = Scale(decimals, int(whole[0] % step), step, np.array([values[0], values[-1] + 1]), 1, np.ones(1))
    seen = Frequencies(values.astype(float), rows.astype(float), masses)
    if column.private:
        blank = plain.number(values) == blank_number(column)
        edges = broad = seen.private_edges(blank, _MOST_INTERVALS).astype(np.int64)
        # A person who recurs is one piece of evidence.
        rows = np.where(blank, rows, 1)
        masses = np.where(blank, masses, masses[~blank].sum() / max(1, (~blank).sum()))
    else:
        edges = _edges(seen, seen.spikes() | (rows >= rows.sum() / _MOST_INTERVALS), _MOST_INTERVALS)
        # With its own cell, a round amount would be no evidence that other round amounts are common too.
        broad = edges if column.unit else _edges(seen, rows >= 0.03 * rows.sum(), 12)
    scale = replace(_with_rhythm(replace(plain, edges=broad), column, values, rows), edges=edges)
    cells = np.searchsorted(edges[1:-1], values, side="right")
    evidence = rows.sum() / masses.sum() if column.private else 1
    counts = _smoothed(np.bincount(cells, masses * evidence, scale.size).astype(float), scale.room)
    return Numbers(column, counts.round(2), scale)


def _edges(seen: Frequencies, candidates: Bools, intervals: int) -> Ints:
    """The `candidates` may be atoms. Other cuts lie midway between two values."""
    edges = seen.edges(seen.atoms(candidates), intervals, lambda low, high: (low + high + 1) // 2)
    return edges.astype(np.int64)


def _with_rhythm(scale: Scale, column: Column, values: Ints, rows: Ints) -> Scale:
    """Hours of the week for a time, weekdays or months for a date, and last digits for a number."""
    beat, hours, digits = 1, np.arange(168), np.arange(1000)
    if column.unit in ("second", "clock"):
        beat, rest = divmod(3600 * 10**scale.decimals, scale.step)
        groupings = [] if rest else [hours % 24, hours // 24]
    elif column.unit:
        groupings = [np.arange(7 if column.unit == "day" else 12)]
    else:
        groupings = [np.unique(np.gcd(digits, 1000), return_inverse=True)[1], digits % 10, digits % 100]
    if column.precision is None or not groupings:
        return scale
    period = len(groupings[0])
    rhythm, seen = np.ones(period), np.bincount(values // beat % period, rows, period)
    cycles, into = np.divmod(scale.edges, beat * period)
    room = np.diff(
        cycles[:, None] * beat + np.clip(into[:, None] - beat * np.arange(period), 0, beat), axis=0
    )
    counts = np.bincount(np.searchsorted(scale.edges, values, side="right") - 1, rows, len(room))
    # Each grouping of the beats is scaled to its rows, if that gains more nats than it has parameters.
    for group in groupings:
        trial, observed, gain = rhythm, np.bincount(group, seen), 0.0
        for _ in range(4):
            expected = np.bincount(group, counts / (room @ trial) @ room * trial)
            ratio = (observed + 0.3) / (expected + 0.3)
            trial, gain = trial * ratio[group], gain + observed @ np.log(ratio) - expected @ (ratio - 1)
        rhythm = trial if gain > len(observed) + 3 else rhythm
    if (rhythm == 1).all():
        return scale
    return replace(scale, beat=beat, rhythm=np.maximum(np.round(rhythm / rhythm.max(), 4), 1e-4))


def _smoothed(counts: Floats, room: Floats) -> Floats:
    """The counts without their noise, which draws would copy and which would betray the rows.

    It is the posterior mean over all ways to join neighbouring cells into flat blocks (Hutter, 2007), with
    Schwarz's criterion for a block's evidence. So it keeps edges and spikes, and is smooth elsewhere.
    """
    size, rows, below = len(counts), np.append(0, np.cumsum(counts)), np.append(0, np.cumsum(room))
    inside, widths = np.maximum(rows - rows[:, None], 1e-9), np.maximum(below - below[:, None], room.min())
    fits = inside * np.log(inside / widths) - (np.log1p(inside) + 1) / 2
    fits[np.tril_indices(size + 1)] = -np.inf
    # A flat block over the ever wider cells of a long tail would carry its mass outwards.
    fits[np.triu((rows > 0.997 * rows[-1]) | (rows[:, None] < 0.003 * rows[-1]), 2)] = -np.inf
    before, after = np.zeros(size + 1), np.zeros(size + 1)
    for end in range(1, size + 1):
        before[end] = np.logaddexp.reduce(before[:end] + fits[:end, end])
        after[-end - 1] = np.logaddexp.reduce(after[-end:] + fits[-end - 1, -end:])
    heights = np.exp(np.clip(before[:, None] + fits + after - before[-1], -700, 0)) * inside / widths
    # Cell i lies in the blocks that start at or before i, and end after it.
    return np.cumsum(np.cumsum(heights[:, ::-1], axis=1)[:, ::-1], axis=0).diagonal(1) * room
