"""What links bring: their sorts, copies of parents, paths that agree, and numbers of children."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from satisfit.data.schema import BLANK
from satisfit.databases.families.plans import LAW_ROWS, Meeting, Plan, Quota, Same
from satisfit.databases.families.related import Reach, owners_of, paths
from satisfit.databases.families.series import Series, determines, groups, repeated
from satisfit.databases.layout import Link
from satisfit.databases.planning.dependence import affinity
from satisfit.databases.planning.planner import POLICY, Planner, agreement, is_stated
from satisfit.databases.planning.references import keep_if_reference

_SCREEN = 300
"""The rows on which most candidates are ruled out."""
_USUAL = 5
"""One item twice in an order is so commonly forbidden that its evidence counts this many times."""


def sort_links(planner: Planner) -> None:
    for plan in planner.plans.values():
        if plan.size and not planner.flat:
            keep_if_reference(planner, plan)
    made_up = [link for link in planner.upward if not planner.plans[link.parent].kept]
    owners, depth = owners_of(planner.layout, made_up, planner.degrees), list(planner.plans).index
    for plan in (plan for plan in planner.plans.values() if plan.drawn):
        plan.owner = owners.get(plan.name)
        plan.deferred = tuple(link for link in plan.links if link not in planner.upward)
        # A link that others follow from, such as a composite one, comes before them.
        others = (link for link in plan.links if link in planner.upward and link != plan.owner)
        plan.shared = tuple(sorted(others, key=lambda link: (-len(link.columns), -depth(link.parent))))
        held = {link for own in _meetings(planner, plan) for link in (*own.left.path[:1], own.right.path[0])}
        labels = {link: own for link in plan.shared if link not in held and (own := _label(planner, link))}
        plan.shared = tuple(link for link in plan.shared if link not in labels)
        plan.labels = {planner.name(reach): reach for reach in labels.values()}
        plan.features |= plan.labels
        plan.meetings = list(_meetings(planner, plan))
        _add_declared(planner, plan)


def _add_declared(planner: Planner, plan: Plan) -> None:
    table = planner.layout.tables[plan.name]
    plan.uniques = [key for key in table.keys if set(key) <= set(plan.columns)]
    keys = [name for name, own in table.fields.items() if own.kind == "integer" and (name,) in table.keys]
    plan.counters = tuple(name for name in keys if name in plan.free)
    texts = (own for own in table.fields.values() if own.kind == "text")
    plan.lengths = {own.name: own.size[0] for own in texts if own.size}


def _label(planner: Planner, link: Link) -> Reach | None:
    """The column that names a reference table's rows, unless they have amounts for rules to read."""
    parent, names = planner.plans[link.parent], planner.attributes(link.parent)
    others = {name for own in planner.plans[link.table].links if own != link for name in own.columns}
    if not parent.reference or others & set(link.columns) or any(parent.kept[own].quantity for own in names):
        return None
    unique = (name for name in names if len({*parent.kept[name].column.levels} - {""}) == parent.size)
    return next((Reach((link,), name) for name in unique), None)


def _meetings(planner: Planner, plan: Plan) -> Iterator[Meeting]:
    """Each link is held to those that are drawn before it. A meeting that others imply is left out."""
    data, rng, earlier = planner.data, planner.rng(plan, "meetings"), [plan.owner] if plan.owner else []
    some = rng.permutation(planner.rows(plan.name))[: 10 * _SCREEN]

    def ends(starts: Sequence[Link]) -> Iterator[Reach]:
        for path in paths(starts, planner.upward, 3):
            parent = planner.plans[path[-1].parent]
            for name, column in parent.columns.items():
                label = column.discrete and not planner.is_late(Reach(path, name))
                if label or name in (*parent.linked, *path[-1].keys):
                    yield Reach(path, name)

    for link in (own for own in (*plan.shared, *plan.deferred) if own.parent != plan.name):
        held = {name for own in earlier for name in own.columns}
        pairs = zip(link.columns, link.keys, strict=True)
        found = [Meeting(Reach((), name), Reach((link,), key)) for name, key in pairs if name in held]
        # A department's head works in that very department.
        known = [Reach((), key) for own in plan.children if link in plan.deferred for key in own.keys]
        known += ends(earlier)
        rows, wanted = some[data.parents[link][some] >= 0], list(ends([link]))
        compared = (*known, *wanted, *(own.left for own in found))
        cells = {end: data.series(plan.name, end, rows).numbers for end in compared}
        misses = {(a, b): (cells[a] != cells[b]).sum() for a, b in product(known, wanted)}
        equal = [pair for pair in misses if is_stated(misses[pair], len(rows), len(rows))]
        for left, right in sorted(equal, key=lambda pair: -len(np.unique(cells[pair[0]]))):
            implied = determines(groups((cells[own.left] for own in found), len(rows)), cells[left])
            share, stated = (0, False) if implied else agreement(cells[left], cells[right], rng)
            if stated:
                found.append(Meeting(left, right, share))
        yield from found
        if link in plan.shared:
            earlier.append(link)


