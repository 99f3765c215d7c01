"""The low-degree algorithm of Linial, Mansour and Nisan (Corollary 2.4), from rows or statistical queries.

As published, it estimates each coefficient of low degree by an average and predicts the sign of their sum.
That is sound only on uniform rows, and it adds up the noise of every coefficient. `regress` keeps the
characters that stand out from the noise and fits them by least squares, which suits any distribution.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from satisfit import Bits, Bools, Floats, Lesson, Oracle, TooHardError, batches
from satisfit.engines.bits import Words
from satisfit_plugins.fourier.characters import Characters, Subset
from satisfit_plugins.fourier.polynomial import Polynomial
from satisfit_plugins.fourier.spectra.scan import (
    USUAL_STEPS,
    highest_degree,
    level_starts,
    require_fit,
    scan,
    scan_all,
    sets_at,
)
from satisfit_plugins.fourier.transform import signs
from satisfit_plugins.fourier.uncertainty import amount, require_between

_MAX_TERMS = 2000
_MAX_AVERAGES = 10**6
_CANDIDATES = 400
_TABLED_ENTRIES = 1 << 25
_DEPENDENT = 1e-3
"""A character is left out if less than this much of it is new."""
_SQ_DRAWS = (20_000, 100_000)
_SQ_DEGREE = 3


def averages(rows: Bits, labels: Bools, degree: int) -> Polynomial:
    """The algorithm as published: every coefficient of at most `degree` variables, as a plain average."""
    n = rows.shape[1]
    if (count := level_starts(n, degree)[-1]) > _MAX_AVERAGES:
        raise TooHardError(
            f"--plain would keep {amount(count)} coefficients, and the limit is {_MAX_AVERAGES:,}. "
            "Lower --degree, or leave out --plain to keep only those that matter."
        )
    means = scan(rows, signs(labels) / len(rows), degree)
    return Polynomial(n, dict(zip(sets_at(np.arange(count), n, degree), means.tolist(), strict=True)))


class _Basis:
    """The chosen characters, made orthonormal over the rows."""

    def __init__(self, rows: Bits) -> None:
        self.sets: list[Subset] = []
        self._rows = rows
        # A product of characters is the character of the sets' XOR, so one table holds every inner product.
        tabled = 1 << rows.shape[1] <= min(_TABLED_ENTRIES, 2048 * len(rows))
        self._means = scan_all(rows, np.full(len(rows), 1 / len(rows))) if tabled else None
        self._words = self._encode([])
        self._to_orthonormal = np.zeros((0, 0))
        self.scores = np.zeros(0)
        """The target's coefficient on each orthonormal function."""

    def _encode(self, sets: list[Subset]) -> Words:
        """Each set's number if there is a table, and else its character's bits on the rows."""
        characters = Characters(sets)
        if self._means is None:
            return characters.negative(self._rows)
        return characters.xor(1 << characters.support.astype(np.uint64)[:, None])

    def _inner_products(self, left: Words, right: Words) -> Floats:
        if self._means is not None:
            return self._means[left ^ right.T]
        differing = np.empty((len(left), len(right)))
        for some in batches(len(right), right.shape[1], 1 << 15):
            for place, words in enumerate(left):
                differing[place, some] = np.bitwise_count(right[some] ^ words).sum(axis=1, dtype=np.uint32)
        return 1 - 2 * differing / len(self._rows)

    def extend(self, candidates: list[Subset], correlations: Floats, prices: Floats, room: int) -> int:
        """Add, best first, the candidates that lower the squared error by more than their price."""
        words = self._encode(candidates)
        projections = self._inner_products(words, self._words) @ self._to_orthonormal.T
        overlaps = self._inner_products(words, words) - projections @ projections.T
        left, new = correlations.copy(), overlaps.diagonal().copy()
        factor = np.zeros((len(candidates), len(candidates)))
        chosen: list[int] = []
        scores = []
        while len(chosen) < room:
            gains = np.where(new > _DEPENDENT, left**2 / np.maximum(new, _DEPENDENT), 0) - prices
            best = int(np.argmax(gains))
            if gains[best] <= 0:
                break
            scores.append(left[best] / math.sqrt(new[best]))
            column = factor[:, len(chosen)] = (overlaps[best] - factor @ factor[best]) / math.sqrt(new[best])
            left, new = left - scores[-1] * column, new - column**2
            chosen.append(best)
        inverse = np.linalg.inv(factor[chosen, : len(chosen)])
        self._to_orthonormal = np.block(
            [
                [self._to_orthonormal, np.zeros((len(self.sets), len(chosen)))],
                [-inverse @ projections[chosen] @ self._to_orthonormal, inverse],
            ]
        )
        self.sets += [candidates[place] for place in chosen]
        self._words, self.scores = np.vstack([self._words, words[chosen]]), np.append(self.scores, scores)
        return len(chosen)

    def polynomial(self) -> Polynomial:
        weights = self.scores @ self._to_orthonormal
        return Polynomial(self._rows.shape[1], dict(zip(self.sets, weights.tolist(), strict=True)))


