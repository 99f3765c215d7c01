"""Parities that all rows satisfy, or all but some junk. The search for the latter is a heuristic.

A parity that few rows break is a word of low weight in the code that the columns span. Colliding sums of
two columns finds any parity of up to four bits. Eliminating on some rows first, as in information-set
decoding, finds a parity of any width if at most four of those rows break it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from satisfit.base.arrays import Bits, Bools, Ints, Rng
from satisfit.base.lengths import subset_length
from satisfit.engines.bits import pack, pack_lines, unpack
from satisfit.engines.gf2 import as_parity, eliminate, failures, hull, reduced
from satisfit.expression import Parity

_MOST_JUNK = 0.2
"""The share of the rows that the parities may set aside together. Junk breaks each one half the time."""
_MOST_COLUMNS = 5_000
"""Elimination takes cubic time, which is seconds here."""
_MOST_PAIRED = 1_500
_FULL_EFFORT_COLUMNS = 1_000
_LEAST_SURPLUS = 6
"""Rows beyond those that any data would fit. Each halves the chance that a parity holds by accident."""
_CHECK_ROWS, _FEWEST_CHECK_ROWS, _PIVOT_SLACK = 128, 24, 8
_MOST_ROUNDS = 64
_PROPOSALS = 256
_EVIDENCE = 5.0
"""Nats that a noisy parity must save beyond its length: chance gives that to one search in 150."""
_SPARSE_EVERY = 4


def parity_length(n: int, width: int) -> float:
    """The nats that name a parity: as a list of bits or as a mask, whichever is shorter."""
    return min(subset_length(n, width), n * math.log(2)) + 2 * math.log(2)


def exact_parities(rows: Bits, total: float, bits: Ints) -> tuple[Parity, ...]:
    """The rows' affine hull on `bits`, or nothing if `total` draws are too few to tell it from chance."""
    if not len(rows) or len(bits) > _MOST_COLUMNS:
        return ()
    parities = hull(rows, bits)
    return parities if total - (len(bits) + 1 - len(parities)) >= _LEAST_SURPLUS else ()


def unsolved(bits: Ints, parities: Sequence[Parity], n: int) -> Ints:
    """`bits` without a pivot of each parity. They are independent, and determine the pivots."""
    pivots = [parity.bits[0] for parity in reduced(parities, np.arange(n)[::-1])]
    return np.setdiff1d(bits, np.array(pivots, np.int64))


def noisy_parities(
    rows: Bits, bits: Ints, exact: Sequence[Parity], hints: Sequence[Parity], attempts: int, rng: Rng
) -> tuple[Parity, ...]:
    """The system `exact`, with every further parity found that all rows but some junk satisfy.

    Each find sets aside the rows that break it, which uncovers the next. `hints` are tried first. If the
    finds add up to too much junk, the rows are skewed rather than noisy, and the answer is `exact`.
    """
    n, system, kept = rows.shape[1], tuple(exact), rows
    if len(bits) > _MOST_COLUMNS:
        return system
    for _ in range(_MOST_ROUNDS):
        free = unsolved(bits, system, n)
        table = pack(kept)
        untried = [hint for hint in hints if hint not in system]
        for proposals in _proposals(kept, free, untried, attempts, rng):
            broken = unpack(failures(proposals, table), len(kept)).view(bool)
            chosen = _convincing(proposals, broken, len(free))
            if chosen:
                break
        else:
            return system
        kept, hints = kept[~broken[chosen].any(axis=0)], ()
        if len(kept) < (1 - _MOST_JUNK) * len(rows):
            break
        found = [*system, *(proposals[at] for at in chosen)]
        system = exact_parities(kept, len(kept), bits) or reduced(found, np.arange(n)[::-1])
    return tuple(exact)


def _convincing(proposals: Sequence[Parity], broken: Bools, columns: int) -> list[int]:
    """The parities that save more nats than it takes to name them and the rows that break them."""
    rows = broken.shape[1]
    return [
        at
        for at, (parity, junk) in enumerate(zip(proposals, broken.sum(axis=1).tolist(), strict=True))
        if junk <= _MOST_JUNK / 2 * rows
        and rows * math.log(2) - subset_length(rows, junk) - _EVIDENCE
        > parity_length(columns, min(columns, len(parity.bits)))
    ]


def _proposals(
    rows: Bits, free: Ints, hints: list[Parity], attempts: int, rng: Rng
) -> Iterator[list[Parity]]:
    yield hints
    lines = len(free)
    if not lines or len(rows) <= _FEWEST_CHECK_ROWS:
        return
    spare = len(rows) - 1 - lines - _PIVOT_SLACK
    effort = min(1.0, _FULL_EFFORT_COLUMNS / lines) ** 3
    for attempt in range(math.ceil(attempts * effort)):
        wide = attempt % _SPARSE_EVERY > 0 and spare >= _FEWEST_CHECK_ROWS
        checks = min(_CHECK_ROWS, spare if wide else len(rows) - 1)
        chosen = rng.choice(len(rows), 1 + checks + wide * (lines + _PIVOT_SLACK), replace=False)
        # On differences from one row, every parity has the value 0.
        origin, picked = rows[chosen[0], free], rows[chosen[1:]].take(free, axis=1)
        # A line holds a sum of columns on the picked rows, then the columns that it sums, then its value.
        matrix = np.hstack([(picked ^ origin).T, np.eye(lines, dtype=np.uint8), origin[:, None]])
        if wide:
            matrix = eliminate(matrix)[0]
        matrix = np.pad(matrix[:, len(picked) - checks :], ((0, 1), (0, 0)))
        sums = np.bitwise_xor.reduce(matrix[_light_sums(matrix[:, :checks]), checks:], axis=0)
        yield list(dict.fromkeys(as_parity(line, free) for line in sums if line[:-1].any()))


def _light_sums(lines: Bits) -> Ints:
    """Sets of four lines, as a `(4, sets)` array, whose sums have few ones. The last line is zero."""
    words = pack_lines(lines)
    if len(lines) <= _MOST_PAIRED:
        left, right = np.triu_indices(len(lines), 1)
    else:
        left, right = np.arange(len(lines) - 1), np.full(len(lines) - 1, len(lines) - 1)
    left, right = np.append(left, len(lines) - 1), np.append(right, len(lines) - 1)
    # Sorting brings together the pairs whose sums agree on a window of rows; the low half names the pair.
    window = (words[:, 0] & np.uint64((8 << len(left).bit_length()) - 1)) << np.uint64(32)
    keys = np.sort(window[left] ^ window[right] | np.arange(len(left), dtype=np.uint64))
    meets = np.flatnonzero((keys[1:] ^ keys[:-1]) >> np.uint64(32) == 0)
    pairs = (np.stack([keys[meets], keys[meets + 1]]) & np.uint64(2**32 - 1)).astype(np.int64)
    sets = np.concatenate([left[pairs], right[pairs]])
    weights = np.bitwise_count(np.bitwise_xor.reduce(words[sets], axis=0)).sum(axis=1)
    light = np.flatnonzero(weights <= 0.75 * _MOST_JUNK * lines.shape[1])
    return sets[:, light[np.argsort(weights[light], kind="stable")[:_PROPOSALS]]]
