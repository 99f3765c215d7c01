"""Tables in, the same tables out.

A file becomes a `Table` in four steps, which `reading` runs in turn:

1. `sources`: the file, or an object in memory, becomes a `sheet` of untyped cells;
2. `rows`: blank rows, totals and those that the options exclude are left out;
3. `columns`: each column gets a type, which gives the schema;
4. `encoding`: the cells become that schema's codes and numbers.

`matching` does the same under a schema that exists already. `output` goes the other way, after `made_up`
has filled in the keys and people's details.
"""

from satisfit.tables.columns.description import describe_columns
from satisfit.tables.columns.numbers import number_texts
from satisfit.tables.encoding import encode, encode_column
from satisfit.tables.frames import library_of
from satisfit.tables.made_up.cells import with_fresh_keys
from satisfit.tables.made_up.uniqueness import Claims, first_of_each
from satisfit.tables.matching import open_like, read_cells, read_like
from satisfit.tables.output.conversion import to_array, to_frame
from satisfit.tables.output.editing import write_edited
from satisfit.tables.output.records import python_rows
from satisfit.tables.output.writing import table_format, write_columns, write_tables
from satisfit.tables.reading import read_table, read_texts, reader_for
from satisfit.tables.rows.margins import tidied
from satisfit.tables.sources.opening import Data, open_sheet

__all__ = [
    "Claims",
    "Data",
    "describe_columns",
    "encode",
    "encode_column",
    "first_of_each",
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
