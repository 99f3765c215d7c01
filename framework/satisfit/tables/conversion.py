"""Tables as arrays and DataFrames, in the types that they came in."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats
from satisfit.data import amounts, dates
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.tables.columns.keys import DIGIT, with_fresh_keys
from satisfit.tables.columns.numbers import denoised
from satisfit.tables.dtypes import arrow_array, json_value, split_dtype
from satisfit.tables.frames import from_arrow_to, pandas_module
from satisfit.tables.sheet import distinct, transposed
from satisfit.tables.spelling import all_numbers, boolean_pair, number

Typed = tuple[NDArray[Any], Bools]
"""A column's values, and which of them are missing: blank or unknown. Those hold a filler."""


def with_keys(table: Table) -> Table:
    """Any unknown keys and free text filled in, in the same way each time."""
    return next(with_fresh_keys([table], np.random.default_rng(0), keep=True))


def number_texts(
    column: Column, numbers: Floats, unknown: str = "", quote: Callable[[list[str]], list[str]] = list
) -> NDArray[np.object_]:
    """The cells of a numeric column, as typed."""
    values, index = distinct(numbers if column.unit else denoised(numbers, column))
    known = np.isfinite(values)
    texts = np.where(np.isnan(values), unknown, column.blank).astype(object)
    if column.unit:
        texts[known] = dates.spelt(values[known], column.spelling, column.unit)
    else:
        texts[known] = amounts.spelt(values[known], column.spelling, column.spell)
    return np.array(quote(texts.tolist()), object)[index]


def to_array(table: Table) -> NDArray[Any]:
    """The rows as numbers if every column holds numbers or Booleans, else as objects.

    Among numbers a missing value is NaN, and among objects None.
    """
    columns = table.schema.columns
    if table.schema.discrete == columns and table.codes.min(initial=0) >= 0:
        spellings = {(column.kind, column.levels, column.dtype) for column in columns}
        if len(spellings) == 1:
            levels = plain(typed_levels(columns[0]))
            bits = levels.dtype != object and np.array_equal(levels, [0, 1])
            return table.codes.astype(levels.dtype) if bits else levels[table.codes]
    arrays = [plain(typed) for typed in typed_columns(with_keys(table))]
    types = {array.dtype for array in arrays}
    dtype = np.result_type(*types) if len(types) == 1 or all(t.kind in "biuf" for t in types) else object
    if len(types) > 1 and any(map(_too_long, arrays)) and np.dtype(dtype).kind == "f":
        dtype = object
    result = np.empty((len(arrays), len(table)), dtype)
    for row, array in zip(result, arrays, strict=True):
        row[:] = array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array
    return transposed(result)


def _too_long(array: NDArray[Any]) -> bool:
    """Whether floats would round these whole numbers."""
    return array.dtype.kind in "iu" and bool(np.abs(array.astype(float)).max(initial=0) >= 2**53)


def plain(typed: Typed) -> NDArray[Any]:
    """One array, with NaN, NaT or None for a missing value."""
    values, missing = typed
    if not missing.any():
        return values
    kind = values.dtype.kind
    values = values.astype(
        object if kind == "b" or _too_long(values) else float if kind in "iu" else values.dtype
    )
    values[missing] = None
    return values


def to_arrow(table: Table) -> Any:
    """The rows as an Arrow table."""
    import pyarrow

    columns = table.schema.columns
    arrays = map(_arrow_column, columns, typed_columns(table, native_dates=True))
    return pyarrow.Table.from_arrays(list(arrays), [column.name for column in columns])


def _arrow_column(column: Column, typed: Typed) -> Any:
    import pyarrow
    from pyarrow import compute

    array, holder = arrow_array(column, *typed), split_dtype(column.dtype)[0]
    if holder not in ("category", "ordered") or not column.discrete:
        return array.dictionary_encode() if holder == "category" else array
    known = arrow_array(column, *typed_texts(column, column.categories or column.levels)).drop_null()
    indices = compute.index_in(array, known).cast(np.min_scalar_type(-len(known) - 1).name)
    return pyarrow.DictionaryArray.from_arrays(indices, known, ordered=holder == "ordered")


