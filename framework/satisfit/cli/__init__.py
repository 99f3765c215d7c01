"""The command line. Only the subcommand that runs is imported, so `--help` needs no numpy."""

import atexit
import gc
import io
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import typer

from satisfit.base.errors import SatisfitError
from satisfit.base.files import while_stdout_is_read
from satisfit.databases.addresses import passwords_withheld
from satisfit.plugin.registry import CORE_COMMANDS, Registry


def build(registry: Registry, wanted: str | None) -> typer.Typer:
    """The app, in which every subcommand but `wanted` is only its name and summary."""
    app = typer.Typer(
        help="Learn a rule, its count and a sampler from valid examples alone. Start with: satisfit demo",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"obj": registry, "help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_options)
    for command in [*CORE_COMMANDS, *registry.commands.values()]:
        code = registry.resolve(command.target) if command.name == wanted else lambda: None
        if isinstance(code, typer.Typer):
            app.add_typer(code, name=command.name, short_help=command.summary)
        else:
            app.command(command.name, short_help=command.summary)(code)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"satisfit {version('satisfit')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main(arguments: Sequence[str] | None = None, registry: Registry | None = None) -> None:
    """Run one command and exit: 0 when done, 1 when rows fail a test, 2 on bad input."""
    if ours := arguments is None:
        # The process is ours. Collecting among the imports' objects is a tenth of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    registry = registry or Registry.installed()
    wanted = next((word for word in arguments if not word.startswith("-")), None)
    if wanted != "plugins":
        for plugin in registry.skipped:
            print(
                f"warning: skipped plugin {plugin}: {plugin.error}. Details: satisfit plugins",
                file=sys.stderr,
            )
    try:
        with warnings.catch_warnings(), passwords_withheld(arguments) as arguments:
            warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
            try:
                build(registry, wanted)(arguments, prog_name="satisfit")
            finally:
                with while_stdout_is_read():
                    pass
    except SatisfitError as error:
        _fail(f"error: {error}")
    except MemoryError:
        _fail("error: out of memory. Use fewer rows or columns.")
    except OSError as error:
        _fail(f"error: {error}.")
    except Exception:
        if not ours:
            raise
        # Python's own status would be 1, which says that rows failed a test.
        _fail(
            f"{traceback.format_exc()}error: that is a fault in satisfit or a plugin, and not in your rows."
        )


def _fail(message: str) -> NoReturn:
    with suppress(OSError):
        print(message, file=sys.stderr)
    sys.exit(2)
