"""The fast transform between a truth table and its Fourier coefficients, and the sign convention.

True is +1 and false is -1, for a bit and for a function's value alike. So the character of a set S, the
product of its variables, is +1 where an even number of S's bits are 0. Entry `r` of a table is the value at
the row whose bit `i` is bit `i` of the number `r`, and a set is numbered in the same way.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from satisfit import Bools, Floats, SatisfitError

EXACT_LIMIT = 26
"""The most variables whose whole table is ever held: 512 MiB of coefficients."""

_COMPILED_FROM = 23
"""Below this many variables, matrix products finish before numba has been imported."""


def signs(truths: NDArray[Any]) -> Floats:
    """+1.0 for true and -1.0 for false."""
    return truths * 2.0 - 1.0


def variables_of(length: int) -> int:
    """The n of a table with `2**n` entries."""
    if length.bit_count() != 1:
        raise SatisfitError(f"a truth table has 2^n entries, but this one has {length:,}. List every row.")
    return length.bit_length() - 1


def walsh_hadamard(values: ArrayLike, *, overwrite: bool = False) -> Floats:
    """The unnormalised transform: entry `s` is the sum over `r` of `values[r] * (-1)**popcount(r & s)`.

    It takes O(n 2^n) steps. With `overwrite`, a contiguous array of doubles may be used as the work space.
    """
    work = np.require(values if overwrite else np.array(values, np.float64), np.float64, ["C", "A", "W"])
    if work.ndim != 1:
        raise SatisfitError(f"the transform takes one vector, not an array of shape {work.shape}.")
    n = variables_of(len(work))
    if n < _COMPILED_FROM:
        return _by_matrices(work, n)
    from satisfit_plugins.fourier.butterflies import transform_in_place

    transform_in_place(work, n)
    return work


def _by_matrices(work: NDArray[Any], n: int) -> NDArray[Any]:
    """Four variables to a pass, in the type of `work`."""
    spare = np.empty_like(work)
    for done in range(0, n, 4):
        matrix = _hadamard_matrix(min(4, n - done)).astype(work.dtype)
        if done:
            shape = (-1, len(matrix), 1 << done)
            np.matmul(matrix, work.reshape(shape), out=spare.reshape(shape))
        else:
            np.matmul(work.reshape(-1, len(matrix)), matrix, out=spare.reshape(-1, len(matrix)))
        work, spare = spare, work
    return work


@cache
def _hadamard_matrix(n: int) -> Floats:
    numbers = np.arange(1 << n)
    return signs(np.bitwise_count(numbers[:, None] & numbers) % 2 == 0)


def coefficients_of(table: Bools) -> Floats:
    """Every Fourier coefficient of a truth table. Doubles hold them with no rounding."""
    n = variables_of(len(table))
    # Reversing the table flips every bit, which turns the transform's sign into the character's.
    flipped = table[::-1]
    # Every partial sum of a short table is a whole number that single precision holds.
    counts = _by_matrices(flipped.astype(np.float32), n) if n < _COMPILED_FROM else walsh_hadamard(flipped)
    counts *= 2 / len(table)
    counts[0] -= 1
    return counts.astype(np.float64, copy=False)


def values_of(coefficients: Floats) -> Floats:
    """The table of the polynomial with these coefficients, which it may overwrite."""
    return walsh_hadamard(coefficients, overwrite=True)[::-1]
