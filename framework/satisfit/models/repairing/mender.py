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
from satisfit.conditions import holds, is_batch_rule
from satisfit.conditions.evaluation import FALSE, TRUE, Truths, truths
from satisfit.data.table import MISSING, Table
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing import slips
from satisfit.models.repairing.mendings import Mendings, cells_of, computes, mendings
from satisfit.models.repairing.slips import Slip
from satisfit.tables.spelling import show

SURE = 0.8
"""The least share of the probability that a mending needs. Below it, one in five would be a new error."""
_ANOTHER_SLIP = 8.0
"""The nats that a mending pays for each fault that it leaves to another."""
_MOST_DOUBT = 10.0
"""A model's scores of later rows are rough, so they count against a mending by no more nats than this."""
_ROWS_AT_ONCE, _MOST_SCORED = 500, 64


@dataclass(frozen=True)
class Law:
    """Something that a row must obey, and that can be judged of it alone."""

    words: str
    columns: tuple[str, ...]
    truths: Callable[[Table], Truths]


@dataclass
class Option:
    """One mending of one row. It is `vague`, a NaN, where no rule tells the right number."""

    cells: dict[str, Any]
    slip: Slip
    score: float

    @property
    def vague(self) -> bool:
        return any(cell != cell for cell in self.cells.values())


