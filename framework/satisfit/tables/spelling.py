"""What the text of one cell means: a truth value, a number, or a formula that a spreadsheet would run."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from satisfit.base.text import visible
from satisfit.data.amounts import CURRENCIES
from satisfit.data.schema import Column

WORD_PAIRS = (("false", "true"), ("no", "yes"), ("off", "on"), ("f", "t"), ("n", "y"))
BOOLEAN_PAIRS = (("0", "1"), ("-1", "1"), *WORD_PAIRS)
FAILED_NUMBERS = frozenset(
    {sign + word for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")}
    | {"#div/0!", "#n/a", "#name?", "#num!", "#ref!", "#value!"}
)
"""What programs and spreadsheets write, in lower case, where a calculation failed."""
NULL_WORDS = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "\\n", "?"})
"""What stands for a blank among numbers, in lower case."""
BLANK_WORDS = NULL_WORDS | {"none", "nil", "missing", "unknown", ".", "-", "--", "–", "—"}
"""The same among measurements and dates, where a word cannot be one choice of a few."""
UNSAVED = "#UNSAVED!"
"""A workbook's formula whose result is not in the file."""
NO_VALUES = BLANK_WORDS | FAILED_NUMBERS | {""}
"""What holds no value, such as `NULL` and `#REF!`, in lower case. It is no new label in any column."""
UNKNOWN = "?"
"""An unknown cell. Where that is a value, a longer run of question marks is."""

_TRUTH = {word: truth for pair in BOOLEAN_PAIRS for truth, word in enumerate(pair)}
_UNIT = re.compile(r"([+-]?[01])(?:[.,]0+)?(?:e[+-]?0+)?")
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_HARMLESS = re.compile(
    rf"[+-]+|[+-][{CURRENCIES}]?[0-9.,][0-9.,’ \xa0\u202f]*(?:[eE][+-]?[0-9]+)?"
    rf"(?:[%{CURRENCIES}]|°?[a-zA-Z]{{1,4}})?|[+-]-?\w[\w.-]*(?:=[\w.,-]*)?"
)


@lru_cache(maxsize=256)
def boolean_word(text: str) -> str | None:
    """The member of `BOOLEAN_PAIRS` that `text` spells, if any."""
    word = text.lower()
    if unit := _UNIT.fullmatch(word):
        return str(int(unit[1]))
    return word if word in _TRUTH else None


def truth(text: str) -> int | None:
    """1 or 0 for any spelling of a Boolean."""
    return _TRUTH.get(boolean_word(text) or "")


def number(text: str) -> float:
    """The finite number that `text` spells, else NaN. A code with leading zeros, such as 007, is not one."""
    value = float(text) if _NUMBER.fullmatch(text) else math.nan
    return value if math.isfinite(value) else math.nan


def spell(value: float) -> str:
    """The shortest text of a number, and the empty text for NaN."""
    return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")


def _runs(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text.lstrip("'"))


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run, or that `unguard` would shorten."""
    return f"'{text}" if _runs(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and _runs(text) else text


def clean(text: str) -> str:
    """The value of a cell in a delimited file."""
    return unguard(text.strip())


def folded(text: str) -> str:
    """The same for `Red`, `red` and `red.`."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".") if any(map(str.isalnum, text)) else text


def all_numbers(texts: Iterable[str]) -> bool:
    return not any(math.isnan(number(text)) for text in texts)


def boolean_pair(texts: Iterable[str]) -> tuple[str, str] | None:
    """The first of `BOOLEAN_PAIRS` that covers all these texts, if there are any."""
    words = set()
    for text in texts:
        words.add(boolean_word(text))
        if None in words:
            return None
    return next((pair for pair in BOOLEAN_PAIRS if words and words <= set(pair)), None)


def find_levels(
    texts: Sequence[str], levels: Sequence[str], boolean: bool, typed: bool = False
) -> list[int | None]:
    """The level that each text means: the same text, else the same truth value or the same number.

    The version 3.10 is not 3.1, unless the texts stand for `typed` numbers, which have no spelling.
    """
    exact = {level: code for code, level in enumerate(levels)}
    codes = [exact.get(text) for text in texts]
    if None not in codes:
        return codes
    if boolean:
        return [truth(text) if code is None else code for text, code in zip(texts, codes, strict=True)]
    by_meaning: dict[float | str, int | None] = {}
    for code, meaning in enumerate(_meaning(level, typed) for level in levels):
        by_meaning[meaning] = None if meaning in by_meaning else code
    return [
        by_meaning.get(_meaning(text, typed)) if code is None else code
        for text, code in zip(texts, codes, strict=True)
    ]


def unknown_in(column: Column) -> str:
    """The shortest cell that is unknown in this column."""
    text = ""
    while text in column.levels or (column.blanks and not text) or (text and text == column.blank):
        text += UNKNOWN
    return text


def _meaning(text: str, typed: bool) -> float | str:
    """The number, unless it is so large that its neighbours share its float; else the text as it looks."""
    value = number(text.replace(",", ".") if len(text.partition(",")[2]) != 3 else text)
    version = not typed and value % 1 and text.endswith("0") and "e" not in text.lower()
    return value if abs(value) < 2**53 and not version else visible(text)
