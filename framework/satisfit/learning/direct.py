"""Running a direct learner inside the constraints that the rows obey."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from satisfit.base.arrays import Rng
from satisfit.base.seeds import stream
from satisfit.conditions import AllOf, Constraint, columns_of, holds, is_discrete
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.constrained import Constrained, discrete_rule
from satisfit.distributions.direct import DirectTask
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.distributions.recoding import Recoding, Step
from satisfit.learning.context import Context, Entrant
from satisfit.learning.plan import DirectPlan
from satisfit.learning.substitutions import choose_recoding, without_cuts
from satisfit.rules.concept import Concept

LearnRule = Callable[[str, Table, Context, Rng, bool], Uniform]


def direct_entrants(
    plan: DirectPlan,
    table: Table,
    context: Context,
    rng: Rng,
    learn_rule: LearnRule,
    *,
    quick: bool,
    start: Entrant | None,
) -> list[Entrant]:
    """The learner gets the free part of the rows that obey the constraints, and is held to them.

    Where numbers lie evenly within their inequalities, it also gets the rows with what those cut off.
    """
    constraints = list(context.findings.binding if context.findings else context.required)
    tendencies = context.findings.tendencies(table.schema) if context.findings else []
    table = obeying(table, constraints)
    views = {"": (table, constraints)}
    if uncut := without_cuts(table, constraints, stream(context.seed, "uncut")):
        views["even"] = uncut
    earlier, steps = start.distribution if start else None, tuple[Step, ...]()
    if isinstance(earlier, Constrained):
        steps, earlier = earlier.recoding.steps, earlier.inner

    def fitted(rows: Table, recoding: Recoding) -> Iterator[Distribution]:
        free, schema = recoding.reduce(rows), recoding.free
        kept = {column.name for column in schema.discrete}
        known = discrete_rule([one for one in constraints if kept >= set(columns_of(one.condition))], schema)
        if schema.discrete == rows.schema.discrete and list(context.required) == constraints:
            known = context.known
        on_free = context if schema is rows.schema else _on(schema, known, context)

        def rule_of(name: str, rows: Table | None = None) -> Uniform:
            if rows is None:
                return learn_rule(name, free, on_free, rng, quick)
            return learn_rule(name, rows, _on(rows.schema, None, context), rng, quick)

        task = DirectTask(
            table=free,
            whole=rows,
            uniform=lambda concept: Uniform(concept, schema, context.toolkit),
            learn_rule=rule_of,
            rng=rng,
            epsilon=context.epsilon,
            delta=context.delta,
            quick=quick,
            start=earlier if earlier and earlier.schema == schema else None,
            keep_records=context.keep_records,
            proposers=context.proposers,
            known=known,
            progress=lambda message: context.progress(f"{plan.name}: {message}"),
        )
        task.progress("fitting")
        return (_held(inner, recoding, constraints, context, rng, quick) for inner in plan.learner(task))

    return [
        Entrant(distribution, plan.name, "direct", label)
        for label, (rows, shaping) in views.items()
        if start is None or start.label == label or start.label not in views
        for distribution in fitted(rows, choose_recoding([*shaping, *tendencies], rows, steps))
    ]


def obeying(table: Table, constraints: list[Constraint]) -> Table:
    return table[holds(AllOf(tuple(each.condition for each in constraints)), table)] if constraints else table


def _on(schema: Schema, known: Concept | None, context: Context) -> Context:
    return replace(
        context,
        schema=schema,
        known=known,
        known_in_class=None,
        invalid_rows=None,
        required=(),
        findings=None,
    )


def _held(
    inner: Distribution,
    recoding: Recoding,
    constraints: list[Constraint],
    context: Context,
    rng: Rng,
    quick: bool,
) -> Distribution:
    """`inner` itself if it needs no help to keep the constraints."""
    schema = recoding.schema
    discrete = all(is_discrete(each.condition, schema) for each in constraints)
    if not recoding.steps and discrete and (inner.rule or not constraints):
        return inner
    held = Constrained(inner, recoding, tuple(constraints), None)
    if any(column.given for column in schema.columns):
        # Its given columns are not modelled together, so plain draws say nothing about its completions.
        return held
    rule = discrete_rule(held.statements(), schema)
    held = replace(held, discrete_rule=Uniform(rule, schema, context.toolkit) if rule else None)
    return held.normalised(rng, rough=quick)
