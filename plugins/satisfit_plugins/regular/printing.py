"""An automaton as a regular expression that a person would write.

A language is cut into a product wherever it is one, and only otherwise into alternatives. So an optional part
is written once, where eliminating states one by one would copy it into every branch before it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from satisfit import TooHardError
from satisfit_plugins.regular.machine import DONE, END, Machine, by_target, minimal, reachable, sizes

_WORK = 500_000
"""The pairs of states that may be compared, which takes about a second."""
_MOST_WORDS = 300
"""Nobody reads a longer list, so it may as well share its beginnings."""
_MOST_COUNT = 1000
"""RE2's limit on a count."""


@dataclass(frozen=True)
class _Piece:
    """An expression that is repeated `least` to `most` times; None is without end."""

    text: str
    atomic: bool = True
    least: int = 1
    most: int | None = 1

    def __str__(self) -> str:
        if (self.least, self.most) == (1, 1):
            return self.text
        if self.least == self.most and self.text.isalnum() and len(self.text) * self.least <= 4:
            return self.text * self.least
        return (self.text if self.atomic else f"({self.text})") + repetition(self.least, self.most)


def repetition(least: int, most: int | None) -> str:
    signs = {(1, 1): "", (0, 1): "?", (0, None): "*", (1, None): "+"}
    return signs.get((least, most), f"{{{least}}}" if least == most else f"{{{least},{most or ''}}}")


def escaped(symbol: str, special: str = r".^$*+?{}[]\|()") -> str:
    if symbol in special or symbol == '"':
        return f"\\{symbol}"
    return symbol if symbol.isprintable() else rf"\x{ord(symbol):02x}" if symbol < "\u0100" else symbol


def one_of(symbols: Iterable[str]) -> str:
    """A character, or a class of them."""
    ordered = sorted(symbols)
    if len(ordered) == 1:
        return escaped(ordered[0])
    ranges = []
    for _, run in groupby(enumerate(own for own in ordered if own != "-"), lambda at: ord(at[1]) - at[0]):
        members = [escaped(symbol, r"[]\^&~|") for _, symbol in run]
        ranges.append(f"{members[0]}-{members[-1]}" if len(members) > 2 else "".join(members))
    return f"[{''.join(ranges)}{'-' * ('-' in ordered)}]"


def pattern_of(machine: Machine, longest: int = 4000) -> str:
    """In the syntax that RE2 and Python share. Raises `TooHardError` past `longest` characters."""
    return _unbracketed(_Printer(longest).pieces(minimal(machine)))


def _unbracketed(pieces: list[_Piece]) -> str:
    text = "".join(map(str, pieces))
    return text[1:-1] if len(pieces) == 1 and text == pieces[0].text and text.startswith("(") else text


def _product(left: list[_Piece], right: list[_Piece]) -> list[_Piece]:
    """With repeats of one piece, or of a group's own pieces, counted together."""
    pieces = list(left)
    for piece in right:
        for start in range(len(pieces)) if not piece.atomic else ():
            if "".join(map(str, pieces[start:])) == piece.text:
                pieces[start:] = [_Piece(piece.text, False)]
                break
        last = pieces[-1] if pieces else _Piece("")
        most = None if last.most is None or piece.most is None else last.most + piece.most
        if last.text == piece.text and max(most or 0, last.least + piece.least) <= _MOST_COUNT:
            pieces[-1] = replace(piece, least=last.least + piece.least, most=most)
        else:
            pieces.append(piece)
    return pieces


def _repeated(pieces: list[_Piece], most: int | None) -> list[_Piece]:
    """Optional if `most` is 1, and else any number of times."""
    if len(pieces) == 1 and pieces[0].least <= 1:
        return [replace(pieces[0], least=0, most=most and pieces[0].most)]
    return [_Piece("".join(map(str, pieces)), False, 0, most)] if pieces else []


def _either(options: Iterable[list[_Piece]]) -> list[_Piece]:
    return [_Piece(f"({'|'.join(map(_unbracketed, options))})")]


