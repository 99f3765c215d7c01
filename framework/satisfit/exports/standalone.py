"""A rule that satisfit exported. Call `accepts(row)`, or `broken(row)` for the reasons.

`bad_rows(rows)` checks a whole batch, and so also the rules that compare rows, such as uniqueness.
A row is a mapping from column name to value, or the values in order, as text or in their own types.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from satisfit.data.amounts import read as read_amount
from satisfit.data.dates import day_and_time, is_known, zone_of

BLANK = math.nan
"""A blank number, of which no comparison is true."""
_EPOCH, _DAY = date(1970, 1, 1).toordinal(), 86_400


def accepts(row: Any) -> bool:
    """Whether the row is valid."""
    return not broken(row)


def broken(row: Any) -> list[str]:
    """The cells that their columns cannot hold or, if there are none, the rules that the row breaks."""
    return next(bad_rows([row]), (0, []))[1]


def bad_rows(rows: Iterable[Any]) -> Iterator[tuple[int, list[str]]]:
    """The place of each bad row, from 0, and its reasons. Under a rule across rows, all are read first."""
    judged: Iterable[tuple[dict[Any, Any], list[str]]] = map(_judged, rows)
    for words, names, fixed in BATCH_RULES:
        judged, groups = list(judged), defaultdict(list)
        for place, (cells, reasons) in enumerate(judged):
            key = tuple(cells.get(name, "") for name in names)
            if "" not in key and BLANK not in key and (fixed is None or fixed in cells):
                groups[key].append((place if fixed is None else cells[fixed], reasons))
        for group in groups.values():
            ((commonest, _),) = Counter(own for own, _ in group).most_common(1)  # Of several, the first.
            for own, reasons in group:
                reasons += [words] * (own not in [commonest])
    return ((place, reasons) for place, (_, reasons) in enumerate(judged) if reasons)


def _judged(row: Any) -> tuple[dict[Any, Any], list[str]]:
    cells, unfit = _read(row)
    return cells, unfit or [
        words for words, needs, breaks in RULES if needs <= cells.keys() and breaks(cells)
    ]


def _read(row: Any) -> tuple[dict[Any, Any], list[str]]:
    """Each cell by its name, and its text by `(name,)`. A key or a free text may be absent."""
    cells: dict[Any, Any] = {}
    unfit = []
    for name, reading in READINGS.items():
        if reading.get("optional") and hasattr(row, "keys") and name not in row.keys():  # noqa: SIM118
            continue
        value = row[name if hasattr(row, "keys") else reading["place"]]
        absent = value is None or (not isinstance(value, str) and str(value) in ("nan", "NaN", "NaT", "<NA>"))
        text = "" if absent else str(value).strip()
        try:
            cells[name] = cell = _cell(value, text, reading)
            cells[name,] = cell if isinstance(cell, str) else "" if cell is BLANK else text
        except (ValueError, KeyError, OverflowError):
            unfit.append(f"column {name!r} cannot hold {value!r}")
    return cells, unfit


def _cell(value: Any, text: str, reading: dict[str, Any]) -> Any:
    lower, allowed, closed = text.lower(), reading.get("allowed", ()), reading.get("closed")
    if reading["kind"] == "label" and text in allowed:
        return text
    if lower in reading.get("blanks", ()):
        return BLANK
    if reading["kind"] in ("label", "flag"):
        aliases, key = reading.get("aliases", {}), lower.rstrip(".") if reading["kind"] == "label" else lower
        new = reading["kind"] == "label" and not closed and lower not in reading.get("refused", ())
        return aliases.get(key, text) if new else aliases[key]
    if reading["kind"] == "date":
        number = _date(text if isinstance(value, str) else text.removesuffix(".0"), reading)
    elif text and isinstance(value, timedelta):
        number = value / timedelta(seconds=1)
    elif text and type(value).__name__ == "timedelta64":
        number = value / type(value)(1, "s")
    elif not isinstance(value, str):
        number = float(text)
    elif math.isnan(number := read_amount(text, reading["spelling"])):
        number = read_amount(text, "")
    number = number if reading["digits"] is None else round(number, reading["digits"])
    fractional = reading.get("whole") and number % 1
    if not math.isfinite(number) or fractional or (closed and number not in allowed):
        raise ValueError(text)
    return int(number) if allowed and not number % 1 else number


def _date(text: str, reading: dict[str, Any]) -> float:
    """Months, days or seconds from 1970; for a time of day, seconds from midnight."""
    unit, order, offset, own_zone = reading["dates"]
    if (zone := zone_of(text)) not in ("", own_zone) and not is_known(zone):
        raise ValueError(text)
    if unit == "clock":
        time = day_and_time(f"1970-01-01 {text}", order, offset)[1] if re.match(r"\d\d?:", text) else math.nan
        return round((time + offset) % _DAY, 6)
    seconds = round(sum(day_and_time(text, order, offset)), 6)
    if unit == "second":
        return seconds
    when = date.fromordinal(_EPOCH + int(seconds // _DAY))
    if seconds % _DAY or (unit == "month" and when.day > 1):
        raise ValueError(text)
    return seconds // _DAY if unit == "day" else 12 * (when.year - 1970) + when.month - 1


def part(name: str, number: float, unit: str, zone: str = "") -> float:
    """The year, month, day, weekday, hour, minute or date. With a `zone`, as its clocks show it."""
    if number is BLANK:
        return BLANK
    if zone:
        moment = datetime.fromtimestamp(min(max(number, -62e9), 253e9), ZoneInfo(zone))
        number += (moment.utcoffset() or timedelta()).total_seconds()
    days, seconds = divmod(number, _DAY) if unit in ("second", "clock") else (number, 0)
    if unit == "month":
        days = date(1970 + int(number) // 12, int(number) % 12 + 1, 1).toordinal() - _EPOCH
    when = date.fromordinal(int(days) + _EPOCH)
    hour, minute = divmod(seconds // 60, 60)
    others = {"hour": hour, "minute": minute, "date": days, "weekday": when.isoweekday()}
    return others[name] if name in others else getattr(when, name)


def matches(text: str, moves: Sequence[Any], accepting: Container[int]) -> bool:
    """Run a pattern's automaton. Unlike `re`, it never takes more than a step for each character."""
    state = 0
    for code in map(ord, text):
        onward = (to for ranges, to in moves[state] for low, high in ranges if low <= code <= high)
        if (state := next(onward, -1)) < 0:
            return False
    return state in accepting


def remainder(top: float, bottom: float, scale: int) -> float:
    """With a `scale`, of the whole numbers that it makes of them."""
    if scale > 1:
        return remainder(round(top * scale, 0), round(bottom * scale, 0), 1) / scale
    return top % bottom if bottom else top


READINGS: dict[str, dict[str, Any]] = {}
"""For each column, its place and how its cells are read."""
RULES: list[tuple[str, set[str], Callable[[dict[Any, Any]], bool]]] = []
"""Each rule's words, the keys and texts that it needs, and the test that a row breaks it."""
BATCH_RULES: list[tuple[str, tuple[str, ...], str | None]] = []
"""The words, the keys, and the column in which rows with the same keys agree; None if no two may."""
