"""Telling junk from valid rows of a rare kind. A heuristic, which gives the rows the benefit of the doubt.

A row of junk breaks unrelated constraints too, much as shuffled rows do. A stray cell breaks just its own,
but by far, and differently each time. Valid exceptions miss narrowly, or all alike, or share a rare value.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Floats, Ints, row_keys
from satisfit.conditions.nodes import walk
from satisfit.data.split import narrowed
from satisfit.data.table import Table
from satisfit.learning.constraints.offers import Offer
from satisfit.rules.policy import Policy

_STRONG, _VERY_STRONG = 0.05, 0.2
"""Chance must break a constraint this often before the way that rows break it says anything; and this often
before more than a row or two can be called strays."""
_FAR = 0.25
"""Junk does at least this share of the harm that shuffling does: in how far it misses, and in how often."""
_SURE = 3
"""Where this many breaks are expected, it is no accident that there are none."""
_STRAYS, _LEAST_FOR_A_STRAY = 0.002, 200
"""With no sign of junk elsewhere, this share of the rows may be set aside, or one among so many. Clean tables
then keep 99.5%."""
_UNCAUGHT = 3
"""All the junk is at most this many times what is plainly caught, as much of it breaks a strong law."""
_A_KIND, _ALIKE = 0.8, 0.3
"""Rows are of a kind if this share of them has one rare value. They break a constraint alike if this share
more of them than of the draws miss it by the same amount."""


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
    suspects = {
        offer: rows
        for offer, rows in sorted(telling.items(), key=lambda pair: -pair[0].chance)
        if 0 < weights @ rows <= policy.most_exceptions(2 * table.total)
        and (offer.junk or not _are_a_kind(rows, table))
    }
    strays, untested = set(), set()
    for offer, rows in suspects.items():
        harm, links = _harm_elsewhere(offer, np.flatnonzero(rows), telling), len(offer.columns) > 1
        offer.junk |= harm == "much" and links and offer.chance > _STRONG
        if not offer.junk and _looks_random(offer, table[rows], draws):
            offer.junk = _computes(offer, table) and weights @ rows <= policy.most_exceptions(table.total)
            untested |= {offer} if harm == "unknown" and links else set()
            strays |= {offer} if _may_be_strays(offer, int(rows.sum()), table) else set()
        junk |= rows & offer.junk

    # Where rows are known to break many constraints, one more exception is no slip.
    if 2 * len(strays) < sum(len(offer.columns) > 1 and not offer.junk for offer in suspects):
        strays = {offer for offer in strays if offer.chance > _VERY_STRONG and len(offer.columns) > 1}
    widespread, known = _spares_little(untested, telling), junk.copy()
    usual = policy.most_exceptions(table.total) if widespread else _STRAYS * table.total
    most = max(_UNCAUGHT * (weights @ known), usual, table.total >= _LEAST_FOR_A_STRAY)
    for offer, rows in suspects.items():
        # Where there is junk, there is more than was caught.
        caught = weights @ junk
        expected = caught > 2 and len(offer.columns) > 1 and weights @ rows <= 1 + 2 * caught * offer.chance
        mostly_junk = 2 * (rows & known).sum() >= rows.sum()
        if expected or mostly_junk or offer in strays or (widespread and offer in untested):
            offer.junk |= bool(weights @ (rows | junk) <= most)
            junk |= rows & offer.junk
    return junk


def _may_be_strays(offer: Offer, exceptions: int, table: Table) -> bool:
    """A bound or a set that only new rows break was fitted too tightly, and a delay has a long tail."""
    dated = any(table.schema.column(name).unit for name in offer.columns)
    tight = _is_fitted(offer.condition) and (dated or not offer.constraint.exceptions)
    plain = exceptions <= 2 or offer.chance > _VERY_STRONG
    return plain and not tight and not isinstance(offer.condition, c.Determines)


def _spares_little(broken: set[Offer], offers: Iterable[Offer]) -> bool:
    """Whether most constraints are broken at random. Junk spares none, but a clean table's hold exactly."""
    spared = sum(offer.chance for offer in offers if len(offer.columns) > 1 and offer not in broken)
    several = len({frozenset(offer.columns) for offer in broken}) > 1
    return several and math.fsum(offer.chance for offer in broken) >= spared


def _harm_elsewhere(
    offer: Offer, rows: Ints, broken: Mapping[Offer, Bools]
) -> Literal["much", "little", "unknown"]:
    """How often the rows that break it also break offers on other columns, beside what junk would do."""
    others = [other for other in broken if set(other.columns).isdisjoint(offer.columns)]
    harm = np.array([broken[other][rows].sum() for other in others])
    as_junk = _FAR * len(rows) * np.array([other.chance * (len(other.columns) > 1) for other in others])
    spared = (harm == 0) & (2 * as_junk > _SURE)
    if harm.sum() >= max(2, as_junk.sum()) and not spared.any():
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
        if telling and counts.max() >= max(_A_KIND * count, (cells == found[counts.argmax()]).sum() / 2):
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
        gap = test.gap
        own, theirs = (np.abs(c.values(gap, rows)) for rows in (exceptions, draws))
        rounding = 2 * max(float(test.within), 10.0 ** -(c.decimals(gap, draws.schema) or 9))
        fitted = _is_fitted(test) or len(own) > 2
        if np.median(own) <= (rounding if test.operator == "=" else fitted * _FAR * np.median(theirs)):
            return False
    else:
        own, theirs = (row_keys(_cells(narrowed(rows, offer.columns))) for rows in (exceptions, draws))
    alike, by_chance = (np.unique(each, return_counts=True)[1].max() for each in (own, theirs))
    return bool(alike < 3 or alike / len(own) <= _ALIKE + by_chance / len(theirs))


def _cells(table: Table) -> Floats:
    return np.ascontiguousarray(np.hstack([table.codes, table.numbers]))
