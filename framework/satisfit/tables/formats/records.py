"""Cutting delimited text into cells with the `csv` module. The paths in `bulk` must agree with this one."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from satisfit.base.arrays import Ints
from satisfit.tables.formats.text import Text
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells
from satisfit.tables.spelling import clean

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells as they were typed."""
Block = tuple[list[Cells], Ints]
"""The columns of some rows, and their lines."""
BLOCK_CELLS = 200_000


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


def blocks(rows: Iterable[Record], width: int) -> Iterator[Block]:
    """Gather equally wide rows into columns."""
    rows = iter(rows)
    while batch := list(islice(rows, max(500, BLOCK_CELLS // width))):
        lines, cells = zip(*batch, strict=True)
        yield [Cells.of_texts(column).respelt(clean) for column in zip(*cells, strict=True)], np.array(lines)


def joined(source: str, parts: Iterable[Block], width: int) -> Block:
    """All blocks as one, unless that is past the limits."""
    pieces: list[list[Cells]] = [[] for _ in range(width)]
    lines, rows = [np.empty(0, np.int64)], 0
    for columns, numbers in parts:
        rows += len(numbers)
        check_size(source, rows, width)
        lines.append(numbers)
        for piece, cells in zip(pieces, columns, strict=True):
            piece.append(cells)
    # Popping frees each column's pieces as soon as they are joined.
    columns = [Cells.concatenate(pieces.pop() or [Cells.of_texts([])]) for _ in range(width)]
    return columns[::-1], np.concatenate(lines)
