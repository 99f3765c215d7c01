"""What the rows that share a key have in common, as a lookup by which one of them can be mended."""

from collections import Counter, defaultdict

import numpy as np

from satisfit.base.arrays import Bools, Ints
from satisfit.conditions import cell_text
from satisfit.conditions.nodes import Determines, Fixes
from satisfit.data.table import Table
from satisfit.models.repairing.mendings import cells_of


def majority_lookup(rule: Fixes, table: Table, bad: Ints, sound: Bools) -> Determines:
    """For the keys of the `bad` rows, the cell that most `sound` rows with that key have; not for a tie."""
    *keys, cells = (_texts(table, name) for name in (*rule.keys, rule.column))
    votes: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for row in np.flatnonzero(sound & np.isin(keys[0].astype(str), keys[0][bad].astype(str))).tolist():
        if all(key := tuple(own[row] for own in keys)) and cells[row] is not None:
            votes[key][cells[row]] += 1
    ranked = {key: [*own.most_common(2), ("", 0)] for key, own in votes.items()}
    rows = tuple((*key, own[0][0]) for key, own in ranked.items() if own[0][1] > own[1][1])
    return Determines(rule.keys, rule.column, rows)


def _texts(table: Table, name: str) -> np.ndarray:
    """Each row's cell as a lookup lists it, or None where it is unknown."""
    column, cells = table.schema.column(name), cells_of(table, name)
    if name not in table.schema.places:
        return cells
    if column.discrete:
        return np.array([*column.levels, None], object)[cells]
    numbers, places = np.unique(cells, return_inverse=True)
    return np.array([None if np.isnan(one) else cell_text(one) for one in numbers.tolist()], object)[places]
