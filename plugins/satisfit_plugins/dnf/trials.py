"""Karp and Luby's experiment, run on 64 rows per machine word.

A *trial* picks a term in proportion to its share, draws a row inside it, and succeeds if no earlier term
holds there. Each satisfying row has one first term, so the successes are uniform on the formula, and their
rate is its share over the sum of the terms' shares. If that sum is above 1, drawing from the whole space
succeeds more often, and a trial does that instead.

Trials are laid out in lanes, sorted by term. The terms, in random order, are checked in stages of growing
length. A word is dropped once all its lanes are settled, and a variable is drawn only when a stage first
reads it. A row that c of s terms hold is thus settled after about s/c terms: the saving of Karp, Luby and
Madras's self-adjusting algorithm, with an order shared by all trials as in Burkhardt, Harris and Schmitt.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satisfit import Bools, Floats, Ints, Rng, Space, batches
from satisfit.engines.bits import CACHE_WORDS, FULL, LANES, Words, from_lane, literal_table, satisfied, spans
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.measure import log2_shares

_TABLE_WORDS = 1 << 18
_FIRST_STAGE = 16
_STAGE_GROWTH = 4
_NARROWEST_TABLE = 4


@dataclass(frozen=True)
class Block:
    """Some words of trials: their numbers, their lanes that no term has hit, and their literal table."""

    words: Ints
    clear: Words
    table: Words


@dataclass(frozen=True)
class Runs:
    """Runs of lanes that share a term and a word. `places` count the words of a block."""

    terms: Ints
    places: Ints
    firsts: Ints
    stops: Ints


class Trials:
    """A formula prepared for trials. It has at least one term, and each has a positive share."""

    def __init__(self, g: DNF, space: Space, rng: Rng) -> None:
        g = g.select(rng.permutation(g.size))
        logs = log2_shares(g, space)
        relative = np.exp2(logs - logs.max())
        log2_sum = float(logs.max()) + math.log2(relative.sum())
        self.inside_terms = log2_sum < 0
        self.log2_scale = min(0.0, log2_sum)
        """The formula's share is the rate of success times 2 to this power."""
        self._chances = relative / relative.sum()
        self._space = space

        # Variables are the used bits in the order of first use. A categorical column comes whole.
        first_use = np.full(g.n, g.size)
        np.minimum.at(first_use, g.literals >> 1, g.owners)
        for group in space.groups:
            first_use[group.start : group.stop] = first_use[group.start : group.stop].min()
        used = np.flatnonzero(first_use < g.size)
        self.bits: Ints = np.sort(first_use[used] * g.n + used) % max(1, g.n)
        """The bit of each variable."""
        renamed = np.zeros((g.n, 2), np.int64)
        renamed[self.bits] = np.arange(2 * len(used)).reshape(-1, 2)
        self._g = DNF.from_literals(len(used), g.widths, renamed.ravel()[g.literals])
        self._keys = self._g.owners * (2 * len(used)) + self._g.literals
        stops = [min(_FIRST_STAGE, g.size)]
        while stops[-1] < g.size:
            stops.append(min(_STAGE_GROWTH * stops[-1], g.size))
        self._stages = [0, *stops]
        self._variables = np.searchsorted(first_use[self.bits], self._stages).tolist()

    def assign(self, count: int, rng: Rng) -> Ints:
        """Pick the terms of `count` trials: term t gets the lanes from `edges[t]` to `edges[t + 1]`."""
        edges = np.zeros(self._g.size + 1, np.int64)
        if self.inside_terms:
            np.cumsum(rng.multinomial(count, self._chances), out=edges[1:])
        return edges

    def run(
        self, edges: Ints, lanes: range, rng: Rng, *, rows: bool = False
    ) -> Iterator[tuple[Words, Words]]:
        """Yield words of successful lanes and, with `rows`, all the variables' values in those words.

        `lanes` is a part of the assigned trials that starts at a whole word.
        """
        words = np.arange(lanes.start // LANES, -(-lanes.stop // LANES))
        block = Block(words, ~from_lane(lanes.stop - LANES * words), np.empty((0, len(words)), np.uint64))
        for settled in self._check_stages(block, 0, edges, rng, rows):
            assigned = ~from_lane(lanes.stop - LANES * settled.words)
            yield (settled.clear if self.inside_terms else assigned & ~settled.clear), settled.table[1::2]

    def _check_stages(self, block: Block, stage: int, edges: Ints, rng: Rng, rows: bool) -> Iterator[Block]:
        if stage + 1 == len(self._stages):
            yield block
            return
        first, stop = self._stages[stage : stage + 2]
        pending = (block.clear > 0) & (LANES * (block.words + 1) > edges[first + 1])
        if rows:
            # A caller that wants rows needs every variable of each word that has a success.
            pending = (block.clear > 0) | (not self.inside_terms)
        elif not pending.all():
            yield Block(block.words[~pending], block.clear[~pending], np.empty((0, 0), np.uint64))
        places = np.flatnonzero(pending)
        old, new = self._variables[stage : stage + 2]
        for part in batches(len(places), 2 * new, max(_TABLE_WORDS, 2 * new * _NARROWEST_TABLE)):
            words, clear = block.words[places[part]], block.clear[places[part]]
            table = np.empty((2 * new, len(words)), np.uint64)
            block.table.take(places[part], axis=1, out=table[: 2 * old], mode="clip")
            literal_table(self._draw(range(old, new), words, edges, rng), out=table[2 * old :])
            reach = min(stop, int(np.searchsorted(edges[1:], LANES * (words[-1] + 1))))
            for terms in batches(reach - first, len(words), CACHE_WORDS):
                bounds = slice(first + terms.start, first + terms.stop + 1)
                later = _lanes_from(edges[bounds][1:], words, clear)
                held = satisfied(table, self._g.literals, self._g.starts[bounds], later)
                clear &= ~np.bitwise_or.reduce(held)
            yield from self._check_stages(Block(words, clear, table), stage + 1, edges, rng, rows)

    def _draw(self, variables: range, words: Ints, edges: Ints, rng: Rng) -> Words:
        """Draw these variables in each lane, given that the lane's term holds."""
        values = rng.bit_generator.random_raw((len(variables), len(words)))
        bits = self.bits[variables.start : variables.stop]
        if self._space.weights:
            biased = np.flatnonzero(self._weighted[bits])
            values[biased] = _biased_words(self._space.probabilities[bits[biased]], len(words), rng)
        runs = _runs(edges, words)
        if self._space.groups:
            groups = self._space.group_of[bits]
            for at in np.flatnonzero((groups >= 0) & (np.diff(groups, prepend=-1) != 0)).tolist():
                size = len(self._space.groups[groups[at]])
                values[at : at + size] = self._draw_column(variables[at : at + size], len(words), runs, rng)
        run_of, literals = self._literals_on(variables, runs.terms)
        cells = (literals >> 1) * len(words) + runs.places[run_of]
        masks = (from_lane(runs.firsts) & ~from_lane(runs.stops))[run_of]
        # The masks of one word are disjoint, so adding the differences sets each run's lanes.
        flat = values.reshape(-1)
        np.add.at(flat, cells, masks * (literals & 1).astype(np.uint64) - (flat[cells] & masks))
        return values

    def _draw_column(self, variables: range, words: int, runs: Runs, rng: Rng) -> Words:
        """Draw a categorical column among the values that each lane's term allows."""
        size = len(variables)
        value = rng.integers(0, size, words * LANES, dtype=np.min_scalar_type(size))
        run_of, literals = self._literals_on(variables, runs.terms)
        bound, line = np.unique(run_of, return_inverse=True)
        allowed = np.ones((len(bound), size), bool)
        allowed[line[literals & 1 == 1]] = False
        allowed[line, literals >> 1] = literals & 1
        choices, lengths = allowed.sum(axis=1), (runs.stops - runs.firsts)[bound]
        picks = np.repeat(np.cumsum(choices) - choices, lengths) + rng.integers(np.repeat(choices, lengths))
        value[spans((LANES * runs.places + runs.firsts)[bound], lengths)] = np.nonzero(allowed)[1][picks]
        one_hot = value == np.arange(size, dtype=value.dtype)[:, None]
        return np.packbits(one_hot, axis=1, bitorder="little").view(np.uint64)

    def _literals_on(self, variables: range, terms: Ints) -> tuple[Ints, Ints]:
        """Each of the terms' literals on these variables, counted from the first, after its term's place."""
        base = terms * (2 * self._g.n)
        firsts = np.searchsorted(self._keys, base + 2 * variables.start)
        lengths = np.searchsorted(self._keys, base + 2 * variables.stop) - firsts
        literals = self._g.literals[spans(firsts, lengths)] - 2 * variables.start
        return np.repeat(np.arange(len(terms)), lengths), literals

    @cached_property
    def _weighted(self) -> Bools:
        return (self._space.probabilities != 0.5) & (self._space.group_of < 0)


def _lanes_from(firsts: Ints, words: Ints, lanes: Words) -> Words:
    """One line for each of the ascending `firsts`, with those of `lanes` from that lane on."""
    later = np.tile(lanes, (len(firsts), 1))
    cut = np.searchsorted(LANES * words, firsts[-1])
    later[:, :cut] &= from_lane(firsts[:, None] - LANES * words[:cut])
    return later


def _runs(edges: Ints, words: Ints) -> Runs:
    origins = LANES * words
    assigned = np.flatnonzero(edges[1:] > edges[:-1])
    lowest = np.searchsorted(edges[assigned + 1], origins, side="right")
    lengths = np.searchsorted(edges[assigned], origins + LANES) - lowest
    terms, places = assigned[spans(lowest, lengths)], np.repeat(np.arange(len(words)), lengths)
    firsts, stops = edges[terms] - origins[places], edges[terms + 1] - origins[places]
    return Runs(terms, places, np.maximum(firsts, 0), np.minimum(stops, LANES))


def _biased_words(chances: Floats, words: int, rng: Rng) -> Words:
    """Set each lane with its line's chance, by comparing random binary digits with the chance's own."""
    values = np.zeros((len(chances), words), np.uint64)
    tied = np.full_like(values, FULL)
    while chances.any() and tied.any():
        digits = chances >= 0.5
        chances = 2 * chances - digits
        differ = tied & rng.bit_generator.random_raw(values.shape)
        values |= differ & np.where(digits, FULL, np.uint64(0))[:, None]
        tied ^= differ
    return values
