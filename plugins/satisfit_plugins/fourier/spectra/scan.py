"""The correlation of some rows with every character of low degree.

Sets are listed by size, and within a size in the order of their numbers.
"""

from itertools import accumulate, product
from math import comb

import numpy as np

from satisfit import Bits, Floats, Ints, TooHardError, batches
from satisfit.engines.correlations import blocks, level_cost
from satisfit_plugins.fourier.characters import Subset, row_numbers
from satisfit_plugins.fourier.transform import EXACT_LIMIT, walsh_hadamard
from satisfit_plugins.fourier.uncertainty import amount

USUAL_STEPS = 10**11
"""The multiply-adds, a few seconds' worth, up to which a learner raises the degree unasked."""
MAX_STEPS = 4 * 10**12
_MAX_SETS = 2 * 10**7
_STEPS_PER_TABLE_ENTRY = 250
_BATCH_CELLS = 1 << 23


def level_starts(n: int, degree: int) -> list[int]:
    """Where the sets of each size start in the list, and last where it ends."""
    return [0, *accumulate(comb(n, size) for size in range(degree + 1))]


def _product_steps(rows: int, n: int, degree: int) -> int:
    return sum(level_cost(n, level, rows) for level in range(1, degree + 1))


def _transform_is_cheaper(rows: int, n: int, degree: int) -> bool:
    return n <= EXACT_LIMIT and _STEPS_PER_TABLE_ENTRY << n < _product_steps(rows, n, degree)


def highest_degree(rows: int, n: int, steps: int) -> int:
    """The highest degree whose scan fits in memory and in `steps`, and at least 1."""

    def fits(degree: int) -> bool:
        sets = level_starts(n, degree)[-1]
        if _transform_is_cheaper(rows, n, degree):
            return _STEPS_PER_TABLE_ENTRY << n <= steps and sets <= min(_MAX_SETS, steps // 50_000)
        return _product_steps(rows, n, degree) <= steps and sets <= _MAX_SETS

    return next((degree for degree in range(1, n) if not fits(degree + 1)), n)


def require_fit(rows: int, n: int, degree: int) -> None:
    """Refuse a degree whose scan cannot finish."""
    highest = highest_degree(rows, n, MAX_STEPS)
    if min(n, degree) > highest:
        count = comb(n, min(degree, n // 2)) if degree > 50 else level_starts(n, min(n, degree))[-1]
        raise TooHardError(
            f"degree {degree} on {n:,} variables has at least {amount(count)} coefficients: "
            f"{amount(8 * count >> 30 or 1)} GiB, and {amount(count * rows)} steps for {rows:,} rows. "
            f"Use --degree {highest} or less, or --method km, which finds the large coefficients of any "
            "degree by queries."
        )


def scan(rows: Bits, weights: Floats, degree: int) -> Floats:
    """For each set of at most `degree` variables, the sum over the rows of its character times `weights`.

    It is one transform where a table of 2^n entries is cheap, and otherwise matrix products.
    """
    n = rows.shape[1]
    if _transform_is_cheaper(len(rows), n, degree):
        return scan_all(rows, weights)[_numbers(n, degree)]
    starts = level_starts(n, degree)
    earlier = np.array([[comb(last, size) for last in range(n)] for size in range(degree + 1)], np.int64)
    sums = np.zeros(starts[-1])
    sums[0] = weights.sum()
    for batch, level in product(batches(len(rows), n, _BATCH_CELLS), range(1, degree + 1)):
        for prefix, first, block in blocks(rows[batch], weights[batch], level):
            ends = np.nonzero(block)
            bits = [*prefix, *(first + end for end in ends)]
            ranks = [earlier[size][np.asarray(bit)] for size, bit in enumerate(bits, 1)]
            sums[sum(ranks, starts[level])] += block[ends]
    return sums


def scan_all(rows: Bits, weights: Floats) -> Floats:
    """The same sums for all 2^n sets, each at its own number."""
    return walsh_hadamard(np.bincount(row_numbers(1 - rows), weights, 1 << rows.shape[1]), overwrite=True)


def _numbers(n: int, degree: int) -> Ints:
    levels = [np.zeros(1, np.int64)]
    for size in range(degree):
        levels.append(np.concatenate([levels[-1][: comb(last, size)] | 1 << last for last in range(n)]))
    return np.concatenate(levels)


def sets_at(places: Ints, n: int, degree: int) -> list[Subset]:
    """The sets at these places in a scan."""
    starts = np.array(level_starts(n, degree))
    sizes = np.searchsorted(starts, places, side="right") - 1
    ranks, bits = places - starts[sizes], np.zeros((len(places), degree), np.int64)
    for size in range(degree, 0, -1):
        earlier, open_ = np.array([comb(last, size) for last in range(n)]), sizes >= size
        bits[open_, size - 1] = np.searchsorted(earlier, ranks[open_], side="right") - 1
        ranks[open_] -= earlier[bits[open_, size - 1]]
    return [tuple(line[:size]) for line, size in zip(bits.tolist(), sizes.tolist(), strict=True)]
