"""Boolean expressions over bits: the common language in which any concept can be exported or combined.

An expression may use one object in many places. Work on it is linear in its distinct nodes.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, islice, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Bools, Ints, batches, cube
from satisfit.base.errors import TooHardError
from satisfit.base.graphs import Shareable, fold, named_parts

_LIMB_BITS = 30
"""A long weight is cut into digits of so many bits, of which a float adds millions exactly."""
_CACHE_CELLS = 1 << 16
"""So many floats stay in the processor's cache."""
_FEW_BITS = 18
"""Up to here, a truth table stands in for a product that grows beyond it."""


@dataclass(frozen=True)
class Literal:
    """True where `bit` equals `value`."""

    bit: int
    value: int = 1


@dataclass(frozen=True, eq=False)
class And(Shareable):
    parts: "tuple[Expression, ...]"


@dataclass(frozen=True, eq=False)
class Or(Shareable):
    parts: "tuple[Expression, ...]"


@dataclass(frozen=True)
class Threshold:
    """True where the sum of `weights[i] * row[bits[i]]` is at least `bound`."""

    bits: tuple[int, ...]
    weights: tuple[int, ...]
    bound: int

    def totals(self, rows: Bits) -> NDArray[Any]:
        """Each row's weighted sum, exactly: `int64`, or Python integers where that could overflow."""
        read, limbs = self._limbs
        parts = np.empty((len(rows), limbs.shape[1]), np.int64)
        for batch in batches(len(rows), len(limbs), _CACHE_CELLS):
            parts[batch] = rows[batch, read].astype(limbs.dtype) @ limbs
        if parts.shape[1] == 1:
            return parts[:, 0]
        places = np.array([1 << _LIMB_BITS * place for place in range(parts.shape[1])], object)
        return parts.astype(object) @ places

    @cached_property
    def _limbs(self) -> tuple[slice | Ints, NDArray[Any]]:
        """The bits to read, and their weights in digits so small that floating point adds them exactly."""
        bits, weights = np.array(self.bits, np.int64), np.array([int(w) for w in self.weights], object)
        read: slice | Ints = bits
        if len(bits) and np.ptp(bits) < 4 * len(bits):
            read, dense = slice(bits.min(), bits.max() + 1), np.zeros(np.ptp(bits) + 1, object)
            np.add.at(dense, bits - bits.min(), weights)
            weights = dense
        if (reach := sum(map(abs, weights))) < 1 << 53:
            return read, weights.astype(exact_type(reach))[:, None]
        shifts = range(0, reach.bit_length(), _LIMB_BITS)
        digits = np.array([np.abs(weights) >> shift & (1 << _LIMB_BITS) - 1 for shift in shifts])
        return read, (np.sign(weights) * digits).T.astype(np.float64)


@dataclass(frozen=True)
class Parity:
    """True where the sum of `bits` is `value` modulo 2."""

    bits: tuple[int, ...]
    value: int


Expression: TypeAlias = Literal | And | Or | Threshold | Parity
Term: TypeAlias = dict[int, int]
"""The value that each of some bits must have."""
TRUE = And(())
FALSE = Or(())


def parts_of(expression: Expression) -> tuple[Expression, ...]:
    return expression.parts if isinstance(expression, And | Or) else ()


def shared_parts(expression: Expression) -> list[Expression]:
    """Those to work out or name first, each after those in it. Most expressions have none."""
    return named_parts(expression, parts_of)


def negate(expression: Expression) -> Expression:
    """The complement, with the negation pushed down to the leaves."""
    return fold(expression, parts_of, _negated)


def _negated(expression: Expression, parts: list[Expression]) -> Expression:
    match expression:
        case Literal(bit, value):
            return Literal(bit, 1 - value)
        case And():
            return Or(tuple(parts))
        case Or():
            return And(tuple(parts))
        case Threshold(bits, weights, bound):
            return Threshold(bits, tuple(-weight for weight in weights), 1 - bound)
        case Parity(bits, value):
            return Parity(bits, 1 - value)


def evaluate(expression: Expression, rows: Bits) -> Bools:
    """One bool per row."""
    known: dict[int, Bools] = {}
    for part in shared_parts(expression):
        known[id(part)] = _evaluated(part, rows, known)
    return _evaluated(expression, rows, known)


