"""Adding keys to a layout, and the corrections of `--key` and `--no-key`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from satisfit.base.errors import SatisfitError
from satisfit.databases.access.connections import Connection, listed
from satisfit.databases.layout import Layout, Link, key_text
from satisfit.exports.sql.text import quoted

HEAD = 20_000
"""The first rows, which rule most candidates out before a whole table is read."""


def with_table(layout: Layout, name: str, **changes: Any) -> Layout:
    return replace(layout, tables={**layout.tables, name: replace(layout.tables[name], **changes)})


def with_key(layout: Layout, name: str, key: tuple[str, ...]) -> Layout:
    """With this primary key, unless the table has one."""
    if (table := layout.tables[name]).key or not key:
        return layout
    fields = {**table.fields} | {own: replace(table.fields[own], nullable=False) for own in key}
    return with_table(layout, name, fields=fields, key=key, found=True)


def _with_unique(layout: Layout, name: str, key: tuple[str, ...]) -> Layout:
    known = set(key) in map(set, layout.tables[name].keys)
    return layout if known else with_table(layout, name, uniques=(*layout.tables[name].uniques, key))


def with_links(layout: Layout, links: Sequence[Link]) -> Layout:
    for link in links:
        layout = _with_unique(layout, link.parent, link.keys)
    return replace(layout, links=tuple(dict.fromkeys([*layout.links, *links])))


def is_unique(connection: Connection, table: str, columns: Sequence[str]) -> bool:
    for limit in (f" LIMIT {HEAD}", ""):
        rows = f"(SELECT {listed(columns)} FROM {quoted(table)}{limit}) head"
        if connection.rows(f"SELECT 1 FROM {rows} GROUP BY {listed(columns)} HAVING COUNT(*) > 1 LIMIT 1"):
            return False
    return True


def _named(layout: Layout, text: str, option: str) -> list[tuple[str, tuple[str, ...]]]:
    """The one or two sides of `TABLE(COLUMN, ...) -> TABLE(COLUMN, ...)`. `TABLE.COLUMN` is taken too."""

    def refuse(reason: str) -> NoReturn:
        raise SatisfitError(f"{option} {text}: {reason}.")

    sides: list[tuple[str, tuple[str, ...]]] = []
    for side in text.split("->"):
        found = re.fullmatch(r"\s*(.+?)\s*(?:\((.+)\)|\.([^.()]+?))\s*", side)
        if not found or len(sides) == 2:
            refuse("expected TABLE(COLUMN, ...), or two of those joined by ->")
        table, columns = found[1], tuple(map(str.strip, (found[2] or found[3]).split(",")))
        if table not in layout.tables:
            refuse(f"no table is called that. There are {', '.join(layout.tables)}")
        if not set(columns) <= set(fields := layout.tables[table].fields):
            refuse(f"the columns of {table} are {', '.join(fields)}")
        sides.append((table, columns))
    if len(sides[0][1]) != len(sides[-1][1]):
        refuse("give as many columns on each side")
    return sides


def with_added(connection: Connection, layout: Layout, text: str) -> Layout:
    *child, (table, key) = _named(layout, text, "--key")
    if not is_unique(connection, table, key):
        raise SatisfitError(
            f"--key {text}: rows repeat in {key_text(table, key)}. Name columns in which none do."
        )
    layout = _with_unique(with_key(layout, table, key), table, key)
    return with_links(layout, [Link(*side, table, key) for side in child])


def without(layout: Layout, text: str) -> Layout:
    """Without the links from these columns or, if there are none, without the key and the links to it."""
    (table, columns), *parent = _named(layout, text, "--no-key")
    links = [link for link in layout.parents(table) if link.found and link.columns == columns]
    own = layout.tables[table]
    if not links and not parent and own.found and own.key == columns:
        links = [link for link in layout.children(table) if link.keys == columns]
        layout = with_table(layout, table, key=(), found=False)
    elif not links:
        raise SatisfitError(f"--no-key {text}: no such key was found from the values. Leave the option out.")
    return replace(layout, links=tuple(link for link in layout.links if link not in links))
