"""How likely a row just outside the rule is to be valid after all. A heuristic, which orders the questions.

Rows that break the same constraints put the same question. Each refusal makes the next less promising.
"""

from collections.abc import Sequence

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.conditions import Constraint, Not, Truth
from satisfit.data.table import Table
from satisfit.learning.refining.explaining import broken

_ALONE, _WITH_NEW_OPTION, _TOGETHER = 0.2, 0.02, 0.001
"""The chance of the first row that breaks one constraint, one and a ban on an option, and any other two."""
_OFTEN = 4.0
"""A value is no news to a constraint that has been broken with it this many times."""

UNTESTED = 5e-4
"""A question with this chance is still owed. Each constraint gets 20 that break it alone."""


def chances_outside(
    rule: Sequence[Constraint], pool: Table, lines: Bools, refused: Table, rng: Rng
) -> tuple[Table, Floats]:
    """The rows of `pool` that break one constraint or two, as `lines` says, and their chances.

    A row comes sooner if it has values that its question has seldom been put with.
    """
    (places, earlier), (rows, pairs) = _pairs(broken(rule, refused)), _pairs(lines)
    kinds, questions = np.unique(np.vstack([earlier, pairs]) @ [len(rule), 1], return_inverse=True)
    old, new = np.split(questions, [len(earlier)])
    rarest, novelty = np.full(len(rows), _OFTEN), rng.random(len(rows)) / 2
    for place, column in enumerate(pool.schema.discrete):
        tried = np.zeros((len(kinds), len(column.levels)))
        np.add.at(tried, (old, refused.codes[places, place]), 1)
        own = tried[new, pool.codes[rows, place]]
        rarest, novelty = np.minimum(rarest, own + 0.3), novelty + 1 / (1 + own) ** 2
    repeats = turns_of(new, -novelty)
    turns = np.bincount(old, minlength=len(kinds))[new] + repeats + rng.random(len(rows)) / 10
    bans = np.array([_bans_an_option(each) for each in rule], bool)
    chances = np.where(bans[pairs].sum(axis=1) == 1, of_new_option(turns), _TOGETHER / turns**2)
    hastened = np.maximum(turns * np.minimum(rarest * repeats / _OFTEN, 1), 1)
    return pool[rows], np.where(pairs[:, 0] == pairs[:, 1], _ALONE / hastened**2, chances)


def of_new_option(turns: Floats) -> Floats:
    """The chance that an option is valid in some place, at that try. It falls slowly, as the option may need
    certain others beside it.
    """
    return _WITH_NEW_OPTION / turns**1.5


def turns_of(questions: Ints, keys: Floats) -> Ints:
    """Each row's turn, from 1, among those that put the same question, in the order of `keys`."""
    order, turns = np.lexsort((keys, questions)), np.empty(len(questions), np.int64)
    turns[order] = 1 + np.arange(len(order)) - np.searchsorted(questions[order], questions[order])
    return turns


def _bans_an_option(constraint: Constraint) -> bool:
    return isinstance(constraint.condition, Not) and isinstance(constraint.condition.condition, Truth)


def _pairs(lines: Bools) -> tuple[Ints, Ints]:
    """The rows that break one constraint or two, and for each the first and the last of those."""
    rows = np.flatnonzero(np.isin(lines.sum(axis=0), (1, 2)))
    if not len(rows):
        return rows, np.empty((0, 2), int)
    own = lines[:, rows]
    return rows, np.column_stack([own.argmax(axis=0), len(own) - 1 - own[::-1].argmax(axis=0)])