def _evaluated(expression: Expression, rows: Bits, known: dict[int, Bools]) -> Bools:
    match expression:
        case _ if id(expression) in known:
            return known[id(expression)]
        case Literal(bit, value):
            return rows[:, bit] == value
        case And(parts) | Or(parts):
            every = isinstance(expression, And)
            join, held = np.logical_and if every else np.logical_or, np.full(len(rows), every)
            for part in parts:
                join(held, _evaluated(part, rows, known), out=held)
            return held
        case Threshold():
            return expression.totals(rows) >= expression.bound
        case Parity(bits, value):
            return rows[:, list(bits)].sum(axis=1) % 2 == value


def exact_type(reach: int) -> type:
    """The fastest type of array in which sums of integers up to this size are exact."""
    kinds = ((24, np.float32), (53, np.float64), (62, np.int64))
    return next((kind for digits, kind in kinds if reach < 1 << digits), object)


def support(expression: Expression) -> set[int]:
    """The bits that it mentions."""
    bits: set[int] = set()

    def note(node: Expression, _: list[None]) -> None:
        if not isinstance(node, And | Or):
            bits.update([node.bit] if isinstance(node, Literal) else node.bits)

    fold(expression, parts_of, note)
    return bits


def conjuncts(expression: Expression) -> tuple[Expression, ...]:
    """Parts that all have to hold, none of them an `And`."""
    whole = simplify(expression)
    return whole.parts if isinstance(whole, And) else (whole,)


def joined(join: type[And] | type[Or], parts: Iterable[Expression]) -> Expression:
    """With no constant, repeat or `join` among its parts. A single part stands for itself."""
    kept = dict.fromkeys(chain.from_iterable(own.parts if isinstance(own, join) else (own,) for own in parts))
    if (decisive := FALSE if join is And else TRUE) in kept:
        return decisive
    return next(iter(kept)) if len(kept) == 1 else join(tuple(kept))


def simplify(expression: Expression) -> Expression:
    """The same function, with no constant, repeat, zero weight or needless nesting inside it."""
    return fold(expression, parts_of, _simplified)


