"""`learn`, for a database: its keys, a sample of whole families, the plans, and a check on all of it."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from satisfit.base.errors import SatisfitError
from satisfit.base.seeds import settle, stream
from satisfit.data.schema import BLANK
from satisfit.databases.access.connections import Connection
from satisfit.databases.access.extracts import extract, fetch
from satisfit.databases.access.keys import with_keys
from satisfit.databases.access.sources import open_database
from satisfit.databases.addresses import refuse
from satisfit.databases.checking.validation import Checker
from satisfit.databases.families.series import Frame, Series, frame_of
from satisfit.databases.layout import Definition, Layout
from satisfit.databases.model import DatabaseModel
from satisfit.databases.planning import plan_tables
from satisfit.databases.planning.fitting import Fitter
from satisfit.databases.planning.planner import Planner
from satisfit.distributions.toolkit import Toolkit
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings
from satisfit.rules.parts import Progress, silent
from satisfit.tables import read_table

_BY_COLUMN = ("numeric", "categorical", "private", "public")
_FILLER = "\0"
"""The name of a constant column, beside which a table of nothing but keys and text can be read."""


def learn_database(
    data: Any,
    concept_class: str = "auto",
    *,
    keys: Sequence[str] = (),
    no_keys: Sequence[str] = (),
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    encoding: str | None = None,
    registry: Registry | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> DatabaseModel:
    """`keys` adds to those that are declared or found, and `no_keys` takes found ones away.

    `reading` holds `dates`, `decimal`, and the options that name columns, as `TABLE.COLUMN` or as `COLUMN`.
    """
    refuse("a single table", **dict.fromkeys(reading.keys() - {*_BY_COLUMN, "dates", "decimal"}, True))
    registry, seed = registry or Registry.installed(), settle(seed)
    fitter = Fitter(Toolkit(registry, settings=Settings(settings)), seed, concept_class, progress)
    fitter.refuse_unusable()
    progress("opening the database")
    with open_database(data, encoding) as (connection, layout):
        _refuse_unknown_columns(layout, reading)
        progress("looking for keys")
        layout = with_keys(connection, layout, keys, no_keys)
        progress("reading whole families")
        sample = extract(connection, layout, stream(seed, "families"))
        if not any(sample.sizes.values()):
            raise SatisfitError(f"{connection.name}: no table has a row. Give a database with rows.")
        for name, rows in sample.rows.items():
            sample.related.frames[name] = _frame(layout, name, rows, registry, reading)
        plans = plan_tables(Planner(layout, sample.related, sample.sizes, sample.degrees, seed), fitter)
        references = [name for name, plan in plans.items() if plan.reference]
        kept = {name: _verbatim(connection, layout.tables[name]) for name in references}
        sampled = {name: int(own.sum()) for name, own in sample.related.chosen.items()}
        model = DatabaseModel(layout, plans, kept, {"seed": seed, "learned_from": sampled}, registry)
        progress("checking the rules on every row")
        Checker(plans, layout, connection, layout).count_exceptions()
    return model


def _columns_named(layout: Layout, table: str, names: Sequence[str]) -> dict[str, str]:
    """Those of the names that mean a column of this table, and that column."""
    spellings = {own: name for name in layout.tables[table].fields for own in (name, f"{table}.{name}")}
    return {name: spellings[name] for name in names if name in spellings}


def _refuse_unknown_columns(layout: Layout, reading: Mapping[str, Any]) -> None:
    for option in _BY_COLUMN:
        names = reading.get(option, ())
        for name in set(names).difference(*(_columns_named(layout, table, names) for table in layout.tables)):
            raise SatisfitError(f"--{option} {name}: no table has that column. Name it as TABLE.COLUMN.")


def _frame(
    layout: Layout, name: str, rows: pa.Table, registry: Registry, reading: Mapping[str, Any]
) -> Frame:
    """Links and numbered keys are taken as they are. The rest is read as a single table is."""
    table = layout.tables[name]
    columns = [field.name for field in table.fields.values() if field.learned]
    unique = {key[0] for key in table.keys if len(key) == 1} & set(columns)
    plain = {own for link in layout.parents(name) for own in link.columns}
    plain |= {own for own in unique if table.fields[own].kind == "integer"}
    frame = {own: _as_key(rows[own]) for own in columns if own in plain or not len(rows)}

    named = {own: [*_columns_named(layout, name, reading.get(own, ())).values()] for own in _BY_COLUMN}
    if table.of_people:
        # There a name is somebody's, in whatever script it is written.
        texts = [own for own in columns if own.lower().endswith("name") and table.fields[own].kind == "text"]
        named["private"] += [own for own in texts if own not in (*named["public"], *named["categorical"])]

    def read(names: Sequence[str], **options: Any) -> Frame:
        cells = rows.select(names).append_column(_FILLER, pa.array(np.zeros(len(rows), np.int8)))
        options |= {**reading} | {option: [own for own in named[option] if own in names] for option in named}
        try:
            # With weights, no row is taken for a title or a row of totals.
            return frame_of(read_table(cells, weight=np.ones(len(rows)), registry=registry, **options))
        except SatisfitError as error:
            # The reader names a place in our sample of the rows, which would mean nothing to the user.
            raise SatisfitError(f"table {name}: {str(error).split(': ', 1)[-1]}") from None

    if others := [own for own in columns if own not in frame]:
        frame |= read(others)
    # A key that is drawn from a list of labels would run out of them.
    labels = [own for own in others if frame[own].column.discrete and not frame[own].dated]
    if listed := [own for own in labels if own in unique]:
        keys = read(listed, only=())
        frame |= {own: keys[own].but(private=frame[own].column.private, blanks=False) for own in listed}
    return {own: frame[own] for own in columns}


def _as_key(cells: pa.ChunkedArray) -> Series:
    values = cells.to_pylist()
    if pa.types.is_integer(cells.type) and all(abs(value or 0) < 10**15 for value in values):
        return Series.of_numbers(np.array([BLANK if value is None else value for value in values], float))
    return Series.of_texts("" if value is None else str(value) for value in values)


def _verbatim(connection: Connection, table: Definition) -> dict[str, list[Any]]:
    """A reference table's columns as JSON holds them."""

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return base64.b64encode(value).decode()
        finite = isinstance(value, float) and np.isfinite(value)
        return value if value is None or finite or isinstance(value, int | str) else str(value)

    rows = fetch(connection, table, blobs=True).to_pydict()
    return {name: list(map(plain, values)) for name, values in rows.items()}
