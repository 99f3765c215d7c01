"""Reading a new table, by the four steps in turn."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.files import plain_suffix
from satisfit.base.text import listing, show
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.texts import text_schema
from satisfit.plugin.registry import Registry
from satisfit.tables.columns.inference import Overrides, infer_schema
from satisfit.tables.columns.quantities import Conventions
from satisfit.tables.columns.recognition import Recogniser
from satisfit.tables.encoding import encode
from satisfit.tables.limits import check_size
from satisfit.tables.rows.margins import without_margins
from satisfit.tables.rows.selection import Weight, Where, complete_rows, places_of, select
from satisfit.tables.sheet import Sheet
from satisfit.tables.sources.opening import Data, open_sheet
from satisfit.tables.sources.samplers.spur import fill_free_bits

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
    named = {"numeric": numeric, "categorical": categorical, "private": private, "public": public}
    options = weight is not None or only is not None or any(map(len, (drop, where, *named.values())))
    if isinstance(data, Table) and not options and missing == "value" and len(data) and data.complete().all():
        return data

    found, spent = _chosen_rows(open_sheet(data, header, encoding, sheet, largest=True), drop, where, weight)
    overrides = _overrides(found, named, only)
    found = found.without(spent)
    if not found.columns:
        raise found.error("no column is left. Drop fewer of them.")
    found.require_results()
    if missing != "value":
        found = complete_rows(found, missing)

    schema = _with_layout(infer_schema(found, overrides, conventions, registry), found, data)
    check_size(found.source, 0, schema.space.n, "bits (one per value of a categorical column)")
    return encode(found, schema)


def _chosen_rows(sheet: Sheet, drop: Sequence[str], where: Where, weight: Weight) -> tuple[Sheet, set[int]]:
    """As `select`. Weights that come as numbers are one for each row, so no total is then left out."""
    sheet = fill_free_bits(sheet.read_only())
    if (sheet.unit == "line" or sheet.by_hand) and len(sheet.columns) > 1:
        sheet = sheet.keep(~sheet.blank_rows())
    if not len(sheet):
        raise sheet.error("it has no rows. Give at least one row of values.")
    if weight is None or isinstance(weight, str):
        sheet = without_margins(sheet)
    return select(sheet, drop, where, weight)


def _overrides(sheet: Sheet, named: Mapping[str, Sequence[str]], only: Collection[str] | None) -> Overrides:
    """From the columns that each option names."""
    found = {
        option: {sheet.names[place] for place in places_of(sheet, names, f"--{option}")}
        for option, names in named.items()
    }
    for one, other in (("numeric", "categorical"), ("private", "public"), ("private", "categorical")):
        if both := found[one] & found[other]:
            raise sheet.error(f"column {show(min(both))} is both --{one} and --{other}. Choose one.")
    return Overrides(**found, only=only)


def _with_layout(schema: Schema, sheet: Sheet, data: Data) -> Schema:
    """With what it takes to give rows back as they came."""
    if isinstance(data, Table):
        own = data.schema
        return replace(schema, library=own.library, separator=own.separator, suffix=own.suffix)
    suffix = plain_suffix(sheet.source) if sheet.separator.isspace() else ""
    return replace(schema, library=sheet.library, separator=sheet.separator or ",", suffix=suffix)


def reader_for(concept_class: str, registry: Registry) -> Callable[..., Table]:
    """`read_table`, unless the class is one for texts."""
    return read_texts if getattr(registry.classes.get(concept_class), "texts", False) else read_table


def read_texts(
    data: Data,
    *,
    registry: Registry | None = None,
    drop: Sequence[str] = (),
    where: Where = (),
    weight: Weight = None,
    private: Sequence[str] = (),
    public: Sequence[str] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    **typing: Any,
) -> Table:
    """The rows that are not blank. The options are those of `read_table` that do not set a column's type."""
    for option in (name for name, value in typing.items() if value and (name, value) != ("missing", "value")):
        raise SatisfitError(f"this class reads its one column as text, so it takes no --{option}. Remove it.")
    if isinstance(data, Table) and len(data.texts) == len(data.schema.columns) == 1 and not (drop or where):
        return data
    if isinstance(data, list | tuple) and all(isinstance(text, str) for text in data):
        data = [[text] for text in data]
    found, spent = _chosen_rows(open_sheet(data, header, encoding, sheet, largest=True), drop, where, weight)
    found = found.without(spent)
    if len(found.columns) != 1:
        raise found.error(
            f"this class learns one column of text, but there are {len(found.columns):,}:"
            f" {listing(found.names)}. Leave the others out with --drop."
        )
    found = found.keep(~found.blank_rows())
    if found.weights.sum() < 2:
        raise found.error("it has fewer than two texts, and no rule can be learned from them. Give more.")
    column = replace(text_schema(found.names[0]).columns[0], dtype="" if found.unit == "line" else "str")
    if places_of(found, private, "--private"):
        column = replace(column, private=True)
    elif not places_of(found, public, "--public"):
        kind = Recogniser(registry, ())(found, column.name, found.columns[0], None)
        marked = kind.mark(column) if kind and kind.kind.personal else column
        column = replace(column, private=marked.private, content=marked.content, doubt=marked.doubt)
    return encode(found, Schema((column,), found.named, found.header, found.frame, library=found.library))
