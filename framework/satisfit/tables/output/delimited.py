"""Rows as lines of CSV and its kin."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import batches, distinct
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.tables.columns.numbers import number_texts
from satisfit.tables.spelling import guard, unknown_in

TEXT_CELLS = 1 << 20
"""The cells that are turned into text at once."""
FILLER = b"\xff"
"""Pads cells to one width. No UTF-8 text holds this byte."""
LONGEST_PADDED = 24
"""Padding every cell to a longer level costs more than joining them one by one."""

_AMOUNT = re.compile(r'[^,;|"\t\r\n#]*\d(,\d+)+[^,;|"\t\r\n]*')
"""Its commas need no quotes where the separator is a semicolon or a tab."""
_STARTS = [f"\0{sign}" for sign in "=+-@'#"]
"""How a cell that may need guarding or quotes starts, among cells that are joined by NUL."""


def separator_for(extension: str, own: str = ",", suffix: str = "") -> str:
    """The input's `own`, unless the output's name asks for another than the input's `suffix` did."""
    if extension in (".tsv", ".tab"):
        return "\t"
    return "," if extension == ".csv" != suffix and own.isspace() else own


class Dialect:
    """How texts become cells, in lines of `width` cells."""

    def __init__(self, separator: str, width: int, verbatim: bool = False) -> None:
        self.separator, self.verbatim = separator, verbatim
        # Every separator that a reader or a spreadsheet might guess is quoted, not only the one in use.
        self.special = set(',;|\t"\r\n' + separator + " " * (width == 1))
        self.bare_blanks, self.bare_commas = width > 1 and separator != " ", width > 1 and separator in ";\t"

    def quote(self, text: str) -> str:
        text = text if self.verbatim else guard(text)
        if self.special.isdisjoint(text) and not text.startswith("#") and (text or self.bare_blanks):
            return text
        return text if self.bare_commas and _AMOUNT.fullmatch(text) else '"' + text.replace('"', '""') + '"'

    def quote_all(self, texts: list[str]) -> list[str]:
        """One search of them all is much faster than a look at each."""
        joined = "\0" + "\0".join(texts)
        harmless = self.bare_blanks and not any(mark in joined for mark in (*self.special, *_STARTS))
        return texts if harmless else list(map(self.quote, texts))

    def lines(self, columns: Iterable[Sequence[str]]) -> bytes:
        """From cells that are quoted already."""
        return ("\n".join(map(self.separator.join, zip(*columns, strict=True))) + "\n").encode()


def write_delimited(parts: Iterable[Table], schema: Schema, stream: BinaryIO, dialect: Dialect) -> None:
    head = dialect.lines([dialect.quote(column.name)] for column in schema.columns) if schema.header else b""
    # The last of a column's cells, at the code -1, is the unknown one.
    levels = {
        column.name: [dialect.quote(level or column.blank) for level in column.levels]
        + [dialect.quote(unknown_in(column))]
        for column in schema.discrete
    }
    short = all(len(level) <= LONGEST_PADDED for column in schema.columns for level in column.levels)
    lines = (_padded_lines if short and schema.discrete == schema.columns else _mixed_lines)(levels, dialect)
    # The header waits for the first rows, so that a failure to draw them prints nothing.
    for part in parts:
        stream.write(head + lines(part))
        head = b""
    stream.write(head)


def _padded_lines(levels: dict[str, list[str]], dialect: Dialect) -> Callable[[Table], bytes]:
    """Discrete rows as text, by one look-up in a table of cells that are padded to the same width."""
    ends = [dialect.separator] * (len(levels) - 1) + ["\n"]
    columns = zip(levels.values(), ends, strict=True)
    cells = [(cell + end).encode() for own, end in columns for cell in (own[-1], *own[:-1])]
    width = 1 << (max(map(len, cells)) - 1).bit_length()
    padded = np.frombuffer(b"".join(cell.ljust(width, FILLER) for cell in cells), f"V{width}")
    starts = np.cumsum([1, *map(len, levels.values())][:-1])
    digits = all(own[:-1] == ["0", "1"] for own in levels.values())
    zeros = np.frombuffer("".join(f"0{end}" for end in ends).encode(), "<i2")

    def lines(table: Table) -> bytes:
        if digits and table.codes.min() >= 0:
            return (table.codes + zeros).astype("<i2", copy=False).tobytes()
        return padded.take(table.codes + starts).tobytes().translate(None, FILLER)

    return lines


def _mixed_lines(levels: dict[str, list[str]], dialect: Dialect) -> Callable[[Table], bytes]:
    """Any rows as text."""
    arrays = {name: np.array(own, object) for name, own in levels.items()}

    def cells(table: Table, column: Column) -> list[str]:
        if column.discrete:
            return arrays[column.name][table.cells(column.name)].tolist()
        if column.numeric:
            numbers = table.cells(column.name)
            return number_texts(column, numbers, unknown_in(column), dialect.quote_all).tolist()
        return dialect.quote_all(table.texts[column.name].tolist())

    return lambda table: dialect.lines(cells(table, column) for column in table.schema.columns)


def write_named_delimited(arrays: Mapping[str, NDArray[Any]], stream: BinaryIO, dialect: Dialect) -> None:
    def cells(array: NDArray[Any]) -> list[str]:
        if array.dtype.kind in "iuf":
            values, index = distinct(array + 0)
            return np.array(list(map(repr, values.tolist())), object)[index].tolist()
        texts = array.tolist()
        quoted = {text: dialect.quote("" if text is None else str(text)) for text in set(texts)}
        return [quoted[text] for text in texts]

    stream.write(dialect.lines([dialect.quote(name)] for name in arrays))
    for rows in batches(max(map(len, arrays.values())), len(arrays), TEXT_CELLS // 4):
        stream.write(dialect.lines(cells(array[rows]) for array in arrays.values()))
