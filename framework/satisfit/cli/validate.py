"""`satisfit validate`, a gate for CI, and `satisfit repair`, which mends what it catches."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import satisfit
from satisfit.base.errors import SatisfitError
from satisfit.cli.options import STDOUT, Data, DataOrDatabase, Output, TableName, guard_table
from satisfit.cli.reading import SPELLING, Reading, reads
from satisfit.commands import AsJson, Options, emit, guard_output, pairs, progress

Source = Annotated[Path, typer.Argument(metavar="SOURCE", help="A model, a .rules file or a formula file.")]


@reads(*SPELLING)
def validate(
    context: typer.Context,
    source: Source,
    data: DataOrDatabase,
    reading: Reading,
    table: TableName = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail unusual rows and shifted columns too.")
    ] = False,
    tolerate: Annotated[
        str, typer.Option(metavar="RATE", help="The share of the rows that may fail: 0.01 or 1%.")
    ] = "0",
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML page.")] = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """List the bad rows with the rules that they break, and the unusual ones. Exits with 1 if rows fail."""
    guard_output(junit, source, Path(data))
    guard_output(report, source, Path(data), junit)
    with progress() as say:
        say("validating")
        found = satisfit.validate(
            source,
            data,
            table=table,
            strict=strict,
            tolerate=_rate(tolerate),
            settings=dict(pairs(options, "--set")),
            registry=context.obj,
            **reading,
        )
    if junit:
        from satisfit.models.junit import to_junit

        satisfit.write_text(junit, to_junit(found, source.name))
    if report:
        from satisfit.models.validation_page import to_page

        satisfit.write_text(report, to_page(found, "the database" if "://" in data else Path(data).name))
    if STDOUT not in (junit, report):
        emit(found.to_json() if as_json else None, "" if as_json else str(found), as_json)
    raise typer.Exit(int(not found))


def _rate(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise SatisfitError(f"--tolerate {text}: expected a share of the rows, such as 0.01 or 1%.") from None


@reads(*SPELLING)
def repair(
    context: typer.Context,
    source: Source,
    data: Data,
    reading: Reading,
    output: Output = STDOUT,
    changes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="List the changes in this table, not on stderr.")
    ] = None,
    options: Options = None,
) -> None:
    """Write every row, with the bad ones mended. Exits with 1 if some had to be left as they are."""
    guard_table(output, source, data)
    if changes:
        guard_table(changes, source, data, output)
    if changes == output:
        raise SatisfitError("the rows and the changes cannot both go to stdout. Give -o FILE.")
    settings = dict(pairs(options, "--set"))
    with progress(output) as say:
        say("validating")
        done = satisfit.repair(
            source, data, output, settings=settings, registry=context.obj, progress=say, **reading
        )
    if changes:
        done.write_changes(changes)
    print(done.summary() if changes else done, file=sys.stderr)
    raise typer.Exit(int(not done))
