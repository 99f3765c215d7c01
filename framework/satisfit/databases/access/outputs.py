"""Drawn cells as Arrow tables in the declared types, and the declared CHECKs as tests of drawn cells."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from satisfit.base.arrays import Bools
from satisfit.data.schema import BLANK
from satisfit.databases.access import dialects
from satisfit.databases.access.connections import Connection, array_of, connect, listed
from satisfit.databases.drawing.completing import Check
from satisfit.databases.families.series import Frame, Series
from satisfit.databases.layout import Definition, Dialect, Field, Layout
from satisfit.exports.sql.text import quoted

_TRUE = ("true", "t", "1", "yes", "y")


def drawn_rows(table: Definition, frame: Frame, size: int) -> pa.Table:
    """Numbers are numbers, and dates are still text as the source spelt them."""
    columns = [_cells(field, frame.get(name), size) for name, field in table.fields.items()]
    return pa.table(columns, names=list(table.fields))


def _cells(field: Field, series: Series | None, size: int) -> pa.Array:
    if series is None:
        least = pa.scalar(b"" if field.kind == "blob" else "{}")
        return pa.nulls(size, least.type) if field.nullable else pa.repeat(least, size)
    if field.numeric and series.column.numeric and not series.column.unit:
        digits = 0 if field.kind == "integer" else (*field.size[1:], series.column.decimals)[0]
        blank = series.cells == BLANK
        numbers = np.where(blank, 0, series.cells if digits is None else series.cells.round(digits))
        return pa.array(numbers.astype(np.int64) if field.kind == "integer" else numbers, mask=blank)
    values, index = series.distinct_texts()
    empty = series.column.blank if field.kind == "text" else ""
    texts = pa.array([text or empty or (None if field.nullable else "") for text in values], pa.string())
    if field.kind == "boolean":
        texts = pc.if_else(texts.is_null(), None, pc.is_in(pc.utf8_lower(texts), pa.array(_TRUE)))
    elif field.numeric:
        with suppress(pa.ArrowInvalid):
            texts = texts.cast(pa.int64() if field.kind == "integer" else pa.float64())
    return texts.take(index)


def kept_rows(table: Definition, columns: Mapping[str, Sequence[Any]]) -> pa.Table:
    def cells(field: Field) -> pa.Array:
        values = columns[field.name]
        if field.kind == "blob":
            return pa.array([value and base64.b64decode(value) for value in values], pa.binary())
        return array_of(values)

    return pa.table({name: cells(field) for name, field in table.fields.items()})


def typed(table: Definition, rows: pa.Table) -> pa.Table:
    """For Parquet and dataframes, which have types for dates and decimals."""
    types = {"integer": pa.int64(), "real": pa.float64(), "decimal": pa.float64(), "boolean": pa.bool_()}
    types |= {"date": pa.date32(), "timestamp": pa.timestamp("us"), "blob": pa.binary()}
    columns = []
    for field, cells in zip(table.fields.values(), rows.columns, strict=True):
        wanted = [types.get(field.kind, pa.string())]
        if field.kind in ("date", "timestamp"):
            wanted += [pa.timestamp("us"), pa.timestamp("us", "UTC")]
        for own in wanted:
            with suppress(pa.ArrowException):
                cells = cells.cast(own)
                break
        columns.append(cells)
    return pa.table(columns, names=rows.column_names)


def insert(connection: Connection, name: str, rows: pa.Table) -> None:
    into = f"{quoted(name)} ({listed(rows.column_names)})"
    if connection.dialect == "duckdb":
        view = f"rows for {name} {id(rows)}"
        connection.driver.register(view, rows)
        connection.rows(f"INSERT INTO {into} SELECT * FROM {quoted(view)}")
        connection.driver.unregister(view)
        return
    batches = ([own.to_pylist() for own in batch] for batch in rows.to_batches(20_000))
    values = (row for columns in batches for row in zip(*columns, strict=True))
    if connection.dialect == "sqlite":
        places = ", ".join("?" * rows.num_columns)
        connection.driver.executemany(f"INSERT INTO {into} VALUES ({places})", values)
        return
    with connection.driver.cursor().copy(f"COPY {into} FROM STDIN") as copy:
        for row in values:
            copy.write_row(row)


@contextmanager
def declared_checks(layout: Layout) -> Iterator[dict[str, list[Check]]]:
    """The limits of types, and CHECKs. SQLite's are run in a scratch SQLite, and the others in DuckDB."""
    dialect: Dialect = "sqlite" if layout.dialect == "sqlite" else "duckdb"
    needed = any(table.checks for table in layout.tables.values())
    with connect(dialect, name="a CHECK") if needed else nullcontext() as scratch:
        checks: dict[str, list[Check]] = {}
        for name, table in layout.tables.items():
            narrow = [own for own in table.fields.values() if own.limit and own.name not in table.key]
            checks[name] = [((own.name,), partial(_within, own)) for own in narrow]
            for check in table.checks:
                sql = dialects.expression(check, table, layout.dialect, dialect)
                if scratch and sql and (columns := dialects.columns_read(check, table, layout.dialect)):
                    read = Definition(name, {own: table.fields[own] for own in columns})
                    checks[name].append((columns, partial(_passes, scratch, read, layout.dialect, sql)))
        yield checks


def _within(field: Field, frame: Frame) -> Bools:
    own = frame[field.name]
    if not own.column.numeric:
        return np.ones(len(own), bool)
    return (np.abs(own.cells) < field.limit) | (own.cells == BLANK)


def _passes(scratch: Connection, table: Definition, source: Dialect, sql: str, frame: Frame) -> Bools:
    rows = drawn_rows(table, frame, len(frame[next(iter(table.fields))]))
    fields, target = table.fields.values(), scratch.dialect
    types = ", ".join(f"{quoted(own.name)} {dialects.type_of(own, source, target)}" for own in fields)
    scratch.rows(f"CREATE TEMPORARY TABLE checked ({types})")
    insert(scratch, "checked", rows)
    failing = [row for (row,) in scratch.rows(f"SELECT rowid FROM checked WHERE NOT {sql}")]
    scratch.rows("DROP TABLE checked")
    return ~np.isin(np.arange(len(rows)) + (scratch.dialect == "sqlite"), failing)
