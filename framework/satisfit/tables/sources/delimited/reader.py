"""CSV and its kin, as people save them: with or without a header, under titles, among empty columns."""

from dataclasses import replace

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.data.schema import Schema
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.delimited.header import is_header, repeated_headers
from satisfit.tables.sources.delimited.layout import count_titles, is_prose
from satisfit.tables.sources.delimited.parsers import parse
from satisfit.tables.sources.delimited.parsers.stdlib import extent, head_records, records
from satisfit.tables.sources.text import Record, Text, joined
from satisfit.tables.spelling import clean


def read_delimited(text: Text, separator: str, header: bool | None, schema: Schema | None) -> Sheet:
    sheet = _below_titles(text, separator, header, schema)
    return replace(sheet, separator=separator, by_hand=True, content=text)


def _below_titles(text: Text, separator: str, header: bool | None, schema: Schema | None) -> Sheet:
    rows = head_records(text, separator)
    titles = rows[: count_titles(rows, separator)]
    if titles and separator == " " and titles[-1][1][0] == "#" and len(titles[-1][1]) == len(rows[-1][1]) + 1:
        # `numpy.savetxt` writes its header as a comment.
        line, cells = titles[-1]
        return _read(text, separator, (line, cells[1:]), True if header is None else header, schema)
    if titles:
        sheet = _read(text, separator, rows[len(titles)], header, schema)
        if all(_is_title(title, separator, sheet, schema) for title in titles):
            return sheet
    first = next((row for row in records(text, separator) if extent(row[1])), None)
    found = None if first is None else _read(text, separator, first, header, schema)
    if schema is not None and (found is None or not found.header):
        # Without a header, a row of empty cells at the very top is still a row to be scored.
        top = next(records(text, separator), None)
        if top and top != first and len(top[1]) == len(schema.columns):
            return _read(text, separator, top, False, schema)
    if found is None:
        raise SatisfitError(f"{text.source}: it is empty. Give a table with one row per line.")
    return found


def _is_title(row: Record, separator: str, sheet: Sheet, schema: Schema | None) -> bool:
    """Whether a short row above the sheet can be left out without losing names or values."""
    line, cells = row
    start = clean(cells[0])
    known = () if schema is None else (schema.columns[0].name, *schema.columns[0].levels)
    if start in known or (isinstance(sheet.columns[0].values, list) and start in sheet.columns[0].values):
        return False
    if sheet.header or start.startswith("#"):
        return True
    # Above bare values, a short row could also be a header that lacks names. Two of three signs must agree.
    alone, apart = extent(cells) == 1 or separator == " ", sheet.lines[0] > line + 1
    return int(alone) + int(apart) + int(is_prose(cells)) >= 2


def _read(text: Text, separator: str, first: Record, header: bool | None, schema: Schema | None) -> Sheet:
    line, raw = first
    check_size(text.source, 0, len(raw))
    top = [clean(cell) for cell in raw]
    body = text.from_line(line + 1 + sum(cell.count("\n") for cell in raw))
    columns, lines = joined(text.source, parse(body, separator, first, schema), len(top))
    sheet = Sheet.of(text.source, top, columns, lines, origins=tuple(range(len(top))))
    if header is not False and (repeats := repeated_headers(top, columns)) is not None:
        sheet, header = sheet.keep(~repeats), True
    detected = header is None
    if detected:
        header = is_header(top, columns, schema)
    if header is None:
        raise text.error(line, "cannot tell whether this row names the columns. Add --header or --no-header.")
    if header and detected and _heads_groups(top, columns):
        raise text.error(
            line, "the header seems to take two rows. Remove this one, or add --header if it does not."
        )
    return _under_header(sheet) if header else _headerless(sheet, line, schema)


def _heads_groups(top: list[str], columns: list[Cells]) -> bool:
    """Whether columns after the first lack names, and the row below is like no other in any column."""
    if all(top[1:]):
        return False
    filled = [(name, cells) for name, cells in zip(top, columns, strict=True) if not cells.empty.all()]
    return not all(name for name, _ in filled[1:]) and all(
        len(cells.index) > 2
        and cells.counts()[cells.index[0]] == 1
        and np.isnan(cells.numbers[cells.index[0]])
        for _, cells in filled
    )


def _under_header(sheet: Sheet) -> Sheet:
    """A column with no name goes if it is empty, and else is named as pandas would."""
    unnamed = [at for at, name in enumerate(sheet.names) if not name]
    names = [name or f"Unnamed: {at}" for at, name in enumerate(sheet.names)]
    return replace(sheet, names=names).without(at for at in unnamed if sheet.columns[at].empty.all())


def _headerless(sheet: Sheet, line: int, schema: Schema | None) -> Sheet:
    """The supposed names become the first row, and empty columns at either side go."""
    tops = (Cells.of_texts([name]) for name in sheet.names)
    columns = [Cells.concatenate(pair) for pair in zip(tops, sheet.columns, strict=True)]
    needed = 1 if schema is None else len(schema.columns)
    origins = list(sheet.origins)
    for side in (-1, 0):
        while len(columns) > needed and columns[side].empty.all():
            del columns[side], origins[side]
    return Sheet.of(
        sheet.source, None, columns, np.append(line, sheet.lines), header=False, origins=tuple(origins)
    )
