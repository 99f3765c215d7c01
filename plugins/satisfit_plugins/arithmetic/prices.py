"""An amount that is a quantity times a unit price which no column holds, but which a catalogue gives.

Two rows of one product then have amounts in the ratio of their quantities.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from satisfit import Column, Constraint, Floats, Ints
from satisfit.conditions import (
    Compare,
    Lookup,
    Number,
    Product,
    Sum,
    Term,
    Value,
    cell_text,
    columns_of,
    values,
)
from satisfit_plugins.arithmetic.sample import Sample, proposer, unit_of
from satisfit_plugins.arithmetic.writing import exact

_FEWEST_PRODUCTS = 5
"""Fewer are better stated as a formula for each."""
_PAIRS, _MOST_FACTORS = 200, 60
_AGREEING = 0.85
"""Of the pairs. A few products may have two prices, and are left out."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`total = quantity * lookup(product, ...)`, perhaps times `1 - discount`."""
    keys = [c for c in sample.rows.schema.discrete if len(c.levels) >= _FEWEST_PRODUCTS and not c.private]
    targets = [column for column in sample.amounts if column.numeric and not column.private]
    factors = _factors(sample)
    if sample.uniform or not (keys and targets and factors):
        return
    amounts, units = sample.matrix(targets), np.array([unit_of(column) for column in targets])
    choice = math.log(len(keys) * len(targets) * len(factors))
    done = set()
    for key in keys:
        codes = sample.rows.cells(key.name)
        order = np.argsort(codes, kind="stable")
        twins = sample.rng.permutation(np.flatnonzero(np.diff(codes[order]) == 0))[:_PAIRS]
        one, other = order[twins], order[twins + 1]
        for factor in factors:
            first, second = (sample.values(factor)[rows, None] for rows in (one, other))
            telling = (first != second) & (first * second > 0) & (np.abs(amounts[one] * amounts[other]) > 0)
            misses = np.abs(amounts[one] * second - amounts[other] * first)
            slack = 0.51 * units * np.abs(first + second) + 1e-6 * np.abs(amounts[one] * second)
            agreeing = (telling & (misses <= slack)).sum(axis=0)
            for place in np.flatnonzero((agreeing >= 10) & (agreeing >= _AGREEING * telling.sum(axis=0))):
                own = {key.name, targets[place].name} & set(columns_of(factor))
                if place not in done and not own and not _is_said_otherwise(targets[place], factor, sample):
                    for found in _priced(targets[place], factor, key, sample, choice):
                        done.add(place)
                        yield found


def _factors(sample: Sample) -> list[Term]:
    """Each amount, and each count times what a discount leaves: as a fraction, or in percent."""
    counts, discounts = list[Term](), list[Term]()
    for column in sample.amounts:
        numbers = sample.known(own := Value(column.name))
        counts += [own] if column.precision == 0 else []
        if numbers.min() == 0 and numbers.max() <= 100 and len(np.unique(numbers[:_PAIRS])) <= 30:
            discounts.append(Sum(((1, Number(1)), (-1 if numbers.max() <= 1 else exact(-0.01), own))))
    discounted = [Product(*pair) for pair in product(counts, discounts)]
    return [*(Value(column.name) for column in sample.amounts), *discounted[:_MOST_FACTORS]]


def _is_said_otherwise(target: Column, factor: Term, sample: Sample) -> bool:
    """Whether a column holds the price, or it is the same in all rows, or the factor is the true total."""
    amounts, own = sample.numbers(target)[:_PAIRS], sample.values(factor)[:_PAIRS]
    with np.errstate(divide="ignore", invalid="ignore"):
        prices = amounts / own
        if (
            isinstance(factor, Value)
            and target.precision == 0 != sample.rows.schema.column(factor.column).precision
        ):
            return True
        for other in (np.ones(len(own)), *sample.matrix(sample.amounts, _PAIRS).T):
            for ratios in (prices / other, prices * other):
                ratios = ratios[np.isfinite(ratios)]
                if len(ratios) and np.isclose(ratios, np.median(ratios), rtol=0.005).mean() > 0.8:
                    return True
    return False


def _priced(target: Column, factor: Term, key: Column, sample: Sample, choice: float) -> Iterator[Constraint]:
    """From all the rows, with the fewest digits in a price that fit nearly as many of them as any."""
    table, unit = sample.contrast.table, unit_of(target)
    amounts, factors, codes = values(Value(target.name), table), values(factor, table), table.cells(key.name)
    known = np.isfinite(amounts + factors) & (factors != 0) & (codes >= 0)
    amounts, factors, codes = amounts[known], factors[known], codes[known].astype(np.int64)
    middles = _medians(amounts / factors, codes, len(key.levels))
    options = [np.round(middles, digits) for digits in range(7)]
    slack = 0.5001 * unit or 1e-6 * float(np.abs(amounts).max())
    wrong = [np.abs(amounts - factors * prices[codes]) > slack for prices in options]
    fewest = min(own.sum() for own in wrong)
    prices, broken = next(pair for pair in zip(options, wrong, strict=True) if pair[1].sum() <= 1.5 * fewest)
    rows, exceptions = (np.bincount(own, minlength=len(prices)) for own in (codes, codes[broken]))
    listed = (rows > 0) & (exceptions <= sample.policy.most_exceptions(rows))
    records = 2 * np.count_nonzero(rows == 1) > len(codes) and not sample.policy.may_list(listed.sum())
    if records or rows[listed].sum() < _AGREEING * len(codes):
        return
    entries = tuple((key.levels[code], cell_text(prices[code])) for code in np.flatnonzero(listed).tolist())
    worst = np.abs(amounts - factors * prices[codes])[~broken].max()
    within = 0 if worst < 1e-6 * unit else exact(unit / 2 or float(f"{2 * slack:.0e}"))
    condition = Compare(Value(target.name), "=", Product(factor, Lookup((key.name,), entries)), within)
    # The first row of each key pays for its entry, as the pairs of rows that agree have shown.
    yield Constraint(condition, choice + 20 * math.log(len(entries)))


def _medians(numbers: Floats, codes: Ints, size: int) -> Floats:
    """For each code, one of its numbers that is in the middle of them."""
    counts = np.bincount(codes, minlength=size)
    middles = (np.cumsum(counts) - (counts + 1) // 2).clip(max=len(codes) - 1)
    return numbers[np.lexsort((numbers, codes))[middles]]
