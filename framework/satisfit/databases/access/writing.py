"""Writing drawn tables: all of them or none, and never into a table that has rows."""

import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from satisfit.base.errors import SatisfitError
from satisfit.base.files import atomic_output
from satisfit.base.text import printable
from satisfit.databases.access import dialects
from satisfit.databases.access.connections import Connection, connect
from satisfit.databases.access.outputs import insert, typed
from satisfit.databases.addresses import TABLE_FILES, target_kind
from satisfit.databases.layout import Layout, Link, upward_links
from satisfit.exports.sql.text import quoted
from satisfit.tables.spelling import guard

Blocks = Iterable[Mapping[str, pa.Table]]
"""Rows by table, parents first."""

_EXISTING = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')",
    "duckdb": "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()",
}
_EXISTING["postgresql"] = _EXISTING["duckdb"]
_SQLITE_CREATE = re.compile(r"CREATE (TABLE|(UNIQUE )?INDEX) ")


def write(blocks: Blocks, layout: Layout, target: Any, verbatim: bool = False) -> None:
    kind = target_kind(target)
    if kind == "folder":
        with new_folder(Path(target), layout) as folder:
            _write_csv(blocks, folder, verbatim)
        return
    assert kind != "frames"
    with _database(kind, target) as connection:
        _write_database(blocks, layout, connection)


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    try:
        folder = target if target.is_dir() else target.resolve().parent
        with tempfile.TemporaryDirectory(prefix=".satisfit-", dir=folder) as draft:
            yield Path(draft)
    except OSError as error:
        raise SatisfitError(f"{target}: cannot write it: {error.strerror}. Choose another path.") from None


@contextmanager
def new_folder(target: Path, layout: Layout) -> Iterator[Path]:
    """A draft, whose files move into the folder if the block succeeds."""
    for name in layout.tables:
        if re.search(r"[/\\\0]|^\.|^$", name):
            raise SatisfitError(
                f"table '{printable(name)}' cannot name a file. Write a .sqlite or .duckdb file."
            )
    names = {name.lower() + suffix for name in layout.tables for suffix in ("", *TABLE_FILES)}
    for path in sorted(target.iterdir()) if target.is_dir() else ():
        if path.name.lower().removesuffix(".gz").removesuffix(".xz") in names:
            raise SatisfitError(
                f"{path}: it exists, and drawn rows never replace a table. Choose a new folder."
            )
    with _draft_beside(target) as draft:
        yield draft
        target.mkdir(exist_ok=True)
        for path in draft.iterdir():
            shutil.move(path, target / path.name)


def _write_csv(blocks: Blocks, folder: Path, verbatim: bool) -> None:
    import pyarrow.csv

    for block in blocks:
        for name, rows in block.items():
            header = [own if verbatim else guard(own) for own in rows.column_names]
            cells = pa.table([_for_csv(own, verbatim) for own in rows.columns], names=header)
            with open(folder / f"{name}.csv", "ab") as file:
                pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(include_header=not file.tell()))


def _for_csv(cells: pa.ChunkedArray, verbatim: bool) -> Any:
    """A blob is hexadecimal. Text that a spreadsheet would run gets an apostrophe, which reading removes."""
    if pa.types.is_binary(cells.type):
        return pa.array([None if cell is None else cell.hex() for cell in cells.to_pylist()], pa.string())
    guarded = pa.types.is_string(cells.type) and not verbatim
    if guarded and pc.any(pc.match_substring_regex(cells, r"^\s*[-=+@']|^[\t\r]")).as_py():
        return pa.array([cell and guard(cell) for cell in cells.to_pylist()], pa.string())
    return cells


def write_part(block: Mapping[str, pa.Table], layout: Layout, folder: Path, number: int) -> None:
    """`TABLE/part-NUMBER.parquet`, whole or not at all, so that a block can be drawn again."""
    import pyarrow.parquet

    for name, rows in block.items():
        (folder / name).mkdir(exist_ok=True)
        with atomic_output(folder / name / f"part-{number:05}.parquet") as stream:
            pyarrow.parquet.write_table(typed(layout.tables[name], rows), stream)


@contextmanager
def _database(dialect: Any, target: Any) -> Iterator[Connection]:
    """One transaction. A new file appears only when that has succeeded."""
    with ExitStack() as stack:
        new = dialect != "postgresql" and not os.path.exists(target)
        address = stack.enter_context(_draft_beside(Path(target))) / "satisfit_draft" if new else target
        with connect(dialect, address, name=os.fspath(target), write=True) as connection:
            if dialect == "sqlite":
                connection.driver.execute("PRAGMA foreign_keys = ON")
            connection.driver.execute("BEGIN IMMEDIATE" if dialect == "sqlite" else "BEGIN")
            yield connection
            connection.driver.execute("COMMIT")
        if new:
            shutil.move(address, target)


