"""A counter's answer, and the number of rows that it stands for."""

import math
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any, Self

from satisfit.data.space import Space


def log2(value: Fraction) -> float:
    """The base-2 logarithm of a fraction of any size; `-inf` for 0."""
    return math.log2(value.numerator) - math.log2(value.denominator) if value else -math.inf


def exp2(exponent: float) -> Fraction:
    """`2 ** exponent` for an exponent of any size; 0 for `-inf`."""
    if exponent == -math.inf:
        return Fraction(0)
    whole = math.floor(exponent)
    return Fraction(2.0 ** (exponent - whole)) * Fraction(2) ** whole


def scientific(log2_value: float, digits: int = 4) -> str:
    """Write `2 ** log2_value` in scientific notation, however large or small it is."""
    if log2_value == -math.inf:
        return "0e+0"
    value = Context(prec=digits + 5, Emax=MAX_EMAX, Emin=MIN_EMIN).power(2, Decimal(log2_value))
    return f"{value:.{digits - 1}e}"


def _decimal(number: int) -> Decimal:
    """Decimal, unlike int, prints any number of digits. Converting by halves avoids quadratic time."""
    half = number.bit_length() // 2
    if half < 4096:
        return Decimal(number)
    exactly = Context(prec=MAX_PREC, Emax=MAX_EMAX)
    return exactly.fma(_decimal(number >> half), exactly.power(2, half), _decimal(number & (1 << half) - 1))


@dataclass(frozen=True)
class Estimate:
    """A share of the space, within a factor `1 + epsilon` except with probability `delta` (Definition A.1).

    Both are 0 when the share is exact. It is a fraction because shares go far below 1e-308. A
    counter that runs out of work may return a larger `epsilon` than it was asked for.
    """

    share: Fraction
    epsilon: float = 0.0
    delta: float = 0.0
    heuristic: bool = False
    """It comes from a Markov chain: `epsilon` is the spread between runs, and bounds nothing."""
    work: int = field(default=0, compare=False)
    """The steps that it took, if the counter tells, for callers that budget their work. It is not saved."""

    def __mul__(self, other: "Estimate") -> "Estimate":
        """The share of a product of sets, or of one set within another. The errors add up."""
        share = self.share * other.share
        if not share and any(factor.exact and not factor.share for factor in (self, other)):
            return Estimate(share)
        epsilon = self.epsilon + other.epsilon + self.epsilon * other.epsilon
        return Estimate(share, epsilon, self.delta + other.delta, self.heuristic or other.heuristic)

    def as_asked(self, epsilon: float, delta: float) -> "Estimate":
        """The same, rid of the rounding errors by which a product may pass the accuracy that was asked."""
        pairs = ((self.epsilon, epsilon), (self.delta, delta))
        epsilon, delta = (asked if math.isclose(own, asked) else own for own, asked in pairs)
        return Estimate(self.share, epsilon, delta, self.heuristic)

    @classmethod
    def from_log2(cls, log2_share: float, *, epsilon: float, delta: float) -> "Estimate":
        """Build an estimate from its logarithm, clamped to a share of 1."""
        return cls(exp2(min(0.0, log2_share)), epsilon, delta)

    @property
    def exact(self) -> bool:
        return self.epsilon == 0 and self.delta == 0

    @property
    def log2(self) -> float:
        return log2(self.share)


class Count(Fraction):
    """A number of rows that knows its accuracy. It compares and computes as a plain number.

    In a space with weighted variables it is the rows' total weight.
    """

    epsilon: float
    delta: float
    exact: bool
    heuristic: bool

    @classmethod
    def of(cls, estimate: Estimate, space: Space) -> "Count":
        count = cls(estimate.share * (space.scale if space.weights else space.size))
        count.epsilon, count.delta, count.exact = estimate.epsilon, estimate.delta, estimate.exact
        count.heuristic = estimate.heuristic
        return count

    @property
    def log2(self) -> float:
        return log2(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Count, (self.numerator, self.denominator), vars(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __format__(self, specification: str) -> str:
        text = str(self)
        return format(Decimal(text) if specification and "/" not in text else text, specification)

    def __str__(self) -> str:
        """In full, however long; in scientific notation if it is known only to within a factor."""
        if self.epsilon:
            return scientific(self.log2)
        top, bottom = _decimal(self.numerator), _decimal(self.denominator)
        if bottom == 1:
            return str(top)
        places = self.denominator.bit_length()
        if pow(10, places, self.denominator):
            return f"{top}/{bottom}"
        return f"{Context(prec=places + self.numerator.bit_length(), Emin=MIN_EMIN).divide(top, bottom):f}"

    def __repr__(self) -> str:
        return f"Count({self.describe()})"

    def describe(self) -> str:
        """The number with its standing: exact, or the accuracy of the estimate."""
        if self.exact:
            return f"{self} (exact)"
        if not self.epsilon:
            return f"{self} (right except with probability {self.delta:.2g})"
        if not self:
            return "none found (an estimate from draws, so a few may exist)"
        if self.heuristic:
            spread = f"agree to {100 * self.epsilon:.2g}%" if self.epsilon < 1 else "disagree widely"
            return f"roughly {self} (from a Markov chain, with no guarantee; runs {spread})"
        confidence = f", {100 * (1 - self.delta):.6g}% confidence" if self.delta else ""
        return f"about {self} (estimate, within {100 * self.epsilon:.2g}%{confidence})"

    def to_json(self) -> dict[str, Any]:
        return {
            "count": str(self),
            "log2_count": self.log2 if self else None,
            "exact": self.exact,
            "count_epsilon": self.epsilon,
            "count_delta": self.delta,
        } | ({"count_heuristic": True} if self.heuristic else {})
