"""Signs of a missing halfspace: the rows lie to one side of the draws, or spread less in some way."""

import numpy as np

from satisfit import Floats, Ints
from satisfit_plugins.joint.inequalities.features import Singles

Moments = tuple[Floats, float]
"""A weighted sum of points' outer products, and their effective number."""


def second_moments(x: Singles, weights: Floats, most: int = 20_000, places: Ints | None = None) -> Moments:
    """From `most` of the points at most: of all, or of those at these `places`."""
    if not weights.sum() > 0:
        return np.zeros((x.shape[1], x.shape[1])), 0.0
    places = np.arange(len(x)) if places is None else places
    if len(places) > most:
        step = weights.sum() / most
        heavy = weights >= step
        light = np.cumsum(weights * ~heavy)
        picked = np.searchsorted(light, np.arange(step / 2, light[-1], step)).clip(max=len(light) - 1)
        places = np.append(places[heavy], places[picked])
        weights = np.append(weights[heavy], np.full(len(picked), step))
    shares = np.maximum(weights / weights.sum(), 1e-12, dtype=np.float64)
    # Summed in single precision, the matrix of features that repeat each other has negative eigenvalues.
    scaled = x.take(places, axis=0) * np.sqrt(shares)[:, None]
    return scaled.T @ scaled * weights.sum(), 1 / float(shares @ shares)


def shift(rows: Moments, draws: Moments) -> tuple[Floats, float]:
    """The rows' mean less the draws', and the standard deviations by which that is longer than by chance."""
    (own, m), (theirs, n) = rows, draws
    gap = own[-1] / own[-1, -1] - theirs[-1] / theirs[-1, -1]
    spread = _covariance(theirs)
    whitened = np.linalg.inv(spread + 0.05 * np.eye(len(spread)))
    share = whitened @ spread
    excess = gap[:-1] @ whitened @ gap[:-1] / (1 / m + 1 / n) - share.trace()
    return gap, float(excess / np.sqrt(2 * (share * share.T).sum() + 1))


def narrowest(rows: Moments, draws: Moments, count: int) -> tuple[Floats, Floats]:
    """Directions in which the rows spread less than the draws, as planes through the draws' mean.

    A direction comes with its surprise, where 1 is about the most that chance gives (Marchenko and Pastur).
    """
    (own, m), (theirs, n), width = rows, draws, len(rows[0]) - 1
    if min(m, n) < 5:
        return np.zeros((1, width + 1)), np.zeros(1)
    ridge = (0.02 + width / min(m, n) / 4) * np.eye(width)
    whiten = np.linalg.inv(np.linalg.cholesky(_covariance(theirs) + ridge))
    ratios, vectors = np.linalg.eigh(whiten @ (_covariance(own) + ridge) @ whiten.T)
    normals = vectors.T[:count] @ whiten
    chance = 2 * np.log1p(np.sqrt(width * (1 / m + 1 / n)))
    planes = np.column_stack([normals, -normals @ theirs[-1, :-1] / theirs[-1, -1]])
    return planes, -np.log(ratios[:count]) / chance


def _covariance(second: Floats) -> Floats:
    second = second / second[-1, -1]
    return (second - np.outer(second[-1], second[-1]))[:-1, :-1]
