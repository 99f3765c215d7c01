"""A sheet from any object in memory. pandas has its own reader, as its objects do not fit Arrow."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from typing import Any

import numpy as np

from satisfit.base.arrays import transposed
from satisfit.base.errors import SatisfitError
from satisfit.data.table import Table
from satisfit.tables.columns.numbers import number_texts
from satisfit.tables.frames import as_arrow, pandas_module
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.arrow import arrow_cells, from_arrow
from satisfit.tables.sources.values import (
    array_cells,
    factorized_cells,
    from_array,
    from_rows,
    moment_cells,
    numbered,
    object_cells,
    text_of,
)
from satisfit.tables.spelling import UNKNOWN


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
    if dtype != "category":
        return replace(factorized_cells(series), dtype=dtype)
    cells = factorized_cells(series.astype(object))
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
