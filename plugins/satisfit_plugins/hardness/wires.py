"""A learner that is strong enough to forge once the scheme is broken, so that its failure means something.

It gets the samples and nothing else. Like any learner made for a class, it knows the class's shape: a
message, four numbers of one width that do arithmetic modulo some N, and then adder cells. It learns the
widths, N, and every cell's inputs, those of the hash too. To draw, it picks the first number, works out the
others, and runs the cells. That leaves the message, which it can set only where a bit is a copy of a known
wire. So it succeeds exactly where the hash is not in the way. It does not try to factor N or to invert.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satisfit import Bits, Rng, SatisfitError
from satisfit.engines.bits import pack_integers
from satisfit_plugins.hardness.learners import Learned
from satisfit_plugins.hardness.signatures.circuit import to_bits, to_number
from satisfit_plugins.hardness.signatures.scheme import random_number

_MOST_MESSAGE_BITS, _MOST_WIDTH = 512, 256
_MOST_SUSPECTS, _MOST_CORRELATED = 32, 12
_MOST_WIDE_SEARCHES = 200
_TRIES_PER_DRAW = 1000

Cell = tuple[int, int, int]
"""Three literals, numbered as in `Circuit`."""


class Layout(NamedTuple):
    """Where the numbers start, their width, and their modulus."""

    start: int
    width: int
    modulus: int


def learn_wires(rows: Bits, count: int, rng: Rng) -> Learned:
    """Recover the circuit from its solutions, and draw `count` assignments from it."""
    layout = _find_layout(rows)
    inputs = _draw_inputs(rows, layout, count, rng)
    seen, drawn = _Wires(rows), _Wires(inputs)
    cells = {wire: seen.cell_at(wire) for wire in range(inputs.shape[1] + 1, rows.shape[1], 2)}
    for wire, cell in cells.items():
        a, b, c = (drawn.literals[literal] for literal in cell or seen.usual_cell(wire))
        drawn.append(a ^ b ^ c)
        drawn.append(a & b | c & (a ^ b))
    draws = np.array([to_bits(wire, count) for wire in drawn.literals[2::2]]).T
    return Learned(draws, f"found N and {sum(map(bool, cells.values())):,} of {len(cells):,} cells")


def _find_layout(rows: Bits) -> Layout:
    """Three numbers s, r and q in a row with s² = qN + r, for one N."""
    heads = [to_number(row[: _MOST_MESSAGE_BITS + 3 * _MOST_WIDTH]) for row in rows[:200]]

    def numbers(head: int, start: int, width: int) -> Iterator[int]:
        return (head >> start + place * width & (1 << width) - 1 for place in range(3))

    for width, start in product(range(_MOST_WIDTH, 3, -1), range(1, _MOST_MESSAGE_BITS + 1)):
        if start + 4 * width > rows.shape[1] or (rows.shape[1] - start) % 2:
            continue
        modulus = 0
        for s, r, q in (numbers(head, start, width) for head in heads):
            modulus = modulus or (q and (s * s - r) // q)
            if s * s != q * modulus + r or (q and modulus.bit_length() != width):
                break
        else:
            if modulus > 0:
                return Layout(start, width, modulus)
    raise SatisfitError("it found no modular arithmetic in the samples")


def _draw_inputs(rows: Bits, layout: Layout, count: int, rng: Rng) -> Bits:
    """Numbers whose last remainder keeps its constant bits. A message bit copies from it or is random."""
    start, width, modulus = layout

    def numbers(s: int) -> Bits:
        q1, r = divmod(s * s, modulus)
        return np.concatenate([to_bits(number, width) for number in (s, r, q1, *divmod(r * s, modulus))])

    seen = np.array([numbers(to_number(row[start : start + width])) for row in rows])[:, -width:]
    constant = (np.ptp(seen, axis=0) == 0) & (len(rows) > 20)
    picks = (random_number(width, rng) for _ in range(_TRIES_PER_DRAW * count))
    worked = (numbers(s) for s in picks if s < modulus)
    kept = list(islice((each for each in worked if (each[-width:] == seen[0])[constant].all()), count))
    drawn = np.resize(kept or numbers(0), (count, 5 * width))
    copies = {bits.tobytes(): place for place, bits in enumerate(seen.T)}
    message = rng.integers(2, size=(count, start), dtype=np.uint8)
    for bit in range(start):
        if (place := copies.get(rows[:, bit].tobytes())) is not None:
            message[:, bit] = drawn[:, 4 * width + place]
    return np.hstack([message, drawn[:, : 4 * width]])


class _Wires:
    """Each literal's values on all the rows, as the bits of one number."""

    def __init__(self, rows: Bits) -> None:
        self._ones = (1 << len(rows)) - 1
        self.literals, self._effort = [0, self._ones], min(_MOST_WIDE_SEARCHES, len(rows) // 5)
        for column in pack_integers(rows):
            self.append(column)
        self._first = {values: literal for literal, values in reversed(list(enumerate(self.literals)))}
        self._words = np.array([self._words_of(values) for values in self.literals[::2]]).T.copy()

    def append(self, values: int) -> None:
        self.literals += [values, values ^ self._ones]

    def cell_at(self, wire: int) -> Cell | None:
        """Earlier literals with a + b + c = u + 2v, where u is this wire and v the next.

        Where the sum is at its least or greatest, a and b equal v, and few literals pass that test. Where it
        is hardly ever either, a is sought among those that go most with v, and b anywhere.
        """
        values, ones = self.literals, self._ones
        u, v = values[2 * wire], values[2 * wire + 2]
        if u in (0, ones) and v in (0, ones):
            return self.usual_cell(wire)
        extremes = [u ^ ones] * (not u & v) + [u] * (u | v == ones) + [u ^ v ^ ones]

        def pairs() -> Iterator[tuple[int, int]]:
            for rows in extremes:
                yield from combinations_with_replacement(self._equal_on(rows, v, wire), 2)
            if self._effort > 0:
                self._effort -= 1
                yield from self._wide_pairs(u, u if v in (0, ones) else v, wire)

        for a, b in pairs():
            c = self._first.get(values[a] ^ values[b] ^ u, 2 * wire)
            if c < 2 * wire and values[a] & values[b] | values[c] & (values[a] ^ values[b]) == v:
                return a, b, c
        return None

    def usual_cell(self, wire: int) -> Cell:
        """The constants that give this wire and the next their commoner values."""
        u, v = (2 * self.literals[2 * at].bit_count() > self._ones.bit_length() for at in (wire, wire + 1))
        return int(v), int(v), int(u)

    def _words_of(self, values: int) -> NDArray[np.uint64]:
        return np.frombuffer(values.to_bytes(8 * -(-self._ones.bit_length() // 64), "little"), np.uint64)

    def _equal_on(self, rows: int, v: int, wire: int) -> list[int]:
        """The latest literals before `wire` that equal `v` on these rows."""
        masks, own = self._words_of(rows), self._words_of(v)
        fullest = np.bitwise_count(masks).argmax()
        differ = (self._words[fullest, :wire] ^ own[fullest]) & masks[fullest]
        variables = np.flatnonzero((differ == 0) | (differ == masks[fullest]))
        differ = (self._words[:, variables].T ^ own) & masks
        equal = np.stack([(differ == 0).all(axis=1), (differ == masks).all(axis=1)], axis=1)
        places, negated = np.nonzero(equal)
        return list((2 * variables[places] + negated)[::-1][:_MOST_SUSPECTS].tolist())

    def _wide_pairs(self, u: int, v: int, wire: int) -> Iterator[tuple[int, int]]:
        """A literal a that goes with `v`, and any b for which a ⊕ b ⊕ u may be a third literal."""
        rows, words = self._ones.bit_length(), self._words[:, :wire]
        own, both = (
            np.bitwise_count(each).sum(axis=0, dtype=float)
            for each in (words, words & self._words_of(v)[:, None])
        )
        correlations = (both - own * v.bit_count() / rows) / np.sqrt(own * (rows - own) + 1)
        order = np.argsort(-np.abs(correlations))[: 20 * _MOST_CORRELATED].tolist()
        distinct = dict.fromkeys(
            self._first[self.literals[2 * at + int(correlations[at] < 0)]] for at in order
        )
        digests = np.bitwise_xor.reduce(words)
        negated = digests ^ np.bitwise_xor.reduce(self._words_of(self._ones))
        digests = np.stack([digests, negated], axis=1).ravel()
        known = np.sort(digests)
        for a in islice(distinct, _MOST_CORRELATED):
            thirds = digests ^ digests[a] ^ np.bitwise_xor.reduce(self._words_of(u))
            found = known.take(np.searchsorted(known, thirds), mode="clip") == thirds
            yield from ((a, b) for b in np.flatnonzero(found).tolist())
