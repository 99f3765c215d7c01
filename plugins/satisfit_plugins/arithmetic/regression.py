"""Finding the few terms that explain a column almost exactly, in a few rows of which some may be junk.

Forward selection, as in Friedman's MARS (1991): a term that is taken can be multiplied by any other column.
Leaving a row out is a term like any other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from satisfit import Bools, Floats

Monomial = tuple[int, ...]
"""The places of the columns that are multiplied."""
_EXACT, _ROUNDING, _CLOSE = 1e-10, 0.01, 0.1
"""The residual's spread, as a share of the column's, where a fit is exact, rounded, or worth refining."""
_MOST_FACTORS, _MOST_STEPS, _MOST_LEFT_OUT = 3, 14, 5
"""Budgets: `price * quantity * rate` is the longest product that is sought."""
_NEEDED = 6
"""A term stays if its weight is so many standard errors from 0. It was the best of hundreds."""


@dataclass(frozen=True)
class Fit:
    monomials: tuple[Monomial, ...]
    weights: Floats
    """One for each monomial, then the constant."""


def design(numbers: Floats, monomials: tuple[Monomial, ...]) -> Floats:
    """The monomials' values, then a column of ones."""
    terms = np.ones((len(monomials) + 1, len(numbers)))
    for term, factors in zip(terms, monomials, strict=False):
        for place in factors:
            term *= numbers[:, place]
    return terms.T


def _pseudo_inverse(terms: Floats) -> Floats:
    sizes = np.linalg.norm(terms, axis=0)
    sizes[sizes == 0] = 1
    return np.linalg.pinv(terms / sizes, 1e-13) / sizes[:, None]


