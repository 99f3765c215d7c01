"""The counter and the generator. Both walk the same cached diagrams, one for each component, if they can."""

import time
from contextlib import suppress
from fractions import Fraction

from satisfit import EmptySetError, Estimate, Rng, Sampler, SatisfitError, Space, TooHardError
from satisfit.engines.diagrams.budget import MOST_BYTES, Budget, Exhausted
from satisfit.engines.diagrams.compiler import MAX_NODES
from satisfit.engines.diagrams.components import split
from satisfit.engines.diagrams.relaxing import Relaxation
from satisfit.engines.diagrams.solutions import Solutions, solutions
from satisfit_plugins.cnf import ganak
from satisfit_plugins.cnf.formula import CNF, Projection

SECONDS = 120.0
_VAST = 5000
"""So many linked variables, with two clauses for each, would only waste the first search's ten seconds."""


def count(
    g: CNF | Projection,
    space: Space,
    *,
    epsilon: float,
    delta: float,
    rng: Rng,
    max_nodes: int = MAX_NODES,
    seconds: float = SECONDS,
) -> Estimate:
    """The share of `space` that satisfies `g` (Definition A.1): exact, unless it says otherwise.

    Each component first gets the work of `max_nodes` nodes. Whatever is then left of `seconds` goes to
    Ganak, whose count has no epsilon but a tiny delta, or else to a longer search. After that it raises
    `TooHardError`. A vast formula goes straight to Ganak, and without it is estimated.
    """
    deadline, vast = _deadline(seconds), _is_vast(g, space)
    if not vast and (found := _bounded(g, space, max_nodes)):
        return Estimate(found.share, work=found.work)
    if ganak.INSTALLED and not space.traits and delta >= ganak.DELTA:
        if (rows := ganak.count(g.clauses, g.n, deadline - time.monotonic())) is None:
            raise _refusal("count", seconds)
        return Estimate(Fraction(rows, space.size), delta=ganak.DELTA)
    if vast and (relaxed := _relaxed(g, space, deadline)):
        return relaxed.count(epsilon=epsilon, delta=delta, rng=rng)
    found = _patiently(g, space, max_nodes, deadline, _refusal("count", seconds))
    return Estimate(found.share, work=found.work)


def sampler(
    g: CNF | Projection, space: Space, *, epsilon: float, max_nodes: int = MAX_NODES, seconds: float = SECONDS
) -> Sampler:
    """Exactly uniform rows of `g` (Definition A.2 with no error).

    Each branch compares a random number with an exact ratio of counts, digit by digit, so no rounding
    enters. Past `max_nodes`, it compiles some of the clauses and rejects the draws that break the others.
    The limits are those of `count`.
    """
    deadline = _deadline(seconds)
    found = (
        (None if _is_vast(g, space) else _bounded(g, space, max_nodes))
        or _relaxed(g, space, deadline)
        or _patiently(g, space, max_nodes, deadline, _refusal("sample", seconds))
    )
    if found.empty:
        raise EmptySetError("no row satisfies the constraints, so there is nothing to draw. Remove one.")
    return found


def _is_vast(g: CNF | Projection, space: Space) -> bool:
    if g.n <= _VAST or space.traits or not isinstance(g, CNF) or g.max_nodes:
        return False
    _, components = split(g.clauses, space) or (None, [])
    return any(_VAST < len(own.variables) < len(own.clauses) / 2 for own in components)


def _relaxed(g: CNF | Projection, space: Space, deadline: float) -> Relaxation | None:
    """It gets half of the time that is left."""
    if isinstance(g, CNF) and not space.traits:
        with suppress(Exhausted):
            return Relaxation(g.clauses, g.n, Budget(deadline=(time.monotonic() + deadline) / 2))
    return None


def _deadline(seconds: float) -> float:
    if not seconds >= 0:
        raise SatisfitError(f"cnf-bdd.seconds is {seconds}. Give a time of 0 or more.")
    return time.monotonic() + seconds


def _bounded(g: CNF | Projection, space: Space, max_nodes: int) -> Solutions | None:
    """A learner's draft has a bound of its own, which is final: no clock decides what is learned."""
    if isinstance(g, CNF) and g.max_nodes:
        return solutions(g.clauses, space, min(max_nodes, g.max_nodes))
    with suppress(TooHardError):
        return solutions(g.clauses, space, max_nodes)
    return None


def _patiently(
    g: CNF | Projection, space: Space, max_nodes: int, deadline: float, refusal: TooHardError
) -> Solutions:
    with suppress(TooHardError):
        return Solutions(g.clauses, space, max_nodes, deadline=deadline)
    raise refusal


def _refusal(verb: str, seconds: float) -> TooHardError:
    return TooHardError(
        f"the formula is too hard to {verb} exactly in {seconds:g} s and about {MOST_BYTES >> 30} GB."
        f" Allow more time with --set cnf-bdd.seconds={max(10 * seconds, SECONDS):g},"
        " or fix some variables with --given."
    )
