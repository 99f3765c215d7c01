"""Choosing among candidates by Bayes' rule: the model's score of the edited row, less the mistake's cost."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Ints, batches
from satisfit.base.text import show
from satisfit.conditions import columns_of
from satisfit.conditions.evaluation import FALSE, TRUE
from satisfit.data.table import MISSING
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing import error_model
from satisfit.models.repairing.candidates import BINS, Candidates, Neighbours, cells_of, computes, edited
from satisfit.models.repairing.error_model import Mistake
from satisfit.models.repairing.laws import Law, laws_of
from satisfit.models.repairing.prior import MOST_PENALTY, Edit, Prior
from satisfit.rules.parts import Progress

_DOUBT = 0.2
"""The most probability that its rivals may have for an edit to be made: one in five is then a new error."""
_DOUBT_OF_A_GUESS = 0.01
"""The same for a cell that gives no hint, as a model is too sure of itself on later rows."""
_ANOTHER_MISTAKE = 8.0
"""The nats that an edit pays for each fault that it leaves to another."""
_ROWS_AT_ONCE = 500
"""Each has up to some hundreds of candidates, which are held together."""


class Repairer:
    """Repairs a copy of a batch's table, law by law. A cell that its column cannot hold starts as unknown."""

    def __init__(self, batch: Batch, bad: Ints) -> None:
        self.batch, table = batch, batch.table
        self.table = replace(table.copy(), texts={name: cells.copy() for name, cells in table.texts.items()})
        self.changes: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
        """By row and column, the new text and the reason."""
        self.left: dict[int, str] = {}
        """By row, why it was left alone."""
        for breach in batch.unfit_cells:
            (name,) = breach.columns
            self.table.cells(name)[breach.rows] = np.nan if table.schema.column(name).numeric else MISSING
        self.laws = laws_of(batch, self.table, bad)
        self._conditions = [law.condition for law in self.laws if law.condition is not None]
        self._computed = {name for law in self._conditions for name in columns_of(law) if computes(law, name)}
        # A rule that is uniform on its rows has no preference among them.
        found = batch.model and batch.model.distribution
        self._prior = Prior(found, batch) if found and found is not found.rule else None
        self._first_rows = cache(lambda name: _first_rows(table.cells(name)))

    def run(self, progress: Progress) -> None:
        """Afterwards each bad row obeys all the laws, or is among those `left`."""
        for law in self.laws:
            rows = np.setdiff1d(law.rows, list(self.left))
            rows = rows[law.truths(self.table[rows]) == FALSE] if len(rows) else rows
            neighbours = Neighbours(self.batch, self.table, self._conditions, rows)
            for part in batches(len(rows), 1, _ROWS_AT_ONCE):
                progress(f"mending row {part.start + 1:,} of the {len(rows):,} that break: {law.words}")
                edits = self._edits(law, rows[part], neighbours)
                contested = {
                    row: own for row, own in edits.items() if own[1:] and not all(edit.width for edit in own)
                }
                if contested and self._prior:
                    self._prior.add_to(contested, self.table)
                for row in rows[part].tolist():
                    self._choose(row, edits.get(row, []), law)

    def _edits(self, law: Law, rows: Ints, neighbours: Neighbours) -> dict[int, list[Edit]]:
        """Those that make the law true, and are not so unlikely that no prior could save them."""
        found: dict[int, dict[object, Edit]] = defaultdict(dict)
        own = self.table[rows]
        broken = np.array([each.truths(own) == FALSE for each in self.laws])
        for name in (name for name in law.columns if name in self.batch.cells):
            for offer in neighbours.changing(name, rows):
                faults = self._faults_left(law, offer, broken[:, np.searchsorted(rows, offer.rows)])
                for at in np.flatnonzero(faults >= 0).tolist():
                    row, cells = int(offer.rows[at]), {own: new[at] for own, new in offer.cells.items()}
                    width = 0.0 if offer.widths is None else offer.widths[at]
                    mistake = self._any_number(row, name) if width else self._mistake(row, cells)
                    edit = Edit(cells, mistake, -mistake.cost - _ANOTHER_MISTAKE * faults[at], width)
                    found[row][(name, at) if width else frozenset(cells.items())] = edit
        least = {
            row: max(edit.score for edit in own.values()) - 2 * MOST_PENALTY for row, own in found.items()
        }
        return {row: [edit for edit in own.values() if edit.score > least[row]] for row, own in found.items()}

    def _faults_left(self, law: Law, offer: Candidates, broken: Bools) -> Ints:
        """How many laws each mended row still breaks, all elsewhere in the row; -1 if it will not do.

        It has to make the law true, not merely undecided as a blank or an unlisted key would.
        """
        left = np.full(len(offer.rows), -1)
        if not len(offer.rows):
            return left
        trial = edited(self.table, offer.rows, offer.cells)
        if not len(alive := np.flatnonzero(law.truths(trial) == TRUE)):
            return left
        trial, broken = trial[alive], broken[:, alive]
        reads = np.array([not offer.cells.keys().isdisjoint(each.columns) for each in self.laws])
        still = broken.copy()
        for at in np.flatnonzero(reads):
            still[at] = self.laws[at].truths(trial) == FALSE
        near = reads[:, None] | (self._reads @ (self._reads.T @ (broken & ~still)) > 0)
        left[alive] = np.where((still & near).any(axis=0), -1, still.sum(axis=0))
        return left

    @cached_property
    def _reads(self) -> NDArray[np.float32]:
        """For each law, 1 in the columns that it reads."""
        return np.array([[name in law.columns for name in self.batch.cells] for law in self.laws], np.float32)

    def _any_number(self, row: int, name: str) -> Mistake:
        """That the right number lies in one of the bins."""
        readable = np.isfinite(self.table.cells(name)[row])
        cost = error_model.ANY_VALUE if readable else error_model.unreadable(self.batch.text(row, name))
        return Mistake(cost + math.log(BINS), "")

    def _mistake(self, row: int, cells: dict[str, Any]) -> Mistake:
        if len(cells) > 1:
            one, other = map(self.batch.sheet.names.index, cells)
            return error_model.of_swap(abs(one - other))
        ((name, new),) = cells.items()
        column, old = self.table.schema.column(name), self.table.cells(name)[row]
        text, computed = self.batch.text(row, name), name in self._computed
        if column.numeric:
            return error_model.of_number(text, old, new, column, computed)
        if column.values and column.kind != "boolean":
            was = column.number(text) if old == MISSING else column.values[old]
            return error_model.of_number(text, was, column.values[new], column, computed)
        return error_model.of_label(text, column.levels[new], column, computed, old != MISSING)

    def _choose(self, row: int, edits: Sequence[Edit], law: Law) -> None:
        ranked = sorted((edit for edit in edits if not edit.width), key=lambda edit: -edit.score)
        vague = np.logaddexp.reduce([-np.inf, *(edit.score for edit in edits if edit.width)])
        if not ranked or ranked[0].score < vague:
            self.left[row] = f"no small change is known to mend it: {law.words}"
            return
        best, total = ranked[0], np.logaddexp.reduce([edit.score for edit in edits])
        if 1 - math.exp(best.score - total) > (_DOUBT_OF_A_GUESS if best.mistake.guess else _DOUBT):
            rival = self._in_words(row, ranked[1]) if ranked[1:] and ranked[1].score > vague else None
            either = f"{self._in_words(row, best)}, or {rival or 'some other number'}"
            self.left[row] = f"two changes are about as likely: {either}"
            return
        for name, text in self._texts(row, best).items():
            cells_of(self.table, name)[row] = best.cells[name]
            self.changes[row][name] = text, f"{best.mistake.words}: {law.words}"

    def _texts(self, row: int, edit: Edit) -> dict[str, str]:
        """The new cells, spelt as the batch spells them."""
        if len(edit.cells) > 1:
            one, other = edit.cells
            return {one: self.batch.text(row, other), other: self.batch.text(row, one)}
        ((name, cell),) = edit.cells.items()
        column = self.table.schema.column(name)
        if (same := self._first_rows(name).get(cell)) is not None:
            return {name: self.batch.text(same, name)}
        return {name: column.spell(cell) if column.numeric else column.levels[cell] or column.blank}

    def _in_words(self, row: int, edit: Edit) -> str:
        return " and ".join(f"{show(text)} in {show(name)}" for name, text in self._texts(row, edit).items())


def _first_rows(cells: NDArray[Any]) -> dict[Any, int]:
    """The first row that holds each code or number."""
    values, rows = np.unique(cells, return_index=True)
    return dict(zip(values.tolist(), rows.tolist(), strict=True))
