"""Adding keys to a layout, and the corrections of `--key` and `--no-key`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from satisfit.base.errors import SatisfitError
from satisfit.databases.access.connections import Connection, listed, quoted
from satisfit.databases.layout import Layout, Link, key_text

HEAD = 20_000
"""The first rows, which rule most candidates out before a whole table is read."""


def with_key(layout: Layout, name: str, key: tuple[str, ...]) -> Layout:
    """With this primary key, unless the table has one."""
    if (table := layout.tables[name]).key or not key:
        return layout
    fields = {
        own: replace(field, nullable=field.nullable and own not in key) for own, field in table.fields.items()
    }
    return replace(layout, tables={**layout.tables, name: replace(table, fields=fields, key=key, found=True)})


def with_links(layout: Layout, links: Sequence[Link]) -> Layout:
    tables = dict(layout.tables)
    for link in links:
        parent = tables[link.parent]
        if set(link.keys) not in map(set, parent.keys):
            tables[link.parent] = replace(parent, uniques=(*parent.uniques, link.keys))
    return replace(layout, tables=tables, links=tuple(dict.fromkeys([*layout.links, *links])))


def is_unique(connection: Connection, table: str, columns: Sequence[str]) -> bool:
    for limit in (f" LIMIT {HEAD}", ""):
        rows = f"SELECT {listed(columns)} FROM {quoted(table)}{limit}"
        if connection.rows(
            f"SELECT 1 FROM ({rows}) head GROUP BY {listed(columns)} HAVING COUNT(*) > 1 LIMIT 1"
        ):
            return False
    return True


def _named(layout: Layout, text: str, option: str) -> list[tuple[str, tuple[str, ...]]]:
    """The one or two sides of `TABLE(COLUMN, ...) -> TABLE(COLUMN, ...)`. `TABLE.COLUMN` is taken too."""
    sides: list[tuple[str, tuple[str, ...]]] = []
    for side in text.split("->"):
        found = re.fullmatch(r"\s*(.+?)\s*(?:\((.+)\)|\.([^.()]+?))\s*", side)
        if not found or len(sides) == 2:
            raise SatisfitError(
                f"{option} {text}: expected TABLE(COLUMN, ...), or two of those joined by ->."
            )
        if found[1] not in layout.tables:
            raise SatisfitError(
                f"{option} {text}: no table is called that. There are {', '.join(layout.tables)}."
            )
        fields, columns = (
            layout.tables[found[1]].fields,
            tuple(map(str.strip, (found[2] or found[3]).split(","))),
        )
        if not set(columns) <= set(fields):
            raise SatisfitError(f"{option} {text}: the columns of {found[1]} are {', '.join(fields)}.")
        sides.append((found[1], columns))
    if len(sides[0][1]) != len(sides[-1][1]):
        raise SatisfitError(f"{option} {text}: give as many columns on each side.")
    return sides


def with_added(connection: Connection, layout: Layout, text: str) -> Layout:
    *child, (table, key) = _named(layout, text, "--key")
    if not is_unique(connection, table, key):
        raise SatisfitError(
            f"--key {text}: rows repeat in {key_text(table, key)}. Name columns in which none do."
        )
    if not child and layout.tables[table].key:
        own = replace(layout.tables[table], uniques=(*layout.tables[table].uniques, key))
        return replace(layout, tables={**layout.tables, table: own})
    layout = with_key(layout, table, key)
    return with_links(layout, [Link(*side, table, key) for side in child])


def without(layout: Layout, text: str) -> Layout:
    """Without the links from these columns or, if there are none, without the key and the links to it."""
    (table, columns), *parent = _named(layout, text, "--no-key")
    links = [link for link in layout.parents(table) if link.found and link.columns == columns]
    own = layout.tables[table]
    if not links and not parent and own.found and own.key == columns:
        links = [link for link in layout.children(table) if link.keys == columns]
        layout = replace(layout, tables={**layout.tables, table: replace(own, key=(), found=False)})
    elif not links:
        raise SatisfitError(f"--no-key {text}: no such key was found from the values. Leave the option out.")
    return replace(layout, links=tuple(link for link in layout.links if link not in links))
