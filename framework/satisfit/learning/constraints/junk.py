"""Telling junk from valid rows of a rare kind. A heuristic, which gives the rows the benefit of the doubt.

Junk breaks a strong constraint the way that chance would: by far, and differently each time. It tends to
break unrelated constraints too. Valid exceptions miss narrowly, or all alike, or share a value of their own.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Floats, row_keys
from satisfit.data.table import Table
from satisfit.learning.constraints.offers import Offer, narrowed
from satisfit.rules.policy import Policy

_STRONG = 0.15
"""Chance must break a constraint this often before its exceptions say anything."""
_FAR = 0.25
"""Junk misses a bound by this share of what chance does, or more."""
_SHARED = 0.2
"""The share of a constraint's exceptions that must be wrong elsewhere too."""
_STRAYS = 0.002
"""With no such sign, at most this share of the rows is set aside, so that clean tables keep 99.5%."""


def find_junk(
    offers: Sequence[Offer], broken: Sequence[Bools], table: Table, draws: Table, policy: Policy
) -> Bools:
    """The rows that look like junk, given those that break each offer. Marks the offers that they break."""
    weights, junk = table.weights, np.zeros(len(table), bool)
    suspects = [
        (offer, rows)
        for offer, rows in zip(offers, broken, strict=True)
        if 0 < weights @ rows <= policy.most_exceptions(2 * table.total)
        and not c.is_check(offer.condition, table.schema)
        and (offer.junk or not _are_a_kind(rows, table))
    ]
    wild = [(o, rows) for o, rows in suspects if o.junk or _looks_random(o, table[rows], draws)]
    signs = [(set(offer.columns), rows) for offer, rows in suspects] + (
        list(_outliers(table)) if wild else []
    )
    for offer, rows in wild:
        others = [own for columns, own in signs if columns.isdisjoint(offer.columns)]
        elsewhere = np.any([np.zeros(len(table), bool), *others], axis=0)
        shared, expected = (rows & elsewhere).sum(), rows.sum() * elsewhere.mean()
        offer.junk |= bool(shared >= max(2, _SHARED * rows.sum(), 4 * expected))
        offer.junk |= _computes(offer, table) and weights @ rows <= policy.most_exceptions(table.total)
        junk |= rows & offer.junk
    known = junk.copy()
    for offer, rows in suspects:
        among = (rows & known).sum() >= _SHARED * rows.sum()
        offer.junk |= bool(among and weights @ rows <= 2 * (weights @ known))
        junk |= rows & offer.junk
    for offer, rows in sorted(wild, key=lambda pair: -pair[0].chance):
        if not offer.junk and not isinstance(offer.condition, c.Determines):
            offer.junk = bool(
                weights @ ((rows | junk) & ~known) <= max(_STRAYS * table.total, weights @ known)
            )
            junk |= rows & offer.junk
    return junk


def _computes(offer: Offer, table: Table) -> bool:
    """Whether it is an equality between numbers, which no valid row misses at random."""
    return bool(offer.equality) and any(table.schema.column(n).numeric for n in offer.columns)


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
    if len(offer.columns) < 2 or offer.chance < _STRONG:
        return False
    draws = draws[~c.holds(offer.condition, draws)]
    if not len(draws):
        return False
    test = offer.condition.consequence if isinstance(offer.condition, c.Requires) else offer.condition
    if isinstance(test, c.Compare):
        gap = c.Sum(((1, test.left), (-1, test.right)))
        own, theirs = (np.abs(c.values(gap, rows)) for rows in (exceptions, draws))
        rounding = 2 * max(float(test.within), 10.0 ** -(c.decimals(gap, draws.schema) or 9))
        if np.median(own) <= (rounding if test.operator == "=" else _FAR * np.median(theirs)):
            return False
    else:
        own, theirs = (row_keys(_cells(narrowed(rows, offer.columns))) for rows in (exceptions, draws))
    alike, by_chance = (np.unique(each, return_counts=True)[1].max() for each in (own, theirs))
    return bool(alike < 3 or alike / len(own) <= 0.3 + by_chance / len(theirs))


def _cells(table: Table) -> Floats:
    return np.ascontiguousarray(np.hstack([table.codes, table.numbers]))


def _outliers(table: Table) -> Iterator[tuple[set[str], Bools]]:
    """For each numeric column, the rows that lie further out than the middle 96% of it is wide."""
    for column in table.schema.numeric:
        numbers = c.values(c.Value(column.name), table)
        if np.isfinite(numbers).any():
            low, high = np.nanquantile(numbers, [0.02, 0.98])
            yield {column.name}, (numbers < 2 * low - high) | (numbers > 2 * high - low)
