"""Which tables are kept as they are."""

import numpy as np

from satisfit.data.schema import Column
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import REFERENCE_ROWS, Total
from satisfit.databases.families.series import Frame, Series
from satisfit.databases.planning.study import Study

_USES = 3
"""Rows that point to each row of a catalogue. With fewer, rows that belong to people may be their records."""


def keep_if_reference(study: Study, plan: Plan) -> None:
    """A list of things that other tables point to, with nobody's details and no events.

    A short parent that is made up, such as the suppliers of products, keeps its size and its ids for it.
    """
    frame, attributes = study.data.frames[plan.name], study.attributes(plan.name)
    private = study.layout.tables[plan.name].of_people or any(own.private for own in plan.columns.values())
    if private or plan.copies or not plan.children or len(study.rows(plan.name)) < plan.size:
        return
    names = [own for own in attributes if not (frame[own].quantity or frame[own].dated)]
    names = [own for own in names if frame[own].column.kind != "key"]
    if not (_is_a_calendar(frame) or _is_a_short_list(frame, names, plan.size)):
        return
    made_up = [
        link for link in plan.links if link.parent != plan.name and not study.plans[link.parent].reference
    ]
    used = max(plan.degrees[link].linked for link in plan.children) >= _USES * plan.size
    if made_up and not (used and all(_may_keep_ids(study, link.parent, link.keys) for link in made_up)):
        return
    for link in made_up:
        study.plans[link.parent].kept |= {key: study.data.frames[link.parent][key] for key in link.keys}
    for name in names:
        levels, codes = np.unique(frame[name].texts().astype(str), return_inverse=True)
        frame[name] = Series(Column(name, "categorical", tuple(levels.tolist())), codes)
    plan.features = {study.name(Total(link)): Total(link) for link in plan.children}
    plan.kept, plan.reference = frame | study.frame(plan, plan.features), True


def _is_a_calendar(frame: Frame) -> bool:
    days = (np.sort(own.numbers) for own in frame.values() if own.dated and own.column.unit == "day")
    return any(len(own) > 1 and np.isfinite(own).all() and (np.diff(own) == 1).all() for own in days)


def _is_a_short_list(frame: Frame, names: list[str], size: int) -> bool:
    """Its rows have names, or are little but a code."""
    distinct = {name: len(np.unique(series.numbers)) for name, series in frame.items()}
    if size > REFERENCE_ROWS or any(series.dated and distinct[name] > 1 for name, series in frame.items()):
        return False
    coded = len(frame) <= 2 and not all(series.quantity for series in frame.values())
    return coded or any(distinct[name] >= 0.75 * size for name in names)


def _may_keep_ids(study: Study, table: str, keys: tuple[str, ...]) -> bool:
    """Small serial numbers tell nothing about anybody."""
    plan, frame = study.plans[table], study.data.frames[table]
    serial = all(frame[key].column.numeric and frame[key].cells.max() <= 10 * REFERENCE_ROWS for key in keys)
    alone = all(link.parent == table or study.plans[link.parent].reference for link in plan.links)
    return serial and alone and plan.size <= REFERENCE_ROWS and not plan.copies
