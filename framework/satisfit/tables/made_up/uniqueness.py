"""Keeping `(a, b) is unique` and `a determines b` across a stream of draws, by drawing a clash again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Ints, row_keys
from satisfit.base.errors import SatisfitError
from satisfit.conditions import Blank, Fixes, Unique, meets, to_text
from satisfit.data.table import Table

Redraw = Callable[[Ints], Table]

_MOST_TRIES = 50_000
"""In one round, which bounds its memory."""
_TOO_RARE = 5
"""Where a full round finds only so many new rows, and far more are wanted, the model has as good as none."""


@dataclass(frozen=True)
class Claims:
    """The key that each try would use. A key in `held` may be used again only with the same value, if any."""

    held: dict[Any, Any]
    keys: NDArray[np.object_]
    values: NDArray[np.object_] | None = None

    def at(self, tries: Ints) -> Iterator[tuple[dict[Any, Any], Any, Any]]:
        values = repeat(None) if self.values is None else self.values[tries].tolist()
        return zip(repeat(self.held), self.keys[tries].tolist(), values)


def first_of_each(places: Ints, fit: Bools, claims: Sequence[Claims]) -> Ints:
    """For each place, its first `fit` try whose claims are free. They are then held. An empty key is free."""
    tries = np.flatnonzero(fit)
    if not claims:
        return tries[np.unique(places[tries], return_index=True)[1]]
    chosen, done = [], set()
    claimed = (each.at(tries) for each in claims)
    for at, place, *own in zip(tries.tolist(), places[tries].tolist(), *claimed, strict=True):
        clashes = (key and key in held and (new is None or held[key] != new) for held, key, new in own)
        if place in done or any(clashes):
            continue
        chosen.append(at)
        done.add(place)
        for held, key, new in own:
            held[key] = new
    return np.array(chosen, np.int64)


class Unrepeated:
    """Remembers the combinations that have been drawn under each rule."""

    def __init__(self, rules: Sequence[Unique | Fixes]) -> None:
        self.used: dict[Unique | Fixes, dict[Any, Any]] = {rule: {} for rule in rules}
        self.kept = 0

    def __call__(self, table: Table, redraw: Redraw) -> Table:
        if not self.used or not len(table):
            return table
        whole = table.copy()
        wanted = places = np.arange(len(table))
        copies = 1
        while True:
            values = [_claims(rule, table, held) for rule, held in self.used.items()]
            chosen = first_of_each(places, np.ones(len(places), bool), values)
            whole[places[chosen]] = table[chosen]
            wanted, self.kept = np.setdiff1d(wanted, places[chosen]), self.kept + len(chosen)
            if not len(wanted):
                return whole
            if 2 * len(places) >= _MOST_TRIES and len(chosen) <= min(_TOO_RARE, len(wanted) // 100):
                rules = " and ".join(to_text(rule, table.schema) for rule in self.used)
                raise SatisfitError(
                    f"only about {self.kept:,} rows can be drawn that keep {rules}. Ask for fewer than that."
                )
            copies *= 2 if len(chosen) < len(wanted) else 1
            copies = max(1, min(copies, _MOST_TRIES // len(wanted)))
            places = np.repeat(wanted, copies)
            table = redraw(places)


def _claims(rule: Unique | Fixes, table: Table, held: dict[Any, Any]) -> Claims:
    if isinstance(rule, Unique):
        return Claims(held, combinations(rule.columns, table))
    return Claims(held, combinations(rule.keys, table), table.cells(rule.column).astype(object))


def combinations(names: Sequence[str], table: Table) -> NDArray[np.object_]:
    """Each row's cells in these modelled columns as one key, which is empty if any is blank."""
    cells = np.column_stack([table.cells(name) + 0.0 for name in names])
    keys = np.array(row_keys(cells.view(np.uint8)).tolist(), object)
    for name in names:
        keys[meets(Blank(name), table)] = b""
    return keys