class _Printer:
    def __init__(self, longest: int) -> None:
        self._longest, self._work = longest, 0
        self._known: dict[str, list[_Piece]] = {}

    def pieces(self, machine: Machine) -> list[_Piece]:
        """Of a minimal automaton."""
        if (key := repr(machine)) not in self._known:
            self._work += len(machine) ** 2
            pieces = self._pieces(machine) if self._work <= _WORK else None
            if pieces is None or sum(len(piece.text) for piece in pieces) > self._longest:
                raise TooHardError("the language has no short regular expression.")
            self._known[key] = pieces
        return self._known[key]

    def _pieces(self, machine: Machine) -> list[_Piece]:
        start = machine[0]
        if start.keys() <= {END}:
            return []
        if set(start.values()) == {1} and len(machine) == 2 and machine[1].keys() == {END}:
            return [_Piece(one_of(start))]
        if words := _words(machine):
            return _either([_Piece(word)] for word in words)
        if factors := _factors(machine):
            return _product(*map(self.pieces, factors))
        if any(0 in moves.values() for moves in machine):
            # What leads back to the start, any number of times, and then what does not.
            back = [{s: to or len(machine) for s, to in moves.items() if s != END} for moves in machine]
            onward = [{symbol: to for symbol, to in moves.items() if to} for moves in machine]
            loop = _repeated(self.pieces(minimal([*back, {END: DONE}])), None)
            return _product(loop, self.pieces(minimal(onward)))
        if END in start:
            return _repeated(self._from(machine, start.keys() - {END}), 1)
        if len(branches := _branches(machine)) > 1:
            return _either(self._from(machine, symbols) for symbols in branches)
        return _product([_Piece(one_of(start))], self.pieces(minimal(machine, next(iter(start.values())))))

    def _from(self, machine: Machine, symbols: Iterable[str]) -> list[_Piece]:
        return self.pieces(minimal([{symbol: machine[0][symbol] for symbol in symbols}, *machine[1:]]))


def _words(machine: Machine) -> list[str]:
    """Its texts, if they are a list of words: people write `(green|grey)`, and not `gre(en|y)`."""
    counts = sizes(machine)
    if counts is None or not 1 < counts[0] <= min(_MOST_WORDS, len(machine) - 1) or END in machine[0]:
        return []

    def texts(state: int) -> Iterator[str]:
        for symbol, target in machine[state].items():
            yield from [""] if symbol == END else (symbol + rest for rest in texts(target))

    words = list(texts(0))
    listed = all(re.fullmatch(r"[^\W\d_]+", word) for word in words)
    return words if listed and sum(map(len, words)) <= 2.5 * len(machine) else []


def _branches(machine: Machine) -> list[list[str]]:
    """The first symbols, in groups. Those that end alike stay together, to write the ending once."""

    def beyond(state: int) -> set[int]:
        return set(reachable(state, lambda own: set(machine[own].values()) - {DONE}))

    branches = {target: (symbols, beyond(target)) for target, symbols in by_target(machine[0]).items()}
    for joint in (state for state in range(1, len(machine)) if machine[state].keys() != {END}):
        together = [symbol for symbols, reach in branches.values() if joint in reach for symbol in symbols]
        if sum(joint in reach for _, reach in branches.values()) > 1 and len(together) < len(machine[0]):
            return sorted([together, [symbol for symbol in machine[0] if symbol not in together]])
    return [symbols for symbols, _ in branches.values()]


def _size(machine: Machine) -> int:
    return sum(1 + len(set(moves.values())) for moves in machine)


def _factors(machine: Machine) -> tuple[Machine, Machine] | None:
    """Two simpler languages whose product it is, of which the second is that of one of its states."""
    for state in sorted(range(1, len(machine)), key=lambda state: abs(state - len(machine) / 2)):
        if machine[state].keys() == {END}:
            continue
        cuts = {own for own in range(len(machine)) if _includes(machine, own, state)}
        if _always_passes(machine, cuts, state):
            ends = [{s: to for s, to in own.items() if s != END} for own in machine]
            head = minimal([own | {END: DONE} if at in cuts else own for at, own in enumerate(ends)])
            tail = minimal(machine, state)
            if max(_size(head), _size(tail)) < _size(machine):
                return head, tail
    return None


def _includes(machine: Machine, wider: int, narrower: int) -> bool:
    """Whether every text from one state is a text from the other."""

    def onward(pair: tuple[int, int]) -> Iterator[tuple[int, int]]:
        outer, inner = machine[pair[0]], machine[pair[1]]
        return ((outer[symbol], to) for symbol, to in inner.items() if outer[symbol] != to)

    pairs = reachable((wider, narrower), onward)
    return all(machine[inner].keys() <= machine[outer].keys() for outer, inner in pairs)


def _always_passes(machine: Machine, cuts: set[int], tail: int) -> bool:
    """Whether each of its texts reaches one of the `cuts`, and goes on from there as a text of `tail`."""
    stack = [(0, frozenset[int]())]
    seen = set(stack)
    while stack:
        state, tails = stack.pop()
        tails |= {tail} if state in cuts else set()
        if state in tails:
            continue
        for symbol, target in machine[state].items():
            onward = frozenset(machine[own][symbol] for own in tails if symbol in machine[own])
            if symbol == END and not onward:
                return False
            if symbol != END and (target, onward) not in seen:
                seen.add((target, onward))
                stack.append((target, onward))
    return True
