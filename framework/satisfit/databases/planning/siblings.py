"""How the children of one parent go together: numbered, alike, or one after another."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from satisfit.base.arrays import Floats, Ints, Rng
from satisfit.conditions import Compare, Constraint, Listed, Value
from satisfit.data.schema import BLANK
from satisfit.databases.families.plans import Plan, Same
from satisfit.databases.families.related import Position, Reach, Sibling, Siblings
from satisfit.databases.families.series import groups
from satisfit.databases.planning.study import EVIDENCE, MOST_LABELS, NEARLY, Study, agreement

_NEIGHBOURS = 20
"""Rows that are this close in time count as of one moment."""


def find_order(study: Study, plan: Plan) -> list[Constraint]:
    """Order siblings by their numbers; else as they stand or by a date, if one follows from the last.

    Returns the rules on dates that the table's model must keep.
    """
    if plan.owner is None:
        return []
    frame, key, rng = (
        study.data.frames[plan.name],
        study.layout.tables[plan.name].key,
        study.rng(plan, "order"),
    )
    parents, numbered = study.data.parents[plan.owner], _numbering(study, plan)
    dates = [name for name in study.unexplained(plan) if frame[name].dated]
    labels = [name for name in study.unexplained(plan) if 1 < len(frame[name].column.levels) <= MOST_LABELS]

    def ordered_by(order: str) -> Siblings:
        study.data.siblings[plan.name] = Siblings.of(parents, frame[order].numbers if order else None)
        return study.data.siblings[plan.name]

    plan.order, most, required = numbered, 0, []
    # Draws can follow the order of a key only if it counts up.
    for order in [numbered] if numbered else [""] * (not key or key[0] in plan.counters) + dates[:3]:
        ordered_by(order)
        clocks = list(_in_turn(study, plan, [(name, name) for name in dates], rng))
        periods = list(_in_turn(study, plan, list(permutations(dates, 2)), rng))
        time = frame[order if order in dates else dates[0]].numbers if clocks else None
        steps = [
            rule
            for name in labels
            if name not in dates and (rule := _transitions(study, plan, name, time, rng))
        ]
        # Any rows can be sorted by a date. That counts only if the order is the user's own.
        theirs = bool(numbered or order in key or (study.flat and not order))
        if (merit := len(steps) + len(periods) + bool(clocks and theirs)) > most:
            most, plan.order, plan.transitions, required = merit, order, steps, periods or clocks
    plan.sequential, siblings = most > 0, ordered_by(plan.order)
    later = np.flatnonzero(study.data.chosen[plan.name] & (siblings.before > 0))
    for name in study.unexplained(plan) if len(later) else ():
        if agreement(frame[name].numbers[later], frame[name].numbers[siblings.first[later]], rng) == 1:
            plan.copies[name] = Same(Reach((), name), Sibling(name, first=True))
    return required


def _numbering(study: Study, plan: Plan) -> str:
    """The column that counts each parent's children in equal steps, if one does."""
    assert plan.owner
    frame, parents = study.data.frames[plan.name], study.data.parents[plan.owner]
    rows = np.flatnonzero(study.data.chosen[plan.name] & (parents >= 0))
    for name in (name for name in study.unexplained(plan) if frame[name].quantity):
        numbers = frame[name].numbers[rows]
        before = Siblings.of(parents[rows], numbers).before
        if (before > 0).sum() >= EVIDENCE and np.isfinite(numbers).all():
            start, second = (int(numbers[before == turn][0]) for turn in (0, 1))
            if second > start and (numbers == start + (second - start) * before).all():
                plan.copies[name] = Same(Reach((), name), Position(start, second - start))
                return name
    return ""


def _in_turn(study: Study, plan: Plan, pairs: Sequence[tuple[str, str]], rng: Rng) -> Iterator[Constraint]:
    """For each (start, end): that no child starts before the previous one has ended."""
    frame, previous = study.data.frames[plan.name], study.data.siblings[plan.name].previous
    later = np.flatnonzero(study.data.chosen[plan.name] & (previous >= 0))
    for start, end in (pair for pair in pairs if frame[pair[0]].column.unit == frame[pair[1]].column.unit):
        starts, ends = frame[start].numbers, frame[end].numbers
        rows = later[np.isfinite(starts[later] + starts[previous[later]] + ends[previous[later]])]
        gaps, lengths = (own - starts[previous[rows]] for own in (starts[rows], ends[previous[rows]]))
        # By chance half the dates would go back, or periods of these lengths would not fit these gaps.
        evidence = (gaps > 0).sum() / 2 if start == end else (gaps < rng.permutation(lengths)).sum()
        if evidence >= EVIDENCE and (gaps >= lengths).all() and (lengths >= 0).all():
            strict = start != end and (gaps > lengths).all() and frame[start].column.unit == "day"
            name = study.name(Sibling(end))
            yield Constraint(
                Compare(Value(start), ">" if strict else ">=", Value(name)), evidence=float(evidence)
            )


def _transitions(study: Study, plan: Plan, name: str, time: Floats | None, rng: Rng) -> Constraint | None:
    """The pairs of labels that follow each other, if chance would have given many others.

    Chance shuffles the siblings; and it shuffles the labels of one moment, which keeps a mere drift in time.
    """
    assert plan.owner
    own, rows, siblings = (
        study.data.frames[plan.name][name],
        study.rows(plan.name),
        study.data.siblings[plan.name],
    )
    levels, size = own.column.levels, len(own)

    def pairs(codes: Ints, previous: Ints) -> Ints:
        return (np.append(codes, -1)[previous[rows]] + 1) * len(levels) + codes[rows]

    by_chance = [pairs(own.cells, Siblings.of(study.data.parents[plan.owner], rng.random(size)).previous)]
    if time is not None:
        if size / 2 > groups([time], size).max() == groups([time, own.cells], size).max():
            return None  # It is a part of the date.
        moments = np.argsort(np.argsort(time, kind="stable")) // _NEIGHBOURS
        places = np.argsort(np.argsort(moments + rng.random(size)))
        by_chance.append(pairs(own.cells[np.argsort(time, kind="stable")][places], siblings.previous))
    seen, times = np.unique(pairs(own.cells, siblings.previous), return_counts=True)
    evidence = min(int((~np.isin(other, seen)).sum()) for other in by_chance)
    # Pairs that occur once say how many new ones more rows would bring (Good-Turing).
    if evidence < 3 * EVIDENCE + 5 * (times == 1).sum():
        return None
    listed = [(("", *levels)[pair // len(levels)], levels[pair % len(levels)]) for pair in seen.tolist()]
    return Constraint(
        Listed((study.name(Sibling(name)), name), tuple(dict.fromkeys(listed))), evidence=evidence
    )


def forerunner(study: Study, plan: Plan, name: str) -> Reach | None:
    """The parent's date that the first child's follows most closely, such as the start of a case."""
    first = study.data.siblings[plan.name].before[study.rows(plan.name)] == 0
    own, waits = study.cells(plan.name, Reach((), name)), dict[Reach, float]()
    for reach in study.reaches(plan, 1):
        other = study.cells(plan.name, reach)
        if own.column.numeric and other.column.unit == own.column.unit and BLANK not in other.numbers:
            wait = (own.numbers - other.numbers)[first]
            waits |= (
                {reach: np.median(wait)} if (wait >= 0).mean() >= NEARLY and not study.is_late(reach) else {}
            )
    return min(waits, key=waits.__getitem__, default=None)
