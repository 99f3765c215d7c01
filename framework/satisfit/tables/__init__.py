"""Tables in, the same tables out.

A source becomes a `Sheet` of untyped cells. `read_table` infers its schema, and `read_like` puts it under
a schema that exists already.
"""

from satisfit.tables.columns.account import describe_columns
from satisfit.tables.columns.keys import with_fresh_keys
from satisfit.tables.conversion import to_array, to_frame
from satisfit.tables.editing import write_edited
from satisfit.tables.frames import library_of
from satisfit.tables.matching import open_like, read_cells, read_like
from satisfit.tables.opening import Data
from satisfit.tables.reading import read_table
from satisfit.tables.writing import table_format, write_columns, write_tables

__all__ = [
    "Data",
    "describe_columns",
    "library_of",
    "open_like",
    "read_cells",
    "read_like",
    "read_table",
    "table_format",
    "to_array",
    "to_frame",
    "with_fresh_keys",
    "write_columns",
    "write_edited",
    "write_tables",
]
