"""Telling a faint constraint from a case that is merely rare, which leaves a gap too. Heuristics."""

from collections.abc import Sequence

import numpy as np

from satisfit.conditions import Constraint, holds
from satisfit.data.table import Table
from satisfit.engines.clauses.groups import Group
from satisfit.engines.clauses.literals import literal
from satisfit.engines.clauses.stating import constraint_of

_COST_OF_A_BREAK = 10
"""In constraints that hold. Held-out rows break one false clause in five, so this wants most to be true."""
_MOST_LOST = 0.003
"""The share of unseen rows that false constraints may reject, beside one row."""
_CLEAR_OF = 1.5
"""Evidence is noisy, so a constraint needs this many times that of the first one which is doubted."""
_ROWS_PER_LONE_VALUE = 500
"""Among so many rows, a flag that just one of them sets is no sign that others are waiting for their row."""


def evidence_needed(found: Sequence[Constraint], held_out: Table, by_skew: float = 0.0) -> float:
    """How far down the order of evidence they go on holding in other rows. Mere skew gives `by_skew`.

    That is the longest run whose worth is near the best, so that one stray row does not end it.
    """
    found = sorted(found, key=lambda constraint: -(constraint.evidence or 0))
    broken = np.array([~holds(c.condition, held_out) for c in found], bool).reshape(len(found), len(held_out))
    lost = np.append(0, np.logical_or.accumulate(broken).sum(axis=1))
    worth = np.cumsum(np.append(0, 1 - _COST_OF_A_BREAK * broken.any(axis=1)))
    worth = worth[lost <= 1 + _MOST_LOST * len(held_out)]
    slack = min((worth.max() + _COST_OF_A_BREAK) / 2, 2 * _COST_OF_A_BREAK)
    doubted = found[np.flatnonzero(worth >= worth.max() - slack)[-1] :]
    return _CLEAR_OF * max(by_skew, (doubted[0].evidence or 0) if doubted else 0)


def constants(rows: Table) -> list[Constraint]:
    """The bits that never change, unless half as many that change in just one row show that to be chance.

    A value that is never seen is taken to be as rare as the rarest that is.
    """
    ones = rows.weights @ (bits := rows.bits())
    rarer, fixed = np.minimum(ones, rows.total - ones), np.flatnonzero((bits == bits[:1]).all(axis=0))
    if (rarer.round() == 1).sum() > max(len(fixed) / 2, rows.total / _ROWS_PER_LONE_VALUE):
        return []
    evidence = float(np.delete(rarer, fixed).min(initial=rows.total / 2))
    units = (Group((literal(int(bit), bool(ones[bit])),)) for bit in fixed)
    return [constraint_of(unit, rows.schema, evidence) for unit in units]
