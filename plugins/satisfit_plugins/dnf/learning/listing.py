"""Rows that list their valid set in full. A missing row is then invalid, however little it would weigh."""

import math

import numpy as np

from satisfit import Bits, log_choose
from satisfit.engines.bits import Words
from satisfit_plugins.dnf.learning.cubes import Cubes, Term
from satisfit_plugins.dnf.learning.rowsets import PackedRows, members, size, sizes

_MOST_TERMS = 2000
_TRIAL_TERMS = 8


def exact_cover(rows: Bits, cubes: Cubes, rival: list[Term], log_volume: float) -> list[Term] | None:
    """Prime terms that hold these distinct rows and no other, if that is the shorter way to name the rows.

    The other way is the formula `rival`, of that volume, and then a list of the rows inside and outside it.
    """
    table, log_size = PackedRows(rows), math.log(cubes.space.size)
    covered = np.zeros_like(table.everything)
    for term in rival:
        covered |= table.inside(term)
    limit = sum(cubes.cost(len(term)) for term in rival) + _log_choices(log_size + log_volume, size(covered))
    limit += _log_choices(log_size + math.log(max(-math.expm1(log_volume), 1e-12)), len(rows) - size(covered))

    terms: list[Term] = []
    uncovered, cost = table.everything, 0.0
    while uncovered.any():
        row = rows[members(uncovered)[0]]
        term = cubes.term((2 * np.arange(len(row)) + row).tolist())
        while (wider := _widened(term, table, uncovered, cubes)) is not None:
            term = wider
        terms.append(term)
        uncovered, cost = uncovered & ~table.inside(term), cost + cubes.cost(len(term))
        overspent = cost > limit * (1 - size(uncovered) / len(rows))
        if len(terms) > _MOST_TERMS or (len(terms) >= _TRIAL_TERMS and overspent):
            return None
    terms = _irredundant(terms, table)
    return terms if all(terms) and sum(cubes.cost(len(term)) for term in terms) < limit else None


def _log_choices(log_total: float, chosen: int) -> float:
    """The logarithm of the number of ways to choose that many of `exp(log_total)` things."""
    if not chosen:
        return 0.0
    if log_total > 25:
        return chosen * log_total - math.lgamma(chosen + 1)
    return log_choose(max(chosen, math.exp(log_total)), chosen)


def _widened(term: Term, table: PackedRows, uncovered: Words, cubes: Cubes) -> Term | None:
    """The full neighbour of a full term that holds the most uncovered rows."""
    if not term:
        return None
    places, others, ratios = cubes.relaxations(term)
    beyond = table.inside_all_but_one(term)[places] & table.literals[others]
    full = sizes(beyond) == np.rint(ratios * size(table.inside(term)))
    move = int(np.where(full, sizes(beyond & uncovered), -1).argmax())
    return cubes.relaxed(term, int(places[move]), int(others[move]))[0] if full[move] else None


def _irredundant(terms: list[Term], table: PackedRows) -> list[Term]:
    inside = {term: members(table.inside(term)) for term in terms}
    depth = np.bincount(np.concatenate(list(inside.values())))
    for term in sorted(terms, key=lambda term: len(inside[term])):
        if depth[inside[term]].min() > 1:
            depth[inside.pop(term)] -= 1
    return list(inside)
