"""A histogram's marginal density over two columns, with the borders of its flat pieces."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.axis import Axis as ChartAxis
from matplotlib.axis import XAxis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from satisfit import Floats, SatisfitError, printable

from .densities.axis import Axis
from .densities.blend import Blend
from .densities.density import Density
from .densities.flat import Flat, runs
from .densities.grid import Grid
from .densities.restricted import Restricted
from .densities.trees import Trees
from .wording import links

_DRAWS, _DRAWN_CELLS = 200_000, 20_000_000
"""Enough for a smooth picture, within a second."""
_ATOM_WIDTH, _MOST_LABELS = 0.015, 30
"""What can still be seen on an axis: the narrowest share of it, and the most ticks."""


@dataclass(frozen=True)
class _Side:
    """One column on the page: where its cells lie, and how large each counts for a density."""

    grid: Grid
    column: int

    @property
    def _axis(self) -> Axis | None:
        return self.grid.axes[self.column - self.grid.discrete] if self.column >= self.grid.discrete else None

    @property
    def edges(self) -> Floats:
        """An atom has no width, so it is drawn as a narrow band."""
        if (axis := self._axis) is None:
            return np.arange(self.grid.sizes[self.column] + 1) - 0.5
        edges = axis.edges - axis.integer / 2
        band = _ATOM_WIDTH * (edges[-1] - edges[0] if len(edges) > 2 else 1)
        for cell in np.flatnonzero(axis.atoms):
            room = (edges[cell + 2] - edges[cell]) / 2 if cell + 2 < len(edges) else band
            edges[cell + 1] = edges[cell] + min(band, room)
        return edges

    def label(self, axis: ChartAxis) -> None:
        about = self.grid.columns[self.column]
        axis.set_label_text(printable(about.name))
        if about.kind == "integer":
            axis.set_major_locator(MaxNLocator(integer=True))
        elif not about.numeric:
            codes = range(0, len(about.levels), -(-len(about.levels) // _MOST_LABELS))
            slant = 30 if isinstance(axis, XAxis) and len(codes) > 6 else 0
            axis.set_ticks(codes, [printable(about.levels[code])[:24] for code in codes], rotation=slant)


def _leaves(density: Density) -> list[Density]:
    """The densities that hold the pieces."""
    if isinstance(density, Blend):
        return [part for member in density.members for part in _leaves(member)]
    return _leaves(density.inner) if isinstance(density, Restricted) else [density]


def _chosen(density: Density, grid: Grid, names: Sequence[str]) -> list[int]:
    """The named columns, then those that the pieces split or link most, numbers before others."""
    places = {column.name: place for place, column in enumerate(grid.columns)}
    if unknown := [name for name in names if name not in places]:
        raise SatisfitError(
            f"the model has no column {unknown[0]!r} to plot. Its columns: {', '.join(places)}."
        )
    if len(names) > 2 or len(set(names)) < len(names):
        raise SatisfitError("a histogram is plotted over two different columns. Name one or two.")
    parts = _leaves(density)
    splits = Counter(
        column for part in parts if isinstance(part, Flat) for box in part.boxes for column in box
    )
    linked = [column for pair in links([p for p in parts if isinstance(p, Trees)], grid) for column in pair]
    draws = density.sampler(grid.unknown())(2000, np.random.default_rng(0))
    varied = np.argsort(-draws.std(axis=0), kind="stable").tolist()
    others = sorted([*linked, *varied], key=lambda column: column < grid.discrete)
    ranked = [*(places[name] for name in names), *(column for column, _ in splits.most_common()), *others]
    return list(dict.fromkeys(ranked))[:2]


def _masses(density: Density, grid: Grid, columns: list[int]) -> Floats:
    """The marginal over these columns: exact for flat pieces, and from draws for the others."""
    shape = grid.sizes[columns]
    if isinstance(density, Flat) and shape.prod() * len(grid.sizes) <= _DRAWN_CELLS:
        cells = np.tile(grid.unknown(), (shape.prod(), 1))
        cells[:, columns] = np.indices(shape.tolist()).reshape(len(shape), -1).T
        return np.exp(density.log_mass(cells)).reshape(shape)
    count = min(_DRAWS, _DRAWN_CELLS // len(grid.sizes))
    draws = density.sampler(grid.unknown())(count, np.random.default_rng(0))[:, columns]
    return np.bincount(np.ravel_multi_index(draws.T, shape), minlength=shape.prod()).reshape(shape) / count


def plot(density: Density, grid: Grid, figure: Figure, names: Sequence[str]) -> None:
    columns = _chosen(density, grid, names)
    sides, masses = [_Side(grid, column) for column in columns], _masses(density, grid, columns)
    axes = figure.subplots()
    sides[0].label(axes.xaxis)
    flat = next((part for part in _leaves(density) if isinstance(part, Flat)), None)
    title = f"{len(flat.boxes):,} flat piece{'s' * (len(flat.boxes) > 1)}" if flat else "Mixed pieces"
    standing = "" if isinstance(density, Flat) else ", from draws"
    quantity = "density" if max(columns) >= grid.discrete else "probability"
    axes.set_title(f"{title}: marginal {quantity}{standing}")
    if len(sides) == 1:
        axes.stairs(masses / np.diff(sides[0].edges), sides[0].edges, fill=True)
        axes.set_ylabel(quantity)
        return

    sides[1].label(axes.yaxis)
    across, up = sides[0].edges, sides[1].edges
    heights = masses / np.outer(np.diff(across), np.diff(up))
    mesh = axes.pcolormesh(across, up, heights.T, cmap="Blues", norm=PowerNorm(0.5, vmin=0))
    figure.colorbar(mesh, label=quantity)
    for box in flat.boxes if flat else ():
        spans = [runs(box.get(column, np.ones(grid.sizes[column], bool))) for column in columns]
        for (left, right), (bottom, top) in product(*spans):
            size = across[right] - across[left], up[top] - up[bottom]
            axes.add_patch(Rectangle((across[left], up[bottom]), *size, fill=False, color="0.15", lw=0.8))
