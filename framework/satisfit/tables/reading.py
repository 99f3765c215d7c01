"""Reading a table and inferring its schema."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.files import plain_suffix
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.plugin.registry import Registry
from satisfit.tables.columns.inference import infer_schema
from satisfit.tables.columns.numbers import require_no_stray_words
from satisfit.tables.columns.quantities import Conventions, blanks_among, read_as, ways_of
from satisfit.tables.encoding import encode
from satisfit.tables.formats.spur import fill_free_bits
from satisfit.tables.limits import check_size
from satisfit.tables.margins import without_margins
from satisfit.tables.opening import Data, open_sheet
from satisfit.tables.selection import Weight, Where, places_of, select
from satisfit.tables.sheet import Sheet
from satisfit.tables.spelling import as_argument, show

MISSING_RULES = ("value", "drop", "error")


def read_table(
    data: Data,
    *,
    drop: Sequence[str] = (),
    where: Where = (),
    weight: Weight = None,
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    private: Sequence[str] = (),
    public: Sequence[str] = (),
    missing: str = "value",
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    only: Collection[str] | None = None,
    registry: Registry | None = None,
) -> Table:
    """Read rows and infer their schema.

    `where` holds (column, value) pairs; a column that is repeated may take any of its values. A column that
    is held to one value is dropped, and so is the `weight` column. `weight` may also be one number per row.
    `missing` says what a blank is: a "value" of its own, a reason to "drop" its row, or an "error".
    `encoding` is that of a text file, and `sheet` the name, or number from 1, of a workbook's sheet.

    `numeric`, `categorical` and `header` override what would be inferred. `decimal` ("." or ",") and `dates`
    ("day-first", "month-first" or "year-first") settle cells that can be read in two ways. With `only`, these
    columns are never keys or free text, and all others are.

    `private` and `public` override whether a column holds somebody's details. `registry` supplies the kinds
    of column; by default the installed plugins do.
    """
    if missing not in MISSING_RULES:
        raise SatisfitError(f"--missing is {missing!r}. Choose one of {', '.join(MISSING_RULES)}.")
    conventions = Conventions(decimal, dates)
    plain = (
        weight is None
        and only is None
        and missing == "value"
        and not any(map(len, (drop, where, numeric, categorical, private, public)))
    )
    if isinstance(data, Table) and plain and len(data) and data.complete().all():
        return data
    found = fill_free_bits(open_sheet(data, header, encoding, sheet, largest=True))
    if (found.unit == "line" or found.by_hand) and len(found.columns) > 1:
        found = found.keep(~found.blank_rows())
    if not len(found):
        raise found.error("it has no rows. Give at least one row of values.")
    if weight is None or isinstance(weight, str):
        found = without_margins(found)
    found, spent = select(found, drop, where, weight)
    numbers = {found.names[place] for place in places_of(found, numeric, "--numeric")}
    categories = {found.names[place] for place in places_of(found, categorical, "--categorical")}
    if both := numbers & categories:
        raise found.error(f"column {show(min(both))} is both --numeric and --categorical. Choose one.")
    hidden = {found.names[place] for place in places_of(found, private, "--private")}
    shown = {found.names[place] for place in places_of(found, public, "--public")}
    for option, names in (("--public", shown), ("--categorical", categories)):
        if both := hidden & names:
            raise found.error(f"column {show(min(both))} is both --private and {option}. Choose one.")
    found = found.without(spent)
    if not found.columns:
        raise found.error("no column is left. Drop fewer of them.")
    found.require_results()
    if missing != "value":
        found = _complete_rows(found, missing)
    schema = infer_schema(
        found, numbers, categories, conventions, only, private=hidden, public=shown, registry=registry
    )
    require_no_stray_words(found, schema, categories)
    schema = _with_layout(schema, found, data)
    check_size(found.source, 0, schema.space.n, "bits (one per value of a categorical column)")
    return encode(found, schema)


def _with_layout(schema: Schema, sheet: Sheet, data: Data) -> Schema:
    """With what it takes to give rows back as they came."""
    if isinstance(data, Table):
        return replace(
            schema, library=data.schema.library, separator=data.schema.separator, suffix=data.schema.suffix
        )
    suffix = plain_suffix(sheet.source) if sheet.separator.isspace() else ""
    return replace(schema, library=sheet.library, separator=sheet.separator or ",", suffix=suffix)


def _complete_rows(sheet: Sheet, missing: str) -> Sheet:
    blanks = [
        blanks_among(cells, read_as(cells, ways[0]))
        if len(cells.values) > 2 and (ways := ways_of(cells))
        else cells.empty
        for cells in sheet.columns
    ]
    gaps = {at: sheet.columns[at].rows(blank) for at, blank in enumerate(blanks) if blank.any()}
    if not gaps:
        return sheet
    partial = np.logical_or.reduce(list(gaps.values()))
    for place, rows in gaps.items():
        if rows.all() and len(sheet) > 1:
            name = sheet.names[place]
            raise sheet.error(f"column {show(name)} is empty in every row. Add --drop {as_argument(name)}.")
    if missing == "drop" and not partial.all():
        return sheet.keep(~partial)
    if missing == "drop":
        worst = sheet.names[max(gaps, key=lambda place: gaps[place].sum())]
        raise sheet.error(
            f"every row has an empty cell, most often in column {show(worst)}. Use --drop or --missing value."
        )
    row = int(partial.argmax())
    name = next(sheet.names[place] for place, rows in gaps.items() if rows[row])
    cell = "empty" if sheet.unit == "line" else "empty (None or NaN)"
    raise sheet.error(
        f"column {show(name)} is {cell}; {partial.sum():,} of {len(sheet):,} rows have an empty cell. "
        "--missing drop leaves those rows out, and --missing value makes a blank a value.",
        row,
    )
