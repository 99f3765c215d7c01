"""An oracle that is as unhelpful as Definition A.3 allows."""

from collections.abc import Callable
from typing import Self

import numpy as np

from satisfit.base.arrays import Bools, Floats, Rng
from satisfit.data.space import Space
from satisfit.rules.concept import Concept
from satisfit.rules.oracle import Oracle, Points, Query, bounded
from satisfit.testing.enumeration import uniform_on

ROUNDINGS: dict[str, Callable[[Floats, float], Floats]] = {
    "to a grid": lambda value, error: np.round(value / (2 * error)) * (2 * error),
    "towards zero": lambda value, error: value - np.clip(value, -error, error),
}


class RoundingOracle(Oracle):
    """STAT(target, uniform on g) by enumeration, with every answer then moved by up to `tolerance`.

    Rounding to a grid erases small differences between answers. Rounding towards zero erases weak signals.
    `rounding` names one of these, or is a function of the exact answer and the error allowed. A query that
    names a larger tolerance is moved by that. One that names a smaller one is a `shortfall`.
    """

    def __init__(
        self,
        target: Concept,
        g: Concept,
        space: Space,
        rng: Rng,
        *,
        tolerance: float,
        rounding: str | Callable[[Floats, float], Floats],
    ) -> None:
        rows, chances = uniform_on(g, space)
        self._inside: Points = rows
        self._chances, self._valid = chances, target(rows)
        self._error, self._round = tolerance, ROUNDINGS[rounding] if isinstance(rounding, str) else rounding
        bias = chances[self._valid].sum()
        super().__init__(
            rows[self._valid],
            # As many rows as would give this tolerance.
            chances[self._valid] / (bias * tolerance**2),
            lambda count: rows[rng.choice(len(rows), count, p=chances)],
            float(min(1, bias)),
        )

    def tolerance(self, delta: float, queries: int = 1) -> float:
        return self._error

    def query(self, chi: Query, tolerance: float | None = None) -> Floats:
        chi = chi if tolerance is None else bounded(chi, tolerance)
        sides = [(held, label) for held, label in ((self._valid, 1), (~self._valid, -1)) if held.any()]
        sides = sides or [(self._valid, 1)]
        means = (self._chances[held] @ np.asarray(chi(self._inside[held], label)) for held, label in sides)
        exact = np.asarray(sum(means))
        if tolerance is None:
            return self._answer(exact)
        self._asked.append(self._needs(tolerance, exact.size) if tolerance < self._error else None)
        return np.asarray(self._round(exact, max(tolerance, self._error)))

    def over(self, features: Callable[[Points], Points]) -> Self:
        mapped = super().over(features)
        mapped._inside = features(self._inside)
        return mapped

    def within(self, region: Callable[[Points], Bools]) -> Self:
        inner, held = super().within(region), region(self._inside)
        inner._inside, inner._chances = self._inside[held], self._chances[held]
        inner._valid = self._valid[held]
        return inner

    def _answer(self, value: Floats) -> Floats:
        return np.asarray(self._round(value, self._error))
