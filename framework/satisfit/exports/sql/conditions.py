"""A condition in SQL, whose three-valued logic is that of conditions, so it is written as it stands."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_FLOOR, Decimal
from functools import cache
from itertools import combinations
from typing import TypeVar

from satisfit.base.errors import TooHardError
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import linear, rounding
from satisfit.conditions.wording import number_text
from satisfit.data.schema import Schema
from satisfit.exports.cells import cell_of
from satisfit.exports.omissions import NotExpressibleError
from satisfit.exports.sql.calendar import date_part
from satisfit.exports.sql.cells import CellReader
from satisfit.exports.sql.patterns import matching
from satisfit.exports.sql.text import FEW_CASES, among, chain, floored, literal, whole

_HASHED_ROWS = 20_000
"""PostgreSQL scans a list of rows, and does not hash it, if that takes more than its `work_mem`."""
_BLANK_KEY = -1e300
"""Stands for a blank number among keys, since NULL equals nothing."""
Key = str | n.DatePart
Node = TypeVar("Node", bound=n.Condition | n.Term)


class Writer:
    """`column(name)` is the SQL of a stored cell, and `spaces` that of the characters to trim off it."""

    def __init__(self, schema: Schema, column: Callable[[str], str], spaces: str) -> None:
        self.schema = schema
        self.reader = cache(lambda name: CellReader(schema.column(name), column(name), spaces))
        self._known: dict[n.Condition | n.Term, str] = {}

    def cell(self, name: str) -> str:
        """A label's level, a key's text, or else a number, which is NULL if it is blank."""
        return self.reader(name).value()

    def text(self, name: str) -> str:
        """The cell as it is written, and empty if it is blank."""
        if (reader := self.reader(name)).reading.kind == "label":
            return self.cell(name)
        return f"CASE WHEN {self.cell(name)} IS NULL THEN '' ELSE {reader.text} END"

    def named(self, node: n.Condition | n.Term, code: str) -> str:
        """What stands for a long piece of code. A subclass may give it a name."""
        return f"({code})"

    def matches(self, text: str, pattern: str) -> str:
        return matching(text, pattern)

    def rule(self, condition: n.Condition) -> str:
        for part in n.shared_parts(condition):
            self._once(part, self._test)
        return self._test(condition)

    def _once(self, node: Node, code: Callable[[Node], str]) -> str:
        if node not in self._known:
            self._known[node] = self.named(node, code(node))
        return self._known[node]

    def _test(self, condition: n.Condition) -> str:
        if condition in self._known:
            return self._known[condition]
        match condition:
            case n.Compare():
                return self._comparison(condition)
            case n.Truth(name):
                return f"{self.cell(name)} = 1"
            case n.Not(n.Truth(name)):
                return f"{self.cell(name)} = 0"
            case n.Among(name, levels):
                return self._among(name, levels)
            case n.Blank(name):
                return self._among(name, [""])
            case n.Distinct(names):
                pairs = combinations(map(self._level, names), 2)
                return chain("AND", [f"({one} <> {other} OR {one} = '')" for one, other in pairs], "1 = 1")
            case n.Listed(names, rows):
                return self._listed(names, rows)
            case n.Determines(keys, name, rows):
                return self._determines(keys, name, rows)
            case n.Matches(name, pattern):
                return self._once(condition, lambda _: self.matches(self.text(name), pattern))
            case n.Call(name):
                raise NotExpressibleError(f"{name}(...) is a plugin's function")
            case n.Unique() | n.Fixes():
                raise NotExpressibleError("it compares a row with other rows")
            case n.Not(inner):
                return f"NOT ({self._test(inner)})"
            case n.AllOf(parts) | n.AnyOf(parts):
                word, empty = ("AND", "1 = 1") if isinstance(condition, n.AllOf) else ("OR", "1 = 0")
                return chain(word, [*map(self._operand, parts)], empty)
            case n.Requires(premise, consequence):
                return f"{self._operand(n.Not(premise))} OR {self._operand(consequence)}"
            case n.Iff(left, right):
                return f"({self._test(left)}) = ({self._test(right)})"

    def _operand(self, condition: n.Condition) -> str:
        code = self._test(condition)
        return f"({code})" if " AND " in code or " OR " in code else code

    def _comparison(self, test: n.Compare) -> str:
        """Where `validate` rounds a difference, SQL allows for half of the last digit."""
        left, right, sign = self._term(test.left), self._term(test.right), test.operator.replace("!=", "<>")
        places = rounding(test.gap, self.schema)
        slack = Decimal(str(test.within))
        if places:
            slack = (slack.scaleb(places).to_integral(ROUND_FLOOR) + Decimal("0.5")).scaleb(-places)
        if sign not in ("=", "<>"):
            allowance = f" {'+' if sign in ('<=', '>') else '-'} 5e-{places + 1}" if places else ""
            return f"{left} {sign} {right}{allowance}"
        if slack:
            gap = left if right == "0" else f"{left} - {self._factor(test.right)}"
            return f"ABS({gap}) {'<=' if sign == '=' else '>'} {slack:f}"
        return f"{left} {sign} {right}"

    def _among(self, name: str, levels: Iterable[str]) -> str:
        column, cell = self.schema.column(name), self.cell(name)
        cells = [cell_of(column, level) for level in levels]
        numbers = self._holds_numbers(name)
        filled = [own for own in cells if own is not None and isinstance(own, str) != numbers]
        if None in cells:
            return f"{cell} IS NULL" + f" OR {among(cell, filled)}" * bool(filled)
        return f"{cell} IS NOT NULL AND " * (numbers and column.holds_blanks) + among(cell, filled)

    def _level(self, name: str) -> str:
        """The cell's level, as it was spelt."""
        column = self.schema.column(name)
        if not column.values:
            return self.cell(name)
        cases = "".join(f" WHEN {self._among(name, [own])} THEN {literal(own)}" for own in column.levels)
        return f"CASE{cases} ELSE {self.text(name)} END"

    def _holds_numbers(self, key: Key) -> bool:
        column = self.schema.column(key) if isinstance(key, str) else None
        return column is None or column.numeric or bool(column.values)

    def _key(self, key: Key) -> str:
        code = self.cell(key) if isinstance(key, str) else self._term(key)
        column = self.schema.column(key if isinstance(key, str) else key.column)
        return f"COALESCE({code}, {_BLANK_KEY})" if self._holds_numbers(key) and column.holds_blanks else code

    def _rows(self, keys: Sequence[Key], rows: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
        """The literals of each listed row's keys. A row that no cells can equal is left out."""
        kinds = [self._holds_numbers(key) for key in keys]
        columns = [self.schema.column(key) if isinstance(key, str) else None for key in keys]
        found = {}
        for row in rows:
            cells = [*map(cell_of, columns, row)]
            if all(isinstance(cell, str) != number for cell, number in zip(cells, kinds, strict=True)):
                found[row] = ", ".join(literal(_BLANK_KEY if cell is None else cell) for cell in cells)
        return found

    def _listed(self, keys: Sequence[Key], rows: Iterable[tuple[str, ...]]) -> str:
        literals = list(dict.fromkeys(self._rows(keys, rows).values()))
        if not (literals and keys):
            return "1 = 1" if literals else "1 = 0"
        if len(keys) == 1:
            return f"{self._key(keys[0])} IN ({', '.join(literals)})"
        lists = (literals[at : at + _HASHED_ROWS] for at in range(0, len(literals), _HASHED_ROWS))
        row = ", ".join(map(self._key, keys))
        return " OR ".join(f"({row}) IN (VALUES ({'), ('.join(own)}))" for own in lists)

    def _determines(self, keys: tuple[Key, ...], name: str, rows: tuple[tuple[str, ...], ...]) -> str:
        groups = _by_last(rows)
        if len(groups) > FEW_CASES:
            cases = [(self._listed((*keys, name), rows), "1 = 1"), (self._listed(keys, rows), "1 = 0")]
        else:
            cases = [(self._listed(keys, own), self._among(name, [cell])) for cell, own in groups.items()]
        return _case(cases, "1 = NULL")

    def _lookup(self, keys: tuple[Key, ...], rows: tuple[tuple[str, ...], ...]) -> str:
        """Long tables give the number digit by digit, so that each step is a test of membership."""
        rows = tuple(row for row in rows if row[-1])
        if len(groups := _by_last(rows)) <= FEW_CASES:
            cases = [(self._listed(keys, own), number_text(Decimal(cell))) for cell, own in groups.items()]
            return _case(cases, whole("NULL"))
        least = min(map(Decimal, groups))
        digits = defaultdict[Decimal, defaultdict[str, list[tuple[str, ...]]]](lambda: defaultdict(list))
        for cell, own in groups.items():
            _, figures, exponent = (Decimal(cell) - least).as_tuple()
            for place, figure in enumerate(reversed(figures), int(exponent)):
                if figure:
                    digits[Decimal(1).scaleb(place)][f"{figure}e{place}"] += own
        addends = [_case([(self._listed(keys, rows), f"{least:f}")], "NULL")]
        for _, figures_at in sorted(digits.items()):
            cases = [(self._listed(keys, own), figure) for figure, own in figures_at.items()]
            addends.append(_case([*cases, ("1 = 1", "0")], "0"))
        return " + ".join(addends)

    def _factor(self, term: n.Term) -> str:
        code = self._term(term)
        return f"({code})" if isinstance(term, n.Sum | n.Product) or code.startswith("-") else code

    def _term(self, term: n.Term) -> str:
        match term:
            case n.Value(name) | n.Indicator(n.Truth(name)):
                return self.cell(name)
            case n.Number(value):
                return number_text(value)
            case n.Sum():
                return self._sum(term)
            case n.Product(left, right):
                return f"{self._factor(left)} * {self._factor(right)}"
            case n.Remainder(left, right):
                return self._remainder(self._factor(left), self._factor(right), rounding(term, self.schema))
            case n.Indicator(condition):
                return f"CASE WHEN {self._test(condition)} THEN 1 ELSE 0 END"
            case n.Elapsed():
                return f"({self._sum(term.by_parts())})"
        return self._once(term, self._function)

    def _function(self, term: n.DatePart | n.ClockMinutes | n.Lookup) -> str:
        match term:
            case n.DatePart(part, name, zone):
                return date_part(part, self.cell(name), self.schema.column(name).unit, zone)
            case n.ClockMinutes(name):
                return f"{self.cell(name)} - 40 * {floored(self.cell(name), 100)}"
            case n.Lookup(keys, rows):
                return self._lookup(keys, rows)

    def _sum(self, term: n.Sum) -> str:
        size = sum(map(abs, linear(term)[1].values()))
        if size >= 2**62:
            raise TooHardError("the rule's weights overflow SQL's 64-bit integers. Export it as .py instead.")
        wide = size >= 2**31 and rounding(term, self.schema) == 0
        addends = []
        for weight, own in term.terms:
            scale = number_text(weight).lstrip("-")
            scale = f"{whole(scale)} * " if wide else "" if scale == "1" else f"{scale} * "
            addends.append("-" * (weight < 0) + scale + self._factor(own))
        if len(addends) > FEW_CASES:
            return chain("+", addends, "0")
        signed = (f" - {own[1:]}" if own.startswith("-") else f" + {own}" for own in addends[1:])
        return "".join([*addends[:1], *signed]) or "0"

    def _remainder(self, top: str, bottom: str, places: int | None) -> str:
        if places is None:
            rest = f"{top} - {bottom} * FLOOR(1e0 * {top} / {bottom})"
            return f"CASE WHEN {bottom} = 0 THEN {top} ELSE {rest} END"
        scale = f" * 1e{places}" if places else ""
        scaled, by = (
            own if own.isdigit() and not scale else whole(f"ROUND({own}{scale})") for own in (top, bottom)
        )
        plain = bottom.isdigit() and int(bottom) > 0
        by = by if plain else f"NULLIF({by}, 0)"
        rest = f"(({scaled} % {by} + {by}) % {by}{scale.replace('*', '/')})"
        return rest if plain else f"CASE WHEN {bottom} = 0 THEN {top} ELSE {rest} END"


def _by_last(rows: Iterable[tuple[str, ...]]) -> dict[str, list[tuple[str, ...]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[-1]].append(row)
    return groups


def _case(cases: Sequence[tuple[str, str]], empty: str) -> str:
    whens = "".join(f"\n      WHEN {test} THEN {value}" for test, value in cases)
    return f"CASE{whens} END" if cases else empty
