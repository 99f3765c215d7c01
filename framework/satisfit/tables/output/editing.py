"""Giving a table back with some cells changed, and all others as they were."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from satisfit.base.files import StrPath, packed_output, plain_suffix
from satisfit.base.text import show
from satisfit.tables.frames import from_arrow_to, split_dtype
from satisfit.tables.output.binary import write_named_parquet
from satisfit.tables.output.delimited import Dialect, separator_for
from satisfit.tables.output.records import RECORDS, write_records
from satisfit.tables.output.typed import json_value
from satisfit.tables.output.writing import table_format, write_columns
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.text import Text
from satisfit.tables.spelling import truth

Edits = dict[int, dict[int, str]]
"""By column and then row of the whole sheet, the new texts."""

_READERS: dict[str, Any] = {
    "bool": lambda text: (False, True)[truth(text)],  # type: ignore[index]
    "u?int": int,
    "float|double": float,
    "decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "date": lambda text: date.fromisoformat(text.removesuffix(" 00:00:00")),
    "timedelta": lambda text: timedelta(seconds=float(text)),
    "time": time.fromisoformat,
    "json": json_value,
}


def write_edited(sheet: Sheet, edits: Mapping[tuple[int, str], str], output: StrPath | None) -> Any:
    """Write every row and column of the source of `sheet`, which `open_like` or `open_sheet` gave.

    `edits` maps a row of `sheet` and a column's name to the new cell. Delimited text keeps every other byte,
    and other formats every other value. With no `output`, rows are returned in the kind that they came in.
    """
    whole = sheet if sheet.whole is None else sheet.whole
    rows, changes = np.searchsorted(whole.lines, sheet.lines), defaultdict[int, dict[int, str]](dict)
    for (row, name), text in edits.items():
        place = sheet.places[name] if sheet.places else whole.names.index(name)
        if place >= len(whole.columns):
            raise sheet.error(f"{show(name)} is not one of its columns, so it cannot be changed.", row)
        changes[place][int(rows[row])] = text
    if output is None:
        return _in_memory(whole, changes)
    extension, own = table_format(output), whole.separator
    is_text = isinstance(whole.content, Text)
    as_typed = is_text and separator_for(extension, own, plain_suffix(whole.source)) == own
    if extension == ".npy" or not (extension in (".parquet", *RECORDS) or as_typed):
        return write_columns(_columns(whole, changes, typed=extension == ".npy"), output)
    with packed_output(output) as stream:
        if extension == ".parquet":
            write_named_parquet(_arrow_table(whole, changes), stream)
        elif extension in RECORDS:
            records = zip(*_columns(whole, changes).values(), strict=True)
            write_records(whole.names, records, stream, extension, whole.header)
        else:
            stream.write(_patched(whole, changes))
    return None


def _patched(sheet: Sheet, changes: Edits) -> bytes:
    text, separator = sheet.content, sheet.separator
    quote, mark = Dialect(separator, len(sheet.columns)).quote, re.escape(separator).encode()
    cell = re.compile(rb' *((?:"[^"]*")*[^%b\r\n]*)(?:%b)?' % (mark, mark))
    starts = np.append(0, np.flatnonzero(np.frombuffer(text.data, np.uint8) == ord("\n")) + 1)
    spans = []
    for place, texts in changes.items():
        for row, new in texts.items():
            cells = cell.finditer(text.data, max(starts[sheet.lines[row] - 1], text.start))
            old = next(match for at, match in enumerate(cells) if at == sheet.origins[place])
            spans.append((*old.span(1), quote(new).encode()))
    parts, done = [], 0
    for start, stop, content in sorted(spans):
        parts += [text.data[done:start], content]
        done = stop
    content = b"".join([*parts, text.data[done:]])
    try:
        return content.decode().encode(text.encoding) if text.encoding else content
    except UnicodeEncodeError as error:
        letter = show(error.object[error.start])
        raise sheet.error(
            f"{text.encoding} has no {letter} for a new cell. Save the file as UTF-8."
        ) from None


def _value(text: str, cells: Cells) -> Any:
    """A cell in its column's type. A workbook's column may also hold a word, or a fraction among integers."""
    name = split_dtype(cells.dtype)[1].lower()
    reader = next((read for pattern, read in _READERS.items() if re.match(pattern, name)), str)
    for read in (reader, float) if reader is int else (reader,):
        with suppress(ValueError, TypeError, ArithmeticError):
            return read(text) if text else None
    return text


def _columns(sheet: Sheet, changes: Edits, typed: bool = True) -> dict[str, list[Any]]:
    columns = {}
    for place, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        values = [_value(text, cells) if typed else text for text in cells.texts]
        columns[name] = column = list(map(values.__getitem__, cells.index.tolist()))
        for row, text in changes.get(place, {}).items():
            column[row] = _value(text, cells) if typed else text
    return columns


def _arrow_table(sheet: Sheet, changes: Edits) -> Any:
    import pyarrow

    def array(values: list[Any], *kinds: Any) -> Any:
        for kind in kinds:
            with suppress(pyarrow.ArrowException, OverflowError):
                return pyarrow.array(values).cast(kind) if kind else pyarrow.array(values)
        return pyarrow.array([None if value is None else str(value) for value in values])

    if not isinstance(table := sheet.content, pyarrow.Table):
        return pyarrow.table({name: array(values, None) for name, values in _columns(sheet, changes).items()})
    for place, texts in changes.items():
        name = sheet.names[place]
        values = table[name].to_pylist()
        for row, text in texts.items():
            values[row] = _value(text, sheet.columns[place])
        own = table.schema.field(name)
        column = array(values, own.type, None)
        table = table.set_column(table.column_names.index(name), own.with_type(column.type), column)
    return table


def _in_memory(sheet: Sheet, changes: Edits) -> Any:
    source = sheet.content
    if sheet.frame and sheet.library != "pandas":
        return from_arrow_to(sheet.library, _arrow_table(sheet, changes))
    values = {
        (row, place): _value(text, sheet.columns[place])
        for place, texts in changes.items()
        for row, text in texts.items()
    }
    if sheet.frame:
        return _edited_frame(source.to_frame() if source.ndim == 1 else source.copy(), values)
    if isinstance(source, np.ndarray) and not source.dtype.names:
        cells = source.astype(object)
        for at, value in values.items():
            cells[at] = np.nan if value is None and source.dtype.kind in "biuf" else value
        if source.dtype == object:
            return cells
        found = np.array(cells.tolist())
        return found.astype(source.dtype) if np.can_cast(found.dtype, source.dtype, "same_kind") else found
    if not isinstance(source, Sequence):
        columns = _columns(sheet, changes)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows: list[Any] = [dict(row) if sheet.named else list(row) for row in source]
    for (row, place), value in values.items():
        rows[row][sheet.names[place] if sheet.named else place] = value
    return rows


def _edited_frame(frame: Any, values: Mapping[tuple[int, int], Any]) -> Any:
    """A column keeps its type if its new values fit."""
    for (row, place), value in values.items():
        try:
            frame.iloc[row, place] = value
        except (TypeError, ValueError):
            frame.isetitem(place, frame.iloc[:, place].astype(object))
            frame.iloc[row, place] = value
            frame.isetitem(place, frame.iloc[:, place].infer_objects())
    return frame
