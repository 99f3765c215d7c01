"""Fit the pieces of one partition: cut the rows at random, then let EM soften the borders.

This is the mixture of trees of Meila and Jordan, with each piece's tables shrunk towards what all pieces
have in common. It is a heuristic: EM finds a local optimum.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from satisfit import Ints, Rng

from ..densities.density import Rows
from ..densities.design import Design, batches_of, summing
from ..densities.trees import Trees, as_ticks
from ..densities.variables import Variable, encode

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats32 = NDArray[np.float32]
_PRIOR_ROWS = 10
"""A piece's marginals start from the whole table's, with the weight of this many rows, or its shrinkage."""
_MOMENTUM = 0.6
"""Rows are scored by tables moved on by this share of their last change, which halves the rounds needed."""
_SHARPNESS = 0.8
"""Below 1, EM spreads a row over more pieces than Bayes' rule would. Held-out rows gain by it."""


def random_partition(rows: Rows, pieces: int, rng: Rng) -> Ints:
    """Cut the heaviest piece in two along a random column, again and again. Returns each row's piece."""
    piece, made = np.zeros(len(rows), np.int64), 1
    heap = [(-rows.total, 0, np.arange(len(rows)))]
    while heap and made < pieces:
        _, number, members = heapq.heappop(heap)
        sample = rows.cells[members if len(members) <= 64 else rng.choice(members, 64)]
        middle = (sample.mean(axis=0)).astype(np.int16)
        above = (sample > middle).mean(axis=0)
        balance = (above * (1 - above)) ** 2
        if balance.any():
            column = rng.choice(len(balance), p=balance / balance.sum())
            upper = rows.cells[members, column] > middle[column]
            piece[members[upper]] = made
            for label, side in ((number, members[~upper]), (made, members[upper])):
                heapq.heappush(heap, (-rows.weights[side].sum(), label, side))
            made += 1
    return piece


@dataclass(frozen=True)
class Partition:
    """Rows cut into pieces. All that is random has been drawn, so any core can fit it."""

    rows: Rows
    variables: list[Variable]
    design: Design
    piece: Ints
    shrinkage: float
    rounds: int

    def fit(self) -> Trees:
        em = _EM(self)
        for _ in range(self.rounds):
            em.step()
        logs = em.logs[self.design.chosen_entries(em.slots)]
        return Trees(self.variables, self.design, em.masses, em.slots, as_ticks(logs))


class _EM:
    """Its arrays have a row for each entry of the design, and a column for each piece."""

    def __init__(self, start: Partition) -> None:
        rows, design, piece = start.rows, start.design, start.piece
        self.design, self.shrinkage, self.pieces = design, start.shrinkage, int(piece.max()) + 1
        states = encode(start.variables, rows.columns)[0]
        cuts = batches_of(states, self.pieces)
        self.blocks = [
            (design.features(states[:, cut]), rows.weights[cut].astype(np.float32)) for cut in cuts
        ]

        self.edge, self.variable, _, own = design.entries
        # A line is an edge with a state of the parent: the entries whose chances sum to 1.
        self.line = np.cumsum(own == 0) - 1
        self.add_lines = summing(self.line, self.line[-1] + 1)
        self.add_edges = summing(self.edge, design.areas.size)
        self.marginal = design.starts[self.variable, 0] + own

        self.before: Floats32 | None = None
        identity = np.eye(self.pieces, dtype=np.float32)
        self._maximise(identity[piece[cut]] for cut in cuts)

    def step(self) -> None:
        chosen = self.slots.T[self.variable] == (self.edge % self.design.candidates.shape[1])[:, None]
        weights = self.design.expansion.T @ (self.logs * chosen)
        weights[-1] += np.log(self.masses)
        ahead = weights if self.before is None else weights + _MOMENTUM * (weights - self.before)
        self.before = weights
        self._maximise(self._memberships(block, ahead) for block, _ in self.blocks)

    def _memberships(self, block: "csr_array", weights: Floats32) -> Floats32:
        scores = self.design.scores(block, weights)
        scores -= scores.max(axis=1, keepdims=True)
        scores *= _SHARPNESS
        # Tinier numbers would be subnormal in a product, which is slow.
        np.exp(np.maximum(scores, -40, out=scores), out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def _maximise(self, memberships: Iterable[Floats32]) -> None:
        sums = np.zeros((len(self.edge) + 1, self.pieces))
        for (block, weights), membership in zip(self.blocks, memberships, strict=True):
            membership *= weights[:, None]
            sums[:-1] += block.T @ membership
            sums[-1] += membership.sum(axis=0)
        counts = np.maximum(self.design.expansion @ sums, 0).astype(np.float32)
        totals = sums[-1].astype(np.float32) + np.float32(1e-3)
        self.masses = (sums[-1] + 0.01) / (sums[-1] + 0.01).sum()

        lines, alone = (self.add_lines @ counts)[self.line], counts[self.marginal]
        overall = alone.sum(axis=1, keepdims=True) + 0.25
        overall /= (self.add_lines @ overall)[self.line]
        pull = min(_PRIOR_ROWS, self.shrinkage)
        marginals = (alone + pull * overall) / (totals + pull)
        # How much likelier the parent's state makes this state, pooled over the pieces.
        expected = np.einsum("ij,ij->i", lines, marginals)
        ratio = (counts.sum(axis=1) + 0.25) / (expected + 0.25)
        prior = marginals * ratio[:, None]
        prior *= (self.shrinkage / (self.add_lines @ prior))[self.line]

        # Each row is scored as if it had been left out, which charges a parent for the values that it adds.
        own = np.minimum(counts, 1)
        fits = self.add_edges @ (counts * np.log((counts - own + prior) / (lines - own + self.shrinkage)))
        self.slots = fits.reshape(*self.design.candidates.shape, self.pieces).argmax(axis=1).T
        self.logs = np.log((counts + prior) / (lines + self.shrinkage))
