"""Do these draws follow these probabilities?"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, bdtrc

from satisfit.base.arrays import Bools, Floats, Ints

FALSE_ALARM = 1e-6
"""The chance that one statistical test fails a correct part."""


def positions(keys: NDArray[np.void], among: NDArray[np.void]) -> Ints:
    """The index of each key among distinct keys, or -1."""
    order = np.argsort(among)
    found = order[np.searchsorted(among[order], keys).clip(max=len(among) - 1)]
    return np.where(among[found] == keys, found, -1)


def find_bias(
    drawn: Ints, chances: Floats, events: Mapping[str, Bools], name: Callable[[int], str], slack: float
) -> str | None:
    """The evidence, if any, that `drawn` are not independent draws within a factor `1 + slack` of `chances`.

    Exact binomial tests look at each named set of outcomes in `events`, at each outcome, at those that the
    first half of the draws favoured, and at repeats.
    """
    total, half = len(drawn), len(drawn) // 2
    counts = np.bincount(drawn, minlength=len(chances))
    favoured = np.bincount(drawn[:half], minlength=len(chances)) > chances * half
    repeats = (drawn[: 2 * half : 2] == drawn[1 : 2 * half : 2]).sum()
    tests = [(event, counts[held].sum(), total, chances[held].sum()) for event, held in events.items()]
    tests += [(name(row), counts[row], total, chances[row]) for row in range(len(chances))]
    later = favoured[drawn[half:]]
    tests.append(("rows that earlier draws favoured", later.sum(), len(later), chances[favoured].sum()))
    tests.append(("the same row twice running", repeats, half, chances @ chances))
    phrases, seen, tries, chance = map(np.array, zip(*tests, strict=True))
    too_many = bdtrc(seen - 1, tries, np.minimum(1, chance * (1 + slack)))
    too_few = bdtr(seen, tries, np.minimum(1, chance / (1 + slack)))
    for at in np.flatnonzero(np.minimum(too_many, too_few) < FALSE_ALARM / (2 * len(tests))):
        return (
            f"{phrases[at]} came {seen[at]:,} times in {tries[at]:,}, not about {chance[at] * tries[at]:,.0f}"
        )
    return None
