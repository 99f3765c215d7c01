"""Tables in, the same tables out.

A source becomes a `Sheet` of untyped cells. `read_table` infers its schema, and `read_like` puts it under
a schema that exists already.
"""

from satisfit.tables.columns.account import describe_columns
from satisfit.tables.columns.keys import with_fresh_keys
from satisfit.tables.conversion import number_texts, python_rows, to_array, to_frame
from satisfit.tables.editing import write_edited
from satisfit.tables.encoding import encode, encode_column
from satisfit.tables.frames import library_of
from satisfit.tables.margins import tidied
from satisfit.tables.matching import open_like, read_cells, read_like
from satisfit.tables.opening import Data, open_sheet
from satisfit.tables.reading import read_table
from satisfit.tables.texts import read_texts, reader_for
from satisfit.tables.writing import table_format, write_columns, write_tables

__all__ = [
    "Data",
    "describe_columns",
    "encode",
    "encode_column",
    "library_of",
    "number_texts",
    "open_like",
    "open_sheet",
    "python_rows",
    "read_cells",
    "read_like",
    "read_table",
    "read_texts",
    "reader_for",
    "table_format",
    "tidied",
    "to_array",
    "to_frame",
    "with_fresh_keys",
    "write_columns",
    "write_edited",
    "write_tables",
]
