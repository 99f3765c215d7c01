"""Dates, times and durations in SQL, by arithmetic alone: the databases share no function for them."""

from satisfit.conditions.calendar import DAY, zone_changes
from satisfit.exports.cells import Reading
from satisfit.exports.sql.text import Steps, cases, floored, quotient, real, whole

DIGITS = "'0123456789'"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_BEFORE_1970 = 719_468
"""The days from 1 March of the year 0, so that a leap day ends its year."""


def read_date(text: str, reading: Reading) -> str:
    """The count of units that a text in lower case spells, or NULL."""
    steps, text = Steps(_text=text), "_text"
    if reading.unit == "clock":
        steps.let(clock=f"{_time(steps, text, required=True)} - {_offset(reading)} + {reading.offset}")
        return steps.result(f"ROUND((clock - {DAY} * {floored('clock', DAY)}) * 1e6) / 1e6")
    if reading.widths:
        packed, pieces, at = f"REPLACE(REPLACE(REPLACE({text}, 't', ''), ' ', ''), '_', '')", [], 1
        for width, gap in zip(reading.widths, ("-", "-", " ", ":", ":", ""), strict=False):
            pieces.append(f"SUBSTR({packed}, {at}, {width}) || '{gap}'")
            at += width
        spread = f"{' || '.join(pieces)} || SUBSTR({packed}, {at})"
        steps.let(spread=f"CASE WHEN {text} LIKE '____-%' THEN {text} ELSE {spread} END")
        text = "spread"
    if reading.named_months:
        named = "".join(
            f" WHEN {text} LIKE '%{name}%' THEN REPLACE({text}, '{name}', ' {month} ')"
            for month, name in enumerate(_MONTHS, 1)
        )
        steps.let(numbered=f"CASE{named} ELSE {text} END")
        text = "numbered"
    gap = " -/.,_" + _LETTERS * reading.named_months
    rest = _fields(steps, text, {"f1": " -/.,_" + _LETTERS, "f2": gap, "f3": gap})
    _year_month_day(steps, reading)
    leap = "CASE WHEN m = 2 AND y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0) THEN 1 ELSE 0 END"
    steps.let(
        march_year="y - CASE WHEN m <= 2 THEN 1 ELSE 0 END",
        sound=f"y > 0 AND d BETWEEN 1 AND {cases('m', enumerate(_DAYS, 1))} + {leap}",
    )
    leaps = [quotient("march_year", period) for period in (4, 100, 400)]
    days = (
        f"365 * march_year + {leaps[0]} - {leaps[1]} + {leaps[2]}"
        f" + {quotient('(153 * ((m + 9) % 12) + 2)', 5)} + d - {_BEFORE_1970 + 1}"
    )
    if reading.unit == "second":
        seconds = f"{DAY} * ({days}) + {_time(steps, rest, required=False)} - {_offset(reading)}"
        return steps.result(f"CASE WHEN sound THEN ROUND(({seconds}) * 1e6) / 1e6 END")
    midnight = f"sound AND LTRIM({rest}, ' -+tz0:.') = ''"
    if reading.unit == "day":
        return steps.result(f"CASE WHEN {midnight} THEN {days} END")
    return steps.result(f"CASE WHEN {midnight} AND d = 1 THEN 12 * (y - 1970) + m - 1 END")


def _fields(steps: Steps, text: str, gaps: dict[str, str]) -> str:
    """Name the runs of digits, each after its gap, and return the rest. Seconds may have a fraction."""
    for name, gap in gaps.items():
        start = f"LTRIM({text}, '{gap}')"
        rest = f"LTRIM({start}, '0123456789{'.,' * (name == 'secs')}')"
        run = f"NULLIF(SUBSTR({start}, 1, LENGTH({start}) - LENGTH({rest})), '')"
        steps.let(**{name: run, (text := f"after_{name}"): rest})
    return text


def _short(field: str, lengths: str = "1, 2") -> str:
    return whole(f"CASE WHEN LENGTH({field}) IN ({lengths}) THEN {field} END")


