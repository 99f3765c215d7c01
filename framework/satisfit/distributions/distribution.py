"""Distributions over typed rows, which a model holds, and the uniform one on a rule."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from satisfit.base.arrays import Bools, Floats, Rng, batches, row_keys
from satisfit.base.errors import EmptySetError
from satisfit.conditions import Constraint
from satisfit.data.schema import Codes, Schema
from satisfit.data.table import MISSING, Table
from satisfit.distributions.normaliser import DELTA
from satisfit.distributions.toolkit import Toolkit
from satisfit.engines.rejection import caveat_of, with_caveat
from satisfit.rules.concept import Concept, Formula
from satisfit.rules.estimate import Count, Estimate, log2
from satisfit.rules.parts import Sampler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NORMALISER_EPSILON = 0.002
"""The relative error of a rule's count, and so the error of every score in nats."""
_ROUGH_EPSILON = 0.01
"""The same for a conjunction, which is counted by rejection, and for each row that has unknown cells."""
FEW_COMPLETIONS = 256
"""So many ways to fill a row's unknown cells are quicker to list than to count or sample."""

TableSampler = Callable[[int, Rng], Table]


class Distribution(ABC):
    """The codec of a direct learner subclasses this. A rule's distribution is the framework's `Uniform`."""

    schema: Schema

    @property
    @abstractmethod
    def kind(self) -> str:
        """The name of the class that it belongs to."""

    @property
    def rule(self) -> "Uniform | None":
        """The set of valid rows over the discrete columns, if there is one; for `count` and `--even`."""
        return None

    @abstractmethod
    def log_prob(self, table: Table) -> Floats:
        """Each row's normalised log mass or density in nats, empty cells summed out. Never NaN."""

    @abstractmethod
    def sampler(self, given: Table | None = None) -> TableSampler:
        """Prepare independent draws, conditioned on the filled cells of the one row `given`.

        Raises `EmptySetError` if the condition is impossible.
        """

    @abstractmethod
    def describe(self) -> str:
        """The distribution for a reader."""

    def outline(self) -> str:
        """`describe` without the `statements`, for where those are printed already."""
        return self.describe()

    @abstractmethod
    def description_length(self) -> float:
        """The nats that it takes to write it down."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain JSON data, without the schema and the rule, which the framework saves."""

    @classmethod
    @abstractmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: "Uniform | None") -> Self:
        """The inverse of `to_json`. Damaged data raises `ValueError`, `KeyError` or `TypeError`."""

    def complete(self, table: Table, rng: Rng) -> Table:
        """One draw for each row, conditioned on its known cells. By default, a `sampler` for each in turn."""
        whole = table.copy()
        order = np.argsort(keys := table.keys(), kind="stable")
        for alike in np.split(order, np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1):
            try:
                whole[alike] = self.sampler(table[alike[:1]])(len(alike), rng)
            except EmptySetError:
                raise EmptySetError(
                    f"{table.place(alike[0])}: no valid row has these values. Give fewer of them."
                ) from None
        return whole

    def accepts(self, table: Table) -> Bools:
        """Which rows are valid or, if they have empty cells, can be completed to valid ones."""
        return np.isfinite(self.log_prob(table)) if self.rule is None else self.rule.accepts(table)

    def explain(self, table: Table) -> list[str]:
        """Why each of these rejected rows fails."""
        return ["outside the model"] * len(table) if self.rule is None else self.rule.explain(table)

    def statements(self) -> list[Constraint]:
        """All that it requires of a row, beyond a known value in each discrete column."""
        return [] if self.rule is None else self.rule.concept.statements(self.schema)

    def plot(self, figure: "Figure", columns: Sequence[str]) -> bool:
        """Draw it for `show --plot`, over `columns` if the user chose any. False asks for the default."""
        return False


