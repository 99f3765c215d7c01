"""The record of a learning run, as plain JSON. It is what `learn --json` prints and the model file keeps."""

import math
from typing import Any

import numpy as np

from satisfit.data.table import Table
from satisfit.judging.verdict import Verdict
from satisfit.learning.contest import Rows
from satisfit.learning.context import Context, Entrant
from satisfit.learning.plan import Plan
from satisfit.learning.records import withheld
from satisfit.models.checking.shifts import profile_of
from satisfit.models.model import Model
from satisfit.rules.estimate import Count

_LEAST_HELD_OUT_OF_A_LIST = 20
"""A rule that foresaw so many of so many rows misses under 15% of its set, with 95% confidence."""


def run_facts(
    model: Model, table: Table, distinct: Table, verdict: Verdict, plan: Plan, context: Context
) -> dict[str, Any]:
    """What is reported of every model. Its count is still to be filled in."""
    outside = np.flatnonzero(~model.distribution.accepts(table))
    report = {"class": plan.name, **verdict.to_json(), "count": None, "log2_count": None, "exact": False}
    return report | {
        "seed": context.seed,
        "rows": table.total,
        "distinct_rows": len(distinct),
        "columns": len(table.schema.columns),
        "set_aside": sorted({table.line(row) for row in outside.tolist()}),
        "parts": plan.parts,
        "settings": {key: str(value) for key, value in context.toolkit.settings.values.items()},
    }


def make_report(
    model: Model,
    table: Table,
    verdict: Verdict,
    plan: Plan,
    winner: Entrant,
    final: Entrant,
    rows: Rows,
    context: Context,
) -> dict[str, Any]:
    records = 0 if context.keep_records else withheld(model.distribution, rows.every, context.epsilon)
    report = run_facts(model, table, rows.every, verdict, plan, context)
    report |= {"stage": final.stage, "candidate": final.label, "profile": profile_of(table)}
    report |= {"refitted": final is not winner, "records_withheld": records}
    if not table.schema.discrete:
        return report
    count = Count.of(model.rule.estimate, model.rule.space)
    report |= count.to_json()
    if model.rule is not model.distribution:
        return report
    low, high = verdict.coverage_interval
    if low > 0 and verdict.drift <= verdict.epsilon:
        top = min(count.log2 - math.log2(low), math.log2(model.rule.space.size))
        report["log2_true_count_range"] = [min(top, count.log2 - math.log2(high)), top]
    if count.exact and count == len(rows.every) and not report["set_aside"]:
        report["complete_list"] = True
        foresaw_all = verdict.rows >= _LEAST_HELD_OUT_OF_A_LIST and verdict.accepted == verdict.rows
        # The model is then the table's own distribution, so no test could tell them apart.
        if verdict.status != "consistent" and np.ptp(rows.every.weights) == 0:
            report |= {"differences": [], "distance_lower_bound": 0.0}
            exact = "the rule accepts exactly the rows given"
            if foresaw_all and verdict.status != "rejected":
                reason = f"{exact}, and it foresaw all that were held out"
                report |= {"verdict": "consistent", "reason": reason}
            elif verdict.suspicious or verdict.status == "rejected":
                reason = f"{exact}, but it took all of them to find, so none is left to test it on"
                report |= {"verdict": "too-few-rows", "reason": reason}
    return report
