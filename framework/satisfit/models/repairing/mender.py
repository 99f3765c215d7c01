"""Choosing among mendings by Bayes' rule: the model's score of the mended row, less the cost of the slip."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Ints, batches
from satisfit.conditions import AllOf, columns_of, holds, is_batch_rule
from satisfit.conditions.evaluation import FALSE, TRUE, Truths, truths
from satisfit.conditions.nodes import Fixes, Unique
from satisfit.data.table import MISSING, Table
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing import slips
from satisfit.models.repairing.mendings import STRETCHES, Mendings, cells_of, computes, mendings
from satisfit.models.repairing.siblings import majority_lookup
from satisfit.models.repairing.slips import Slip
from satisfit.models.repairing.weighing import Option, Weigher
from satisfit.tables.spelling import show

SURE = 0.8
"""The least share of the probability that a mending needs. Below it, one in five would be a new error."""
_SURE_OF_A_GUESS = 0.99
"""The same for a cell that gives no hint, as a model is too sure of itself on later rows."""
_ANOTHER_SLIP = 8.0
"""The nats that a mending pays for each fault that it leaves to another."""
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Law:
    """Something that a row must obey, and that can be judged of it alone."""

    words: str
    columns: tuple[str, ...]
    truths: Callable[[Table], Truths]
    rows: Ints | None = None
    """The only rows of which it is said, where it is about their unfit cells."""


class Mender:
    """Mends a copy of a batch's table, law by law. A cell that its column cannot hold starts as unknown."""

    def __init__(self, batch: Batch, bad: Ints) -> None:
        self.batch, self._bad, table = batch, bad, batch.table
        texts = {name: cells.copy() for name, cells in table.texts.items()}
        self.table = replace(table, codes=table.codes.copy(), numbers=table.numbers.copy(), texts=texts)
        self.edits: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
        """By row and column, the new text and the reason."""
        self.doubts: dict[int, str] = {}
        """By row, why it was left alone."""
        self._weigher = Weigher(batch)
        self.laws = []
        for breach in batch.unfit_cells:
            (name,) = breach.columns
            self.table.cells(name)[breach.rows] = np.nan if table.schema.column(name).numeric else MISSING
            self.laws.append(Law(breach.rule, breach.columns, partial(_is_known, name), breach.rows))
        alone = [rule.constraint.condition for rule in batch.rules if rule.is_law]
        sound = holds(AllOf(tuple(law for law in alone if not is_batch_rule(law))), table)
        for breach in batch.unfit_cells:
            sound[breach.rows] = False
        conditions = [
            (rule.words, majority_lookup(law, self.table, bad, sound) if isinstance(law, Fixes) else law)
            for rule in batch.rules
            if rule.is_law and not isinstance(law := rule.constraint.condition, Unique)
        ]
        for words, law in sorted(conditions, key=lambda pair: len(columns_of(pair[1]))):
            self.laws.append(Law(words, columns_of(law), partial(truths, law)))
        if batch.model and not batch.stated:
            accepts = batch.model.distribution.accepts
            judge = lambda rows: accepts(batch.as_modelled(rows)) * np.int8(TRUE)  # noqa: E731
            self.laws.append(Law("the model's rule", tuple(table.schema.places), judge))
        self._conditions = [law for _, law in conditions]
        self._computed = {name for law in self._conditions for name in columns_of(law) if computes(law, name)}

    def mend(self) -> None:
        """Afterwards each bad row obeys all the laws, or is among the `doubts`."""
        for law in self.laws:
            rows = np.setdiff1d(self._bad if law.rows is None else law.rows, list(self.doubts))
            rows = rows[law.truths(self.table[rows]) == FALSE] if len(rows) else rows
            for part in batches(len(rows), 1, _ROWS_AT_ONCE):
                options = self._options(law, rows[part])
                self._weigher.weigh(options, self.table)
                for row in rows[part].tolist():
                    self._choose(row, options.get(row, []), law)

    def _options(self, law: Law, rows: Ints) -> dict[int, list[Option]]:
        found: dict[int, dict[object, Option]] = defaultdict(dict)
        own = self.table[rows]
        broken = np.array([each.truths(own) == FALSE for each in self.laws])
        for name in (name for name in law.columns if name in self.batch.cells):
            for offer in mendings(self.batch, self.table, rows, name, self._conditions):
                left = self._faults_left(law, offer, broken[:, np.searchsorted(rows, offer.rows)])
                for at in np.flatnonzero(left >= 0).tolist():
                    row, cells = int(offer.rows[at]), {own: new[at] for own, new in offer.cells.items()}
                    if offer.widths is None:
                        same, slip, width = frozenset(cells.items()), self._slip(row, cells), 0.0
                    else:
                        readable = np.isfinite(self.table.cells(name)[row])
                        cost = slips.ANY_VALUE if readable else slips.unreadable(self.batch.text(row, name))
                        slip = Slip(cost + math.log(STRETCHES), "")
                        same, width = frozenset([(name, f"stretch {at}")]), offer.widths[at]
                    found[row][same] = Option(cells, slip, -slip.cost - _ANOTHER_SLIP * left[at], width)
        return {row: list(own.values()) for row, own in found.items()}

    def _faults_left(self, law: Law, offer: Mendings, broken: Bools) -> Ints:
        """How many laws each mended row still breaks, all elsewhere in the row; -1 if it will not do.

        It has to make the law true, not merely undecided as a blank or an unlisted key would.
        """
        left = np.full(len(offer.rows), -1)
        if not len(offer.rows):
            return left
        trial = _changed(self.table, offer.rows, offer.cells)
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

    def _slip(self, row: int, cells: dict[str, Any]) -> Slip:
        if len(cells) > 1:
            one, other = map(self.batch.sheet.names.index, cells)
            return slips.swap_slip(abs(one - other))
        ((name, new),) = cells.items()
        column, old, computed = (
            self.table.schema.column(name),
            self.table.cells(name)[row],
            name in self._computed,
        )
        text = self.batch.text(row, name)
        if column.numeric:
            return slips.number_slip(text, old, new, column, computed)
        if column.values and column.kind != "boolean":
            was = column.number(text) if old == MISSING else column.values[old]
            return slips.number_slip(text, was, column.values[new], column, computed)
        return slips.label_slip(text, column.levels[new], column, computed, old != MISSING)

    def _choose(self, row: int, options: Sequence[Option], law: Law) -> None:
        ranked = sorted((option for option in options if not option.width), key=lambda option: -option.score)
        vague = np.logaddexp.reduce([-np.inf, *(option.score for option in options if option.width)])
        sure = _SURE_OF_A_GUESS if ranked and ranked[0].slip.guess else SURE
        if not ranked or ranked[0].score < vague:
            self.doubts[row] = f"no small change is known to mend it: {law.words}"
        elif ranked[0].score - np.logaddexp.reduce([option.score for option in options]) < math.log(sure):
            rival = ranked[1] if len(ranked) > 1 and ranked[1].score > vague else None
            either = (
                self._in_words(row, ranked[0]),
                self._in_words(row, rival) if rival else "some other number",
            )
            self.doubts[row] = f"two mendings are about as likely: {', or '.join(either)}"
        else:
            for name, text in self._texts(row, ranked[0]).items():
                cells_of(self.table, name)[row] = ranked[0].cells[name]
                self.edits[row][name] = text, f"{ranked[0].slip.words}: {law.words}"

    def _texts(self, row: int, option: Option) -> dict[str, str]:
        """The new cells, spelt as the batch spells them."""
        if len(option.cells) > 1:
            one, other = option.cells
            return {one: self.batch.text(row, other), other: self.batch.text(row, one)}
        ((name, cell),) = option.cells.items()
        column = self.table.schema.column(name)
        if (same := self.batch.table.cells(name) == cell).any():
            return {name: self.batch.text(int(same.argmax()), name)}
        return {name: column.spell(cell) if column.numeric else column.levels[cell] or column.blank}

    def _in_words(self, row: int, option: Option) -> str:
        return " and ".join(
            f"{show(text)} in {show(name)}" for name, text in self._texts(row, option).items()
        )


def _is_known(name: str, table: Table) -> Truths:
    cells = table.cells(name)
    known = ~np.isnan(cells) if table.schema.column(name).numeric else cells != MISSING
    return known * np.int8(TRUE)


def _changed(table: Table, rows: Ints, cells: dict[str, NDArray[Any]]) -> Table:
    trial = table[rows]
    for name, new in cells.items():
        cells_of(trial, name)[:] = new
    return trial
