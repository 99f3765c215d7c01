"""Columns of labels: categories, unless they tell the rows or the people apart."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.base.errors import TooHardError
from satisfit.base.text import as_argument, show, visible
from satisfit.data.schema import MOST_BITS, Column
from satisfit.tables.limits import MAX_LEVELS
from satisfit.tables.sheet import MOSTLY, NEARLY_ALL, Cells, Sheet
from satisfit.tables.spelling import boolean_pair, folded

MIN_ROWS = 12
"""In fewer rows, values that all differ are no sign of anything."""
FEW_LABELS = 20
"""So many values that recur are categories, whatever the column is called."""
MANY_IDS, ROWS_PER_ID = 64, 20
"""Codes that recur can be the ids of orders or cases only if there are more, each with fewer rows."""
_ROWS_PER_PERSON = 10
"""Words that so few rows share may be people's names, and give a rule too little evidence anyway."""
_SENTENCE_WORDS, _ROWS_PER_STOCK_SENTENCE = 6, 50
"""Sentences are free text, unless they recur so often that they come from a list, as a process's steps do."""
_LONE, _PHRASE_WORDS = 0.75, 4
"""Labels are text if this share occur once, or if most do and have so many words. Lower, publishers are."""
_OF_THE_ROWS, _LONE_ROWS = 0.3, 0.25
"""Labels identify at this share of the rows, or of lone rows in a long list. At 0.25, sizes of tyres do."""
_RISING_SPAN = 10
"""Rising numbers are serial if they use one in so many of their range. At 20, sorted temperatures are."""
_SPARED, _PER_REPEAT = 12, 4
"""Numbers are ids if chance would have repeated so many, and so many more for each that does repeat."""

KEY_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|idx|index|#|no\.?|nr\.?|key|row([\W_]?(id|no|num|number))?"
    r"|serial([\W_]?(no|number))?|unnamed: \d+|__index_level_\d+__)|.*[a-z](Id|ID)"
)
_TEXT_NAME = re.compile(r"(?i)name|notes?|comments?")


def identifies(sheet: Sheet, name: str, cells: Cells) -> bool:
    """Whether labels are keys, names or free text: too few rows share each for a rule to speak of it."""
    counts = cells.counts(sheet.weights)[~cells.empty]
    values, rows = len(counts), counts.sum()
    if values > MAX_LEVELS or is_named_so(name, counts):
        return True
    lone = np.count_nonzero(counts < 2)
    words = np.median([text.count(" ") + 1 for text in cells.sample or [""]])
    if values <= FEW_LABELS:
        phrases = words >= _PHRASE_WORDS and lone > max(2, values / 2)
        return bool(phrases or values >= max(MIN_ROWS, _LONE * rows))
    personal = _ROWS_PER_PERSON * values >= rows and values >= _OF_THE_ROWS * sheet.distinct_rows
    if values > MOST_BITS:
        personal = lone > _LONE_ROWS * rows or (personal and not holds_codes(cells))
    sentences = words >= _SENTENCE_WORDS and rows < _ROWS_PER_STOCK_SENTENCE * values
    return bool(personal or lone > _LONE * values or sentences)


def is_named_so(name: str, counts: Floats) -> bool:
    """Whether the column's name says that it identifies, and its values bear that out."""
    values, rows = len(counts), counts.sum()
    distinct = values >= 3 and (values == rows or values > max(MIN_ROWS, rows / 2))
    if KEY_NAME.fullmatch(name):
        return bool(distinct or values > max(MANY_IDS, rows / ROWS_PER_ID))
    return bool(_TEXT_NAME.fullmatch(name) and (distinct or values > FEW_LABELS))


def holds_codes(cells: Cells) -> bool:
    """Whether the values are codes such as `A-17`, `ALFKI` or `SW1A 1AA`, and not words."""

    def is_code(text: str) -> bool:
        digits = sum(map(str.isdigit, text))
        if " " not in text:
            return len(text) <= 128 and (digits > 0 or (text.isupper() and len(text) < 13))
        wordless = 2 * digits >= len(text) or not re.search(r"[^\W\d]{4}", text)
        return digits > 0 and wordless and text.count(" ") < _SENTENCE_WORDS

    return sum(map(is_code, cells.sample)) >= MOSTLY * max(1, len(cells.sample))


def holds_digits(cells: Cells) -> bool:
    return holds_codes(cells) and 2 * sum(not text.isalpha() for text in cells.sample) > len(cells.sample)


def numbers_the_rows(cells: Cells, numbers: Floats) -> bool:
    """Whether whole numbers are serial numbers, and not measurements that happen to differ."""
    column, numbers = numbers[cells.index], numbers[~np.isnan(numbers)]
    column = column[~np.isnan(column)]
    rows, distinct = len(column), len(numbers)
    if rows < MIN_ROWS or distinct < NEARLY_ALL * len(cells.index) or numbers.min() < 0:
        return False
    # Measurements in so narrow a range would collide about rows² / (2 span) times.
    span = np.ptp(numbers) + 1
    rising = span <= _RISING_SPAN * rows and (np.diff(column) > 0).all()
    spared = rows**2 / (2 * span) > _SPARED + _PER_REPEAT * (rows - distinct)
    return bool(rising or spared or distinct >= MOSTLY * span)


def category_column(sheet: Sheet, name: str, cells: Cells, verbatim: bool = False) -> Column:
    """Unless `verbatim`, `Red` and `red` are one level where that is plain."""
    if len(cells.values) > MAX_LEVELS:
        raise TooHardError(
            f"{sheet.source}: column {show(name)} has {len(cells.values):,} different values, and the limit "
            f"is {MAX_LEVELS:,}. Group them, or add --drop {as_argument(name)}."
        )
    # Numbers come first, by size. 50 and 50.0 are one level, but the versions 1.1 and 1.10 are two.
    levels: dict[object, str] = {}
    numbers = np.nan_to_num(cells.numbers, nan=np.inf).tolist()
    plain = not np.isnan(cells.numbers).any() and all(n % 1 == 0 and abs(n) < 2**53 for n in numbers)
    for value, look, _, text in sorted(
        (value, visible(text), text != visible(text), text)
        for value, text in zip(numbers, cells.texts, strict=True)
    ):
        levels.setdefault(value if plain else look, text)
    column = Column(name, "categorical", tuple(levels.values()), cells.dtype)
    if verbatim:
        return column
    counts = dict(zip(cells.texts, cells.counts(sheet.weights).tolist(), strict=True))
    alike = defaultdict(list)
    for level in sorted(column.levels, key=lambda level: (counts[level], level), reverse=True):
        alike[folded(level)].append(level)
    groups = [group for group in alike.values() if len(group) > 1]
    if not groups or not (boolean_pair(filter(None, cells.texts)) or _case_means_nothing(groups, counts)):
        return column
    kept = {group[0] for group in alike.values()}
    return replace(column, levels=tuple(level for level in column.levels if level in kept), caseless=True)


def _case_means_nothing(groups: list[list[str]], counts: dict[str, float]) -> bool:
    """Codes such as AA and Aa, or mW and MW, differ by case on purpose, but for a lone slip."""

    def slip(group: list[str]) -> bool:
        return counts[group[1]] < 2 and counts[group[0]] >= 10

    def usual(text: str) -> bool:
        return text in (text.lower(), text.upper(), text.title(), text.capitalize())

    words = any(sum(map(str.isalpha, group[0])) > 2 and all(map(usual, group[1:])) for group in groups)
    words &= all(sum(not usual(text) for text in group) < 2 for group in groups)
    return words or all(map(slip, groups))
