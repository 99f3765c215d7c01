"""A product of sigmoids: an intersection of halfspaces, made smooth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from satisfit import Bools, Floats, Ints
from satisfit_plugins.joint.inequalities.features import Singles
from satisfit_plugins.joint.inequalities.moments import Moments, second_moments

JUNK = -7.0
"""The logarithm of the density of junk, against that of a typical row."""
OUTSIDE = 1.0
"""A hard cut lies this many logits outside a sigmoid's midpoint."""
_NEAR = 9.0
"""Beyond this logit, a sigmoid is taken to be 1."""


@dataclass(frozen=True)
class Points:
    """Features, with the logarithms of the points' weights."""

    x: Singles
    logs: Singles


@dataclass(frozen=True)
class Sigmoids:
    """The reference's density, times `exp(tilt @ x)`, times `sigmoid(plane @ x)` for each plane.

    The tilt stands in for skew, and for the halfspaces that are yet to be found. `priors` has a Gaussian
    for each weight of each plane, on the plane's unit normal: its precision, and that times its mean.
    """

    planes: Floats
    tilt: Floats
    priors: Floats

    @classmethod
    def of(cls, planes: Floats, tilt: Floats) -> "Sigmoids":
        return cls(planes, tilt, np.zeros((len(planes), 2, len(tilt) - 1)))

    def __len__(self) -> int:
        return len(self.planes)

    def only(self, places: Ints | Bools) -> "Sigmoids":
        return Sigmoids(self.planes[places], self.tilt, self.priors[places])

    @property
    def sharpness(self) -> Floats:
        """The standard deviation of each logit, if the features were independent."""
        return np.linalg.norm(self.planes[:, :-1], axis=1)

    @property
    def breadth(self) -> Floats:
        """About the share of the features that each plane uses: 1 for Gaussian weights."""
        mean = np.abs(self.planes[:, :-1]).mean(axis=1) / (self.sharpness + 1e-12)
        return np.minimum(1, np.pi / 2 * (len(self.tilt) - 1) * mean**2)


class Evaluated:
    """Points under a model. Only the *pairs* of a point and a plane that it is near, or outside, matter."""

    def __init__(self, model: Sigmoids, points: Points) -> None:
        self.model, self.points = model, points
        logits = (points.x @ model.planes.T.astype(np.float32)).ravel()
        near = np.flatnonzero(logits < _NEAR)
        self.point, self.plane = np.divmod(near, max(1, len(model)))
        self.logit = logits[near]
        odds = np.exp(np.minimum(-self.logit, 20))
        self.slope = odds / (1 + odds)
        self.log_inside = -np.bincount(self.point, np.log1p(odds), len(points.x))
        """The logarithm of each point's product of sigmoids."""
        self.tilts = points.x @ model.tilt.astype(np.float32) if model.tilt.any() else np.zeros(len(points.x))

    @cached_property
    def log_total(self) -> float:
        return float(logsumexp(self.points.logs + self.log_inside + self.tilts))

    @cached_property
    def weights(self) -> Floats:
        """Of draws: what makes them draws from the model. They add up to 1."""
        return np.exp(self.points.logs + self.log_inside + self.tilts - self.log_total)

    @cached_property
    def trusted(self) -> Floats:
        """Of rows: their copies, less the chance that each is junk."""
        return np.exp(
            self.points.logs
            + self.log_inside
            - np.logaddexp(self.log_inside, np.median(self.log_inside) + JUNK)
        )

    @cached_property
    def pairs(self) -> list[Ints]:
        """The places of each plane's pairs."""
        order = np.argsort(self.plane.astype(np.int16), kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.plane, minlength=len(self.model))))[:-1]

    @cached_property
    def base_weights(self) -> Floats:
        """Of draws: their weights if there were no planes, capped where they lie far outside."""
        logs = self.points.logs + self.tilts
        return np.exp(np.minimum(logs - np.median(logs), 5))

    def near(self, plane: int, weights: Floats) -> Moments:
        """The `second_moments` of the points along a plane."""
        places, odds = self.point[self.pairs[plane]], np.exp(self.logit[self.pairs[plane]].clip(-20) - 1)
        return second_moments(self.points.x, weights[places] / (1 + odds), 4000, places)

    def alone(self, weights: Floats, alive: Bools) -> Floats:
        """The share that each hard cut takes from the points which the other `alive` ones leave."""
        outside = np.flatnonzero(self.logit < -OUTSIDE)
        outside = outside[alive[self.plane[outside]]]
        point, plane = self.point[outside], self.plane[outside]
        breaks = np.bincount(point, minlength=len(weights))
        own = np.bincount(plane, weights[point] * (breaks[point] == 1), len(alive))
        return own / (own + weights @ (breaks == 0) + 1e-300)
