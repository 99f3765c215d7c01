"""A new plugin package, filled in from the files in `templates/`."""

import re
import tempfile
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import NamedTuple

from satisfit.base.errors import SatisfitError
from satisfit.plugin.registry import CORE_COMMANDS, RESERVED_CLASSES, Registry


class Kind(NamedTuple):
    """For the README: what the plugin is, what it does at first, and a command to try it with."""

    noun: str
    start: str
    trial: str = "satisfit plugins check {name}"


KINDS = {
    "class": Kind("class", "conjunctions: some columns have fixed values, and the rest are free"),
    "proposer": Kind(
        "proposer", "two numbers that stay within a circle", "satisfit plugins check {name} --data ROWS.csv"
    ),
    "column": Kind("kind of column", "codes with two check digits"),
    "direct": Kind("direct class", "columns that are independent of each other"),
    "format": Kind("format", "lines of patterns such as `1-0`"),
    "command": Kind("command", "a list of a model's columns", "satisfit {name} MODEL.json"),
}
"""Each has a folder in `templates/`."""


def write_plugin(name: str, parent: Path, registry: Registry, kind: str = "class") -> Path:
    """Write `satisfit-NAME/` in `parent`, whole or not at all, and return it."""
    if kind not in KINDS:
        raise SatisfitError(f"--kind is {kind!r}. Choose one of {', '.join(KINDS)}.")
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise SatisfitError(
            f"{name!r} cannot name a plugin. Use small letters, digits and hyphens, as in 'my-class'."
        )
    folder, package = parent / f"satisfit-{name}", f"satisfit_{name.replace('-', '_')}"
    if folder.exists():
        raise SatisfitError(f"{folder} exists already. Move it, or choose another name.")
    taken = {*RESERVED_CLASSES, *registry.classes, *(plugin.name for plugin in registry.plugins)}
    taken |= {
        "proposer": {*registry.parts("proposer")},
        "column": {*registry.column_kinds},
        "format": {suffix[1:] for form in registry.formats.values() for suffix in form.suffixes}
        | {*registry.formats, "json", "rules", "sql", "py", "lp"},
        "command": {command.name for command in (*CORE_COMMANDS, *registry.commands.values())},
    }.get(kind, set())
    if name in taken or find_spec(package):
        raise SatisfitError(
            f"the name '{name}' is taken by an installed {KINDS[kind].noun} or plugin. Choose another."
        )
    words = {key: text.format(name=name) for key, text in KINDS[kind]._asdict().items()}
    words |= {"name": name, "package": package, "word": name.replace("-", "_")}
    templates = resources.files(__name__) / "templates"
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
            draft = Path(scratch, folder.name)
            for template in (
                templates / "pyproject.toml.txt",
                templates / "README.md.txt",
                *(templates / kind).iterdir(),
            ):
                file = template.name.removesuffix(".txt")
                place = "tests" if file.startswith("test_") else f"src/{package}" * file.endswith(".py")
                (draft / place).mkdir(parents=True, exist_ok=True)
                (draft / place / file).write_text(
                    Template(template.read_text("utf-8")).substitute(words), "utf-8"
                )
            draft.rename(folder)
    except OSError as error:
        raise SatisfitError(
            f"{folder}: cannot write it: {error.strerror}. Run this in another folder."
        ) from None
    return folder
