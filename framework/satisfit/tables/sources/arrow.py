"""A sheet from an Arrow table."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools
from satisfit.base.errors import SatisfitError
from satisfit.base.jobs import cores
from satisfit.base.text import show
from satisfit.tables.frames import NULLABLE, pandas_module
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells, Sheet, narrow
from satisfit.tables.sources.values import (
    array_cells,
    factorized_cells,
    moment_cells,
    numbered,
    object_cells,
    text_of,
)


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
    dtype = pandas_module().PeriodDtype(length)
    return replace(factorized_cells(dtype.__from_arrow__(array)), dtype=str(dtype))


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


def arrow_numbers(array: Any) -> NDArray[Any]:
    """Numbers, times or Booleans, a null being NaN or NaT. Arrow's own `to_numpy` imports pandas."""
    valid, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))

    def bits(buffer: Any) -> Bools:
        return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")[rows].view(bool)

    name = re.sub(",.*", "]", arrow_name(array.type))
    values = bits(data) if name == "bool" else np.frombuffer(data, name, rows.stop)[rows]
    blank = np.array("NaT", name) if values.dtype.kind in "mM" else np.nan
    return np.where(bits(valid), values, blank) if array.null_count else values


def are_trimmed(strings: Any) -> bool:
    """Whether each is one line that starts and ends with a visible ASCII character, but no apostrophe."""
    _, offsets, content = strings.buffers()
    ends: NDArray[Any] = np.frombuffer(offsets, np.int64 if "large" in str(strings.type) else np.int32)
    ends = ends[strings.offset : strings.offset + len(strings) + 1]
    raw, filled = np.frombuffer(content or b"", np.uint8), np.flatnonzero(np.diff(ends))
    edges = np.concatenate([raw[ends[filled]], raw[ends[filled + 1] - 1]])
    return bool(((edges > ord(" ")) & (edges < 128) & (edges != ord("'"))).all() and ord("\n") not in raw)


def arrow_name(kind: Any) -> str:
    from pyarrow import types

    if types.is_timestamp(kind):
        return f"datetime64[{kind.unit}{f', {kind.tz}' if kind.tz else ''}]"
    if types.is_duration(kind):
        return f"timedelta64[{kind.unit}]"
    if types.is_decimal(kind):
        return f"decimal{kind.bit_width if kind.bit_width < 128 else ''}({kind.precision},{kind.scale})"
    if types.is_floating(kind):
        return f"float{kind.bit_width}"
    known = re.match(r"u?int\d+|bool|date|time|extension<arrow\.(uuid|json)", str(kind))
    return (known[1] or known[0]) if known else "str(large)" if types.is_large_string(kind) else "str"
