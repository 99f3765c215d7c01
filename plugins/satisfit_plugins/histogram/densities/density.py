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
_NARROW = 12
"""Up to so many weights, comparing with each is quicker than a binary search."""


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


def peak(logs: Floats, axis: int = 0) -> Floats:
    """The greatest, but finite, so that it can be subtracted."""
    return np.maximum(logs.max(axis=axis), -1e300)


def log_sum(logs: Floats, axis: int) -> Floats:
    """The logarithm of the sum of the exponentials. Numpy's is slower, and scipy's slow to import."""
    top = peak(logs, axis)
    return log(np.exp(logs - np.expand_dims(top, axis)).sum(axis=axis)) + top


def shares(logs: Floats) -> Floats:
    """Probabilities in proportion to `exp(logs)`."""
    if not np.isfinite(logs).any():
        raise EmptySetError("the histogram has no mass where it is asked to draw.")
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def pick(weights: Floats, lines: Ints, rng: Rng) -> Ints:
    """For each of `lines`, a place in that line of `weights`, drawn in proportion to them."""
    running, width = np.cumsum(weights, axis=1), weights.shape[1]
    running /= np.where(running[:, -1:] > 0, running[:, -1:], 1)
    chances = rng.random(len(lines))
    if width <= _NARROW:
        return (running.T[:-1].take(lines, axis=1) <= chances).sum(axis=0)
    # Line i rises from i to i + 1, so one search serves them all. Rounding must not reach the next line.
    rising = (running + np.arange(len(running))[:, None]).ravel()
    return np.searchsorted(rising, lines + chances * (1 - 1e-9), side="right") - lines * width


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
