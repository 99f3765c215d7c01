"""From a path or an object in memory to a sheet. A file's content decides its format, never its name."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from typing import IO, Any, TypeAlias

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.data.schema import Schema
from satisfit.tables.formats.bitstrings import holds_bit_strings, read_bit_strings
from satisfit.tables.formats.delimited.layout import below_prose
from satisfit.tables.formats.delimited.reader import read_delimited
from satisfit.tables.formats.json_rows import holds_json, read_json
from satisfit.tables.formats.npy import read_npy
from satisfit.tables.formats.parquet import read_parquet
from satisfit.tables.formats.solutions import holds_solutions, read_solutions
from satisfit.tables.formats.spur import holds_spur, read_spur
from satisfit.tables.formats.text import NAME_THE_ENCODING, Text
from satisfit.tables.formats.weka import holds_arff, read_arff
from satisfit.tables.formats.workbook import SIGNATURES, read_workbook, several_sheets
from satisfit.tables.limits import MAX_BYTES
from satisfit.tables.objects import sheet_of
from satisfit.tables.sheet import Sheet
from satisfit.tables.spelling import show

Data: TypeAlias = Any
"""A path, `-` for stdin, an array, a list of rows, a DataFrame or a `Table`."""

_NOT_TABLES = {
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, but not by gzip. Unpack it first",
    rb"\xff\xfe|\xfe\xff|[^\0]*\0": f"not UTF-8 text, or has NUL bytes. {NAME_THE_ENCODING}",
    rb'\{"format":"satisfit-model"': "a model, not a table. Draw rows from it with `satisfit sample`",
    rb"(c(\s.*)?\n|\r?\n)*p +[cd]nf |\* #variable=|\s*\.i +\d+\s*\n": (
        "a formula, not a table. Draw rows from it with `satisfit sample`"
    ),
}


def open_sheet(
    data: Data,
    header: bool | None,
    encoding: str | None,
    page: str | int | None,
    schema: Schema | None = None,
    largest: bool = False,
) -> Sheet:
    """The one sheet of `open_sheets`. If there are more, the user is asked to choose."""
    sheet, *others = sheets = open_sheets(data, header, encoding, page, schema, largest)
    if others:
        raise several_sheets(_source(os.fspath(data)), [each.page for each in sheets])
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
        source = _source(os.fspath(data))
        content = _content(os.fspath(data), source)
        if content.startswith(SIGNATURES):
            sheets = read_workbook(
                source, content, None if page is None else str(page), header, schema, largest
            )
        else:
            sheets = [_from_bytes(source, content, header, encoding, page, schema)]
    else:
        sheets = [sheet_of(data, schema is not None)]
    for sheet in sheets:
        for name, times in Counter(sheet.names).items():
            if times > 1:
                hint = ", or add --no-header if the first row holds values" if sheet.by_hand else ""
                raise sheet.error(f"{times} columns are named {show(name)}. Give each its own name{hint}.")
    return [replace(sheet, whole=sheet) for sheet in sheets]


def _source(path: str) -> str:
    return "stdin" if path == "-" else path


def _from_bytes(
    source: str,
    content: bytes,
    header: bool | None,
    encoding: str | None,
    page: str | int | None,
    schema: Schema | None,
) -> Sheet:
    if page is not None:
        raise SatisfitError(f"{source}: it is not a workbook, so it has no sheets. Leave --sheet out.")
    if content.startswith(b"\x93NUMPY"):
        return read_npy(source, content)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:4096]):
        return read_parquet(source, content)
    if encoding is not None:
        content = _as_utf8(source, content, encoding)
    for pattern, what in _NOT_TABLES.items():
        if re.match(pattern, content[:65536].removeprefix(codecs.BOM_UTF8)):
            raise SatisfitError(f"{source}: this is {what}.")
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    text = Text(
        source, content, start=len(codecs.BOM_UTF8) * content.startswith(codecs.BOM_UTF8), encoding=encoding
    )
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
    return read_delimited(text, header, schema)


def _as_utf8(source: str, content: bytes, encoding: str) -> bytes:
    try:
        return content.decode(encoding).encode()
    except LookupError:
        raise SatisfitError(
            f"--encoding: no encoding is called {show(encoding)}. Try cp1252 or utf-16."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise SatisfitError(f"{source}, line {line}: not {encoding} text. Give another --encoding.") from None


def _content(path: str, source: str) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            _check_bytes(source, size := 0 if path == "-" else os.path.getsize(path))
            content = stream.read() if size else _read_all(source, stream)
        if content.startswith(b"\x1f\x8b"):
            return _read_all(source, gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise SatisfitError(f"{source}: the gzip data is damaged or cut short. Compress it again.") from None
    except OSError as error:
        raise SatisfitError(f"{source}: cannot read it: {error.strerror}. Check the path.") from None
    return content


def _read_all(source: str, stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 22):
        content.write(block)
        _check_bytes(source, content.tell())
    return content.getvalue()


def _check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise TooHardError(f"{source}: over the limit of {MAX_BYTES / 1e9:g} GB. Use a sample of its rows.")
