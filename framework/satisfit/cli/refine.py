"""`satisfit refine`: learn, ask a validator, and learn again."""

from pathlib import Path
from typing import Annotated

import typer

import satisfit
from satisfit.base.errors import SatisfitError
from satisfit.cli.options import Data
from satisfit.cli.reading import SPELLING, Reading, reads
from satisfit.commands import AsJson, Seed, emit, guard_output, progress, remark


@reads("drop", "where", "numeric", "categorical", "private", "public", *SPELLING)
def refine(
    context: typer.Context,
    data: Data,
    reading: Reading,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Save the model.")],
    validator: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND", help="Reads CSV with a header; prints 1 or 0 for each row. No shell."
        ),
    ] = None,
    questions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead, write a batch here to be answered by hand.")
    ] = None,
    budget: Annotated[
        int, typer.Option(min=1, metavar="ROWS", help="The most answers, those of earlier runs included.")
    ] = 1000,
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where answers are kept. By default, MODEL.answers.csv."),
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(min=1, metavar="ROWS", help="Asked at once. By default 20 to 100, by the budget."),
    ] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For each batch.")] = 600,
    require: Annotated[
        Path | None, typer.Option(metavar="RULES", help="Constraints that you know. No question breaks them.")
    ] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Learn a rule, and correct it by asking a validator about rows inside it and just outside it."""
    if (validator is None) == (questions is None):
        raise SatisfitError("give either --validator COMMAND, or --questions FILE to answer by hand.")
    guard_output(output, data, require)
    if str(output) == "-" or context.obj.format_of(output):
        raise SatisfitError(f"{output}: a model is a JSON file. Name it model.json, say.")
    answers = answers or output.with_suffix(".answers.csv")
    guard_output(answers, data, output)
    guard_output(questions, data, require, output, answers)
    with progress() as say:
        table = satisfit.read_table(data, **reading)
        remark(table.notes)
        remark([f"resuming from {answers}. Delete it if the validator has changed."] * answers.exists())
        model = satisfit.refine(
            table,
            validator,
            budget=budget,
            answers=answers,
            questions=questions,
            require=require,
            batch=batch,
            timeout=timeout,
            seed=seed,
            registry=context.obj,
            progress=say,
        )
    model.save(output)
    advice = f"\n\nPut 1 or 0 in the last column of {questions}, and run this command again."
    waiting = model.report["refinement"]["stopped"] == "waiting"
    emit(model.report | {"rule": model.describe()}, model.summary() + advice * waiting, as_json)