def regress(
    rows: Bits, correlate: Callable[[Floats, int], Floats], noise: Callable[[float], float], degree: int
) -> Iterator[Polynomial]:
    """Yield a sparse least-squares fit of each degree up to `degree`, by forward selection.

    `correlate(fitted, d)` scans the target less the values `fitted` at `rows`, and `noise(error)` is the
    variance of one such correlation at that mean squared error. A character's price is the square that the
    largest of its degree would reach by chance. The selection is a heuristic.
    """
    n, basis = rows.shape[1], _Basis(rows)
    room, fitted = min(_MAX_TERMS, len(rows)), np.zeros(len(rows))
    for level in range(degree + 1):
        counts = np.diff(level_starts(n, level))
        while len(basis.sets) < room:
            taken = np.bincount([len(subset) for subset in basis.sets], minlength=level + 1)
            chance = 2 * np.log(np.maximum(1, counts / (taken + 1))) + 3 * (np.arange(level + 1) > 0)
            error = max(1e-3, 1 - float(basis.scores @ basis.scores))
            prices = np.repeat(chance * noise(error) + 1e-9, counts)
            correlations = correlate(fitted, level)
            promise = correlations**2 / prices
            places = np.flatnonzero(promise > 0.7)
            places = np.sort(places[np.argsort(-promise[places], kind="stable")[:_CANDIDATES]])
            if not (candidates := sets_at(places, n, level)):
                break
            if added := basis.extend(
                candidates, correlations[places], prices[places], room - len(basis.sets)
            ):
                fitted = basis.polynomial().values(rows)
            if added <= len(basis.sets) // 8 or level == 0:
                break
        yield basis.polynomial()


def regress_on_labels(rows: Bits, labels: Bools, degree: int) -> Iterator[Polynomial]:
    """`regress` on labelled rows."""
    targets, count = signs(labels), len(rows)

    def correlate(fitted: Floats, level: int) -> Floats:
        return scan(rows, (targets - fitted) / count, level)

    return regress(rows, correlate, lambda error: error / count, degree)


def sq_learner(oracle: Oracle, lesson: Lesson, *, degree: int = 0) -> Iterator[Polynomial]:
    """The low-degree algorithm as an SQ learner (Definition A.3), for a target of any class.

    D is uniform on g and not on the cube, so the characters are not orthogonal and their averages are not
    coefficients. This regresses instead: E_D[f chi] comes from the oracle and the characters' inner products
    from unlabelled draws. The sign of a polynomial errs no more often than its mean squared error under D.
    `degree=0` takes the highest degree, up to 3, that fits a few seconds.
    """
    require_between("low-degree.degree", degree, 0)
    n, bias = lesson.space.n, oracle.bias
    draws = _SQ_DRAWS[0] // 4 if lesson.quick else int(np.clip(4 * oracle.rows, *_SQ_DRAWS))
    if degree:
        require_fit(draws, n, degree)
    else:
        degree = min(_SQ_DEGREE, highest_degree(draws, n, USUAL_STEPS // (40 if lesson.quick else 4)))
    rows = oracle.draw(draws)

    @cache
    def on_positives(level: int) -> Floats:
        return oracle.positive_sum(lambda points, weights: scan(points, weights, level))

    def correlate(fitted: Floats, level: int) -> Floats:
        return 2 * bias * on_positives(level) - scan(rows, (1 + fitted) / draws, level)

    variance = 4 * bias * (bias / oracle.rows + 1 / draws)
    *_, fit = regress(rows, correlate, lambda error: variance, min(n, degree))
    yield _best_cut(fit, oracle, rows)


def _best_cut(fit: Polynomial, oracle: Oracle, rows: Bits) -> Polynomial:
    """Move the polynomial's zero to where it errs least under D; least squares favours the commoner label."""
    values = fit.values(rows)
    cuts = np.array(sorted(np.linspace(-1, 1, 81), key=abs))
    covered = oracle.positive_mean(lambda points: fit.values(points)[:, None] >= cuts)
    errors = (values[:, None] >= cuts).mean(axis=0) + oracle.bias * (1 - 2 * covered)
    return Polynomial(fit.n, fit.terms | {(): fit.terms.get((), 0) - cuts[np.argmin(errors)]})
