"""A model of one column of text, and the view of it as a table of characters in which it is judged."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.base.errors import SatisfitError, TooHardError, require_accuracy
from satisfit.base.seeds import stream
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, TableSampler, Uniform
from satisfit.distributions.texts import TextDistribution, table_of, texts_in
from satisfit.distributions.toolkit import Toolkit
from satisfit.models.model import Model
from satisfit.rules.compound import Predicate
from satisfit.rules.estimate import Count, Estimate

if TYPE_CHECKING:
    from satisfit.judging.verdict import Verdict

_PLACES, _COMMONEST = 40, 64
"""The characters of a text that are judged, and the signs that are told apart at each: bounds on work."""


def model_type(distribution: Distribution) -> type[Model]:
    return TextModel if isinstance(distribution, TextDistribution) else Model


class TextModel(Model):
    """Its rows are texts."""

    distribution: TextDistribution

    @property
    def rule(self) -> Uniform:
        return _EvenTexts(self.distribution, Toolkit(self.registry))

    def completed(self, rows: Any, *, copies: int = 1, seed: int | None = None) -> NoReturn:
        raise SatisfitError("a row of this model is one text, so there is nothing to complete. Use sample.")

    def check(
        self, rows: Any, *, epsilon: float = 0.05, delta: float = 0.05, seed: int | None = None
    ) -> "Verdict":
        from satisfit.judging.verdict import check_rows

        require_accuracy(epsilon, delta)
        table = self.read(rows, blank_rows=False)
        view = CharacterView(self.distribution, character_columns(self.schema.columns[0], texts_in(table)))
        return check_rows(view, view.spelt(table), epsilon=epsilon, delta=delta, rng=stream(seed, "check"))


class _EvenTexts(Uniform):
    """No column has bits, so the space is one point, which stands for all the valid texts."""

    def __init__(self, texts: TextDistribution, toolkit: Toolkit) -> None:
        size, self._texts = texts.size(), texts
        super().__init__(
            Predicate(0), texts.schema, toolkit, None if size is None else Estimate(Fraction(size))
        )

    def _size(self, so: str) -> int:
        if (size := self._texts.size()) is None:
            raise TooHardError(f"the valid texts are infinitely many, so {so}. `satisfit show` has the rule.")
        return size

    def count(self, given: Table | None, **_: Any) -> Count:
        return Count.of(Estimate(Fraction(self._size("they cannot be counted"))), self.space)

    def sampler(self, given: Table | None = None) -> TableSampler:
        self._size("no draw can be even")
        return lambda count, rng: table_of(self.schema, self._texts.draw(count, rng, even=True))


def character_columns(column: Column, texts: Sequence[str]) -> Schema:
    """A column for each place in these texts, after the text's own. Its level `other` is any rare sign."""
    columns = []
    for place in range(min(_PLACES, max(map(len, texts), default=0) + 1)):
        seen, counts = np.unique([text[place : place + 1] for text in texts], return_counts=True)
        common = sorted(seen[np.argsort(-counts, kind="stable")[:_COMMONEST]].tolist())
        levels = tuple(dict.fromkeys(["", *common, "other"]))
        columns.append(Column(f"{column.name}[{place + 1}]", "categorical", levels))
    return Schema((column, *columns))


class CharacterView(Distribution):
    """A distribution of texts as one of rows of characters, which the tests for tables can judge."""

    def __init__(self, inner: TextDistribution, schema: Schema) -> None:
        self.inner, self.schema = inner, schema

    def spelt(self, table: Table) -> Table:
        texts = texts_in(table)
        codes = np.empty((len(texts), len(self.schema.discrete)), np.int16)
        for place, column in enumerate(self.schema.discrete):
            known = {level: code for code, level in enumerate(column.levels)}
            codes[:, place] = [known.get(text[place : place + 1], len(known) - 1) for text in texts]
        name = self.schema.columns[0].name
        return replace(table, schema=self.schema, codes=codes, texts={name: np.array(texts, object)})

    @property
    def kind(self) -> str:
        return self.inner.kind

    def log_prob(self, table: Table) -> Floats:
        return self.inner.log_prob(table) if len(table) else np.empty(0)

    def sampler(self, given: Table | None = None) -> TableSampler:
        return lambda count, rng: self.spelt(self.inner.sampler()(count, rng))

    def describe(self) -> str:
        return self.inner.describe()

    def description_length(self) -> float:
        return self.inner.description_length()

    def to_json(self) -> NoReturn:
        raise TypeError("a view is not saved")

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: Uniform | None) -> NoReturn:
        raise TypeError("a view is not saved")
