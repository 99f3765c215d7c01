"""What the code of a `ColumnKind` receives and returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import Any, Literal

from satisfit.base.arrays import Rng

ReadsAs = Literal["text", "whole number", "number", "date"]


@dataclass(frozen=True)
class ColumnSample:
    """A column, for `recognise`."""

    name: str
    values: Sequence[str]
    """Different cells from all over it, at most 1,000 and no blank. Dates are written as 2024-01-31."""
    reads_as: ReadsAs
    distinct: int
    """The number of different cells in the whole column."""
    rows: float
    """The number of cells that are not blank."""
    beside: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By kind, the style of the columns on either side. Labels of no kind get a second look with these."""

    def mostly(self, test: Callable[[str], object], share: float = 0.9) -> bool:
        """Whether that share of the `values` pass. It stops as soon as too many have failed."""
        allowed = int(len(self.values) * (1 - share) + 1e-9)
        return next(islice(filterfalse(test, self.values), allowed, None), None) is None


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
    attempt: int = 0
    """How often these cells have been refused. A short list of names may have run out."""
