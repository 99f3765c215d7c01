"""Fit each form of histogram by a recipe, within a budget of work. No budget is a time."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from satisfit import Floats, Rng, Table, TooHardError, Uniform, parallel_map
from satisfit.distributions.normaliser import Normaliser

from ..densities.blend import Blend, Points
from ..densities.cell_rule import CellRule
from ..densities.density import Adjustable, Density, Rows
from ..densities.design import Design
from ..densities.flat import Flat
from ..densities.grid import Grid
from ..densities.restricted import Restricted
from ..densities.tilted import Tilted, fit_tilt, mix_tilts
from ..densities.trees import Trees
from ..densities.variables import Variable
from ..distribution import Histogram
from .cutting import fit_flat
from .mixing import Partition, random_partition
from .raking import LEAST_RAKED_SHARE, rake
from .structure import Bundler, arrange, discrete_variable, information, numeric_variable

SECOND = 6e9
"""The unit of work: about as many steps of a sparse product as one core does in a second."""
MOST_CELLS = 20_000_000
"""No single fit reads a larger sample of the table."""
_MOST_FEATURES, _MOST_TABLE_ENTRIES = 12_000_000, 6_000_000
"""Of one partition, while it is fitted: a few hundred megabytes."""
_MOST_SAVED_ENTRIES, _MOST_MEMBERS = 3_000_000, 12
"""Of all the partitions that are mixed: a file of 8 MB. Each further one gains less, and slows scoring."""
_LEAST_SHARE = 0.2
"""Of a density, that the rule has to keep. One that loses more was fitted to the wrong rows, and is slow."""
_LEAST_TILTED_SHARE = 0.003
"""The same for column weights, which are the last resort."""
_RAKED_CELLS, _RAKED_DRAWS = 4_000_000, (8000, 300_000)
"""The draws that measure column frequencies: as many as a tenth of a second buys, within these bounds."""
_TRIAL_ROUNDS, _ROUNDS = 5, 10
"""Of EM. Recipes show their order before it has settled."""
_NEARLY_ALL = 0.9
"""If a rule keeps so much of a density, it hardly shifts the frequencies, and a trial needs no raking."""
_FLAT_CELLS = 1500
"""Flat pieces are few, so each border can be placed finely."""


@dataclass(frozen=True)
class Recipe:
    form: Literal["flat", "tilted", "trees"]
    pieces: int = 1
    parents: int = 4
    """How many parents a variable may choose from; with none, a piece has only its marginals."""
    bundle_states: int | None = 0
    """How many states a bundle may have without ruling out a combination. None makes no bundles."""
    resolution: int = 6
    """About how many states a number has in a tree."""
    shrinkage: float = 30
    """The weight, in rows, of what all pieces have in common in each line of a piece's tables."""
    cap: float = np.inf
    """Copies of a row beyond this many are kept as a piece of their own."""

    @classmethod
    def usual(cls, rows: float) -> "Recipe":
        """The trees with which a search begins."""
        return cls("trees", pieces=int(np.clip(rows**0.5 / 8, 1, 64)))


