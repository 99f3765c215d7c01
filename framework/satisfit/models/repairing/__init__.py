"""`repair`: the most probable small change that makes each bad row obey the laws. A heuristic."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.text import printable
from satisfit.conditions import holds, is_batch_rule
from satisfit.models.checking import check
from satisfit.models.checking.batch import Batch
from satisfit.models.repairing.mender import Mender
from satisfit.models.validation import BadRow
from satisfit.tables import write_columns, write_edited
from satisfit.tables.spelling import listing, show


@dataclass(frozen=True)
class Change:
    """One cell. `line` and `key` are those of a `BadRow`."""

    line: int
    key: str
    column: str
    old: str
    new: str
    reason: str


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
        lines = [
            (
                one.line,
                f"{BadRow(one.line, one.key, ()).place(self.unit)}: {printable(one.column)} "
                f"{show(one.old)} -> {show(one.new)}, {one.reason}",
            )
            for one in self.changes
        ]
        lines += [(row.line, f"{row.place(self.unit)}: left alone, as {why}") for row, why in self.left]
        return "\n".join([*(words for _, words in sorted(lines, key=lambda line: line[0])), self.summary()])

    def summary(self) -> str:
        mended = len({change.line for change in self.changes})
        if not (mended or self.left):
            return "No row is bad, so none was changed."
        return f"Mended {mended:,} of {mended + len(self.left):,} bad rows; {len(self.left):,} left alone."

    def write_changes(self, path: StrPath) -> None:
        """As a table, in which a row that was left alone has only its reason."""
        alone = (Change(row.line, row.key, "", "", "", f"left alone, as {why}") for row, why in self.left)
        records = [asdict(one) for one in sorted([*self.changes, *alone], key=lambda one: one.line)]
        write_columns({name: [record[name] for record in records] for name in Change.__annotations__}, path)


def mend(batches: Sequence[Batch], output: StrPath | None) -> Repair:
    """A row is changed only if it then passes, and a good one never is."""
    batch, *others = batches
    if others:
        sheets = listing([own.sheet.page for own in batches])
        raise SatisfitError(
            f"the sheets {sheets} all have the model's columns. Mend one at a time, with --sheet."
        )
    places = np.unique(np.concatenate([[], *(one.rows for one in batch.breaches if one.fails)])).astype(int)
    mender = Mender(batch, places)
    mender.mend()
    doubts = _repeats(mender, places) | mender.doubts
    edits = {row: own for row, own in sorted(mender.edits.items()) if row not in doubts}
    table = batch.table
    changes = tuple(
        Change(table.line(row), table.key(row), name, batch.text(row, name), text, reason)
        for row, own in edits.items()
        for name, (text, reason) in own.items()
    )
    left = tuple(
        (bad, doubts[row])
        for row, bad in zip(places.tolist(), check(batches).bad, strict=True)
        if row in doubts
    )
    cells = {(row, name): text for row, own in edits.items() for name, (text, _) in own.items()}
    return Repair(write_edited(batch.sheet, cells, output), changes, left, table.unit)


def _repeats(mender: Mender, bad: np.ndarray) -> dict[int, str]:
    """The bad rows that break a rule on the whole batch. Good rows go first: none may become a repeat."""
    order = np.concatenate([np.setdiff1d(np.arange(len(mender.table)), bad), bad])
    return {
        row: f"no small change is known to mend it: {rule.words}"
        for rule in mender.batch.rules
        if rule.is_law and is_batch_rule(rule.constraint.condition)
        for row in order[~holds(rule.constraint.condition, mender.table[order])].tolist()
    }
