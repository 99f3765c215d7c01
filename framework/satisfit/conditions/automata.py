"""A pattern as a deterministic automaton, which counts and draws its texts and which exports can run.

Only the pattern's brackets, bars and repeats are read here. RE2 itself says which characters are in a class.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from satisfit.base.arrays import Ints, Rng
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.conditions.patterns import matches, without

Characters: TypeAlias = tuple[tuple[int, int], ...]
"""Rising ranges of code points, each with its first and its last."""
Item: TypeAlias = "str | list[list[Item]] | tuple[int, int | None, Item]"
"""An anchor or the pattern of one character; alternatives; or an item with its least and most repeats."""
LAST_CHARACTER = 0x10FFFF
MOST_STATES = 10_000
"""A short pattern can need exponentially many."""
_COUNT = "0|[1-9][0-9]*"
_TOKEN = re.compile(
    r"(?s)(?P<open>\((?:\?P?<\w+>|\?(?P<flags>[imsU-]*)[:)])?)"
    rf"|(?P<repeat>[*+?]|\{{(?P<least>{_COUNT})(?P<comma>,(?P<most>{_COUNT})?)?\}})\??"
    r"|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\\[pPx]\{.*?\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\?."
)
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_STARTS, _ENDS = ("^", r"\A"), ("$", r"\z")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]|\\[pPx0-7]|\(\?[msU]*i")
"""What a pattern needs to tell two characters beyond ASCII apart."""


def characters(ranges: Iterable[tuple[int, int]]) -> Characters:
    """The union of ranges that may touch or overlap."""
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return tuple(merged)


def complement(ranges: Characters) -> Characters:
    edges = pairwise([(-1, -1), *ranges, (LAST_CHARACTER + 1, 0)])
    return tuple((before + 1, after - 1) for (_, before), (after, _) in edges if after - before > 1)


def size_of(ranges: Characters) -> int:
    return sum(high - low + 1 for low, high in ranges)


@dataclass(frozen=True)
class Automaton:
    """It starts in state 0. A character with no move refuses the text."""

    moves: tuple[tuple[tuple[Characters, int], ...], ...]
    """For each state, the characters that lead to each next state."""
    accepting: frozenset[int]

    @classmethod
    def of(cls, pattern: str) -> "Automaton":
        """Thompson's construction, then the subset construction. Raises `TooHardError` if it cannot be."""
        return _Thompson(pattern).deterministic()

    @cached_property
    def _counts(self) -> list[int] | None:
        """The texts that are accepted from each state, unless they are endless."""
        onward = {state: {to for _, to in moves} for state, moves in enumerate(self.moves)}
        counts = [0] * len(self.moves)
        try:
            for state in TopologicalSorter(onward).static_order():
                longer = sum(size_of(ranges) * counts[to] for ranges, to in self.moves[state])
                counts[state] = (state in self.accepting) + longer
        except CycleError:
            return None
        return counts

    def count(self) -> int | None:
        """The number of its texts, exactly; None if there is no end to them."""
        return None if self._counts is None else self._counts[0]

    def sample(self, count: int, rng: Rng) -> list[str]:
        """Uniform draws. If the texts are endless, each way on from a state is as likely as the others."""
        if self.count() == 0:
            raise EmptySetError("the pattern matches no text.")
        texts, states, live = np.full(count, "", object), np.zeros(count, np.int64), np.arange(count)
        while len(live):
            order = live[np.argsort(states[live], kind="stable")]
            for rows in np.split(order, np.flatnonzero(np.diff(states[order])) + 1):
                state = states[rows[0]]
                choices = rng.choice(len(self.moves[state]) + 1, len(rows), p=self._chances(state))
                states[rows] = np.array([*(to for _, to in self.moves[state]), -1])[choices]
                for choice, (ranges, _) in enumerate(self.moves[state]):
                    chosen = rows[choices == choice]
                    texts[chosen] += np.array([*map(chr, _drawn(ranges, len(chosen), rng))], object)
            live = live[states[live] >= 0]
        return texts.tolist()

    def _chances(self, state: int) -> list[float]:
        """Of each move, and then of ending."""
        counts = self._counts
        ways = [size_of(ranges) * counts[to] if counts else 1 for ranges, to in self.moves[state]]
        ways.append(int(state in self.accepting))
        total = sum(ways)
        return [own / total for own in ways]


def _drawn(ranges: Characters, count: int, rng: Rng) -> Ints:
    lows, highs = np.array(ranges).T
    ends = np.cumsum(highs - lows + 1)
    ranks = rng.integers(ends[-1], size=count)
    places = np.searchsorted(ends, ranks, side="right")
    return highs[places] - (ends[places] - 1 - ranks)


def _unsupported(what: str) -> TooHardError:
    return TooHardError(f"its pattern has {what}")


