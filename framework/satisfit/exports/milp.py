"""Conditions as a mixed-integer linear program.

Each condition gets a 0/1 expression that equals its truth, by big-M rows where it compares numbers. So the
program's solutions, without their auxiliary variables, are the valid rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from satisfit.base.errors import SatisfitError
from satisfit.conditions import Constraint, is_discrete, lift
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import decimals, linear
from satisfit.conditions.evaluation import FALSE, OPPOSITE, TRUE
from satisfit.conditions.lowering import by_level, row_cases, row_test, where
from satisfit.conditions.wording import name_text, reason_text
from satisfit.data.schema import Column, Schema

Bound: TypeAlias = Fraction | float
Linear: TypeAlias = dict[int, Fraction]
"""The weight of each variable, with the constant at `CONSTANT`."""
CONSTANT = -1
_ONE: Linear = {CONSTANT: Fraction(1)}
_FINEST = 6
"""The digits that stand for a strict inequality between numbers of unlimited digits."""
_DAY, _PASSES = 86_400, 4


@dataclass(frozen=True)
class Variable:
    """A column's number, or with `level` its indicator of one value. An auxiliary one has no column."""

    low: Bound = 0
    high: Bound = 1
    whole: bool = True
    column: str | None = None
    level: str | None = None


class _RefusalError(Exception):
    pass


def _sum(*parts: tuple[Fraction | int, Linear]) -> Linear:
    total: Linear = {}
    for weight, part in parts:
        for variable, own in part.items():
            total[variable] = total.get(variable, Fraction(0)) + weight * own
    return {variable: weight for variable, weight in total.items() if weight}


def _total(parts: Iterable[Linear], constant: Fraction | int = 0) -> Linear:
    return _sum((constant, _ONE), *((1, part) for part in parts))


def _not(flag: Linear) -> Linear:
    return _sum((1, _ONE), (-1, flag))


def _conjuncts(condition: n.Condition) -> Iterator[n.Condition]:
    seen, stack = set(), [condition]
    while stack:
        if id(part := stack.pop()) not in seen:
            seen.add(id(part))
            if isinstance(part, n.AllOf):
                stack += reversed(part.conditions)
            else:
                yield part


def _factors(term: n.Term) -> Iterator[n.Term]:
    """The terms that its arithmetic is done on."""
    if isinstance(term, n.Sum | n.Product | n.Remainder):
        for part in n.parts_of(term):
            yield from _factors(part)
    else:
        yield term


