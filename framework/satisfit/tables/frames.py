"""DataFrames of any library, through narwhals, and the names of their types.

A library is named as narwhals names it, with `lazy ` before it for a frame that is a query.

A type in `Column.dtype` has numpy's or pandas' name, or is one of `str`, `str(large)`, `date`, `time`,
`decimal(10,2)`, `decimal32(7,2)`, `uuid` and `json`. Before it may stand what holds the values: `object:`,
`category:`, `ordered:` or `arrow:`.
"""

from types import ModuleType
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError

NULLABLE = ("Int", "UInt", "Float", "boolean", "string")
"""The pandas types that only its own metadata tells from numpy's."""


def split_dtype(dtype: str) -> tuple[str, str]:
    """What holds the values, if that matters, and their own type."""
    holder, _, name = dtype.partition(":")
    return (holder, name) if holder in ("object", "category", "ordered", "arrow") else ("", dtype)


def pandas_module() -> ModuleType:
    try:
        import pandas
    except ImportError:
        raise SatisfitError("these rows need pandas. Install it with: pip install pandas") from None
    return pandas


def as_arrow(data: Any) -> tuple[Any, str] | None:
    """The table and its library, or None if it is no DataFrame."""
    if isinstance(data, list | tuple | dict | np.ndarray):
        return None
    import narwhals

    frame = narwhals.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, narwhals.Series):
        frame = frame.to_frame()
    if isinstance(frame, narwhals.LazyFrame):
        return frame.collect().to_arrow(), f"lazy {frame.implementation.value}"
    if isinstance(frame, narwhals.DataFrame):
        return frame.to_arrow(), frame.implementation.value
    if hasattr(data, "__arrow_c_stream__"):
        return narwhals.from_arrow(data, backend="pyarrow").to_native(), "pyarrow"
    return None


def library_of(data: Any) -> str:
    """Whose DataFrame it is, or "" if it is none."""
    if isinstance(data, str | list | tuple | dict | np.ndarray):
        return ""
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        return ""
    return "lazy " * isinstance(frame, narwhals.LazyFrame) + frame.implementation.value


def from_arrow_to(library: str, table: Any) -> Any:
    import narwhals

    # narwhals imports only the libraries that it knows, whatever a model file names.
    backend: Any = narwhals.Implementation.from_string(library.removeprefix("lazy "))
    try:
        if library.startswith("lazy ") and library != "lazy polars":
            return narwhals.from_native(table).lazy(backend=backend).to_native()
        frame = narwhals.from_arrow(table, backend=backend)
    except (ImportError, ValueError):
        raise SatisfitError(
            f"the rows cannot be given as a frame of {library!r}. Install it, or pass as_frame=False."
        ) from None
    if backend.is_polars():
        ordered = (field.name for field in table.schema if getattr(field.type, "ordered", False))
        frame = frame.with_columns(
            narwhals.col(name).cast(narwhals.Enum(table[name].combine_chunks().dictionary.to_pylist()))
            for name in ordered
        )
    return (frame.lazy() if library.startswith("lazy ") else frame).to_native()
