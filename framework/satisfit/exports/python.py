"""A rule as a Python module that needs nothing installed. The user's text appears only in string literals."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from importlib.resources import files

from satisfit.conditions import Constraint, columns_of
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import rounding
from satisfit.conditions.evaluation import OPPOSITE
from satisfit.conditions.functions import function_of
from satisfit.conditions.wording import number_text, reason_text
from satisfit.data.schema import Column, Schema
from satisfit.exports.cells import Reading, cell_of, reading_of
from satisfit.exports.omissions import NotExpressibleError, OnOmission, automaton_of, each_coded, refuse
from satisfit.exports.sources import source_of

_LONGEST_CHAIN = 8
"""Beyond this, a list stands for a chain of operators, which Python cannot compile at any length."""


def to_python(constraints: Sequence[Constraint], schema: Schema, omit: OnOmission = refuse) -> str:
    """`standalone.py`, followed by the columns and the rules."""
    coder = _Coder(schema)
    rules = list(each_coded(constraints, coder.rule, omit))
    read = {name for each in constraints for name in columns_of(each.condition)}
    lines = ["", "COLUMNS = [", *(f"    {column.name!a}," for column in schema.columns), "]"]
    readings: dict[str, str] = {}
    for place, column in enumerate(schema.columns):
        if column.name in schema.places or column.name in read:
            if (own := _reading_text(column)) not in readings:
                readings[own] = f"KIND_{len(readings) + 1}"
                lines.append(f"{readings[own]} = {own}")
            lines.append(f"READINGS[{column.name!a}] = {{'place': {place}, **{readings[own]}}}")
    head = files(__package__).joinpath("standalone.py").read_text(encoding="utf-8")
    return head + "\n".join([*lines, *coder.definitions, *rules, ""])


def _reading_text(column: Column) -> str:
    """What differs from the usual."""
    reading, usual = reading_of(column), Reading("flag")
    entries = {"kind": ascii(reading.kind)}
    for name in (field.name for field in fields(Reading)):
        if (value := getattr(reading, name)) != getattr(usual, name):
            entries[name] = f"{{{ascii(value)[1:-1]}}}" if name == "allowed" else ascii(value)
    entries |= {} if column.discrete or column.numeric else {"optional": "True"}
    return f"{{{', '.join(f'{name!a}: {value}' for name, value in entries.items())}}}"


class _Coder:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.definitions: list[str] = []
        """The tables and functions that the rules use."""
        self._tables: dict[str, str] = {}
        self._functions: dict[str, str] = {}
        self._parts: dict[n.Condition, int] = {}
        """The shared parts of the rule in hand. Whether one is true, or false, is kept in the list `p`."""

    def rule(self, constraint: Constraint) -> str:
        condition, words = constraint.condition, reason_text(constraint.condition, self.schema)
        if isinstance(condition, n.Unique):
            return f"BATCH_RULES.append(({words!a}, {condition.columns!a}, None))"
        if isinstance(condition, n.Fixes):
            return f"BATCH_RULES.append(({words!a}, {condition.keys!a}, {condition.column!a}))"
        self._parts, steps = {}, []
        for part in n.shared_parts(condition):
            steps.append(f"    p.append(({self.test(part, False)}, {self.test(part, True)}))")
            self._parts[part] = len(steps) - 1
        breaks = f"lambda x: {self.test(condition, False)}"
        if steps:
            breaks = f"breaks_{len(self.definitions)}"
            lines = [
                f"\n\ndef {breaks}(x):",
                "    p = []",
                *steps,
                f"    return {self.test(condition, False)}\n\n",
            ]
            self.definitions.append("\n".join(lines))
        needs = [name for name in columns_of(condition) if name not in self.schema.places]
        return f"RULES.append(({words!a}, set({needs!a}),\n    {breaks}))"

    def test(self, condition: n.Condition, truth: bool) -> str:
        """Whether it comes out as `truth`. An undecided condition is neither true nor false."""
        denial = "" if truth else "not "
        match condition:
            case _ if condition in self._parts:
                return f"p[{self._parts[condition]}][{truth}]"
            case n.Compare(left, sign, right, within):
                sign, difference = sign if truth else OPPOSITE[sign], n.Sum(((1, left), (-1, right)))
                if sign in ("=", "!="):
                    bound = f"{'<=' if sign == '=' else '>'} {number_text(within)}"
                    return f"abs({self._rounded(difference)}) {bound}"
                return f"{self._rounded(difference)} {sign} 0"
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
                table = self._table(f"set([{', '.join(self._row(names, row) for row in rows)}])")
                return f"{self._key(names)} {denial}in {table}"
            case n.Determines(keys, name, rows):
                entries = (f"{self._row(keys, row)}: [{self._cell(name, row[-1])}]" for row in rows)
                table, otherwise = self._table(f"{{{', '.join(entries)}}}"), "" if truth else f"x[{name!a}]"
                return f"x[{name!a}] {denial}in {table}.get({self._key(keys)}, [{otherwise}])"
            case n.Matches(name, pattern):
                automaton = automaton_of(pattern)
                moves = [
                    [(chr(low), chr(high), to) for ranges, to in own for low, high in ranges]
                    for own in automaton.moves
                ]
                table = self._table(f"{moves!a}, {sorted(automaton.accepting)}")
                return f"(x[{name!a},] != '' and {denial}matches(x[{name!a},], *{table}))"
            case n.Call(_, names):
                texts = [f"x[{name!a},]" for name in names]
                filled = "".join(f"{text} != '' and " for text in texts)
                return f"({filled}{denial or 'bool'}({self._function(condition)}({', '.join(texts)})))"
            case n.Unique() | n.Fixes():
                raise NotExpressibleError("it compares a row with other rows")
            case n.Not(inner):
                return self.test(inner, not truth)
            case n.AllOf(parts) | n.AnyOf(parts):
                return _joined(
                    isinstance(condition, n.AllOf) == truth, [self.test(own, truth) for own in parts]
                )
            case n.Requires(premise, consequence):
                return self.test(n.AnyOf((n.Not(premise), consequence)), truth)
            case n.Iff(left, right):
                return self.test(n.AnyOf((n.AllOf((left, right)), n.Not(n.AnyOf((left, right))))), truth)

    def _table(self, code: str) -> str:
        if code not in self._tables:
            self._tables[code] = f"TABLE_{len(self._tables) + 1}"
            self.definitions.append(f"{self._tables[code]} = {code}")
        return self._tables[code]

    def _function(self, call: n.Call) -> str:
        if call.name not in self._functions:
            name = f"function_{len(self._functions) + 1}"
            self.definitions.append(source_of(function_of(call), name))
            self._functions[call.name] = name
        return self._functions[call.name]

    def _cell(self, key: str | n.DatePart | None, level: str) -> str:
        cell = cell_of(self.schema.column(key) if isinstance(key, str) else None, level)
        return "BLANK" if cell is None else ascii(cell)

    def _spelt(self, name: str) -> str:
        """The cell's level, as it was spelt."""
        column = self.schema.column(name)
        entries = ", ".join(f"{self._cell(name, level)}: {level!a}" for level in column.levels)
        return (
            f"{self._table(f'{{{entries}}}')}.get(x[{name!a}], x[{name!a},])"
            if column.values
            else f"x[{name!a}]"
        )

    def _key(self, keys: Iterable[str | n.DatePart]) -> str:
        return _tuple(self._term(n.Value(key) if isinstance(key, str) else key) for key in keys)

    def _row(self, keys: Iterable[str | n.DatePart], levels: Iterable[str]) -> str:
        return _tuple(map(self._cell, keys, levels))

    def _dated(self, name: str) -> str:
        return f"x[{name!a}], {self.schema.column(name).unit!a}"

    def _rounded(self, term: n.Term) -> str:
        places = rounding(term, self.schema)
        return f"round({self._term(term)}, {places})" if places else self._term(term)

    def _term(self, term: n.Term) -> str:
        match term:
            case n.Value(name):
                return f"x[{name!a}]"
            case n.Number(value):
                return number_text(value)
            case n.Sum(terms):
                parts = [
                    f"{number_text(weight)} * {self._term(own)}".removeprefix("1 * ") for weight, own in terms
                ]
                if 0 < len(parts) <= _LONGEST_CHAIN:
                    return f"({' + '.join(parts)})"
                return f"sum([{', '.join(parts)}])"
            case n.Product(left, right):
                return f"({self._term(left)} * {self._term(right)})"
            case n.Remainder(left, right):
                scale = 10 ** (rounding(term, self.schema) or 0)
                return f"remainder({self._term(left)}, {self._term(right)}, {scale})"
            case n.DatePart(part, name, zone):
                return f"part({part!a}, {self._dated(name)}{zone and f', {zone!a}'})"
            case n.Elapsed(unit, start, end):
                return f"(months({self._dated(start)}, {self._dated(end)}){' // 12' * (unit == 'year')})"
            case n.ClockMinutes(name):
                return f"(x[{name!a}] - 40 * (x[{name!a}] // 100))"
            case n.Lookup(keys, rows):
                entries = (f"{self._row(keys, row)}: {self._cell(None, row[-1])}" for row in rows)
                return self._table(f"{{{', '.join(entries)}}}") + f".get({self._key(keys)}, BLANK)"
            case n.Indicator(n.Truth(name)):
                return f"x[{name!a}]"
            case n.Indicator(condition):
                return f"({self.test(condition, True)})"


def _tuple(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items).rstrip()})"


def _joined(every: bool, tests: list[str]) -> str:
    if 0 < len(tests) <= _LONGEST_CHAIN:
        return f"({(' and ' if every else ' or ').join(tests)})"
    return f"{'all' if every else 'any'}([{', '.join(tests)}])"
