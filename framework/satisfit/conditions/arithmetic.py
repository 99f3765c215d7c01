"""What can be said of a term without any rows: its linear form, its digits and its unit."""

from decimal import Decimal
from fractions import Fraction

from satisfit.conditions import nodes as n
from satisfit.data.schema import Schema

_SPARE_DIGITS = 2
"""Kept beyond the columns' own, so that a row with finer numbers than any before is judged by them."""
_MOST_DIGITS = 14
"""A float holds few more, so rounding to them would remove no noise."""


def linear(term: n.Term) -> tuple[Fraction, dict[n.Term, Fraction]]:
    """Its constant, and the weight of each part that is neither a constant, a sum nor a multiple."""
    constant, weights = Fraction(0), dict[n.Term, Fraction]()
    stack = [(Fraction(1), term)]
    while stack:
        weight, part = stack.pop()
        match part:
            case n.Number(value):
                constant += weight * Fraction(str(value))
            case n.Sum(terms):
                stack += [(weight * Fraction(str(own)), inner) for own, inner in reversed(terms)]
            case n.Product(n.Number(value), inner) | n.Product(inner, n.Number(value)):
                stack.append((weight * Fraction(str(value)), inner))
            case _:
                weights[part] = weights.get(part, Fraction(0)) + weight
    return constant, weights


def rounding(term: n.Term, schema: Schema) -> int | None:
    """The digits that its arithmetic is rounded to, or None for all."""
    places = decimals(term, schema)
    if places is None or places + _SPARE_DIGITS > _MOST_DIGITS:
        return None
    return places and places + _SPARE_DIGITS


def unit_of(term: n.Term, schema: Schema) -> str:
    """The unit of a date, a timestamp or a time of day. A difference of two has none."""
    match term:
        case n.Value(column):
            return schema.column(column).unit
        case n.Number(_, unit):
            return unit
        case n.DatePart("date", _):
            return "day"
        case n.Sum(terms):
            dated = [(weight, unit) for weight, part in terms if (unit := unit_of(part, schema))]
            if sum(weight for weight, _ in dated) == 1 and len({unit for _, unit in dated}) == 1:
                return dated[0][1]
    return ""


def decimals(term: n.Term, schema: Schema) -> int | None:
    """The digits that its values can have after the point; None if there is no limit."""
    match term:
        case n.Value(column) | n.ClockMinutes(column):
            return schema.column(column).precision
        case n.Number(value):
            return _digits(value)
        case n.Indicator() | n.DatePart() | n.Elapsed():
            return 0
        case n.Lookup():
            return term.index.columns[-1].decimals
        case n.Sum(terms):
            own = [(decimals(part, schema), weight) for weight, part in terms]
            places = [None if count is None else count + _digits(weight) for count, weight in own]
        case n.Product(left, right) | n.Remainder(left, right):
            places = [decimals(left, schema), decimals(right, schema)]
    known = [count for count in places if count is not None]
    if len(known) < len(places):
        return None
    return sum(known) if isinstance(term, n.Product) else max(known, default=0)


def _digits(value: n.Exact) -> int:
    return 0 if isinstance(value, int) else len(f"{Decimal(str(value)):f}".partition(".")[2].rstrip("0"))
