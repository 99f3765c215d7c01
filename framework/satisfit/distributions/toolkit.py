"""Counting and sampling any concept, through the parts that are selected for its class."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from satisfit.base.arrays import Rng
from satisfit.base.errors import EmptySetError, SatisfitError, TooHardError
from satisfit.data.space import Space
from satisfit.engines.rejection import by_rejection, caveat_of, check, passing, with_caveat
from satisfit.plugin.announcements import ConceptClass, Part
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings
from satisfit.rules.compound import Conjunction, Except, Predicate, is_everything
from satisfit.rules.concept import Concept
from satisfit.rules.estimate import Estimate
from satisfit.rules.parts import Sampler

_ENUMERABLE = 1 << 18
"""So many rows are listed and tested in less time than an estimate takes."""


class Toolkit:
    """A `Counter` and a `Generator` for every class. `chosen` names parts to use in place of defaults.

    A concept whose class has no such parts is sampled by rejection from the whole space. The parts named
    `conjunction` serve conjunctions and bare expressions; without them, the paper's rejection and Check do.
    A part that has a parameter `toolkit` receives this object, to reach the parts of other classes.
    """

    def __init__(
        self, registry: Registry, chosen: Mapping[str, str] | None = None, settings: Settings | None = None
    ) -> None:
        self.registry = registry
        self.chosen = {role: registry.part(role, name) for role, name in (chosen or {}).items()}
        self.settings = settings or Settings()
        self._bound: dict[tuple[str, str], Callable[..., Any]] = {}

    def part(self, role: str, kind: str) -> Part | None:
        """The counter or generator for concepts of class `kind`."""
        if role in self.chosen and self.chosen[role].concept == kind:
            return self.chosen[role]
        if kind == Conjunction.kind:
            return self.registry.parts(role).get(kind)
        owner = self.registry.classes.get(kind)
        name = getattr(owner, role) if isinstance(owner, ConceptClass) else None
        return self.registry.part(role, name) if name else None

    def bind(self, role: str, part: Part, space: Space) -> Callable[..., Any]:
        """The part's code with its options filled in, if it can work in this space."""
        for trait in sorted(space.traits - set(part.spaces)):
            raise TooHardError(f"the {role} '{part.name}' does not handle {trait} columns. Choose another.")
        if (role, part.name) not in self._bound:
            code = self.registry.resolve(part.target)
            bound = self.settings.bind(code, (role, part.name))
            asks = "toolkit" in inspect.signature(code).parameters
            self._bound[role, part.name] = partial(bound, toolkit=self) if asks else bound
        return self._bound[role, part.name]

    def require_fit(self, kind: str, maker: str) -> None:
        """Refuse a chosen counter or generator that is for another class than `maker` produces.

        Any class may end up in a conjunction, so the parts for those always fit.
        """
        for role, verb in (("counter", "counts"), ("generator", "samples")):
            part = self.chosen.get(role)
            if part and part.concept not in (kind, Conjunction.kind):
                fitting = [name for name, other in self.registry.parts(role).items() if other.concept == kind]
                raise SatisfitError(
                    f"{maker} '{kind}', but {role} '{part.name}' {verb} '{part.concept}'."
                    f" {role.capitalize()}s for '{kind}': {', '.join(fitting) or 'none'}."
                )

    def equipped(self, concept: Concept) -> bool:
        """Whether the concept's class has its own counter and generator."""
        return all(self.part(role, concept.kind) for role in ("counter", "generator"))

    def _serving(self, role: str, g: Concept) -> Part | None:
        """The part for `g`. One that was chosen by name for a conjunction's first part has to be used."""
        if isinstance(g, Conjunction) and role in self.chosen and self.chosen[role].concept == g.g.kind:
            return self.part(role, g.kind) if g.kind == g.g.kind else None
        return self.part(role, Conjunction.kind if isinstance(g, Predicate) else g.kind)

    def joins(self, g: Concept) -> bool:
        """Whether `g` is counted by a counter for conjunctions."""
        part = self._serving("counter", g.g if isinstance(g, Except) else g)
        return part is not None and part.concept == Conjunction.kind

    def generator(self, g: Concept, space: Space, *, epsilon: float) -> Sampler:
        if is_everything(g):
            return space.draw
        if part := self._serving("generator", g):
            return self.bind("generator", part, space)(_fitted(g, part), space, epsilon=epsilon)
        return self.draw_within(_superset(g), g, space, epsilon=epsilon)

    def draw_within(self, superset: Concept, g: Concept, space: Space, *, epsilon: float) -> Sampler:
        """The paper's sampler: draw from `superset` until `g` accepts."""
        draw = self.generator(superset, space, epsilon=epsilon)
        if (listed := _listed(g, space)) and not listed.share:
            raise EmptySetError("no row satisfies the rule, so there is nothing to draw")
        return with_caveat(by_rejection(passing(draw, g), g.n), caveat_of(draw))

    def counter(self, g: Concept, space: Space, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        if is_everything(g):
            return Estimate(Fraction(1))
        if part := self._serving("counter", g):
            count = self.bind("counter", part, space)
            return count(_fitted(g, part), space, epsilon=epsilon, delta=delta, rng=rng)
        superset = _superset(g)
        if isinstance(g, Except):
            kappa = self.counter(superset, space, epsilon=0.9 * epsilon, delta=delta, rng=rng)
            gone = sum(map(space.share, g.patterns()))
            if kappa.exact or not gone:
                return replace(kappa, share=kappa.share - gone)
            if (least := kappa.share / Fraction(1 + kappa.epsilon) - gone) > 0:
                error = float((kappa.share - gone) / least) - 1
                if error <= max(epsilon, kappa.epsilon / 0.9):
                    return replace(kappa, share=kappa.share - gone, epsilon=error)
        return self.count_within(superset, g, space, epsilon=epsilon, delta=delta, rng=rng)

    def count_within(
        self, superset: Concept, g: Concept, space: Space, *, epsilon: float, delta: float, rng: Rng
    ) -> Estimate:
        """The paper's count: the share of `superset`, times Check's share of its draws that `g` accepts."""
        if (is_everything(superset) or "counter" not in self.chosen) and (listed := _listed(g, space)):
            return listed
        kappa = self.counter(superset, space, epsilon=epsilon / 4, delta=delta / 2, rng=rng)
        if not kappa.share:
            return kappa
        # Check's generator runs at a fraction of the accuracy wanted; the paper's gamma/4 is not enough.
        draw = self.generator(superset, space, epsilon=epsilon / 16)
        bias = Estimate(Fraction(1), epsilon / 16, heuristic=bool(caveat_of(draw)))
        mu = (1 + epsilon) / (1 + (kappa * bias).epsilon) - 1
        alpha = check(draw, g, g.n, epsilon=max(mu, epsilon / 2), delta=delta - kappa.delta, rng=rng)
        return (alpha * kappa * bias).as_asked(epsilon, delta)


def _superset(concept: Concept) -> Concept:
    return concept.g if isinstance(concept, Conjunction | Except) else Predicate(concept.n)


def _fitted(concept: Concept, part: Part) -> Concept:
    """A bare expression goes to a conjunction's parts as a conjunction of one."""
    bare = part.concept == Conjunction.kind and not isinstance(concept, Conjunction)
    return Conjunction(concept.n, (concept,)) if bare else concept


def _listed(concept: Concept, space: Space) -> Estimate | None:
    """The exact share in a space that is small enough to list."""
    if space.size > _ENUMERABLE or space.weights:
        return None
    return Estimate(Fraction(int(concept(space.enumerate()).sum()), space.size))
