"""The values to be covered, and valid rows that hold some of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Ints, Rng
from satisfit.conditions import Constraint, is_check
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.distributions.fitted import Fitted
from satisfit.engines.counting.clauses import Clauses
from satisfit.models.covering.numbers import NumberSolver, thresholds

Values = Sequence[int] | Ints
_MOST_LEVELS = 32
"""An ordered column with more levels than a month has days is covered at its boundaries, as numbers are."""
_DRAWS = 4000
"""They bound the columns that the rule does not."""


def is_bounded(column: Column) -> bool:
    """Whether only its boundaries are covered."""
    return column.numeric or len(column.values or ()) > _MOST_LEVELS


class Factors:
    """Values are numbered from 0, column by column. A *row* has one for each column, or `other`."""

    def __init__(self, model: Fitted, columns: Sequence[Column], rng: Rng) -> None:
        self.schema, self.columns, self.rng = model.schema, columns, rng
        certain = [ex.Literal(bit, int(w)) for bit, w in model.rule.space.weights.items() if w in (0, 1)]
        self.clauses = Clauses(ex.And((model.concept.expression(), *certain)), self.schema.space)
        self._model, self.numbers = model, None
        self.bounded = [own.name for own in columns if is_bounded(own)]
        if self.schema.numeric or self.schema.large or not self.clauses.exact:
            draws = model.distribution.sampler()(_DRAWS, rng) if self.schema.numeric else None
            self.numbers = NumberSolver(self.schema, self._constraints, draws or Table.empty(self.schema))
        cells = [self._cells(column) for column in columns]
        self.owner = np.repeat(np.arange(len(columns)), list(map(len, cells)))
        self.cells = np.array([cell for own in cells for cell in own], float)
        self.other = len(self.cells)
        pairs = [
            (columns[at], cell) for at, cell in zip(self.owner.tolist(), self.cells.tolist(), strict=True)
        ]
        self.literals = [self._literal(*pair) for pair in pairs]
        self._flags = [self.numbers.flag(*pair) for pair in pairs] if self.numbers else []
        self._places = np.array(
            [self.schema.places[own.name] + own.numeric * len(self.schema.discrete) for own, _ in pairs], int
        )

    @cached_property
    def _constraints(self) -> list[Constraint]:
        binding = (each for each in self._model.statements() if each.standing != "tendency")
        return [each for each in binding if not is_check(each.condition, self.schema)]

    def _cells(self, column: Column) -> list[float]:
        """Codes, or numbers."""
        if column.name not in self.bounded:
            return list(range(len(column.levels)))
        marks = thresholds(column, self._constraints)
        if column.numeric and self.numbers:
            marks |= self.numbers.extremes(column) | ({BLANK} if column.blanks else set())
            return sorted(mark for mark in marks if self.numbers.best([self.numbers.flag(column, mark)], []))
        levels = enumerate(column.values or ())
        possible = {
            value: code for code, value in levels if self.clauses.solve([self._literal(column, code)])
        }
        ordered = sorted(possible.keys() - {BLANK})
        return sorted(
            possible[value] for value in possible.keys() & {BLANK, *marks, *ordered[:1], *ordered[-1:]}
        )

    def _literal(self, column: Column, cell: float) -> int:
        if not column.width:
            return self.clauses.true
        first = self.schema.spans[self.schema.places[column.name]].start + 1
        return first + int(cell) if column.width > 1 else first if cell else -first

    def allows(self, values: Values) -> bool:
        """False is a proof. True is one unless there are `numbers`."""
        return self.clauses.solve([self.literals[value] for value in values])

    def last(self) -> Table:
        """The row that `allows` last found. Its numbers are unknown."""
        codes = self.schema.to_codes(self.clauses.bits()[None])
        return Table.of(self.schema, codes, np.full((1, len(self.schema.numeric)), np.nan))

    def nearest(self, needed: Values, wished: Values) -> Table | None:
        """A valid row with the `needed` values, after `allows(wished)`."""
        if self.numbers is None:
            return self.last()
        return self.numbers.best([self._flags[at] for at in needed], [self._flags[at] for at in wished])

    def row_of(self, table: Table) -> Ints:
        held = np.flatnonzero(np.concatenate([table.codes[0], table.numbers[0]])[self._places] == self.cells)
        row = np.full(len(self.columns), self.other)
        row[self.owner[held]] = held
        return row
