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
from satisfit.base.errors import EmptySetError
from satisfit.conditions import AllOf, Constraint, columns_of, holds, is_discrete
from satisfit.data.schema import BLANK, Schema
from satisfit.data.table import MISSING, Table
from satisfit.distributions.distribution import Distribution, TableSampler, Uniform
from satisfit.distributions.recoding import Formula, Lookup, Recoding, unknown_cells
from satisfit.distributions.sampling import complete
from satisfit.engines.rejection import caveat_of, with_caveat
from satisfit.rules.compound import Conjunction, Stated
from satisfit.rules.concept import Concept

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fill = Callable[[Table, Rng], Table]
_LEAK = 3e-4
"""The most mass that is scored outside the constraints. It is never drawn."""
_BATCH, _MOST_TRIES, _WEIGHED_TRIES, _SCORING_TRIES = 50_000, 16_384, 16, 2000


@dataclass(frozen=True)
class Constrained(Distribution):
    inner: Distribution
    """On `recoding.free`."""
    recoding: Recoding
    constraints: tuple[Constraint, ...]
    discrete_rule: Uniform | None
    """Those on discrete columns alone, with the inner distribution's own."""
    share: float = 1.0
    """Of the inner draws, those that break no constraint."""
    accuracy: float = 0.0
    """`share` is an estimate, within a factor `1 + accuracy` with 95% confidence."""

    @property
    def schema(self) -> Schema:  # type: ignore[override]
        return self.recoding.schema

    @property
    def kind(self) -> str:
        return self.inner.kind

    @property
    def rule(self) -> Uniform | None:
        return self.discrete_rule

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

    def accepts(self, table: Table) -> Bools:
        """Later rows may leave a window."""
        kept = self.obeys(table, self._laws) & self.inner.accepts(self.recoding.reduce(table))
        if self.rule and (open_ := kept & ~table.complete()).any():
            kept[open_] = self.rule.accepts(table[open_]) | ~self.obeys(table[open_])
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
        """A row that breaks a constraint keeps a small score, so that one such row cannot sink a mean."""
        free, inside = self.inner.log_prob(self.recoding.reduce(table)), self.obeys(table, self._rejecting)
        logs = np.where(inside, free + self.recoding.log_jacobian(table) - math.log(self.share), -np.inf)
        if (open_ := np.isfinite(logs) & ~table.complete()).any():
            valid = self.accepts(table[open_])
            logs[np.flatnonzero(open_)[~valid]] = -np.inf
            open_[open_] = valid
            logs[open_] += self._log_rest(table[open_]) if valid.any() else 0
        return np.logaddexp(
            logs + math.log1p(-_LEAK), free + self.recoding.log_astray(table) + math.log(_LEAK)
        )

    def _log_rest(self, table: Table) -> Floats:
        """Given the free parts that are known: the chance of the other known cells, in a valid row."""
        logs, rng = np.empty(len(table)), np.random.default_rng(0)
        copies = max(_WEIGHED_TRIES, _SCORING_TRIES // len(table))
        for batch in batches(len(table), copies, _BATCH):
            weights = self._tries(_repeated(table[batch], copies), self._fill, rng)[1].reshape(-1, copies)
            total = np.logaddexp.reduce(weights, axis=1)
            logs[batch] = np.where(np.isfinite(total), total, -math.log(2)) - math.log(copies)
        return logs

    def sampler(self, given: Table | None = None) -> TableSampler:
        start = Table.unknown(self.schema, 1) if given is None else given
        if given is not None and not self.accepts(given)[0]:
            raise EmptySetError("no valid row has the given values. Remove or change one.")
        draw = self.inner.sampler(None if given is None else self.recoding.reduce(given))

        def sample(count: int, rng: Rng) -> Table:
            return self._completed(_repeated(start, count), lambda free, rng: draw(len(free), rng), rng)

        if given is not None:
            sample(1, np.random.default_rng(0))
        return with_caveat(sample, caveat_of(draw))

    def complete(self, table: Table, rng: Rng) -> Table:
        return self._completed(table, self._fill, rng)

    def with_numbers(self, table: Table, given: Table | None, rng: Rng) -> Table:
        """Those of these rows of discrete cells that numbers complete. What a number computes follows it.

        Dates come from plain draws, where the constraints allow: weighing them is many times slower.
        """
        table = _copied(table)
        for step in self.recoding.steps:
            follows = any(self.schema.column(name).numeric for name in self.recoding.upstream(step.column))
            if follows and isinstance(step, Lookup):
                table.cells(step.column)[:] = MISSING if given is None else given.cells(step.column)
        dates = [column.name for column in self.inner.schema.numeric if column.unit]

        def fill(free: Table, rng: Rng) -> Table:
            if dates:
                free, usual = _copied(free), self._plain(len(free), rng)
                for name in dates:
                    np.copyto(free.cells(name), usual.cells(name), where=unknown_cells(free, name))
            return self._fill(free, rng)

        table = self._completed(table, fill, rng, most=_MOST_TRIES // 256)
        return table[table.complete()]

    @cached_property
    def _plain(self) -> TableSampler:
        return self.inner.sampler()

    def _fill(self, free: Table, rng: Rng) -> Table:
        return complete(self.inner, free, rng)

    def _completed(
        self, table: Table, fill: Fill, rng: Rng, copies: int = 1, most: int = _MOST_TRIES
    ) -> Table:
        """Each row gets one of `copies` tries, by weight. If none is valid it gets four times as many.

        With a lower `most` than usual, a row that uses them all up comes back as it was.
        """
        if any(self._hidden(step, table).any() for step in self.recoding.steps if isinstance(step, Formula)):
            copies = max(copies, _WEIGHED_TRIES)
        whole = _copied(table)
        for batch in batches(len(table), copies, _BATCH if copies < _MOST_TRIES // 16 else 1):
            tries, weights = self._tries(_repeated(table[batch], copies), fill, rng)
            best = (weights + rng.gumbel(size=len(weights))).reshape(-1, copies).argmax(axis=1)
            best += copies * np.arange(len(best))
            _put(whole, batch, tries[best])
            failed = batch.start + np.flatnonzero(weights[best] == -np.inf)
            if len(failed) and 4 * copies <= most:
                _put(whole, failed, self._completed(table[failed], fill, rng, 4 * copies, most))
            elif len(failed) and most < _MOST_TRIES:
                _put(whole, failed, table[failed])
            elif len(failed):
                raise EmptySetError(
                    f"{table.place(failed[0])}: none of {copies:,} tries gave a valid row with these values."
                    " Give fewer of them."
                )
        return whole

    def _hidden(self, step: Formula, given: Table) -> Bools:
        """The rows that give this column's number, but not all that it is computed from."""
        return np.isfinite(given.cells(step.column)) & ~self.recoding.settled(step, given)

    def _tries(self, given: Table, fill: Fill, rng: Rng) -> tuple[Table, Floats]:
        """A whole row for each, and its log importance weight: -inf unless it is valid and agrees."""
        known = self.recoding.reduce(given)
        free = fill(known, rng)
        rest, weights, units = _copied(free), np.zeros(len(given)), np.zeros(len(given))
        to_meet = np.zeros(given.numbers.shape, bool)
        for step in self.recoding.steps:
            if isinstance(step, Formula) and (hidden := self._hidden(step, given)).any():
                to_meet[:, self.schema.places[step.column]] = hidden
                pivots = self._pivots(step, known, rest, hidden, rng)
                for name, rows in pivots.items():
                    unit = 10.0 ** -(digits := free.schema.column(name).precision or 0)
                    continuous = free.schema.column(name).precision is None
                    slope = self._meet(step.column, given.cells(step.column)[rows], free, name, rows, rng)
                    weights[rows] += np.log(
                        np.maximum(1 / slope, 0 if continuous else unit / (step.unit or unit))
                    )
                    units[rows] += -np.inf if continuous else -digits * math.log(10)
                    rest.cells(name)[rows] = np.nan
        table = self.recoding.expand(free, rng, given)
        wanted = ~np.isnan(given.numbers)
        close = np.isclose(table.numbers, given.numbers, rtol=1e-12, atol=0)
        table.numbers[wanted] = given.numbers[wanted]
        valid = (close | ~to_meet).all(axis=1) & ((given.codes < 0) | (given.codes == table.codes)).all(
            axis=1
        )
        valid &= self.obeys(table, self._laws)
        # Cells that are given outside a window take the row out of them all.
        windows = [each for each in self.constraints if each.standing != "law"]
        valid &= self.obeys(table, windows) | ~self.obeys(given, windows)
        if (moved := valid & ~rest.complete()).any():
            joint = self.inner.log_prob(free[moved])
            # A sampled marginal can miss the very value that was found.
            weights[moved] += joint - np.maximum(self.inner.log_prob(rest[moved]), joint + units[moved])
            valid[moved] = self.inner.accepts(free[moved])
        return table, np.where(valid, weights, -np.inf)

    def _pivots(self, step: Formula, known: Table, rest: Table, hidden: Bools, rng: Rng) -> dict[str, Bools]:
        """For each free number, the rows in which it is the one to move: any that is unknown and unmoved."""
        above = self.recoding.upstream(step.column)
        names = [free for own, free in self.recoding.free_names.items() if own in above]
        names = [name for name in names if known.schema.column(name).numeric]
        lots = [rng.random(len(known)) * (unknown_cells(known, n) & ~unknown_cells(rest, n)) for n in names]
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
        kept = f"About {self.share:.1%} of its draws are kept, so scores are right to {self.accuracy:.1%}."
        return "\n".join([self.inner.outline(), *[kept] * (self.share < 1)])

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
            "share": self.share,
            "accuracy": self.accuracy,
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


def _copied(table: Table) -> Table:
    return replace(table, codes=table.codes.copy(), numbers=table.numbers.copy())


def _put(table: Table, rows: Any, cells: Table) -> None:
    table.codes[rows], table.numbers[rows] = cells.codes, cells.numbers
