"""Cutting rows into cells, by the fastest parser that fits. Each goes on where the one before gave up.

1. `grid`: cells of one character, such as bits.
2. `arrow`: large files with one row on each line.
3. `stdlib`: anything, and it names the line of a fault.
"""

from collections.abc import Iterator

from satisfit.data.schema import Schema
from satisfit.tables.limits import check_size
from satisfit.tables.sources.delimited.parsers.arrow import plans_for, read_arrow
from satisfit.tables.sources.delimited.parsers.grid import read_grid
from satisfit.tables.sources.delimited.parsers.stdlib import evened, head_records, records
from satisfit.tables.sources.text import Block, Record, Text, blocks

GRID_BYTES = 1 << 24
"""The text of one grid. Smaller ones leave each column in so many pieces that memory is not given back."""
GRID_WORDS = 4
"""So many different values of several letters, such as True and False, are each shortened to one byte."""
ARROW_CELLS = 1_000_000
"""Below this size, importing pyarrow costs more than it saves."""
FLOAT_COST = 15
"""Without pyarrow, a measurement takes as long as this many other cells."""


def parse(text: Text, separator: str, first: Record, schema: Schema | None = None) -> Iterator[Block]:
    """The rows of `text`, which must be as wide as `first`."""
    width, lines = len(first[1]), text.count_lines(len(text.data))
    # Up to half the lines may be blank, and the exact count is checked as the rows come.
    check_size(text.source, lines // 2, width)
    sample = [cells for _, cells in head_records(text, separator) if len(cells) == width]
    words = [word for word in set().union(*sample) if len(word) > 1]
    for chunk in text.chunks(GRID_BYTES) if len(words) <= GRID_WORDS else ():
        if (block := read_grid(text.data[chunk], separator, width, words)) is None:
            break
        yield block[0], block[1] + text.line
        text = text.from_byte(chunk.stop)
    plans = plans_for(first[1], sample, schema)
    cost = lines * (width + FLOAT_COST * sum(plan.kind != "words" for plan in plans))
    if cost > ARROW_CELLS and text.start < len(text.data):
        block, text = read_arrow(text, separator, plans)
        yield from [block] if block else ()
    yield from blocks(evened(text, records(text, separator), first), width)
