"""What the readers of text files share: the lines of a file, and gathering rows into columns."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from satisfit.base.arrays import CACHE_CELLS, Ints, batches
from satisfit.base.errors import SatisfitError
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells
from satisfit.tables.spelling import clean

HEAD_LINES = 60
"""The lines by which a format and a separator are recognised."""
NAME_THE_ENCODING = "Name its encoding, as in --encoding cp1252 or --encoding utf-16"

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells as they were typed."""
Block = tuple[list[Cells], Ints]
"""The columns of some rows, and their lines."""
BLOCK_CELLS = 200_000
"""The cells that are held as Python strings at once."""


@dataclass(frozen=True)
class Text:
    """UTF-8 whose lines end in LF or CRLF. It starts at byte `start` of `data`, which is on line `line`."""

    source: str
    data: bytes = field(repr=False, compare=False)
    start: int = 0
    line: int = 1
    encoding: str | None = None
    """That of the file, if `data` was converted from another."""

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self._stream(), self.line):
            try:
                yield line.decode()
            except UnicodeDecodeError:
                raise self.error(number, f"not UTF-8 text. {NAME_THE_ENCODING}.") from None

    def filled_lines(self, comment: str | tuple[str, ...] = ()) -> Iterator[tuple[int, str]]:
        """The number and stripped text of each line that is neither blank nor a comment."""
        for number, line in enumerate(map(str.strip, self.lines()), self.line):
            if line and not line.startswith(comment):
                yield number, line

    def head(self, comment: str | tuple[str, ...] = ()) -> list[str]:
        return [line for _, line in islice(self.filled_lines(comment), HEAD_LINES)]

    def from_line(self, line: int) -> "Text":
        stream = self._stream()
        for _ in range(line - self.line):
            stream.readline()
        return replace(self, start=stream.tell(), line=line)

    def from_byte(self, start: int) -> "Text":
        """`start` is that of a line, or the end, after which lines need no numbers."""
        return replace(
            self, start=start, line=self.line + (start < len(self.data) and self.count_lines(start))
        )

    def count_lines(self, stop: int) -> int:
        """The line breaks before that byte. numpy counts them several times as fast as `bytes.count`."""
        raw = np.frombuffer(self.data, np.uint8)[self.start : stop]
        parts = batches(len(raw), 1, CACHE_CELLS)
        return sum(int(np.count_nonzero(raw[part] == ord("\n"))) for part in parts)

    def chunks(self, size: int) -> Iterator[slice]:
        """Runs of whole lines, of about that many bytes."""
        start = self.start
        while start < len(self.data):
            stop = self.data.find(b"\n", start + size) + 1 or len(self.data)
            yield slice(start, stop)
            start = stop

    def error(self, line: int, message: str) -> SatisfitError:
        return SatisfitError(f"{self.source}, line {line}: {message}")

    def _stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return stream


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
