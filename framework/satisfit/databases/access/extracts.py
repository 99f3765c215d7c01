"""The rows to learn from: all of a small database, or whole families of a large one, chosen inside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from satisfit.base.arrays import Ints, Rng
from satisfit.base.errors import SatisfitError
from satisfit.databases.access.connections import Connection, filled, identity, listed, literal, matching
from satisfit.databases.access.sources import open_database
from satisfit.databases.families.related import LARGEST_SAMPLE, Degrees, Related, children_of, owners_of
from satisfit.databases.layout import Definition, Field, Layout, Link, upward_links
from satisfit.exports.sql.text import quoted

MOST_ROWS = 25_000
"""Of one table, with those that it owns. More would add little but time."""
_FEWEST_FAMILIES = 1000
"""A top table needs rows of its own to be learned from, so long as their families fit."""
_PRIME = 4_294_967_291


@dataclass(frozen=True)
class Extract:
    rows: Mapping[str, pa.Table]
    """Each in the order of its key."""
    related: Related
    """Without frames, which are still to be read from those rows."""
    sizes: Mapping[str, int]
    degrees: Mapping[Link, Degrees]
    """These two are of the whole database."""


def extract(connection: Connection, layout: Layout, rng: Rng) -> Extract:
    sizes = {name: connection.count(name) for name in layout.tables}
    degrees = {link: _degrees(connection, link) for link in layout.links}
    order, upward = upward_links(layout)
    owners = owners_of(layout, upward, degrees)
    rates, core = _rates(order, owners, sizes), dict[str, pa.Table]()
    for name in order:
        table, owner = layout.tables[name], owners.get(name)
        if rates[name] >= 1:
            core[name] = fetch(connection, table)
        elif owner is None:
            core[name] = fetch(connection, table, share=rates[name], rng=rng)
        else:
            family = _having(connection, table, owner.columns, core[owner.parent].select(owner.keys))
            alone = fetch(connection, table, f"NOT ({filled(owner.columns, 't')})", rates[name], rng)
            core[name] = _joined([family, alone])
    rows = dict(core)
    for name in reversed(order):
        for link in (own for own in upward if own.parent == name and rates[name] < 1):
            wanted = rows[link.table].select(link.columns)
            wanted = wanted.filter(_rows_of(wanted, rows[name].select(link.keys)) < 0)
            rows[name] = _joined([rows[name], _having(connection, layout.tables[name], link.keys, wanted)])
    chosen = {name: np.arange(len(rows[name])) < len(core[name]) for name in order}
    parents, counts = {}, {}
    for link in layout.links:
        keys = rows[link.parent].select(link.keys)
        parents[link] = _rows_of(rows[link.table].select(link.columns), keys)
        if rates[link.table] >= 1 or link == owners.get(link.table):
            counts[link] = children_of(parents[link], len(keys))
        else:
            counts[link] = _counts(connection, link, keys, len(core[link.parent]))
    return Extract(rows, Related({}, chosen, parents, counts), sizes, degrees)


def _rates(order: Sequence[str], owners: Mapping[str, Link], sizes: Mapping[str, int]) -> dict[str, float]:
    """The share of each table to take, which is that of its topmost owner."""
    tops: dict[str, str] = {}
    for name in order:
        tops[name] = tops[owners[name].parent] if name in owners else name
    rates = {}
    for top in set(tops.values()):
        size, largest = max(1, sizes[top]), max(1, *(sizes[name] for name in order if tops[name] == top))
        enough = min(_FEWEST_FAMILIES / size, LARGEST_SAMPLE / largest)
        rates[top] = max(MOST_ROWS / largest, enough, 3 / size)
    return {name: rates[top] for name, top in tops.items()}


def _children(link: Link, where: str = "TRUE") -> str:
    columns = ", ".join(f"t.{quoted(name)} AS k{place}" for place, name in enumerate(link.columns))
    rows = f"FROM {quoted(link.table)} t WHERE {where}"
    return f"SELECT {columns}, COUNT(*) AS n {rows} GROUP BY {listed(link.columns, 't')}"


def _degrees(connection: Connection, link: Link) -> Degrees:
    on = matching("c", [f"k{place}" for place in range(len(link.keys))], "p", link.keys)
    joined = f"{quoted(link.parent)} p LEFT JOIN ({_children(link)}) c ON {on}"
    pairs = connection.rows(f"SELECT COALESCE(c.n, 0), COUNT(*) FROM {joined} GROUP BY 1 ORDER BY 1")
    blank = f"SELECT COUNT(*) FROM {quoted(link.table)} t WHERE NOT ({filled(link.columns, 't')})"
    return Degrees(tuple(dict(pairs)), tuple(dict(pairs).values()), connection.value(blank))


def _counts(connection: Connection, link: Link, keys: pa.Table, chosen: int) -> Ints:
    found = connection.arrow(_children(link, _among(link.columns, keys[:chosen])))
    rows = _rows_of(keys, found.drop_columns("n"))
    return np.array([*found["n"].to_pylist(), 0])[rows]


def fetch(
    connection: Connection,
    table: Definition,
    where: str = "TRUE",
    share: float = 1.0,
    rng: Rng | None = None,
    blobs: bool = False,
) -> pa.Table:
    """A `share` of the rows of `t` that meet a condition, spread evenly by a multiplicative hash."""
    fields = [field for field in table.fields.values() if field.learned or blobs]
    cells = ", ".join(f"{_cell(field, connection)} AS {quoted(field.name)}" for field in fields) or "1"
    key = identity(table.key, connection.dialect)
    order, source = ", ".join(key), f"FROM {quoted(table.name)} t"
    if share < 1 and rng:
        names = [f"k{at}" for at in range(len(key))]
        named = ", ".join(map(" AS ".join, zip(key, names, strict=True)))
        numbered = f"SELECT {named}, ROW_NUMBER() OVER (ORDER BY {order}) AS n {source} WHERE {where}"
        hashed = f"(n * 2654435761 + {rng.integers(_PRIME)}) % {_PRIME} < {int(share * _PRIME)}"
        where = f"({order}) IN (SELECT {', '.join(names)} FROM ({numbered}) numbered WHERE {hashed})"
    return connection.arrow(f"SELECT {cells} {source} WHERE {where} ORDER BY {order}")


def _cell(field: Field, connection: Connection) -> str:
    """Decimals come as floats, and types that we do not know as the database spells them."""
    cell = f"t.{quoted(field.name)}"
    if connection.dialect == "sqlite" or field.kind not in ("decimal", "text", "opaque"):
        return cell
    return f"CAST({cell} AS {'DOUBLE PRECISION' if field.kind == 'decimal' else 'TEXT'})"


def _among(columns: Sequence[str], keys: pa.Table) -> str:
    """True of all rows that hold one of these keys and, if those have several columns, of some others."""
    lists = [", ".join(map(literal, own.unique().drop_null().to_pylist())) or "NULL" for own in keys.columns]
    return " AND ".join(f"t.{quoted(name)} IN ({own})" for name, own in zip(columns, lists, strict=True))


def _having(connection: Connection, table: Definition, columns: Sequence[str], keys: pa.Table) -> pa.Table:
    found = fetch(connection, table, _among(columns, keys))
    return found.filter(_rows_of(found.select(columns), keys) >= 0)


def _joined(parts: Sequence[pa.Table]) -> pa.Table:
    """A SQLite column may come as numbers in one part and as texts in another."""
    parts = [part for part in parts if len(part)] or parts[:1]
    try:
        return pa.concat_tables(parts, promote_options="permissive")
    except pa.ArrowException:
        texts = pa.schema((name, pa.string()) for name in parts[0].column_names)
        return pa.concat_tables(part.cast(texts) for part in parts)


def _rows_of(values: pa.Table, keys: pa.Table) -> Ints:
    """For each row of values, the first row of keys that equals it, or -1."""

    def spelt(table: pa.Table) -> pa.ChunkedArray:
        texts = (cells.cast(pa.string()) for cells in table.columns)
        return reduce(lambda left, right: pc.binary_join_element_wise(left, right, "\x1f"), texts)

    found = pc.index_in(spelt(values), spelt(keys).combine_chunks(), skip_nulls=True)
    return np.array(found.fill_null(-1).to_pylist(), np.int64)


def whole_table(data: Any, name: str, encoding: str | None = None) -> pa.Table:
    """A table or view of a database, for the commands that take one table. Blobs and JSON are left out."""
    with open_database(data, encoding) as (connection, layout):
        if name in layout.tables:
            return fetch(connection, layout.tables[name])
        if name in layout.views:
            return connection.arrow(f"SELECT * FROM {quoted(name)}")
        names = ", ".join([*layout.tables, *layout.views])
        raise SatisfitError(f"{connection.name}: no table is called '{name}'. There are {names}.")
