"""Fitting an `Edge` to positive rows by Newton's method, through statistical queries alone.

The objective is the edge's log-volume plus the mean penalty of the rows near or past it. It is minimised at a
fixed sharpness, which then rises by stages. This is a heuristic.
"""

import math
from dataclasses import dataclass

import numpy as np

from satisfit import Bits, Bools, Floats, Ints, Oracle, batches
from satisfit_plugins.ltf.learning.edge import Edge
from satisfit_plugins.ltf.products import project, weighted_sum

WIDEST = 0.3
_NARROWEST = 5e-4
_ROWS_PER_WEIGHT = 0.85
"""Along the final edge. With half or twice as many, knapsacks were learned with half as much error again."""
_STEP_SIZES = 0.5 ** np.arange(-1, 8)
_NARROWING, _MOST_STEPS, _TOLERANCE = 2.5, 8, 0.01
"""Budgets: the factor between two stages' widths, the steps of a stage, and the gain that ends it."""
_CURVATURE_ROWS = 3000
_GOLDEN = (math.sqrt(5) - 1) / 2
_MOST_DAMPINGS = 40


def _sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(values / 2)


@dataclass(frozen=True)
class Penalty:
    """What a row at depth u costs: `exp(-u)` well inside, and `steepest` more for each unit outside."""

    steepest: float
    reach: float = math.inf
    """A row further outside than this counts as junk, and is ignored."""

    def cost(self, depths: Floats) -> Floats:
        outside = -depths - math.log(self.steepest)
        return self.steepest * (np.maximum(outside, 0) + np.log1p(np.exp(-np.abs(outside))))

    def slope(self, depths: Floats) -> Floats:
        """Minus the derivative of `cost`."""
        return self.steepest * _sigmoid(-depths - math.log(self.steepest))

    def trust(self, depths: Floats) -> Floats:
        """The weight that a row gets, from 1 down to 0 for junk."""
        return _sigmoid(depths + self.reach)


NO_JUNK = Penalty(steepest=1e4)
"""Holds on to every row, like a soft minimum of the rows' totals."""
SOME_JUNK = Penalty(steepest=1, reach=5)
"""The log-likelihood of a sigmoid edge with junk beyond it."""
DISTANT_JUNK = Penalty(steepest=2, reach=12)
"""The same for a rough start, where good rows may still lie far outside."""
DENSE_JUNK = Penalty(steepest=1, reach=2)
"""The same where junk is nearly as dense as good rows."""


def fine_width(oracle: Oracle, free: Bools) -> float:
    """The width that generalises best."""
    return float(np.clip(_ROWS_PER_WEIGHT * (free.sum() + 1) / oracle.rows, _NARROWEST, WIDEST))


def anneal(edge: Edge, oracle: Oracle, penalty: Penalty, *, start: float, stop: float, free: Bools) -> Edge:
    """Fit the weights of the `free` bits while the edge narrows from width `start` to `stop`."""
    bits = np.flatnonzero(free)
    for width in np.geomspace(start, stop, 1 + math.ceil(abs(math.log(start / stop, _NARROWING)))):
        for _ in range(_MOST_STEPS):
            edge = edge.sharpened(width)
            direction = _direction(edge, oracle, penalty, bits)
            edge, gain = _line_search(edge, direction, oracle, penalty)
            if gain < _TOLERANCE * edge.width:
                break
    return edge


