"""From related rows to a plan for each table: its links, its rules across tables, and its models."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Rng
from satisfit.base.jobs import parallel_map
from satisfit.base.seeds import stream
from satisfit.conditions.nodes import walk
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.databases import patterns
from satisfit.databases.dependence import affinity, telling
from satisfit.databases.fitting import Fitter
from satisfit.databases.layout import Layout, Link, upward_links
from satisfit.databases.plans import Plan, Same
from satisfit.databases.related import (
    Degrees,
    Feature,
    Position,
    Reach,
    Related,
    Sibling,
    Siblings,
    Total,
    name_of,
    owners_of,
    paths,
)
from satisfit.databases.series import Frame, Series, table_of

REFERENCE_ROWS = 300
"""The most rows of a table that is kept as it is. The world's countries fit."""
_MOST_LABELS = 200
"""Of a parent's column that a model is given, or of one whose transitions are listed."""


@dataclass
class Planner:
    layout: Layout
    data: Related
    sizes: Mapping[str, int]
    degrees: Mapping[Link, Degrees]
    fitter: Fitter
    known: Sequence[c.Constraint] | None = None
    """For a flat table, what was found on it. Its columns then keep their names in every table's model."""
    plans: dict[str, Plan] = field(default_factory=dict)
    late: dict[str, list[str]] = field(default_factory=dict)
    """By table, the columns that are drawn after its children."""

    def run(self) -> dict[str, Plan]:
        order, self.upward = upward_links(self.layout)
        for name in order:
            frame, links = self.data.frames[name], [*self.layout.parents(name), *self.layout.children(name)]
            columns = {own: replace(series.column, name=own) for own, series in frame.items()}
            self.plans[name] = Plan(
                name, self.sizes[name], columns, {own: self.degrees[own] for own in links}
            )
        drawn = [plan for plan in self.plans.values() if plan.size]
        sums = {plan.name: self._find_totals(plan) for plan in drawn}
        for plan in drawn if self.known is None else ():
            self._keep_if_reference(plan)
        drawn = [plan for plan in drawn if plan.kept is None]
        owners = owners_of(
            self.layout, [own for own in self.upward if not self.plans[own.parent].kept], self.degrees
        )
        for plan in drawn:
            self._sort_links(plan, owners.get(plan.name))
        self.fitter.progress("looking for rules across tables")
        late = parallel_map(lambda plan: self._late_columns(plan, sums[plan.name]), drawn)
        self.late = {plan.name: columns for plan, (columns, _) in zip(drawn, late, strict=True)}
        jobs = []
        for plan, (columns, totals) in zip(drawn, late, strict=True):
            jobs.append((plan, "early", *self._early_table(plan, self._find_patterns(plan))))
            if columns:
                jobs.append((plan, "late", self._late_table(plan, totals), []))
        for plan in drawn:
            plan.quotas = list(patterns.quotas(plan, drawn))
        jobs = sorted(
            (job for job in jobs if job[2]), key=lambda job: -job[2].numbers.size - job[2].codes.size
        )
        for (plan, stage, *_), model in zip(
            jobs, self.fitter.fit_all([job[2:] for job in jobs]), strict=True
        ):
            setattr(plan, stage, model)
        for plan in drawn:
            self._add_checks(plan)
        return self.plans

    def _add_checks(self, plan: Plan) -> None:
        """What the proposers found on keys and text binds draws too."""
        found = [*(plan.early.checks if plan.early else ()), *(self.known or ())]
        for each in (own for own in dict.fromkeys(found) if own.standing != "tendency"):
            read = c.columns_of(each.condition)
            if isinstance(each.condition, c.Unique):
                if set(read) <= set(plan.columns) and not any(set(key) <= set(read) for key in plan.uniques):
                    plan.uniques.append(read)
            elif set(read) & set(plan.texts):
                plan.checks.append(each)
        if self.known is not None and plan.texts:
            above = self._reaches(plan.name, plan.links, len(self.plans))
            plan.inherited = {
                own.column: own
                for own in above
                if not self._is_late(own) and not self._cells(plan.name, own).carried
            }

    def _rng(self, plan: Plan, purpose: str) -> Rng:
        return stream(self.fitter.seed, plan.name, purpose)

    def _name(self, feature: Feature) -> str:
        plain = self.known is not None and isinstance(feature, Reach)
        return feature.column if plain else name_of(feature, self.layout)  # type: ignore[union-attr]

    def _attributes(self, table: str) -> list[str]:
        """The columns that neither identify a row nor point to one."""
        own = self.layout.tables[table]
        linked = {name for link in self.layout.parents(table) for name in link.columns}
        linked |= {name for link in self.layout.children(table) for name in link.keys if len(link.keys) == 1}
        linked |= set(own.key if len(own.key) == 1 else ())
        return [
            name for name, series in self.data.frames[table].items() if name not in linked or series.dated
        ]

    def _reaches(self, table: str, starts: Sequence[Link], longest: int) -> list[Reach]:
        """The attributes of each ancestor, by the shortest path where several lead to the same rows."""
        rows, found = patterns.chosen_rows(self.data, table), {}
        for path in paths(starts, self.upward, longest):
            found.setdefault((path[-1].parent, self.data.follow(path, rows).tobytes()), path)
        return [Reach(path, name) for path in found.values() for name in self._attributes(path[-1].parent)]

    def _cells(self, table: str, feature: Feature) -> Series:
        return self.data.series(table, feature, patterns.chosen_rows(self.data, table))

    def _find_totals(self, plan: Plan) -> list[Total]:
        """Adds those that a column equals. Returns the other sums that might be part of a rule."""
        others: list[Total] = []
        for link in (own for own in self.upward if own.parent == plan.name and self.degrees[own].linked):
            chosen = self.data.chosen[plan.name]
            present = np.bincount(
                self.data.parents[link][self.data.chosen[link.table]] + 1, minlength=len(chosen) + 1
            )
            frame, taken = self.data.frames[plan.name], plan.copies()
            columns = [
                name for name in self._attributes(plan.name) if frame[name].quantity and name not in taken
            ]
            if not columns or (present[1:] != self.data.counts[link])[chosen].any():
                continue
            own = [Reach((), name) for name in self._attributes(link.table)]
            above = self._reaches(link.table, [up for up in self.upward if up.table == link.table], 1)
            factors = [reach for reach in (*own, *above) if self._cells(link.table, reach).quantity]
            found, near = patterns.totals(self.data, link, columns, factors)
            plan.sames += found
            others += near
        return list(dict.fromkeys(others))

    def _keep_if_reference(self, plan: Plan) -> None:
        """A short list of named things that other tables point to, with nobody's details and no events."""
        frame, children = self.data.frames[plan.name], self.layout.children(plan.name)
        if plan.size > REFERENCE_ROWS or not children or plan.sames or not self.data.chosen[plan.name].all():
            return
        parents = [
            self.plans[link.parent] for link in self.layout.parents(plan.name) if link.parent != plan.name
        ]
        distinct = {name: len(np.unique(series.numbers)) for name, series in frame.items()}
        attributes = self._attributes(plan.name)
        texts = [name for name in frame if not (frame[name].quantity or frame[name].dated)]
        names = [name for name in texts if name in attributes and frame[name].column.kind != "key"]
        if (
            any(
                series.column.private or (series.dated and distinct[name] > 1)
                for name, series in frame.items()
            )
            or any(parent.kept is None for parent in parents)
            or not (any(distinct[name] >= 0.75 * plan.size for name in names) or (texts and len(frame) <= 2))
        ):
            return
        for name in names:
            levels, codes = np.unique(frame[name].texts().astype(str), return_inverse=True)
            frame[name] = Series(Column(name, "categorical", tuple(levels.tolist())), codes)
        plan.features = {self._name(Total(link)): Total(link) for link in children}
        plan.kept = frame | {
            name: self.data.series(plan.name, total) for name, total in plan.features.items()
        }

    def _label(self, link: Link) -> Reach | None:
        """The column that names a reference table's rows, unless they have amounts for rules to read."""
        kept, attributes = self.plans[link.parent].kept, self._attributes(link.parent)
        others = {name for own in self.layout.parents(link.table) if own != link for name in own.columns}
        if not kept or others & set(link.columns) or any(kept[name].quantity for name in attributes):
            return None
        names = (name for name in attributes if len({*kept[name].column.levels} - {""}) == len(kept[name]))
        return next((Reach((link,), name) for name in names), None)

    def _sort_links(self, plan: Plan, owner: Link | None) -> None:
        definition, depth = self.layout.tables[plan.name], list(self.plans).index
        links = [link for link in self.layout.parents(plan.name) if link != owner]
        plan.owner, plan.deferred = owner, tuple(link for link in links if link not in self.upward)
        links = [link for link in links if link in self.upward]
        links.sort(key=lambda link: (-len(link.columns), -depth(link.parent)))
        plan.shared = tuple(links)
        held = [same.right.path[0] for same in self._meetings(plan) if isinstance(same.right, Reach)]
        labels = {link: reach for link in links if link not in held and (reach := self._label(link))}
        plan.labels, plan.shared = tuple(labels), tuple(link for link in links if link not in labels)
        plan.features |= {self._name(reach): reach for reach in labels.values()}
        plan.sames += self._meetings(plan)
        linked = {name for link in self.layout.parents(plan.name) for name in link.columns}
        keys = [key[0] for key in definition.keys if len(key) == 1 and key[0] not in linked]
        counted = [
            name for name in keys if name in definition.fields and definition.fields[name].kind == "integer"
        ]
        plan.counters = tuple(name for name in counted if not plan.columns[name].check)
        plan.lengths = {
            name: own.size[0] for name, own in definition.fields.items() if own.kind == "text" and own.size
        }
        plan.uniques = [key for key in definition.keys if set(key) <= set(plan.columns)]

    def _meetings(self, plan: Plan) -> list[Same]:
        return list(patterns.meetings(self.data, plan, self.upward, self._rng(plan, "meetings")))

    def _table(self, plan: Plan, drawn: Frame, given: Frame) -> Table:
        frame = {name: series.but(given=True) for name, series in given.items()} | drawn
        return replace(table_of(frame, int(self.data.chosen[plan.name].sum())), source=plan.name)

    def _own(self, plan: Plan, names: Collection[str]) -> Frame:
        return {name: self._cells(plan.name, Reach((), name)) for name in names}

    def _late_columns(self, plan: Plan, sums: Sequence[Total]) -> tuple[list[str], list[Total]]:
        """The columns that a law ties to sums of the children, found on the parent with those sums."""
        own = {name: series for name, series in self._own(plan, plan.free).items() if not series.carried}
        own = {name: series for name, series in own.items() if not series.dated}
        totals = [name for name, same in plan.copies().items() if isinstance(same.right, Total)]
        given = self._own(plan, totals) | {self._name(total): self._cells(plan.name, total) for total in sums}
        if not given or not own:
            return [], []
        late: set[str] = set()
        laws = [
            each.condition
            for each in self.fitter.findings(self._table(plan, own, given)).binding
            if each.standing == "law"
        ]
        for law in 2 * laws:
            read, equality = set(c.columns_of(law)), isinstance(law, c.Compare) and law.operator == "="
            equality &= not any(isinstance(node, c.Remainder | c.Indicator) for node in walk(law))
            if (equality and read & {*given, *late}) or (
                isinstance(law, c.Requires | c.Iff) and read & {*totals}
            ):
                late |= read
        return [name for name in own if name in late], [total for total in sums if self._name(total) in late]

    def _is_late(self, reach: Reach) -> bool:
        plan = self.plans[reach.path[-1].parent]
        same = plan.copies().get(reach.column)
        return reach.column in self.late.get(plan.name, ()) or bool(same and same.late)

    def _find_patterns(self, plan: Plan) -> list[c.Constraint]:
        """Adds the rules on copies and siblings. Returns those that its model must keep."""
        name, rng, frame = plan.name, self._rng(plan, "patterns"), self.data.frames[plan.name]
        starts = [link for link in (plan.owner, *plan.shared) if link]

        def candidates() -> list[str]:
            return [own for own in plan.free if own not in {*self.late[name], *plan.copies()}]

        sources = self._reaches(name, starts, 3) if self.known is None else []
        for same in patterns.copies(self.data, name, candidates(), sources, rng):
            assert isinstance(same.right, Reach)
            plan.sames.append(replace(same, late=self._is_late(same.right)))
            source, own = self._cells(name, same.right), same.left.column
            if source.column.private and not frame[own].column.private and source.carried:
                frame[own] = Series(source.column, frame[own].texts())
            if same.share == 1 or frame[own].column is source.column:
                plan.columns[own] = replace(source.column, name=own, dtype=plan.columns[own].dtype)
        required = self._order_siblings(plan, plan.owner, candidates(), rng) if plan.owner else []
        if plan.owner:
            plan.sames += patterns.shared_by_siblings(self.data, name, candidates(), rng)
        modelled = [own for own in candidates() if not frame[own].carried]
        found = patterns.distinct(self.data, plan, modelled)
        plan.uniques += [key for key in found if not any(set(own) <= set(key) for own in plan.uniques)]
        copied = [same.right for same in plan.copies().values() if isinstance(same.right, Reach)]
        for link in plan.shared if plan.owner else ():
            parent = self.data.frames[link.parent]
            columns = [reach.column for reach in copied if reach.path == (link,)] + self._attributes(
                link.parent
            )
            columns = [
                own for own in columns if not (parent[own].carried or self._is_late(Reach((link,), own)))
            ]
            if alike := affinity(self.data, link, plan.owner, columns, rng):  # type: ignore[arg-type]
                plan.affinities[link] = alike
        return required

    def _order_siblings(
        self, plan: Plan, owner: Link, columns: Sequence[str], rng: Rng
    ) -> list[c.Constraint]:
        """By their numbers; else as they stand, or by a date, if one child then follows from the last."""
        name, frame, data = plan.name, self.data.frames[plan.name], self.data
        dates = [own for own in columns if frame[own].dated]
        labels = [own for own in columns if 1 < len(frame[own].column.levels) <= _MOST_LABELS]
        key = self.layout.tables[name].key
        if numbered := patterns.numbering(data, name, owner, columns):
            plan.sames.append(numbered)
            orders, labels = [numbered.left.column], [own for own in labels if own != numbered.left.column]
        else:
            orders = [""] * (not key or key[0] in plan.counters) + dates[:3]
        best: tuple[int, str, list[c.Constraint], list[c.Constraint]] = (
            0,
            orders[0] if numbered else "",
            [],
            [],
        )
        for order in orders:
            data.siblings[name] = Siblings.of(data.parents[owner], frame[order].numbers if order else None)
            rules = patterns.succession(data, name, dates, self.layout, rng)
            found = (patterns.transitions(data, name, owner, own, self.layout, rng) for own in labels)
            steps = [
                rule
                for rule in found
                if rule and order not in c.columns_of(rule.condition)[1:] * (order in dates)
            ]
            periods = [rule for rule in rules if not patterns.is_one_clock(rule)]
            # In a flat table and under their numbers, the order of siblings is the user's own.
            merit = (
                len(steps)
                + len(periods)
                + bool(rules and (numbered or (self.known is not None and not order)))
            )
            merit += bool(rules and order in key)
            if merit > best[0]:
                best = merit, order, periods or rules, steps
        merit, plan.order, rules, plan.transitions = best
        plan.sequential = merit > 0
        data.siblings[name] = Siblings.of(
            data.parents[owner], frame[plan.order].numbers if plan.order else None
        )
        return rules

    def _early_table(
        self, plan: Plan, required: list[c.Constraint]
    ) -> tuple[Table | None, list[c.Constraint]]:
        """The table's own columns and its numbers of children, beside what they depend on."""
        name, copies = plan.name, plan.copies()
        drawn = self._own(plan, [own for own in plan.free if own not in self.late[name]])
        drawn |= {own: self._cells(name, reach) for own, reach in plan.features.items()}
        modelled = [own for own, series in drawn.items() if not series.carried]
        if not modelled:
            return None, []
        for link in self.layout.children(name):
            if len(self.degrees[link].children) > 1 and link.table != name:
                plan.features[self._name(Total(link))] = Total(link)
                drawn[self._name(Total(link))] = self._cells(name, Total(link))
        sources = {same.right for same in copies.values() if same.fills}
        reaches = self._reaches(name, [link for link in (plan.owner, *plan.shared) if link], 2)
        features: list[Feature] = [own for own in reaches if own not in sources and not self._is_late(own)]
        if plan.owner and self.data.siblings[name].before.any():
            features += [Sibling(own, first=not plan.sequential) for own in modelled]
            features += [own for own in (Position(), Position(0, backwards=True)) if own not in sources]
        named = {self._name(feature): feature for feature in features}
        self.data.frames[name] |= {
            own: self.data.series(name, plan.features[own]) for own in modelled if own in plan.features
        }
        cells = {own: self._cells(name, feature) for own, feature in named.items() if own not in drawn}
        cells |= self._own(plan, [own for own, same in copies.items() if same.fills and not same.late])
        cells = {
            own: series
            for own, series in cells.items()
            if not series.carried and len(series.column.levels) <= _MOST_LABELS
        }
        required += [
            each
            for each in self.known or ()
            if set(read := c.columns_of(each.condition)) <= {*drawn, *cells} and set(read) & set(drawn)
        ]
        wanted = {own for each in (*required, *plan.transitions) for own in c.columns_of(each.condition)}
        wanted |= set(telling(cells, [series for series in drawn.values() if not series.carried]))
        # A declared CHECK or an order of dates can bind columns that look independent.
        dated = any(drawn[own].dated for own in modelled)
        wanted |= {
            own
            for own, feature in named.items()
            if dated and isinstance(feature, Reach) and own in cells and cells[own].dated
        }
        wanted |= {own for own in copies if own in cells}
        wanted |= {self._name(Position(0, backwards=True))} if plan.sequential else set()
        given = {own: series for own, series in cells.items() if own in wanted}
        plan.features |= {own: named[own] for own in given if own in named}
        return self._table(plan, drawn, given), required

    def _late_table(self, plan: Plan, totals: Sequence[Total]) -> Table:
        drawn = self._own(plan, self.late[plan.name])
        plan.features |= {self._name(total): total for total in totals}
        given = self._own(plan, [own for own, same in plan.copies().items() if isinstance(same.right, Total)])
        given |= {self._name(total): self._cells(plan.name, total) for total in totals}
        others = self._own(plan, [own for own in self._attributes(plan.name) if own not in {*drawn, *given}])
        others = {own: series for own, series in others.items() if not series.carried and own in plan.columns}
        return self._table(
            plan, drawn, given | {own: others[own] for own in telling(others, list(drawn.values()))}
        )
