"""Any delimited text, through the `csv` module. The faster parsers must agree with this one, or give up."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from satisfit.base.errors import SatisfitError
from satisfit.tables.sources.text import HEAD_LINES, Record, Text


def records(text: Text, separator: str) -> Iterator[Record]:
    """Every row but blank lines. The separator " " stands for any run of spaces."""
    latest = ""

    def lines() -> Iterator[str]:
        nonlocal latest
        for latest in text.lines():
            yield latest if separator != " " else latest.strip() + "\n"
        latest = ""

    # The module's limit on a cell is one for the whole process. Ours is the size of the file.
    csv.field_size_limit(max(csv.field_size_limit(), len(text.data)))
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = text.line
    try:
        for cells in reader:
            if not latest:
                raise text.error(line, 'a quote (") opens here and never closes. Close it, or double it.')
            if len(cells) > 1 or not latest.isspace():
                yield line, cells
            line = text.line + reader.line_num
    except csv.Error as error:
        cause = "a carriage return stands inside it. Check its quotes and line ends"
        raise text.error(
            line, f"cannot read this row: {cause if 'new-line' in str(error) else error}."
        ) from None


def extent(cells: Sequence[str]) -> int:
    """The number of cells, not counting empty ones at the end."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def evened(text: Text, rows: Iterable[Record], first: Record) -> Iterator[Record]:
    """Rows as wide as the first. They may differ from it only in empty cells at the end."""
    width, needed = len(first[1]), extent(first[1])
    for line, cells in rows:
        if len(cells) != width:
            used = extent(cells)
            if used > width or (used and len(cells) < needed):
                found = f"{len(cells):,} cell{'s' * (len(cells) > 1)}"
                fix = "Add the missing cells or remove the line"
                if used > width:
                    fix = 'Remove the extra cells, or quote a value that holds the separator, as in "1,5"'
                raise text.error(line, f"{found}, but line {first[0]} has {width:,}. {fix}.")
            cells = (cells + [""] * width)[:width]
        yield line, cells


def head_records(text: Text, separator: str) -> list[Record]:
    """The first rows that have something in them, as far as they can be read."""
    rows: list[Record] = []
    with suppress(SatisfitError):
        for row in islice((row for row in records(text, separator) if extent(row[1])), HEAD_LINES):
            rows.append(row)
    return rows
