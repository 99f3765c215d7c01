"""Text whose cells are all one byte long, such as bits, is a matrix as it stands."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from satisfit.base.arrays import transposed
from satisfit.tables.sheet import byte_cells
from satisfit.tables.sources.text import Block

_PLAIN = re.compile(r"[\w.+?*-]+")


def read_grid(data: bytes, separator: str, width: int, words: Sequence[str] = ()) -> Block | None:
    """The rows, if every cell is one character or one of `words`, so that the bytes form a matrix.

    Lines are counted from 0.
    """
    if not all(map(_PLAIN.fullmatch, words)) or not data.isascii():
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