class Program:
    """The first variables are the modelled columns, in order. A column of labels holds its value's place."""

    def __init__(self, schema: Schema, constraints: Sequence[Constraint]) -> None:
        self.schema = schema
        self.variables: list[Variable] = []
        self.rows: list[tuple[Linear, str]] = []
        """Each sum is `>=` 0 or `=` 0."""
        self.starts: dict[int, str] = {}
        """The words of the constraint that starts at a row."""
        self._tests: dict[tuple[n.Condition, int], Linear] = {}
        self._cells = {column.name: self._cell(column) for column in schema.modelled}
        self._levels = {column.name: self._indicators(column) for column in schema.discrete}
        self.narrow(constraints)
        self._blanks = {column.name: self._blank(column) for column in schema.numeric if column.blanks}
        for constraint in constraints:
            self.starts[len(self.rows)] = words = reason_text(constraint.condition, schema)
            try:
                for part in n.shared_parts(constraint.condition):
                    self._test(part, FALSE)
                for part in _conjuncts(constraint.condition):
                    self._require(part)
            except _RefusalError as cause:
                raise SatisfitError(f"a linear program cannot hold the rule '{words}': {cause}.") from None

    def _new(self, variable: Variable) -> Linear:
        self.variables.append(variable)
        return {len(self.variables) - 1: Fraction(1)}

    def _cell(self, column: Column) -> Linear:
        if column.numeric:
            return self._new(Variable(-math.inf, math.inf, column.kind == "integer", column.name))
        numbers = self._numbers(column)
        whole = all(number.denominator == 1 for number in numbers)
        return self._new(Variable(min(numbers), max(numbers), whole, column.name))

    def _numbers(self, column: Column) -> list[Fraction]:
        if not column.values:
            return [Fraction(place) for place in range(len(column.levels))]
        return [number or Fraction(0) for number in by_level(n.Value(column.name), column.name, self.schema)]

    def _indicators(self, column: Column) -> dict[str, Linear]:
        cell = self._cells[column.name]
        if column.kind == "boolean":
            return dict(zip(column.levels, (_not(cell), cell), strict=True))
        flags = [self._new(Variable(column=column.name, level=level)) for level in column.levels]
        self.rows += [
            (_total(flags, -1), "="),
            (_sum((-1, cell), *zip(self._numbers(column), flags, strict=True)), "="),
        ]
        return dict(zip(column.levels, flags, strict=True))

    def _blank(self, column: Column) -> Linear:
        """A blank number is 0, on each side where the column has a bound."""
        cell, blank = self._cells[column.name], self._new(Variable(column=column.name, level=""))
        (place,) = cell
        own = self.variables[place]
        for sign, end in ((1, own.low), (-1, own.high)):
            if math.isfinite(end):
                self.rows.append((_sum((sign, cell), (-sign * Fraction(end), _not(blank))), ">="))
        self.variables[place] = replace(own, low=min(own.low, 0), high=max(own.high, 0))
        return blank

    def _range(self, total: Linear) -> tuple[Bound, Bound]:
        low: Bound = total.get(CONSTANT, 0)
        high = low
        for variable, weight in total.items():
            if variable != CONSTANT:
                ends = weight * self.variables[variable].low, weight * self.variables[variable].high
                low, high = low + min(ends), high + max(ends)
        return low, high

    def narrow(self, constraints: Sequence[Constraint]) -> None:
        """Bound each number, where it is not blank, by the inequalities that hold in every row."""
        sums = []
        for test in (part for each in constraints for part in _conjuncts(each.condition)):
            if isinstance(test, n.Compare) and test.operator != "!=" and not is_discrete(test, self.schema):
                constant, weights = linear(n.Sum(((1, test.left), (-1, test.right))))
                if all(isinstance(term, n.Value) for term in weights):
                    cells = ((w, self._cells[n.columns_of(term)[0]]) for term, w in weights.items())
                    total, slack = _sum((constant, _ONE), *cells), Fraction(str(test.within))
                    blank = {name for name in n.columns_of(test) if self.schema.column(name).holds_blanks}
                    signs = {"=": (1, -1), ">": (1,), ">=": (1,)}.get(test.operator, (-1,))
                    sums += [(_sum((sign, total), (slack, _ONE)), blank) for sign in signs]
        for total, blank in sums * _PASSES:
            for place, weight in total.items():
                own = self.variables[place]
                if (
                    place != CONSTANT
                    and blank <= {own.column}
                    and self.schema.column(str(own.column)).numeric
                ):
                    end = -self._range({at: w for at, w in total.items() if at != place})[1] / weight
                    if math.isfinite(end):
                        scale = 10 ** (0 if own.whole else 2 * _FINEST)
                        low = max(own.low, Fraction(math.ceil(end * scale), scale)) if weight > 0 else own.low
                        high = (
                            min(own.high, Fraction(math.floor(end * scale), scale))
                            if weight < 0
                            else own.high
                        )
                        if low <= high:
                            self.variables[place] = replace(own, low=low, high=high)

    def _end(self, total: Linear, side: int) -> Fraction:
        """Its least (0) or greatest (1) value."""
        if not math.isfinite(end := self._range(total)[side]):
            loose = (
                self.variables[at].column for at, w in total.items() if math.isinf(self._range({at: w})[side])
            )
            name = name_text(next(filter(None, loose), "COLUMN"))
            raise _RefusalError(
                f"it needs both bounds of {name}. Put a line 'LOW <= {name} <= HIGH' in a .rules file,"
                " and learn with --require"
            )
        return Fraction(end)

    def _require(self, condition: n.Condition) -> None:
        """Add the rows that say that it is not false. Where it can, this needs no auxiliary variable."""
        excuses, parts = list[Linear](), [condition]
        while parts:
            match part := parts.pop():
                case _ if (part, FALSE) in self._tests:
                    excuses.append(_not(self._tests[part, FALSE]))
                case n.AnyOf(inner):
                    parts += reversed(inner)
                case n.Requires(premise, consequence):
                    parts += [consequence, n.Not(premise)]
                case n.Not(n.AllOf(inner)):
                    parts += map(n.Not, inner)
                case n.Compare(_, sign) if sign != "!=" and not parts:
                    excuse = _total([*excuses, *self._blanks_of(part.left, part.right)])
                    for side in self._sides(part):
                        self.rows.append(
                            (
                                _sum((1, side), (max(Fraction(0), -self._end(side, 0)), excuse))
                                if excuse
                                else side,
                                ">=",
                            )
                        )
                    return
                case _:
                    excuses.append(_not(self._test(part, FALSE)))
        self.rows.append((_total(excuses, -1), ">="))

    def _sides(self, test: n.Compare) -> list[Linear]:
        """The sums that are all at least 0 exactly where it is true."""
        gap = _sum((1, self._term(test.left)), (-1, self._term(test.right)))
        if test.operator == "=":
            return [_sum((sign, gap), (Fraction(str(test.within)), _ONE)) for sign in (1, -1)]
        strict = self._step(test.left, test.right) if test.operator in ("<", ">") else 0
        return [_sum((1 if test.operator in (">", ">=") else -1, gap), (-strict, _ONE))]

    def _step(self, *terms: n.Term) -> Fraction:
        places = decimals(n.Sum(tuple((1, term) for term in terms)), self.schema)
        return Fraction(1, 10 ** (_FINEST if places is None else places))

    def _blanks_of(self, *terms: n.Term) -> list[Linear]:
        blanks: list[n.Condition] = []
        for factor in (own for term in terms for own in _factors(term)):
            if isinstance(factor, n.Lookup):
                listed = (row_test(factor.keys, row, self.schema) for row in factor.rows if row[-1])
                blanks.append(n.Compare(n.Indicator(n.AnyOf(tuple(listed))), "=", n.Number(0)))
            elif not isinstance(factor, n.Indicator):
                blanks += map(n.Blank, n.columns_of(factor))
        return [flag for blank in dict.fromkeys(blanks) if (flag := self.truth(blank))]

    def truth(self, condition: n.Condition) -> Linear:
        """1 where it is true, else 0. It may add variables and rows, which rule no row out."""
        return self._test(condition, TRUE)

    def _test(self, condition: n.Condition, truth: int) -> Linear:
        """1 where it comes out as `truth`, else 0."""
        if (condition, truth) not in self._tests:
            self._tests[condition, truth] = self._new_test(condition, truth)
        return self._tests[condition, truth]

    def _new_test(self, condition: n.Condition, truth: int) -> Linear:
        match condition:
            case n.Truth(name):
                true = self._cells[name]
            case n.Among(name, levels):
                true = _total(self._levels[name].get(level, {}) for level in dict.fromkeys(levels))
            case n.Blank(name):
                true = self._levels[name].get("", {}) if name in self._levels else self._blanks.get(name, {})
            case n.Not(inner):
                return self._test(inner, TRUE - truth)
            case n.AllOf(parts) | n.AnyOf(parts):
                join = self._all if isinstance(condition, n.AllOf) == (truth == TRUE) else self._any
                return join([self._test(part, truth) for part in parts])
            case n.Requires(premise, consequence):
                return self._test(n.AnyOf((n.Not(premise), consequence)), truth)
            case n.Iff(left, right):
                return self._test(n.AnyOf((n.AllOf((left, right)), n.Not(n.AnyOf((left, right))))), truth)
            case n.Compare(left, sign, right, within):
                sign = sign if truth == TRUE else OPPOSITE[sign]
                step = self._step(left, right, n.Number(within))
                sides = self._sides(n.Compare(left, "=" if sign == "!=" else sign, right, within))
                true = self._all([self._at_least_0(side, step) for side in sides])
                return self._all(
                    [_not(true) if sign == "!=" else true, *map(_not, self._blanks_of(left, right))]
                )
            case n.Determines() | n.Listed():
                return self._test(row_cases(condition, truth, self.schema), TRUE)
            case _ if not is_discrete(condition, self.schema):
                raise _RefusalError("it is no rule on numbers or labels. Export it as .rules or .py")
            case _:
                return self._test(lift(where(condition, truth, self.schema), self.schema), TRUE)
        return true if truth == TRUE else _not(true)

    def _all(self, flags: list[Linear]) -> Linear:
        flags = [flag for flag in flags if flag != _ONE]
        if len(flags) < 2 or not all(flags):
            return min(flags, key=len, default=_ONE)
        every = self._new(Variable())
        self.rows += [(_sum((1, flag), (-1, every)), ">=") for flag in flags]
        self.rows.append((_total([every, *map(_not, flags)], -1), ">="))
        return every

    def _any(self, flags: list[Linear]) -> Linear:
        return _not(self._all([*map(_not, flags)]))

    def _at_least_0(self, total: Linear, step: Fraction) -> Linear:
        low, high = self._range(total)
        if low >= 0 or high < 0:
            return _ONE if low >= 0 else {}
        flag = self._new(Variable())
        self.rows.append((_sum((1, total), (-self._end(total, 0), _not(flag))), ">="))
        self.rows.append((_sum((-1, total), (-step, _ONE), (self._end(total, 1) + step, flag)), ">="))
        return flag

    def _term(self, term: n.Term) -> Linear:
        constant, weights = linear(term)
        return _sum((constant, _ONE), *((weight, self._part(part)) for part, weight in weights.items()))

    def _part(self, term: n.Term) -> Linear:
        match term:
            case n.Value(name):
                return self._cells[name]
            case n.Indicator(condition):
                return self._test(condition, TRUE)
            case _ if (cases := self._cases(term)) is not None:
                return _sum(*cases)
            case n.Product(one, other):
                for few, rest in ((one, other), (other, one)):
                    if (cases := self._cases(few)) is not None:
                        factor = self._term(rest)
                        return _sum(*((value, self._times(flag, factor)) for value, flag in cases if value))
            case n.Remainder(top, bottom) if (cases := self._cases(bottom)) is not None:
                whole, step = self._term(top), self._step(top, bottom)
                return _total(self._times(flag, self._divided(whole, by, step)[1]) for by, flag in cases)
            case n.Lookup(keys, rows):
                flags = [self.truth(row_test(keys, row, self.schema)) for row in rows if row[-1]]
                return _sum(*zip((Fraction(row[-1]) for row in rows if row[-1]), flags, strict=True))
            case n.ClockMinutes(name):
                cell = self._cells[name]
                return _sum((1, cell), (-40, self._divided(cell, 100, self._step(n.Value(name)))[0]))
            case n.DatePart(part, name, "") if self.schema.column(name).unit != "month":
                cell, step = self._cells[name], self._step(n.Value(name))
                days, time = (
                    (cell, {}) if self.schema.column(name).unit == "day" else self._divided(cell, _DAY, step)
                )
                if part == "minute":
                    return self._divided(self._divided(time, 3600, step)[1], 60, step)[0]
                if part == "hour":
                    return self._divided(time, 3600, step)[0]
                if part in ("date", "weekday"):
                    return days if part == "date" else _total([self._divided(_total([days], 3), 7, 1)[1]], 1)
        raise _RefusalError("it is not linear in its numbers. Export it as .rules, .sql or .py")

    def _cases(self, term: n.Term) -> list[tuple[Fraction, Linear]] | None:
        """Each value of a term that has few, and where it has it."""
        if isinstance(term, n.Indicator):
            return [(Fraction(1), flag := self._part(term)), (Fraction(0), _not(flag))]
        constant, weights = linear(term)
        if not weights:
            return [(constant, _ONE)]
        if len(names := n.columns_of(term)) != 1 or names[0] not in self._levels:
            return None
        values = [value or Fraction(0) for value in by_level(term, names[0], self.schema)]
        return list(zip(values, self._levels[names[0]].values(), strict=True))

    def _times(self, flag: Linear, total: Linear) -> Linear:
        """McCormick's rows, which are exact for a factor of 0 or 1."""
        if flag == _ONE:
            return total
        low, high = self._end(total, 0), self._end(total, 1)
        product = self._new(Variable(min(low, Fraction(0)), max(high, Fraction(0)), whole=False))
        for sign, end in ((1, low), (-1, high)):
            self.rows.append((_sum((sign, product), (-sign * end, flag)), ">="))
            self.rows.append((_sum((sign, total), (-sign, product), (-sign * end, _not(flag))), ">="))
        return product

    def _divided(self, total: Linear, by: Fraction | int, step: Fraction | int) -> tuple[Linear, Linear]:
        """The whole quotient, and the remainder."""
        if not by:
            return {}, total
        low, high = sorted(end / by for end in self._range(_sum((Fraction(1), total))))
        ends = (end if math.isinf(end) else math.floor(end) for end in (low, high))
        quotient = self._new(Variable(*ends))  # type: ignore[arg-type]
        most = abs(Fraction(by)) - step
        rest = self._new(Variable(0, most, False) if by > 0 else Variable(-most, 0, False))
        self.rows.append((_sum((1, total), (-by, quotient), (-1, rest)), "="))
        return quotient, rest
