"""The terms chosen so far, the rows that they cover, and the score that the search climbs."""

import math
from dataclasses import dataclass

import numpy as np

from satisfit import Bits, Rng, Space
from satisfit.engines.bits import Words, pack_lines
from satisfit_plugins.dnf.learning.cubes import Cubes, Term
from satisfit_plugins.dnf.learning.evidence import cover_evidence
from satisfit_plugins.dnf.learning.rowsets import PackedRows, members, size
from satisfit_plugins.dnf.learning.union import POINTS, NewPart, Union


@dataclass(frozen=True)
class Addition:
    """What a term would add to a cover."""

    term: Term
    rows: Words
    new_rows: Words
    new_part: NewPart

    @property
    def log_volume(self) -> float:
        """The volume added. A new row proves that there is some, even if no random point fell in it."""
        if self.new_part.share == 0 and self.new_rows.any():
            return self.new_part.log_whole - math.log(2 * POINTS)
        return self.new_part.log_volume


class Cover:
    """Terms over a table. The score is their evidence less their description length."""

    def __init__(self, rows: Bits, space: Space, rng: Rng) -> None:
        self.cubes = Cubes(space)
        self.table = PackedRows(rows)
        self.union = Union(self.cubes, rng)
        self.total = len(rows)
        self.covered = 0
        self.uncovered = self.table.everything
        self.evaluations = 0
        """How many terms have been weighed: the measure of the work done."""
        self._depth = np.zeros(len(rows), np.int32)
        self._measured: set[Term] = set()
        self._log_measured = -math.inf

    @property
    def terms(self) -> list[Term]:
        return list(self.union.terms)

    @property
    def log_density(self) -> float:
        """Rows per unit of volume inside the cover. Every term of a true formula has about this many."""
        return math.log(self.covered) - self.union.log_volume if self.covered else -math.inf

    def score(self) -> float:
        """Also clears the error that the volume has gathered. The same terms keep the same estimate."""
        if (terms := set(self.union.terms)) != self._measured:
            self.union.measure()
            self._measured, self._log_measured = terms, self.union.log_volume
        self.union.log_volume = self._log_measured
        cost = sum(self.cubes.cost(len(term)) for term in self.union.terms)
        return float(cover_evidence(self.covered, self.total, self.union.log_volume)) - cost

    def addition(self, term: Term) -> Addition:
        self.evaluations += 1
        rows = self.table.inside(term)
        return Addition(term, rows, rows & self.uncovered, self.union.new_part(term))

    def add(self, term: Term) -> None:
        self.union.add(term)
        self._count(term, 1)

    def remove(self, term: Term) -> None:
        self.union.remove(term)
        self._count(term, -1)

    def _count(self, term: Term, change: int) -> None:
        self._depth[members(self.table.inside(term))] += change
        self.uncovered = pack_lines(self._depth == 0)
        self.covered = self.total - size(self.uncovered)
