"""The formats that are written from rows of Python values: JSON, and workbooks through XlsxWriter."""

import json
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from satisfit.base.errors import TooHardError
from satisfit.data import dates
from satisfit.data.table import Table
from satisfit.tables.columns.numbers import number_texts
from satisfit.tables.frames import split_dtype
from satisfit.tables.output.typed import json_value, typed_columns
from satisfit.tables.sources.values import text_of

RECORDS = (".xlsx", ".json", ".jsonl", ".ndjson")
ROWS, COLUMNS, CHARACTERS = 1_048_576, 16_384, 32_767
"""What a sheet and a cell can hold."""

_SECOND = np.timedelta64(1, "s")
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def python_rows(table: Table, spreadsheet: bool) -> Iterator[tuple[Any, ...]]:
    """The rows for JSON, or for a `spreadsheet`, which has dates without zones. A missing value is None."""
    columns, typed = [], typed_columns(table, spreadsheet)
    for column, (values, missing) in zip(table.schema.columns, typed, strict=True):
        name = split_dtype(column.dtype)[1]
        if column.unit and (not spreadsheet or dates.has_zone(column.spelling)):
            values = number_texts(column, table.cells(column.name))
        elif values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]") if spreadsheet else values / _SECOND
        elif values.dtype.kind == "f" and values.itemsize < 8:
            values = values.astype(str).astype(float)
        cells = [None if gap else cell for cell, gap in zip(values.tolist(), missing.tolist(), strict=True)]
        if name == "json" and not spreadsheet:
            cells = [cell and json_value(cell) for cell in cells]
        elif name.startswith("decimal"):
            cells = [float(cell) if cell is not None and len(str(cell)) < 17 else cell for cell in cells]
        columns.append(cells)
    return zip(*columns, strict=True)


def write_records(
    names: Sequence[str], rows: Iterable[Sequence[Any]], stream: BinaryIO, extension: str, header: bool = True
) -> None:
    """Only a workbook can go without its `header`."""
    if extension == ".xlsx":
        _write_workbook(names if header else [], rows, stream)
    else:
        _write_json(names, rows, stream, lines=extension != ".json")


def _write_json(names: Sequence[str], rows: Iterable[Sequence[Any]], stream: BinaryIO, lines: bool) -> None:
    """JSON has no infinity, so that is null."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    before = "" if lines else "[\n"
    for row in rows:
        cells = (None if isinstance(cell, float) and cell - cell else cell for cell in row)
        stream.write((before + encode(dict(zip(names, cells, strict=True))) + "\n" * lines).encode())
        before = "" if lines else ",\n"
    if not lines:
        stream.write(b"\n]\n" if before == ",\n" else b"[]\n")


def _write_workbook(names: Sequence[str], rows: Iterable[Sequence[Any]], stream: BinaryIO) -> None:
    """One sheet, under the `names` if there are any. Text stays text: none becomes a formula or a link."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder:
        # A zip file is written by seeking back, which a compressed stream cannot do.
        path = Path(folder, "book.xlsx")
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        # The same rows give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        page = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        page.set_column(0, min(max(len(names), 1), COLUMNS) - 1, len(_FORMATS[datetime]))
        for at, row in enumerate(chain([names] if names else [], rows)):
            if at >= ROWS or len(row) > COLUMNS:
                raise TooHardError(
                    f"a sheet holds {ROWS:,} rows of {COLUMNS:,} columns. Write .csv or .parquet."
                )
            for place, cell in enumerate(row):
                _write_cell(page, at, place, cell, formats)
        book.close()
        stream.write(path.read_bytes())


def _write_cell(page: Any, row: int, place: int, cell: Any, formats: dict[type, Any]) -> None:
    """What a spreadsheet would change, such as 16 digits or a date before 1900, is written as text."""
    if isinstance(cell, bool):
        page.write_boolean(row, place, cell)
    elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < 1e15):
        page.write_number(row, place, cell)
    elif type(cell) in formats and getattr(cell, "year", 1901) > 1900:
        page.write_datetime(row, place, cell, formats[type(cell)])
    elif cell is not None and cell != "":
        text = text_of(cell)
        if len(text) > CHARACTERS:
            raise TooHardError(f"a cell of a sheet holds {CHARACTERS:,} characters. Write .csv or .parquet.")
        if text.startswith("<r>") and text.endswith("</r>"):
            # The library would take this for its own markup.
            page.write_rich_string(row, place, text[:1], text[1:2], text[2:])
        else:
            page.write_string(row, place, text)
