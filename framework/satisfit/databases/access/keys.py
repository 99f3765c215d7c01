"""Finding primary and foreign keys from the values, where none are declared. A heuristic.

Any small whole numbers lie among the keys 1..n, so inclusion alone says little. A link must also describe
the child's values more shortly than their range does, or have the names on its side.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, permutations, product
from typing import Any

from satisfit.base.lengths import log_choose
from satisfit.databases.access import declaring
from satisfit.databases.access.connections import Connection, filled, listed, matching
from satisfit.databases.access.declaring import HEAD, is_unique, with_key, with_links, with_table
from satisfit.databases.layout import Definition, Layout, Link
from satisfit.exports.sql.text import quoted

_KEY_WORD = re.compile(r".*(id|key|code)|no|nr|num|number|ref|fk|pk|sku|by|to|via|of")
_NOT_KEYS = {"paid", "valid", "void", "grid", "acid", "fluid", "liquid", "bid"}
_AMOUNT = re.compile(
    r"qty|quantity|count|amount|total|price|cost|size|units|stock|level|score|rating|rank|weight|length"
    r"|\b(age|year|month|week|day|hour|minute|second)s?\b"
)
_CONVINCING = 20.0
"""Nats by which the values alone make a link, whatever the names."""
_PUZZLING = 5.0
"""Nats by which the values may speak against a link from a column that is merely named like some key."""
_TIE_BREAK = 3.0
"""Nats for the likelier of two parents whose keys fit alike."""
_STRAY_ORPHANS, _SOME_ORPHANS, _MANY_ORPHANS = 0.001, 0.05, 0.2
"""The share of a child's values that may name no parent. Texts seldom match by chance, and nor do names, so
it is the first with neither of those, and the last with both."""
_FEW = 20
"""So many consecutive numbers may be a scale or a count that merely ends where a table does."""
_LEADING = 4
"""The first columns may be part of a key whatever their names, as TPC-H's line number, the fourth, is."""
_BY_CHANCE = 3
"""The repeats that chance would have given columns that are a key. It gives none once in 20 times."""


@dataclass(frozen=True)
class _Profile:
    """A column that could be part of a key."""

    table: str
    name: str
    kind: str
    type: str
    """Its kind, or its own name if a database would not compare it with any text."""
    rows: int
    filled: int
    distinct: int
    low: Any
    high: Any

    @property
    def unique(self) -> bool:
        return self.distinct == self.rows

    @property
    def named_as_key(self) -> bool:
        last = _last_word(self.name)
        return bool(_KEY_WORD.fullmatch(last)) and last not in _NOT_KEYS

    @property
    def names_its_table(self) -> bool:
        return _last_word(self.table).removesuffix("s")[:4] in "".join(_words(self.name))


Profiles = Mapping[str, Mapping[str, _Profile]]


def with_keys(connection: Connection, layout: Layout, add: Sequence[str], remove: Sequence[str]) -> Layout:
    """The declared keys, those that the values show where none are declared, and the user's corrections."""
    searching = not layout.links
    for text in add:
        layout = declaring.with_added(connection, layout, text)
    lacking = [table for table in layout.tables.values() if searching or not table.key]
    profiles = {table.name: {own.name: own for own in _profiles(connection, table)} for table in lacking}
    for table in lacking:
        linked = {name for link in layout.parents(table.name) for name in link.columns}
        first = next(iter(table.fields))
        for own in profiles[table.name].values():
            if own.unique and (own.name == first or (own.named_as_key and own.rows >= _FEW)):
                layout = layout if own.name in linked else with_key(layout, table.name, (own.name,))
    if searching:
        layout = with_links(layout, list(_single_links(connection, layout, profiles)))
    for table in (layout.tables[own.name] for own in lacking):
        linked = {link.columns[0] for link in layout.parents(table.name)}
        if table.found and len(table.key) == 1 and len(linked) == 2 and linked == set(table.fields):
            # A link table, one side of which happens not to repeat.
            layout = with_links(with_table(layout, table.name, key=tuple(table.fields)), layout.links)
        elif not table.key:
            layout = with_key(layout, table.name, _composite_key(connection, layout, table.name, profiles))
    if searching:
        layout = with_links(layout, list(_composite_links(connection, layout, profiles)))
    for text in remove:
        layout = declaring.without(layout, text)
    return layout


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", name)]


def _last_word(name: str) -> str:
    return "".join(_words(name)[-1:])


