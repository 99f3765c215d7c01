"""`learn` for one table: the options and what the user knows, checked and handed to the pipeline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError, require_accuracy
from satisfit.base.files import StrPath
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


def learn(
    table: Table,
    concept_class: str = "auto",
    *,
    parts: Mapping[str, str | None] | None = None,
    settings: Mapping[str, Any] | None = None,
    require: StrPath | Model | None = None,
    invalid: Table | None = None,
    seed: int | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Model:
    """`satisfit.learn` for rows that have been read. `options` are fields of the `Context`.

    `parts` names, by their roles, those that replace the class's defaults.
    """
    chosen = {role: name for role, name in (parts or {}).items() if name}
    toolkit = Toolkit(registry or Registry.installed(), chosen, Settings(settings))
    context = Context(schema=table.schema, toolkit=toolkit, seed=settle(seed), proposers={}, **options)
    require_accuracy(context.epsilon, context.delta)
    if concept_class != "auto" and getattr(toolkit.registry.concept_class(concept_class), "texts", False):
        if require is not None or invalid is not None:
            raise SatisfitError(f"class '{concept_class}' takes no --require or --invalid. Remove it.")
        return learn_texts(table, concept_class, context)
    _require_enough(table)
    context = replace(
        context if require is None else _requiring(require, table, context),
        pipeline=toolkit.settings.bind(Pipeline, ("pipeline",))(),
        invalid_rows=None if invalid is None else _invalid_rows(invalid, table),
        proposers=proposers(toolkit),
    )
    return learn_table(table, concept_class, context)


def _requiring(source: StrPath | Model, table: Table, context: Context) -> Context:
    """The context with all that a `.rules` file, a formula or a model states."""
    schema, registry = table.schema, context.toolkit.registry
    if not isinstance(source, Model) and not is_rules_file(source):
        source = open_source(source, context.toolkit.settings, registry)
    required = tuple(requirements(source, schema, registry))
    binding = [one for one in required if one.standing != "tendency" and not is_check(one.condition, schema)]
    if not holds(AllOf(tuple(each.condition for each in binding)), table).any():
        raise SatisfitError("every row breaks the required formula. Check that it is for this table.")
    if isinstance(source, Model) and source.distribution is source.distribution.rule:
        in_class = source.concept if same_bits(source.schema, schema) else None
        return replace(context, required=required, known=requirement(source, schema), known_in_class=in_class)
    return replace(context, required=required, known=discrete_rule(binding, schema))


def _require_enough(table: Table) -> None:
    if table.total < 2:
        raise SatisfitError(
            f"{table.source}: there is only one row, and no rule can be learned from it. Give more rows."
        )
    if not (table.schema.space.n or table.schema.numeric or table.schema.large or table.schema.carried):
        raise SatisfitError(
            f"{table.source}: every row is the same, so there is no rule to learn. Give rows that differ."
        )


def _invalid_rows(invalid: Table, valid: Table) -> Table | None:
    """Rows with an unseen value are rejected already. One that is also listed as valid is a contradiction."""
    table = invalid[~invalid.faulty()]
    for place in np.flatnonzero(~table.complete())[:1]:
        raise SatisfitError(f"{table.place(place)}: this invalid row has an unknown cell. Give whole rows.")
    for place in np.flatnonzero(np.isin(table.keys(), valid.keys()))[:1]:
        raise SatisfitError(
            f"{table.place(place)}: this invalid row is also among the valid ones. Remove one."
        )
    return table if len(table) else None
