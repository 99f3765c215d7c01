"""A first automaton, grown state by state as in Clark and Thollard's algorithm (JMLR 2004). A heuristic.

The commonest move that has no target yet leads to the state whose texts go on most like its own, or to a new
state. It departs from theirs in the test: Bayes factors on the symbol at each distance, which see far
differences in few texts.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from satisfit.base.arrays import Floats, Ints
from satisfit_plugins.regular.machine import DONE, END, Machine

_AHEAD, _BUCKETS = 12, 64
"""Budgets: the symbols that are looked at, and the values of a hash of them."""
_DOUBT = 6.0
"""Nats of evidence that two states differ. Chance gives so much once in some hundred moves."""


class _Futures:
    """What follows each place in the texts, which stand end to end, as one cell for each of some features.

    They are the next symbols, the length of the rest, and hashes of the next two, three and all symbols.
    """

    def __init__(self, texts: Sequence[str], weights: Floats) -> None:
        self.symbols = [END, *sorted(set("".join(texts)))]
        codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        self.codes = np.array([codes[symbol] for text in texts for symbol in (*text, END)])
        lengths = np.array([len(text) + 1 for text in texts])
        self.starts, self.weights = np.cumsum(lengths) - lengths, np.repeat(weights, lengths)
        places = np.arange(len(self.codes))
        ends = np.repeat(self.starts + lengths - 1, lengths)
        ahead = [self.codes[np.minimum(places + step, ends)] for step in range(_AHEAD)]
        mixed = np.random.default_rng(0).integers(2**31, size=(_AHEAD, len(self.symbols)))
        hashes = np.cumsum([own[codes] for own, codes in zip(mixed, ahead, strict=True)], axis=0)
        self.width = max(_BUCKETS, len(self.symbols))
        features = [*ahead, np.minimum(ends - places, self.width - 1), *(hashes[[1, 2, -1]] % _BUCKETS)]
        self.cells = np.column_stack(features) + self.width * np.arange(len(features))

    def tally(self, places: Ints) -> Floats:
        features = self.cells.shape[1]
        weights = np.repeat(self.weights[places], features)
        sums = np.bincount(self.cells[places].ravel(), weights, features * self.width)
        return sums.astype(float).reshape(features, -1)


def _likeness(tallies: Floats, own: Floats) -> Floats:
    """For each state and feature, the log Bayes factor that `own` has the state's distribution."""
    rows, cells = np.nonzero(own)
    mine, theirs = own[rows, cells], tallies[:, rows, cells]
    starts = np.searchsorted(rows, np.arange(len(own)))
    shared = np.add.reduceat(gammaln(theirs + mine + 1) - gammaln(theirs + 1) - gammaln(mine + 1), starts, 1)
    # The symbols that were seen, and as many more as were seen just once.
    both = tallies + own
    choices = (both > 0).sum(axis=2) + (both == 1).sum(axis=2)
    size, sizes = own[0].sum(), tallies[:, :1].sum(axis=2)
    apart = gammaln(sizes + choices) + gammaln(size + choices) - gammaln(choices)
    return shared + apart - gammaln(sizes + size + choices)


def grown(texts: Sequence[str], weights: Floats, outline: Machine, most: int) -> Machine:
    """An automaton that accepts these texts, and has only the moves that they make.

    `outline` accepts them too. Texts that it leads to different states are never led to the same one.
    Its states are taken in order, so that most texts have arrived at a move by the time that it is judged.
    Past `most` states, a move leads to the likest one there is.
    """
    futures = _Futures(texts, weights)
    machine: Machine = [{}]
    within = [0]
    tallies = np.zeros((most + len(outline), futures.cells.shape[1], futures.width))
    waiting: dict[tuple[int, str], list[Ints]] = {}
    heaviness: dict[tuple[int, str], float] = {}

    def run(state: int, places: Ints) -> None:
        """Follow the texts from these places, until each ends or needs a move that has no target."""
        arrivals = {state: [places]}
        while arrivals:
            places = np.concatenate(arrivals.pop(state := next(iter(arrivals))))
            tallies[state] += futures.tally(places)
            codes = futures.codes[places]
            for code in np.unique(codes).tolist():
                symbol, onward = futures.symbols[code], places[codes == code] + 1
                if symbol == END:
                    machine[state][END] = DONE
                elif symbol in machine[state]:
                    arrivals.setdefault(machine[state][symbol], []).append(onward)
                else:
                    waiting.setdefault(move := (state, symbol), []).append(onward)
                    heaviness[move] = heaviness.get(move, 0) + futures.weights[onward].sum()

    run(0, futures.starts)
    while waiting:
        state, symbol = move = min(heaviness, key=lambda move: (within[move[0]], -heaviness[move]))
        places, _ = np.concatenate(waiting.pop(move)), heaviness.pop(move)
        rivals = np.flatnonzero(np.equal(within, kind := outline[within[state]][symbol]))
        factors = _likeness(tallies[rivals], futures.tally(places))
        fits = np.where(factors.min(axis=1) > -_DOUBT, factors.sum(axis=1), -np.inf)
        if fits.max(initial=-np.inf) > -_DOUBT:
            machine[state][symbol] = int(rivals[fits.argmax()])
        elif len(machine) >= most and len(rivals):
            machine[state][symbol] = int(rivals[factors.sum(axis=1).argmax()])
        else:
            machine[state][symbol] = len(machine)
            machine.append({})
            within.append(kind)
        run(machine[state][symbol], places)
    return machine
