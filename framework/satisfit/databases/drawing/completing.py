"""Drawing the rest of rows whose parents' and siblings' columns are known, by rejection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints, Rng, row_keys
from satisfit.conditions import AllOf, Constraint, holds
from satisfit.data.schema import BLANK
from satisfit.data.table import MISSING, Table
from satisfit.databases.families.plans import Plan, Same
from satisfit.databases.families.related import Related, Sibling
from satisfit.databases.families.series import Frame, Series, frame_of, places
from satisfit.databases.layout import Link
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import Distribution
from satisfit.distributions.sampling import complete
from satisfit.models.model import Model
from satisfit.tables import Claims, first_of_each

Check = tuple[tuple[str, ...], Callable[[Frame], Bools]]
"""A declared CHECK: the columns that it reads, and which rows pass it."""

_BATCH, _SMALLEST_BATCH = 40_000, 200
"""Tries at once. More would only take memory, and fewer would take as long."""
_TRIES_IN_WINDOWS, _TRIES = 100, 1000
"""Budgets for one row: inside its windows, and then without them."""


@dataclass
class Completion:
    """One of a table's models fills in its columns. A row for which no valid cells turn up is discarded."""

    plan: Plan
    model: Model
    data: Related
    chances: Floats
    checks: Sequence[Check]
    rng: Rng

    def __post_init__(self) -> None:
        plan, early = self.plan, self.model is self.plan.early
        self.frame, self.alive = self.data.frames[plan.name], self.data.chosen[plan.name]
        self.work = Table.unknown(self.model.schema, len(self.alive))
        self.labels = plan.labels if early else {}
        self.rules = [*constraints_of(self.model.distribution), *(plan.transitions if early else ())]
        own = set(_drawn(self.work)).union(*(reach.path[0].columns for reach in self.labels.values()))

        def ours(columns: Sequence[str]) -> bool:
            return set(columns) <= {*self.frame, *own} and bool(own & set(columns))

        self.checks = [check for check in self.checks if ours(check[0])]
        self.used = {key: dict[bytes, None]() for key in plan.uniques if ours(key)}

    def run(self) -> None:
        plan, work, done = self.plan, self.work, np.zeros(len(self.alive), bool)
        self.frame |= _drawn(work)
        for rows in self._turns():
            if plan.sequential:  # A series ends at its first lost row.
                previous = self.data.siblings[plan.name].previous[rows]
                self.alive[rows] &= (previous < 0) | self.alive[previous]
            for column in (own for own in work.schema.modelled if own.given):
                cells = self.data.series(plan.name, plan.feature(column.name), rows)
                work.cells(column.name)[rows] = cells.cells_as(column)
            for tries, windows in _attempts(rows[self.alive[rows]], done):
                tried, chosen = self._try(tries, windows)
                work[tries[chosen]], done[tries[chosen]] = tried[chosen], True
            lost = rows[~done[rows]]
            self.alive[lost], work.codes[lost], work.numbers[lost] = False, 0, 0
        self.frame |= _drawn(work)
        for link, parents in self._labelled(self.frame).items():
            self.data.link(link, parents)

    def _turns(self) -> list[Ints]:
        """All first children, then all second ones; or then all the rest, if they go by the first."""
        plan, turns = self.plan, np.zeros(len(self.alive), np.int64)
        read = [*plan.features.values(), *(same.right for same in plan.copies.values())]
        if self.model is plan.early and any(isinstance(feature, Sibling) for feature in read):
            turns = self.data.siblings[plan.name].before.clip(max=len(turns) if plan.sequential else 1)
        order = np.argsort(turns, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(turns[order])) + 1)

    def _labelled(self, frame: Frame) -> dict[Link, Ints]:
        """The rows of the reference tables whose names were drawn."""
        found = {}
        for name, reach in self.labels.items():
            names = self.data.frames[reach.path[0].parent][reach.column]
            found[reach.path[0]] = places(frame[name].numbers, names.numbers)
        return found

    def _try(self, rows: Ints, windows: bool) -> tuple[Table, Ints]:
        """A draw for each of these rows, which may repeat; and for each row its first valid one."""
        given = self.work[rows]
        tried = _propose(self.model.distribution, given, self.rng)
        np.copyto(tried.codes, given.codes, where=given.codes != MISSING)
        np.copyto(tried.numbers, given.numbers, where=~np.isnan(given.numbers))
        drawn = _drawn(tried)
        for name, same in self.plan.copies.items():
            if name in drawn and not same.late:
                overwrite(drawn[name], same, self.data, self.plan, rows, self.chances)
        valid = obeys([each for each in self.rules if windows or each.standing == "law"], tried)
        if not self.checks and not self.used:
            return tried, first_of_each(rows, valid, [])
        cells = {name: own.take(rows) for name, own in self.frame.items() if name not in drawn} | drawn
        for link, parents in self._labelled(drawn).items():
            cells |= self.data.columns_for(link, parents)
        for _, passes in self.checks:
            valid = valid & passes(cells)
        claims = [Claims(used, _keys([cells[name] for name in key])) for key, used in self.used.items()]
        return tried, first_of_each(rows, valid, claims)


