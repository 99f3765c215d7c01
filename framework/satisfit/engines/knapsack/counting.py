"""Counting the rows of a halfspace: exactly where that is affordable, else as in Theorem C.2."""

import math
from fractions import Fraction

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.data.space import Space
from satisfit.engines.knapsack.knapsack import Knapsack
from satisfit.engines.knapsack.sampling import Dyer
from satisfit.engines.rejection import hit_rate, successes
from satisfit.expression import Threshold
from satisfit.rules.estimate import Estimate

LARGEST_TABLE = 1 << 24
"""Cells held at once."""
MOST_ADDITIONS = 2 * 10**9
"""Cells computed in all, which is a few seconds' work."""

_TRIAL_BITS = 2 * 10**10
"""Bits drawn for one estimate, which is a few minutes' work."""

_LIMB_BITS = 44
_LISTED_BITS = 36


def count(g: Threshold, space: Space, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
    """The share of `space` in `g` (Definition A.1), by the most accurate method that is affordable.

    That is `exact_count`; else the same table in floating point, with its rounding error as epsilon; else
    `dyer_count`. Only the last is random.
    """
    if (rows := exact_count(g, space)) is not None:
        return Estimate(Fraction(rows, space.size))
    knapsack = Knapsack.of(g, space)
    if knapsack.capacity <= LARGEST_TABLE and knapsack.capacity * len(knapsack.columns) <= MOST_ADDITIONS:
        log_rows = knapsack.log_counts(knapsack.capacity)[-1]
        rounding = 2.0**-50 * (space.n + knapsack.capacity) * math.log(space.size)
        if rounding <= epsilon:
            return _estimate(log_rows, space, rounding, 0.0)
    return dyer_count(g, space, epsilon=epsilon, delta=delta, rng=rng)


def exact_count(g: Threshold, space: Space) -> int | None:
    """The number of rows in `g`, or None if the weights are too large for so many columns."""
    knapsack = Knapsack.of(g, space)
    if 2 * knapsack.capacity > knapsack.greatest_cost:
        outside = Knapsack.of(Threshold(g.bits, tuple(-weight for weight in g.weights), 1 - g.bound), space)
        if outside.capacity < knapsack.capacity and (rows := _count_exactly(outside)) is not None:
            return space.size - rows
    return _count_exactly(knapsack)


def _count_exactly(knapsack: Knapsack) -> int | None:
    capacity = knapsack.capacity
    if capacity < 0:
        return 0
    if capacity == knapsack.greatest_cost:
        return math.prod(map(len, knapsack.columns))
    free = math.prod(len(costs) for costs in knapsack.columns if not costs[-1])
    columns = sorted((costs for costs in knapsack.columns if costs[-1]), key=max)
    bits = sum(math.log2(len(costs)) for costs in columns)
    if bits <= min(_LISTED_BITS, 2 * capacity.bit_length()):
        return free * _meet_in_the_middle(columns, capacity)
    if capacity > LARGEST_TABLE:
        return None
    tilt = knapsack.tilt(capacity)
    chernoff_bits = (tilt.log_mass - tilt.rate * capacity) / math.log(2) - math.log2(free)
    cells = capacity * (1 + chernoff_bits / _LIMB_BITS)
    if cells > LARGEST_TABLE or cells * sum(len(costs) - 1 for costs in columns) > MOST_ADDITIONS:
        return None
    return free * _tabulate(columns, capacity)


def _meet_in_the_middle(columns: list[list[int]], capacity: int) -> int:
    """List the costs of each half of the columns, and count the pairs that fit."""
    dtype = np.int64 if capacity < 1 << 62 else object
    halves = [np.zeros(1, dtype), np.zeros(1, dtype)]
    for costs in sorted(columns, key=len, reverse=True):
        halves.sort(key=len)
        sums = np.add.outer(np.array(costs, dtype), halves[0]).ravel()
        halves[0] = np.sort(sums[sums <= capacity], kind="stable")
    return int(np.searchsorted(halves[0], capacity - halves[1], side="right").sum())


def _tabulate(columns: list[list[int]], capacity: int) -> int:
    """The table of rows by cost. A line holds one digit of every count, and carries are put off."""
    table, headroom = np.ones((1, 1), np.uint64), 1 << 63
    for costs in columns:
        if headroom < len(costs):
            carries = table >> _LIMB_BITS
            table &= (1 << _LIMB_BITS) - 1
            table[1:] += carries[:-1]
            if carries[-1].any():
                table = np.vstack([table, carries[-1]])
            headroom = 1 << 63 - _LIMB_BITS
        headroom //= len(costs)
        reach = table.shape[1]
        wider = np.empty((len(table), min(capacity + 1, reach + costs[-1])), np.uint64)
        wider[:, :reach], wider[:, reach:] = table, 0
        for cost in costs[1:]:
            wider[:, cost : cost + reach] += table[:, : min(reach, wider.shape[1] - cost)]
        table = wider
    return sum(sum(digits.tolist()) << _LIMB_BITS * place for place, digits in enumerate(table))


def dyer_count(g: Threshold, space: Space, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
    """Estimate the share of `g` as the size of Dyer's rounded set times the chance that a trial succeeds.

    Within a factor `1 + epsilon` except with probability `delta`, for any weights.
    """
    knapsack = Knapsack.of(g, space)
    if knapsack.capacity < 0:
        return Estimate(Fraction(0))
    dyer = Dyer(g, knapsack)
    outcomes = successes(dyer.trials)
    rate = hit_rate(outcomes, space.n, epsilon=epsilon, delta=delta, rng=rng, work=_TRIAL_BITS, settle=False)
    return _estimate(dyer.log_trials + math.log(rate.share), space, epsilon, delta)


def _estimate(log_rows: float, space: Space, epsilon: float, delta: float) -> Estimate:
    return Estimate.from_log2(log_rows / math.log(2) - math.log2(space.size), epsilon=epsilon, delta=delta)
