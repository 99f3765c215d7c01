"""The noise-tolerant SQ learner of sparse disjunctions (Theorem 5.2), over a pool of terms."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Bits, Bools, Floats, Lesson, Oracle, SatisfitError
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.learning.selection import pool_of

_DRAWS = 20_000
_BIAS_ERROR = 0.15


def learn_disjunction(oracle: Oracle, lesson: Lesson, *, s: int = 0) -> Iterator[DNF]:
    """Yield an OR of O(s log(1/epsilon)) terms of the pool, by elimination and then greedy covering.

    If an OR of `s` of them is close enough to the target, and the oracle's answers are precise enough, the
    result has error at most `lesson.epsilon`. The default `s` is the size of the pool. Elimination drops each
    term that holds on many negative points, so the few that are chosen add little false mass. Each round of
    covering then takes the term that lowers the error most, which removes about 1/s of the missing mass.

    The paper leaves the algorithm open. Here both thresholds widen to what a fixed sample can resolve.
    """
    pool = pool_of(lesson)
    if s < 0:
        raise SatisfitError(f"s is {s}; give the number of terms, or leave it out")
    if not pool.size:
        return
    sparsity = s or pool.size
    rounds = math.ceil(sparsity * math.log(1 + 4 / lesson.epsilon))
    draws = oracle.draw(_DRAWS)

    def masses(terms: DNF, chosen: DNF) -> tuple[Floats, Floats]:
        """Under D, each term's mass outside `chosen`, and the positive part of that."""

        def total(rows: Bits, weights: Floats) -> Floats:
            outside = ~chosen(rows)
            return terms.masses(rows[outside], weights[outside])

        return total(draws, np.full(_DRAWS, 1 / _DRAWS)), oracle.bias * oracle.positive_sum(total)

    def standard_error(mass: Floats) -> Floats:
        return np.sqrt(mass * (1 / _DRAWS + oracle.bias / oracle.rows))

    mass, positive = masses(pool, DNF.from_terms(pool.n, []))
    noise = math.sqrt(2 * math.log(2 * pool.size / lesson.delta)) * standard_error(mass) + _BIAS_ERROR * mass
    pool = pool.select(mass - positive <= lesson.epsilon / (2 * rounds) + noise)
    taken: Bools = np.zeros(pool.size, bool)
    for _ in range(min(rounds, pool.size)):
        mass, positive = masses(pool, pool.select(taken))
        gain = np.where(taken, 0, 2 * positive - mass)
        gain[gain <= np.maximum(lesson.epsilon / (4 * sparsity), 2 * standard_error(positive.clip(0)))] = 0
        if not gain.any():
            break
        taken[gain.argmax()] = True
    if taken.any():
        yield pool.select(taken)
