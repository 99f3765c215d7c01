"""Reading a column as amounts or dates, and settling `1,250` and `01/02/2024` by the rest of the table.

A way of reading is `PLAIN`, a decimal mark, one of `dates.ORDERS`, or `clock`.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Bools, Floats
from satisfit.base.errors import SatisfitError
from satisfit.base.text import show
from satisfit.data import amounts, dates
from satisfit.data.schema import Column
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.spelling import BLANK_WORDS, all_numbers

PLAIN = "plain"
"""Numbers in which no mark could be misread."""
MARKS = (".", ",")
NUMBER_WAYS, DATE_WAYS = (PLAIN, *MARKS), (*dates.ORDERS, "clock")
_DOTTED = re.compile(r"(?!\d{1,3}(\.\d{3})+$)\d+(\.\d+){2,}")
"""A version or a network address, which shows that its neighbours 3.10 and 192.168.100.200 are no numbers."""
_DATE_LIKE = re.compile(r"\d[-/:_ ]|[A-Za-z]\W*\d|\d\W*[A-Za-z]|\..*\.|^\d{8}")
_YEAR = 365.25 * dates.DAY
STRAYS = 50
"""Up to one cell in so many that is not like the others is a slip, and does not change what its column is."""
_MOSTLY_DATES = 0.7
"""With this share of its values read as dates, a column holds dates, and any other value is an error."""
DATE_OPTIONS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}


@dataclass(frozen=True)
class Conventions:
    """What the user says of cells that can be read in two ways."""

    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise SatisfitError(f"--decimal is {self.decimal!r}. Choose '.' or ','.")
        if self.dates not in (None, *DATE_OPTIONS):
            raise SatisfitError(f"--dates is {self.dates!r}. Choose one of {', '.join(DATE_OPTIONS)}.")


def amounts_in(cells: Cells, way: str) -> tuple[Floats, dict[int, str]]:
    """Each value's number or NaN, and by place the currencies and units."""
    if not isinstance(cells.values, list):
        return cells.numbers, {}
    mark = "," if way == "," else "."
    if mark not in cells.memo:
        numbers = np.full(len(cells.values), np.nan) if way == "," else cells.plain_numbers.copy()
        odd = np.flatnonzero(np.isnan(numbers)).tolist()
        parsed = [amounts.parse(cells.values[at], mark) for at in odd]
        numbers[odd] = [value for value, _ in parsed]
        cells.memo[mark] = numbers, {at: unit for at, (_, unit) in zip(odd, parsed, strict=True) if unit}
    return cells.memo[mark]


def read_as(cells: Cells, way: str, offset: int = 0) -> Floats:
    """Each value's number, in seconds for a date, or NaN."""
    if way in NUMBER_WAYS:
        return amounts_in(cells, way)[0]
    if (way, offset) not in cells.memo:
        cells.memo[way, offset] = cells.seconds(way, offset)
    return cells.memo[way, offset]


def blanks_among(cells: Cells, numbers: Floats, words: Collection[str] = BLANK_WORDS) -> Bools:
    """Which values are empty, or say that there is no number."""
    blank = cells.empty.copy()
    odd = np.flatnonzero(np.isnan(numbers) & ~blank).tolist() if isinstance(cells.values, list) else []
    blank[odd] = [cells.text(at).lower() in words for at in odd]
    return blank


def _best(cells: Cells, ways: Sequence[str]) -> list[str]:
    failures = [np.isnan(read_as(cells, way)).sum() for way in ways]
    return [way for way, count in zip(ways, failures, strict=True) if count == min(failures)]


def ways_of(cells: Cells) -> list[str]:
    """The ways under which most of its values are quantities. Two ways are a doubt, and none means labels."""
    if "ways" not in cells.memo:
        cells.memo["ways"] = (date_ways(cells) or number_ways(cells)) if cells.sample else []
    return cells.memo["ways"]


