"""A condition as a predicate on the columns of a table in a known database."""

from collections.abc import Callable
from typing import Literal

from satisfit.conditions import nodes as n
from satisfit.data.schema import Schema
from satisfit.exports.omissions import NotExpressibleError
from satisfit.exports.sql.conditions import Writer
from satisfit.exports.sql.text import literal, quoted, real

Dialect = Literal["sqlite", "duckdb", "postgresql"]


def predicate(
    condition: n.Condition, schema: Schema, dialect: Dialect, column: Callable[[str], str] = quoted
) -> str:
    """SQL that is true, false or NULL as the condition is true, false or undecided of a row.

    `column(name)` is the SQL of a stored cell. One whose `Column.dtype` is a number or a date is taken to be
    stored so (in SQLite a date is ISO text); any other is read as text in its column's spelling. Raises
    `NotExpressibleError` for a plugin's function, for uniqueness and for a formula with shared parts.
    """
    if n.shared_parts(condition):
        raise NotExpressibleError("its parts are shared, and a predicate cannot name them")
    return f"({_TypedWriter(schema, dialect, column).rule(condition)})"


def cell_fits(name: str, schema: Schema, dialect: Dialect, column: Callable[[str], str] = quoted) -> str:
    """SQL that is true where the column can hold its cell, and else false. An open one holds new labels."""
    writer = _TypedWriter(schema, dialect, column)
    reader = writer.reader(name)
    return f"COALESCE({reader.fits(writer.cell(name), reader.is_blank()) or '1 = 1'}, 1 = 0)"


def number(name: str, schema: Schema, dialect: Dialect, column: Callable[[str], str] = quoted) -> str:
    """SQL for a cell's number, which is NULL if it has none. Of a label or a key, it is the text."""
    return _TypedWriter(schema, dialect, column).cell(name)


class _TypedWriter(Writer):
    def __init__(self, schema: Schema, dialect: Dialect, column: Callable[[str], str]) -> None:
        super().__init__(schema, column, "' \t\xa0\u202f\r\n'")
        self.dialect = dialect

    def cell(self, name: str) -> str:
        reader = self.reader(name)
        unit, dtype = reader.column.unit, reader.column.dtype.lower()
        if reader.reading.kind == "number" and dtype.startswith(("int", "uint", "float64", "decimal")):
            return real(reader.cell)
        if (
            reader.reading.kind == "date"
            and unit in ("day", "second")
            and dtype.startswith(("date", "timestamp"))
        ):
            seconds = real(f"EXTRACT(EPOCH FROM {reader.cell})")
            if self.dialect == "sqlite":
                seconds = f"ROUND((JULIANDAY({reader.cell}) - 2440587.5) * 86400, 3)"
            return seconds if unit == "second" else f"({seconds} / 86400)"
        return reader.value()

    def matches(self, text: str, pattern: str) -> str:
        if self.dialect == "duckdb":  # Its regular expressions are RE2's too.
            return f"regexp_full_match(NULLIF({text}, ''), {literal(pattern)})"
        return super().matches(text, pattern)
