"""An amount that is a quantity times a unit price which no column holds, but which a catalogue gives.

Two rows of one product then have amounts in the ratio of their quantities.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from satisfit import Column, Constraint, Floats, Ints, Table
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
from satisfit_plugins.arithmetic.sample import Sample, finite, proposer, unit_of
from satisfit_plugins.arithmetic.writing import exact

_FEWEST_PRODUCTS = 5
"""Fewer are better stated as a formula for each."""
_PAIRS, _MOST_FACTORS, _MOST_PAIRED = 200, 60, 5
_MOST_DIGITS = 5
"""With more decimals, a price fits any one row."""
_AGREEING = 0.85
"""Of the pairs. A few products may have two prices, which a second key may tell apart."""

Key = tuple[Column, ...]


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`total = quantity * lookup(product, ...)`, perhaps times `1 - discount`, by one column or by two."""
    labels = [c for c in sample.schema.discrete if len(c.levels) > 1 and not c.private]
    labels.sort(key=lambda column: -len(column.levels))
    keys: list[Key] = [*zip(labels), *combinations(labels[:_MOST_PAIRED], 2)]
    keys = [key for key in keys if len(key[0].levels) >= _FEWEST_PRODUCTS]
    targets = [column for column in sample.amounts if column.numeric and not column.private]
    if sample.uniform or not (keys and targets and (factors := _factors(sample))):
        return
    amounts, found = sample.matrix(targets), defaultdict[Column, list[tuple[float, Constraint]]](list)
    choice = math.log(len(keys) * len(targets) * len(factors))
    for key in keys:
        for place, factor in _candidates(key, amounts, targets, factors, sample):
            target, read = targets[place], {column.name for column in (*key, targets[place])}
            if read.isdisjoint(columns_of(factor)) and not _is_said_otherwise(target, factor, sample):
                found[target] += _priced(target, factor, key, sample, choice)
    yield from (min(own, key=lambda pair: pair[0])[1] for own in found.values() if own)


def _candidates(
    key: Key, amounts: Floats, targets: list[Column], factors: list[Term], sample: Sample
) -> Iterator[tuple[int, Term]]:
    """The places of the targets, with the factors, that are in proportion in rows with the same key."""
    codes, units = _codes(key, sample.rows), np.array([unit_of(column) for column in targets])
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    pairs = sample.rng.permutation(np.flatnonzero(np.diff(codes[order]) == 0))[:_PAIRS]
    one, other = order[pairs], order[pairs + 1]
    left, right, least = amounts[one], amounts[other], sample.policy.least_evidence
    for factor in factors:
        first, second = (sample.values(factor)[rows, None] for rows in (one, other))
        telling = (first != second) & (first * second > 0) & (left * right > 0)
        slack = 0.51 * units * np.abs(first + second) + 1e-6 * np.abs(left * second)
        agreeing = (telling & (np.abs(left * second - right * first) <= slack)).sum(axis=0)
        places = np.flatnonzero((agreeing >= least) & (agreeing >= _AGREEING * telling.sum(axis=0)))
        yield from ((place, factor) for place in places.tolist())


def _codes(key: Key, table: Table) -> Ints:
    cells = [table.cells(column.name).clip(0) for column in key]
    return np.ravel_multi_index(cells, [len(column.levels) for column in key])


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
    if isinstance(factor, Value) and target.precision == 0 != sample.schema.column(factor.column).precision:
        return True
    others = sample.matrix([Number(1), *sample.amounts], _PAIRS).T
    with np.errstate(divide="ignore", invalid="ignore"):
        prices = np.divide(*sample.matrix([target, factor], _PAIRS).T)
        ratios = map(finite, (*(prices / others), *(prices * others)))
    return any(len(own) and np.isclose(own, np.median(own), rtol=0.005).mean() > 0.8 for own in ratios)


def _priced(
    target: Column, factor: Term, key: Key, sample: Sample, choice: float
) -> Iterator[tuple[float, Constraint]]:
    """Its cost in entries and exceptions, and the rule, with the fewest digits in a price that will do.

    A key is left out if rounding leaves its price open or, where no row is junk, if it has several.
    """
    table, unit = sample.contrast.table, unit_of(target)
    amounts, factors = values(Value(target.name), table), values(factor, table)
    known = np.isfinite(amounts + factors) & (factors != 0)
    amounts, factors = amounts[known], factors[known]
    seen, codes = np.unique(_codes(key, table)[known], return_inverse=True)
    if 2 * len(seen) > len(codes) and not sample.policy.may_list(len(seen)):
        return
    middles, slack = _medians(amounts / factors, codes), 0.5001 * unit or 1e-6 * float(np.abs(amounts).max())
    tries = [_tried(middles, digits, amounts, factors, codes, slack) for digits in range(_MOST_DIGITS + 1)]
    fewest = min(wrong.min(axis=0).sum() for _, wrong in tries)
    options, wrong = next(own for own in tries if own[1].min(axis=0).sum() <= 1.5 * fewest)
    exceptions = wrong.min(axis=0)
    prices = options[wrong.argmin(axis=0), np.arange(len(seen))]
    listed = ((wrong == exceptions).sum(axis=0) == 1) & ((exceptions == 0) | (sample.policy.junk_rate > 0))
    if listed.mean() < 0.5 or not sample.policy.is_tendency(exceptions.sum(), len(codes), len(codes) / 2):
        return
    places = np.unravel_index(seen[listed], [len(column.levels) for column in key])
    cells = [[column.levels[code] for code in own.tolist()] for column, own in zip(key, places, strict=True)]
    entries = tuple(zip(*cells, map(cell_text, prices[listed].tolist()), strict=True))
    misses = np.abs(amounts - factors * prices[codes])
    rounded = misses[misses <= slack].max() > 1e-6 * unit
    within = exact(unit / 2 or float(f"{2 * slack:.0e}")) if rounded else 0
    price = Lookup(tuple(column.name for column in key), entries)
    cost = len(seen) + sample.policy.evidence_per_exception * exceptions.sum()
    condition = Compare(Value(target.name), "=", Product(factor, price), within)
    # The first row of each key pays for its entry, as the pairs that agree have shown. The search cannot
    # measure that, for shuffled keys are mostly not listed. Where some keys have two prices, more will.
    found = Constraint(condition, choice + 20 * math.log(cost), len(sample) / 2)
    yield cost, replace(found, standing="tendency") if exceptions.any() else found


def _tried(
    middles: Floats, digits: int, amounts: Floats, factors: Floats, codes: Ints, slack: float
) -> tuple[Floats, Floats]:
    """Each key's three nearest prices with so many digits, and the rows that each would get wrong."""
    options = np.round(np.round(middles, digits) + np.arange(-1, 2)[:, None] * 10.0**-digits, digits)
    misses = np.abs(amounts - factors * options[:, codes]) > slack
    return options.astype(float), np.array([np.bincount(codes, own) for own in misses])


def _medians(numbers: Floats, codes: Ints) -> Floats:
    """For each code, one of its numbers that is in the middle of them."""
    counts = np.bincount(codes)
    return numbers[np.lexsort((numbers, codes))[np.cumsum(counts) - (counts + 1) // 2]]
