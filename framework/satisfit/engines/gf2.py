"""Linear algebra over GF(2), on 64 entries per machine word."""

from collections.abc import Container, Sequence
from itertools import compress

import numpy as np

from satisfit.base.arrays import Bits, Bools, Ints, batches
from satisfit.engines.bits import Words, pack, pack_lines, unpack
from satisfit.expression import Parity

_BLOCK = 8
_SPARE_ROWS = 32


def eliminate(matrix: Bits) -> tuple[Bits, Ints]:
    """Gauss-Jordan elimination: the nonzero lines of the reduced echelon form, and their pivot columns.

    Eight lines at a time clear their pivots from all others, through a table of their 256 sums.
    """
    words = pack_lines(matrix)
    octets = words.view(np.uint8)
    pivots = np.full(len(words), -1)
    sums = np.zeros((1 << _BLOCK, words.shape[1]), np.uint64)
    for start in range(0, len(words), _BLOCK):
        block = slice(start, start + _BLOCK)
        lines, pivots[block] = _eliminate_block(words[block])
        for place, line in enumerate(lines):
            np.bitwise_xor(sums[: 1 << place], line, out=sums[1 << place : 2 << place])
        # A line with no pivot is zero, so the column that is read for it does not matter.
        held = octets[:, pivots[block] >> 3] & (1 << (pivots[block] & 7)).astype(np.uint8)
        words ^= sums.take((held > 0) @ (1 << np.arange(len(lines))).astype(np.uint8), axis=0)
        words[block] = lines
    order = np.argsort(pivots)[np.count_nonzero(pivots < 0) :]
    return unpack(words[order], matrix.shape[1]), pivots[order]


def _eliminate_block(words: Words) -> tuple[Words, list[int]]:
    lines, pivots = [int.from_bytes(line.tobytes(), "little") for line in words], []
    for place in range(len(lines)):
        line = lines[place]
        lowest = line & -line
        lines = [other ^ line if other & lowest else other for other in lines]
        lines[place] = line
        pivots.append(lowest.bit_length() - 1)
    data = b"".join(line.to_bytes(words[0].nbytes, "little") for line in lines)
    return np.frombuffer(data, np.uint64).reshape(words.shape), pivots


def reduced(parities: Sequence[Parity], order: Ints) -> tuple[Parity, ...]:
    """An equivalent independent system, in which each parity's first bit is in no other.

    Those *pivots* come as early in `order`, which lists their bits, as they can. A contradiction becomes
    the last parity, with no bits and the value 1.
    """
    place = np.zeros(order.max(initial=0) + 1, np.int64)
    place[order] = np.arange(len(order))
    matrix = np.zeros((len(parities), len(order) + 1), np.uint8)
    for line, parity in zip(matrix, parities, strict=True):
        line[place[list(parity.bits)]], line[-1] = 1, parity.value
    return tuple(as_parity(line, order) for line in eliminate(matrix)[0])


def solved_for(parities: Sequence[Parity], free: Container[int]) -> tuple[list[Parity], list[Parity]]:
    """An equivalent system in two halves: parities that decide a `free` bit, and those that hold none.

    Such a bit comes first in its parity, and is in no other. A parity with no free bit is left as it is.
    """
    open_ = [any(bit in free for bit in parity.bits) for parity in parities]
    bits = {bit for parity in compress(parities, open_) for bit in parity.bits}
    order = np.array(sorted(bits, key=lambda bit: (bit not in free, bit)), np.int64)
    system = reduced(list(compress(parities, open_)), order)
    solved = [parity for parity in system if parity.bits and parity.bits[0] in free]
    return solved, [*system[len(solved) :], *compress(parities, np.logical_not(open_))]


def as_parity(line: Bits, bits: Ints) -> Parity:
    """The parity of a line that has an entry for each of `bits` and then the value."""
    return Parity(tuple(bits[np.flatnonzero(line[:-1])].tolist()), int(line[-1]))


def failures(parities: Sequence[Parity], table: Words) -> Words:
    """For each parity, the lanes of a packed table that break it. Padding lanes are arbitrary."""
    broken = np.empty((len(parities), table.shape[1]), np.uint64)
    for line, parity in zip(broken, parities, strict=True):
        sums = np.bitwise_xor.reduce(table.take(parity.bits, axis=0))
        line[:] = ~sums if parity.value else sums
    return broken


def holds(parities: Sequence[Parity], rows: Bits) -> Bools:
    """Which rows satisfy all the parities."""
    held = np.ones(len(rows), bool)
    if parities:
        for batch in batches(len(rows), rows.shape[1], 1 << 24):
            broken = np.bitwise_or.reduce(failures(parities, pack(rows[batch])))
            held[batch] = unpack(broken, batch.stop - batch.start) == 0
    return held


def completed(solved: Sequence[Parity], rows: Bits) -> Bits:
    """The rows, in which the first bit of each parity from `solved_for` is now set so that it holds."""
    pivots = [parity.bits[0] for parity in solved]
    for batch in batches(len(rows) if solved else 0, rows.shape[1]):
        rows[batch, pivots] ^= unpack(failures(solved, pack(rows[batch])), batch.stop - batch.start).T
    return rows


def hull(rows: Bits, bits: Ints) -> tuple[Parity, ...]:
    """A basis of all the parities of `bits` that every row satisfies. There must be a row.

    If the rows are uniform on the solutions of a system, then k rows more than its free bits give exactly
    that system, except with probability 2**(1 - k). Only rows that break a parity so far are eliminated.
    """
    span, left = np.zeros((0, len(bits) + 1), np.uint8), np.arange(len(rows))
    while True:
        taken, left = np.split(left, [len(bits) + _SPARE_ROWS])
        span, pivots = eliminate(
            np.vstack([span, np.pad(rows[taken][:, bits], ((0, 0), (1, 0)), constant_values=1)])
        )
        loose = np.setdiff1d(np.arange(len(bits) + 1), pivots)
        lines = np.zeros((len(loose), len(bits) + 1), np.uint8)
        lines[np.arange(len(loose)), loose], lines[:, pivots] = 1, span[:, loose].T
        parities = tuple(as_parity(line, bits) for line in np.roll(lines, -1, axis=1))
        left = left[~holds(parities, rows)[left]]
        if not len(left):
            return parities
