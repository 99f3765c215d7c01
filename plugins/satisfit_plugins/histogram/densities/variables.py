"""The nodes of a piece's tree. Each is a column with its cells pooled, or a bundle of discrete columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from satisfit import MISSING, Floats, Ints, Rng, row_keys

from .density import Cells, Factors, indices, log, pick, positive
from .grid import Grid


@dataclass(frozen=True)
class Variable:
    """The `columns` can hold the rows of `patterns`, and no others.

    Pattern `i` belongs to state `states[i]`, and within its state is as likely as `weights[i]` says.
    A single column lists all its cells in order. Scoring is fastest where state 0 is the commonest.
    """

    columns: Ints
    patterns: Cells
    states: Ints
    weights: Floats

    @cached_property
    def size(self) -> int:
        return int(self.states.max()) + 1

    @cached_property
    def nonzero_share(self) -> float:
        """About how often it is out of state 0."""
        return float(self.weights[self.states > 0].sum() / self.weights.sum())

    @cached_property
    def emissions(self) -> Floats:
        """Pr[pattern | state], a row for each state."""
        table = (self.states == np.arange(self.size)[:, None]) * self.weights
        return table / table.sum(axis=1, keepdims=True)

    @cached_property
    def _trie(self) -> list[Ints]:
        """For each column: from a pattern that agrees so far and the next cell, to one that still does.

        The last row and the last column of each table stand for no match.
        """
        tables, numbers = [], np.arange(len(self.patterns))
        agreeing = np.zeros(len(numbers), np.int64)
        for cells in self.patterns.T:
            tables.append(np.full((len(numbers) + 1, cells.max() + 2), -1))
            tables[-1][agreeing, cells] = numbers
            agreeing = tables[-1][agreeing, cells]
        return tables

    def match(self, columns: Cells) -> Ints:
        """The pattern of each row, or -1. The rows are complete, and given column by column."""
        if len(self.columns) == 1:
            return columns[self.columns[0]].astype(np.int64)
        found = np.zeros(columns.shape[1], np.int64)
        for column, table in zip(self.columns, self._trie, strict=True):
            width = table.shape[1]
            found = table.ravel()[found * width + np.minimum(columns[column], width - 1)]
        return found

    def agrees(self, cells: Cells) -> Floats:
        """For each pattern and row, whether the pattern agrees with the row's filled cells."""
        own = cells[:, self.columns]
        return ((own == self.patterns[:, None]) | (own == MISSING)).all(axis=2).astype(np.float64)

    def product(self, factors: Factors) -> Floats:
        """For each pattern, that of its cells' factors."""
        product = np.ones(len(self.patterns))
        for column, cells in zip(self.columns.tolist(), self.patterns.T, strict=True):
            product *= factors[column][cells] if column in factors else 1
        return product

    def draw(self, states: Ints, given: Cells, rng: Rng) -> Cells:
        """A pattern in each of these states. `given` has a row for each to agree with, or one for all."""
        if self.size == len(self.patterns):
            return self.patterns[np.argsort(self.states)].take(states, axis=0)
        if len(given) == 1:
            chosen = pick(self.emissions * self.agrees(given).T, states, rng)
        else:
            chosen = pick(self.emissions[states] * self.agrees(given).T, np.arange(len(states)), rng)
        return self.patterns.take(chosen, axis=0)

    def to_json(self) -> dict[str, Any]:
        data = {"columns": self.columns.tolist(), "states": self.states.tolist()}
        if len(self.columns) > 1:
            data["patterns"] = self.patterns.tolist()
        if self.size < len(self.patterns):
            data["weights"] = self.weights.tolist()
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any], grid: Grid) -> "Variable":
        columns = indices(data["columns"], len(grid.sizes))
        sizes = grid.sizes[columns]
        listed = indices(data["patterns"], sizes) if len(columns) != 1 else np.arange(sizes[0])[:, None]
        states = indices(data["states"], len(listed))
        if (
            listed.shape != (len(states), len(columns))
            or len(np.unique(row_keys(listed))) < len(listed)
            or not np.bincount(states).all()
        ):
            raise ValueError("a variable's patterns are malformed")
        weights = positive(data.get("weights", np.ones(len(states))), len(states))
        return cls(columns, listed.astype(np.int16), states, weights)


def encode(variables: Sequence[Variable], columns: Cells) -> tuple[Cells, Floats]:
    """The states in complete rows, given column by column, and the rows' log probability given the states.

    There is a line of states for each variable, and a last one of zeros, for the root above them all.
    """
    count = columns.shape[1]
    states, logs = np.zeros((len(variables) + 1, count), np.int16), np.zeros(count)
    for place, variable in enumerate(variables):
        found = variable.match(columns)
        states[place] = variable.states[found]
        if variable.size < len(variable.patterns):
            logs += log(variable.emissions.sum(axis=0))[found]
        if len(variable.columns) > 1:
            logs[found < 0] = -np.inf
    return states, logs
