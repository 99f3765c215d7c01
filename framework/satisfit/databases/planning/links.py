"""What links bring: their sorts, copies of parents, paths that agree, and numbers of children."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from satisfit.data.schema import BLANK
from satisfit.databases.families.plans import Meeting, Plan, Quota, Same
from satisfit.databases.families.related import Reach, owners_of, paths
from satisfit.databases.families.series import Series, groups, repeated
from satisfit.databases.layout import Link
from satisfit.databases.planning.dependence import affinity
from satisfit.databases.planning.references import keep_if_reference
from satisfit.databases.planning.study import EVIDENCE, NEARLY, Study, agreement

_SCREEN = 300
"""The rows on which most candidates are ruled out."""


def sort_links(study: Study) -> None:
    for plan in study.plans.values():
        if plan.size and not study.flat:
            keep_if_reference(study, plan)
    made_up = [link for link in study.upward if not study.plans[link.parent].kept]
    owners, depth = owners_of(study.layout, made_up, study.degrees), list(study.plans).index
    for plan in (plan for plan in study.plans.values() if plan.drawn):
        plan.owner = owners.get(plan.name)
        plan.deferred = tuple(link for link in plan.links if link not in study.upward)
        # A link that others follow from, such as a composite one, comes before them.
        others = (link for link in plan.links if link in study.upward and link != plan.owner)
        plan.shared = tuple(sorted(others, key=lambda link: (-len(link.columns), -depth(link.parent))))
        held = {link for own in _meetings(study, plan) for link in (*own.left.path[:1], own.right.path[0])}
        labels = {link: reach for link in plan.shared if link not in held and (reach := _label(study, link))}
        plan.shared = tuple(link for link in plan.shared if link not in labels)
        plan.labels = {study.name(reach): reach for reach in labels.values()}
        plan.features |= plan.labels
        plan.meetings = list(_meetings(study, plan))
        _add_declared(study, plan)


def _add_declared(study: Study, plan: Plan) -> None:
    table = study.layout.tables[plan.name]
    plan.uniques = [key for key in table.keys if set(key) <= set(plan.columns)]
    keys = [name for name, own in table.fields.items() if own.kind == "integer" and (name,) in table.keys]
    plan.counters = tuple(name for name in keys if name in plan.free)
    plan.lengths = {
        name: own.size[0] for name, own in table.fields.items() if own.kind == "text" and own.size
    }


def _label(study: Study, link: Link) -> Reach | None:
    """The column that names a reference table's rows, unless they have amounts for rules to read."""
    parent, attributes = study.plans[link.parent], study.attributes(link.parent)
    others = {name for own in study.plans[link.table].links if own != link for name in own.columns}
    if (
        not parent.reference
        or others & set(link.columns)
        or any(parent.kept[own].quantity for own in attributes)
    ):
        return None
    names = (name for name in attributes if len({*parent.kept[name].column.levels} - {""}) == parent.size)
    return next((Reach((link,), name) for name in names), None)


def _meetings(study: Study, plan: Plan) -> Iterator[Meeting]:
    """Each link is held to those that are drawn before it. A meeting that others imply is left out."""
    data, rng, earlier = study.data, study.rng(plan, "meetings"), [plan.owner] if plan.owner else []
    some = rng.permutation(study.rows(plan.name))[: 10 * _SCREEN]

    def ends(starts: Sequence[Link]) -> Iterator[Reach]:
        for path in paths(starts, study.upward, 3):
            parent = study.plans[path[-1].parent]
            for name, column in parent.columns.items():
                if name in (*parent.linked, *path[-1].keys) or (
                    column.discrete and not study.is_late(Reach(path, name))
                ):
                    yield Reach(path, name)

    for link in (own for own in (*plan.shared, *plan.deferred) if own.parent != plan.name):
        held = {name for own in earlier for name in own.columns}
        pairs = zip(link.columns, link.keys, strict=True)
        found = [Meeting(Reach((), name), Reach((link,), key)) for name, key in pairs if name in held]
        # A department's head works in that very department.
        known = [Reach((), key) for own in plan.children if link in plan.deferred for key in own.keys]
        known += ends(earlier)
        rows, wanted = some[data.parents[link][some] >= 0], list(ends([link]))
        cells = {
            end: data.series(plan.name, end, rows).numbers
            for end in (*known, *wanted, *(own.left for own in found))
        }
        equal = [
            pair
            for pair in product(known, wanted)
            if (cells[pair[0]] != cells[pair[1]]).sum() <= (1 - NEARLY) * len(rows)
        ]
        for left, right in sorted(equal, key=lambda pair: -len(np.unique(cells[pair[0]]))):
            settled = [cells[own.left] for own in found]
            before, after = (
                groups(own, len(rows)).max(initial=0) for own in (settled, [*settled, cells[left]])
            )
            if after > before and (share := agreement(cells[left], cells[right], rng)):
                found.append(Meeting(left, right, share))
        yield from found
        earlier += [link] * (link in plan.shared)


