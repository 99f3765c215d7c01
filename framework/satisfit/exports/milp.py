"""Conditions as a mixed-integer linear program.

Each condition gets a 0/1 expression that equals its truth, by big-M rows where it compares numbers. So the
program's solutions, without their auxiliary variables, are the valid rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import compress

from satisfit.base.errors import SatisfitError
from satisfit.conditions import Constraint, is_discrete, lift
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import decimals, linear
from satisfit.conditions.lowering import Lowering, by_level, row_cases, row_test
from satisfit.conditions.two_valued import TwoValued
from satisfit.conditions.wording import name_text, reason_text
from satisfit.data.dates import DAY
from satisfit.data.schema import Column, Schema
from satisfit.exports.linear import CONSTANT, ONE, Linear, LinearProgram, UnboundedError, Variable, total
from satisfit.exports.omissions import NotExpressibleError

_FINEST = 6
"""The digits that stand for a strict inequality between numbers of unlimited digits."""
_PASSES = 4
"""Each carries bounds one step further along a chain such as `a <= b <= c`."""


class Program(LinearProgram, TwoValued[Linear]):
    """The first variables are the modelled columns, in order. A column of labels holds its value's place."""

    def __init__(self, schema: Schema, constraints: Sequence[Constraint]) -> None:
        LinearProgram.__init__(self)
        TwoValued.__init__(self)
        self.schema = schema
        self.starts: dict[int, str] = {}
        """The words of the constraint that starts at a row."""
        self._cells = {column.name: self._cell(column) for column in schema.modelled}
        self._levels = {column.name: self._indicators(column) for column in schema.discrete}
        self.narrow(constraints)
        self._blanks = {column.name: self._blank(column) for column in schema.numeric if column.blanks}
        for constraint in constraints:
            self.starts[len(self.rows)] = words = reason_text(constraint.condition, schema)
            refusal = f"a linear program cannot hold the rule '{words}'"
            try:
                for part in n.shared_parts(constraint.condition):
                    self.where(part, False)
                for part in n.conjuncts(constraint.condition):
                    self._require(part)
            except NotExpressibleError as cause:
                raise SatisfitError(f"{refusal}: {cause}.") from None
            except UnboundedError as column:
                name = name_text(str(column))
                raise SatisfitError(
                    f"{refusal}: it needs both bounds of {name}. Put a line 'LOW <= {name} <= HIGH' in a"
                    " .rules file, and learn with --require."
                ) from None

    def _cell(self, column: Column) -> Linear:
        if column.numeric:
            return self.new(Variable(-math.inf, math.inf, column.kind == "integer", column.name))
        numbers = self._numbers(column)
        whole = all(number.denominator == 1 for number in numbers)
        return self.new(Variable(min(numbers), max(numbers), whole, column.name))

    def _numbers(self, column: Column) -> list[Fraction]:
        if not column.values:
            return [Fraction(place) for place in range(len(column.levels))]
        return [number or Fraction(0) for number in by_level(n.Value(column.name), column.name, self.schema)]

    def _indicators(self, column: Column) -> dict[str, Linear]:
        cell = self._cells[column.name]
        if column.kind == "boolean":
            return dict(zip(column.levels, (ONE - cell, cell), strict=True))
        flags = [self.new(Variable(column=column.name, level=level)) for level in column.levels]
        number = total(own * flag for own, flag in zip(self._numbers(column), flags, strict=True))
        self.add(total(flags) - 1, -1 * cell + number, sign="=")
        return dict(zip(column.levels, flags, strict=True))

    def _blank(self, column: Column) -> Linear:
        """A blank number is 0, on each side where the column has a bound."""
        cell, blank = self._cells[column.name], self.new(Variable(column=column.name, level=""))
        (place,) = cell
        own = self.variables[place]
        for sign, end in ((1, own.low), (-1, own.high)):
            if math.isfinite(end):
                self.add(sign * (cell - Fraction(end) * (ONE - blank)))
        self.variables[place] = replace(own, low=min(own.low, 0), high=max(own.high, 0))
        return blank

    def narrow(self, constraints: Sequence[Constraint]) -> None:
        """Bound each number, where it is not blank, by the inequalities that hold in every row."""
        bounding = []
        for test in (part for each in constraints for part in n.conjuncts(each.condition)):
            if isinstance(test, n.Compare) and test.operator != "!=" and not is_discrete(test, self.schema):
                if not all(isinstance(term, n.Value) for term in linear(test.gap)[1]):
                    continue
                gap, slack = self._term(test.gap), Fraction(str(test.within))
                blanks = {name for name in n.columns_of(test) if self.schema.column(name).holds_blanks}
                places = [at for at in gap if at != CONSTANT and blanks <= {self.variables[at].column}]
                signs = {"=": (1, -1), ">": (1,), ">=": (1,)}.get(test.operator, (-1,))
                bounding += [(at, sign * gap + slack) for sign in signs for at in places]
        for place, side in bounding * _PASSES:
            if self.schema.modelled[place].numeric:
                self._bound(place, side)

    def _bound(self, place: int, side: Linear) -> None:
        """Narrow a variable, given that the `side` is at least 0."""
        own, weight = self.variables[place], side[place]
        if math.isfinite(end := -self.range(side - Linear({place: weight}))[1] / weight):
            scale = 10 ** (0 if own.whole else 2 * _FINEST)
            low = max(own.low, Fraction(math.ceil(end * scale), scale)) if weight > 0 else own.low
            high = min(own.high, Fraction(math.floor(end * scale), scale)) if weight < 0 else own.high
            if low <= high:
                self.variables[place] = replace(own, low=low, high=high)

    def _require(self, condition: n.Condition) -> None:
        """Add the rows that say that it is not false. Where it can, this needs no auxiliary variable."""
        excuses, parts = list[Linear](), [condition]
        while parts:
            match part := parts.pop():
                case _ if (part, False) in self.known:
                    excuses.append(ONE - self.known[part, False])
                case n.AnyOf(inner):
                    parts += reversed(inner)
                case n.Requires(premise, consequence):
                    parts += [consequence, n.Not(premise)]
                case n.Not(n.AllOf(inner)):
                    parts += map(n.Not, inner)
                case n.Compare(_, sign) if sign != "!=" and not parts:
                    excuse = total([*excuses, *self._blanks_of(part)])
                    for side in self._sides(part):
                        self.add(side - min(self.least(side), Fraction(0)) * excuse if excuse else side)
                    return
                case _:
                    excuses.append(ONE - self.where(part, False))
        self.add(total(excuses) - 1)

    def _sides(self, test: n.Compare) -> list[Linear]:
        """The sums that are all at least 0 exactly where it is true. `!=` is taken for `=`."""
        gap = self._term(test.left) - self._term(test.right)
        if test.operator in ("=", "!="):
            return [sign * gap + Fraction(str(test.within)) for sign in (1, -1)]
        strict = self._step(test.gap) if test.operator in ("<", ">") else 0
        return [(1 if test.operator in (">", ">=") else -1) * gap - strict]

    def _step(self, *terms: n.Term) -> Fraction:
        places = decimals(n.Sum(tuple((1, term) for term in terms)), self.schema)
        return Fraction(1, 10 ** (_FINEST if places is None else places))

    def _blanks_of(self, test: n.Compare) -> list[Linear]:
        """The flags that leave it undecided."""
        blanks: list[n.Condition] = []
        for term in n.walk(test.gap, lambda own: n.parts_of(own) if isinstance(own, n.Arithmetic) else ()):
            if isinstance(term, n.Lookup):
                listed = (row_test(term.keys, row, self.schema) for row in term.rows if row[-1])
                blanks.append(n.Compare(n.Indicator(n.AnyOf(tuple(listed))), "=", n.Number(0)))
            elif not n.parts_of(term):
                blanks += map(n.Blank, n.columns_of(term))
        return [flag for blank in dict.fromkeys(blanks) if (flag := self.truth(blank))]

    def truth(self, condition: n.Condition) -> Linear:
        """1 where it is true, else 0. It may add variables and rows, which rule no row out."""
        return self.where(condition, True)

    def where(self, condition: n.Condition, truth: bool) -> Linear:
        """Each flag is made once."""
        self.known[condition, truth] = flag = super().where(condition, truth)
        return flag

    def joined(self, every: bool, parts: list[Linear]) -> Linear:
        return self.all_of(parts) if every else ONE - self.all_of([ONE - flag for flag in parts])

    def atom(self, atom: n.Atom, truth: bool) -> Linear:
        match atom:
            case n.Truth(name):
                true = self._cells[name]
            case n.Among(name, levels):
                true = total(self._levels[name].get(level, 0) for level in dict.fromkeys(levels))
            case n.Blank(name):
                true = total([self._levels.get(name, {}).get("", 0), self._blanks.get(name, 0)])
            case n.Compare(_, sign, _, within):
                test = atom if truth else replace(atom, operator=n.OPPOSITE[sign])
                step = self._step(atom.gap, n.Number(within))
                true = self.all_of([self.at_least_0(side, step) for side in self._sides(test)])
                filled = (ONE - blank for blank in self._blanks_of(atom))
                return self.all_of([ONE - true if test.operator == "!=" else true, *filled])
            case n.Determines() | n.Listed():
                return self.truth(row_cases(atom, truth, self.schema))
            case n.Matches(name) | n.Call(_, (name,)) if name in self._levels:
                meeting = by_level(n.Indicator(atom if truth else n.Not(atom)), name, self.schema)
                return total(compress(self._levels[name].values(), meeting))
            case _ if not is_discrete(atom, self.schema):
                raise NotExpressibleError("it is no rule on numbers or labels. Export it as .rules or .py")
            case _:
                return self.truth(lift(Lowering(self.schema).atom(atom, truth), self.schema))
        return true if truth else ONE - true

    def _term(self, term: n.Term) -> Linear:
        constant, weights = linear(term)
        return total([constant, *(weight * self._part(part) for part, weight in weights.items())])

    def _part(self, term: n.Term) -> Linear:
        match term:
            case n.Value(name):
                return self._cells[name]
            case n.Indicator(condition):
                return self.truth(condition)
            case _ if (cases := self._cases(term)) is not None:
                return total(value * flag for value, flag in cases)
            case n.Product(one, other):
                for few, rest in ((one, other), (other, one)):
                    if (cases := self._cases(few)) is not None:
                        factor = self._term(rest)
                        return total(value * self.times(flag, factor) for value, flag in cases if value)
            case n.Remainder(top, bottom) if (cases := self._cases(bottom)) is not None:
                whole, step = self._term(top), self._step(top, bottom)
                return total(self.times(flag, self.divided(whole, by, step)[1]) for by, flag in cases)
            case n.Lookup(keys, rows):
                listed = (row for row in rows if row[-1])
                return total(
                    Fraction(row[-1]) * self.truth(row_test(keys, row, self.schema)) for row in listed
                )
            case n.ClockMinutes(name):
                return self._cells[name] - 40 * self.divided(self._cells[name], 100, self._step(term))[0]
            case n.DatePart("date" | "weekday" | "hour" | "minute" as part, name, ""):
                if (unit := self.schema.column(name).unit) != "month":
                    return self._date_part(part, self._cells[name], unit, self._step(n.Value(name)))
        raise NotExpressibleError("it is not linear in its numbers. Export it as .rules, .sql or .py")

    def _date_part(self, part: str, cell: Linear, unit: str, step: Fraction) -> Linear:
        days, time = (cell, Linear()) if unit == "day" else self.divided(cell, DAY, step)
        if part in ("date", "weekday"):
            return days if part == "date" else self.divided(days + 3, 7, 1)[1] + 1
        hour, rest = self.divided(time, 3600, step)
        return hour if part == "hour" else self.divided(rest, 60, step)[0]

    def _cases(self, term: n.Term) -> list[tuple[Fraction, Linear]] | None:
        """Each value of a term that has few, and where it has it."""
        if isinstance(term, n.Indicator):
            return [(Fraction(1), flag := self._part(term)), (Fraction(0), ONE - flag)]
        constant, weights = linear(term)
        if not weights:
            return [(constant, ONE)]
        if len(names := n.columns_of(term)) != 1 or names[0] not in self._levels:
            return None
        values = [value or Fraction(0) for value in by_level(term, names[0], self.schema)]
        return list(zip(values, self._levels[names[0]].values(), strict=True))