def _derivatives(edge: Edge, oracle: Oracle, penalty: Penalty, bits: Ints) -> tuple[float, Floats, Floats]:
    """The share of rows that are trusted, their mean slope, and the curvature of their mean cost.

    The variables are the weights of `bits`, turning about the centre, and last the depth of the centre.
    """
    size, centre = len(bits) + 1, edge.centre[bits]

    def total(rows: Bits, shares: Floats) -> Floats:
        depths = edge.depths(rows)
        trust, slope = shares * penalty.trust(depths), penalty.slope(depths)
        force = trust * slope
        answer = np.zeros((size + 2, size))
        answer[-1, 0] = trust.sum()
        answer[-2, :-1] = weighted_sum(force.astype(np.float32), rows)[bits] - force.sum() * centre
        answer[-2, -1] = force.sum()
        # The curvature need only be roughly right, so rows of little stiffness are thinned out.
        stiffness = force * np.maximum(1 - slope / penalty.steepest, 0.3)
        least = edge.width / (_CURVATURE_ROWS + 4 * size)
        kept = np.flatnonzero(stiffness > least * (np.arange(1, len(rows) + 1) * _GOLDEN % 1))
        for batch in batches(len(kept), size, cells=1 << 21):
            points = np.ones((len(kept[batch]), size), np.float32)
            np.subtract(rows[kept[batch]].take(bits, axis=1), centre.astype(np.float32), out=points[:, :-1])
            points *= np.sqrt(np.maximum(stiffness[kept[batch]], least)).astype(np.float32)[:, None]
            answer[:-2] += points.T @ points
        return answer

    answer = oracle.positive_sum(total)
    return float(answer[-1, 0]), answer[-2], (answer[:-2] + answer[:-2].T) / 2


def _direction(edge: Edge, oracle: Oracle, penalty: Penalty, bits: Ints) -> Edge:
    """The damped Newton step, as a change of weights and offset."""
    trust, gradient, curvature = _derivatives(edge, oracle, penalty, bits)
    force, tilt = trust * edge.width, edge.tilt
    gradient[-1] -= force
    variances = np.append(edge.variances[bits], 1)
    damping = force * (max(0.0, tilt.rate) + 0.05) * variances + 0.1 / oracle.rows
    # Along this direction the edge would only sharpen, so it is held stiff.
    values = edge.values - tilt.means[edge.choices.columns]
    growth = np.append(edge.choices.per_bit(tilt.chances * values)[bits], 0)
    curvature += np.outer(growth, growth * (100 * force / (tilt.variances.sum() + 1e-9)))
    step = _solve(curvature, damping, gradient)
    turn = np.zeros(len(edge.weights))
    turn[bits] = step[:-1]
    return Edge(edge.choices, turn, float(turn @ edge.centre - step[-1]))


def _solve(curvature: Floats, damping: Floats, gradient: Floats) -> Floats:
    """Solve the damped system, with more damping if an inexact oracle has left it indefinite."""
    for _ in range(_MOST_DAMPINGS):
        try:
            np.linalg.cholesky(curvature + np.diag(damping / 2))
        except np.linalg.LinAlgError:
            damping = 2 * damping + damping.mean()
        else:
            return np.asarray(np.linalg.solve(curvature + np.diag(damping), gradient), np.float64)
    return np.zeros_like(gradient)


def _line_search(edge: Edge, direction: Edge, oracle: Oracle, penalty: Penalty) -> tuple[Edge, float]:
    """The best edge along `direction`, and by how much it lowers the objective."""

    def savings(rows: Bits, shares: Floats) -> Floats:
        vectors = np.stack([edge.weights, direction.weights], axis=1).astype(np.float32)
        depths, changes = (project(rows, vectors) - np.array([edge.offset, direction.offset])).T
        trust = shares * penalty.trust(depths)
        near = np.minimum(depths, depths + _STEP_SIZES[0] * changes) < 15
        after = penalty.cost(depths[near] + np.outer(_STEP_SIZES, changes[near]))
        return np.append((penalty.cost(depths[near]) - after) @ trust[near], trust.sum())

    *saved, trust = oracle.positive_sum(savings)
    best, most = edge, 0.0
    for size, saving in zip(_STEP_SIZES, saved, strict=True):
        weights, offset = edge.weights + size * direction.weights, edge.offset + size * direction.offset
        moved = Edge(edge.choices, weights, offset)
        gain = float(saving - trust * (moved.log_volume - edge.log_volume))
        if gain > most:
            best, most = moved, gain
        elif most:
            break
    return best, most
