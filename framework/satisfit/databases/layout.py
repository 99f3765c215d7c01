"""What a database declares: its tables, their fields and keys, and the links between them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from satisfit.base.text import printable

Dialect = Literal["sqlite", "duckdb", "postgresql"]
Kind = Literal["integer", "decimal", "real", "boolean", "date", "timestamp", "text", "blob", "opaque"]
"""An `opaque` field, such as JSON or an array, is not learned. Nor is a `blob`."""

_KINDS: dict[str, Kind] = {
    r".*\]|(STRUCT|MAP|UNION|JSON).*": "opaque",
    r"(INTERVAL|TIME\b|TIMETZ|UUID|ENUM).*|.*(CHAR|TEXT|CLOB|STRING).*": "text",
    r"(?!.*POINT).*(INT|SERIAL)(?!.*RANGE).*": "integer",
    r"(DECIMAL|NUMERIC|NUMBER).*": "decimal",
    r"(REAL|FLOAT|DOUBLE).*": "real",
    r"BOOL.*": "boolean",
    r"(DATETIME|TIMESTAMP).*": "timestamp",
    r"DATE": "date",
    r".*(BLOB|BYTEA|BINARY).*": "blob",
}
_PEOPLE = re.compile(
    "(user|customer|client|patient|employee|staff|member|person|people|student|teacher|guest|contact|owner"
    "|applicant|candidate|donor|driver|doctor|subscriber|tenant|passenger|worker)s?$",
    re.IGNORECASE,
)


def kind_of(sql_type: str) -> Kind:
    kinds = (kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, sql_type, re.I | re.S))
    return next(kinds, "opaque")


@dataclass(frozen=True)
class Field:
    """A column as it is declared. `type`, `default` and `computed` are SQL in the database's dialect."""

    name: str
    type: str
    kind: Kind
    nullable: bool = True
    default: str = ""
    computed: str = ""
    counter: bool = False
    """Whether the server numbers new rows in it."""

    @property
    def size(self) -> tuple[int, ...]:
        """The numbers in its type: a text's length, or a decimal's digits in all and after the point."""
        found = re.fullmatch(r"[\w ]+\((\d+)(?:, *(\d+))?\)", self.type)
        return tuple(int(part) for part in found.groups() if part) if found else ()

    @property
    def limit(self) -> float:
        """What its numbers must stay below, if its type is narrow; else 0."""
        if self.kind == "decimal" and len(self.size) == 2:
            return 10.0 ** (self.size[0] - self.size[1])
        return {"TINYINT": 2**7, "SMALLINT": 2**15}.get(self.type.upper(), 0)

    @property
    def learned(self) -> bool:
        return self.kind not in ("blob", "opaque")

    @property
    def numeric(self) -> bool:
        return self.kind in ("integer", "decimal", "real")


@dataclass(frozen=True)
class Definition:
    """One table. `key` is its primary key, if it has one, and `checks` are the SQL of its CHECKs."""

    name: str
    fields: Mapping[str, Field]
    key: tuple[str, ...] = ()
    uniques: tuple[tuple[str, ...], ...] = ()
    checks: tuple[str, ...] = ()
    found: bool = False
    """Whether the key was found from the values."""

    @property
    def of_people(self) -> bool:
        """Whether its name says so, as `customers` does and `customer_types` does not."""
        return bool(_PEOPLE.search(self.name))

    @property
    def keys(self) -> tuple[tuple[str, ...], ...]:
        """Every set of columns in which no two rows agree."""
        return tuple(dict.fromkeys(filter(None, (self.key, *self.uniques))))


@dataclass(frozen=True)
class Link:
    """A foreign key: these `columns` of a child `table` hold the `keys` of a row of its `parent`."""

    table: str
    columns: tuple[str, ...]
    parent: str
    keys: tuple[str, ...]
    found: bool = field(default=False, compare=False)
    """Whether it was found from the values."""

    def __str__(self) -> str:
        return f"{key_text(self.table, self.columns)} -> {key_text(self.parent, self.keys)}"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    tables: Mapping[str, Definition]
    links: tuple[Link, ...] = ()
    views: Mapping[str, str] = field(default_factory=dict)
    """By name, each view's query."""
    statements: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By table, SQLite's own CREATE statements for it and its indexes."""
    frames: str = ""
    """The library whose dataframes the tables came in, if they did."""

    def parents(self, table: str) -> list[Link]:
        return [link for link in self.links if link.table == table]

    def children(self, table: str) -> list[Link]:
        return [link for link in self.links if link.parent == table]


def key_text(table: str, columns: Sequence[str]) -> str:
    """As `learn` prints a key, and as `--key` takes it."""
    return printable(f"{table}({', '.join(columns)})")


def upward_links(layout: Layout) -> tuple[list[str], list[Link]]:
    """The tables, parents first, and the links that suit that order. Cycles break at a nullable one."""

    def breakable(link: Link) -> tuple[bool, bool]:
        table = layout.tables[link.table]
        fields = (field for field in table.fields.values() if field.name in link.columns)
        return all(field.nullable for field in fields), link.columns in table.keys

    above, upward = {name: {name} for name in layout.tables}, set()
    for link in sorted(layout.links, key=breakable):
        if link.table not in above[link.parent]:
            upward.add(link)
            for ancestors in (own for own in above.values() if link.table in own):
                ancestors |= above[link.parent]
    return sorted(above, key=lambda name: len(above[name])), [link for link in layout.links if link in upward]
