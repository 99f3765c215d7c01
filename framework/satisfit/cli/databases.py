"""The side of `learn`, `sample`, `show` and `export` that serves several tables."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

import satisfit
from satisfit.commands import emit, guard_output, progress
from satisfit.databases import addresses

DataOrDatabase = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table (- is stdin), a SQLite or DuckDB file, a postgresql:// URL, or a folder of tables.",
    ),
]
TableName = Annotated[
    str | None, typer.Option("--table", metavar="NAME", help="Take one table of a database.")
]
Keys = Annotated[
    list[str] | None,
    typer.Option(
        "--key", metavar="KEY", help="A database's 'TABLE(COL)', or 'CHILD(COL) -> PARENT(COL)'. Repeats."
    ),
]
NoKeys = Annotated[
    list[str] | None,
    typer.Option("--no-key", metavar="KEY", help="A key that was found, but is none. Repeats."),
]
Scale = Annotated[
    float | None, typer.Option(metavar="FACTOR", help="A database's size, against the real one's.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Draw a database on this Dask cluster, as Parquet parts."),
]


def refuse(purpose: str, **options: Any) -> None:
    addresses.refuse(purpose, **{name: value for name, value in options.items() if value != []})


def learn(data: str, output: Path | None, as_json: bool, **options: Any) -> None:
    with progress() as say:
        model = satisfit.learn(data, progress=say, **options)
    if output:
        model.save(output)
    if str(output) != "-":
        saved = "" if output else "\n\nNot saved. To sample from it, add: -o model.json"
        emit(model.report, model.summary() + saved, as_json)


def sample(model: Any, source: Path, output: str, **options: Any) -> None:
    if os.path.isfile(output):
        guard_output(Path(output), source)
    with progress() as say:
        model.write(output, progress=say, **options)
