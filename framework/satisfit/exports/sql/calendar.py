"""Dates, times and durations in SQL, by arithmetic alone: the databases share no function for them."""

import re

from satisfit.conditions.calendar import zone_changes
from satisfit.data import dates
from satisfit.data.dates import DAY
from satisfit.exports.sql.text import DIGITS, Steps, cases, floored, quotient, real, rounded, whole

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_BEFORE_1970 = 719_468
"""The days from 1 March of the year 0, so that a leap day ends its year."""
_FROM_MARCH = {"yr": "CASE WHEN m > 2 THEN y ELSE y - 1 END", "fifths": "153 * ((m + 9) % 12) + 2"}
_DAY_COUNT = (
    f"365 * yr + {quotient('yr', 4)} - {quotient('yr', 100)} + {quotient('yr', 400)}"
    f" + {quotient('fifths', 5)} + d - {_BEFORE_1970 + 1}"
)
"""The days from 1970 to `y`, `m`, `d`, after a step `_FROM_MARCH`. Its months have 153 fifths of a day."""


def read_date(text: str, spelling: str, unit: str) -> str:
    """The count of units that a text in lower case spells, or NULL."""
    steps, spelling = Steps(_text=text), spelling or dates.ISO[unit]
    if unit == "clock":
        steps.let(clock=f"{_time(steps, '_text', spelling)} + {dates.offset_of(spelling)}")
        return steps.result(rounded(f"(clock - {DAY} * {floored('clock', DAY)})", 6))
    _year_month_day(steps, spelling, unit)
    leap = "CASE WHEN m = 2 AND y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0) THEN 1 ELSE 0 END"
    steps.let(is_day=f"y > 0 AND d BETWEEN 1 AND {cases('m', enumerate(_DAYS, 1))} + {leap}", **_FROM_MARCH)
    if unit == "second":
        clock = _time(steps, "from_hours", spelling)
        time = f"CASE WHEN from_hours = '' THEN {-dates.offset_of(spelling)} ELSE {clock} END"
        return steps.result(f"CASE WHEN is_day THEN {rounded(f'({DAY} * ({_DAY_COUNT}) + {time})', 6)} END")
    midnight = "is_day AND LTRIM(from_hours, ' -+tz0:.') = ''"
    if unit == "day":
        return steps.result(f"CASE WHEN {midnight} THEN {_DAY_COUNT} END")
    return steps.result(f"CASE WHEN {midnight} AND d = 1 THEN 12 * (y - 1970) + m - 1 END")


def _fields(steps: Steps, text: str, gaps: dict[str, str], rest: str) -> None:
    """Name each run of digits, and skip the gap after it. What is left is named `rest`."""
    names = [*(f"from_{name}" for name in list(gaps)[1:]), rest]
    for (name, gap), onward in zip(gaps.items(), names, strict=True):
        after = f"LTRIM({text}, '{DIGITS}{'.,' * (name == 'secs')}')"
        run = f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH({after}))"
        steps.let(**{name: run, onward: f"LTRIM({after}, '{gap}')" if gap else after})
        text = onward


def _whole(field: str, lengths: str = "1, 2") -> str:
    return whole(f"CASE WHEN LENGTH({field}) IN ({lengths}) THEN {field} END")


def _seconds() -> str:
    """The field `secs`, which may have a fraction. It is 0 if it is empty, and NULL if it is no number."""
    pointed = "REPLACE(secs, ',', '.')"
    return real(f"CASE WHEN {pointed} NOT LIKE '.%' AND {pointed} NOT LIKE '%.%.%' THEN '0' || {pointed} END")


def _year_month_day(steps: Steps, spelling: str, unit: str) -> None:
    """Name `y`, `m`, `d` and the rest, `from_hours`. The order is the column's, or else ISO's."""
    text, gap = "_text", " -/.,_"
    fields = re.findall("%[-^1-9]?([YymbBdHMS])", spelling)
    if re.search("%[Ymd]%[Ymd]", spelling):
        steps.let(packed="REPLACE(REPLACE(REPLACE(_text, 't', ''), ' ', ''), '_', '')")
        pieces, at = [], 1
        for field, mark in zip(fields, ("-", "-", " ", ":", ":", ""), strict=False):
            pieces.append(f"SUBSTR(packed, {at}, {(width := 4 if field == 'Y' else 2)}) || '{mark}' || ")
            at += width
        text = f"CASE WHEN _text LIKE '____-%' THEN _text ELSE {''.join(pieces)}SUBSTR(packed, {at}) END"
    elif {"b", "B"} & set(fields):
        months = enumerate(_MONTHS, 1)
        named = (f" WHEN _text LIKE '%{name}%' THEN REPLACE(_text, '{name}', ' {m} ')" for m, name in months)
        gap += _LETTERS
        text = f"LTRIM(CASE{''.join(named)} ELSE _text END, '{gap}')"
    if text != "_text":
        steps.let(from_f1=text)
    _fields(
        steps, "_text" if text == "_text" else "from_f1", {"f1": gap, "f2": gap, "f3": " ,_at"}, "from_hours"
    )
    order = [field.lower().replace("b", "m") for field in fields if field in "YymbBd"]
    own, picks = dict(zip(order, ("f1", "f2", "f3"), strict=False)), {}
    for role, iso in zip("ymd", ("f1", "f2", "f3"), strict=True):
        either = f"CASE WHEN LENGTH(f1) = 4 THEN {iso} ELSE {own.get(role, 'NULL')} END"
        picks[role] = _whole(iso if own.get(role) == iso else either, "2, 4" if role == "y" else "1, 2")
    if "y" in fields:
        picks["y"] += f" + CASE WHEN {picks['y']} < 69 THEN 2000 WHEN {picks['y']} < 100 THEN 1900 ELSE 0 END"
    if unit == "month":
        picks["d"] = f"COALESCE({picks['d']}, 1)"
    steps.let(**picks)


