"""A table's columns: their names, their values as the user spelt them, and their place among the bits."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits
from satisfit.data import amounts, dates
from satisfit.data.names import Names
from satisfit.data.space import Space

BLANK = -np.inf
"""A blank among numbers. Unlike an unknown cell, it is a value."""
MOST_BITS = 1_000
"""A column with more levels is `large`. Searches over bits take time quadratic in their number."""

Codes = NDArray[np.int16 | np.int32]
CellType = Literal["boolean", "categorical", "integer", "real", "key", "text"]


@dataclass(frozen=True)
class Column:
    """One column. A Boolean's `levels` are its spellings of false and true; a number has no levels.

    A `key` or a free `text` is neither discrete nor numeric: learners get no cells of it.

    `dtype` is the numpy or pandas type of the array that the column came from; it is empty for text files.
    """

    name: str
    kind: CellType = "boolean"
    levels: tuple[str, ...] = ("0", "1")
    dtype: str = ""
    decimals: int | None = None
    """The digits that a real column's numbers have after the point, if they all have so few."""
    blanks: bool = False
    """Whether a numeric column can hold `BLANK`. In a discrete column, a blank is the level `""`."""
    unit: str = ""
    """A date counts each `month`, `day` or `second` from 1970, and a `clock` the seconds from midnight."""
    spelling: str = ""
    """How a number is written (see `amounts` and `dates`), or the shape of a key. Empty for plain numbers."""
    blank: str = ""
    """How a blank is written, such as `NA`."""
    caseless: bool = False
    """Whether the rows spelt a level in several ways, so that letter case and a final dot do not count."""
    categories: tuple[str, ...] = ()
    """All that a DataFrame's or a Parquet file's type declares, in its order."""
    fresh: tuple[int, ...] = ()
    """The start, step and length of a progression of keys that the rows did not hold."""
    blank_share: float = 0.0
    """The share of blanks among keys or free text, which no learner sees."""
    private: bool = False
    """Whether it holds somebody's details, so that no output may hold its values."""
    open: bool = False
    """Whether later rows may bring labels that are not among its `levels`."""
    content: str = ""
    """The name of the `ColumnKind` that it was recognised as."""
    check: str = ""
    """The name of that kind's `Function`."""
    doubt: str = ""
    """Why it was taken to be private, where that is only the safe side."""
    repeats: float = 1.0
    """How many rows share a key or a text, on average."""
    style: Mapping[str, Any] = field(default_factory=dict)
    """What its kind noted for making up cells, as JSON data."""
    shapes: Sequence[Any] = field(default_factory=list)
    """The parts of its cells, as JSON data (see `tables.made_up.shapes`)."""
    taken: str = ""
    """A coarse filter that holds its real cells, and most others too (see `tables.made_up.bloom_filter`)."""
    given: bool = False
    """Whether its cells are always supplied when drawing, so that only the rest is modelled, given them."""

    def __hash__(self) -> int:
        return hash((self.name, self.kind, len(self.levels)))

    @cached_property
    def values(self) -> tuple[float, ...] | None:
        """The number that each level stands for, or None if the levels are mere labels."""
        if self.kind == "boolean":
            return (0.0, 1.0)
        if self.content or not any(self.levels) or math.isnan(self.number(self.levels[-1])):
            return None
        values = tuple(map(self.number, self.levels))
        exact = all(abs(value) < 1e15 and round(value, 9) == value for value in values if value != BLANK)
        distinct = len(set(values)) == len(values) and not amounts.are_versions(self.levels)
        return values if exact and distinct else None

    def number(self, text: str) -> float:
        """The number of a cell in this column's spelling: `BLANK` for a blank, and NaN if it is none."""
        if text in ("", self.blank):
            return BLANK
        if self.unit:
            return dates.read(text, self.spelling, self.unit)
        # Without a spelling, `1,2` and `(3)` are labels.
        plain = self.spelling or re.fullmatch(r"[\d.eE+-]*[\d.]", text)
        return amounts.read(text, self.spelling) if plain else math.nan

    def spell(self, value: float) -> str:
        """The inverse of `number`."""
        if value == BLANK:
            return self.blank
        if self.unit:
            return dates.spelt(np.array([value], float), self.spelling, self.unit)[0]
        if self.spelling and 1e-10 < abs(value or 1) < 1e20:
            return amounts.spell(float(value), self.spelling)
        return repr(float(value) + 0).removesuffix(".0")

    @cached_property
    def precision(self) -> int | None:
        """The digits that its numbers have after the point; None if there is no limit."""
        if self.kind == "real":
            return self.decimals
        values = [value for value in self.values or () if value != BLANK]
        return next(digits for digits in range(10) if all(round(value, digits) == value for value in values))

    @property
    def numeric(self) -> bool:
        return self.kind in ("integer", "real")

    @property
    def discrete(self) -> bool:
        return self.kind in ("boolean", "categorical")

    @property
    def holds_blanks(self) -> bool:
        """Whether a blank is one of its values."""
        return self.blanks or "" in self.levels

    @property
    def large(self) -> bool:
        """Whether it has too many levels for bits. Like a number, it is then outside the space."""
        return len(self.levels) > MOST_BITS

    @property
    def width(self) -> int:
        """Its number of bits: one for two values, else one per value; none if constant, numeric or large."""
        if self.large:
            return 0
        return len(self.levels) if len(self.levels) > 2 else max(0, len(self.levels) - 1)


