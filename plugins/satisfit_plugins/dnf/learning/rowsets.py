"""Sets of rows as bitsets, and how often each literal holds in them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from satisfit import Bits, Ints, batches
from satisfit.engines.bits import CACHE_WORDS, Words, literal_table, pack, pack_lines, unpack


def size(rows: Words) -> int:
    return int(np.bitwise_count(rows).sum())


def sizes(sets: Words) -> Ints:
    return np.bitwise_count(sets).sum(axis=-1, dtype=np.int64)


def members(rows: Words) -> Ints:
    return np.flatnonzero(unpack(rows).view(bool))


class PackedRows:
    """A table of rows, with the set on which each literal holds."""

    def __init__(self, rows: Bits) -> None:
        self.rows = rows
        self.everything = pack_lines(np.ones(len(rows), bool))
        self.literals: Words = np.vstack([literal_table(pack(rows)) & self.everything, self.everything])

    def inside(self, term: Sequence[int]) -> Words:
        return np.bitwise_and.reduce(self.literals[[*term, -1]])

    def inside_each(self, terms: Ints) -> Words:
        """One set for each line of a matrix of literals, which has at least one column."""
        sets = self.literals[terms[:, 0]]
        for literals in terms.T[1:]:
            sets &= self.literals[literals]
        return sets

    def inside_all_but_one(self, term: Sequence[int]) -> Words:
        """Line i has the rows that satisfy all the term's literals, except perhaps the i-th."""
        before = np.bitwise_and.accumulate(self.literals[[-1, *term[:-1]]])
        after = np.bitwise_and.accumulate(self.literals[[-1, *term[:0:-1]]])
        return np.bitwise_and(before, after[::-1])

    def tally(self, rows: Words) -> Ints:
        """How many of `rows` satisfy each literal. The last, always true, counts them all."""
        total = size(rows)
        counts = np.full(len(self.literals), total)
        if total < 2 * len(rows):
            counts[1::2] = self.rows[members(rows)].sum(axis=0, dtype=np.int32)
        else:
            counts[1::2] = sizes(self.literals[1::2] & rows)
        counts[:-1:2] -= counts[1::2]
        return counts

    def ones(self, sets: Words, *, compiled: bool) -> NDArray[np.float32]:
        """For each set and each bit, the number of its rows that set the bit.

        The compiled loop gives the same numbers several times faster, but takes a second to start.
        """
        n = self.rows.shape[1]
        if compiled:
            from satisfit_plugins.dnf.learning.kernel import column_sums

            return column_sums(sets, self._nibbles)[:, :n].astype(np.float32)
        counts = np.zeros((len(sets), n), np.float32)
        for batch in batches(len(sets), n, CACHE_WORDS):
            for held, word in zip(sets[batch].T, self._words, strict=True):
                counts[batch] += np.bitwise_count(held[:, None] & word)
        return counts

    @cached_property
    def _words(self) -> Words:
        return np.ascontiguousarray(self.literals[1::2].T)

    @cached_property
    def _nibbles(self) -> Bits:
        """Two cells to a byte: the left half of a row in the low four bits, the right half in the high."""
        half = -(-self.rows.shape[1] // 64) * 32
        padded = np.pad(self.rows, ((0, 1), (0, 2 * half - self.rows.shape[1])))
        return padded[:, :half] | padded[:, half:] * np.uint8(16)
