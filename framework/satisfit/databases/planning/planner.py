"""The rows that are learned from, and the plans so far."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Floats, Ints, Rng
from satisfit.base.seeds import stream
from satisfit.conditions import Constraint
from satisfit.data.schema import BLANK
from satisfit.data.table import Table
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Degrees, Feature, Reach, Related, name_of, paths
from satisfit.databases.families.series import Frame, Series, table_of
from satisfit.databases.layout import Layout, Link, upward_links
from satisfit.rules.policy import Policy

POLICY = Policy()
"""Rules across tables need the same evidence, and bear the same exceptions, as those within one."""
MOST_LABELS = 200
"""Of a column that a model is given, or whose transitions are listed."""


class Planner:
    """For a flat table, `known` is what was found on it, and a parent's columns keep their own names."""

    def __init__(
        self,
        layout: Layout,
        data: Related,
        sizes: Mapping[str, int],
        degrees: Mapping[Link, Degrees],
        seed: int,
        known: Sequence[Constraint] | None = None,
    ) -> None:
        self.layout, self.data, self.degrees, self.seed = layout, data, degrees, seed
        self.flat, self.known = known is not None, known or ()
        order, self.upward = upward_links(layout)
        self.plans: dict[str, Plan] = {}
        self.late: dict[str, list[str]] = {}
        """By table, the columns that are drawn after its children, and the sums that they need."""
        for name in order:
            columns = {own: replace(series.column, name=own) for own, series in data.frames[name].items()}
            links = {link: own for link, own in degrees.items() if name in (link.table, link.parent)}
            self.plans[name] = Plan(name, sizes[name], columns, links)

    def rng(self, plan: Plan, purpose: str) -> Rng:
        return stream(self.seed, plan.name, purpose)

    def name(self, feature: Feature) -> str:
        return feature.column if self.flat and isinstance(feature, Reach) else name_of(feature, self.layout)

    def rows(self, table: str) -> Ints:
        return np.flatnonzero(self.data.chosen[table])

    def cells(self, table: str, feature: Feature) -> Series:
        return self.data.series(table, feature, self.rows(table))

    def frame(self, plan: Plan, names: Iterable[str]) -> Frame:
        return {name: self.cells(plan.name, plan.feature(name)) for name in names}

    def table(self, plan: Plan, drawn: Frame, given: Frame) -> Table:
        frame = {name: series.but(given=True) for name, series in given.items()} | drawn
        return replace(table_of(frame, len(self.rows(plan.name))), source=plan.name)

    def attributes(self, table: str) -> list[str]:
        """The columns that neither identify a row nor point to one."""
        plan = self.plans[table]
        keys = [self.layout.tables[table].key, *(link.keys for link in plan.children)]
        ids = plan.linked | {key[0] for key in keys if len(key) == 1}
        return [name for name in plan.columns if name not in ids or self.data.frames[table][name].dated]

    def unexplained(self, plan: Plan) -> list[str]:
        """The columns that no rule has been found to give yet."""
        return [name for name in plan.free if name not in (*plan.copies, *self.late.get(plan.name, ()))]

    def reaches(self, plan: Plan, longest: int, starts: Sequence[Link] | None = None) -> list[Reach]:
        """The attributes of the ancestors that a row has when it is drawn, each by the shortest path."""
        starts = [link for link in (plan.owner, *plan.shared) if link] if starts is None else starts
        rows, found = self.rows(plan.name), dict[tuple[str, bytes], tuple[Link, ...]]()
        for path in paths(starts, self.upward, longest):
            found.setdefault((path[-1].parent, self.data.follow(path, rows).tobytes()), path)
        return [Reach(path, name) for path in found.values() for name in self.attributes(path[-1].parent)]

    def is_late(self, reach: Reach) -> bool:
        plan = self.plans[reach.path[-1].parent]
        same = plan.copies.get(reach.column)
        return reach.column in self.late.get(plan.name, ()) or bool(same and same.late)


def is_stated(exceptions: float, rows: float, evidence: float) -> bool:
    """Whether what so many rows break, and `evidence` rows would by chance, is a law or a tendency."""
    return bool(evidence >= POLICY.least_evidence and POLICY.is_tendency(exceptions, rows, evidence))


def agreement(left: Floats, right: Floats, rng: Rng) -> tuple[float, bool]:
    """The share of rows in which they are equal, and whether that is stated.

    The share is 0 unless it halves the misses that chance would give. Then it is worth keeping in draws.
    """
    filled = left != BLANK
    misses, by_chance = ((left != other)[filled].sum() for other in (right, rng.permutation(right)))
    if by_chance < max(POLICY.least_evidence, 2 * misses):
        return 0.0, False
    return float((left == right).mean()), is_stated((left != right).sum(), len(left), by_chance)
