"""The commands that write a table: `satisfit sample`, `score` and `generate`."""

import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import satisfit
from satisfit.base.errors import SatisfitError
from satisfit.cli.options import STDOUT, Data, Given, Output, guard_table, open_model
from satisfit.cli.reading import FILE, Reading, reads
from satisfit.commands import (
    Encoding,
    Options,
    Seed,
    SheetName,
    Source,
    guard_output,
    pairs,
    progress,
    remark,
)
from satisfit.databases.addresses import is_database_model, refuse

if TYPE_CHECKING:
    from satisfit.data.table import Table


def _write(
    tables: Iterator["Table"], schema: "satisfit.Schema", total: int, output: Path, verbatim: bool = False
) -> None:
    from satisfit.tables import write_tables

    if not schema.columns:
        raise SatisfitError("the formula has no variables, so its rows have nothing to write.")

    def counted(done: int = 0) -> Iterator["Table"]:
        for table in itertools.chain(first, tables):
            say(f"drew {(done := done + len(table)):,} of {total:,} rows")
            yield table

    with progress(output) as say:
        say("drawing")
        # Whatever can be refused is refused by the first batch, before a header is printed.
        first = list(itertools.islice(tables, 1))
        write_tables(counted(), schema, output, verbatim=verbatim)


def sample(
    context: typer.Context,
    source: Source,
    n: Annotated[
        int | None,
        typer.Option("-n", "--rows", min=0, help="How many rows (10), or completions of each (1)."),
    ] = None,
    target: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Write here; - is stdout. Or a database.")
    ] = "-",
    scale: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="A database's size, against the real one's.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Draw a database on this Dask cluster, as Parquet parts."),
    ] = None,
    given: Given = None,
    unique: Annotated[bool, typer.Option("--unique", help="Draw no row twice.")] = False,
    exclude: Annotated[Path | None, typer.Option(metavar="DATA", help="Draw none of these rows.")] = None,
    complete: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Fill these rows' unknown cells: ? or empty.")
    ] = None,
    even: Annotated[bool, typer.Option("--even", help="Ignore the skew; draw evenly from the rule.")] = False,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Do not escape values that a spreadsheet would run.")
    ] = False,
    encoding: Encoding = None,
    sheet: SheetName = None,
    seed: Seed = None,
    options: Options = None,
) -> None:
    """Draw independent rows, with the input's header and spellings."""
    if is_database_model(source):
        refuse("a single table", given=given, unique=unique, exclude=exclude, complete=complete, even=even)
        whole: Any = satisfit.load(source, settings=dict(pairs(options, "--set")), registry=context.obj)
        if os.path.isfile(target):
            guard_output(Path(target), source)
        with progress() as say:
            whole.write(
                target, n, scale=scale, seed=seed, scheduler=scheduler, verbatim=verbatim, progress=say
            )
        return
    refuse("the model of a database", scale=scale, scheduler=scheduler)
    guard_table(output := Path(target), source, exclude, complete)
    model = open_model(context, source, options)
    if model.verdict == "rejected" and model.distribution is model.distribution.rule:
        print(
            f"warning: the rule of {source} was rejected when it was learned, so its draws may be invalid.",
            file=sys.stderr,
        )
    if complete is None:
        n = 10 if n is None else n
        seen = exclude and model.read(exclude, encoding=encoding, sheet=sheet, blank_rows=False)
        tables = model.batches(n, seed=seed, given=given, unique=unique, exclude=seen, even=even)
    elif given or unique or exclude or even:
        raise SatisfitError(
            "--complete takes its conditions from its rows. Leave the other ways to draw out."
        )
    else:
        with progress() as say:
            rows = model.read(complete, encoding=encoding, sheet=sheet)
            say(f"completing {len(rows):,} rows")
            filled = model.completed(rows, copies=1 if n is None else n, seed=seed)
        n, tables = len(filled), iter([filled])
    _write(tables, model.schema, n, output, verbatim)
    if model.verdict is None and output != STDOUT and model.distribution is (rule := model.distribution.rule):
        part = rule.toolkit.part("generator", rule.concept.kind)
        remark([f"drawn by '{part.name}': {part.summary}."] if part else [])


@reads(*FILE)
def score(
    context: typer.Context,
    source: Source,
    data: Data,
    reading: Reading,
    output: Output = STDOUT,
    options: Options = None,
) -> None:
    """For each row: accepted (0 or 1), log_prob (nats; an unknown cell is summed out) and why it fails."""
    guard_table(output, source, data)
    with progress() as say:
        say("reading the rows")
        model = open_model(context, source, options)
        table = model.read(data, **reading)
        scores = model.score(table, progress=say)
    remark(table.notes)
    columns = {"accepted": scores.accepted.astype(int), "log_prob": scores.log_prob, "reason": scores.reason}
    satisfit.write_columns(columns, output)


def generate(
    context: typer.Context,
    concept_class: Annotated[str, typer.Argument(metavar="CLASS", help="See: satisfit plugins")],
    columns: Annotated[int, typer.Option(min=1, help="How many columns.")] = 20,
    n: Annotated[int, typer.Option("-n", "--rows", min=0, help="How many rows.")] = 1000,
    output: Output = STDOUT,
    target: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the target: a model (.json) or a formula.")
    ] = None,
    noise: Annotated[
        float, typer.Option(min=0, max=1, help="The share of rows to replace by uniform junk.")
    ] = 0.0,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option of the target. Repeats.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Make a random target of a class, and draw rows from it."""
    from satisfit.models.targets import with_junk

    guard_table(output)
    guard_output(target, output)
    chosen = {key.removeprefix("target."): value for key, value in pairs(options, "--set")}
    for key in chosen.keys() & {"n", "seed", "registry", "concept_class"}:
        raise SatisfitError(f"--set {key}: that is not an option of the target. Use --columns, -n or --seed.")
    model = satisfit.generate(concept_class, columns, seed=seed, registry=context.obj, **chosen)
    if target:
        model.export(target)
    _write(with_junk(model.batches(n, seed=seed), noise, seed), model.schema, n, output)
