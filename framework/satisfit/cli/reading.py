"""The options that say how DATA is read, declared once for all the commands that take them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from satisfit.commands import Encoding, SheetName, pairs

Command = Callable[..., None]
Reading = dict[str, Any]
"""Keywords for `read_table` or `read_like`: those that the user gave."""


def _columns(purpose: str) -> Any:
    return Annotated[list[str] | None, typer.Option(metavar="COL", help=f"{purpose} Repeats.")]


def _text(metavar: str, purpose: str) -> Any:
    return Annotated[str | None, typer.Option(metavar=metavar, help=purpose)]


_OPTIONS = {
    "drop": _columns("Leave a column out."),
    "where": Annotated[
        list[str] | None, typer.Option(metavar="COL=VALUE", help="Keep only these rows. Repeats.")
    ],
    "weight": _text("COL", "The column with each row's number of copies."),
    "numeric": _columns("Read as numbers."),
    "categorical": _columns("Read as labels."),
    "private": _columns("Somebody's details: no output holds its values."),
    "public": _columns("Nobody's details, whatever it looks like."),
    "missing": _text("value|drop|error", "Make a blank a value (the default), drop its row, or refuse it."),
    "header": Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether DATA starts with names. Detected by default."),
    ],
    "encoding": Encoding,
    "sheet": SheetName,
    "decimal": _text(".|,", "The decimal mark, where 1,250 is in doubt."),
    "dates": _text("ORDER", "day-first, month-first or year-first, where in doubt."),
}
FILE = ("header", "encoding", "sheet")
SPELLING = (*FILE, "decimal", "dates")
EVERY = tuple(_OPTIONS)


def reads(*names: str) -> Callable[[Command], Command]:
    """Gives a command these options in place of its parameter `reading`, through which it receives them."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in names if (value := arguments.pop(name)) is not None}
            if "where" in given:
                given["where"] = pairs(given["where"], "--where")
            command(**arguments, reading=given)

        kind = inspect.Parameter.KEYWORD_ONLY
        own = [one.replace(kind=kind) for one in inspect.signature(command).parameters.values()]
        shared = [inspect.Parameter(name, kind, default=None, annotation=_OPTIONS[name]) for name in names]
        parameters = [*(one for one in own if one.name != "reading"), *shared]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate
