"""Rows whose columns are as independent as a rule lets them be.

A cell takes its value from another row, the donor. If that breaks an equality, the equality is solved for
another of its columns. Any other constraint that it breaks takes all its cells from the donor too.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.conditions import (
    Compare,
    Condition,
    Constraint,
    Requires,
    Sum,
    Value,
    columns_of,
    holds,
    meets,
    values,
)
from satisfit.data.table import Table

_PASSES, _TRIALS, _KEPT_TRIALS, _DRAWS = 3, 2500, 3, 10_000
_FEW_BREAKS, _RARE_CASE = 40, 0.1
"""With fewer breaks than this, a constraint on so rare a case is tried again on that case's rows alone."""


class _Trials:
    """Rows that obey `rule`. They remember which of them obey each condition that they have met."""

    def __init__(self, rows: Table, rule: set[Condition]) -> None:
        self.rows, self.rule = rows, rule
        self.obeys: Callable[[Condition], Bools] = cache(lambda condition: holds(condition, rows))


class Shuffler:
    """Draws for one table."""

    def __init__(self, rows: Table, rng: Rng) -> None:
        self.rows, self.rng = rows, rng
        self._obeys = _Trials(rows, set()).obeys
        self._trials: dict[str, list[_Trials]] = {}
        self._columns = cache(columns_of)

    @cached_property
    def independent(self) -> Table:
        return self.draw((), _DRAWS)

    def obeying(self, rule: Sequence[Constraint]) -> Bools:
        """Which rows break none of it."""
        return np.all([np.ones(len(self.rows), bool), *(self._obeys(c.condition) for c in rule)], axis=0)

    def ties(self, rule: Sequence[Constraint], columns: Sequence[str]) -> bool:
        """Whether a chain of constraints leads from one of these columns to another."""
        return any(len(self._reach(rule, [name]).intersection(columns)) > 1 for name in columns[:-1])

    def draw(self, rule: Sequence[Constraint], count: int, moved: Sequence[str] = ()) -> Table:
        """Draws that obey the rule, with each column `moved` in turn. With no rule they are independent."""
        pool = self._pool(rule, count)
        draws = self._copy(pool)
        groups = (self._columns(constraint.condition) for constraint in rule)
        bound = {name for group in groups if len(group) > 1 for name in group}
        for name in moved or self.rows.schema.places:
            donors = self.rng.permutation(pool)
            if name in bound:
                self._move(draws, name, self._copy(donors), rule)
            else:
                draws.cells(name)[:] = self.rows.cells(name)[donors]
        return draws

    def breaks_by_chance(self, condition: Condition) -> tuple[int, float]:
        """How many independent draws break it, of how many."""
        broken = _DRAWS - int(holds(condition, self.independent).sum())
        return (broken < _FEW_BREAKS and self._breaks_in_case(condition, ())) or (broken, _DRAWS)

    def _breaks_in_case(self, condition: Condition, rule: Sequence[Constraint]) -> tuple[int, float] | None:
        """As `breaks`, from the rows that meet a rare premise. The trials stand for many more of all rows."""
        if not isinstance(condition, Requires):
            return None
        weights = self.rows.weights * (self.obeying(rule) & meets(condition.premise, self.rows))
        names = [name for name in self._columns(condition) if name not in self._columns(condition.premise)]
        if not names or not 0 < (share := weights.sum() / self.rows.total) < _RARE_CASE:
            return None
        broken, count = 0, _TRIALS // 5
        for name in names:
            rows = self._copy(self.rng.choice(len(weights), count, p=weights / weights.sum()))
            self._move(rows, name, self._copy(self._pool(rule, count)), rule)
            broken += count - int(holds(condition, rows).sum())
        return broken, count * len(names) / share

    def breaks(
        self, condition: Condition, rule: Sequence[Constraint], moved: Sequence[str] = ()
    ) -> tuple[int, float]:
        """How many rows break it, of how many that obey the rule and had one of its columns `moved`."""
        broken = tried = 0
        for name in moved or self._columns(condition):
            trials, alive = self._nudged(name, rule)
            broken, tried = broken + int((alive & ~trials.obeys(condition)).sum()), tried + int(alive.sum())
        return (0 < broken < _FEW_BREAKS and self._breaks_in_case(condition, rule)) or (broken, tried)

    def _nudged(self, name: str, rule: Sequence[Constraint]) -> tuple[_Trials, Bools]:
        """Earlier trials serve again if enough of them obey what the rule has gained since."""
        conditions = {constraint.condition for constraint in rule}
        for trials in reversed(earlier := self._trials.setdefault(name, [])):
            gained = conditions - trials.rule
            if trials.rule <= conditions and not any(
                equality_of(c) and name in self._columns(c) for c in gained
            ):
                alive = np.all([np.ones(len(trials.rows), bool), *map(trials.obeys, gained)], axis=0)
                if alive.sum() >= _TRIALS / 3:
                    return trials, alive
        pool = self._pool(rule, _TRIALS)
        rows, everywhere = self._copy(pool), np.ones(len(pool), bool)
        self._move(rows, name, self._copy(self.rng.permutation(pool)), rule)
        earlier[:] = [*earlier[-_KEPT_TRIALS:], _Trials(rows, conditions)]
        return earlier[-1], everywhere

    def _reach(self, rule: Sequence[Constraint], start: Iterable[str]) -> set[str]:
        reached, groups = set(start), [self._columns(constraint.condition) for constraint in rule]
        while more := {name for group in groups if reached.intersection(group) for name in group} - reached:
            reached |= more
        return reached

    def _pool(self, rule: Sequence[Constraint], count: int) -> Ints:
        weights = self.rows.weights * self.obeying(rule)
        if not weights.any():
            return np.empty(0, np.int64)
        return self.rng.choice(len(weights), count, p=weights / weights.sum())

    def _copy(self, rows: Ints) -> Table:
        codes, numbers = np.asfortranarray(self.rows.codes[rows]), np.asfortranarray(self.rows.numbers[rows])
        return Table.of(self.rows.schema, codes, numbers)

    def _move(self, draws: Table, moved: str, donors: Table, rule: Sequence[Constraint]) -> None:
        """Give a column the donors' values and mend the rows. One that stays broken becomes its donor."""
        draws.cells(moved)[:] = donors.cells(moved)
        touched, conditions = (
            {moved: np.ones(len(draws), bool)},
            [constraint.condition for constraint in rule],
        )

        reads = [frozenset(self._columns(condition)) for condition in conditions]

        def readers(name: str, fewest: int) -> set[int]:
            """A constraint on one column holds for any donor's cell."""
            return {place for place, own in enumerate(reads) if len(own) >= fewest and name in own}

        suspects = readers(moved, 2)
        for turn in range(_PASSES + 1):
            for place, condition in enumerate(conditions):
                if place not in suspects:
                    continue
                broken = ~holds(condition, draws)
                if turn == _PASSES:
                    draws.codes[broken], draws.numbers[broken] = donors.codes[broken], donors.numbers[broken]
                    continue
                if broken.any() and (equality := equality_of(condition)):
                    for name in self._columns(equality):
                        solved = _solve(equality, name, draws, broken & ~touched.get(name, np.False_))
                        touched[name], broken = touched.get(name, np.False_) | solved, broken & ~solved
                        suspects |= readers(name, 1) if solved.any() else set()
                for name in self._columns(condition) if broken.any() else ():
                    np.copyto(draws.cells(name), donors.cells(name), where=broken)
                    touched[name] = touched.get(name, np.False_) | broken
                    suspects |= readers(name, 2)
                suspects.discard(place)


