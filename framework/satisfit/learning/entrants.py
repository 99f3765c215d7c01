"""The algorithm of Appendix B.2, for any class: densify, simulate the SQ learner, and form g and h."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from satisfit.base.arrays import Rng
from satisfit.base.errors import TooHardError
from satisfit.distributions.distribution import Uniform
from satisfit.distributions.storage import encode_concept
from satisfit.learning.context import Context, Entrant
from satisfit.learning.plan import RulePlan
from satisfit.learning.requirements import conjoin, constrain, counted
from satisfit.rules.compound import Predicate
from satisfit.rules.concept import Concept
from satisfit.rules.oracle import Oracle, Shortfall, estimate_bias
from satisfit.rules.parts import Candidate, Lesson, Sample, Task

_ESCAPE_DRAWS = 2000


class RuleRun:
    """One pass of a class's four parts over some rows."""

    def __init__(self, plan: RulePlan, context: Context, rng: Rng, *, quick: bool = False) -> None:
        self._plan, self._context, self._rng, self._quick = plan, context, rng, quick
        self._rules: dict[str, Uniform | None] = {}
        self._entered: set[str] = set()
        self._heeded = False
        """Whether a guess of the density has been passed on to the SQ learner."""

    def entrants(self, sample: Sample, start: Concept | None = None) -> Iterator[Entrant]:
        """Every distinct g, h and g-and-h that accepts some row and can be counted."""
        context = self._context
        task = Task(
            sample=sample,
            start=start,
            known=context.known,
            invalid=context.invalid,
            schema=context.schema,
            proposers=context.proposers,
            keep_records=context.keep_records,
            emphasis=context.emphasis,
            **self._setting(context.epsilon / 6),
        )
        for guess in context.pipeline.guesses(math.log2(context.schema.space.size), context.epsilon):
            task.progress("densifying")
            for candidate in self._plan.densifier(replace(task, log2_density=guess)):
                self._heeded |= guess in candidate.log2_densities or not (
                    candidate.log2_densities or candidate.final
                )
                g = self._counted(candidate.g)
                if g is None:
                    continue
                found, shortfall = self._hypotheses(candidate, g, sample, guess)
                yield from self._enter(g.concept, "densifier", candidate.label, shortfall)
                for h in found:
                    for concept, stage in self._combinations(g, h):
                        yield from self._enter(concept, stage, candidate.label, shortfall)
        if guess is not None and not self._heeded and not self._quick and start is None:
            context.journal.notes.append(
                f"pipeline.density and pipeline.grid reached no SQ learner of class '{self._plan.name}':"
                " its densifier makes its own estimate of the density"
            )

    def _setting(self, epsilon: float) -> dict[str, Any]:
        """The densifier gets epsilon / 6, the SQ learner epsilon * b / 7, and each a third of delta."""
        context = self._context
        return {
            "space": context.schema.space,
            "counter": context.toolkit.counter,
            "generator": context.toolkit.generator,
            "rng": self._rng,
            "epsilon": epsilon,
            "delta": context.delta / 3,
            "quick": self._quick,
            "progress": lambda message: context.progress(f"{self._plan.name}: {message}"),
        }

    def _hypotheses(
        self, candidate: Candidate, g: Uniform, sample: Sample, guess: float | None
    ) -> tuple[list[Concept], Shortfall | None]:
        found: list[Concept] = []
        asked_for = "sq-learner" in self._context.toolkit.chosen
        if self._plan.sq_learner is None or (candidate.final and not asked_for):
            return found, None
        inside = g.concept(sample.rows)
        if candidate.set_aside is not None:
            inside &= ~candidate.set_aside
        if not inside.any():
            return found, None
        positives, weights = sample.rows[inside], sample.weights[inside]
        context, shortfall = self._context, None
        for density in list(candidate.log2_densities) or [g.estimate.log2 if guess is None else guess]:
            bias = estimate_bias(density, g.estimate.log2)
            oracle = Oracle(
                positives,
                weights,
                lambda count: g.draw_bits(count, self._rng),
                bias,
                delta=context.delta / 12,
            )
            setting = self._setting(context.epsilon * bias / 7)
            lesson = Lesson(g=g.concept, log2_share=g.estimate.log2, features=candidate.features, **setting)
            lesson.progress("answering statistical queries")
            try:
                found += self._plan.sq_learner(oracle, lesson)
            except TooHardError:
                # Most of the grid's guesses are far too low, and may well be past a learner's limits.
                if not context.pipeline.grid:
                    raise
            shortfall = oracle.shortfall or shortfall
        return found, shortfall

    def _combinations(self, g: Uniform, h: Concept) -> Iterator[tuple[Concept, str]]:
        """The paper's output is g and h. Where h hardly leaves g, h alone does, with no rejection."""
        own = self._counted(h) if self._context.toolkit.equipped(h) else None
        if own is not None:
            yield h, "sq-learner"
            if g.concept(own.draw_bits(_ESCAPE_DRAWS, self._rng)).mean() >= 1 - self._context.epsilon / 5:
                return
        smaller_first = own is not None and own.estimate.share < g.estimate.share
        yield conjoin(h, g.concept) if smaller_first else conjoin(g.concept, h), "g-and-h"

    def _counted(self, concept: Concept) -> Uniform | None:
        key = _identity(concept)
        if key not in self._rules:
            name = (
                "" if self._quick or self._context.pipeline.grid else f"a rule of class '{self._plan.name}'"
            )
            self._rules[key] = counted(concept, self._context, self._rng, name)
        return self._rules[key]

    def _enter(
        self, concept: Concept, stage: str, label: str, shortfall: Shortfall | None
    ) -> Iterator[Entrant]:
        key = _identity(concept)
        if key not in self._entered:
            self._entered.add(key)
            if rule := self._counted(constrain(concept, self._context, self._rng)):
                yield Entrant(rule, self._plan.name, stage, label, concept, shortfall)


def _identity(concept: Concept) -> str:
    return json.dumps(encode_concept(concept))


def plain_uniform(name: str, context: Context, rng: Rng) -> list[Entrant]:
    """The candidate that has learned nothing."""
    rule = counted(constrain(Predicate(context.schema.space.n), context, rng), context, rng)
    return [Entrant(rule, name, "uniform")] if rule else []
