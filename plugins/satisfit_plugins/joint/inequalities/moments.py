"""Signs of a missing halfspace: the rows lie to one side of the draws, or spread less in some way."""

import numpy as np

from satisfit import Floats

Moments = tuple[Floats, float]
"""What `second_moments` returns."""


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
