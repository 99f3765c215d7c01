"""`satisfit show` and `satisfit export`: a rule for a reader, or for another program."""

from pathlib import Path
from typing import Annotated

import typer

import satisfit
from satisfit.cli.options import open_model
from satisfit.commands import AsJson, Options, Source, emit, guard_output, guard_plot
from satisfit.databases.addresses import is_database_model, refuse


def show(
    context: typer.Context,
    source: Source,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it, as .png, .svg or .pdf.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option("--column", "--columns", metavar="COL", help="A column to plot. Repeats."),
    ] = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Print the whole rule, and how it was learned."""
    guard_plot(plot, source)
    if is_database_model(source) and not plot:
        tables = satisfit.load(source, registry=context.obj)
        emit(tables.report, tables.summary(whole=True), as_json)
        return
    model = open_model(context, source, options)
    if plot:
        model.plot(plot, column or ())
    names = [column.name for column in model.schema.columns]
    data = {"class": model.concept_class, **model.report, "names": names, "rule": model.describe()}
    emit(data, model.summary(whole=True), as_json)


def export(
    context: typer.Context,
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Its suffix names the format.")
    ],
    table: Annotated[
        str, typer.Option(metavar="NAME", help="The table that a .sql query selects from.")
    ] = "data",
    discrete_only: Annotated[
        bool, typer.Option("--discrete-only", help="Leave out the rules on numeric columns.")
    ] = False,
    options: Options = None,
) -> None:
    """Write the rule as text (.rules), SQL, Python, a linear program (.lp), a formula or a model (.json)."""
    guard_output(output, source)
    if is_database_model(source):
        refuse("a single table", table=table != "data", discrete_only=discrete_only)
        satisfit.load(source, registry=context.obj).export(output)
    else:
        open_model(context, source, options).export(output, table=table, discrete_only=discrete_only)
