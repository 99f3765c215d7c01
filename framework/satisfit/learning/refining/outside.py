"""How likely a row just outside the rule is to be valid after all. A heuristic, which orders the questions.

Rows that break the same constraints put the same question. Each refusal makes the next less promising.
"""

from collections.abc import Sequence

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng, resample
from satisfit.conditions import Constraint, Not, Truth, columns_of
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.learning.refining.explaining import broken

_ALONE, _WITH_NEW_OPTION = 0.2, 0.02
"""The chance of the first row that breaks one constraint; and that, with an option that was never on."""
_TOGETHER = np.array([0.002, 0.02, 0.3])
"""The factor for two constraints that share 0, 1 or more columns. Those that overlap hide each other."""
_OFTEN = 4.0
"""A value is no news to a constraint that has been broken with it this many times."""
_UNRELATED = 0.2
"""The worth of an untried value in a column that is far from the constraint."""

UNTESTED = 5e-4
"""A question with this chance is still owed. Each constraint gets 20 that break it alone."""


class Outside:
    """The questions that rows put to a rule. A *ban* is a constraint that some option is never on."""

    def __init__(self, rule: Sequence[Constraint], schema: Schema) -> None:
        self._rule = rule
        negated = (each.condition.condition if isinstance(each.condition, Not) else None for each in rule)
        self._bans = np.array([isinstance(test, Truth) for test in negated], bool)
        scopes = [set(columns_of(each.condition)) for each in rule]
        shared = np.array([len(one & other) for one in scopes for other in scopes], int)
        shared = shared.reshape(len(rule), len(rule))
        self._factors = np.where(np.eye(len(rule), dtype=bool), 1.0, _TOGETHER[np.minimum(shared, 2)])
        self._own = scopes_of(rule, schema)
        self._related = shared @ self._own > 0
        """For each constraint, the discrete columns of those that overlap it, on which exceptions hinge."""

    def _questions(self, lines: Bools) -> tuple[Ints, Ints, Ints, Ints]:
        """The rows that break one or two constraints, and perhaps a ban besides. For each, that ban or -1,
        and the first and the last of the constraints.
        """
        bans = lines & self._bans[:, None]
        bans &= (bans.sum(axis=0) == 1) & (lines.sum(axis=0) > 1)
        rows = np.flatnonzero(np.isin((lines ^ bans).sum(axis=0), (1, 2)))
        if not len(rows):
            return rows, rows, rows, rows
        bans, own = bans[:, rows], (lines ^ bans)[:, rows]
        ban = np.where(bans.any(axis=0), bans.argmax(axis=0), -1)
        return rows, ban, own.argmax(axis=0), len(own) - 1 - own[::-1].argmax(axis=0)

    def variants(self, pool: Table, never: Ints, count: int, rng: Rng) -> Table:
        """Rows of `pool` for every question alike. Half have a related cell changed, and most have one of the
        options on that `never` are, as that may be what the constraint lacks.
        """
        pool = pool[pool.codes[:, never].sum(axis=1) == 0]
        sizes = [len(own.levels) for own in pool.schema.discrete]
        rows, _, first, last = self._questions(broken(self._rule, pool))
        if not len(rows) or not sizes:
            return pool[:0]
        pairs = first * len(self._rule) + last
        chosen = rng.permutation(resample(self._factors[first, last] / np.bincount(pairs)[pairs], count, rng))
        found, changed = pool[rows[chosen]], np.arange(0, count, 2)
        places = any_marked(self._related[first[chosen[changed]]], rng)
        steps = rng.integers(1, np.maximum(sizes, 2)[places])
        found.codes[changed, places] = (found.codes[changed, places] + steps) % np.array(sizes)[places]
        if len(never):
            found.codes[np.arange(count // 4, count), rng.choice(never, count - count // 4)] = 1
        return found

    def chances(self, pool: Table, lines: Bools, refused: Table, rng: Rng) -> tuple[Table, Floats]:
        """The rows of `pool` that put a question, where `lines` says what they break, and their chances.

        A row comes sooner if it has values that its question has seldom been put with.
        """
        places, *earlier = self._questions(broken(self._rule, refused))
        rows, ban, first, last = self._questions(lines)
        keys = len(self._rule) ** np.arange(3) @ np.hstack([earlier, [ban, first, last]])[::-1]
        kinds, questions = np.unique(keys, return_inverse=True)
        old, new = np.split(questions, [len(places)])
        rarest, novelty = np.full(len(rows), _OFTEN), rng.random(len(rows)) / 10
        for place, column in enumerate(pool.schema.discrete):
            tried = np.zeros((len(kinds), len(column.levels)))
            np.add.at(tried, (old, refused.codes[places, place]), 1)
            own = tried[new, pool.codes[rows, place]]
            rarest = np.minimum(rarest, own + 0.3)
            novelty += np.where(self._related[first, place], 1, _UNRELATED) / (1 + own) ** 2
        # A new option can fill a gap, but not undo an excess.
        novelty -= (ban >= 0) * ((pool.codes[rows] > 0) & self._own[first]).sum(axis=1)
        repeats = turns_of(new, -novelty)
        turns = np.bincount(old, minlength=len(kinds))[new] + repeats + rng.random(len(rows)) / 10
        sooner = np.maximum(turns * np.minimum(rarest * repeats / _OFTEN, 1), 1)
        hastened = np.where(first == last, sooner, turns)
        chances = np.where(ban < 0, _ALONE / hastened**2, of_new_option(turns))
        lacking = self._lacking(pool[rows[first == last]], first[first == last], rng)
        return pool[rows], chances * self._factors[first, last] * np.where(ban < 0, 1, lacking[first])

    def _lacking(self, rows: Table, culprits: Ints, rng: Rng) -> Floats:
        """How likely each constraint is to lack an alternative, from rows that break it.

        Hardly, if it only keeps options apart, so that switching one on never satisfies it.
        """
        lines, fixable = np.arange(len(rows)), np.zeros(len(self._rule), bool)
        if rows.codes.size:
            off = self._own[culprits] & (rows.codes == 0)
            rows.codes[lines, any_marked(off, rng)] |= off.any(axis=1)
            fixable[culprits[~broken(self._rule, rows)[culprits, lines]]] = True
        return np.where(fixable, np.where(self._own.sum(axis=1) > 2, 3, 0.5), 0.1)


def any_marked(marks: Bools, rng: Rng) -> Ints:
    """For each line, one of its marked places at random; any place, if none is marked."""
    return (rng.random(marks.shape) + marks).argmax(axis=1)


def scopes_of(rule: Sequence[Constraint], schema: Schema) -> Bools:
    """A line for each constraint, with the discrete columns that it reads."""
    names = [own.name for own in schema.discrete]
    lines = [np.isin(names, list(columns_of(each.condition))) for each in rule]
    return np.array(lines, bool).reshape(len(rule), len(names))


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
