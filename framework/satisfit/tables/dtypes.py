"""The names in `Column.dtype`, and their Arrow types.

A name is numpy's or pandas', or one of `str`, `str(large)`, `date`, `time`, `decimal(10,2)`,
`decimal32(7,2)`, `uuid` and `json`. Before it may stand what holds the values:
`object:`, `category:`, `ordered:` or `arrow:`.
"""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools
from satisfit.data import dates
from satisfit.data.schema import Column
from satisfit.tables.frames import pandas_module

NULLABLE = ("Int", "UInt", "Float", "boolean", "string")
"""The pandas types that only its own metadata tells from numpy's."""


def split_dtype(dtype: str) -> tuple[str, str]:
    """What holds the values, if that matters, and their own type."""
    holder, _, name = dtype.partition(":")
    return (holder, name) if holder in ("object", "category", "ordered", "arrow") else ("", dtype)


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


def json_value(text: str) -> Any:
    """What a cell of the type `json` holds. A placeholder is a string."""
    with suppress(ValueError):
        return json.loads(text)
    return text


def arrow_array(column: Column, values: NDArray[Any], missing: Bools) -> Any:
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
    if (
        column.unit
        and kinds <= {"date", "time"}
        and name in ("", "date", "time")
        and column.unit != "month"
        and not dates.has_zone(column.spelling)
    ):
        return pyarrow.array(cells, pyarrow.time64("us") if column.unit == "clock" else pyarrow.date32())
    kind = pyarrow.large_string() if name == "str(large)" else pyarrow.string()
    return pyarrow.array(
        cells if kinds <= {"str"} else [None if cell is None else str(cell) for cell in cells], kind
    )
