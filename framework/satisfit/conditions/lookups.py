"""Finding a table's rows among the rows that a condition lists, in time linear in both."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats, Ints
from satisfit.data.schema import BLANK

ABSENT = -1


def cell_text(value: float) -> str:
    """How a listed row holds a number: in plain digits, and a date as its count. A blank is empty."""
    text = "" if value == BLANK else repr(float(value) + 0)
    return f"{Decimal(text):f}" if "e" in text else text.removesuffix(".0")


def cell_number(text: str) -> float:
    """The inverse of `cell_text`."""
    return float(text) if text else BLANK


def codes_of(texts: Sequence[Any] | NDArray[Any], codes: dict[Any, int]) -> Ints:
    """Each text's code, or `ABSENT`."""
    return np.fromiter(map(codes.get, texts, repeat(ABSENT)), np.int64, len(texts))


def numbered(texts: Sequence[Any] | NDArray[Any]) -> dict[Any, int]:
    """A code for each distinct text, in order of appearance."""
    return dict(zip(dict.fromkeys(texts), count()))


def _places(ordered: NDArray[Any], wanted: NDArray[Any]) -> Ints:
    if not len(ordered):
        return np.full(len(wanted), ABSENT)
    nearest = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[nearest] == wanted, nearest, ABSENT)


class ListedColumn:
    """One column of the listed rows: a code for each distinct cell, and each row's code."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.distinct = numbered(cells)
        self.codes = codes_of(cells, self.distinct)
        self._levels: tuple[tuple[str, ...], Ints] = ((), np.full(1, ABSENT))

    def find_levels(self, levels: tuple[str, ...]) -> Ints:
        """The code of each level, and then `ABSENT` for an unknown cell. The last answer is kept."""
        known = self._levels
        if known[0] is not levels:
            known = self._levels = levels, np.append(codes_of(levels, self.distinct), ABSENT)
        return known[1]

    @cached_property
    def _order(self) -> tuple[Floats, Ints]:
        order = np.argsort(self.numbers)
        return self.numbers[order], np.append(order, ABSENT)

    @cached_property
    def numbers(self) -> Floats:
        """The number of each code."""
        return np.array([cell_number(text) for text in self.distinct], float)

    @cached_property
    def decimals(self) -> int:
        """The most digits that one of its numbers has after the point."""
        return max((len(cell_text(number).partition(".")[2]) for number in self.numbers.tolist()), default=0)

    def find_numbers(self, numbers: Floats) -> Ints:
        """The code of each number, or `ABSENT`."""
        rising, codes = self._order
        return codes[_places(rising, numbers)]


class Index:
    """Listed rows of `width` cells, by their first `keys`. Of rows with the same keys, the first counts."""

    def __init__(self, rows: Sequence[Sequence[str]], keys: int, width: int) -> None:
        self.columns = [ListedColumn([row[place] for row in rows]) for place in range(width)]
        self._prefixes: list[Ints] = []
        """For each key, the distinct pairs of the keys before it and of itself, each as one number."""
        ranks = np.zeros(len(rows), np.int64)
        for column in self.columns[:keys]:
            pairs, ranks = np.unique(ranks * len(column.distinct) + column.codes, return_inverse=True)
            self._prefixes.append(pairs)
        self._rows = np.append(np.unique(ranks, return_index=True)[1], ABSENT)

    def find(self, keys: Sequence[Ints], size: int) -> Ints:
        """The listed row for each of `size` rows, whose keys are given as codes of `columns`; or `ABSENT`."""
        ranks = keys[0] if keys else np.zeros(size, np.int64)
        for codes, column, pairs in zip(keys[1:], self.columns[1:], self._prefixes[1:], strict=False):
            ranks = _places(pairs, np.where(codes < 0, ABSENT, ranks * len(column.distinct) + codes))
        return self._rows[ranks]
