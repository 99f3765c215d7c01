"""Loading plugins, each whole or not at all, and finding their parts by name."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, TypeVar

import pluggy

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, plain_suffix
from satisfit.plugin import hookspecs
from satisfit.plugin.announcements import (
    ColumnKind,
    Command,
    ConceptClass,
    DirectClass,
    Format,
    Function,
    Part,
)

ROLES = ("densifier", "generator", "counter", "sq-learner")
Announcement = Part | ConceptClass | DirectClass | ColumnKind | Function | Format | Command

_HOOKS: dict[str, tuple[str, type]] = {
    "satisfit_densifiers": ("densifier", Part),
    "satisfit_generators": ("generator", Part),
    "satisfit_counters": ("counter", Part),
    "satisfit_sq_learners": ("sq-learner", Part),
    "satisfit_proposers": ("proposer", Part),
    "satisfit_concept_classes": ("class", ConceptClass),
    "satisfit_direct_learners": ("class", DirectClass),
    "satisfit_column_kinds": ("column kind", ColumnKind),
    "satisfit_functions": ("function", Function),
    "satisfit_formats": ("format", Format),
    "satisfit_commands": ("command", Command),
}
_CODE_FIELDS = ("target", "codec", "learner", "random_target", "reader", "writer", "recognise", "draw")
CORE_COMMANDS = [
    Command("learn", "satisfit.cli.learn:learn", summary="Learn a model from a table of valid rows."),
    Command("refine", "satisfit.cli.refine:refine", summary="Learn a rule, and correct it with a validator."),
    Command("show", "satisfit.cli.describe:show", summary="Print a rule, and how it was learned."),
    Command("sample", "satisfit.cli.rows:sample", summary="Draw new rows, or complete partly filled ones."),
    Command("cover", "satisfit.cli.cover:cover", summary="Write few rows that hold every pair of values."),
    Command("score", "satisfit.cli.rows:score", summary="Accept or reject each row, with a reason."),
    Command("validate", "satisfit.cli.validate:validate", summary="List the rows that break a rule."),
    Command("repair", "satisfit.cli.validate:repair", summary="Mend the rows that break a rule."),
    Command("count", "satisfit.cli.measure:count", summary="Count the rows that a rule accepts."),
    Command("check", "satisfit.cli.measure:check", summary="Test whether rows look drawn from a source."),
    Command("distance", "satisfit.cli.measure:distance", summary="Measure how far apart two sources are."),
    Command("export", "satisfit.cli.describe:export", summary="Write a rule for a person or a program."),
    Command("generate", "satisfit.cli.rows:generate", summary="Make a random target and rows from it."),
    Command(
        "experiment", "satisfit.cli.experiment:experiment", summary="Sweep learners over random targets."
    ),
    Command("plugins", "satisfit.cli.plugins:app", summary="List, check and start plugins."),
]
RESERVED_CLASSES = ("auto", "uniform", "predicate", "constraint", "constrained", "conjunction", "except")
_RESERVED = {
    *(("class", name) for name in RESERVED_CLASSES),
    *(("command", command.name) for command in CORE_COMMANDS),
    *(("suffix", suffix) for suffix in (".json", ".sql", ".py")),
}

T = TypeVar("T")


@dataclass
class Plugin:
    """A plugin and what it announced, as (role, announcement). With an `error` it was skipped."""

    name: str
    origin: str = ""
    announced: list[tuple[str, Announcement]] = field(default_factory=list)
    error: str | None = None

    def __str__(self) -> str:
        return f"'{self.name}' ({self.origin})" if self.origin else f"'{self.name}'"


class Registry:
    """The plugins of one run. `Registry.installed()` reads the entry-point group `satisfit`."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []

    @classmethod
    def installed(cls) -> "Registry":
        """Load every installed plugin. In a name clash, the one from a later distribution is skipped.

        The order is satisfit's own distribution and then the alphabet, so that installing a package
        cannot change what an existing model file means.
        """
        registry = cls()
        points = [
            (f"{point.dist.name} {point.dist.version}" if point.dist else "", point)
            for point in metadata.entry_points(group="satisfit")
        ]
        points.sort(key=lambda entry: (not entry[0].startswith("satisfit "), entry[0], entry[1].name))
        for origin, point in points:
            registry._admit(Plugin(point.name, origin), point.load)
        return registry

    def register(self, hooks: object, name: str) -> "Registry":
        """Add a module or object with hooks, as in a test or notebook. Raises if it is broken."""
        plugin = self._admit(Plugin(name), lambda: hooks)
        if plugin.error:
            raise SatisfitError(f"plugin {plugin} cannot be loaded: {plugin.error}")
        return self

    def _admit(self, plugin: Plugin, load: Callable[[], object]) -> Plugin:
        try:
            plugin.announced = _announcements(load())
            self._refuse_clashes(plugin)
        except (Exception, SystemExit) as error:
            plugin.announced, plugin.error = [], cause_of(error)
        self.plugins.append(plugin)
        return plugin

    def _refuse_clashes(self, newcomer: Plugin) -> None:
        owners = dict.fromkeys(_RESERVED, "satisfit itself")
        for plugin in [*self.plugins, newcomer]:
            for role, item in plugin.announced:
                suffixes = [("suffix", suffix) for suffix in getattr(item, "suffixes", ())]
                for claim in [(role, item.name), *suffixes]:
                    if claim in owners:
                        raise SatisfitError(f"the {claim[0]} '{claim[1]}' is taken by {owners[claim]}")
                    owners[claim] = f"plugin {plugin}"

    def verify(self, *plugins: Plugin) -> None:
        """Import the code that these plugins, or all, name, and skip each plugin for which that fails."""
        for plugin in plugins or self.plugins:
            targets = [getattr(item, key, None) for _, item in plugin.announced for key in _CODE_FIELDS]
            try:
                for target in filter(None, targets):
                    _import(target)
            except (Exception, SystemExit) as error:
                plugin.announced, plugin.error = [], cause_of(error)

    @property
    def skipped(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.error]

    def _named(self, role: str) -> dict[str, Any]:
        items = [item for plugin in self.plugins for own, item in plugin.announced if own == role]
        return {item.name: item for item in sorted(items, key=lambda item: item.name)}

    def parts(self, role: str) -> dict[str, Part]:
        """The parts of one of the four `ROLES`, or the proposers."""
        return self._named(role)

    @property
    def classes(self) -> dict[str, ConceptClass | DirectClass]:
        return self._named("class")

    @property
    def column_kinds(self) -> dict[str, ColumnKind]:
        return self._named("column kind")

    @property
    def functions(self) -> dict[str, Function]:
        return self._named("function")

    @property
    def formats(self) -> dict[str, Format]:
        return self._named("format")

    @property
    def commands(self) -> dict[str, Command]:
        return self._named("command")

    def format_of(self, path: StrPath) -> Format | None:
        """The formula format that the suffix names."""
        suffix = plain_suffix(path)
        return next((form for form in self.formats.values() if suffix in form.suffixes), None)

    def part(self, role: str, name: str) -> Part:
        return self._choose(role, name, self.parts(role))

    def concept_class(self, name: str) -> ConceptClass | DirectClass:
        return self._choose("class", name, self.classes)

    def function(self, name: str) -> Callable[..., bool]:
        """The code of a `Function`."""
        return self.resolve(self._choose("function", name, self.functions).target)

    def _choose(self, role: str, name: str, choices: Mapping[str, T]) -> T:
        if name in choices:
            return choices[name]
        hint = " A plugin was skipped; see: satisfit plugins" if self.skipped else ""
        raise SatisfitError(
            f"no {role} '{name}' is installed. Choose from: {', '.join(choices) or 'none'}.{hint}"
        )

    def resolve(self, target: Any) -> Any:
        """Import an announced `"module:attribute"`. Anything but a string is the code itself."""
        try:
            return _import(target)
        except (Exception, SystemExit) as error:
            message = f"a plugin's code '{target}' cannot be loaded: {cause_of(error)}"
            raise SatisfitError(f"{message}. Details: satisfit plugins") from None


def cause_of(error: BaseException) -> str:
    """An exception in one line."""
    text = " ".join(str(error).split())
    if isinstance(error, SystemExit):
        return f"it called sys.exit({text})"
    return text if isinstance(error, SatisfitError) else f"{type(error).__name__}: {text}"


def _import(target: Any) -> Any:
    return pkgutil.resolve_name(target) if isinstance(target, str) else target


def _announcements(hooks: object) -> list[tuple[str, Announcement]]:
    manager = pluggy.PluginManager("satisfit")
    manager.add_hookspecs(hookspecs)
    manager.register(hooks)
    manager.check_pending()
    announced = []
    for hook, (role, expected) in _HOOKS.items():
        for answer in getattr(manager.hook, hook)():
            if not isinstance(answer, list | tuple) or not all(isinstance(item, expected) for item in answer):
                raise SatisfitError(f"{hook} must return a list of {expected.__name__}")
            announced += [(role, item) for item in answer]
    return announced