def _profiles(connection: Connection, table: Definition) -> Iterator[_Profile]:
    rows, source = connection.count(table.name), quoted(table.name)
    for field in table.fields.values():
        cell = quoted(field.name)
        if not rows or field.kind not in ("integer", "text", "date", "timestamp"):
            continue
        if field.kind == "text":
            head = connection.rows(f"SELECT {cell} FROM {source} WHERE {cell} IS NOT NULL LIMIT 200")
            if sum(str(text).count(" ") for (text,) in head) >= 2 * len(head):
                continue  # Three words a cell are prose.
        ends = f"MIN({cell}), MAX({cell})" if field.kind == "integer" else "0, 0"
        (facts,) = connection.rows(f"SELECT COUNT({cell}), COUNT(DISTINCT {cell}), {ends} FROM {source}")
        if facts[0] and isinstance(facts[3], int):
            apart = field.kind == "text" and re.match("UUID|ENUM|TIME|INTERVAL", field.type, re.I)
            compared_as = field.type if apart else field.kind
            yield _Profile(table.name, field.name, field.kind, compared_as, rows, *facts)


def _likeness(child: _Profile, parent: _Profile) -> int:
    """2 if the child's name says that it points there, 1 if it hints at it, else 0."""
    own, key = ("".join(word for word in _words(side.name) if len(word) > 1) for side in (child, parent))
    bare = [_words(side.name)[1:] for side in (child, parent)]
    stem = re.sub("(ies|es|s|y|e)$", "", _last_word(parent.table))
    if child.table != parent.table:
        if len(key) > 4 and own.endswith(key):
            return 2
        if bare[0] == bare[1] and len("".join(bare[0])) > 4:
            return 2
        if len(stem) > 2 and re.search(f"{re.escape(stem)}(ies|es|s|y|e)?(id|key|code|no|nr|number)?$", own):
            return 2 - (not child.named_as_key and not own.startswith(stem))
    hints = (word for word in _words(child.name) if len(word) > 3)
    return int(child.named_as_key and any(word[:4] == stem[:4] for word in hints))


def _gain(child: _Profile, parent: _Profile) -> float:
    """The nats saved by describing the child's values as some of the keys, not as some of a range."""
    if child.kind != "integer":
        return _CONVINCING * child.distinct / 2 if child.kind == "text" else -1.0
    ends = math.log(abs(child.low) + 2) + math.log(abs(child.high) + 2)
    by_range = ends + log_choose(child.high - child.low + 1, child.distinct)
    return by_range - log_choose(parent.distinct, min(child.distinct, parent.distinct))


def _plausible(child: _Profile, parent: _Profile, is_key: bool) -> bool:
    """`is_key`: the child's column is its own table's key, as in a table that extends another."""
    likeness, gain = _likeness(child, parent), _gain(child, parent)
    sparse = child.kind != "integer" or parent.high - parent.low >= 2 * parent.distinct
    if is_key:
        theirs, own = ((side.rows, side.names_its_table) for side in (parent, child))
        ahead = (theirs, child.table) > (own, parent.table)
        return ahead and (likeness == 2 or (sparse and gain > _CONVINCING))
    if likeness == 2 or (likeness and gain > -_CONVINCING) or (sparse and gain > _CONVINCING):
        return True
    if child.distinct < 2 or _AMOUNT.search(" ".join(_words(child.name))):
        return False
    if child.named_as_key:
        return gain > -_PUZZLING or (child.table == parent.table and child.filled < child.rows)
    return gain > 0 and child.distinct >= _FEW and not child.unique


def _single_links(connection: Connection, layout: Layout, profiles: Profiles) -> Iterator[Link]:
    """Each column's best parent. Where the values cannot choose, a table that nothing else points to wins."""
    columns = [own for table in profiles.values() for own in table.values()]
    declared = {(link.table, name) for link in layout.links for name in link.columns}
    # A table that borrows another's key, as `film_category` does `film_id`, is no parent.
    homes = {own.name.lower() for own in columns if own.unique and own.names_its_table}
    keys = [own for own in columns if own.unique and (own.names_its_table or own.name.lower() not in homes)]
    options = []
    for child, parent in product(columns, keys):
        if child is parent or child.type != parent.type or (child.table, child.name) in declared:
            continue
        primary, likeness = layout.tables[parent.table].key == (parent.name,), _likeness(child, parent)
        if not (primary or (likeness == 2 and parent.named_as_key and not child.unique)):
            continue
        link = Link(child.table, (child.name,), parent.table, (parent.name,), found=True)
        is_key = layout.tables[child.table].key == link.columns
        if child.table == parent.table and _repeats_its_key(connection, child, parent):
            continue
        orphans = (_STRAY_ORPHANS, _SOME_ORPHANS, _MANY_ORPHANS)[(child.kind == "text") + (likeness == 2)]
        if _plausible(child, parent, is_key) and _included(connection, link, orphans):
            # The top of a hierarchy has no parent.
            tree = child.table == parent.table and child.filled < child.rows
            options.append((link, likeness, primary, _gain(child, parent) + _TIE_BREAK * tree))
    named = {link.parent for link, likeness, *_ in options if likeness == 2}
    options.sort(key=lambda own: (own[1], own[2], own[3] + _TIE_BREAK * (own[0].parent not in named)))
    best = {(link.table, link.columns): link for link, *_ in options}
    yield from (best[place] for own in columns if (place := (own.table, (own.name,))) in best)


