"""Every check that applies to what a plugin announces."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.data.space import Space
from satisfit.data.table import Table
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.plan import proposers
from satisfit.plugin.announcements import (
    ANY_CLASS,
    ColumnKind,
    ConceptClass,
    DirectClass,
    Format,
    Function,
    Part,
)
from satisfit.plugin.registry import ROLES, Plugin, Registry, cause_of
from satisfit.plugin.settings import Settings, options_of
from satisfit.rules.compound import Conjunction
from satisfit.rules.parts import Progress, silent
from satisfit.rules.targets import takes_space
from satisfit.tables import Data, read_table
from satisfit.testing import pipeline
from satisfit.testing.codec import check_codec
from satisfit.testing.columns import check_column_kind, check_function
from satisfit.testing.counting import check_counter, check_generator
from satisfit.testing.enumeration import CheckError, UntestedError, small_space
from satisfit.testing.learners import GAMMA, check_densifier, check_sq_learner
from satisfit.testing.proposers import check_proposer
from satisfit.testing.specimens import Specimens
from satisfit.testing.texts import check_text_class

Checks = Iterator[tuple[str, Callable[[], str]]]


@dataclass(frozen=True)
class Outcome:
    """One check. It is skipped if a part declines with `TooHardError`, and untested if it had no input."""

    subject: str
    status: Literal["passed", "failed", "skipped", "untested"]
    detail: str


def check_plugin(name: str, **options: Any) -> str:
    """Raise one `CheckError` if a check of `run_checks` fails or none passes. It takes the same options."""
    outcomes = run_checks(name, **options)
    if failures := [f"{each.subject}: {each.detail}" for each in outcomes if each.status == "failed"]:
        raise CheckError("\n".join(failures))
    if not (passed := sum(outcome.status == "passed" for outcome in outcomes)):
        causes = (f"{outcome.subject}: {outcome.detail}" for outcome in outcomes)
        raise UntestedError("\n".join([f"nothing of '{name}' was tested.", *causes]))
    return f"{passed} of {len(outcomes)} checks passed"


def run_checks(
    name: str,
    *,
    registry: Registry | None = None,
    tables: Sequence[Data] = (),
    n: int = 10,
    gamma: float = GAMMA,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> list[Outcome]:
    """Check the plugin `name` on `n` bits, on the cube and in each other space that a part claims.

    `tables` are the author's own, with rows that show what the plugin is for.
    `gamma` is the density that densifiers must reach. `settings` holds options of random targets
    (`target.KEY`) and of parts; learning end to end keeps the parts' defaults.
    """
    registry = registry or Registry.installed()
    plugin = _find(name, registry)
    registry.verify(plugin)
    if plugin.error:
        return [Outcome("loading", "failed", plugin.error)]
    toolkit = Toolkit(registry, settings=Settings(settings))
    own, outcomes = [read_table(data, registry=registry) for data in tables], []
    for subject, check in _Suite(toolkit, own, n, gamma, seed).checks(plugin):
        progress(subject)
        outcomes.append(_attempt(subject, check))
    if all(outcome.status != "failed" for outcome in outcomes):
        toolkit.settings.refuse_unused()
    return outcomes


def _find(name: str, registry: Registry) -> Plugin:
    for plugin in registry.plugins:
        if name in (plugin.name, f"satisfit-{plugin.name}"):
            return plugin
    installed = ", ".join(plugin.name for plugin in registry.plugins) or "none"
    raise SatisfitError(f"no plugin '{name}' is installed. Install its package, or choose from: {installed}.")


def _attempt(subject: str, check: Callable[[], str]) -> Outcome:
    try:
        return Outcome(subject, "passed", check())
    except TooHardError as error:
        return Outcome(subject, "skipped", str(error))
    except UntestedError as error:
        return Outcome(subject, "untested", str(error))
    except CheckError as error:
        return Outcome(subject, "failed", str(error))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if "numpy" not in Path(frame.filename).parts][-1]
        where = f"{Path(place.filename).name}, line {place.lineno}, in {place.name}"
        return Outcome(subject, "failed", f"{cause_of(error)} ({where})")


class _Suite:
    def __init__(self, toolkit: Toolkit, tables: list[Table], n: int, gamma: float, seed: int) -> None:
        self.toolkit, self.registry, self.tables = toolkit, toolkit.registry, tables
        self.n, self.gamma, self.seed = n, gamma, seed
        self.specimens = Specimens(toolkit, seed)

    def checks(self, plugin: Plugin) -> Checks:
        own = [item.name for _, item in plugin.announced if isinstance(item, ConceptClass)]
        on_cells = self.registry, self.tables, self.seed
        for role, item in plugin.announced:
            if role == "proposer" and isinstance(item, Part):
                yield f"proposer {item.name}", partial(self._proposer, item)
            elif isinstance(item, Part):
                for kind in self._classes_for(item, own):
                    subject = f"{role} {item.name}" + (f" on {kind}" if item.concept == ANY_CLASS else "")
                    yield from self._in_spaces(subject, item.spaces, partial(self._part, role, item, kind))
            elif isinstance(item, ConceptClass):
                yield from self._concept_class(item)
            elif isinstance(item, DirectClass):
                yield from self._direct_class(item)
            elif isinstance(item, ColumnKind):
                yield f"{role} {item.name}", partial(check_column_kind, item, *on_cells)
            elif isinstance(item, Function):
                yield f"{role} {item.name}", partial(check_function, item.name, *on_cells)
            elif isinstance(item, Format) and item.reader and item.writer:
                yield f"format {item.name}", partial(self._format, item, own)

    def _direct_class(self, owner: DirectClass) -> Checks:
        name, arguments = owner.name, (owner.name, self.registry, self.seed)
        if owner.random_target:
            yield f"random target {name}", partial(self.specimens.check_random_target, name, Space.cube(4))
            check = check_text_class if owner.texts else pipeline.check_direct_target
            yield f"learning {name}", partial(check, *arguments)
        if not owner.texts:
            yield f"learning {name}, skewed table", partial(pipeline.check_direct_table, *arguments)
            yield from self._on_tables(name)

    def _on_tables(self, kind: str) -> Checks:
        for table in self.tables:
            check = partial(pipeline.check_table, kind, table, self.registry, self.seed)
            yield f"learning {kind}, {table.source}", check

    def _classes_for(self, part: Part, own: list[str]) -> list[str]:
        """A part for any class is tried on the classes that choose it, else on one that can be learned."""
        if part.concept != ANY_CLASS:
            return [part.concept]
        able = [c for c in self.registry.classes.values() if isinstance(c, ConceptClass) and c.random_target]
        users = [c.name for c in able if part.name in (c.densifier, c.sq_learner)]
        return users or [c.name for c in sorted(able, key=lambda c: c.name not in own) if c.densifier][:1]

    def _in_spaces(self, subject: str, traits: tuple[str, ...], check: Callable[[Space], str]) -> Checks:
        for trait in (None, *traits):
            yield f"{subject}, {trait}" if trait else subject, partial(check, small_space(self.n, trait))

    def _concept_class(self, owner: ConceptClass) -> Checks:
        def codec(space: Space) -> str:
            return check_codec(self.specimens.concepts(owner.name, space), space, seed=self.seed)

        def learning(space: Space) -> str:
            sparsest, *others = self.specimens.targets(owner.name, space)
            targets = [sparsest, *others[-1:]]
            return pipeline.check_learning(owner.name, targets, space, self.registry, self.seed)

        defaults = [self.registry.parts(role).get(getattr(owner, role.replace("-", "_"))) for role in ROLES]
        claims = ["categorical" in part.spaces for part in defaults if part]
        traits = ("categorical",) if claims and all(claims) else ()
        if owner.random_target:
            spaced = takes_space(self.registry.resolve(owner.random_target))
            check = partial(self.specimens.check_random_target, owner.name)
            yield from self._in_spaces(f"random target {owner.name}", traits * spaced, check)
        if self.registry.resolve(owner.codec) is not Conjunction:
            yield from self._in_spaces(f"codec {owner.name}", traits, codec)
        if owner.densifier:
            yield from self._in_spaces(f"learning {owner.name}", traits, learning)
            yield from self._on_tables(owner.name)

    def _part(self, role: str, part: Part, kind: str, space: Space) -> str:
        code = self.toolkit.bind(role, part, space)
        if role in ("counter", "generator"):
            check: Callable[..., str] = check_counter if role == "counter" else check_generator
            return check(code, self.specimens.concepts(kind, space), space, seed=self.seed)
        targets = self.specimens.targets(kind, space)
        tools: dict[str, Any] = {"counter": self.toolkit.counter, "generator": self.toolkit.generator}
        if role == "densifier":
            # The paper's densifiers take their gamma as an option, and are held to the one given.
            gamma = getattr(code, "keywords", {}).get("gamma", self.gamma)
            code = partial(code, gamma=gamma) if "gamma" in options_of(code) else code
            tools["proposers"] = proposers(self.toolkit)
            return check_densifier(code, targets, space, gamma=gamma, seed=self.seed, **tools)
        owner = self.registry.concept_class(kind)
        if isinstance(owner, ConceptClass) and owner.densifier:
            densifier = self.registry.part("densifier", owner.densifier)
            if part.concept != ANY_CLASS or part.name == owner.sq_learner:
                tools["densifier"] = self.toolkit.bind("densifier", densifier, space)
        return check_sq_learner(code, targets, space, seed=self.seed, **tools)

    def _proposer(self, part: Part) -> str:
        proposer = self.toolkit.bind("proposer", part, Space.cube(self.n))
        return check_proposer(proposer, self.tables, seed=self.seed)

    def _format(self, form: Format, own: list[str]) -> str:
        space = small_space(self.n)
        concepts = [concept for kind in own for concept in self.specimens.concepts(kind, space)]
        concepts = concepts or self.specimens.targets(Conjunction.kind, space)
        return pipeline.check_format(form, concepts, space, self.registry)