def to_frame(table: Table, library: str = "") -> Any:
    """The rows as a DataFrame of this library, and by default of the one that they came from, or pandas."""
    if (library := library or table.schema.library) != "pandas":
        return from_arrow_to(library, to_arrow(with_keys(table)))
    pandas = pandas_module()
    schema = table.schema
    series = [_series(*pair) for pair in zip(schema.columns, typed_columns(with_keys(table)), strict=True)]
    labels = range(len(series)) if schema.frame and not schema.named else [c.name for c in schema.columns]
    return pandas.DataFrame(dict(zip(labels, series, strict=True)))


def _series(column: Column, typed: Typed) -> Any:
    import pandas

    (holder, dtype), (values, missing) = split_dtype(column.dtype), typed
    if holder == "arrow":
        return pandas.Series(pandas.arrays.ArrowExtensionArray(arrow_array(column, values, missing)))
    if holder == "object":
        cells = values.astype(object)
        if values.dtype.kind == "M" and dates.has_zone(column.spelling):
            cells[:] = [cell.replace(tzinfo=UTC) for cell in cells]
        return pandas.Series(np.where(missing, None, cells), dtype=object)  # type: ignore[call-overload]
    series = pandas.Series(plain(typed))
    if holder and column.discrete:
        known, gaps = typed_texts(column, column.categories or column.levels)
        return series.astype(pandas.CategoricalDtype(known[~gaps], ordered=holder == "ordered"))
    if values.dtype.kind == "M" and (zone := re.search(r", (.*)\]", dtype)):
        series = series.dt.tz_localize("UTC").dt.tz_convert(zone[1])
    elif (
        dtype[:1].isupper()
        or dtype.startswith(("boolean", "string", "period"))
        or (values.dtype == object and "time" in dtype)
    ):
        # A value that does not fit into Int8, say, keeps the wider type.
        with suppress(TypeError, ValueError):
            series = series.astype(dtype)
    return series.astype("category") if holder else series


def typed_columns(table: Table, native_dates: bool = False) -> Iterator[Typed]:
    """Each column, in the schema's order. Dates from a text file stay text, unless `native_dates`."""
    codes, numbers = iter(transposed(table.codes)), iter(table.numbers.T)
    for column in table.schema.columns:
        if column.numeric:
            yield _typed_numbers(column, next(numbers), native_dates)
        elif column.discrete:
            (levels, missing), index = typed_levels(column), next(codes)
            yield levels[index], missing[index] | (index < 0)
        else:
            yield typed_texts(column, table.texts.get(column.name, np.full(len(table), None)).tolist())


def python_rows(table: Table, spreadsheet: bool) -> Iterator[tuple[Any, ...]]:
    """The rows for JSON, or for a `spreadsheet`, which has dates without zones. A missing value is None."""
    columns = []
    for column, (values, missing) in zip(
        table.schema.columns, typed_columns(table, spreadsheet), strict=True
    ):
        name = split_dtype(column.dtype)[1]
        if column.unit and (not spreadsheet or dates.has_zone(column.spelling)):
            values = number_texts(column, table.cells(column.name))
        elif values.dtype.kind in "mM":
            values = (
                values.astype(f"{values.dtype.kind}8[us]") if spreadsheet else values / np.timedelta64(1, "s")
            )
        elif values.dtype.kind == "f" and values.itemsize < 8:
            values = values.astype(str).astype(float)
        cells = [None if gap else cell for cell, gap in zip(values.tolist(), missing.tolist(), strict=True)]
        if name == "json" and not spreadsheet:
            cells = [cell and json_value(cell) for cell in cells]
        elif name.startswith("decimal"):
            cells = [float(cell) if cell is not None and len(str(cell)) < 17 else cell for cell in cells]
        columns.append(cells)
    return zip(*columns, strict=True)


def typed_levels(column: Column) -> Typed:
    return typed_texts(column, column.levels)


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
    values = typed_texts(column, np.where(np.isfinite(each), number_texts(column, each), "").tolist())[0][
        index
    ]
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
                return _narrowed(
                    whole.astype(np.uint64 if whole.max(initial=0) >= 2**63 else np.int64), dtype
                ), missing
    if not name and column.values and column.kind != "boolean" and not amounts.symbol(column.spelling):
        values = each(column.number, float, 0)[0]
        return values.astype(
            np.int64
        ) if not column.precision and "." not in column.spelling else values, missing
    if all_numbers(filled) and filled:
        distinct = (
            column.discrete
            and len(set(map(number, filled))) == len(filled)
            and not amounts.are_versions(filled)
        )
        if (dtype and dtype.kind == "f") or (not name and distinct and max(map(len, filled)) < 20):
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
