"""A model's score of rows that it has no place for, as they come later or hold new labels. A heuristic.

Summing such cells out is slow and noisy. Only the mendings of one row are compared, so each gets the same
stand-ins instead: its dates move back by whole weeks, and its other strange cells come from one draw.
"""

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.data.table import MISSING, Table
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import Distribution
from satisfit.models.checking.batch import Batch

_WEEK = {"day": 7, "second": 7 * 86_400}
_DRAWS = 200


class Scorer:
    def __init__(self, distribution: Distribution, batch: Batch) -> None:
        self._distribution, self._batch = distribution, batch
        self._draws = distribution.sampler()(_DRAWS, np.random.default_rng(0))
        advancing = [column for column in distribution.schema.modelled if column.name in batch.advancing]
        self._dates = [column for column in advancing if column.unit in _WEEK]
        self.blind = {column.name for column in advancing if column.unit not in _WEEK}
        """The columns whose cells make no difference to a score."""

    def __call__(self, mended: Table, original: Table) -> Floats:
        """The log density of each mended row, up to a term that depends on its `original` alone."""
        rows, weeks = self._batch.as_modelled(mended), self._weeks_back(original)
        for column in self._dates:
            rows.cells(column.name)[:] -= weeks * _WEEK[column.unit]
        for column in rows.schema.modelled:
            cells = rows.cells(column.name)
            unknown = np.isnan(cells) if column.numeric else cells == MISSING
            cells[unknown | (column.name in self.blind)] = self._draws.cells(column.name)[0]
        found = self._distribution
        # The laws have been checked, and the windows are not asked of these rows.
        return (
            found.inner.log_prob(found.recoding.reduce(rows))
            if isinstance(found, Constrained)
            else found.log_prob(rows)
        )

    def _weeks_back(self, rows: Table) -> Floats:
        """Whole years of 52 weeks if the model has seen that season, and else the fewest weeks."""
        weeks = np.full(len(rows), np.nan)
        for column in self._dates:
            seen, own = (table.cells(column.name) / _WEEK[column.unit] for table in (self._draws, rows))
            if len(seen := seen[np.isfinite(seen)]):
                with np.errstate(invalid="ignore"):
                    fewest = np.ceil(own - own.clip(seen.min(), seen.max()))
                    years = 52 * np.ceil(fewest / 52)
                    back = np.where(own - years >= seen.min(), years, fewest)
                weeks = np.where(np.isfinite(weeks), weeks, back)
        return np.where(np.isfinite(weeks), weeks, 0)
