"""The columns, values, numbers and dates that a rule's words stand for."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable
from satisfit.conditions import nodes as n
from satisfit.conditions.syntax import Node
from satisfit.conditions.wording import EPOCH, level_text, name_text
from satisfit.data.schema import Column, Schema
from satisfit.plugin.registry import Registry

_FALSE, _TRUE = ("0", "-1", "false", "no", "off", "f", "n"), ("1", "true", "yes", "on", "t", "y")
TRUTHS = dict.fromkeys(_FALSE, False) | dict.fromkeys(_TRUE, True)
_NUMBER = re.compile(r"[-+]?([0-9]{1,200}\.?[0-9]{0,60}|\.[0-9]{1,60})(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_CHOICES = 12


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


def _loose(text: str) -> str:
    return re.sub(r"[\s_]+", "", text).casefold()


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
        self._columns = {column.name: column for column in schema.columns}
        self._levels: dict[str, frozenset[str]] = {}
        self._folded: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def _loosely(self) -> dict[str, Column | None]:
        found: dict[str, Column | None] = {}
        for name, column in self._columns.items():
            found[_loose(name)] = None if _loose(name) in found else column
        return found

    def find(self, node: Node) -> Column | None:
        if node.kind not in ("WORD", "NAME", "TEXT"):
            return None
        return self._columns.get(node.content) or self._loosely.get(_loose(node.content))

    def column(self, node: Node) -> Column:
        column = self.find(node)
        if column is None:
            advice = _choices(node.content, list(self._columns), name_text, "The columns are")
            raise SatisfitError(f"there is no column {shown(node.content)}. {advice}")
        return column

    def find_level(self, column: Column, text: str) -> str | None:
        if column.name not in self._levels:
            self._levels[column.name] = frozenset(column.levels)
        if text in self._levels[column.name]:
            return text
        if column.kind == "boolean" and text.lower() in TRUTHS:
            return column.levels[TRUTHS[text.lower()]]
        if text.lower() in TRUTHS and self.is_flag(column):
            fitting = [own for own in column.levels if TRUTHS.get(own.lower()) == TRUTHS[text.lower()]]
        elif column.values and (value := number(text)):
            pairs = zip(column.levels, column.values, strict=True)
            fitting = [level for level, own in pairs if own == float(value.value)]
        elif text in self.declared.get(column.name, ()) and not column.caseless:
            return text
        else:
            if column.name not in self._folded:
                folded = self._folded[column.name] = {}
                for level in column.levels:
                    folded.setdefault(level.casefold(), []).append(level)
            fitting = self._folded[column.name].get(text.casefold(), [])
        return fitting[0] if len(fitting) == 1 else None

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
        return next(iter(get_close_matches(word[:100], list(self._columns), 1, 0.8)), None)

    @staticmethod
    def is_flag(column: Column) -> bool:
        """Whether it is Boolean but for its blanks, or for its many spellings."""
        filled = {level.lower() for level in column.levels if level}
        return column.discrete and filled <= TRUTHS.keys() and not {"-1", "0"} <= filled
