"""Arguments that several built-in commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from satisfit.commands import guard_output, pairs
from satisfit.databases.addresses import is_database_model

if TYPE_CHECKING:
    from satisfit.models.model import Model

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A table of rows; - is stdin.")]
DataOrDatabase = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table (- is stdin), a SQLite or DuckDB file, a postgresql:// URL, or a folder of tables.",
    ),
]
TableName = Annotated[str | None, typer.Option(metavar="NAME", help="Take one table of a database.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Write here; - is stdout.")]
Given = Annotated[
    list[str] | None, typer.Option(metavar="CONDITION", help="COL=VALUE, or a condition: 'age>=18'. Repeats.")
]
STDOUT = Path("-")


def open_model(context: typer.Context, source: Path, options: list[str] | None) -> "Model":
    from satisfit.api import load
    from satisfit.models.sources import load as load_one

    # That refuses a model of several tables.
    return (load_one if is_database_model(source) else load)(
        source, settings=dict(pairs(options, "--set")), registry=context.obj
    )


def guard_table(output: Path, *inputs: Path | None) -> None:
    """`guard_output` for rows."""
    from satisfit.tables import table_format

    guard_output(output, *inputs)
    table_format(output)
