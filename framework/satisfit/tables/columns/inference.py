"""The kind of each column: Boolean, categorical, numeric, a date, a key or free text."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from satisfit.data.schema import MOST_BITS, Column, Schema
from satisfit.tables.columns.keys import carried_column
from satisfit.tables.columns.labels import (
    KEY_NAME,
    category_column,
    identifies,
    is_named_so,
    numbers_the_rows,
)
from satisfit.tables.columns.numbers import date_column, number_column
from satisfit.tables.columns.quantities import MARKS, PLAIN, Conventions, read_as, settle
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.spelling import as_argument, boolean_pair, boolean_word, show, truth

Pair = tuple[str, str]


def infer_schema(
    sheet: Sheet,
    numeric: Collection[str],
    categorical: Collection[str],
    conventions: Conventions,
    only: Collection[str] | None,
) -> Schema:
    pairs = [
        boolean_pair(cells.values) if isinstance(cells.values, list) else None for cells in sheet.columns
    ]
    in_use = {
        pair
        for pair, cells in zip(pairs, sheet.columns, strict=True)
        if pair and pair[0] in map(boolean_word, cells.texts) and (_varies(cells) or pair[0] in ("0", "-1"))
    }
    columns = []
    for place, (name, cells, pair) in enumerate(zip(sheet.names, sheet.columns, pairs, strict=True)):
        if only is not None and name not in only:
            column = Column(name, "text", (), blanks=True)
            if identifies(sheet, name, cells):
                column = replace(carried_column(sheet, name, cells), blanks=True)
        elif name in categorical:
            column = category_column(sheet, name, cells, verbatim=True)
        elif name not in numeric and pair and (pair[0] not in ("f", "n") or pair in in_use):
            column = Column(name, "boolean", _spellings(sheet, cells, pair, in_use), cells.dtype)
        else:
            column = _column(
                sheet, name, cells, settle(sheet, place, conventions), name in numeric, only is None
            )
        columns.append(_in_declared_order(column, cells) if cells.categories and column.discrete else column)
    schema = Schema(tuple(columns), sheet.named, sheet.header, sheet.frame)
    if not schema.modelled and only is None:
        name = columns[0].name
        raise sheet.error(
            f"it holds only keys and free text, such as column {show(name)}, so there is no rule to learn. "
            f"If its values are categories, add --categorical {as_argument(name)}."
        )
    return schema


def _column(sheet: Sheet, name: str, cells: Cells, way: str | None, numeric: bool, keys: bool) -> Column:
    column = None
    if way not in (None, PLAIN, *MARKS):
        if not (KEY_NAME.fullmatch(name) and cells.sample[0].isdigit()):
            return date_column(sheet, name, cells, way)
        way = PLAIN
    if numeric or (way and not _are_codes(cells, way)):
        column = number_column(sheet, name, cells, way or PLAIN, numeric)
    if keys and way and column and not numeric and len(sheet.columns) > 1 and column.precision == 0:
        if name in sheet.nominal or cells.dtype.startswith("timedelta"):
            return column
        # Among numbers, `comments` is a count, but `phone` is no amount.
        named = KEY_NAME.fullmatch(name) or min(map(len, cells.sample)) >= 7
        if (named and is_named_so(name, cells.counts(sheet.weights)[~cells.empty])) or (
            not column.spelling and numbers_the_rows(cells, read_as(cells, way))
        ):
            return carried_column(sheet, name, cells)
        if column.numeric and KEY_NAME.fullmatch(name):
            column = None
    if column:
        return column
    declared = name in sheet.nominal and len(cells.values) <= MOST_BITS
    if keys and not declared and identifies(sheet, name, cells):
        return carried_column(sheet, name, cells)
    return category_column(sheet, name, cells, verbatim=declared)


def _are_codes(cells: Cells, way: str) -> bool:
    """Whether the values are whole numbers with more digits than a float holds."""
    long = np.flatnonzero(np.abs(read_as(cells, way)) >= 2**53)
    exact = isinstance(cells.values, list) and not cells.dtype.startswith("float")
    return exact and len(long) > 0 and all(text.lstrip("-").isdigit() for text in cells.sample)


def _in_declared_order(column: Column, cells: Cells) -> Column:
    if column.kind == "boolean" or column.values is not None:
        return replace(column, categories=cells.categories)
    places = {text: place for place, text in enumerate(cells.categories)}
    levels = sorted(column.levels, key=lambda level: places.get(level, -1))
    return replace(column, levels=tuple(levels), categories=cells.categories)


def _varies(cells: Cells) -> bool:
    return len(set(map(truth, cells.texts))) == 2


def _spellings(sheet: Sheet, cells: Cells, pair: Pair, in_use: set[Pair]) -> Pair:
    """The commonest spelling of false and of true. One that never occurs is modelled on the other."""
    texts = cells.texts
    if len(texts) > len(set(map(truth, texts))):
        texts = [text for _, text in sorted(zip(cells.counts(sheet.weights), texts, strict=True))]
    found = {truth(text): text for text in texts}
    if len(found) == 2:
        return found[0], found[1]
    ((value, text),) = found.items()
    if pair[1] == "1":
        signed = text[0] == "+" or (("-1", "1") in in_use and ("0", "1") not in in_use)
        other = ("-1" if signed else "0") if value else "1"
        other += text.lstrip("+-")[1:]
    else:
        other = pair[0] if value else pair[1]
        other = other.upper() if text.isupper() else other.title() if text.istitle() else other
    return (other, text) if value else (text, other)
