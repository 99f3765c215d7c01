"""The model of a refined rule. How often each of its rows occurs is learned from the user's rows alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from satisfit.base.errors import TooHardError
from satisfit.conditions import Constraint
from satisfit.data.table import Table
from satisfit.distributions.constrained import discrete_rule
from satisfit.distributions.distribution import Uniform
from satisfit.judging.verdict import Verdict
from satisfit.learning.auto import too_skewed
from satisfit.learning.contest import Rows, judge_of, run
from satisfit.learning.context import Context, Entrant
from satisfit.learning.plan import Plan, RulePlan, make_plan
from satisfit.learning.report import make_report
from satisfit.models.model import Model
from satisfit.plugin.announcements import DirectClass
from satisfit.rules.compound import Predicate


def model_of(
    rule: Sequence[Constraint],
    valid: Table,
    table: Table,
    parts: Rows,
    missed: float,
    best: str,
    context: Context,
) -> Model:
    """Uniform on the rule if the rows look so, else a density inside it, of the class `best` if that will do.

    `missed` held-out rows were asked about as the rule rejected them, so they count against its coverage.
    """
    context = replace(context, required=tuple(rule), known=discrete_rule(rule, table.schema), proposers={})
    found, epsilon, delta = None, context.epsilon, context.delta
    for plan, entrant in _entrants(parts, best, context):
        if entrant.distribution.accepts(valid).all():
            verdict = Verdict(0, 0, [], [], epsilon, delta, table.total)
            skewed = too_skewed(parts.training, epsilon)
            if len(parts.verdict):
                judge = judge_of(entrant, parts, context)
                skewed |= judge.verdict(parts.verdict[:0], epsilon=epsilon, delta=delta).suspicious
                verdict = judge.verdict(parts.verdict, epsilon=epsilon, delta=delta)
            found = plan, entrant, verdict
            if entrant.stage == "direct" or not skewed:
                break
    if found is None:
        raise TooHardError("no installed class can draw rows inside the refined rule. The answers are kept.")
    plan, entrant, verdict = found
    verdict = replace(verdict, accepted=min(verdict.accepted, parts.verdict.total - missed))
    model = Model(entrant.distribution, context.toolkit.registry)
    model.report = make_report(model, table, verdict, plan, entrant, entrant, parts, context)
    model.report["ranking"] = []
    return model


def _entrants(parts: Rows, best: str, context: Context) -> Iterator[tuple[Plan, Entrant]]:
    schema, toolkit = context.schema, context.toolkit
    if not schema.numeric:
        uniform = Uniform(context.known or Predicate(schema.space.n), schema, toolkit)
        yield RulePlan("conjunction", {}, tuple, None), Entrant(uniform, "conjunction", "refined")
    direct = [name for name, owner in toolkit.registry.classes.items() if isinstance(owner, DirectClass)]
    for name in sorted(direct, key=lambda name: name != best):
        with suppress(TooHardError):
            plan = make_plan(name, schema, toolkit)
            yield from ((plan, entrant) for entrant in run(plan, parts.training, context))
