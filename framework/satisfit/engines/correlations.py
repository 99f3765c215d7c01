"""The level-by-level search for large Fourier coefficients (section 3 of the lecture on juntas).

It serves labelled rows and positive rows alike. With weights `label / m`, for labels +1 and -1, the sums
below estimate f's coefficients. With weights `1 / m` on positive rows they estimate the coefficients of f's
indicator, divided by its density.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from satisfit.base.arrays import Bits, Floats, batches

Coefficient = tuple[tuple[int, ...], float]

_CALL_OVERHEAD = 4_000_000
_CELL_OVERHEAD = 100


def level_cost(n: int, level: int, rows: int) -> int:
    """About how many multiplications `largest_coefficients` takes. A core does some 3e10 a second."""
    products = math.comb(n, level) * min(2, level) * (rows + _CELL_OVERHEAD)
    return products + math.comb(n, max(0, level - 2)) * (_CALL_OVERHEAD + 8 * n * rows)


def noise_floor(n: int, level: int, rows: float, delta: float) -> float:
    """Except with probability `delta`, all the level's estimates err by less than this (Hoeffding)."""
    return math.sqrt(2 * (math.log(2 * max(1, math.comb(n, level))) - math.log(delta)) / rows)


def blocks(rows: Bits, weights: Floats, level: int) -> Iterator[tuple[tuple[int, ...], int, np.ndarray]]:
    """The sum of weights[j] * chi_S(rows[j]) for every set S of `level` bits, as (prefix, first, sums).

    chi_S is the product of the bits in S as +1 (set) and -1 (clear). All sets that share all but their last
    two bits take one matrix product: `sums[i, j]`, for i < j, is that of the prefix with bits `first + i` and
    `first + j`, and its other entries are 0. At level 1, `sums` is a vector.
    """
    n, factors = rows.shape[1], weights.astype(np.float32)
    signs = np.ascontiguousarray(rows.T).astype(np.float32) * 2 - 1
    if level == 1:
        yield (), 0, signs @ factors
        return
    for prefix in combinations(range(n - 2), level - 2):
        factor, after = signs[list(prefix)].prod(axis=0) * factors, prefix[-1] + 1 if prefix else 0
        for block in batches(n - after, n, 1 << 18):
            first, stop = after + block.start, after + block.stop
            yield prefix, first, np.triu((signs[first:stop] * factor) @ signs[first:].T, 1)


def largest_coefficients(
    rows: Bits, weights: Floats, level: int, *, keep: int, floor: float = 0.0
) -> list[Coefficient]:
    """The `keep` sets of `blocks` whose sums are largest in size and above `floor`, largest first."""
    best: list[Coefficient] = []
    for prefix, origin, sums in blocks(rows, weights, level):
        sizes = np.abs(sums).ravel()
        places = np.flatnonzero(sizes > floor)
        if len(places) > keep:
            places = places[np.argpartition(sizes[places], -keep)[-keep:]]
        ends = np.transpose(np.unravel_index(places, sums.shape)) + origin
        best += zip([(*prefix, *end) for end in ends.tolist()], sums.flat[places].tolist(), strict=True)
        if len(best) > keep:
            best = sorted(best, key=_by_size)[:keep]
            floor = abs(best[-1][1])
    return sorted(best, key=_by_size)


def _by_size(coefficient: Coefficient) -> float:
    return -abs(coefficient[1])
