"""Related rows in memory, and what a row can know of its parents, siblings and children."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.data.schema import BLANK
from satisfit.databases.families.series import Frame, Series
from satisfit.databases.layout import Layout, Link

REFERENCE_ROWS = 300
"""The most rows of a reference table, other than a calendar. The world's countries fit."""
_CLOSE_FAMILY = 50
"""With more children on average, a parent is more a label of its rows than their owner."""
_LARGEST_FAMILY, _LARGEST_KEYED_FAMILY = 5000, 50_000
"""Several families must fit in a sample, and many in a block; a few, where a key demands that they form."""
LARGEST_SAMPLE = 100_000
"""The most rows that are read of one table, for the sake of its topmost parents."""


@dataclass(frozen=True)
class Reach:
    """A column of the row that a `path` of links leads to. With no path, one of the row's own."""

    path: tuple[Link, ...]
    column: str


@dataclass(frozen=True)
class Sibling:
    """A column of the previous child of the same parent, or of the `first`. The first has a blank."""

    column: str
    first: bool = False
    instead: Reach | None = None
    """What the first child has in place of that blank: the parent's date that its own follows."""


@dataclass(frozen=True)
class Position:
    """A child's number among its siblings; `backwards`, from the last."""

    start: int = 1
    step: int = 1
    backwards: bool = False


@dataclass(frozen=True)
class Total:
    """Over a parent's children, the sum of a product: with no factors, their number.

    A factor with slope 0 is a column itself, and any other is a rate: `1 + slope * column`.
    """

    link: Link
    factors: tuple[tuple[Reach, float], ...] = ()


Feature: TypeAlias = Reach | Sibling | Position | Total


def name_of(feature: Feature, layout: Layout) -> str:
    """As it is printed in a rule."""

    def step(link: Link, other: str) -> str:
        twins = [own for own in layout.parents(link.table) if own.parent == link.parent]
        ambiguous = len(twins) > 1 or link.parent == link.table
        return f"{other}[{', '.join(link.columns)}]" if ambiguous else other

    match feature:
        case Reach(path, column):
            return ".".join([*(step(link, link.parent) for link in path), column])
        case Sibling(column, first):
            return f"{'first' if first else 'previous'}.{column}"
        case Position(backwards=backwards):
            return "later siblings" if backwards else "position among siblings"
        case Total(link, ()):
            return f"count({step(link, link.table)})"
        case Total(link, factors):
            names = [(name_of(reach, layout), slope) for reach, slope in factors]
            terms = [
                f"(1 {'+-'[slope < 0]} {name}{' / 100' * (abs(slope) < 1)})" if slope else name
                for name, slope in names
            ]
            return f"sum({' * '.join(terms)}) over {step(link, link.table)}"


@dataclass(frozen=True)
class Siblings:
    """For each row: its place from 0, from the first and from the last; and those two rows, or -1."""

    before: Ints
    after: Ints
    previous: Ints
    first: Ints

    @classmethod
    def of(cls, parents: Ints, order: Floats | None = None) -> "Siblings":
        """In that order, and then as they stand. A row without a parent has no siblings."""
        places = np.arange(len(parents))
        families = np.where(parents < 0, -1 - places, parents)
        rows = np.lexsort((places if order is None else order, families))
        _, starts, sizes = np.unique(families[rows], return_index=True, return_counts=True)
        before, back = places - np.repeat(starts, sizes), np.argsort(rows)
        after = np.repeat(sizes, sizes) - 1 - before
        previous, first = (np.where(before > 0, rows[at], -1) for at in (places - 1, places - before))
        return cls(before[back], after[back], previous[back], first[back])


@dataclass(frozen=True)
class Degrees:
    """How many `parents` have each number of `children` along a link, and how many children have none."""

    children: tuple[int, ...]
    parents: tuple[int, ...]
    parentless: int = 0

    @classmethod
    def of(cls, counts: Ints, parents: Ints) -> "Degrees":
        """From each parent's number of children, and each child's parent or -1."""
        children, times = np.unique(counts, return_counts=True)
        return cls(tuple(children.tolist()), tuple(times.tolist()), int((parents < 0).sum()))

    @property
    def linked(self) -> int:
        return int(np.dot(self.children, self.parents))

    @property
    def blank_share(self) -> float:
        return self.parentless / (self.parentless + self.linked) if self.linked else 1.0

    @property
    def used(self) -> int:
        """The parents that have children."""
        return sum(self.parents) - self.having(0)

    def having(self, children: int) -> int:
        return dict(zip(self.children, self.parents, strict=True)).get(children, 0)

    def ranked(self, scores: Floats, rng: Rng) -> Ints:
        """Numbers of children in the real proportions (systematic sampling), rising with these scores."""
        shares = (np.argsort(np.lexsort((rng.random(len(scores)), scores))) + rng.random()) / len(scores)
        return np.array(self.children)[np.searchsorted(np.cumsum(self.parents), shares * sum(self.parents))]


