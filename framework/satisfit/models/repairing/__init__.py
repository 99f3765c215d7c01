"""`repair`: the most probable small change that makes each bad row obey the laws. A heuristic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from satisfit.base.arrays import Ints
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.text import listing, printable, show
from satisfit.conditions import holds, is_batch_rule
from satisfit.models.checking import check
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing.repairer import Repairer
from satisfit.models.validation import BadRow
from satisfit.rules.parts import Progress, silent
from satisfit.tables import write_columns, write_edited


@dataclass(frozen=True)
class Change:
    """One cell. `line` and `key` are those of a `BadRow`."""

    line: int
    key: str
    column: str
    old: str
    new: str
    reason: str

    @property
    def words(self) -> str:
        change = f"{printable(self.column)} {show(self.old)} -> {show(self.new)}, "
        return change * (self.old != self.new) + self.reason


@dataclass(frozen=True)
class Repair:
    """It is true if no bad row is `left`."""

    rows: Any
    """All the rows, of the kind that was given; None if they were written to a file."""
    changes: tuple[Change, ...]
    left: tuple[tuple[BadRow, str], ...]
    """The bad rows that were not touched, each with the reason."""
    unit: str = "line"

    def __bool__(self) -> bool:
        return not self.left

    def __repr__(self) -> str:
        return f"<Repair: {self.summary()}>"

    def __str__(self) -> str:
        lines = (f"{BadRow(one.line, one.key, ()).place(self.unit)}: {one.words}" for one in self._entries())
        return "\n".join([*lines, self.summary()])

    def _entries(self) -> list[Change]:
        """In order. A row that was left alone has only its reason."""
        alone = (Change(row.line, row.key, "", "", "", f"left alone, as {why}") for row, why in self.left)
        return sorted([*self.changes, *alone], key=lambda one: one.line)

    def summary(self) -> str:
        mended = len({change.line for change in self.changes})
        if not (mended or self.left):
            return "No row is bad, so none was changed."
        return f"Mended {mended:,} of {mended + len(self.left):,} bad rows; {len(self.left):,} left alone."

    def write_changes(self, path: StrPath) -> None:
        """As a table, with the rows that were left alone."""
        entries = self._entries()
        write_columns(
            {name: [getattr(one, name) for one in entries] for name in Change.__annotations__}, path
        )


def repair_batch(batches: Sequence[Batch], output: StrPath | None, progress: Progress = silent) -> Repair:
    """A row is changed only if it then passes, and a good one never is."""
    batch, *others = batches
    if others:
        sheets = listing([own.sheet.page for own in batches])
        raise SatisfitError(
            f"the sheets {sheets} all have the model's columns. Mend one at a time, with --sheet."
        )
    table, bad = batch.table, batch.bad_rows()
    repairer = Repairer(batch, bad)
    repairer.run(progress)
    reasons = _repeats(repairer, bad) | repairer.left
    cells = {
        (row, name): change
        for row, own in sorted(repairer.changes.items())
        if row not in reasons
        for name, change in own.items()
    }
    changes = tuple(
        Change(table.line(row), table.key(row), name, batch.text(row, name), *change)
        for (row, name), change in cells.items()
    )
    described = check(batches).bad
    left = tuple((described[at], reasons[row]) for at, row in enumerate(bad.tolist()) if row in reasons)
    texts = {place: text for place, (text, _) in cells.items()}
    return Repair(write_edited(batch.sheet, texts, output), changes, left, table.unit)


def _repeats(repairer: Repairer, bad: Ints) -> dict[int, str]:
    """The bad rows that break a rule on the whole batch. Good rows go first: none may become a repeat."""
    order = np.concatenate([np.delete(np.arange(len(repairer.table)), bad), bad])
    return {
        row: f"no small change is known to mend it: {rule.words}"
        for rule in repairer.batch.rules
        if rule.is_law and is_batch_rule(rule.constraint.condition)
        for row in order[~holds(rule.constraint.condition, repairer.table[order])].tolist()
    }
