"""The paper's densifier (Theorem 5.3, appendix D): a pool of terms from intersections of 2 log n rows."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from satisfit import Bits, Candidate, Floats, Rng, SatisfitError, Task, TooHardError
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.rounds import intersect

_MOST_ROWS = 8_000
_LARGEST_POOL = 2_000
_MOST_CANDIDATES = 300_000
"""In one pass. More would take minutes to weigh, and mean that the rows are far from uniform on s terms."""
_FIRST_ROUNDS, _MOST_ROUNDS_AT_ONCE = 1 << 10, 1 << 26
_BUFFER = 1 << 12
_SEEN_SLOTS = 1 << 18
_STANDARD_ERRORS = 4
_JUNK = 0.1
"""The doubling ends if a larger s finds no new term, and under this share of the rows is left."""


def rows_per_round(n: int) -> int:
    return max(1, math.ceil(2 * math.log2(max(1, n))))


def log10_rounds(size: int, s: int, least_share: float, delta: float) -> float:
    """The rounds M of `size` rows in which each term with `least_share` of the rows fills one (Claim 9)."""
    return math.log10(2 * math.log(s / delta)) - size * math.log10(least_share)


def intersect_rows(
    task: Task, *, s: int = 0, least_share: float = 0.0, max_rounds: float = 2e8
) -> Iterator[Candidate]:
    """Yield the OR of the candidate terms whose share of the cube is at most the density (Theorem 5.3).

    With `least_share`, this is the paper's algorithm: for an `s`-term target, the pool holds every term that
    has that share of the rows, except with probability `task.delta`. The paper's share, l(epsilon/s)/2s, no
    machine can afford. The rounds grow as `least_share ** (-2 log n)`, and over `max_rounds` are refused.

    Without it, this is a heuristic. The share is 1/s, which the commonest term reaches, and each further
    pass leaves out the rows of the terms found so far. Where `max_rounds` is too few, a round takes fewer
    rows, down to log n. Without `s` it tries 1, 2, 4, ... and yields each new pool for the tournament.

    Departures: rounds reuse the sample's rows; the pool keeps 2,000 terms; and the density needs no guess,
    since a cube with share v of the space and q of the rows shows that it is at most v/q.
    """
    if s < 0 or not 0 <= least_share <= 1:
        raise SatisfitError(f"s must be at least 1 and least_share in 0..1; found {s} and {least_share}")
    pool = _Pool(task.sample.copies(_MOST_ROWS, task.rng), task.log2_density)
    if least_share:
        s = s or math.ceil(1 / least_share)
        _fill(pool, pool.rows, *_plan(s, least_share, max_rounds, task, shortest=1), task)
        yield from pool.candidate(s)
        return
    if s:
        _plan(s, 1 / s, max_rounds, task)  # It refuses at once what it would refuse in the end.
    for guess in [s] if s else (2**power for power in itertools.count()):
        before, old = len(pool.uncovered), pool.terms
        try:
            _passes(pool, guess, max_rounds, task)
        except TooHardError:
            if s or guess == 1:
                raise
            yield from pool.candidate(guess)
            return
        if pool.terms is not old:
            yield from pool.candidate(guess)
        left = len(pool.uncovered)
        if left <= (_JUNK if left == before else task.epsilon / 2) * len(pool.rows):
            return


def _plan(s: int, share: float, max_rounds: float, task: Task, shortest: float = 0.5) -> tuple[int, int]:
    """The rows in a round, which are at least `shortest` times the paper's, and the rounds."""
    n, full = task.space.n, rows_per_round(task.space.n)
    for size in range(full, math.ceil(shortest * full) - 1, -1):
        if (exponent := log10_rounds(size, s, share, task.delta)) <= math.log10(max(1, max_rounds)):
            return size, math.ceil(10**exponent)
    raise TooHardError(
        f"the paper's densifier needs {10 ** (exponent % 1):.1f}e{int(exponent)} rounds for s={s} terms "
        f"on {n} bits, over the limit of {max_rounds:.1e}. Use the default densifier, 'term-growth', or "
        "lower --set densifier.s, or raise --set densifier.max_rounds."
    )


def _passes(pool: "_Pool", s: int, max_rounds: float, task: Task) -> None:
    """Look for a term with 1/s of the uncovered rows. Each that is found makes the others easier to find."""
    among = s
    while len(pool.uncovered) > task.epsilon / 2 * len(pool.rows):
        _fill(pool, pool.uncovered, *_plan(s, 1 / among, max_rounds, task), task)
        if pool.cover():
            among = min(s, 2)
        elif among < s:
            among = min(s, 2 * among)
        else:
            return


