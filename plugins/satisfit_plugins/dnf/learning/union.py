"""The volume of a changing union of terms, by Karp-Luby trials on one shared set of random points."""

import math
from dataclasses import dataclass

import numpy as np

from satisfit import Floats, Rng
from satisfit.engines.bits import Words
from satisfit_plugins.dnf.learning.cubes import Cubes, Term
from satisfit_plugins.dnf.learning.rowsets import PackedRows, size

POINTS = 4096
_ENUMERATED = 1 << 14
_NEGLIGIBLE = 0.1 / _ENUMERATED


@dataclass(frozen=True)
class NewPart:
    """The part of a term that lies outside a union."""

    log_whole: float
    """The logarithm of the whole term's volume."""
    share: float
    """Of the term."""
    chances: Floats
    """Of each literal in the whole term."""
    points: Words | None
    """The shared points that fall in this part; None if the union hardly meets the term."""

    @property
    def log_volume(self) -> float:
        return self.log_whole + math.log(self.share) if self.share else -math.inf


class Union:
    """A set of terms with an estimate of its volume. A small space is enumerated, which makes it exact."""

    def __init__(self, cubes: Cubes, rng: Rng) -> None:
        space = cubes.space
        self.cubes = cubes
        self.points = PackedRows(space.enumerate() if space.size <= _ENUMERATED else space.draw(POINTS, rng))
        self.terms: list[Term] = []
        self.log_volume = -math.inf
        self._log_volumes: list[float] = []
        self._literals = np.zeros((0, 1), np.int64)

    def new_part(self, term: Term) -> NewPart:
        """What `term` would add. Its literals overwrite the points, so a term of any width gets them all."""
        log_whole, chances = self.cubes.log_volume(term), self.cubes.chances(term)
        each = chances[self._literals]
        meeting = each.prod(axis=1) > _NEGLIGIBLE
        if not meeting.any():
            return NewPart(log_whole, 1.0, chances, None)
        rest = np.where(each[meeting] == 1, self.cubes.true, self._literals[meeting])
        inside = self.points.inside(self.cubes.exclusions(term))
        outside = inside & ~np.bitwise_or.reduce(self.points.inside_each(rest))
        return NewPart(log_whole, size(outside) / max(1, size(inside)), chances, outside)

    def add(self, term: Term) -> None:
        new_part = self.new_part(term)
        self.log_volume = float(np.logaddexp(self.log_volume, new_part.log_volume))
        count, width = self._literals.shape
        literals = np.full((count + 1, max(width, len(term))), self.cubes.true)
        literals[:count, :width] = self._literals
        literals[count, : len(term)] = term
        self._literals = literals
        self.terms.append(term)
        self._log_volumes.append(new_part.log_whole)

    def remove(self, term: Term) -> None:
        place = self.terms.index(term)
        del self.terms[place], self._log_volumes[place]
        self._literals = np.delete(self._literals, place, axis=0)[:, : max([1, *map(len, self.terms)])]
        lost = self.new_part(term).log_volume - self.log_volume
        if lost < -math.log(2):
            self.log_volume += math.log1p(-math.exp(lost))
        else:
            self.measure()  # Subtracting most of an estimate would leave mostly its error.

    def measure(self) -> None:
        """Estimate the volume afresh, largest term first. Errors add up as terms come and go."""
        terms = [term for _, term in sorted(zip(self._log_volumes, self.terms, strict=True), reverse=True)]
        self.terms, self._log_volumes, self._literals = [], [], self._literals[:0]
        self.log_volume = -math.inf
        for term in terms:
            self.add(term)
