"""Circuits of one gate, the adder cell, which are also systems of sparse 0/1 equations.

Variables are numbered from 1. A literal is `2 * variable`, plus 1 if it is negated. Variable 0 is always 0,
so the literals 0 and 1 are the constants.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from satisfit import Bits, TooHardError, batches
from satisfit.engines.bits import unpack_integer

Literals = NDArray[np.int32]
Small = NDArray[np.int8]

FALSE, TRUE = 0, 1
MOST_VALUES = 200_000_000
"""Assignments times variables, held at once."""
_ROW_WEIGHTS = np.array([1, 1, 1, -1, -2], np.int8)[:, None]


def require_room(assignments: int, size: int) -> None:
    if assignments * size > MOST_VALUES:
        raise TooHardError(
            f"{assignments:,} assignments of {size:,} variables are over the limit of {MOST_VALUES:,} "
            "values. Use fewer samples or a smaller key."
        )


def to_bits(number: int, width: int) -> Bits:
    """The low bits of a number, least significant first. They are also its constant literals."""
    return unpack_integer(number % (1 << width), width).view(np.uint8)


def to_number(bits: Bits) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


@dataclass(frozen=True)
class Equations:
    """Consecutive rows of Ax = b. Row j is the sum of `coefficients[:, j] * x[variables[:, j]]`.

    A row names no variable twice, but for variable 0, whose coefficient is 0.
    """

    rows: slice
    variables: Literals
    coefficients: Small
    right: Small


@dataclass(frozen=True, eq=False)
class Circuit:
    """Cells a + b + c = u + 2v, each with two new variables u and v, and pins, literals that must be 1.

    Cells and pins are the *rows*. The inputs determine every other variable, so the solutions of the rows
    are one to one with the inputs that satisfy the pins.
    """

    inputs: int
    cells: Literals
    """Shape (3, cells): a, b and c, on distinct variables. Only c can be a constant."""
    layers: tuple[int, ...]
    """Cuts between groups of cells that read only earlier groups."""
    pins: Literals

    @property
    def variables(self) -> int:
        return self.inputs + 2 * self.cells.shape[1]

    @property
    def rows(self) -> int:
        return self.cells.shape[1] + len(self.pins)

    def run(self, inputs: Bits) -> Bits:
        """Extend each row of inputs to all variables. The cells then hold; the pins may not."""
        lanes = np.packbits(inputs, axis=0).T
        values = np.zeros((2 * self.variables + 2, lanes.shape[1]), np.uint8)
        first = 2 * self.inputs + 2
        values[2:first:2] = lanes
        values[1:first:2] = ~values[:first:2]
        for start, stop in pairwise(self.layers):
            a, b, c = values[self.cells[:, start:stop]]
            differ = a ^ b
            u, v = differ ^ c, (a & b) | (differ & c)
            made = values[first + 4 * start : first + 4 * stop]
            made[0::4], made[1::4], made[2::4], made[3::4] = u, ~u, v, ~v
        return np.unpackbits(values[2::2], axis=1, count=len(inputs)).T

    def literals(self, rows: NDArray[np.integer]) -> Literals:
        """Shape (5, rows): a, b, c, u and v. A pin reads a + 0 + 0 = 1 + 2·0."""
        cells = self.cells.shape[1]
        u = (2 * self.inputs + 2 + 4 * rows).astype(np.int32)
        literals = np.vstack([self.cells.take(rows, axis=1, mode="clip"), u, u + 2])
        pinned = np.flatnonzero(rows >= cells)
        literals[:, pinned] = np.array([FALSE, FALSE, FALSE, TRUE, FALSE])[:, None]
        literals[0, pinned] = self.pins[rows[pinned] - cells]
        return literals

    def blocks(self, width: int = 1) -> Iterator[tuple[slice, Literals]]:
        """All rows' `literals`, in blocks small enough to hold `width` values for each."""
        for rows in batches(self.rows, 16 * width):
            yield rows, self.literals(np.arange(rows.start, rows.stop))

    def equations(self, width: int = 1) -> Iterator[Equations]:
        """Ax = b in blocks. On 0/1 values, each row of Ax − b lies in [−3, 3]."""
        for rows, literals in self.blocks(width):
            variables, negated = literals >> 1, (literals & 1).astype(np.int8)
            coefficients = _ROW_WEIGHTS * (1 - 2 * negated) * (variables > 0)
            right = -(_ROW_WEIGHTS * negated).sum(axis=0, dtype=np.int8)
            yield Equations(rows, variables, coefficients, right)