@dataclass
class Related:
    """Some rows of each table."""

    frames: dict[str, Frame] = field(default_factory=dict)
    chosen: dict[str, Bools] = field(default_factory=dict)
    """The rows that count. The others are there only as the parents of some that do, or were discarded."""
    parents: dict[Link, Ints] = field(default_factory=dict)
    """For each child, its parent's row, or -1."""
    counts: dict[Link, Ints] = field(default_factory=dict)
    """For each parent, its number of children, whether or not those are here."""
    siblings: dict[str, Siblings] = field(default_factory=dict)

    def size(self, table: str) -> int:
        return len(self.chosen[table])

    def present(self, link: Link) -> Ints:
        """For each parent, its number of chosen children."""
        return children_of(self.parents[link][self.chosen[link.table]], self.size(link.parent))

    def columns_for(self, link: Link, parents: Ints) -> Frame:
        """The link's columns in children of these parents."""
        pairs = zip(link.columns, link.keys, strict=True)
        return {name: self.frames[link.parent][key].take(parents) for name, key in pairs}

    def link(self, link: Link, parents: Ints) -> None:
        """Give the children these parents. A column that another link has filled in stays."""
        self.parents[link], frame = parents, self.frames[link.table]
        frame |= self.columns_for(link, parents) | frame

    def follow(self, path: Sequence[Link], rows: Ints) -> Ints:
        for link in path:
            rows = np.append(self.parents[link], -1)[rows]
        return rows

    def series(self, table: str, feature: Feature, rows: Ints | None = None) -> Series:
        rows = np.arange(self.size(table)) if rows is None else rows
        match feature:
            case Reach(path, column):
                return self.frames[path[-1].parent if path else table][column].take(self.follow(path, rows))
            case Sibling(column, first, instead):
                others = (self.siblings[table].first if first else self.siblings[table].previous)[rows]
                found = self.frames[table][column].take(others)
                if instead:
                    found.cells[others < 0] = self.series(table, instead, rows[others < 0]).numbers
                return found
            case Position(start, step, backwards):
                own = self.siblings[table]
                return Series.of_numbers(start + step * (own.after if backwards else own.before)[rows])
            case Total(link, ()):
                return Series.of_numbers(self.counts[link][rows])
            case Total(link, factors):
                parents = self.parents[link]
                children = np.flatnonzero(self.chosen[link.table] & (parents >= 0))
                parts = {reach: self.series(link.table, reach, children) for reach, _ in factors}
                terms = terms_of(feature, {reach: own.numbers for reach, own in parts.items()}, len(children))
                sums = np.bincount(parents[children], terms, self.size(table))[rows]
                digits = [own.column.precision for own in parts.values()]
                if None in digits:
                    return Series.of_numbers(sums, None)
                percentages = sum(0 < abs(slope) < 1 for _, slope in factors)
                decimals = min(9, sum(filter(None, digits)) + 2 * percentages)
                return Series.of_numbers(sums.round(decimals), decimals)


def children_of(parents: Ints, rows: int) -> Ints:
    """For each of so many rows, how often it is among the `parents`, where -1 is none."""
    return np.bincount(parents + 1, minlength=rows + 1)[1:]


def terms_of(total: Total, cells: Mapping[Reach, Floats], children: int) -> Floats:
    """Each child's part of it. A blank counts as 0."""
    terms = np.ones(children)
    for reach, slope in total.factors:
        own = np.where(cells[reach] == BLANK, 0, cells[reach])
        terms *= 1 + slope * own if slope else own
    return terms


def paths(starts: Sequence[Link], links: Collection[Link], longest: int) -> Iterator[tuple[Link, ...]]:
    """Upwards from these links along those, shortest first."""
    level = [(link,) for link in starts]
    for _ in range(longest):
        yield from level
        level = [(*path, link) for path in level for link in links if link.table == path[-1].parent]  # type: ignore[misc]


def owners_of(layout: Layout, links: Sequence[Link], degrees: Mapping[Link, Degrees]) -> dict[str, Link]:
    """For each table, the link by which its rows form families: an invoice's lines, not a track's.

    A family is sampled and drawn whole, so one of thousands of rows is formed only where a key demands it.
    """

    def keyed(link: Link) -> bool:
        """Whether a key is the link and some column of the child's own, such as a line's number."""
        linked = {name for own in layout.parents(link.table) for name in own.columns}
        keys = map(set, layout.tables[link.table].keys)
        return any(set(link.columns) < key and key - linked for key in keys)

    def rank(link: Link) -> tuple[float, ...]:
        own = degrees[link]
        close = own.linked <= _CLOSE_FAMILY * own.used
        return keyed(link), own.blank_share < 0.5, close, not own.having(0), own.used

    def descendants(link: Link) -> float:
        """Along it, of the parent of a typical child."""
        own, below = degrees[link], [other for other in owners.values() if other.parent == link.table]
        siblings = float(np.dot(np.square(own.children), own.parents)) / own.linked
        return siblings * (1 + sum(map(descendants, below)))

    owners = {link.table: link for link in sorted((own for own in links if degrees[own].linked), key=rank)}
    for link in sorted(owners.values(), key=descendants):
        family, parents = descendants(link), sum(degrees[link].parents)
        # A short table that has to be sampled could not be kept as a reference table.
        sampled = parents <= REFERENCE_ROWS and family * parents > LARGEST_SAMPLE
        if family > _LARGEST_KEYED_FAMILY or ((sampled or family > _LARGEST_FAMILY) and not keyed(link)):
            del owners[link.table]
    return owners
