"""One run: split -> constraints -> candidates -> tournament -> refit -> verdict -> model."""

from dataclasses import asdict, replace
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.seeds import stream
from satisfit.conditions import Constraint, columns_of, holds, is_check
from satisfit.data.table import Table
from satisfit.learning.auto import Auto
from satisfit.learning.constraints import Findings, find_constraints
from satisfit.learning.constraints.search import has_only_flags
from satisfit.learning.contest import Rows, champion, judge_of
from satisfit.learning.context import Context, Entrant
from satisfit.learning.direct import obeying
from satisfit.learning.drawable import drawable
from satisfit.learning.exclusions import exclusions, generalise_invalid
from satisfit.learning.lists import fit_to_list
from satisfit.learning.plan import plans_for
from satisfit.learning.refit import keeping_lone_rows, refit
from satisfit.learning.report import make_report
from satisfit.models.model import Model
from satisfit.rules.policy import Policy


def learn_table(table: Table, concept_class: str, context: Context) -> Model:
    toolkit, progress, journal = context.toolkit, context.progress, context.journal
    plans, unsuited = plans_for(concept_class, context.schema, toolkit)
    toolkit.settings.refuse_unused()
    parts = Rows.of(table, stream(context.seed, "split"))

    findings, provisional = _constraints(table, parts, context)
    required = tuple(each for each in context.required if each in findings.binding)
    context = replace(context, required=required, proposers=journal.recording(context.proposers))

    def chosen(found: Findings) -> tuple[Auto | None, Entrant]:
        trial = replace(context, findings=found)
        auto = Auto(list(plans.values()), parts, trial) if concept_class == "auto" else None
        return auto, auto.choose() if auto else champion(plans[concept_class], parts, trial)

    try:
        auto, winner = chosen(provisional)
    except SatisfitError:
        rng = stream(context.seed, "drawable")
        if (looser := drawable(provisional, parts.training, rng)) is provisional:
            raise
        findings, provisional = drawable(findings, parts.every, rng), looser
        auto, winner = chosen(provisional)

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
    model = Model(final.distribution, toolkit.registry, checks=_checks(findings, final))
    model.offers = journal.outcomes(findings.offers, final.distribution, model.checks)
    model.report = make_report(
        model, table, verdict, plans[final.concept_class], winner, final, parts, context
    )
    model.report |= {
        "ranking": auto.ranking(final.concept_class) + unsuited if auto else [],
        "time_order": findings.time_order,
        "search_notes": list(dict.fromkeys([*findings.notes, *journal.notes])),
        "gate": _gate(winner, _checks(provisional, winner), parts.verdict),
    }
    if shortfall := final.shortfall or winner.shortfall:
        model.report["shortfall"] = asdict(shortfall)
    return model


def _constraints(table: Table, rows: Rows, context: Context) -> tuple[Findings, Findings]:
    """For all the rows, and for all but the verdict's. Both keep out the rows that were given as invalid."""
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

    return excluding(findings, rows.every), excluding(findings.provisional or findings, rows.training)


def _checks(findings: Findings, entrant: Entrant) -> list[Constraint]:
    """A rule class has its own account of how the modelled columns go together, so it needs only the rest."""
    schema = entrant.distribution.schema

    def needed(each: Constraint) -> bool:
        return not each.kind or len(columns_of(each.condition)) == 1 or is_check(each.condition, schema)

    return [each for each in findings.checks if entrant.stage == "direct" or needed(each)]


def _gate(winner: Entrant, checks: list[Constraint], unseen: Table) -> dict[str, Any]:
    """How many of the verdict's rows keep every law that was found without them."""
    passed = winner.distribution.accepts(unseen) if len(unseen) else unseen.complete()
    for check in checks:
        passed &= check.standing != "law" or holds(check.condition, unseen)
    return {"rows": unseen.total, "passed": float(unseen.weights @ passed)}
