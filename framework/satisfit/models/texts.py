"""A model of one column of text, and the view of it as a table of characters in which it is judged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from satisfit.base.arrays import Floats, Rng
from satisfit.base.errors import SatisfitError, require_accuracy
from satisfit.base.seeds import stream
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.distributions import sampling
from satisfit.distributions.distribution import Distribution, TableSampler, Uniform
from satisfit.distributions.texts import TextDistribution, table_of, texts_in
from satisfit.distributions.toolkit import Toolkit
from satisfit.models.conditioning import Given
from satisfit.models.model import Model, require_whole
from satisfit.rules.compound import Predicate
from satisfit.rules.estimate import Count, Estimate

if TYPE_CHECKING:
    from satisfit.judging.verdict import Verdict

_WIDTH = 40
"""The characters of a text that are judged, and that a batch of draws allows for."""
_COMMONEST = 64


def model_type(distribution: Distribution) -> type[Model]:
    return TextModel if isinstance(distribution, TextDistribution) else Model


class TextModel(Model):
    """Its rows are texts, so they are counted, drawn and told apart as texts."""

    distribution: TextDistribution

    @property
    def rule(self) -> Uniform:
        """No column has bits, so the space is one point, which stands for all the valid texts."""
        size = Estimate(Fraction(self.distribution.size() or 0))
        return Uniform(Predicate(0), self.schema, Toolkit(self.registry), size)

    def count(self, given: Given = None, *, counter: str | None = None, **_: Any) -> Count:
        self._refuse(given, "--given")
        self._refuse(counter, "--counter")
        self._require_finite("they cannot be counted")
        return Count.of(self.rule.estimate, self.schema.space)

    def _refuse(self, value: object, what: str) -> None:
        if value:
            raise SatisfitError(f"{what} is for a table of several columns, and this model has one of text.")

    def _require_finite(self, so: str) -> None:
        if self.distribution.size() is None:
            raise SatisfitError(
                f"the valid texts are infinitely many, so {so}. `satisfit show` has the rule."
            )

    def batches(
        self,
        n: int,
        *,
        seed: int | None = None,
        given: Given = None,
        unique: bool = False,
        exclude: Any = None,
        even: bool = False,
    ) -> Iterator[Table]:
        require_whole(n)
        self._refuse(given, "--given")
        if even:
            self._require_finite("no draw can be even")
        rng, size = stream(seed, "sample"), self.distribution.size()

        def sampler(even: bool) -> TableSampler:
            return lambda count, rng: table_of(self.schema, self.distribution.draw(count, rng, even=even))

        if not unique and exclude is None:
            return sampling.draws(sampler(even), int(n), _WIDTH, rng)

        def keyed(even: bool) -> TableSampler:
            return lambda count, rng: _with_digests(sampler(even)(count, rng))

        seen = None
        if exclude is not None:
            rows = _with_digests(self.read(exclude, blank_rows=False))
            seen = rows[np.isfinite(self.distribution.log_probs(texts_in(rows)))].distinct()
        skew = None if even else lambda: sampling.Skew(keyed(True), self.distribution.log_prob)
        total = None if size is None else self.count()
        new = sampling.new_draws(
            keyed(even), int(n), _WIDTH, rng, unique=unique, seen=seen, size=total, skew=skew
        )
        return (table_of(self.schema, texts_in(table)) for table in new)

    def read(self, rows: Any, **options: Any) -> Table:
        table = super().read(rows, **options)
        if len(table) and not table.texts:
            raise SatisfitError(f"{table.source}: no column {self.schema.columns[0].name!r}. Add it.")
        return table if len(table) else replace(table_of(self.schema, []), source=table.source)

    def completed(self, rows: Any, *, copies: int = 1, seed: int | None = None) -> NoReturn:
        raise SatisfitError("a row of this model is one text, so there is nothing to complete. Use sample.")

    def cover(self, *_: Any, **__: Any) -> NoReturn:
        raise SatisfitError("this model has one column of text, so it has no pairs to cover. Use sample.")

    def check(
        self, rows: Any, *, epsilon: float = 0.05, delta: float = 0.05, seed: int | None = None
    ) -> "Verdict":
        from satisfit.judging.verdict import check_rows

        require_accuracy(epsilon, delta)
        table = self.read(rows, blank_rows=False)
        view = Spelling(self.distribution, character_columns(self.schema.columns[0], texts_in(table)))
        return check_rows(view, view.spelt(table), epsilon=epsilon, delta=delta, rng=stream(seed, "check"))


def _with_digests(table: Table) -> Table:
    """Rows are told apart by their cells, so each text gets 96 bits of hash as two numbers."""
    digests = b"".join(
        blake2b(text.encode(errors="replace"), digest_size=16).digest() for text in texts_in(table)
    )
    return replace(table, numbers=(np.frombuffer(digests, np.uint64).reshape(-1, 2) >> 16).astype(float))


def character_columns(column: Column, texts: Sequence[str]) -> Schema:
    """A column for each place in these texts, after the text's own. Its level `other` is any rare sign."""
    columns = []
    for place in range(min(_WIDTH, max(map(len, texts), default=0) + 1)):
        seen, counts = np.unique([text[place : place + 1] for text in texts], return_counts=True)
        common = sorted(seen[np.argsort(-counts, kind="stable")[:_COMMONEST]].tolist())
        levels = tuple(dict.fromkeys(["", *common, "other"]))
        columns.append(Column(f"{column.name}[{place + 1}]", "categorical", levels))
    return Schema((column, *columns))


class Spelling(Distribution):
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
        def sample(count: int, rng: Rng) -> Table:
            return self.spelt(self.inner.sampler()(count, rng))

        return sample

    def describe(self) -> str:
        return self.inner.describe()

    def description_length(self) -> float:
        return self.inner.description_length()

    def to_json(self) -> NoReturn:
        raise TypeError("a view is not saved")

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: Uniform | None) -> NoReturn:
        raise TypeError("a view is not saved")
