"""A rule as a Python module that needs nothing installed. The user's text appears only in string literals."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.resources import files
from itertools import product
from typing import Any

from satisfit.conditions import Constraint, columns_of
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import rounding
from satisfit.conditions.functions import function_of
from satisfit.conditions.two_valued import TwoValued
from satisfit.conditions.wording import number_text, reason_text
from satisfit.data import amounts, dates
from satisfit.data.schema import Column, Schema
from satisfit.exports.cells import cell_of, reading_of
from satisfit.exports.omissions import NotExpressibleError, OnOmission, automaton_of, each_coded, refuse
from satisfit.exports.sources import source_of

_READERS: dict[str, Any] = {
    "number": {"read_amount": amounts.read},
    "date": {"day_and_time": dates.day_and_time, "zone_of": dates.zone_of, "is_known": dates.is_known},
}
"""What `standalone.py` imports for each kind of cell. The module gets their source instead."""
_SIGNS: dict[n.Exact, str] = {1: "", -1: "-"}
_LONGEST_CHAIN = 8
"""Beyond this, a list stands for a chain of operators, which Python cannot compile at any length."""


def to_python(constraints: Sequence[Constraint], schema: Schema, omit: OnOmission = refuse) -> str:
    """`standalone.py`, followed by the columns and the rules."""
    writer, kinds = _Writer(schema), set[str]()
    rules = list(each_coded(constraints, writer.rule, omit))
    read = {name for each in constraints for name in columns_of(each.condition)}
    lines = ["", "COLUMNS = [", *(f"    {column.name!a}," for column in schema.columns), "]"]
    for place, column in enumerate(schema.columns):
        if column.name in schema.places or column.name in read:
            kinds.add((reading := _reading(column))["kind"])
            lines.append(
                f"READINGS[{column.name!a}] = {{'place': {place}, **{writer.table(ascii(reading))}}}"
            )
    readers = [source_of(functions) for kind, functions in _READERS.items() if kind in kinds]
    head = files(__package__).joinpath("standalone.py").read_text(encoding="utf-8")
    head = re.sub(r"(?m)^from satisfit\..*\n", "", head)
    return head + "\n".join([*readers, "", *writer.definitions, *lines, *rules, ""])


def _reading(column: Column) -> dict[str, Any]:
    """What `standalone.py` has to know of a column. It takes what is absent to be empty."""
    found = {name: value for name, value in asdict(reading_of(column)).items() if value or name == "digits"}
    found["allowed"] = dict.fromkeys(found.get("allowed", ()))
    if found["kind"] == "date":
        spelling = column.spelling or dates.ISO[column.unit]
        order = dates.order_of(spelling) or ("dmy" if column.unit == "month" else "ymd")
        return found | {"dates": (column.unit, order, dates.offset_of(spelling), dates.zone_of(spelling))}
    return found | {"spelling": column.spelling, "optional": not (column.discrete or column.numeric)}


class _Writer(TwoValued[str]):
    """Each row's cells are in the dictionary `x`, and its texts there under `(name,)`."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.definitions: list[str] = []
        """The tables and functions that the rules use."""
        self._tables: dict[str, str] = {}
        self._functions: dict[str, str] = {}

    def rule(self, constraint: Constraint) -> str:
        condition, words = constraint.condition, reason_text(constraint.condition, self.schema)
        if isinstance(condition, n.Unique):
            return f"BATCH_RULES.append(({words!a}, {condition.columns!a}, None))"
        if isinstance(condition, n.Fixes):
            return f"BATCH_RULES.append(({words!a}, {condition.keys!a}, {condition.column!a}))"
        self.known, steps = {}, list[str]()
        for part, truth in product(n.shared_parts(condition), (False, True)):
            steps.append(f"    p{len(steps)} = {self.where(part, truth)}\n")
            self.known[part, truth] = f"p{len(steps) - 1}"
        test, name = self.where(condition, False), f"breaks_{len(self.definitions)}"
        if steps:
            self.definitions.append(f"\n\ndef {name}(x):\n{''.join(steps)}    return {test}\n\n")
        needs = [name for name in columns_of(condition) if name not in self.schema.places]
        return f"RULES.append(({words!a}, set({needs!a}),\n    {name if steps else f'lambda x: {test}'}))"

    def joined(self, every: bool, parts: list[str]) -> str:
        if 0 < len(parts) <= _LONGEST_CHAIN:
            return f"({(' and ' if every else ' or ').join(parts)})"
        return f"{'all' if every else 'any'}([{', '.join(parts)}])"

    def atom(self, atom: n.Atom, truth: bool) -> str:
        denial = "" if truth else "not "
        match atom:
            case n.Compare(_, sign, _, within):
                sign, gap = sign if truth else n.OPPOSITE[sign], self._term(atom.gap)
                if places := rounding(atom.gap, self.schema):
                    gap = f"round({gap}, {places})"
                if sign in ("=", "!="):
                    return f"abs({gap}) {'<=' if sign == '=' else '>'} {number_text(within)}"
                return f"{gap} {sign} 0"
            case n.Truth(name):
                return f"x[{name!a}] == {int(truth)}"
            case n.Among(name, levels):
                return f"x[{name!a}] {denial}in [{', '.join(self._cell(name, level) for level in levels)}]"
            case n.Blank(name):
                return f"x[{name!a}] {denial}in ['', BLANK]"
            case n.Distinct(names):
                cells = [f"{self._spelt(name)} or {place}" for place, name in enumerate(names)]
                return f"len(set([{', '.join(cells)}])) {'==' if truth else '<'} {len(names)}"
            case n.Listed(names, rows):
                table = self.table(f"set([{', '.join(self._row(names, row) for row in rows)}])")
                return f"{self._key(names)} {denial}in {table}"
            case n.Determines(keys, name, rows):
                entries = (f"{self._row(keys, row)}: [{self._cell(name, row[-1])}]" for row in rows)
                table, otherwise = self.table(f"{{{', '.join(entries)}}}"), "" if truth else f"x[{name!a}]"
                return f"x[{name!a}] {denial}in {table}.get({self._key(keys)}, [{otherwise}])"
            case n.Matches(name, pattern):
                automaton = automaton_of(pattern)
                table = self.table(f"{automaton.moves}, {sorted(automaton.accepting)}")
                return f"(x[{name!a},] != '' and {denial}matches(x[{name!a},], *{table}))"
            case n.Call(_, names):
                texts = [f"x[{name!a},]" for name in names]
                filled = "".join(f"{text} != '' and " for text in texts)
                return f"({filled}{denial or 'bool'}({self._function(atom)}({', '.join(texts)})))"
            case n.Unique() | n.Fixes():
                raise NotExpressibleError("it compares a row with other rows")

    def table(self, code: str) -> str:
        if code not in self._tables:
            self._tables[code] = f"TABLE_{len(self._tables) + 1}"
            self.definitions.append(f"{self._tables[code]} = {code}")
        return self._tables[code]

    def _function(self, call: n.Call) -> str:
        if call.name not in self._functions:
            name = f"function_{len(self._functions) + 1}"
            self.definitions.append(source_of({name: function_of(call)}))
            self._functions[call.name] = name
        return self._functions[call.name]

    def _cell(self, key: str | n.DatePart | None, level: str) -> str:
        cell = cell_of(self.schema.column(key) if isinstance(key, str) else None, level)
        return "BLANK" if cell is None else ascii(cell)

    def _spelt(self, name: str) -> str:
        """The cell's level, as it was spelt."""
        column = self.schema.column(name)
        if not column.values:
            return f"x[{name!a}]"
        entries = ", ".join(f"{self._cell(name, level)}: {level!a}" for level in column.levels)
        return f"{self.table(f'{{{entries}}}')}.get(x[{name!a}], x[{name!a},])"

    def _key(self, keys: Iterable[str | n.DatePart]) -> str:
        return _tuple(self._term(n.Value(key) if isinstance(key, str) else key) for key in keys)

    def _row(self, keys: Iterable[str | n.DatePart], levels: Iterable[str]) -> str:
        return _tuple(map(self._cell, keys, levels))

    def _term(self, term: n.Term) -> str:
        match term:
            case n.Value(name) | n.Indicator(n.Truth(name)):
                return f"x[{name!a}]"
            case n.Number(value):
                return number_text(value)
            case n.Sum(terms):
                parts = [_SIGNS.get(w, f"{number_text(w)} * ") + self._term(own) for w, own in terms]
                if 0 < len(parts) <= _LONGEST_CHAIN:
                    return f"({' + '.join(parts)})"
                return f"sum([{', '.join(parts)}])"
            case n.Product(left, right):
                return f"({self._term(left)} * {self._term(right)})"
            case n.Remainder(left, right):
                scale = 10 ** (rounding(term, self.schema) or 0)
                return f"remainder({self._term(left)}, {self._term(right)}, {scale})"
            case n.DatePart(part, name, zone):
                return (
                    f"part({part!a}, x[{name!a}], {self.schema.column(name).unit!a}{zone and f', {zone!a}'})"
                )
            case n.Elapsed():
                return self._term(term.by_parts())
            case n.ClockMinutes(name):
                return f"(x[{name!a}] - 40 * (x[{name!a}] // 100))"
            case n.Lookup(keys, rows):
                entries = (f"{self._row(keys, row)}: {self._cell(None, row[-1])}" for row in rows)
                return self.table(f"{{{', '.join(entries)}}}") + f".get({self._key(keys)}, BLANK)"
            case n.Indicator(condition):
                return f"({self.where(condition, True)})"


def _tuple(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items).rstrip()})"
