"""Yes-or-no questions about a row, from which the critics build their tests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bits, Bools, Floats, Ints
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.judging.quantities import Quantity, edges

_MOST_FEATURES = 1024
"""The critics take time quadratic in them."""
_FEW_VALUES = 16
"""Each of so few gets a question: no more than the cuts of a quantity that has many."""


@dataclass(frozen=True)
class Question:
    """Whether a quantity is above `value`, or `equal` to it. To equal NaN is to read a blank."""

    quantity: Quantity
    value: float
    equal: bool = False

    def __call__(self, values: Floats) -> Bools:
        if np.isnan(self.value):
            return np.isnan(values)
        return values == self.value if self.equal else values > self.value

    def phrase(self, answer: int, schema: Schema) -> str:
        term = self.quantity.term
        if np.isnan(self.value):
            return f"{self.quantity} is {'blank' if answer else 'not blank'}"
        if isinstance(term, c.Indicator):
            true = bool(self(np.ones(1))[0]) == bool(answer)
            return c.to_text(term.condition if true else c.Not(term.condition))
        unit = schema.column(term.column).unit if isinstance(term, c.Value) else ""
        number = c.to_text(c.Number(Decimal(f"{self.value + 0.0:.12g}"), unit))
        return f"{self.quantity} {(('<=', '>'), ('!=', '='))[self.equal][answer]} {number}"


@dataclass(frozen=True)
class Features:
    """The bits of the discrete columns, then the `questions`; of those, the ones `kept`."""

    schema: Schema
    questions: Sequence[Question]
    kept: Ints

    @classmethod
    def between(cls, rows: Table, draws: Table, quantities: Iterable[Quantity] = ()) -> "Features":
        """The features that vary; of more than `_MOST_FEATURES`, those whose frequencies differ most.

        The questions are about the ordered columns and `quantities`.
        """
        schema = rows.schema
        ordered = [*schema.numeric, *(column for column in schema.discrete if len(column.values or ()) > 3)]
        asked = [*(Quantity.of(c.Value(column.name)) for column in ordered), *quantities]
        questions = [question for one in asked if one.term for question in _questions(one, rows, draws)]
        every = cls(schema, questions, np.arange(schema.space.n + len(questions)))
        seen, drawn = np.einsum("i,ij->j", rows.weights / rows.total, every(rows)), every(draws).mean(axis=0)
        varying = np.flatnonzero((seen + drawn > 0) & (seen + drawn < 2 - 1e-9))
        widest = np.argsort(-np.abs(seen - drawn)[varying], kind="stable")[:_MOST_FEATURES]
        return cls(schema, questions, np.sort(varying[widest]))

    def __call__(self, table: Table) -> Bits:
        n = self.schema.space.n
        bits, own = table.bits(), self.kept[self.kept < n]
        bits = bits if len(own) == n else bits.take(own, axis=1)
        asked = [self.questions[place - n] for place in self.kept[self.kept >= n]]
        values = {quantity: quantity(table) for quantity in {question.quantity for question in asked}}
        answers = [question(values[question.quantity]) for question in asked]
        return np.hstack([bits, np.array(answers, np.uint8).T]) if asked else bits

    def phrase(self, feature: int, value: int) -> str:
        bit, n = int(self.kept[feature]), self.schema.space.n
        if bit < n:
            return self.schema.names.literal(bit, value)
        return self.questions[bit - n].phrase(value, self.schema)

    def quantity(self, feature: int) -> Quantity:
        """What it asks about."""
        bit, n = int(self.kept[feature]), self.schema.space.n
        return Quantity((self.schema.names.columns[bit],)) if bit < n else self.questions[bit - n].quantity

    def columns(self, features: Iterable[int]) -> list[str]:
        """Those that these features read, each once."""
        return list(dict.fromkeys(name for feature in features for name in self.quantity(feature).columns))


def _round_cuts(values: Floats, unit: str) -> list[float]:
    """Near the deciles of these sorted values, but at new years or round numbers, which are nobody's."""
    if len(values) < 2:
        return []
    deciles = np.quantile(values, np.arange(1, 10) / 10)
    if code := {"month": "M", "day": "D", "second": "s"}.get(unit):
        years = deciles.astype(np.int64).astype(f"M8[{code}]").astype("M8[Y]")
        return list(np.unique(years).astype(f"M8[{code}]").astype(float))
    grid = 10.0 ** np.floor(np.log10((np.ptp(deciles) or np.ptp(values)) / 4))
    return list(np.unique(np.round(deciles / grid) * grid))


def _questions(quantity: Quantity, rows: Table, draws: Table) -> list[Question]:
    seen = quantity(rows)
    both = np.concatenate([seen, quantity(draws)])
    values, blank = np.unique(both[~np.isnan(both)]), bool(np.isnan(both).any())
    if (column := rows.schema.column(quantity.columns[0])).private:
        return [Question(quantity, cut) for cut in [np.nan] * blank + _round_cuts(values, column.unit)]
    plain, few = isinstance(quantity.term, c.Value), len(values) <= _FEW_VALUES
    equal = [np.nan] * (blank and plain) + ([] if plain else values.tolist() if few else [0.0])
    above = values[:-1] if few else edges(both, seen)
    if not plain and few and (len(values) == 2 or isinstance(quantity.term, c.Remainder)):
        above = above[:0]
    return [Question(quantity, value, True) for value in equal] + [Question(quantity, cut) for cut in above]
