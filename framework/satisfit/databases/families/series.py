"""Single columns with their cells, from which joined tables are put together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.table import MISSING, Table
from satisfit.tables import number_texts


@dataclass(frozen=True)
class Series:
    """`cells` are codes, numbers or texts, as in a `Table`."""

    column: Column
    cells: NDArray[Any]

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any], decimals: int | None = 0) -> "Series":
        blanks = bool((numbers == BLANK).any())
        kind: Any = "integer" if decimals == 0 else "real"
        return cls(Column("", kind, (), decimals=decimals or None, blanks=blanks), numbers.astype(float))

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Series":
        return cls(Column("", "text", ()), np.array(list(texts), object))

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def carried(self) -> bool:
        """Whether it holds keys or free text, which no learner models."""
        return not (self.column.numeric or self.column.discrete)

    @property
    def quantity(self) -> bool:
        """Whether its cells are numbers that can be added up."""
        return holds_numbers(self.column) and not self.column.unit

    @property
    def dated(self) -> bool:
        return holds_numbers(self.column) and bool(self.column.unit)

    def but(self, **changes: Any) -> "Series":
        return Series(replace(self.column, **changes), self.cells)

    def take(self, rows: Ints) -> "Series":
        """Row -1 gives a blank."""
        if rows.min(initial=0) >= 0:
            return Series(self.column, self.cells[rows])
        column, cells = self.column, self.cells
        if not column.discrete:
            blank = np.array(["" if self.carried else BLANK], cells.dtype)
            return Series(replace(column, blanks=True), np.concatenate([cells, blank])[rows])
        if "" not in column.levels:
            column, cells = replace(column, kind="categorical", levels=("", *column.levels)), cells + 1
        return Series(column, np.append(cells, column.levels.index(""))[rows])

    def distinct_texts(self) -> tuple[NDArray[np.object_], Ints]:
        """Texts, and each row's place among them. A blank is the empty text."""
        if self.column.numeric:
            values, index = np.unique(self.cells, return_inverse=True)
            return np.where(values == BLANK, "", number_texts(self.column, values)), index
        if self.carried:
            return self.cells, np.arange(len(self))
        return np.array([*self.column.levels, ""], object), self.cells

    def texts(self) -> NDArray[np.object_]:
        texts, index = self.distinct_texts()
        return texts[index]

    @cached_property
    def numbers(self) -> Floats:
        """Equal exactly where the cells are, in any two series. A text that is no number gets its hash."""
        if self.column.numeric:
            return self.cells
        if self.carried:
            return np.fromiter(map(_number_for, self.cells), float, len(self))
        own = self.column.kind == "categorical" and self.column.values
        return np.array([*(own or map(_number_for, self.column.levels)), np.nan])[self.cells]

    def cells_as(self, column: Column) -> NDArray[Any]:
        """Its cells as that column holds them. Those that it cannot hold are unknown."""
        if column.numeric:
            return self.numbers if column.blanks else np.where(self.numbers == BLANK, np.nan, self.numbers)
        if not column.discrete:
            return self.texts()
        if self.column.levels == column.levels:
            return self.cells
        if column.kind == "categorical" and column.values and not self.carried:
            return places(self.numbers, np.array(column.values))
        codes = {level: code for code, level in enumerate(column.levels)}
        return np.array([codes.get(text, MISSING) for text in self.texts()], np.int64)


Frame = dict[str, Series]


def modelled_in(frame: Frame) -> Frame:
    return {name: series for name, series in frame.items() if not series.carried}


def holds_numbers(column: Column) -> bool:
    """Or dates. A Boolean does if it is spelt 0 and 1."""
    if column.kind == "boolean":
        return column.levels == ("0", "1")
    return column.numeric or column.values is not None


def _number_for(text: str) -> float:
    if text.isascii() and text.isdigit() and len(text) < 16:
        return float(text)
    return float(hash(text) >> 11) if text else BLANK


def places(values: NDArray[Any], among: NDArray[Any]) -> Ints:
    """Where each of the values is among those, or -1."""
    if not len(among):
        return np.full(len(values), -1)
    order = np.argsort(among, kind="stable")
    found = order[np.searchsorted(among, values, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[found] == values, found, -1)


def ranks(values: NDArray[Any]) -> Ints:
    """Each value's place in rising order. Equal ones keep their order."""
    return np.argsort(np.argsort(values, kind="stable"))


def groups(columns: Iterable[NDArray[Any]], rows: int) -> Ints:
    """A number for each row, shared by those that agree in every column, in order of first use."""
    joint = np.zeros(rows, np.int64)
    for cells in columns:
        own = np.unique(cells, return_inverse=True)[1]
        _, first, joint = np.unique(joint * rows + own, return_index=True, return_inverse=True)
        joint = ranks(first)[joint]
    return joint


def determines(keys: NDArray[Any], cells: NDArray[Any]) -> bool:
    """Whether rows that agree in the keys agree in the cells."""
    return bool((groups([keys], len(keys)) == groups([keys, cells], len(keys))).all())


def repeated(columns: Iterable[Floats], rows: int) -> Bools:
    """The rows that agree with an earlier one. As in SQL, a blank agrees with nothing."""
    columns = list(columns)
    joint = groups(columns, rows)
    later = joint <= np.maximum.accumulate(np.append(-1, joint))[:-1]
    return later & np.all([cells != BLANK for cells in columns], axis=0)


def frame_of(table: Table) -> Frame:
    """Views of its columns."""
    cells = {own.name: table.cells(own.name) for own in table.schema.modelled} | dict(table.texts)
    return {own.name: Series(own, cells[own.name]) for own in table.schema.columns if own.name in cells}


def table_of(frame: Mapping[str, Series], rows: int, schema: Schema | None = None) -> Table:
    """The series side by side, under their names. Columns of `schema` that the frame lacks are unknown."""
    schema = schema or Schema(tuple(replace(own.column, name=name) for name, own in frame.items()))
    table, texts = Table.unknown(schema, rows), {}
    for column in schema.columns:
        if column.name in frame and column in schema.carried:
            texts[column.name] = frame[column.name].texts()
        elif column.name in frame:
            table.cells(column.name)[:] = frame[column.name].cells_as(column)
    return replace(table, texts=texts)
