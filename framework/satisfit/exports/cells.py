"""How an exported program reads each column, whether it holds the file's text or a typed value."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from satisfit.conditions.lookups import cell_number
from satisfit.data import amounts, dates
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.tables.matching import encode
from satisfit.tables.memory import numbered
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

_TICK_PLACES = {"ms": 3, "us": 6, "ns": 9}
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
    symbol: str = ""
    group: str = ""
    mark: str = "."
    unit: str = ""
    order: str = ""
    """Of `y`, `m` and `d`, where the text does not start with the year."""
    named_months: bool = False
    widths: tuple[int, ...] = ()
    """Of its fields, if they are digits alone."""
    offset: int = 0
    zones: dict[str, int] = field(default_factory=dict)
    """The offset of each named zone, by its lower case."""
    short_year: bool = False
    ticks: int = 0
    """Of a duration: how many units of its type make a second."""
    tick_zeros: int = 0
    """The zeros that end a count of those units. They tell it from a count of seconds."""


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
        spelling = column.spelling or dates.ISO[column.unit]
        fields = re.findall("%[-^1-9]?(.)", spelling)
        order = "".join({"Y": "y", "b": "m", "B": "m"}.get(own, own) for own in fields if own in "dmyYbB")
        joined = re.search("%[Ymd]%[Ymd]", spelling)
        return Reading(
            "date",
            allowed,
            closed,
            blanks,
            whole=whole,
            unit=column.unit,
            order=order,
            named_months=bool({"b", "B"} & set(fields)),
            widths=tuple(4 if own == "Y" else 2 for own in fields if joined and own in "YmdHMS"),
            offset=dates.offset_of(spelling),
            zones=_zones(spelling) if column.unit in ("second", "clock") else {},
            short_year="%y" in spelling,
        )
    _, group, mark, *_ = amounts.parts(column.spelling)
    digits = column.precision if re.search(r"float(16|32|\[)", column.dtype.lower()) else None
    if digits is None and column.discrete and column.precision and max(map(abs, allowed)) < 1e6:  # type: ignore[arg-type]
        digits = 9
    symbol = amounts.symbol(column.spelling).lower()
    tick = re.search(r"(?:timedelta64|duration)\[(\w+)\]", column.dtype)
    places = _TICK_PLACES.get(tick[1], 0) if tick else 0
    return Reading(
        "number",
        allowed,
        closed,
        blanks,
        whole=whole,
        digits=digits,
        symbol=symbol,
        group=group.strip(),
        mark=mark,
        ticks=10**places if tick else 0,
        tick_zeros=max(0, places - (6 if column.precision is None else column.precision)),
    )


def _zones(spelling: str) -> dict[str, int]:
    """A name such as IST says no offset, so it counts only in a column that is spelt with it."""
    own = dates.zone_of(spelling)
    zones = ({own: 0} if own.isalpha() else {}) | dates.ZONES
    return {name.lower(): offset for name, offset in zones.items()}


def caseless_levels(column: Column) -> list[str]:
    """Those that a cell in another letter case, and with a final dot, is read as."""
    respelt = Cells.of_texts([f"{level.swapcase()}." for level in column.levels])
    codes = encode(numbered("", [column.name], [respelt]), Schema((column,))).codes[:, 0].tolist()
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
