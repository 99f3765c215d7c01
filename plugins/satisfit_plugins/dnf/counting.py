"""Counters for DNF formulas (Definition A.1)."""

import math

import numpy as np

from satisfit import Estimate, Rng, Space, TooHardError, parallel_map
from satisfit_plugins.dnf.exact import exact_share
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.measure import possible_terms
from satisfit_plugins.dnf.stopping import estimate_rate
from satisfit_plugins.dnf.trials import Trials

_FEWEST_STEPS, _MOST_STEPS = 60_000, 10_000_000
_STEPS_AT_UNIT_EPSILON = 250
_TRIALS_PER_JOB = 1 << 17


def karp_luby(
    g: DNF, space: Space, *, epsilon: float, delta: float, rng: Rng, exact: bool = True
) -> Estimate:
    """The share of `space` that satisfies `g` (Theorem D.2): exact where that is cheap, else an estimate.

    An estimate is within a factor `1 + epsilon`, except with probability `delta`. It takes at most
    O(s log(1/delta) / epsilon**2) trials for s terms, and O(log(1/delta) / epsilon) if they barely overlap.
    The exact search gets more steps as `epsilon` shrinks; `exact=False` leaves it out.
    """
    if epsilon <= 0 or delta <= 0:
        return count_exactly(g, space, epsilon=epsilon, delta=delta, rng=rng)
    g = possible_terms(g, space)
    if exact or not g.size:
        steps = int(min(_MOST_STEPS, max(_FEWEST_STEPS, _STEPS_AT_UNIT_EPSILON / epsilon)))
        if (share := exact_share(g, space, steps)) is not None:
            return Estimate(share)
    trials = Trials(g, space, rng)

    def successes(count: int) -> int:
        edges = trials.assign(count, rng)
        firsts = range(0, count, _TRIALS_PER_JOB)
        # Each job has its own seed, so the result does not depend on the number of cores.
        seeds = rng.integers(1 << 63, size=len(firsts)).tolist()

        def job(place: int) -> int:
            lanes = range(firsts[place], count)[:_TRIALS_PER_JOB]
            runs = trials.run(edges, lanes, np.random.default_rng(seeds[place]))
            return sum(int(np.bitwise_count(won).sum()) for won, _ in runs)

        return sum(parallel_map(job, range(len(firsts))))

    rate = estimate_rate(successes, epsilon, delta)
    return Estimate.from_log2(trials.log2_scale + math.log2(rate), epsilon=epsilon, delta=delta)


def count_exactly(
    g: DNF, space: Space, *, epsilon: float, delta: float, rng: Rng, steps: int = _MOST_STEPS
) -> Estimate:
    """The exact share, or `TooHardError` after `steps` steps of a microsecond or two."""
    share = exact_share(possible_terms(g, space), space, steps)
    if share is None:
        raise TooHardError(
            f"this formula of {g.size:,} terms has no exact count within {steps:,} steps. Estimate it with "
            "--counter karp-luby and a positive --epsilon and --delta."
        )
    return Estimate(share)
