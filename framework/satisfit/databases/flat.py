"""A flat table whose ids repeat is several tables in disguise. Its plain draws are made family by family.

Only a column that was read as a key or as somebody's details can be such an id. A category never is: its
values are things that draws keep, while an id's are made up afresh.
"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satisfit.base.arrays import Ints, Rng
from satisfit.base.seeds import stream
from satisfit.base.text import printable
from satisfit.conditions import Constraint, Fixes, columns_of, holds
from satisfit.conditions.constraint import Standing
from satisfit.data.schema import BLANK
from satisfit.data.table import Table
from satisfit.databases import codec
from satisfit.databases.checking.statements import Proposed, Rule, rules_of
from satisfit.databases.drawing.completing import constraints_of
from satisfit.databases.families.plans import Plan, Quota
from satisfit.databases.families.related import Degrees, Related, Sibling, children_of
from satisfit.databases.families.series import Frame, Series, frame_of, groups
from satisfit.databases.flat_model import FamilyModel
from satisfit.databases.layout import Definition, Layout, Link
from satisfit.databases.planning import plan_tables
from satisfit.databases.planning.fitting import Fitter
from satisfit.databases.planning.planner import POLICY, Planner
from satisfit.distributions.toolkit import Toolkit
from satisfit.models.model import Model
from satisfit.plugin.registry import cause_of
from satisfit.rules.parts import Progress

_FEWEST_FAMILIES = 5
"""Fewer ids say nothing of how ids differ, and new ones would be copies of them."""
_REPEATS = 1.15
"""Rows for each id. With fewer, the repeats may be slips, or people who share a name."""
_ALIAS = 0.9
"""An id that another fixes is its alias if it has this share of that one's values, as a name has."""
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
        misses = (cells[rows] != cells[self.firsts[self.ids[rows]]]).sum()
        shares = np.unique(cells, return_counts=True)[1] / len(cells)
        evidence = len(rows) * (1 - (shares**2).sum())
        return bool(evidence >= POLICY.least_evidence and POLICY.nearly_holds(misses, len(rows), evidence))


def _entities(frame: Frame) -> list[_Entity]:
    """The coarsest first. Of ids that say the same, such as a name and an email, one is kept."""
    found = []
    for name, series in frame.items():
        if series.carried and (series.column.kind == "key" or series.column.private):
            filled, ids = series.numbers != BLANK, np.full(len(series), -1)
            ids[filled] = groups([series.numbers[filled]], int(filled.sum()))
            if _FEWEST_FAMILIES <= ids.max() + 1 <= filled.sum() / _REPEATS and filled.mean() > 0.5:
                found.append(_Entity(name, ids))
    # A name that is spelt in two ways has a few more values than the id, and is no finer for it.
    vague = {own.name: _vagueness(frame[own.name]) for own in found}
    found.sort(key=lambda own: (-len(own.firsts) * (_ALIAS if vague[own.name][0] else 1), vague[own.name]))
    kept: list[_Entity] = []
    for entity in found:
        alias = any(own.fixes(entity.ids) and len(entity.firsts) > _ALIAS * len(own.firsts) for own in kept)
        if not alias and _names_somebody(entity, frame):
            kept.append(entity)
    return kept[::-1]


def _vagueness(series: Series) -> tuple[bool, bool]:
    """A plain key identifies best, then an email or a phone, and then a name or an address."""
    return " " in series.cells[0], series.column.kind != "key" or bool(series.column.content)


def _names_somebody(entity: _Entity, frame: Frame) -> bool:
    """A first name or a street is shared by chance. It is one word, or it comes with no other details."""
    own = frame[entity.name]
    attributes = [series for series in frame.values() if series is not own and entity.fixes(series.numbers)]
    whole = all(re.search(r"[ @\d]", text) for text in own.cells[entity.firsts[:20]])
    return (
        own.column.kind == "key"
        or any(series.column.private for series in attributes)
        or (whole and own.column.repeats >= 2)
    )


def with_families(model: Model, table: Table, progress: Progress) -> Model:
    """The model that was learned from these rows; if ids repeat in them, with their families."""
    frame = frame_of(table)
    whole = len(frame) == len(table.schema.columns) and (table.weights == 1).all()
    if not whole or not (entities := _entities(frame)):
        return model
    try:
        return _with_plans(FamilyModel.of(model), table, entities, progress)
    except Exception as error:
        # The model of the rows is sound, and must not be lost for want of their families.
        warnings.warn(f"ids repeat in these rows, but will not in draws: {cause_of(error)}", stacklevel=2)
        return model


