"""Reading rows under a schema that exists already: in place of step 3, its columns are found by name."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.text import NameIndex, listing, show
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.tables.encoding import a_number, encode, encode_column
from satisfit.tables.rows.margins import tidied, without_margins
from satisfit.tables.rows.selection import Weight, Where, select
from satisfit.tables.sheet import Cells, Sheet, made_up_names
from satisfit.tables.sources.opening import Data, open_sheet, open_sheets
from satisfit.tables.sources.values import numbered, text_of
from satisfit.tables.spelling import find_levels, unknown_in


def read_like(
    data: Data,
    schema: Schema,
    *,
    drop: Sequence[str] = (),
    where: Where = (),
    weight: Weight = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    blank_rows: bool = True,
    partial: bool = True,
) -> Table:
    """Read rows that may be partly filled, and may hold values that `schema` lacks.

    Columns match by name, and by position where either side has no names. Keys and free text may be absent.
    An empty cell is a blank where that is a value, and else unknown, as `?` is everywhere. A value that the
    schema lacks becomes an unknown cell and a phrase in `Table.faults`.

    Unless rows may be `partial`, no cell is unknown: an empty one is `BLANK` among any numbers and else a
    value or a fault, `faults` has a line for each fault, and rows of units and totals are left out.

    A blank line is never a row. A line of separators alone is a row of empty cells and SPUR's free bits are
    empty, unless `blank_rows` is false: then such a line is skipped and free bits are filled. The other
    options are those of `read_table`.
    """
    if isinstance(data, Table) and data.schema == schema and weight is None and not (len(drop) or len(where)):
        return data
    found = open_sheet(data, header, encoding, sheet, schema).read_only()
    return encode(_matched(found, schema, drop, where, weight, blank_rows, partial), schema, partial)


def open_like(
    data: Data,
    schema: Schema,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    **options: Any,
) -> list[Sheet]:
    """The cells that `read_like` would `encode`. A workbook gives each sheet with the schema's columns."""
    return [_matched(each, schema, **options) for each in open_sheets(data, header, encoding, sheet, schema)]


def _matched(
    sheet: Sheet,
    schema: Schema,
    drop: Sequence[str] = (),
    where: Where = (),
    weight: Weight = None,
    blank_rows: bool = True,
    partial: bool = True,
) -> Sheet:
    """The chosen rows, and the schema's columns under its names."""
    found, spent = sheet, set[int]()
    if not blank_rows:
        found = tidied(found)
    elif not partial:
        found = without_margins(found)
    if len(found):
        found, spent = select(found, drop, where, weight)
    found = _with_indicators(found, schema, partial)
    places = _places(found, spent, schema)
    columns = [found.columns[at] for at in places.values()]
    return replace(found, names=list(places), columns=columns, places=places)


def read_cells(cells: Mapping[str, object], schema: Schema) -> Table:
    """One row with only these cells filled. An unknown column or value is an error."""
    index = NameIndex([column.name for column in schema.columns])
    texts: dict[int, str] = {}
    for name, value in cells.items():
        text = text_of(value)
        if index.find(str(name)) is None and index.find(f"{name}={text}") is not None:
            name, text = f"{name}={text}", "1"
        place = index.require(name, "--given")
        column = schema.columns[place]
        if texts.setdefault(place, text) != text:
            raise SatisfitError(f"--given: column {show(column.name)} has two values. Give it one.")
        if column in schema.carried:
            raise SatisfitError(
                f"--given: column {show(column.name)} holds keys or free text, which no rule speaks of."
            )
        if not encode_column(column, Cells.of_texts([text])).complete().all():
            fix = f"Its values are {listing(column.levels)}" if column.levels else f"Give {a_number(column)}"
            raise SatisfitError(f"--given: column {show(column.name)} has no value {show(text)}. {fix}.")
    row = [Cells.of_texts([texts.get(at, unknown_in(column))]) for at, column in enumerate(schema.columns)]
    return encode(numbered("--given", index.names, row), schema)


def _with_indicators(sheet: Sheet, schema: Schema, partial: bool) -> Sheet:
    """Add each Boolean column `colour=red` that the sheet lacks but can tell from its column `colour`."""
    if not sheet.named or (_made_up(sheet.names) and len(sheet.names) == len(schema.columns)):
        return sheet
    index, names, columns = NameIndex(sheet.names), list(sheet.names), list(sheet.columns)
    wanted: dict[int, dict[str, str]] = defaultdict(dict)
    for name in (column.name for column in schema.columns if column.kind == "boolean"):
        if "=" not in name or index.find(name) is not None:
            continue
        for at in (at for at, sign in enumerate(name) if sign == "="):
            if (place := index.find(name[:at])) is not None:
                wanted[place][name] = name[at + 1 :]
                break
    for place, values in wanted.items():
        cells, levels = sheet.columns[place], list(values.values())
        codes = find_levels(cells.texts, levels, False, cells.holds_numbers)
        empty = "" if partial and "" not in levels else "0"
        for level, name in enumerate(values):
            held = zip(cells.texts, codes, strict=True)
            bits = ["1" if code == level else "0" if text else empty for text, code in held]
            names.append(name)
            columns.append(Cells.of(bits, cells.index))
    return replace(sheet, names=names, columns=columns)


def _places(sheet: Sheet, spent: set[int], schema: Schema) -> dict[str, int]:
    """Where the schema's columns are in the sheet."""
    index, carried = NameIndex(sheet.names), {column.name for column in schema.carried if schema.modelled}
    names = [column.name for column in schema.columns]
    if len(sheet.columns) - len(spent) != len(names) or (sheet.named and not _made_up(sheet.names)):
        names = [name for name in names if name not in carried or index.find(name) is not None]
    return dict(zip(names, _in_order(sheet, spent, schema, names), strict=True))


def _in_order(sheet: Sheet, spent: set[int], schema: Schema, names: list[str]) -> list[int]:
    index, exact = NameIndex(sheet.names), set(names)
    found = {name: at for name in names if (at := index.find(name)) is not None}
    found = {
        name: at for name, at in found.items() if sheet.names[at] == name or sheet.names[at] not in exact
    }
    places = list(found.values())
    by_name = len(set(places)) == len(names)
    kept = [at for at in range(len(sheet.columns)) if at not in spent]
    if by_name and sheet.named:
        return places
    positional = not (sheet.named and schema.named) or _made_up(sheet.names)
    if positional and len(kept) == len(names):
        moved = any(found.get(name, at) != at for name, at in zip(names, kept, strict=True))
        if not (sheet.named and moved):
            return kept
    if by_name and not schema.named and not _made_up(names):
        return places  # Columns were dropped from a headerless file, and this one has them all.
    if not (sheet.named and schema.named) and len(kept) != len(names):
        raise sheet.error(
            f"it has {len(kept):,} columns, but {len(names):,} are needed, and without names on both sides "
            "they match by position. Add a header, or leave columns out with --drop."
        )
    absent = [name for name in names if name not in found] or names
    raise sheet.error(
        f"no column {listing(absent, 5)}. Its columns are {listing(sheet.names)}. "
        "Add what is missing; its cells may be empty."
    )


def _made_up(names: list[str]) -> bool:
    """Whether these names say no more than the columns' positions."""
    return names in (made_up_names(len(names)), [str(place) for place in range(len(names))])
