"""How many halfspaces, and where: add and split them, fit all together, and drop those that do too little.

Freezing the earlier halfspaces, as boosting does, leaves many poor ones in the place of each true one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from satisfit import Floats
from satisfit_plugins.joint.inequalities.features import Features
from satisfit_plugins.joint.inequalities.fitting import cost, fit, information
from satisfit_plugins.joint.inequalities.moments import narrowest, second_moments, shift
from satisfit_plugins.joint.inequalities.shrinkage import refitted_priors
from satisfit_plugins.joint.inequalities.sigmoids import Evaluated, Points, Sigmoids
from satisfit_plugins.joint.inequalities.sources import Source

_SEARCHING_PENALTY, _TRIAL_PENALTY, _FINAL_PENALTY = 0.8, 0.5, 0.4
"""What a nat of the planes' length costs. It is dearer while searching, as soft planes move more easily."""
_NEW_SURPRISE, _SPLIT_SURPRISE = 0.95, 1.05
"""Chance gives about 1 at most. A needless new plane is soon dropped, but a split spoils a good one."""
_LEAST_CUT, _FINAL_CUT, _DOUBTFUL_CUT = 0.7, 1.8, 4.0
"""What a plane cuts off alone, in rows per feature. Fitting to noise earns from 0.9 to 1.7."""
_LEAST_SHARPNESS = 5.0
"""Planes that all stay softer than this describe a slope in the density."""
_MOST_PLANES = 48


@dataclass(frozen=True)
class Effort:
    rounds: int
    patience: int
    """The search ends after this many rounds that add no plane."""
    pools: int
    """The sets of draws that a round fits to, one after the other, each for `steps` steps."""
    steps: int
    draws: int
    """In a round. The first rounds take half as many, and the polish twice as many."""
    polish: int


EFFORTS = {
    "rough": Effort(rounds=4, patience=1, pools=3, steps=14, draws=40_000, polish=0),
    "full": Effort(rounds=3, patience=2, pools=3, steps=14, draws=50_000, polish=3),
    "warm": Effort(rounds=2, patience=1, pools=3, steps=14, draws=50_000, polish=3),
    "only": Effort(rounds=4, patience=1, pools=2, steps=14, draws=30_000, polish=2),
    "quick": Effort(rounds=3, patience=1, pools=2, steps=8, draws=8_000, polish=0),
}


