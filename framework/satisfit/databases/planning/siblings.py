"""How the children of one parent go together: numbered, alike, or one after another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

import numpy as np

from satisfit.base.arrays import Floats, Ints, Rng
from satisfit.conditions import Compare, Constraint, Listed, Value
from satisfit.data.schema import BLANK
from satisfit.databases.families.plans import Plan, Same
from satisfit.databases.families.related import Position, Reach, Sibling, Siblings
from satisfit.databases.families.series import determines, ranks
from satisfit.databases.planning.planner import MOST_LABELS, POLICY, Planner, agreement

_NEIGHBOURS = 20
"""Rows that are this close in time count as of one moment."""
_FOR_A_LIST, _PER_LONE_PAIR = 3, 5
"""A list of pairs is fitted to the rows, so it needs several rules' evidence; more, if it has gaps."""


def find_order(planner: Planner, plan: Plan) -> list[Constraint]:
    """Order siblings by their numbers; else as they stand or by a date, if one follows from the last.

    Returns the rules on dates that the table's model must keep.
    """
    if plan.owner is None:
        return []
    frame, key = planner.data.frames[plan.name], planner.layout.tables[plan.name].key
    parents, numbered = planner.data.parents[plan.owner], _numbering(planner, plan)
    rng, unexplained = planner.rng(plan, "order"), planner.unexplained(plan)
    dates = [name for name in unexplained if frame[name].dated]
    labels = [name for name in unexplained if 1 < len(frame[name].column.levels) <= MOST_LABELS]

    def ordered_by(order: str) -> Siblings:
        planner.data.siblings[plan.name] = Siblings.of(parents, frame[order].numbers if order else None)
        return planner.data.siblings[plan.name]

    plan.order, most, required = numbered, 0, []
    # Draws can follow the order of a key only if it counts up.
    for order in [numbered] if numbered else [""] * (not key or key[0] in plan.counters) + dates[:3]:
        ordered_by(order)
        rising = list(_in_turn(planner, plan, [(name, name) for name in dates], rng))
        periods = list(_in_turn(planner, plan, permutations(dates, 2), rng))
        time = frame[order if order in dates else dates[0]].numbers if rising else None
        found = (_transitions(planner, plan, name, time, rng) for name in labels if name not in dates)
        steps = list(filter(None, found))
        # Any rows can be sorted by a date. That counts only if the order is the user's own.
        theirs = bool(numbered or order in key or (planner.flat and not order))
        if (merit := len(steps) + len(periods) + bool(rising and theirs)) > most:
            most, plan.order, plan.transitions, required = merit, order, steps, periods or rising
    plan.sequential, siblings = most > 0, ordered_by(plan.order)
    later = np.flatnonzero(planner.data.chosen[plan.name] & (siblings.before > 0))
    for name in unexplained if len(later) else ():
        if agreement(frame[name].numbers[later], frame[name].numbers[siblings.first[later]], rng)[0] == 1:
            plan.copies[name] = Same(Reach((), name), Sibling(name, first=True))
    return required


def _numbering(planner: Planner, plan: Plan) -> str:
    """The column that counts each parent's children in equal steps, if one does."""
    assert plan.owner
    frame, parents = planner.data.frames[plan.name], planner.data.parents[plan.owner]
    rows = np.flatnonzero(planner.data.chosen[plan.name] & (parents >= 0))
    for name in (name for name in planner.unexplained(plan) if frame[name].quantity):
        numbers = frame[name].numbers[rows]
        before = Siblings.of(parents[rows], numbers).before
        if (before > 0).sum() >= POLICY.least_evidence and np.isfinite(numbers).all():
            start, second = (int(numbers[before == turn][0]) for turn in (0, 1))
            if second > start and (numbers == start + (second - start) * before).all():
                plan.copies[name] = Same(Reach((), name), Position(start, second - start))
                return name
    return ""


