"""From texts to the automaton that describes them most briefly, among a few candidates. A heuristic."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from satisfit import TooHardError
from satisfit.base.arrays import Rng
from satisfit_plugins.regular.coding import ALPHABETS, completed, total_length
from satisfit_plugins.regular.growing import grown
from satisfit_plugins.regular.machine import DONE, END, Machine, accepts, counted, explored, minimal, sizes
from satisfit_plugins.regular.merging import merged
from satisfit_plugins.regular.printing import pattern_of

Texts = Mapping[str, float]
"""Each different text, and its number of copies. None is empty."""
_PER_CHARACTER = 2.0
"""Nats. A tangled automaton may be small, but its pattern is what the user has to read."""
_PER_STATE = 8
"""A pattern with more characters for each state is a tangle, which nobody could read."""
_FEW_STATES, _MOST_STATES = 30, 400
"""A list of words needs many. But given many, texts that are scattered at random would be listed too."""
_STUDIED, _ROUNDS = 100_000, 3
"""The characters that are studied at first. Texts that the automaton then refuses are added, a few times."""


@dataclass(frozen=True)
class Induced:
    machine: Machine
    """The language's minimal automaton."""
    pattern: str
    guide: Machine
    """An automaton whose states tell apart how often the texts go each way."""


def induce(texts: Texts, rng: Rng, *, private: bool = False) -> Induced:
    """A language that holds all the texts. If they are `private`, it names no letter or digit.

    Each text counts the same, so that a common one earns no path of its own. That weight is the harmonic mean
    of their copies: the more often even the rare ones recur, the less is left unseen.
    """
    some = _some(texts, rng)
    flat = dict.fromkeys(texts, max(1, round(len(texts) / sum(1 / copies for copies in texts.values()))))

    def length(found: Induced, weights: Texts) -> float:
        counts = counted(found.machine, ((text, weights[text]) for text in some))
        return total_length(found.machine, counts) + _PER_CHARACTER * len(found.pattern)

    guides = [*_by_alphabets(texts, rng), loosest := _any_order(texts, private)]
    if not private:
        outlines = [minimal(own) for own in guides]
        guides += [own for each in outlines for own in _fitted(flat, some, each, len(each) + _FEW_STATES)]
        guides += _fitted(flat, some, outlines[0], _MOST_STATES)
    languages = [minimal(own) if private else _simplified(own, flat, some) for own in guides]
    found = list(_printable(languages, guides))
    if not found:
        raise TooHardError("the texts have too many different characters for a pattern.")
    best = min(reversed(found), key=lambda own: length(own, flat))
    room = 2 * len(best.machine) + 30  # With more states, it would list the commonest texts.
    for guide in () if private or len(set(texts.values())) == 1 else _fitted(texts, some, loosest, room):
        best, machine = replace(best, guide=guide), minimal(guide)
        # Under a loop a few short texts make up most rows, and only their copies show that states are alike.
        if sizes(machine) is None and len(machine) <= 2 * len(best.machine):
            best = min([best, *_printable([machine], [guide])], key=lambda own: length(own, texts))
    return best


def _printable(languages: list[Machine], guides: list[Machine]) -> Iterator[Induced]:
    for machine, guide in zip(languages, guides, strict=True):
        with suppress(TooHardError):
            yield Induced(machine, pattern_of(machine, 300 + _PER_STATE * len(machine)), guide)


def _simplified(machine: Machine, texts: Texts, some: list[str]) -> Machine:
    """States that have the same texts differ only in frequencies, so they are judged again as one."""
    machine = minimal(machine)
    studied = [(text, texts[text]) for text in some]
    counts = counted(machine, studied)
    used = [{symbol: moves[symbol] for symbol in own} for moves, own in zip(machine, counts, strict=True)]
    used = explored(0, used.__getitem__)
    simpler = minimal(_generalised(used, studied))
    return simpler if len(some) == len(texts) or all(accepts(simpler, text) for text in texts) else machine


def _generalised(machine: Machine, texts: list[tuple[str, float]]) -> Machine:
    machine = merged(machine, counted(machine, texts))
    return completed(machine, counted(machine, texts))


def _some(texts: Texts, rng: Rng) -> list[str]:
    listed = sorted(texts)
    order = rng.permutation(len(listed))
    total = np.cumsum([len(listed[at]) + 1 for at in order])
    return [listed[at] for at in order[: max(1, int(np.searchsorted(total, _STUDIED)))]]


def _fitted(texts: Texts, some: list[str], outline: Machine, most: int) -> Iterator[Machine]:
    """One automaton, or none if the texts are too varied."""
    for _ in range(_ROUNDS):
        weighted = [(text, texts[text]) for text in some]
        machine = grown(some, np.array([weight for _, weight in weighted]), outline, most)
        machine = _generalised(machine, weighted)
        if not (refused := [text for text in texts if not accepts(machine, text)]):
            yield machine
            return
        some = [*some, *refused[: len(some)]]


def _alphabets(texts: Texts) -> dict[str, str]:
    """Each alphabet by its first character. The texts' letters beyond ASCII are one more."""
    others = "".join(sorted(own for own in set("".join(texts)) if own.isalnum() and not own.isascii()))
    return {alphabet[0]: alphabet for alphabet in (*ALPHABETS, others) if alphabet}


def _by_alphabets(texts: Texts, rng: Rng) -> Iterator[Machine]:
    """From the texts' shapes alone, in which all digits are one symbol, and so are all capitals."""
    alphabets = _alphabets(texts)
    # The symbols must lie outside the alphabets, or they would be widened like letters.
    signs = {chr(0xF0000 + 2 * place): own for place, own in enumerate(alphabets.values())}
    table = {ord(symbol): sign for sign, own in signs.items() for symbol in own}
    shapes = Counter(text.translate(table) for text in texts)
    for machine in _fitted(shapes, _some(shapes, rng), _any_order(shapes, False), _MOST_STATES):
        yield [{own: to for sign, to in at.items() for own in signs.get(sign, [sign])} for at in machine]


def _any_order(texts: Texts, private: bool) -> Machine:
    """The texts' characters, in any order and number."""
    symbols = set("".join(texts))
    for alphabet in _alphabets(texts).values() if private else ():
        symbols |= set() if symbols.isdisjoint(alphabet) else set(alphabet)
    moves = dict.fromkeys(sorted(symbols), 1)
    return [moves, moves | {END: DONE}]
