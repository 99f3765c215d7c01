"""A table's columns as arrays of the types that they came in."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, distinct, transposed
from satisfit.data import amounts, dates
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.tables.columns.numbers import denoised, number_texts
from satisfit.tables.frames import split_dtype
from satisfit.tables.made_up.shapes import DIGIT
from satisfit.tables.spelling import all_numbers, boolean_pair, number

Typed = tuple[NDArray[Any], Bools]
"""A column's values, and which of them are missing: blank or unknown. Those hold a filler."""


def plain(typed: Typed) -> NDArray[Any]:
    """One array, with NaN, NaT or None for a missing value."""
    values, missing = typed
    if not missing.any():
        return values
    kind = values.dtype.kind
    exact = kind == "b" or too_long_for_floats(values)
    values = values.astype(object if exact else float if kind in "iu" else values.dtype)
    values[missing] = None
    return values


def too_long_for_floats(array: NDArray[Any]) -> bool:
    """Whether floats would round these whole numbers."""
    return array.dtype.kind in "iu" and bool(np.abs(array.astype(float)).max(initial=0) >= 2**53)


def typed_columns(table: Table, native_dates: bool = False) -> Iterator[Typed]:
    """Each column, in the schema's order. Dates from a text file stay text, unless `native_dates`."""
    codes, numbers = iter(transposed(table.codes)), iter(table.numbers.T)
    for column in table.schema.columns:
        if column.numeric:
            yield _typed_numbers(column, next(numbers), native_dates)
        elif column.discrete:
            (levels, missing), index = typed_texts(column, column.levels), next(codes)
            yield levels[index], missing[index] | (index < 0)
        else:
            yield typed_texts(column, table.texts.get(column.name, np.full(len(table), None)).tolist())


def _typed_numbers(column: Column, numbers: Floats, native_dates: bool) -> Typed:
    name = split_dtype(column.dtype)[1]
    missing = ~np.isfinite(numbers)
    filled = np.where(missing, 0, numbers if column.unit else denoised(numbers, column))
    zoned = dates.has_zone(column.spelling)
    if column.unit and native_dates and not name and column.unit != "month":
        name = {"day": "date", "clock": "time"}.get(column.unit, "datetime64[us]")
    if column.unit and name.startswith("datetime64"):
        return dates.moments(filled, column.unit).astype(re.sub(r",.*", "]", name)), missing
    if column.unit and name == "date":
        return dates.moments(filled, column.unit).astype("M8[D]").astype(object), missing
    if column.unit and name == "time":
        zone = timezone(timedelta(seconds=dates.offset_of(column.spelling))) if zoned else None
        times = [at.time().replace(tzinfo=zone) for at in dates.moments(filled, column.unit).tolist()]
        return np.array(times, object), missing
    dtype = _number_type(name)
    if not column.unit and (dtype or not (name or amounts.symbol(column.spelling))):
        return _narrowed(filled.astype(np.int64) if column.kind == "integer" else filled, dtype), missing
    each, index = distinct(numbers)
    texts = np.where(np.isfinite(each), number_texts(column, each), "").tolist()
    values = typed_texts(column, texts)[0][index]
    spelt = (numbers == BLANK) & (name.startswith("str") and column.blank != "")
    values[spelt] = column.blank if spelt.any() else values[spelt]
    return values, missing & ~spelt


def _narrowed(values: NDArray[Any], dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """In the column's own type, if they fit into it."""
    if dtype is None or (dtype.kind in "iu" and not np.array_equal(values.astype(dtype), values)):
        return values
    return values.astype(dtype)


def typed_texts(column: Column, texts: Sequence[str | None]) -> Typed:
    """Cells in the column's type. From a text file, numbers become numbers, and true and false `bool`."""
    name = split_dtype(column.dtype)[1]
    dtype, missing = _number_type(name), np.array([not text for text in texts], bool)
    filled = [text for text in texts if text]

    def each(convert: Callable[[str], Any], kind: Any = object, filler: Any = None) -> Typed:
        return np.array([convert(text) if text else filler for text in texts], kind), missing

    truths = boolean_pair(filled) == ("false", "true") or not filled
    if truths and (dtype == np.bool_ or (not name and column.discrete and filled)):
        return each(lambda text: text.lower() == "true", bool, False)
    counts = column.spelling == DIGIT or not (column.spelling or column.kind == "text")
    if (dtype and dtype.kind != "f") or (not name and counts and (filled or column.kind == "key")):
        with suppress(ValueError, OverflowError):
            if all_numbers(filled):
                whole = each(int, object, 0)[0]
                whole = whole.astype(np.uint64 if whole.max(initial=0) >= 2**63 else np.int64)
                return _narrowed(whole, dtype), missing
    if not name and column.values and column.kind != "boolean" and not amounts.symbol(column.spelling):
        return each(column.number, float if column.precision or "." in column.spelling else np.int64, 0)
    if all_numbers(filled) and filled:
        apart = column.discrete and len(set(map(number, filled))) == len(filled)
        quantities = not name and apart and max(map(len, filled)) < 20 and not amounts.are_versions(filled)
        if quantities or (dtype and dtype.kind == "f"):
            return each(number, dtype or float, 0)
        if name.startswith("timedelta64"):
            return np.round(each(number, float, 0)[0] * 1e6).astype("m8[us]").astype(name), missing
    with suppress(ValueError, ArithmeticError):
        if name.startswith("decimal") or name == "uuid":
            return each(UUID if name == "uuid" else Decimal)
    if name.startswith("str") and column.blank and column.discrete:
        return np.array([text or column.blank for text in texts], object), np.zeros(len(texts), bool)
    return np.where(missing, None, np.array(texts, object)), missing  # type: ignore[call-overload]


def _number_type(name: str) -> np.dtype[Any] | None:
    """The numpy type behind a dtype of numbers or Booleans, such as `Int64`."""
    return _NUMBER_TYPES.get(name.lower().removesuffix("[pyarrow]"))


_NUMBER_TYPES: dict[str, np.dtype[Any]] = {np.dtype(code).name: np.dtype(code) for code in "?bhiqBHIQefd"}
_NUMBER_TYPES |= {"boolean": np.dtype(bool), "double": np.dtype("d"), "float": np.dtype("f")}


def json_value(text: str) -> Any:
    """What a cell of the type `json` holds. A placeholder is a string."""
    with suppress(ValueError):
        return json.loads(text)
    return text