class Builder:
    """Makes a `Circuit` a layer at a time. A *word* is an array of literals, least significant first."""

    def __init__(self, inputs: int) -> None:
        self.inputs: Literals = 2 * np.arange(1, inputs + 1, dtype=np.int32)
        self._cells: list[Literals] = []
        self._layers = [0]
        self._pins = [np.empty(0, np.int32)]

    def add(self, a: Literals, b: ArrayLike, c: ArrayLike = FALSE) -> tuple[Literals, Literals]:
        """The sum and carry bits of a + b + c, place by place: their XOR and their majority.

        Where two of the three share a variable or are constants, no cell is needed.
        """
        triples = np.empty((3, len(a)), np.int32)
        triples[0], triples[1], triples[2] = a, b, c
        triples.sort(axis=0)
        low, middle, high = triples
        low_pair = (low ^ middle) < 2
        new = ~low_pair & ((middle ^ high) > 1)
        other = np.where(low_pair, high, low)
        opposite = low ^ middle ^ high ^ other
        u, v = other ^ (opposite & 1), np.where(opposite, other, middle)
        if count := int(np.count_nonzero(new)):
            first = 2 * len(self.inputs) + 2 + 4 * self._layers[-1]
            sums = np.arange(first, first + 4 * count, 4, dtype=np.int32)
            u[new], v[new] = sums, sums + 2
            self._cells.append(triples[::-1, new])
            self._layers.append(self._layers[-1] + count)
        return u, v

    def xor(self, a: Literals, b: ArrayLike, c: ArrayLike = FALSE) -> Literals:
        return self.add(a, b, c)[0]

    def majority(self, a: Literals, b: ArrayLike, c: ArrayLike) -> Literals:
        return self.add(a, b, c)[1]

    def both(self, a: Literals, b: ArrayLike) -> Literals:
        return self.majority(a, b, FALSE)

    def total(self, places: NDArray[np.integer], bits: Literals, width: int | None = None) -> Literals:
        """The word Σ bits[i]·2^places[i]. It is modulo 2^width if that is given; else no carry is lost."""
        places = places.astype(np.int16)
        while True:
            kept = bits != FALSE if width is None else (bits != FALSE) & (places < width)
            order = np.flatnonzero(kept)[np.argsort(places[kept], kind="stable")]
            places, bits = places[order], bits[order]
            heights = np.bincount(places, minlength=width or 1)
            ends = np.cumsum(heights)
            if heights.max() <= 3:
                return self._ripple(np.split(bits, ends[:-1]), width)
            grouped = np.arange(len(bits)) < np.repeat(ends - heights % 3, heights)
            u, v = self.add(*bits[grouped].reshape(-1, 3).T)
            own = places[grouped][::3]
            places = np.concatenate([places[~grouped], own, own + 1])
            bits = np.concatenate([bits[~grouped], u, v])

    def _ripple(self, columns: list[Literals], width: int | None) -> Literals:
        word: list[int] = []
        carries: list[int] = []
        while len(word) < len(columns) or (carries and width is None):
            column = carries + (columns[len(word)].tolist() if len(word) < len(columns) else [])
            carries = []
            while len(column) > 1:
                u, v = self.add(np.array(column[:1], np.int32), *column[1:3])
                column = [*column[3:], int(u[0])]
                carries.append(int(v[0]))
            word.append(column[0] if column else FALSE)
        return np.array(word, np.int32)

    def add_words(self, *words: NDArray[np.integer]) -> Literals:
        """The sum of words of one width, modulo 2^width."""
        width = len(words[0])
        return self.total(np.tile(np.arange(width), len(words)), np.concatenate(words, dtype=np.int32), width)

    def pin(self, word: Literals, number: int) -> None:
        """Require that a word spells a number. Each bit gets a row of its own."""
        pins = word ^ to_bits(number, len(word)) ^ 1
        self._pins.append(pins[pins != TRUE])

    def finish(self) -> Circuit:
        cells = np.ascontiguousarray(np.concatenate(self._cells, axis=1))
        return Circuit(len(self.inputs), cells, tuple(self._layers), np.concatenate(self._pins))
