"""What is learned of one table: its rules across tables, and how its rows are drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from satisfit.conditions import Constraint
from satisfit.conditions.constraint import Standing
from satisfit.data.schema import Column
from satisfit.databases.layout import Link
from satisfit.databases.related import Degrees, Feature, Reach, Sibling, Total
from satisfit.databases.series import Frame
from satisfit.models.model import Model


@dataclass(frozen=True)
class Same:
    """Two values of a row are equal: a copy of a parent's, a total, a line's number, or two paths' ends."""

    left: Reach
    right: Feature
    share: float = 1.0
    """Of the rows, those in which they are. It is a law if that is all of them."""
    within: float = 0.0
    """What rounding may leave between two numbers."""
    late: bool = False
    """Whether the value is known only when all tables have been drawn, as a total is."""

    @property
    def fills(self) -> bool:
        """Whether draws take the value from `right` alone. If not, it replaces the model's draw."""
        return isinstance(self.right, Total) or (self.share == 1 and not isinstance(self.right, Sibling))

    @property
    def standing(self) -> Standing:
        return "law" if self.share == 1 else "tendency"


@dataclass(frozen=True)
class Quota:
    """Every parent has at least `fewest` children along a link, and at most `most`."""

    link: Link
    fewest: int
    most: int | None
    standing: Standing = "law"


@dataclass(frozen=True)
class Affinity:
    """Siblings choose parents that are alike in a `column`, as if by normal scores with this correlation."""

    column: str
    correlation: float


@dataclass
class Plan:
    """A table's links are of four sorts, which are drawn in this order."""

    name: str
    size: int
    columns: dict[str, Column]
    degrees: Mapping[Link, Degrees]
    """Of each link from or to it."""
    owner: Link | None = None
    """Each of its parents brings a family of rows into being."""
    shared: tuple[Link, ...] = ()
    """Rows are dealt among its parents before their own columns are drawn."""
    labels: tuple[Link, ...] = ()
    """Its parent is a reference table of names, and its column is drawn like any category."""
    deferred: tuple[Link, ...] = ()
    """It closes a cycle, so rows are dealt among its parents when all tables have been drawn."""
    order: str = ""
    """The column by which siblings are ordered, before their key."""
    sequential: bool = False
    """Whether each child is drawn given the previous one, and not given the first."""
    counters: tuple[str, ...] = ()
    """The columns in which rows are numbered afresh."""
    lengths: Mapping[str, int] = field(default_factory=dict)
    """The declared limits of its texts."""
    sames: list[Same] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    uniques: list[tuple[str, ...]] = field(default_factory=list)
    """Declared or learned."""
    affinities: dict[Link, Affinity] = field(default_factory=dict)
    features: dict[str, Feature] = field(default_factory=dict)
    """By name, the columns that its models have beside the table's own."""
    transitions: list[Constraint] = field(default_factory=list)
    """The pairs of labels that follow each other among siblings."""
    inherited: dict[str, Reach] = field(default_factory=dict)
    """In a flat table, the modelled columns that belong to its ancestors."""
    checks: list[Constraint] = field(default_factory=list)
    """The rules that its fresh keys and stand-ins keep."""
    early: Model | None = None
    """Its columns and numbers of children, given its parents and siblings."""
    late: Model | None = None
    """The columns that follow from sums of its children, given those."""
    exceptions: dict[str, int] = field(default_factory=dict)
    """By their words, the rules that some rows of the whole table break, and how many do."""
    kept: Frame | None = None
    """The rows of a reference table, with their numbers of children."""

    @property
    def links(self) -> list[Link]:
        return [link for link in self.degrees if link.table == self.name]

    @property
    def free(self) -> list[str]:
        """The columns that no link, counter or rule fills in."""
        filled = {name for link in self.links for name in link.columns} | set(self.counters)
        filled |= {name for name, same in self.copies().items() if same.fills}
        return [name for name in self.columns if name not in filled]

    @property
    def texts(self) -> list[str]:
        """Those of them that get fresh keys or stand-ins."""
        return [name for name in self.free if not (self.columns[name].numeric or self.columns[name].discrete)]

    def count_name(self, link: Link) -> str:
        """Of the column that holds its numbers of children along a link; empty if it has none."""
        return next((name for name, feature in self.features.items() if feature == Total(link)), "")

    def copies(self) -> dict[str, Same]:
        """By column, the rules that give its value."""
        return {
            same.left.column: same
            for same in self.sames
            if not same.left.path and same not in self.meetings()
        }

    def meetings(self) -> list[Same]:
        """The rules that say where a link may lead."""
        dealt = (*self.shared, *self.deferred)
        linked = {name for link in dealt for name in link.columns}
        return [
            same
            for same in self.sames
            if isinstance(same.right, Reach) and same.right.path[0] in dealt
            if same.left.path or same.left.column in linked or same.right.path[0] in self.deferred
        ]
