"""Any direct learner's distribution, kept inside constraints on columns of every kind.

The learner models a table's free part. A draw computes the other columns, and is rejected if it breaks a
constraint. So a whole row's score is exact up to one normaliser. Rows with unknown cells are scored and
completed by importance sampling, a heuristic: what it returns is always valid.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from satisfit.base.arrays import Bools, Floats, Rng, batches
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.conditions import AllOf, Constraint, columns_of, holds, is_discrete
from satisfit.data.schema import BLANK, Schema
from satisfit.data.table import MISSING, Table
from satisfit.distributions.distribution import Distribution, TableSampler, Uniform
from satisfit.distributions.normaliser import ALL_KEPT, Normaliser, with_leak
from satisfit.distributions.recoding import Formula, Lookup, Recoding, unknown_cells
from satisfit.distributions.sampling import complete
from satisfit.engines.rejection import by_rejection, caveat_of, passing, with_caveat
from satisfit.rules.compound import Conjunction, Stated
from satisfit.rules.concept import Concept

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fill = Callable[[Table, Rng], Table]
_LEAST_SHARE = 1 / 200
"""Of the inner draws, that must be kept. With fewer, drawing is too slow to be of use."""
_ERROR, _PILOT, _MOST_DRAWS = 0.01, 1000, 20_000
"""Of the normaliser. Where nearly all draws are kept, the pilot alone is accurate enough."""
_ROW_COST = 512
"""Drawing a row takes about as long as so many bits, the unit in which rejection counts its patience."""
_BATCH = 50_000
"""The tries that are in memory at once."""
_WEIGHED_TRIES = 16
"""Tries that differ in weight are a fair draw only if one is chosen among several."""
_MOST_TRIES, _MOST_EVEN_TRIES = 16_384, 64
"""For one row. An even draw that fails is merely replaced by another, so it gets fewer."""
_SCORING_TRIES = 2000
"""Shared among the rows of one call, so that a single row's score is right to a few hundredths."""


