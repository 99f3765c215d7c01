"""Writing tables: in flat memory, and all or nothing."""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import batches
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, atomic_output
from satisfit.data.schema import Codes, Column, Schema
from satisfit.data.table import Table
from satisfit.tables.columns.keys import with_fresh_keys
from satisfit.tables.conversion import number_texts, python_rows
from satisfit.tables.formats.json_rows import write_json
from satisfit.tables.formats.npy import write_named_npy, write_npy
from satisfit.tables.formats.parquet import write_named_parquet, write_parquet
from satisfit.tables.formats.workbook import write_workbook
from satisfit.tables.lookup import unknown_in
from satisfit.tables.spelling import guard

TEXT_CELLS = 1 << 20
"""The cells that are turned into text at once."""
FILLER = b"\xff"
"""Pads cells to one width. No UTF-8 text holds this byte."""

Quote = Callable[[str], str]

RECORDS: dict[str, Callable[[Sequence[str], Iterable[Sequence[Any]], BinaryIO], None]] = {
    ".xlsx": write_workbook,
    ".json": partial(write_json, lines=False),
    ".jsonl": partial(write_json, lines=True),
    ".ndjson": partial(write_json, lines=True),
}
"""The formats that are written from rows of Python values."""

_AMOUNT = re.compile(r'[^,;|"\t\r\n#]*\d(,\d+)+[^,;|"\t\r\n]*')
"""Its commas need no quotes where the separator is a semicolon or a tab."""
_STARTS = [f"\0{sign}" for sign in "=+-@'#"]
"""How a cell that may need guarding or quotes starts, among cells that are joined by NUL."""
_OTHER_FORMATS = re.compile(
    r"\.(xls[mb]?|ods|numbers|arff|feather|arrow|ipc|pq|orc|avro|npz|pkl|pickle|h5|hdf5?|mat|sav|dta|rds|rdata|db|dbf"
    r"|sqlite3?|duckdb|sql|xml|html?|ya?ml|toml|md|tex|pdf|docx?|png|svg|zip|tar|tgz|7z|bz2|xz|zst|lz4"
    r"|cnf|dimacs|dnf|pla|opb|lp|rules|py)"
)


def write_tables(tables: Iterable[Table], schema: Schema, path: StrPath, *, verbatim: bool = False) -> None:
    """Write rows with the schema's header and spellings. `-` is stdout.

    The extension chooses the format: `.tsv`, `.parquet`, `.npy`, `.xlsx`, `.json`, `.jsonl` or else CSV with
    the input's separator, each perhaps followed by `.gz`. Keys that the tables lack are fresh ones.
    Unless `verbatim`, text that a spreadsheet would run gets a leading apostrophe, which reading removes.
    """
    tables = with_fresh_keys(tables, np.random.default_rng(0), keep=True)
    with opened(path) as (stream, extension):
        if extension in (".npy", ".parquet"):
            (write_npy if extension == ".npy" else write_parquet)(tables, schema, stream)
            return
        if extension in RECORDS:
            parts = (
                table[rows]
                for table in tables
                for rows in batches(len(table), len(schema.columns), TEXT_CELLS)
            )
            records = chain.from_iterable(python_rows(part, extension == ".xlsx") for part in parts)
            names = [column.name for column in schema.columns]
            RECORDS[extension](names if schema.header or extension != ".xlsx" else [], records, stream)
            return
        separator, quote = dialect(
            separator_for(extension, schema.separator, schema.suffix), len(schema.columns), verbatim
        )
        head = separator.join(quote(column.name) for column in schema.columns) + "\n" if schema.header else ""
        lines = (_MixedLines if schema.discrete != schema.columns or _long(schema) else _PaddedLines)(
            schema, separator, quote
        )
        # The header waits for the first rows, so that a failure to draw them prints nothing.
        for table in tables:
            stream.write(head.encode())
            head = ""
            for rows in batches(len(table), len(schema.columns), TEXT_CELLS):
                stream.write(lines(table[rows]))
        stream.write(head.encode())


