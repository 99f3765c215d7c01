"""The time zone in which other columns give the hour or the day of a timestamp that is in UTC."""

from collections.abc import Iterator
from itertools import chain
from typing import Any
from zoneinfo import available_timezones

import numpy as np

from satisfit import Column, Floats, SatisfitError
from satisfit.conditions import DatePart, values
from satisfit_plugins.arithmetic.sample import Sample

_ROWS = 500
_CITIES = {
    "America": "New_York Chicago Los_Angeles Denver Phoenix Sao_Paulo Mexico_City Halifax Anchorage Santiago",
    "Europe": "London Berlin Athens Moscow",
    "Asia": "Kolkata Shanghai Tokyo Dubai Bangkok Karachi Dhaka Tehran Jerusalem",
    "Australia": "Sydney Brisbane Adelaide",
    "Africa": "Lagos Johannesburg Cairo",
    "Pacific": "Auckland Honolulu",
}
_COMMON = [f"{region}/{city}" for region, cities in _CITIES.items() for city in cities.split()]
"""Many zones keep the same time, and rows cannot tell them apart. Of those that fit, the first is named."""


def local_zone(stamp: Column, sample: Sample) -> str:
    """Its name, or "" if no column asks for one."""
    head = sample.rows[:_ROWS]

    def misses(part: Any, numbers: Floats, zone: str = "") -> int:
        return int((np.abs(numbers - values(DatePart(part, stamp.name, zone), head)) > 0).sum())

    hours = values(DatePart("hour", stamp.name), head)
    witnesses: list[tuple[str, Floats]] = []
    for column in sample.quantities:
        numbers = sample.values(column)[:_ROWS]
        known = np.isfinite(numbers + hours)
        if column.precision != 0 or column.unit not in ("", "day") or known.sum() < 30:
            continue
        if not column.unit and np.nanmax(numbers) < 24 and np.nanstd(hours) > 1:
            ahead = np.bincount(((numbers - hours)[known] % 24).astype(int), minlength=24)
            if (ahead + np.roll(ahead, 1)).max() > 0.95 * known.sum() > ahead[0]:
                witnesses.append(("hour", numbers))
        if column.unit or np.nanmax(numbers) <= 31:
            part = "date" if column.unit else "day"
            if 0 < misses(part, numbers) < 0.6 * known.sum():
                witnesses.append((part, numbers))
    if not witnesses:
        return ""
    allowed = len(witnesses) * sample.most_exceptions(len(head))
    best, fewest = "", sum(misses(*witness) for witness in witnesses) // 4
    zones = [*_COMMON, *(f"Etc/GMT{hours:+}" for hours in range(-14, 13))]
    # Only an hour can tell the rarer zones apart.
    for zone in chain(zones, _every_zone() if any(part == "hour" for part, _ in witnesses) else ()):
        if (best and fewest <= allowed and zone not in _COMMON) or not fewest:
            break
        try:
            wrong = sum(misses(*witness, zone) for witness in witnesses)
        except SatisfitError:  # This computer's list of zones lacks it.
            continue
        best, fewest = (zone, wrong) if wrong < fewest else (best, fewest)
    return best if fewest <= allowed else ""


def _every_zone() -> Iterator[str]:
    """Listed only when they are needed, as that reads each one's file. Abbreviations name the same zones."""
    yield from sorted(zone for zone in available_timezones() if "/" in zone and not zone[-3:].isupper())
