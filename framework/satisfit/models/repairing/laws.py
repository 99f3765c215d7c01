"""All that a repaired row must obey, each in a form that can be judged of that row alone."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Ints
from satisfit.conditions import Condition, Determines, Fixes, cell_text, columns_of, is_batch_rule
from satisfit.conditions.cells import labels_of, unknown
from satisfit.conditions.evaluation import TRUE, Truths, truths
from satisfit.data.table import Table
from satisfit.models.checking.batch import MODEL_RULE, Batch


@dataclass(frozen=True)
class Law:
    words: str
    columns: tuple[str, ...]
    truths: Callable[[Table], Truths]
    rows: Ints
    """The rows that may break it."""
    condition: Condition | None = None


def laws_of(batch: Batch, table: Table, bad: Ints) -> list[Law]:
    """Those on single cells first, then the others, narrowest first. `table` has its unfit cells unknown."""

    def is_known(names: tuple[str, ...], rows: Table) -> Truths:
        return ~unknown(names, rows) * np.int8(TRUE)

    cells = [
        Law(one.rule, one.columns, partial(is_known, one.columns), one.rows) for one in batch.unfit_cells
    ]
    laws = []
    for rule in (rule for rule in batch.rules if rule.is_law):
        law = rule.constraint.condition
        law = _majority_lookup(law, batch, table, bad) if isinstance(law, Fixes) else law
        if not is_batch_rule(law):
            laws.append(Law(rule.words, columns_of(law), partial(truths, law), bad, law))
    laws.sort(key=lambda law: len(law.columns))
    if not batch.stated:
        laws.append(
            Law(MODEL_RULE, tuple(table.schema.places), lambda rows: batch.accepts(rows) * np.int8(TRUE), bad)
        )
    return [*cells, *laws]


def _majority_lookup(rule: Fixes, batch: Batch, table: Table, bad: Ints) -> Determines:
    """For the keys of the `bad` rows, the cell that most rows with that key have; not for a tie.

    A row that is bad by itself has no vote.
    """
    *keys, cells = (_texts(table, name) for name in (*rule.keys, rule.column))
    voters = np.isin(keys[0].astype(str), keys[0][bad].astype(str))
    voters[batch.bad_rows(alone=True)] = False
    votes: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for row in np.flatnonzero(voters).tolist():
        if all(key := tuple(own[row] for own in keys)) and cells[row] is not None:
            votes[key][cells[row]] += 1
    ranked = {key: [*own.most_common(2), ("", 0)] for key, own in votes.items()}
    rows = tuple((*key, own[0][0]) for key, own in ranked.items() if own[0][1] > own[1][1])
    return Determines(rule.keys, rule.column, rows)


def _texts(table: Table, name: str) -> NDArray[Any]:
    """Each row's cell as a lookup lists it, or None where it is unknown."""
    if not table.schema.column(name).numeric:
        labels, codes = labels_of(name, table)
        return labels[codes]
    numbers, places = np.unique(table.cells(name), return_inverse=True)
    return np.array([None if np.isnan(one) else cell_text(one) for one in numbers.tolist()], object)[places]
