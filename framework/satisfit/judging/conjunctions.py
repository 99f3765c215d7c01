"""A greedy search for conjunctions that are much commoner in one sample than in the other. A heuristic."""

from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Bits, Bools, Floats, Rng
from satisfit.engines.bits import Words, pack

_WORK = 30_000_000
"""Words of bitset to scan for one search."""
_MOST_SEEDS, _MOST_WIDTH, _MOST_ROWS = 56, 12, 8192


@dataclass(frozen=True)
class Conjunction:
    """Literals, as `2 * feature + value`, and the log ratio of its frequency in the rows and in the draws."""

    literals: tuple[int, ...]
    log_ratio: float

    def __call__(self, bits: Bits) -> Bools:
        literals = np.array(self.literals)
        return (bits[:, literals >> 1] == literals & 1).all(axis=1)


class _Side:
    """One sample as a bitset per literal."""

    def __init__(self, bits: Bits) -> None:
        self.bits, self.size = bits, len(bits)
        self.ones, self.everyone = pack(bits), pack(np.ones((len(bits), 1), np.uint8))[0]

    def inside(self, literals: list[int]) -> Words:
        members = self.everyone
        for literal in literals:
            members = members & (self.ones[literal >> 1] if literal & 1 else ~self.ones[literal >> 1])
        return members

    def counts(self, literals: list[int]) -> Floats:
        """The size of the conjunction with each further literal."""
        members = self.inside(literals)
        ones = np.bitwise_count(self.ones & members).sum(axis=1, dtype=np.int32)
        counts = np.empty(2 * len(ones))
        counts[::2], counts[1::2] = int(np.bitwise_count(members).sum()) - ones, ones
        return counts


def _surprise(many: Floats, few: Floats, share: float) -> Floats:
    """The log likelihood ratio for `many` being over `share` of `many + few`; 0 if it is not."""
    total = many + few + 1e-9
    score = many * np.log((many + 1e-9) / (total * share))
    score += few * np.log((few + 1e-9) / (total * (1 - share)))
    return np.where(many > total * share, score, 0.0)


def _climb(common: _Side, rare: _Side, seed: Bits, rng: Rng) -> tuple[list[int], float, int]:
    """Grow a conjunction from a row of `common`, then improve it by swaps. Also counts the scans."""
    share = common.size / (common.size + rare.size)
    agrees = np.column_stack([seed == 0, seed == 1]).ravel()

    def extend(literals: list[int], allowed: Bools | bool = True) -> tuple[int, float]:
        scores = _surprise(common.counts(literals), rare.counts(literals), share) * allowed
        return int(scores.argmax()), float(scores.max())

    literals, best, scans = [int(rng.choice(np.flatnonzero(agrees)))], 0.0, 0
    while len(literals) < _MOST_WIDTH:
        literal, score = extend(literals, agrees if len(literals) < 3 else True)
        scans += 1
        if score <= best + 0.5 or literal in literals:
            break
        literals, best = [*literals, literal], score
    for _ in range(2 * len(literals)):
        rest = literals[1:]
        literal, score = extend(rest)
        scans += 1
        literals, best = rest if literal in rest else [*rest, literal], max(best, score)
        literal, score = extend(literals) if scans % 3 == 0 and len(literals) < _MOST_WIDTH else (literal, 0)
        if score > best + 2:
            literals, best = [*literals, literal], score
    return literals, best, scans


def find_conjunctions(rows: Bits, weights: Floats, draws: Bits, rng: Rng) -> list[Conjunction]:
    """Conjunctions whose excess, on either side, is near or beyond what the search would find by chance."""
    size = min(_MOST_ROWS, max(1, round(weights.sum())))
    ticks = (np.arange(size) + 0.5) * (weights.sum() / size)
    seen = _Side(rows[np.searchsorted(np.cumsum(weights), ticks).clip(max=len(rows) - 1)])
    drawn = _Side(draws[: 2 * _MOST_ROWS])
    scans_left = _WORK // (seen.ones.size + drawn.ones.size)
    found: dict[tuple[int, ...], float] = {}
    for attempt in range(_MOST_SEEDS):
        common, rare = (seen, drawn) if attempt % 2 else (drawn, seen)
        literals, score, scans = _climb(common, rare, common.bits[rng.integers(common.size)], rng)
        if (excess := score - 0.7 * len(literals) * np.log(2 * rows.shape[1])) > 0:
            found[tuple(sorted(literals))] = excess
        if (scans_left := scans_left - scans) <= 0:
            break
    conjunctions = []
    for kept in sorted(found, key=found.__getitem__, reverse=True):
        p, q = ((np.bitwise_count(side.inside(list(kept))).sum() + 0.5) / side.size for side in (seen, drawn))
        conjunctions.append(Conjunction(kept, float(np.clip(np.log(p / q), -3, 3))))
    return conjunctions
