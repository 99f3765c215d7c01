"""Numbers and terms as a person would write them."""

import math
from collections.abc import Iterable, Iterator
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
    for step in _steps(max(abs(first), abs(last)).adjusted()):
        number = (first / step).to_integral_value(ROUND_CEILING) * step
        if number <= last:
            return exact(number), float(step)
    return exact(low), 0.0


def _steps(exponent: int) -> Iterator[Decimal]:
    for power in range(exponent, exponent - _DIGITS, -1):
        yield from (Decimal(digit).scaleb(power) for digit in (5, 1))


def digits_length(number: Exact) -> float:
    """The nats that it takes to write a constant."""
    return math.log(10) * len(Decimal(number).normalize().as_tuple().digits) + 1 if number else 0.0


def is_round(number: Exact) -> bool:
    """Whether somebody would choose it for a limit: 7, 0.35, 1250, 365, 4096 or 9999, but not 52.1."""
    digits = "".join(map(str, Decimal(number).normalize().as_tuple().digits))
    if len(digits) <= 2 or digits[1:] in ("25", "75") or set(digits[1:]) == {"9"}:
        return True
    size = abs(int(number))
    return size == abs(number) and (size < 1000 or size.bit_count() == 1 or (size + 1).bit_count() == 1)


def total(terms: Iterable[tuple[Exact, Term]], constant: Exact = 0) -> Term:
    """Their sum, with what is added before what is taken away."""
    parts = [
        *((w, term) for w, term in terms if w),
        *[(1 if constant > 0 else -1, Number(max(constant, -constant)))],
    ]
    parts = sorted(parts if constant else parts[:-1], key=lambda part: part[0] < 0)
    if not parts or (len(parts) == 1 and constant):
        return Number(constant)
    return parts[0][1] if len(parts) == 1 and parts[0][0] == 1 else Sum(tuple(parts))


def between(low: Exact | None, term: Term, high: Exact | None, unit: str = "") -> Condition:
    """Bounds on a term, of which one may be missing."""
    if low is None:
        assert high is not None
        return Compare(term, "<=", Number(high, unit))
    if high is None or high == low:
        return Compare(term, ">=" if high is None else "=", Number(low, unit))
    return AllOf((Compare(Number(low, unit), "<=", term), Compare(term, "<=", Number(high, unit))))
