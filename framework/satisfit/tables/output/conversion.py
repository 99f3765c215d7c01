"""Tables as arrays and DataFrames, in the types that they came in."""

import json
import re
from contextlib import suppress
from datetime import UTC
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, transposed
from satisfit.data import dates
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.tables.frames import from_arrow_to, pandas_module, split_dtype
from satisfit.tables.made_up.cells import with_fresh_keys
from satisfit.tables.output.typed import (
    Typed,
    json_value,
    plain,
    too_long_for_floats,
    typed_columns,
    typed_texts,
)


def with_keys(table: Table) -> Table:
    """Any unknown keys and free text filled in, in the same way each time."""
    return next(with_fresh_keys([table], np.random.default_rng(0), keep=True))


def to_array(table: Table) -> NDArray[Any]:
    """The rows as numbers if every column holds numbers or Booleans, else as objects.

    Among numbers a missing value is NaN, and among objects None.
    """
    columns = table.schema.columns
    if table.schema.discrete == columns and table.codes.min(initial=0) >= 0:
        spellings = {(column.kind, column.levels, column.dtype) for column in columns}
        if len(spellings) == 1:
            levels = plain(typed_texts(columns[0], columns[0].levels))
            bits = levels.dtype != object and np.array_equal(levels, [0, 1])
            return table.codes.astype(levels.dtype) if bits else levels[table.codes]
    arrays = [plain(typed) for typed in typed_columns(with_keys(table))]
    types = {array.dtype for array in arrays}
    dtype = np.result_type(*types) if len(types) == 1 or all(t.kind in "biuf" for t in types) else object
    if len(types) > 1 and any(map(too_long_for_floats, arrays)) and np.dtype(dtype).kind == "f":
        dtype = object
    result = np.empty((len(arrays), len(table)), dtype)
    for row, array in zip(result, arrays, strict=True):
        row[:] = array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array
    return transposed(result)


def to_arrow(table: Table) -> Any:
    """The rows as an Arrow table."""
    import pyarrow

    columns = table.schema.columns
    arrays = map(_arrow_column, columns, typed_columns(table, native_dates=True))
    return pyarrow.Table.from_arrays(list(arrays), [column.name for column in columns])


def _arrow_column(column: Column, typed: Typed) -> Any:
    import pyarrow
    from pyarrow import compute

    array, holder = _arrow_array(column, *typed), split_dtype(column.dtype)[0]
    if holder not in ("category", "ordered") or not column.discrete:
        return array.dictionary_encode() if holder == "category" else array
    known = _arrow_array(column, *typed_texts(column, column.categories or column.levels)).drop_null()
    indices = compute.index_in(array, known).cast(np.min_scalar_type(-len(known) - 1).name)
    return pyarrow.DictionaryArray.from_arrays(indices, known, ordered=holder == "ordered")


def _arrow_array(column: Column, values: NDArray[Any], missing: Bools) -> Any:
    """A column's typed values in the Arrow type that they came in."""
    import pyarrow

    name = split_dtype(column.dtype)[1]
    if values.dtype != object:
        array = pyarrow.array(values, mask=missing)
        if values.dtype.kind == "M" and dates.has_zone(column.spelling):
            zone = re.search(r", (.*)\]", name)
            return array.cast(pyarrow.timestamp(array.type.unit, zone[1] if zone else "UTC"))
        return array
    cells = np.where(missing, None, values).tolist()  # type: ignore[call-overload]
    kinds = {kind.__name__ for kind in set(map(type, cells))} - {"NoneType"}
    if name == "uuid" and kinds <= {"UUID"} and hasattr(pyarrow, "uuid"):
        return pyarrow.array([cell and cell.bytes for cell in cells], pyarrow.uuid())
    if name == "json" and hasattr(pyarrow, "json_"):
        return pyarrow.array([cell and json.dumps(json_value(cell)) for cell in cells], pyarrow.json_())
    if name.startswith("decimal") and kinds <= {"Decimal"}:
        *narrow, digits, scale = map(int, re.findall(r"-?\d+", name) or (38, column.precision or 0))
        wide = pyarrow.decimal128 if digits <= 38 else pyarrow.decimal256
        return pyarrow.array(cells, getattr(pyarrow, f"decimal{narrow and narrow[0]}", wide)(digits, scale))
    if name.startswith("period"):
        with suppress(ValueError):
            return pyarrow.array(pandas_module().array(cells, name))
    native = column.unit not in ("", "month") and not dates.has_zone(column.spelling)
    if native and kinds <= {"date", "time"} and name in ("", "date", "time"):
        return pyarrow.array(cells, pyarrow.time64("us") if column.unit == "clock" else pyarrow.date32())
    texts = cells if kinds <= {"str"} else [None if cell is None else str(cell) for cell in cells]
    return pyarrow.array(texts, pyarrow.large_string() if name == "str(large)" else pyarrow.string())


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
        return pandas.Series(pandas.arrays.ArrowExtensionArray(_arrow_array(column, values, missing)))
    if holder == "object":
        cells = values.astype(object)
        if values.dtype.kind == "M" and dates.has_zone(column.spelling):
            cells[:] = [cell.replace(tzinfo=UTC) for cell in cells]
        return pandas.Series(np.where(missing, None, cells), dtype=object)  # type: ignore[call-overload]
    series = pandas.Series(plain(typed))
    if holder and column.discrete:
        known, gaps = typed_texts(column, column.categories or column.levels)
        return series.astype(pandas.CategoricalDtype(known[~gaps], ordered=holder == "ordered"))
    pandas_own = dtype[:1].isupper() or dtype.startswith(("boolean", "string", "period"))
    if values.dtype.kind == "M" and (zone := re.search(r", (.*)\]", dtype)):
        series = series.dt.tz_localize("UTC").dt.tz_convert(zone[1])
    elif pandas_own or (values.dtype == object and "time" in dtype):
        # A value that does not fit into Int8, say, keeps the wider type.
        with suppress(TypeError, ValueError):
            series = series.astype(dtype)
    return series.astype("category") if holder else series
