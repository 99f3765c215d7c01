"""`show --plot`: a class's own picture, or else what its draws look like."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.plotting import figure_file
from satisfit.base.seeds import stream
from satisfit.distributions.fitted import Fitted
from satisfit.exports.bins import label
from satisfit.exports.profile import draw_profile

_DRAWS, _SHOWN = 4000, 30


def draw_model(model: Fitted, path: StrPath | None, columns: Sequence[str]) -> Figure:
    """The figure, saved to `path` if there is one."""
    known = [column.name for column in model.schema.modelled if columns or not column.private]
    columns = [columns] if isinstance(columns, str) else columns
    chosen = [name for entry in columns for name in ([entry] if entry in known else entry.split(","))]
    for name in chosen:
        if name not in known:
            raise SatisfitError(f"there is no column '{name}' to plot. The columns: {', '.join(known[:40])}.")
    if not known:
        raise SatisfitError("every column is private, so none is plotted. Name those that you want to see.")
    shown = [model.schema.column(name) for name in dict.fromkeys(chosen or known)]
    numbers = any(column.numeric for column in shown)
    with figure_file(path, (10, 6)) as figure:
        # No one chart shows many columns of numbers, whatever the class.
        if (numbers and len(shown) > 2) or not model.distribution.plot(figure, chosen):
            if numbers:
                rng = stream(0, "plot")
                count = draw_profile(model.distribution.sampler()(_DRAWS, rng), shown, figure, rng)
                some = f" ({count} of {len(shown):,} columns)" * (count < len(shown))
                figure.suptitle(f"{_DRAWS:,} draws from the {model.concept_class} model{some}")
            else:
                _draw_draws(model, figure, chosen)
    return figure


def _draw_draws(model: Fitted, figure: Figure, columns: Sequence[str]) -> None:
    """How often each value is drawn and which go together, for the bits that the rule bears on most."""
    names, space = model.schema.names, model.schema.space
    bits = model.distribution.sampler()(
        min(_DRAWS, 20_000_000 // (space.n + 1) + 100), stream(0, "plot")
    ).bits()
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
    left.barh(places, shares[shown], color="#3b6ea5")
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
