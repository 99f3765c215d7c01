"""A pattern as a deterministic automaton, which counts and draws its texts and which exports can run.

It covers what RE2 and Python's `re` read alike, and so leaves out Unicode's classes and word boundaries.
"""

import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from re import _parser
from typing import Any, TypeAlias

import numpy as np

from satisfit.base.arrays import Ints, Rng
from satisfit.base.errors import EmptySetError, TooHardError

Characters: TypeAlias = tuple[tuple[int, int], ...]
"""Rising ranges of code points, each with its first and its last."""
LAST_CHARACTER = 0x10FFFF
MOST_STATES = 10_000
"""A short pattern can need exponentially many."""
_CLASSES = {"DIGIT": "09", "SPACE": "\t\n\f\r  ", "WORD": "09AZ__az"}
_ESCAPE = re.compile(r"(?s)\\x\{([0-9a-fA-F]+)\}|\\.")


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

    def accepts(self, text: str) -> bool:
        state = 0
        for code in map(ord, text):
            moves = (to for ranges, to in self.moves[state] for low, high in ranges if low <= code <= high)
            if (state := next(moves, -1)) < 0:
                return False
        return state in self.accepting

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


class _Thompson:
    """An automaton that is not deterministic. A move without characters reads nothing."""

    def __init__(self, pattern: str) -> None:
        pattern = _ESCAPE.sub(lambda found: f"\\U{found[1]:0>8}" if found[1] else found[0], pattern)
        try:
            with warnings.catch_warnings(action="error"):  # It warns of classes such as [[:alpha:]].
                tree = _parser.parse(pattern)
        except (re.error, Warning, RecursionError):
            raise _unsupported("syntax that only RE2 reads") from None
        self.moves: list[list[tuple[Characters | None, int]]] = [[]]
        self.end = self._sequence(tree, 0, tree.state.flags, (True, True))

    def _state(self, source: int, ranges: Characters | None = None) -> int:
        if len(self.moves) > 4 * MOST_STATES:
            raise _unsupported("too many parts")
        self.moves[source].append((ranges, len(self.moves)))
        self.moves.append([])
        return len(self.moves) - 1

    def _sequence(self, items: Sequence[Any], state: int, flags: int, edges: tuple[bool, bool]) -> int:
        """The state after these items. `edges` says if they are at the text's start, and at its end."""
        for place, (operator, value) in enumerate(items):
            ends = edges[0] and place == 0, edges[1] and place == len(items) - 1
            match operator.name:
                case "AT" if ("BEGINNING" in value.name and ends[0]) or ("END" in value.name and ends[1]):
                    pass
                case "SUBPATTERN":
                    state = self._sequence(value[3], state, (flags | value[1]) & ~value[2], ends)
                case "BRANCH":
                    lasts = [self._sequence(own, self._state(state), flags, ends) for own in value[1]]
                    state = self._joined(lasts)
                case "MAX_REPEAT" | "MIN_REPEAT":
                    state = self._repeated(value[0], value[1], value[2], state, flags)
                case _:
                    state = self._state(state, _characters(operator.name, value, flags))
        return state

    def _joined(self, states: list[int]) -> int:
        joint = self._state(states[0])
        for state in states[1:]:
            self.moves[state].append((None, joint))
        return joint

    def _repeated(self, least: int, most: int, items: Sequence[Any], state: int, flags: int) -> int:
        endless, exits = most == _parser.MAXREPEAT, []
        for done in range(least + 1 if endless else most):
            exits += [state] * (done >= least)
            start = self._state(state)
            state = self._sequence(items, start, flags, (False, False))
        if endless:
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


def _characters(operator: str, value: Any, flags: int) -> Characters:
    match operator:
        case "LITERAL":
            ranges: Characters = ((value, value),)
        case "RANGE":
            ranges = (value,)
        case "NOT_LITERAL":
            return complement(_characters("LITERAL", value, flags))
        case "ANY":
            return complement(() if flags & re.DOTALL else ((10, 10),))
        case "CATEGORY":
            ends = list(map(ord, _CLASSES[value.name.rpartition("_")[2]]))
            ranges = tuple(zip(ends[::2], ends[1::2], strict=True))
            return complement(ranges) if "NOT" in value.name else ranges
        case "IN":
            members = [_characters(own.name, inner, flags) for own, inner in value if own.name != "NEGATE"]
            ranges = characters(span for member in members for span in member)
            return ranges if len(members) == len(value) else complement(ranges)
        case _:
            raise _unsupported("an anchor inside it")
    if flags & re.IGNORECASE:
        swapped = (chr(code).swapcase() for code in range(ranges[0][0], ranges[0][1] + 1))
        return characters([*ranges, *((ord(other), ord(other)) for other in swapped if len(other) == 1)])
    return ranges