def write_columns(
    columns: Mapping[str, Sequence[Any] | NDArray[Any]], path: StrPath, *, verbatim: bool = False
) -> None:
    """Write equally long columns under their names. Floats keep every digit, and Booleans are 0 and 1."""
    arrays = [_as_array(values) for values in columns.values()]
    with opened(path) as (stream, extension):
        if extension in (".npy", ".parquet"):
            (write_named_npy if extension == ".npy" else write_named_parquet)(
                dict(zip(columns, arrays, strict=True)), stream
            )
            return
        if extension in RECORDS:
            RECORDS[extension](list(columns), zip(*(array.tolist() for array in arrays), strict=True), stream)
            return
        separator, quote = dialect(separator_for(extension), len(columns), verbatim)
        stream.write((separator.join(map(quote, columns)) + "\n").encode())
        for rows in batches(len(arrays[0]), len(arrays), TEXT_CELLS // 4):
            stream.write(_joined([_texts(array[rows], quote) for array in arrays], separator))


def _as_array(values: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    array = np.asarray(values, object if len(values) and isinstance(values[0], str) else None)
    return array.astype(np.uint8) if array.dtype == bool else array


def _texts(array: NDArray[Any], quote: Quote) -> list[str]:
    if array.dtype.kind in "iuf":
        distinct, index = np.unique(array + 0, return_inverse=True)
        return np.array([repr(value) for value in distinct.tolist()], object)[index].tolist()
    values = array.tolist()
    quoted = {value: quote("" if value is None else str(value)) for value in set(values)}
    return [quoted[value] for value in values]


def table_format(path: StrPath) -> str:
    """The extension that says what goes into a file. One that promises a format we lack is refused."""
    extension = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if _OTHER_FORMATS.fullmatch(extension):
        raise SatisfitError(
            f"{path}: rows cannot be written as {extension}. "
            "Use .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .npy, perhaps with .gz."
        )
    return extension


@contextmanager
def opened(path: StrPath) -> Iterator[tuple[BinaryIO, str]]:
    """The stream, compressed for `.gz`, and the extension that says what goes into it."""
    extension = table_format(path)
    with atomic_output(path) as stream:
        if str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0) as packed:
                yield cast(BinaryIO, packed), extension
        else:
            yield stream, extension


def separator_for(extension: str, own: str = ",", suffix: str = "") -> str:
    """The input's `own`, unless the output's name asks for another than the input's `suffix` did."""
    if extension in (".tsv", ".tab"):
        return "\t"
    return "," if extension == ".csv" != suffix and own.isspace() else own


def dialect(separator: str, width: int, verbatim: bool = False) -> tuple[str, Quote]:
    """The separator, and how a text becomes a cell."""
    # Every separator that a reader or a spreadsheet might guess is quoted, not only the one in use.
    special = set(',;|\t"\r\n' + separator + " " * (width == 1))
    bare_blanks, bare_commas = width > 1 and separator != " ", width > 1 and separator in ";\t"

    def quote(text: str) -> str:
        text = text if verbatim else guard(text)
        if special.isdisjoint(text) and not text.startswith("#") and (text or bare_blanks):
            return text
        return text if bare_commas and _AMOUNT.fullmatch(text) else '"' + text.replace('"', '""') + '"'

    return separator, quote


def _long(schema: Schema) -> bool:
    return any(len(level) > 24 for column in schema.columns for level in column.levels)


def _spelt_levels(column: Column) -> list[str]:
    return [level or column.blank for level in column.levels]


def _joined(columns: Sequence[Sequence[str]], separator: str) -> bytes:
    return ("\n".join(map(separator.join, zip(*columns, strict=True))) + "\n").encode()


class _PaddedLines:
    """Discrete rows as text, by one look-up in a table of cells that are padded to the same width."""

    def __init__(self, schema: Schema, separator: str, quote: Quote) -> None:
        ends = [separator] * (len(schema.columns) - 1) + ["\n"]
        cells = [
            (quote(level) + end).encode()
            for column, end in zip(schema.columns, ends, strict=True)
            for level in (unknown_in(column), *_spelt_levels(column))
        ]
        width = 1 << (max(map(len, cells)) - 1).bit_length()
        self.cells = np.frombuffer(b"".join(cell.ljust(width, FILLER) for cell in cells), f"V{width}")
        self.starts = np.cumsum([1] + [len(column.levels) + 1 for column in schema.columns[:-1]])
        self.digits = all(column.levels == ("0", "1") for column in schema.columns)
        self.zeros = np.frombuffer("".join(f"0{end}" for end in ends).encode(), "<i2")

    def __call__(self, table: Table) -> bytes:
        codes: Codes = table.codes
        if self.digits and codes.min() >= 0:
            return (codes + self.zeros).astype("<i2", copy=False).tobytes()
        return self.cells.take(codes + self.starts).tobytes().translate(None, FILLER)


class _MixedLines:
    """Any rows as text."""

    def __init__(self, schema: Schema, separator: str, quote: Quote) -> None:
        self.separator, self.quote, self.width = separator, quote, len(schema.columns)
        self.levels = {
            column.name: np.array([*map(quote, _spelt_levels(column)), quote(unknown_in(column))], object)
            for column in schema.discrete
        }

    def __call__(self, table: Table) -> bytes:
        return _joined([self._cells(table, column) for column in table.schema.columns], self.separator)

    def _cells(self, table: Table, column: Column) -> list[str]:
        if column.discrete:
            return self.levels[column.name][table.cells(column.name)].tolist()
        if not column.numeric:
            return self._quoted(table.texts[column.name].tolist())
        return number_texts(column, table.cells(column.name), unknown_in(column), self._quoted).tolist()

    def _quoted(self, texts: list[str]) -> list[str]:
        """One search of them all is much faster than a look at each."""
        joined = "\0" + "\0".join(texts)
        harmless = not any(mark in joined for mark in (*'\t\r\n,;|"', self.separator, *_STARTS))
        return (
            texts if harmless and self.width > 1 and self.separator != " " else list(map(self.quote, texts))
        )
