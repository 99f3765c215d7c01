"""`satisfit plugins`: what is installed, whether it keeps its promises, and a start on a new one."""

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from satisfit.base.text import aligned
from satisfit.commands import AsJson, Options, emit, pairs, progress
from satisfit.plugin.announcements import ConceptClass, Part
from satisfit.plugin.registry import ROLES, Announcement, Plugin, Registry

app = typer.Typer(rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME")]

_SECTIONS = {
    "class": "classes",
    "densifier": "densifiers",
    "generator": "generators",
    "counter": "counters",
    "sq-learner": "sq_learners",
    "proposer": "proposers",
    "column kind": "column_kinds",
    "function": "functions",
    "format": "formats",
    "command": "commands",
}


@app.callback(invoke_without_command=True)
def plugins(context: typer.Context, as_json: AsJson = False) -> None:
    """List the installed plugins, what they provide, and why any was skipped."""
    if context.invoked_subcommand:
        return
    registry: Registry = context.obj
    registry.verify()
    loaded = [plugin for plugin in registry.plugins if not plugin.error]
    listing: dict[str, list[dict[str, Any]]] = {
        "plugins": [{"name": plugin.name, "origin": plugin.origin} for plugin in loaded],
        **{section: [] for section in _SECTIONS.values()},
        "skipped": [{"name": p.name, "origin": p.origin, "cause": p.error} for p in registry.skipped],
    }
    for plugin in loaded:
        for role, item in plugin.announced:
            listing[_SECTIONS[role]].append(_entry(role, item, plugin, registry))
    emit(listing, _text(listing), as_json)


def _entry(role: str, item: Announcement, plugin: Plugin, registry: Registry) -> dict[str, Any]:
    from satisfit.plugin.settings import options_of

    entry: dict[str, Any] = {"name": item.name, "plugin": plugin.name, "summary": item.summary}
    entry |= {key: getattr(item, key) for key in ("concept", "spaces", "suffixes") if hasattr(item, key)}
    if isinstance(item, ConceptClass):
        entry["parts"] = {role: getattr(item, role.replace("-", "_")) for role in ROLES}
    if role in ROLES:
        owner = registry.classes.get(entry["concept"])
        entry["default"] = getattr(owner, role.replace("-", "_"), None) == item.name
    # Each field of code that takes options, and the name by which `--set` reaches them.
    owners = {"target": item.name} if isinstance(item, Part) else {"learner": item.name, "reader": item.name}
    entry["options"] = {
        f"{owner}.{key}": str(option.default)
        for field, owner in (owners | {"random_target": "target"}).items()
        if (code := getattr(item, field, None))
        for key, option in options_of(registry.resolve(code)).items()
    }
    return entry


def _text(listing: dict[str, list[dict[str, Any]]]) -> str:
    origins: dict[str, list[str]] = {}
    for plugin in listing["plugins"]:
        origins.setdefault(plugin["origin"], []).append(plugin["name"])
    blocks = {"Plugins": [[origin, ", ".join(names)] for origin, names in origins.items()]}
    for section in _SECTIONS.values():
        lines = blocks.setdefault(section.replace("sq_", "SQ ").replace("_", " "), [])
        for entry in listing[section]:
            scope = entry.get("concept") or " ".join(entry.get("suffixes", [entry["plugin"]]))
            lines.append([entry["name"] + "*" * entry.get("default", False), scope, entry["summary"]])
            options = " ".join(f"{key.rpartition('.')[2]}={value}" for key, value in entry["options"].items())
            label = "target options" if "parts" in entry else "options"
            lines += [["", "", text] for text in textwrap.wrap(f"{label}: {options}" if options else "", 70)]
    blocks["Skipped"] = [[entry["name"], entry["origin"], entry["cause"]] for entry in listing["skipped"]]
    shown = [
        f"{title[0].upper()}{title[1:]}\n{textwrap.indent(aligned(lines), '  ')}"
        for title, lines in blocks.items()
        if lines
    ]
    return "\n\n".join([*shown, "* is its class's default. Change an option with --set NAME.KEY=VALUE."])


@app.command()
def check(
    context: typer.Context,
    name: Name,
    data: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A table that shows what it is for. Repeats.")
    ] = None,
    n: Annotated[int, typer.Option("-n", "--n", min=8, max=20, help="Columns; every row is listed.")] = 10,
    gamma: Annotated[
        float, typer.Option(min=0, max=1, help="The density that a densifier must reach.")
    ] = 0.1,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other targets.")] = 0,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Hold a plugin's parts to their definitions. Exits with 1 if a check fails or none passes."""
    from satisfit.testing import run_checks

    settings = dict(pairs(options, "--set"))
    with progress() as say:
        outcomes = run_checks(
            name,
            registry=context.obj,
            tables=data or (),
            n=n,
            gamma=gamma,
            seed=seed,
            settings=settings,
            progress=say,
        )
    statuses = [outcome.status for outcome in outcomes]
    tally = {status: statuses.count(status) for status in ("passed", "failed", "skipped", "untested")}
    lines = [[o.status.replace("failed", "FAILED"), o.subject, o.detail] for o in outcomes]
    total = ", ".join(f"{count} {status}" for status, count in tally.items() if count)
    if not (tally["passed"] or tally["failed"]):
        total = f"Nothing was tested: {total or 'it loads, but announces nothing that these checks can try'}."
    text = f"{aligned(lines)}\n\n{total}" if lines else total
    emit({"plugin": name, **tally, "checks": [asdict(outcome) for outcome in outcomes]}, text, as_json)
    raise typer.Exit(1 if tally["failed"] or not tally["passed"] else 0)


@app.command()
def new(
    context: typer.Context,
    name: Name,
    kind: Annotated[
        str,
        typer.Option("--kind", metavar="KIND", help="class, proposer, column, direct, format or command."),
    ] = "class",
    as_json: AsJson = False,
) -> None:
    """Write the package satisfit-NAME/, with a working plugin of some kind and its tests."""
    from satisfit.scaffold import KINDS, write_plugin

    folder = write_plugin(name, Path(), context.obj, kind)
    noun, trial = KINDS[kind].noun, KINDS[kind].trial.format(name=name)
    steps = f"  pip install -e './{folder}[test]'\n  pytest {folder}\n  {trial}"
    text = f"Wrote {folder}/, with the {noun} '{name}'. Next, where satisfit is installed:\n\n{steps}"
    emit({"folder": str(folder), kind: name}, text, as_json)
