"""From a close fit to an equation, with short weights and the slack that rounding explains."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from itertools import combinations, permutations

import numpy as np

from satisfit import Floats
from satisfit.conditions import Compare, Number, Product, Sum, Term, Value, columns_of
from satisfit_plugins.arithmetic.regression import Fit, Monomial, design, least_squares, residuals
from satisfit_plugins.arithmetic.sample import FEW_ROWS, Sample, finite, unit_of
from satisfit_plugins.arithmetic.writing import Exact, digits_length, digits_of, exact, roundest, total

_ROWS = 1500
_MANY_VALUES = 20
"""A column with fewer values, such as a rate, is taken to be exact. One with more may have been rounded."""
_DIVISORS = (*range(3, 13), 24, 30, 60, 360, 365, 1200, 3600, 86_400)
_SPREAD_PER_SLACK = 8
"""The computed column must vary by so many times the slack, or any rough fit would pass for a formula."""
_LATER = 3.0
"""The nats by which a column is likelier to be computed if it comes after its inputs."""
_LAST_DIGIT = 1e-6
"""Relative to their size, for numbers with no fixed decimals: enough for single precision."""


@dataclass(frozen=True)
class Equation:
    """The weighted terms and the constant add up to 0, give or take `within`. The first is the target."""

    terms: tuple[tuple[Exact, Term], ...]
    constant: Exact
    within: Exact
    length: float
    wrong: int
    """The rows that break it."""
    rounded: bool

    def subjects(self) -> list[tuple[Exact, Term]]:
        """The terms that can stand alone on the left with no change of weights."""
        size = abs(self.terms[0][0])
        return [
            (weight, term) for weight, term in self.terms if abs(weight) == size and isinstance(term, Value)
        ]

    def written(self, subject: Term) -> Compare:
        """Solved for that term, unless all its terms have one sign, as shares of a whole do."""
        weight = next(weight for weight, term in self.terms if term == subject)
        sign = 1 if weight > 0 else -1
        if self.constant and len(self.terms) > 1 and all(w * sign > 0 for w, _ in self.terms):
            terms = [(sign * w, term) for w, term in (*self.terms[1:], self.terms[0])]
            return Compare(total(terms), "=", Number(-sign * self.constant), self.within)
        others = [(-sign * w, term) for w, term in self.terms if term != subject]
        rest = total(_with_rate(others), -sign * self.constant)
        return Compare(total([(sign * weight, subject)]), "=", rest, self.within)


class Variables:
    """The terms that an equation can read, with their values: durations, then amounts, then flags."""

    def __init__(self, terms: Sequence[Term], sample: Sample) -> None:
        self.terms, self.sample = terms, sample
        self.numbers = sample.matrix(terms)
        columns = [sample.schema.column(columns_of(term)[0]) for term in terms]
        self.durations = sum(isinstance(term, Sum) for term in terms)
        self.quantities = sum(column.kind != "boolean" for column in columns)
        """How many are no flags."""
        heads = [finite(own)[:_ROWS] for own in self.numbers.T]
        self.fixed = np.array([column.precision is not None for column in columns])
        self.units = np.array([unit_of(column) for column in columns])
        for place in np.flatnonzero(~self.fixed):
            sizes = np.abs(heads[place][heads[place] != 0])
            self.units[place] = _LAST_DIGIT * (np.median(sizes) if len(sizes) else 1)
        # An equation reads several cells, so a junk row breaks it more often than it does a bound.
        self.most_wrong = 2 * sample.policy.most_exceptions(rows := min(len(sample), _ROWS)) / rows
        self.measured = np.array([len(np.unique(head)) >= _MANY_VALUES for head in heads])

    def equation(self, target: int, fit: Fit) -> Equation | None:
        """The equation that the fit comes close to, if nearly all the rows obey one."""
        places = [target, *(place for monomial in fit.monomials for place in monomial)]
        known = np.flatnonzero(np.isfinite(self.numbers[:, places].sum(axis=1)))
        rough = self._refitted(self.numbers[known[:FEW_ROWS]], target, fit, rough=True)
        if not (refitted := rough and self._refitted(self.numbers[known[:_ROWS]], target, fit, rough=False)):
            return None
        fit, numbers = refitted, self.numbers[known]
        scale, weights = self._shortened(numbers[:_ROWS], target, fit)
        if not all(weights[:-1]):
            return None
        terms: list[tuple[Exact, Term]] = [(scale, self.terms[target])]
        for weight, monomial in zip(weights, fit.monomials, strict=False):
            terms.append((-weight, reduce(Product, (self.terms[place] for place in monomial))))
        flat = tuple(part for weight, term in terms for part in _flattened(weight, term))
        gaps = np.abs(self.sample.known(Sum((*flat, (-1, Number(weights[-1]))))))
        within = self._slack(gaps, scale * self._rounding(numbers, target, fit), scale, target)
        spread = np.subtract(*np.quantile(numbers[:, target], [0.95, 0.05])) * scale / 3
        if within is None or within * _SPREAD_PER_SLACK > spread:
            return None
        if within and not _each_matters(design(numbers[:_ROWS], fit.monomials), weights, float(within)):
            return None
        # In the narrow range of one case, a series comes within any rounding.
        loose = within > (0 if self.sample.case else scale * self.units[target])
        if loose and self.fixed[target] and _is_series(fit.monomials, weights):
            return None
        names = columns_of(Sum(flat))
        length = len(names) * math.log(len(self.terms) + 1) + len(places) + digits_length(weights[-1])
        length += sum(map(digits_length, {scale, *(max(w, -w) for w in weights[:-1])} - {1}))
        if rounded := bool(within and self.fixed[target]):
            # The column that was rounded last is the one whose own rounding is the slack.
            length += 3 * abs(math.log(2 * float(within) / (scale * self.units[target]))) + math.log(scale)
        last = [column.name for column in self.sample.schema.columns if column.name in names][-1]
        length += _LATER * (last not in columns_of(self.terms[target]))
        return Equation(flat, -weights[-1], within, length, int((gaps > float(within)).sum()), rounded)

    def follow(self, target: int, fit: Fit) -> bool:
        """Whether nearly all the first rows are close to a fit that was made on others."""
        numbers = self.numbers[: _ROWS // 5]
        gaps = np.abs(numbers[:, target] - design(numbers, fit.monomials) @ fit.weights)
        return bool((gaps > 3 * self.units[target]).mean() <= self.most_wrong)

    def _rounding(self, numbers: Floats, target: int, fit: Fit) -> Floats:
        """In each row, the error that rounding the target and the measured inputs can give."""
        error, doubtful = np.full(len(numbers), self.units[target] / 2), []
        for weight, monomial in zip(np.abs(fit.weights), fit.monomials, strict=False):
            for at, place in enumerate(monomial):
                unit, others = self.units[place], [*monomial[:at], *monomial[at + 1 :]]
                own = self.measured[place] * weight * unit / 2 * np.abs(numbers[:, others].prod(axis=1))
                if unit < 1 or (not others and weight < 2 * self.units[target]):
                    error += own
                elif others:
                    doubtful.append(own)
        # A whole factor may be a count, which is exact. If it was rounded, the errors fill its allowance.
        gaps = np.abs(numbers[:, target] - design(numbers, fit.monomials) @ fit.weights) if doubtful else 0
        for own in doubtful:
            middle, high = np.quantile(gaps / (error + own), [0.5, 0.9])
            if middle > 0.3 and high < 1 < np.quantile(gaps / error, 0.9):
                error += own
        return np.maximum(1.02 * error, self.units[target])

    def _refitted(self, numbers: Floats, target: int, fit: Fit, rough: bool) -> Fit | None:
        """On all but the worst rows, and with any column that is seldom other than 0 and explains those.

        A `rough` look only asks whether most rows fit.
        """
        wanted = numbers[:, target]
        while True:
            terms, weights = design(numbers, fit.monomials), fit.weights
            for _ in range(2):
                gaps = np.abs(wanted - terms @ weights)
                close = gaps <= 3 * np.sort(gaps)[len(gaps) * 4 // 5] + self.units[target] / 4
                weights = weights + least_squares(terms[close], (wanted - terms @ weights)[close])[0]
            fit, residual = Fit(fit.monomials, weights), wanted - terms @ weights
            off = np.abs(residual) > self._rounding(numbers, target, fit)
            if rough or off.mean() > 0.2:
                return fit if rough and off.mean() < 0.3 else None
            explained = {}
            seldom = (numbers[off] != 0).sum(axis=0) > (numbers[~off] != 0).sum(axis=0)
            for place in np.flatnonzero(seldom).tolist():
                used = off & (np.abs(numbers[:, place]) > 0)
                if place != target and (place,) not in fit.monomials and used.any():
                    weight = float(np.median(residual[used] / numbers[used, place]))
                    left = np.abs(residual - weight * numbers[:, place])[used]
                    count = (left <= self.units[target]).sum()
                    # One row is fitted by any weight, so it vouches only for 1 or -1.
                    if count > max(used.sum() / 2, abs(abs(weight) - 1) > 1e-6):
                        explained[place, weight] = count
            if not explained:
                return fit if off.mean() <= 2 * self.most_wrong else None
            place, weight = max(explained, key=explained.__getitem__)
            fit = Fit(((place,), *fit.monomials), np.append(weight, weights))

    def _shortened(self, numbers: Floats, target: int, fit: Fit) -> tuple[int, list[Exact]]:
        """A weight for the target, and then the shortest weights and constant that fit as well."""
        terms, wanted, unit = design(numbers, fit.monomials), numbers[:, target], self.units[target]
        close = np.abs(wanted - terms @ fit.weights) <= self._rounding(numbers, target, fit)
        terms, wanted = terms[close], wanted[close]
        noise = float((wanted - terms @ fit.weights).std()) + 1e-12 * float(np.abs(wanted).max())
        bias = min(unit, 2 * noise) / np.append(np.ptp(terms[:, :-1], axis=0) + 1e-30, 1)
        doubts = 4 * noise * least_squares(terms, wanted)[1] + bias
        short: dict[int, Exact] = {}
        while free := [place for place in range(len(doubts)) if place not in short]:
            rest = wanted - terms[:, list(short)] @ np.array([float(weight) for weight in short.values()])
            weights, errors = least_squares(terms[:, free], rest)
            margins = 4 * noise * errors + bias[free]
            options = [roundest(w - margin, w + margin) for w, margin in zip(weights, margins, strict=True)]
            best = max(range(len(free)), key=lambda at: options[at][1] / margins[at])
            short[free[best]] = options[best][0]
        decimals = [short[place] for place in range(len(doubts))]
        if max(map(digits_length, decimals[:-1]), default=0) > digits_length(99):
            for scale in _DIVISORS:
                whole = np.round(scale * fit.weights[:-1])
                fits = (np.abs(whole / scale - fit.weights[:-1]) <= doubts[:-1]).all()
                if fits and scale * doubts[:-1].max() < 0.02:
                    constant, margin = (scale * wanted - terms[:, :-1] @ whole).mean(), scale * bias[-1]
                    return scale, [*map(exact, whole), roundest(constant - margin, constant + margin)[0]]
        return 1, decimals

    def _slack(self, gaps: Floats, rounding: Floats, scale: int, target: int) -> Exact | None:
        """The least `within` that lets pass all that rounding explains; None if too much else is left."""
        rounded = gaps[gaps <= rounding]
        if len(gaps) - len(rounded) > self.most_wrong * len(gaps):
            return None
        seen, unit = float(rounded.max()), scale * self.units[target]
        if not self.fixed[target] or 0 < seen < 1e-4 * unit:
            return exact(Decimal(1).scaleb(math.ceil(math.log10(max(4 * seen, 1e-6 * unit)))))
        misses = rounded[rounded > 0]
        if len(misses) <= self.sample.most_exceptions(len(gaps)) and (misses > 0.99 * unit).all():
            return 0
        if 0.3 * unit < seen <= 0.5001 * unit:
            return roundest(0.4999 * unit, 0.5001 * unit)[0]
        most = min(float(rounding[gaps <= rounding].max()), 1.5 * seen)
        return roundest(max(seen, 0.9 * most), max(seen, 1.2 * most))[0]


def _with_rate(terms: list[tuple[Exact, Term]]) -> list[tuple[Exact, Term]]:
    """`price * quantity * (1 - discount)` in the place of two products, for a fraction or a percentage."""
    for (weight, base), (further, longer) in permutations(terms, 2):
        rate, extra = Decimal(further) / Decimal(weight), set(columns_of(longer)) - set(columns_of(base))
        if abs(rate) in (1, Decimal("0.01")) and len(extra) == 1:
            added = Value(extra.pop())
            if Counter(_factors(longer)) == Counter([*_factors(base), added]):
                rated = Product(base, Sum(((1, Number(1)), (exact(rate), added))))
                return [(w, rated if term == base else term) for w, term in terms if term != longer]
    return terms


def _factors(term: Term) -> list[Term]:
    return [*_factors(term.left), *_factors(term.right)] if isinstance(term, Product) else [term]


def _is_series(monomials: Sequence[Monomial], weights: list[Exact]) -> bool:
    """Whether a column recurs with unrelated weights, as in the Taylor series of some other formula."""
    pairs = combinations(zip(monomials, map(digits_of, weights), strict=False), 2)
    return any(own != theirs and set(one) & set(other) for (one, own), (other, theirs) in pairs)


def _each_matters(terms: Floats, weights: list[Exact], within: float) -> bool:
    """Whether each weighted term adds more than the slack to what the others say, junk apart."""
    centred = terms[:, :-1] - np.median(terms[:, :-1], axis=0)
    for place, weight in enumerate(weights[:-1]):
        if abs(weight) != 1:
            own = residuals(centred[:, place], list(np.delete(centred, place, axis=1).T))
            if np.quantile(np.abs(own * float(weight)), 0.97) < 2 * within:
                return False
    return True


def _flattened(weight: Exact, term: Term) -> list[tuple[Exact, Term]]:
    return [(weight * w, part) for w, part in term.terms] if isinstance(term, Sum) else [(weight, term)]
