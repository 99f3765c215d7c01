"""Turn a rough term into the best one near it, a literal at a time."""

import math

import numpy as np

from satisfit import Floats
from satisfit_plugins.dnf.learning.cover import Addition
from satisfit_plugins.dnf.learning.criteria import Criterion
from satisfit_plugins.dnf.learning.cubes import Term
from satisfit_plugins.dnf.learning.evidence import excess_evidence
from satisfit_plugins.dnf.learning.rowsets import members, size, sizes

_RELAXATIONS_TRIED = 3
"""A budget: each takes an estimate of a volume."""
_FEWEST_ROWS = 2
_SPLIT_SHARE = 64
"""Only a term with at least one row in this many is worth looking ahead in."""
_PAIR_ROWS, _PAIRS = 64, 1 << 16
"""Budgets of rows and of pairs of bits, for looking ahead."""


class Polisher:
    """Narrows a term while its criterion prefers that, and else widens it."""

    def __init__(self, criterion: Criterion) -> None:
        self.criterion, self.cover, self.cubes = criterion, criterion.cover, criterion.cover.cubes

    def polish(self, term: Term) -> Addition:
        """Step from `term` until no step helps, or one would lead back."""
        seen = set()
        while True:
            addition = self.cover.addition(term)
            seen.add(term)
            if size(addition.new_rows) < _FEWEST_ROWS:
                return addition
            step = self._narrower(addition)
            if step is None:
                step = self._wider(addition)
            if step is None or step in seen:
                return addition
            term = step

    def _narrower(self, addition: Addition) -> Term | None:
        """The term with its best further literal, and with any that all its rows share."""
        cover, chances = self.cover, addition.new_part.chances
        counts = new_counts = cover.table.tally(addition.rows)
        if size(addition.new_rows) < counts[-1]:
            new_counts = cover.table.tally(addition.new_rows)
        free = (chances > 0) & (chances < 1) & (new_counts > 0)
        bias = excess_evidence(counts, counts[-1], chances) * free
        shares, points = self._shares_of_new_part(addition)

        best = None
        if self.criterion.demands_purity:
            # The random points are a sample too, so they blunt the evidence of the new rows.
            new_bias = excess_evidence(new_counts, new_counts[-1], shares) / (1 + new_counts[-1] / points)
            either = np.maximum(bias, new_bias * free)
            if either.max() > self.criterion.significant:
                best = int(either.argmax())
        if best is None:
            evidence = self.criterion.evidence(new_counts, addition.log_volume + np.log(shares))
            width = len(addition.term)
            rise = evidence - evidence[-1] - self._extra_cost(width, width + 1)
            best = int(np.where(free, rise, -np.inf).argmax())
            if not free[best] or rise[best] <= 0:
                return self._split(addition) if self.criterion.demands_purity else None
        unanimous = np.flatnonzero((counts == counts[-1]) & (bias > self.criterion.significant))
        return self.cubes.term([*addition.term, best, *unanimous.tolist()])

    def _split(self, addition: Addition) -> Term | None:
        """Look one literal ahead. Columns that move together bias nothing until one of them is fixed."""
        if size(addition.rows) < max(2 * self.criterion.significant, self.cover.total / _SPLIT_SHARE):
            return None
        table, chances = self.cover.table, addition.new_part.chances[1::2]
        bits = np.flatnonzero((chances > 0) & (chances < 1))
        if len(bits) < 2:
            return None
        rows = table.rows[members(addition.rows)[:_PAIR_ROWS]][:, bits]
        centred = rows - chances[bits].astype(np.float32)
        first = slice(max(1, _PAIRS // len(bits)))
        links = np.abs(centred[:, first].T @ centred)
        groups = self.cubes.space.group_of[bits]
        columns = np.where(groups < 0, -1 - bits, groups)
        links[columns[first, None] == columns] = 0
        place = int(links.max(axis=1).argmax())
        literal = int(2 * bits[place] + rows[0, place])
        half = self.cubes.term([*addition.term, literal])
        inside = table.tally(addition.rows & table.literals[literal])
        bias = excess_evidence(inside, inside[-1], self.cubes.chances(half))
        if bias.max() > 2 * self.criterion.significant:
            return self.cubes.term([*half, int(bias.argmax())])
        return None

    def _shares_of_new_part(self, addition: Addition) -> tuple[Floats, float]:
        """The share of the added volume on which each literal holds, and the number of points behind it."""
        if addition.new_part.points is None:
            return np.maximum(addition.new_part.chances, 1e-12), math.inf
        points = self.cover.union.points.tally(addition.new_part.points)
        shares = (points + addition.new_part.chances) / (points[-1] + 1)
        return np.maximum(shares, 1e-12), float(points[-1] + 1)

    def _wider(self, addition: Addition) -> Term | None:
        """The term with one literal relaxed, if that raises the evidence and keeps it pure where asked."""
        cover, term = self.cover, addition.term
        if not term:
            return None
        places, others, ratios = self.cubes.relaxations(term)
        beyond = cover.table.inside_all_but_one(term)[places] & cover.table.literals[others]
        counts, new_counts = sizes(beyond), sizes(beyond & cover.uncovered)
        rows, new_rows = size(addition.rows), size(addition.new_rows)

        # Guess each relaxation's volume from the rows that other terms hold there; measure only the best.
        held = counts - new_counts
        shares = np.maximum(1 - (held + 2 * np.sqrt(held)) / (rows * ratios), 1e-3)
        log_volumes = np.logaddexp(addition.log_volume, addition.new_part.log_whole + np.log(ratios * shares))
        now = float(self.criterion.evidence(new_rows, addition.log_volume))
        guesses = self.criterion.evidence(new_rows + new_counts, log_volumes) - now
        guesses -= self._extra_cost(len(term), len(term) - 1)
        if self.criterion.demands_purity:
            guesses[excess_evidence(rows, rows + counts, 1 / (1 + ratios)) > self.criterion.significant] = 0

        for move in np.argsort(-guesses, kind="stable")[:_RELAXATIONS_TRIED]:
            if guesses[move] <= 0:
                break
            wider, part = self.cubes.relaxed(term, int(places[move]), int(others[move]))
            extra = cover.addition(part)
            log_volume = np.logaddexp(addition.log_volume, extra.log_volume)
            rise = self.criterion.evidence(new_rows + new_counts[move], log_volume) - now
            if rise > self._extra_cost(len(term), len(wider)) and not (
                self.criterion.demands_purity and self._thinner(extra, addition, float(log_volume))
            ):
                return wider
        return None

    def _thinner(self, extra: Addition, addition: Addition, log_volume: float) -> bool:
        """Whether the new rows are significantly thinner in `extra` than in `addition`."""
        rows, share = size(addition.new_rows), math.exp(addition.log_volume - log_volume)
        points = math.inf if addition.new_part.points is None else size(addition.new_part.points) + 1
        evidence = excess_evidence(rows, rows + size(extra.new_rows), share) / (1 + rows / points)
        return bool(evidence > self.criterion.significant)

    def _extra_cost(self, width: int, new_width: int) -> float:
        return self.cubes.cost(min(new_width, self.cubes.space.n)) - self.cubes.cost(width)
