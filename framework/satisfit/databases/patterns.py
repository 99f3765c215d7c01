"""The rules across tables that no proposer can state, because they are about keys, text or whole families.

Each is admitted only if chance would have broken it. They are heuristics.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np

from satisfit.base.arrays import Floats, Ints, Rng
from satisfit.conditions import Compare, Constraint, Listed, Value, columns_of
from satisfit.data.schema import BLANK
from satisfit.databases import related
from satisfit.databases.layout import Layout, Link
from satisfit.databases.plans import Plan, Quota, Same
from satisfit.databases.related import Position, Reach, Related, Sibling, Siblings, Total, name_of, paths
from satisfit.databases.series import groups, repeated

EVIDENCE = 10
"""A rule needs this many rows that would have broken it by chance."""
_SCREEN = 300
"""The rows on which most candidates are ruled out."""
_MOSTLY = 0.5
"""A column that equals a parent's in this share of rows is drawn as a copy that often."""
_NEARLY = 0.98


def chosen_rows(data: Related, table: str) -> Ints:
    return np.flatnonzero(data.chosen[table])


def _agreement(left: Floats, right: Floats, rng: Rng) -> float:
    """The share of rows in which they are equal; 0 unless chance is far from explaining that."""
    share, filled = float((left == right).mean()), left != BLANK
    misses, by_chance = (left != right)[filled].sum(), (left != rng.permutation(right))[filled].sum()
    return share if by_chance >= EVIDENCE and misses <= (1 - _MOSTLY) * by_chance else 0.0


def copies(
    data: Related, table: str, columns: Sequence[str], sources: Sequence[Reach], rng: Rng
) -> Iterator[Same]:
    """Each column that holds, always or mostly, the value of some parent."""
    rows = chosen_rows(data, table)
    some = rng.permutation(rows)[:_SCREEN]
    screens = {source: data.series(table, source, some).numbers for source in sources}
    for name in columns:
        own, best = data.frames[table][name].numbers, None
        for source in (source for source in sources if (screens[source] == own[some]).mean() >= _MOSTLY):
            share = _agreement(own[rows], data.series(table, source, rows).numbers, rng)
            if share > (best.share if best else 0):
                best = Same(Reach((), name), source, share)
        if best:
            yield best


def shared_by_siblings(data: Related, table: str, columns: Sequence[str], rng: Rng) -> Iterator[Same]:
    rows = np.flatnonzero(data.chosen[table] & (data.siblings[table].before > 0))
    for name in columns if len(rows) else ():
        own = data.frames[table][name].numbers
        if _agreement(own[rows], own[data.siblings[table].first[rows]], rng) == 1:
            yield Same(Reach((), name), Sibling(name, first=True))


def meetings(data: Related, plan: Plan, upward: Collection[Link], rng: Rng) -> Iterator[Same]:
    """Where two paths from a row end in the same key or label, the later link is held to the earlier one."""
    table, earlier = plan.name, [plan.owner] if plan.owner else []
    rows = rng.permutation(chosen_rows(data, table))[: 10 * _SCREEN]

    def ends(starts: Sequence[Link]) -> Iterator[Reach]:
        for path in paths(starts, upward, 3):
            keys = {name for link in upward if link.table == path[-1].parent for name in link.columns}
            for name, own in data.frames[path[-1].parent].items():
                if name in keys or name in path[-1].keys or own.column.discrete:
                    yield Reach(path, name)

    for link in (own for own in (*plan.shared, *plan.deferred) if own.parent != table):
        held = {name for own in earlier for name in own.columns}
        pairs = zip(link.columns, link.keys, strict=True)
        found = [Same(Reach((), name), Reach((link,), key)) for name, key in pairs if name in held]
        own_keys = [Reach((), name) for own in upward if own.parent == table for name in own.keys]
        known = [*(own_keys if link in plan.deferred else ()), *ends(earlier)]
        linked = rows[data.parents[link][rows] >= 0]
        cells = {end: data.series(table, end, linked).numbers for end in (*known, *ends([link]))}
        cells |= {same.left: data.series(table, same.left, linked).numbers for same in found}
        equal = [
            pair for pair in product(known, ends([link])) if np.array_equal(*map(cells.__getitem__, pair))
        ]
        for left, right in sorted(equal, key=lambda pair: -len(np.unique(cells[pair[0]]))):
            settled = [cells[same.left] for same in found]
            before, after = (
                groups(own, len(linked)).max(initial=0) for own in (settled, [*settled, cells[left]])
            )
            if after > before and _agreement(cells[left], cells[right], rng):
                found.append(Same(left, right))
        yield from found
        earlier += [link] * (link in plan.shared)


