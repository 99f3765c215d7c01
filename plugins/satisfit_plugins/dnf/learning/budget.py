"""When the search gives up. Work is counted in terms weighed, so the same seed always stops at one place."""

import math

from satisfit_plugins.dnf.learning.cover import Cover
from satisfit_plugins.dnf.learning.evidence import excess_evidence

NARROWEST, _WIDEST_WHEN_SMALL, _WIDEST_UNPROVEN, _WIDEST = 32, 2048, 4096, 16_384
"""Budgets of cubes in the beam. The widest is for a search that has found `_PROOF_TERMS` terms."""
_PROOF_TERMS = 16
_REVIEW_AFTER, _MOST_EVALUATIONS = 1500, 24_000
"""Budgets of terms weighed: between two reviews, and in a phase."""
_LEAST_GROWTH = 0.02
_CONSTANT = 0.97


class PhaseBudget:
    """The work allowed to one phase of the search.

    A true formula explains its rows better than independent columns do, and its score grows until it is
    complete. A phase that fails either at a review is looking at rows of another kind.
    """

    def __init__(self, cover: Cover, effort: float) -> None:
        self._cover, self._effort = cover, effort
        self._last = cover.evaluations + _MOST_EVALUATIONS * effort
        self._open = True
        counts, chance = cover.table.tally(cover.table.everything), cover.cubes.chance
        biases = excess_evidence(counts, cover.total, chance)
        constant = counts > _CONSTANT * cover.total
        self._constant_per_row = float(biases[constant].sum()) / cover.total
        self._independent = float(biases[~constant].sum()) - cover.cubes.space.n
        self._review()

    def allows(self) -> bool:
        if self._open and self._cover.evaluations >= self._next_review:
            before = self._score
            self._review()
            self._open = self.ahead() and self._score > before + _LEAST_GROWTH * abs(before)
        return self._open and self._cover.evaluations < self._last

    def ahead(self) -> bool:
        """Whether the cover beat independent columns at the last review."""
        return self._lead() > 0

    def widest(self) -> int:
        """The widest beam. It grows with the uncovered rows and with success. Biased columns narrow it."""
        left = self._cover.total - self._cover.covered
        width = min(max(left / 2, min(_WIDEST_WHEN_SMALL, 16 * left)), _WIDEST)
        if len(self._cover.terms) < _PROOF_TERMS:
            width = min(width, _WIDEST_UNPROVEN)
        if left < self._cover.total / 20:  # Likely junk.
            width = min(width, _WIDEST_WHEN_SMALL)
        if self._lead() < -self._cover.total / 4:
            width = min(width, _WIDEST_WHEN_SMALL / 2)
        return max(NARROWEST, int(self._effort * width))

    def _review(self) -> None:
        cover = self._cover
        self._score, self._covered = cover.score(), cover.covered
        self._next_review = cover.evaluations + max(
            _REVIEW_AFTER * math.sqrt(self._effort), 6 * len(cover.terms)
        )

    def _lead(self) -> float:
        """The nats by which the cover was ahead of independent columns, leaving aside the constant ones."""
        return self._score - self._constant_per_row * self._covered - self._independent