def _time(steps: Steps, text: str, spelling: str) -> str:
    """The seconds from midnight in UTC. A leap second is read as the second before it."""
    _fields(steps, text, {"hours": ":", "mins": ":", "secs": ""}, "rest")
    steps.let(
        hh=_whole("hours"),
        mm=_whole("mins", "2"),
        ss=_seconds(),
        zone="TRIM(REPLACE(REPLACE(rest, 'am', ''), 'pm', ''))",
        shift=f"CASE WHEN rest <> '' THEN REPLACE(LTRIM(rest, ' {_LETTERS}'), ':', '') END",
    )
    hour = "CASE WHEN rest LIKE '%pm%' THEN hh % 12 + 12 WHEN rest LIKE '%am%' THEN hh % 12 ELSE hh END"
    seconds = f"3600 * {hour} + 60 * mm + CASE WHEN ss < 60 THEN ss ELSE ss - 1 END"
    return f"CASE WHEN hh < 24 AND mm < 60 AND ss < 61 THEN {seconds} - {_offset(spelling)} END"


def _offset(spelling: str) -> str:
    """The seconds by which the `zone` is ahead of UTC. IST and the like count only in their own column."""
    own = dates.zone_of(spelling)
    zones = ({own: 0} if own.isalpha() else {}) | dates.ZONES
    named = cases("zone", ((name.lower(), offset) for name, offset in zones.items()))
    hours, minutes = real("SUBSTR(shift, 1, 3)"), real("SUBSTR(shift, 1, 1) || SUBSTR(shift || '00', 4, 2)")
    signed = f"RTRIM(shift, '{DIGITS}') IN ('+', '-') AND LENGTH(shift) IN (3, 5)"
    return (
        f"CASE WHEN zone = '' THEN {dates.offset_of(spelling)}"
        f" WHEN {signed} THEN 3600 * {hours} + 60 * {minutes} ELSE {named} END"
    )


def read_interval(text: str) -> str:
    """The seconds of a text such as `-1 days +02:03:04.5`, or NULL. An INTERVAL is cast to such a text."""
    steps = Steps(_text=text)
    days = (
        "CASE WHEN _text LIKE '%day%' THEN LTRIM(_text, '-') WHEN _text LIKE '%:%' THEN 'days ' || _text END"
    )
    steps.let(from_days=days)
    _fields(steps, "from_days", {"days": " days+-", "hours": ":", "mins": ":", "secs": ""}, "rest")
    days, hours, minutes = (real(f"'0' || {field}") for field in ("days", "hours", "mins"))
    day_sign = "CASE WHEN _text LIKE '-%' THEN -1 ELSE 1 END"
    time_sign = "CASE WHEN from_days LIKE '% -%' THEN -1 ELSE 1 END"
    seconds = (
        f"({day_sign} * {DAY} * {days} + {time_sign} * (3600 * {hours} + 60 * {minutes} + {_seconds()}))"
    )
    return steps.result(f"CASE WHEN rest = '' THEN {rounded(seconds, 6)} END")


def date_part(part: str, cell: str, unit: str, zone: str) -> str:
    """Of a count of units from 1970, so it does not depend on the connection's zone."""
    steps, moment = Steps(_moment=cell), "_moment"
    if zone:
        changes, last = zone_changes(zone)
        offsets = "".join(f" WHEN _moment < {until} THEN {offset}" for until, offset in changes)
        steps.let(local_moment=f"_moment + {f'CASE{offsets} ELSE {last} END' if changes else last}")
        moment = "local_moment"
    if part in ("hour", "minute"):
        size, count = (3600, 24) if part == "hour" else (60, 60)
        counted = "0 * _moment" if unit in ("day", "month") else floored(moment, size)
        return steps.result(f"({whole(counted)} % {count} + {count}) % {count}")
    if unit == "month":
        steps.let(y=f"1970 + {floored('_moment', 12)}", m=f"({whole('_moment')} % 12 + 12) % 12 + 1", d="1")
        steps.let(**_FROM_MARCH)
        steps.let(days=_DAY_COUNT)
    else:
        steps.let(days=whole(moment) if unit == "day" else floored(moment, DAY))
    if part in ("date", "weekday"):
        return steps.result("days" if part == "date" else "(days % 7 + 10) % 7 + 1")
    # Neri and Schneider's algorithm, "Euclidean affine functions and their application to calendars".
    steps.let(n1=f"4 * (days + {_BEFORE_1970}) + 3")
    steps.let(n2=f"4 * {quotient('(n1 % 146097)', 4)} + 3")
    steps.let(n3=f"5 * {quotient('(n2 % 1461)', 4)} + 461")
    parts = {
        "year": f"100 * {quotient('n1', 146_097)} + {quotient('n2', 1461)} + {quotient('n3', 13 * 153)}",
        "month": f"({quotient('n3', 153)} - 1) % 12 + 1",
        "day": f"{quotient('(n3 % 153)', 5)} + 1",
    }
    return steps.result(parts[part])
