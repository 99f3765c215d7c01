"""Reading a table of one column as text, whatever its cells look like."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.texts import text_schema
from satisfit.plugin.registry import Registry
from satisfit.tables.columns.recognition import Recogniser
from satisfit.tables.matching import encode
from satisfit.tables.opening import Data, open_sheet
from satisfit.tables.reading import read_table
from satisfit.tables.selection import Weight, Where, places_of, select
from satisfit.tables.spelling import listing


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
    found, spent = select(open_sheet(data, header, encoding, sheet, largest=True), drop, where, weight)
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
