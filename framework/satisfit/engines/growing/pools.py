"""Sets of a table's rows, as integers with a bit for each row."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.conditions import Condition, Constraint, holds
from satisfit.data.table import Table
from satisfit.engines.bits import unpack_integer


class Pool:
    """A table that remembers which of its rows obey each condition. All of them obey `rule`."""

    def __init__(self, table: Table, rule: Iterable[Constraint] = ()) -> None:
        self.table, self.everything = table, (1 << len(table)) - 1
        self.rule = frozenset(constraint.condition for constraint in rule)
        self._obeying: dict[Condition, int] = dict.fromkeys(self.rule, self.everything)
        self._last: tuple[Sequence[Constraint], int] = (), self.everything

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def _by_column(self) -> Table:
        codes, numbers = np.asfortranarray(self.table.codes), np.asfortranarray(self.table.numbers)
        return replace(self.table, codes=codes, numbers=numbers)

    def obeying(self, constraints: Iterable[Constraint]) -> int:
        rows = self.everything
        for constraint in constraints:
            if (own := self._obeying.get(constraint.condition)) is None:
                own = self.set_of(holds(constraint.condition, self._by_column))
                self._obeying[constraint.condition] = own
            rows &= own
        return rows

    def breaking(self, constraints: Iterable[Constraint]) -> int:
        return self.everything ^ self.obeying(constraints)

    def left_by(self, rule: Sequence[Constraint]) -> int:
        """As `obeying`, for a long rule that is asked about many times running, and never changed."""
        if rule is not self._last[0]:
            self._last = rule, self.obeying(rule)
        return self._last[1]

    def share(self, constraints: Iterable[Constraint]) -> float:
        """Of the rows that obey them. It is never quite 0."""
        return (self.obeying(constraints).bit_count() + 1) / (len(self) + 1)

    @staticmethod
    def set_of(mask: Bools) -> int:
        return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")

    def mask(self, rows: int) -> Bools:
        return unpack_integer(rows, len(self))

    def weight(self, rows: int) -> float:
        return float(self.table.weights @ self.mask(rows)) if rows else 0.0
