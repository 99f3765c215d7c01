"""Fresh keys and stand-ins, which fit their declared lengths and repeat in no key."""

from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.conditions import Constraint, Unique, columns_of
from satisfit.data.schema import Schema
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Related
from satisfit.databases.families.series import Series, repeated, table_of
from satisfit.plugin.registry import Registry
from satisfit.tables import with_fresh_keys


def add_texts(plan: Plan, data: Related, start: int, registry: Registry, rng: Rng) -> None:
    """`start` counts the rows of the blocks before this one."""
    frame, size, wanted = data.frames[plan.name], data.size(plan.name), plan.texts
    if not wanted or not size:
        frame |= {name: Series.of_texts([]) for name in wanted}
        return
    inherited = {name: data.series(plan.name, reach) for name, reach in plan.inherited.items()}
    columns = {name: replace(own.column, name=name) for name, own in inherited.items()} | plan.columns
    columns = {name: own for name, own in columns.items() if name in wanted or own.numeric or own.discrete}
    keys = [key for key in plan.uniques if not set(key) & set(plan.counters)]
    unique = [name for name in wanted if any(name in key for key in keys)]
    checks = [each for each in plan.checks if set(columns_of(each.condition)) <= set(columns)]
    checks += [Constraint(Unique((name,))) for name in unique]
    rows = table_of(inherited | frame, size, Schema(tuple(columns.values())))
    (filled,) = with_fresh_keys([rows], rng, checks=checks, registry=registry, start=start)
    for name in wanted:
        column, length = plan.columns[name], plan.lengths.get(name)
        texts = filled.texts[name]
        texts = np.array([text[:length] for text in texts], object) if length else texts
        if name in unique:
            # Blocks cannot see each other's cells, which differ for sure only if they hold a number.
            serial = any("from" in part for shape in column.shapes for part in shape["parts"])
            again = repeated([Series.of_texts(texts).numbers], size) | (start > 0 and not serial)
            for row in np.flatnonzero(again & (texts != "")).tolist():
                texts[row] = _numbered(texts[row], start + row + 1, length or len(texts[row]) + 20)
        frame[name] = Series(column, texts)


def _numbered(text: str, number: int, length: int) -> str:
    """With the row's number in it, before the @ of an email."""
    head, at, tail = text.partition("@")
    ending = f"{number}{at}{tail}"
    return (head[: max(0, length - len(ending))] + ending)[:length]
