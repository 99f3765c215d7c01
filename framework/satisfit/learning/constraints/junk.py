"""Telling junk from valid rows of a rare kind. A heuristic, which gives the rows the benefit of the doubt.

A row of junk breaks unrelated constraints too, much as shuffled rows do. A stray cell breaks just its own,
but by far, and differently each time. Valid exceptions miss narrowly, or all alike, or share a rare value.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Floats, Ints, row_keys
from satisfit.conditions.nodes import walk
from satisfit.data.split import narrowed
from satisfit.data.table import Table
from satisfit.learning.constraints.offers import Offer
from satisfit.rules.policy import Policy

_STRONG = 0.05
"""Chance must break a constraint this often before the way that rows break it says anything."""
_FAR = 0.25
"""Junk does at least this share of the harm that shuffling does: in how far it misses, and in how often."""
_SURE = 3
"""Where this many breaks are expected, it is no accident that there are none."""
_STRAYS = 0.002
"""With no sign of junk elsewhere, this share of the rows may be set aside: clean tables keep 99.5%."""
_LEAST_FOR_A_STRAY = 200
"""From so many rows on, one of them is within that half percent."""


def find_junk(
    offers: Sequence[Offer], broken: Sequence[Bools], table: Table, draws: Table, policy: Policy
) -> Bools:
    """The rows that look like junk, given those that break each offer. Marks the offers that they break."""
    weights, junk = table.weights, np.zeros(len(table), bool)
    telling = {
        offer: rows
        for offer, rows in zip(offers, broken, strict=True)
        if not c.is_check(offer.condition, table.schema)
    }
    suspects = [
        (offer, rows)
        for offer, rows in sorted(telling.items(), key=lambda pair: -pair[0].chance)
        if 0 < weights @ rows <= policy.most_exceptions(2 * table.total)
        and (offer.junk or not _are_a_kind(rows, table))
    ]
    strays, untested = set(), set()
    for offer, rows in suspects:
        verdict = _harm_elsewhere(offer, np.flatnonzero(rows), telling, table.total)
        offer.junk |= verdict == "much" and len(offer.columns) > 1 and offer.chance > _STRONG
        if not offer.junk and _looks_random(offer, table[rows], draws):
            offer.junk = _computes(offer, table) and weights @ rows <= policy.most_exceptions(table.total)
            untested |= {offer} if verdict == "unknown" and len(offer.columns) > 1 else set()
            plain = rows.sum() <= 2 or offer.chance > 4 * _STRONG
            # A bound or a set that only new rows break was fitted too tightly, and a delay has a long tail.
            dated = any(table.schema.column(name).unit for name in offer.columns)
            plain &= not _is_fitted(offer.condition) or (bool(offer.constraint.exceptions) and not dated)
            strays |= {offer} if plain and not isinstance(offer.condition, c.Determines) else set()
        junk |= rows & offer.junk

    # Where rows are known to break many constraints, one more exception is no slip.
    if 2 * len(strays) < sum(len(offer.columns) > 1 and not offer.junk for offer, _ in suspects):
        strays = {offer for offer in strays if offer.chance > 4 * _STRONG and len(offer.columns) > 1}
    # Junk spares no constraint, whereas most of a clean table's hold exactly.
    chances = [(offer in untested, offer.chance) for offer in telling if len(offer.columns) > 1]
    widespread = len({frozenset(offer.columns) for offer in untested}) > 1
    widespread &= sum(chance if own else -chance for own, chance in chances) >= 0
    known, caught = junk.copy(), float(weights @ junk)
    most = max(3 * caught, policy.most_exceptions(table.total) if widespread else _STRAYS * table.total)
    most = max(most, float(table.total >= _LEAST_FOR_A_STRAY))
    for offer, rows in suspects:
        # Where there is junk, there is more than was caught.
        expected = caught > 2 and len(offer.columns) > 1 and weights @ rows <= 1 + 2 * caught * offer.chance
        among = (rows & known).sum() >= _FAR * rows.sum()
        if expected or among or offer in strays or (widespread and offer in untested):
            offer.junk |= bool(weights @ (rows | junk) <= most)
            junk |= rows & offer.junk
    return junk


def _harm_elsewhere(
    offer: Offer, rows: Ints, broken: Mapping[Offer, Bools], total: float
) -> Literal["much", "little", "unknown"]:
    """How often the rows that break it also break offers on other columns, beside what junk would do."""
    others = [other for other in broken if set(other.columns).isdisjoint(offer.columns)]
    harm = np.array([broken[other][rows].sum() for other in others])
    as_junk = _FAR * len(rows) * np.array([other.chance * (len(other.columns) > 1) for other in others])
    usual = len(rows) * sum(other.constraint.exceptions for other in others) / total
    spared = (harm == 0) & (2 * as_junk > _SURE)
    if harm.sum() >= max(2, 4 * usual, as_junk.sum()) and not spared.any():
        return "much"
    return "little" if as_junk.sum() > _SURE else "unknown"


def _is_fitted(condition: c.Condition) -> bool:
    return any(isinstance(node, c.Number | c.Among | c.Listed) for node in walk(condition))


def _computes(offer: Offer, table: Table) -> bool:
    """Whether it is an equality between numbers, which no valid row misses at random."""
    return (
        bool(offer.equality)
        and len(offer.columns) > 1
        and offer.chance > 0.5
        and any(table.schema.column(n).numeric for n in offer.columns)
    )


def _are_a_kind(rows: Bools, table: Table) -> bool:
    """Whether most of these rows share a value that few others have, as flights to one far city do."""
    count = int(rows.sum())
    for column in table.schema.modelled:
        cells = table.cells(column.name)
        found, counts = np.unique(cells[rows], return_counts=True)
        # Where many values occur once, any row or two have one of their own.
        telling = counts.max() > 2 or (
            column.discrete and (np.bincount(cells + 1) <= 2).sum() < len(cells) / 50
        )
        if telling and counts.max() >= max(0.8 * count, (cells == found[counts.argmax()]).sum() / 2):
            return True
    return False


def _looks_random(offer: Offer, exceptions: Table, draws: Table) -> bool:
    """Whether they break it as the draws do: no more alike, and not much more narrowly."""
    if len(offer.columns) < 2:
        # A lone value off its column's step. It is borne only as a stray, so never in a short table.
        is_step = isinstance(offer.condition, c.Compare) and offer.condition.operator == "="
        return is_step and len(exceptions) <= 2
    if offer.chance < _STRONG:
        return False
    draws = draws[~c.holds(offer.condition, draws)]
    if not len(draws):
        return False
    test = offer.condition.consequence if isinstance(offer.condition, c.Requires) else offer.condition
    if isinstance(test, c.Compare):
        gap = c.Sum(((1, test.left), (-1, test.right)))
        own, theirs = (np.abs(c.values(gap, rows)) for rows in (exceptions, draws))
        rounding = 2 * max(float(test.within), 10.0 ** -(c.decimals(gap, draws.schema) or 9))
        fitted = _is_fitted(test) or len(own) > 2
        if np.median(own) <= (rounding if test.operator == "=" else fitted * _FAR * np.median(theirs)):
            return False
    else:
        own, theirs = (row_keys(_cells(narrowed(rows, offer.columns))) for rows in (exceptions, draws))
    alike, by_chance = (np.unique(each, return_counts=True)[1].max() for each in (own, theirs))
    return bool(alike < 3 or alike / len(own) <= 0.3 + by_chance / len(theirs))


def _cells(table: Table) -> Floats:
    return np.ascontiguousarray(np.hstack([table.codes, table.numbers]))
