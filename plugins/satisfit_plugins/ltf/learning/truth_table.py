"""The exact rule on a few columns, where a combination that never occurs is a negative example."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satisfit import Bits, Bools, Floats, Ints, Oracle
from satisfit.engines.knapsack.choices import Choices
from satisfit_plugins.ltf.learning.cut import rounded
from satisfit_plugins.ltf.learning.edge import Edge
from satisfit_plugins.ltf.learning.simplify import scales
from satisfit_plugins.ltf.products import project

_MOST_CELLS, _MOST_JOINT_CELLS, _LARGEST_WEIGHT = 1 << 14, 1 << 22, 200
"""Budgets: the cells of a table, those times all the bits, and the scales tried."""


@dataclass(frozen=True)
class _Grid:
    """The combinations, or cells, of the options of some columns."""

    choices: Choices
    columns: tuple[int, ...]

    @cached_property
    def _options(self) -> list[Ints]:
        return [self.choices.bits[self.choices.spans[column]] for column in self.columns]

    @property
    def size(self) -> int:
        return math.prod(map(len, self._options))

    @cached_property
    def places(self) -> Floats:
        """What each bit adds to the number of a row's cell."""
        places, stride = np.zeros(self.choices.n + 1), 1
        for bits in self._options:
            places[bits] = stride * np.arange(len(bits))
            stride *= len(bits)
        return places[:-1]

    def cell_of(self, rows: Bits) -> Ints:
        return project(rows, self.places).astype(np.int64)

    def features(self) -> tuple[Ints, Floats]:
        """The bits that tell cells apart, and their values in each cell."""
        values, stride = [], 1
        for bits in self._options:
            values.append((np.arange(self.size) // stride % len(bits))[:, None] == np.arange(1, len(bits)))
            stride *= len(bits)
        return np.concatenate([bits[1:] for bits in self._options]), np.hstack(values).astype(np.float64)

    def counts(self, oracle: Oracle) -> Floats:
        shares = oracle.positive_sum(lambda rows, shares: np.bincount(self.cell_of(rows), shares, self.size))
        return oracle.rows * np.maximum(shares, 0)


def from_truth_table(edge: Edge, oracle: Oracle) -> Iterator[Edge]:
    """If `edge` has few relevant columns, small weights that tell frequent cells from rare ones."""
    choices = edge.choices
    grid = _Grid(choices, tuple(at for at, span in enumerate(choices.spans) if np.ptp(edge.values[span])))
    most = min(_MOST_CELLS, 4 * oracle.rows)
    if not grid.columns or grid.size > most:
        return
    while (wider := _with_overlooked_column(grid, oracle)) and wider.size <= most:
        grid = wider

    bits, cells = grid.features()
    counts = grid.counts(oracle)
    firsts = edge.values[choices.starts]
    changes = choices.per_bit(edge.values - firsts[choices.columns])
    inside = cells @ changes[bits] + firsts.sum() >= edge.offset - 0.5
    if inside.all() or not inside.any():
        return
    usual = max(counts[inside].mean(), 0.01)
    stray = min(max(counts[~inside].mean(), 1e-4 * usual), usual / 2)
    evidence = counts * math.log(usual / stray) - (usual - stray)
    points = np.column_stack([cells, np.ones(grid.size)])
    solution = _logistic_regression(points * np.sign(evidence)[:, None], np.minimum(np.abs(evidence), 10))
    weights = np.zeros(choices.n)
    weights[bits] = solution[:-1]
    yield from _smallest_separating(Edge(choices, weights, -solution[-1]), bits, cells, points @ solution > 0)


def _with_overlooked_column(grid: _Grid, oracle: Oracle) -> _Grid | None:
    """Add the column that is most uneven within some cell, if that is beyond chance."""
    choices = grid.choices
    if grid.size * choices.n > _MOST_JOINT_CELLS:
        return None

    def joint(rows: Bits, shares: Floats) -> Floats:
        cells = grid.cell_of(rows)
        return np.array([np.bincount(cells, shares * rows[:, bit], grid.size) for bit in range(choices.n)])

    others = np.flatnonzero(~np.isin(choices.columns, grid.columns) & (choices.bits >= 0))
    even = 1 / np.bincount(choices.columns)[choices.columns[others], None]
    counts = grid.counts(oracle)
    ones = np.clip(oracle.rows * oracle.positive_sum(joint)[choices.bits[others]], 0, counts)
    surprise = sum(
        seen * np.log((seen + 1e-9) / (counts * chance + 1e-9))
        for seen, chance in ((ones, even), (counts - ones, 1 - even))
    )
    if not len(others) or np.max(surprise) < math.log(ones.size) + 2:
        return None
    return _Grid(choices, (*grid.columns, int(choices.columns[others[np.max(surprise, axis=1).argmax()]])))


def _logistic_regression(signed_points: Floats, importance: Floats) -> Floats:
    """Newton's method under a ridge that fades, which leads towards the separator of widest margin."""
    weights = np.zeros(signed_points.shape[1])
    for ridge in np.geomspace(1, 1e-4, 25):
        wrong = 0.5 - 0.5 * np.tanh(signed_points @ weights / 2)
        curvature = (signed_points.T * (importance * wrong * (1 - wrong))) @ signed_points
        gradient = (importance * wrong) @ signed_points - ridge * weights
        weights += np.linalg.solve(curvature + ridge * np.eye(len(weights)), gradient)
    return weights


def _smallest_separating(edge: Edge, bits: Ints, cells: Floats, wanted: Bools) -> Iterator[Edge]:
    if wanted.all() or not wanted.any():
        return
    for factor in scales(edge, _LARGEST_WEIGHT):
        totals = cells @ np.rint(factor * edge.weights[bits])
        if totals[wanted].min() > totals[~wanted].max():
            yield rounded(edge, factor).anchored()
            return
