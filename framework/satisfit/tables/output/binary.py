"""Writing .npy and Parquet. A column is written in the type that it was read in."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from satisfit.base.errors import SatisfitError
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.tables.frames import NULLABLE
from satisfit.tables.output.conversion import to_array, to_arrow
from satisfit.tables.output.typed import Typed, plain, typed_columns

TEXT_ROOM = 40
"""The characters kept for a key, a date or an amount, since all records are equally long."""


def write_npy(tables: Iterable[Table], schema: Schema, stream: BinaryIO) -> None:
    """A matrix if all values are numbers, else one record per row. The header needs the number of rows."""
    sample = None
    with tempfile.TemporaryFile() as body:
        rows = 0
        for table in tables:
            if not table.complete().all():
                raise SatisfitError("a .npy file cannot hold unknown cells. Write .csv or .parquet instead.")
            if len(table):
                array = _as_npy(table)
                sample = array[:0].copy() if sample is None else sample
                body.write(array.astype(sample.dtype, copy=False).tobytes())
                rows += len(table)
        sample = _as_npy(Table.empty(schema)) if sample is None else sample
        header = npy.header_data_from_array_1_0(sample) | {"shape": (rows, *sample.shape[1:])}
        try:
            npy.write_array_header_2_0(stream, header)
        except UnicodeEncodeError:
            raise SatisfitError(
                "these column names do not fit a .npy file. Write .csv or .parquet."
            ) from None
        body.seek(0)
        shutil.copyfileobj(body, stream)


def _steady(column: Column, typed: Typed) -> NDArray[Any]:
    """The values in a type that is the same whether or not this batch has a blank."""
    values, missing = typed
    if column.holds_blanks and values.dtype.kind in "biu":
        values = values.astype(float if column.numeric or column.values else object)
    return plain((values, missing))


def _as_npy(table: Table) -> NDArray[Any]:
    columns, arrays = table.schema.columns, list(map(_steady, table.schema.columns, typed_columns(table)))
    if all(array.dtype.kind in "biuf" for array in arrays):
        dtype = np.result_type(*{array.dtype for array in arrays})
        exact = (column.numeric or column.values for column in columns if "float" not in column.dtype)
        if dtype.kind != "f" or all(exact):
            return to_array(table).astype(dtype)
    for at, column in enumerate(columns):
        if arrays[at].dtype == object:
            texts = ["" if value is None else str(value) for value in arrays[at]]
            width = max(map(len, column.levels), default=len(column.name) + len(column.spelling) + TEXT_ROOM)
            if max(map(len, texts), default=0) > width:
                raise SatisfitError(
                    f"column {column.name!r} has too long a text for .npy. Write .csv instead."
                )
            arrays[at] = np.array(texts, f"U{max(1, width)}")
    return _records({column.name: array for column, array in zip(columns, arrays, strict=True)})


def _records(arrays: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    return np.rec.fromarrays(list(arrays.values()), [(name, array.dtype) for name, array in arrays.items()])


def write_named_npy(arrays: Mapping[str, NDArray[Any]], stream: BinaryIO) -> None:
    texts = {name: array.astype(str) if array.dtype == object else array for name, array in arrays.items()}
    np.save(stream, _records(texts), allow_pickle=False)


def write_parquet(tables: Iterable[Table], schema: Schema, stream: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    parts = map(to_arrow, tables)
    first = next(parts, None) or to_arrow(Table.empty(schema))
    entry = {"pandas_type": "object", "metadata": None}
    nullable = [
        entry | {"name": column.name, "field_name": column.name, "numpy_type": column.dtype}
        for column in schema.columns
        if column.dtype.startswith(NULLABLE)
    ]
    metadata = {"pandas": json.dumps({"index_columns": [], "column_indexes": [], "columns": nullable})}
    layout = first.schema.with_metadata(metadata) if nullable else first.schema
    with parquet.ParquetWriter(stream, layout) as writer:
        for part in chain([first], parts):
            try:
                writer.write_table(part.cast(layout))
            except pyarrow.ArrowInvalid as error:
                raise SatisfitError(
                    f"a value does not fit its column's type: {error}. Write .csv instead."
                ) from None


def write_named_parquet(columns: Any, stream: BinaryIO) -> None:
    """Arrays by name, or an Arrow table."""
    import pyarrow
    from pyarrow import parquet

    parquet.write_table(pyarrow.table(columns), stream)
