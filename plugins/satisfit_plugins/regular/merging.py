"""Merging an automaton's states for as long as that shortens the description. A greedy heuristic."""

from collections import Counter

import numpy as np

from satisfit_plugins.regular.coding import ALPHABET_OF, state_length
from satisfit_plugins.regular.machine import DONE, Counts, Machine, explored

_PARTNERS = 10
"""A state is tried with this many others, those that are left on the most similar symbols."""
_WORK = 100_000
"""The moves whose length is worked out anew, which takes a second or so. Then merging stops."""
_State = tuple[dict[str, int], dict[str, float]]


def merged(machine: Machine, counts: Counts) -> Machine:
    """`counts` are those of the texts, which make all its moves."""
    merger = _Merger(dict(enumerate(zip(machine, counts, strict=True))))
    while merger.sweep():
        pass
    return explored(0, lambda state: merger.states[state][0])


class _Merger:
    def __init__(self, states: dict[int, _State]) -> None:
        self.states = states
        self.lengths = {state: state_length(*own) for state, own in states.items()}
        self.work = 0

    def sweep(self) -> bool:
        """Merge each state, the rarest first, with the partner that gains most. Whether any did."""
        before, partners = len(self.states), self._partners()
        for state in sorted(self.states, key=lambda state: sum(self.states[state][1].values())):
            if self.work > _WORK:
                return False
            others = [other for other in partners[state] if other in self.states and state in self.states]
            trials = [self._trial(state, other) for other in others]
            gain, gone, changed = max(trials, key=lambda trial: trial[0], default=(0, {}, {}))
            if gain > 0:
                self.states = {own: self.states[own] for own in self.states if own not in gone} | changed
                self.lengths |= {own: state_length(*changed[own]) for own in changed}
        return len(self.states) < before

    def _partners(self) -> dict[int, list[int]]:
        """By the Bhattacharyya coefficient of their next symbols, and of those symbols' alphabets."""
        places: dict[str, int] = {}
        shares = [Counter[int]() for _ in self.states]
        for own, (_, counts) in zip(shares, self.states.values(), strict=True):
            for symbol, count in counts.items():
                for feature in (symbol, f"of {ALPHABET_OF.get(symbol, symbol)}"):
                    own[places.setdefault(feature, len(places))] += count  # type: ignore[assignment]
        roots = np.sqrt([[own[place] / own.total() for place in range(len(places))] for own in shares])
        likeness, states = roots @ roots.T - 2 * np.eye(len(roots)), list(self.states)
        return {
            state: [states[at] for at in np.argsort(-own, kind="stable")[:_PARTNERS] if own[at] > 0]
            for state, own in zip(states, likeness, strict=True)
        }

    def _trial(self, one: int, other: int) -> tuple[float, set[int], dict[int, _State]]:
        """The gain, the states that go and those that change. The targets of like moves merge too."""
        into: dict[int, int] = {}
        changed: dict[int, _State] = {}

        def root(state: int) -> int:
            while state in into:
                state = into[state]
            return state

        pairs = [(one, other)]
        while pairs:
            kept, gone = sorted(map(root, pairs.pop()))
            if kept != gone:
                (moves, counts), (more, others) = (changed.pop(own, self.states[own]) for own in (kept, gone))
                pairs += [(moves[own], to) for own, to in more.items() if own in moves and to != DONE]
                sums = {symbol: counts.get(symbol, 0) + count for symbol, count in others.items()}
                into[gone], changed[kept] = kept, (more | moves, counts | sums)
        for state, own in self.states.items():
            moves, counts = changed.get(state, own)
            if state not in into and not into.keys().isdisjoint(moves.values()):
                changed[state] = {symbol: root(target) for symbol, target in moves.items()}, counts
        self.work += sum(len(moves) for moves, _ in changed.values())
        saved = sum(self.lengths[state] for state in (*into, *changed))
        return saved - sum(state_length(*own) for own in changed.values()), set(into), changed
