"""Array types, and the bit convention.

A row is a vector of `uint8` zeros and ones. The papers' +1 is 1 and their -1 is 0, for inputs and for
a concept's value alike: 1, +1 and `True` all mean "set" or "valid".
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Rng = np.random.Generator

BATCH_CELLS = 1 << 22
"""Enough cells to hide the cost of a call into numpy, in a few megabytes."""
CACHE_CELLS = 1 << 18
"""A block of this many cells is transposed within the processor's cache."""


def cube(n: int) -> Bits:
    """List all `2**n` rows. Bit `i` of row `r` is bit `i` of the number `r`."""
    numbers = np.arange(1 << n, dtype="<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(numbers, axis=1, count=n, bitorder="little")


def batches(rows: int, width: int, cells: int = BATCH_CELLS) -> Iterator[slice]:
    """Cut `rows` rows of `width` cells into slices of about `cells` cells, so that memory stays flat."""
    step = max(1, cells // max(1, width))
    for start in range(0, rows, step):
        yield slice(start, min(rows, start + step))


def resample(weights: Floats, count: int, rng: Rng) -> Ints:
    """`count` places in rising order, each as often as its share of the weights says, to within one."""
    running = np.cumsum(weights)
    ticks = (np.arange(count) + rng.random()) * (running[-1] / count)
    return np.searchsorted(running, ticks, side="right").clip(max=len(weights) - 1)


def row_keys(rows: NDArray[np.generic]) -> NDArray[np.void]:
    """View each row as one opaque value, for `np.unique`, `np.isin` and sets."""
    if rows.shape[1] == 0:
        rows = np.zeros((len(rows), 1), np.uint8)
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """`np.unique` with its inverse. Whole numbers or cents in a short range are counted, and need no sort."""
    if len(values) < CACHE_CELLS // 8 or values.dtype.kind not in "if":
        return np.unique(values, return_inverse=True)
    low, high = float(values.min()), float(values.max())
    for scale in (1, 100) if values.dtype == np.float64 else (1,):
        if max(-low, high) < 2**40 and (high - low) * scale < 4 * len(values):
            steps = (
                np.rint(values * scale).astype(np.int64)
                if values.dtype.kind == "f"
                else values.astype(np.int64)
            )
            if values.dtype.kind == "i" or np.array_equal(steps / scale, values):
                steps -= (first := round(low * scale))
                used = np.zeros(round(high * scale) - first + 1, bool)
                used[steps] = True
                found = ((np.flatnonzero(used) + first) / scale).astype(values.dtype)
                return found, (np.cumsum(used, dtype=np.int32) - 1).take(steps)
    return np.unique(values, return_inverse=True)


def transposed(matrix: NDArray[Any]) -> NDArray[Any]:
    """A contiguous copy of `matrix.T`."""
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    height, width = matrix.shape
    for rows in batches(height, width, max(CACHE_CELLS, 64 * width)):
        result[:, rows] = matrix[rows].T
    return result