def _simplified(expression: Expression, parts: list[Expression]) -> Expression:
    match expression:
        case And() | Or():
            return joined(type(expression), parts)
        case Threshold(bits, weights, bound):
            terms = sorted(term for term in _substitute_sum(bits, weights, Literal)[0].items() if term[1])
            need, sizes = bound - sum(w for _, w in terms if w < 0), [abs(w) for _, w in terms]
            if not 0 < need <= sum(sizes):
                return TRUE if need <= 0 else FALSE
            if need <= min(sizes) or need > sum(sizes) - min(sizes):
                return joined(Or if need <= min(sizes) else And, (Literal(b, int(w > 0)) for b, w in terms))
            unit = math.gcd(*sizes)
            return Threshold(
                tuple(b for b, _ in terms), tuple(w // unit for _, w in terms), -(-bound // unit)
            )
        case Parity(bits, value):
            odd = tuple(sorted(bit for bit, times in Counter(bits).items() if times % 2))
            if len(odd) > 1:
                return Parity(odd, value)
            return Literal(odd[0], value) if odd else (TRUE, FALSE)[value]
    return expression


def substitute(expression: Expression, replace: Callable[[int], Literal | int]) -> Expression:
    """Put `replace(bit)`, a literal or the constant 0 or 1, in the place of each bit."""
    return fold(expression, parts_of, lambda node, parts: _substituted(node, parts, replace))


def _substituted(
    expression: Expression, parts: list[Expression], replace: Callable[[int], Literal | int]
) -> Expression:
    match expression:
        case Literal(bit, value):
            new = replace(bit)
            if isinstance(new, Literal):
                return new if value else Literal(new.bit, 1 - new.value)
            return TRUE if new == value else FALSE
        case And() | Or():
            absorbing = FALSE if isinstance(expression, And) else TRUE
            constants = [part for part in parts if isinstance(part, And | Or) and not part.parts]
            kept = tuple(part for part in parts if not isinstance(part, And | Or) or part.parts)
            return absorbing if absorbing in constants else type(expression)(kept)
        case Threshold(bits, weights, bound):
            terms, constant = _substitute_sum(bits, weights, replace)
            return Threshold(tuple(terms), tuple(terms.values()), bound - constant)
        case Parity(bits, value):
            terms, constant = _substitute_sum(bits, (1,) * len(bits), replace)
            return Parity(tuple(bit for bit, weight in terms.items() if weight % 2), (value - constant) % 2)


def _substitute_sum(
    bits: tuple[int, ...], weights: tuple[int, ...], replace: Callable[[int], Literal | int]
) -> tuple[dict[int, int], int]:
    terms: dict[int, int] = {}
    constant = 0
    for bit, weight in zip(bits, weights, strict=True):
        new = replace(bit)
        if isinstance(new, Literal):
            terms[new.bit] = terms.get(new.bit, 0) + (weight if new.value else -weight)
            constant += 0 if new.value else weight
        else:
            constant += weight * int(new)
    return terms, constant


def to_terms(expression: Expression, limit: int = 100_000) -> list[Term]:
    """An equivalent DNF over the same bits. Raises `TooHardError` as soon as it needs over `limit` terms."""
    places: dict[int, int] = {}
    narrowed = substitute(expression, lambda bit: Literal(places.setdefault(bit, len(places))))
    if len(places) > _FEW_BITS:
        return _multiplied_out(expression, limit)
    with suppress(TooHardError):
        return _multiplied_out(expression, min(limit, 1 << len(places)))
    rows = cube(len(places))
    return _at_most(limit, _paths(rows, evaluate(narrowed, rows), list(places)))


def _paths(rows: Bits, truth: Bools, bits: list[int]) -> Iterator[Term]:
    """The accepting paths of a decision tree for a truth table."""
    if truth.all():
        yield {}
    elif truth.any():
        sides = [(rows[rows[:, 0] == value, 1:], truth[rows[:, 0] == value]) for value in (0, 1)]
        if (sides[0][1] == sides[1][1]).all():
            yield from _paths(*sides[0], bits[1:])
        else:
            for value, side in enumerate(sides):
                yield from ({bits[0]: value} | term for term in _paths(*side, bits[1:]))


def _at_most(limit: int, terms: Iterable[Term]) -> list[Term]:
    if len(found := list(islice(terms, limit + 1))) > limit:
        raise TooHardError(
            f"written out over its own variables, the rule has over {limit:,} parts."
            " Keep it in its own class's format, or export it as .py or .sql."
        )
    return found


def _multiplied_out(expression: Expression, limit: int) -> list[Term]:
    return fold(expression, parts_of, lambda node, parts: _at_most(limit, _terms_of(node, parts, limit)))


def _terms_of(expression: Expression, parts: list[list[Term]], limit: int) -> Iterable[Term]:
    match expression:
        case Literal(bit, value):
            return [{bit: value}]
        case Or():
            return chain.from_iterable(parts)
        case And():
            return reduce(lambda so_far, own: _at_most(limit, _products(so_far, own)), parts, [Term()])
        case Threshold(bits, weights, bound):
            return _minimal_winning_sets(bits, weights, bound)
        case Parity(bits, value):
            numbers = (number for number in range(1 << len(bits)) if number.bit_count() % 2 == value)
            return ({bit: number >> place & 1 for place, bit in enumerate(bits)} for number in numbers)


def _products(lefts: list[Term], rights: list[Term]) -> Iterator[Term]:
    for left, right in product(lefts, rights):
        if all(left.get(bit, value) == value for bit, value in right.items()):
            yield left | right


def _minimal_winning_sets(bits: tuple[int, ...], weights: tuple[int, ...], bound: int) -> Iterator[Term]:
    items = sorted(zip(bits, weights, strict=True), key=lambda item: -abs(item[1]))
    need = bound - sum(weight for weight in weights if weight < 0)
    stack = [(0, need, sum(map(abs, weights)), Term())]
    while stack:
        place, need, left, term = stack.pop()
        if need <= 0:
            yield term
        elif need <= left:
            bit, weight = items[place]
            stack.append((place + 1, need, left - abs(weight), term))
            stack.append((place + 1, need - abs(weight), left - abs(weight), term | {bit: int(weight > 0)}))


def to_clauses(expression: Expression, limit: int = 100_000) -> list[dict[int, int]]:
    """An equivalent CNF over the same bits. A clause holds where any of its bits has its value."""
    return [{bit: 1 - value for bit, value in term.items()} for term in to_terms(negate(expression), limit)]
