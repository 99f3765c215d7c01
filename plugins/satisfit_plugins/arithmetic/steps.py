"""Columns that are multiples of a number, or of another column."""

import math
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

import numpy as np

from satisfit import Column, Constraint, Ints
from satisfit.conditions import Compare, Number, Remainder, Value
from satisfit_plugins.arithmetic.cases import Cases
from satisfit_plugins.arithmetic.sample import Sample, proposer
from satisfit_plugins.arithmetic.writing import digits_of, exact

_GROUPS, _GROUP = 30, 12
"""So many rows are seldom spoilt by junk, and seldom share a step by chance."""
_SCREENED_ROWS, _FEW = 64, 4
"""A screen of so many rows overlooks a few misses, and a case with only a few values has no step."""
_LEAST_IN_CASE = 4
"""There are many cases, and some have only even numbers by chance."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`x % 250 = 0` for numeric columns, in all rows or in one case, and `x % y = 0`."""
    for column in sample.quantities:
        if column.numeric:
            yield from _steps(column, sample)
    yield from _multiples(sample)
    columns = [column for column in sample.free if column.precision is not None]
    whole, cases = np.array([_whole(column, sample) for column in columns]), Cases(sample)
    for case in cases.searched if columns else ():
        if len(case.rows) >= _SCREENED_ROWS:
            head = whole[:, case.rows[:_SCREENED_ROWS]]
            groups = head.reshape(len(columns), 4, -1)
            steps = np.gcd.reduce(np.diff(groups), axis=2).max(axis=1)
            for place in np.flatnonzero(
                steps >= _LEAST_IN_CASE * np.gcd.reduce(whole[:, :_SCREENED_ROWS], axis=1)
            ):
                if steps[place] and len(np.unique(head[place])) > _FEW:
                    yield from cases.search(case, [columns[place].name], partial(_steps, columns[place]))


def _whole(column: Column, sample: Sample) -> Ints:
    """In units of its last digit, with 0 for a blank."""
    scaled = np.nan_to_num(sample.values(column)) * 10.0 ** (column.precision or 0)
    return np.round(scaled).clip(-(2.0**53), 2.0**53).astype(np.int64)


def _steps(column: Column, sample: Sample) -> Iterator[Constraint]:
    """The largest step between all the column's values, and one that nearly all keep to."""
    places = column.precision
    if places is None or column.unit in ("day", "month"):
        return
    whole = _whole(column, sample)[np.isfinite(sample.values(column))]
    if len(whole) < _GROUP or np.abs(whole).max() >= 2**53:
        return
    distinct, counts = np.unique(whole, return_counts=True)
    if not len(varied := whole[whole != distinct[counts.argmax()]]):
        return
    groups = sample.rng.choice(varied, (_GROUPS, _GROUP))
    ((usual, _),) = Counter(np.gcd.reduce(groups - groups[:, :1], axis=1).tolist()).most_common(1)
    certain = int(np.gcd.reduce(distinct - distinct[0]))
    # What a few odd values leave of the usual step is an accident, but for its powers of ten.
    if certain != usual:
        certain = 10 ** (len(str(certain)) - len(digits_of(certain)))
    for step in sorted({usual, certain} - {0, 1}):
        rest = int(np.median(whole % step))
        length = math.log(len(sample.quantities)) + math.log(step) * (3 if rest else 2)
        fitting = distinct % step == rest
        if (
            _is_natural(step, column, sample.case is not None or not fitting.all())
            # A few numbers with more digits than the rest are as valid as any.
            and (fitting.all() or step != 10**places)
            and fitting.sum() * math.log(step) > length + 2 * sample.policy.margin
            and sample.policy.nearly_holds(counts[~fitting].sum(), len(whole), len(varied) * (1 - 1 / step))
        ):
            size, offset = (Number(exact(Decimal(number).scaleb(-places))) for number in (step, rest))
            condition = Compare(Remainder(Value(column.name), size), "=", offset)
            yield Constraint(condition, length, len(whole) * (1 - 1 / step))


def _is_natural(step: int, column: Column, partly: bool) -> bool:
    """Whether anybody would choose it: a whole number, or a half, a quarter, a fifth... of one.

    A step such as 0.003 is what a product leaves behind. So is one of 0.01 or 0.002 that holds only `partly`.
    """
    one = 10 ** (column.precision or 0)
    if column.unit:
        return step % one == 0 and (step % (60 * one) == 0 or 60 * one % step == 0)
    parts = ("5", "25") if partly else ("1", "2", "5", "25", "125")
    return 4 * step % one == 0 or (one % step == 0 and digits_of(step) in parts)


def _multiples(sample: Sample) -> Iterator[Constraint]:
    columns = [column for column in sample.amounts if column.precision is not None]
    head = sample.matrix(columns, _SCREENED_ROWS)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = head[:, :, None] / head[:, None, :]
        whole = (np.abs(ratios - np.round(ratios)) > 1e-6).sum(axis=0) <= _FEW
    for multiple, divisor in np.argwhere(whole & (np.abs(ratios) > 1).any(axis=0)):
        remainder = Remainder(Value(columns[multiple].name), Value(columns[divisor].name))
        condition, length = Compare(remainder, "=", Number(0)), 2 * math.log(len(columns)) + 3
        if sample.bears_out(condition, length):
            yield Constraint(condition, length)
