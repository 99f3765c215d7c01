"""`satisfit learn`."""

from pathlib import Path
from typing import Annotated

import typer

import satisfit
from satisfit.base.errors import SatisfitError
from satisfit.cli import databases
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
from satisfit.databases.addresses import source_kind

PartName = Annotated[str | None, typer.Option(metavar="NAME", help="Replace the class's default part.")]


@reads(*EVERY)
def learn(
    context: typer.Context,
    data: databases.DataOrDatabase,
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model.")
    ] = None,
    concept_class: Annotated[
        str, typer.Option("--class", metavar="NAME", help="The class to learn; see: satisfit plugins")
    ] = "auto",
    table_name: databases.TableName = None,
    keys: databases.Keys = None,
    no_keys: databases.NoKeys = None,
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
    if table_name is None and source_kind(data):
        parts = {"densifier": densifier, "generator": generator, "counter": counter, "sq_learner": sq_learner}
        databases.refuse(
            "a single table", require=require, invalid=invalid, report=report, explain=explain, **parts
        )
        databases.refuse(
            "a single table", keep_records=keep_records, epsilon=epsilon != 0.05, delta=delta != 0.05
        )
        given = {"concept_class": concept_class, "keys": keys or (), "no_keys": no_keys or (), **reading}
        given |= {"seed": seed, "jobs": jobs, "settings": dict(pairs(options, "--set"))}
        databases.learn(data, output, as_json, registry=context.obj, **given)
        return
    databases.refuse("a database of several tables", key=keys, no_key=no_keys)
    from satisfit.api import one_table
    from satisfit.tables.texts import reader_for

    with progress() as say:
        say("reading the rows")
        read = reader_for(concept_class, context.obj)
        table = read(one_table(data, table_name, reading), registry=context.obj, **reading)
        remark(table.notes)
        model = satisfit.learn(
            table,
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
            invalid=invalid
            and satisfit.read_like(invalid, table.schema, encoding=reading.get("encoding"), blank_rows=False),
            keep_records=keep_records,
            jobs=jobs,
            registry=context.obj,
            progress=say,
        )
    if output:
        model.save(output)
    if report:
        from satisfit.exports.page import write_page

        write_page(model, table, report)
    if "-" not in (str(output), str(report)):
        saved = "" if output else "\n\nNot saved. To sample from it, add: -o model.json"
        facts, text = model.report | {"rule": model.describe()}, model.summary()
        if explain:
            from satisfit.exports.summary import explanation

            facts, text = facts | {"offers": list(model.offers)}, f"{text}\n\n{explanation(model)}"
        emit(facts, text + saved, as_json)
