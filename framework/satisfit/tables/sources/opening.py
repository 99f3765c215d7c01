"""From a path or an object in memory to a sheet. A file's content decides its format, never its name."""

import codecs
import os
import re
from collections import Counter
from dataclasses import replace
from typing import Any, TypeAlias

from satisfit.base.errors import SatisfitError
from satisfit.base.files import read_bytes, source_name
from satisfit.base.text import show
from satisfit.data.schema import Schema
from satisfit.tables.sheet import Sheet
from satisfit.tables.sources.arff import holds_arff, read_arff
from satisfit.tables.sources.binary import read_npy, read_parquet
from satisfit.tables.sources.dataframes import sheet_of
from satisfit.tables.sources.delimited.layout import below_prose, find_separator
from satisfit.tables.sources.delimited.reader import read_delimited
from satisfit.tables.sources.json_rows import holds_json, read_json
from satisfit.tables.sources.samplers.bit_strings import holds_bit_strings, read_bit_strings
from satisfit.tables.sources.samplers.solutions import holds_solutions, read_solutions
from satisfit.tables.sources.samplers.spur import holds_spur, read_spur
from satisfit.tables.sources.text import NAME_THE_ENCODING, Text
from satisfit.tables.sources.workbook import SIGNATURES, read_workbook, several_sheets

Data: TypeAlias = Any
"""A path, `-` for stdin, an array, a list of rows, a DataFrame or a `Table`."""

_NOT_TABLES = {
    rb"BZh[1-9]1AY|\x28\xb5\x2f\xfd": "compressed, but not by gzip or xz. Unpack it first",
    rb"\xff\xfe|\xfe\xff|[^\0]*\0": f"not UTF-8 text, or has NUL bytes. {NAME_THE_ENCODING}",
    rb'\{"format":"satisfit-model"': "a model, not a table. Draw rows from it with `satisfit sample`",
    rb"(c(\s.*)?\n|\r?\n)*p +[cd]nf |\* #variable=|\s*\.i +\d+\s*\n": (
        "a formula, not a table. Draw rows from it with `satisfit sample`"
    ),
}


def open_sheet(data: Data, *how: Any, **options: Any) -> Sheet:
    """The one sheet of `open_sheets`. If there are more, the user is asked to choose."""
    sheet, *others = sheets = open_sheets(data, *how, **options)
    if others:
        raise several_sheets(source_name(data), [each.page for each in sheets])
    return sheet


def open_sheets(
    data: Data,
    header: bool | None,
    encoding: str | None,
    page: str | int | None,
    schema: Schema | None = None,
    largest: bool = False,
) -> list[Sheet]:
    """`schema`, where the rows should follow one, helps to tell a header from a row.

    It also picks a workbook's sheets. Without one, the `largest` sheet may stand for the workbook.
    """
    if isinstance(data, str | os.PathLike):
        source, content = source_name(data), read_bytes(data)
        if content.startswith(SIGNATURES):
            sheets = read_workbook(source, content, page, header, schema, largest)
        elif page is not None:
            raise SatisfitError(f"{source}: it is not a workbook, so it has no sheets. Leave --sheet out.")
        elif content.startswith(b"\x93NUMPY"):
            sheets = [read_npy(source, content)]
        elif content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:4096]):
            sheets = [read_parquet(source, content)]
        else:
            sheets = [_from_text(_as_text(source, content, encoding), header, schema)]
    else:
        sheets = [sheet_of(data, schema is not None)]
    for sheet in sheets:
        for name, times in Counter(sheet.names).items():
            if times > 1:
                hint = ", or add --no-header if the first row holds values" if sheet.by_hand else ""
                raise sheet.error(f"{times} columns are named {show(name)}. Give each its own name{hint}.")
    return [replace(sheet, whole=sheet) for sheet in sheets]


def _as_text(source: str, content: bytes, encoding: str | None) -> Text:
    try:
        content = content if encoding is None else content.decode(encoding).encode()
    except LookupError:
        raise SatisfitError(
            f"--encoding: no encoding is called {encoding!r}. Try cp1252 or utf-16."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise SatisfitError(f"{source}, line {line}: not {encoding} text. Give another --encoding.") from None
    start = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0
    if start:  # Files that were joined end to end each bring their mark.
        content = content.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    for pattern, what in _NOT_TABLES.items():
        if re.match(pattern, content[start:65536]):
            raise SatisfitError(f"{source}: this is {what}.")
    return Text(source, content if b"\n" in content else content.replace(b"\r", b"\n"), start, 1, encoding)


def _from_text(text: Text, header: bool | None, schema: Schema | None) -> Sheet:
    if holds_json(text):
        return read_json(text, lone=schema is not None)
    if holds_arff(text):
        return read_arff(text)
    if holds_spur(text):
        return read_spur(text)
    for part in () if header else dict.fromkeys([text, below_prose(text)]):
        if holds_solutions(part):
            return read_solutions(part)
        if holds_bit_strings(part) and (schema is None or len(schema.columns) > 1):
            return read_bit_strings(part)
    return read_delimited(*find_separator(text, schema), header, schema)
