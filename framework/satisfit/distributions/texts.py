"""Distributions over the texts of a table that has one column."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Floats, Rng
from satisfit.conditions import Blank, Constraint, Not
from satisfit.conditions.cells import unknown
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, TableSampler


def text_schema(name: str) -> Schema:
    return Schema((Column(name, "key", (), fresh=(0, 1, 0)),))


def table_of(schema: Schema, texts: Sequence[str | None]) -> Table:
    """One row for each text."""
    return replace(Table.unknown(schema, len(texts)), texts={schema.columns[0].name: np.array(texts, object)})


def texts_in(table: Table) -> list[str]:
    """The cells of its column of text. An unknown one is empty."""
    return [text or "" for text in table.texts[table.schema.carried[0].name].tolist()]


class TextDistribution(Distribution):
    """The codec of a `DirectClass` for `texts`. Its schema is a `text_schema`, and no text is empty."""

    @abstractmethod
    def size(self) -> int | None:
        """The exact number of valid texts, or None if there is no end to them."""

    @abstractmethod
    def draw(self, count: int, rng: Rng, *, even: bool = False) -> list[str]:
        """Independent draws. If `even`, which is asked only of a finite set, all texts are equally likely."""

    @abstractmethod
    def log_probs(self, texts: Sequence[str]) -> Floats:
        """Each text's log probability in nats; `-inf` for one that is not valid."""

    def log_prob(self, table: Table) -> Floats:
        return np.where(unknown([self.schema.columns[0].name], table), 0.0, self.log_probs(texts_in(table)))

    def sampler(self, given: Table | None = None) -> TableSampler:
        return lambda count, rng: table_of(self.schema, self.draw(count, rng))

    def statements(self) -> list[Constraint]:
        """A subclass adds what it can state, such as a `Matches`."""
        return [Constraint(Not(Blank(self.schema.columns[0].name)))]
