"""A sheet from any object in memory, above all from a pandas DataFrame or an Arrow table."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from typing import Any
from uuid import UUID

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.jobs import cores
from satisfit.data.table import Table
from satisfit.tables.conversion import number_texts
from satisfit.tables.dtypes import NULLABLE, are_trimmed, arrow_name, arrow_numbers
from satisfit.tables.frames import as_arrow, pandas_module
from satisfit.tables.limits import check_size
from satisfit.tables.memory import (
    array_cells,
    from_array,
    from_rows,
    moment_cells,
    numbered,
    object_cells,
    text_of,
)
from satisfit.tables.sheet import Cells, Sheet, narrow, transposed
from satisfit.tables.spelling import UNKNOWN, show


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
        return moment_cells(ticks, name) if ticks.dtype.kind == "M" else array_cells(ticks)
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
        return moment_cells(series.dt.tz_convert(None).to_numpy(), dtype)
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
