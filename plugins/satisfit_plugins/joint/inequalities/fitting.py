"""Monte Carlo maximum likelihood for a product of sigmoids (Geyer and Thompson, 1992)."""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from satisfit import Floats, Ints
from satisfit_plugins.joint.inequalities.kernels import likelihood
from satisfit_plugins.joint.inequalities.moments import second_moments
from satisfit_plugins.joint.inequalities.sigmoids import JUNK, Evaluated, Sigmoids

_CURVATURE_POINTS = 1500


def information(draws: Evaluated, total: float) -> list[Floats]:
    """The Fisher information of `total` rows about each plane, with the others fixed."""
    return [total * _covariance(draws, draws.point[pairs], draws.slope[pairs]) for pairs in draws.pairs]


def _covariance(draws: Evaluated, places: Ints, slopes: Floats) -> Floats:
    weights = draws.weights[places]
    second = second_moments(draws.points.x, weights * slopes**2, _CURVATURE_POINTS, places)[0]
    corner = max(second[-1, -1], 1e-30)
    return second - min(0.999, (weights @ slopes) ** 2 / corner) * np.outer(second[-1], second[-1]) / corner


def _plane_cost(planes: Floats, priors: Floats, penalty: float) -> tuple[float, Floats]:
    """`penalty` times the nats that state the planes as finely as they are sharp, plus their prior's pull."""
    normals, count = planes[:, :-1], planes.shape[1] - 1
    square = np.square(normals).sum(axis=1, keepdims=True) + 1e-12
    unit = normals / np.sqrt(square)
    pull = priors[:, 0] * unit - priors[:, 1]
    gradient = penalty * count * normals / (4 + square)
    gradient += (pull - unit * (pull * unit).sum(axis=1, keepdims=True)) / np.sqrt(square)
    value = penalty * count / 2 * np.log1p(square / 4).sum() + (unit * (pull - priors[:, 1])).sum() / 2
    return value, np.pad(gradient, ((0, 0), (0, 1)))


def _basis(curvature: Floats) -> Floats:
    """Coordinates in which this is the identity."""
    floor = 1e-6 * curvature.trace() / len(curvature) + 1e-3
    return dtrtri(np.linalg.cholesky(curvature + floor * np.eye(len(curvature))), lower=True)[0].T


def _padded(matrix: np.ndarray) -> np.ndarray:
    """Vectorised loops take 32 numbers at a time, and are slow on a remainder."""
    padded = np.zeros((len(matrix), -(-matrix.shape[1] // 32) * 32), np.float32)
    padded[:, : matrix.shape[1]] = matrix
    return padded


class _Side:
    """The rows or the draws, as the compiled loop takes them."""

    def __init__(self, evaluated: Evaluated, offsets: Floats, copies: Floats, tilted: bool) -> None:
        counts = np.bincount(evaluated.point, minlength=len(offsets))
        used = np.flatnonzero((counts > 0) | tilted | (len(copies) > 0))
        self._x = _padded(evaluated.points.x.take(used, axis=0))
        self._starts = np.append(0, np.cumsum(counts[used]))
        self._planes, self._offsets, self._copies, self._tilted = (
            evaluated.plane,
            offsets[used],
            copies,
            tilted,
        )
        self._rest = np.exp(np.delete(offsets, used)).sum()

    def __call__(self, matrix: Floats, shift: float) -> tuple[float, float, Floats]:
        lines, gradient = _padded(matrix), _padded(0 * matrix)
        pairs = (self._x, self._starts, self._planes)
        value, slope = likelihood(*pairs, lines, self._tilted, self._offsets + shift, self._copies, gradient)
        return value + self._rest, slope, gradient[:, : matrix.shape[1]].astype(np.float64)


def cost(rows: Evaluated, draws: Evaluated, penalty: float) -> float:
    """Minus the rows' log-likelihood, plus the planes' length. Only costs on the same draws compare."""
    copies, model = np.exp(rows.points.logs), draws.model
    logs = np.logaddexp(rows.log_inside, JUNK) + rows.tilts - draws.log_total
    return _plane_cost(model.planes, 0 * model.priors, penalty)[0] - float(copies @ logs)


def fit(
    model: Sigmoids,
    rows: Evaluated,
    draws: Evaluated,
    fishers: list[Floats],
    *,
    steps: int,
    penalty: float,
    stiffness: float | None,
) -> tuple[Sigmoids, float]:
    """The model after a few steps of L-BFGS, and the nats that they gained.

    The draws estimate the normaliser, so the model may not move far from them. Rows that it makes very
    unlikely count as junk, and pull no further. The tilt is held near 0 with this `stiffness`; with None,
    it is 0 and stays so.
    """
    copies, tilted = np.exp(rows.points.logs, dtype=np.float64), stiffness is not None
    start, total, width = np.vstack([model.planes, model.tilt]), copies.sum(), len(model.tilt) - 1
    bases = np.zeros((len(start), width + 1, width + 1))
    for place, (fisher, sharpness) in enumerate(zip(fishers, model.sharpness, strict=True)):
        ridge = penalty * width / (4 + sharpness**2) + model.priors[place, 0] / (sharpness**2 + 1e-9)
        bases[place] = _basis(fisher + np.diag(np.append(ridge, 0.1)))
    if stiffness is not None:
        everywhere = np.arange(len(draws.weights))
        spread = total * _covariance(draws, everywhere, np.ones(len(everywhere)))
        bases[-1, :-1, :-1] = _basis(spread[:-1, :-1] + (stiffness + 0.01 * total) * np.eye(width))
    junk = np.minimum(rows.tilts, np.median(rows.tilts)) + np.median(rows.log_inside) + JUNK
    seen = _Side(rows, -junk, copies, tilted)
    drawn = _Side(draws, draws.points.logs.astype(np.float64) - draws.log_total, np.empty(0), tilted)
    losses = []

    def moved(point: Floats) -> Floats:
        return start + (bases @ point.reshape(*start.shape, 1))[..., 0]

    def loss(point: Floats) -> tuple[float, Floats]:
        matrix, far = moved(point), point @ point / total
        size, _, growth = drawn(matrix, 0.0)
        fitness, inside, gradient = seen(matrix, -np.log(size + 1e-30))
        cost, pull = _plane_cost(matrix[:-1], model.priors, penalty)
        spring = (stiffness or 0) * matrix[-1]
        gradient = growth * (inside / (size + 1e-30)) - gradient + np.vstack([pull, spring])
        losses.append(cost + spring @ matrix[-1] / 2 - fitness)
        return losses[-1] + total * far**2, (gradient[:, None] @ bases).ravel() + 4 * far * point

    options = {"maxfun": steps, "maxiter": steps, "maxcor": 12, "maxls": 6, "gtol": 1e-2, "ftol": 1e-8}
    matrix = moved(minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)
    return replace(model, planes=matrix[:-1], tilt=matrix[-1]), losses[0] - min(losses)
