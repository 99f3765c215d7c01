"""Cells from Python values, arrays and lists of rows."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, compress, islice
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats, distinct, transposed
from satisfit.base.errors import SatisfitError
from satisfit.data import dates
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells, Sheet, byte_cells, narrow
from satisfit.tables.spelling import spell

MANY_NUMBERS = 1000
"""More different numbers than this are held as floats, and not spelt out."""

_OBJECTS = {
    datetime: "datetime64[us]",
    date: "date",
    time: "time",
    timedelta: "timedelta64[us]",
    Decimal: "decimal",
    UUID: "uuid",
    dict: "json",
    list: "json",
}


def numbered(source: str, names: Sequence[str] | None, columns: list[Cells], frame: bool = False) -> Sheet:
    """A sheet whose rows are known by their numbers."""
    rows = len(columns[0].index) if columns else 0
    sheet = Sheet.of(source, names, columns, np.arange(1, rows + 1), frame=frame, unit="row")
    return replace(sheet, nominal=frozenset(compress(sheet.names, (cells.categories for cells in columns))))


def text_of(value: object) -> str:
    """A Python value as a cell. None, NaN and pandas' NA are empty."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating) and math.isnan(value):
        return ""
    if isinstance(value, timedelta):
        return spell(value.total_seconds())
    if isinstance(value, Decimal):
        return "" if value.is_nan() else f"{value:f}"
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return (value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)).strip()


def from_array(source: str, array: NDArray[Any]) -> Sheet:
    names = array.dtype.names
    if array.ndim != (1 if names else 2):
        raise SatisfitError(
            f"{source}: its shape is {array.shape}, but rows by columns are needed. One row is [[0, 1, 1]]."
        )
    check_size(source, len(array), len(names) if names else array.shape[1])
    columns = [array[name] for name in names] if names else transposed(array)
    return numbered(source, names, [array_cells(column) for column in columns])


def array_cells(column: NDArray[Any]) -> Cells:
    """The cells of a one-dimensional array."""
    kind, dtype = column.dtype.kind, column.dtype.name
    if kind == "M":
        return moment_cells(column, dtype)
    if kind == "m":
        return replace(array_cells(column / np.timedelta64(1, "s")), dtype=dtype)
    if kind not in "biuf":
        return object_cells(column.tolist()) if kind == "O" else _distinct_cells(column, "str")
    if kind == "b":
        return byte_cells(column.astype(np.uint8), lambda code: str(bool(code)), dtype)
    if len(column) and (low := column.min().item()) >= -128 and column.max().item() < 128:
        small = column.astype(np.int8)
        if kind != "f" or (small == column).all():
            codes = small.view(np.uint8) - np.uint8(int(low) % 256)
            return byte_cells(codes, lambda code: str(low + code), dtype)
    return _distinct_cells(column, dtype)


def _distinct_cells(column: NDArray[Any], dtype: str) -> Cells:
    values, index = distinct(column)
    kind, many = column.dtype.kind, len(values) > MANY_NUMBERS
    if many and (kind == "f" or (kind in "iu" and -(2**53) < values[0] < values[-1] < 2**53)):
        return Cells(_as_printed(values), narrow(index, len(values)), dtype)
    return Cells.of([text_of(value) for value in values], index, dtype)


def _as_printed(values: NDArray[Any]) -> Floats:
    """Doubles. A float32 of 0.1 becomes 0.1, and so does any other that seven digits name."""
    wide = values.astype(np.float64)
    if values.dtype.kind != "f" or values.itemsize > 4:
        return wide
    with np.errstate(all="ignore"):
        for digits in range(9, -1, -1):
            short = np.round(values.astype(np.float64), digits)
            wide = np.where(short.astype(values.dtype) == values, short, wide)
    return wide


def moment_cells(column: NDArray[Any], dtype: str) -> Cells:
    """As ISO text that is no longer than the values need. With a zone in `dtype`, they are in UTC."""
    ticks, index = distinct(column.view(np.int64))
    values = ticks.view(column.dtype)
    known = values[~np.isnat(values)]
    units = ("s", "ms") if "," in dtype else ("D", "s", "ms")
    unit = next((unit for unit in units if (known.astype(f"M8[{unit}]") == known).all()), "us")
    spelling = dates.ISO["day" if unit == "D" else "second"] + {"ms": ".%3f", "us": ".%6f"}.get(unit, "")
    spelling += "Z" * ("," in dtype)
    cells = Cells(dates.seconds_at(values), narrow(index, len(values)), dtype, spelling=spelling)
    return cells if len(values) > MANY_NUMBERS else Cells.of(cells.texts, index, dtype)


def object_cells(values: Sequence[object]) -> Cells:
    """Python values, with the type that holds them all."""
    types = set(map(type, values))
    if types in ({bool}, {int}, {float}) and (array := np.array(values)).dtype == np.result_type(*types):
        return array_cells(array)
    if len(types - {NoneType}) == 1 and types <= {NoneType, str, bool, int, float, date}:
        cells = Cells.of_texts(values).respelt(text_of)  # type: ignore[arg-type]
        return replace(cells, dtype=dtype_of(types - {NoneType}))
    texts = list(map(text_of, values))
    dtype = dtype_of(set(map(type, values if types <= {bool, int, float} else compress(values, texts))))
    if dtype.startswith("datetime") and any(getattr(value, "tzinfo", None) for value in values):
        dtype = "datetime64[us, UTC]"
    return Cells.of_texts(texts, dtype)


def dtype_of(types: set[type]) -> str:
    if types and all(issubclass(kind, int | float | np.number | np.bool_) for kind in types):
        return np.result_type(*types).name
    names = {
        next((name for base, name in _OBJECTS.items() if issubclass(kind, base)), "str") for kind in types
    }
    return names.pop() if len(names) == 1 else "str"


def from_rows(source: str, rows: Iterable[Any]) -> Sheet:
    """Lists of cells, or mappings from names to cells."""
    columns: dict[object, list[object]] = {}
    named, count = None, 0
    while batch := list(islice(rows := iter(rows), 10_000)):
        named = isinstance(batch[0], Mapping) if named is None else named
        for place, row in enumerate(batch, count + 1):
            if (
                isinstance(row, str | bytes)
                or not isinstance(row, Sized)
                or isinstance(row, Mapping) != named
            ):
                raise SatisfitError(
                    f"{source}, row {place}: not a record or a list of cells. One row is [[0, 1, 1]]."
                )
            if not named and len(row) != (width := len(columns or batch[0])):
                raise SatisfitError(
                    f"{source}, row {place}: {len(row)} cells, but row 1 has {width}. Pad it with None."
                )
        keys = dict.fromkeys(chain(columns, *batch)) if named else range(len(batch[0]))
        check_size(source, count + len(batch), len(keys))
        parts = ([row.get(key) for row in batch] for key in keys) if named else zip(*batch, strict=True)
        for key, part in zip(keys, parts, strict=True):
            if key not in columns:
                columns[key] = [None] * count
            columns[key] += part
        count += len(batch)
    names = [str(key) for key in columns] if named else None
    return numbered(source, names, [object_cells(columns.pop(key)) for key in list(columns)])


def factorized_cells(array: Any) -> Cells:
    """The cells of a pandas array or Series."""
    index, values = array.factorize(use_na_sentinel=False)
    cells = object_cells(values.tolist())
    return replace(cells, index=cells.index[index])
