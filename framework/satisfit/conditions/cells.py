"""A table's cells as conditions read them, whether they are held as codes, numbers or texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Ints
from satisfit.conditions.lookups import codes_of, numbered
from satisfit.data.schema import BLANK
from satisfit.data.table import MISSING, Table

EXACT = 2**53
"""Floats hold every whole number below this."""


def labels_of(name: str, table: Table) -> tuple[NDArray[np.object_], NDArray[Any] | slice]:
    """The levels or texts of a column that is not numeric, and each row's place among them.

    An unknown cell is None.
    """
    column = table.schema.column(name)
    if column.discrete:
        return np.array([*column.levels, None], object), table.cells(name)
    if name in table.texts:
        return table.texts[name], slice(None)
    return np.array([None]), np.zeros(len(table), np.int8)


def written(name: str, table: Table) -> tuple[NDArray[np.object_], NDArray[Any] | slice]:
    """The same of any column. A number is as its source had it, if that was kept, or as it is spelt."""
    column = table.schema.column(name)
    if name in table.texts:
        return table.texts[name], slice(None)
    if not column.numeric:
        return labels_of(name, table)
    numbers, places = np.unique(table.cells(name), return_inverse=True)
    return np.array([None if np.isnan(own) else column.spell(own) for own in numbers], object), places


def among(name: str, wanted: set[str], table: Table) -> Bools:
    """The rows in which a column that is not numeric has one of these levels or texts."""
    labels, codes = labels_of(name, table)
    return np.fromiter(map(wanted.__contains__, labels.tolist()), bool, len(labels))[codes]


def blank(name: str, table: Table) -> Bools:
    column = table.schema.column(name)
    if column.numeric:
        return table.cells(name) == BLANK
    return among(name, {""} if column.discrete else {"", column.blank}, table)


def unknown(names: Sequence[str], table: Table) -> Bools:
    """The rows in which one of these cells is unknown."""
    found = np.zeros(len(table), bool)
    for column in map(table.schema.column, names):
        if column.name in table.schema.places:
            own = table.cells(column.name)
            found |= np.isnan(own) if column.numeric else own == MISSING
        else:
            found |= table.texts.get(column.name) == None  # noqa: E711
    return found


def lacking(names: Sequence[str], table: Table) -> Bools:
    """The rows in which one of these cells is blank or unknown."""
    return np.any([unknown(names, table), *(blank(name, table) for name in names)], axis=0)


def first_alike(columns: Sequence[str], table: Table, as_written: bool = False) -> Ints:
    """For each row, the first row that has the same cells in these columns.

    Unless they count `as_written`, 1 and 1.0 are the same, but numbers too long for floats stay apart.
    """
    first = np.zeros(len(table), np.int64)
    for name in columns:
        own = table.cells(name) if name in table.schema.places else None
        if name in table.texts and (as_written or own is None or (np.abs(own[own != BLANK]) >= EXACT).any()):
            texts = table.texts[name].tolist()
            if len(set(texts)) == len(texts):
                return np.arange(len(table))
            cells = codes_of(texts, numbered(texts))
        else:
            cells = np.unique(first if own is None else own, return_inverse=True)[1]
        _, rows, places = np.unique(first * len(table) + cells, return_index=True, return_inverse=True)
        first = rows[places]
    return first
