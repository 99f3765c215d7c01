"""The default SQ learner for DNF formulas: choose terms from the densifier's pool."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

from satisfit import Bits, Floats, Lesson, Oracle, SatisfitError, batches
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.learning.cubes import Cubes, formula_of, terms_of
from satisfit_plugins.dnf.learning.union import Union
from satisfit_plugins.dnf.measure import log2_shares, possible_terms

_MOST_TERMS = 4096
_PURITY = 0.5
"""A part of a term is worth adding if the target holds on this share of it: that lowers the error."""


def pool_of(lesson: Lesson) -> DNF:
    """The terms that the densifier hands to an SQ learner."""
    pool = lesson.g if lesson.features is None else lesson.features
    if not isinstance(pool, DNF):
        raise SatisfitError("this SQ learner chooses from a pool of terms. Use a densifier of the class dnf.")
    return pool


def select_terms(oracle: Oracle, lesson: Lesson) -> Iterator[DNF]:
    """Learn a disjunction over the term pool by greedy covering, seeing the target only through `oracle`.

    A heuristic, where Theorem 5.2 has a guarantee. Adding a term changes the error under D by the mass of
    its new part less twice the target's mass there. The first is a volume, which needs no labels; the second
    is one statistical query. Terms enter while they lower the error, and leave once others do their work.
    """
    pool = pool_of(lesson)
    selection = _Selection(oracle, lesson, _promising(oracle, lesson, possible_terms(pool, lesson.space)))
    selection.add_greedily()
    selection.drop_idle()
    if selection.union.terms:
        yield formula_of(pool.n, selection.union.terms)


def _promising(oracle: Oracle, lesson: Lesson, pool: DNF) -> DNF:
    """The terms that hold the most positives, among those that would lower the error on their own."""
    positive = oracle.bias * oracle.positive_sum(pool.masses)
    pure = np.flatnonzero(positive > _PURITY * np.exp2(log2_shares(pool, lesson.space) - lesson.log2_share))
    return pool.select(pure[np.argsort(-positive[pure], kind="stable")[:_MOST_TERMS]])


class _Selection:
    """The chosen terms. The oracle's points are bitmaps of the pool's terms that a row satisfies."""

    def __init__(self, oracle: Oracle, lesson: Lesson, pool: DNF) -> None:
        def bitmaps(rows: Bits) -> Bits:
            parts = batches(len(rows), pool.size)
            maps = [np.packbits(pool.matches(rows[part]), axis=1) for part in parts]
            return np.asfortranarray(np.concatenate(maps))

        self.oracle = oracle.over(bitmaps)
        self.log_share = lesson.log2_share * math.log(2)
        self.terms = terms_of(pool)
        self.union = Union(Cubes(lesson.space), lesson.rng)
        self.chosen = np.zeros(pool.size, bool)

    def add_greedily(self) -> None:
        """Take about the best term each time. Gains mostly fall, so only the leader's is asked for again."""
        queue = sorted((-self._gain(term), term) for term in range(len(self.terms)))
        while queue:
            _, term = heapq.heappop(queue)
            if (gain := self._gain(term)) <= 0:
                continue
            if queue and gain < -0.9 * queue[0][0]:
                heapq.heappush(queue, (-gain, term))
            else:
                self._choose(term, True)

    def drop_idle(self) -> None:
        for term in np.flatnonzero(self.chosen)[::-1].tolist():
            self._choose(term, False)
            if self._gain(term) > 0:
                self._choose(term, True)

    def _choose(self, term: int, chosen: bool) -> None:
        self.chosen[term] = chosen
        (self.union.add if chosen else self.union.remove)(self.terms[term])

    def _gain(self, term: int) -> float:
        """Half the fall in the error under D that adding the term would bring, less what one row weighs."""
        others = np.packbits(self.chosen)

        def newly_covered(bitmaps: Bits, weights: Floats) -> float:
            inside = np.flatnonzero(bitmaps[:, term // 8] & (128 >> term % 8) > 0)
            return float(weights[inside] @ ~(bitmaps[inside] & others).any(axis=1))

        new_part = self.union.new_part(self.terms[term])
        if new_part.share == 0:
            return 0.0
        positive = self.oracle.bias * float(self.oracle.positive_sum(newly_covered))
        one_row = self.oracle.bias / self.oracle.rows
        return positive - one_row - _PURITY * math.exp(new_part.log_volume - self.log_share)