def _write_database(blocks: Blocks, layout: Layout, connection: Connection) -> None:
    """Empty tables that exist already are filled as they are. The others are created."""
    dialect, run = connection.dialect, connection.driver.execute
    fold = str if dialect == "postgresql" else str.lower
    existing = {fold(name) for (name,) in connection.rows(_EXISTING[dialect])}
    order, upward = upward_links(layout)
    new = [name for name in order if fold(name) not in existing]
    for name in (name for name in order if name not in new):
        if dialect == "postgresql":
            run(f"LOCK TABLE {quoted(name)} IN EXCLUSIVE MODE")
        if connection.rows(f"SELECT 1 FROM {quoted(name)} LIMIT 1"):
            raise SatisfitError(
                f"{connection.name}: table '{printable(name)}' has rows, and drawn rows are never added"
                " to others. Nothing was written. Choose a new database, or empty the table."
            )
    for name in new:
        _create(connection, layout, name, upward)
    if dialect != "duckdb":
        run("PRAGMA defer_foreign_keys = ON" if dialect == "sqlite" else "SET CONSTRAINTS ALL DEFERRED")
    for block in blocks:
        for name, rows in block.items():
            fields = layout.tables[name].fields.values()
            computed = [own.name for own in fields if own.computed and dialect == layout.dialect]
            for part in _generations(rows, layout.parents(name)) if dialect == "duckdb" else [rows]:
                insert(connection, name, part.drop_columns(computed))
    if dialect == "postgresql":
        for link in (link for link in layout.links if link.table in new):
            run(f"ALTER TABLE {quoted(link.table)} ADD {dialects.foreign_key(link)}")
        for table in layout.tables.values():
            for field in table.fields.values():
                if field.kind == "integer" and (field.counter or (field.name,) == table.key):
                    run(dialects.restart_counter(table.name, field.name))
    _create_views(connection, layout, [name for name in layout.views if fold(name) not in existing])


def _create(connection: Connection, layout: Layout, name: str, upward: list[Link]) -> None:
    """PostgreSQL gets its links when the rows are in. DuckDB cannot declare a cycle of tables."""
    table, dialect, links = layout.tables[name], connection.dialect, layout.parents(name)
    found = table.found or any(link.found for link in (*links, *layout.children(name)))
    if dialect == "sqlite" and name in layout.statements and not found:
        for statement in filter(_SQLITE_CREATE.match, layout.statements[name]):
            connection.driver.execute(statement)
        return
    foreign = [sql for sql in table.checks if not dialects.expression(sql, table, layout.dialect, dialect)]
    cyclic = [link for link in links if dialect == "duckdb" and link not in upward and link.parent != name]
    declared = [link for link in links if dialect != "postgresql" and link not in cyclic]
    connection.driver.execute(dialects.create_table(table, declared, layout.dialect, dialect))
    for words in (*(f"CHECK ({sql})" for sql in foreign), *cyclic):
        warnings.warn(printable(f"{connection.name}: table {name} does not declare {words}."), stacklevel=2)


def _generations(rows: pa.Table, links: Iterable[Link]) -> Iterator[pa.Table]:
    """DuckDB looks for a row's parent in the same table only among the rows of earlier statements."""
    own = [(link.columns[0], link.keys[0]) for link in links if link.parent == link.table]
    while own and len(rows):
        waiting = pa.array([False] * len(rows))
        for column, key in own:
            waiting = pc.or_(waiting, pc.is_in(rows[column].cast(rows[key].type), rows[key].combine_chunks()))
        if pc.all(waiting).as_py():
            break
        yield rows.filter(pc.invert(waiting))
        rows = rows.filter(waiting)
    yield rows


def _create_views(connection: Connection, layout: Layout, names: list[str]) -> None:
    """In their own dialect only: elsewhere a view may fail, and take the transaction with it."""
    statements = dialects.views(layout) if connection.dialect == layout.dialect else {}
    if left_out := [printable(name) for name in names if name not in statements]:
        warnings.warn(f"{connection.name}: these views were left out: {', '.join(left_out)}.", stacklevel=2)
    for name in (name for name in statements if name in names):
        connection.driver.execute(statements[name])
