"""Rows as a source gave them, before any column has a type."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints, distinct, row_keys, transposed
from satisfit.base.errors import SatisfitError
from satisfit.base.text import show
from satisfit.data import dates
from satisfit.tables.spelling import BLANK_WORDS, UNSAVED, number, spell

Index = NDArray[np.unsignedinteger[Any]]

SAMPLE = 200
"""The values by which a column's spelling is judged."""
MOSTLY = 0.9
"""The share of its values that give a column their form. Lower, streets are codes; higher, slips count."""
NEARLY_ALL = 0.95
"""The share of ids that must differ, or have a piece, to say that all do. The rest are blanks and slips."""

_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def narrow(index: NDArray[Any], values: int) -> Index:
    """An index into `values` things, in the smallest type that holds it."""
    return index.astype(np.min_scalar_type(values), copy=False)


@dataclass(frozen=True)
class Cells:
    """One column: its distinct values, each of them in use, and each row's index into them.

    The values are texts, the empty text for an empty cell. A column of very many numbers or timestamps holds
    them as floats instead, NaN for an empty cell. `dtype` is as in `Column`. In a large file that is read
    for a schema, a column in which few values recur may list them again.
    """

    values: list[str] | Floats
    index: Index
    dtype: str = ""
    categories: tuple[str, ...] = ()
    """As in `Column`."""
    typed: tuple[str, ...] = ()
    """Some of the texts that floats were read from."""
    spelling: str = ""
    """How the floats are written, if they are the seconds of timestamps."""
    memo: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """The values under each way of reading that has been tried."""

    @classmethod
    def of(cls, texts: Sequence[str], index: NDArray[Any], dtype: str = "") -> "Cells":
        """From texts that may repeat."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        if len(places) < len(texts):
            index = narrow(np.array([places[text] for text in texts]), len(places))[index]
        return cls(list(places), narrow(index, len(places)), dtype)

    @classmethod
    def of_texts(cls, texts: Sequence[str], dtype: str = "") -> "Cells":
        """From one text per row."""
        places = dict(zip(dict.fromkeys(texts), count()))
        index = np.fromiter(map(places.__getitem__, texts), np.min_scalar_type(len(places)), len(texts))
        return cls(list(places), index, dtype)

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any], dtype: str = "") -> "Cells":
        """From one number per row."""
        values, index = distinct(numbers.astype(np.float64))
        return cls(values, narrow(index, len(values)), dtype)

    @classmethod
    def concatenate(cls, parts: Sequence["Cells"]) -> "Cells":
        """The rows of these parts, in order."""
        if len(parts) == 1:
            return parts[0]
        main = max(parts, key=lambda part: len(part.index))
        if not isinstance(main.values, list):
            floats = [part.seconds() if main.spelling else part.numbers for part in parts]
            exact = ((np.abs(own) < 2**53) != part.empty for own, part in zip(floats, parts, strict=True))
            if all(map(np.all, exact)):
                rows = np.concatenate([own[part.index] for own, part in zip(floats, parts, strict=True)])
                return replace(cls.of_numbers(rows), typed=main.typed, spelling=main.spelling)
        # A text's number is that of its first occurrence. The longest part keeps its index.
        firsts: dict[str, int] = {}
        numbers, moves = count(), {}
        for at in sorted(range(len(parts)), key=lambda at: -len(parts[at].index)):
            moves[at] = np.fromiter(map(firsts.setdefault, parts[at].texts, numbers), np.int64)
        places = np.zeros(next(numbers), np.min_scalar_type(len(firsts)))
        places[np.fromiter(firsts.values(), np.int64)] = np.arange(len(firsts))
        indices = [
            part.index if np.array_equal(to := places[moves[at]], np.arange(len(to))) else to.take(part.index)
            for at, part in enumerate(parts)
        ]
        return cls(list(firsts), narrow(np.concatenate(indices), len(firsts)))

    @cached_property
    def texts(self) -> list[str]:
        if isinstance(self.values, list):
            return self.values
        if self.spelling:
            return self._spelt(self.values)
        if (self.values % 1 == 0).all() and np.abs(self.values).max(initial=0) < 2**53:
            return list(map(str, self.values.astype(np.int64).tolist()))
        return list(map(spell, self.values.tolist()))

    def text(self, place: SupportsIndex) -> str:
        value = self.values[operator.index(place)]
        return value if isinstance(value, str) else self._spelt(np.array([value]))[0]

    def _spelt(self, floats: Floats) -> list[str]:
        if not self.spelling:
            return list(map(spell, floats.tolist()))
        texts = dates.spelt(np.nan_to_num(floats), self.spelling, "second")
        return [text if known else "" for text, known in zip(texts, ~np.isnan(floats), strict=True)]

    def seconds(self, order: str = "ymd", offset: int = 0) -> Floats:
        """Each value as in `dates.seconds_of`."""
        if isinstance(self.values, list) or not self.spelling or order == "clock":
            return dates.seconds_of(self.texts, order, offset)
        return self.values if dates.has_zone(self.spelling) else self.values - offset

    @cached_property
    def sample(self) -> list[str]:
        """Values from all over the column, and the longest, but none that says it is blank."""
        some = self.values[:: len(self.values) // (SAMPLE if isinstance(self.values, list) else 10) + 1]
        texts = [*some, max(self.texts, key=len, default="")] if isinstance(some, list) else self._spelt(some)
        return [text for text in dict.fromkeys(texts) if text and text.lower() not in BLANK_WORDS]

    @property
    def holds_numbers(self) -> bool:
        """Whether the source's own type says so."""
        return bool(re.match(r"(?i)(\w+:)?(u?int\d|float|decimal|timedelta)", self.dtype))

    @cached_property
    def plain_numbers(self) -> Floats:
        """Each value as a finite number with a decimal point, or NaN."""
        return np.array(list(map(number, self.texts)), np.float64)

    @cached_property
    def numbers(self) -> Floats:
        """Each value as a finite number, or NaN. A comma is the decimal mark where it can be nothing else."""
        if not isinstance(self.values, list):
            return np.where(np.isfinite(self.values) & (not self.spelling), self.values, np.nan)
        texts = self.values
        commas = any("," in text and not _THOUSANDS.fullmatch(text) for text in texts)
        if commas and not any("." in text for text in texts):
            return np.array([number(text.replace(",", ".")) for text in texts], np.float64)
        return self.plain_numbers

    @cached_property
    def empty(self) -> Bools:
        """Which value, if any, stands for an empty cell."""
        if isinstance(self.values, list):
            return np.fromiter(map(operator.not_, self.values), bool, len(self.values))
        return np.isnan(self.values)

    def counts(self, weights: Floats | None = None) -> NDArray[Any]:
        """How many rows hold each value."""
        return np.bincount(self.index, weights, len(self.values))

    def rows(self, chosen: Bools) -> Bools:
        """Which rows hold one of the chosen values."""
        return chosen[self.index] if chosen.any() else np.zeros(len(self.index), bool)

    def respelt(self, spelling: Callable[[str], str]) -> "Cells":
        return Cells.of([spelling(text) for text in self.texts], self.index, self.dtype)

    def take(self, rows: NDArray[Any]) -> "Cells":
        return replace(self, index=self.index[rows]).pruned()

    def pruned(self) -> "Cells":
        """Without the values that no row holds."""
        if len(self.values) <= 2 and len(self.index):
            used = np.arange(self.index.min(), self.index.max() + 1)
        else:
            used = np.flatnonzero(self.counts())
        if len(used) == len(self.values):
            return self
        places = np.zeros(len(self.values), self.index.dtype)
        places[used] = np.arange(len(used))
        values = [self.values[at] for at in used] if isinstance(self.values, list) else self.values[used]
        return replace(self, values=values, index=places[self.index])


