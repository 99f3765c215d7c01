"""The exactly uniform generator for DNF formulas (Definition A.2)."""

import numpy as np

from satisfit import Bits, EmptySetError, Rng, Sampler, Space, batches
from satisfit.engines.bits import LANES, rows_of, unpack
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.measure import possible_terms
from satisfit_plugins.dnf.trials import Trials

_MOST_TRIALS = 1 << 22


def karp_luby_generator(g: DNF, space: Space, *, epsilon: float = 0.0) -> Sampler:
    """Draw exactly uniformly from `g`, whatever `epsilon` is, by keeping the successes of `Trials`.

    A row takes at most s trials on average for s terms, and about one if they overlap little. The only
    rounding is that of the terms' chances to double precision.
    """
    g = possible_terms(g, space)
    if not g.size:
        raise EmptySetError("no row satisfies the formula, so there is nothing to draw")
    # Any order of the terms gives the same distribution; a shuffled one is quick.
    trials = Trials(g, space, np.random.default_rng(0))
    unused = np.ones(g.n, np.uint8)
    unused[trials.bits] = 0

    def successes(count: int, rng: Rng) -> Bits:
        found = [np.empty((0, g.n), np.uint8)]
        for won, values in trials.run(trials.assign(count, rng), range(count), rng, rows=True):
            for part in batches(len(won), LANES * g.n):
                lanes = np.flatnonzero(unpack(won[part]))
                table = np.zeros((g.n, len(won[part])), np.uint64)
                table[trials.bits] = values[:, part]
                rows = rows_of(table, lanes)
                if unused.any():
                    rows |= space.draw(len(lanes), rng) & unused
                found.append(rows)
        return np.concatenate(found)

    def sample(count: int, rng: Rng) -> Bits:
        rows = np.empty((count, g.n), np.uint8)
        tried = won = 0
        for batch in batches(count, g.n):
            at = batch.start
            while at < batch.stop:
                attempts = min(_MOST_TRIALS, int(1.05 * (batch.stop - at + 8) * (tried + 1) / (won + 1)))
                found = successes(attempts, rng)
                tried, won = tried + attempts, won + len(found)
                # Trials are sorted by term, so both the choice of rows and their order must be random.
                chosen = rng.permutation(len(found))[: batch.stop - at]
                rows[at : at + len(chosen)] = found[chosen]
                at += len(chosen)
        return rows

    return sample
