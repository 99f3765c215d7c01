"""SQLite, DuckDB and PostgreSQL behind one small interface, and the quoting of names and values."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable
from satisfit.databases.addresses import without_password
from satisfit.databases.layout import Dialect
from satisfit.exports.sql.text import quoted

_DUCKDB_MEMORY = "900MB"
"""Beyond it, DuckDB works on disk."""
_CONNECT_SECONDS = 10
READ_ONLY_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


def listed(names: Iterable[str], alias: str = "") -> str:
    return ", ".join(f"{alias}.{quoted(name)}" if alias else quoted(name) for name in names)


def literal(value: object) -> str:
    return repr(value) if type(value) in (int, float) else quoted(str(value), "'")


def matching(left: str, names: Sequence[str], right: str, others: Sequence[str], cast: str = "{}") -> str:
    """The condition that joins two tables."""
    pairs = ((f"{left}.{quoted(a)}", f"{right}.{quoted(b)}") for a, b in zip(names, others, strict=True))
    return " AND ".join(" = ".join(map(cast.format, pair)) for pair in pairs)


def identity(key: Sequence[str], dialect: Dialect) -> list[str]:
    """What tells the rows of `t` apart: its key, or else the database's hidden one."""
    return [f"t.{quoted(name)}" for name in key] or ["t.ctid" if dialect == "postgresql" else "t.rowid"]


def filled(names: Iterable[str], alias: str) -> str:
    return " AND ".join(f"{alias}.{quoted(name)} IS NOT NULL" for name in names)


@dataclass
class Connection:
    driver: Any
    dialect: Dialect
    name: str
    """For messages. It holds no password."""
    error: type[Exception]
    """What the driver raises."""

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.driver.execute(sql).fetchall()

    def value(self, sql: str) -> Any:
        return self.rows(sql)[0][0]

    def count(self, table: str) -> int:
        return self.value(f"SELECT COUNT(*) FROM {quoted(table)}")

    def arrow(self, sql: str) -> pa.Table:
        if self.dialect == "duckdb":
            return self.driver.sql(sql).to_arrow_table()
        result = self.driver.execute(sql)
        names = [entry[0] for entry in result.description]
        columns = list(zip(*result.fetchall(), strict=True)) or [()] * len(names)
        return pa.table([array_of(column) for column in columns], names=names)


def array_of(values: Sequence[Any]) -> pa.Array:
    """Values of several types, which SQLite and pandas allow in one column, become texts."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None or value != value else str(value) for value in values])


@contextmanager
def connect(
    dialect: Dialect, address: Any = None, *, name: str = "", write: bool = False
) -> Iterator[Connection]:
    """Read-only unless `write`. With no address, a scratch database. The driver's errors become messages."""
    opener = {"sqlite": _sqlite, "duckdb": _duckdb, "postgresql": _postgresql}[dialect]
    if dialect == "postgresql":
        name = without_password(address)[0].partition("?")[0]
    name = name or os.fspath(address or "the tables")
    error = _driver(dialect).Error
    try:
        with opener(address, write) as driver:
            yield Connection(driver, dialect, name, error)
    except error as failure:
        cause = printable(str(failure).strip().split("\n")[0])
        raise SatisfitError(f"{name}: {cause}{'. Nothing was written' * write}.") from None


def _driver(dialect: Dialect) -> Any:
    if dialect == "sqlite":
        return sqlite3
    if dialect == "duckdb":
        import duckdb

        return duckdb
    try:
        import psycopg
    except ImportError:
        raise SatisfitError(
            "PostgreSQL needs a driver. Install satisfit with its 'postgres' extra."
        ) from None
    return psycopg


@contextmanager
def _sqlite(path: Any, write: bool) -> Iterator[Any]:
    uri = f"{Path(path).resolve().as_uri()}?mode={'rwc' if write else 'ro'}" if path else ":memory:"
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as driver:
        yield driver


@contextmanager
def _duckdb(path: Any, write: bool) -> Iterator[Any]:
    with tempfile.TemporaryDirectory(prefix="satisfit-") as scratch:
        settings = {"memory_limit": _DUCKDB_MEMORY, "temp_directory": os.path.join(scratch, "spill")}
        settings["autoinstall_known_extensions"] = "false"
        file = os.path.abspath(path) if path else os.path.join(scratch, "satisfit_scratch.duckdb")
        with closing(_driver("duckdb").connect(file, bool(path and not write), settings)) as driver:
            driver.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield driver


@contextmanager
def _postgresql(url: str, write: bool) -> Iterator[Any]:
    """A reader sees one snapshot throughout."""
    url, password = without_password(url)
    options = {"password": password, "connect_timeout": _CONNECT_SECONDS, "autocommit": True}
    with closing(_driver("postgresql").connect(url, **options)) as driver:
        driver.execute("SET TimeZone = 'UTC'; SET standard_conforming_strings = on; SET DateStyle = ISO")
        if not write:
            driver.execute(READ_ONLY_SNAPSHOT)
        yield driver
