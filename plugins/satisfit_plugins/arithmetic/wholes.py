"""A column that holds the sum of several others, or is bounded by the product of two."""

import math
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from scipy.special import ndtr

from satisfit import Constraint, Floats
from satisfit.conditions import Compare, Product, Value
from satisfit_plugins.arithmetic.edges import beats_correlation, only_junk_is_below_zero, runs_along
from satisfit_plugins.arithmetic.regression import residuals
from satisfit_plugins.arithmetic.sample import CORRELATED, FEW_ROWS, MANY_ROWS, Sample, unit_of
from satisfit_plugins.arithmetic.writing import total

_MOST_FACTORS = 30
LEAST_SHARE = 0.05
"""Of the draws, the share that a bound with no constant must rule out. A cloud's tail explains less."""


def bounds_by_wholes(sample: Sample) -> Iterator[Constraint]:
    """`total >= fare + tip + tolls`, and `used <= length * width`."""
    bounds = (*_within_wholes(sample), *_within_products(sample))
    return (bound for bound in bounds if beats_correlation(bound, sample))


def comes_near(part: Floats, whole: Floats, share: float, often: float = 0.005) -> bool:
    """Whether the part is at times that share of the whole, as it would be if both counted one thing."""
    near = (part >= share * whole) & (part <= whole) & (part != 0)
    return bool(near.mean() > often or (part < 0).any())


def _within_wholes(sample: Sample) -> Iterator[Constraint]:
    """Take parts from a whole, each the one that explains most of what is left, while that stays positive."""
    amounts = {column.name: sample.values(column)[:MANY_ROWS] for column in sample.amounts}
    allowed = sample.most_exceptions(min(len(sample), MANY_ROWS))
    amounts = {name: own for name, own in amounts.items() if (own < 0).sum() <= allowed}
    counts = {column.name: unit_of(column) == 1 for column in sample.amounts}
    for whole, numbers in amounts.items():
        slacks, parts = [numbers + 1e-9], list[str]()
        fitting = [n for n in amounts if n != whole and (counts[n] or not counts[whole])]
        while fitting := [name for name in fitting if (slacks[-1] < amounts[name]).sum() <= allowed]:
            strength, best = max((_correlation(slacks[-1], amounts[name]), name) for name in fitting)
            if strength < CORRELATED + 1:
                break
            slacks, parts = [*slacks, slacks[-1] - amounts[best]], [*parts, best]
            fitting.remove(best)
        while len(parts) > 1 and not only_junk_is_below_zero(slacks[len(parts)], sample):
            parts.pop()
        slack, others = slacks[len(parts)], [own for name, own in amounts.items() if name != whole]
        if len(parts) > 1 and comes_near(numbers - slack, numbers, 0.9, 0.03) and _stops_at_zero(slack):
            bound = Compare(Value(whole), ">=", total((1, Value(name)) for name in amounts if name in parts))
            least = 0 if sample.uniform else 2 * LEAST_SHARE * len(sample)
            if sample.bears_out(bound, least) and not _is_made_of(slack, others):
                yield Constraint(bound, (len(parts) + 1) * math.log(len(amounts)))


def _is_made_of(slack: Floats, others: list[Floats]) -> bool:
    """Whether it is a weighted sum of the others, so that a formula says more than the bound."""
    low, high = np.nanquantile(slack, [0.05, 0.95])
    return bool(np.quantile(np.abs(residuals(slack, others)), 0.95) <= 0.005 * (high - low) + 1e-9)


def _within_products(sample: Sample) -> Iterator[Constraint]:
    """One column is at most, or at least, the product of two others."""
    columns = sample.most_correlated(_MOST_FACTORS, "products of {} columns")
    terms, numbers = [Value(column.name) for column in columns], sample.matrix(columns, MANY_ROWS).T
    for (first, second), sign in product(combinations(range(len(columns)), 2), (-1, 1)):
        products, head = numbers[first] * numbers[second], numbers[:, :FEW_ROWS]
        broken = (sign * (products[:FEW_ROWS] - head) < -1e-9).sum(axis=1)
        for place in np.flatnonzero(broken <= sample.most_exceptions(1.5 * head.shape[1])):
            part, whole = (numbers[place], products)[::sign]
            if place in (first, second) or (part < 0).any() or not comes_near(part, whole, 0.9, 0.02):
                continue
            with np.errstate(divide="ignore", invalid="ignore"):
                slack = np.log(whole / part) + 1e-9
            slack[np.isinf(slack)] = np.nan
            bound = Compare(terms[place], "<=" if sign > 0 else ">=", Product(terms[first], terms[second]))
            if (
                only_junk_is_below_zero(slack, sample)
                and _stops_at_zero(slack)
                and runs_along(slack, [numbers[first], numbers[second]])
                and sample.bears_out(bound, LEAST_SHARE * len(sample))
            ):
                yield Constraint(bound, 3 * math.log(len(columns)) + 2)


def _stops_at_zero(slack: Floats) -> bool:
    """Whether some rows have none, but not all; or a normal curve like it would have rows below 0."""
    inside = slack[slack >= 0]
    inside, none = inside.clip(max=np.quantile(inside, 0.98)), (inside < 1e-6).sum()
    if none > 0.95 * len(inside):
        return False
    beyond = len(inside) * ndtr(-inside.mean() / inside.std())
    return bool(none >= 0.01 * len(inside) + 5 or beyond >= min(6, 1 + len(inside) / 2000))


def _correlation(slack: Floats, part: Floats) -> float:
    """In standard errors, among the rows in which the part fits, with the largest numbers capped."""
    fits = part <= slack
    if fits.sum() < 10:
        return 0.0
    one, other = (np.minimum(own[fits], np.sort(own[fits])[-1 - fits.sum() // 100]) for own in (slack, part))
    spread = one.std() * other.std()
    return float(np.cov(one, other)[0, 1] / spread * math.sqrt(len(one))) if spread > 1e-12 else 0.0