def _repeats_its_key(connection: Connection, column: _Profile, key: _Profile) -> bool:
    """As a second id of the same row does."""
    same = f"FROM {quoted(key.table)} WHERE {quoted(column.name)} = {quoted(key.name)}"
    return connection.value(f"SELECT COUNT(*) {same}") > column.filled / 2


def _included(connection: Connection, link: Link, orphans: float) -> bool:
    """Whether at most this share of the child's values name no parent."""
    for limit in (f" LIMIT {HEAD}", ""):
        rows = f"SELECT {listed(link.columns)} FROM {quoted(link.table)} t WHERE {filled(link.columns, 't')}"
        on = matching("c", link.columns, "p", link.keys)
        joined = f"(SELECT DISTINCT * FROM ({rows}{limit}) head) c LEFT JOIN {quoted(link.parent)} p ON {on}"
        ((every, found),) = connection.rows(f"SELECT COUNT(*), COUNT(p.{quoted(link.keys[0])}) FROM {joined}")
        if every - found > orphans * every:
            return False
    return True


def _composite_key(connection: Connection, layout: Layout, table: str, profiles: Profiles) -> tuple[str, ...]:
    """The first few columns that tell the rows apart, where chance would have given repeats."""
    linked = {name for link in layout.parents(table) for name in link.columns}
    leading = list(layout.tables[table].fields)[:_LEADING]

    def may_be_part(own: _Profile) -> bool:
        period = own.kind in ("date", "timestamp") or own.name.lower() in ("year", "month", "week", "day")
        early = own.name in leading and not _AMOUNT.search(own.name.lower())
        return own.name in linked or (not own.unique and (own.named_as_key or period or early))

    full = [own for own in profiles[table].values() if own.filled == own.rows and own.distinct > 1]
    parts = list(filter(may_be_part, full))[:8]
    for size in (1, 2, 3):
        for columns in combinations(parts, size):
            names, room = tuple(own.name for own in columns), math.prod(own.distinct for own in columns)
            repeats = columns[0].rows ** 2 / 2 / room
            if room >= columns[0].rows and repeats >= _BY_CHANCE and is_unique(connection, table, names):
                return names
    return ()


def _composite_links(connection: Connection, layout: Layout, profiles: Profiles) -> Iterator[Link]:
    """Each part must point where the parent's does, or have its name, or its very values."""
    targets = {(link.table, link.columns[0]): link.parent for link in layout.links if len(link.columns) == 1}

    def alike(own: _Profile, key: _Profile) -> bool:
        if (key.table, key.name) in targets:
            return targets[key.table, key.name] == targets.get((own.table, own.name))
        within = own.type == key.type and key.low <= own.low and own.high <= key.high
        named = _last_word(own.name) == _last_word(key.name)
        return within and (named or key.distinct / 2 <= own.distinct <= key.distinct)

    sizes = {name: connection.count(name) for name in layout.tables}
    for parent, child in permutations(layout.tables.values(), 2):
        keys = [profiles[parent.name][name] for name in parent.key if name in profiles[parent.name]]
        if not 1 < len(keys) == len(parent.key):
            continue
        # Where the parent holds every combination, inclusion is no evidence.
        selective = math.prod(key.distinct for key in keys) > sizes[parent.name]
        # Of two tables with the same key, the longer is the parent.
        longer = (sizes[child.name], parent.name) > (sizes[parent.name], child.name)
        options = [[own.name for own in profiles[child.name].values() if alike(own, key)] for key in keys]
        for columns in islice(product(*options), 20):
            link = Link(child.name, columns, parent.name, parent.key, found=True)
            if len(set(columns)) < len(columns) or (longer and set(columns) == set(child.key)):
                continue
            if (selective or columns == parent.key) and _included(connection, link, _STRAY_ORPHANS):
                yield link
                break
