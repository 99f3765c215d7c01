"""The one compiled loop of the clause search. Importing this module imports numba."""

import numpy as np

from satisfit.engines.bits import Words
from satisfit.engines.compiling import compiled

_PAIRS, _NIBBLES, _BYTES, _ONES = (np.uint64(byte * 0x0101010101010101) for byte in (0x55, 0x33, 0x0F, 0x01))
_1, _2, _4, _56 = map(np.uint64, (1, 2, 4, 56))


@compiled
def add_overlaps(sets: Words, by_word: Words, counts: Words) -> None:
    """Count the rows that each of `sets` shares with each column of `by_word`, which has a line per word."""
    for number in range(sets.shape[0]):
        sums = counts[number]
        for place in range(sets.shape[1]):
            word, line = sets[number, place], by_word[place]
            if word:
                for column in range(len(line)):
                    # LLVM knows this for a population count.
                    both = word & line[column]
                    both -= both >> _1 & _PAIRS
                    both = (both & _NIBBLES) + (both >> _2 & _NIBBLES)
                    sums[column] += ((both + (both >> _4)) & _BYTES) * _ONES >> _56
