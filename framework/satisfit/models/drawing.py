"""A model's draws: under a condition, evenly, or without repeats."""

import math
import warnings
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from satisfit.base.arrays import Ints, Rng, batches
from satisfit.base.errors import EmptySetError, SatisfitError
from satisfit.data.table import Table
from satisfit.distributions import sampling
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import TableSampler
from satisfit.distributions.fitted import Fitted
from satisfit.distributions.texts import TextDistribution, texts_in
from satisfit.engines.rejection import caveat_of, with_caveat
from satisfit.models.conditioning import Conditioning
from satisfit.rules.estimate import Count

_PATIENCE = 1_000_000
"""The repeats in a row after which no new row is hoped for: some seconds of draws."""
_MOST_LISTED = 300_000
"""The most rows that are listed and scored, where drawing them would mostly give repeats."""
_TEXT_WIDTH = 40
"""The cells that a text counts for in the size of a batch."""


@dataclass(frozen=True)
class Draws:
    """What was asked of a model. The fields are the options of `Model.batches`."""

    model: Fitted
    given: Conditioning
    even: bool = False
    unique: bool = False
    exclude: Table | None = None
    size: Count | None = None
    """The number of rows that can be drawn, if it is finite and known."""

    def __call__(self, count: int, rng: Rng) -> Iterator[Table]:
        try:
            sample = self._sampler(self.even)
            if caveat := caveat_of(sample):
                warnings.warn(caveat, stacklevel=2)
            if self.unique or self.exclude is not None:
                yield from self._new_rows(sample, count, rng)
            else:
                yield from sampling.draws(sample, count, self._width, rng)
        except EmptySetError:
            raise EmptySetError(self.given.why_none(self.model.distribution)) from None

    @property
    def _width(self) -> int:
        schema = self.model.schema
        return max(len(schema.columns), schema.space.n) if schema.modelled else _TEXT_WIDTH

    def _is_skewed(self, even: bool) -> bool:
        return not even and self.model.distribution is not self.model.distribution.rule

    def _sampler(self, even: bool) -> TableSampler:
        distribution, given = self.model.distribution, self.given
        if self._is_skewed(even):
            draw = distribution.sampler(given.cells)
            return draw if given.condition is None else given.filtered(draw)
        discrete = given.narrowed(self.model.rule).sampler(given.cells)
        if not distribution.schema.numeric:
            return discrete

        def with_numbers(count: int, rng: Rng) -> Table:
            rows = discrete(count, rng)
            if isinstance(distribution, Constrained):
                return distribution.with_numbers(rows, given.cells, rng)
            return sampling.complete(distribution, rows, rng)

        return given.filtered(with_caveat(with_numbers, caveat_of(discrete)))

    def _keys(self, table: Table) -> list[Hashable]:
        """Equal exactly where the drawn parts of two rows are."""
        if isinstance(self.model.distribution, TextDistribution):
            return list(texts_in(table))
        return table.keys().tolist()

    def _excluded(self) -> set[Hashable]:
        """Of the rows to `exclude`, those that could have been drawn."""
        if self.exclude is None:
            return set()
        rows = self.given.meeting(self.exclude[self.exclude.complete() & ~self.exclude.faulty()])
        return set(self._keys(rows[self.model.distribution.accepts(rows)])) if len(rows) else set()

    def _new_rows(self, sample: TableSampler, count: int, rng: Rng) -> Iterator[Table]:
        """Repeats are thrown away. Once that has cost as much as a list of every row, the list is used."""
        used, size = self._excluded(), self.size
        asked = "1 new row was asked for" if count == 1 else f"{count} new rows were asked for"
        needed = count if self.unique else min(count, 1)
        if size is not None and needed + len(used) > size * (1 + Fraction(size.epsilon)):
            left = max(0, round(size) - len(used))
            advice = f"Ask for at most {left}." if left else "There is nothing left to draw."
            raise SatisfitError(f"{asked}, but only {'' if size.exact else 'about '}{left} remain. {advice}")
        listable = (
            int(size) if self._is_skewed(self.even) and size and size.exact and size <= _MOST_LISTED else 0
        )
        found = fruitless = wasted = 0
        while found < count:
            if listable and wasted > min(_PATIENCE, listable * math.log(listable)):
                yield from self._from_list(listable, used, found, count, rng)
                return
            wanted = next(batches(max(256, count - found, wasted // 2), self._width)).stop
            table = sample(wanted, rng)
            fresh = self._fresh(table, used, self.unique)[: count - found]
            found, fruitless = found + len(fresh), 0 if len(fresh) else fruitless + wanted
            wasted += wanted - len(fresh)
            if not listable and fruitless > _PATIENCE + 40 * len(used):
                raise SatisfitError(
                    f"{asked}, but only {found} turned up; {fruitless:,} further draws"
                    f" were all repeats. Ask for at most {found}."
                )
            yield table[fresh]

    def _fresh(self, table: Table, used: set[Hashable], once: bool) -> Ints:
        """The places of the rows that are not `used`. If each may come only `once`, they are from now on."""
        places = []
        for place, key in enumerate(self._keys(table)):
            if key not in used:
                places.append(place)
                if once:
                    used.add(key)
        return np.array(places, np.intp)

    def _from_list(self, size: int, used: set[Hashable], found: int, count: int, rng: Rng) -> Iterator[Table]:
        """The draws after the first `found`, from a list of those of the `size` rows that are not `used`."""
        evenly, parts = self._sampler(even=True), []
        while len(used) < size:
            table = evenly(next(batches(size, self._width)).stop, rng)
            parts.append(table[self._fresh(table, used, once=True)])
        logs = self.model.distribution.log_prob(rows := Table.concatenate(parts))
        rows, logs = rows[np.isfinite(logs)], logs[np.isfinite(logs)]
        if len(rows) < (count - found if self.unique else 1):
            most = found + len(rows)
            raise SatisfitError(f"the model draws only {most} new rows, not {count}. Ask for at most {most}.")
        # Sorting by log probability plus Gumbel noise is drawing without replacement, in order.
        order, chances = (
            np.argsort(-logs - rng.gumbel(size=len(rows))),
            np.exp(logs - np.logaddexp.reduce(logs)),
        )
        for batch in batches(count - found, self._width):
            yield rows[
                order[batch] if self.unique else rng.choice(len(rows), batch.stop - batch.start, p=chances)
            ]
