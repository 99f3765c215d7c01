"""What is learned of one table: its rules across tables, and how its rows are drawn."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from satisfit.conditions import Constraint
from satisfit.conditions.constraint import Standing
from satisfit.data.schema import Column
from satisfit.databases.families.related import Degrees, Feature, Reach, Sibling, Total
from satisfit.databases.families.series import Frame
from satisfit.databases.layout import Link
from satisfit.models.model import Model

LAW_ROWS = 100
"""In a shorter table, what holds of every row says little about the next one."""


@dataclass(frozen=True)
class Same:
    """A column equals a parent's, the first sibling's, a total of the children, or the row's position."""

    left: Reach
    right: Feature
    share: float = 1.0
    """Of the rows, those in which it does. It is a law if that is all of them."""
    stated: bool = True
    """If not, it holds too seldom for a rule, and only shapes draws."""
    within: float = 0.0
    """What rounding may leave between the two."""
    late: bool = False
    """Whether the value is known only when all tables have been drawn, as a total is."""

    @property
    def fills(self) -> bool:
        """Whether draws take the value from `right` alone. If not, it replaces the model's draw."""
        return isinstance(self.right, Total) or (self.share == 1 and not isinstance(self.right, Sibling))


@dataclass(frozen=True)
class Meeting(Same):
    """Two paths from a row end in the same key or label, which limits where the right one may start."""

    right: Reach


@dataclass(frozen=True)
class Quota:
    """Every parent has at least so many `children` along a link, or `exactly` so many."""

    link: Link
    children: int
    exactly: bool = False
    standing: Standing = "law"


@dataclass(frozen=True)
class Affinity:
    """Siblings choose parents that are alike in a `column`, as if by normal scores with this correlation."""

    column: str
    correlation: float


@dataclass
class Plan:
    """A table's links are of four sorts, which are drawn in this order: owner, shared, labels, deferred."""

    name: str
    size: int
    columns: dict[str, Column]
    degrees: Mapping[Link, Degrees]
    """Of each link from or to it."""
    kept: Frame = field(default_factory=dict)
    """The real cells that draws keep: all of a reference table, or the keys that one points to."""
    reference: bool = False

    owner: Link | None = None
    """Each of its parents brings a family of rows into being."""
    shared: tuple[Link, ...] = ()
    """Rows are assigned to its parents before their own columns are drawn."""
    labels: dict[str, Reach] = field(default_factory=dict)
    """The name of a row of a reference table is drawn like any category, and gives the link."""
    deferred: tuple[Link, ...] = ()
    """It closes a cycle, so rows are assigned to its parents when all tables have been drawn."""

    order: str = ""
    """The column by which siblings are ordered, before their key."""
    sequential: bool = False
    """Whether each child is drawn given the previous one, and not given the first."""
    counters: tuple[str, ...] = ()
    """The columns in which rows are numbered afresh."""
    lengths: Mapping[str, int] = field(default_factory=dict)
    """The declared limits of its texts."""

    copies: dict[str, Same] = field(default_factory=dict)
    """By the column that each gives."""
    meetings: list[Meeting] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    uniques: list[tuple[str, ...]] = field(default_factory=list)
    """Declared or learned."""
    transitions: list[Constraint] = field(default_factory=list)
    """The pairs of labels that follow each other among siblings."""
    checks: list[Constraint] = field(default_factory=list)
    """The rules that its fresh keys and stand-ins keep."""
    exceptions: dict[str, int] = field(default_factory=dict)
    """By their words, the rules that some rows of the whole table break, and how many do."""

    affinities: dict[Link, Affinity] = field(default_factory=dict)
    features: dict[str, Feature] = field(default_factory=dict)
    """By name, the columns that its models have beside the table's own."""
    inherited: dict[str, Reach] = field(default_factory=dict)
    """In a flat table, the modelled columns of its ancestors, which the parts of a key may follow."""
    early: Model | None = None
    """Its columns and numbers of children, given its parents and siblings."""
    late: Model | None = None
    """The columns that follow from sums of its children, given those."""

    @property
    def drawn(self) -> bool:
        return self.size > 0 and not self.reference

    @property
    def links(self) -> list[Link]:
        return [link for link in self.degrees if link.table == self.name]

    @property
    def children(self) -> list[Link]:
        return [link for link in self.degrees if link.parent == self.name]

    @property
    def linked(self) -> set[str]:
        return {name for link in self.links for name in link.columns}

    @property
    def private(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.private]

    @property
    def totals(self) -> dict[str, Total]:
        return {name: same.right for name, same in self.copies.items() if isinstance(same.right, Total)}

    @property
    def sums(self) -> list[Total]:
        """Those totals, and then the sums that its late model is given."""
        given = (own for own in self.features.values() if isinstance(own, Total) and own.factors)
        return [*self.totals.values(), *given]

    @property
    def free(self) -> list[str]:
        """The columns that no link, counter or rule fills in."""
        filled = {*self.linked, *self.counters, *(name for name, same in self.copies.items() if same.fills)}
        return [name for name in self.columns if name not in filled and name not in self.kept]

    @property
    def texts(self) -> list[str]:
        """Those of them that get fresh keys or stand-ins."""
        return [name for name in self.free if self.columns[name].kind in ("key", "text")]

    def feature(self, name: str) -> Feature:
        """What a column of one of its models stands for."""
        return self.features.get(name, Reach((), name))

    def keyed_by(self, columns: Collection[str]) -> bool:
        """Whether no two rows are known to agree in these columns."""
        return any(set(key) <= set(columns) for key in self.uniques)

    def count_name(self, link: Link) -> str:
        """Of the column that holds its numbers of children along a link; empty if it has none."""
        return next((name for name, feature in self.features.items() if feature == Total(link)), "")
