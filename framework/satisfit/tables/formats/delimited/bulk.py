"""Fast ways through large, regular files. Whatever is irregular is left to `records`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from satisfit.base.arrays import batches
from satisfit.data.schema import Schema
from satisfit.tables.formats.delimited.arrow import TYPED, plans_for, read_chunks
from satisfit.tables.formats.delimited.layout import head_records
from satisfit.tables.formats.records import Block, Record, blocks, evened, records
from satisfit.tables.formats.text import Text
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import CACHE_CELLS, byte_cells, transposed

CHUNK_BYTES = 1 << 22
"""The text that is parsed at once."""
ARROW_CELLS = 1_000_000
"""Below this size, importing pyarrow costs more than it saves."""
FLOAT_COST = 15
"""Without pyarrow, a measurement takes as long as this many other cells."""
GRID_WORDS = 4
"""So many different values of several letters, such as True and False, are each shortened to one byte."""

_PLAIN = re.compile(r"[\w.+?*-]+")


def body_blocks(text: Text, separator: str, first: Record, schema: Schema | None = None) -> Iterator[Block]:
    """The rows of `text`, which must be as wide as `first`."""
    data, width = text.data, len(first[1])
    lines = _count_lines(data, text.start, len(data))
    # Up to half the lines may be blank, and the exact count is checked as the rows come.
    check_size(text.source, lines // 2, width)
    sample = [cells for _, cells in head_records(text, separator) if len(cells) == width]
    words = [word for word in set().union(*sample) if len(word) > 1]

    def after(stop: int) -> Text:
        return replace(
            text, start=stop, line=text.line + _count_lines(data, text.start, stop) * (stop < len(data))
        )

    for chunk in _chunks(text):
        if (
            block := read_grid(data[chunk] if len(words) <= GRID_WORDS else b"", separator, width, words)
        ) is None:
            break
        yield block[0], block[1] + text.line
        text = after(chunk.stop)
    plans = plans_for(first[1], sample, schema)
    if lines * (width + FLOAT_COST * sum(plan.kind in TYPED for plan in plans)) > ARROW_CELLS:
        block, stop = read_chunks(data, list(_chunks(text)), separator, plans)
        if block is not None:
            yield block[0], block[1] + text.line
            text = after(stop)
    yield from blocks(evened(text, records(text, separator), first), width)


def _chunks(text: Text) -> Iterator[slice]:
    start = text.start
    while start < len(text.data):
        stop = text.data.find(b"\n", start + CHUNK_BYTES) + 1 or len(text.data)
        yield slice(start, stop)
        start = stop


def _count_lines(data: bytes, start: int, stop: int) -> int:
    raw = np.frombuffer(data, np.uint8)[start:stop]
    return sum(int(np.count_nonzero(raw[part] == ord("\n"))) for part in batches(len(raw), 1, CACHE_CELLS))


def read_grid(data: bytes, separator: str, width: int, words: Sequence[str] = ()) -> Block | None:
    """The rows, if every cell is one character or one of `words`, so that the bytes form a matrix.

    Lines are counted from 0.
    """
    if len(words) > GRID_WORDS or not all(map(_PLAIN.fullmatch, words)) or not data.isascii():
        return None
    spellings = dict(enumerate(sorted(words, key=len, reverse=True), start=128))
    for byte, word in spellings.items():
        data = data.replace(word.encode(), bytes([byte]))
    step, tail = 1 + len(separator), data[-1024:]
    size = len(data) - len(tail) + len(tail.rstrip(b"\r\n"))
    length = step * (width - 1) + 1
    end = b"\r\n" if data.startswith(b"\r", length) else b"\n"
    stride = length + len(end)
    rows, rest = divmod(size + len(end), stride)
    raw = np.frombuffer(data, np.uint8, size)
    if not size or rest or any((raw[length + at :: stride] != byte).any() for at, byte in enumerate(end)):
        return None
    lines = as_strided(raw, (rows, length), (stride, 1), writeable=False)
    if separator and (lines[:, 1::2] != ord(separator)).any():
        return None
    spell = [spellings.get(byte, chr(byte)) for byte in range(256)].__getitem__
    columns = [byte_cells(column, spell) for column in transposed(lines[:, ::step])]
    values = set().union(*(cells.texts for cells in columns))
    plain = all(_PLAIN.fullmatch(value) and not (separator and separator in value) for value in values)
    return (columns, np.arange(rows)) if plain else None
