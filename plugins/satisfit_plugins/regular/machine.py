"""Small deterministic automata over single characters, as the learner builds and compares them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias, TypeVar

from satisfit.conditions.automata import Automaton

END = ""
"""The symbol that ends a text. A state accepts if it has a move on it, which leads to `DONE`."""
DONE = -1
Machine: TypeAlias = list[dict[str, int]]
"""For each state, the next state on each symbol. It starts in state 0."""
Counts: TypeAlias = list[dict[str, float]]
"""For each state, how often the texts left it on each symbol."""
S = TypeVar("S", bound=Hashable)


def explored(start: S, moves: Callable[[S], Mapping[str, S]]) -> Machine:
    """The states within reach, numbered as they are met. So equal automata come out equal."""
    states, numbers, machine = [start], {start: 0}, []
    for state in states:
        own = {}
        for symbol, target in sorted(moves(state).items()):
            if symbol != END and numbers.setdefault(target, len(states)) == len(states):
                states.append(target)
            own[symbol] = DONE if symbol == END else numbers[target]
        machine.append(own)
    return machine


def reachable(start: S, onward: Callable[[S], Iterable[S]]) -> Iterator[S]:
    """Each state comes before `onward` is asked about it, so that a caller can stop there."""
    seen, stack = {start}, [start]
    while stack:
        yield (state := stack.pop())
        new = set(onward(state)) - seen
        seen |= new
        stack += new


def machine_of(pattern: str) -> Machine:
    """The minimal automaton of a pattern whose classes have few characters."""
    automaton, machine = Automaton.of(pattern), []
    for state, moves in enumerate(automaton.moves):
        spans = ((low, high, target) for ranges, target in moves for low, high in ranges)
        machine.append({chr(code): target for low, high, target in spans for code in range(low, high + 1)})
        machine[-1] |= {END: DONE} if state in automaton.accepting else {}
    return minimal(machine)


def ending(machine: Machine) -> set[int]:
    """The states from which a text can end."""
    sources: list[list[int]] = [[] for _ in range(len(machine) + 1)]
    for state, moves in enumerate(machine):
        for target in set(moves.values()):
            sources[target].append(state)
    return set(reachable(DONE, sources.__getitem__)) - {DONE}


def minimal(machine: Machine, start: int = 0) -> Machine:
    """The smallest automaton for the texts from `start`, by Moore's algorithm. It has no dead state."""
    blocks = dict.fromkeys(ending(machine), 0) | {DONE: DONE}
    if start not in blocks:
        return [{}]
    live = {
        state: sorted((s, to) for s, to in machine[state].items() if to in blocks)
        for state in blocks
        if state != DONE
    }
    kinds: dict[Hashable, int] = {}
    while True:
        before, kinds = len(kinds), {}
        ways = {state: tuple((symbol, blocks[to]) for symbol, to in moves) for state, moves in live.items()}
        blocks |= {state: kinds.setdefault(own, len(kinds)) for state, own in ways.items()}
        if len(kinds) == before:
            merged = {blocks[state]: {symbol: blocks[to] for symbol, to in live[state]} for state in live}
            return explored(blocks[start], merged.__getitem__)


def accepts(machine: Machine, text: str) -> bool:
    state = 0
    for symbol in text:
        if (state := machine[state].get(symbol, DONE)) == DONE:
            return False
    return END in machine[state]


def counted(machine: Machine, texts: Iterable[tuple[str, float]]) -> Counts:
    """Of weighted texts that it accepts."""
    counts: Counts = [{} for _ in machine]
    for text, weight in texts:
        state = 0
        for symbol in (*text, END):
            counts[state][symbol] = counts[state].get(symbol, 0) + weight
            state = machine[state][symbol]
    return counts


def sizes(machine: Machine) -> list[int] | None:
    """The number of texts from each state, and last 1 for `DONE`; None if they are endless."""
    found = [0] * len(machine) + [1]
    onward = {state: set(moves.values()) - {DONE} for state, moves in enumerate(machine)}
    try:
        for state in TopologicalSorter(onward).static_order():
            found[state] = sum(found[target] for target in machine[state].values())
    except CycleError:
        return None
    return found


def by_target(moves: Mapping[str, int]) -> dict[int, list[str]]:
    groups: dict[int, list[str]] = {}
    for symbol, target in moves.items():
        groups.setdefault(target, []).append(symbol)
    return groups
