"""What follows from the parts of a date, and dates that keep to some days or hours."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from satisfit import Column, Constraint
from satisfit.conditions import (
    Compare,
    DatePart,
    Determines,
    Elapsed,
    Number,
    Remainder,
    Term,
    Value,
    columns_of,
    values,
)
from satisfit_plugins.arithmetic.sample import Sample, is_quantity, is_steady, proposer
from satisfit_plugins.arithmetic.writing import between, difference, total
from satisfit_plugins.arithmetic.zones import local_zone

_ALL_PARTS: tuple[Any, ...] = ("year", "month", "weekday", "day", "hour", "minute", "date")
_PARTS = {"month": 2, "day": 4, "second": 7}
"""How many of them a date of each unit has."""
_CYCLES = {"weekday": (1, 7), "hour": (0, 23), "day": (1, 28)}
_SCREENED_ROWS = 200
_MOST_LEVELS = 31
"""A category that follows from a part of a date has no more values than a month has days."""
_CLUMPED = 2.5
"""Junk falls on the other hours or days as by Poisson, with a variance near its mean."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """Nothing here refuses a date for being later than those that were seen."""
    dates = [column for column in sample.quantities if column.unit in _PARTS]
    choice = math.log(1 + len(dates) * len(_ALL_PARTS) * len(sample.schema.columns))
    for place, date in enumerate(dates):
        zone = local_zone(date, sample) if date.unit == "second" else ""
        parts = [DatePart(part, date.name, zone) for part in _ALL_PARTS[: _PARTS[date.unit]]]
        # Times that are written with an offset have their hours and days in a zone that is not known.
        elsewhere = not zone and re.search(r"%M.*[+-](?!00:?00)\d\d:?\d\d$", date.spelling)
        gaps = (np.diff(sample.matrix([earlier, date], _SCREENED_ROWS)) for earlier in dates[:place])
        if not elsewhere and not any(map(is_steady, gaps)):
            yield from _kept_to(parts, sample)
        length = choice + 0.5 * place
        equal = _equalities([term for part in parts for term in _countings(part, sample)], sample, length)
        yield from equal.values()
        for column in sample.schema.discrete:
            if column not in equal and 1 < len(column.levels) <= _MOST_LEVELS:
                yield from _table(column, parts[:5], sample, length)
    yield from spans(sample)


def spans(sample: Sample) -> list[Constraint]:
    """Columns that count the whole years or months from one date to another, as an age does."""
    terms: list[Term] = []
    for duration in sample.durations:
        end, start = columns_of(duration)
        if (units := {sample.schema.column(name).unit for name in (start, end)}) <= set(_PARTS):
            terms += [Elapsed("year", start, end), Elapsed("month", start, end)]
            terms.append(difference(DatePart("year", start), DatePart("year", end)))
            if units == {"second"}:
                terms.append(difference(DatePart("date", start), DatePart("date", end)))
    years = [c for c in sample.amounts if c.precision == 0 and 1800 < np.nanmedian(sample.values(c)) < 2200]
    for date in (column for column in sample.quantities if column.unit in _PARTS):
        terms += [difference(Value(column.name), DatePart("year", date.name)) for column in years]
    # A span that never changes would equal any column that is as constant.
    terms = [term for term in terms if len(np.unique(sample.values(term))) > 1]
    length = math.log(1 + len(terms) * len(sample.quantities))
    return list(_equalities(terms, sample, length).values())


def _countings(part: DatePart, sample: Sample) -> Iterator[Term]:
    """The part itself, and the other usual ways to count it: from 0, from Sunday, from or up to a year."""
    yield part
    if part.part in ("month", "weekday"):
        yield total([(1, part)], -1)
    if part.part == "weekday":
        yield from (total([(1, Remainder(part, Number(7)))], first) for first in (0, 1))
    if part.part == "year":
        years = values(part, sample.rows[:_SCREENED_ROWS])
        for column in sample.schema.modelled:
            for sign in (1, -1) if column.numeric or column.values else ():
                offsets = sample.values(column)[:_SCREENED_ROWS] - sign * years
                if is_steady(offsets) and np.nanstd(years):
                    yield total([(sign, part)], int(np.nanmedian(offsets)))


def _equalities(terms: list[Term], sample: Sample, length: float) -> dict[Column, Constraint]:
    """For each column, the first of the terms that it equals. A year may do so in a table of one year."""
    head, found = sample.rows[:_SCREENED_ROWS], dict[Column, Constraint]()
    columns = [c for c in sample.schema.modelled if c.unit in ("", "day") and (is_quantity(c) or c.values)]
    cells = sample.matrix(columns if terms else (), _SCREENED_ROWS).T
    for term in terms:
        own = values(term, head)
        equal, unequal = (cells == own).sum(axis=1), (np.abs(cells - own) > 0).sum(axis=1)
        for column in (columns[place] for place in np.flatnonzero(equal > 9 * unequal)):
            dated = isinstance(term, DatePart) and term.part == "date"
            if column in found or column.name in columns_of(term) or dated != bool(column.unit):
                continue
            condition = Compare(Value(column.name), "=", term)
            if sample.bears_out(condition, length):
                found[column] = Constraint(condition, length)
            elif isinstance(term, DatePart) and term.part == "year" and not sample.exceptions(condition):
                found[column] = Constraint(condition, length, len(sample))
    return found


def _table(column: Column, parts: list[DatePart], sample: Sample, choice: float) -> Iterator[Constraint]:
    """A category that a part determines. Two values that part at a month's end may never come round again."""
    codes, size = sample.rows.cells(column.name), len(column.levels)
    for part in parts:
        for count in (_SCREENED_ROWS, len(sample)):
            numbers = sample.values(part)[:count]
            known = np.isfinite(numbers) & (codes[:count] >= 0)
            first = int(numbers[known].min(initial=10_000))
            cells = (numbers[known].astype(np.int64) - first) * size + codes[:count][known]
            counts = np.bincount(cells, minlength=(cells.max(initial=0) // size + 1) * size).reshape(-1, size)
            if counts.max(axis=1).sum() < known.sum() - sample.most_exceptions(count):
                break
        else:
            months = 12 * sample.known(parts[0]) + sample.known(parts[1])
            if part.part == "month" and size < 3 and len(np.unique(months)) <= 14:
                continue
            keys = np.flatnonzero(counts.max(axis=1) >= np.maximum(2, 0.7 * counts.sum(axis=1)))
            rows = tuple((str(first + key), column.levels[counts[key].argmax()]) for key in keys.tolist())
            length = choice + len(rows) * math.log(size)
            if sample.bears_out(condition := Determines((part,), column.name, rows), length):
                yield Constraint(condition, length)
                return


def _kept_to(parts: list[DatePart], sample: Sample) -> Iterator[Constraint]:
    """Weekdays only, office hours, or one day of the month. Rows of one day or hour count once."""
    for part in parts:
        if part.part not in _CYCLES:
            continue
        first, last = _CYCLES[part.part]
        own = sample.known(part).astype(np.int64)
        counts = np.bincount(own, minlength=last + 1)
        usual = np.flatnonzero(counts > counts.max() / 10)
        low, high = int(usual[0]), int(usual[-1])
        share = 1 - (high - low + 1) / (last - first + 1)
        if share <= 0 or (part.part == "day" and low != high):
            continue
        days = sample.known(DatePart("date", part.column, part.zone))
        chances = len(np.unique(days * 24 + own * (part.part == "hour"))) * -math.log1p(-share)
        beside = sum(counts[at] for at in (low - 1, high + 1) if 0 <= at < len(counts))
        strays = np.append(counts[first:low], counts[high + 1 :])
        if (
            np.ptp(days) >= 4 * (last if first else 1)
            and beside * 30 <= min(counts[low], counts[high]) >= sample.policy.least_evidence
            and strays.var() <= _CLUMPED * strays.mean()
            and chances >= sample.policy.least_evidence
            and sample.policy.nearly_holds(strays.sum(), len(own), len(own) * share)
        ):
            ends = (low if low > first or low == high else None, high if high < last or low == high else None)
            yield Constraint(between(ends[0], part, ends[1]), 2 * math.log(last), len(own) * share)