@dataclass(frozen=True)
class Schema:
    """The columns in file order. `named` is false where the names `x1..xn` are made up.

    `header` says whether rows are written under a header line, and `frame` that they came in a DataFrame.
    """

    columns: tuple[Column, ...]
    named: bool = True
    header: bool = True
    frame: bool = False
    library: str = field(default="pandas", compare=False)
    """Whose DataFrame that was, such as `polars` or `pyarrow`."""
    separator: str = field(default=",", compare=False)
    """What stood between the cells of a text file."""
    suffix: str = field(default="", compare=False)
    """That file's extension, if tabs or spaces separated it: they go into `.csv` only from `.csv`."""

    @classmethod
    def boolean(cls, n: int, names: Sequence[str] | None = None) -> "Schema":
        """`n` columns of 0 and 1."""
        given = names or [f"x{bit + 1}" for bit in range(n)]
        return cls(tuple(Column(name) for name in given), named=names is not None)

    @classmethod
    def of_space(cls, space: Space, names: Sequence[str] | None = None) -> "Schema":
        """Columns for a formula's bits. A group's names are `column=value`, by default `x1=0, x1=1, ...`."""
        if not space.groups:
            return cls.boolean(space.n, names)
        columns = []
        for place, bits in enumerate(space.columns, 1):
            own = [names[bit] if names else f"x{place}={bit - bits.start}" for bit in bits]
            if len(bits) == 1:
                columns.append(Column(own[0] if names else f"x{place}"))
                continue
            stems = (own[0][: at + 1] for at in range(len(own[0])) if own[0][at] == "=")
            stem = next((stem for stem in stems if all(text.startswith(stem) for text in own)), "")
            name, levels = stem[:-1], tuple(text.removeprefix(stem) for text in own)
            columns.append(Column(name or f"x{place}", "categorical", levels))
        return cls(tuple(columns), named=names is not None)

    @cached_property
    def discrete(self) -> tuple[Column, ...]:
        """The columns of `Table.codes`."""
        return tuple(column for column in self.columns if column.discrete)

    @cached_property
    def large(self) -> tuple[Column, ...]:
        """The discrete columns that have too many levels for bits."""
        return tuple(column for column in self.discrete if column.large)

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        """The columns of `Table.numbers`."""
        return tuple(column for column in self.columns if column.numeric)

    @cached_property
    def carried(self) -> tuple[Column, ...]:
        """The keys and free texts: the columns of `Table.texts`, which no distribution speaks of."""
        return tuple(column for column in self.columns if not (column.discrete or column.numeric))

    @cached_property
    def modelled(self) -> tuple[Column, ...]:
        """The other columns, in file order."""
        return tuple(column for column in self.columns if column.discrete or column.numeric)

    @cached_property
    def places(self) -> dict[str, int]:
        """By name, each column's place among the `discrete` or the `numeric` ones."""
        return {column.name: at for group in (self.discrete, self.numeric) for at, column in enumerate(group)}

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        return self._by_name[name]

    @cached_property
    def code_type(self) -> type[np.int16 | np.int32]:
        """The type of `Table.codes`: wide only where a column has too many levels for 16 bits."""
        return np.int16 if all(len(column.levels) < 2**15 for column in self.discrete) else np.int32

    @cached_property
    def spans(self) -> tuple[range, ...]:
        """The bits of each discrete column."""
        ends = np.cumsum([column.width for column in self.discrete]).tolist()
        return tuple(range(end - column.width, end) for column, end in zip(self.discrete, ends, strict=True))

    @cached_property
    def _two_valued(self) -> bool:
        return all(column.width == 1 for column in self.discrete)

    @cached_property
    def space(self) -> Space:
        """The discrete columns as bits, every row equally likely."""
        return Space(sum(map(len, self.spans)), tuple(span for span in self.spans if len(span) > 1))

    @cached_property
    def bit_sources(self) -> tuple[NDArray[np.intp], Codes]:
        """For each bit, its discrete column and the code at which it is set."""
        widths = [column.width for column in self.discrete]
        codes = [code for width in widths for code in ([1] if width == 1 else range(width))]
        return np.repeat(np.arange(len(widths)), widths), np.array(codes, self.code_type)

    @cached_property
    def names(self) -> Names:
        places, codes = self.bit_sources
        bits = [(self.discrete[place], code) for place, code in zip(places, codes, strict=True)]
        return Names(
            self.space,
            [column.name for column, _ in bits],
            [None if column.kind == "boolean" else column.levels[code] for column, code in bits],
            [column.levels[0] if column.width == 1 else None for column, _ in bits],
        )

    def to_bits(self, codes: Codes) -> Bits:
        """Encode. A cell with no value has all its bits clear."""
        if self._two_valued:
            return np.ascontiguousarray(codes == 1).view(np.uint8)
        bits = np.empty((len(codes), self.space.n), np.uint8)
        for place, span in enumerate(self.spans):
            bits[:, span.start : span.stop] = (
                codes[:, place, None] == self.bit_sources[1][span.start : span.stop]
            )
        return bits

    def to_codes(self, bits: Bits) -> Codes:
        """The inverse of `to_bits`. A large column's cells are unknown."""
        if self._two_valued:
            return bits.astype(np.int16)
        codes = np.empty((len(bits), len(self.discrete)), self.code_type)
        for place, span in enumerate(self.spans):
            codes[:, place] = bits[:, span.start : span.stop] @ self.bit_sources[1][span.start : span.stop]
        codes[:, [column.large for column in self.discrete]] = -1
        return codes

    def to_json(self) -> dict[str, Any]:
        """After its `dtype`, a column lists only what differs from the default."""
        defaults = {own.name: getattr(Column(""), own.name) for own in fields(Column)[4:]}
        columns = [
            {name: getattr(column, name) for name in ("name", "kind", "levels", "dtype")}
            | {name: value for name, usual in defaults.items() if (value := getattr(column, name)) != usual}
            for column in self.columns
        ]
        layout = {"columns": columns, "named": self.named, "header": self.header, "frame": self.frame}
        return layout | {
            own.name: value for own in fields(self)[4:] if (value := getattr(self, own.name)) != own.default
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Schema":
        columns = []
        for entry in data["columns"]:
            lists: Any = {key: tuple(entry.get(key, ())) for key in ("levels", "categories", "fresh")}
            columns.append(Column(**entry | lists))
            if not _is_sound(columns[-1]):
                raise ValueError(f"column {columns[-1].name!r} is malformed")
        return cls(**{**data, "columns": tuple(columns)})


def _is_shape(shape: Mapping[str, Any]) -> bool:
    known = ({"by", "choices"}, {"date", "format"}, {"from", "to", "width", "beyond"}, {"letters"})
    return shape["weight"] > 0 and all(
        set(part) in known and part.get("width", 0) < 99 for part in shape["parts"]
    )


def _is_sound(column: Column) -> bool:
    sizes = {"boolean": [2], "categorical": range(1, 2**31)}.get(column.kind, [0])
    texts = (column.name, column.dtype, column.spelling, column.blank, *column.levels, *column.categories)
    texts += (column.content, column.check, column.doubt, column.taken)
    if not all(isinstance(text, str) for text in texts) or column.unit not in ("", *dates.ISO):
        return False
    if not re.fullmatch("([0-9A-F]{2})*", column.taken) or not all(map(_is_shape, column.shapes)):
        return False
    if column.kind == "key":
        start, step, length = map(operator.index, column.fresh or (0, 1, 0))
        return start >= 0 and step > 0 and length >= 0 and 0 <= column.blank_share <= 1
    return (
        column.kind in get_args(CellType)
        and len(column.levels) in sizes
        and column.decimals in (None, *range(16))
        and 0 <= column.blank_share <= 1
        and bool(column.kind == "text" or not column.spelling or column.spell(1))
    )
