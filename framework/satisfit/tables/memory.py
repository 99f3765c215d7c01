"""Sheets from arrays, lists of rows, DataFrames and tables."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from itertools import chain, compress, islice
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats
from satisfit.base.errors import SatisfitError
from satisfit.base.jobs import cores
from satisfit.data import dates
from satisfit.data.table import Table
from satisfit.tables.conversion import number_texts
from satisfit.tables.dtypes import NULLABLE, are_trimmed, arrow_name, arrow_numbers
from satisfit.tables.frames import as_arrow, pandas_module
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells, Sheet, byte_cells, distinct, narrow, transposed
from satisfit.tables.spelling import UNKNOWN, show, spell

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


def sheet_of(data: Any, partial: bool = False) -> Sheet:
    """Unless rows may be `partial`, a table's unknown cells become blanks."""
    if isinstance(data, Table):
        return _from_table(data, UNKNOWN if partial else "")
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return replace(_from_frame(pandas.DataFrame(data)), content=data)
    if (found := as_arrow(data)) is not None:
        return replace(from_arrow("the DataFrame", found[0]), frame=True, library=found[1], content=found[0])
    if hasattr(data, "toarray"):
        check_size("the matrix", data.shape[0], data.shape[-1])
        data = data.toarray()
    if hasattr(data, "__array__"):
        return replace(from_array("the array", np.asarray(data)), content=np.asarray(data))
    if not isinstance(data, Iterable) or isinstance(data, Mapping | bytes):
        raise SatisfitError(
            f"cannot read rows from a {type(data).__name__}. "
            "Give a path, an array, a list of rows or a DataFrame."
        )
    return replace(from_rows("the rows", data), content=data if isinstance(data, Sequence) else None)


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
        return _moment_cells(column, dtype)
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
    kind = column.dtype.kind
    if len(values) > MANY_NUMBERS and (
        kind == "f" or (kind in "iu" and -(2**53) < values[0] < values[-1] < 2**53)
    ):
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


def _moment_cells(column: NDArray[Any], dtype: str) -> Cells:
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


def from_arrow(source: str, table: Any) -> Sheet:
    """An index that pandas stored without a name is left out, as it is from a DataFrame."""
    import pyarrow

    check_size(source, table.num_rows, table.num_columns)
    own = {}
    with suppress(TypeError, KeyError, ValueError):
        own = {
            each["field_name"]: str(each["numpy_type"]) for each in table.schema.pandas_metadata["columns"]
        }

    def cells_of(place: int) -> Cells:
        field, array = table.field(place), table.column(place)
        if pyarrow.types.is_nested(field.type):
            raise SatisfitError(f"{source}: column {show(field.name)} is nested. Give each cell one value.")
        try:
            cells = _period_cells(field, array) or arrow_cells(array)
        except pyarrow.ArrowNotImplementedError:
            raise SatisfitError(
                f"{source}: column {show(field.name)} has the type {field.type}. Make it text or numbers."
            ) from None
        dtype = own.get(field.name, "")
        return replace(cells, dtype=dtype) if dtype.startswith(NULLABLE) else cells

    names = {at: name for at, name in enumerate(table.column_names) if not name.startswith("__index_level_")}
    with ThreadPoolExecutor(cores()) as pool:
        return numbered(source, list(names.values()), list(pool.map(cells_of, names)))