@dataclass(frozen=True)
class Constrained(Distribution):
    inner: Distribution
    """On `recoding.free`."""
    recoding: Recoding
    constraints: tuple[Constraint, ...]
    discrete_rule: Uniform | None
    """Those on discrete columns alone, with the inner distribution's own."""
    normaliser: Normaliser = ALL_KEPT

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        return self.recoding.schema

    @property
    def kind(self) -> str:
        return self.inner.kind

    @property
    def rule(self) -> Uniform | None:
        return self.discrete_rule

    def normalised(self, rng: Rng, *, rough: bool) -> "Constrained":
        """With its normaliser. Raises `TooHardError` if too few of the draws are kept."""
        draw = self._proposals()

        def outcomes(count: int, rng: Rng) -> Bools:
            return self.obeys(draw(count, rng))

        if (pilot := float(outcomes(_PILOT, rng).mean())) < _LEAST_SHARE:
            raise TooHardError("hardly any of its draws keep the table's constraints. Use --class auto.")
        normaliser = Normaliser.from_pilot(pilot, _PILOT)
        if not rough and normaliser.error > _ERROR:
            normaliser = Normaliser.estimated(outcomes, _ROW_COST, _ERROR, _ROW_COST * _MOST_DRAWS, rng)
        return replace(self, normaliser=normaliser)

    @cached_property
    def _rejecting(self) -> list[Constraint]:
        """An inner distribution that has a rule keeps those on its discrete columns by itself."""
        own = {column.name for column in self.inner.schema.discrete} if self.inner.rule else set()
        return [each for each in self.constraints if not own.issuperset(columns_of(each.condition))]

    def obeys(self, table: Table, constraints: Sequence[Constraint] | None = None) -> Bools:
        """Which rows break no constraint, as far as their cells are known."""
        chosen = self.constraints if constraints is None else constraints
        return holds(AllOf(tuple(each.condition for each in chosen)), table)

    @cached_property
    def _laws(self) -> list[Constraint]:
        return [each for each in self.constraints if each.standing == "law"]

    @cached_property
    def _formulas(self) -> list[Formula]:
        return [step for step in self.recoding.steps if isinstance(step, Formula)]

    def accepts(self, table: Table) -> Bools:
        """Later rows may leave a window."""
        kept = self.obeys(table, self._laws) & self.inner.accepts(self.recoding.reduce(table))
        if self.rule and (partial := kept & ~table.complete()).any():
            kept[partial] = self.rule.accepts(table[partial]) | ~self.obeys(table[partial])
        return kept

    def statements(self) -> list[Constraint]:
        stated = {constraint.condition for constraint in self.constraints}
        # The inner distribution may also speak of free parts, such as groups, which are no columns.
        inner = (
            own
            for own in self.inner.statements()
            if self.schema.places.keys() >= {*columns_of(own.condition)}
        )
        return [*self.constraints, *(own for own in inner if own.condition not in stated)]

    def explain(self, table: Table) -> list[str]:
        reasons = np.full(len(table), "no way to fill its unknown cells satisfies the rule", object)
        reasons[table.complete()] = "outside the model"
        for constraint in reversed([each for each in self.statements() if each.standing == "law"]):
            reasons[~holds(constraint.condition, table)] = f"breaks: {constraint.text(self.schema)}"
        return reasons.tolist()

    def log_prob(self, table: Table) -> Floats:
        free, inside = self.inner.log_prob(self.recoding.reduce(table)), self.obeys(table, self._rejecting)
        logs = np.where(inside, free + self.recoding.log_jacobian(table) - self.normaliser.log, -np.inf)
        partial = np.flatnonzero(np.isfinite(logs) & ~table.complete())
        if len(partial):
            valid = self.accepts(table[partial])
            logs[partial[~valid]] = -np.inf
            logs[partial[valid]] += self._log_rest(table[partial[valid]])
        return with_leak(logs, free + self.recoding.log_astray(table))

    def _log_rest(self, table: Table) -> Floats:
        """Given the free parts that are known: the chance of the other known cells, in a valid row."""
        logs, rng = np.empty(len(table)), np.random.default_rng(0)
        copies = max(_WEIGHED_TRIES, _SCORING_TRIES // max(1, len(table)))
        for batch in batches(len(table), copies, _BATCH):
            weights = self._tries(_repeated(table[batch], copies), self._fill, rng)[1].reshape(-1, copies)
            total = np.logaddexp.reduce(weights, axis=1)
            # The row is valid, so where no try succeeds, half of one is taken to.
            logs[batch] = np.where(np.isfinite(total), total, -math.log(2)) - math.log(copies)
        return logs

    def _proposals(self) -> TableSampler:
        """Whole rows from the inner draws, before any is rejected."""
        draw = self.inner.sampler()
        return with_caveat(lambda count, rng: self.recoding.expand(draw(count, rng), rng), caveat_of(draw))

    def sampler(self, given: Table | None = None) -> TableSampler:
        if given is None:
            valid = passing(draw := self._proposals(), self.obeys)
            return with_caveat(by_rejection(valid, _ROW_COST, Table.concatenate), caveat_of(draw))
        if not self.accepts(given)[0]:
            raise EmptySetError("no valid row has the given values. Remove or change one.")
        draw = self.inner.sampler(self.recoding.reduce(given))

        def completions(count: int, rng: Rng) -> Table:
            return self._completed(_repeated(given, count), lambda free, rng: draw(len(free), rng), rng)

        completions(1, np.random.default_rng(0))  # It raises now if there is none.
        return with_caveat(completions, caveat_of(draw))

    def complete(self, table: Table, rng: Rng) -> Table:
        return self._completed(table, self._fill, rng)

    def with_numbers(self, table: Table, given: Table | None, rng: Rng) -> Table:
        """Those of these rows of discrete cells that numbers complete. What a number computes follows it.

        Dates come from plain draws, where the constraints allow: weighing them is many times slower.
        """
        table = table.copy()
        for step in self.recoding.steps:
            follows = any(self.schema.column(name).numeric for name in self.recoding.upstream(step.column))
            if follows and isinstance(step, Lookup):
                table.cells(step.column)[:] = MISSING if given is None else given.cells(step.column)
        dates = [column.name for column in self.inner.schema.numeric if column.unit]

        def fill(free: Table, rng: Rng) -> Table:
            if dates:
                free, usual = free.copy(), self.inner.sampler()(len(free), rng)
                for name in dates:
                    np.copyto(free.cells(name), usual.cells(name), where=unknown_cells(free, name))
            return self._fill(free, rng)

        table = self._completed(table, fill, rng, _MOST_EVEN_TRIES)
        return table[table.complete()]

    def _fill(self, free: Table, rng: Rng) -> Table:
        return complete(self.inner, free, rng)

    def _completed(self, table: Table, fill: Fill, rng: Rng, most: int = _MOST_TRIES) -> Table:
        """With a lower `most` than usual, a row that uses up its tries comes back as it was."""
        whole, weighed = table.copy(), np.zeros(len(table), bool)
        for step in self._formulas:
            weighed |= self._hidden(step, table)
        for rows, copies in (~weighed, 1), (weighed, _WEIGHED_TRIES):
            whole[rows] = self._chosen(table[rows], fill, rng, copies, most)
        return whole

    def _chosen(self, table: Table, fill: Fill, rng: Rng, copies: int, most: int) -> Table:
        """Each row gets one of `copies` tries, by weight. If none is valid it gets four times as many."""
        whole = table.copy()
        # The last rounds go row by row, so that an impossible row is reported before the others cost as much.
        for batch in batches(len(table), copies, _BATCH if copies < _MOST_TRIES // 16 else 1):
            tries, weights = self._tries(_repeated(table[batch], copies), fill, rng)
            best = (weights + rng.gumbel(size=len(weights))).reshape(-1, copies).argmax(axis=1)
            best += copies * np.arange(len(best))
            found = weights[best] > -np.inf
            whole[batch.start + np.flatnonzero(found)] = tries[best[found]]
            failed = batch.start + np.flatnonzero(~found)
            if 4 * copies <= most:
                whole[failed] = self._chosen(table[failed], fill, rng, 4 * copies, most)
            elif len(failed) and most == _MOST_TRIES:
                raise EmptySetError(
                    f"{table.place(failed[0])}: none of {copies:,} tries gave a valid row with these values."
                    " Give fewer of them."
                )
        return whole

    def _hidden(self, step: Formula, given: Table) -> Bools:
        """The rows that give this column's number, but not all that it is computed from."""
        return np.isfinite(given.cells(step.column)) & ~self.recoding.settled(step, given)

    def _tries(self, given: Table, fill: Fill, rng: Rng) -> tuple[Table, Floats]:
        """A whole row for each, and its log importance weight: -inf unless it is valid and agrees.

        A draw would hardly ever hit a given number that is computed from unknown ones. So one of those, the
        *pivot*, is moved to meet it, and the try is weighed by the chance of the pivot's new value.
        """
        known = self.recoding.reduce(given)
        free = fill(known, rng)
        unmoved, weights, units = free.copy(), np.zeros(len(given)), np.zeros(len(given))
        to_meet = np.zeros(given.numbers.shape, bool)
        for step in self._formulas:
            if (hidden := self._hidden(step, given)).any():
                to_meet[:, self.schema.places[step.column]] = hidden
                for name, rows in self._pivots(step, known, unmoved, hidden, rng).items():
                    digits = free.schema.column(name).precision
                    unit = 0.0 if digits is None else 10.0**-digits
                    slope = self._meet(step.column, given.cells(step.column)[rows], free, name, rows, rng)
                    weights[rows] += np.log(np.maximum(1 / slope, unit and unit / (step.unit or unit)))
                    units[rows] += math.log(unit) if unit else -np.inf
                    unmoved.cells(name)[rows] = np.nan
        table = self.recoding.expand(free, rng, given)
        met = (np.isclose(table.numbers, given.numbers, rtol=1e-12, atol=0) | ~to_meet).all(axis=1)
        np.copyto(table.numbers, given.numbers, where=~np.isnan(given.numbers))
        valid = met & ((given.codes == MISSING) | (given.codes == table.codes)).all(axis=1)
        # Cells that are given outside a window take the row out of them all.
        windows = [each for each in self.constraints if each.standing != "law"]
        valid &= self.obeys(table, self._laws) & (self.obeys(table, windows) | ~self.obeys(given, windows))
        if (moved := valid & ~unmoved.complete()).any():
            joint = self.inner.log_prob(free[moved])
            # A sampled marginal can miss the very value that was found.
            weights[moved] += joint - np.maximum(self.inner.log_prob(unmoved[moved]), joint + units[moved])
            valid[moved] = self.inner.accepts(free[moved])
        return table, np.where(valid, weights, -np.inf)

    def _pivots(
        self, step: Formula, known: Table, unmoved: Table, hidden: Bools, rng: Rng
    ) -> dict[str, Bools]:
        """For each free number, the rows in which it is the one to move: any that is unknown and unmoved."""
        above = self.recoding.upstream(step.column)
        names = [free for own, free in self.recoding.free_names.items() if own in above]
        names = [name for name in names if known.schema.column(name).numeric]
        lots = [
            rng.random(len(known)) * (unknown_cells(known, n) & ~unknown_cells(unmoved, n)) for n in names
        ]
        chosen = np.argmax([np.zeros(len(known)), *lots], axis=0) * hidden
        return {name: chosen == place for place, name in enumerate(names, 1) if (chosen == place).any()}

    def _meet(self, column: str, wanted: Floats, free: Table, pivot: str, rows: Bools, rng: Rng) -> Floats:
        """Move the pivot until the column, which is linear in it, has its values. Returns each slope."""
        trial = free[rows]
        start = trial.cells(pivot).copy()
        here, stride = self.recoding.expand(trial, rng).cells(column), 1000 * np.ceil(np.abs(start) + 1)
        trial.cells(pivot)[:] += stride
        with np.errstate(invalid="ignore", divide="ignore"):
            slope = (self.recoding.expand(trial, rng).cells(column) - here) / stride
            moved = start + (wanted - here) / slope
        digits, able = free.schema.column(pivot).precision, np.isfinite(moved) & (here != BLANK)
        free.cells(pivot)[rows] = np.where(able, moved if digits is None else np.round(moved, digits), start)
        return np.where(able, np.abs(slope), 1.0)

    def describe(self) -> str:
        lines = [constraint.describe(self.schema) for constraint in self.statements()]
        return "\n".join([*lines, *[""] * bool(lines), self.outline()])

    def outline(self) -> str:
        return "\n".join([self.inner.outline(), *[self.normaliser.describe()] * (self.normaliser.share < 1)])

    def description_length(self) -> float:
        return self.inner.description_length() + sum(constraint.length for constraint in self.constraints)

    def plot(self, figure: "Figure", columns: Sequence[str]) -> bool:
        shown = set(columns or self.schema.places) & set(self.schema.places)
        as_they_are = shown <= set(self.recoding.plain) and not any(self.schema.column(n).unit for n in shown)
        return as_they_are and self.inner.plot(figure, columns)

    def to_json(self) -> dict[str, Any]:
        """Without the inner distribution, which is saved with the model."""
        constraints = [constraint.to_json() for constraint in self.constraints]
        return {
            "constraints": constraints,
            "recoding": self.recoding.to_json(),
            "share": self.normaliser.share,
            "accuracy": self.normaliser.error,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: Uniform | None) -> NoReturn:
        raise TypeError("a constrained distribution is loaded with its model")


def discrete_rule(constraints: Sequence[Constraint], schema: Schema) -> Concept | None:
    """Those of the constraints that read no numeric column, as one concept."""
    parts = tuple(Stated.of(each, schema) for each in constraints if is_discrete(each.condition, schema))
    return Conjunction(schema.space.n, parts) if parts else None


def _repeated(table: Table, copies: int) -> Table:
    return table[np.repeat(np.arange(len(table)), copies)]
