"""`satisfit cover`: few rows for a tester."""

import sys
from typing import Annotated

import typer

from satisfit.cli.options import STDOUT, Output, guard_table, open_model
from satisfit.commands import Options, Seed, Source, progress


def cover(
    context: typer.Context,
    source: Source,
    output: Output = STDOUT,
    strength: Annotated[int, typer.Option(min=1, max=3, help="2 for pairs, 3 for triples.")] = 2,
    column: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Cover only these columns. Repeats.")
    ] = None,
    seed: Seed = None,
    options: Options = None,
) -> None:
    """Write few valid rows that hold every possible pair of values, with numbers at their boundaries."""
    from satisfit.tables import write_tables

    guard_table(output, source)
    with progress() as say:
        say("covering")
        model = open_model(context, source, options)
        found = model.cover(strength, columns=column or (), seed=seed, progress=say)
    write_tables(iter([found.table]), model.schema, output)
    print(found, file=sys.stderr)
