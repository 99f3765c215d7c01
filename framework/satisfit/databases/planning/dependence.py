"""Which columns of parents and siblings a model is given, and how alike siblings' further parents are."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from satisfit.base.arrays import Ints, Rng
from satisfit.data.schema import BLANK
from satisfit.databases.drawing.assigning import sibling_scores
from satisfit.databases.families.plans import Affinity, Plan
from satisfit.databases.families.related import Reach, Related
from satisfit.databases.families.series import Frame, Series, ranks

_BINS = 10
_FOR_EACH, _IN_ALL = 3, 10
"""The given columns that one column may bring, and all of them. Each slows the search for constraints."""
_DEVIATIONS = 6
"""How far above chance a dependence must be. Siblings are not independent rows, so it is generous."""
_LEAST_KAPPA = 0.1
"""Siblings that are less alike look independent to anybody who reads them."""


def coarse(series: Series) -> Ints:
    """Deciles, or the commonest labels. A blank is a bin of its own."""
    numbers = series.numbers
    values, codes, times = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(values) <= _BINS:
        return codes
    if series.quantity or series.dated:
        bins = np.where(values == BLANK, _BINS, (np.cumsum(times) - times) * _BINS // len(numbers))
        return bins[codes]
    return ranks(-times).clip(max=_BINS)[codes]


def _deviations(one: Ints, other: Ints) -> float:
    """The G statistic of independence, in standard deviations above its mean."""
    joint = np.bincount(one * (_BINS + 1) + other, minlength=(_BINS + 1) ** 2).reshape(_BINS + 1, -1)
    rows, columns = joint.sum(axis=1), joint.sum(axis=0)
    freedom = (np.count_nonzero(rows) - 1) * (np.count_nonzero(columns) - 1)
    g = 2 * sum(sign * xlogy(own, own).sum() for sign, own in ((1, joint), (-1, rows), (-1, columns)))
    return (g + 2 * xlogy(len(one), len(one)) - freedom) / math.sqrt(2 * freedom) if freedom else 0.0


def most_informative(candidates: Frame, columns: Frame) -> list[str]:
    """Of the candidates, those that say most about these columns."""
    names, codes = list(candidates), [coarse(series) for series in candidates.values()]
    merit = np.zeros(len(names))
    for column in map(coarse, columns.values()):
        scores = np.array([_deviations(column, other) for other in codes])
        for turn, place in enumerate(np.argsort(-scores, kind="stable")[:_FOR_EACH]):
            if scores[place] > _DEVIATIONS:
                merit[place] = max(merit[place], math.log(scores[place]) + 100 * (_FOR_EACH - turn))
    return [names[place] for place in sorted(np.argsort(-merit, kind="stable")[:_IN_ALL]) if merit[place]]


def affinity(data: Related, plan: Plan, traits: Sequence[Reach], rng: Rng) -> Affinity | None:
    """The first of these columns of a further parent in which siblings are clearly alike (Cohen's kappa)."""
    assert plan.owner
    rows, first = np.flatnonzero(data.chosen[plan.name]), data.siblings[plan.name].first
    later = rows[first[rows] >= 0]

    def kappa(codes: Ints) -> float:
        chance = float(((np.bincount(codes[rows]) / len(rows)) ** 2).sum())
        return (float((codes[later] == codes[first[later]]).mean()) - chance) / (1 - chance + 1e-9)

    for trait in traits if len(later) else ():
        codes = coarse(data.series(plan.name, trait))
        if (real := kappa(codes)) > max(_LEAST_KAPPA, _DEVIATIONS / math.sqrt(len(later))):
            tried = 1 - np.linspace(0.02, 1, 15) ** 2
            scores = [sibling_scores(data.parents[plan.owner], own, rng) for own in tried]
            misses = [abs(kappa(np.sort(codes)[ranks(own)]) - real) for own in scores]
            return Affinity(trait.column, round(float(tried[np.argmin(misses)]), 4))
    return None
