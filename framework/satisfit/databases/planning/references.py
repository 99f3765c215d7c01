"""Which tables are kept as they are."""

import numpy as np

from satisfit.data.schema import Column
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import REFERENCE_ROWS, Total
from satisfit.databases.families.series import Frame, Series
from satisfit.databases.layout import Link
from satisfit.databases.planning.planner import Planner

_USES = 3
"""Rows that point to each row of a catalogue. With fewer, rows that belong to people may be their records."""
_NAMED = 0.75
"""A column names the rows if it has this many values for each. A few names may recur, as playlists' do."""


def keep_if_reference(planner: Planner, plan: Plan) -> None:
    """A list of things that other tables point to, with nobody's details and no events.

    A short parent that is made up, such as the suppliers of products, keeps its size and its ids for it.
    """
    frame, attributes = planner.data.frames[plan.name], planner.attributes(plan.name)
    private = planner.layout.tables[plan.name].of_people or plan.private
    if private or plan.copies or not plan.children or len(planner.rows(plan.name)) < plan.size:
        return
    names = [own for own in attributes if not (frame[own].quantity or frame[own].dated)]
    names = [own for own in names if frame[own].column.kind != "key"]
    if not (_is_a_calendar(frame) or _is_a_short_list(frame, names, plan.size)):
        return
    made_up = _made_up_parents(planner, plan)
    used = max(plan.degrees[link].linked for link in plan.children) >= _USES * plan.size
    if made_up and not (used and all(_may_keep_ids(planner, link.parent, link.keys) for link in made_up)):
        return
    for link in made_up:
        planner.plans[link.parent].kept |= {key: planner.data.frames[link.parent][key] for key in link.keys}
    for name in names:
        levels, codes = np.unique(frame[name].texts().astype(str), return_inverse=True)
        frame[name] = Series(Column(name, "categorical", tuple(levels.tolist())), codes)
    plan.features = {planner.name(Total(link)): Total(link) for link in plan.children}
    plan.kept, plan.reference = frame | planner.frame(plan, plan.features), True


def _is_a_calendar(frame: Frame) -> bool:
    days = (np.sort(own.numbers) for own in frame.values() if own.dated and own.column.unit == "day")
    return any(len(own) > 1 and np.isfinite(own).all() and (np.diff(own) == 1).all() for own in days)


def _is_a_short_list(frame: Frame, names: list[str], size: int) -> bool:
    """Its rows have names, or are little but a code."""
    distinct = {name: len(np.unique(series.numbers)) for name, series in frame.items()}
    if size > REFERENCE_ROWS or any(series.dated and distinct[name] > 1 for name, series in frame.items()):
        return False
    coded = len(frame) <= 2 and not all(series.quantity for series in frame.values())
    return coded or any(distinct[name] >= _NAMED * size for name in names)


def _may_keep_ids(planner: Planner, table: str, keys: tuple[str, ...]) -> bool:
    """Small serial numbers tell nothing about anybody."""
    plan, frame = planner.plans[table], planner.data.frames[table]
    serial = all(frame[key].column.numeric and frame[key].cells.max() <= 10 * REFERENCE_ROWS for key in keys)
    return serial and plan.size <= REFERENCE_ROWS and not plan.copies and not _made_up_parents(planner, plan)


def _made_up_parents(planner: Planner, plan: Plan) -> list[Link]:
    return [own for own in plan.links if own.parent != plan.name and not planner.plans[own.parent].reference]
