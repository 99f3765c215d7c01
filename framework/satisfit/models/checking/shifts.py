"""Columns that have changed as a whole, against the profile that a model keeps of each. A heuristic."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from satisfit.base.arrays import Bools, Floats
from satisfit.base.text import show
from satisfit.conditions import Value, values
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.models.validation import Shift

Profile = dict[str, dict[str, Any]]
_DECILES = np.linspace(0.1, 0.9, 9)
_FAR = 0.3
"""The share of a column's cells that have to have moved. Seasons and growth move fewer in most tables."""
_STANDARD_ERRORS = 3
"""Of a share, at its widest. They are added to `_FAR`, so that a short batch does not shift by chance."""
_FEWEST_ROWS = 30
"""For deciles, each of which then rests on three rows."""
_SPARSE = 0.1
"""A column that was filled less often than this may well stay empty for a season."""
_CHANCE = 1e-6
"""Any other empty column is named if it is this unlikely by chance. A gate sees very many columns."""
_UNITS = (2.2046, 2.54, 3.2808, 10, 12, 24, 60, 100, 1000, 1024, 3600, 1e6)
"""Pounds, inches and feet against metric units; months, hours, minutes and seconds; and prefixes."""
_CLOSE_FIT = 0.1
"""A season can double a reading, so a unit under 10 has to fit this closely. A tenfold step is no season."""
_MOST_ROWS, _MOST_LABELS = 20_000, 64
"""Enough for shares to a hundredth; and the most shares of one column that a model file keeps."""


def profile_of(table: Table) -> Profile:
    """Each column's share of blanks and, unless it is private, its rounded deciles or its labels' shares."""
    # Good-Turing: new labels come about as often as there are labels that occur once.
    novelty = {
        column.name: (1 + np.count_nonzero(np.bincount(table.cells(column.name), table.weights) == 1))
        / table.total
        for column in table.schema.discrete
        if column.open
    }
    table, profile = _thinned(table), {}
    if table.total < _FEWEST_ROWS:
        return {}
    for column in _present(table):
        blank = _blanks(column, table)
        entry: dict[str, Any] = {"blank": round(float(np.average(blank, weights=table.weights)), 3)}
        if _is_measured(column) and not column.private and (~blank).sum() >= _FEWEST_ROWS:
            deciles = _deciles(values(Value(column.name), table), table.weights)
            entry["deciles"] = [float(f"{decile:.4g}") for decile in deciles]
        elif column.discrete and not column.private and len(column.levels) <= _MOST_LABELS:
            entry["shares"] = _shares(column, table).round(3).tolist()
        if column.name in novelty:
            entry["novelty"] = round(float(novelty[column.name]), 4)
        profile[column.name] = entry
    return profile


def shifts(profile: Profile, table: Table, advancing: Collection[str]) -> Iterator[Shift]:
    """At most one for each column. Those that are `advancing` with time are expected to move."""
    table = _thinned(table)
    far = _FAR + _STANDARD_ERRORS / 2 / math.sqrt(len(table))
    for column in _present(table):
        if (before := profile.get(column.name)) is None:
            continue
        blank = _blanks(column, table).mean()
        surprising = before["blank"] < 1 - _SPARSE and before["blank"] ** len(table) < _CHANCE
        if blank - before["blank"] > far or (blank == 1 and surprising and len(table) >= _FEWEST_ROWS):
            words = f"it has gone blank in {blank:.0%} of the rows, from {before['blank']:.0%}"
            yield Shift(column.name, "blank", words)
        elif column.name in advancing:
            continue
        elif "deciles" in before:
            yield from _moved_numbers(column, np.array(before["deciles"]), table, far)
        elif "shares" in before:
            yield from _moved_labels(column, np.array(before["shares"]), table, far)


def _moved_numbers(column: Column, before: Floats, table: Table, far: float) -> Iterator[Shift]:
    numbers = values(Value(column.name), table)
    numbers = np.sort(numbers[~np.isnan(numbers)])
    if len(numbers) < _FEWEST_ROWS or _distance(numbers, before) <= far:
        return
    now = _deciles(numbers, np.ones(len(numbers)))
    middle = f"its median is {now[4]:.4g}, and was {before[4]:.4g}"
    both = (before != 0) & (now != 0)
    ratio = float(np.median(now[both] / before[both])) if both.any() else 1.0
    if ratio > 0:
        factors = (unit**power for unit in _UNITS for power in (1, -1))
        factor = min(factors, key=lambda factor: abs(math.log(ratio / factor)))
        slack, left = (2, far) if abs(math.log10(factor)) >= 1 else (1 + _CLOSE_FIT, far / 3)
        if 1 / slack < ratio / factor < slack and _distance(numbers / factor, before) <= left:
            scale = f"{ratio:.3g} times" if ratio > 1 else f"1/{1 / ratio:.3g} of"
            yield Shift(column.name, "unit", f"it is about {scale} what it was, as in another unit; {middle}")
            return
    spread = (
        f"80% of it lies from {now[0]:.4g} to {now[-1]:.4g}, and lay from {before[0]:.4g} to {before[-1]:.4g}"
    )
    yield Shift(column.name, "shifted", f"it has shifted: {middle}; {spread}")


def _moved_labels(column: Column, before: Floats, table: Table, far: float) -> Iterator[Shift]:
    now = _shares(column, table)
    before = np.pad(before, (0, len(now) - len(before)))
    if np.abs(now - before).sum() / 2 > far + math.sqrt(len(now) / len(table)) / 2:
        most = int(np.abs(now - before).argmax())
        label = show(column.levels[most])
        words = f"it has shifted: {label} is {now[most]:.0%} of it, and was {before[most]:.0%}"
        yield Shift(column.name, "shifted", words)


def _distance(ordered: Floats, deciles: Floats) -> float:
    """The least Kolmogorov-Smirnov distance from a column with these rounded deciles."""
    slack = np.abs(deciles) / 1000
    below = np.searchsorted(ordered, deciles - slack, "left") / len(ordered)
    up_to = np.searchsorted(ordered, deciles + slack, "right") / len(ordered)
    return float(np.maximum(below - _DECILES, _DECILES - up_to).max())


def _deciles(numbers: Floats, weights: Floats) -> Floats:
    known = ~np.isnan(numbers)
    return np.quantile(numbers[known], _DECILES, method="inverted_cdf", weights=weights[known])


def _shares(column: Column, table: Table) -> Floats:
    known = (codes := table.cells(column.name)) >= 0
    return np.bincount(codes[known], table.weights[known], len(column.levels)) / table.total


def _is_measured(column: Column) -> bool:
    return not column.unit and (column.numeric or (column.kind == "categorical" and bool(column.values)))


def _blanks(column: Column, table: Table) -> Bools:
    if column.numeric:
        return table.cells(column.name) == BLANK
    if column.discrete:
        return np.array([*(not level for level in column.levels), False])[table.cells(column.name)]
    return table.texts[column.name] == ""


def _present(table: Table) -> list[Column]:
    return [
        each for each in table.schema.columns if each.name in table.schema.places or each.name in table.texts
    ]


def _thinned(table: Table) -> Table:
    if len(table) <= _MOST_ROWS:
        return table
    return table[np.sort(np.random.default_rng(0).integers(0, len(table), _MOST_ROWS))]
