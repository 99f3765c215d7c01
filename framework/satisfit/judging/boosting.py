"""Boosted trees on yes-or-no features, for the log ratio of the rows' density to the draws' (Friedman, 2001).

The usual libraries import scikit-learn, which takes longer than learning a small table. On bits, a level of
a tree is one matrix product. A node moves the score only if chance cannot explain it, and the boosting stops
when a few trees in a row move nothing, so a model that is right costs little.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Floats, Ints, Rng

_DEPTH, _RATE, _PATIENCE = 5, 0.6, 4
_MOST_TREES, _WORK = 24, 30_000_000
"""The second is in cells of the table, times trees."""


@dataclass(frozen=True)
class Tree:
    """A full binary tree: for each level, the feature that each node asks about; and the leaves' scores."""

    levels: list[Ints]
    scores: Floats

    def __call__(self, bits: Bits) -> Floats:
        node = np.zeros(len(bits), np.int64)
        for asked in self.levels:
            node = _descend(bits, node, asked)
        return self.scores[node]


def _descend(bits: Bits, node: Ints, asked: Ints) -> Ints:
    return 2 * node + bits.ravel()[np.arange(len(bits)) * bits.shape[1] + asked[node]]


def boost(rows: Bits, weights: Floats, draws: Bits, rng: Rng) -> tuple[list[Tree], Floats]:
    """The trees, whose sum is the score, and how much each feature gained."""
    bits, ratio = np.vstack([rows, draws]), weights.sum() / len(draws)
    real = np.arange(len(bits)) < len(rows)
    # In these units, a node's squared gradient over its curvature is chi-square if the two samples are alike.
    mass = np.concatenate([weights, np.full(len(draws), ratio)]) * 2 / (1 + ratio)
    matrix, score = bits.astype(np.float32), np.zeros(len(bits))
    trees, gains, idle = [], np.zeros(bits.shape[1]), 0
    for _ in range(int(np.clip(_WORK // bits.size, _PATIENCE, _MOST_TREES))):
        chance = 1 / (1 + np.exp(-score))
        gradient, curvature = mass * (real - chance), mass * chance * (1 - chance)
        tree, gained = _grow(bits, matrix, gradient, curvature, min(idle, 2), rng)
        idle = 0 if tree.scores.any() else idle + 1
        if idle == _PATIENCE:
            break
        if not idle:
            trees.append(tree)
            score, gains = score + tree(bits), gains + gained
    return trees, gains


def _grow(
    bits: Bits, matrix: NDArray[np.float32], gradient: Floats, curvature: Floats, blind: int, rng: Rng
) -> tuple[Tree, Floats]:
    """The first `blind` levels ask at random, which uncovers features that matter only together."""
    count, width = bits.shape
    node, levels, scores, gains = np.zeros(count, np.int64), [], np.zeros(1), np.zeros(width)
    for level in range(_DEPTH):
        nodes = 2**level
        spread = np.zeros((2 * nodes, count), np.float32)
        spread[node, np.arange(count)], spread[nodes + node, np.arange(count)] = gradient, curvature
        ones = spread @ matrix
        sides = np.stack([spread.sum(axis=1, keepdims=True) - ones, ones], axis=2).astype(float)
        curve = np.maximum(sides[nodes:], 0)
        pull = sides[:nodes] - curve * scores[:, None, None]
        surprise = pull**2 / (curve + 1)
        gain = surprise.sum(axis=2) - pull.sum(axis=2) ** 2 / (curve.sum(axis=2) + 1)
        asked = rng.integers(width, size=nodes) if level < blind else gain.argmax(axis=1)
        chosen = np.arange(nodes), asked
        moved = surprise[chosen] > 2 * math.log(2 * width * nodes) + 3 + level
        np.add.at(gains, asked, (surprise[chosen] * moved).sum(axis=1))
        scores = (scores[:, None] + moved * pull[chosen] / (curve[chosen] + 1)).ravel()
        levels.append(asked)
        node = _descend(bits, node, asked)
    return Tree(levels, _RATE * scores.clip(-3, 3)), gains
