"""Weighted draws from a product of sigmoids, inside the other constraints of the rule."""

from collections.abc import Callable, Sequence

import numpy as np

from satisfit import Bits, Bools, Constraint, Contrast, Rng, Table, TooHardError, resample
from satisfit.conditions import AllOf, holds, lower
from satisfit_plugins.joint.inequalities.chains import Polytope, chains_for, moved
from satisfit_plugins.joint.inequalities.features import Features, Singles
from satisfit_plugins.joint.inequalities.sigmoids import Evaluated, Points, Sigmoids

_SOFTENING = 0.7
"""The chains' planes are this much less steep than the model's, so that draws lie on both sides of them."""
_SWEEPS = 2
_FEWEST_DRAWS, _MOST_OUTER_BOUNDS = 500, 3
_WORTH_A_BOUND = 0.3
"""Where no more of the draws than this are near the rows, it pays to draw again inside an outer bound."""
_LEAST_YIELD = 0.1
"""Chains that keep fewer of their draws are slower than drawing from the rule itself."""

Source = Callable[[Sigmoids, int], Points]


def fixed_draws(
    features: Features, contrast: Contrast, rows: Points, others: Sequence[Constraint], count: int
) -> Source | None:
    """The same draws from the rest of the rule for every model, whose weights do all the work.

    If the rows lie far out among them, the draws are first kept within bounds that lie well outside the rows.
    """
    copies, found, rule = np.exp(rows.logs), list[Points](), list(others)
    for _ in range(1 + _MOST_OUTER_BOUNDS):
        try:
            draws = contrast.draw(rule, count)
        except TooHardError:
            break
        if len(draws) < _FEWEST_DRAWS:
            break
        found = [points := Points(features(draws.bits()), np.zeros(len(draws), np.float32))]
        shift = (copies @ rows.x / copies.sum() - points.x.mean(axis=0))[:-1] / features.spread
        weights = np.rint(shift * (20 / (np.abs(shift).max() + 1e-12))).astype(np.int64)
        own, theirs = (side.x @ features.plane(weights, 0) for side in (rows, points))
        edge = np.quantile(own, 0.02) - own.std()
        if (theirs >= edge).mean() > _WORTH_A_BOUND:
            break
        rule.append(Constraint(features.condition(weights, int(np.floor(edge)))))
    return (lambda model, count: found[0]) if found else None


class Chains:
    """Markov chains that set out from the rows, and then from the last draws. The reference is uniform.

    They keep to the constraints that are linear. Draws that break any other are thrown away.
    """

    def __init__(self, features: Features, rows: Bits, others: Sequence[Constraint], rng: Rng) -> None:
        self._features, self._schema, self._rng = features, features.schema, rng
        self._polytope = Polytope([lower(c.condition, self._schema) for c in others], self._schema.space)
        self._filters = [others[place].condition for place in self._polytope.left_out]
        self._states = rows
        self._last: Points | None = None

    def mix(self, model: Sigmoids) -> bool:
        """Whether, in a trial, the chains move and a fair share of their draws is kept."""
        start = self._states[self._rng.integers(len(self._states), size=chains_for(2000))]
        states = self._walk(model, start)[0]
        return moved(start, states[-len(start) :]) and self._kept(states).mean() > _LEAST_YIELD

    def __call__(self, model: Sigmoids, count: int) -> Points:
        chains = chains_for(count)
        chances = np.ones(len(self._states)) if self._last is None else Evaluated(model, self._last).weights
        start = self._states[resample(chances, chains, self._rng)]
        states, logs = self._walk(model, self._rng.permutation(start))
        if self._filters:
            kept = self._kept(states)
            states, logs = (states[kept], logs[kept]) if kept.any() else (start, np.zeros(chains, np.float32))
        draws = Points(self._features(states), np.median(logs) - logs)
        self._states, self._last = states[-chains:], Points(draws.x[-chains:], draws.logs[-chains:])
        return draws

    def _walk(self, model: Sigmoids, start: Bits) -> tuple[Bits, Singles]:
        soft = self._features.on_bits(np.vstack([model.planes * _SOFTENING, model.tilt]))
        return self._polytope.walk(start, _SWEEPS, self._rng, soft)

    def _kept(self, states: Bits) -> Bools:
        return holds(AllOf(tuple(self._filters)), Table.from_bits(self._schema, states))
