"""The calendar and the clock, on numbers that count from 1970. NaN stays NaN."""

from datetime import datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable
from satisfit.data.dates import DAY

_FIRST, _LAST = -719_000 * DAY, 2_932_000 * DAY
"""Just inside the years 1 to 9999, which `datetime` holds."""


def date_part(part: str, numbers: Floats, unit: str, zone: str = "") -> Floats:
    """The year, month, day, weekday, hour, minute or date. With a `zone`, as its clocks show it."""
    if unit == "month":
        first = np.nan_to_num(numbers).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]")
        numbers, unit = np.where(np.isnan(numbers), np.nan, first.astype(np.int64)), "day"
    if zone:
        numbers = numbers + offsets(numbers, zone)
    if part in ("hour", "minute"):
        size, count = (3600, 24) if part == "hour" else (60, 60)
        return np.floor(numbers / size) % count * (unit != "day")
    days = numbers if unit == "day" else np.floor(numbers / DAY)
    if part in ("date", "weekday"):
        return days if part == "date" else (days + 3) % 7 + 1
    year, month, day = _civil(days)
    return {"year": year, "month": month, "day": day}[part]


def _civil(days: Floats) -> tuple[Floats, Floats, Floats]:
    """The year, month and day. Where many rows share few days, each day is worked out once."""
    counts = np.nan_to_num(days).astype(np.int64)
    if len(days) and (high := counts.max()) - (low := counts.min()) < len(days) // 4 - 1:
        places, blank = counts - low, 0 * days
        year, month, day = (own[places] + blank for own in _civil(np.arange(low, high + 1.0)))
        return year, month, day
    dates = counts.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    whole = months.astype(np.int64) + 0 * days
    return whole // 12 + 1970, whole % 12 + 1, (dates - months).astype(np.int64) + 1 + 0 * days


def elapsed(unit: str, start: Floats, end: Floats) -> Floats:
    """The whole years or months between two days. In a month too short for it, a day comes on the 1st."""
    first, last = (32 * (12 * year + month) + day for year, month, day in map(_civil, (start, end)))
    return np.floor((last - first) / (32 * 12 if unit == "year" else 32))


def clock_minutes(numbers: Floats) -> Floats:
    """The minutes after midnight of times written as HHMM: 1430 is 870."""
    return numbers - 40 * np.floor(numbers / 100)


@cache
def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SatisfitError(
            f"there is no time zone '{printable(name[:60])}'. Name one such as \"America/New_York\"."
        ) from None


@cache
def zone_changes(zone: str) -> tuple[list[tuple[int, int]], int]:
    """From 1900 to 2100, each moment when the zone's offset changes, with the one before; then the last."""
    days = np.arange(-25_567.0, 47_482.0) * DAY
    daily = offsets(days, zone)
    changing = daily[:-1] != daily[1:]
    low, high, before = days[:-1][changing], days[1:][changing], daily[:-1][changing]
    while (high - low > 1).any():
        middle = (low + high) // 2
        same = offsets(middle, zone) == before
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return list(zip(map(int, high), map(int, before), strict=True)), int(daily[-1])


@lru_cache(maxsize=1 << 14)
def _offset(moment: float, zone: str) -> float:
    """The search for constraints asks about the same days again and again."""
    shift = datetime.fromtimestamp(moment, time_zone(zone)).utcoffset()
    return shift.total_seconds() if shift else 0.0


def offsets(seconds: Floats, zone: str) -> Floats:
    """The seconds by which the zone's clocks are ahead of UTC at each moment."""

    def at(moments: Floats) -> Floats:
        distinct, places = np.unique(moments, return_inverse=True)
        return np.array([_offset(own, zone) for own in distinct.tolist()])[places]

    moments = np.floor(np.clip(np.nan_to_num(seconds), _FIRST, _LAST))
    days, places = np.unique(moments // DAY, return_inverse=True)
    morning, night = at(days * DAY), at(days * DAY + DAY)
    found, changing = morning[places], (morning != night)[places]
    found[changing] = at(moments[changing])
    return found
