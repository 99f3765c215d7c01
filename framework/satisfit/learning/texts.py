"""One run of a class for texts: split -> candidates -> choice -> refit -> verdict -> model."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from satisfit.base.errors import TooHardError
from satisfit.base.seeds import stream
from satisfit.data.split import split
from satisfit.data.table import Table
from satisfit.distributions.direct import DirectTask
from satisfit.distributions.texts import TextDistribution, table_of, texts_in
from satisfit.judging.verdict import Judge
from satisfit.learning.context import Context
from satisfit.learning.plan import DirectPlan, make_plan
from satisfit.learning.report import run_facts
from satisfit.models.texts import CharacterView, TextModel, character_columns

_HELD_OUT, _MOST_HELD_OUT, _LEAST_TO_SPLIT = 0.15, 20_000, 30
"""As for the verdict on a table."""


def learn_texts(table: Table, name: str, context: Context) -> TextModel:
    """Of a learner's candidates, the one that describes the texts most briefly wins."""
    schema, toolkit, seed, progress = table.schema, context.toolkit, context.seed, context.progress
    epsilon, delta = context.epsilon, context.delta
    plan = make_plan(name, schema, toolkit)
    assert isinstance(plan, DirectPlan)
    toolkit.settings.refuse_unused()

    def fitted(rows: Table, purpose: str) -> TextDistribution:
        progress(f"{name}: {purpose}")
        task = DirectTask(
            table=rows,
            uniform=_no_rule,
            learn_rule=_no_rule,
            rng=stream(seed, name, purpose),
            epsilon=epsilon,
            delta=delta,
            keep_records=context.keep_records,
            progress=progress,
        )
        if not (candidates := list(plan.learner(task))):
            raise TooHardError(f"the class '{name}' found no rule for these texts. Try another class.")
        return min(candidates, key=lambda own: own.description_length() - rows.weights @ own.log_prob(rows))

    texts, places = np.unique(np.array(texts_in(table), object), return_inverse=True)
    copies = np.bincount(places, table.weights).astype(float)
    distinct = replace(table_of(schema, texts.tolist()), weights=copies)
    size = min(_HELD_OUT * table.total, _MOST_HELD_OUT) * (table.total >= _LEAST_TO_SPLIT)
    held_out, training = split(distinct, [size], stream(seed, "split"))
    first = fitted(training, "fitting")
    final = fitted(distinct, "refitting") if len(held_out) else first

    progress("judging")
    view = CharacterView(first, character_columns(schema.columns[0], texts_in(training)))
    verdict = Judge(view, view.spelt(training), stream(seed, "verdict")).verdict(
        view.spelt(held_out), epsilon=epsilon, delta=delta, refitted=CharacterView(final, view.schema)
    )
    if schema.columns[0].private:
        vague = [replace(own, subject="its characters") for own in verdict.differences]
        verdict = replace(verdict, differences=vague)
    model = TextModel(final, toolkit.registry)
    model.report = run_facts(model, table, distinct, verdict, plan, context)
    model.report |= {"stage": "direct", "candidate": "", "refitted": final is not first, "ranking": []}
    if final.size() is not None:
        model.report |= model.count().to_json()
    return model


def _no_rule(*_: object) -> NoReturn:
    raise TooHardError("a table of one column of text has no bits, so it has no rule on them.")
