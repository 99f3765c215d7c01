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
from satisfit_plugins.arithmetic.sample import Sample, difference, is_quantity, proposer
from satisfit_plugins.arithmetic.writing import between, total
from satisfit_plugins.arithmetic.zones import local_zone

_ALL_PARTS: tuple[Any, ...] = ("year", "month", "weekday", "day", "hour", "minute", "date")
_PARTS = {"month": 2, "day": 4, "second": 7}
"""How many of them a date of each unit has."""
_CYCLES = {"weekday": (1, 7), "hour": (0, 23), "day": (1, 28)}
_GLANCE = 200
_MOST_LEVELS, _LEAST_EVIDENCE = 31, 12
_CLUMPED = 2.5
"""Junk falls on the other hours or days as by Poisson, with a variance near its mean."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """Nothing here refuses a date for being later than those that were seen."""
    dates = [column for column in sample.quantities if column.unit in _PARTS]
    choice = math.log(1 + len(dates) * len(_ALL_PARTS) * len(sample.rows.schema.columns))
    for place, date in enumerate(dates):
        zone = local_zone(date, sample) if date.unit == "second" else ""
        parts = [DatePart(part, date.name, zone) for part in _ALL_PARTS[: _PARTS[date.unit]]]
        # Times that are written with an offset have their hours and days in a zone that is not known.
        elsewhere = not zone and re.search(r"%M.*[+-](?!00:?00)\d\d:?\d\d$", date.spelling)
        if not elsewhere and not any(_is_shifted(date, earlier, sample) for earlier in dates[:place]):
            yield from _kept_to(parts, sample)
        length = choice + 0.5 * place
        equal = _equalities([term for part in parts for term in _countings(part, sample)], sample, length)
        yield from equal.values()
        for column in sample.rows.schema.discrete:
            if column not in equal and 1 < len(column.levels) <= _MOST_LEVELS:
                yield from _table(column, parts[:5], sample, length)
    yield from spans(sample)


def spans(sample: Sample) -> list[Constraint]:
    """Columns that count the whole years or months from one date to another, as an age does."""
    terms: list[Term] = []
    for duration in sample.durations:
        end, start = columns_of(duration)
        if all(sample.rows.schema.column(name).unit in _PARTS for name in (start, end)):
            terms += [Elapsed("year", start, end), Elapsed("month", start, end)]
            terms.append(difference(DatePart("year", start), DatePart("year", end)))
            if all(sample.rows.schema.column(name).unit == "second" for name in (start, end)):
                terms.append(difference(DatePart("date", start), DatePart("date", end)))
    years = [c for c in sample.amounts if c.precision == 0 and 1800 < np.nanmedian(sample.numbers(c)) < 2200]
    for date in (column for column in sample.quantities if column.unit in _PARTS):
        terms += [difference(Value(column.name), DatePart("year", date.name)) for column in years]
    length = math.log(1 + len(terms) * len(sample.quantities))
    return list(_equalities(terms, sample, length).values())


def _is_shifted(date: Column, other: Column, sample: Sample) -> bool:
    gaps = sample.numbers(date)[:_GLANCE] - sample.numbers(other)[:_GLANCE]
    return bool((gaps[1:] == gaps[:-1]).mean() > 0.9)


def _countings(part: DatePart, sample: Sample) -> Iterator[Term]:
    """The part itself, and the other usual ways to count it: from 0, from Sunday, from or up to a year."""
    yield part
    if part.part in ("month", "weekday"):
        yield total([(1, part)], -1)
    if part.part == "weekday":
        yield from (total([(1, Remainder(part, Number(7)))], first) for first in (0, 1))
    if part.part == "year":
        years = values(part, sample.rows[:_GLANCE])
        for column in sample.rows.schema.modelled:
            for sign in (1, -1) if column.numeric or column.values else ():
                offsets = sample.numbers(column)[:_GLANCE] - sign * years
                if (offsets[1:] == offsets[:-1]).mean() > 0.9 and np.nanstd(years):
                    yield total([(sign, part)], int(np.nanmedian(offsets)))


def _equalities(terms: list[Term], sample: Sample, length: float) -> dict[Column, Constraint]:
    """For each column, the first of the terms that it equals. A year may do so in a table of one year."""
    head, found = sample.rows[:_GLANCE], dict[Column, Constraint]()
    columns = [
        c for c in sample.rows.schema.modelled if c.unit in ("", "day") and (is_quantity(c) or c.values)
    ]
    glance = sample.matrix(columns, _GLANCE).T if columns and terms else np.empty((0, len(head)))
    for term in terms:
        own = values(term, head)
        equal, unequal = (glance == own).sum(axis=1), (np.abs(glance - own) > 0).sum(axis=1)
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
        for count in (_GLANCE, len(sample)):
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
            and beside * 30 <= min(counts[low], counts[high]) >= _LEAST_EVIDENCE
            and strays.var() <= _CLUMPED * strays.mean()
            and chances >= _LEAST_EVIDENCE
            and sample.policy.nearly_holds(strays.sum(), len(own), len(own) * share)
        ):
            ends = (
                (low, high) if low == high else (low if low > first else None, high if high < last else None)
            )
            yield Constraint(between(ends[0], part, ends[1]), 2 * math.log(last), len(own) * share)
