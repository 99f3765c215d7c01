"""What every form of histogram has in common: a distribution over rows of grid cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from satisfit import EmptySetError, Floats, Ints, Rng, resample

Cells = NDArray[np.int16 | np.int32]
"""One cell index for each row and column of a `Grid`, or `MISSING`."""
CellSampler = Callable[[int, Rng], Cells]
Factors = dict[int, Floats]
"""For some discrete columns, a positive number for each level."""


class Density(Protocol):
    """A normalised distribution over `Cells`, with exact marginals and conditionals."""

    @property
    def parameters(self) -> int:
        """The number of values that were fitted."""

    def log_mass(self, cells: Cells) -> Floats:
        """Each row's log probability, empty cells summed out."""

    def sampler(self, given: Cells) -> CellSampler:
        """Draws that agree with the filled cells of the vector `given`, or `EmptySetError`."""

    def to_json(self) -> dict[str, Any]: ...


class Adjustable(Density, Protocol):
    def times(self, factors: Factors) -> "Adjustable":
        """The density of the same form in which each row is likelier by the product of its factors."""


@dataclass(frozen=True)
class Rows:
    """Training rows. A weight is a number of copies."""

    cells: Cells
    weights: Floats

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def columns(self) -> Cells:
        """The cells, column by column."""
        return np.ascontiguousarray(self.cells.T)

    def counts(self, sizes: Ints) -> list[Floats]:
        """For each column, the weight in each of its cells."""
        pairs = zip(self.columns, sizes.tolist(), strict=True)
        return [np.bincount(cells, self.weights, size).astype(np.float64) for cells, size in pairs]

    def at_most(self, limit: int, rng: Rng) -> "Rows":
        """These rows or, if they are over `limit`, that many draws from them, by weight."""
        if len(self) <= limit:
            return self
        order = rng.permutation(len(self))
        chosen, copies = np.unique(order[resample(self.weights[order], limit, rng)], return_counts=True)
        return Rows(self.cells[chosen], copies.astype(np.float64))


def log(values: NDArray[Any]) -> Floats:
    """The logarithm, with `-inf` for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum(logs: Floats, axis: int) -> Floats:
    """The logarithm of the sum of the exponentials."""
    top = np.maximum(logs.max(axis=axis, keepdims=True), -1e300)
    return log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def shares(logs: Floats) -> Floats:
    """Probabilities in proportion to `exp(logs)`."""
    if not np.isfinite(logs).any():
        raise EmptySetError("the histogram has no mass where it is asked to draw.")
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def pick(weights: Floats, rng: Rng) -> Ints:
    """One index for each row of `weights`, in proportion to them."""
    running = np.cumsum(weights, axis=1)
    return (running[:, :-1] <= rng.random((len(weights), 1)) * running[:, -1:]).sum(axis=1)


def positive(values: Any, length: int | None = None) -> Floats:
    """Read a vector of positive weights from JSON."""
    weights = np.array(values, np.float64)
    if weights.ndim != 1 or not len(weights) or length not in (None, len(weights)):
        raise ValueError("a list of weights has the wrong length")
    if not ((weights > 0).all() and np.isfinite(weights.sum())):
        raise ValueError("weights must be positive and finite")
    return weights


def indices(values: Any, limit: int | Ints) -> Ints:
    """Read an array of whole numbers from 0 to `limit - 1` from JSON."""
    array = np.array(values)
    if array.size and (array.dtype.kind not in "iu" or (array < 0).any() or (array >= limit).any()):
        raise ValueError("an index is out of range")
    return array.astype(np.int64)


def proportions(values: Any, length: int | None = None) -> Floats:
    """Read a vector of positive weights that sum to 1 from JSON."""
    weights = positive(values, length)
    if abs(weights.sum() - 1) > 1e-9:
        raise ValueError("the pieces' masses do not sum to 1")
    return weights
