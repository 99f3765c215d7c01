"""One string of zeros and ones per line."""

from collections.abc import Iterable

import numpy as np

from satisfit.base.text import show
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Sheet, bit_columns
from satisfit.tables.sources.delimited.parsers.grid import read_grid
from satisfit.tables.sources.text import Block, Text


def holds_bit_strings(text: Text) -> bool:
    """Whether the first line and most others are such strings. A column of 1, 10 and 100 is not."""
    head = text.head("#")
    strings = [line for line in head if len(line) > 1 and not line.strip("01")]
    if not strings or strings[0] != head[0] or 2 * len(strings) <= len(head):
        return False
    return any(line[0] == "0" for line in strings) or len(set(map(len, head))) == 1 or len(head[0]) > 6


def read_bit_strings(text: Text) -> Sheet:
    line, first = next(text.filled_lines("#"))
    body = text.data[text.from_line(line).start :]
    check_size(text.source, len(body) // (len(first) + 2), len(first))
    grid = read_grid(body, "", len(first))
    if grid and all(set(cells.texts) <= {"0", "1"} for cells in grid[0]):
        return Sheet.of(text.source, None, grid[0], grid[1] + line)
    return Sheet.of(text.source, None, *bit_block(text, text.filled_lines("#"), "01"))


def bit_block(text: Text, strings: Iterable[tuple[int, str]], alphabet: str) -> Block:
    """The columns of equally long strings. A third character of the alphabet is an empty cell."""
    codes = bytes.maketrans(alphabet.encode(), bytes(range(len(alphabet))))
    bits, width = bytearray(), 0
    lines: list[int] = []
    for line, string in strings:
        width = width or len(string)
        if stray := string.strip(alphabet):
            raise text.error(line, f"{show(stray[0])} in a bit string. Use only {' or '.join(alphabet)}.")
        if len(string) != width:
            raise text.error(
                line,
                f"{len(string):,} bits, but line {lines[0]} has {width:,}. Make them equally long; "
                "a spreadsheet may have removed leading zeros.",
            )
        bits += string.encode().translate(codes)
        lines.append(line)
        check_size(text.source, len(lines), width)
    return bit_columns(np.frombuffer(bits, np.uint8).reshape(len(lines), width)), np.array(lines, np.int64)
