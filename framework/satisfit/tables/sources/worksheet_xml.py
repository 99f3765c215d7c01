"""What python-calamine does not tell of an .xlsx file: its size, and its formulas."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from satisfit.base.errors import TooHardError
from satisfit.base.files import check_bytes
from satisfit.tables.limits import MAX_WORKBOOK_CELLS

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*[^/]>')
_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\br="([A-Z]+)(\d+)")([^>]*)>\s*'
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v(?: [^>]*)?>([^<]*))?"
)


def check_extent(source: str, content: bytes) -> None:
    """The library holds the whole rectangle around a sheet's cells, so one stray cell can cost gigabytes."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(source, sum(part.file_size for part in archive.infolist()))
        for part in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, archive.namelist()):
            with archive.open(part) as stream:
                head = stream.read(4096)
                stated = re.findall(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', head)
                if stated and _area(stated) <= MAX_WORKBOOK_CELLS:
                    continue
                cells = (match.groups() for match in _FILLED_CELL.finditer(head + stream.read()))
                if (area := _area(cells)) > MAX_WORKBOOK_CELLS:
                    raise TooHardError(
                        f"{source}: a sheet spans {area:,} cells, and the limit is {MAX_WORKBOOK_CELLS:,}. "
                        "Delete any stray cell far from the table, or save the table as CSV."
                    )


def _area(cells: Iterable[Sequence[bytes]]) -> int:
    height, letters = 0, {b"A"}
    for column, row in cells:
        height = max(height, int(row))
        letters.add(column)
    return height * max(map(_column_number, letters))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))


def unsaved_formulas(content: bytes, title: str) -> list[tuple[int, int]]:
    """The row and column, from 0, of each formula on a sheet whose result was never computed.

    openpyxl saves no result. XlsxWriter saves 0 for each, and asks for them all to be computed on opening.
    """
    if not content.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        book = archive.read("xl/workbook.xml")
        xml = archive.read(_part(book, archive.read("xl/_rels/workbook.xml.rels"), title))
    if b"</f>" not in xml and b":f>" not in xml:
        return []
    stale = re.search(rb'fullCalcOnLoad="(1|true)"', book)
    columns: dict[bytes, dict[int, bytes | None]] = defaultdict(dict)
    for letters, row, attributes, result in _FORMULA_CELL.findall(xml):
        columns[letters][int(row) - 1] = result if result or b't="str"' in attributes else None
    unsaved = []
    for letters, results in columns.items():
        zeros = stale and set(results.values()) == {b"0"}
        unsaved += [(row, _column_number(letters) - 1) for row in results if zeros or results[row] is None]
    return unsaved


def _part(book: bytes, relations: bytes, title: str) -> str:
    """The file in the archive that holds a sheet."""
    sheets, links = ElementTree.fromstring(book).iterfind(".//{*}sheet"), ElementTree.fromstring(relations)
    sheet = next(each for each in sheets if each.get("name") == title)
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"