def least_squares(terms: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The weights, and what each one's standard error is for a residual of spread 1."""
    inverse = _pseudo_inverse(terms)
    return inverse @ target, np.linalg.norm(inverse, axis=1)


def standardised(numbers: Floats) -> Floats:
    return (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-300)


def _precision(scaled: Floats) -> Floats:
    return np.asarray(np.linalg.inv(scaled.T @ scaled / len(scaled) + 1e-8 * np.eye(scaled.shape[1])), float)


def nearly_linear(numbers: Floats) -> Bools:
    """Which columns the others together explain closely."""
    return np.diag(_precision(standardised(numbers))) > _CLOSE**-2


def residuals(wanted: Floats, others: list[Floats]) -> Floats:
    """What is left of its known numbers by a regression on the others, which leaves out the worst rows."""
    terms = np.nan_to_num(np.column_stack([*others, np.ones(len(wanted))]))[np.isfinite(wanted)]
    wanted = wanted[np.isfinite(wanted)]
    close = np.ones(len(wanted), bool)
    for _ in range(4):
        gaps = wanted - terms @ np.linalg.lstsq(terms[close], wanted[close])[0]
        close = np.abs(gaps) <= np.quantile(np.abs(gaps), 0.95)
    return gaps


def _without_outliers(numbers: Floats) -> Floats:
    """With 0 for a blank, and without the rows that lie farthest out."""
    numbers = np.nan_to_num(numbers)
    for _ in range(2):
        scaled = standardised(numbers)
        distances = ((scaled @ _precision(scaled)) * scaled).sum(axis=1)
        numbers = numbers[np.argsort(distances)[: len(numbers) - len(numbers) // 25]]
    return numbers


def dependent(numbers: Floats) -> Bools:
    """Which columns are weighted sums of earlier ones and a constant, but for rounding and junk."""
    if not numbers.size or len(numbers) < 2 * numbers.shape[1] + 10:
        return np.zeros(numbers.shape[1], bool)
    scaled = standardised(_without_outliers(numbers))
    left = np.abs(np.diag(np.linalg.qr(scaled, "r"))) / math.sqrt(len(scaled))
    return (left <= _ROUNDING) & (np.ptp(scaled, axis=0) > 0)


def unexplained(numbers: Floats) -> tuple[Floats, Floats]:
    """The typical miss of each column's regression on all the others, and that as a share of its spread.

    Where the rows are too few for that, it is on the one other column that is most like it.
    """
    if len(numbers) < 2 * numbers.shape[1]:
        scaled = standardised(numbers)
        alike = np.square(scaled.T @ scaled / len(scaled) * ~np.eye(len(scaled.T), dtype=bool)).max(axis=0)
        shares = np.where(alike > 1 - _CLOSE**2, np.sqrt(np.abs(1 - alike)), 1)
    else:
        scaled = standardised(numbers := _without_outliers(numbers))
        precision = _precision(scaled)
        shares = np.median(np.abs(scaled @ precision / np.diag(precision)), axis=0)
        shares *= math.sqrt(len(scaled) / max(1, len(scaled) - scaled.shape[1]))
    return shares * numbers.std(axis=0), np.where(np.ptp(scaled, axis=0) > 1e-3, shares, np.inf)


def products(numbers: Floats, target: int, factors: list[int]) -> Iterator[Fit]:
    """Each product of two columns that is close to a multiple of the target. Greedy steps can miss one."""
    rows = numbers[numbers[:, target] != 0]
    if len(rows) < len(numbers) / 4 or len(factors) < 2:
        return
    logs = np.log(np.abs(rows) + 1e-300)
    one, other = np.array(factors)[np.argwhere(~np.tri(len(factors), dtype=bool)).T]
    ratios = logs[:, [target]] - logs[:, one] - logs[:, other]
    spreads, misses = (
        np.sort(np.abs(own - np.median(own, axis=0)), axis=0)[len(rows) * 4 // 5] for own in (logs, ratios)
    )
    for pair in np.flatnonzero(misses < _CLOSE / 2 * np.minimum(spreads[one], spreads[other])):
        monomials = ((int(one[pair]), int(other[pair])),)
        if (used := (product := design(rows, monomials)[:, 0]) != 0).any():
            yield Fit(monomials, np.array([np.median(rows[used, target] / product[used]), 0]))


def explanations(
    numbers: Floats, target: int, others: list[int], *, factors: list[int], sure: bool
) -> Iterator[Fit]:
    """Each close fit on the way. If one is `sure` to come, small gains do not end the search."""
    count, wanted = len(numbers), numbers[:, target]
    monomials: list[Monomial] = [(place,) for place in others]
    pool = np.hstack([np.eye(count), numbers[:, others]])
    basis = np.full((count, 1), count**-0.5)
    sizes, pool = np.square(pool).sum(axis=0), pool - pool.mean(axis=0)
    residual = wanted - wanted.mean()
    spread = error = float(residual @ residual)
    taken: list[Monomial] = []
    kept, fresh = np.ones(count, bool), False
    for _ in range(len(others) + _MOST_LEFT_OUT if sure else _MOST_STEPS):
        norms = np.einsum("ij,ij->j", pool, pool)
        gains = np.where(norms > 1e-18 * sizes, np.square(residual @ pool) / (norms + 1e-300), 0)
        gains[:count] *= (1 + 1e-6) * ((~kept).sum() < _MOST_LEFT_OUT)
        best = int(gains.argmax())
        if error <= _EXACT**2 * spread or not gains[best]:
            break
        nats = -count / 2 * math.log(max(1 - gains[best] / error, 1e-30))
        if not sure and nats < math.log(len(gains)) + 1:
            break
        direction = pool[:, best] / math.sqrt(norms[best])
        basis = np.column_stack([basis, direction])
        pool -= direction[:, None] * (direction @ pool)
        residual = residual - direction * (direction @ residual)
        before, error, fresh = error, float(residual @ residual), True
        if best < count:
            kept[best] = False
            spread = float(wanted[kept].var() * kept.sum())
        else:
            taken.append(monomials[best - count])
            if taken[-1][0] in factors and len(taken[-1]) < _MOST_FACTORS:
                more = sorted({tuple(sorted((*taken[-1], place))) for place in factors}.difference(monomials))
                added = numbers[:, np.array(more, int).reshape(-1, len(taken[-1]) + 1)].prod(axis=2)
                monomials, sizes = monomials + more, np.append(sizes, np.square(added).sum(axis=0))
                pool = np.hstack([pool, added - basis @ (basis.T @ added)])
        if taken and error < min(before / 10, _CLOSE**2 * spread):
            fresh = False
            yield from _pruned(numbers[kept], target, taken)
    if fresh and taken and error < _CLOSE**2 * spread:
        yield from _pruned(numbers[kept], target, taken)


def _pruned(numbers: Floats, target: int, taken: list[Monomial]) -> Iterator[Fit]:
    """Without the terms whose weight could well be 0, if any are left."""
    monomials, wanted = sorted(taken), numbers[:, target]
    terms, least_noise = design(numbers, tuple(monomials)), 10 * _EXACT * wanted.std()
    inverse, places = _pseudo_inverse(terms), list(range(len(monomials)))
    while places:
        weights, errors = inverse @ wanted, np.linalg.norm(inverse[places], axis=1)
        noise = max(np.linalg.norm(wanted - terms @ weights) / math.sqrt(len(wanted)), least_noise)
        strengths = np.abs(weights[places]) / (errors * noise + 1e-300)
        if strengths.min() > _NEEDED:
            yield Fit(tuple(monomials[place] for place in places), weights[[*places, -1]])
            return
        # Without a term, the inverse's other lines are what is left of them at right angles to its own.
        weakest = inverse[places.pop(strengths.argmin())] / (errors[strengths.argmin()] + 1e-300)
        inverse = inverse - np.outer(inverse @ weakest, weakest)
