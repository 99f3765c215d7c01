"""Large delimited files through pyarrow, on all cores. It gives up where a line is not one plain row."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, Literal

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.base.jobs import cores
from satisfit.base.text import loose
from satisfit.data import amounts, dates
from satisfit.data.schema import Column, Schema
from satisfit.tables.sheet import Cells, narrow
from satisfit.tables.sources.arrow import are_trimmed, arrow_numbers
from satisfit.tables.sources.text import HEAD_LINES, Block, Text
from satisfit.tables.spelling import all_numbers, clean

CHUNK_BYTES = 1 << 22
"""The text that one thread parses at once."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{3}|\.\d{6})?(Z|[+-]\d\d:?\d\d)?")


@dataclass(frozen=True)
class Plan:
    """How to read a column, judged by its first `texts`. Unless `merged`, equal values stay apart."""

    kind: Literal["words", "numbers", "moments"] = "words"
    merged: bool = True
    texts: tuple[str, ...] = ()

    @cached_property
    def spelling(self) -> str:
        return dates.spelling_of(self.texts, "ymd")

    def arrow_type(self) -> Any:
        import pyarrow

        if self.kind == "moments":
            unit = "us" if "%6f" in self.spelling else "ms" if "%3f" in self.spelling else "s"
            return pyarrow.timestamp(unit, "UTC" if dates.has_zone(self.spelling) else None)
        words = pyarrow.dictionary(pyarrow.int32(), pyarrow.string()) if self.merged else pyarrow.string()
        return pyarrow.float64() if self.kind == "numbers" else words


def plans_for(names: Sequence[str], sample: Sequence[Sequence[str]], schema: Schema | None) -> list[Plan]:
    """Merging equal values costs more than it saves where few are equal, and only inference needs it."""
    known = {} if schema is None else {loose(column.name): column for column in schema.columns}
    columns = (tuple(filter(None, (row[place].strip() for row in sample))) for place in range(len(names)))
    return [_plan(texts, known.get(loose(name))) for name, texts in zip(names, columns, strict=True)]


def _plan(texts: tuple[str, ...], column: Column | None) -> Plan:
    if len(set(texts)) <= 0.8 * max(len(texts), HEAD_LINES / 2) or (column and column.discrete):
        return Plan()
    if column and not column.numeric:
        return Plan(merged=False)
    if _are_numbers(texts):
        return Plan("numbers", column is None, texts)
    return Plan("moments", column is None, texts) if _are_moments(texts) else Plan()


def _are_numbers(texts: Sequence[str]) -> bool:
    """Plain ones, in which no dot could be a thousands separator."""
    dotted = [text for text in texts if "." in text]
    grouped = dotted and not any(math.isnan(amounts.parse(text, ",")[0]) for text in dotted)
    return all_numbers(texts) and not grouped


def _are_moments(texts: Sequence[str]) -> bool:
    """ISO timestamps that can be spelt again just as they are."""
    if not all(map(_ISO.fullmatch, texts)) or np.isnan(seconds := dates.seconds_of(texts, "ymd")).any():
        return False
    return dates.spelt(seconds, dates.spelling_of(texts, "ymd"), "second") == list(texts)


def read_arrow(text: Text, separator: str, plans: list[Plan]) -> tuple[Block | None, Text]:
    """The rows of the first chunks, as far as each line is one, and the text that is left."""
    import pyarrow

    chunks = list(text.chunks(CHUNK_BYTES))
    as_words = [plan if plan.kind == "words" else Plan() for plan in plans]
    # pyarrow and numpy release the interpreter's lock, so threads do here.
    with ThreadPoolExecutor(cores()) as pool:
        parts = list(takewhile(bool, pool.map(partial(_parsed, text.data, separator, plans), chunks)))
        # A footer is read more slowly. A word among numbers, higher up, leaves them all to be read as text.
        if parts and (len(parts) >= len(chunks) - 1 or plans == as_words):
            tables, filled = zip(*parts, strict=True)
            columns = list(pool.map(_cells, pyarrow.concat_tables(tables).columns, plans))
            # With one column or spaces between them, an empty cell may be a blank line or a run of spaces.
            spaced = separator == " " or len(plans) == 1
            sound = [cells for cells in columns if cells and not (spaced and cells.empty.any())]
            if len(sound) == len(columns):
                lines = np.flatnonzero(np.concatenate(filled)) + text.line
                return (sound, lines), text.from_byte(chunks[len(parts) - 1].stop)
    return (None, text) if plans == as_words else read_arrow(text, separator, as_words)


def _parsed(data: bytes, separator: str, plans: list[Plan], chunk: slice) -> tuple[Any, Bools] | None:
    """The Arrow table, and which lines are not blank."""
    import pyarrow
    from pyarrow import csv

    # pyarrow closes a quote that is open at the end. With a last line break in its cell, that is noticed.
    content = memoryview(data)[chunk] if data.endswith(b"\n", 0, chunk.stop) else data[chunk] + b"\n"
    types = {str(place): plan.arrow_type() for place, plan in enumerate(plans)}
    try:
        table = csv.read_csv(
            pyarrow.BufferReader(pyarrow.py_buffer(content)),
            csv.ReadOptions(column_names=list(types), block_size=len(content) + 1, use_threads=False),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=types, null_values=[""]),
        )
    except pyarrow.ArrowInvalid:
        return None
    raw = np.frombuffer(content, np.uint8)
    breaks = raw == ord("\n")
    if np.count_nonzero(breaks) == table.num_rows:
        return table, np.ones(table.num_rows, bool)
    ends = np.flatnonzero(breaks)
    filled = np.diff(ends, prepend=-1) - 1 > (raw[ends - 1] == ord("\r"))
    return (table, filled) if filled.sum() == table.num_rows else None


def _cells(column: Any, plan: Plan) -> Cells | None:
    """None if a number spells NaN or infinity, or has more digits than a float holds."""
    if plan.kind == "words":
        return _word_cells(column.unify_dictionaries().combine_chunks(), plan)
    if plan.kind == "moments":
        numbers = dates.seconds_at(arrow_numbers(column.combine_chunks()))
    else:
        numbers = arrow_numbers(column.combine_chunks())
        if np.count_nonzero(np.abs(numbers) < 2**53) + column.null_count < len(numbers):
            return None
    cells = Cells.of_numbers(numbers) if plan.merged else Cells(numbers, _each(len(numbers)))
    return replace(cells, typed=plan.texts, spelling=plan.spelling if plan.kind == "moments" else "")


def _each(rows: int) -> Any:
    return np.arange(rows, dtype=np.min_scalar_type(rows))


def _word_cells(array: Any, plan: Plan) -> Cells | None:
    """None if a cell spans lines, or has spaces before a quote, which pyarrow does not skip."""
    values = array.dictionary if plan.merged else array
    texts = values.to_pylist()
    index = narrow(arrow_numbers(array.indices), len(texts)) if plan.merged else _each(len(texts))
    if are_trimmed(values):
        return Cells(texts, index)
    if any("\n" in text or (text.startswith(" ") and text.lstrip().startswith('"')) for text in texts):
        return None
    return Cells.of(list(map(clean, texts)), index)
