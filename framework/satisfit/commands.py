"""What a subcommand needs to behave like the built-in ones. It imports nothing heavy."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from satisfit.base.errors import SatisfitError
from satisfit.base.files import plot_format, require_writable, while_stdout_is_read

Seed = Annotated[int | None, typer.Option(min=0, help="Repeat a run. Without it, randomness is fresh.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Epsilon = Annotated[float, typer.Option(help="The accuracy asked for.")]
Delta = Annotated[float, typer.Option(help="The probability of failure allowed.")]
Source = Annotated[Path, typer.Argument(metavar="SOURCE", help="A model file or a formula file.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of a table that is not UTF-8: cp1252, say.")
]
SheetName = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook.")]
Options = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PART.KEY=VALUE", help="An option of a part or format. Repeats."),
]


def emit(data: Any, text: str, as_json: bool) -> None:
    """Print a result to stdout, in one form or the other."""
    with while_stdout_is_read():
        print(json.dumps(data, indent=2, allow_nan=False) if as_json else text)


def remark(notes: Iterable[str]) -> None:
    """Print to stderr what a reader passed over."""
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


@contextmanager
def progress(output: Path | None = None) -> Iterator[Callable[[str], None]]:
    """A function that shows a phrase beside a spinner, if stderr is a terminal.

    Give the `output` that is written meanwhile: a spinner would garble what goes to stdout.
    """
    if not sys.stderr.isatty() or str(output) == "-":
        yield lambda message: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda message: status.update(Text(message))


def pairs(texts: Iterable[str] | None, option: str) -> list[tuple[str, str]]:
    """Split each `NAME=VALUE` at its first `=`."""
    split = [text.partition("=") for text in texts or ()]
    for name, equals, _ in split:
        if not equals:
            raise SatisfitError(f"{option} {name}: expected NAME=VALUE.")
    return [(name, value) for name, _, value in split]


def guard_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would replace an input."""
    if output is None or str(output) == "-":
        return
    if output.is_dir() or not output.resolve().parent.is_dir():
        raise SatisfitError(f"{output}: cannot write it: it is a folder, or its folder does not exist.")
    for source in filter(None, inputs):
        if source.resolve() == output.resolve() or (output.is_file() and _is_read_from(source, output)):
            raise SatisfitError(
                f"{output}: the output would replace another file of this command. Choose a new name."
            )
    require_writable(output)


def _is_read_from(source: Path, file: Path) -> bool:
    with suppress(OSError, ValueError):
        return os.path.samestat(
            os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat(), file.stat()
        )
    return False


def guard_plot(plot: Path | None, *inputs: Path | None) -> None:
    """`guard_output` for a picture."""
    if plot is not None:
        plot_format(plot)
    guard_output(plot, *inputs)
