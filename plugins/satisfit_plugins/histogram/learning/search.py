"""Choose a recipe by the likelihood of held-out rows.

The search is a heuristic. It prefers the flat histogram, and moves to richer pieces only for a gain that the
held-out rows can tell from noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from satisfit import Floats, Rng, Table, split

from .fitting import Recipe, RecipeFitter
from .records import LEAST_RECURRING

_HELD_OUT, _MOST_HELD_OUT = 0.2, 5000
"""A share of the rows. More of them than this would hardly sharpen a comparison."""
_WORTHWHILE = 0.005
"""The least gain, in nats per row, for which a readable or exact form is given up."""
_WORTH_OF_A_RULE = 1.0
"""The least gain for which learned constraints are given up."""
_CLEARLY = 1.5
"""In standard errors, for trees to replace column weights: as the best of a dozen trials, they were lucky."""
_OUTLYING = 10
"""In nats. One row of a kind that the others lack must not choose the form."""
_FEW_ROWS = 64
"""So few different rows get their frequencies from pieces that can be read."""
Moves = Sequence[tuple[str, Sequence[Any]]]
"""Settings of a recipe, each with values to try in turn. Those of `pieces` are factors."""


def hold_out(table: Table, rng: Rng) -> tuple[Table, Table]:
    """Rows to fit and rows to hold out. A tiny table serves as both."""
    held, rest = split(table, [table.total * min(_HELD_OUT, _MOST_HELD_OUT / len(table))], rng)
    return (rest, held) if len(held) and len(rest) else (table, table)


class RecipeSearch:
    """Hill-climbing, until the fitter has spent about `work`."""

    def __init__(self, fitter: RecipeFitter, held_out: Table, work: float) -> None:
        self.fitter, self.held_out, self.work = fitter, held_out, work
        self.scores: dict[Recipe, Floats | None] = {}

    def _score(self, recipe: Recipe) -> Floats | None:
        if recipe not in self.scores:
            fitted = self.fitter.fit(recipe, self.work / 4, final=False)
            self.scores[recipe] = None
            if fitted is not None:
                lost = _WORTH_OF_A_RULE * (fitted.rule is not self.fitter.rule)
                self.scores[recipe] = fitted.log_prob(self.held_out) - lost
        return self.scores[recipe]

    def beats(self, new: Recipe, old: Recipe, errors: float = 0.0, least: float = 0.0) -> bool:
        """Whether `new` is ahead by more than `least` and than so many standard errors."""
        before, after = self._score(old), self._score(new)
        if before is None or after is None:
            return before is None and after is not None
        gains, weights = after - before, self.held_out.weights
        if new.form != old.form:
            gains = gains.clip(np.median(gains) - _OUTLYING, np.median(gains) + _OUTLYING)
        mean = np.average(gains, weights=weights)
        spread = math.sqrt(np.average((gains - mean) ** 2, weights=weights) / weights.sum())
        return bool(mean > max(least, errors * spread))

    def climb(self, recipe: Recipe, moves: Moves, until: float) -> Recipe:
        """Step through each setting's values for as long as that helps, and `until` so much work is spent."""
        for setting, values in moves:
            for value in values:
                if self.fitter.spent > until:
                    return recipe
                if setting == "pieces":
                    value = max(1, round(recipe.pieces * value))
                new = replace(recipe, **{setting: value})
                if not (self.beats(new, recipe, 0.5) or self._score(recipe) is None):
                    break
                recipe = new
        return recipe

    def _trees(self, rival: Recipe | None) -> Recipe:
        grid, recipe = self.fitter.grid, Recipe.usual(self.fitter.rows.total)
        numeric: Moves = [("parents", [0]), ("resolution", [12, 24]), ("resolution", [3])]
        discrete: Moves = [("bundle_states", [10, 20]), ("bundle_states", [None])]
        moves: Moves = [
            ("shrinkage", [120, 500]),
            ("pieces", [2.5] * 2),
            *(numeric if grid.axes else []),
            *(discrete if grid.discrete > 1 else []),
            ("pieces", [0.4] * 6),
            ("shrinkage", [8, 2]),
            ("shrinkage", [120, 500, 2000]),
        ]
        outclassed = rival is not None and self.beats(rival, recipe, 5, 0.05)
        best = self.climb(recipe, moves, self.fitter.spent + self.work / 4 if outclassed else self.work)
        single = replace(best, pieces=1, bundle_states=best.bundle_states and 0)
        for simpler in (replace(single, parents=0), single) if self.fitter.spent < self.work else ():
            if not self.beats(best, simpler, 1, _WORTHWHILE):
                return simpler
        return best

    def _capped(self, rich: Recipe, best: Recipe, least: float) -> Recipe:
        """See whether rows that recur are better kept as pieces of their own, beside the `rich` ones."""
        rows = self.fitter.rows
        if len(rows) <= _FEW_ROWS or self.fitter.grid.axes:
            return best
        for cap in sorted({max(least, cap) for cap in (8, 2, 1)}, reverse=True):
            recurring = np.maximum(rows.weights - cap, 0).sum() / rows.total
            if recurring > LEAST_RECURRING and self.fitter.spent < 1.3 * self.work:
                capped = replace(rich, cap=cap)
                best = capped if self.beats(capped, best, 2, _WORTHWHILE) else best
        return best

    def run(self, form: str, least_cap: float) -> list[Recipe]:
        """The best recipe of this form, then others in case a rule should cut away too much of it."""
        flat = [] if form == "rich" else [Recipe("flat")]
        rich = [] if self.fitter.rule is None else [Recipe("tilted")]
        if form == "flat":
            return flat + rich
        rich = [self.climb(recipe, [("pieces", [3] * 4)], self.work / 10) for recipe in rich]
        rich.append(self._trees(flat[0] if flat else None))
        best, *others = flat + rich
        for recipe in others:
            errors = 1 if best in flat else _CLEARLY
            best = recipe if self.beats(recipe, best, errors, _WORTHWHILE) else best
        return [self._capped(rich[0] if best in flat else best, best, least_cap), *rich, *flat]
