"""A parent's columns that follow from sums of its children."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Floats, Ints
from satisfit.conditions.nodes import walk
from satisfit.data.schema import BLANK
from satisfit.databases.families.plans import Plan, Same
from satisfit.databases.families.related import Reach, Total, terms_of
from satisfit.databases.families.series import determines, modelled_in
from satisfit.databases.layout import Link
from satisfit.databases.planning.fitting import Fitter
from satisfit.databases.planning.planner import POLICY, Planner, is_stated

_MOST_AMOUNTS, _MOST_RATES, _SCREEN, _BEST = 12, 4, 40, 5
"""Budgets: every product of so many columns is tried on `_SCREEN` parents, and the `_BEST` few on all."""
_NEAR = 0.5
"""A sum that misses a column by less than this share may be its main part, beside postage or tax."""


def find_totals(planner: Planner, plan: Plan) -> list[Total]:
    """Adds the columns that are a count or a sum. Returns sums that come near others, for proposers."""
    data, near = planner.data, []
    amounts = [name for name in planner.attributes(plan.name) if data.frames[plan.name][name].quantity]
    for link in (link for link in plan.children if link in planner.upward):
        rows, counts = planner.rows(plan.name), data.counts[link]
        parents = rows[counts[rows] > 0]
        names = [name for name in amounts if name not in plan.copies]
        whole = (data.present(link) == counts)[rows].all()
        if names and whole and len(parents) >= POLICY.least_evidence and counts.max() > 1:
            near += _screened(planner, plan, link, names, parents[:: len(parents) // _SCREEN + 1])
    return list(dict.fromkeys(near))


def _screened(planner: Planner, plan: Plan, link: Link, columns: Sequence[str], parents: Ints) -> list[Total]:
    data, child = planner.data, planner.plans[link.table]
    children = np.flatnonzero(np.isin(data.parents[link], parents))
    families = np.searchsorted(parents, data.parents[link][children])
    reaches = [Reach((), name) for name in planner.attributes(link.table)]
    reaches += planner.reaches(child, 1, [own for own in child.links if own in planner.upward])
    series = {reach: data.series(link.table, reach, children) for reach in reaches}
    cells = {reach: own.numbers for reach, own in series.items() if own.quantity}
    candidates = [Total(link, factors) for factors in _products(cells, link)]
    sums = np.array([np.bincount(families, terms_of(total, cells, len(children))) for total in candidates])
    plain, near = np.array([not any(dict(total.factors).values()) for total in candidates]), []
    for name in columns:
        own = data.frames[plan.name][name].numbers[parents]
        if not (known := own != BLANK).any():
            continue
        misses = np.median(np.abs(sums[:, known] - own[known]) / (np.abs(own[known]) + 1e-9), axis=1).round(9)
        best = np.argsort(misses, kind="stable")[:_BEST]
        if same := next(filter(None, (_equal(planner, plan, name, candidates[at]) for at in best)), None):
            plan.copies[name] = same
        elif misses.min() < _NEAR:
            near += [candidates[misses.argmin()], candidates[np.where(plain, misses, np.inf).argmin()]]
    # What all siblings share comes from their parent, which therefore cannot wait for it.
    shared = {reach for reach, own in cells.items() if (own != own[0]).any() and determines(families, own)}
    return [total for total in near if total.factors and not shared & set(dict(total.factors))]


def _products(cells: dict[Reach, Floats], link: Link) -> Iterator[tuple[tuple[Reach, float], ...]]:
    """Nothing; then one or two amounts, less or plus up to two rates, the shortest first."""
    varied = [reach for reach, own in cells.items() if (own != own[0]).any()]
    amounts = [reach for reach in varied if reach.path != (link,)][:_MOST_AMOUNTS]
    tops = {reach: cells[reach].max() for reach in varied if (cells[reach][cells[reach] != BLANK] >= 0).all()}
    rates = sorted((reach for reach in tops if tops[reach] <= 100), key=tops.__getitem__)[:_MOST_RATES]
    changes = [(reach, sign * (1 if tops[reach] <= 1 else 0.01)) for reach in rates for sign in (-1, 1)]
    # A quantity that has always been 1 still belongs in the sum.
    ones = [own for own in cells if (cells[own] == 1).all() and re.search("qty|quantity", own.column, re.I)]
    yield ()
    for changed, size in product(range(3), (1, 2)):
        for base, change in product(combinations(amounts, size), combinations(changes, changed)):
            if len({*base, *dict(change)}) == size + changed:
                yield (*((reach, 0.0) for reach in (*base, *ones[: 2 - size])), *change)


def _equal(planner: Planner, plan: Plan, name: str, total: Total) -> Same | None:
    """Exactly, or as nearly as rounding the sum, or each factor of each child, allows."""
    own, sums = (planner.cells(plan.name, feature) for feature in (Reach((), name), total))
    numbers = own.numbers[known := own.numbers != BLANK]
    if len(np.unique(numbers)) < 3 or Reach((total.link,), name) in dict(total.factors):
        return None
    misses, size = np.abs(numbers - sums.numbers[known]), float(np.median(np.abs(numbers)))
    unit = 1e-6 * (1 + size) if own.column.precision is None else 10.0**-own.column.precision
    rounded = unit * len(total.factors) * planner.degrees[total.link].children[-1]
    by_chance = np.abs(numbers - planner.rng(plan, "totals").permutation(sums.numbers[known]))
    margins = [0.51 * unit, rounded] if 0 < rounded < size / 100 else [0.51 * unit]
    # A law within rounding says more than an exact tendency.
    for within in sorted(margins, key=lambda margin: (misses > margin).any()):
        if is_stated((misses > within).sum(), len(numbers), (by_chance > within).sum()):
            share = float((misses <= within).mean())
            return Same(Reach((), name), total, share, within=float(f"{within:.3g}"), late=True)
    return None


def late_columns(planner: Planner, plan: Plan, sums: Sequence[Total], fitter: Fitter) -> list[str]:
    """The columns and sums that the proposers tie together on the parent with those sums, such as its tax."""
    free = modelled_in(planner.frame(plan, plan.free))
    own = {name: cells for name, cells in free.items() if not cells.dated}
    given = planner.frame(plan, plan.totals)
    given |= {planner.name(total): planner.cells(plan.name, total) for total in sums}
    if not given or not own:
        return []
    found, late = fitter.findings(planner.table(plan, own, given)).binding, set[str]()
    # Twice, for a column that follows from another late one.
    for law in 2 * [each.condition for each in found if each.standing == "law"]:
        read = set(c.columns_of(law))
        plain = not any(isinstance(node, c.Remainder | c.Indicator) for node in walk(law))
        computed = isinstance(law, c.Compare) and law.operator == "=" and plain and read & {*given, *late}
        if computed or (isinstance(law, c.Requires | c.Iff) and read & set(plan.totals)):
            late |= read
    return [name for name in (*own, *given) if name in late and name not in plan.totals]
