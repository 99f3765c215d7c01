"""From a fitted direction to a rule: integer weights, and the threshold of greatest likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from satisfit import Bits, Floats, Ints, Oracle, Space
from satisfit.engines.knapsack.choices import NO_BIT, Choices
from satisfit.engines.knapsack.knapsack import Knapsack
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.learning.edge import Edge

NEARBY = 2.0
"""Junk rows may be near misses, spread over no more than exp(NEARBY) times the rule's volume."""

_WINDOW = 30.0
"""Thresholds are tried up to this many nats of volume beyond the edge."""
_MOST_LEVELS, _MOST_CELLS = 2 * 10**6, 6 * 10**8
"""Budgets for the table of volumes."""
_ROUNDING_NOISE = 0.1
"""How far rounding may move the edge, in widths. Less takes a larger table."""


@dataclass(frozen=True)
class Cut:
    """A rule, and how well it explains the oracle's rows."""

    rule: Halfspace
    edge: Edge
    """In the rule's own integer units."""
    loss: float
    """The negative log-likelihood of all rows in nats, less that under the uniform distribution."""
    rejected: float
    """The share of the rows."""
    slack: float
    """The nats of volume that it would take to accept every row."""
    unevenness: float
    """By how much, at most, an outer layer's share of the volume exceeds its share of the accepted rows."""

    def is_even(self, rows: float, width: float) -> bool:
        """Whether the rows fill the rule up to its edge, as far as a fit of this width can tell."""
        return self.unevenness <= 2 * width + 2 / math.sqrt(rows)

    def is_clean(self, rows: float, width: float) -> bool:
        """Whether, besides, no row lies well outside."""
        return self.is_even(rows, width) and self.slack <= 3 * width


def _costs(edge: Edge) -> tuple[Floats, float]:
    """Each option's cost, and the budget, when the edge is read as a knapsack."""
    best = np.maximum.reduceat(edge.values, edge.choices.starts)
    return best[edge.choices.columns] - edge.values, float(best.sum() - edge.offset)


def _widest_budget(edge: Edge) -> float:
    costs, budget = _costs(edge)
    greatest_cost = float(np.maximum.reduceat(costs, edge.choices.starts).sum())
    return min(greatest_cost, max(0.0, budget) + _WINDOW / edge.width)


def rounded(edge: Edge, factor: float) -> Edge:
    """The edge with its weights multiplied by `factor` and rounded, about the same centre."""
    weights = np.rint(edge.weights * factor)
    offset = edge.offset * factor + (weights - edge.weights * factor) @ edge.centre
    divisor = math.gcd(*map(int, weights)) or 1
    return Edge(edge.choices, weights / divisor, float(offset / divisor))


def resolution(edge: Edge) -> float:
    """A factor at which rounding moves the edge by a small part of its width, yet counting stays quick."""
    wanted = math.sqrt((edge.variances.sum() + 1) / 12) / _ROUNDING_NOISE
    levels = min(_MOST_LEVELS, _MOST_CELLS / edge.choices.n)
    return min(wanted, levels / max(1.0, _widest_budget(edge)))


def to_halfspace(edge: Edge, space: Space, budget: int) -> Halfspace:
    """The rule of an edge with integer weights. An option that can never be taken costs `budget + 1`."""
    live, every = edge.choices, Choices.of(space)
    costs = np.minimum(_costs(edge)[0], budget + 1).astype(np.int64)
    set_costs = np.where(live.per_bit(np.ones(len(costs), bool)), live.per_bit(costs), budget + 1)
    clear_costs = np.zeros(len(every.starts), np.int64)
    clear_costs[every.columns[every.bits == NO_BIT]] = budget + 1
    clear_costs[live.columns[live.bits == NO_BIT]] = costs[live.bits == NO_BIT]
    weights: Ints = every.per_bit(clear_costs[every.columns]) - set_costs
    return Halfspace(tuple(weights), clear_costs.sum() - budget)


def widened(cut: Cut, space: Space, nats: float) -> Halfspace:
    """The cut's rule with its threshold lowered, for about `nats` more volume."""
    return to_halfspace(cut.edge, space, math.ceil(_costs(cut.edge)[1] + nats / cut.edge.width))


def best_cut(edge: Edge, oracle: Oracle, space: Space, junk_spread: float = NEARBY) -> Cut:
    """The likeliest threshold for an edge with integer weights, if rejected rows are junk at an unknown rate.

    One batch of queries gives the share of the target beyond every threshold, and a table gives the volumes.
    A fit has loose rows at its edge even on clean data, so rejecting any at all costs a nat for each weight.
    """
    widest = math.ceil(_widest_budget(edge))
    outer = to_halfspace(edge, space, widest)

    def beyond(rows: Bits, shares: Floats) -> Floats:
        costs = np.minimum(widest + outer.threshold - outer.totals(rows), widest + 1).astype(np.int64)
        return np.cumsum(np.bincount(costs, shares, widest + 2)[:0:-1], dtype=np.float64)[::-1]

    rejected = np.clip(oracle.positive_sum(beyond), 0, 1)
    rejected = rejected[: np.argmax(rejected <= rejected[-1]) + 1]
    costs, budget = _costs(edge)
    order = np.lexsort((costs, edge.choices.columns))
    order = order[costs[order] < len(rejected)]
    knapsack = Knapsack(edge.choices.only(order), costs[order].astype(np.int64), len(rejected) - 1)
    log_volumes = np.minimum(knapsack.log_counts(max(0.0, budget)) - math.log(space.size), 0)

    tried = np.flatnonzero((rejected <= max(0.5, rejected[-1])) & np.isfinite(log_volumes))
    losses = oracle.rows * _losses(rejected[tried], log_volumes[tried], junk_spread)
    losses += (rejected[tried] > 0) * np.count_nonzero(edge.weights)
    best = int(tried[losses.argmin()])
    moved = Edge(edge.choices, edge.weights, edge.offset + budget - best)
    slack = math.inf if rejected[-1] else float(log_volumes[-1] - log_volumes[best])
    rows_within = (1 - rejected[: best + 1]) / max(1e-9, 1 - rejected[best])
    unevenness = float((rows_within - np.exp(log_volumes[: best + 1] - log_volumes[best])).max())
    rule = to_halfspace(edge, space, best)
    return Cut(rule, moved, float(losses.min()), float(rejected[best]), slack, unevenness)


def _losses(rejected: Floats, log_volumes: Floats, junk_spread: float) -> Floats:
    """Per row, under an even density inside each threshold and a lower one outside."""
    outside = np.maximum(-np.expm1(log_volumes), 1e-300)
    rate = np.clip(rejected, 1e-300, np.minimum(outside, 1 - 1e-9))
    log_junk_volumes = np.minimum(np.log(outside), log_volumes + junk_spread)
    return (1 - rejected) * (log_volumes - np.log1p(-rate)) + rejected * (log_junk_volumes - np.log(rate))


def fine_cut(edge: Edge, oracle: Oracle, space: Space, junk_spread: float = NEARBY) -> Cut:
    """`best_cut` for an edge with real weights."""
    edge = edge.anchored()
    return best_cut(rounded(edge, resolution(edge)), oracle, space, junk_spread)
