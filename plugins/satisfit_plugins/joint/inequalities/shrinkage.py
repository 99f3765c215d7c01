"""A prior for the weights, learned from the weights themselves (empirical Bayes).

Real weights are often of one sign, mostly zero or mostly small. Knowing that is worth many rows.
"""

import numpy as np

from satisfit import Floats
from satisfit_plugins.joint.inequalities.sigmoids import Sigmoids

_SIDE = np.array([0.1, 0.25, 0.5, 1.0, 1.7, 3.0])
_MEANS = np.concatenate([[0.0], _SIDE, -_SIDE])
_VARIANCES = np.square(np.concatenate([[0.003], 0.33 * _SIDE + 0.02, 0.33 * _SIDE + 0.02]))
"""The prior is a mixture of these Gaussians, for weights whose root mean square is 1."""
_POOLED, _FLAT, _STEPS = 20.0, 1.0, 15
"""The weights that all planes' mixture, and an even one, count for in each plane's; and the steps of EM."""
_MOST_PULL = 10
"""The prior of a weight counts for this many times the rows at most, so that they can overrule it."""


def refitted_priors(model: Sigmoids, fishers: list[Floats], spread: Floats) -> Floats:
    """One damped step of expectation propagation (Minka, 2001), with the mixture refitted by EM.

    Each plane has its own mixture, which leans on that of all planes.
    """
    sharpness, width = model.sharpness[:, None], len(spread)
    unit, (precision, weighted) = model.planes[:, :-1] / sharpness, model.priors.transpose(1, 0, 2)
    variance = np.empty_like(unit)
    for place, fisher in enumerate(fishers):
        curvature = fisher * sharpness[place] ** 2 + np.diag(np.append(precision[place] + width / 4, 1e-3))
        # Scaling a plane does not change its halfspace, so that is no doubt about its weights.
        curvature[:-1, :-1] += np.outer(unit[place], unit[place]) * curvature.trace() / width
        variance[place] = np.linalg.inv(curvature).diagonal()[:-1].clip(min=1e-12)
    noise = 1 / np.maximum(1 / variance - precision, 0.05 / variance)
    seen = unit + noise * (precision * unit - weighted)
    raw = unit / spread
    signs = np.where(raw.sum(axis=1, keepdims=True) < 0, -1, 1)
    scale = signs / spread / np.sqrt(np.mean(raw**2, axis=1, keepdims=True))
    mean, doubt = _posterior(seen * scale, noise * scale**2)
    mean, doubt = mean / scale, doubt / scale**2
    new = np.clip(1 / doubt - 1 / noise, 0, _MOST_PULL / noise)
    return (model.priors + np.stack([new, mean * (new + 1 / noise) - seen / noise], axis=1)) / 2


def _posterior(seen: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each weight, under the mixture that the other weights suggest."""
    total, gap = noise[..., None] + _VARIANCES, seen[..., None] - _MEANS
    logs = -0.5 * (gap**2 / total + np.log(total))
    fitness = np.exp(logs - logs.max(axis=2, keepdims=True)) + 1e-12
    shares = fitness / fitness.sum(axis=2, keepdims=True)
    for _ in range(_STEPS):
        others = shares.sum(axis=1, keepdims=True) - shares
        shares = fitness * (others + _POOLED * shares.mean(axis=(0, 1)) + _FLAT / len(_MEANS))
        shares /= shares.sum(axis=2, keepdims=True)
    means = _MEANS + gap * _VARIANCES / total
    mean = (shares * means).sum(axis=2)
    squares = _VARIANCES * noise[..., None] / total + (means - mean[..., None]) ** 2
    return mean, (shares * squares).sum(axis=2)
