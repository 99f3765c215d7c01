"""How an exported program reads each column, whether it holds the file's text or a typed value."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from satisfit.conditions.lookups import cell_number
from satisfit.data.schema import BLANK, Column
from satisfit.tables import encode_column
from satisfit.tables.sheet import Cells
from satisfit.tables.spelling import (
    BLANK_WORDS,
    BOOLEAN_PAIRS,
    NO_VALUES,
    NULL_WORDS,
    UNKNOWN,
    boolean_pair,
    folded,
    guard,
    number,
    truth,
)

_WORDS = {word for pair in BOOLEAN_PAIRS for word in pair} | {"0.0", "1.0", "-1.0", "+1"}


@dataclass(frozen=True)
class Reading:
    """A cell becomes a label, or else a number: 0 or 1 for a `flag`, and a count of units for a `date`."""

    kind: Literal["flag", "label", "number", "date"]
    allowed: tuple[str | float, ...] = ()
    """Its labels or numbers, if it is discrete."""
    closed: bool = False
    """Whether it can hold no others."""
    blanks: tuple[str, ...] = ()
    """In lower case, the texts of a blank number. There are none if it may not be blank."""
    refused: tuple[str, ...] = ()
    """In lower case, the texts that are no new label, as they stand for a blank or an error."""
    aliases: dict[str, str | float] = field(default_factory=dict)
    """What other texts stand for, by their lower case. A label's may end with dots."""
    whole: bool = False
    digits: int | None = None
    """It is rounded to these, which undoes the widening of a 32-bit float, or the noise of a sum."""


def cell_of(column: Column | None, cell: str) -> str | float | None:
    """What the program holds for a level, or for a listed number if there is no column. None is a blank."""
    if column is None or column.numeric:
        value = cell_number(cell)
    elif column.kind == "boolean" and cell in column.levels:
        value = float(column.levels.index(cell))
    elif not column.values or column.kind == "boolean" or math.isnan(value := column.number(cell)):
        return cell
    return None if value == BLANK else int(value) if value.is_integer() else value


def reading_of(column: Column) -> Reading:
    allowed = tuple(cell for level in column.levels if (cell := cell_of(column, level)) is not None)
    closed = column.discrete and not column.open
    if not (column.numeric or column.discrete):
        return Reading("label", aliases={column.blank.lower(): ""} if column.blank else {})
    if column.discrete and not column.values:
        refused = () if closed else tuple(sorted(NO_VALUES - {own.lower() for own in column.levels}))
        aliases: dict[str, str | float] = dict(_aliases(column))
        return Reading("label", allowed, closed, refused=refused, aliases=aliases)
    words = (BLANK_WORDS if column.numeric else NULL_WORDS) - {UNKNOWN} | {"", column.blank.lower()}
    blanks = tuple(sorted(words)) if column.holds_blanks else ()
    if column.kind == "boolean" or (set(column.values or ()) == {BLANK, 0, 1} and not column.unit):
        spellings = sorted(_WORDS | {level.lower() for level in column.levels if truth(level) is not None})
        own = {level.lower(): code for code, level in enumerate(column.levels) if column.kind == "boolean"}
        return Reading(
            "flag", blanks=blanks, aliases={**{word: truth(word) or 0 for word in spellings}, **own}
        )
    whole = column.kind == "integer" or (column.discrete and column.open and not column.precision)
    if column.unit:
        return Reading("date", allowed, closed, blanks, whole=whole)
    return Reading("number", allowed, closed, blanks, whole=whole, digits=_digits(column))


def _digits(column: Column) -> int | None:
    if re.search(r"float(16|32|\[)", column.dtype.lower()) and column.precision is not None:
        return column.precision
    levels = [abs(value) for value in column.values or () if value != BLANK]
    # Levels have at most nine digits after the point, and a float holds six more before it.
    return 9 if levels and column.precision and max(levels) < 1e6 else None


def caseless_levels(column: Column) -> list[str]:
    """Those that a cell in another letter case, and with a final dot, is read as."""
    respelt = Cells.of_texts([f"{level.swapcase()}." for level in column.levels])
    codes = encode_column(column, respelt).codes[:, 0].tolist()
    return [level for code, level in enumerate(column.levels) if level and codes[code] == code]


def _aliases(column: Column) -> dict[str, str]:
    filled = [level for level in column.levels if level]
    found = {guard(level).lower(): level for level in filled if guard(level) != level}
    if "" in column.levels and boolean_pair(filled):
        return {word: level for word in sorted(_WORDS) for level in filled if truth(level) == truth(word)}
    numbers = [number(level) for level in filled]
    times = Counter(numbers)
    for level, value in zip(filled, numbers, strict=True):
        if math.isfinite(value) and abs(value) < 2**53 and times[value] == 1:
            found |= dict.fromkeys((repr(value), repr(value).removesuffix(".0")), level)
    for level in caseless_levels(column):
        # SQLite lowers the case of ASCII letters only.
        cases = (level, level.lower(), level.upper(), level.title())
        found |= {text.encode(errors="replace").lower().decode().rstrip("."): level for text in cases}
        found[folded(level)] = level
    return {text.rstrip("."): level for text, level in found.items() if text.rstrip(".")}
