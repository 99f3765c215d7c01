"""A picture of rows with numbers: each column alone, and the pairs that go together most."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from satisfit.base.arrays import Floats, Ints, Rng
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.exports.axes import Scale, is_scale, numbers_of, strongest_pairs
from satisfit.exports.bins import Bins, label

_COLUMNS, _PAIRS, _ACROSS, _LEVELS, _DOTS = 20, 8, 4, 8, 1500
_COLOUR, _PANEL = "#3b6ea5", (3.1, 2.1)


def draw_profile(table: Table, columns: Sequence[Column], figure: Figure, rng: Rng) -> int:
    """Returns how many of the columns it showed. Numbers come first if there are too many."""
    favoured = sorted(columns, key=lambda column: not column.numeric)[:_COLUMNS]
    shown = [column for column in columns if column in favoured]
    pairs = strongest_pairs(table, shown, _PAIRS if len(shown) > _ACROSS else _ACROSS)
    across = min(_ACROSS, max(len(shown), len(pairs)))
    heights = [math.ceil(len(panels) / across) for panels in (shown, pairs) if panels]
    figure.set_size_inches(
        max(6, _PANEL[0] * across), _PANEL[1] * (sum(heights) + 0.3 * len(pairs) / across) + 1
    )
    ratios = [height * (1 + 0.3 * place) for place, height in enumerate(heights)]
    parts = figure.subfigures(len(heights), 1, height_ratios=ratios, squeeze=False).ravel()
    for place, column in enumerate(shown, 1):
        _alone(parts[0].add_subplot(heights[0], across, place), table, column)
    for place, pair in enumerate(pairs, 1):
        axes = parts[1].add_subplot(heights[1], across, place)
        spots = [_spots(axes, along, table, own, rng) for along, own in zip("xy", pair, strict=True)]
        axes.plot(*(own[:_DOTS] for own in spots), ".", color=_COLOUR, alpha=0.3, markersize=3)
        axes.tick_params(labelsize=7)
    if pairs:
        parts[1].suptitle("What goes together most", fontsize=10)
    return len(shown)


def _commonest(table: Table, column: Column) -> Ints:
    counts = np.bincount(table.cells(column.name), minlength=len(column.levels))
    return np.sort(np.argsort(-counts, kind="stable")[:_LEVELS])


def _scale(axes: Axes, along: str, table: Table, column: Column) -> Scale:
    """Set up an axis that runs from 0 to 1, with the column's own values as its ticks."""
    scale = Scale.of(column, table, 30)
    places, texts = zip(*(scale.ticks(32) if along == "x" else scale.ticks(10, flat=False)), strict=True)
    getattr(axes, f"{along}axis").set_ticks(places, texts)
    getattr(axes, f"set_{along}lim")(0, 1)
    return scale


def _alone(axes: Axes, table: Table, column: Column) -> None:
    title = label(column.name)
    if is_scale(column, _LEVELS):
        scale = _scale(axes, "x", table, column)
        blank, *shares = np.bincount(scale(table) + 1, minlength=len(scale) + 1) / len(table)
        title += " (log scale)" * scale.logarithmic + f" ({blank:.1%} blank)" * bool(blank)
        axes.stairs(shares, np.linspace(0, 1, len(scale) + 1), fill=True, color=_COLOUR)
        axes.set_ylim(bottom=0)
        axes.set_yticks([])
    else:
        codes = _commonest(table, column)
        title += f" ({len(codes)} of {len(column.levels):,} values)" * (len(codes) < len(column.levels))
        axes.barh(range(len(codes)), Bins.of(column, table, 0).shares(table)[codes], color=_COLOUR)
        axes.set_yticks(range(len(codes)), [label(column.levels[code], 16) or "(blank)" for code in codes])
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.invert_yaxis()
    axes.set_title(title, fontsize=9)
    axes.tick_params(labelsize=7)


def _spots(axes: Axes, along: str, table: Table, column: Column, rng: Rng) -> Floats:
    """Each row's place along the axis. Blanks, far tails and rare values are NaN."""
    axis = getattr(axes, f"{along}axis")
    axis.set_label_text(label(column.name), fontsize=8)
    if is_scale(column, _LEVELS):
        scale, numbers = _scale(axes, along, table, column), numbers_of(table, column)
        return scale.shares(np.where((scale.low <= numbers) & (numbers <= scale.high), numbers, np.nan))
    codes, places = _commonest(table, column), np.full(len(column.levels), np.nan)
    places[codes] = range(len(codes))
    names = [label(column.levels[code], 16) or "(blank)" for code in codes]
    crowded = along == "x" and len(names) * max(map(len, names)) > 30
    axis.set_ticks(range(len(codes)), names, rotation=90 * crowded)
    return places[table.cells(column.name)] + rng.uniform(-0.3, 0.3, len(table))