def quotas(plan: Plan, children: Sequence[Plan]) -> Iterator[Quota]:
    """That every parent has a child is a law where childless ones were to be expected (Chao, 1984)."""
    for child in children:
        held = {same.right.path[0] for same in child.meetings() if isinstance(same.right, Reach)}
        for link in (own for own in (child.owner, *child.shared) if own and own.parent == plan.name):
            degrees, owned = plan.degrees[link], link == child.owner
            if not degrees.linked or degrees.having(0) or link in held or plan.size < EVIDENCE:
                continue
            if len(degrees.children) == 1 and (owned or degrees.children == (1,)):
                count = degrees.children[0]
                yield Quota(
                    link, count, count, "law" if count == 1 or plan.size >= 10 * EVIDENCE else "window"
                )
            elif degrees.having(1) ** 2 / (2 * degrees.having(2) + 2) >= EVIDENCE / 2:
                yield Quota(link, 1, None)
            elif owned:
                yield Quota(link, 1, None, "window")


def distinct(data: Related, plan: Plan, columns: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A parent that no two rows share, and a column or second parent that no two siblings do."""
    rows, frame = chosen_rows(data, plan.name), data.frames[plan.name]
    links = [link for link in (plan.owner, *plan.shared, *plan.labels, *plan.deferred) if link]
    single = [link for link in links if plan.degrees[link].children[-1:] == (1,)]
    for link in (own for own in single if own not in plan.labels):
        if plan.degrees[link].linked ** 2 / 2 / sum(plan.degrees[link].parents) >= EVIDENCE:
            yield link.columns
    if plan.owner is None or plan.owner in single:
        return
    pairs = data.siblings[plan.name].before[rows].sum()
    others = {
        link.columns: sum(plan.degrees[link].parents) for link in links if link not in (plan.owner, *single)
    }
    for names in dict.fromkeys([*others, *((name,) for name in columns)]):
        cells = [frame[name].numbers[rows] for name in names]
        sizes = np.bincount(groups(cells, len(rows))[cells[0] != BLANK])
        chance = (sizes * (sizes - 1)).sum() / len(rows) ** 2
        # One item twice in an order is so commonly forbidden that a link needs less evidence than a value.
        likely = (
            pairs * max(chance, 1 / others[names]) >= 2 if names in others else pairs * chance >= EVIDENCE
        )
        whole = tuple(dict.fromkeys((*plan.owner.columns, *names)))
        if likely and not repeated([frame[name].numbers[rows] for name in whole], len(rows)).any():
            yield whole


def numbering(data: Related, table: str, owner: Link, columns: Sequence[str]) -> Same | None:
    """A column that counts each parent's children, in equal steps."""
    rows = np.flatnonzero(data.chosen[table] & (data.parents[owner] >= 0))
    for name in (name for name in columns if data.frames[table][name].quantity):
        numbers = data.frames[table][name].numbers[rows]
        before = Siblings.of(data.parents[owner][rows], numbers).before
        if (before > 0).sum() >= EVIDENCE and np.isfinite(numbers).all():
            start = int(numbers[before == 0][0])
            step = int(numbers[before == 1][0]) - start
            if step > 0 and np.array_equal(numbers, start + step * before):
                return Same(Reach((), name), Position(start, step))
    return None


def succession(data: Related, table: str, dates: Sequence[str], layout: Layout, rng: Rng) -> list[Constraint]:
    """In the siblings' present order: the dates that never go back, and the periods that do not overlap."""
    rows = np.flatnonzero(data.chosen[table] & (data.siblings[table].before > 0))
    frame, found = data.frames[table], []
    for start, end in [*((name, name) for name in dates), *permutations(dates, 2)]:
        starts, ends = frame[start].numbers, frame[end].numbers
        now, then = starts[rows], ends[data.siblings[table].previous[rows]]
        known = (now != BLANK) & (then != BLANK)
        lasting = (ends >= starts)[ends != BLANK].all() and frame[start].column.unit == frame[end].column.unit
        # Against the gaps between starts, periods of these lengths would have overlapped.
        lengths = rng.permutation((then - starts[data.siblings[table].previous[rows]])[known])
        gaps = (now - starts[data.siblings[table].previous[rows]])[known]
        evidence = (gaps > 0).sum() / 2 if start == end else (gaps < lengths).sum()
        if lasting and evidence >= EVIDENCE and (now >= then)[known].all():
            strict = start != end and (now > then)[known].all() and frame[start].column.unit == "day"
            condition = Compare(Value(start), ">" if strict else ">=", Value(name_of(Sibling(end), layout)))
            found.append(Constraint(condition, evidence=float(evidence), kind="siblings"))
    return found


def is_one_clock(rule: Constraint) -> bool:
    """Whether a rule of `succession` compares a date with its own previous value."""
    own, previous = columns_of(rule.condition)
    return previous == f"previous.{own}"


def transitions(
    data: Related, table: str, owner: Link, name: str, layout: Layout, rng: Rng
) -> Constraint | None:
    """The pairs of labels that follow each other, if siblings in a random order would give many others."""
    rows, own = chosen_rows(data, table), data.frames[table][name]

    def pairs(siblings: Siblings) -> Ints:
        return (np.append(own.cells, -1)[siblings.previous[rows]] + 1) * len(own.column.levels) + own.cells[
            rows
        ]

    seen, times = np.unique(pairs(data.siblings[table]), return_counts=True)
    unseen = ~np.isin(pairs(Siblings.of(data.parents[owner], rng.random(len(own)))), seen)
    # Pairs that occur once say how many new ones more rows would bring (Good-Turing).
    if unseen.sum() < 3 * EVIDENCE + 5 * (times == 1).sum():
        return None
    levels = own.column.levels
    listed = [(("", *levels)[pair // len(levels)], levels[pair % len(levels)]) for pair in seen.tolist()]
    condition = Listed((name_of(Sibling(name), layout), name), tuple(dict.fromkeys(listed)))
    return Constraint(condition, evidence=float(unseen.sum()), kind="siblings", standing="window")


def totals(
    data: Related, link: Link, columns: Sequence[str], factors: Sequence[Reach]
) -> tuple[list[Same], list[Total]]:
    """The parent's columns that are a count or a sum of its children; for the others, the nearest sum."""
    parents = np.flatnonzero(data.chosen[link.parent] & (data.counts[link] > 0))
    if len(parents) < EVIDENCE or data.counts[link][parents].max() < 2 or not columns:
        return [], []
    some = parents[:: len(parents) // 40 + 1]
    children = np.flatnonzero(np.isin(data.parents[link], some))
    cells = {reach: data.series(link.table, reach, children).numbers for reach in factors}
    candidates = [Total(link, own) for own in _products(cells, link)]
    family = np.searchsorted(some, data.parents[link][children])

    def screened(total: Total) -> Floats:
        terms = related.product(
            [cells[reach] for reach, _ in total.factors], [own for _, own in total.factors]
        )
        return np.bincount(family, terms if total.factors else None)

    sums, found, near = np.array([screened(total) for total in candidates]), [], []
    for name in columns:
        own = data.frames[link.parent][name].numbers[some]
        if not (known := own != BLANK).any():
            continue
        misses = np.median(np.abs(sums - own)[:, known] / (np.abs(own[known]) + 1e-9), axis=1).round(9)
        best = (candidates[place] for place in np.argsort(misses, kind="stable")[:5])
        if same := next(filter(None, (_equal(data, name, total) for total in best)), None):
            found.append(same)
        elif misses.min() < 0.5:
            plain = [not any(slope for _, slope in total.factors) for total in candidates]
            near += [candidates[misses.argmin()], candidates[np.where(plain, misses, np.inf).argmin()]]
    # What all siblings share comes from their parent, which therefore cannot wait for it.
    inherited = {
        reach for reach, own in cells.items() if groups([family, own], len(own)).max() == family.max()
    }
    inherited -= {reach for reach, own in cells.items() if (own == own[0]).all()}
    return found, [total for total in near if total.factors and not inherited & set(dict(total.factors))]


def _products(cells: dict[Reach, Floats], link: Link) -> Iterator[tuple[tuple[Reach, float], ...]]:
    """One or two amounts, less or plus up to two rates; the shortest first."""
    varied = [reach for reach, own in cells.items() if len(np.unique(own)) > 1]
    amounts = [reach for reach in varied if reach.path[:1] != (link,)][:12]
    tops = {reach: cells[reach].max() for reach in varied if (cells[reach][cells[reach] != BLANK] >= 0).all()}
    rates = sorted((reach for reach in tops if tops[reach] <= 100), key=tops.__getitem__)[:4]
    changes = [(reach, sign * (1 if tops[reach] <= 1 else 0.01)) for reach in rates for sign in (-1, 1)]
    # A quantity that has always been 1 still belongs in the sum.
    ones = [own for own in cells if (cells[own] == 1).all() and re.search("qty|quantity", own.column, re.I)][
        :1
    ]
    yield ()
    for changed, size in product(range(3), (1, 2)):
        for base, change in product(combinations(amounts, size), combinations(changes, changed)):
            if len({*base, *(reach for reach, _ in change)}) == size + changed:
                yield (*((reach, 0.0) for reach in (*base, *ones * (size == 1))), *change)


def _equal(data: Related, name: str, total: Total) -> Same | None:
    """Exactly, or as nearly as rounding the sum, or each factor of each child, allows."""
    table, own = total.link.parent, data.frames[total.link.parent][name]
    rows = np.flatnonzero(data.chosen[table] & (own.numbers != BLANK))
    if len(np.unique(own.numbers[rows])) < 3 or Reach((total.link,), name) in dict(total.factors):
        return None
    misses = np.abs(own.numbers[rows] - data.series(table, total, rows).numbers)
    size, digits = float(np.median(np.abs(own.numbers[rows]))), own.column.precision
    unit = 1e-6 * (1 + size) if digits is None else 10.0**-digits
    rounded = unit * len(total.factors) * data.counts[total.link].max()
    margins = [0.51 * unit, *[rounded] * bool(0 < rounded < size / 100)]
    for least, within in product((1, _NEARLY), margins):
        if (share := float((misses <= within).mean())) >= least:
            return Same(Reach((), name), total, share, float(f"{within:.3g}"), late=True)
    return None
