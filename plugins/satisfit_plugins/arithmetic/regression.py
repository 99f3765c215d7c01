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
"""The residual's spread, as a share of the column's."""
_MOST_FACTORS, _MOST_STEPS, _MOST_LEFT_OUT = 3, 14, 5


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


def least_squares(terms: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The weights, and what each one's standard error is for a residual of spread 1."""
    sizes = np.linalg.norm(terms, axis=0)
    sizes[sizes == 0] = 1
    inverse = np.linalg.pinv(terms / sizes, 1e-13) / sizes[:, None]
    return inverse @ target, np.linalg.norm(inverse, axis=1)


def _precision(scaled: Floats) -> Floats:
    return np.asarray(np.linalg.inv(scaled.T @ scaled / len(scaled) + 1e-8 * np.eye(scaled.shape[1])), float)


def nearly_linear(numbers: Floats) -> Bools:
    """Which columns the others together explain closely."""
    scaled = (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-300)
    return np.diag(_precision(scaled)) > _CLOSE**-2


def residuals(wanted: Floats, others: list[Floats]) -> Floats:
    """What is left of its known numbers by a regression on the others, which leaves out the worst rows."""
    terms = np.nan_to_num(np.column_stack([*others, np.ones(len(wanted))]))[np.isfinite(wanted)]
    wanted = wanted[np.isfinite(wanted)]
    close = np.ones(len(wanted), bool)
    for _ in range(4):
        gaps = wanted - terms @ np.linalg.lstsq(terms[close], wanted[close])[0]
        close = np.abs(gaps) <= np.quantile(np.abs(gaps), 0.95)
    return gaps


def _without_outliers(numbers: Floats) -> tuple[Floats, Floats]:
    """Centred and scaled, with 0 for a blank, and without the rows that lie farthest out; and the scales."""
    numbers = np.nan_to_num(numbers)
    for _ in range(2):
        scaled = (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-300)
        distances = ((scaled @ _precision(scaled)) * scaled).sum(axis=1)
        numbers = numbers[np.argsort(distances)[: len(numbers) - len(numbers) // 25]]
    return (numbers - numbers.mean(axis=0)) / (scales := numbers.std(axis=0) + 1e-300), scales


def dependent(numbers: Floats) -> Bools:
    """Which columns are weighted sums of earlier ones and a constant, but for rounding and junk."""
    if len(numbers) < 2 * numbers.shape[1] + 10:
        return np.zeros(numbers.shape[1], bool)
    scaled, _ = _without_outliers(numbers)
    left = np.abs(np.diag(np.linalg.qr(scaled, "r"))) / math.sqrt(len(scaled))
    return (left <= _ROUNDING) & (np.ptp(scaled, axis=0) > 0)


def unexplained(numbers: Floats) -> tuple[Floats, Floats]:
    """The typical miss of each column's regression on all the others, and that as a share of its spread.

    Where the rows are too few for that, it is on the one other column that is most like it.
    """
    if len(numbers) < 2 * numbers.shape[1]:
        scales = numbers.std(axis=0) + 1e-300
        scaled = (numbers - numbers.mean(axis=0)) / scales
        alike = np.square(scaled.T @ scaled / len(scaled) * ~np.eye(len(scales), dtype=bool)).max(axis=0)
        shares = np.where(alike > 1 - _CLOSE**2, np.sqrt(np.abs(1 - alike)), 1)
    else:
        scaled, scales = _without_outliers(numbers)
        precision = _precision(scaled)
        shares = np.median(np.abs(scaled @ precision / np.diag(precision)), axis=0)
        shares *= math.sqrt(len(scaled) / max(1, len(scaled) - scaled.shape[1]))
    return shares * scales, np.where(np.ptp(scaled, axis=0) > 1e-3, shares, np.inf)


def products(numbers: Floats, target: int, factors: list[int]) -> Iterator[Fit]:
    """Each product of two columns that is close to a multiple of the target. Greedy steps can miss one."""
    rows = numbers[numbers[:, target] != 0]
    if len(rows) < len(numbers) / 4 or len(factors) < 2:
        return
    logs, (one, other) = (
        np.log(np.abs(rows) + 1e-300),
        np.array(factors)[np.array(np.triu_indices(len(factors), 1))],
    )
    ratios = logs[:, [target]] - logs[:, one] - logs[:, other]
    spreads, misses = (
        np.sort(np.abs(own - np.median(own, axis=0)), axis=0)[len(rows) * 4 // 5] for own in (logs, ratios)
    )
    for pair in np.flatnonzero(misses < _CLOSE / 2 * np.minimum(spreads[one], spreads[other])):
        monomials = ((int(one[pair]), int(other[pair])),)
        product = design(rows, monomials)[:, 0]
        yield Fit(monomials, np.array([np.median(rows[product != 0, target] / product[product != 0]), 0]))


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
    spread, error = float(residual @ residual), float(residual @ residual)
    taken: list[Monomial] = []
    kept, fresh = np.ones(count, bool), False
    for _ in range(len(others) + _MOST_LEFT_OUT if sure else _MOST_STEPS):
        norms = np.einsum("ij,ij->j", pool, pool)
        gains = np.where(norms > 1e-18 * sizes, np.square(residual @ pool) / (norms + 1e-300), 0)
        gains[:count] *= (1 + 1e-6) * ((~kept).sum() < _MOST_LEFT_OUT)
        best = int(gains.argmax())
        if error <= _EXACT**2 * spread or not gains[best]:
            break
        if not sure and _nats(error, error - gains[best], count) < math.log(len(gains)) + 1:
            break
        direction = pool[:, best] / math.sqrt(norms[best])
        basis, pool = np.column_stack([basis, direction]), pool - np.outer(direction, direction @ pool)
        residual = residual - direction * (direction @ residual)
        before, error, fresh = error, float(residual @ residual), True
        if best < count:
            kept[best] = False
            spread = float(wanted[kept].var() * kept.sum())
        else:
            taken.append(monomials[best - count])
            if taken[-1][0] in factors and len(taken[-1]) < _MOST_FACTORS:
                more = sorted({tuple(sorted((*taken[-1], place))) for place in factors}.difference(monomials))
                added = design(numbers, tuple(more))[:, :-1]
                monomials, sizes = monomials + more, np.append(sizes, np.square(added).sum(axis=0))
                pool = np.hstack([pool, added - basis @ (basis.T @ added)])
        if taken and error < min(before / 10, _CLOSE**2 * spread):
            fresh = False
            yield from _pruned(numbers[kept], target, taken)
    if fresh and taken and error < _CLOSE**2 * spread:
        yield from _pruned(numbers[kept], target, taken)


def _nats(before: float, after: float, count: int) -> float:
    return count / 2 * math.log(before / max(after, 1e-30 * before))


def _pruned(numbers: Floats, target: int, taken: list[Monomial]) -> Iterator[Fit]:
    """Without the terms whose weight could well be 0, if any are left."""
    monomials, wanted = tuple(sorted(taken)), numbers[:, target]
    while monomials:
        terms = design(numbers, monomials)
        weights, errors = least_squares(terms, wanted)
        noise = max(float((wanted - terms @ weights).std()), 10 * _EXACT * float(wanted.std()))
        strengths = np.abs(weights[:-1]) / (errors[:-1] * noise + 1e-300)
        if strengths.min() > 6:
            yield Fit(monomials, weights)
            return
        weakest = int(strengths.argmin())
        monomials = monomials[:weakest] + monomials[weakest + 1 :]
