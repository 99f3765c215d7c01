"""A rule that satisfit exported. Call `accepts(row)`, or `broken(row)` for the reasons.

`bad_rows(rows)` checks a whole batch, and so also the rules that compare rows, such as uniqueness.
A row is a mapping from column name to value, or the values in order, as text or in their own types.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

BLANK = math.nan
"""A blank number, of which no comparison is true."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EPOCH, _DAY = date(1970, 1, 1).toordinal(), 86_400
_TIME = r"(?:(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s?([ap]m)?\s?([a-z]*)(?:([+-])(\d\d):?(\d\d)?)?)?"


def accepts(row: Any) -> bool:
    """Whether the row is valid."""
    return not broken(row)


def broken(row: Any) -> list[str]:
    """The cells that their columns cannot hold or, if there are none, the rules that the row breaks."""
    return next(bad_rows([row]), (0, []))[1]


def bad_rows(rows: Iterable[Any]) -> Iterator[tuple[int, list[str]]]:
    """The place of each bad row, from 0, and its reasons. Of rows that share a key, the first is good."""
    seen: dict[tuple[Any, ...], Any] = {}
    for place, row in enumerate(rows):
        cells, reasons = _read(row)
        reasons = reasons or [
            words for words, needs, breaks in RULES if needs <= cells.keys() and breaks(cells)
        ]
        for rule, (words, names, fixed) in enumerate(BATCH_RULES):
            key = tuple(cells.get(name, "") for name in names)
            if "" not in key and BLANK not in key and (fixed is None or fixed in cells):
                own = place if fixed is None else cells[fixed]
                reasons += [words] * (seen.setdefault((rule, *key), own) not in [own])
        if reasons:
            yield place, reasons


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
        number = _date(lower, reading)
    elif text and isinstance(value, timedelta):
        number = value / timedelta(seconds=1)
    elif text and type(value).__name__ == "timedelta64":
        number = value / type(value)(1, "s")
    else:
        number = _amount(lower, reading) if isinstance(value, str) else float(text)
    number = round(number, reading["digits"]) if "digits" in reading else number
    if (
        not math.isfinite(number)
        or (reading.get("whole") and number % 1)
        or (closed and number not in allowed)
    ):
        raise ValueError(text)
    return int(number) if reading.get("allowed") and not number % 1 else number


def _amount(text: str, reading: dict[str, Any]) -> float:
    text = re.sub(r"\s", "", text).replace("−", "-")
    symbol = re.escape(reading.get("symbol", ""))
    text = re.sub(rf"(?<![\d.,]){symbol}|{symbol}(?![\d.,])", "", text, count=1)
    group = reading.get("group", "")
    if group != "." or re.search(r",|\.\d{3}\b", text):
        text = text.replace(group, "")
    text = text.replace(reading.get("mark", "."), ".")
    if re.match(r"[-+(]?0\d", text):
        raise ValueError(text)
    return float(re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text).replace("_", " ").encode("ascii"))


def _date(text: str, reading: dict[str, Any]) -> float:
    """Months, days or seconds from 1970; for a time of day, seconds from midnight."""
    unit = reading["unit"]
    if "widths" in reading and not re.match(r"\d{4}-", text):
        pattern = r"\D?".join(rf"(\d{{{width}}})" for width in reading["widths"])
        digits = _groups(pattern + r"(?:\.0$)?(.*)", text)
        text = f"{'-'.join(digits[:-1][:3])} {':'.join(digits[3:-1])}{digits[-1]}".strip()
    for number, month in enumerate(_MONTHS if reading.get("named_months") else (), 1):
        text = text.replace(month, f" {number} ")
    gap = r"\D+" if reading.get("named_months") else r"[^\da-z]+"
    day = r"()()()" if unit == "clock" else rf"[a-z ,.]*(\d+){gap}(\d+)(?:{gap}(\d+))?\D*"
    *fields, hour, minute, second, half, zone, sign, zone_hours, zone_minutes = _groups(day + _TIME, text)
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    second = re.sub("^60", "59", second).replace(",", ".")
    seconds = 3600 * hours + 60 * int(minute or 0) + float(second or 0)
    if hours > 23 or max(minute, second[:2]) > "59" or not (hour or fields[0]):
        raise ValueError(text)
    if sign:
        seconds -= int(f"{sign}1") * (3600 * int(zone_hours) + 60 * int(zone_minutes or 0))
    else:
        seconds -= reading.get("zones", {"z": 0, "utc": 0})[zone] if zone else reading.get("offset", 0)
    if unit == "clock":
        return round((seconds + reading.get("offset", 0)) % _DAY, 6)
    parts = dict(zip("ymd" if len(fields[0]) == 4 else reading["order"], fields, strict=False))
    if len(parts["y"]) not in (2, 4) or max(len(parts["m"]), len(parts.get("d", ""))) > 2:
        raise ValueError(text)
    year = int(parts["y"]) + (0 if len(parts["y"]) > 2 else 2000 if parts["y"] < "69" else 1900)
    when = date(year, int(parts["m"]), int(parts.get("d") or (1 if unit == "month" else 0)))
    if unit == "second":
        return round((when.toordinal() - _EPOCH) * _DAY + seconds, 6)
    if seconds or (unit == "month" and when.day > 1):
        raise ValueError(text)
    return when.toordinal() - _EPOCH if unit == "day" else 12 * (year - 1970) + when.month - 1


def _groups(pattern: str, text: str) -> tuple[str, ...]:
    if match := re.fullmatch(pattern, text):
        return match.groups("")
    raise ValueError(text)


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
    others = {
        "hour": seconds // 3600,
        "minute": seconds // 60 % 60,
        "date": days,
        "weekday": when.isoweekday(),
    }
    return others[name] if name in others else getattr(when, name)


def months(start: float, start_unit: str, end: float, end_unit: str) -> float:
    """The whole months from one date to another."""
    first, last = (
        384 * part("year", *own) + 32 * part("month", *own) + part("day", *own)
        for own in ((start, start_unit), (end, end_unit))
    )
    return (last - first) // 32


def matches(text: str, moves: list[list[tuple[str, str, int]]], accepting: list[int]) -> bool:
    """Run a pattern's automaton. Unlike `re`, it never takes more than a step for each character."""
    state = 0
    for character in text:
        state = next((to for low, high, to in moves[state] if low <= character <= high), -1)
        if state < 0:
            return False
    return state in accepting


def remainder(top: float, bottom: float, scale: int) -> float:
    """With a `scale`, of the whole numbers that it makes of them."""
    if scale > 1:
        return remainder(round(top * scale, 0), round(bottom * scale, 0), 1) / scale
    return top % bottom if bottom else top


READINGS: dict[str, dict[str, Any]] = {}
RULES: list[tuple[str, set[str], Callable[[dict[Any, Any]], bool]]] = []
"""Each rule's words, the keys and texts that it needs, and the test that a row breaks it."""
BATCH_RULES: list[tuple[str, tuple[str, ...], str | None]] = []
"""The words, the keys, and the column in which rows with the same keys agree; None if no two may."""