def _period_cells(field: Any, array: Any) -> Cells | None:
    """pandas stores a Period as its ordinal, and its length in the field's metadata."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", "") == "pandas.period":
        length = field.type.freq
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        length = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return None
    return _series_cells(pandas_module().Series(pandas_module().PeriodDtype(length).__from_arrow__(array)))


def arrow_cells(array: Any) -> Cells:
    """The cells of a chunked Arrow array."""
    import pyarrow
    from pyarrow import types

    array = array.unify_dictionaries().combine_chunks()
    if types.is_dictionary(array.type):
        cells = arrow_cells(pyarrow.chunked_array([array.dictionary_decode()]))
        holder = "ordered" if array.type.ordered else "category"
        categories = tuple(map(text_of, array.dictionary.to_pylist()))
        return replace(cells, dtype=f"{holder}:{cells.dtype}", categories=categories)
    name = arrow_name(array.type)
    if types.is_null(array.type) or not len(array):
        return object_cells([None] * len(array))
    if name.startswith(("datetime64", "timedelta64")):
        ticks = arrow_numbers(array)
        return _moment_cells(ticks, name) if ticks.dtype.kind == "M" else array_cells(ticks)
    if types.is_floating(array.type) or (name.startswith(("int", "uint", "bool")) and not array.null_count):
        return array_cells(arrow_numbers(array))
    if name.startswith(("decimal32", "decimal64")):
        array = array.cast(pyarrow.decimal128(array.type.precision, array.type.scale))
    if str(array.type).endswith("_view"):
        array = array.cast(f"large_{str(array.type).removesuffix('_view')}")
    array = getattr(array, "storage", array).dictionary_encode(null_encoding="encode")
    values = array.dictionary.to_pylist()
    if str(array.type.value_type).endswith("string") and are_trimmed(array.dictionary):
        texts = [value or "" for value in values] if array.dictionary.null_count else values
        if texts is values or texts.count("") == 1:
            return Cells(texts, narrow(arrow_numbers(array.indices), len(texts)), name)
    values = [value and UUID(bytes=value) for value in values] if name == "uuid" else values
    return Cells.of(list(map(text_of, values)), arrow_numbers(array.indices), name)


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
                or isinstance(row, Mapping) != named
                or not hasattr(row, "__len__")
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


def _from_frame(frame: Any) -> Sheet:
    source = "the DataFrame"
    check_size(source, *frame.shape)
    labels = list(frame.columns)
    names = None if labels == list(range(len(labels))) else [str(label) for label in labels]
    return numbered(source, names, [_series_cells(series) for _, series in frame.items()], frame=True)


def _series_cells(series: Any) -> Cells:
    """`object` and `category` say nothing of their values, so their type follows: `category:int64`."""
    dtype = str(series.dtype)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufmM":
        return array_cells(series.to_numpy())
    if type(series.dtype).__name__ == "ArrowDtype":
        cells = arrow_cells(series.array.__arrow_array__())
        return cells if cells.categories else replace(cells, dtype=f"arrow:{cells.dtype}")
    if dtype.startswith("datetime64"):
        dtype = f"datetime64[{series.dt.unit}, {_zone_name(series.dt.tz)}]"
        return _moment_cells(series.dt.tz_convert(None).to_numpy(), dtype)
    if dtype.startswith("Float"):
        return replace(array_cells(series.to_numpy(dtype.lower(), na_value=np.nan)), dtype=dtype)
    if dtype == "object":
        cells = object_cells(series.tolist())
        return replace(cells, dtype=f"object:{cells.dtype}")
    index, values = series.astype(object if dtype == "category" else series.dtype).factorize(
        use_na_sentinel=False
    )
    cells = object_cells(values.tolist())
    cells = replace(cells, index=cells.index[index])
    if dtype != "category":
        return replace(cells, dtype=dtype)
    holder, categories = "ordered" if series.cat.ordered else "category", series.cat.categories.tolist()
    return replace(cells, dtype=f"{holder}:{cells.dtype}", categories=tuple(map(text_of, categories)))


def _zone_name(zone: tzinfo) -> str:
    """A name that pandas and Arrow both take, whichever library made the zone."""
    import pyarrow

    with suppress(pyarrow.ArrowException, TypeError, AttributeError, LookupError, ValueError):
        name = pyarrow.timestamp("s", zone).tz
        pandas_module().Timestamp(0, tz=name)
        return name
    return "UTC"


def _from_table(table: Table, unknown: str) -> Sheet:
    schema, codes, numbers = table.schema, iter(transposed(table.codes)), iter(table.numbers.T)
    columns = []
    for column in schema.columns:
        mark = unknown * 2 if column.holds_blanks else ""
        if column.discrete:
            cells = Cells.of([mark, *column.levels], next(codes) + 1).pruned()
        elif not column.numeric:
            texts = table.texts.get(column.name, np.full(len(table), None)).tolist()
            cells = Cells.of_texts([mark if text is None else text for text in texts])
        elif np.isfinite(values := next(numbers)).all() and not (column.spelling or column.unit):
            cells = Cells.of_numbers(values)
        else:
            cells = Cells.of_texts(number_texts(column, values, mark).tolist())
        columns.append(replace(cells, dtype=column.dtype, categories=column.categories))
    sheet = numbered("the table", [column.name for column in schema.columns], columns, schema.frame)
    lines = sheet.lines if table.lines is None else table.lines
    nominal = frozenset(column.name for column in schema.discrete)
    return replace(
        sheet, lines=lines, weights=table.weights, named=schema.named, header=schema.header, nominal=nominal
    )
