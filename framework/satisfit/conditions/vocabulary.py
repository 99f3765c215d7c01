"""The columns, values, numbers and dates that a rule's words stand for."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from difflib import get_close_matches
from functools import cache

from satisfit.base.errors import SatisfitError
from satisfit.base.text import NameIndex, printable
from satisfit.conditions import nodes as n
from satisfit.conditions.syntax import Node
from satisfit.conditions.wording import EPOCH, level_text, name_text
from satisfit.data.schema import Column, Schema
from satisfit.plugin.registry import Registry

_FALSE, _TRUE = ("0", "-1", "false", "no", "off", "f", "n"), ("1", "true", "yes", "on", "t", "y")
TRUTHS = dict.fromkeys(_FALSE, False) | dict.fromkeys(_TRUE, True)
_NUMBER = re.compile(r"[-+]?([0-9]{1,200}\.?[0-9]{0,60}|\.[0-9]{1,60})(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_CHOICES = 12
"""So many names fit on a line of an error."""
_SLIP = 0.8
"""difflib's likeness of a word to a column's name, from which it may be a slip: one letter in five."""


def shown(text: str) -> str:
    return f"'{printable(text if len(text) <= 60 else text[:57] + '...')}'"


def exact(value: Decimal) -> n.Exact:
    return int(value) if value == int(value) else value


def number(text: str) -> n.Number | None:
    """The number, ISO date, timestamp or time of day that the text spells."""
    digits = re.sub(r"[$€£¥]|%$|(?<=[0-9])_(?=[0-9])", "", text).replace("−", "-")
    if _NUMBER.fullmatch(digits):
        return n.Number(exact(Decimal(digits)))
    if month := re.fullmatch("([0-9]{4})-(0[1-9]|1[0-2])", text):
        return n.Number(12 * (int(month[1]) - 1970) + int(month[2]) - 1, "month")
    with suppress(ValueError, OverflowError):
        if re.match("[0-9]{1,2}:", text):
            moment, unit = datetime.combine(EPOCH, time.fromisoformat(text.zfill(5))), "clock"
        else:
            moment, unit = datetime.fromisoformat(text), "second"
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        if unit == "second" and len(text) <= 10:
            return n.Number((moment - EPOCH).days, "day")
        return n.Number(exact(Decimal((moment - EPOCH) // timedelta(microseconds=1)) / 10**6), unit)
    return None


def _by_folded_case(column: Column) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for level in column.levels:
        groups[level.casefold()].append(level)
    return groups


def _choices(word: str, known: Sequence[str], spell: Callable[[str], str], what: str) -> str:
    if close := get_close_matches(word[:100], known, 1):
        return f"Did you mean {spell(close[0])}?"
    rest = f" and {len(known) - _CHOICES:,} more" if len(known) > _CHOICES else ""
    return f"{what} {', '.join(map(spell, known[:_CHOICES]))}{rest}."


class Vocabulary:
    """Differences of case and spacing are forgiven where only one column or value fits.

    A value that its column lacks is an error, unless it is `declared` or the columns are `open`.
    """

    def __init__(self, schema: Schema, open_columns: bool = False, registry: Registry | None = None) -> None:
        self.schema, self.open, self.registry = schema, open_columns, registry
        self.doubts: list[str] = []
        """Words that were taken for values which no row has, though they may have meant something else."""
        self.declared: dict[str, set[str]] = {}
        self._index = NameIndex([column.name for column in schema.columns])
        self._folded = cache(_by_folded_case)

    def find(self, node: Node) -> Column | None:
        place = self._index.find(node.content) if node.kind in ("WORD", "NAME", "TEXT") else None
        return None if place is None else self.schema.columns[place]

    def column(self, node: Node) -> Column:
        column = self.find(node)
        if column is None:
            advice = _choices(node.content, self._index.names, name_text, "The columns are")
            raise SatisfitError(f"there is no column {shown(node.content)}. {advice}")
        return column

    def find_level(self, column: Column, text: str) -> str | None:
        alike = self._folded(column).get(text.casefold(), [])
        if text in alike:
            return text
        if column.kind == "boolean" and text.lower() in TRUTHS:
            return column.levels[TRUTHS[text.lower()]]
        if text.lower() in TRUTHS and self.is_flag(column):
            alike = [own for own in column.levels if TRUTHS.get(own.lower()) == TRUTHS[text.lower()]]
        elif column.values and (value := number(text)):
            pairs = zip(column.levels, column.values, strict=True)
            alike = [level for level, own in pairs if own == float(value.value)]
        elif text in self.declared.get(column.name, ()) and not column.caseless:
            return text
        return alike[0] if len(alike) == 1 else None

    def level(self, column: Column, text: str) -> str:
        if (level := self.find_level(column, text)) is not None:
            return level
        if self.open or not (text and column.levels) or text in self.declared.get(column.name, ()):
            return text
        advice = _choices(text, column.levels, level_text, "Its values are")
        raise SatisfitError(f"column {shown(column.name)} has no value {shown(text)}. {advice}")

    def is_known(self, column: Column, text: str) -> bool:
        """Whether the rows or the rules list this value."""
        return self.find_level(column, text) is not None or text in self.declared.get(column.name, ())

    def similar_column(self, word: str) -> str | None:
        return next(iter(get_close_matches(word[:100], self._index.names, 1, _SLIP)), None)

    @staticmethod
    def is_flag(column: Column) -> bool:
        """Whether it is Boolean but for its blanks, or for its many spellings."""
        filled = {level.lower() for level in column.levels if level}
        return column.discrete and filled <= TRUTHS.keys() and not {"-1", "0"} <= filled