def date_ways(cells: Cells) -> list[str]:
    if cells.spelling:
        return ["ymd"]
    sample = cells.sample
    some = [text for text in sample[:: len(sample) // 10 + 1] if _DATE_LIKE.search(text)]
    if not some or all(np.isnan(dates.seconds_of(some, way)).all() for way in DATE_WAYS):
        return []
    read = {way: dates.seconds_of(sample, way) for way in DATE_WAYS}
    hits = {way: np.count_nonzero(~np.isnan(seconds)) for way, seconds in read.items()}
    best = [way for way in read if hits[way] == max(hits.values())]
    if hits[best[0]] < _MOSTLY_DATES * len(sample):
        return []
    if any(text.isdigit() or len(text) < 8 for text in sample[:3]):
        best = [way for way in best if _past_chance(cells, way)]
    if "ymd" in best and len(best) > 1:
        first, other = (read[way][~np.isnan(read[way])] for way in ("ymd", best[0]))
        # Taking the day of 24-01-31 for a year would scatter the dates over three decades.
        if np.array_equal(first, other) or (len(sample) > 12 and np.ptp(first) < np.ptp(other) / 2):
            return ["ymd"]
        best.remove("ymd")
    return _best(cells, best)


def _past_chance(cells: Cells, way: str) -> bool:
    """Codes and seasons, such as 20240199 and 2012-13, are dates only by chance.

    Real dates are mostly of this century or the last, though a few may be far, such as 99991231.
    """
    seconds = read_as(cells, way)
    strays = np.count_nonzero(np.isnan(seconds) & ~blanks_among(cells, seconds))
    near = (seconds >= -70 * _YEAR) & (seconds < 130 * _YEAR)
    known = ~np.isnan(seconds)
    return STRAYS * strays <= known.sum() and (way == "clock" or 2 * near.sum() >= known.sum() > 0)


def number_ways(cells: Cells) -> list[str]:
    if not isinstance(cells.values, list) or cells.holds_numbers:
        return [PLAIN]
    if all(text.isdigit() for text in cells.values) and all_numbers(cells.sample):
        return [PLAIN]
    if any(_DOTTED.fullmatch(text) for text in cells.sample):
        return []
    hits = {mark: sum(amounts.parse(text, mark)[0] > -np.inf for text in cells.sample) for mark in MARKS}
    best = [mark for mark in MARKS if 2 * hits[mark] > len(cells.sample) and hits[mark] == max(hits.values())]
    if len(best) < 2:
        return best
    joined = "".join(cells.values)
    if "." not in joined and "," not in joined:
        return [PLAIN]
    best = _best(cells, best)
    same = len(best) == 2 and np.array_equal(read_as(cells, "."), read_as(cells, ","), equal_nan=True)
    return [PLAIN] if same else best


def settle(sheet: Sheet, place: int, conventions: Conventions) -> str | None:
    """The one way to read a column. A doubt is settled by an option, or else by the other columns."""
    cells = sheet.columns[place]
    ways = ways_of(cells)
    given = conventions.decimal if set(ways) & set(MARKS) else DATE_OPTIONS.get(conventions.dates or "")
    if given and (given in ways or (set(ways) & set(dates.ORDERS) and given in _best(cells, [*ways, given]))):
        return given
    if len(ways) < 2:
        return ways[0] if ways else None
    shown = {other[0] for other in map(ways_of, sheet.columns) if len(other) == 1 and other[0] in ways}
    if len(shown) == 1:
        return shown.pop()
    one, other = (np.nan_to_num(read_as(cells, way)) for way in ways)
    if (one == other).all():
        return ways[0]
    row, text = sheet.first(cells, one != other)
    if ways[0] in MARKS:
        # Files are separated by semicolons where the comma is the decimal mark.
        if not shown and (sheet.separator != ";" or "." in text):
            return "."
        raise sheet.error(
            f"in column {show(sheet.names[place])}, {show(text)} could have a decimal mark or a thousands "
            "separator. Name the file's decimal mark: --decimal . or --decimal ,",
            row,
        )
    if not shown and text.partition(" ")[0].count(".") == 2:
        return "dmy"
    raise sheet.error(
        f"in column {show(sheet.names[place])}, day and month cannot be told apart, as in {show(text)}. "
        "Add --dates day-first or --dates month-first.",
        row,
    )


def in_unknown_zones(cells: Cells, own: str) -> Bools:
    """Which values are in a zone of unknown offset, or have to be compared with one, the column's `own`."""
    known = not own or dates.is_known(own)
    texts = cells.values if isinstance(cells.values, list) else []
    if not texts or (known and not any(text[-3:].isalpha() for text in texts)):
        return np.zeros(len(cells.values), bool)
    zones = list(map(dates.zone_of, texts))
    unfit = {zone for zone in set(zones) - {own, ""} if not all(map(dates.is_known, {zone, own} - {""}))}
    return np.array([zone in unfit for zone in zones], bool)


def numbers_like(cells: Cells, column: Column) -> Floats:
    """Each value as a number of this column, or NaN. The column's own spelling settles any doubt."""
    if column.unit:
        spelling = column.spelling or dates.ISO[column.unit]
        ways = [dates.order_of(spelling) or "ymd"]
        if ways == ["ymd"] and "%y" not in spelling:
            ways = [way for way in ways_of(cells) if way in dates.ORDERS] or ways
        # Where two ways fit, a value counts if they agree on it, as they do on 01/2024.
        one, other = (read_as(cells, way, dates.offset_of(spelling)) for way in (ways[0], ways[-1]))
        seconds = one if one is other else np.where(one == other, one, np.nan)
        if (unclear := in_unknown_zones(cells, dates.zone_of(spelling))).any():
            seconds = np.where(unclear, np.nan, seconds)
        return dates.in_unit(seconds, column.unit)
    _, group, way, *_ = amounts.parts(column.spelling)
    found = number_ways(cells)
    if len(found) == 1 and not np.isnan(read_as(cells, found[0])[~cells.empty]).all():
        way = found[0]
    elif len(found) == 2 and not group and column.precision:
        way = "," if "," in "".join(cells.texts) else "."
    numbers, units = amounts_in(cells, way)
    symbol = amounts.symbol(column.spelling)
    if foreign := [at for at, unit in units.items() if unit != symbol]:
        numbers = numbers.copy()
        numbers[foreign] = np.nan
    return numbers