def _keys(columns: Sequence[Series]) -> NDArray[np.object_]:
    """Each row's cells as one value, which is empty if any is blank."""
    cells = np.column_stack([own.numbers + 0.0 for own in columns])
    keys = np.array(row_keys(cells).tolist(), object)
    keys[(cells == BLANK).any(axis=1)] = b""
    return keys


def _drawn(table: Table) -> Frame:
    return {name: series for name, series in frame_of(table).items() if not series.column.given}


def _attempts(rows: Ints, done: Bools) -> Iterator[tuple[Ints, bool]]:
    """Batches of the rows that are not `done` yet, with ever more copies of each; and whether windows bind.

    A parent at the end of the dates may leave its child no room inside them, so windows give way. A few rows
    get a whole batch of tries: the first rows of a few long series are rare among all, and so among draws.
    """
    for windows, most in ((True, _TRIES_IN_WINDOWS), (False, max(_TRIES, _BATCH // max(1, len(rows))))):
        tries = fruitless = 0
        while len(pending := rows[~done[rows]]) and tries < most and fruitless < _BATCH:
            copies = max(1, min(2 * tries, _BATCH // len(pending)), min(16, _SMALLEST_BATCH // len(pending)))
            for start in range(0, len(pending), _BATCH):
                yield np.repeat(pending[start : start + _BATCH], copies), windows
            tries += copies
            fruitless = 0 if done[pending].any() else fruitless + copies * len(pending)


def _propose(distribution: Distribution, given: Table, rng: Rng) -> Table:
    """One try at each row. Unlike `complete`, it does not fail where no valid row has a parent's values."""
    if isinstance(distribution, Constrained):
        free = _propose(distribution.inner, distribution.recoding.reduce(given), rng)
        return distribution.recoding.expand(free, rng)
    if distribution.rule is not None:
        given = given.copy()
        given.codes[~distribution.accepts(given)] = MISSING
    return complete(distribution, given, rng)


def overwrite(own: Series, same: Same, data: Related, plan: Plan, rows: Ints, chances: Floats) -> None:
    """With the value of a parent or the first sibling, as often as the real rows have it."""
    source, copied = data.series(plan.name, same.right, rows), chances[rows] < same.share
    cells = source.cells_as(own.column)
    if isinstance(same.right, Sibling):
        copied &= data.siblings[plan.name].before[rows] > 0
    if not own.column.holds_blanks and not own.column.blank_share:
        copied &= source.numbers != BLANK
    if own.column.discrete:
        copied &= cells != MISSING
    own.cells[copied] = cells[copied]


def constraints_of(distribution: Distribution) -> list[Constraint]:
    """Those that a proposal may break."""
    return list(distribution.constraints) if isinstance(distribution, Constrained) else []


def obeys(constraints: Sequence[Constraint], table: Table) -> Bools:
    return holds(AllOf(tuple(each.condition for each in constraints)), table)
