"""Times of day, which start again at midnight, and may be written as numbers such as 1430."""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from satisfit import Constraint
from satisfit.conditions import ClockMinutes, Compare, Number, Remainder, Term, Value
from satisfit_plugins.arithmetic.sample import FEW_ROWS, Sample, proposer
from satisfit_plugins.arithmetic.writing import between, total

_MINUTES, _SECONDS = 1440, 86_400


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """That a number is a time as HHMM; and that one time is another plus a duration, round the clock."""
    for column in sample.hhmm:
        own, rows = Value(column.name), len(sample.known(column))
        yield Constraint(Compare(Remainder(own, Number(100)), "<", Number(60)), 3.0, 0.4 * rows)
        yield Constraint(between(0, own, 2400), 3.0, rows)
    yield from _sums([ClockMinutes(column.name) for column in sample.hhmm], _MINUTES, (1,), sample)
    times = [Value(column.name) for column in sample.quantities if column.unit == "clock"]
    yield from _sums([*times], _SECONDS, (1, 60, 3600), sample)


def _sums(times: list[Term], day: int, scales: tuple[int, ...], sample: Sample) -> Iterator[Constraint]:
    if len(times) < 2 or not sample.amounts:
        return
    amounts = sample.matrix(sample.amounts, FEW_ROWS)
    length = math.log(len(times) ** 2 * len(sample.amounts) * len(scales))
    for start, end in permutations(times, 2):
        gaps = (sample.values(end) - sample.values(start))[:FEW_ROWS, None]
        for scale in scales:
            misses = np.round(gaps - scale * amounts, 3) % day
            for place in np.flatnonzero((misses == 0).sum(axis=0) > 9 * (misses > 0).sum(axis=0)):
                later = total([(1, start), (scale, Value(sample.amounts[place].name))])
                # Midnight may be written as 2400.
                left = end if isinstance(end, Value) else Remainder(end, Number(day))
                wraps = not isinstance(end, Value) or sample.exceptions(Compare(end, "=", later))
                condition = Compare(left, "=", Remainder(later, Number(day)))
                if wraps and sample.bears_out(condition, length):
                    yield Constraint(condition, length)
