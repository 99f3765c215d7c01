"""The stages of the cascades in model files of version 2, which hold trees of counts. None is learned now.

A cell is reached by halving the column again and again, as in a Pólya tree. At each halving a node's odds are
its own counts, shrunk towards its parent's odds. So a small leaf says roughly where its values lie, and
inherits the fine detail.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from satisfit import Bools, Column, Floats, Ints, Schema, Table
from satisfit.conditions import DatePart, Value, values
from satisfit_plugins.cascade.mixture import Uniforms
from satisfit_plugins.cascade.scale import Scale

Answers = NDArray[np.int16]
"""A line for each question, a column for each row."""
DEPTHS = 10
"""Deeper halvings share the last one's shrinkage."""
_UNSEEN = 0.03
"""The rows that every cell is taken to hold before any is seen."""
_RAKINGS = 4
_NOISE = 2.0
"""The nats by which the rows must beat an even spread over a halving, before the root heeds them."""


class Halvings:
    """Halving `j` cuts the cells `low[j]:high[j]` at `middle[j]`, near their median."""

    def __init__(self, counts: Floats) -> None:
        below = np.concatenate([[0], np.cumsum(counts + counts.mean() / 8 + 1e-9)])
        spans, middles = [(0, len(counts), 0)] * (len(counts) > 1), []
        for low, high, depth in spans:
            middle = low + 1 + int(np.abs(below[low + 1 : high] - (below[low] + below[high]) / 2).argmin())
            middles.append(middle)
            for start, stop in ((low, middle), (middle, high)):
                spans += [(start, stop, min(depth + 1, DEPTHS - 1))] * (stop - start > 1)
        self.low, self.high, self.depth = np.array(spans, np.int64).reshape(-1, 3).T
        self.middle = np.array(middles, np.int64)

    def counts(self, table: Floats) -> tuple[Floats, Floats]:
        """For each line of counts by cell, and each halving: the count above its middle, and in all."""
        below = np.hstack([np.zeros((len(table), 1)), np.cumsum(table, axis=1)])
        return below[:, self.high] - below[:, self.middle], below[:, self.high] - below[:, self.low]


@dataclass(frozen=True)
class Tree:
    """Nodes are listed level by level. The `k`th that asks a question has the children `2k + 1`, `2k + 2`."""

    questions: Ints
    cuts: Ints
    counts: Floats
    """A line for each leaf, a column for each cell."""
    shrinkage: Floats
    """For each depth of halving, the rows that a parent's odds are worth."""
    room: Floats | None
    """The width of each cell, if the column is numeric."""

    @cached_property
    def _first_child(self) -> Ints:
        return 2 * np.cumsum(self.questions >= 0) - 1

    @cached_property
    def halvings(self) -> Halvings:
        return Halvings(self.counts.sum(axis=0))

    def leaves(self, answers: Answers) -> Ints:
        nodes = np.zeros(answers.shape[1], np.int64)
        rows = np.arange(len(nodes) * (len(self.questions) > 1))
        while len(rows):
            at = nodes[rows]
            nodes[rows] = at = self._first_child[at] + (answers[self.questions[at], rows] > self.cuts[at])
            rows = rows[self.questions[at] >= 0]
        return (np.cumsum(self.questions < 0) - 1)[nodes]

    def odds(self) -> Floats:
        """For each leaf and halving, the chance of the upper half."""
        asking = np.flatnonzero(self.questions >= 0)
        table = np.empty((len(self.questions), self.counts.shape[1]))
        table[self.questions < 0] = self.counts
        for node in asking[::-1].tolist():
            table[node] = table[self._first_child[node]] + table[self._first_child[node] + 1]
        table[0] += _UNSEEN
        odds, rows = self.halvings.counts(table)
        odds[0] = self._smoothed(odds[0] / rows[0], rows[0])
        prior = self.shrinkage[self.halvings.depth]
        for place, node in enumerate(asking.tolist()):
            pair = slice(2 * place + 1, 2 * place + 3)
            odds[pair] = (odds[pair] + prior * odds[node]) / (rows[pair] + prior)
        return odds[self.questions < 0].clip(1e-6, 1 - 1e-6)

    def _smoothed(self, odds: Floats, rows: Floats) -> Floats:
        """The root's odds, shrunk towards the widths' as by James and Stein."""
        from scipy.special import rel_entr

        if self.room is None:
            return odds
        even = np.divide(*self.halvings.counts(self.room[None]))[0].clip(1e-12, 1 - 1e-12)
        nats = rows * (rel_entr(odds, even) + rel_entr(1 - odds, 1 - even))
        return odds + (even - odds) * (_NOISE / np.maximum(nats, _NOISE)) ** 2

    @cached_property
    def chances(self) -> Floats:
        """For each leaf and cell."""
        chances, halvings = np.ones_like(self.counts), self.halvings
        spans = zip(halvings.low, halvings.middle, halvings.high, self.odds().T[:, :, None], strict=True)
        for low, middle, high, odds in spans:
            chances[:, low:middle] *= 1 - odds
            chances[:, middle:high] *= odds
        if self.room is None:
            # Shrinking takes from a rare value, whose rows sit in small leaves. Raking gives it back.
            rows, wanted = self.counts.sum(axis=1) + _UNSEEN, self.counts.sum(axis=0) + _UNSEEN
            for _ in range(_RAKINGS):
                chances *= wanted / (rows @ chances)
                chances /= chances.sum(axis=1, keepdims=True)
        return chances

    @cached_property
    def _running(self) -> Floats:
        """Leaf `k`'s cells share out the interval from `k` to `k + 1`."""
        return np.cumsum(self.chances)

    def draw(self, answers: Answers, shares: Floats) -> Ints:
        leaves, size = self.leaves(answers), self.counts.shape[1]
        places = np.searchsorted(self._running, leaves + shares, side="right")
        return np.clip(places - leaves * size, 0, size - 1)

    @classmethod
    def from_json(cls, data: dict[str, Any], size: int, most_questions: int, room: Floats | None) -> Self:
        questions, shrinkage = np.array(data["questions"], np.int64), np.array(data["shrinkage"], float)
        asking = np.flatnonzero(questions >= 0)
        cuts, counts = np.zeros_like(questions), np.zeros((len(asking) + 1, size))
        cuts[asking] = data["cuts"]
        counts.flat[np.cumsum(data["gaps"], dtype=np.int64)] = data["counts"]
        shaped = len(questions) == 2 * len(asking) + 1 and (asking <= 2 * np.arange(len(asking))).all()
        if not shaped or questions.max() >= most_questions or counts.min() < 0 or not (shrinkage > 0).all():
            raise ValueError("a column's tree is malformed")
        return cls(questions, cuts, counts, shrinkage.reshape(DEPTHS), room)