class PlaneSearch:
    """A model, with the `rows` and fresh `draws` evaluated under it.

    With `skewed`, the tilt stays. Otherwise it is only scaffolding, and is gone after two rounds.
    """

    def __init__(
        self,
        features: Features,
        rows: Points,
        source: Source,
        model: Sigmoids,
        effort: Effort,
        *,
        skewed: bool,
    ) -> None:
        self._features, self._rows, self._source = features, rows, source
        self._effort, self._skewed = effort, skewed
        self.total = float(np.exp(rows.logs).sum())
        self._warm = len(model) > 0
        self._count = effort.draws if self._warm else effort.draws // 2
        self._stiffness = None if self._warm and not skewed else 0.0
        self._penalty = _SEARCHING_PENALTY
        self._move(model)

    def run(self) -> None:
        effort, stale = self._effort, 0
        if self._warm:
            self._settle(2, shrinking=True)
        else:
            self._settle(4, steps=6, enough=2 * self._features.count)
        most = len(self.model)
        for number in range(2 * self._warm, 2 * self._warm + effort.rounds):
            self._extend(max(4, len(self.model) // 3))
            self._settle(1)
            self._settle(effort.pools - 1, shrinking=number >= 2)
            self._drop()
            if not len(self.model) or (number >= 2 and self.model.sharpness.max() < _LEAST_SHARPNESS):
                self._move(self.model.only(np.arange(0)), fresh=False)
                return
            most, stale = max(most, len(self.model)), 0 if len(self.model) > most else stale + 1
            if stale >= effort.patience and number >= 2:
                break
            if not self._skewed:
                self._stiffness = self.total * 10.0 ** (number - 1) if number < 2 else None
            self._count = effort.draws if number else self._count
        self._polish()

    def keep_sharpest(self) -> None:
        """Planes far softer than the rest are mostly blends of smaller constraints."""
        self._move(self.model.only(self.model.sharpness > self.model.sharpness.max(initial=0) / 6))

    def _polish(self) -> None:
        self._count, self._stiffness = 2 * self._effort.draws, self._stiffness if self._skewed else None
        self._penalty = _FINAL_PENALTY
        for left in reversed(range(self._effort.polish)):
            self._settle(2, shrinking=True)
            self._drop(np.maximum(_LEAST_CUT, _FINAL_CUT * self.model.breadth))
            if left == 1:
                self._thin()

    def _move(self, model: Sigmoids, *, fresh: bool = True) -> None:
        if self._stiffness is None:
            model = replace(model, tilt=0 * model.tilt)
        self.model, self.rows = model, Evaluated(model, self._rows)
        self.draws: Evaluated = Evaluated(
            model, self._source(model, self._count) if fresh else self.draws.points
        )

    def _fit(self, steps: int | None = None, *, shrinking: bool = False) -> tuple[Sigmoids, float]:
        fishers, model = information(self.draws, self.total), self.model
        if shrinking and len(model):
            model = replace(model, priors=refitted_priors(model, fishers, self._features.spread))
        steps = steps or self._effort.steps
        return fit(
            model,
            self.rows,
            self.draws,
            fishers,
            steps=steps,
            penalty=self._penalty,
            stiffness=self._stiffness,
        )

    def _settle(
        self, pools: int, *, steps: int | None = None, enough: float = 0.0, shrinking: bool = False
    ) -> None:
        for _ in range(pools):
            model, gained = self._fit(steps, shrinking=shrinking)
            self._move(model)
            if gained < enough:
                break

    def _cuts(self, alive: np.ndarray) -> Floats:
        """What each plane cuts off alone, less twice the rows that it alone rejects, in rows per feature."""
        rejected = self.rows.alone(np.exp(self._rows.logs), alive)
        net = self.draws.alone(self.draws.base_weights, alive) - 2 * rejected
        return np.where(alive, net * self.total / self._features.count, math.inf)

    def _drop(self, least: float | Floats = _LEAST_CUT) -> None:
        alive, least = self.model.sharpness > 0.5, np.minimum(least, 0.2 * self.total / self._features.count)
        while alive.any() and (surplus := self._cuts(alive) - least).min() < 0:
            alive[surplus.argmin()] = False
        if not alive.all():
            self._move(self.model.only(alive), fresh=False)

    def _thin(self) -> None:
        """Try the others without each doubtful plane. Two planes often share the work of one."""
        failures, count = 0, self._count
        self._count //= 2
        while failures < min(2, len(self.model) - 1):
            cuts, model = self._cuts(np.ones(len(self.model), bool)), self.model
            weakest = np.argsort(cuts)[failures]
            if cuts[weakest] > _DOUBTFUL_CUT:
                break
            # The trial needs draws of its own, or it would not see all that the plane cut off.
            self._move(model.only(np.arange(len(model)) != weakest))
            trial = self._fit()[0]
            self._move(trial)
            after = cost(self.rows, self.draws, _TRIAL_PENALTY)
            self._move(model, fresh=False)
            if after < cost(self.rows, self.draws, _TRIAL_PENALTY):
                self._move(trial, fresh=False)
            else:
                failures += 1
        self._count = count
        self._move(self.model)

    def _extend(self, most: int) -> None:
        """Add planes where the draws spread beyond the rows, and split the planes that seem to hide two."""
        model, most = self.model, min(most, (_MOST_PLANES - len(self.model)) // 2)
        sides = ((self.rows, self.rows.trusted), (self.draws, self.draws.weights))
        rows, draws = (second_moments(side.points.x, own) for side, own in sides)
        directions, surprises = narrowest(rows, draws, most)
        ways = [*directions[surprises > _NEW_SURPRISE], shift(rows, draws)[0] + model.tilt]
        new = [self._plane_across(way) for way in ways]
        planes, priors, splits = model.planes.copy(), model.priors.copy(), []
        for place in range(len(model)):
            rows, draws = (side.near(place, own) for side, own in sides)
            (direction,), (surprise,) = narrowest(rows, draws, 1)
            splits.append((surprise, place, direction))
        for surprise, place, direction in sorted(splits, key=lambda split: -split[0])[:most]:
            if surprise > _SPLIT_SURPRISE:
                planes[place, -1] += 0.8
                new.append(planes[place] - direction)
                planes[place] += direction
                priors[place] = 0
        grown = Sigmoids.of(np.vstack([planes, new]), model.tilt)
        grown.priors[: len(priors)] = priors
        self._move(grown)

    def _plane_across(self, direction: Floats) -> Floats:
        """A soft plane at the end of the rows, on the side where more draws lie beyond them."""
        own, theirs = (side.points.x @ direction.astype(np.float32) for side in (self.rows, self.draws))
        low, high = np.quantile(own, [0.01, 0.99], weights=self.rows.trusted, method="inverted_cdf")
        drawn = self.draws.weights
        sign, edge = (1, low) if drawn @ (theirs < low) > drawn @ (theirs > high) else (-1, high)
        plane = direction.copy()
        plane[-1] -= edge
        return plane * sign * 12 / max(high - low, 0.1 * np.linalg.norm(direction[:-1]), 1e-9)
