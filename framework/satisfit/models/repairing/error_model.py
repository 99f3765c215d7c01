"""The mistakes that people make, and how unlikely each is. A heuristic: a spelling corrector's noisy channel.

A cost is -log Pr[what stands in the cell | what was meant], in nats. Only differences between costs matter.
"""

import math
from typing import NamedTuple

from satisfit.data.schema import BLANK, Column
from satisfit.models.checking.typos import keystroke
from satisfit.tables.spelling import NO_VALUES, folded


class Mistake(NamedTuple):
    cost: float
    words: str
    guess: bool = False
    """Whether nothing in the cell hints at what was meant."""


LOST, GARBLED = 2.0, 10.0
"""A cell is left blank or holds a spreadsheet's error; it holds some other text that means nothing there."""
ANY_VALUE = 5.0
"""A cell is wrong in no particular way. Which wrong value it holds costs more."""
COMPUTED = 4.0
"""A total or a looked-up label goes stale about fifty times as often as the cells that it comes from."""
SCALES = (100.0, 1000.0, 10.0, 60.0)
"""Percentages, prefixes such as kilo, a decimal point, and hours or minutes."""
_SIGN, _SWAP, _SCALE, _KEYSTROKE = 2.0, 2.0, 3.0, 3.0
"""Each is several times likelier than `ANY_VALUE`. A scale or a keystroke is one among several."""
_OTHER_UNITS = (2.54, 1.609344, 2.20462, 3.28084, 12.0, 24.0)
"""Inches, miles, pounds, feet, months and hours. They explain a number that a rule gives, but offer none."""


def of_swap(apart: int) -> Mistake:
    """Neighbours trade places far more often than columns that stand `apart`."""
    return Mistake(_SWAP + 2 * math.log(apart), "swapped back")


def unreadable(text: str) -> float:
    """The cost of a cell that holds no value of its column."""
    return LOST if text.lower() in NO_VALUES else GARBLED


def of_number(text: str, old: float, new: float, column: Column, computed: bool) -> Mistake:
    """The likeliest way for `new` to have become `text`, whose number is `old` if it has one."""
    words = "recomputed" if computed else "worked out from the other cells"
    if not (math.isfinite(old) and math.isfinite(new)):
        return Mistake(GARBLED, "emptied", True) if new == BLANK else Mistake(unreadable(text), words, True)
    step = step_of(column)
    any_value = ANY_VALUE + math.log(2 * abs(new - old) / step + 1)
    mistakes = [Mistake(any_value - COMPUTED * computed, words)]
    if old == -new:
        mistakes.append(Mistake(_SIGN, "sign restored"))
    if old * new > 0 and not column.unit:
        ratio, rounding = max(old / new, new / old), step / min(abs(old), abs(new))
        for factor in (*SCALES, *_OTHER_UNITS):
            if math.isclose(ratio, factor, rel_tol=1e-9 if factor in SCALES else min(rounding, 0.01)):
                moved = factor in SCALES[:3]
                mistakes.append(Mistake(_SCALE, "decimal point moved" if moved else "unit restored"))
    if keystroke(meant := column.spell(new), column.spell(old)):
        mistakes.append(Mistake(_KEYSTROKE + math.log(10 * len(meant)) - COMPUTED * computed, words))
    return min(mistakes)


def of_label(old: str, new: str, column: Column, computed: bool, known: bool) -> Mistake:
    """The same for a label. One that is not `known` is unlikely to be typed, but as a typo."""
    any_value = ANY_VALUE + math.log(len(column.levels)) if known else unreadable(old)
    # A long text is garbled in just that way far less often than it is mistyped.
    any_value += 2 * min(len(old), 5) * (any_value == GARBLED)
    words = "looked up" if computed else "the likeliest value"
    mistakes = [Mistake(any_value - COMPUTED * computed, words, guess=not known)]
    if old and folded(old) == folded(new):
        mistakes.append(Mistake(_KEYSTROKE, "typo fixed"))
    elif old and new and keystroke(folded(new), folded(old)):
        mistakes.append(Mistake(_KEYSTROKE + math.log(26 * len(new)), "typo fixed"))
    return min(mistakes)


def step_of(column: Column) -> float:
    """The least difference between two of its numbers."""
    return 10.0 ** -(6 if column.precision is None else column.precision)
