"""How likely a repaired row is under the model: the prior of the noisy channel. A heuristic.

Later rows have dates and labels that the model has no place for, and summing those out is slow and noisy.
Only the candidates of one row are compared, so each gets the same stand-ins instead: its dates move back by
whole weeks, and its other strange cells come from one draw.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.conditions.cells import unknown
from satisfit.data.table import Table
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import Distribution
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing.candidates import BINS, cells_of
from satisfit.models.repairing.error_model import Mistake, step_of

MOST_PENALTY = 10.0
"""The most nats that a model's score counts against a candidate, as later rows have drifted from it."""
_MOST_PENALTY_IF_USUAL = 3.0
"""The same for one whose numbers are like those of the batch's other rows: between these quantiles."""
_USUAL = (0.02, 0.98)
_WEEK = {"day": 7, "second": 7 * 86_400}
_DRAWS = 200
"""Enough to tell the span of the model's dates."""


@dataclass
class Edit:
    """One candidate for one row. `width` is as in `Candidates`, and 0 for an edit that can be made."""

    cells: dict[str, Any]
    mistake: Mistake
    score: float
    width: float = 0.0


class Prior:
    def __init__(self, distribution: Distribution, batch: Batch) -> None:
        self._distribution, self._batch = distribution, batch
        advancing = [column for column in distribution.schema.modelled if column.name in batch.advancing]
        self._dates = [column for column in advancing if column.unit in _WEEK]
        self._ignored = {column.name for column in advancing if column.unit not in _WEEK}
        """Counters, whose cells make no difference to a score."""

    def add_to(self, edits: Mapping[int, list[Edit]], table: Table) -> None:
        """Add its score to the edits of these rows of `table`."""
        rows = np.array([row for row, own in edits.items() for _ in own])
        edited = table[rows]
        for at, edit in enumerate(edit for own in edits.values() for edit in own):
            for name, cell in edit.cells.items():
                cells_of(edited, name)[at] = cell
        logs, start = self._log_density(edited, self._weeks_back(table[rows])), 0
        for row, own in edits.items():
            scores, start = logs[start : start + len(own)], start + len(own)
            if np.isfinite(best := scores.max()):
                for edit, score in zip(own, scores - best, strict=True):
                    most = _MOST_PENALTY_IF_USUAL if self._is_usual(edit) else MOST_PENALTY
                    edit.score += max(score, -most) + self._log_bin(row, edit)

    @cached_property
    def _draws(self) -> Table:
        return self._distribution.sampler()(_DRAWS, np.random.default_rng(0))

    def _log_density(self, edited: Table, weeks: Floats) -> Floats:
        """Up to a term that is the same for all the edits of a row."""
        rows, found = self._batch.as_modelled(edited), self._distribution
        for column in self._dates:
            rows.cells(column.name)[:] -= weeks * _WEEK[column.unit]
        for name in rows.schema.places:
            rows.cells(name)[unknown([name], rows) | (name in self._ignored)] = self._draws.cells(name)[0]
        if isinstance(found, Constrained):
            # The laws have been checked, and the windows are not asked of these rows.
            return found.inner.log_prob(found.recoding.reduce(rows))
        return found.log_prob(rows)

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

    def _is_usual(self, edit: Edit) -> bool:
        usual = self._usual
        return not edit.width and all(
            name in usual and usual[name][0] <= cell <= usual[name][1] for name, cell in edit.cells.items()
        )

    @cached_property
    def _usual(self) -> dict[str, Floats]:
        table = self._batch.table
        numbers = {column.name: table.cells(column.name) for column in table.schema.numeric}
        known = {name: cells[np.isfinite(cells)] for name, cells in numbers.items()}
        return {name: np.quantile(cells, _USUAL) for name, cells in known.items() if len(cells)}

    def _log_bin(self, row: int, edit: Edit) -> float:
        """A bin holds its width in numbers, each of which could have become any that is as far off."""
        (name, cell), *_ = edit.cells.items()
        if not edit.width or name in self._ignored:
            return 0.0
        step, wrong = step_of(self._batch.table.schema.column(name)), self._batch.table.cells(name)[row]
        span = max(2 * abs(wrong - cell), step) if np.isfinite(wrong) else step
        return math.log(BINS * edit.width / span)
