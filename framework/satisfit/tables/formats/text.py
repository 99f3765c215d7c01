"""The bytes of a text file, from some line on."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from satisfit.base.errors import SatisfitError

HEAD_LINES = 60
"""The lines by which a format and a separator are recognised."""
NAME_THE_ENCODING = "Name its encoding, as in --encoding cp1252 or --encoding utf-16"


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

    def error(self, line: int, message: str) -> SatisfitError:
        return SatisfitError(f"{self.source}, line {line}: {message}")

    def _stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return stream
