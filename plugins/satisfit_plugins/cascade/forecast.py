"""What later columns see of an earlier one, and formulas on that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from satisfit import Floats
from satisfit_plugins.cascade.margin import Margin
from satisfit_plugins.cascade.mixture import normal_scores
from satisfit_plugins.cascade.network import Array


@dataclass(frozen=True)
class Shown:
    """One column of some rows."""

    entries: Array
    levels: int
    """0 for a numeric column."""
    numbers: Floats
    """With the median in the place of a blank."""
    scores: Floats
    """Normal scores, with 0 for a blank."""
    signals: Array
    """A line for each input that it offers to networks."""

    def __getitem__(self, rows: slice | Array) -> "Shown":
        """Without the signals."""
        return Shown(
            self.entries[rows], self.levels, self.numbers[rows], self.scores[rows], self.signals[:0, rows]
        )

    def measured(self, scale: float | None) -> Floats:
        """With None, the scores. With 0, the numbers. Else about their logarithms, down to that scale."""
        if scale is None:
            return self.scores
        return np.arcsinh(self.numbers / scale) if scale else self.numbers


@dataclass(frozen=True)
class Forecast:
    """A column, `measured` by `scale`, as a weighted sum of earlier ones. A term is (name, scale, weight)."""

    terms: tuple[tuple[str, float | None, float], ...]
    scale: float | None = 0.0
    constant: float = 0.0
    error: float = 1.0
    """The usual one, in normal scores."""
    effects: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """For discrete columns, what each level adds: a destination's flying time, or an hour's demand."""

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        terms, scale, constant, error, effects = data
        effects = tuple((name, tuple(map(float, own))) for name, own in effects)
        return cls(tuple(map(tuple, terms)), scale, float(constant), float(error), effects)

    @property
    def sources(self) -> list[str]:
        return [name for name, _ in self.effects] + [name for name, _, _ in self.terms]

    def total(self, shown: Mapping[str, Shown], rows: int) -> Floats:
        total = np.full(rows, self.constant)
        for name, scale, weight in self.terms:
            total += weight * shown[name].measured(scale)
        for name, effects in self.effects:
            total += np.array(effects)[shown[name].entries]
        return total

    def scores(self, margin: Margin, shown: Mapping[str, Shown], rows: int) -> Floats:
        """The normal scores that it foretells for the column of this margin."""
        total = self.total(shown, rows)
        if self.scale is None:
            return total
        return normal_scores(
            margin.place(self.scale * np.sinh(total.clip(-200, 200)) if self.scale else total)
        )