class Uniform(Distribution):
    """A concept, with the counter and generator of its class. Numeric columns are no part of it."""

    def __init__(self, concept: Concept, schema: Schema, toolkit: Toolkit, estimate: Estimate | None = None):
        self.concept, self.toolkit = concept, toolkit
        self.schema, self.space = schema, schema.space
        self.stored = estimate
        """The share, if it has been counted."""

    @property
    def kind(self) -> str:
        return self.concept.kind

    @property
    def rule(self) -> "Uniform":
        return self

    @property
    def estimate(self) -> Estimate:
        """The normaliser. Its seed is fixed, because Lemma B.4's evaluation oracle is deterministic."""
        self.stored = self.stored or self._share(self.concept, self._accuracy)
        return self.stored

    @property
    def _accuracy(self) -> float:
        return _ROUGH_EPSILON if self.toolkit.joins(self.concept) else NORMALISER_EPSILON

    def forget_rough_count(self) -> None:
        """Drop a stored share that is too coarse for the normaliser, unless no more work would improve it."""
        rough = self.stored
        if rough and not rough.heuristic and (rough.epsilon > self._accuracy or rough.delta > DELTA):
            self.stored = None

    def using(self, toolkit: Toolkit) -> "Uniform":
        """The same rule, to be counted by other parts."""
        other = copy.copy(self)
        other.toolkit, other.stored = toolkit, None
        return other

    @cached_property
    def draw_bits(self) -> Sampler:
        """The generator's sampler, on bits."""
        return self.toolkit.generator(self.concept, self.space, epsilon=NORMALISER_EPSILON / 4)

    def _share(self, concept: Concept, epsilon: float) -> Estimate:
        rng = np.random.default_rng(0)
        return self.toolkit.counter(concept, self.space, epsilon=epsilon, delta=DELTA, rng=rng)

    def _fixed(self, codes: Codes) -> dict[int, int]:
        """The bits of one row's filled cells."""
        filled = np.flatnonzero(codes[self.schema.bit_sources[0]] != MISSING)
        return dict(zip(filled.tolist(), self.schema.to_bits(codes[None])[0, filled].tolist(), strict=True))

    def count(self, given: Table | None, *, epsilon: float, delta: float, rng: Rng) -> Count:
        """Count afresh the rows that agree with the one row `given`."""
        fixed = {} if given is None else self._fixed(given.codes[0])
        concept = self.concept.restrict(fixed) if fixed else self.concept
        estimate = self.toolkit.counter(concept, self.space, epsilon=epsilon, delta=delta, rng=rng)
        return Count.of(replace(estimate, share=estimate.share * self.space.share(fixed)), self.space)

    def sampler(self, given: Table | None = None) -> TableSampler:
        fixed = {} if given is None else self._fixed(given.codes[0])
        if fixed and not self.space.share(fixed):
            raise EmptySetError("the given values have weight 0")
        if fixed:
            draw = self.toolkit.generator(
                self.concept.restrict(fixed), self.space, epsilon=NORMALISER_EPSILON
            )
        else:
            draw = self.draw_bits

        def sample(count: int, rng: Rng) -> Table:
            codes = self.schema.to_codes(draw(count, rng))
            if given is None:
                return Table.of(self.schema, codes, np.full((count, len(self.schema.numeric)), np.nan))
            codes = np.where(given.codes == MISSING, codes, given.codes)
            return Table.of(self.schema, codes, np.repeat(given.numbers, count, axis=0))

        return with_caveat(sample, caveat_of(draw))

    def log_prob(self, table: Table) -> Floats:
        """Simulate-Approx-Eval (Lemma B.4): a row's measure over the rule's share, where the rule holds."""
        logs = self._log_measure(table.codes)
        inside = np.isfinite(logs)
        if inside.any():
            logs[inside] -= self.estimate.log2 * math.log(2)
        return np.minimum(logs, 0.0)

    def accepts(self, table: Table) -> Bools:
        return np.isfinite(self._log_measure(table.codes))

    def _log_measure(self, codes: Codes) -> Floats:
        """The log share of the space that satisfies the concept and agrees with each row."""
        partial = codes.min(axis=1, initial=0) == MISSING
        if partial.any():
            logs = np.empty(len(codes))
            logs[~partial] = self._log_measure(codes[~partial])
            _, first, place = np.unique(row_keys(codes[partial]), return_index=True, return_inverse=True)
            logs[partial] = np.array([self._log_marginal(row) for row in codes[partial][first]])[place]
            return logs
        logs = np.empty(len(codes))
        for batch in batches(len(codes), self.space.n):
            bits = self.schema.to_bits(codes[batch])
            logs[batch] = np.where(self.concept(bits), self.space.log_measure(bits), -np.inf)
        return logs

    def _log_marginal(self, row: Codes) -> float:
        empty = np.flatnonzero(row == MISSING)
        sizes = [len(self.schema.discrete[place].levels) for place in empty]
        if math.prod(sizes) <= FEW_COMPLETIONS:
            completions = np.repeat(row[None], math.prod(sizes), axis=0)
            completions[:, empty] = list(product(*map(range, sizes)))
            return float(np.logaddexp.reduce(self._log_measure(completions)))
        fixed = self._fixed(row)
        rest = self._share(self.concept.restrict(fixed), _ROUGH_EPSILON) if fixed else self.estimate
        return log2(rest.share * self.space.share(fixed)) * math.log(2)

    def explain(self, table: Table) -> list[str]:
        reasons = np.full(len(table), "no way to fill its empty cells satisfies the rule", object)
        whole = np.flatnonzero(table.codes.min(axis=1, initial=0) != MISSING)
        bits = table[whole].bits()
        broken = ~self.concept(bits)
        reasons[whole] = "has a value of weight 0"
        if broken.any():
            reasons[whole[broken]] = self.concept.explain(bits[broken], self.schema.names)
        return reasons.tolist()

    def describe(self) -> str:
        return self.concept.describe(self.schema.names)

    def description_length(self) -> float:
        return self.concept.description_length()

    def plot(self, figure: "Figure", columns: Sequence[str]) -> bool:
        return not columns and self.concept.plot(figure, self.schema.names)

    def to_json(self) -> dict[str, Any]:
        """Nothing: the rule is all there is."""
        return {}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: "Uniform | None") -> NoReturn:
        raise TypeError("a rule is loaded with its model")


class FormulaUniform(Uniform):
    """The distribution of a formula file. A million variables can be counted without ever being named."""

    def __init__(self, formula: Formula, toolkit: Toolkit) -> None:
        self.concept, self.space, self.toolkit = formula.concept, formula.space, toolkit
        self.stored, self._names = None, formula.names

    @cached_property
    def schema(self) -> Schema:  # type: ignore[override]
        return Schema.of_space(self.space, self._names)
