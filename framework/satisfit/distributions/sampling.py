"""Drawing in batches, and completing partly filled rows."""

from collections.abc import Iterator

from satisfit.base.arrays import Rng, batches
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, TableSampler


def draws(sample: TableSampler, count: int, width: int, rng: Rng) -> Iterator[Table]:
    """`count` independent rows, a batch at a time."""
    for batch in batches(count, width):
        yield sample(batch.stop - batch.start, rng)


def complete(distribution: Distribution, table: Table, rng: Rng) -> Table:
    """Fill each row's unknown cells with one draw, conditioned on its other cells."""
    whole = table.copy()
    if (partial := ~table.complete()).any():
        whole[partial] = distribution.complete(table[partial], rng)
    return whole
