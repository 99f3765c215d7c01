"""Drawing the rest of rows whose parents' and siblings' columns are known, by rejection."""

from collections.abc import Iterator

import numpy as np

from satisfit.base.arrays import Bools, Ints, Rng
from satisfit.conditions import Constraint
from satisfit.data.table import Table
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import Distribution
from satisfit.distributions.sampling import complete

_BATCH, _SMALLEST_BATCH = 40_000, 200
_TRIES = 1000
"""For one row, and as many again for one that must leave a window."""


def constraints_of(distribution: Distribution) -> list[Constraint]:
    """Those that `propose` leaves to its caller."""
    return list(distribution.constraints) if isinstance(distribution, Constrained) else []


def propose(distribution: Distribution, given: Table, rng: Rng) -> Table:
    """One try at each row. Unlike `complete`, it does not fail where no valid row has a parent's values."""
    if isinstance(distribution, Constrained):
        return distribution.recoding.expand(
            propose(distribution.inner, distribution.recoding.reduce(given), rng), rng
        )
    if distribution.rule is not None:
        given = given[np.arange(len(given))]
        given.codes[~distribution.accepts(given)] = -1
    return complete(distribution, given, rng)


def attempts(rows: Ints, done: Bools) -> Iterator[tuple[Ints, bool]]:
    """Batches of the rows that are not `done` yet, with ever more copies of each; and whether windows bind.

    The caller marks the rows that it has drawn. A parent at the end of the dates may leave its child no room
    inside them, so windows give way before a row is given up.
    """
    for windows in (True, False):
        tries = fruitless = 0
        while len(pending := rows[~done[rows]]) and tries < _TRIES and fruitless < _BATCH:
            copies = max(1, min(2 * tries, _BATCH // len(pending)), min(16, _SMALLEST_BATCH // len(pending)))
            for start in range(0, len(pending), _BATCH):
                yield np.repeat(pending[start : start + _BATCH], copies), windows
            tries += copies
            fruitless = 0 if done[pending].any() else fruitless + copies * len(pending)
