"""Parquet, through pyarrow. A column is written in the type that it was read in."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, BinaryIO

from numpy.typing import NDArray

from satisfit.base.errors import SatisfitError
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.tables.conversion import to_arrow
from satisfit.tables.dtypes import NULLABLE
from satisfit.tables.limits import check_size
from satisfit.tables.objects import from_arrow
from satisfit.tables.sheet import Sheet


def read_parquet(source: str, content: bytes) -> Sheet:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(content))
        check_size(source, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    except (pyarrow.ArrowException, OSError):
        raise SatisfitError(f"{source}: the Parquet file is damaged or cut short. Save it again.") from None
    return replace(from_arrow(source, table), content=table)


def write_parquet(tables: Iterable[Table], schema: Schema, stream: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    parts = map(to_arrow, tables)
    first = next(parts, None)
    first = to_arrow(Table.empty(schema)) if first is None else first
    nullable = [
        {
            "name": c.name,
            "field_name": c.name,
            "pandas_type": "object",
            "numpy_type": c.dtype,
            "metadata": None,
        }
        for c in schema.columns
        if c.dtype.startswith(NULLABLE)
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


def write_named_parquet(arrays: Mapping[str, NDArray[Any]], stream: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    parquet.write_table(pyarrow.table(dict(arrays)), stream)
