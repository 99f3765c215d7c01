"""Rows at a table's edge that are no rows of it: units under the header, and totals at the foot."""

import math
import re
from dataclasses import replace

import numpy as np

from satisfit.base.text import show
from satisfit.tables.columns.quantities import NUMBER_WAYS, blanks_among, read_as, ways_of
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.samplers.spur import fill_free_bits
from satisfit.tables.spelling import number

MIN_ROWS = 5
"""In fewer rows, one that is unlike the others is as likely to be data."""

_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?totals?\b.{0,12}")


def tidied(sheet: Sheet) -> Sheet:
    """Its rows of data alone: free bits are filled, and blank rows, units and totals are left out."""
    sheet = fill_free_bits(sheet)
    return without_margins(sheet.keep(~sheet.blank_rows()))


def without_margins(sheet: Sheet) -> Sheet:
    """Each row that is left out gets a note. Rows that a program holds in memory have no margins."""
    if len(sheet) < MIN_ROWS or not sheet.header or not sheet.by_hand:
        return sheet
    if _may_be_units(sheet) and (sign := _units(sheet)):
        sheet = _without(sheet, 0, f"it holds units, such as {show(sign)}")
    while len(sheet) >= MIN_ROWS and _holds_totals(sheet):
        sheet = _without(sheet, len(sheet) - 1, "it holds totals")
    return sheet


def _without(sheet: Sheet, row: int, reason: str) -> Sheet:
    note = f"{sheet.source}, {sheet.unit} {sheet.lines[row]}: left out, since {reason}."
    return replace(sheet.keep(np.arange(len(sheet)) != row), notes=(*sheet.notes, note))


def _alone(cells: Cells, row: int) -> bool:
    return np.count_nonzero(cells.index == cells.index[row]) == 1


def _may_be_units(sheet: Sheet) -> bool:
    """A quick look, which spares most tables a reading of all their cells."""
    return all(math.isnan(number(cells.text(cells.index[0]))) for cells in sheet.columns)


def _units(sheet: Sheet) -> str:
    """A word or a dash above numbers, if no cell of the first row is a number or recurs in its column."""
    sign = ""
    for cells in sheet.columns:
        if cells.empty[top := cells.index[0]]:
            continue
        if not isinstance(cells.values, list) or not _alone(cells, 0):
            return ""
        for way in ways_of(cells)[:1]:
            numbers = read_as(cells, way)
            if not np.isnan(numbers[top]):
                return ""
            odd = np.isnan(numbers) & ~blanks_among(cells, numbers)
            odd[top] |= not cells.values[top].strip("-–—")
            sign = sign or (cells.values[top] if odd[top] and odd.sum() == 1 else "")
    return sign


def _holds_totals(sheet: Sheet) -> bool:
    """Whether the last row says so or adds up the others, and none of its labels occurs above."""
    filled = [cells for cells in sheet.columns if not cells.empty[cells.index[-1]]]
    labels = [cells for cells in filled if not re.search(r"\d", cells.text(cells.index[-1]))]
    if not all(_alone(cells, -1) for cells in labels):
        return False
    if not labels and len(filled) == len(sheet.columns) and not _alone(filled[0], -1):
        return False
    says = any(_TOTAL.fullmatch(cells.text(cells.index[-1])) for cells in labels)
    filled.sort(key=lambda cells: len(cells.values))  # Those that are quickest to read come first.
    amounts = (cells for cells in filled if set(ways_of(cells)) & set(NUMBER_WAYS))
    if (first := next(amounts, None)) is None or says:
        return first is not None
    if not _adds_up(first):
        return False
    others = list(amounts)
    return all(map(_adds_up, others)) and (bool(others) or len(filled) < len(sheet.columns))


def _adds_up(cells: Cells) -> bool:
    columns = (np.nan_to_num(read_as(cells, way))[cells.index] for way in ways_of(cells))
    return len(cells.values) > 2 and any(
        np.count_nonzero(numbers) > 3
        and np.abs(numbers).argmax() == len(numbers) - 1
        and np.isclose(numbers[:-1].sum(), numbers[-1], 1e-4)
        for numbers in columns
    )
