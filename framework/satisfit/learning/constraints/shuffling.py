"""Rows whose columns are as independent as a rule lets them be.

A cell takes its value from another row, the donor. If that breaks an equality, the equality is solved for
another of its columns. Any other constraint that it breaks takes all its cells from the donor too.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.conditions import (
    Compare,
    Condition,
    Constraint,
    Requires,
    Value,
    columns_of,
    holds,
    values,
)
from satisfit.data.table import Table
from satisfit.engines.growing.pools import Pool

_PASSES = 3
"""Of mending. A row that is still broken after them becomes its donor."""


class Shuffler:
    """Draws for one table."""

    def __init__(self, rows: Table, rng: Rng) -> None:
        self.rows, self.rng, self.columns_of = rows, rng, cache(columns_of)
        self._pool = Pool(rows)

    def obeying(self, rule: Sequence[Constraint]) -> Bools:
        """Which rows break none of it."""
        return self._pool.mask(self._pool.left_by(rule))

    def pick(self, rule: Sequence[Constraint], count: int, among: Bools | bool = True) -> Ints:
        """Random rows that obey it; none, if none does."""
        weights = self.rows.weights * (self.obeying(rule) & among)
        if not weights.any():
            return np.empty(0, np.int64)
        return self.rng.choice(len(weights), count, p=weights / weights.sum())

    def moved(self, name: str, rows: Ints, rule: Sequence[Constraint]) -> Table:
        """These rows, each with another's cell in one column."""
        draws = self._copy(rows)
        self._move(draws, name, self._copy(self.pick(rule, len(rows))), rule)
        return draws

    def draw(self, rule: Sequence[Constraint], count: int, moved: Sequence[str] = ()) -> Table:
        """Draws that obey the rule, with each column `moved` in turn. With no rule they are independent."""
        pool = self.pick(rule, count)
        draws = self._copy(pool)
        groups = (self.columns_of(constraint.condition) for constraint in rule)
        bound = {name for group in groups if len(group) > 1 for name in group}
        for name in moved or self.rows.schema.places:
            donors = self.rng.permutation(pool)
            if name in bound:
                self._move(draws, name, self._copy(donors), rule)
            else:
                draws.cells(name)[:] = self.rows.cells(name)[donors]
        return draws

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

        reads = [frozenset(self.columns_of(condition)) for condition in conditions]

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
                    for name in self.columns_of(equality):
                        solved = _solve(equality, name, draws, broken & ~touched.get(name, np.False_))
                        touched[name], broken = touched.get(name, np.False_) | solved, broken & ~solved
                        suspects |= readers(name, 1) if solved.any() else set()
                for name in self.columns_of(condition) if broken.any() else ():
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
    part, gap = draws[np.flatnonzero(rows)], equality.gap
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