def find_copies(study: Study, plan: Plan) -> None:
    """The columns that hold an ancestor's value, always or in most rows."""
    frame, rng = study.data.frames[plan.name], study.rng(plan, "copies")
    some = rng.permutation(study.rows(plan.name))[:_SCREEN]
    sources = [] if study.flat else study.reaches(plan, 3)
    screens = {source: study.data.series(plan.name, source, some).numbers for source in sources}
    for name in study.unexplained(plan):
        own = study.cells(plan.name, Reach((), name)).numbers
        likely = [
            source for source in sources if (screens[source] == frame[name].numbers[some]).mean() >= 0.5
        ]
        shares = {source: agreement(own, study.cells(plan.name, source).numbers, rng) for source in likely}
        if not any(shares.values()):
            continue
        source = max(shares, key=shares.__getitem__)
        plan.copies[name] = Same(Reach((), name), source, shares[source], late=study.is_late(source))
        # A copy of somebody's details is those details, whatever it looked like alone.
        cells = study.cells(plan.name, source)
        if hidden := cells.column.private and cells.carried and not frame[name].column.private:
            frame[name] = Series(cells.column, frame[name].texts())
        if hidden or shares[source] == 1:
            plan.columns[name] = replace(cells.column, name=name, dtype=plan.columns[name].dtype)


def find_distinct(study: Study, plan: Plan) -> None:
    """A parent that no two rows share, and a column or a second parent that no two siblings do."""
    rows, frame = study.rows(plan.name), study.data.frames[plan.name]
    sizes = {link: sum(plan.degrees[link].parents) for link in plan.links}
    single = [link for link in plan.links if plan.degrees[link].children[-1:] == (1,)]
    found = [link.columns for link in single if plan.degrees[link].linked ** 2 / 2 >= EVIDENCE * sizes[link]]
    if plan.owner and plan.owner not in single:
        pairs = study.data.siblings[plan.name].before[rows].sum()
        parents = {link.columns: sizes[link] for link in plan.links if link != plan.owner and sizes[link]}
        for names in [*parents, *((name,) for name in study.unexplained(plan) if not frame[name].carried)]:
            cells = [frame[name].numbers[rows] for name in names]
            times = np.bincount(groups(cells, len(rows))[cells[0] != BLANK])
            chance = (times * (times - 1)).sum() / len(rows) ** 2
            # One item twice in an order is so commonly forbidden that a link needs less evidence.
            evidence = 5 * pairs * max(chance, 1 / parents[names]) if names in parents else pairs * chance
            key = tuple(dict.fromkeys((*plan.owner.columns, *names)))
            if (
                evidence >= EVIDENCE
                and not repeated([frame[name].numbers[rows] for name in key], len(rows)).any()
            ):
                found.append(key)
    for key in found:
        plan.uniques += [key] * (not any(set(own) <= set(key) for own in plan.uniques))


def find_affinities(study: Study, plan: Plan) -> None:
    copied = [same.right for same in plan.copies.values()]
    for link in plan.shared if plan.owner else ():
        reaches = sorted(study.reaches(plan, 1, [link]), key=lambda reach: reach not in copied)
        traits = [own for own in reaches if not (study.is_late(own) or study.cells(plan.name, own).carried)]
        if alike := affinity(study.data, plan, traits, study.rng(plan, "affinity")):
            plan.affinities[link] = alike


def quotas(plan: Plan, children: Sequence[Plan]) -> Iterator[Quota]:
    """That every parent has a child is a law where childless ones were to be expected (Chao, 1984)."""
    for child in children if plan.size >= EVIDENCE and not plan.kept else ():
        free = set(child.shared) - {meeting.right.path[0] for meeting in child.meetings}
        for link in (link for link in plan.children if link == child.owner or link in free):
            degrees, owned = plan.degrees[link], link == child.owner
            if degrees.having(0):
                continue
            if len(degrees.children) == 1 and (owned or degrees.children == (1,)):
                sure = degrees.children == (1,) or plan.size >= 10 * EVIDENCE
                yield Quota(link, degrees.children[0], True, "law" if sure else "window")
            elif degrees.having(1) ** 2 / (degrees.having(2) + 1) >= EVIDENCE:
                yield Quota(link, 1)
            elif owned:
                yield Quota(link, 1, standing="window")
