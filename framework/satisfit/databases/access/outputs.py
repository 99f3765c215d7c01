"""Drawn cells as Arrow tables in the declared types, and the declared CHECKs as tests of drawn cells."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from satisfit.base.arrays import Bools
from satisfit.data.schema import BLANK
from satisfit.databases.access import dialects
from satisfit.databases.access.connections import Connection, array_of, connect, listed, quoted
from satisfit.databases.drawing.completing import Check
from satisfit.databases.families.series import Frame, Series
from satisfit.databases.layout import Definition, Dialect, Field, Layout

_TRUE = ("true", "t", "1", "yes", "y")


def drawn_rows(table: Definition, frame: Frame) -> pa.Table:
    """Numbers are numbers, and dates are still text as the source spelt them."""
    size = max(map(len, frame.values()), default=0)
    columns = [_cells(field, frame.get(name), size) for name, field in table.fields.items()]
    return pa.table(columns, names=list(table.fields))


def _cells(field: Field, series: Series | None, size: int) -> pa.Array:
    if series is None:
        empty = b"" if field.kind == "blob" else "{}"
        return pa.array(
            [None if field.nullable else empty] * size, pa.binary() if empty == b"" else pa.string()
        )
    if field.numeric and series.column.numeric and not series.column.unit:
        digits = (
            0
            if field.kind == "integer"
            else field.size[1]
            if len(field.size) == 2
            else series.column.decimals
        )
        blank = series.cells == BLANK
        numbers = np.where(blank, 0, series.cells if digits is None else series.cells.round(digits))
        return pa.array(numbers.astype(np.int64) if field.kind == "integer" else numbers, mask=blank)
    values, index = series.distinct_texts()
    texts = pa.array([text or (None if field.nullable else text) for text in values], pa.string())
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
    values = (
        row
        for batch in rows.to_batches(20_000)
        for row in zip(*(own.to_pylist() for own in batch), strict=True)
    )
    if connection.dialect == "sqlite":
        connection.driver.executemany(
            f"INSERT INTO {into} VALUES ({', '.join('?' * rows.num_columns)})", values
        )
        return
    with connection.driver.cursor().copy(f"COPY {into} FROM STDIN") as copy:
        for row in values:
            copy.write_row(row)


@contextmanager
def declared_checks(layout: Layout) -> Iterator[dict[str, list[Check]]]:
    """They are run in a scratch database: SQLite's in SQLite, and the others in DuckDB."""
    dialect: Dialect = "sqlite" if layout.dialect == "sqlite" else "duckdb"
    checks: dict[str, list[Check]] = {}
    with ExitStack() as stack:
        scratch = None
        for table in layout.tables.values():
            for check in table.checks:
                sql = dialects.expression(check, table, layout.dialect, dialect)
                columns = dialects.columns_read(check, table, layout.dialect)
                if sql and columns:
                    scratch = scratch or stack.enter_context(
                        connect(dialect, name=f"a CHECK of {table.name}")
                    )
                    own = Definition("checked", {name: table.fields[name] for name in columns})
                    checks.setdefault(table.name, []).append(
                        (columns, partial(_passes, scratch, own, layout.dialect, sql))
                    )
        yield checks


def _passes(scratch: Connection, table: Definition, source: Dialect, sql: str, frame: Frame) -> Bools:
    rows = drawn_rows(table, {name: frame[name] for name in table.fields})
    types = ", ".join(
        f"{quoted(name)} {dialects.type_of(own, source, scratch.dialect)}"
        for name, own in table.fields.items()
    )
    scratch.rows(f"CREATE TEMPORARY TABLE checked ({types})")
    insert(scratch, "checked", rows)
    failing = [row for (row,) in scratch.rows(f"SELECT rowid FROM checked WHERE NOT {sql}")]
    scratch.rows("DROP TABLE checked")
    return ~np.isin(np.arange(len(rows)) + (scratch.dialect == "sqlite"), failing)
