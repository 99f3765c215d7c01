"""Keeping `(a, b) is unique` across a stream of draws, by drawing a repeat again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Ints, row_keys
from satisfit.base.errors import SatisfitError
from satisfit.conditions import Blank, Condition, columns_of, meets, to_text
from satisfit.data.table import Table

Redraw = Callable[[Ints], Table]

_MOST_TRIES = 50_000
_TOO_RARE = 5
"""Where a full round finds only so many new rows, and far more are wanted, the model has as good as none."""


def first_of_each(places: Ints, fit: Bools, distinct: Sequence[tuple[NDArray[Any], set[Any]]]) -> Ints:
    """For each place, its first `fit` try whose values are not yet in their sets, which gain them.

    An empty value repeats nothing.
    """
    tries = np.flatnonzero(fit)
    if not distinct:
        return tries[np.unique(places[tries], return_index=True)[1]]
    chosen, done, sets = [], set(), [used for _, used in distinct]
    rows = zip(*(values[tries].tolist() for values, _ in distinct), strict=True)
    for at, place, row in zip(tries.tolist(), places[tries].tolist(), rows, strict=True):
        if place in done or any(value and value in used for value, used in zip(row, sets, strict=True)):
            continue
        chosen.append(at)
        done.add(place)
        for value, used in zip(row, sets, strict=True):
            used.add(value)
    return np.array(chosen, np.int64)


class Unrepeated:
    """Remembers the combinations that have been drawn under each rule."""

    def __init__(self, rules: Sequence[Condition]) -> None:
        self.used: dict[Condition, set[bytes]] = {rule: set() for rule in rules}
        self.kept = 0

    def __call__(self, table: Table, redraw: Redraw) -> Table:
        if not self.used or not len(table):
            return table
        whole = replace(table, codes=table.codes.copy(), numbers=table.numbers.copy())
        wanted = places = np.arange(len(table))
        copies = 1
        while True:
            values = [(_combinations(rule, table), used) for rule, used in self.used.items()]
            chosen = first_of_each(places, np.ones(len(places), bool), values)
            whole.codes[places[chosen]], whole.numbers[places[chosen]] = (
                table.codes[chosen],
                table.numbers[chosen],
            )
            wanted, self.kept = np.setdiff1d(wanted, places[chosen]), self.kept + len(chosen)
            if not len(wanted):
                return whole
            if 2 * len(places) >= _MOST_TRIES and len(chosen) <= min(_TOO_RARE, len(wanted) // 100):
                rules = " and ".join(to_text(rule, table.schema) for rule in self.used)
                raise SatisfitError(
                    f"only about {self.kept:,} rows can be drawn that keep {rules}. Ask for fewer than that."
                )
            copies = max(
                1, min(2 * copies if len(chosen) < len(wanted) else copies, _MOST_TRIES // len(wanted))
            )
            places = np.repeat(wanted, copies)
            table = redraw(places)


def _combinations(rule: Condition, table: Table) -> NDArray[np.object_]:
    cells = np.column_stack([table.cells(name) + 0.0 for name in columns_of(rule)])
    keys = np.array(row_keys(cells.view(np.uint8)).tolist(), object)
    for name in columns_of(rule):
        keys[meets(Blank(name), table)] = b""
    return keys
