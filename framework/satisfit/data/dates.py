"""Dates, times and timestamps as numbers, and back.

A column's spelling is kept as a `strftime` pattern, with `%-d` for a field that is not padded, `%^b` for
capitals, `%P` for am and pm, `%o` for the `th` of `4th`, and `%3f` for milliseconds. A zone is literal text
at its end. Numbers count from 1970 in UTC, and are written in that zone. Names are English.
"""

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Floats, Ints

DAY = 86_400
ORDERS = ("dmy", "mdy", "ymd")
"""How three numbers make a date, where the first is not a year of four digits."""
ISO = {"month": "%Y-%m", "day": "%Y-%m-%d", "second": "%Y-%m-%d %H:%M:%S", "clock": "%H:%M:%S"}
"""The units, and the spelling of each by default."""
ZONES = {
    name: int(3600 * hours)
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT", -4: "EDT",
        0: "Z UT UTC GMT WET", 1: "CET WEST BST", 2: "EET CEST SAST", 3: "EEST MSK", 8: "AWST HKT SGT",
        9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
"""The seconds by which each is ahead of UTC. CST and the like are North America's, and BST is Britain's."""

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_LIMITS = ((datetime.min - _EPOCH) // _MICROSECOND, (datetime.max - _EPOCH) // _MICROSECOND)
_MONTHS = re.findall(
    r"\w+", "January February March April May June July August September October November December"
)
_WEEKDAYS = re.findall(r"\w+", "Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
_WORDS = (
    {name.lower(): (0, "%A") for name in _WEEKDAYS}
    | {name.lower(): (month, "%B") for month, name in enumerate(_MONTHS, 1)}
    | {name[:3].lower(): (0, "%a") for name in _WEEKDAYS}
    | {name[:3].lower(): (month, "%b") for month, name in enumerate(_MONTHS, 1)}
    | dict.fromkeys(("st", "nd", "rd", "th"), (0, "%o"))
    | {"sept": (9, "%b"), "t": (0, "T"), "at": (0, "at")}
)
_COMPACT = re.compile(r"(\d{4})(0[1-9]|1[0-2])(\d\d)([Tt _]?)|(\d\d)(\d\d)(\d{4})()", re.ASCII)
_NUMERIC = re.compile(
    r"(\d{4}([-/. ])\d\d?\2\d\d?|\d\d?([-/. ])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d|\d\d([-.])\d\d\4\d\d)(\D.*)?"
    r"|\d{4}[-/]\d\d|\d\d[-/]\d{4}",
    re.ASCII,
)
_CLOCK = re.compile(
    r"(\d\d?)(:?)([0-5]\d)(?:\2([0-5]\d|60)(?:([.,])(\d+))?)?(\s?[AP]M|\s?[ap]m)?"
    r"(\s?(?:[Zz]|UT|utc|gmt|[A-Z]{3,4})?(?:[+-]\d\d(?::?\d\d)?)?)"
)
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")
_ZONE = re.compile(
    r"(?:\d:\d\d(?:[.,]\d+)?|\d{6}|%[MSpP]|%\df)(?:\s?[AP]M|\s?[ap]m)?\s?"
    r"((?:[Zz]|UT|utc|gmt|[A-Z]{3,4})?(?:[+-]\d\d(?::?\d\d)?)?)$"
)
_FIELD = re.compile(r"%([-^1-9]?)(.)")
_NONE = (math.nan, "")


@lru_cache(maxsize=1 << 16)
def _day(text: str, order: str) -> tuple[float, str]:
    """The seconds at its midnight, and its pattern."""
    if compact := _COMPACT.fullmatch(text):
        tokens = [token for token in compact.groups() if token]
    else:
        tokens = re.findall(r"[0-9]+|[A-Za-z]+|.", text)
    places = [at for at, token in enumerate(tokens) if token[0] in "0123456789"]
    fields, pattern = {"d": 1}, list(tokens)
    for at, token in enumerate(tokens):
        if token.lower() in _WORDS:
            month, name = _WORDS[token.lower()]
            pattern[at] = token if "%" not in name else name.replace("%", "%^") if token.isupper() else name
            fields |= {"m": month} if month else {}
        elif at not in places and token not in "-/.,_ ":
            return _NONE
    if not places or not (compact or "m" in fields or _NUMERIC.fullmatch(text)):
        return _NONE
    roles = "ymd" if len(tokens[places[0]]) == 4 else "dmy" if "m" in fields else order
    roles = roles.replace("m", "") if "m" in fields else roles
    roles = roles.replace("d", "") if len(places) < len(roles) else roles
    if len(roles) != len(places):
        return _NONE
    for at, role in zip(places, roles, strict=True):
        size = len(tokens[at])
        if size not in ((1, 2) if role != "y" else (2, 4) if "d" in roles else (4,)):
            return _NONE
        fields[role], pattern[at] = int(tokens[at]), "%Y" if size == 4 else f"%{'-' * (size == 1)}{role}"
    if "%y" in pattern:
        fields["y"] += 2000 if fields["y"] < 69 else 1900
    try:
        return (datetime(fields["y"], fields["m"], fields["d"]) - _EPOCH).total_seconds(), "".join(pattern)
    except ValueError:
        return _NONE


@lru_cache(maxsize=1 << 17)
def _clock(text: str, offset: int) -> float:
    """The seconds from midnight in UTC, in the text's own zone or else at `offset`.

    A leap second is read as the second before it, which keeps its day.
    """
    if not (match := _CLOCK.fullmatch(text)):
        return math.nan
    hours, _, minutes, seconds, _, fraction, half, zone = match.groups("")
    hour = int(hours)
    if hour > (12 if half else 23):
        return math.nan
    hour = hour % 12 + 12 * ("p" in half.lower()) if half else hour
    whole = 3600 * hour + 60 * int(minutes) + min(int(seconds or 0), 59) - _offset(zone, offset)
    return whole + float(f"0.{fraction[:6]}")


def _clock_pattern(text: str) -> str:
    if not (match := _CLOCK.fullmatch(text)):
        return ""
    hours, colon, _, seconds, mark, fraction, half, zone = match.groups("")
    pattern = f"%{'-' * (len(hours) == 1)}{'I' if half else 'H'}{colon}%M"
    pattern += f"{colon}%S" * bool(seconds) + f"{mark}%{min(len(fraction), 9)}f" * bool(fraction)
    return pattern + (half and half[:-2] + ("%p" if half.isupper() else "%P")) + zone


def _offset(zone: str, otherwise: int = 0) -> int:
    if match := _OFFSET.search(zone):
        return int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))
    return ZONES.get(zone.strip().upper(), otherwise)


def zone_of(text: str) -> str:
    """The zone at the end of a cell or a spelling, as it is written."""
    match = _ZONE.search(text)
    return match[1] if match else ""


def is_known(zone: str) -> bool:
    """Whether it says how far from UTC it is. IST, for one, could be India's, Ireland's or Israel's."""
    return zone.upper() in ZONES or bool(_OFFSET.search(zone))


def _cut(text: str) -> int:
    """Where the time of day starts."""
    colon = text.find(":")
    if colon > 0:
        return colon - 2 if colon > 1 and text[colon - 2].isdigit() else colon - 1
    if len(text) >= 14 and text[:8].isdigit():
        return 8 if text[8].isdigit() else 9
    return len(text)


def day_and_time(text: str, order: str, offset: int = 0) -> tuple[float, float]:
    """The seconds at its midnight, and from then on in UTC. The `.py` export copies its source."""
    cut = _cut(text)
    return _day(text[:cut], order)[0], _clock(text[cut:], offset) if text[cut:] else -offset


def seconds_of(texts: Sequence[str], order: str, offset: int = 0) -> Floats:
    """Each text's seconds, or NaN. A text without a zone is `offset` seconds ahead of UTC.

    Under the order `clock`, the texts are times of day, and the seconds are from midnight at that offset.
    """
    if order == "clock":
        seconds = np.array([_clock(text, offset) if ":" in text else math.nan for text in texts], float)
        return np.round((seconds + offset) % DAY, 6)
    if len(texts) > 1000 and not offset and (quick := _iso_seconds(texts)) is not None:
        return quick
    pairs = chain.from_iterable(day_and_time(text, order, offset) for text in texts)
    days, clocks = np.fromiter(pairs, float).reshape(-1, 2).T
    whole, fraction = np.divmod(clocks, 1)
    return with_fraction(days + whole, fraction)


def _iso_seconds(texts: Sequence[str]) -> Floats | None:
    """numpy reads ISO timestamps ten times faster, but warns of zones."""
    if set(map(len, texts)) <= {0, 19, 20, 23, 24, 26, 27} and all(text[4:5] in "-" for text in texts):
        with suppress(ValueError, Warning), warnings.catch_warnings(action="error"):
            return seconds_at(np.array([text.removesuffix("Z") for text in texts], "M8[us]"))
    return None


def seconds_at(at: NDArray[np.datetime64]) -> Floats:
    """The seconds of moments, and NaN for NaT."""
    if np.datetime_data(at.dtype)[0] in ("D", "s"):
        return np.where(np.isnat(at), np.nan, at.astype("M8[s]", copy=False).view(np.int64))
    whole, micro = np.divmod(at.astype("M8[us]").view(np.int64), 10**6)
    return np.where(np.isnat(at), np.nan, with_fraction(whole.astype(float), micro / 1e6))


def with_fraction(whole: Floats, fraction: Floats) -> Floats:
    """Their sum, to a microsecond. In far years floats are coarser, and it must not reach the next second."""
    total = np.where(fraction > 0, np.round(whole + fraction, 6), whole)
    return np.minimum(total, np.nextafter(whole + 1, -np.inf))


def microseconds(seconds: Floats) -> Ints:
    """The inverse of `with_fraction`, within the calendar. Digits that a float cannot hold are left out."""
    whole, fraction = np.divmod(np.clip(seconds, _LIMITS[0] / 1e6, _LIMITS[1] / 1e6), 1)
    grain = 10 ** np.ceil(np.log10(np.maximum(1e6 * np.spacing(np.abs(whole)), 1)))
    micro = np.minimum(np.round(fraction * 1e6 / grain) * grain, 1e6 - (grain > 1))
    return np.clip(whole.astype(np.int64) * 10**6 + micro.astype(np.int64), *_LIMITS)


def spelling_of(texts: Sequence[str], order: str) -> str:
    """The fullest pattern among these texts, and of those the commonest."""
    patterns = [_day(text[: _cut(text)], order)[1] + _clock_pattern(text[_cut(text) :]) for text in texts]
    counts = Counter(pattern.replace("%-", "%") for pattern in patterns)
    best = max(sorted(counts), key=lambda p: (p.count("%"), re.findall(r"%(\d)f", p), counts[p]))
    for field in set(re.findall(r"%-(.)", "".join(patterns))):
        best = best.replace(f"%{field}", f"%-{field}")
    return best


def order_of(spelling: str) -> str:
    """The order under which a column's own texts are read. It is empty if the spelling does not show it."""
    fields = "".join(field for _, field in _FIELD.findall(spelling) if field in "dmyYbB")
    return "clock" if not fields else fields.lower() if fields in (*ORDERS, "dmY", "mdY") else ""


def has_zone(spelling: str) -> bool:
    return is_known(zone_of(spelling))


def offset_of(spelling: str) -> int:
    """The seconds by which its zone is ahead of UTC."""
    return _offset(zone_of(spelling))


def in_unit(seconds: Floats, unit: str) -> Floats:
    """Seconds as a count of the unit. NaN where they are not the start of a day or of a month."""
    if unit not in ("day", "month"):
        return seconds
    days = np.where(seconds % DAY == 0, seconds // DAY, np.nan)
    if unit == "day":
        return days
    months = np.nan_to_num(days).astype(np.int64).astype("M8[D]").astype("M8[M]")
    return np.where(months.astype("M8[D]").astype(np.int64) == days, months.astype(np.int64), np.nan)


def moments(values: Floats, unit: str, offset: int = 0) -> NDArray[np.datetime64]:
    """The numbers' dates and times, held within the calendar, or within the day for a clock."""
    if unit == "month":
        return np.clip(values, -12 * 1969, 12 * 8030 - 1).astype(np.int64).astype("M8[M]").astype("M8[us]")
    if unit == "clock":
        values, offset = np.where(values < DAY, np.maximum(values, 0), DAY - 1), 0
    return microseconds(values * (DAY if unit == "day" else 1) + offset).astype("M8[us]")


def spelt(values: Floats, spelling: str, unit: str) -> list[str]:
    """The cells of these numbers. `strftime` itself is slow, and depends on the platform and the locale."""
    spelling = spelling or ISO[unit]
    at = moments(values, unit, offset_of(spelling))
    days, months = at.astype("M8[D]"), at.astype("M8[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    day, weekday = (days - months).astype(np.int64) + 1, (days.astype(np.int64) + 3) % 7
    second, micro = np.divmod((at - days).astype(np.int64), 10**6)
    hour = second // 3600
    fields: dict[str, tuple[Ints, Callable[[int], str]]] = {
        "B": (month, _MONTHS.__getitem__),
        "b": (month, lambda place: _MONTHS[place][:3]),
        "A": (weekday, _WEEKDAYS.__getitem__),
        "a": (weekday, lambda place: _WEEKDAYS[place][:3]),
        "o": (day, lambda n: {1: "st", 2: "nd", 3: "rd"}.get(n % 20 if n < 30 else n % 10, "th")),
        "p": (hour // 12, ("AM", "PM").__getitem__),
        "P": (hour // 12, ("am", "pm").__getitem__),
        "Y": (years + 1970, "{:04}".format),
        "y": ((years + 1970) % 100, "{:02}".format),
        "m": (month + 1, "{:02}".format),
        "d": (day, "{:02}".format),
        "H": (hour, "{:02}".format),
        "I": ((hour - 1) % 12 + 1, "{:02}".format),
        "M": (second // 60 % 60, "{:02}".format),
        "S": (second % 60, "{:02}".format),
        "f": (micro, "{:06}000".format),
    }

    # Each piece is a block of bytes, one line for each value. NUL pads the shorter names, and then goes.
    blocks = []
    for place, piece in enumerate(re.split(r"(%[-^1-9]?.)", f"{spelling}\n")):
        if place % 2:
            numbers, write = fields[piece[-1]]
            used = np.flatnonzero(np.bincount(numbers)) if len(numbers) > 1 else numbers
            texts = np.array([_flagged(write(number), piece[1:-1]) for number in used.tolist()], "S")
            block = texts[np.searchsorted(used, numbers)]
        else:
            block = np.full(len(at), piece.encode())
        blocks.append(block.view(np.uint8).reshape(len(at), block.itemsize))
    return np.hstack(blocks).tobytes().replace(b"\0", b"").decode().split("\n")[:-1]


def _flagged(text: str, flag: str) -> str:
    return str(int(text)) if flag == "-" else text.upper() if flag == "^" else text[: int(flag or 99)]


def read(text: str, spelling: str, unit: str) -> float:
    """The number of a text in this spelling, or in any that cannot be mistaken. Else NaN."""
    spelling = spelling or ISO[unit]
    orders = [order_of(spelling)] if order_of(spelling) else ORDERS[:2]
    found = {float(seconds_of([text], order, offset_of(spelling))[0]) for order in orders}
    seconds = [value for value in found if not math.isnan(value)]
    return float(in_unit(np.array(seconds), unit)[0]) if len(seconds) == 1 else math.nan
