"""A flat table whose ids repeat is several tables in disguise. Its plain draws are made family by family.

Only a column that was read as a key or as somebody's details can be such an id. A category never is: its
values are things that draws keep, while an id's are made up afresh.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from satisfit.base.arrays import Ints, Rng
from satisfit.base.errors import TooHardError
from satisfit.base.seeds import settle, stream
from satisfit.base.text import printable
from satisfit.conditions import columns_of
from satisfit.data.schema import BLANK
from satisfit.data.table import Table
from satisfit.databases import codec
from satisfit.databases.completing import constraints_of
from satisfit.databases.drawing import BLOCK_ROWS, Drawing
from satisfit.databases.fitting import Fitter
from satisfit.databases.layout import Definition, Layout, Link
from satisfit.databases.planning import Planner
from satisfit.databases.plans import Plan, Quota
from satisfit.databases.related import Degrees, Reach, Related, paths
from satisfit.databases.series import Frame, frame_of, groups, table_of
from satisfit.databases.statements import Found, Rule, rules_of
from satisfit.distributions.toolkit import Toolkit
from satisfit.models.model import Model
from satisfit.rules.parts import Progress

ROWS = "row"
"""The table of the rows themselves. Each other table is named for its id."""
_FEWEST_FAMILIES = 20
_REPEATS = 1.15
"""Rows for each id. With fewer, the repeats may be slips, or people who share a name."""
_EXCEPTIONS = 0.02
"""Of the rows that repeat an id, the share in which one of its attributes may differ."""
_MOST_ROWS = 10_000
"""To learn families from, which keeps their cost below that of the flat model."""


@dataclass(frozen=True)
class _Entity:
    """What an id stands for."""

    name: str
    ids: Ints
    """Each row's, or -1 for a blank."""

    @cached_property
    def firsts(self) -> Ints:
        values, rows = np.unique(self.ids, return_index=True)
        return rows[values >= 0]

    def fixes(self, cells: Any) -> bool:
        """Whether these cells are the same in all rows of an id, where chance would have them differ."""
        rows = np.flatnonzero(self.ids >= 0)
        rows = rows[self.firsts[self.ids[rows]] != rows]
        misses = (cells[rows] != cells[self.firsts[self.ids[rows]]]).mean()
        shares = np.unique(cells, return_counts=True)[1] / len(cells)
        by_chance = 1 - (shares**2).sum()
        return bool(misses <= _EXCEPTIONS * by_chance and (by_chance * len(rows) >= 10 or not by_chance))


def _entities(frame: Frame) -> list[_Entity]:
    """The coarsest first. Of ids that say the same, such as a name and an email, one is kept."""
    found = []
    for name, series in frame.items():
        if series.carried and (series.column.kind == "key" or series.column.private):
            filled, ids = series.numbers != BLANK, np.full(len(series), -1)
            ids[filled] = groups([series.numbers[filled]], int(filled.sum()))
            entity = _Entity(name, ids)
            if _FEWEST_FAMILIES <= len(entity.firsts) <= filled.sum() / _REPEATS and filled.mean() > 0.5:
                found.append(entity)
    found.sort(
        key=lambda own: (
            -len(own.firsts),
            frame[own.name].column.kind != "key" or bool(frame[own.name].column.content),
        )
    )
    kept: list[_Entity] = []
    for entity in found:
        # A first name or a street is shared by chance, and is nobody's id.
        column, others = (
            frame[entity.name].column,
            (own for name, own in frame.items() if name != entity.name),
        )
        attributes = [own for own in others if len(np.unique(own.numbers)) > 1 and entity.fixes(own.numbers)]
        alias = any(own.fixes(entity.ids) and len(entity.firsts) > 0.9 * len(own.firsts) for own in kept)
        if not alias and (
            column.kind == "key"
            or any(own.column.private for own in attributes)
            or len(attributes) > 1
            or not found[1:]
        ):
            kept.append(entity)
    return kept[::-1]


def with_families(model: Model, table: Table, progress: Progress) -> Model:
    """The model that was learned from these rows; if ids repeat in them, with their families."""
    frame = frame_of(table)
    whole = len(frame) == len(table.schema.columns) and (table.weights == 1).all()
    if not whole or not (entities := _entities(frame)):
        return model
    fitter = Fitter(Toolkit(model.registry), model.report["seed"], progress=progress)
    layout, data = _normalised(frame, entities, stream(fitter.seed, "families"))
    sizes = {name: data.size(name) for name in layout.tables}
    degrees = {
        link: Degrees.of(data.counts[link], int((data.parents[link] < 0).sum())) for link in layout.links
    }
    known = [*constraints_of(model.distribution), *model.checks]
    model.families = codec.encode(
        {"layout": layout, "plans": Planner(layout, data, sizes, degrees, fitter, known).run()}
    )
    model.report["families"] = FamilyModel.of(model).families_summary()
    return FamilyModel.of(model)