@dataclass(frozen=True)
class Question:
    """An earlier column's cell, that cell's rank in another order, a part of its date, or a regression.

    A regression's `line` has a column, a `stretched` scale and a weight for each term, and is cut at `cuts`.
    """

    column: str
    ranks: tuple[int, ...] = ()
    part: Any = None
    line: tuple[tuple[str, float, float], ...] = ()
    cuts: tuple[float, ...] = ()

    def answer(self, table: Table, cells: dict[str, Any]) -> NDArray[Any]:
        if self.line:
            terms = [weight * stretched(table, name, scale) for name, scale, weight in self.line]
            return np.searchsorted(self.cuts, np.sum(terms, axis=0))
        if self.part:
            return values(DatePart(self.part, self.column), table)
        return np.array(self.ranks)[cells[self.column]] if self.ranks else cells[self.column]


def stretched(table: Table, name: str, scale: float) -> Floats:
    """A column's numbers or, with a `scale`, nearly their logarithms, in which a product is a sum."""
    numbers = np.nan_to_num(values(Value(name), table)).clip(-1e100, 1e100)
    return np.arcsinh(numbers / scale) if scale else numbers


@dataclass(frozen=True)
class TreeStage:
    """A numeric column has a `scale`. A discrete one has `codes`, ordered to keep like ones together."""

    column: Column
    scale: Scale | None
    codes: Ints
    questions: tuple[Question, ...]
    trees: tuple[Tree, ...]
    """The column's distribution is the mean of theirs."""
    saved: dict[str, Any]
    """Its entry in the model file."""

    @property
    def parents(self) -> tuple[str, ...]:
        """The columns that it reads, those nearest the trees' roots first."""
        asked = Counter({each.column: 0 for each in self.questions})
        asked.update({name: 0 for each in self.questions for name, _, _ in each.line})
        for tree in self.trees:
            for node in np.flatnonzero(tree.questions >= 0).tolist():
                asked[self.questions[tree.questions[node]].column] += 1000 // (node + 1)
        return tuple(name for name, _ in asked.most_common())

    @property
    def parameters(self) -> int:
        leaves, cells = self.trees[0].counts.shape
        return int(cells + 3 * leaves)

    def advance(
        self, table: Table, cells: dict[str, Any], empty: Bools, uniforms: Uniforms, weighed: bool
    ) -> Floats:
        """As `Stage.advance`. What it shows to later columns is each row's cell."""
        answers = np.array([question.answer(table, cells) for question in self.questions], np.int16)
        answers, entries = answers.reshape(len(self.questions), len(table)), table.cells(self.column.name)
        if len(rows := np.flatnonzero(empty)):
            which, where, within = (uniforms(len(table))[rows] for _ in range(3))
            drawn, chosen = np.empty(len(rows), np.int64), (which * len(self.trees)).astype(int)
            for place, tree in enumerate(self.trees):
                drawn[chosen == place] = tree.draw(answers[:, rows[chosen == place]], where[chosen == place])
            entries[rows] = self.scale.numbers_at(drawn, within) if self.scale else self.codes[drawn]
        own = cells[self.column.name] = (
            self.scale.locate(entries) if self.scale else np.argsort(self.codes)[entries]
        )
        if not weighed or empty.all():
            return np.zeros(len(table))
        chances = np.mean([tree.chances[tree.leaves(answers), own] for tree in self.trees], axis=0)
        logs = (
            self.scale.log_density(entries, chances * self.scale.within(entries)[2])
            if self.scale
            else np.log(chances)
        )
        return np.where(empty, 0, logs)

    def to_json(self) -> dict[str, Any]:
        return self.saved

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema) -> Self:
        column, codes = schema.column(data["column"]), np.array(data["codes"], np.int64)
        if sorted(codes) != list(range(len(column.levels))) or not data["trees"]:
            raise ValueError(f"the stage of column {column.name!r} is malformed")
        scale = Scale.from_json(data["scale"]) if column.numeric else None
        questions = tuple(
            Question(name, tuple(ranks), part, tuple(map(tuple, line)), tuple(cuts))
            for name, ranks, part, line, cuts in data["questions"]
        )
        size, room = (scale.size, scale.room) if scale else (len(codes), None)
        trees = tuple(Tree.from_json(tree, size, len(questions), room) for tree in data["trees"])
        return cls(column, scale, codes, questions, trees, data)
