"""Weighing the mendings of a row by what the model makes of each."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.data.table import Table
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing.mendings import STRETCHES, cells_of
from satisfit.models.repairing.scoring import Scorer
from satisfit.models.repairing.slips import Slip, step_of

_MOST_DOUBT, _DOUBT_OF_USUAL = 10.0, 3.0
"""The most nats that a model's score counts against a mending, as later rows have drifted from it; and
against one whose numbers are like those of the batch's other rows."""


@dataclass
class Option:
    """One mending of one row. `width` is as in `Mendings`, and 0 for a mending that can be made."""

    cells: dict[str, Any]
    slip: Slip
    score: float
    width: float = 0.0


class Weigher:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def weigh(self, options: dict[int, list[Option]], table: Table) -> None:
        """Add the model's score of each mended row of `table`, where that could decide anything."""
        contested = {}
        for row, own in options.items():
            best = max(option.score for option in own)
            own[:] = [option for option in own if option.score > best - 2 * _MOST_DOUBT]
            if len(own) > 1 and not all(option.width for option in own):
                contested[row] = own
        if not contested or not self._scorer:
            return
        rows = np.array([row for row, own in contested.items() for _ in own])
        mended = table[rows]
        for at, option in enumerate(option for own in contested.values() for option in own):
            for name, cell in option.cells.items():
                cells_of(mended, name)[at] = cell
        logs, start = self._scorer(mended, table[rows]), 0
        for row, own in contested.items():
            scores, start = logs[start : start + len(own)], start + len(own)
            if np.isfinite(best := scores.max()):
                for option, score in zip(own, scores - best, strict=True):
                    doubt = _DOUBT_OF_USUAL if self._is_usual(option) else _MOST_DOUBT
                    option.score += max(score, -doubt) + self._log_stretch(row, option, self._scorer.blind)

    @cached_property
    def _scorer(self) -> Scorer | None:
        """A rule that is uniform on its rows has no preference among them."""
        found = self._batch.model and self._batch.model.distribution
        return Scorer(found, self._batch) if found and found is not found.rule else None

    def _is_usual(self, option: Option) -> bool:
        usual = self._usual
        return not option.width and all(
            name in usual and usual[name][0] <= cell <= usual[name][1] for name, cell in option.cells.items()
        )

    @cached_property
    def _usual(self) -> dict[str, Floats]:
        table = self._batch.table
        numbers = {column.name: table.cells(column.name) for column in table.schema.numeric}
        known = {name: cells[np.isfinite(cells)] for name, cells in numbers.items()}
        return {name: np.quantile(cells, [0.02, 0.98]) for name, cells in known.items() if len(cells)}

    def _log_stretch(self, row: int, option: Option, blind: set[str]) -> float:
        """A stretch holds its width in numbers, each of which could have become any that is as far off."""
        (name, cell), *_ = option.cells.items()
        if not option.width or name in blind:
            return 0.0
        step, wrong = step_of(self._batch.table.schema.column(name)), self._batch.table.cells(name)[row]
        span = max(2 * abs(wrong - cell), step) if np.isfinite(wrong) else step
        return math.log(STRETCHES * option.width / span)
