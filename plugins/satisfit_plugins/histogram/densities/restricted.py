"""Any density, cut down to the rows that obey a rule.

Draws are exact, by rejection. The mass that the rule keeps is #P-hard to compute in general, so it is summed
where the rule's rows can be listed, and estimated from draws elsewhere. The framework's `Constrained` shares
the normaliser and the rejection loop, but only samples the rows that have unknown cells. This sums them.
"""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satisfit import MISSING, Floats, Rng, TooHardError, batches, row_keys
from satisfit.distributions.distribution import FEW_COMPLETIONS
from satisfit.distributions.normaliser import ALL_KEPT, Normaliser
from satisfit.engines.rejection import by_rejection, passing

from .blend import Points
from .cell_rule import CellRule
from .density import Cells, CellSampler, Density, log_sum, shares
from .tilted import Tilted

ERROR, _WORST_ERROR = 0.0012, 0.05
"""In nats: what is sought for a normaliser, far below any gain that chooses a form; and the worst of use."""
_MOST_DRAWN_CELLS, _MOST_LISTED = 1e8, 1 << 17
"""Each is a second or two of work."""
_MARGINAL_ERROR, _MARGINAL_CELLS = 0.005, 4e6
"""A row that has unknown cells needs an estimate of its own, so that is rougher."""
_PROBES = 32
"""If none of so many draws is valid, listing is tried before rejection."""


@dataclass(frozen=True)
class Restricted:
    """The `Density` `inner`, given that the rule holds."""

    inner: Density
    cell_rule: CellRule
    normaliser: Normaliser = ALL_KEPT

    @classmethod
    def normalised(cls, inner: Density, cell_rule: CellRule, rng: Rng) -> "Restricted":
        """Raises `TooHardError` if the rule keeps so little that the share would take too many draws."""
        restricted, unknown = cls(inner, cell_rule), cell_rule.grid.unknown()
        if not np.isnan(summed := restricted._summed(unknown[None])[0]):
            return cls(inner, cell_rule, Normaliser(math.exp(summed)))
        normaliser = restricted._kept(unknown, ERROR, _MOST_DRAWN_CELLS, rng)
        if normaliser.error > _WORST_ERROR:
            raise TooHardError("too few of the histogram's draws obey the rule")
        return cls(inner, cell_rule, normaliser)

    def _kept(self, given: Cells, error: float, work: float, rng: Rng) -> Normaliser:
        draw, holds = self.inner.sampler(given), self.cell_rule.holds
        return Normaliser.estimated(lambda count, rng: holds(draw(count, rng)), len(given), error, work, rng)

    @property
    def parameters(self) -> int:
        return self.inner.parameters

    @cached_property
    def _listed(self) -> tuple[Points, float] | None:
        """All the rule's rows, if they are few, and the log of their mass under `inner`."""
        grid = self.cell_rule.grid
        cells = self.cell_rule.completions(grid.unknown(), np.arange(len(grid.sizes)), _MOST_LISTED)
        if cells is None:
            return None
        logs = self.inner.log_mass(cells)
        return Points.of(cells, shares(logs)), float(log_sum(logs, axis=0))

    def _summed(self, cells: Cells) -> Floats:
        """The log mass under `inner` of each row's valid completions; NaN where they are too many."""
        if self._listed:
            return self._listed[0].log_mass(cells) + self._listed[1]
        lists = [self.cell_rule.completions(row, self.cell_rule.columns, FEW_COMPLETIONS) for row in cells]
        few = np.array([found is not None for found in lists])
        logs = np.full(len(cells), np.nan)
        if short := [found for found in lists if found is not None]:
            masses = np.split(self.inner.log_mass(np.vstack(short)), np.cumsum([len(each) for each in short]))
            logs[few] = [np.logaddexp.reduce(each) for each in masses[:-1]]
        return logs

    def _estimated(self, row: Cells) -> float:
        """As `_summed`, from draws. The seed is fixed, so that a row always gets the same score."""
        if (row == MISSING).all():
            return self.normaliser.log
        row = self.cell_rule.forced(row)
        if (mass := self.inner.log_mass(row[None])[0]) == -np.inf:
            return mass
        try:
            return mass + self._kept(row, _MARGINAL_ERROR, _MARGINAL_CELLS, np.random.default_rng(0)).log
        except TooHardError:
            return -math.inf

    def log_mass(self, cells: Cells) -> Floats:
        logs = np.full(len(cells), -np.inf)
        undecided = (cells[:, self.cell_rule.columns] == MISSING).any(axis=1)
        obeying = ~undecided & self.cell_rule.holds(cells)
        logs[obeying] = self.inner.log_mass(cells[obeying])
        if undecided.any():
            _, first, place = np.unique(row_keys(cells[undecided]), return_index=True, return_inverse=True)
            rows = cells[undecided][first]
            cuts = batches(len(rows), FEW_COMPLETIONS * rows.shape[1], 1 << 25)
            sums = np.concatenate([self._summed(rows[cut]) for cut in cuts])
            for row in np.flatnonzero(np.isnan(sums)):
                sums[row] = self._estimated(rows[row])
            logs[undecided] = sums[place]
        return logs - self.normaliser.log

    def sampler(self, given: Cells) -> CellSampler:
        if (given != MISSING).any() and self._listed:
            return self._listed[0].sampler(given)
        given = self.cell_rule.forced(given)
        inner = self.inner.sampler(given)
        if (given[self.cell_rule.columns] != MISSING).all():
            return inner
        hopeful = self.cell_rule.holds(inner(_PROBES, np.random.default_rng(0))).any()
        listing = None if hopeful else self._by_completion(given)
        return listing or by_rejection(passing(inner, self.cell_rule.holds), len(given))

    def _by_completion(self, given: Cells) -> CellSampler | None:
        """Choose among the listed ways to fill the rule's columns, then draw the other columns."""
        cells = self.cell_rule.completions(given, self.cell_rule.columns, _MOST_LISTED // 8)
        if cells is None:
            return None
        logs = self.inner.log_mass(cells)
        choose = Points.of(cells, shares(logs)).sampler(self.cell_rule.grid.unknown())

        def draw(count: int, rng: Rng) -> Cells:
            rows = choose(count, rng)
            if (rows == MISSING).any():
                _, first, place = np.unique(row_keys(rows), return_index=True, return_inverse=True)
                for number, row in enumerate(rows[first]):
                    rows[place == number] = self.inner.sampler(row)(int((place == number).sum()), rng)
            return rows

        return draw

    def to_json(self) -> dict[str, Any]:
        core = {"core": self.inner.cell_rule.rule.to_json()} if isinstance(self.inner, Tilted) else {}
        return {"form": "restricted", "inner": self.inner.to_json(), **asdict(self.normaliser), **core}