@dataclass
class RecipeFitter:
    """Fits one table within `rule`, and counts in `spent` the work that it has done.

    The numbers in the sums of work are measured costs, in steps. They only have to be roughly right.
    """

    table: Table
    grid: Grid
    rule: Uniform | None
    rng: Rng
    optional: bool = False
    """Whether trees may give up a rule that would cost too much to normalise within."""
    copies: Floats | None = None
    """The weights that set the column frequencies, where the table's own have been levelled."""
    spent: float = 0.0

    def __post_init__(self) -> None:
        self.cell_rule = CellRule(self.rule.concept, self.grid) if self.rule else None
        self.rows = self.grid.rows(self.table)
        # Trials share their random structures, so that a lucky one is not credited to another setting.
        self._trial_structure = cache(self._structure)

    def _sample(self, rows: Rows) -> Rows:
        return rows.at_most(max(1000, MOST_CELLS // len(self.grid.sizes)), self.rng)

    @cached_property
    def _counts(self) -> list[Floats]:
        return self.rows.counts(self.grid.sizes)

    @cached_property
    def _discrete(self) -> list[Variable]:
        return [discrete_variable(*pair) for pair in enumerate(self._counts[: self.grid.discrete])]

    def _numeric(self, resolution: int) -> list[Variable]:
        columns = range(self.grid.discrete, len(self.grid.sizes))
        return [numeric_variable(column, self._counts[column], resolution, self.rng) for column in columns]

    @cached_property
    def _scores(self) -> Floats | None:
        return information(self._discrete + self._numeric(Recipe.resolution), self.rows, self.rng)

    @cached_property
    def _bundler(self) -> Bundler | None:
        return None if self._scores is None else Bundler(self._discrete, self.rows, self._scores)

    def _structure(
        self, parents: int, bundle_states: int | None, resolution: int
    ) -> tuple[list[Variable], Design]:
        variables, scores = self._discrete, self._scores
        if bundle_states is not None and self._bundler is not None:
            variables = self._bundler.bundle(bundle_states, self.rng)
            self.spent += 150 * len(self.rows) * (len(self._discrete) - len(variables))
        variables = variables + self._numeric(resolution)
        self.spent += 1e6 * len(variables)
        if parents and len(variables) < len(self.grid.sizes):
            scores = information(variables, self.rows, self.rng)
            self.spent += 300 * sum(variable.size for variable in variables) ** 2
        return arrange(variables, scores, parents, self.rng)

    def _partition(self, rows: Rows, recipe: Recipe, work: float, final: bool) -> Partition:
        """It gets fewer pieces than the recipe asks if they would cost over `work`."""
        structure, rounds = (self._structure, _ROUNDS) if final else (self._trial_structure, _TRIAL_ROUNDS)
        variables, design = structure(recipe.parents, recipe.bundle_states, recipe.resolution)
        nonzero = sum(variable.nonzero_share for variable in variables)
        features = 1 + nonzero * (1 + recipe.parents * min(1, 0.2 + nonzero / len(variables)))
        rows = self._sample(rows).at_most(int(min(_MOST_FEATURES / features, 100_000)), self.rng)
        entries = int(design.areas.sum())
        per_piece = 2 * len(rows) * (features + 20) + 150 * entries
        pieces = int(max(1, min(recipe.pieces, work / (per_piece * rounds), _MOST_TABLE_ENTRIES / entries)))
        piece = random_partition(rows, pieces, self.rng)
        pieces = int(piece.max()) + 1
        rounds *= pieces > 1
        self.spent += len(rows) * (300 * features + 50 * len(self.grid.sizes))
        self.spent += (rounds + 2) * ((pieces + 6) * per_piece + 3e6)
        return Partition(rows, variables, design, piece, recipe.shrinkage, rounds)

    def _trees(self, rows: Rows, recipe: Recipe, work: float, final: bool) -> Blend:
        before = self.spent
        first = self._partition(rows, recipe, work / (1 + final), final)
        saved_entries = (first.piece.max() + 1) * first.design.areas.max(axis=1).sum()
        # Without these sources of chance, further partitions would only repeat the first.
        varied = recipe.pieces > 1 or (recipe.parents and (self.grid.axes or recipe.bundle_states))
        most = min(_MOST_MEMBERS, _MOST_SAVED_ENTRIES // saved_entries) if final and varied else 1
        members, cost = [first], self.spent - before
        while len(members) < most and self.spent + cost < before + work:
            members.append(self._partition(rows, recipe, work / 2, final))
        return Blend(parallel_map(Partition.fit, members), np.full(len(members), 1 / len(members)))

    def _tilted(self, rows: Rows, recipe: Recipe, work: float, final: bool) -> Tilted:
        assert self.cell_rule is not None
        core, circuit = self.cell_rule.core, self.cell_rule.core.circuit
        rows = self._sample(rows)
        sweep = 6e5 * len(circuit.stages) + 600 * circuit.size * recipe.pieces
        tilt = fit_tilt(rows, core, 60 if final else 30)
        self.spent += 30 * sweep
        if recipe.pieces == 1:
            return tilt
        rounds = 4 * (_ROUNDS if final else _TRIAL_ROUNDS)
        cost = rounds * (2 * sweep + 4 * (rows.cells.size + 60 * len(rows)) * (recipe.pieces + 4))
        parts = [
            mix_tilts(rows, tilt, random_partition(rows, recipe.pieces, self.rng), rounds)
            for _ in range(int(np.clip(work / cost, 1, 4)) if final else 1)
        ]
        self.spent += cost * len(parts)
        masses = np.concatenate([part.masses for part in parts]) / len(parts)
        return Tilted(core, masses, np.hstack([part.weights for part in parts]))

    def _flat(self, work: float, final: bool) -> Flat:
        grid = Grid.fit(self.table, _FLAT_CELLS) if self.grid.axes else self.grid
        # Reading a cell costs some 30 steps. Trials get less: on discrete columns, boxes win early or never.
        cells = work / (30 if final else 60 if grid.axes else 180)
        return fit_flat(self._sample(grid.rows(self.table)), grid, cells, revise=final)

    @cached_property
    def _fallback(self) -> Trees:
        one_tree = Recipe("trees", bundle_states=None, shrinkage=10, parents=1)
        return self._partition(self.rows, one_tree, 0, final=True).fit()

    def _within_rule(self, density: Adjustable, rows: Rows, grid: Grid, final: bool) -> Density | None:
        """With the rows' column frequencies. None if the rule would cut away too much of it."""
        cell_rule = self.cell_rule
        if cell_rule and grid is not self.grid:
            cell_rule = CellRule(cell_rule.rule, grid)
        if isinstance(density, Tilted) and density.cell_rule is cell_rule:
            cell_rule = None
        if not grid.discrete or not (final or cell_rule):
            return density
        count = int(np.clip(final * _RAKED_CELLS / len(grid.sizes), *_RAKED_DRAWS))
        least = _LEAST_TILTED_SHARE if isinstance(density, Tilted) else _LEAST_SHARE
        raked_least, enough = max(least, LEAST_RAKED_SHARE), np.inf if final else _NEARLY_ALL
        density, share = rake(density, rows, grid, cell_rule, count, raked_least, self.rng, enough)
        if cell_rule is None:
            return density
        self.spent += 6e5 * len(grid.sizes)
        if share < least:
            return None
        if not final:
            return Restricted(density, cell_rule, Normaliser.from_pilot(share, count))
        try:
            return Restricted.normalised(density, cell_rule, self.rng)
        except TooHardError:
            return None

    def fit(self, recipe: Recipe, work: float, *, final: bool) -> Histogram | None:
        """A rough histogram for comparing recipes or, if `final`, a mix of as many as `work` pays for.

        None if the rule would cut away most of it, or if it needs a rule and these rows have none.
        """
        if recipe.form == "tilted" and self.rule is None:
            return None
        grid, every, rule = self.grid, self.rows, self.rule
        rows = every if recipe.cap == np.inf else Rows(every.cells, np.minimum(every.weights, recipe.cap))
        extra = every.weights - rows.weights
        free: Adjustable
        fallback: Density | None
        if recipe.form == "flat":
            free = flat = self._flat(work, final)
            grid = flat.grid
            fallback = None if rule is None and flat.covers_grid else Flat.whole(grid)
        else:
            free = (self._tilted if recipe.form == "tilted" else self._trees)(rows, recipe, work, final)
            fallback = self._fallback
        copies = every.weights if self.copies is None else self.copies
        density = self._within_rule(free, Rows(every.cells, copies - extra), grid, final)
        if density is None and self.optional and recipe.form == "trees":
            density, rule = free, None
        if density is None:
            return None
        if extra.any():
            points = Points.of(every.cells[extra > 0], extra[extra > 0])
            density = Blend([density, points], np.array([rows.total, extra.sum()]) / every.total)
        return Histogram(grid, density, fallback, rule)
