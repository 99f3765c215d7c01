"""Random halfspaces, for experiments and tests."""

import math

import numpy as np

from satisfit import Rng, SatisfitError, Space
from satisfit.engines.knapsack.counting import LARGEST_TABLE
from satisfit.engines.knapsack.knapsack import Knapsack
from satisfit_plugins.ltf.band import Band
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.proved.decisions import Decision, DecisionList, Inliers

SIGNS = {"mixed": (-1, 1), "positive": (1,), "negative": (-1,)}


def random_halfspace(
    n: int,
    *,
    rng: Rng,
    max_weight: int = 100,
    signs: str = "mixed",
    relevant: int | None = None,
    log2_density: float | None = None,
    density: float | None = None,
) -> Halfspace:
    """A halfspace with weights of size 1 to `max_weight` on `relevant` random columns, by default all.

    `signs` is `mixed`, `positive` (a vote) or `negative` (a knapsack). The threshold gives the share of the
    cube nearest to `density`, or to `2 ** log2_density`; by default that is 0.18 bits per relevant column.
    """
    relevant = n if relevant is None else relevant
    if signs not in SIGNS:
        raise SatisfitError(f"signs is '{signs}'. Choose from: {', '.join(SIGNS)}.")
    if not 1 <= relevant <= n:
        raise SatisfitError(f"relevant is {relevant}. Choose a number of columns from 1 to {n}.")
    if not 1 <= max_weight <= LARGEST_TABLE // relevant:
        raise SatisfitError(f"max_weight is {max_weight}. Choose from 1 to {LARGEST_TABLE // relevant}.")
    if density is not None:
        if log2_density is not None or not 0 < density <= 1:
            raise SatisfitError("give either a density above 0 and at most 1, or a log2_density.")
        log2_density = math.log2(density)
    if log2_density is None:
        log2_density = -max(1.0, 0.18 * relevant)
    if not log2_density <= 0:
        raise SatisfitError(f"log2_density is {log2_density}. A share is at most 1, so choose 0 or less.")

    weights = np.zeros(n, np.int64)
    sizes = rng.integers(1, max_weight + 1, relevant)
    weights[rng.choice(n, relevant, replace=False)] = sizes * rng.choice(SIGNS[signs], relevant)
    weights //= np.gcd.reduce(weights)
    lowest = Halfspace(tuple(weights), weights[weights < 0].sum())
    everything = Knapsack.of(lowest.expression(), Space.cube(n))
    goal, budget = (n + log2_density) * math.log(2), everything.capacity // 2
    for _ in range(2 + n // 1000):  # Each table is accurate for some 1,000 bits around its focus.
        budget = int(np.abs(everything.log_counts(budget) - goal).argmin())
    return Halfspace(tuple(weights), weights[weights > 0].sum() - budget)


def random_band(n: int, *, rng: Rng, max_weight: int = 100) -> Band:
    """The rows of a random halfspace that lie within `max_weight` of its edge."""
    floor = random_halfspace(n, rng=rng, max_weight=max_weight)
    return Band(floor, floor.threshold + max_weight)


def random_list(n: int, *, rng: Rng) -> DecisionList:
    """One random threshold decides the rows far from it with few set bits, and another decides the rest."""
    first, last = (random_halfspace(n, rng=rng, density=0.5) for _ in range(2))
    ball = Inliers(tuple(map(tuple, np.eye(n, n + 1, dtype=int).tolist())), n // 2)
    margin = round(math.hypot(*first.weights) / 3)
    return DecisionList((Decision(ball, (*first.weights, -first.threshold), margin),), last)