class Mender:
    """Mends a copy of a batch's table, law by law. A cell that its column cannot hold starts as unknown."""

    def __init__(self, batch: Batch) -> None:
        self.batch, table = batch, batch.table
        texts = {name: cells.copy() for name, cells in table.texts.items()}
        self.table = replace(table, codes=table.codes.copy(), numbers=table.numbers.copy(), texts=texts)
        self.edits: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
        """By row and column, the new text and the reason."""
        self.doubts: dict[int, str] = {}
        """By row, why it was left alone."""
        self.laws = []
        for breach in batch.unfit_cells:
            (name,) = breach.columns
            self.table.cells(name)[breach.rows] = np.nan if table.schema.column(name).numeric else MISSING
            self.laws.append(Law(breach.rule, breach.columns, partial(_is_known, name)))
        stated = [
            rule for rule in batch.rules if rule.is_law and not is_batch_rule(rule.constraint.condition)
        ]
        for rule in sorted(stated, key=lambda rule: len(rule.columns)):
            self.laws.append(Law(rule.words, rule.columns, partial(truths, rule.constraint.condition)))
        if batch.model and not batch.stated:
            accepts = batch.model.distribution.accepts
            judge = lambda rows: accepts(batch.as_modelled(rows)) * np.int8(TRUE)  # noqa: E731
            self.laws.append(Law("the model's rule", tuple(table.schema.places), judge))
        self._computed = {
            name for rule in stated for name in rule.columns if computes(rule.constraint.condition, name)
        }

    def mend(self, bad: Ints) -> None:
        """Afterwards each of these rows obeys all the laws, or is among the `doubts`."""
        for law in self.laws:
            rows = np.setdiff1d(bad, list(self.doubts))
            rows = rows[law.truths(self.table[rows]) == FALSE] if len(rows) else rows
            for part in batches(len(rows), 1, _ROWS_AT_ONCE):
                options = self._options(law, rows[part])
                self._weigh(options)
                for row in rows[part].tolist():
                    self._choose(row, options.get(row, []), law)

    def _options(self, law: Law, rows: Ints) -> dict[int, list[Option]]:
        found: dict[int, dict[frozenset[tuple[str, str]], Option]] = defaultdict(dict)
        broken = np.array([each.truths(self.table[rows]) == FALSE for each in self.laws])
        for name in (name for name in law.columns if name in self.batch.cells):
            for offer in mendings(self.batch, self.table, rows, name):
                left = self._faults_left(law, offer, broken[:, np.searchsorted(rows, offer.rows)])
                for at in np.flatnonzero(left >= 0).tolist():
                    row, cells = int(offer.rows[at]), {own: new[at] for own, new in offer.cells.items()}
                    slip = self._slip(row, cells)
                    same = frozenset((own, repr(cell)) for own, cell in cells.items())
                    found[row][same] = Option(cells, slip, -slip.cost - _ANOTHER_SLIP * left[at])
        ranked = {row: sorted(own.values(), key=lambda option: -option.score) for row, own in found.items()}
        for options in ranked.values():
            # Those that are too many to score still count against the others.
            if len(options) > _MOST_SCORED:
                rest = np.logaddexp.reduce([option.score for option in options[_MOST_SCORED - 1 :]])
                options[_MOST_SCORED - 1 :] = [replace(options[_MOST_SCORED - 1], score=float(rest))]
        return ranked

    def _faults_left(self, law: Law, offer: Mendings, broken: Bools) -> Ints:
        """How many laws each mended row still breaks, all elsewhere in the row; -1 if it will not do.

        It has to make the law true, not merely undecided as a blank or an unlisted key would.
        """
        left = np.full(len(offer.rows), -1)
        if not len(offer.rows):
            return left
        trial = _changed(self.table, offer.rows, offer.cells)
        (first, *others) = offer.cells.values()
        vague = np.isnan(first) if not others and first.dtype.kind == "f" else np.zeros(len(first), bool)
        alive = np.flatnonzero(vague | (law.truths(trial) == TRUE))
        if not len(alive):
            return left
        trial, broken, vague = trial[alive], broken[:, alive], vague[alive]
        reads = np.array([not offer.cells.keys().isdisjoint(each.columns) for each in self.laws])
        still = broken.copy()
        for at in np.flatnonzero(reads):
            still[at] = (self.laws[at].truths(trial) == FALSE) & ~vague
        mended = broken & ~still
        near = reads[:, None] | (self._reads @ (self._reads.T @ mended) > 0)
        left[alive] = np.where((still & near).any(axis=0), -1, still.sum(axis=0))
        return left

    @cached_property
    def _reads(self) -> NDArray[np.float32]:
        """For each law, 1 in the columns that it reads."""
        return np.array([[name in law.columns for name in self.batch.cells] for law in self.laws], np.float32)

    def _slip(self, row: int, cells: dict[str, Any]) -> Slip:
        if len(cells) > 1:
            return slips.SWAP
        ((name, new),) = cells.items()
        column, old, computed = (
            self.table.schema.column(name),
            self.table.cells(name)[row],
            name in self._computed,
        )
        if column.numeric:
            return slips.number_slip(old, new, column, computed) if new == new else Slip(slips.ANY_VALUE, "")
        if column.values and column.kind != "boolean":
            was = math.nan if old == MISSING else column.values[old]
            return slips.number_slip(was, column.values[new], column, computed)
        text = self.batch.text(row, name)
        return slips.label_slip(text, column.levels[new], column, computed, old != MISSING or not text)

    def _weigh(self, options: dict[int, list[Option]]) -> None:
        """Add the model's score of each mended row, where a row has several."""
        model = self.batch.model
        contested = {row: own for row, own in options.items() if len(own) > 1}
        if not contested or model is None or model.distribution is model.distribution.rule:
            return
        flat = [(row, option) for row, own in contested.items() for option in own]
        trial = _changed(self.table, np.array([row for row, _ in flat]), {})
        for at, (_, option) in enumerate(flat):
            for name, cell in option.cells.items():
                cells_of(trial, name)[at] = cell
        sizes = [len(own) for own in contested.values()]
        starts = np.cumsum([0, *sizes[:-1]])
        hidden = self._beyond_the_model(
            trial, lambda rows: np.repeat(np.logical_or.reduceat(rows, starts), sizes)
        )
        modelled = self.batch.as_modelled(trial)
        for name, rows in hidden.items():
            modelled.cells(name)[rows] = np.nan if modelled.schema.column(name).numeric else MISSING
        logs = model.distribution.log_prob(modelled)
        for at, (row, option) in enumerate(flat):
            (name, *_) = option.cells
            if option.vague and not hidden[name][at]:
                logs[at] -= self._log_spread(row, name)
        for own, start in zip(contested.values(), starts, strict=True):
            scores = logs[start : start + len(own)]
            if np.isfinite(best := scores.max()):
                for option, score in zip(own, np.maximum(scores - best, -_MOST_DOUBT), strict=True):
                    option.score += score

    def _beyond_the_model(self, trial: Table, in_any: Callable[[Bools], Bools]) -> dict[str, Bools]:
        """The cells that it cannot score, as they are new or past its window, in any mending of the row."""
        modelled = self.batch.as_modelled(trial)
        hidden = {name: np.zeros(len(trial), bool) for name in trial.schema.places}
        for column in trial.schema.discrete:
            hidden[column.name] |= in_any(modelled.cells(column.name) != trial.cells(column.name))
        for rule in self.batch.rules:
            if rule.constraint.standing == "window":
                outside = in_any(~holds(rule.constraint.condition, trial))
                for name in hidden.keys() & {*rule.columns, *self.batch.advancing}:
                    hidden[name] |= outside
        return hidden

    def _log_spread(self, row: int, name: str) -> float:
        """Of the values that a wrong number could as well have had."""
        numbers = self.batch.table.cells(name)[:: len(self.table) // 1000 + 1]
        numbers, wrong = numbers[np.isfinite(numbers)], self.batch.table.cells(name)[row]
        if not (len(numbers) and np.isfinite(wrong)):
            return math.log(slips.step_of(self.table.schema.column(name)))
        low, middle, high = np.quantile(numbers, [0.05, 0.5, 0.95])
        return math.log(
            max(high - low, 2 * abs(wrong - middle), slips.step_of(self.table.schema.column(name)))
        )

    def _choose(self, row: int, options: Sequence[Option], law: Law) -> None:
        ranked = sorted(options, key=lambda option: -option.score)
        if not ranked or ranked[0].vague:
            self.doubts[row] = f"no small change is known to mend it: {law.words}"
        elif ranked[0].score - np.logaddexp.reduce([option.score for option in ranked]) < math.log(SURE):
            either = ", or ".join(self._in_words(row, option) for option in ranked[:2])
            self.doubts[row] = f"two mendings are about as likely: {either}"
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
        if column.numeric:
            return {name: column.spell(cell)}
        same = self.batch.table.cells(name) == cell
        return {
            name: self.batch.text(int(same.argmax()), name)
            if same.any()
            else column.levels[cell] or column.blank
        }

    def _in_words(self, row: int, option: Option) -> str:
        if option.vague:
            return f"another number in {show(next(iter(option.cells)))}"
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
