"""Keys and text, which no learner sees. A model keeps what it needs to make up more, and no private cell."""

import re
import string
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Ints
from satisfit.data.schema import Column
from satisfit.tables.columns.links import share_determined
from satisfit.tables.columns.quantities import numbers_like
from satisfit.tables.made_up.bloom_filter import filter_of
from satisfit.tables.made_up.shapes import DIGIT, KEYS_EACH, Beside, shapes_of
from satisfit.tables.sheet import Cells, Sheet

_SAMPLED_KEYS = 1_000
"""The keys from which shapes are learned."""
_SERIAL_SPAN = 20
"""Keys that use one number in so many of their range count up, and new ones follow the last."""
_MOST_FOLLOWED = 3
"""The coarser columns that a thing is drawn beside: a postcode's city, state and country."""
_FOLLOWED = 0.7
"""The share of rows in which one of the two must fix the other. Higher, namesakes part cities from states."""


def carried_column(sheet: Sheet, name: str, cells: Cells, key: bool) -> Column:
    """A key or a text, with its blanks and repeats."""
    counts = cells.counts(sheet.weights)
    filled = counts[~cells.empty]
    return Column(
        name,
        "key" if key else "text",
        (),
        cells.dtype,
        blanks=bool(cells.empty.any()),
        blank_share=round(float(1 - filled.sum() / counts.sum()), 4) + 0.0,
        repeats=round(float(filled.mean()), 4) if len(filled) else 1.0,
    )


def with_shape(column: Column, cells: Cells, others: dict[Column, Cells], drawn_by_kind: bool) -> Column:
    """With what it takes to draw new cells. A key that has no shape is a text. `others` are the modelled."""
    if column.kind == "text" and not drawn_by_kind:
        return column
    floats = "float" in cells.dtype.lower()
    texts = [text.removesuffix(".0") for text in cells.texts] if floats else cells.texts
    keys = list(filter(None, texts))
    column = replace(column, spelling=_spelling(keys))
    if drawn_by_kind:
        return replace(column, taken=filter_of(keys))
    places = np.flatnonzero(~cells.empty)[:: len(keys) // _SAMPLED_KEYS + 1]
    rows = np.zeros(len(texts), np.int64)
    rows[cells.index] = np.arange(len(cells.index))
    shapes = shapes_of([texts[at] for at in places], _beside(others, rows[places]))
    dated = any("date" in part for shape in shapes for part in shape["parts"])
    if not dated and (counter := _counter(keys)):
        return replace(column, spelling=counter[0], fresh=(counter[1], 1, 0))
    return replace(column, shapes=shapes, taken=filter_of(keys)) if shapes else replace(column, kind="text")


def _spelling(texts: list[str]) -> str:
    """Digits alone come back as integers, unless a zero leads."""
    return DIGIT * all(text.isdigit() and text[0] != "0" for text in texts if text)


def _beside(others: dict[Column, Cells], rows: Ints) -> Beside:
    dated = [own for own in others if own.unit not in ("", "clock") and not own.private]
    labelled = [own for own in others if own.discrete and 1 < len(own.levels) <= len(rows) / KEYS_EACH]
    return Beside(
        {own.name: _texts(others[own], rows) for own in labelled},
        {own: numbers_like(others[own], own)[others[own].index[rows]] for own in dated},
    )


def _texts(cells: Cells, rows: Ints | slice = slice(None)) -> NDArray[np.object_]:
    return np.array(cells.texts, object)[cells.index[rows]]


def _counter(keys: list[str]) -> tuple[str, int] | None:
    """The spelling of serial numbers between texts that all share, and a round number after the last."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(min(keys), max(keys), strict=False))
    prefix = "".join(letter for letter, _ in shared).rstrip(string.digits)
    suffix = re.split("[0-9]", keys[0])[-1]
    middles = [text[len(prefix) :].removesuffix(suffix) for text in keys] if prefix or suffix else keys
    digits, lengths = "".join(middles), set(map(len, middles))
    if not (digits.isdigit() and digits.isascii() and all(lengths)) or max(lengths) > 40:
        return None
    numbers = list(map(int, middles))
    low, high = min(numbers), max(numbers)
    if high - low > _SERIAL_SPAN * len(keys):
        return None
    width = min(lengths) if min(middles).startswith("0") else 1
    grain = 10 ** max(0, len(str(high - low)) - 3)
    start = (high // grain + 1) * grain
    # The keys of an integer type must stay within it.
    if any(high < limit < start + 2**32 for limit in (2**63, 2**64)):
        start = (low >> 32) - 1 << 32
    before, after = (re.sub(r"[\[\\]", r"\\\g<0>", text) for text in (prefix, suffix))
    return before + DIGIT * width + after, start


def with_pool(column: Column, cells: Cells, related: dict[Column, Cells]) -> Column:
    """Things that hardly recur are drawn as they are, beside the cells of `related` columns that they had.

    So a city keeps its country, but stands beside nothing else of its row.
    """
    by = [
        own
        for own, other in related.items()
        if (own.discrete or len(other.values) < len(cells.values))
        and max(share_determined(cells, other), share_determined(other, cells)) > _FOLLOWED
    ]
    by = sorted(by, key=lambda own: (not own.discrete, len(related[own].values)))[:_MOST_FOLLOWED]
    seen = Counter(zip(*(_texts(related[own]) for own in by), _texts(cells), strict=True))
    part = {"by": [own.name for own in by], "choices": [[*own, rows] for own, rows in sorted(seen.items())]}
    shapes = [{"weight": 1, "parts": [part]}]
    return replace(column, kind="text", spelling=_spelling(cells.texts), blank_share=0.0, shapes=shapes)
