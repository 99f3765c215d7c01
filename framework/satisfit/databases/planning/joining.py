"""The joined tables that are handed to the proposers and the learner, and what is made of their findings."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from satisfit import conditions as c
from satisfit.conditions.nodes import walk
from satisfit.databases.families.plans import LAW_ROWS, Plan
from satisfit.databases.families.related import Feature, Position, Reach, Sibling, Total
from satisfit.databases.families.series import groups, modelled_in
from satisfit.databases.planning.dependence import most_informative
from satisfit.databases.planning.fitting import Job
from satisfit.databases.planning.planner import MOST_LABELS, POLICY, Planner
from satisfit.databases.planning.siblings import starting_date


def early_job(planner: Planner, plan: Plan, required: list[c.Constraint]) -> Job | None:
    """The table's own columns and its numbers of children, given what they depend on."""
    early = [name for name in plan.free if name not in planner.late[plan.name]]
    drawn = planner.frame(plan, [*early, *plan.labels])
    if not (modelled := list(modelled_in(drawn))):
        return None
    for link in plan.children:
        if len(plan.degrees[link].children) > 1 and link.table != plan.name:
            plan.features[name := planner.name(Total(link))] = Total(link)
            drawn |= planner.frame(plan, [name])
    for name, label in plan.labels.items():
        planner.data.frames[plan.name][name] = planner.data.series(plan.name, label)

    features = {planner.name(feature): feature for feature in _candidates(planner, plan, modelled, required)}
    copies = [name for name, same in plan.copies.items() if same.fills and not same.late]
    known = {name: planner.cells(plan.name, features[name]) for name in features if name not in plan.columns}
    known |= planner.frame(plan, copies)
    known = {name: own for name, own in modelled_in(known).items() if len(own.column.levels) <= MOST_LABELS}
    for each in planner.known:
        read = set(c.columns_of(each.condition))
        if read <= {*drawn, *known} and not read <= set(known):
            required.append(each)
    wanted = {name for each in (*required, *plan.transitions) for name in c.columns_of(each.condition)}
    wanted |= {*copies, *most_informative(known, modelled_in(drawn))}
    if plan.sequential:
        wanted.add(planner.name(Position(0, backwards=True)))
    if any(drawn[name].dated for name in modelled):
        # An order can bind dates that look independent.
        wanted |= {name for name, own in known.items() if own.dated and isinstance(features.get(name), Reach)}
    given = {name: series for name, series in known.items() if name in wanted}
    plan.features |= {name: features[name] for name in given if name in features}
    # A flat table has been searched already. A sibling's labels are no matter for rules, but for transitions.
    hints = [name for name in given if isinstance(plan.feature(name), Position | Sibling)]
    searched = [] if planner.flat else [name for name in (*given, *drawn) if name not in hints]
    numbers = [name for name in modelled if drawn[name].column.numeric or drawn[name].dated]
    previous = [name for name in (planner.name(Sibling(own)) for own in numbers) if name in hints]
    rows, is_a_rule = planner.table(plan, drawn, given), partial(_is_a_rule, planner, plan)
    return Job(plan, "early", rows, required, is_a_rule, searched, previous and [*previous, *numbers])


def _candidates(
    planner: Planner, plan: Plan, modelled: Sequence[str], required: Sequence[c.Constraint]
) -> list[Feature]:
    """Parents' and grandparents' columns, a sibling's, and the row's place among its siblings."""
    found: list[Feature] = [reach for reach in planner.reaches(plan, 2) if not planner.is_late(reach)]
    if plan.owner and planner.data.siblings[plan.name].before.any():
        rules = [c.columns_of(each.condition) for each in required]
        for name in modelled:
            rises = (name, planner.name(Sibling(name))) in rules
            start = starting_date(planner, plan, name) if rises else None
            found.append(Sibling(name, not plan.sequential, start))
        found += [Position(), Position(0, backwards=True)]
    copied = {same.right for same in plan.copies.values() if same.fills}
    return [feature for feature in found if feature not in copied]


def late_job(planner: Planner, plan: Plan, sums: Sequence[Total]) -> Job | None:
    late = planner.late[plan.name]
    if not (drawn := planner.frame(plan, (name for name in late if name in plan.columns))):
        return None
    plan.features |= {planner.name(total): total for total in sums if planner.name(total) in late}
    given = planner.frame(plan, [*plan.totals, *(name for name in late if name not in drawn)])
    others = modelled_in(planner.frame(plan, planner.unexplained(plan)))
    given |= {name: others[name] for name in most_informative(others, drawn)}
    rows = planner.table(plan, drawn, given)
    return Job(plan, "late", rows, [], partial(_is_a_rule, planner, plan), [*drawn, *given])


def _is_a_rule(planner: Planner, plan: Plan, found: c.Constraint) -> bool:
    """If not, it only shapes draws, as a window does.

    Siblings that share a value are one witness of it, as the children of one parent are of that parent's. So
    a rule that picks out some values needs that much more evidence. An equation or a plain order picks none.
    """
    condition, read = found.condition, c.columns_of(found.condition)
    features = [plan.features[name] for name in read if name in plan.features]
    bounded = any(isinstance(node, c.Number) and node.value for node in walk(condition))
    if isinstance(condition, c.Compare) and len(read) > 1 and (condition.operator == "=" or not bounded):
        return True
    if plan.size >= LAW_ROWS and not features:
        return True
    witnesses = min(_share_of_witnesses(planner, plan, plan.feature(name)) for name in read)
    return len(read) > 1 and (found.evidence or 0) * witnesses >= found.length + POLICY.least_evidence


def _share_of_witnesses(planner: Planner, plan: Plan, feature: Feature) -> float:
    """The share of the rows that tell something new about this feature."""
    rows = planner.rows(plan.name)
    if isinstance(feature, Reach) and feature.path and feature not in plan.labels.values():
        return len(np.unique(planner.data.follow(feature.path, rows))) / len(rows)
    family = planner.data.parents[plan.owner][rows] if plan.owner else rows
    return (groups([family, planner.cells(plan.name, feature).numbers], len(rows)).max() + 1) / len(rows)


def add_checks(planner: Planner, plan: Plan) -> None:
    """What the proposers found on keys and text binds draws too."""
    for each in dict.fromkeys([*(plan.early.checks if plan.early else ()), *planner.known]):
        read = c.columns_of(each.condition)
        if each.standing == "tendency" or not set(read) & set(plan.columns):
            continue
        if isinstance(each.condition, c.Unique):
            if set(read) <= set(plan.columns) and not plan.keyed_by(read):
                plan.uniques.append(read)
        elif set(read) & set(plan.texts) and not c.is_batch_rule(each.condition):
            plan.checks.append(each)
    if planner.flat and plan.texts:
        above = (own for own in planner.reaches(plan, len(planner.plans)) if not planner.is_late(own))
        plan.inherited = {own.column: own for own in above if not planner.cells(plan.name, own).carried}
