"""One run: split -> constraints -> candidates -> tournament -> refit -> verdict -> model."""

from dataclasses import asdict, replace
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.seeds import stream
from satisfit.conditions import Constraint, columns_of, is_check
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.auto import Auto
from satisfit.learning.constraints import Findings, find_constraints
from satisfit.learning.constraints.search import has_only_flags
from satisfit.learning.contest import Rows, champion, judge_of
from satisfit.learning.context import Context, Entrant
from satisfit.learning.direct import obeying
from satisfit.learning.exclusions import exclusions, generalise_invalid
from satisfit.learning.lists import fit_to_list
from satisfit.learning.plan import Plan, learnable, make_plan
from satisfit.learning.refit import keeping_lone_rows, refit
from satisfit.learning.report import make_report
from satisfit.models.model import Model
from satisfit.rules.policy import Policy


def learn_table(table: Table, concept_class: str, context: Context) -> Model:
    schema, toolkit, progress = context.schema, context.toolkit, context.progress
    plans, unsuited = _plans(concept_class, schema, toolkit)
    toolkit.settings.refuse_unused()

    parts = Rows.of(table, stream(context.seed, "split"))
    findings = _constraints(table, parts, context)
    required = tuple(each for each in context.required if each in findings.binding)
    context = replace(context, findings=findings.provisional, required=required)
    auto = Auto(list(plans.values()), parts, context) if concept_class == "auto" else None
    winner = auto.choose() if auto else champion(plans[concept_class], parts, context)
    context = replace(context, findings=findings)
    final = refit(winner, auto.to_refit(winner) if auto else [plans[concept_class]], parts, context)
    final = keeping_lone_rows(final, auto.runners_up(winner) if auto else [], parts, context)
    final = fit_to_list(final, plans, parts.every, context)
    final = generalise_invalid(final, parts.every, context)

    progress("judging")
    verdict = (auto.judge(winner) if auto else judge_of(winner, parts, context)).verdict(
        parts.verdict, epsilon=context.epsilon, delta=context.delta, refitted=final.distribution
    )
    progress("counting")
    if rule := final.distribution.rule:
        rule.forget_rough_count()
    model = Model(final.distribution, toolkit.registry, checks=_checks(findings, final, context))
    model.report = make_report(
        model, table, verdict, plans[final.concept_class], winner, final, parts, context
    )
    model.report["ranking"] = auto.ranking(final.concept_class) + unsuited if auto else []
    model.report |= {"time_order": findings.time_order, "search_notes": list(findings.notes)}
    model.offers = findings.offers
    if shortfall := final.shortfall or winner.shortfall:
        model.report["shortfall"] = asdict(shortfall)
    return model


def _constraints(table: Table, rows: Rows, context: Context) -> Findings:
    """What the user requires, what the rows obey, and what keeps out the rows that were given as invalid."""
    context.progress("looking for constraints")
    findings = find_constraints(
        table,
        context.proposers,
        seed=context.seed,
        required=context.required,
        policy=Policy(keep_records=context.keep_records),
        held_out=None if has_only_flags(table.schema) else rows.unseen(table),
        progress=lambda message: context.progress(f"constraints: {message}"),
    )

    def excluding(found: Findings, valid: Table) -> Findings:
        laws = [each for each in found.binding if each.standing == "law"]
        if not context.invalid_rows or not (invalid := obeying(context.invalid_rows, laws)):
            return found
        patterns = exclusions(obeying(valid, laws), invalid, keep_records=context.keep_records)
        return replace(found, binding=(*found.binding, *patterns))

    provisional = excluding(findings.provisional or findings, rows.training)
    return replace(excluding(findings, rows.every), provisional=provisional)


def _checks(findings: Findings, final: Entrant, context: Context) -> list[Constraint]:
    """A rule class states its own constraints on the modelled columns, so it needs only the others."""
    if final.stage == "direct":
        return list(findings.checks)
    return [
        each
        for each in findings.checks
        if not each.kind or len(columns_of(each.condition)) == 1 or is_check(each.condition, context.schema)
    ]


def _plans(name: str, schema: Schema, toolkit: Toolkit) -> tuple[dict[str, Plan], list[dict[str, Any]]]:
    """The classes to try, and a ranking line for each that does not suit the table or the chosen parts."""
    if name != "auto":
        return {name: make_plan(name, schema, toolkit)}, []
    plans, unsuited = {}, {}
    for candidate in learnable(toolkit):
        try:
            plans[candidate] = make_plan(candidate, schema, toolkit)
        except SatisfitError as error:
            unsuited[candidate] = error
    if not plans:
        meant = [part.concept for part in toolkit.chosen.values() if part.concept in unsuited] or list(
            unsuited
        )
        raise unsuited[meant[0]] if meant else SatisfitError("no class is installed. See: satisfit plugins")
    lines = [
        {"class": key, "status": f"not tried: {str(why).split('. ')[0]}"} for key, why in unsuited.items()
    ]
    return plans, lines
