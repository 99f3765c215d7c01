"""The codec: a density over a grid's cells, as a distribution over typed rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from satisfit import (
    MISSING,
    Bools,
    Distribution,
    EmptySetError,
    Floats,
    Predicate,
    Rng,
    Schema,
    Table,
    TableSampler,
    Uniform,
    batches,
)
from satisfit.distributions.normaliser import Normaliser, with_leak
from satisfit.expression import support

from .densities.axis import Axis
from .densities.blend import Blend, Points
from .densities.cell_rule import CellRule
from .densities.density import Cells, CellSampler, Density, proportions
from .densities.flat import Flat
from .densities.grid import Grid
from .densities.restricted import ERROR, Restricted
from .densities.tilted import Tilted
from .densities.trees import Trees
from .wording import lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Histogram(Distribution):
    """Draws come from `density`, which obeys `constraints`.

    Scores mix in a little of `fallback`, which is positive everywhere, so that no row's score is infinite.
    """

    grid: Grid
    density: Density
    fallback: Density | None = None
    constraints: Uniform | None = None
    counted_once: bool = False
    """The table's recurring rows were taken for records."""
    choices: Any = field(default=None, compare=False)
    """What the learner's search chose. A refit reuses it; it is not saved."""

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        return self.grid.schema

    @property
    def kind(self) -> str:
        return "histogram"

    @property
    def rule(self) -> Uniform | None:
        return self.constraints

    def log_prob(self, table: Table) -> Floats:
        logs = np.empty(len(table))
        for batch in batches(len(table), len(self.grid.sizes), 1 << 24):
            cells = self.grid.locate(table[batch])
            masses = self.density.log_mass(cells)
            if self.fallback is not None:
                masses = with_leak(masses, self.fallback.log_mass(cells))
            logs[batch] = np.minimum(masses, 0) + self.grid.log_inside(table[batch])
        return logs

    def accepts(self, table: Table) -> Bools:
        if self.rule is None and self.fallback is not None:
            return np.isfinite(self.grid.log_inside(table))
        return super().accepts(table)

    def _conditioned(self, given: Table) -> CellSampler:
        """Draws from the density or, if that never reaches these valid values, from the fallback."""
        if not np.isfinite(self.grid.log_inside(given)[0]) or (self.rule and not self.rule.accepts(given)[0]):
            raise EmptySetError("no valid row has the given values. Remove or change one.")
        cells = self.grid.locate(given)[0]
        try:
            return self.density.sampler(cells)
        except EmptySetError:
            if self.fallback is None:
                raise
        if self.rule is None:
            return self.fallback.sampler(cells)
        return Restricted(self.fallback, CellRule(self.rule.concept, self.grid)).sampler(cells)

    def sampler(self, given: Table | None = None) -> TableSampler:
        draw = self.density.sampler(self.grid.unknown()) if given is None else self._conditioned(given)

        def sample(count: int, rng: Rng) -> Table:
            table = self.grid.draw(draw(count, rng), rng)
            if given is not None:
                np.copyto(table.numbers, given.numbers, where=~np.isnan(given.numbers))
            return table

        return sample

    def complete(self, table: Table, rng: Rng) -> Table:
        """With numbers, all rows at once where the density allows; the others one by one."""
        if not self.schema.numeric:
            return super().complete(table, rng)
        cells = _filled(self.density, self.grid.locate(table), rng)
        done = (cells != MISSING).all(axis=1) & np.isfinite(self.grid.log_inside(table))
        whole = table.copy()
        whole[done] = self.grid.draw(cells[done], rng)
        np.copyto(whole.numbers, table.numbers, where=~np.isnan(table.numbers))
        if not done.all():
            whole[~done] = super().complete(table[~done], rng)
        return whole

    def outline(self) -> str:
        once = "recurring rows were counted once, so that it lists no records; --keep-records lists them"
        return "\n".join([*lines(self.density, self.grid), *[once] * self.counted_once])

    def describe(self) -> str:
        text = self.outline()
        return text if self.rule is None else f"{text}\nEvery draw obeys:\n{self.rule.describe()}"

    def description_length(self) -> float:
        """About a nat for each fitted value, as in Akaike's criterion, and the rule's length."""
        return self.density.parameters + (0.0 if self.rule is None else self.rule.description_length())

    def plot(self, figure: "Figure", columns: Sequence[str]) -> bool:
        from .plotting import plot

        plot(self.density, self.grid, figure, columns)
        return True

    def to_json(self) -> dict[str, Any]:
        return {
            "axes": [axis.to_json() for axis in self.grid.axes],
            "density": self.density.to_json(),
            "fallback": None if self.fallback is None else self.fallback.to_json(),
            "counted_once": self.counted_once,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: Uniform | None) -> Self:
        grid = Grid(
            schema, tuple(Axis.from_json(*pair) for pair in zip(data["axes"], schema.numeric, strict=True))
        )
        fallback = None if data["fallback"] is None else _read(data["fallback"], grid, None)
        density = _read(data["density"], grid, CellRule(rule.concept, grid) if rule else None)
        return cls(grid, density, fallback, rule, bool(data.get("counted_once")))


def _filled(density: Density, cells: Cells, rng: Rng) -> Cells:
    """Some of the rows, completed. Blended trees are much alike, so any of them will do for a row."""
    match density:
        case Flat() | Trees():
            return density.fill(cells, rng)
        case Blend(members, weights) if all(isinstance(member, Trees) for member in members):
            sources, filled = rng.choice(len(members), len(cells), p=weights), cells.copy()
            for source in np.unique(sources).tolist():
                filled[sources == source] = _filled(members[source], cells[sources == source], rng)
            return filled
        case Restricted(inner, cell_rule):
            filled = _filled(inner, cells, rng)
            whole = (filled != MISSING).all(axis=1)
            whole[whole] = cell_rule.holds(filled[whole])
            return np.where(whole[:, None], filled, cells)
    return cells


def _read(data: dict[str, Any], grid: Grid, cell_rule: CellRule | None) -> Density:
    match data["form"]:
        case "flat":
            return Flat.from_json(data, grid)
        case "trees":
            return Trees.from_json(data, grid)
        case "points":
            return Points.from_json(data, grid)
        case "blend":
            members = [_read(member, grid, cell_rule) for member in data["members"]]
            return Blend(members, proportions(data["weights"], len(members)))
        case "tilted" if cell_rule is not None:
            return Tilted.from_json(data, cell_rule)
        case "restricted" if cell_rule is not None and 0 < data["share"] <= 1 + 1e-6:
            core = CellRule(Predicate.from_json(data["core"]), grid) if "core" in data else cell_rule
            if "core" in data and not support(core.rule.expression()) <= set(range(cell_rule.rule.n)):
                raise ValueError("a constraint names a column that is not there")
            error = data["error"] if "error" in data else ERROR * (not data["exact"])  # Version 1.
            normaliser = Normaliser(float(data["share"]), float(error))
            return Restricted(_read(data["inner"], grid, core), cell_rule, normaliser)
    raise ValueError(f"a density of form {data['form']!r} is unknown, or does not fit the model's rule")
