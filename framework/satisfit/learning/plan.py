"""Which parts learn a class, checked to fit together before any of them runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.conditions import Constraint
from satisfit.conditions.functions import bound
from satisfit.data.schema import Schema
from satisfit.distributions.toolkit import Toolkit
from satisfit.plugin.announcements import ANY_CLASS, ConceptClass, DirectClass, Part
from satisfit.plugin.registry import Registry
from satisfit.rules.proposers import Contrast, Proposer, Revision


@dataclass(frozen=True)
class RulePlan:
    """A class's four parts, with their options filled in. Without an SQ learner, g is final."""

    name: str
    parts: dict[str, str | None]
    densifier: Callable[..., Iterable[Any]]
    sq_learner: Callable[..., Iterable[Any]] | None


@dataclass(frozen=True)
class DirectPlan:
    name: str
    parts: dict[str, str | None]
    learner: Callable[..., Iterable[Any]]


Plan = RulePlan | DirectPlan


def learnable(toolkit: Toolkit) -> list[str]:
    classes = toolkit.registry.classes.items()
    return [
        name
        for name, own in classes
        if (not getattr(own, "texts", False) if isinstance(own, DirectClass) else own.densifier)
    ]


def proposers(toolkit: Toolkit) -> dict[str, Proposer]:
    """Every installed proposer, with its options filled in."""
    registry = toolkit.registry
    parts = registry.parts("proposer").items()
    own = {name: toolkit.settings.bind(registry.resolve(part.target), (name,)) for name, part in parts}
    return {name: partial(_with_functions, propose, registry) for name, propose in own.items()}


def _with_functions(
    propose: Proposer, registry: Registry, contrast: Contrast
) -> Iterator[Constraint | Revision]:
    """Its offers, whose calls run this registry's functions and not the installed ones."""
    for offer in propose(contrast):
        if isinstance(offer, Constraint):
            offer = replace(offer, condition=bound(offer.condition, registry))
        yield offer


def plans_for(name: str, schema: Schema, toolkit: Toolkit) -> tuple[dict[str, Plan], list[dict[str, Any]]]:
    """The classes to try, and a ranking line for each that does not suit the table or the chosen parts."""
    if name != "auto":
        return {name: make_plan(name, schema, toolkit)}, []
    plans, unsuited = {}, {}
    for candidate in learnable(toolkit):
        try:
            plans[candidate] = make_plan(candidate, schema, toolkit)
        except SatisfitError as error:
            unsuited[candidate] = error
    if not schema.space.n and not schema.numeric and not schema.large:
        # Only keys and text vary, so every class would say that any row is allowed.
        rules = {key: plan for key, plan in plans.items() if isinstance(plan, RulePlan)}
        return dict(list((rules or plans).items())[:1]), []
    if not plans:
        meant = [*(part.concept for part in toolkit.chosen.values() if part.concept in unsuited), *unsuited]
        raise unsuited[meant[0]] if meant else SatisfitError("no class is installed. See: satisfit plugins")
    return plans, [{"class": key, "status": f"not tried: {why.cause}"} for key, why in unsuited.items()]


def make_plan(name: str, schema: Schema, toolkit: Toolkit) -> Plan:
    """Raises `SatisfitError` if the parts do not fit each other or the table."""
    owner = toolkit.registry.concept_class(name)
    if isinstance(owner, DirectClass):
        for role, part in toolkit.chosen.items():
            raise SatisfitError(f"class '{name}' is learned directly and takes no {role} '{part.name}'.")
        learner = toolkit.settings.bind(toolkit.registry.resolve(owner.learner), (name, "learner"))
        return DirectPlan(name, {"learner": name}, learner)
    for column in schema.numeric:
        raise TooHardError(
            f"column '{column.name}' holds measurements, which a rule of class '{name}' cannot model."
            f" Leave it out with --drop {column.name}, treat it as labels with --categorical {column.name},"
            " or use --class auto."
        )
    for column in schema.large:
        raise TooHardError(
            f"column '{column.name}' has too many values for a rule of class '{name}'."
            f" Leave it out with --drop {column.name}, or use --class auto."
        )
    return rule_plan(owner, schema, toolkit)


def rule_plan(owner: ConceptClass, schema: Schema, toolkit: Toolkit) -> RulePlan:
    densifier, sq_learner = (_part(role, owner, toolkit) for role in ("densifier", "sq-learner"))
    if densifier is None:
        raise SatisfitError(
            f"class '{owner.name}' cannot be learned. These can: {', '.join(learnable(toolkit))}."
        )
    kind = densifier.produces or (owner.name if densifier.concept == ANY_CLASS else densifier.concept)
    toolkit.require_fit(kind, f"densifier '{densifier.name}' produces")
    parts = {
        "densifier": densifier,
        "generator": toolkit.part("generator", kind),
        "counter": toolkit.part("counter", kind),
        "sq-learner": sq_learner,
    }
    code = {role: toolkit.bind(role, part, schema.space) for role, part in parts.items() if part}
    names = {role: part.name if part else None for role, part in parts.items()}
    return RulePlan(owner.name, names, code["densifier"], code.get("sq-learner"))


def _part(role: str, owner: ConceptClass, toolkit: Toolkit) -> Part | None:
    default = getattr(owner, role.replace("-", "_"))
    part = toolkit.chosen.get(role) or (toolkit.registry.part(role, default) if default else None)
    if part and part.name != default and part.concept not in (owner.name, ANY_CLASS):
        others = toolkit.registry.parts(role).items()
        fitting = ", ".join(name for name, other in others if other.concept in (owner.name, ANY_CLASS))
        raise SatisfitError(
            f"{role} '{part.name}' learns '{part.concept}', but the class is '{owner.name}'."
            f" Choices for '{owner.name}': {fitting or 'none'}."
        )
    return part
