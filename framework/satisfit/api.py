"""`learn`, `load`, `validate` and `repair`, for a source of any kind."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.jobs import limit_jobs
from satisfit.conditions import is_rules_file
from satisfit.data.table import Table
from satisfit.databases.addresses import is_database_model, refuse, source_kind
from satisfit.models import sources
from satisfit.models.model import Model
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings
from satisfit.rules.parts import Progress, silent

if TYPE_CHECKING:
    from satisfit.databases.model import DatabaseModel
    from satisfit.models.checking.batch import Batch
    from satisfit.models.repairing import Repair
    from satisfit.models.validation import Validation

AnyModel: TypeAlias = "Model | Any"
"""A `Model` or, for a database, a `DatabaseModel`. A path does not tell a type checker which."""


def learn(
    rows: Any,
    concept_class: str = "auto",
    *,
    epsilon: float = 0.05,
    delta: float = 0.05,
    seed: int | None = None,
    densifier: str | None = None,
    generator: str | None = None,
    counter: str | None = None,
    sq_learner: str | None = None,
    settings: Mapping[str, Any] | None = None,
    require: StrPath | Model | None = None,
    invalid: Any = None,
    keep_records: bool = False,
    table: str | None = None,
    keys: Sequence[str] = (),
    no_keys: Sequence[str] = (),
    jobs: int | None = None,
    registry: Registry | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> AnyModel:
    """Learn from valid rows: an array, a list of rows, a DataFrame or the path of a table (Theorem 3.1).

    The four part names replace the class's defaults, and `settings` maps `"PART.KEY"` to an option's value.
    `require` is a `.rules` file, formula or model that valid rows satisfy, and `invalid` rows that are wrong.
    The other keywords, such as `drop` and `private`, are those of `read_table`. It uses at most `jobs`
    cores, and a seed gives the same model on any number. The model comes back whatever its verdict.

    From a database (a SQLite or DuckDB file, a `postgresql://` URL, a folder of table files or a dict of
    dataframes) it returns a `DatabaseModel`, unless `table` takes one table of it. `keys` and `no_keys`
    correct the keys that were found from the values.
    """
    registry = registry or Registry.installed()
    run: dict[str, Any] = {"seed": seed, "settings": settings, "registry": registry, "progress": progress}
    parts = {"densifier": densifier, "generator": generator, "counter": counter, "sq-learner": sq_learner}
    with limit_jobs(jobs):
        if table is None and source_kind(rows):
            from satisfit.databases.learning import learn_database

            refuse("a single table", **parts, require=require, invalid=invalid, keep_records=keep_records)
            refuse("a single table", epsilon=epsilon != 0.05, delta=delta != 0.05)
            return learn_database(rows, concept_class, keys=keys, no_keys=no_keys, **run, **reading)
        refuse("a database of several tables", key=bool(keys), no_key=bool(no_keys))
        from satisfit.learning import api
        from satisfit.tables import read_like

        progress("reading the rows")
        rows = rows_to_learn(rows, concept_class, table, registry, reading)
        if invalid is not None:
            invalid = read_like(invalid, rows.schema, blank_rows=False, encoding=reading.get("encoding"))
        run |= {"epsilon": float(epsilon), "delta": float(delta), "keep_records": keep_records}
        model = api.learn(rows, concept_class, parts=parts, require=require, invalid=invalid, **run)
        if not rows.schema.modelled or not any(column.repeats > 1 for column in rows.schema.carried):
            return model
        from satisfit.databases.flat import with_families

        return with_families(model, rows, progress)


def rows_to_learn(
    data: Any, concept_class: str, table: str | None, registry: Registry, reading: Mapping[str, Any]
) -> Table:
    """One table, read as that class needs it."""
    from satisfit.tables import reader_for

    data, reading = _one_table(data, table, reading)
    return reader_for(concept_class, registry)(data, registry=registry, **reading)


def _one_table(data: Any, table: str | None, reading: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """That table of a database, and the options that are left to read it with. With none, all as it is."""
    if table is None:
        return data, reading
    from satisfit.databases.access.extracts import whole_table

    reading = dict(reading)
    return whole_table(data, table, reading.pop("encoding", None)), reading


def load(
    path: StrPath, *, settings: Mapping[str, Any] | None = None, registry: Registry | None = None
) -> AnyModel:
    """Open a model file, of one table or of a database; or, by its suffix, a formula file.

    `settings` holds options of the reader, and of the counters and generators for the source's class.
    """
    if is_database_model(path):
        from satisfit.databases.model import DatabaseModel

        Settings(settings).refuse_unused()
        return DatabaseModel.load(path, registry or Registry.installed())
    model = sources.load(path, settings=settings, registry=registry)
    if not model.families:
        return model
    from satisfit.databases.flat_model import FamilyModel

    return FamilyModel.of(model)


def validate(
    source: "StrPath | Model | DatabaseModel",
    rows: Any,
    *,
    table: str | None = None,
    strict: bool = False,
    tolerate: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
    **reading: Any,
) -> "Validation":
    """The rows that are bad or unusual under a model, a `.rules` file or a formula file, and why.

    With `strict`, unusual rows fail too. The gate passes if at most the share `tolerate` of the rows fail.
    An empty cell is a blank. `reading` holds options of `read_table`, such as `header`. The model of a
    database takes a database, and `table` takes one table of it.
    """
    if isinstance(source, str | os.PathLike) and is_database_model(source):
        source = load(source, settings=settings, registry=registry)
    if not isinstance(source, str | os.PathLike | Model):
        refuse("a single table", **dict.fromkeys(reading.keys() - {"encoding"}, True))
        return source.validate(rows, table=table, strict=strict, tolerate=tolerate, **reading)
    if table is None and source_kind(rows):
        raise SatisfitError("these rules are for one table, but the rows are a database. Add --table NAME.")
    from satisfit.models.checking import check
    from satisfit.models.validation import require_rate

    require_rate(tolerate)
    return check(_batches(source, *_one_table(rows, table, reading), settings, registry), strict, tolerate)


def repair(
    source: StrPath | Model,
    rows: Any,
    output: StrPath | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> "Repair":
    """All the rows, with those that `validate` calls bad mended where one small change is clearly likeliest.

    They are written to `output`, if one is given.
    """
    from satisfit.models.repairing import repair_batch

    return repair_batch(_batches(source, rows, reading, settings, registry), output, progress)


def _batches(
    source: StrPath | Model,
    rows: Any,
    reading: Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    registry: Registry | None,
) -> "list[Batch]":
    from satisfit.models.checking.batch import batches_for_model

    if not isinstance(source, Model) and is_rules_file(source):
        from satisfit.models.checking.rules_files import batch_for_rules

        Settings(settings).refuse_unused()
        return [batch_for_rules(source, rows, registry, **reading)]
    if not isinstance(source, Model):
        source = sources.load(source, settings=settings, registry=registry)
    return batches_for_model(source, rows, reading)
