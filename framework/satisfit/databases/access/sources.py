"""Opening a database to read it. A folder of files, or a dict of dataframes, is loaded into DuckDB."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from satisfit.base.errors import SatisfitError
from satisfit.base.files import plain_suffix
from satisfit.databases.access.connections import Connection, array_of, connect, literal
from satisfit.databases.access.reflection import reflect
from satisfit.databases.addresses import DELIMITED, TABLE_FILES, beginning, source_kind
from satisfit.databases.layout import Layout
from satisfit.exports.sql.text import quoted
from satisfit.tables import library_of, open_sheet, tidied
from satisfit.tables.spelling import BLANK_WORDS

_LARGE_FILE = 20_000_000
"""In bytes. DuckDB streams a larger file; our own reader, which forgives more, holds a file in memory."""
_SPELLINGS = {
    pa.int64(): r"-?(0|[1-9]\d{0,17})",
    pa.float64(): r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?",
    pa.date32(): r"\d{4}-\d\d-\d\d",
    pa.timestamp("us"): r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?",
}
"""A file's column gets a type only if that loses nothing, such as a code's leading zero."""


@contextmanager
def open_database(data: Any, encoding: str | None = None) -> Iterator[tuple[Connection, Layout]]:
    """Read-only. `encoding` is that of a folder's text files."""
    kind = source_kind(data)
    if kind is None:
        missing = isinstance(data, str | os.PathLike) and not os.path.exists(data)
        raise SatisfitError(
            f"{data if isinstance(data, str | os.PathLike) else 'the rows'}:"
            f" {'there is no such file' if missing else 'this is no database'}. Give a SQLite or DuckDB file,"
            " a postgresql:// URL, a folder of table files or a dict of dataframes."
        )
    if kind == "frames":
        with connect("duckdb") as connection:
            for name, frame in data.items():
                _load(connection, str(name), _from_frame(frame))
            yield connection, replace(reflect(connection), frames=library_of(next(iter(data.values()))))
    elif kind == "folder":
        with connect("duckdb", name=os.fspath(data)) as connection:
            for name, path in _table_files(Path(data)).items():
                _load_file(connection, name, path, encoding)
            yield connection, reflect(connection)
    else:
        with connect(kind, data) as connection:
            yield connection, reflect(connection)


def _table_files(folder: Path) -> Mapping[str, Path]:
    """By table: a file, or a folder of Parquet parts. A model that was saved among them is none."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        suffix = plain_suffix(path)
        hidden = path.name.startswith((".", "~$"))
        if hidden or (suffix == ".json" and b'"satisfit-model"' in beginning(path)):
            continue
        if any(path.glob("*.parquet")) if path.is_dir() else suffix in TABLE_FILES:
            name = path.name if path.is_dir() else path.name[: path.name.lower().rindex(suffix)]
            if other := next((file for own, file in files.items() if own.lower() == name.lower()), None):
                raise SatisfitError(f"{folder}: {other.name} and {path.name} name one table. Move one away.")
            files[name] = path
    if not files:
        raise SatisfitError(f"{folder}: it holds no table file. Those end in {', '.join(TABLE_FILES)}.")
    return files


def _load_file(connection: Connection, name: str, path: Path, encoding: str | None) -> None:
    suffix, pattern = plain_suffix(path), glob.escape(os.path.abspath(path))
    create = f"CREATE TABLE {quoted(name)} AS SELECT * FROM"
    if path.is_dir() or suffix == ".parquet":
        files = literal(os.path.join(pattern, "*.parquet") if path.is_dir() else pattern)
        connection.rows(f"{create} read_parquet({files}, hive_partitioning = false)")
    elif suffix in DELIMITED and path.stat().st_size > _LARGE_FILE and not encoding:
        types = "auto_type_candidates = ['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP'], dateformat = '%Y-%m-%d'"
        read = f"{create} read_csv({literal(pattern)}, header = true, hive_partitioning = false, {types}"
        try:
            connection.rows(f"{read})")
        except connection.error:
            # A late row did not fit the types that the first rows suggested.
            connection.rows(f"{read}, sample_size = -1)")
    else:
        sheet = open_sheet(path, True if suffix in DELIMITED else None, encoding, None)
        sheet = tidied(sheet) if len(sheet) else sheet
        columns = [_typed(cells.texts).take(cells.index) for cells in sheet.columns]
        _load(connection, name, pa.table(columns, names=list(sheet.names)))


def _typed(texts: list[str]) -> pa.Array:
    """Among numbers or dates, a word such as NA is a blank. A key may be spelt 7.0, as pandas writes it."""
    known = [own.removesuffix(".0") if own and own.lower() not in BLANK_WORDS else None for own in texts]
    cells = pa.array(known, pa.string())
    for own, spelling in _SPELLINGS.items():
        if pc.all(pc.match_substring_regex(cells, f"^{spelling}$")).as_py():
            with suppress(pa.ArrowInvalid):
                return cells.cast(own)
    return pa.array([text or None for text in texts], pa.string())


def _from_frame(frame: Any) -> pa.Table:
    if not hasattr(frame, "iloc"):
        return pa.table(frame)
    frame = frame.reset_index(drop=not all(frame.index.names))
    return pa.table({str(name): array_of(column) for name, column in frame.items()})


def _load(connection: Connection, name: str, rows: pa.Table) -> None:
    """Whole numbers among blanks are integers again: pandas turns a nullable key into floats."""
    for place, column in enumerate(rows.columns):
        if pa.types.is_null(column.type) or (pa.types.is_floating(column.type) and column.null_count):
            with suppress(pa.ArrowInvalid):
                whole = column.cast(pa.string() if pa.types.is_null(column.type) else pa.int64())
                rows = rows.set_column(place, rows.column_names[place], whole)
    connection.driver.from_arrow(rows).create(quoted(name))