def _normalised(frame: Frame, entities: Sequence[_Entity], rng: Rng) -> tuple[Layout, Related]:
    """A table for each id, with the columns that it fixes and no coarser one does; and one for the rest."""
    size = len(entities[0].ids)
    whole = _Entity(_rows_name(frame), np.arange(size))
    homes = {own.name: own for own in entities}
    for name, series in frame.items():
        homes.setdefault(name, next((own for own in entities if own.fixes(series.numbers)), whole))
    data, tables, links = Related(), {}, []
    for place, entity in enumerate([*entities, whole]):
        above = [own for own in entities[:place] if entity is whole or entity.fixes(own.ids)]
        direct = [
            own
            for own in above
            if not any(
                link.table == other.name and link.parent == own.name for other in above for link in links
            )
        ]
        names = [name for name in frame if homes[name] is entity] + [own.name for own in direct]
        data.frames[entity.name] = {name: frame[name].take(entity.firsts).but(repeats=1.0) for name in names}
        tables[entity.name] = Definition(entity.name, {}, (entity.name,) * (entity is not whole))
        data.chosen[entity.name] = rng.random(len(entity.firsts)) < _MOST_ROWS / (
            len(entity.firsts) if direct or entity is not whole else size
        )
        for parent in direct:
            links.append(link := Link(entity.name, (parent.name,), parent.name, (parent.name,)))
            data.parents[link] = parent.ids[entity.firsts]
            data.counts[link] = np.bincount(data.parents[link] + 1, minlength=len(parent.firsts) + 1)[1:]
        if direct:
            # Siblings are chosen together, so that their order and their totals can be seen.
            families = rng.random(len(direct[-1].firsts) + 1) < max(
                _MOST_ROWS / len(entity.firsts), 10 / len(direct[-1].firsts)
            )
            data.chosen[entity.name] = families[data.parents[links[-1]]]
    return Layout("duckdb", tables, tuple(links)), data


def _rows_name(frame: Frame) -> str:
    return next(name for length in count() if (name := ROWS + "_" * length) not in frame)


class FamilyModel(Model):
    """A `Model` whose plain draws come family by family. All else treats the rows as independent."""

    @classmethod
    def of(cls, model: Model) -> "FamilyModel":
        own = cls.__new__(cls)
        vars(own).update(vars(model))
        own.report = model.report
        return own

    @cached_property
    def _parts(self) -> tuple[Layout, dict[str, Plan]]:
        parts = codec.decode(self.families, self.registry)
        return parts["layout"], parts["plans"]

    def batches(self, n: int, *, seed: int | None = None, **options: Any) -> Iterator[Table]:  # type: ignore[override]
        plain = not options.get("given") and options.get("exclude") is None
        if not plain or options.get("unique") or options.get("even") or n <= 0 or n % 1:
            return super().batches(n, seed=seed, **options)
        return self._families(int(n), settle(seed))

    def _families(self, n: int, seed: int) -> Iterator[Table]:
        """A little more is drawn than is needed, and the last family may be cut short."""
        layout, plans = self._parts
        name = list(plans)[-1]
        drawing = Drawing(
            plans, min(1.1 * n + 200, BLOCK_ROWS / (len(plans) + 1)) / plans[name].size, seed, self.registry
        )
        for number in count():
            rows = self._joined(drawing.related(number), layout, name)[:n]
            if not len(rows):
                raise TooHardError("no family of rows was found that keeps the rules. Draw with --unique.")
            yield rows
            if not (n := n - len(rows)):
                return

    def _joined(self, data: Related, layout: Layout, name: str) -> Table:
        frame = dict(data.frames[name])
        for path in paths(layout.parents(name), layout.links, len(layout.tables)):
            for own in data.frames[path[-1].parent]:
                if own not in frame:
                    frame[own] = data.series(name, Reach(path, own))
        rows = table_of(frame, data.size(name), self.schema)
        valid = data.chosen[name] & rows.complete()
        valid[valid] = self.distribution.accepts(rows[valid])
        owner = self._parts[1][name].owner
        if owner and self._parts[1][name].sequential:
            valid &= ~np.isin(data.parents[owner], data.parents[owner][data.chosen[name] & ~valid])
        return rows[valid]

    def families_summary(self) -> list[str]:
        """Lines for `learn` and `show`: what each id fixes, and how its rows follow each other."""
        layout, plans = self._parts
        *entities, rows = plans.values()
        lines = []
        for plan in entities:
            fixed = ", ".join(name for name in plan.columns if name != plan.name)
            sizes = f"{plan.size:,} ids, of {rows.size / plan.size:.1f} rows on average"
            lines.append(printable(f"  {plan.name}: {sizes}{f', each with one {fixed}' * bool(fixed)}"))
        for plan in (plan for plan in plans.values() if plan.owner):
            rules = [
                rule.words
                for rule in rules_of(plan, layout)
                if rule.scope == "across" and _is_of_siblings(rule)
            ]
            lines += [f"  within one {printable(plan.owner.parent)}: {words}" for words in rules]  # type: ignore[union-attr]
        return lines


def _is_of_siblings(rule: Rule) -> bool:
    if isinstance(rule.test, Found):
        return rule.standing != "tendency" and any(
            name.startswith("previous.") for name in columns_of(rule.test.condition)
        )
    return not isinstance(rule.test, Quota)