def _with_plans(model: FamilyModel, table: Table, entities: Sequence[_Entity], progress: Progress) -> Model:
    seed = model.report["seed"]
    layout, data = _normalised(frame_of(table), entities, stream(seed, "families"))
    sizes = {name: data.size(name) for name in layout.tables}
    degrees = {link: Degrees.of(own, data.parents[link]) for link, own in data.counts.items()}
    known = [*constraints_of(model.distribution), *model.checks]
    planner = Planner(layout, data, sizes, degrees, seed, known)
    plans = plan_tables(planner, Fitter(Toolkit(model.registry), seed, progress=progress))
    model.families = codec.encode({"layout": layout, "plans": plans})
    model.report["families"] = _summary(layout, plans)
    model.checks += tuple(_fixed_by_ids(table, plans))
    next(model.batches(1, seed=seed))  # If no family can be drawn, that shows now.
    return model


def _normalised(frame: Frame, entities: Sequence[_Entity], rng: Rng) -> tuple[Layout, Related]:
    """A table for each id, with the columns that it fixes and no coarser one does; and one for the rest."""
    rows = _Entity("row" + "_" * max(map(len, frame)) * ("row" in frame), np.arange(len(entities[0].ids)))
    homes = {name: next((own for own in entities if own.fixes(frame[name].numbers)), rows) for name in frame}
    homes |= {own.name: own for own in entities}
    data, tables, links = Related(), {}, list[Link]()
    for place, entity in enumerate([*entities, rows]):
        above = {own.name: own for own in entities[:place] if entity is rows or entity.fixes(own.ids)}
        further = {link.parent for link in links if link.table in above}
        parents = [own for name, own in above.items() if name not in further]
        names = [*(name for name in frame if homes[name] is entity), *(own.name for own in parents)]
        data.frames[entity.name] = {name: frame[name].take(entity.firsts).but(repeats=1.0) for name in names}
        tables[entity.name] = Definition(entity.name, {}, (entity.name,) * (entity is not rows))
        families = np.arange(len(entity.firsts))
        for parent in parents:
            links.append(link := Link(entity.name, (parent.name,), parent.name, (parent.name,)))
            families = data.parents[link] = parent.ids[entity.firsts]
            data.counts[link] = children_of(families, len(parent.firsts))
        # Siblings are chosen together, so that their order can be seen.
        most = max(_FEWEST_FAMILIES, _MOST_ROWS * (families.max() + 1) / len(families))
        data.chosen[entity.name] = (rng.permutation(families.max() + 2) <= most)[families]
    return Layout("duckdb", tables, tuple(links)), data


def _fixed_by_ids(table: Table, plans: Mapping[str, Plan]) -> Iterator[Constraint]:
    """For `validate`: rows that share an id agree in its attributes.

    That is no law of a name, which two people may share, nor of a salary, which may change.
    """
    for plan in list(plans.values())[:-1]:
        for name in _fixed(plan):
            rule, column = Fixes((plan.name,), name), plan.columns[name]
            broken = float((~holds(rule, table)).sum())
            may_change = column.private and column.numeric and not column.unit
            loose = broken or may_change or " " in table.texts[plan.name][0]
            standing: Standing = "tendency" if loose else "law"
            yield Constraint(rule, 0, len(table) - plan.size, "families", standing, broken)


def _fixed(plan: Plan) -> list[str]:
    return [name for name in plan.columns if name != plan.name]


def _summary(layout: Layout, plans: Mapping[str, Plan]) -> list[str]:
    """What each id fixes, and how its rows follow each other."""
    *entities, rows = plans.values()
    lines = []
    for plan in entities:
        fixed = ", ".join(_fixed(plan))
        sizes = f"{plan.size:,} ids, of {rows.size / plan.size:.1f} rows on average"
        lines.append(printable(f"  {plan.name}: {sizes}{f', each with one {fixed}' * bool(fixed)}"))
    for plan in plans.values():
        for rule in rules_of(plan, layout):
            if plan.owner and rule.scope == "across" and _is_of_siblings(rule, plan):
                lines.append(f"  within one {printable(plan.owner.parent)}: {rule.words}")
    return lines


def _is_of_siblings(rule: Rule, plan: Plan) -> bool:
    if isinstance(rule.test, Proposed):
        read = map(plan.feature, columns_of(rule.test.condition))
        return rule.standing != "tendency" and any(isinstance(own, Sibling) for own in read)
    return not isinstance(rule.test, Quota)
