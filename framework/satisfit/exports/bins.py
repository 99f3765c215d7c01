"""A column's values in a few bins, and the pairs of columns that are worth a chart."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from satisfit.base.arrays import Floats, Ints
from satisfit.base.text import printable
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table

FEW_BINS = 8
"""So many labels fit along the side of a small chart."""
_FAINT = 0.004
"""Less shared information than this, as a share of a column's own, does not show in a chart."""


def label(text: str, most: int = 32) -> str:
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def spelt(column: Column, value: float) -> str:
    rough = (column.precision is None or column.precision > 4) and not column.unit
    return column.spell(float(f"{value:.4g}") if rough else round(value, column.precision or 0))


def is_scale(column: Column, most_levels: int = FEW_BINS) -> bool:
    """Whether it is better shown along a scale of numbers than by its labels."""
    return column.numeric or (bool(column.values) and len(column.levels) > most_levels)


@dataclass(frozen=True)
class Bins(ABC):
    column: Column

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __call__(self, table: Table) -> Ints:
        """The bin of each row. A blank number comes after the last."""

    def shares(self, table: Table) -> Floats:
        """Of the rows, in each bin and then among the blank numbers."""
        return np.bincount(self(table), table.weights, len(self) + 1) / table.total


@dataclass(frozen=True)
class Labels(Bins):
    """The levels in their own order or, if there are too many, the commonest and one bin for the others."""

    codes: Ints

    @classmethod
    def of(cls, column: Column, table: Table, most: int = FEW_BINS) -> "Labels":
        counts = np.bincount(table.cells(column.name), minlength=len(column.levels))
        if len(counts) <= most:
            return cls(column, np.arange(len(counts)))
        return cls(column, np.argsort(-counts, kind="stable")[: most - 1])

    def __len__(self) -> int:
        return len(self.codes) + (len(self.codes) < len(self.column.levels))

    def __call__(self, table: Table) -> Ints:
        places = np.full(len(self.column.levels), len(self.codes))
        places[self.codes] = np.arange(len(self.codes))
        return places[table.cells(self.column.name)]

    @property
    def names(self) -> list[str]:
        others = len(self.column.levels) - len(self.codes)
        own = [self.column.levels[code] or "(blank)" for code in self.codes]
        return own + [f"({others:,} others)"] * (others > 0)

    def phrase(self, place: int) -> str:
        name, level = printable(self.column.name), self.column.levels[self.codes[place]]
        if self.column.kind == "boolean":
            return name if place else f"not {name}"
        return f"{name}={printable(level)}" if level else f"{name} is blank"


@dataclass(frozen=True)
class Quantiles(Bins):
    """A few intervals that are equally full."""

    edges: Floats

    @classmethod
    def of(cls, column: Column, table: Table) -> "Quantiles":
        numbers = (cells := table.cells(column.name))[np.isfinite(cells)]
        cuts = np.arange(1, FEW_BINS) / FEW_BINS
        return cls(column, np.unique(np.quantile(numbers, cuts, method="lower")) if len(numbers) else numbers)

    def __len__(self) -> int:
        return len(self.edges) + 1

    def __call__(self, table: Table) -> Ints:
        cells = table.cells(self.column.name)
        return np.where(cells == BLANK, len(self), np.searchsorted(self.edges, cells))

    def phrase(self, place: int) -> str:
        name = printable(self.column.name)
        if place == len(self):
            return f"{name} is blank"
        above = f"{spelt(self.column, self.edges[place - 1])} < " if place else ""
        below = f" <= {spelt(self.column, self.edges[place])}" if place < len(self.edges) else ""
        return above + name + below


def _information(one: Ints, other: Ints) -> float:
    """Mutual information, less its bias, as a share of the larger entropy."""

    def entropy(codes: Ints) -> float:
        shares = np.unique(codes, return_counts=True)[1] / len(codes)
        return float(-shares @ np.log(shares) + (len(shares) - 1) / len(codes))

    alone = entropy(one), entropy(other)
    return (sum(alone) - entropy(one * (other.max() + 1) + other)) / (max(alone) or 1)


def strongest_pairs(table: Table, columns: Sequence[Column], most: int) -> list[tuple[Column, Column]]:
    """As a small chart would show it, with a number first. Each use of a column counts against its next."""
    codes = {own.name: (Quantiles if own.numeric else Labels).of(own, table)(table) for own in columns}
    pairs = [(b, a) if is_scale(b) > is_scale(a) else (a, b) for a, b in combinations(columns, 2)]
    strengths = np.array([_information(codes[a.name], codes[b.name]) for a, b in pairs])
    strengths[strengths < _FAINT] = 0
    chosen: list[tuple[Column, Column]] = []
    while strengths.any() and len(chosen) < most:
        chosen.append(best := pairs[place := int(strengths.argmax())])
        strengths[[a in best or b in best for a, b in pairs]] /= 2
        strengths[place] = 0
    return chosen
