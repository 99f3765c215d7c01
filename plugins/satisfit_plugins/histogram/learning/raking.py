"""Give a density's draws the rows' column frequencies.

A rule that cuts a density down shifts them, and so do pieces that lump a rare level with common ones. The
cure is iterative proportional fitting (Deming and Stephan 1940) on a batch of draws.
"""

from collections.abc import Sequence

import numpy as np

from satisfit import Floats, Rng

from ..densities.cell_rule import CellRule
from ..densities.density import Adjustable, Cells, Factors, Rows
from ..densities.grid import Grid

LEAST_RAKED_SHARE = 0.03
"""Raking never leaves a rule less of a density, because each draw would cost over thirty."""
_PASSES, _SWEEPS = 3, 6
"""Batches of draws, and turns through the columns on each. Each leaves a fraction of the gap."""
_NOISE, _TOLERANCE = 3.0, 0.1
"""A frequency is off if by so many standard errors of the draws, and by this share or two of the rows'."""


def rake(
    density: Adjustable,
    rows: Rows,
    grid: Grid,
    cell_rule: CellRule | None,
    count: int,
    least: float,
    rng: Rng,
    enough: float = np.inf,
) -> tuple[Adjustable, float]:
    """The density that has the frequencies within `cell_rule`, and the share of `count` draws that lie there.

    Rows that crowd against a bound pull the density across it, so it stops short of a share below `least`.
    A density of which `enough` lies there is left as it is.
    """
    wanted = [(own + 0.01) / rows.total for own in rows.counts(grid.sizes)[: grid.discrete]]

    def draw(density: Adjustable) -> Cells:
        cells = density.sampler(grid.unknown())(count, rng)
        return cells if cell_rule is None else cells[cell_rule.holds(cells)]

    cells, stride, factors = draw(density), 1.0, None
    for _ in range(_PASSES * (least * count <= len(cells) < enough * count)):
        if factors is None:
            draws = Rows(cells, np.full(len(cells), 1 / len(cells)))
            pairs = enumerate(zip(wanted, draws.counts(grid.sizes), strict=False))
            if not (off := [column for column, pair in pairs if _is_off(*pair, rows.total, len(cells))]):
                break
            # Where the rule rejects most draws, its columns move together.
            columns = cell_rule.columns.tolist() if cell_rule and len(cells) < count / 2 else off
            factors = _factors(draws, wanted, columns)
        trial = density.times({column: own**stride for column, own in factors.items()})
        if len(kept := draw(trial)) >= least * count:
            density, cells, factors = trial, kept, None
        else:
            stride /= 2
    return density, len(cells) / count


def _is_off(wanted: Floats, drawn: Floats, rows: float, draws: int) -> bool:
    variance = np.maximum(wanted * (1 - wanted), 1 / rows)
    tolerance = np.minimum(_TOLERANCE * variance, 2 * np.sqrt(variance / rows))
    allowed = np.maximum(tolerance, _NOISE * np.sqrt(variance / draws)) + 0.2 / rows
    return bool((abs(drawn - wanted) > allowed).any())


def _factors(draws: Rows, wanted: Sequence[Floats], columns: Sequence[int]) -> Factors:
    factors, weights = {column: np.ones(len(wanted[column])) for column in columns}, draws.weights.copy()
    for column in list(columns) * _SWEEPS:
        drawn = np.bincount(draws.columns[column], weights / weights.sum(), len(wanted[column]))
        step = (wanted[column] + 1 / len(draws)) / (drawn + 1 / len(draws))
        factors[column] *= step
        weights *= step[draws.columns[column]]
    return factors
