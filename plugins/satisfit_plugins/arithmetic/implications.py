"""Blanks, zeros and bounds that depend on a row's case."""

import math
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from satisfit import Column, Constraint, Floats
from satisfit.conditions import Blank, Iff, Requires, Value
from satisfit_plugins.arithmetic.cases import FEW_CASES, Cases, Split, obeying, strongest
from satisfit_plugins.arithmetic.edges import SHARP, cut_off_at, recurs, upper_bound
from satisfit_plugins.arithmetic.sample import MANY_ROWS, Sample, budget, is_steady, proposer, unit_of
from satisfit_plugins.arithmetic.writing import Exact, between, digits_length, is_round

_LEAST_EXPECTED = 6.0
"""A case joins a rule if chance would break it in so many of its rows. It spares them 1 time in 400."""
_LEAST_CHANCE = 0.1
"""That a rarer blank or zero is missing from a case is too often mere correlation."""
_MOST_BOUNDS, _FEWEST_ROWS = 3000, 8
_MOST_CONSTANTS = 4
"""If more cases have a number of their own, a lookup says it better."""
_INDIRECT = 3.0
"""The nats by which a category is a likelier cause than a blank or a zero."""

Bounds = tuple[Exact | None, Exact | None]


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """`battery is blank exactly when engine=petrol`, `cash requires tip = 0`, `free requires seats <= 5`."""
    cases = Cases(sample)
    return iter(strongest(_implications(cases, sample), sample) if cases.splits else ())


def _implications(cases: Cases, sample: Sample) -> Iterator[Constraint]:
    ends = accumulate(split.size for split in cases.splits)
    lines = {split: slice(end - split.size, end) for split, end in zip(cases.splits, ends, strict=True)}
    members = cases.members(cases.every, len(sample))
    for effect in (split for split in cases.splits if split.test):
        outcomes = (members @ members[lines[effect]].T).astype(float)
        for cause in (split for split in cases.splits if split.column != effect.column):
            if (own := outcomes[lines[cause]]).min() <= sample.most_exceptions(len(sample)):
                yield from _tests(cause, effect, own, 2 * math.log(len(lines)), sample)
    columns = [column for column in sample.quantities if column.unit in ("", "clock") and not column.private]
    if not columns:
        return
    numbers, choice = sample.matrix(columns).T, math.log(len(lines) * len(columns))
    bounded = cases.may_be_bounded(cases.every, numbers) | cases.may_be_bounded(cases.every, -numbers)
    tasks = [
        (split, np.flatnonzero(codes).tolist(), column)
        for split, line in lines.items()
        for column, codes in zip(columns, bounded[line].T, strict=True)
        if column != split.column and codes.any()
    ]
    most = (np.cumsum([len(task[1]) for task in tasks]) <= budget(_MOST_BOUNDS, sample.contrast)).sum()
    for task in sample.first(most, tasks, "{} bounds on one column in the cases of another"):
        yield from _bounds(*task, sample, choice)


def _tests(
    cause: Split, effect: Split, outcomes: Floats, choice: float, sample: Sample
) -> Iterator[Constraint]:
    """The cases in which a test of a number always comes out one way, given each one's `outcomes`."""
    assert effect.test is not None
    totals, rows = outcomes.sum(axis=1), outcomes.sum()
    chosen, chance = outcomes[:, 1] > outcomes[:, 0], outcomes[:, 1].sum() / max(rows, 1)
    errors, evidence = outcomes.min(axis=1).sum(), 2 * outcomes.sum(axis=0).min()
    # Junk errs both ways alike. Errors that all go one way are a case of their own.
    one_way = 10 * min(outcomes[chosen, 0].sum(), outcomes[~chosen, 1].sum()) < errors - 4
    if 0 < chosen.sum() < len(chosen) and not one_way and sample.policy.nearly_holds(errors, rows, evidence):
        blank_first = isinstance(cause.test, Blank) and not isinstance(effect.test, Blank)
        if not blank_first and (cause.test is None or chosen[1] or isinstance(effect.test, Blank)):
            length = choice + cause.length(chosen) + _INDIRECT * (cause.test is not None)
            yield Constraint(Iff(effect.test, cause.condition(chosen)), length)
        if not errors:
            return
    for other, share in enumerate((1 - chance, chance)):
        chosen = obeying(outcomes[:, other], totals, share, _LEAST_EXPECTED, sample.policy)
        # If a case keeps to it without exception, one with exceptions must not make it a mere tendency.
        flawless = chosen & (outcomes[:, other] == 0)
        chosen = flawless if 2 * totals[flawless].sum() > totals[chosen].sum() else chosen
        evident = totals[chosen].sum() * share >= 2 * sample.policy.least_evidence
        if share >= _LEAST_CHANCE and evident and cause.is_plain(chosen):
            condition = Requires(cause.condition(chosen), effect.condition(~effect.only(other)))
            yield Constraint(condition, choice + cause.length(chosen) + other)


def _bounds(
    split: Split, codes: list[int], column: Column, sample: Sample, choice: float
) -> Iterator[Constraint]:
    """A column's bounds in these cases, stated once for the cases that share them."""
    numbers, drawn = sample.values(column), sample.values(column, drawn=True)
    known, groups = np.isfinite(numbers), dict[Bounds, list[int]]()
    nats, few = SHARP if unit_of(column) == 1 else 2 * SHARP, split.size <= FEW_CASES or sample.uniform
    for code in codes:
        own = numbers[rows := np.flatnonzero(known & (split.codes == code))]
        if len(own) < (1 if sample.uniform else _FEWEST_ROWS) or not (few or is_steady(own)):
            continue
        if sample.uniform:
            # A rare case has few rows because its bound is tight, so it is owed its share of all the rows.
            own = np.tile(own, max(1, len(sample) // split.size // len(own)))
        ends: dict[int, Exact] = {}
        for sign in (-1, 1):
            end = upper_bound(sign * own, sign * drawn, sample, nats)
            if end is None and len(own) < MANY_ROWS / 10 and column.numeric:
                others = numbers[known & (split.codes != code)][:MANY_ROWS]
                end = cut_off_at(sign * own, sign * others, sample.policy)
            if end is not None and (sample.uniform or recurs(float(end) - sign * own, sample.periods[rows])):
                ends[sign] = sign * end
        low, high = ends.get(-1), ends.get(1)
        for end in ends.values():
            if sample.policy.nearly_holds((own != float(end)).sum(), len(own), len(own)):
                low = high = end
        if ends and (few or (low == high and is_round(low or 0))):
            groups.setdefault((low, high), []).append(code)
    lookup = sum(low == high for low, high in groups) > _MOST_CONSTANTS
    for (low, high), alike in groups.items():
        chosen = np.isin(np.arange(split.size), alike)
        if not chosen.all() and not (lookup and low == high) and (sample.uniform or split.is_plain(chosen)):
            length = choice + split.length(chosen) + sum(digits_length(end or 0) for end in {low, high})
            bound = between(low, Value(column.name), high, column.unit)
            yield Constraint(Requires(split.condition(chosen), bound), length)
