"""Streams of draws: plain, without repeats, or completing partly filled rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from satisfit.base.arrays import Floats, Ints, Rng, batches
from satisfit.base.errors import SatisfitError
from satisfit.data.table import MISSING, Table
from satisfit.distributions.distribution import Distribution, TableSampler
from satisfit.rules.estimate import Count

_PATIENCE = 1_000_000
_MOST_LISTED = 300_000


def draws(sample: TableSampler, count: int, width: int, rng: Rng) -> Iterator[Table]:
    """`count` independent rows, a batch at a time."""
    for batch in batches(count, width):
        yield sample(batch.stop - batch.start, rng)


@dataclass(frozen=True)
class Skew:
    """What lets a skewed sampler's rows be listed: an even sampler of them, and their log probabilities."""

    even: TableSampler
    log_prob: Callable[[Table], Floats]


def new_draws(
    sample: TableSampler,
    count: int,
    width: int,
    rng: Rng,
    *,
    unique: bool,
    seen: Table | None,
    size: Count | None,
    skew: Callable[[], Skew] | None = None,
) -> Iterator[Table]:
    """`count` draws that are not among `seen` and, if `unique`, not alike.

    `seen` holds distinct rows that `sample` can draw, and `size` is the number of all such rows, if finite.
    Repeats are thrown away. Once that has cost as much as listing every row would, the rest come from a list.
    """
    taken = set() if seen is None else set(seen.keys().tolist())
    asked = "1 new row was asked for" if count == 1 else f"{count} new rows were asked for"
    needed = count if unique else min(count, 1)
    if size is not None and needed + len(taken) > size * (1 + Fraction(size.epsilon)):
        left = max(0, round(size) - len(taken))
        advice = f"Ask for at most {left}." if left else "There is nothing left to draw."
        about = "" if size.exact else "about "
        raise SatisfitError(f"{asked}, but only {about}{left} remain. {advice}")
    listable = int(size) if skew and size and size.exact and size <= _MOST_LISTED else 0
    found = fruitless = wasted = 0
    while found < count:
        if skew and listable and wasted > min(_PATIENCE, listable * math.log(listable)):
            rows, logs = _listed(skew(), listable, taken, width, rng)
            if len(rows) < (count - found if unique else 1):
                most = found + len(rows)
                raise SatisfitError(f"{asked}, but the model draws only {most}. Ask for at most {most}.")
            yield from _from_list(rows, logs, count - found, width, rng, unique)
            return
        wanted = next(batches(max(256, count - found, wasted // 2), width)).stop
        table = sample(wanted, rng)
        fresh = _fresh(table, taken, unique)[: count - found]
        found, fruitless = found + len(fresh), 0 if len(fresh) else fruitless + wanted
        wasted += wanted - len(fresh)
        if not listable and fruitless > _PATIENCE + 40 * len(taken):
            raise SatisfitError(
                f"{asked}, but only {found} turned up; {fruitless:,} further draws"
                f" were all repeats. Ask for at most {found}."
            )
        yield table[fresh]


def _fresh(table: Table, taken: set[bytes], unique: bool) -> Ints:
    """The places of the rows that are not `taken`. If `unique`, they are from now on."""
    places = []
    for place, key in enumerate(table.keys().tolist()):
        if key not in taken:
            places.append(place)
            if unique:
                taken.add(key)
    return np.array(places, np.intp)


def _listed(skew: Skew, size: int, taken: set[bytes], width: int, rng: Rng) -> tuple[Table, Floats]:
    """Those of the `size` rows that are not `taken` and have some probability, and its logarithm."""
    parts = []
    while len(taken) < size:
        table = skew.even(next(batches(size, width)).stop, rng)
        parts.append(table[_fresh(table, taken, True)])
    rows = Table.concatenate(parts)
    logs = skew.log_prob(rows)
    return rows[np.isfinite(logs)], logs[np.isfinite(logs)]


def _from_list(rows: Table, logs: Floats, count: int, width: int, rng: Rng, unique: bool) -> Iterator[Table]:
    """Sorting by log probability plus Gumbel noise is drawing without replacement, in order."""
    order, chances = np.argsort(-logs - rng.gumbel(size=len(rows))), np.exp(logs - np.logaddexp.reduce(logs))
    for batch in batches(count, width):
        yield rows[order[batch] if unique else rng.choice(len(rows), batch.stop - batch.start, p=chances)]


def agreeing(table: Table, given: Table) -> Table:
    """The rows of `table` that have the values in the filled cells of the one row `given`."""
    codes = ((given.codes == MISSING) | (table.codes == given.codes)).all(axis=1)
    return table[codes & (np.isnan(given.numbers) | (table.numbers == given.numbers)).all(axis=1)]


def complete(distribution: Distribution, table: Table, rng: Rng) -> Table:
    """Fill each row's unknown cells with one draw, conditioned on its other cells."""
    whole = table.copy()
    if (partial := ~table.complete()).any():
        whole[partial] = distribution.complete(table[partial], rng)
    return whole
