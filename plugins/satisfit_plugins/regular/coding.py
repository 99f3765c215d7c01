"""The description length of an automaton and of the texts under it, in nats.

A state costs its moves. A move costs its target and its characters, which are cheap if they form a whole
alphabet or a range. The texts cost the choice of a move at each state, and of a character within it.
"""

import math
import string
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from satisfit_plugins.regular.machine import DONE, END, Counts, Machine, by_target

ALPHABETS = (string.digits, string.ascii_uppercase, string.ascii_lowercase)
ALPHABET_OF = {symbol: alphabet for alphabet in ALPHABETS for symbol in alphabet}
_STATE, _TARGET = 2.0, 3.0
"""To announce a state, and to name one of some twenty."""
_WHOLE, _RANGE, _LONE = 2.0, 6.0, 4.5
"""To name one of a few alphabets, the two ends of a range, or one of 95 characters."""


def choices_length(counts: Collection[float], choices: int, prior: float = 1.0) -> float:
    """Of so many draws among `choices` at unknown rates: the Dirichlet-multinomial code."""
    each = sum(math.lgamma(count + prior) - math.lgamma(prior) for count in counts)
    return math.lgamma(sum(counts) + choices * prior) - math.lgamma(choices * prior) - each


def _set_length(symbols: Collection[str], alphabet: str) -> float:
    if alphabet and len(symbols) == len(alphabet):
        return _WHOLE
    codes = sorted(map(ord, symbols))
    cuts = [0, *(at for at, (low, high) in enumerate(pairwise(codes), 1) if high - low > 1), len(codes)]
    return sum(_LONE if end - start == 1 else _RANGE for start, end in pairwise(cuts))


def _coverings(seen: list[str], alphabet: str) -> Iterator[str]:
    yield "".join(seen)
    if alphabet:
        yield alphabet[alphabet.index(min(seen)) : alphabet.index(max(seen)) + 1]
        yield alphabet[: alphabet.index(max(seen)) + 1]
        yield alphabet


def widened(counts: Mapping[str, float], used: Collection[str]) -> tuple[float, list[str]]:
    """The cheapest characters for a move that was seen on these, and their length. Others have `used`."""
    parts: dict[str, list[str]] = {}
    for symbol in counts:
        parts.setdefault(ALPHABET_OF.get(symbol, ""), []).append(symbol)
    chosen = {alphabet: (_set_length(seen, alphabet), seen) for alphabet, seen in parts.items()}
    total = sum(counts.values())

    def length(option: dict[str, tuple[float, list[str]]]) -> float:
        size = sum(len(symbols) for _, symbols in option.values())
        draws = min(total * math.log(size), choices_length(counts.values(), size) + 1)
        return draws + sum(own for own, _ in option.values())

    for alphabet, seen in parts.items():
        options = (
            chosen | {alphabet: (_set_length(own, alphabet), [each for each in own if each not in used])}
            for own in dict.fromkeys(_coverings(seen, alphabet))
        )
        chosen = min(options, key=length)
    return length(chosen), [symbol for _, symbols in chosen.values() for symbol in symbols]


def state_length(moves: Mapping[str, int], counts: Mapping[str, float]) -> float:
    """`moves` has just the symbols that were seen."""
    groups = by_target(moves)
    totals = [sum(counts[symbol] for symbol in symbols) for symbols in groups.values()]
    length = _STATE + choices_length(totals, len(totals), 0.5)
    for target, symbols in groups.items():
        own = {symbol: counts[symbol] for symbol in symbols}
        length += 1 if target == DONE else _TARGET + widened(own, moves.keys() - own.keys())[0]
    return length


def total_length(machine: Machine, counts: Counts) -> float:
    pairs = zip(machine, counts, strict=True)
    return sum(state_length({symbol: moves[symbol] for symbol in own}, own) for moves, own in pairs if own)


def completed(machine: Machine, counts: Counts) -> Machine:
    """With each move's characters widened, where that is shorter. The busiest move has the first pick."""
    result = [dict(moves) for moves in machine]
    for moves, own in zip(result, counts, strict=True):
        groups = by_target(moves).items()
        for target, symbols in sorted(groups, key=lambda group: -sum(map(own.__getitem__, group[1]))):
            if symbols != [END]:
                seen = {symbol: own[symbol] for symbol in symbols}
                moves |= dict.fromkeys(widened(seen, moves.keys() - seen.keys())[1], target)
    return result
