"""Numbers and terms as a person would write them."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, Decimal

from satisfit.conditions import AllOf, Compare, Condition, Number, Sum, Term

Exact = int | Decimal
_DIGITS = 15


def exact(number: float | Decimal) -> Exact:
    """The decimal that a float stands for."""
    decimal = number if isinstance(number, Decimal) else Decimal(repr(float(number)))
    return int(decimal) if decimal == decimal.to_integral_value() else decimal.normalize()


def roundest(low: float, high: float) -> tuple[Exact, float]:
    """The number from `low` to `high` on the coarsest grid of ones and fives, and the step of that grid."""
    if low <= 0 <= high:
        return 0, math.inf
    first, last = Decimal(exact(low)), Decimal(exact(high))
    exponent = max(abs(first), abs(last)).adjusted()
    for power in range(exponent, exponent - _DIGITS, -1):
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            if (number := (first / step).to_integral_value(ROUND_CEILING) * step) <= last:
                return exact(number), float(step)
    return exact(low), 0.0


def digits_of(number: Exact) -> str:
    """Its significant digits."""
    return "".join(map(str, Decimal(number).normalize().as_tuple().digits))


def digits_length(number: Exact) -> float:
    """The nats that it takes to write a constant."""
    return math.log(10) * len(digits_of(number)) + 1 if number else 0.0


def is_round(number: Exact) -> bool:
    """Whether somebody would choose it for a limit: 7, 0.35, 1250, 365, 4096 or 9999, but not 52.1."""
    digits = digits_of(number)
    if len(digits) <= 2 or digits[1:] in ("25", "75") or set(digits[1:]) == {"9"}:
        return True
    size = abs(int(number))
    return size == abs(number) and (size < 1000 or size.bit_count() == 1 or (size + 1).bit_count() == 1)


def total(terms: Iterable[tuple[Exact, Term]], constant: Exact = 0) -> Term:
    """Their sum, with what is added before what is taken away."""
    parts = [(weight, term) for weight, term in terms if weight]
    if not parts:
        return Number(constant)
    if constant:
        parts.append((1, Number(constant)) if constant > 0 else (-1, Number(-constant)))
    parts.sort(key=lambda part: part[0] < 0)
    return parts[0][1] if len(parts) == 1 and parts[0][0] == 1 else Sum(tuple(parts))


def difference(earlier: Term, later: Term) -> Sum:
    return Sum(((1, later), (-1, earlier)))


def between(low: Exact | None, term: Term, high: Exact | None, unit: str = "") -> Condition:
    """Bounds on a term, of which one may be missing."""
    if low is None:
        assert high is not None
        return Compare(term, "<=", Number(high, unit))
    if high is None or high == low:
        return Compare(term, ">=" if high is None else "=", Number(low, unit))
    return AllOf((Compare(Number(low, unit), "<=", term), Compare(term, "<=", Number(high, unit))))
