"""A database's own SQL, carried into another dialect by sqlglot.

Such SQL also comes from model files, so it is never passed on as text. It is parsed, must be one expression
or query of functions that sqlglot knows, and is written out again.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

from satisfit.databases.access.connections import listed, literal
from satisfit.databases.layout import Definition, Dialect, Field, Layout, Link
from satisfit.exports.sql.text import quoted

_NAMES = {"sqlite": "sqlite", "duckdb": "duckdb", "postgresql": "postgres"}
_PLAIN_TYPE = re.compile(
    r"\w+( (?:PRECISION|VARYING))?(\(\d+(, ?\d+)?\))?( WITH(OUT)? TIME ZONE)?(\[\d*\])*", re.I
)
_ENUM = re.compile(r"ENUM\(('([^']|'')*'(, )?)+\)")
_TYPES = {"integer": "BIGINT", "real": "DOUBLE PRECISION", "decimal": "DOUBLE PRECISION", "blob": "BLOB"}
_TYPES |= {"boolean": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMP", "text": "TEXT", "opaque": "TEXT"}


def _parsed(sql: str, dialect: Dialect) -> Any:
    """None unless it is one statement that sqlglot understands."""
    import sqlglot

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        trees = [tree for tree in sqlglot.parse(sql, read=_NAMES[dialect]) if tree]
    except sqlglot.errors.SqlglotError:
        return None
    return trees[0] if len(trees) == 1 else None


def _written(tree: Any, target: Dialect, names: Iterable[str]) -> str | None:
    """Every name is quoted, in the letter case of these `names`."""
    from sqlglot import ErrorLevel, errors, exp

    if tree.find(exp.Anonymous, exp.Command, exp.DML, exp.DDL, exp.Into, exp.Placeholder):
        return None
    exact = set(names)
    spelt = {name.lower(): name for name in sorted(exact)}
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.this if name.this in exact else spelt.get(name.this.lower(), name.this))
    try:
        return tree.sql(_NAMES[target], identify=True, comments=False, unsupported_level=ErrorLevel.RAISE)
    except errors.SqlglotError:
        return None


def expression(sql: str, table: Definition, source: Dialect, target: Dialect, alias: str = "") -> str | None:
    """A CHECK, a default or a computed column's formula; None if it cannot be carried over."""
    from sqlglot import exp

    tree = _parsed(f"({sql})", source)
    if not isinstance(tree, exp.Paren) or tree.find(exp.Query):
        return None
    known = {name.lower() for name in table.fields}
    for column in list(tree.find_all(exp.Column)):
        column.set("table", exp.to_identifier(alias) if alias else None)
        if column.name.lower() not in known:
            # SQLite reads "text" as a text where it names no column.
            column.replace(exp.Literal.string(column.name))
    return _written(tree, target, [*table.fields, alias])


def columns_read(sql: str, table: Definition, source: Dialect) -> tuple[str, ...]:
    from sqlglot import exp

    tree = _parsed(f"({sql})", source)
    read = {column.name.lower() for column in tree.find_all(exp.Column)} if tree else set()
    return tuple(name for name in table.fields if name.lower() in read)


def views(layout: Layout) -> dict[str, str]:
    """The statements that create them, each after those of the views that it reads."""
    if layout.dialect == "sqlite":
        # SQLite runs one statement at a time, and no part of a view until that is asked.
        return {name: sql for name, sql in layout.views.items() if sql.startswith("CREATE VIEW ")}
    from sqlglot import exp

    fields = [name for table in layout.tables.values() for name in table.fields]
    names = [*layout.views, *layout.tables, *fields]
    waiting, found = {}, dict[str, str]()
    for name, sql in layout.views.items():
        tree, columns = _parsed(sql, layout.dialect), []
        if isinstance(tree, exp.Create):
            tree, columns = tree.expression, [column.name for column in tree.this.expressions]
        if isinstance(tree, exp.Query) and (query := _written(tree, layout.dialect, names)):
            reads = {f"{own.db}.{own.name}".lstrip(".") for own in tree.find_all(exp.Table)}
            reads -= {*layout.tables, *(own.alias for own in tree.find_all(exp.CTE))}
            heading = f"({listed(columns)})" if columns else ""
            waiting[name] = reads, f"CREATE VIEW {quoted(name)}{heading} AS {query}"
    for _ in waiting:
        found |= {name: sql for name, (reads, sql) in waiting.items() if reads <= set(found)}
    return found


def computed_columns(create_table: str) -> set[str]:
    """Of a DuckDB table, whose catalogue shows their formulas as defaults."""
    if "GENERATED ALWAYS" not in create_table or not (tree := _parsed(create_table, "duckdb")):
        return set()
    return {column.name for column in tree.this.expressions if " AS " in column.sql("duckdb")}


def indexed_columns(create_index: str) -> list[str]:
    """Of a DuckDB index. An expression has no name."""
    from sqlglot import exp

    tree = _parsed(create_index, "duckdb")
    parts = [part.this for part in tree.find_all(exp.Ordered)] if tree else [None]
    return [part.name if isinstance(part, exp.Column) else "" for part in parts]


def type_of(field: Field, source: Dialect, target: Dialect) -> str:
    if source == target and (_PLAIN_TYPE.fullmatch(field.type) or _ENUM.fullmatch(field.type)):
        return field.type
    if field.size and field.kind in ("text", "decimal"):
        return f"{'VARCHAR' if field.kind == 'text' else 'DECIMAL'}({', '.join(map(str, field.size))})"
    if field.kind == "integer" and target == "sqlite":
        return "INTEGER"
    if field.kind == "timestamp" and re.search("TZ|WITH TIME", field.type, re.I):
        return "TIMESTAMP WITH TIME ZONE"
    return "BYTEA" if (field.kind, target) == ("blob", "postgresql") else _TYPES[field.kind]


def foreign_key(link: Link) -> str:
    return f"FOREIGN KEY ({listed(link.columns)}) REFERENCES {quoted(link.parent)} ({listed(link.keys)})"


def create_table(table: Definition, links: Iterable[Link], source: Dialect, target: Dialect) -> str:
    """With its keys, these links, and the CHECKs that can be carried over."""
    parts = [" ".join(_column(field, table, source, target)) for field in table.fields.values()]
    parts += [f"{'PRIMARY KEY' if key == table.key else 'UNIQUE'} ({listed(key)})" for key in table.keys]
    parts += [f"CHECK {sql}" for check in table.checks if (sql := expression(check, table, source, target))]
    body = ",\n  ".join([*parts, *map(foreign_key, links)])
    return f"CREATE TABLE {quoted(table.name)} (\n  {body}\n)"


def _column(field: Field, table: Definition, source: Dialect, target: Dialect) -> Iterator[str]:
    yield from (quoted(field.name), type_of(field, source, target))
    if field.computed and source == target and (sql := expression(field.computed, table, source, target)):
        yield f"GENERATED ALWAYS AS {sql}" + " STORED" * (target == "postgresql")
        return
    if not field.nullable:
        yield "NOT NULL"
    if field.counter and field.kind == "integer" and target == "postgresql":
        yield "GENERATED BY DEFAULT AS IDENTITY"
    elif field.default and source == target and (sql := expression(field.default, table, source, target)):
        yield f"DEFAULT {sql}"


def restart_counter(table: str, field: str) -> str:
    """PostgreSQL numbers the next row after those that were written."""
    sequence = f"pg_get_serial_sequence({literal(quoted(table))}, {literal(field)})"
    return f"SELECT setval({sequence}, MAX({quoted(field)})) FROM {quoted(table)}"
