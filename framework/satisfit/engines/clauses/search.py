"""A beam search for conjunctions that are common among a rule's draws and rare among the rows."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Floats, batches
from satisfit.engines.bits import LANES, Words, pack
from satisfit.engines.clauses.literals import Clause, clause_of
from satisfit.rules.policy import Policy

_FOUND_PER_WIDTH, _WIDEST_BEAM = 200, 1500
"""Budgets of work."""
_COMPILED_EFFORT, _CACHED_WORDS = 2e7, 1 << 16
"""With less work for each width, numpy has the same counts before numba has been imported."""
_MERIT_PER_OWN_NAT, _LEAST_OWN_NATS = 8, 0.25
"""A conjunction is credited with at most so many times the deviance that its last literal adds, plus this."""


class _Side:
    """The rows of one table that meet each conjunction in the beam, 64 to a word."""

    def __init__(self, rows: Bits, bits: list[int], compiled: bool) -> None:
        self._compiled = compiled
        self.ones: Words = pack(rows)[bits]
        self.beam: Words = pack(np.ones((len(rows), 1), np.uint8))
        self._by_word = np.ascontiguousarray(self.ones.T)
        self.literals: Words = np.concatenate([self.ones, ~self.ones])

    def extension_counts(self) -> Floats:
        """For each conjunction and each further literal, the number of rows that meet both."""
        counts = np.zeros((len(self.beam), len(self.ones)), np.uint64)
        if self._compiled:
            from satisfit.engines.clauses.kernel import add_overlaps  # It loads numba.

            add_overlaps(self.beam, self._by_word, counts)
        else:
            for some in batches(len(self.beam), self.ones.size, _CACHED_WORDS):
                counts[some] = np.bitwise_count(self.beam[some, None] & self.ones).sum(
                    axis=2, dtype=np.uint32
                )
        ones = counts.astype(np.float32)
        sizes = np.bitwise_count(self.beam).sum(axis=1, keepdims=True, dtype=np.float32)
        return np.hstack([ones, sizes - ones])

    def extend(self, parents: NDArray[np.intp], literals: NDArray[np.intp]) -> None:
        self.beam = self.beam[parents] & self.literals[literals]


def _best(scores: Floats, count: int) -> tuple[NDArray[np.intp], ...]:
    """The places of the highest positive scores, best first."""
    flat = scores.ravel()
    places = np.flatnonzero(flat > 0)
    if len(places) > count:
        places = places[np.argpartition(-flat[places], count)[:count]]
    return np.unravel_index(places[np.argsort(-flat[places], kind="stable")], scores.shape)


def _deviance(seen: Floats, predicted: Floats) -> Floats:
    """Poisson's, in nats, where fewer rows are seen than predicted; else 0."""
    return (predicted - seen + seen * np.log((seen + 1e-9) / (predicted + 1e-9))) * (seen < predicted)


def gaps(
    rows: Bits,
    probes: Sequence[tuple[Bits, float]],
    bits: list[int],
    *,
    exception_price: float,
    width: int,
    effort: float,
) -> Iterator[Clause]:
    """Yield conjunctions over `bits`, of up to `width` literals, that `rows` seem to avoid.

    Each probe is a table, such as the rule's draws, and how many of `rows` each of its rows predicts.
    The beam keeps the conjunctions with the largest Poisson deviance between prediction and count, but
    credits little of it to one whose last literal added none: else one large gap's variants crowd out the
    rest. `effort` is the word operations that it may spend on each width.
    """
    words = len(bits) * sum(len(table) // LANES + 1 for table in (rows, *(table for table, _ in probes)))
    compiled = min(effort, _WIDEST_BEAM * words) > _COMPILED_EFFORT or "numba" in sys.modules
    data, others = _Side(rows, bits, compiled), [_Side(table, bits, compiled) for table, _ in probes]
    sides = [data, *others]
    beam = int(np.clip(effort / max(1, sum(side.ones.size for side in sides)), 8, _WIDEST_BEAM))
    literals = np.concatenate([np.add(bits, 1), -np.add(bits, 1)])
    conjunctions = np.zeros((1, 0), int)
    seen_before: Floats = np.full((1, 1), np.inf)
    ratio_before: Floats = np.ones((1, 1))
    for _ in range(width):
        seen = data.extension_counts()
        parts = [side.extension_counts() * rate for side, (_, rate) in zip(others, probes, strict=True)]
        predicted = sum(parts[1:], parts[0])
        useful = (seen < seen_before) & (predicted - seen > Policy.margin)
        rare = useful & (seen <= Policy.most_leak * predicted)
        for parent, new in zip(
            *_best(rare * (predicted - exception_price * seen), _FOUND_PER_WIDTH), strict=True
        ):
            yield clause_of([*conjunctions[parent].tolist(), int(literals[new])])

        own = _deviance(seen, predicted * ratio_before)
        merit = np.minimum(_deviance(seen, predicted), _MERIT_PER_OWN_NAT * (own + _LEAST_OWN_NATS))
        parents, added = _best(merit * (useful & (seen > 0)), 3 * beam)
        fingerprints = (others[0].beam[parents] & others[0].literals[added]).sum(axis=1)
        kept = np.sort(np.unique(fingerprints, return_index=True)[1])[:beam]
        parents, added = parents[kept], added[kept]
        if not len(kept):
            return
        for side in sides:
            side.extend(parents, added)
        conjunctions = np.column_stack([conjunctions[parents], literals[added]])
        seen_before = seen[parents, added, None]
        ratio_before = seen_before / predicted[parents, added, None]
