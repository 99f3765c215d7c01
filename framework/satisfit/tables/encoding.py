"""Step 4: a sheet's cells become a table's codes and numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import CACHE_CELLS, Bools, Floats, batches
from satisfit.base.text import show
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.table import MISSING, Table
from satisfit.tables.columns.numbers import denoised
from satisfit.tables.columns.quantities import blanks_among, numbers_like
from satisfit.tables.sheet import Cells, Index, Sheet
from satisfit.tables.spelling import (
    BLANK_WORDS,
    NULL_WORDS,
    UNKNOWN,
    boolean_pair,
    find_levels,
    folded,
    truth,
)

EXAMPLES = {"month": 648, "day": 19_753, "second": 1_706_711_400, "clock": 52_200}
"""Half past two on 31 January 2024, to show a spelling by."""


def encode(sheet: Sheet, schema: Schema, partial: bool = True) -> Table:
    """The table of a sheet whose columns are the schema's, in order. Keys and free text may be absent."""
    sheet.require_results()
    discrete, numeric, texts = [], [], {}
    faults = None
    for name, cells in zip(sheet.names, sheet.columns, strict=True):
        column = schema.column(name)
        meanings, unfit = _translate(cells, column, partial)
        if column.numeric:
            numeric.append((meanings, cells.index))
        elif not column.discrete:
            texts[name] = meanings[cells.index]
        else:
            unchanged = np.array_equal(meanings, np.arange(len(meanings)))
            discrete.append((None if unchanged else meanings, cells.index))
        if unfit.any():
            faults = np.full(len(sheet), "", object) if faults is None else faults
            phrases = np.full(len(unfit), "", object)
            phrases[unfit] = [_fault(cells.text(at), column) for at in np.flatnonzero(unfit)]
            rows = cells.rows(unfit) & ((faults == "") | (not partial))
            faults[rows] += np.where(faults[rows] == "", "", "\n").astype(object) + phrases[cells.index[rows]]
    codes = _side_by_side(discrete, len(sheet), schema.code_type, partial)
    numbers = _side_by_side(numeric, len(sheet), float, partial)
    place = (sheet.lines, faults, sheet.source, sheet.unit)
    return Table(schema, codes, numbers, sheet.weights, *place, texts, sheet.notes)


def encode_column(column: Column, cells: Cells, partial: bool = True) -> Table:
    """The table of one column."""
    sheet = Sheet.of("", [column.name], [cells], np.arange(len(cells.index)))
    return encode(sheet, Schema((column,)), partial)


def _translate(cells: Cells, column: Column, partial: bool) -> tuple[NDArray[Any], Bools]:
    """The code, number or text of each value, and which values the column cannot hold."""
    if column.numeric:
        meanings = _numbers(cells, column if partial else replace(column, blanks=True))
        unknown = np.isnan(meanings)
    elif column.discrete:
        meanings = _codes(cells, column)
        unknown = meanings == MISSING
    else:
        meanings, unknown = np.array(cells.texts, object), cells.empty & (not column.blanks)
        if partial:
            unknown = unknown | (meanings == UNKNOWN) | (meanings == 2 * UNKNOWN)
        meanings[unknown] = None
    if partial and unknown.any():
        unknown[unknown] = [bool(cells.text(at).strip(UNKNOWN)) for at in np.flatnonzero(unknown)]
    return meanings, unknown


def _numbers(cells: Cells, column: Column) -> Floats:
    numbers = numbers_like(cells, column)
    blank = blanks_among(cells, numbers, (BLANK_WORDS - {UNKNOWN}) | {column.blank.lower()})
    if not column.unit:
        numbers = denoised(numbers, column)
    if column.kind == "integer":
        numbers = np.where(numbers % 1 == 0, numbers, np.nan)
    elif column.decimals is None and column.dtype in ("float16", "float32"):
        numbers = numbers.astype(column.dtype).astype(np.float64)
    return np.where(blank, BLANK, numbers) if column.blanks else numbers


def _codes(cells: Cells, column: Column) -> NDArray[Any]:
    levels = column.levels
    found = find_levels(cells.texts, levels, column.kind == "boolean", cells.holds_numbers)
    if None in found and column.kind != "boolean":
        meant = _meant(cells, column)
        found = [other if code is None else code for code, other in zip(found, meant, strict=True)]
    dtype = np.int8 if len(levels) < 128 else np.int32
    return np.array([MISSING if code is None else code for code in found], dtype)


def _meant(cells: Cells, column: Column) -> list[int | None]:
    """The level that each value means in another spelling: of an amount, a blank, a Boolean or a word."""
    if column.values and not column.caseless:
        numbers = denoised(numbers_like(cells, column), column)
        blank = blanks_among(cells, numbers, (NULL_WORDS - {UNKNOWN}) | {column.blank.lower()})
        if set(column.values) == {BLANK, 0, 1}:
            numbers = np.array([truth(text) for text in cells.texts], float)
        codes = {value: code for code, value in enumerate(column.values)}
        return [codes.get(value) for value in np.where(blank, BLANK, numbers).tolist()]
    truths = "" in column.levels and boolean_pair(filter(None, column.levels))
    meaning = truth if truths else folded
    known: dict[object, int | None] = {}
    for code, level in enumerate(column.levels):
        if level and (truths or column.caseless or not _is_cased_code(level)):
            known[meaning(level)] = None if meaning(level) in known else code
    return [known.get(meaning(text)) for text in cells.texts]


def _is_cased_code(level: str) -> bool:
    """Whether its letter case seems to mean something, as in mW and Aa."""
    return sum(map(str.isalpha, level)) <= 2 and not (level.islower() or level.isupper())


def a_number(column: Column) -> str:
    if column.unit:
        noun = "time" if column.unit == "clock" else "date"
        return f"a {noun} such as {column.spell(EXAMPLES[column.unit])}"
    return "a whole number" if column.kind == "integer" else "a finite number"


def _fault(text: str, column: Column) -> str:
    if not text:
        return f"column {show(column.name)} is blank"
    if column.numeric:
        return f"value {show(text)} in column {show(column.name)} is not {a_number(column)}"
    return f"unseen value {show(text)} in column {show(column.name)}"


def _side_by_side(
    columns: Sequence[tuple[Any, Index]], rows: int, dtype: type, by_rows: bool
) -> NDArray[Any]:
    """A matrix, from each column's meanings and index. With no meanings, the index stands for itself.

    Learners read a row at a time. A gate reads a column at a time, and is spared turning them over.
    """
    matrix: NDArray[Any] = np.empty((rows, len(columns)), dtype, "C" if by_rows else "F")
    if columns:
        for part in batches(rows, len(columns), max(CACHE_CELLS, 2048 * len(columns))):
            matrix[part] = np.array([at[part] if of is None else of.take(at[part]) for of, at in columns]).T
    return matrix
