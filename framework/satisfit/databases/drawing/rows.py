"""Drawing one table's rows: first their parents, then the cells that those fix, then the rest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.conditions import columns_of
from satisfit.databases.drawing import assigning
from satisfit.databases.drawing.completing import Check, Completion, constraints_of, obeys, overwrite
from satisfit.databases.drawing.texts import add_texts
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Reach, Related, Siblings
from satisfit.databases.families.series import Series, groups, places, repeated, table_of
from satisfit.databases.layout import Link
from satisfit.plugin.registry import Registry


@dataclass
class DrawnTable:
    """`size` rows, or as many as their owners ask for. They are numbered from `start`, within `room`."""

    plan: Plan
    data: Related
    rng: Rng
    size: int
    start: int
    room: int
    checks: Sequence[Check]

    def __post_init__(self) -> None:
        plan, data = self.plan, self.data
        self.frame = data.frames[plan.name] = dict(plan.kept)
        if owner := plan.owner:
            counts = data.counts[owner] * data.chosen[owner.parent]
            parentless = np.full(round(self.size * plan.degrees[owner].blank_share), -1)
            parents = np.append(np.repeat(np.arange(len(counts)), counts), parentless)[: self.room]
            self.size, data.siblings[plan.name] = len(parents), Siblings.of(parents)
            data.link(owner, parents)
        self.alive = data.chosen[plan.name] = np.ones(self.size, bool)
        self.sums: list[Floats] | None = None
        self.chances = self.rng.random(self.size)
        """One for each row decides all its copies, so that an address is copied whole."""

    def keep(self, scale: float) -> None:
        """A reference table, or an empty one. Its rows get children in their real proportions."""
        plan, data = self.plan, self.data
        self.frame |= {name: Series.of_texts([]) for name in plan.columns if not plan.size}
        for link in plan.children:
            real = self.frame[plan.count_name(link)].cells if plan.size else 0
            data.counts[link] = (real * scale + self.chances).astype(np.int64)
        for link in plan.links:
            data.parents[link] = self._parents_named(link) if plan.size else np.zeros(0, np.int64)

    def _parents_named(self, link: Link) -> Ints:
        parent, pairs = self.data.frames[link.parent], zip(link.columns, link.keys, strict=True)
        both = [np.append(self.frame[own].numbers, parent[key].numbers) for own, key in pairs]
        joint = groups(both, len(both[0]))
        return places(joint[: self.size], joint[self.size :])

    def draw(self, registry: Registry) -> None:
        plan = self.plan
        for name in plan.counters:
            self.frame[name] = Series.of_numbers(self.start + 1 + np.arange(self.size))
        for link in plan.shared:
            self._assign(link)
        for name in (name for name, same in plan.copies.items() if same.fills and not same.late):
            self._copy(name)
        if plan.early:
            Completion(plan, plan.early, self.data, self.chances, self.checks, self.rng).run()
        for link in plan.children:
            self.data.counts[link] = self._counts(link)
        add_texts(plan, self.data, self.start, registry, self.rng)
        for name in (name for name in plan.texts if name in plan.copies and not plan.copies[name].late):
            self._copy(name)
        self._lose(~self.alive)
        # Until the tables are settled, their late columns are 0.
        for name in plan.columns.keys() - self.frame.keys() - plan.linked:
            self.frame[name] = Series.of_numbers(np.zeros(self.size))

    def _copy(self, name: str) -> None:
        if (same := self.plan.copies[name]).fills:
            self.frame[name] = self.data.series(self.plan.name, same.right)
        else:
            overwrite(self.frame[name], same, self.data, self.plan, np.arange(self.size), self.chances)

    def _assign(self, link: Link) -> None:
        plan, data, rng = self.plan, self.data, self.rng
        living = np.flatnonzero(data.chosen[link.parent])
        rows = np.sort(rng.permutation(self.size)[round(self.size * plan.degrees[link].blank_share) :])
        meetings = [own for own in plan.meetings if own.right.path[0] == link]
        sides = []
        for own in meetings:
            theirs = data.series(link.parent, Reach(own.right.path[1:], own.right.column), living)
            sides.append(np.append(data.series(plan.name, own.left, rows).numbers, theirs.numbers))
        wanted, offered = np.split(groups(sides, len(rows) + len(living)), [len(rows)])
        chosen = np.append(living, -1)[assigning.assign(wanted, offered, data.counts[link][living], rng)]
        if (alike := plan.affinities.get(link)) and plan.owner and len(living) and not meetings:
            scores = assigning.sibling_scores(data.parents[plan.owner][rows], alike.correlation, rng)
            chosen = assigning.by_scores(chosen, scores, data.frames[link.parent][alike.column].cells, rng)
        # The keys that this link completes, each by the columns that are known already.
        keys = [key for key in plan.uniques if set() < set(key) - set(self.frame) <= set(link.columns)]
        rest = [[self.frame[name].numbers[rows] for name in key if name in self.frame] for key in keys]
        parents, rivals = np.full(self.size, -1), [groups(own, len(rows)) for own in rest]
        parents[rows] = assigning.without_clashes(chosen, wanted, rivals, rng)
        data.link(link, parents)
        self.alive &= (parents >= 0) | (plan.degrees[link].parentless > 0)

    def _counts(self, link: Link) -> Ints:
        """The model says which rows have more children, and the real numbers how many, if laws allow."""
        plan, degrees, name = self.plan, self.plan.degrees[link], self.plan.count_name(link)
        if not (plan.early and name in self.frame):
            return degrees.ranked(np.zeros(self.size), self.rng)
        drawn = self.frame[name].cells.clip(degrees.children[0], degrees.children[-1]).astype(np.int64)
        counts = degrees.ranked(drawn.astype(float), self.rng)
        laws = [own for own in constraints_of(plan.early.distribution) if own.standing == "law"]
        if laws := [own for own in laws if {name} < set(columns_of(own.condition))]:
            read = {column for own in laws for column in columns_of(own.condition)} - set(self.frame)
            frame = self.frame | {own: self.data.series(plan.name, plan.feature(own)) for own in read}
            rows = table_of(frame | {name: Series.of_numbers(counts)}, self.size, plan.early.schema)
            counts = np.where(obeys(laws, rows), counts, drawn)
        return counts

    def _lose(self, rows: Bools) -> None:
        """These rows and, where siblings are in an order, those that came after them."""
        if self.plan.order or self.plan.sequential:
            lost, firsts = np.cumsum(rows), np.arange(self.size) - self.data.siblings[self.plan.name].before
            rows = lost > (lost - rows)[firsts]
        self.alive[rows] = False

    def close_cycles(self) -> None:
        for link in self.plan.deferred:
            degrees = self.plan.degrees[link]
            if link.parent != link.table or not degrees.linked or not self.size:
                self._assign(link)
                continue
            roots = max(1, round(self.size * degrees.blank_share))
            parents = assigning.forest(self.data.counts[link], roots, self.rng)
            # Where no row may lack a parent, the top one is its own.
            self.data.link(link, parents if degrees.parentless else parents.clip(min=0))

    def add_totals(self) -> bool:
        """And what follows from them. Returns whether any has changed."""
        plan, data, before = self.plan, self.data, self.sums
        for link in {total.link for total in plan.totals.values()}:
            data.counts[link] = data.present(link)
        self.sums = [data.series(plan.name, total).cells for total in plan.sums]
        if before is not None and all(map(np.array_equal, before, self.sums)):
            return False
        for (name, _), sums in zip(plan.totals.items(), self.sums, strict=False):
            column = plan.columns[name]
            rounded = sums if column.precision is None else sums.round(column.precision)
            self.frame[name] = Series.of_numbers(rounded, column.precision).but(spelling=column.spelling)
        if plan.late:
            Completion(plan, plan.late, data, self.chances, self.checks, self.rng).run()
        return bool(self.sums)

    def add_late_copies(self) -> None:
        for name, same in self.plan.copies.items():
            if same.late and name not in self.plan.totals:
                self._copy(name)

    def discard_broken(self, present: Collection[str]) -> None:
        """The rows that have lost a parent, lack children in `present` tables, or break a key or CHECK."""
        broken, data = np.zeros(self.size, bool), self.data
        for link in self.plan.links:
            broken |= ~np.append(data.chosen[link.parent], True)[data.parents[link]]
        for quota in (own for own in self.plan.quotas if own.link.table in present):
            broken |= data.present(quota.link) < quota.children
        late = {name for link in self.plan.deferred for name in link.columns}
        for key in (key for key in self.plan.uniques if late & set(key)):
            broken |= repeated([self.frame[name].numbers for name in key], self.size)
        for columns, passes in self.checks:
            if set(columns) <= set(self.frame):
                broken |= ~passes(self.frame)
        self._lose(broken)
