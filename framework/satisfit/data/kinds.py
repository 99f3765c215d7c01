"""What the code of a `ColumnKind` receives and returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from satisfit.base.arrays import Rng


@dataclass(frozen=True)
class ColumnSample:
    """A column, for `recognise`."""

    name: str
    values: Sequence[str]
    """About 200 different cells from all over it, or all. None is blank, and dates are written 2024-01-31."""
    reads_as: Literal["text", "whole number", "number", "date"]
    distinct: int
    """The number of different cells in the whole column."""
    rows: float
    """The number of cells that are not blank."""

    def share(self, test: Callable[[str], object]) -> float:
        """The share of `values` that pass."""
        return sum(bool(test(value)) for value in self.values) / len(self.values)


@dataclass(frozen=True)
class Recognition:
    """That a column is of some kind. The kind with the highest `confidence` gets it.

    The built-in kinds give 1 for a check digit, 0.8 for other content, 0.6 for the column's name, and under
    0.5 for a guess, which is reported as one.
    """

    confidence: float = 1.0
    style: Mapping[str, Any] = field(default_factory=dict)
    """JSON data for `draw`, such as a language. It is saved in the model, so it must hold no real cell."""


@dataclass(frozen=True)
class StandInRequest:
    """A request for `count` made-up cells. Those that may be real or break a rule are asked for again."""

    count: int
    style: Mapping[str, Any]
    rng: Rng
    beside: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By the name of their kind, the cells that these rows have already, so that an email can suit a name."""
