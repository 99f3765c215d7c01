"""Writing tables: in flat memory, and all or nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import batches
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, packed_output, plain_suffix
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.tables.made_up.cells import with_fresh_keys
from satisfit.tables.output.binary import write_named_npy, write_named_parquet, write_npy, write_parquet
from satisfit.tables.output.delimited import (
    TEXT_CELLS,
    Dialect,
    separator_for,
    write_delimited,
    write_named_delimited,
)
from satisfit.tables.output.records import RECORDS, python_rows, write_records

_OTHER_FORMATS = re.compile(
    r"\.(xls[mb]?|ods|numbers|arff|feather|arrow|ipc|pq|orc|avro|npz|pkl|pickle|h5|hdf5?|mat|sav|dta|rds|rdata|db|dbf"
    r"|sqlite3?|duckdb|sql|xml|html?|ya?ml|toml|md|tex|pdf|docx?|png|svg|zip|tar|tgz|7z|bz2|zst|lz4"
    r"|cnf|dimacs|dnf|pla|opb|lp|rules|py)"
)


def write_tables(tables: Iterable[Table], schema: Schema, path: StrPath, *, verbatim: bool = False) -> None:
    """Write rows with the schema's header and spellings. `-` is stdout.

    The extension chooses the format: `.tsv`, `.parquet`, `.npy`, `.xlsx`, `.json`, `.jsonl` or else CSV with
    the input's separator, each perhaps followed by `.gz` or `.xz`. Keys that the tables lack are fresh ones.
    Unless `verbatim`, text that a spreadsheet would run gets a leading apostrophe, which reading removes.
    """
    tables = with_fresh_keys(tables, np.random.default_rng(0), keep=True)
    names = [column.name for column in schema.columns]
    parts = (table[rows] for table in tables for rows in batches(len(table), len(names), TEXT_CELLS))
    extension = table_format(path)
    with packed_output(path) as stream:
        if extension == ".npy":
            write_npy(tables, schema, stream)
        elif extension == ".parquet":
            write_parquet(tables, schema, stream)
        elif extension in RECORDS:
            rows = chain.from_iterable(python_rows(part, extension == ".xlsx") for part in parts)
            write_records(names, rows, stream, extension, schema.header)
        else:
            dialect = Dialect(separator_for(extension, schema.separator, schema.suffix), len(names), verbatim)
            write_delimited(parts, schema, stream, dialect)


def write_columns(
    columns: Mapping[str, Sequence[Any] | NDArray[Any]], path: StrPath, *, verbatim: bool = False
) -> None:
    """Write equally long columns under their names. Floats keep every digit, and Booleans are 0 and 1."""
    arrays = {name: _as_array(values) for name, values in columns.items()}
    extension = table_format(path)
    with packed_output(path) as stream:
        if extension == ".npy":
            write_named_npy(arrays, stream)
        elif extension == ".parquet":
            write_named_parquet(arrays, stream)
        elif extension in RECORDS:
            rows = zip(*(array.tolist() for array in arrays.values()), strict=True)
            write_records(list(arrays), rows, stream, extension)
        else:
            write_named_delimited(arrays, stream, Dialect(separator_for(extension), len(arrays), verbatim))


def _as_array(values: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    array = np.asarray(values, object if len(values) and isinstance(values[0], str) else None)
    return array.astype(np.uint8) if array.dtype == bool else array


def table_format(path: StrPath) -> str:
    """The extension that says what goes into a file. One that promises a format we lack is refused."""
    if _OTHER_FORMATS.fullmatch(extension := plain_suffix(path)):
        raise SatisfitError(
            f"{path}: rows cannot be written as {extension}. "
            "Use .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .npy, perhaps with .gz or .xz."
        )
    return extension
