"""Columns of amounts and dates. A few numbers become levels, on which rules are counted exactly."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, distinct
from satisfit.base.errors import SatisfitError
from satisfit.base.text import as_argument, show
from satisfit.data import amounts, dates
from satisfit.data.schema import Column, Schema
from satisfit.tables.columns.quantities import (
    MARKS,
    PLAIN,
    STRAYS,
    amounts_in,
    blanks_among,
    in_unknown_zones,
    read_as,
    ways_of,
)
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.spelling import FAILED_NUMBERS, NULL_WORDS

FEW_WHOLE, FEW_FRACTIONS = 10, 3
"""So many numbers are levels, however seldom they recur: a rating, or a dose of 0.5, 1 or 1.5."""
MOST_WHOLE, MOST_FRACTIONS = 64, 32
"""So many are levels if fresh rows are likely to hold one of them: the minutes of an hour, say."""
_UNKNOWN_RATE = 0.01
"""A fresh row with an unknown level is refused, so numbers are levels only if at most this share would be."""
_RARE = 10
"""Beside a value with so few rows, another may be absent by chance."""
_RECURRING = 3
"""Numbers that all have so many rows are levels, as doses are. With fewer, counts of visits would be."""
_ODD = 0.25
"""The share of the values that may be gaps, words or seen once. Higher, capital losses become levels."""
_NOISE, _NOISE_OF_FLOAT32 = 2e-15, 6e-8
"""The relative error of a few sums of doubles, and of rounding to 32 bits."""


def decimals_of(numbers: Floats, dtype: str = "") -> int | None:
    """The digits after the point, if the numbers have few, but for the noise of floating-point sums."""
    top, most = np.abs(numbers).max(initial=0), 1e7 if dtype.lower().endswith("float32") else 1e13
    for digits in range(10):
        if top * 10**digits >= most:
            break
        if all(_near(part, digits).all() for part in (numbers[:: len(numbers) // 50 + 1], numbers)):
            return digits
    return None


def _near(numbers: Floats, digits: int, noise: float = _NOISE) -> Bools:
    return np.abs(np.round(numbers, digits) - numbers) <= noise * np.abs(numbers)


def denoised(numbers: Floats, column: Column) -> Floats:
    """0.30000000000000004 as 0.3, in a column of tenths."""
    with np.errstate(all="ignore"):
        if column.precision is None or ((rounded := np.round(numbers, column.precision)) == numbers).all():
            return numbers
        noise = _NOISE_OF_FLOAT32 if column.dtype.lower().endswith("float32") else _NOISE
        near = _near(numbers, column.precision, noise) & (np.abs(numbers) < 1e13)
        return np.where(near, rounded, numbers)


def _blank(sheet: Sheet, cells: Cells, blank: Bools) -> str:
    """The commonest spelling of a blank."""
    if not isinstance(cells.values, list) or not blank.any():
        return ""
    return max(zip(cells.counts(sheet.weights)[blank], compress(cells.values, blank), strict=True))[1]


def _stray(sheet: Sheet, name: str, cells: Cells, bad: Bools, holds: str, one: str) -> SatisfitError:
    row, text = sheet.first(cells, bad)
    return sheet.error(
        f"column {show(name)} holds {holds}, but {show(text)} is not {one}. Correct the cell or empty it; "
        f"or add --categorical {as_argument(name)} or --drop {as_argument(name)}.",
        row,
    )


def date_column(sheet: Sheet, name: str, cells: Cells, way: str) -> Column:
    seconds = read_as(cells, way)
    blank = blanks_among(cells, seconds)
    if (bad := np.isnan(seconds) & ~blank).any():
        holds, one = ("times", "a time of day") if way == "clock" else ("dates", "a date like the others")
        raise _stray(sheet, name, cells, bad, holds, one)
    spelling = dates.spelling_of(cells.sample, way)
    if (foreign := in_unknown_zones(cells, zone := dates.zone_of(spelling))).any():
        row, text = sheet.first(cells, foreign)
        raise sheet.error(
            f"in column {show(name)}, it is not known how far the zone of {show(text)} is from "
            f"{zone or 'the others'}. Write zones as offsets, such as +05:30.",
            row,
        )
    if way == "clock" and dates.is_known(zone):
        spelling = spelling.removesuffix(zone) + _zone_of_clocks(sheet)
    seconds = seconds[~blank]
    daily = not (seconds % dates.DAY).any() and not dates.offset_of(spelling)
    unit = "clock" if way == "clock" else "second" if not daily else "day" if "d" in spelling else "month"
    decimals = next((digits for digits in range(6) if (np.round(seconds, digits) == seconds).all()), 6)
    column = Column(name, "real" if decimals else "integer", (), cells.dtype, decimals or None, unit=unit)
    return replace(column, blanks=bool(blank.any()), spelling=spelling, blank=_blank(sheet, cells, blank))


def _zone_of_clocks(sheet: Sheet) -> str:
    """Times of day count from one midnight, so that they can be compared: that of their commonest zone."""
    clocks = (cells for cells in sheet.columns if ways_of(cells) == ["clock"])
    zones = Counter(dates.zone_of(text) for cells in clocks for text in cells.sample)
    return max(sorted(filter(dates.is_known, zones)), key=zones.__getitem__, default="Z")


def require_no_stray_words(sheet: Sheet, schema: Schema, declared: Collection[str]) -> None:
    """A few words among a few numbers must not turn them all into labels. `declared` columns are labels."""
    for name, cells in zip(sheet.names, sheet.columns, strict=True):
        column = schema.column(name)
        if column.kind != "categorical" or column.values or name in declared or name in sheet.nominal:
            continue
        if not any(text[:1].isdigit() for text in cells.sample) and not ways_of(cells):
            continue
        numbers, units = amounts_in(cells, next((way for way in ways_of(cells) if way in MARKS), PLAIN))
        counts, words = cells.counts(), np.isnan(numbers) & ~blanks_among(cells, numbers)
        words[list(units)] = [unit != units.get(int(counts.argmax())) for unit in units.values()]
        strays, others = counts[words].sum(), counts[~np.isnan(numbers) & ~words].sum()
        rare = STRAYS * strays <= others or (strays == 1 and others > FEW_WHOLE)
        slips = strays and rare and counts[words].max() <= 2
        codes = any(cells.texts[at].replace(".", "").isdigit() for at in np.flatnonzero(words))
        if slips and not codes and len(cells.values) <= 2 * MOST_WHOLE:
            raise _stray(sheet, name, cells, words, "numbers", "one")


def number_column(sheet: Sheet, name: str, cells: Cells, way: str, forced: bool = False) -> Column | None:
    """A numeric column, or a discrete one with numeric levels. None if the values are labels after all."""
    numbers, units = amounts_in(cells, way)
    known, blank = ~np.isnan(numbers), blanks_among(cells, numbers)
    bad, values = ~known & ~blank, numbers[known]
    whole = bool((values % 1 == 0).all() and np.abs(values).max(initial=0) <= 2**53)
    column = Column(name, "integer" if whole else "real", (), cells.dtype, blanks=bool(blank.any()))
    spelling = amounts.spelling_of(cells.typed or cells.sample, "," if way == "," else ".")
    column = replace(
        column,
        decimals=None if whole else decimals_of(values, cells.dtype),
        spelling="" if cells.holds_numbers and "decimal" not in cells.dtype else spelling,
        blank=_blank(sheet, cells, blank),
    )
    levels = None if forced else _levels(column, cells, numbers, cells.counts(sheet.weights))
    if levels is None and not forced and name in sheet.nominal:
        return None
    if bad.any():
        words = {cells.texts[at].lower() for at in np.flatnonzero(bad)}
        few = len(words) == 1 or len(values) >= max(MOST_FRACTIONS, len(words) / _ODD)
        if forced or words <= FAILED_NUMBERS or (levels is None and few and not any(map(str.isdigit, words))):
            raise _stray(sheet, name, cells, bad, "numbers", "a finite number")
        return None
    # A bare number may lack its currency, but 0.5 beside 12% is in doubt.
    symbol = amounts.symbol(column.spelling)
    money = any(sign in symbol for sign in amounts.CURRENCIES)
    bare = known & (numbers != 0) & bool(units) & (not money)
    bare[list(units)] = [unit != symbol for unit in units.values()]
    if bare.any():
        if forced or (levels is None and (money or symbol == "%")):
            raise _stray(sheet, name, cells, bare, f"amounts in {symbol or 'one unit'}", "one")
        return None
    if levels is None:
        return column
    # Among a few numbers, `none` or `-` is a choice of its own, and the versions 1.1 and 1.10 are two.
    if amounts.are_versions(cells.texts) or (blank != blanks_among(cells, numbers, NULL_WORDS)).any():
        return None
    levels = ("",) * column.blanks + levels
    return replace(column, kind="categorical", levels=levels, decimals=None, blanks=False)


def _levels(column: Column, cells: Cells, numbers: Floats, counts: Floats) -> tuple[str, ...] | None:
    """The levels, by size, if the numbers are few enough.

    After Good and Turing, a fresh row has an unknown value about as often as a row's removal would make its
    own value unknown. Twice that count, plus one, must be within `_UNKNOWN_RATE` of the rows.
    """
    known = np.flatnonzero(~np.isnan(numbers))
    if len(known) > 4 * MOST_WHOLE or not len(known):
        return None
    values, places = np.unique(denoised(numbers[known], column), return_inverse=True)
    total, counts = counts.sum(), np.bincount(places, counts[known]).astype(np.float64)
    spelt: dict[float, str] = {}
    for place, text in sorted(zip(places.tolist(), (cells.texts[at] for at in known), strict=True)):
        spelt.setdefault(values[place], text)
    lone = counts < 2
    if column.kind == "integer" and (gaps := _gaps(values, counts)) is not None:
        spelt |= {value: column.spell(value) for value in gaps}
        lone[1:-1] = False
    few, most = (FEW_WHOLE, MOST_WHOLE) if column.kind == "integer" else (FEW_FRACTIONS, MOST_FRACTIONS)
    likely = (2 * lone.sum() + 1) / _UNKNOWN_RATE <= total or counts.min() >= _RECURRING
    likely &= len(values) <= most and lone.sum() <= _ODD * len(values)
    return tuple(spelt[value] for value in sorted(spelt)) if likely or len(values) <= few else None


def _gaps(values: Floats, counts: Floats) -> list[int] | None:
    """The points that are absent by chance from a short, even lattice; None if the values lie on none."""
    whole = [int(value) for value in values]
    step = math.gcd(*(value - whole[0] for value in whole)) or 1
    points = (whole[-1] - whole[0]) // step + 1
    if points > min(MOST_WHOLE, len(whole) / (1 - _ODD)) or counts.sum() < 2 * len(whole):
        return None
    rare = compress(pairwise(whole), np.minimum(counts[:-1], counts[1:]) <= _RARE)
    return [value for low, high in rare for value in range(low + step, high, step)]


def number_texts(
    column: Column, numbers: Floats, unknown: str = "", quote: Callable[[list[str]], list[str]] = list
) -> NDArray[np.object_]:
    """The cells of a numeric column, as typed."""
    values, index = distinct(numbers if column.unit else denoised(numbers, column))
    known = np.isfinite(values)
    texts = np.where(np.isnan(values), unknown, column.blank).astype(object)
    if column.unit:
        texts[known] = dates.spelt(values[known], column.spelling, column.unit)
    else:
        texts[known] = amounts.spelt(values[known], column.spelling, column.spell)
    return np.array(quote(texts.tolist()), object)[index]