class _Pool:
    """The terms so far, and what they show about the target's density."""

    def __init__(self, rows: Bits, told: float | None) -> None:
        self.rows, self.terms = rows, DNF.from_terms(rows.shape[1], [])
        self.uncovered, self._told = rows, told
        self._log2_density = self._log2_bound = told or 0.0
        self._counts: Floats = np.zeros(0)

    @property
    def least_width(self) -> int:
        """Step 2(c): a narrower term has more than the density."""
        return math.ceil(-self._log2_bound - 1e-9)

    def candidate(self, s: int) -> Iterator[Candidate]:
        if self.terms.size:
            guess = self._log2_density if self._told is None else self._told
            yield Candidate(self.terms, log2_densities=(guess,), features=self.terms, label=f"s={s}")

    def add(self, new: DNF) -> None:
        """Of too many terms it keeps those that hold most rows beyond their share, by relative entropy."""
        if not new.size:
            return
        counts = new.masses(self.rows, np.ones(len(self.rows)))
        # A candidate's own rows are no evidence for it, and the densest of many is so partly by chance.
        sure = counts - rows_per_round(new.n) - _STANDARD_ERRORS * np.sqrt(counts)
        bounds = np.log2(len(self.rows) / np.maximum(sure, 1)) - new.widths
        bounds[sure < 1] = math.inf
        if bounds.min() < self._log2_bound:
            best = bounds.argmin()
            self._log2_bound = float(bounds[best])
            self._log2_density = math.log2(len(self.rows) / counts[best]) - int(new.widths[best])
        widths = np.concatenate([self.terms.widths, new.widths])
        merged = DNF.from_literals(new.n, widths, np.concatenate([self.terms.literals, new.literals]))
        counts = np.concatenate([self._counts, counts])
        entropies = counts * (np.log2(np.maximum(counts, 1) / len(self.rows)) + widths)
        order = np.argsort(-entropies, kind="stable")
        signed = merged.signed_terms()
        distinct = {tuple(signed[term]): term for term in order[widths[order] >= self.least_width].tolist()}
        kept = np.array(list(distinct.values())[:_LARGEST_POOL], np.int64)
        self.terms, self._counts = merged.select(kept), counts[kept]

    def cover(self) -> bool:
        """Take out of `uncovered` the rows of terms that look like the target's own. Says if there were any.

        The rows inside a term of the target are dense and uniform on it. This only steers the rounds: which
        terms of the pool make up the rule is for the SQ learner to say.
        """
        held, before = self.terms.matches(self.uncovered), len(self.uncovered)
        by_chance = len(self.rows) * 0.5**self.terms.widths
        new = held.sum(axis=0) * (self._counts > by_chance + _STANDARD_ERRORS * np.sqrt(by_chance))
        # A term that only a round's own rows are in proves nothing.
        while new.size and new.max() > 3 * rows_per_round(self.terms.n):
            term = self.terms.select(np.array([best := new.argmax()]))
            if _uniform(self.rows[term(self.rows)], term):
                inside = held[:, best]
                new -= held[inside].sum(axis=0)
                held, self.uncovered = held[~inside], self.uncovered[~inside]
            new[best] = 0
        return len(self.uncovered) < before


def _uniform(rows: Bits, term: DNF) -> bool:
    """Whether no free bit, nor the XOR of two, is further from fair than the furthest is by chance."""
    signs = 1 - 2 * np.pad(np.delete(rows, term.literals >> 1, axis=1), ((0, 0), (0, 1))).astype(np.float32)
    limit = math.sqrt(2 * len(rows) * math.log(1000 * signs.shape[1] ** 2))
    return bool(np.abs(np.triu(signs.T @ signs, 1)).max() < limit)


def _fill(pool: _Pool, rows: Bits, size: int, rounds: int, task: Task) -> None:
    met = 0
    for done, candidates in _candidates(rows, pool, size, rounds, task.rng):
        pool.add(candidates)
        task.progress(f"round {done:,} of {rounds:,}, of {size} rows each")
        if (met := met + candidates.size) > _MOST_CANDIDATES:
            raise TooHardError(
                f"the paper's densifier met over {_MOST_CANDIDATES:,} candidate terms, so these rows are "
                "far from uniform on so few terms. Use the default densifier, 'term-growth'."
            )


def _candidates(rows: Bits, pool: _Pool, size: int, rounds: int, rng: Rng) -> Iterator[tuple[int, DNF]]:
    """Run the rounds in growing batches, each with the pool's latest bound. Yields the rounds done."""
    n = rows.shape[1]
    literals = np.stack([1 - rows, rows], axis=2).reshape(len(rows), 2 * n)
    padded = np.pad(literals, ((0, 0), (0, -2 * n % 64)))
    masks = np.packbits(padded, axis=1).view(np.uint64)
    seen, found = np.zeros(_SEEN_SLOTS, np.uint64), np.empty((_BUFFER, masks.shape[1]), np.uint64)
    done = 0
    while done < rounds:
        batch = min(rounds - done, max(_FIRST_ROUNDS, done), _MOST_ROUNDS_AT_ONCE)
        seed = rng.integers(1 << 64, dtype=np.uint64)
        ran, new = intersect(masks, size, pool.least_width, batch, seed, seen, found)
        done += ran
        held = np.unpackbits(found[:new].view(np.uint8), axis=1)
        yield done, DNF.from_literals(n, held.sum(axis=1), np.nonzero(held)[1])