def equality_of(condition: Condition) -> Compare | None:
    """The equality between columns that it states, in every row or in some."""
    test = condition.consequence if isinstance(condition, Requires) else condition
    return test if isinstance(test, Compare) and test.operator == "=" and len(columns_of(test)) > 1 else None


def _solve(equality: Compare, name: str, draws: Table, rows: Bools) -> Bools:
    """Make it hold in these rows by a secant step in one column. Returns the rows in which that worked."""
    column = draws.schema.column(name)
    if not rows.any() or not (column.numeric or len(column.values or ()) > 1):
        return np.zeros(len(draws), bool)
    part, gap = draws[np.flatnonzero(rows)], Sum(((1, equality.left), (-1, equality.right)))
    cells = part.cells(name)

    def point() -> tuple[Floats, Floats]:
        return values(Value(name), part).copy(), values(gap, part)

    first, before = point()
    cells[:] = cells + 1 if column.numeric else (cells + 1) % len(column.levels)
    second, after = point()
    with np.errstate(divide="ignore", invalid="ignore"):
        root = first - before * (second - first) / (after - before)
    root = np.where(np.isfinite(root), root, first)
    if column.numeric:
        cells[:] = root if column.precision is None else np.round(root, column.precision)
    else:
        order = np.argsort(column.values or ())
        nearest = np.searchsorted(np.sort(column.values or ()), root - 1e-9).clip(max=len(order) - 1)
        cells[:] = order[nearest]
    solved = rows.copy()
    solved[rows] = worked = holds(equality, part) & np.isfinite(root)
    draws.cells(name)[solved] = cells[worked]
    return solved
