"""Large delimited files through pyarrow, on all cores. It must agree with `records`, or give up."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, Literal

import numpy as np

from satisfit.base.arrays import Ints
from satisfit.base.jobs import cores
from satisfit.data import amounts, dates
from satisfit.data.schema import Schema
from satisfit.tables.dtypes import are_trimmed, arrow_numbers
from satisfit.tables.formats.records import Block
from satisfit.tables.formats.text import HEAD_LINES
from satisfit.tables.sheet import Cells, narrow
from satisfit.tables.spelling import all_numbers, clean, loose

TYPED = ("numbers", "moments")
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
    plans = []
    for place, name in enumerate(names):
        texts = tuple(filter(None, (row[place].strip() for row in sample)))
        column = known.get(loose(name))
        if len(set(texts)) <= 0.8 * max(len(texts), HEAD_LINES / 2) or (column and column.discrete):
            plans.append(Plan())
        elif column and not column.numeric:
            plans.append(Plan(merged=False))
        elif _are_numbers(texts) or _are_moments(texts):
            plans.append(Plan("numbers" if _are_numbers(texts) else "moments", column is None, texts))
        else:
            plans.append(Plan())
    return plans


def _are_numbers(texts: Sequence[str]) -> bool:
    """Plain ones, in which no dot could be a thousands separator."""
    dotted = [text for text in texts if "." in text]
    return all_numbers(texts) and not (
        dotted and not any(math.isnan(amounts.parse(t, ",")[0]) for t in dotted)
    )


def _are_moments(texts: Sequence[str]) -> bool:
    """ISO timestamps that can be spelt again just as they are."""
    if (
        not all(_ISO.fullmatch(text) for text in texts)
        or np.isnan(seconds := dates.seconds_of(texts, "ymd")).any()
    ):
        return False
    return dates.spelt(seconds, dates.spelling_of(texts, "ymd"), "second") == list(texts)


def read_chunks(
    data: bytes, chunks: list[slice], separator: str, plans: list[Plan]
) -> tuple[Block | None, int]:
    """The rows of the first chunks, as far as each line is one, and where those end. Lines count from 0."""
    import pyarrow

    # pyarrow and numpy release the interpreter's lock, so threads do here.
    with ThreadPoolExecutor(cores()) as pool:
        parts = list(takewhile(bool, pool.map(partial(_parsed, data, separator, plans), chunks)))
        # A footer is read more slowly. A word among numbers, higher up, leaves them all to be read as text.
        if len(parts) >= len(chunks) - 1 or all(plan.kind == "words" for plan in plans):
            if not parts:
                return None, 0
            tables, lines, counts = zip(*parts, strict=True)
            spaced = separator == " " or len(plans) == 1
            columns = list(pool.map(_cells, pyarrow.concat_tables(tables).columns, plans))
            # With one column or spaces between them, an empty cell may be a blank line or a run of spaces.
            failed = [cells is None or (spaced and cells.empty.any()) for cells in columns]
            if not any(failed):
                starts = np.cumsum([0, *counts[:-1]])
                numbers = np.concatenate([own + start for own, start in zip(lines, starts, strict=True)])
                return (list(filter(None, columns)), numbers), chunks[len(parts) - 1].stop
            if all(plan.kind == "words" for plan in plans):
                return None, 0
    return read_chunks(data, chunks, separator, [plan if plan.kind == "words" else Plan() for plan in plans])


def _parsed(data: bytes, separator: str, plans: list[Plan], chunk: slice) -> Any:
    """The table, the lines of its rows and the number of lines; or None."""
    import pyarrow
    from pyarrow import csv

    content = memoryview(data)[chunk]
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
    count = np.count_nonzero(raw == ord("\n")) + (raw[-1] != ord("\n"))
    lines = np.arange(count) if count == table.num_rows else _filled_lines(raw)
    # A quote that is still open at the end has taken the last line break into its cell.
    last = table.column(len(plans) - 1)[-1].as_py() if table.num_rows else None
    whole = len(lines) == table.num_rows and not (isinstance(last, str) and "\n" in last)
    return (table, lines, count) if whole else None


def _filled_lines(raw: Any) -> Ints:
    """Which lines are not blank, counted from 0."""
    ends = np.flatnonzero(raw == ord("\n"))
    if raw[-1] != ord("\n"):
        ends = np.append(ends, len(raw))
    lengths = np.diff(ends, prepend=-1) - 1
    return np.flatnonzero(lengths > (raw[ends - 1] == ord("\r")))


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
