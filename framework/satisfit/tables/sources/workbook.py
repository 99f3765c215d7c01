"""Workbooks, through python-calamine.

A sheet is laid out by hand, as a CSV file is. So it goes through the same reader, then gets its types back.
"""

import csv
import io
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.text import NameIndex, listing, loose, show
from satisfit.data.schema import Schema
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.delimited.reader import read_delimited
from satisfit.tables.sources.text import HEAD_LINES, Text
from satisfit.tables.sources.values import dtype_of, text_of
from satisfit.tables.sources.worksheet_xml import check_extent, unsaved_formulas
from satisfit.tables.spelling import BLANK_WORDS, UNSAVED, guard, spell

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
"""The stream in which a workbook with a password is kept."""
_OPEN_DOCUMENT = b"opendocument"

Grid = list[list[Any]]
Notes = tuple[str, ...]


def read_workbook(
    source: str, content: bytes, name: object, header: bool | None, schema: Schema | None, largest: bool
) -> list[Sheet]:
    """The sheet of this name or number, or else those that are visible and have the schema's columns.

    If that settles nothing, the user is asked to choose, unless the `largest` will do.
    """
    import python_calamine as calamine

    try:
        check_extent(source, content)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        about = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        shown = [each.name for each in about if each.visible == calamine.SheetVisibleEnum.Visible]
        wanted = shown if name is None else [_named(source, [each.name for each in about], str(name))]
        merges = _OPEN_DOCUMENT not in content[:100]
        pages = [book.get_sheet_by_name(title, load_merged_cells=merges) for title in wanted]
        pages, notes = _chosen(source, [page for page in pages if page.height], schema, largest)
        grids = [_grid(page, content) for page in pages]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        if isinstance(error, calamine.PasswordError) or _ENCRYPTED in content:
            raise SatisfitError(f"{source}: the workbook has a password. Save a copy without it.") from None
        raise SatisfitError(
            f"{source}: a damaged workbook, or another kind of archive. Save the table as .xlsx or CSV."
        ) from None
    sheets: list[Sheet] = []
    for page, grid in zip(pages, grids, strict=True):
        place = f"{source}, sheet {show(page.name)}" if len(pages) > 1 else source
        sheet = _typed_sheet(place, grid, header, schema)
        if merges and len(sheet) and _unmerge(grid, page.merged_cell_ranges, sheet.lines[0] - 1):
            sheet = _typed_sheet(place, grid, sheet.header, schema)
        sheets.append(replace(sheet, page=page.name, notes=() if sheets else notes))
    return sheets


def _chosen(source: str, pages: list[Any], schema: Schema | None, largest: bool) -> tuple[list[Any], Notes]:
    if not pages:
        raise SatisfitError(f"{source}: it is empty. Give a table with one row per line.")
    if len(pages) == 1:
        return pages, ()
    if schema is not None and (fitting := [page for page in pages if _has_columns_of(schema, page)]):
        others = listing([page.name for page in pages if page not in fitting])
        return fitting, (f"{source}: left out, as sheets with other columns: {others}.",) * bool(others)
    if not largest:
        raise several_sheets(source, [page.name for page in pages])
    page = max(pages, key=lambda page: page.height * page.width)
    return [page], (f"{source}: read {show(page.name)}, the largest of its sheets. --sheet chooses another.",)


def several_sheets(source: str, names: list[str]) -> SatisfitError:
    return SatisfitError(
        f"{source}: the rows could be on any of the sheets {listing(names)}. Choose one with --sheet."
    )


def _has_columns_of(schema: Schema, page: Any) -> bool:
    """Over half of them is enough, so a sheet that has lost a column is an error, and not passed over."""
    names = {loose(column.name) for column in schema.modelled}
    head = page.to_python(nrows=HEAD_LINES)
    return any(2 * len(names.intersection(loose(_text(cell)) for cell in row)) > len(names) for row in head)


def _grid(page: Any, content: bytes) -> Grid:
    grid = page.to_python(skip_empty_area=False, preserve_errors=True)
    for row, place in unsaved_formulas(content, page.name):
        grid += [[] for _ in range(row + 1 - len(grid))]
        grid[row] += [""] * (place + 1 - len(grid[row]))
        grid[row][place] = UNSAVED
    width = max(map(len, grid))
    return [row if len(row) == width else row + [""] * (width - len(row)) for row in grid]


def _unmerge(grid: Grid, ranges: Iterable[Sequence[tuple[int, int]]], first: int) -> bool:
    """Give every cell of a merged range its value, from the row `first` on. Titles stay as they are."""
    inside = [
        (start, end) for start, end in ranges if first <= start[0] < len(grid) and start[1] < len(grid[0])
    ]
    for (top, left), (bottom, right) in inside:
        for row in grid[top : bottom + 1]:
            row[left : right + 1] = [grid[top][left]] * len(row[left : right + 1])
    return bool(inside)


def _named(source: str, names: list[str], name: str) -> str:
    place = NameIndex(names).find(name)
    if place is None and name in map(str, range(1, len(names) + 1)):
        place = int(name) - 1
    if place is None:
        raise SatisfitError(f"{source}: --sheet: no sheet {show(name)}. The sheets are {listing(names)}.")
    return names[place]


def _text(cell: object) -> str:
    """An error, such as #DIV/0!, has its text as a `value`."""
    return spell(cell) if isinstance(cell, float) else guard(text_of(getattr(cell, "value", cell)))


def _typed_sheet(source: str, rows: Grid, header: bool | None, schema: Schema | None) -> Sheet:
    body, starts = io.StringIO(), [1]
    writer = csv.writer(body, delimiter="\t", lineterminator="\r\n")
    for row in rows:
        texts = list(map(_text, row))
        writer.writerow(texts if any(texts) else ())
        starts.append(starts[-1] + 1 + "".join(texts).count("\n"))
    sheet = read_delimited(Text(source, body.getvalue().encode()), "\t", header, schema)
    lines = np.searchsorted(starts, sheet.lines, "right")
    columns = []
    for cells, place in zip(sheet.columns, sheet.origins, strict=True):
        _, firsts = np.unique(cells.index, return_index=True)
        columns.append(_with_type(cells, [rows[line - 1][place] for line in lines[firsts].tolist()]))
    return replace(sheet, columns=columns, lines=lines, unit="row", separator="", content=None)


def _with_type(cells: Cells, values: list[Any]) -> Cells:
    """Text among numbers or dates says that there is none, or is a row of units or totals."""
    others = [value for value in values if not isinstance(getattr(value, "value", value), str)]
    words = [
        value for value in values if isinstance(value, str) and value and value.lower() not in BLANK_WORDS
    ]
    if len(words) >= max(1, len(others)):
        return replace(cells, dtype="str")
    kinds = {int if isinstance(value, float) and value % 1 == 0 else type(value) for value in others}
    return replace(cells, dtype=dtype_of(kinds - {date} if datetime in kinds else kinds))