def find_copies(planner: Planner, plan: Plan) -> None:
    """The columns that hold an ancestor's value, always or in most rows."""
    frame, rng = planner.data.frames[plan.name], planner.rng(plan, "copies")
    some = rng.permutation(planner.rows(plan.name))[:_SCREEN]
    sources = [] if planner.flat else planner.reaches(plan, 3)
    screens = {source: planner.data.series(plan.name, source, some).numbers for source in sources}
    for name in planner.unexplained(plan):
        own = planner.cells(plan.name, Reach((), name))
        likely = [each for each in sources if (screens[each] == frame[name].numbers[some]).mean() >= 0.5]
        shares = {one: agreement(own.numbers, planner.cells(plan.name, one).numbers, rng) for one in likely}
        if not any(share for share, _ in shares.values()):
            continue
        source = max(shares, key=shares.__getitem__)
        (share, stated), cells = shares[source], planner.cells(plan.name, source)
        if stated and own.carried and cells.carried:
            # The code 7 gives away 007, so it counts as a copy. But `validate` would tell them apart.
            stated = is_stated((own.cells != cells.cells).sum(), len(own), len(own))
        plan.copies[name] = Same(Reach((), name), source, share, stated, late=planner.is_late(source))
        # A copy of somebody's details is those details, whatever it looked like alone.
        if hidden := cells.column.private and cells.carried and not frame[name].column.private:
            frame[name] = Series(cells.column, frame[name].texts())
        if hidden or share == 1:
            plan.columns[name] = replace(cells.column, name=name, dtype=plan.columns[name].dtype)


def find_distinct(planner: Planner, plan: Plan) -> None:
    """A parent that no two rows share, and a column or a second parent that no two siblings do."""
    rows, frame = planner.rows(plan.name), planner.data.frames[plan.name]
    sizes = {link: sum(plan.degrees[link].parents) for link in plan.links}
    single = [link for link in plan.links if plan.degrees[link].children[-1:] == (1,)]
    least = POLICY.least_evidence
    found = [link.columns for link in single if plan.degrees[link].linked ** 2 / 2 >= least * sizes[link]]
    if plan.owner and plan.owner not in single:
        pairs = planner.data.siblings[plan.name].before[rows].sum()
        parents = {link.columns: sizes[link] for link in plan.links if link != plan.owner and sizes[link]}
        for names in [*parents, *((name,) for name in planner.unexplained(plan) if not frame[name].carried)]:
            cells = [frame[name].numbers[rows] for name in names]
            times = np.bincount(groups(cells, len(rows))[cells[0] != BLANK])
            chance = (times * (times - 1)).sum() / len(rows) ** 2
            evidence = pairs * (_USUAL * max(chance, 1 / parents[names]) if names in parents else chance)
            key = tuple(dict.fromkeys((*plan.owner.columns, *names)))
            keys = (frame[name].numbers[rows] for name in key)
            if evidence >= least and not repeated(keys, len(rows)).any():
                found.append(key)
    for key in found:
        if not plan.keyed_by(key):
            plan.uniques.append(key)


def find_affinities(planner: Planner, plan: Plan) -> None:
    copied = [same.right for same in plan.copies.values()]
    for link in plan.shared if plan.owner else ():
        early = (own for own in planner.reaches(plan, 1, [link]) if not planner.is_late(own))
        traits = [own for own in early if not planner.cells(plan.name, own).carried]
        traits.sort(key=lambda own: own not in copied)
        if alike := affinity(planner.data, plan, traits, planner.rng(plan, "affinity")):
            plan.affinities[link] = alike


def quotas(plan: Plan, children: Sequence[Plan]) -> Iterator[Quota]:
    """That every parent has a child is a law where childless ones were to be expected (Chao, 1984)."""
    for child in children if plan.size >= POLICY.least_evidence and not plan.kept else ():
        free = set(child.shared) - {meeting.right.path[0] for meeting in child.meetings}
        for link in (link for link in plan.children if link == child.owner or link in free):
            degrees, owned = plan.degrees[link], link == child.owner
            if degrees.having(0):
                continue
            if len(degrees.children) == 1 and (owned or degrees.children == (1,)):
                sure = degrees.children == (1,) or plan.size >= LAW_ROWS
                yield Quota(link, degrees.children[0], True, "law" if sure else "window")
            elif degrees.having(1) ** 2 / (degrees.having(2) + 1) >= POLICY.least_evidence:
                yield Quota(link, 1)
            elif owned:
                yield Quota(link, 1, standing="window")
