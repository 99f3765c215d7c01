"""The small changes that might mend a row: one cell, or two that trade places."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats, Ints
from satisfit.conditions import columns_of, determined_codes, determined_numbers, meets, values
from satisfit.conditions import nodes as n
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.models.checking.batch import Batch, read_values, unfit
from satisfit.models.checking.typos import Spellings
from satisfit.models.repairing.error_model import SCALES, step_of

_FEW_LEVELS, _MOST_TRIALS = 64, 300_000
"""Every value of a column is tried if it has few, or if that makes no more rows than this."""
_CLOCK_FACE = np.arange(-1440.0, 2401.0)
"""A clock time as HHMM, or a delay in minutes."""
BINS = 24
"""Quantiles of a column, which together stand for any other number in it."""
_LOOSEST = 10
"""An equality that holds only to within more steps than this determines no cell."""


@dataclass(frozen=True)
class Candidates:
    """For each of `rows`, new cells in the same one or two columns."""

    rows: Ints
    cells: dict[str, NDArray[Any]]
    widths: Floats | None = None
    """Where no rule tells the right number, each stands for the bin of this width around it.

    Those are never chosen. They only compete, for the chance that the cell is wrong in no particular way.
    """


def cells_of(table: Table, name: str) -> NDArray[Any]:
    return table.cells(name) if name in table.schema.places else table.texts[name]


def edited(table: Table, rows: Ints, cells: dict[str, NDArray[Any]]) -> Table:
    """A copy of these rows, with new cells in some columns."""
    copy = table[rows]
    for name, new in cells.items():
        cells_of(copy, name)[:] = new
    return copy


class Neighbours:
    """Lists the candidates for some of the `rows` of `table`, which is the batch as repaired so far."""

    def __init__(self, batch: Batch, table: Table, laws: Sequence[n.Condition], rows: Ints) -> None:
        self._batch, self._table, self._laws, self._rows = batch, table, laws, rows
        self._bins = cache(lambda column: _bins(batch.table.cells(column.name), column))
        self._spellings, self._moved = cache(Spellings), cache(self._read_as)

    def changing(self, name: str, rows: Ints) -> Iterator[Candidates]:
        """Those that change this column."""
        column = self._table.schema.column(name)
        laws = [law for law in self._laws if name in columns_of(law)]
        yield from self._swaps(rows, column)
        if column.numeric:
            yield from self._numbers(rows, column, laws)
        elif column.discrete:
            yield from self._levels(rows, column, laws)

    def _swaps(self, rows: Ints, column: Column) -> Iterator[Candidates]:
        places = np.searchsorted(self._rows, rows)
        for other in map(self._table.schema.column, self._batch.cells):
            if other is not column:
                new, others = self._moved(other, column)[places], self._moved(column, other)[places]
                fits = ~(unfit(new, column) | unfit(others, other))
                yield Candidates(rows[fits], {column.name: new[fits], other.name: others[fits]})

    def _read_as(self, source: Column, target: Column) -> NDArray[Any]:
        """What the cells of one column would mean in another."""
        cells = self._batch.cells[source.name].take(self._rows)
        return cells_of(read_values(target, cells), target.name)[cells.index]

    def _levels(self, rows: Ints, column: Column, laws: Sequence[n.Condition]) -> Iterator[Candidates]:
        model = self._batch.model
        known = (model.schema.column(column.name) if model and not column.values else column).levels
        if len(known) <= max(_FEW_LEVELS, _MOST_TRIALS // len(rows)):
            codes = np.arange(len(known))
            yield Candidates(np.repeat(rows, len(codes)), {column.name: np.tile(codes, len(rows))})
            return
        for law in laws:
            if isinstance(law, n.Determines) and law.column == column.name:
                codes = determined_codes(law, self._table[rows])
                yield Candidates(rows[codes >= 0], {column.name: codes[codes >= 0]})
        spellings, places = self._spellings(known), {level: code for code, level in enumerate(known)}
        texts = {row: self._batch.text(row, column.name) for row in rows.tolist()}
        near = [(row, places[label]) for row, text in texts.items() for label in spellings.near(text)]
        pairs = np.array(near, np.int64).reshape(-1, 2)
        yield Candidates(pairs[:, 0], {column.name: pairs[:, 1]})

    def _numbers(self, rows: Ints, column: Column, laws: Sequence[n.Condition]) -> Iterator[Candidates]:
        own = self._table[rows]
        old, determined = own.cells(column.name), np.zeros(len(rows), bool)
        for law in laws:
            places, numbers = _solutions(law, own, column)
            determined[places] = True
            yield Candidates(rows[places], {column.name: numbers})
        for factor in () if column.unit else (-1, *SCALES, *(1 / scale for scale in SCALES)):
            scaled = np.where(np.isfinite(old), old * factor, np.nan)
            rounded = _rounded(scaled, column)
            exact = np.isclose(rounded, scaled, rtol=1e-9, atol=0)
            yield Candidates(rows[exact], {column.name: rounded[exact]})
        if column.blanks:
            yield Candidates(rows, {column.name: np.full(len(rows), BLANK)})
        (middles, widths), free = self._bins(column), rows[~determined]
        cells = {column.name: np.tile(middles, len(free))}
        yield Candidates(np.repeat(free, len(middles)), cells, np.tile(widths, len(free)))


def _bins(numbers: Floats, column: Column) -> tuple[Floats, Floats]:
    """Their middles and widths. The outer hundredths are left out, as the wrong numbers may lie there."""
    if not len(numbers := numbers[np.isfinite(numbers)]):
        return numbers, numbers
    edges = np.quantile(numbers, np.linspace(0.01, 0.99, 2 * BINS + 1))
    return _rounded(edges[1::2], column), np.diff(edges[::2]).clip(min=step_of(column) / BINS)


def computes(condition: n.Condition, name: str) -> bool:
    """Whether it gives this column from others, as it does a total or a looked-up label."""
    match condition:
        case n.Determines(_, column):
            return column == name
        case n.Compare(left, "=", right):
            if clocks := {node.column for node in n.walk(condition) if isinstance(node, n.ClockMinutes)}:
                return name not in clocks  # A delay is worked out from the times.
            return left == n.Value(name) and not isinstance(right, n.Value)
        case n.Requires(_, consequence):
            return computes(consequence, name)
    return False


def _solutions(law: n.Condition, own: Table, column: Column) -> tuple[Ints, Floats]:
    """The rows in which an equality or a lookup gives the column a number, and those numbers."""
    match law:
        case n.Requires(premise, consequence) if column.name not in columns_of(premise):
            inside = np.flatnonzero(meets(premise, own))
            places, numbers = _solutions(consequence, own[inside], column)
            return inside[places], numbers
        case n.Determines(_, target) if target == column.name:
            numbers = determined_numbers(law, own)
            return np.flatnonzero(~np.isnan(numbers)), numbers[~np.isnan(numbers)]
        case n.Compare(_, "=", _, within) if within <= _LOOSEST * step_of(column) and columns_of(law)[1:]:
            return _roots(law, own, column)
    return np.empty(0, np.int64), np.empty(0)


def _roots(equality: n.Compare, own: Table, column: Column) -> tuple[Ints, Floats]:
    """By a secant step, which is exact where it is linear; else among the whole numbers of a clock's face."""

    def at(numbers: Floats, places: Ints) -> Table:
        return edited(own, places, {column.name: numbers})

    every, start = np.arange(len(own)), np.nan_to_num(own.cells(column.name), nan=0, neginf=0)
    before, after = (values(equality.gap, at(start + stride, every)) for stride in (0, 1000))
    with np.errstate(divide="ignore", invalid="ignore"):
        roots = _rounded(start - 1000 * before / (after - before), column)
    roots[~np.isfinite(roots)] = np.nan
    solved = meets(equality, at(roots, every))
    rest = every[~solved & ~np.isnan(before)] if column.precision == 0 and not column.unit else every[:0]
    places, numbers = np.repeat(rest, len(_CLOCK_FACE)), np.tile(_CLOCK_FACE, len(rest))
    found = meets(equality, at(numbers, places))
    return np.concatenate([every[solved], places[found]]), np.concatenate([roots[solved], numbers[found]])


def _rounded(numbers: Floats, column: Column) -> Floats:
    if column.precision is None:
        return np.array([float(f"{number:.15g}") for number in numbers])
    return np.round(numbers, column.precision) + 0.0
