"""Reading what a database declares. SQLAlchemy reflects SQLite and PostgreSQL; DuckDB has a catalogue."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from satisfit.databases.access import dialects
from satisfit.databases.access.connections import READ_ONLY_SNAPSHOT, Connection, literal
from satisfit.databases.layout import Definition, Field, Kind, Layout, Link, kind_of
from satisfit.exports.sql.text import quoted


def reflect(connection: Connection) -> Layout:
    """The tables of the default schema. A link to any other table or column is left out."""
    layout = _duckdb(connection) if connection.dialect == "duckdb" else _inspected(connection)
    return replace(layout, links=tuple(dict.fromkeys(_resolved(layout.links, layout.tables))))


def _resolved(links: Iterable[Link], tables: Mapping[str, Definition]) -> Iterator[Link]:
    """SQLite and DuckDB ignore the letter case of a name."""

    def spelt(name: str, names: Iterable[str]) -> str:
        return name if name in names else next((own for own in names if own.lower() == name.lower()), "")

    for link in links:
        if parent := tables.get(spelt(link.parent, tables)):
            columns = tuple(spelt(name, tables[link.table].fields) for name in link.columns)
            keys = tuple(spelt(name, parent.fields) for name in link.keys) or parent.key
            if all(columns + keys) and len(columns) == len(keys):
                yield Link(link.table, columns, parent.name, keys)


def _inspected(connection: Connection) -> Layout:
    import sqlalchemy

    sqlite = connection.dialect == "sqlite"
    engine = sqlalchemy.create_engine(
        "sqlite://" if sqlite else "postgresql+psycopg://",
        creator=lambda: connection.driver,
        poolclass=sqlalchemy.StaticPool,
        pool_reset_on_return=None,
    )
    tables, links = {}, []
    with warnings.catch_warnings(action="ignore", category=sqlalchemy.exc.SAWarning):
        inspector = sqlalchemy.inspect(engine)
        parts = {name for (name,) in connection.rows(_SQLITE_PARTS if sqlite else _PARTITIONS)}
        for name in sorted(set(inspector.get_table_names()) - parts):
            tables[name] = _definition(connection, inspector, name)
            for key in (key for key in inspector.get_foreign_keys(name) if not key["referred_schema"]):
                columns, keys = tuple(key["constrained_columns"]), tuple(key["referred_columns"])
                links.append(Link(name, columns, key["referred_table"], keys))
        views = {name: inspector.get_view_definition(name) for name in inspector.get_view_names()}
    statements: dict[str, tuple[str, ...]] = defaultdict(tuple)
    if sqlite:
        for table, sql in connection.rows(_SQLITE_STATEMENTS):
            statements[table] += (sql,)
    else:
        connection.driver.execute(READ_ONLY_SNAPSHOT)  # SQLAlchemy has ended the first.
    return Layout(connection.dialect, tables, tuple(links), views, dict(statements))


_SQLITE_PARTS = "SELECT name FROM pragma_table_list WHERE type IN ('virtual', 'shadow')"
_PARTITIONS = "SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)"
_SQLITE_STATEMENTS = (
    "SELECT tbl_name, sql FROM sqlite_master WHERE type IN ('table', 'index') AND sql IS NOT NULL"
    " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY type DESC"
)


def _definition(connection: Connection, inspector: Any, table: str) -> Definition:
    sqlite, key = connection.dialect == "sqlite", inspector.get_pk_constraint(table)["constrained_columns"]
    checks = [check["sqltext"] for check in inspector.get_check_constraints(table)]
    types = connection.rows(f"SELECT name, type FROM pragma_table_xinfo({literal(table)})") if sqlite else []
    fields = {}
    for column in inspector.get_columns(table):
        name, default, own = column["name"], column.get("default") or "", column["type"]
        own = getattr(own, "data_type", own)
        if labels := getattr(own, "enums", None):
            checks.append(f"{quoted(name)} IN ({', '.join(map(literal, labels))})")
        # A type of the server's own is written as text.
        plain = "ENUM (...)" if labels else "TEXT" if type(own).__name__ == "NullType" else ""
        text = dict(types)[name] if sqlite else plain or own.compile(inspector.dialect)
        counter = "identity" in column or default.startswith("nextval(")
        fields[name] = Field(
            name,
            text,
            _stored_kind(connection, table, name, text) if sqlite else kind_of(text),
            nullable=column["nullable"] and name not in key,
            default="" if counter else default,
            computed=column.get("computed", {}).get("sqltext", ""),
            counter=counter,
        )
    indexes = inspector.get_indexes(table, **({"include_auto_indexes": True} if sqlite else {}))
    uniques = [
        tuple(index["column_names"])
        for index in indexes
        if index["unique"] and all(index["column_names"]) and index["column_names"] != key
        if not any(option.endswith("_where") for option in index.get("dialect_options", ()))
    ]
    return Definition(table, fields, tuple(key), tuple(uniques), tuple(checks))


def _stored_kind(connection: Connection, table: str, name: str, declared: str) -> Kind:
    """In SQLite any column can hold anything, so the first values have the last word."""
    values = f"SELECT {quoted(name)} AS x FROM {quoted(table)} WHERE x IS NOT NULL AND x <> '' LIMIT 100"
    stored = [own for (own,) in connection.rows(f"SELECT typeof(x) FROM ({values})")]
    kind = kind_of(declared)
    usual = max(sorted(set(stored)), key=stored.count, default="")
    if usual in ("integer", "real") and kind not in ("decimal", "real", "boolean"):
        return "real" if "real" in stored else "integer"
    if usual == "text" and kind not in ("date", "timestamp") and "JSON" not in declared.upper():
        return "text"
    return "blob" if usual == "blob" else kind


def _duckdb(connection: Connection) -> Layout:
    def catalogue(columns: str, name: str) -> list[tuple[Any, ...]]:
        here = "database_name = current_database() AND schema_name = current_schema()"
        return connection.rows(f"SELECT {columns} FROM duckdb_{name}() WHERE {here}")

    created = dict(catalogue("table_name, sql", "tables"))
    computed = {name: dialects.computed_columns(sql) for name, sql in created.items()}
    fields: dict[str, dict[str, Field]] = {name: {} for name in sorted(created)}
    columns = catalogue("table_name, column_name, data_type, is_nullable, column_default", "columns")
    for table, name, text, nullable, default in columns:
        if table in fields:
            how = {"computed" if name in computed[table] else "default": default or ""}
            fields[table][name] = Field(name, text, kind_of(text), nullable, **how)  # type: ignore[arg-type]
    declared, links = defaultdict[tuple[str, str], tuple[Any, ...]](tuple), []
    wanted = "table_name, constraint_type, constraint_column_names, expression, referenced_table"
    constraints = catalogue(f"{wanted}, referenced_column_names", "constraints")
    for table, kind, names, check, parent, keys in constraints:
        declared[table, kind] += (check if kind == "CHECK" else tuple(names),)
        if kind == "FOREIGN KEY":
            links.append(Link(table, tuple(names), parent, tuple(keys)))
    for table, sql in catalogue("table_name, CASE WHEN is_unique THEN sql END", "indexes"):
        if sql and set(names := dialects.indexed_columns(sql)) <= set(fields[table]):
            declared[table, "UNIQUE"] += (tuple(names),)
    tables = {}
    for name, own in fields.items():
        (key,) = declared[name, "PRIMARY KEY"] or [()]
        tables[name] = Definition(name, own, key, declared[name, "UNIQUE"], declared[name, "CHECK"])
    views = {name: sql for name, sql, own in catalogue("view_name, sql, NOT internal", "views") if own}
    return Layout("duckdb", tables, tuple(links), views)
