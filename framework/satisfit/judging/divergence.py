"""Estimates of the chi-square divergence between rows and model, from all pairs of rows.

They notice a difference that is spread too thinly for any one event to show it. Since the divergence is at
least 4 TV^2 but bounds nothing from below, they can withhold `consistent` and never give `rejected`.
"""

import math
from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.data.table import Table
from satisfit.judging.critics import Array, View

_RIDGE = 0.05
"""Added to each variance before whitening, so that rare features do not drown the rest in their noise."""
_SIGMAS = 2.4
"""A right model passes so many standard deviations in under 1% of runs."""
_LARGEST_LOG = 200.0
"""Keeps the squares of probabilities within a double."""
_FILLED = 0.95
"""Rows that hold this much of the model's mass, each once, are a list of it."""


@dataclass(frozen=True)
class Divergence:
    subject: str
    estimate: float
    noise: float
    """Its standard deviation if the model is right."""

    def exceeds(self, epsilon: float) -> bool:
        """Whether it is beyond chance, and beyond what a rule too large by `epsilon` would give."""
        return self.estimate > max(epsilon, _SIGMAS * self.noise)

    def has_power(self, epsilon: float) -> bool:
        """Whether chance alone stays below that."""
        return _SIGMAS * self.noise <= epsilon


def from_repeats(rows: Table, log_prob: Floats, drawn: Floats) -> Divergence:
    """How many more pairs of rows are equal than the model predicts. The rows are distinct and discrete.

    `drawn` is the log probability of each of some draws. A pair counts inversely to its probability, down to
    that of the least likely draws, so the estimate is of the sum of `(p - q)^2 / q` over all but the tail.
    """
    floor, n, counts = float(np.quantile(drawn, 0.1)), rows.total, rows.weights
    if floor < -_LARGEST_LOG:
        # No two rows should ever be equal, and any that are count as much here.
        log_prob, drawn, floor = log_prob - floor - _LARGEST_LOG, drawn - floor - _LARGEST_LOG, -_LARGEST_LOG
    in_rows, in_draws = (np.exp(np.minimum(logs - floor, 0)) for logs in (log_prob, drawn))
    chance = np.exp(np.maximum(log_prob, floor))
    # One row that is far too common adds much to the divergence, but little to the distance. Critics see it.
    spike = counts > 8 + 8 * n * chance
    equal = float(np.maximum(counts * (counts - 1), 0) @ (~spike / chance)) / (n * (n - 1))
    estimate = equal - 2 * float(counts @ (in_rows * ~spike)) / n + float(in_draws.mean())
    unit = 2 / (math.exp(floor) * n * (n - 1))
    variance = 2 * float(np.mean(in_draws * np.exp(-np.maximum(drawn, floor)))) / (n * (n - 1))
    # A handful of expected pairs is far from normal, so more are allowed.
    noise = math.sqrt(variance + 4 * float(in_draws.var()) / len(drawn)) + unit
    subject = "rows repeat too often"
    if equal > 1.1 and not np.ptp(drawn):
        subject = f"rows repeat as if there were about {float(f'{1 / (chance[0] * equal):.2g}'):,.0f} of them"
    if counts.max() <= 1 and float(np.exp(log_prob).sum()) < _FILLED:
        # A list with each row once says nothing by its lack of repeats.
        noise = math.inf
    return Divergence(subject, estimate, noise)


def from_moments(rows: View, draws: View, others: View, more: View) -> Divergence:
    """The part of the divergence in first and second moments. It takes three independent sets of draws."""
    values, vectors = np.linalg.eigh(others.covariance)
    whitening = (vectors / np.sqrt(np.maximum(values, 0) + _RIDGE)).astype(np.float32)

    def whitened(view: View) -> Array:
        return np.hstack([(view.bits - others.means) @ whitening, np.ones((len(view.bits), 1), np.float32)])

    def moments(view: View) -> tuple[Floats, float]:
        """The matrix of second moments, and the squared error that sampling leaves in it."""
        points, shares = whitened(view), view.table.weights / view.table.total
        fourth = shares @ np.einsum("ij,ij->i", points, points).astype(float) ** 2
        points *= np.sqrt(shares)[:, None]
        matrix = (points.T @ points).astype(float)
        return matrix, float(fourth - (matrix**2).sum()) / (view.table.total - 1)

    (seen, seen_error), (drawn, drawn_error) = moments(rows), moments(draws)
    change, points = seen - drawn, whitened(more)
    size = float((change**2).sum())
    variance = float(np.einsum("ij,ij->i", points @ change.astype(np.float32), points).var()) + 1e-12
    unit = variance / size if size else 1.0
    noise = math.sqrt(2 * variance * (1 / rows.table.total + 1 / draws.table.total))
    return Divergence(
        "pairs of columns go together differently", (size - seen_error - drawn_error) / unit, noise / unit
    )
