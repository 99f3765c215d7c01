"""`satisfit learn`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import satisfit
from satisfit.base.errors import SatisfitError
from satisfit.cli.options import STDOUT, DataOrDatabase, TableName
from satisfit.cli.reading import EVERY, Reading, reads
from satisfit.commands import (
    AsJson,
    Delta,
    Epsilon,
    Options,
    Seed,
    emit,
    guard_output,
    pairs,
    progress,
    remark,
)
from satisfit.databases.addresses import refuse, source_kind

PartName = Annotated[str | None, typer.Option(metavar="NAME", help="Replace the class's default part.")]


@reads(*EVERY)
def learn(
    context: typer.Context,
    data: DataOrDatabase,
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model.")
    ] = None,
    concept_class: Annotated[
        str, typer.Option("--class", metavar="NAME", help="The class to learn; see: satisfit plugins")
    ] = "auto",
    table: TableName = None,
    key: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY", help="A database's 'TABLE(COL)', or 'CHILD(COL) -> PARENT(COL)'. Repeats."
        ),
    ] = None,
    no_key: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A key that was found, but is none. Repeats.")
    ] = None,
    require: Annotated[
        Path | None, typer.Option(metavar="FORMULA", help="Constraints that you know.")
    ] = None,
    invalid: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Rows that you know to be wrong.")
    ] = None,
    keep_records: Annotated[
        bool, typer.Option("--keep-records", help="Allow a model that lists your rows.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a one-page HTML report.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="List every constraint that was offered, and what became of it.")
    ] = False,
    epsilon: Epsilon = 0.05,
    delta: Delta = 0.05,
    seed: Seed = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="The most cores to use. All by default.")] = None,
    densifier: PartName = None,
    generator: PartName = None,
    counter: PartName = None,
    sq_learner: PartName = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Learn a model from a table of valid rows, and say whether to trust it."""
    guard_output(output, Path(data), require, invalid)
    guard_output(report, Path(data), require, invalid, output)
    if output and context.obj.format_of(output):
        raise SatisfitError(
            f"{output}: a model is JSON, but this name says it is a formula. Save it as"
            f" {output.with_suffix('.json')}, then use: satisfit export"
        )
    from satisfit.api import rows_to_learn

    rows: Any = data
    with progress() as say:
        if is_database := table is None and source_kind(data):
            refuse("a single table", report=report, explain=explain)
        else:
            # They are read here so that the notes come before the wait, and the report has them too.
            say("reading the rows")
            rows = rows_to_learn(data, concept_class, table, context.obj, reading)
            reading = {"encoding": reading.get("encoding")}
            remark(rows.notes)
        model = satisfit.learn(
            rows,
            concept_class,
            epsilon=epsilon,
            delta=delta,
            seed=seed,
            densifier=densifier,
            generator=generator,
            counter=counter,
            sq_learner=sq_learner,
            settings=dict(pairs(options, "--set")),
            require=require,
            invalid=invalid,
            keep_records=keep_records,
            keys=key or (),
            no_keys=no_key or (),
            jobs=jobs,
            registry=context.obj,
            progress=say,
            **reading,
        )
    if output:
        model.save(output)
    if report:
        from satisfit.exports.page import write_page

        write_page(model, rows, report)
    if STDOUT not in (output, report):
        saved = "" if output else "\n\nNot saved. To sample from it, add: -o model.json"
        facts, text = model.report | ({} if is_database else {"rule": model.describe()}), model.summary()
        if explain:
            from satisfit.exports.summary import explanation

            facts, text = facts | {"offers": list(model.offers)}, f"{text}\n\n{explanation(model)}"
        emit(facts, text + saved, as_json)
