"""A mixed-integer linear program, and the standard ways to write logic, products and quotients in one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

Exact: TypeAlias = Fraction | int
Bound: TypeAlias = Fraction | float
CONSTANT = -1


class Linear(dict[int, Fraction]):
    """The weight of each variable, with the constant at `CONSTANT`. A *flag* is one that is 0 or 1."""

    def __add__(self, other: "Linear | Exact") -> "Linear":
        return total([self, other])

    def __sub__(self, other: "Linear | Exact") -> "Linear":
        return total([self, -1 * other])

    def __rmul__(self, factor: Exact) -> "Linear":
        return Linear({variable: factor * weight for variable, weight in self.items() if factor})


ONE = Linear({CONSTANT: Fraction(1)})


def total(parts: Iterable[Linear | Exact]) -> Linear:
    weights: dict[int, Fraction] = {}
    for part in parts:
        for variable, weight in (part if isinstance(part, Linear) else part * ONE).items():
            weights[variable] = weights.get(variable, 0) + weight
    return Linear({variable: weight for variable, weight in weights.items() if weight})


@dataclass(frozen=True)
class Variable:
    """A column's number, or with `level` its indicator of one value. An auxiliary one has no column."""

    low: Bound = 0
    high: Bound = 1
    whole: bool = True
    column: str | None = None
    level: str | None = None


class UnboundedError(Exception):
    """A big-M row needs a bound that a column lacks. The argument is the column."""


class LinearProgram:
    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.rows: list[tuple[Linear, str]] = []
        """Each sum is `>=` 0 or `=` 0."""

    def new(self, variable: Variable) -> Linear:
        self.variables.append(variable)
        return Linear({len(self.variables) - 1: Fraction(1)})

    def add(self, *sums: Linear, sign: str = ">=") -> None:
        self.rows += [(own, sign) for own in sums]

    def range(self, sum_: Linear) -> tuple[Bound, Bound]:
        low: Bound = sum_.get(CONSTANT, 0)
        high = low
        for variable, weight in sum_.items():
            if variable != CONSTANT:
                ends = weight * self.variables[variable].low, weight * self.variables[variable].high
                low, high = low + min(ends), high + max(ends)
        return low, high

    def least(self, sum_: Linear) -> Fraction:
        if math.isinf(low := self.range(sum_)[0]):
            loose = (at for at, weight in sum_.items() if math.isinf(self.range(Linear({at: weight}))[0]))
            raise UnboundedError(next(filter(None, (self.variables[at].column for at in loose)), "COLUMN"))
        return Fraction(low)

    def greatest(self, sum_: Linear) -> Fraction:
        return -self.least(-1 * sum_)

    def all_of(self, flags: list[Linear]) -> Linear:
        flags = [flag for flag in flags if flag != ONE]
        if len(flags) < 2 or not all(flags):
            return min(flags, key=len, default=ONE)
        every = self.new(Variable())
        self.add(*(flag - every for flag in flags), every - total(flags) + (len(flags) - 1))
        return every

    def at_least_0(self, sum_: Linear, step: Fraction) -> Linear:
        """A flag, by big-M rows. Where it is 0, the sum is at most `-step`."""
        low, high = self.range(sum_)
        if low >= 0 or high < 0:
            return ONE if low >= 0 else Linear()
        flag = self.new(Variable())
        self.add(
            sum_ - self.least(sum_) * (ONE - flag), -1 * sum_ - step + (self.greatest(sum_) + step) * flag
        )
        return flag

    def times(self, flag: Linear, sum_: Linear) -> Linear:
        """McCormick's rows, which are exact for a factor of 0 or 1."""
        if flag == ONE:
            return sum_
        low, high = self.least(sum_), self.greatest(sum_)
        product = self.new(Variable(min(low, Fraction(0)), max(high, Fraction(0)), whole=False))
        for sign, end in ((1, low), (-1, high)):
            self.add(sign * (product - end * flag), sign * (sum_ - product - end * (ONE - flag)))
        return product

    def divided(self, sum_: Linear, by: Exact, step: Exact) -> tuple[Linear, Linear]:
        """The whole quotient, and the remainder. The sum's values are `step` apart."""
        if not by:
            return Linear(), sum_
        ends = sorted(end / Fraction(by) for end in self.range(sum_))
        low, high = (end if math.isinf(end) else math.floor(end) for end in ends)
        quotient, most = self.new(Variable(low, high)), abs(Fraction(by)) - step
        rest = self.new(Variable(0, most, False) if by > 0 else Variable(-most, 0, False))
        self.add(sum_ - by * quotient - rest, sign="=")
        return quotient, rest