def _alternatives(tokens: Iterator[re.Match[str]], flags: str = "") -> list[list[Item]]:
    """Up to the closing bracket. `flags`, such as `(?i)`, are put before each character."""
    found: list[list[Item]] = [[]]
    for token in tokens:
        text, items = token[0], found[-1]
        if text == ")":
            break
        if text == "|":
            found.append([])
        elif text in (r"\b", r"\B", r"\C", r"\Q"):
            raise _unsupported(text)
        elif token["open"]:
            inner = f"{flags}(?{token['flags']})" if token["flags"] else flags
            if text.endswith(")"):
                flags = inner
            else:
                items.append(_alternatives(tokens, inner))
        elif token["least"]:
            most = token["most"] if token["comma"] else token["least"]
            items.append((int(token["least"]), int(most) if most else None, items.pop()))
        elif token["repeat"]:
            items.append((*_REPEATS[token["repeat"]], items.pop()))
        else:
            items.append(text if text in (*_STARTS, *_ENDS) else flags + text)
    return found


@lru_cache(maxsize=1024)
def _characters(pattern: str) -> Characters:
    """Those that a pattern of one character matches."""
    if len(pattern) == 1 and pattern != ".":
        return ((ord(pattern), ord(pattern)),)
    count = LAST_CHARACTER + 1 if _BEYOND_ASCII.search(pattern) else 129  # The last stands for all after it.
    codes, surrogates = np.arange(count, dtype="<u4"), slice(0xD800, 0xE000)
    codes[surrogates] = 0xD7FF  # They are in no text, so they go with their neighbour.
    others = np.frombuffer(
        without(f"{pattern}+", codes.tobytes().decode("utf-32-le")).encode("utf-32-le"), "<u4"
    )
    edges = np.flatnonzero(np.diff(np.isin(codes, others, invert=True), prepend=False, append=False))
    edges[edges == count] = LAST_CHARACTER + 1
    return tuple(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


class _Thompson:
    """An automaton that is not deterministic. A move without characters reads nothing."""

    def __init__(self, pattern: str) -> None:
        matches(pattern, [""])  # It refuses what is no pattern.
        self.moves: list[list[tuple[Characters | None, int]]] = [[]]
        try:
            self.end = self._after(_alternatives(_TOKEN.finditer(pattern)), 0, first=True, last=True)
        except RecursionError:
            raise _unsupported("too many brackets") from None

    def _state(self, source: int, ranges: Characters | None = None) -> int:
        if len(self.moves) > 4 * MOST_STATES:
            raise _unsupported("too many parts")
        self.moves[source].append((ranges, len(self.moves)))
        self.moves.append([])
        return len(self.moves) - 1

    def _after(self, item: Item, state: int, first: bool = False, last: bool = False) -> int:
        """The state after an item, which may be the `first` or the `last` of the whole text."""
        if isinstance(item, tuple):
            return self._repeated(*item, state)
        if isinstance(item, list):
            ends = [self._state(state) for _ in item]
            for way, items in enumerate(item):
                for place, own in enumerate(items, 1):
                    ends[way] = self._after(
                        own, ends[way], first and place == 1, last and place == len(items)
                    )
            return self._joined(ends)
        if item not in (*_STARTS, *_ENDS):
            return self._state(state, _characters(item))
        if first if item in _STARTS else last:
            return state
        raise _unsupported("an anchor inside it")

    def _joined(self, states: list[int]) -> int:
        joint = self._state(states[0])
        for state in states[1:]:
            self.moves[state].append((None, joint))
        return joint

    def _repeated(self, least: int, most: int | None, item: Item, state: int) -> int:
        exits = []
        for done in range(least + 1 if most is None else most):
            exits += [state] * (done >= least)
            start = self._state(state)
            state = self._after(item, start)
        if most is None:
            self.moves[state].append((None, start))
        return self._joined([*exits, state])

    def _closure(self, states: Iterable[int]) -> frozenset[int]:
        """Those states within reach that read a character or accept."""
        stack = list(states)
        seen = set(stack)
        while stack:
            new = [to for ranges, to in self.moves[stack.pop()] if ranges is None and to not in seen]
            seen.update(new)
            stack += new
        return frozenset(s for s in seen if s == self.end or any(ranges for ranges, _ in self.moves[s]))

    def _onward(self, states: frozenset[int]) -> Iterator[tuple[Characters, frozenset[int]]]:
        spans = [(*span, to) for state in states for ranges, to in self.moves[state] for span in ranges or ()]
        cuts = sorted({cut for low, high, _ in spans for cut in (low, high + 1)})
        reached: list[set[int]] = [set() for _ in cuts]
        for low, high, to in spans:
            for place in range(bisect_right(cuts, low) - 1, bisect_right(cuts, high)):
                reached[place].add(to)
        by_target: dict[frozenset[int], list[tuple[int, int]]] = {}
        for (low, after), targets in zip(pairwise(cuts), reached, strict=False):
            if closure := self._closure(targets):
                by_target.setdefault(closure, []).append((low, after - 1))
        return ((characters(ranges), closure) for closure, ranges in by_target.items())

    def deterministic(self) -> Automaton:
        subsets = [self._closure([0])]
        numbers, moves, work = {subsets[0]: 0}, [], 0
        for subset in subsets:
            own = list(self._onward(subset))
            for _, target in own:
                if numbers.setdefault(target, len(subsets)) == len(subsets):
                    subsets.append(target)
                work += len(target)
            if len(subsets) > MOST_STATES or work > 100 * MOST_STATES:
                raise _unsupported("too large an automaton")
            moves.append(tuple((ranges, numbers[target]) for ranges, target in own))
        return Automaton(tuple(moves), frozenset(numbers[own] for own in subsets if self.end in own))
