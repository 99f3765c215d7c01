"""Conditions as a person would write them, in the language that `parse` reads."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise, zip_longest
from typing import Any

from satisfit.base.text import printable
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import unit_of
from satisfit.data.dates import DAY
from satisfit.data.schema import Schema

EPOCH = datetime(1970, 1, 1)
_KEYWORD = re.compile(
    "and|or|xor|not|if|then|iff|requires|implies|excludes|is|in|between|within|mod|determines|true|false",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d]\w*(\.\w+)*")
_DIGITS = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_QUANTITIES = {"=": "exactly", "<=": "at most", ">=": "at least", "<": "fewer than", ">": "more than"}
_ROWS_SHOWN, _LEVELS_SHOWN = 6, 12
"""About what fits on a line. Of a longer list, a brief text shows half so many."""
_LINE = 200
"""The characters of a reason: two lines of a terminal."""


def to_text(node: n.Condition | n.Term, schema: Schema | None = None, *, brief: bool = False) -> str:
    """One printable line. If `brief`, a long table or list is cut short, and cannot be parsed.

    Without the `schema`, `cyl=4` stands for the level too, which is parsed as the number: the two differ
    where the column is blank. Shared parts are written once, after `where`.
    """
    writer, parts = _Writer(schema, brief), n.shared_parts(node)
    if brief and parts:
        columns = writer.list_text(n.columns_of(node), name_text, _ROWS_SHOWN)
        return f"a formula of {len(parts):,} named parts on {columns}"
    definitions = []
    for number, part in enumerate(parts, 1):
        definitions.append(f"@{number} := {writer.text(part)}")
        writer.names[id(part)] = f"@{number}"
    return (
        f"{writer.text(node)} where {', '.join(definitions)}" if parts else writer.text(_as_requirement(node))
    )


def reason_text(node: n.Condition | n.Term, schema: Schema | None = None) -> str:
    """Its brief text, cut short to fit on a line."""
    return one_line(to_text(node, schema, brief=True))


def one_line(text: str, width: int = _LINE) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def name_text(column: str) -> str:
    """A column's name, in backticks unless it is a plain word."""
    return column if _is_word(column) else _quoted(column, "`")


def number_text(value: n.Exact, unit: str = "") -> str:
    """Its digits or, with a `unit` that can hold it, the date or the time."""
    exact = Decimal(str(value))
    if unit == "month" and exact == int(exact) and 1 <= 1970 + int(exact) // 12 <= 9999:
        return f"{1970 + int(exact) // 12:04}-{int(exact) % 12 + 1:02}"
    seconds = exact * DAY if unit == "day" else exact
    fits = {"day": exact == int(exact), "second": True, "clock": 0 <= exact < DAY}
    if fits.get(unit) and seconds * 10**6 == int(seconds * 10**6):
        with suppress(OverflowError):
            day, time = (EPOCH + timedelta(microseconds=int(seconds * 10**6))).isoformat().split("T")
            return {"day": day, "second": f"{day} {time}", "clock": time}[unit]
    return f"{exact:f}"


def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text.isprintable() and not _KEYWORD.fullmatch(text)


def _quoted(text: str, quote: str) -> str:
    escaped = (f"\\{c}" if c in (quote, "\\") else c if c.isprintable() else repr(c)[1:-1] for c in text)
    return quote + "".join(escaped) + quote


def level_text(level: str) -> str:
    return level if _is_word(level) or _DIGITS.fullmatch(level) else _quoted(level, '"')


def pattern_text(pattern: str) -> str:
    """In quotes, with its backslashes as they are: the escapes in a pattern are the pattern's own."""

    def escaped(found: re.Match[str]) -> str:
        sign = found[0][-1]
        return '\\"' if sign == '"' else found[0] if sign.isprintable() else f"\\x{{{ord(sign):x}}}"

    return '"' + re.sub(r"(?s)\\?.", escaped, pattern) + '"'


def _as_requirement(node: n.Condition | n.Term) -> n.Condition | n.Term:
    """`not a or b` reads better as `a requires b`."""
    if isinstance(node, n.AnyOf):
        denied = tuple(part.condition for part in node.conditions if isinstance(part, n.Not))
        others = tuple(part for part in node.conditions if not isinstance(part, n.Not))
        if denied and others:
            return n.Requires(n.AllOf(denied), n.AnyOf(others))
        match others:
            case (n.Compare(left, sign, right), n.Truth() | n.Among() as other) if sign[0] in "<>":
                return n.Requires(n.Compare(left, n.OPPOSITE[sign], right), other)
    return node


