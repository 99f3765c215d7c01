"""Drawing one table's rows: first their parents, then the cells that those fix, then the rest."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satisfit.base.arrays import Bools, Ints, Rng
from satisfit.conditions import AllOf, Constraint, Unique, columns_of, holds
from satisfit.data.schema import BLANK, Schema
from satisfit.data.table import MISSING, Table
from satisfit.databases import dealing
from satisfit.databases.completing import attempts, constraints_of, propose
from satisfit.databases.layout import Link
from satisfit.databases.plans import Plan, Same
from satisfit.databases.related import Reach, Related, Sibling, Siblings, Total
from satisfit.databases.series import Frame, Series, frame_of, groups, places, repeated, table_of
from satisfit.models.model import Model
from satisfit.plugin.registry import Registry
from satisfit.tables import with_fresh_keys

Check = tuple[tuple[str, ...], Callable[[Frame], Bools]]
"""A declared CHECK: the columns that it reads, and which rows pass it."""


@dataclass
class Rows:
    plan: Plan
    data: Related
    rng: Rng
    registry: Registry | None = None
    checks: Sequence[Check] = ()

    @property
    def frame(self) -> Frame:
        return self.data.frames[self.plan.name]

    @property
    def alive(self) -> Bools:
        return self.data.chosen[self.plan.name]

    def _start(self, size: int) -> None:
        self.data.frames[self.plan.name], self.data.chosen[self.plan.name] = {}, np.ones(size, bool)

    def keep(self, scale: float) -> None:
        """A reference table, or an empty one. Its rows get children in their real proportions."""
        plan = self.plan
        self._start(plan.size)
        self.frame.update(plan.kept or {name: Series.of_texts([]) for name in plan.columns})
        for link in plan.degrees:
            if link.parent == plan.name:
                real = self.frame[plan.count_name(link)].cells if plan.size else np.zeros(0)
                self.data.counts[link] = (real * scale + self.rng.random(plan.size)).astype(np.int64)
        for link in plan.links:
            self.data.parents[link] = self._find(link) if plan.size else np.zeros(0, np.int64)

    def _find(self, link: Link) -> Ints:
        """The parents' rows, by the values of the link's columns."""
        own, parent = self.frame, self.data.frames[link.parent]
        size = len(self.alive)
        pairs = zip(link.columns, link.keys, strict=True)
        joint = groups(
            (np.append(own[a].numbers, parent[b].numbers) for a, b in pairs),
            size + self.data.size(link.parent),
        )
        return places(joint[:size], joint[size:])

    def draw(self, size: int, start: int, room: int) -> None:
        """`size` rows, or as many as the owners ask for. They are numbered from `start`, within `room`."""
        plan, data = self.plan, self.data
        if owner := plan.owner:
            counts = data.counts[owner] * data.chosen[owner.parent]
            parentless = round(size * plan.degrees[owner].blank_share)
            parents = np.append(np.repeat(np.arange(len(counts)), counts), np.full(parentless, -1))[:room]
            size, data.siblings[plan.name] = len(parents), Siblings.of(parents)
        self._start(size)
        if owner:
            self._link(owner, parents)
        for name in plan.counters:
            self.frame[name] = Series.of_numbers(start + 1 + np.arange(size))
        for link in plan.shared:
            self._deal(link)
        self.chance = self.rng.random(size)
        for name, same in plan.copies().items():
            if same.fills and not same.late:
                self.frame[name] = data.series(plan.name, same.right)
        if plan.early:
            self._complete(plan.early)
        self._count_children()
        self._add_texts(start)
        self._lose(~self.alive)

    def _link(self, link: Link, parents: Ints) -> None:
        self.data.parents[link] = parents
        for name, key in zip(link.columns, link.keys, strict=True):
            self.frame.setdefault(name, self.data.frames[link.parent][key].take(parents))

    def _deal(self, link: Link) -> None:
        plan, data, rng, size = self.plan, self.data, self.rng, len(self.alive)
        degrees, living = plan.degrees[link], np.flatnonzero(data.chosen[link.parent])
        rows = np.sort(rng.permutation(size)[round(size * degrees.blank_share) :])
        meetings = [
            same for same in plan.meetings() if isinstance(same.right, Reach) and same.right.path[0] == link
        ]
        sides = [
            np.append(
                data.series(plan.name, same.left, rows).numbers,
                data.series(link.parent, Reach(same.right.path[1:], same.right.column), living).numbers,  # type: ignore[union-attr]
            )
            for same in meetings
        ]
        joint = groups(sides, len(rows) + len(living))
        wanted = joint[: len(rows)]
        dealt = np.append(living, -1)[
            dealing.deal(wanted, joint[len(rows) :], data.counts[link][living], rng)
        ]
        if (alike := plan.affinities.get(link)) and plan.owner and len(living) and not meetings:
            traits = data.frames[link.parent][alike.column]
            wishes = dealing.wishes(data.parents[plan.owner][rows], alike.correlation, rng)
            dealt = dealing.by_wishes(dealt, wishes, traits.cells, rng)
        known = {*self.frame, *link.columns}
        keys = [key for key in plan.uniques if known >= set(key) and set(key) - set(self.frame)]
        others = [
            groups((self.frame[n].numbers[rows] for n in key if n in self.frame), len(rows)) for key in keys
        ]
        dealt = dealing.without_clashes(dealt, wanted, others, rng)
        parents = np.full(size, -1)
        parents[rows] = dealt
        self._link(link, parents)
        if not degrees.parentless:
            self.alive[rows[dealt < 0]] = False

    def _complete(self, model: Model) -> None:
        """Siblings are drawn in turn: all first children, then all second ones, or all the rest at once."""
        plan, size = self.plan, len(self.alive)
        work = Table.unknown(model.schema, size)
        drawn = {name: own for name, own in frame_of(work).items() if not own.column.given}
        self.frame.update(drawn)
        turns = np.zeros(size, np.int64)
        reads = [
            *(plan.features.get(own.name) for own in model.schema.columns),
            *(same.right for same in plan.sames),
        ]
        if model is plan.early and any(isinstance(feature, Sibling) for feature in reads):
            turns = self.data.siblings[plan.name].before.clip(max=None if plan.sequential else 1)
        labelled = {name for link in plan.labels for name in link.columns} if model is plan.early else set()
        keys = [
            key
            for key in plan.uniques
            if set(key) <= {*self.frame, *labelled} and set(key) & {*drawn, *labelled}
        ]
        taken: list[set[tuple[float, ...]]] = [set() for _ in keys]
        done, order = ~self.alive, np.argsort(turns, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(turns[order])) + 1):
            if turns[rows[:1]].any():
                done[rows[~self.alive[self.data.siblings[plan.name].previous[rows]] & self._is_chain]] = True
                self.alive[rows[done[rows]]] = False
            for column in (own for own in model.schema.modelled if own.given):
                feature = plan.features.get(column.name, Reach((), column.name))
                work.cells(column.name)[rows] = self.data.series(plan.name, feature, rows).cells_as(column)
            for tries, windows in attempts(rows, done):
                tried, valid, cells = self._try(model, work[tries], tries, windows)
                valid = np.flatnonzero(valid)
                if keys:
                    valid = _unrepeated(
                        valid, tries, [[cells[name].numbers for name in key] for key in keys], taken
                    )
                valid = valid[np.unique(tries[valid], return_index=True)[1]]
                work.codes[tries[valid]], work.numbers[tries[valid]] = (
                    tried.codes[valid],
                    tried.numbers[valid],
                )
                done[tries[valid]] = True
            self.alive[rows[~done[rows]]] = False
        work.codes[work.codes == MISSING], work.numbers[np.isnan(work.numbers)] = 0, 0
        self.frame.update({name: Series(own.column, own.cells) for name, own in drawn.items()})
        for link, parents in self._labelled(self.frame).items() if labelled else ():
            self._link(link, parents)

    @property
    def _is_chain(self) -> bool:
        """Whether the loss of a row takes its later siblings with it."""
        return self.plan.sequential or bool(self.plan.order)

    def _labelled(self, frame: Frame) -> dict[Link, Ints]:
        """The rows of the reference tables whose names were drawn."""
        reaches = {name: own for name, own in self.plan.features.items() if isinstance(own, Reach)}
        return {
            own.path[0]: places(frame[name].numbers, self.data.frames[own.path[0].parent][own.column].numbers)
            for name, own in reaches.items()
            if own.path[0] in self.plan.labels
        }

    def _try(self, model: Model, given: Table, rows: Ints, windows: bool) -> tuple[Table, Bools, Frame]:
        """A draw for each of these rows, whether it is valid, and all its cells."""
        plan, tried = self.plan, propose(model.distribution, given, self.rng)
        np.copyto(tried.codes, given.codes, where=given.codes != MISSING)
        np.copyto(tried.numbers, given.numbers, where=~np.isnan(given.numbers))
        drawn = {name: own for name, own in frame_of(tried).items() if not own.column.given}
        for name, same in plan.copies().items():
            if name in drawn and not same.late:
                self._overwrite(drawn[name], same, rows)
        rules = [*constraints_of(model.distribution), *(plan.transitions if model is plan.early else ())]
        binding = [each for each in rules if windows or each.standing == "law" or each in plan.transitions]
        valid, cells = _obeys(binding, tried), drawn
        if self.checks or plan.uniques:
            cells = {name: own.take(rows) for name, own in self.frame.items() if name not in drawn} | drawn
            for link, parents in self._labelled(drawn).items() if model is plan.early else ():
                keys = (self.data.frames[link.parent][key].take(parents) for key in link.keys)
                cells |= zip(link.columns, keys, strict=True)
            for columns, passes in self.checks:
                if set(columns) <= set(cells) and set(columns) & set(drawn):
                    valid &= passes(cells)
        return tried, valid, cells

    def _overwrite(self, own: Series, same: Same, rows: Ints) -> None:
        """With the value of a parent or the first sibling, as often as the real rows have it."""
        source = self.data.series(self.plan.name, same.right, rows)
        cells = source.cells_as(own.column)
        copied = self.chance[rows] < same.share
        if isinstance(same.right, Sibling):
            copied &= self.data.siblings[self.plan.name].before[rows] > 0
        if not own.column.holds_blanks and not own.column.blank_share:
            copied &= source.numbers != BLANK
        if not own.carried:
            copied &= ~np.isnan(cells) if own.column.numeric else cells != MISSING
        own.cells[copied] = cells[copied]

    def _count_children(self) -> None:
        """The model says which rows have more children, and the real numbers say how many."""
        plan, size = self.plan, len(self.alive)
        for link in (own for own in plan.degrees if own.parent == plan.name):
            drawn = self.frame.get(name := plan.count_name(link))
            counts = plan.degrees[link].ranked(np.zeros(size) if drawn is None else drawn.cells, self.rng)
            if drawn is not None and plan.early:
                laws = [own for own in constraints_of(plan.early.distribution) if own.standing == "law"]
                if laws := [
                    own
                    for own in laws
                    if name in columns_of(own.condition) and len(columns_of(own.condition)) > 1
                ]:
                    table = self._table(plan.early)
                    table.cells(name)[:] = counts
                    usual = drawn.cells.clip(plan.degrees[link].children[0], plan.degrees[link].children[-1])
                    counts = np.where(_obeys(laws, table), counts, usual.astype(np.int64))
                self.frame[name] = Series.of_numbers(counts)
            self.data.counts[link] = counts

    def _table(self, model: Model) -> Table:
        """The rows as a model has them."""
        given = [
            own.name
            for own in model.schema.modelled
            if own.name not in self.frame and own.name in self.plan.features
        ]
        features = {name: self.data.series(self.plan.name, self.plan.features[name]) for name in given}
        return table_of(self.frame | features, len(self.alive), model.schema)

    def _add_texts(self, start: int) -> None:
        """Fresh keys and stand-ins, which fit their declared lengths and repeat in no key."""
        plan, size, copies = self.plan, len(self.alive), self.plan.copies()
        if not plan.texts or not size:
            self.frame.update({name: Series.of_texts([]) for name in plan.texts})
            return
        # A key's parts may follow other columns, which in a flat table may be a parent's.
        known = {name: self.data.series(plan.name, reach) for name, reach in plan.inherited.items()}
        columns = {name: replace(own.column, name=name) for name, own in known.items()} | plan.columns
        schema = Schema(
            tuple(own for name, own in columns.items() if name in plan.texts or own.numeric or own.discrete)
        )
        keys = [key for key in plan.uniques if not set(key) & set(plan.counters)]
        unique = [name for name in plan.texts if any(name in key for key in keys)]
        checks = [
            each
            for each in plan.checks
            if set(columns_of(each.condition)) <= {own.name for own in schema.columns}
        ]
        checks += [Constraint(Unique((name,))) for name in unique]
        rows = table_of(known | self.frame, size, schema)
        (filled,) = with_fresh_keys([rows], self.rng, checks=checks, registry=self.registry, start=start)
        for name in plan.texts:
            texts, length, column = filled.texts[name], plan.lengths.get(name), plan.columns[name]
            if length:
                texts = np.array([text[:length] for text in texts], object)
            if name in unique:
                # Blocks cannot see each other's cells, which differ for sure only if they hold a number.
                serial = any("from" in part for shape in column.shapes for part in shape["parts"])
                again = repeated([Series.of_texts(texts).numbers], size) | (start > 0 and not serial)
                for row in np.flatnonzero(again & (texts != "")).tolist():
                    texts[row] = _numbered(texts[row], start + row + 1, length)
            self.frame[name] = Series(column, texts)
            if name in copies and not copies[name].late:
                self._overwrite(self.frame[name], copies[name], np.arange(size))

    def _lose(self, rows: Bools) -> None:
        """These rows, and the siblings that were drawn after them."""
        if rows.any() and self.plan.owner and self._is_chain:
            lost = np.cumsum(rows)
            starts = np.arange(len(rows)) - self.data.siblings[self.plan.name].before
            rows = lost - (lost - rows)[starts] > 0
        self.alive[rows] = False

    def close_cycles(self) -> None:
        for link in self.plan.deferred:
            degrees, size = self.plan.degrees[link], len(self.alive)
            if link.parent != link.table or not degrees.linked or not size:
                self._deal(link)
                continue
            parents = dealing.forest(
                self.data.counts[link], max(1, round(size * degrees.blank_share)), self.rng
            )
            # Where no row may lack a parent, the top one is its own.
            self._link(
                link, parents if degrees.parentless else np.where(parents < 0, np.arange(size), parents)
            )

    def add_totals(self) -> None:
        plan = self.plan
        totals = {name: same.right for name, same in plan.copies().items() if isinstance(same.right, Total)}
        for link in (own for own in plan.degrees if own.parent == plan.name and own in self.data.parents):
            if link in {total.link for total in totals.values()}:
                parents = self.data.parents[link][self.data.chosen[link.table]]
                self.data.counts[link] = np.bincount(parents + 1, minlength=len(self.alive) + 1)[1:]
        for name, total in totals.items():
            if all(
                reach.column in self.data.frames[reach.path[-1].parent if reach.path else total.link.table]
                for reach, _ in total.factors
            ):
                sums, digits = self.data.series(plan.name, total).cells, plan.columns[name].precision
            else:
                sums, digits = np.zeros(len(self.alive)), 0
            self.frame[name] = Series.of_numbers(sums if digits is None else sums.round(digits), digits)
            self.frame[name] = self.frame[name].but(spelling=plan.columns[name].spelling)
        if plan.late:
            self._complete(plan.late)

    def add_late_copies(self) -> bool:
        late = {
            name: same
            for name, same in self.plan.copies().items()
            if same.late and isinstance(same.right, Reach)
        }
        for name, same in late.items():
            if same.fills:
                self.frame[name] = self.data.series(self.plan.name, same.right)
            else:
                self._overwrite(self.frame[name], same, np.arange(len(self.alive)))
        return bool(late)

    def discard_broken(self, present: Collection[str]) -> None:
        """The rows whose parent was discarded, that lack children, or that a CHECK refuses."""
        plan, data = self.plan, self.data
        broken = np.zeros(len(self.alive), bool)
        for link in plan.links:
            broken |= ~np.append(data.chosen[link.parent], True)[data.parents[link]]
        for quota in (own for own in plan.quotas if own.link.table in present):
            parents = data.parents[quota.link][data.chosen[quota.link.table]]
            broken |= np.bincount(parents + 1, minlength=len(broken) + 1)[1:] < quota.fewest
        for columns, passes in self.checks:
            if set(columns) <= set(self.frame):
                broken |= ~passes(self.frame)
        self._lose(broken)


def _obeys(constraints: Sequence[Constraint], table: Table) -> Bools:
    return holds(AllOf(tuple(each.condition for each in constraints)), table).copy()


def _unrepeated(
    valid: Ints, rows: Ints, keys: Sequence[Sequence[np.ndarray]], taken: Sequence[set[tuple[float, ...]]]
) -> Ints:
    """For each row, its first valid try that repeats no key. Those keys are then taken."""
    found, last = [], -1
    values = zip(*(zip(*(cells[valid].tolist() for cells in key), strict=True) for key in keys), strict=True)
    for place, row, own in zip(valid.tolist(), rows[valid].tolist(), values, strict=True):
        if row != last and not any(
            value in seen and BLANK not in value for value, seen in zip(own, taken, strict=True)
        ):
            last = row
            found.append(place)
            for value, seen in zip(own, taken, strict=True):
                seen.add(value)
    return np.array(found, np.int64)


def _numbered(text: str, number: int, length: int | None) -> str:
    """With the row's number in it, before the @ of an email."""
    head, at, tail = text.partition("@")
    room = len(text) + 20 if length is None else length
    return (head[: max(0, room - len(f"{number}{at}{tail}"))] + f"{number}{at}{tail}")[:room]
