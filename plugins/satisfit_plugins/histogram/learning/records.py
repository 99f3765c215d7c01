"""Keeping a table's records out of the model.

Held-out copies of a recurring row reward any form that memorises it. So where rows recur far more than a
density that has never seen them would make them, each is counted once.
"""

from fractions import Fraction

import numpy as np

from satisfit import SHORT_LIST, Floats, Rng, Table, Uniform

from ..densities.grid import Grid
from .fitting import SECOND, Recipe, RecipeFitter

_CROWDED = 0.08
"""If rows fill this share of their rule, any valid row may well be one of them, and none is a record."""
LEAST_RECURRING = 0.02
"""Rows that recur are of no account if they weigh less: listing them could not change the distance more."""
_UNEXPLAINED = 8
"""Records recur so many times more than a rough density explains. Its misfit alone gives a few times."""
_STANDING_OUT = 8
"""A row with so many times the usual copies is a default or a popular choice, and not one more record."""
_MOST_ROWS = 5000
"""Held out, to measure that. It takes only an order of magnitude."""


def fill_their_rule(table: Table, rule: Uniform | None) -> bool:
    """Whether how often each row occurs is a fact about the rule's rows, and not about anybody."""
    share = 1 if rule is None else rule.estimate.share
    return not table.schema.numeric and len(table) >= Fraction(_CROWDED) * share * table.schema.space.size


def least_cap(weights: Floats) -> float:
    """The number of copies that only a short list of rows exceed."""
    return float(np.sort(weights)[-SHORT_LIST - 1]) if len(weights) > SHORT_LIST else 0.0


def holds_records(table: Table, grid: Grid, rule: Uniform | None, rng: Rng) -> bool:
    """Whether recurring rows, a short list apart, weigh far more than they would if they were unseen."""
    others = np.argsort(-table.weights, kind="stable")[SHORT_LIST:]
    recurring = table.weights[others] @ (table.weights[others] >= 2) / table.total
    if recurring < LEAST_RECURRING:
        return False
    held = rng.permutation(others)[: min(_MOST_ROWS, -(-len(table) // 5))]
    rest = table[np.setdiff1d(np.arange(len(table)), held)]
    rest = rest[rng.permutation(len(rest))[: 2 * _MOST_ROWS]]
    fitter = RecipeFitter(Table.of(rest.schema, rest.codes, rest.numbers), grid, rule, rng)
    cells, chance = grid.locate(table[held]), 0.0
    hits = sum(axis.log_hits[own] for axis, own in zip(grid.axes, cells.T[grid.discrete :], strict=True))
    for recipe in [Recipe.usual(len(rest)), *[Recipe("tilted")] * (rule is not None)]:
        if fitted := fitter.fit(recipe, SECOND / 4, final=False):
            chance = max(chance, np.exp(fitted.density.log_mass(cells) + hits).mean() * len(others))
    return bool(recurring > _UNEXPLAINED * chance)


def levelled(weights: Floats) -> tuple[Floats, Floats]:
    """One copy of each row, but for a short list that stand out; and the weights on that scale."""
    heavy = weights > max(least_cap(weights), _STANDING_OUT * np.median(weights))
    scaled = weights / weights[~heavy].mean()
    return np.where(heavy, scaled, 1), scaled
