"""`satisfit.refine`: learn, ask a validator about rows that test the rule, and learn again."""

from pathlib import Path
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.jobs import limit_jobs
from satisfit.base.seeds import settle, stream
from satisfit.conditions import is_check, is_rules_file
from satisfit.data.table import Table
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.api import learn
from satisfit.learning.contest import Rows
from satisfit.learning.context import Context
from satisfit.learning.plan import proposers
from satisfit.learning.refining.answers import Answers, Validator
from satisfit.learning.refining.explaining import rejected
from satisfit.learning.refining.loop import Loop
from satisfit.learning.refining.outcome import model_of
from satisfit.models.alignment import requirements
from satisfit.models.model import Model
from satisfit.models.sources import load
from satisfit.plugin.registry import Registry
from satisfit.rules.parts import Progress, silent
from satisfit.tables import read_table

_LEAST_TO_HOLD_OUT = 200
"""With fewer rows the rule needs them all, and a verdict on a few of them would say nothing."""
_CHECKED = 5
"""The user's own rows that a new validator is tried on. One may be junk, but not all."""
_ENDINGS = {
    "settled": "stopped as every constraint had been tested, and the rule foresaw the last {foreseen:,}",
    "budget": "stopped at the budget, before the rule had settled; it foresaw the last {foreseen:,}",
    "exhausted": "stopped as no row in the rule or next to it was left to ask about",
    "waiting": "{open:,} questions are waiting for an answer",
}


@limit_jobs(None)
def refine(
    rows: Any,
    validator: Validator | None = None,
    *,
    budget: int = 1000,
    answers: StrPath | None = None,
    questions: StrPath | None = None,
    require: StrPath | Model | None = None,
    batch: int | None = None,
    timeout: float = 600,
    seed: int | None = None,
    registry: Registry | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Model:
    """The rule behind valid `rows`, corrected by up to `budget` answers of a validator. A heuristic.

    The validator is a function of one row (a dict, or an array if the columns have no names) that returns
    a bool; or a command, which gets `batch` rows as CSV and `timeout` seconds to print 1 or 0 for each.
    The CSV file `answers` keeps each answer as it arrives, and those in it count towards the budget.
    Without a validator, one batch is written to the file `questions`, for the next call to read.
    No question breaks what `require` states, which is as for `learn`.
    The other keywords are those of `read_table`. `model.report["refinement"]` says why it stopped.
    """
    if (validator is None) == (questions is None) or (questions and not answers):
        raise SatisfitError("give either a validator, or a file for the questions and one for the answers.")
    if budget < 1 or (batch is not None and batch < 1) or not 0 < timeout < 1e9:
        raise SatisfitError("the budget, the batch and the timeout have to be above 0.")
    if answers and Path(answers).suffix.lower() != ".csv":
        raise SatisfitError(f"{answers}: answers are kept as CSV. End the name in .csv.")
    table, seed = read_table(rows, registry=registry, **reading), settle(seed)
    batch = batch or min(100, max(20, budget // 30))
    if require is not None and not isinstance(require, Model) and not is_rules_file(require):
        require = load(require, registry=registry)
    stated = () if require is None else requirements(require, table.schema)
    checks = [one for one in stated if one.standing == "tendency" or is_check(one.condition, table.schema)]
    required = tuple(each for each in stated if each not in checks)
    known = Answers(table.schema, answers, stream(seed, "keys"))
    if questions and Path(questions).exists():
        known.collect(questions)
    parts = Rows.of(table, stream(seed, "split"))
    if table.total < _LEAST_TO_HOLD_OUT:
        parts = Rows(parts.every, parts.every, table[:0], table[:0])
    if validator and not len(known):
        own = parts.training[~rejected(required, parts.training)]
        _check(validator, known, own[: min(_CHECKED, budget)], timeout)

    first = learn(parts.training, seed=seed, require=require, registry=registry, progress=progress)
    toolkit = Toolkit(first.registry)
    context = Context(
        schema=table.schema,
        toolkit=toolkit,
        epsilon=first.report["epsilon"],
        delta=first.report["delta"],
        seed=seed,
        required=required,
        proposers=proposers(toolkit),
        progress=progress,
    )
    loop = Loop(first, parts, known, context)
    while True:
        progress(f"{len(known):,} answers, {len(loop.rule):,} constraints")
        left = budget - len(known)
        asked = loop.questions(batch, left) if left > 0 else table[:0]
        if validator is None or not len(asked):
            break
        known.ask(validator, asked, timeout)
        loop.update(len(asked))
    if questions:
        known.leave(asked, questions)

    stopped = "waiting" if asked else "settled" if loop.settled else "budget" if left <= 0 else "exhausted"
    rule, (labelled, valid) = loop.final(), loop.labelled(len(known))
    model = model_of(rule, labelled[valid], table, parts, loop.missed, first.concept_class, context)
    # The answers say nothing of keys and text, so what was learned of those stands.
    checks += [each for each in first.checks if is_check(each.condition, table.schema) and each not in checks]
    model.checks = tuple(checks)
    facts = {"answers": len(known), "valid": int(known.valid.sum())}
    facts |= {"foreseen": loop.foreseen, "open": len(asked)}
    summary = f"{len(known):,} answers, {facts['valid']:,} of them valid; {_ENDINGS[stopped].format(**facts)}"
    model.report["refinement"] = {"stopped": stopped, **facts, "summary": summary}
    return model


def _check(validator: Validator, known: Answers, rows: Table, timeout: float) -> None:
    """A validator that refuses the user's own rows is broken, so its answers are not kept."""
    known.ask(validator, rows, timeout)
    if rows and not known.valid.any():
        if known.path:
            known.path.unlink()
        keys = " Keys and free text are made up in every question." * bool(rows.schema.carried)
        raise SatisfitError(
            f"the validator refused all {len(rows)} rows that it got from {rows.source}. It has to say 1,"
            f" or True, for a valid row.{keys}"
        )
