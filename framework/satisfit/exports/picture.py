"""`show --plot`: a class's own picture, or else what its draws look like."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from satisfit.base.arrays import Floats, Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.plotting import figure_file
from satisfit.base.seeds import stream
from satisfit.conditions import Value, values
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.distributions.fitted import Fitted
from satisfit.exports.axes import Scale
from satisfit.exports.bins import Labels, is_scale, label, strongest_pairs

_DRAWS, _MOST_CELLS = 4000, 20_000_000
"""Enough for smooth charts; fewer where rows are wide."""
_SHOWN, _COLUMNS, _PAIRS, _ACROSS, _DOTS = 30, 20, 8, 4, 1500
"""What one figure has room for."""
_COLOUR, _PANEL = "#3b6ea5", (3.1, 2.1)


def draw_model(model: Fitted, path: StrPath | None, columns: Sequence[str]) -> Figure:
    """The figure, saved to `path` if there is one."""
    known = [column.name for column in model.schema.modelled if columns or not column.private]
    columns = [columns] if isinstance(columns, str) else columns
    chosen = [name for entry in columns for name in ([entry] if entry in known else entry.split(","))]
    for name in chosen:
        if name not in known:
            raise SatisfitError(f"there is no column '{name}' to plot. The columns: {', '.join(known[:40])}.")
    if not model.schema.modelled:
        raise SatisfitError(
            "a model of keys and text alone has nothing to plot. `satisfit show MODEL` prints it."
        )
    if not known:
        raise SatisfitError("every column is private, so none is plotted. Name those that you want to see.")
    shown = [model.schema.column(name) for name in dict.fromkeys(chosen or known)]
    numbers = any(column.numeric for column in shown)
    with figure_file(path, (10, 6)) as figure:
        # No one chart shows many columns of numbers, whatever the class.
        if (numbers and len(shown) > 2) or not model.distribution.plot(figure, chosen):
            if numbers:
                _draw_numbers(model, figure, shown)
            else:
                _draw_bits(model, figure, chosen)
    return figure


def _draw_bits(model: Fitted, figure: Figure, columns: Sequence[str]) -> None:
    """How often each value is drawn and which go together, for the bits that the rule bears on most."""
    names, space = model.schema.names, model.schema.space
    count = min(_DRAWS, _MOST_CELLS // (space.n + 1) + 100)
    bits = model.distribution.sampler()(count, stream(0, "plot")).bits()
    shares = bits.mean(axis=0)
    pool = np.array([bit for bit in range(space.n) if not columns or names.columns[bit] in columns], int)
    if not len(pool):
        raise SatisfitError("there is nothing to plot: these columns have no values that vary.")
    interest = np.abs(shares - space.probabilities)[pool] * (shares[pool] % 1 > 0)
    shown = np.sort(pool[np.argsort(-interest, kind="stable")[:_SHOWN]])
    labels = [label(names.variable(bit)) for bit in shown]
    centred = bits[:, shown] - shares[shown]
    centred /= np.maximum(centred.std(axis=0), 1e-9)
    correlation = centred.T @ centred / len(bits)
    np.fill_diagonal(correlation, 0)

    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2))
    places = np.arange(len(shown))
    left.barh(places, shares[shown], color=_COLOUR)
    left.plot(space.probabilities[shown], places, "|", color="black", label="with no rule")
    left.set(xlim=(0, 1), xlabel="share of draws", title="How often")
    left.set_yticks(places, labels, fontsize=8)
    figure.legend(loc="outside lower left", frameon=False)
    limit = max(0.1, float(np.abs(correlation).max()))
    image = right.imshow(correlation, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    right.set_xticks(places, labels, rotation=90, fontsize=8)
    right.set_title("What goes together")
    figure.colorbar(image, ax=right, label="correlation")
    figure.suptitle(
        f"{len(bits):,} draws from the {model.concept_class} model ({len(shown)} of {space.n:,} values)"
    )


def _draw_numbers(model: Fitted, figure: Figure, columns: Sequence[Column]) -> None:
    """Each column alone, and the pairs that go together most. Of too many columns, numbers come first."""
    table = model.distribution.sampler()(_DRAWS, rng := stream(0, "plot"))
    favoured = sorted(columns, key=lambda column: not column.numeric)[:_COLUMNS]
    shown = [column for column in columns if column in favoured]
    pairs = strongest_pairs(table, shown, _PAIRS if len(shown) > _ACROSS else _ACROSS)
    across = min(_ACROSS, max(len(shown), len(pairs)))
    heights = [math.ceil(len(panels) / across) for panels in (shown, pairs) if panels]
    panels_down = sum(heights) + 0.3 * len(pairs) / across
    figure.set_size_inches(max(6, _PANEL[0] * across), _PANEL[1] * panels_down + 1)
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
    some = f" ({len(shown)} of {len(columns):,} columns)" * (len(shown) < len(columns))
    figure.suptitle(f"{_DRAWS:,} draws from the {model.concept_class} model{some}")


def _scale(axes: Axes, along: str, table: Table, column: Column) -> Scale:
    """Set up an axis that runs from 0 to 1, with the column's own values as its ticks."""
    scale = Scale.of(column, table)
    places, texts = zip(*(scale.ticks(32) if along == "x" else scale.ticks(10, flat=False)), strict=True)
    getattr(axes, f"{along}axis").set_ticks(places, texts)
    getattr(axes, f"set_{along}lim")(0, 1)
    return scale


def _alone(axes: Axes, table: Table, column: Column) -> None:
    title = label(column.name)
    if is_scale(column):
        scale = _scale(axes, "x", table, column)
        title += scale.remarks(table)
        axes.stairs(scale.shares(table)[:-1], np.linspace(0, 1, len(scale) + 1), fill=True, color=_COLOUR)
        axes.set(ylim=(0, None), yticks=[])
    else:
        labels = Labels.of(column, table)
        axes.barh(range(len(labels)), labels.shares(table)[:-1], color=_COLOUR)
        axes.set_yticks(range(len(labels)), [label(name, 16) for name in labels.names])
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.invert_yaxis()
    axes.set_title(title, fontsize=9)
    axes.tick_params(labelsize=7)


def _spots(axes: Axes, along: str, table: Table, column: Column, rng: Rng) -> Floats:
    """Each row's place along the axis. Blank numbers and far tails are NaN."""
    axis = getattr(axes, f"{along}axis")
    axis.set_label_text(label(column.name), fontsize=8)
    if is_scale(column):
        scale, numbers = _scale(axes, along, table, column), values(Value(column.name), table)
        return scale.along(np.where((scale.low <= numbers) & (numbers <= scale.high), numbers, np.nan))
    labels = Labels.of(column, table)
    names = [label(name, 16) for name in labels.names]
    crowded = along == "x" and len(names) * max(map(len, names)) > 30
    axis.set_ticks(range(len(names)), names, rotation=90 * crowded)
    return labels(table) + rng.uniform(-0.3, 0.3, len(table))
