"""Joining a candidate to what the user requires, and counting the result."""

from satisfit.base.arrays import Rng
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.distributions.distribution import Uniform
from satisfit.learning.context import Context
from satisfit.rules.compound import Conjunction, Except, is_everything
from satisfit.rules.concept import Concept
from satisfit.rules.estimate import Estimate

TOURNAMENT_EPSILON = 0.01


def counted(concept: Concept, context: Context, rng: Rng, name: str = "") -> Uniform | None:
    """The concept with its share, or None if it is empty or Check says "no". That is noted under `name`."""
    try:
        estimate: Estimate = context.toolkit.counter(
            concept, context.schema.space, epsilon=TOURNAMENT_EPSILON, delta=context.delta, rng=rng
        )
    except EmptySetError:
        return None
    except TooHardError as error:
        if name:
            context.journal.notes.append(f"{name} was left out, as it could not be counted: {error.cause}")
        return None
    return Uniform(concept, context.schema, context.toolkit, estimate) if estimate.share else None


def conjoin(g: Concept, h: Concept) -> Concept:
    if is_everything(g):
        return h
    return g.conjoin(h) or h.conjoin(g) or Conjunction.of(g.n, (g, h))


def _required(concept: Concept, known: Concept, context: Context, rng: Rng) -> Concept:
    """Where no class holds both and no part counts conjunctions, draws come from the smaller of the two."""
    both = conjoin(concept, known)
    apart = both is known or (isinstance(both, Conjunction) and both.parts[-1] is known)
    if not apart or context.known_in_class is None:
        return both
    if both is not known and context.toolkit.joins(both):
        return Conjunction.of(concept.n, (concept, context.known_in_class))
    required = counted(context.known_in_class, context, rng)
    if required is None:
        return both
    if both is known:
        return required.concept
    own = counted(concept, context, rng)
    smaller = own is None or required.estimate.share < own.estimate.share
    g, h = (required.concept, concept) if smaller else (concept, required.concept)
    return Conjunction.of(concept.n, (g, h))


def constrain(concept: Concept, context: Context, rng: Rng) -> Concept:
    """Add what the user knows: the required formula, and the rows that are invalid."""
    if context.known is not None:
        concept = _required(concept, context.known, context, rng)
    return concept if context.invalid is None else Except.excluding(concept, context.invalid)
