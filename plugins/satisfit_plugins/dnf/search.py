"""An exact search for the share of rows that satisfy no term.

It splits on whole terms too, so it counts a few dozen wide terms that no decision diagram holds.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from operator import and_, or_

from satisfit import Space
from satisfit_plugins.dnf.formula import DNF

_STEPS_PER_NODE = 12
_BITS_PER_STEP = 1_000

Masks = frozenset[int]


class OutOfSteps(Exception):
    """The search has used up its steps."""


def _ones(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Splitter:
    """Splits on columns and on terms, with components and a cache.

    A term is a mask. Each column has a *flag* bit, set if the term reads it, followed by one bit for each
    of its values, set if the term rules that value out.
    """

    def __init__(self, space: Space, steps: int) -> None:
        self.steps = steps
        self._space = space
        self._flag_of: list[int] = []
        self._values: dict[int, int] = {}
        self._first_bit: dict[int, int] = {}
        flag = 0
        for bits in space.columns:
            self._flag_of += [flag] * len(bits)
            self._first_bit[flag] = bits.start
            self._values[flag] = 2 if space.group_of[bits.start] < 0 else len(bits)
            flag += 1 + self._values[flag]
        self._price = 1 + flag // _BITS_PER_STEP
        self._flags = sum(1 << flag for flag in self._values)
        self._cache: dict[Masks, Fraction] = {}

    def masks(self, g: DNF) -> Masks:
        self._spend(len(g.literals))
        grouped = (self._space.group_of >= 0).tolist()

        def literal(bit: int, value: int) -> int:
            flag = self._flag_of[bit]
            own = 2 << (bit - self._first_bit[flag] if grouped[bit] else 1)
            return (self._span(flag) ^ own << flag) if value else (own | 1) << flag

        return frozenset(reduce(or_, (literal(*item) for item in term.items())) for term in g.terms)

    def miss(self, terms: Masks) -> Fraction:
        """The share of rows that satisfy none of the terms."""
        if not terms or 0 in terms:
            return Fraction(not terms)
        if terms not in self._cache:
            self._spend(_STEPS_PER_NODE + 2 * len(terms))
            self._cache[terms] = self._split(terms)
        return self._cache[terms]

    def _split(self, terms: Masks) -> Fraction:
        if len(terms) == 1:
            return 1 - self._share(*terms)
        everywhere, anywhere = reduce(and_, terms), reduce(or_, terms)
        spans = map(self._span, _ones(everywhere & self._flags))
        if common := everywhere & sum(span for span in spans if not span & (anywhere ^ everywhere)):
            return 1 - self._share(common) * (1 - self.miss(frozenset(term ^ common for term in terms)))
        parts = self._parts(terms)
        if len(parts) > 1:
            return math.prod(map(self.miss, parts), start=Fraction(1))

        flag = self._busiest(terms)
        readers = sum(term >> flag & 1 for term in terms)
        if readers < len(terms) <= (anywhere & self._flags).bit_count() and readers <= 8 + len(terms) // 4:
            term = max(terms, key=int.bit_count)
            span = sum(map(self._span, _ones(term & self._flags)))
            if (span ^ term).bit_count() == (term & self._flags).bit_count():
                rest = terms - {term}
                return self.miss(rest) - self._share(term) * self._given(rest, span, span ^ term)
        span = self._span(flag)
        values = [1 << place for place in _ones(span)][1:]
        self._spend(len(values) * len(terms))
        return sum(
            (self._share(span ^ value) * self._given(terms, span, value) for value in values), Fraction()
        )

    def _given(self, terms: Masks, span: int, values: int) -> Fraction:
        """`miss`, given that the columns in `span` take these values."""
        outside = ~span
        return self.miss(frozenset([term & outside for term in terms if not term & values]))

    def _parts(self, terms: Masks) -> list[Masks]:
        parts, left = [], list(terms)
        while left:
            part = [left.pop()]
            reach, size = part[0] & self._flags, 0
            while left and size < len(part):
                self._spend(len(left) // 4)
                size, apart = len(part), []
                for term in left:
                    if term & reach:
                        reach |= term & self._flags
                        part.append(term)
                    else:
                        apart.append(term)
                left = apart
            parts.append(frozenset(part))
        return parts

    def _busiest(self, terms: Masks) -> int:
        """The flag of a column that most terms read, from a binary counter run in all columns at once."""
        digits = [0] * len(terms).bit_length()
        for term in terms:
            carry, place = term & self._flags, 0
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
        best = self._flags
        for digit in reversed(digits):
            best = best & digit or best
        return best.bit_length() - 1

    def _span(self, flag: int) -> int:
        return ((2 << self._values[flag]) - 1) << flag

    def _share(self, term: int) -> Fraction:
        if not self._space.traits:
            return Fraction(1, 1 << (term & self._flags).bit_count())
        top = bottom = 1
        for flag in _ones(term & self._flags):
            self._spend(1)
            weight = self._space.weights.get(self._first_bit[flag])
            if weight is None:
                top *= (self._span(flag) & ~term).bit_count()
                bottom *= self._values[flag]
            else:
                top *= weight.numerator if term >> flag & 2 else weight.denominator - weight.numerator
                bottom *= weight.denominator
        return Fraction(top, bottom)

    def _spend(self, steps: int) -> None:
        self.steps -= steps * self._price
        if self.steps < 0:
            raise OutOfSteps
