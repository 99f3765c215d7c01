"""A histogram in the user's column names."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import compress

import numpy as np

from satisfit import Bools, Column, printable
from satisfit.conditions import Among, Blank, Not, Number, Truth, Value, to_text
from satisfit.distributions.binning import blank_number

from .densities.axis import Axis
from .densities.blend import Blend, Points
from .densities.density import Density
from .densities.flat import Flat, log_volume, runs
from .densities.grid import Grid
from .densities.restricted import Restricted
from .densities.tilted import Tilted
from .densities.trees import Trees

_MOST_PIECES_SHOWN, _MOST_LINKS_SHOWN = 64, 8
"""A screen, and a line."""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _number(value: float, column: Column) -> str:
    return to_text(Number(Decimal(f"{value:.15g}"), column.unit)) if column.unit else f"{value:.15g}"


def _first_filled(column: Column, axis: Axis) -> int:
    """The first cell above the number that stands for a blank, and above the gap that follows it."""
    if not (blank := blank_number(column)) >= axis.edges[0]:
        return 0
    return min(int(axis.locate(np.array([blank]))[0]) + 2, len(axis.extents) - 1)


def _side(grid: Grid, column: int, held: Bools) -> str:
    """That the column's value lies in one of the held cells."""
    about = grid.columns[column]
    if about.kind == "boolean":
        return to_text(Truth(about.name) if held[1] else Not(Truth(about.name)))
    if about.discrete:
        negated = held.sum() > len(held) / 2
        among = Among(about.name, tuple(compress(about.levels, held != negated)))
        return to_text(Not(among) if negated else among)
    first = _first_filled(about, axis := grid.axes[column - grid.discrete])
    parts = [to_text(Blank(about.name))] * bool(first and held[: max(1, first - 1)].any())
    parts += [
        _interval(about, axis, first, first + start, first + stop) for start, stop in runs(held[first:])
    ]
    return f"({' or '.join(parts)})" if len(parts) > 1 else "".join(parts) or "nothing"


def _interval(about: Column, axis: Axis, first: int, start: int, stop: int) -> str:
    name = to_text(Value(about.name))
    if (start, stop) == (first, len(axis.extents)):
        return f"{name} is not blank"
    low, high = axis.edges[start], axis.edges[stop]
    last = high - 1 if axis.integer else axis.edges[stop - 1] if axis.ties[stop - 1] else None
    if last == low:
        return f"{name} = {_number(low, about)}"
    after_atom = bool(start and axis.atoms[start - 1])
    bound = _number(axis.edges[start - 1] if after_atom else low, about)
    upper = f"{name} < {_number(high, about)}" if last is None else f"{name} <= {_number(last, about)}"
    if stop == len(axis.extents):
        return f"{name} {'>' if after_atom else '>='} {bound}"
    return f"{bound} {'<' if after_atom else '<='} {upper}" if start > first else upper


def _flat(flat: Flat) -> Iterator[str]:
    grid = flat.grid
    yield f"a flat histogram of {_counted(len(flat.boxes), 'piece')} (height 1 is an even spread):"
    yield "   mass    height  piece"
    for box, mass in zip(flat.boxes[:_MOST_PIECES_SHOWN], flat.masses, strict=False):
        height = np.log(mass) - log_volume(box, grid)
        sides = " and ".join(_side(grid, column, box[column]) for column in sorted(box))
        yield f"{mass:7.2%} {np.exp(min(height, 700)):9.3g}  {sides or 'everything'}"
    if len(rest := flat.masses[_MOST_PIECES_SHOWN:]):
        yield f"{rest.sum():7.2%} {'':9}  {_counted(len(rest), 'smaller piece')}"
    if flat.factors:
        names = ", ".join(printable(grid.columns[column].name) for column in sorted(flat.factors))
        yield f"within a piece, these have their values' own weights: {names}"
    spans: dict[str, list[str]] = {}
    for about, axis in zip(grid.schema.numeric, grid.axes, strict=True):
        ends = axis.edges[_first_filled(about, axis)], axis.edges[-1] - axis.step
        low, high = (_number(end, about) for end in ends)
        spans.setdefault(low if low == high else f"{low} to {high}", []).append(printable(about.name))
    for span, own in spans.items():
        yield f"range of {'every number' if 1 < len(own) == len(grid.axes) else ', '.join(own)}: {span}"


def links(members: list[Trees], grid: Grid) -> list[tuple[int, int]]:
    """The pairs of columns that the pieces tie together most often, the commonest first."""
    masses: dict[tuple[int, int], float] = defaultdict(float)
    for trees in members:
        for place, variable in enumerate(trees.variables):
            first, *others = variable.columns.tolist()
            shares = np.bincount(trees.parents[:, place], trees.masses, len(trees.variables) + 1)[:-1]
            tied = [(int(trees.variables[p].columns[0]), shares[p]) for p in np.flatnonzero(shares).tolist()]
            for other, mass in tied + [(other, 1.0) for other in others]:
                masses[min(first, other), max(first, other)] += mass
    return sorted(masses, key=lambda pair: -masses[pair])


def _headline(pieces: int, partitions: int, carried: str) -> str:
    mixed = f" in {partitions} mixed partitions" if partitions > 1 else ""
    return f"a histogram of {_counted(pieces, 'piece')}{mixed}, {'each ' * (pieces > 1)}with {carried}"


def _trees(members: list[Trees], grid: Grid) -> Iterator[str]:
    pieces, pairs = sum(len(trees.masses) for trees in members), links(members, grid)
    yield _headline(pieces, len(members), "a Chow-Liu tree" if pairs else "its own column frequencies")
    if pairs:
        names = [printable(column.name) for column in grid.columns]
        yield "most often linked: " + ", ".join(
            f"{names[a]} ~ {names[b]}" for a, b in pairs[:_MOST_LINKS_SHOWN]
        )


def lines(density: Density, grid: Grid) -> Iterator[str]:
    """Flat pieces one by one; anything richer in summary."""
    match density:
        case Flat():
            yield from _flat(density)
        case Tilted():
            yield _headline(len(density.masses), 1, "its own column weights")
        case Restricted():
            yield from lines(density.inner, grid)
            if density.normaliser.error:
                yield density.normaliser.describe()
        case Blend(members=[rest, Points() as points]):
            yield from lines(rest, grid)
            recurring = _counted(len(points.masses), "recurring row")
            yield f"besides, {density.weights[1]:.1%} of the mass is on {recurring} of the table"
        case Blend():
            yield from _trees([member for member in density.members if isinstance(member, Trees)], grid)
