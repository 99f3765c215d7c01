"""Pieces that carry their own column weights and live on the rows of a rule. All queries are exact."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from satisfit import MISSING, Floats, Ints, Rng, batches
from satisfit.engines.diagrams.circuit import Circuit

from .cell_rule import CellRule
from .density import Cells, CellSampler, Factors, Rows, log, log_sum, positive, proportions, shares
from .design import sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PRIOR_ROWS = 2.0
"""Rows that each piece is taken to have seen besides its own, so that no weight is 0."""


def _indicators(cells: Cells, circuit: Circuit) -> "csr_array":
    rows = np.repeat(np.arange(len(cells)), cells.shape[1])
    layout = rows, (cells + circuit.offsets).ravel()
    return sparse((np.ones(cells.size), layout), (len(cells), len(circuit.allowed)))


@dataclass(frozen=True)
class Tilted:
    """A `Density` in which piece `k` weighs each solution by the product of its cells' `weights[:, k]`.

    One piece is the distribution of most entropy that obeys the rule and has given column frequencies.
    """

    cell_rule: CellRule
    masses: Floats
    weights: Floats

    @property
    def circuit(self) -> Circuit:
        return self.cell_rule.circuit

    @property
    def parameters(self) -> int:
        return len(self.masses) * int((self.circuit.sizes - 1).sum())

    @cached_property
    def log_scales(self) -> Floats:
        return np.log(self.masses) - self.circuit.count(self.weights)[0]

    def _restricted(self, cells: Cells) -> Floats:
        """The weights by cell, row and piece, with 0 for cells that a row's filled cells rule out."""
        circuit = self.circuit
        own = np.repeat(cells.T, circuit.sizes, axis=0)
        codes = np.arange(len(own)) - np.repeat(circuit.offsets, circuit.sizes)
        agrees = np.vstack([(own == codes[:, None]) | (own == MISSING), np.ones(len(cells), bool)])
        return (agrees[:, :, None] * self.weights[:, None]).reshape(len(agrees), -1)

    def log_mass(self, cells: Cells) -> Floats:
        circuit, pieces = self.circuit, len(self.masses)
        logs = np.full(len(cells), -np.inf)
        partial = (cells == MISSING).any(axis=1)
        rows = np.flatnonzero(~partial & self.cell_rule.holds(cells))
        for batch in batches(len(rows), 4 * (pieces + cells.shape[1])):
            scores = _indicators(cells[rows[batch]], circuit) @ log(self.weights)
            logs[rows[batch]] = log_sum(scores + self.log_scales, axis=1)
        rows = np.flatnonzero(partial)
        for batch in batches(len(rows), pieces * (circuit.size + len(self.weights))):
            scores = circuit.count(self._restricted(cells[rows[batch]]))[0].reshape(-1, pieces)
            logs[rows[batch]] = log_sum(scores + self.log_scales, axis=1)
        return logs

    def sampler(self, given: Cells) -> CellSampler:
        weights = self._restricted(given[None])
        totals, below = self.circuit.count(weights)
        chances = shares(totals + self.log_scales)

        def draw(count: int, rng: Rng) -> Cells:
            return self.circuit.draw(weights, below, rng.choice(len(chances), count, p=chances), rng)

        return draw

    def times(self, factors: Factors) -> "Tilted":
        weights = self.weights.copy()
        for column, own in factors.items():
            weights[self.circuit.offsets[column] :][: len(own)] *= own[:, None]
        return Tilted(self.cell_rule, shares(self.log_scales + self.circuit.count(weights)[0]), weights)

    def to_json(self) -> dict[str, Any]:
        return {"form": "tilted", "masses": self.masses.tolist(), "weights": self.weights[:-1].T.tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any], cell_rule: CellRule) -> "Tilted":
        circuit = cell_rule.circuit
        weights = np.array([[*piece, 1] for piece in data["weights"]], np.float64).T
        if len(weights) != len(circuit.allowed):
            raise ValueError("a piece has not one weight for each value")
        positive(weights[circuit.allowed].ravel())
        return cls(
            cell_rule, proportions(data["masses"], weights.shape[1]), weights * circuit.allowed[:, None]
        )


def even(cell_rule: CellRule) -> Tilted:
    """Every solution equally likely."""
    return Tilted(cell_rule, np.ones(1), cell_rule.circuit.allowed[:, None].astype(np.float64))


def fit_tilt(rows: Rows, cell_rule: CellRule, sweeps: int) -> Tilted:
    """One piece with the rows' column frequencies, as if one evenly drawn row had been seen too."""
    circuit, weights = cell_rule.circuit, even(cell_rule).weights
    counts = np.concatenate([*rows.counts(circuit.sizes), [0]])
    targets = (counts[:, None] + circuit.sweep(weights, None)) / (rows.total + 1)
    for _ in range(sweeps):
        circuit.sweep(weights, targets)
    return Tilted(cell_rule, np.ones(1), weights)


def mix_tilts(rows: Rows, tilt: Tilted, piece: Ints, rounds: int) -> Tilted:
    """Run EM from a partition of the rows, each piece shrunk towards the one piece `tilt`."""
    circuit, pieces = tilt.circuit, int(piece.max()) + 1
    prior, indicators = circuit.sweep(tilt.weights, None), _indicators(rows.cells, circuit)
    weights, membership = np.repeat(tilt.weights, pieces, axis=1), np.eye(pieces)[piece]
    for done in range(rounds):
        if done:
            scores = indicators @ log(weights) + tilt.log_scales
            membership = np.exp(scores - log_sum(scores, axis=1)[:, None])
        membership *= rows.weights[:, None]
        totals = membership.sum(axis=0) + 0.01
        targets = (indicators.T @ membership + _PRIOR_ROWS * prior) / (totals - 0.01 + _PRIOR_ROWS)
        for _ in range(2):
            circuit.sweep(weights, targets)
        tilt = Tilted(tilt.cell_rule, totals / totals.sum(), weights)
    return tilt