def byte_cells(column: NDArray[np.uint8], text: Callable[[int], str], dtype: str = "") -> Cells:
    """A column of small codes, which `text` spells."""
    if not len(column):
        return Cells([], column, dtype)
    low, high = int(column.min()), int(column.max())
    upper = column != low
    if high - low < 2 or np.array_equal(upper, column == high):
        return Cells([text(code) for code in sorted({low, high})], upper.view(np.uint8), dtype)
    return Cells([text(code) for code in range(high + 1)], column, dtype).pruned()


def bit_columns(bits: NDArray[np.uint8]) -> list[Cells]:
    """The columns of a matrix of 0, 1, and 2 for an empty cell."""
    return [byte_cells(column, ("0", "1", "").__getitem__) for column in transposed(bits)]


def made_up_names(count: int) -> list[str]:
    return [f"x{place + 1}" for place in range(count)]


@dataclass(frozen=True)
class Sheet:
    """Columns of equal length. `named`, `header` and `frame` are as in `Schema`."""

    source: str
    names: list[str]
    columns: list[Cells]
    lines: Ints
    weights: Floats
    named: bool = True
    header: bool = True
    frame: bool = False
    unit: str = "line"
    """What `lines` counts."""
    nominal: frozenset[str] = frozenset()
    """The columns that the source declares to hold categories."""
    free: bool = False
    """Whether an empty cell is a bit that may take either value."""
    separator: str = ""
    origins: tuple[int, ...] = ()
    """Where each column stood among the cells of a line."""
    by_hand: bool = False
    """Whether people edit such files, so that there may be a row of units or of totals."""
    notes: tuple[str, ...] = ()
    page: str = ""
    """Its name, if it is a workbook's."""
    library: str = "pandas"
    """As in `Schema`."""
    whole: "Sheet | None" = field(default=None, repr=False, compare=False)
    """The sheet as it was opened, before any row or column was left out."""
    places: Mapping[str, int] = field(default_factory=dict)
    """Where each column is in that, if they have been given a schema's names."""
    content: Any = field(default=None, repr=False, compare=False)
    """What it was read from, where cells can be edited in place: delimited `Text`, or the user's object."""

    @classmethod
    def of(
        cls, source: str, names: Iterable[str] | None, columns: list[Cells], lines: Ints, **details: Any
    ) -> "Sheet":
        """One copy of each row, under the names `x1..xn` if there are none."""
        given = made_up_names(len(columns)) if names is None else list(names)
        return cls(source, given, columns, lines, np.ones(len(lines)), names is not None, **details)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def distinct_rows(self) -> int:
        return len(np.unique(row_keys(np.column_stack([c.index for c in self.columns]).view(np.uint8))))

    def keep(self, rows: Bools) -> "Sheet":
        """Only these rows."""
        if rows.all():
            return self
        columns = [cells.take(rows) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], weights=self.weights[rows])

    def without(self, places: Iterable[int]) -> "Sheet":
        """Without these columns."""
        kept = sorted(set(range(len(self.columns))).difference(places))
        names, columns = [self.names[at] for at in kept], [self.columns[at] for at in kept]
        origins = self.origins and tuple(self.origins[at] for at in kept)
        return replace(self, names=names, columns=columns, origins=origins)

    def read_only(self) -> "Sheet":
        """Without what only editing needs, so that the file's bytes are freed."""
        return replace(self, whole=None, content=None)

    def blank_rows(self) -> Bools:
        """Which rows have nothing in any cell."""
        blank = np.ones(len(self), bool)
        for cells in self.columns:
            blank &= cells.rows(cells.empty)
            if not blank.any():
                break
        return blank

    def error(self, message: str, row: int | None = None) -> SatisfitError:
        where = "" if row is None else f", {self.unit} {self.lines[row]}"
        return SatisfitError(f"{self.source}{where}: {message}")

    def require_results(self) -> None:
        """Refuse a workbook's formulas that have no result."""
        for name, cells in zip(self.names, self.columns, strict=True) if self.page else ():
            if isinstance(cells.values, list) and UNSAVED in cells.values:
                raise self.error(
                    f"column {show(name)} has a formula whose result is not saved in the file. "
                    "Open the workbook in a spreadsheet program, recalculate it and save it.",
                    int((cells.index == cells.values.index(UNSAVED)).argmax()),
                )

    def first(self, cells: Cells, chosen: Bools) -> tuple[int, str]:
        """The first row that holds one of the chosen values, and its text."""
        row = int(cells.rows(chosen).argmax())
        return row, cells.text(cells.index[row])
