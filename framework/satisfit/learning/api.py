"""`satisfit.learn`: the rows, the options and what the user knows, checked and handed to the pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError, require_accuracy
from satisfit.base.files import StrPath
from satisfit.base.jobs import limit_jobs
from satisfit.base.seeds import settle
from satisfit.conditions import AllOf, holds, is_check, is_rules_file
from satisfit.data.table import Table
from satisfit.distributions.constrained import discrete_rule
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.context import Context, Pipeline
from satisfit.learning.pipeline import learn_table
from satisfit.learning.plan import proposers
from satisfit.learning.texts import learn_texts
from satisfit.models.alignment import requirement, requirements, same_bits
from satisfit.models.model import Model
from satisfit.models.sources import open_source
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings
from satisfit.rules.parts import Progress, silent
from satisfit.tables import read_like, read_table
from satisfit.tables.texts import read_texts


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
    drop: Sequence[str] = (),
    where: Mapping[str, object] | Sequence[tuple[str, object]] = (),
    jobs: int | None = None,
    registry: Registry | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Model:
    """Learn from valid rows: an array, a list of rows, a DataFrame or the path of a table (Theorem 3.1).

    The four part names replace the class's defaults, and `settings` maps `"PART.KEY"` to an option's value.
    `require` is a `.rules` file, formula or model that valid rows satisfy, and `invalid` rows that are wrong.
    `drop`, `where` and the other keywords (`weight`, `numeric`, `categorical`, `missing`, `header`) are
    those of `read_table`. It uses at most `jobs` cores, and a seed gives the same model on any number.
    The model comes back whatever its verdict; see `model.verdict`.
    """
    require_accuracy(epsilon, delta)
    registry, options = registry or Registry.installed(), Settings(settings)
    names = {"densifier": densifier, "generator": generator, "counter": counter, "sq-learner": sq_learner}
    toolkit = Toolkit(registry, {role: name for role, name in names.items() if name}, options)
    owner = None if concept_class == "auto" else registry.concept_class(concept_class)

    progress("reading the rows")
    if getattr(owner, "texts", False):
        if require is not None or invalid is not None:
            raise SatisfitError(f"class '{concept_class}' takes no --require or --invalid. Remove it.")
        texts = read_texts(rows, registry=registry, drop=drop, where=where, **reading)
        run: dict[str, Any] = {"epsilon": float(epsilon), "delta": float(delta), "seed": settle(seed)}
        return learn_texts(texts, concept_class, toolkit, keep_records=keep_records, progress=progress, **run)
    table = read_table(rows, drop=drop, where=where, registry=registry, **reading)
    _require_enough(table)
    schema = table.schema
    source = require
    if not isinstance(require, Model | None) and not is_rules_file(require):
        source = open_source(require, options, registry)
    required = () if source is None else tuple(requirements(source, schema, registry))
    binding = [one for one in required if one.standing != "tendency" and not is_check(one.condition, schema)]
    formula = (
        source if isinstance(source, Model) and source.distribution is source.distribution.rule else None
    )
    context = Context(
        schema=schema,
        toolkit=toolkit,
        pipeline=options.bind(Pipeline, ("pipeline",))(),
        epsilon=float(epsilon),
        delta=float(delta),
        seed=settle(seed),
        required=required,
        known=requirement(formula, schema) if formula else discrete_rule(binding, schema),
        known_in_class=formula.concept if formula and same_bits(formula.schema, schema) else None,
        invalid_rows=None if invalid is None else _invalid_rows(invalid, table, reading.get("encoding")),
        proposers=proposers(toolkit),
        keep_records=keep_records,
        progress=progress,
    )
    if binding and not holds(AllOf(tuple(each.condition for each in binding)), table).any():
        raise SatisfitError("every row breaks the required formula. Check that it is for this table.")
    with limit_jobs(jobs):
        return learn_table(table, concept_class, context)


def _require_enough(table: Table) -> None:
    if table.total < 2:
        raise SatisfitError(
            f"{table.source}: there is only one row, and no rule can be learned from it. Give more rows."
        )
    if not (table.schema.space.n or table.schema.numeric or table.schema.large or table.schema.carried):
        raise SatisfitError(
            f"{table.source}: every row is the same, so there is no rule to learn. Give rows that differ."
        )


def _invalid_rows(invalid: Any, valid: Table, encoding: str | None) -> Table | None:
    """Rows with an unseen value are rejected already. One that is also listed as valid is a contradiction."""
    table = read_like(invalid, valid.schema, blank_rows=False, encoding=encoding)
    table = table[~table.faulty()]
    for place in np.flatnonzero(~table.complete())[:1]:
        raise SatisfitError(f"{table.place(place)}: this invalid row has an unknown cell. Give whole rows.")
    for place in np.flatnonzero(np.isin(table.keys(), valid.keys()))[:1]:
        raise SatisfitError(
            f"{table.place(place)}: this invalid row is also among the valid ones. Remove one."
        )
    return table if len(table) else None
