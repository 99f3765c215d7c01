"""Bit-sliced evaluation: a word holds one variable of 64 rows, its *lanes*, so one AND tests them all."""

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Bools, Ints

Words = NDArray[np.uint64]

LANES = 64
FULL = ~np.uint64(0)
CACHE_WORDS = 1 << 15
"""The size of a block of work that stays in the processor's cache."""

_STRIDE = 4


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `starts[i] .. starts[i] + lengths[i]`, one after another."""
    indices = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    indices += np.arange(len(indices))
    return indices


def from_lane(first: Ints) -> Words:
    """Words with the lanes from `first` upwards set. `first` may lie outside 0..64."""
    return FULL << np.minimum(np.maximum(first, 0), LANES).astype(np.uint64)


def pack(rows: Bits) -> Words:
    """Turn `(m, n)` rows into an `(n, ceil(m / 64))` table, padded with zeros."""
    packed = np.zeros((-(-len(rows) // LANES) * 8, rows.shape[1]), np.uint8)
    for place in range(8):
        every_eighth = rows[place::8].astype(np.uint8, copy=False)
        packed[: len(every_eighth)] |= every_eighth * np.uint8(1 << place)
    return np.ascontiguousarray(packed.T).view(np.uint64)


def pack_lines(bits: Bits | Bools) -> Words:
    """The last axis as lanes, padded with zeros. `unpack` is its inverse."""
    *lines, lanes = bits.shape
    padded = np.zeros((*lines, -(-lanes // LANES) * LANES), np.uint8)
    padded[..., :lanes] = bits
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def unpack(words: Words, lanes: int | None = None) -> Bits:
    """One byte per lane, along the last axis."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, count=lanes, bitorder="little")


def pack_integers(rows: Bits | Bools) -> list[int]:
    """Each column as one integer of any size, whose bit `r` is row `r`."""
    return [int.from_bytes(words.tobytes(), "little") for words in pack(rows.astype(np.uint8, copy=False))]


def unpack_integer(number: int, lanes: int) -> Bools:
    """The inverse of `pack_integers`, for one column."""
    packed = np.frombuffer(number.to_bytes(-(-lanes // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=lanes, bitorder="little").view(bool)


def rows_of(table: Words, lanes: Ints) -> Bits:
    """The inverse of `pack`, for some of the lanes."""
    rows = np.ascontiguousarray(table.view(np.uint8).T)[lanes >> 3]
    rows &= (1 << (lanes & 7)).astype(np.uint8)[:, None]
    return np.not_equal(rows, 0).view(np.uint8)


def literal_table(variables: Words, out: Words | None = None) -> Words:
    """Line `2 * v + value` has the lanes in which variable v has that value."""
    table = np.empty((2 * len(variables), variables.shape[1]), np.uint64) if out is None else out
    np.invert(variables, out=table[0::2])
    table[1::2] = variables
    return table


def satisfied(table: Words, literals: Ints, starts: Ints, lanes: Words) -> Words:
    """For each term `literals[starts[t] : starts[t + 1]]`, those of `lanes[t]` in which it holds.

    Short-circuits: a term's other literals are not read once it has failed in every lane.
    """
    result = np.zeros_like(lanes)
    empty = starts[1:] == starts[:-1]
    result[empty] = lanes[empty]
    terms = np.flatnonzero(~empty)
    held, at, last = lanes[terms], starts[terms], starts[terms + 1] - 1
    while len(terms):
        # A term that ends inside the stride reads its last literal again, which changes nothing.
        for step in literals[np.minimum(at + np.arange(_STRIDE)[:, None], last)]:
            held &= table.take(step, axis=0)
        at += _STRIDE
        done = at > last
        result[terms[done]] = held[done]
        going = ~done & (held.max(axis=1) > 0)
        if not going.all():
            terms, held, at, last = terms[going], held[going], at[going], last[going]
    return result
