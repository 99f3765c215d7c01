"""Greedy choice among gaps, each judged on the draws that the earlier choices leave."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations

from satisfit.base.greedy import best_first
from satisfit.engines.clauses.evidence import NATS_PER_INVALID_ROW, Observed
from satisfit.engines.clauses.literals import Clause, RowSets, forbid
from satisfit.rules.policy import Policy

FORBIDDING = 1e9
"""A price of exceptions that no clause can pay."""
_LEAST_HITS, _THINNEST = 6, 64
"""Noise picks the gaps if fewer draws fall into one, or if less than one draw in so many is left."""


@dataclass
class Choice:
    """A clause's profit is the likelihood that it gains, less its price and its exceptions'."""

    data: Observed
    draws: RowSets
    """From the rule so far."""
    price: Callable[[Clause], float]
    exception_price: float = FORBIDDING
    log_size: float = 100.0
    """Of the rule so far. It matters only where the rows nearly fill the rule."""
    invalid: RowSets | None = None

    def among(self, gaps: Iterable[Clause], rejected: int, admits: Callable[[Clause], bool]) -> list[Clause]:
        """The admitted clauses that forbid a gap at a profit. The rows `rejected` are no exceptions."""
        self._rows, self._draws = self.data.everything ^ rejected, self.draws.everything
        self._invalid = self.invalid.everything if self.invalid else 0
        widened = {self._widened(gap) for gap in set(gaps)}
        chosen = []
        for gap in best_first(sorted(gap for gap in widened if admits(forbid(gap))), self._profit):
            if self._draws.bit_count() * _THINNEST <= self.draws.count:
                break
            chosen.append(forbid(gap))
            self._rows &= ~self.data.meeting(gap)
            self._draws &= ~self.draws.meeting(gap)
            self._invalid &= ~self._explained(gap)
        return chosen

    def _explained(self, gap: Clause) -> int:
        return self.invalid.meeting(gap) & self._invalid if self.invalid else 0

    def _widened(self, gap: Clause) -> Clause:
        """Drop literals for as long as no further row falls into the gap."""
        inside = self.data.meeting(gap) & self._rows
        while len(gap) > 1:
            shorter = reversed(list(combinations(gap, len(gap) - 1)))
            same = [each for each in shorter if self.data.meeting(each) & self._rows == inside]
            if not same:
                break
            gap = max(same, key=lambda each: self.draws.meeting(each).bit_count())
        return gap

    def _profit(self, gap: Clause) -> float:
        data, explained = self.data, self._explained(gap).bit_count()
        hits, left = (self.draws.meeting(gap) & self._draws).bit_count(), self._draws.bit_count()
        exceptions = data.weight(data.meeting(gap) & self._rows)
        if (hits < _LEAST_HITS and not explained) or exceptions * left > Policy.most_leak * data.total * hits:
            return 0.0
        before = self.log_size + math.log((left + 1) / (self.draws.count + 1))
        gain = data.surprise(before) - data.surprise(before + math.log1p(-hits / (left + 1)))
        return gain + NATS_PER_INVALID_ROW * explained - self.exception_price * exceptions - self.price(gap)