def _in_turn(planner: Planner, plan: Plan, pairs: Iterable[Sequence[str]], rng: Rng) -> Iterator[Constraint]:
    """For each (start, end): that no child starts before the previous one has ended."""
    frame, previous = planner.data.frames[plan.name], planner.data.siblings[plan.name].previous
    later = np.flatnonzero(planner.data.chosen[plan.name] & (previous >= 0))
    for start, end in (pair for pair in pairs if frame[pair[0]].column.unit == frame[pair[1]].column.unit):
        starts, ends = frame[start].numbers, frame[end].numbers
        rows = later[np.isfinite(starts[later] + starts[previous[later]] + ends[previous[later]])]
        gaps, lengths = (own - starts[previous[rows]] for own in (starts[rows], ends[previous[rows]]))
        # By chance half the dates would go back, or periods of these lengths would not fit these gaps.
        evidence = (gaps > 0).sum() / 2 if start == end else (gaps < rng.permutation(lengths)).sum()
        if evidence >= POLICY.least_evidence and (gaps >= lengths).all() and (lengths >= 0).all():
            strict = start != end and (gaps > lengths).all() and frame[start].column.unit == "day"
            order = Compare(Value(start), ">" if strict else ">=", Value(planner.name(Sibling(end))))
            yield Constraint(order, evidence=float(evidence))


def _transitions(planner: Planner, plan: Plan, name: str, time: Floats | None, rng: Rng) -> Constraint | None:
    """The pairs of labels that follow each other, if chance would have given many others.

    Chance shuffles the siblings; and it shuffles the labels of one moment, which keeps a mere drift in time.
    """
    assert plan.owner
    data, rows = planner.data, planner.rows(plan.name)
    own, siblings = data.frames[plan.name][name], data.siblings[plan.name]
    levels, size = own.column.levels, len(own)

    def pairs(codes: Ints, previous: Ints) -> Ints:
        return (np.append(codes, -1)[previous[rows]] + 1) * len(levels) + codes[rows]

    by_chance = [pairs(own.cells, Siblings.of(data.parents[plan.owner], rng.random(size)).previous)]
    if time is not None:
        if len(np.unique(time)) - 1 < size / 2 and determines(time, own.cells):
            return None  # It is a part of the date.
        places = ranks(ranks(time) // _NEIGHBOURS + rng.random(size))
        by_chance.append(pairs(own.cells[np.argsort(time, kind="stable")][places], siblings.previous))
    seen, times = np.unique(pairs(own.cells, siblings.previous), return_counts=True)
    evidence = min(int((~np.isin(other, seen)).sum()) for other in by_chance)
    # Pairs that occur once say how many new ones more rows would bring (Good-Turing).
    if evidence < _FOR_A_LIST * POLICY.least_evidence + _PER_LONE_PAIR * (times == 1).sum():
        return None
    listed = [(("", *levels)[pair // len(levels)], levels[pair % len(levels)]) for pair in seen.tolist()]
    columns = planner.name(Sibling(name)), name
    return Constraint(Listed(columns, tuple(dict.fromkeys(listed))), evidence=evidence)


def starting_date(planner: Planner, plan: Plan, name: str) -> Reach | None:
    """The parent's date that the first child's follows most closely, such as the start of a case."""
    first = planner.data.siblings[plan.name].before[planner.rows(plan.name)] == 0
    own, waits = planner.cells(plan.name, Reach((), name)), dict[Reach, float]()
    for reach in planner.reaches(plan, 1):
        other = planner.cells(plan.name, reach)
        if own.column.numeric and other.column.unit == own.column.unit and BLANK not in other.numbers:
            wait = (own.numbers - other.numbers)[first]
            if (wait < 0).sum() <= POLICY.most_exceptions(len(wait)) and not planner.is_late(reach):
                waits[reach] = np.median(wait)
    return min(waits, key=waits.__getitem__, default=None)