class _Writer:
    def __init__(self, schema: Schema | None, brief: bool) -> None:
        self.schema, self.brief = schema, brief
        self.names: dict[int, str] = {}
        """Of the shared parts, by their `id`."""

    def text(self, node: n.Condition | n.Term) -> str:
        match node:
            case _ if id(node) in self.names:
                return self.names[id(node)]
            case n.Value(column) | n.Truth(column) | n.Indicator(n.Truth(column)):
                return name_text(column)
            case n.Number(value, unit):
                return number_text(value, unit)
            case n.Sum(terms):
                signed = "".join(self._addend(weight, term) for weight, term in terms)
                return (signed[3:] if signed.startswith(" +") else f"-{signed[3:]}") if terms else "0"
            case n.Product(left, right) | n.Remainder(left, right):
                sign = "*" if isinstance(node, n.Product) else "%"
                chained = sign == "*" and isinstance(left, n.Product)
                return f"{self.text(left) if chained else self._factor(left)} {sign} {self._factor(right)}"
            case n.DatePart(part, column, zone):
                return f"{part}({name_text(column)}{zone and ', ' + _quoted(zone, chr(34))})"
            case n.Elapsed(unit, start, end):
                return f"{unit}s({name_text(start)}, {name_text(end)})"
            case n.ClockMinutes(column):
                return f"clock_minutes({name_text(column)})"
            case n.Lookup(keys, rows):
                return f"lookup({self._keys(keys)}, {self._rows(keys, rows)[1:]}"
            case n.Call(name, columns):
                return f"{printable(name)}({', '.join(map(name_text, columns))})"
            case n.Matches(column, pattern):
                return f"{name_text(column)} matches {pattern_text(pattern)}"
            case n.Not(n.Matches(column, pattern)):
                return f"{name_text(column)} does not match {pattern_text(pattern)}"
            case n.Unique((column,)) if self.schema and "unique" in self.schema.column(column).levels:
                return f"({name_text(column)}) is unique"
            case n.Fixes(names, column):
                return f"{self._keys(names)} determines {name_text(column)}"
            case n.Unique(columns):
                return f"{self._keys(columns)} is unique"
            case n.Indicator(condition):
                return f"[{self.text(condition)}]"
            case n.Compare():
                return self._comparison(node)
            case n.Among() | n.Blank() | n.Listed():
                return self._membership(node, "")
            case n.Not(n.Among() | n.Blank() | n.Listed() as inner):
                return self._membership(inner, "not ")
            case n.Distinct(columns) if len(columns) < 2:
                return "true"
            case n.Distinct((one, other)):
                return f"{name_text(one)} differs from {name_text(other)}"
            case n.Distinct(columns):
                return f"all different ({', '.join(map(name_text, columns))})"
            case n.Determines(keys, column, rows):
                head = f"{self._keys(keys)} determines {name_text(column)}"
                return f"{head} as {self._rows((*keys, column), rows)}"
            case n.Requires(first, n.Not(n.Truth() | n.Among(_, (_,)) as second)):
                return f"{self._operand(first, node)} excludes {self.text(second)}"
            case n.Not(inner):
                plain = isinstance(self._bare(inner), n.Truth | n.Call) or id(inner) in self.names
                return f"not {self.text(inner)}" if plain else f"not ({self.text(inner)})"
            case n.AllOf(parts) if chain := self._chain(parts):
                return chain
            case n.AllOf((only,)) | n.AnyOf((only,)):
                return self.text(only)
            case n.AllOf(parts) | n.AnyOf(parts):
                word, empty = (" and ", "true") if isinstance(node, n.AllOf) else (" or ", "false")
                return word.join(self._operand(part, node) for part in parts) or empty
            case n.Requires(first, second) | n.Iff(first, second):
                word = "requires" if isinstance(node, n.Requires) else "exactly when"
                return f"{self._operand(first, node)} {word} {self._operand(second, node)}"

    def _bare(self, node: n.Condition) -> n.Condition:
        while (
            isinstance(node, n.AllOf | n.AnyOf) and len(node.conditions) == 1 and id(node) not in self.names
        ):
            node = node.conditions[0]
        return node

    def _operand(self, inner: n.Condition, outer: n.Condition) -> str:
        """In brackets wherever a reader could doubt, which includes `and` inside `or`."""
        if id(inner := self._bare(inner)) in self.names:
            return self.text(inner)
        loose = isinstance(inner, n.Requires | n.Iff)
        if isinstance(inner, n.AllOf | n.AnyOf) and isinstance(outer, n.AllOf | n.AnyOf):
            loose = isinstance(inner, n.AnyOf) or not self._chain(inner.conditions)
        return f"({self.text(inner)})" if loose else self.text(inner)

    def _factor(self, term: n.Term) -> str:
        return f"({self.text(term)})" if isinstance(term, n.Arithmetic) else self.text(term)

    def _addend(self, weight: n.Exact, term: n.Term) -> str:
        if isinstance(term, n.Number) and not term.unit and weight in (1, -1):
            sign = "-" if (weight < 0) != (term.value < 0) else "+"
            return f" {sign} {number_text(term.value).lstrip('-')}"
        plain = isinstance(term, n.Product)
        scale = "" if weight in (1, -1) else number_text(weight).lstrip("-") + (" * " if plain else "*")
        return f" {'-' if weight < 0 else '+'} {scale}{self.text(term) if plain else self._factor(term)}"

    def _counted(self, term: n.Term) -> str:
        """The list of conditions, if all that the term does is count them."""
        if not isinstance(term, n.Sum) or len(term.terms) < 2:
            return ""
        counted = []
        for weight, part in term.terms:
            boolean = isinstance(part, n.Value) and self._is_boolean(part.column)
            if weight != 1 or not (boolean or isinstance(part, n.Indicator)):
                return ""
            counted.append(part.condition if isinstance(part, n.Indicator) else part)
        return f"({', '.join(map(self.text, counted))})"

    def _is_boolean(self, column: str) -> bool:
        return self.schema is not None and self.schema.column(column).kind == "boolean"

    def _beside(self, term: n.Term, other: n.Term) -> str:
        """A constant is written in the unit of what it is compared with."""
        if isinstance(term, n.Number) and self.schema is not None and not isinstance(other, n.Number):
            return number_text(term.value, unit_of(other, self.schema) or term.unit)
        return self.text(term)

    def _comparison(self, test: n.Compare) -> str:
        match test:
            case n.Compare(n.Remainder(total, n.Number(2)), "=", n.Number(0 | 1 as odd), 0) if (
                listed := self._counted(total)
            ):
                return f"an {'odd' if odd else 'even'} number of {listed}"
            case n.Compare(n.Remainder(left, n.Number(1, "")), "=", n.Number(0), 0):
                return f"{self.text(left)} is whole"
            case n.Compare(n.Remainder(left, right), "=" | "!=" as sign, n.Number(0), 0):
                return f"{self.text(left)} is {'not ' * (sign == '!=')}a multiple of {self.text(right)}"
            case n.Compare(total, sign, n.Number(bound, ""), 0) if (
                sign in _QUANTITIES
                and bound >= 0
                and bound == int(bound)
                and (listed := self._counted(total))
            ):
                return f"{_QUANTITIES[sign]} {int(bound)} of {listed}"
        slack = f" within {number_text(test.within)}" if test.within and test.operator in ("=", "!=") else ""
        sides = self._beside(test.left, test.right), self._beside(test.right, test.left)
        return f" {test.operator} ".join(sides) + slack

    def _chain(self, parts: tuple[n.Condition, ...]) -> str:
        """`1 <= a < b`, if the parts link up so."""
        links = []
        for part in parts:
            if not isinstance(part, n.Compare) or part.operator in ("=", "!="):
                return ""
            rising = part.operator in ("<", "<=")
            low, high = (part.left, part.right) if rising else (part.right, part.left)
            links.append((low, part.operator.replace(">", "<"), high))
        if len(links) < 2 or any(one[2] != other[0] for one, other in pairwise(links)):
            return ""
        rest = "".join(f" {sign} {self._beside(high, low)}" for low, sign, high in links)
        return self._beside(links[0][0], links[0][2]) + rest

    def _membership(self, test: n.Among | n.Blank | n.Listed, denial: str) -> str:
        match test:
            case n.Listed(columns, rows):
                return f"{self._keys(columns)} {denial}in {self._rows(columns, rows)}"
            case n.Blank(column) | n.Among(column, ("",)):
                return f"{name_text(column)} is {denial}blank"
            case n.Among(column, (level,)):
                own = None if self.schema is None else self.schema.column(column)
                if own and own.values and "" in own.levels and _DIGITS.fullmatch(level):
                    return f"{name_text(column)} is {denial}{level}"
                word = own and own.values and not _DIGITS.fullmatch(level)
                value = _quoted(level, '"') if word else level_text(level)
                return f"{name_text(column)}{'!=' if denial else '='}{value}"
        levels = self.list_text(test.levels, level_text, _LEVELS_SHOWN)
        return f"{name_text(test.column)} {denial}in {levels}"

    def _keys(self, keys: tuple[str | n.DatePart, ...]) -> str:
        texts = [name_text(key) if isinstance(key, str) else self.text(key) for key in keys]
        return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"

    def _rows(self, keys: tuple[str | n.DatePart, ...], rows: tuple[tuple[str, ...], ...]) -> str:
        units = [self._unit(key) for key in keys]

        def row_text(row: tuple[str, ...]) -> str:
            cells = (
                number_text(Decimal(cell), unit) if unit and cell else level_text(cell)
                for cell, unit in zip_longest(row, units)
            )
            return f"({', '.join(cells)})" if len(row) > 1 else next(cells)

        return self.list_text(rows, row_text, _ROWS_SHOWN)

    def _unit(self, key: str | n.DatePart) -> str:
        """In which the listed cells of a key count, if they are dates or times."""
        if isinstance(key, n.DatePart):
            return "day" * (key.part == "date")
        return self.schema.column(key).unit if self.schema and self.schema.column(key).numeric else ""

    def list_text(self, items: Sequence[Any], write: Callable[[Any], str], most: int) -> str:
        if self.brief and len(items) > most:
            return f"({', '.join(map(write, items[: most // 2]))}, and {len(items) - most // 2:,} more)"
        return f"({', '.join(map(write, items))})"
