"""Three criteria for admitting a term. The search takes turns with them: each has its own local optima."""

import math

import numpy as np
from numpy.typing import ArrayLike

from satisfit import Floats
from satisfit_plugins.dnf.learning.cover import Addition, Cover
from satisfit_plugins.dnf.learning.evidence import Densities, cover_evidence, shortfall_evidence
from satisfit_plugins.dnf.learning.rowsets import size
from satisfit_plugins.dnf.learning.union import POINTS

_SLACK = 0.8
"""A pure term is not significantly thinner than this share of the others' density."""


class Criterion:
    """Admits any term that raises the cover's score."""

    demands_purity = False
    """Whether no free literal may be biased. The score alone settles for a term that is mostly right."""

    def __init__(self, cover: Cover) -> None:
        self.cover = cover
        self.significant = math.log(2 * cover.cubes.space.n) + 3
        """The evidence that chance rarely gives to any of the literals."""

    def evidence(self, rows: ArrayLike, log_volume: ArrayLike) -> Floats:
        """The evidence with that many more rows and that much more volume, up to a constant."""
        cover = self.cover
        log_volume = np.logaddexp(cover.union.log_volume, log_volume)
        return cover_evidence(np.add(cover.covered, rows), cover.total, log_volume)

    def admits(self, addition: Addition) -> bool:
        before, after = self.evidence([0, size(addition.new_rows)], [-math.inf, addition.log_volume])
        return bool(after - before > self.cover.cubes.cost(len(addition.term)))


class StrictCriterion(Criterion):
    """Admits pure terms that are as dense as the others, and `least_ratio` times as dense as the table.

    It weighs a term against the uncovered rows alone, so a thin term that came early cannot hide a true one.
    """

    demands_purity = True

    def __init__(self, cover: Cover, least_ratio: float = 1.0) -> None:
        super().__init__(cover)
        self._log_least = math.log(least_ratio * cover.total)

    def evidence(self, rows: ArrayLike, log_volume: ArrayLike) -> Floats:
        cover = self.cover
        log_outside = math.log(max(-math.expm1(cover.union.log_volume), 1 / POINTS))
        return cover_evidence(rows, max(1, cover.total - cover.covered), np.subtract(log_volume, log_outside))

    def admits(self, addition: Addition) -> bool:
        rows, log_whole = size(addition.rows), addition.new_part.log_whole
        if not super().admits(addition) or math.log(rows) - log_whole < self._log_least:
            return False
        log_expected = self.cover.log_density + log_whole + math.log(_SLACK)
        return shortfall_evidence(rows, log_expected) <= self.significant


class FixedDensityCriterion(StrictCriterion):
    """A strict criterion that keeps the present cover's densities, however many rows purifying it uncovers.

    A dense target needs this: while many rows are uncovered, no single true term stands out from them.
    """

    def __init__(self, cover: Cover) -> None:
        super().__init__(cover)
        self._densities = Densities.of(cover.covered, cover.total, cover.union.log_volume)

    def evidence(self, rows: ArrayLike, log_volume: ArrayLike) -> Floats:
        return self._densities.evidence(rows, log_volume)