def _year_month_day(steps: Steps, reading: Reading) -> None:
    """The fields come in the column's own order, unless the first is a year of four digits."""
    own, picks = dict(zip(reading.order, ("f1", "f2", "f3"), strict=False)), {}
    for role, iso in zip("ymd", ("f1", "f2", "f3"), strict=True):
        either = f"CASE WHEN LENGTH(f1) = 4 THEN {iso} ELSE {own.get(role, 'NULL')} END"
        picks[role] = _short(iso if own.get(role) == iso else either, "2, 4" if role == "y" else "1, 2")
    if reading.short_year:
        picks["y"] += f" + CASE WHEN {picks['y']} < 69 THEN 2000 WHEN {picks['y']} < 100 THEN 1900 ELSE 0 END"
    if reading.unit == "month":
        picks["d"] = f"COALESCE({picks['d']}, 1)"
    steps.let(**picks)


def _seconds(field: str) -> str:
    """Digits that may have a fraction, or NULL."""
    dotted = f"REPLACE(COALESCE({field}, '0'), ',', '.')"
    return real(f"CASE WHEN {dotted} NOT LIKE '%.%.%' AND {dotted} <> '.' THEN {dotted} END")


def _time(steps: Steps, text: str, required: bool) -> str:
    """The seconds from midnight. What follows them is left in `after_secs`, and its offset in `shift`."""
    rest = _fields(steps, text, {"hours": " ,_at", "mins": ":", "secs": ":"})
    hours = _short("hours")
    steps.let(
        hh=f"CASE WHEN {rest} LIKE '%pm%' THEN {hours} % 12 + 12 WHEN {rest} LIKE '%am%' THEN {hours} % 12"
        f" ELSE {hours} END",
        mm=_short("mins"),
        ss=_seconds("secs"),
        shift=f"REPLACE(LTRIM({rest}, ' {_LETTERS}'), ':', '')",
        named=f"REPLACE(REPLACE(TRIM({rest}), 'am ', ''), 'pm ', '')",
    )
    leap = "CASE WHEN ss >= 60 THEN 1 ELSE 0 END"
    absent = "" if required else f" WHEN {text} = '' THEN 0"
    sound = "hh < 24 AND mm < 60 AND ss < 61"
    return f"CASE WHEN {sound} THEN 3600 * hh + 60 * mm + ss - {leap}{absent} END"


def _offset(reading: Reading) -> str:
    """The seconds by which the zone after a time is ahead of UTC."""
    hours, minutes = real("SUBSTR(shift, 1, 3)"), real("SUBSTR(shift, 1, 1) || SUBSTR(shift || '00', 4, 2)")
    zones = cases("named", reading.zones.items())
    signed = "SUBSTR(shift, 1, 1) IN ('+', '-') AND LENGTH(shift) IN (3, 5)"
    signed += f" AND LTRIM(SUBSTR(shift, 2), {DIGITS}) = ''"
    return (
        f"CASE WHEN {signed} THEN 3600 * {hours} + 60 * {minutes}"
        f" WHEN LTRIM(named, 'apm') = '' THEN {reading.offset} ELSE {zones} END"
    )


def read_interval(text: str) -> str:
    """The seconds of a text such as `-1 days +02:03:04.5`, or NULL. An INTERVAL is cast to such a text."""
    steps = Steps(_text=text)
    days = "CASE WHEN _text LIKE '%day%' THEN _text ELSE '0 days ' || _text END"
    steps.let(spelt=f"{days} || CASE WHEN _text LIKE '%:%' THEN '' ELSE ' 0:0' END")
    _fields(steps, "spelt", {"days": "-", "hours": " days+-", "mins": ":", "secs": ":"})
    signs = [f"CASE WHEN spelt LIKE '{start}' THEN -1 ELSE 1 END" for start in ("-%", "% -%")]
    time = f"3600 * {real('hours')} + 60 * {real('mins')} + {_seconds('secs')}"
    seconds = f"{signs[0]} * {DAY} * {real('days')} + {signs[1]} * ({time})"
    return steps.result(f"CASE WHEN after_secs = '' THEN ROUND(({seconds}) * 1e6) / 1e6 END")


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
        steps.let(n=whole("_moment + 12 * 1970 - 2"))
        steps.let(y=quotient("n", 12))
        leaps = [quotient("y", period) for period in (4, 100, 400)]
        days = f"365 * y + {leaps[0]} - {leaps[1]} + {leaps[2]} + {quotient('(153 * (n % 12) + 2)', 5)}"
        steps.let(days=f"{days} - {_BEFORE_1970}")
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
