"""The predictor of every learner here: the sign of a sparse polynomial."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from satisfit import Bits, Bools, Concept, Fixed, Floats, Names, Rng, TooHardError
from satisfit.expression import FALSE, TRUE, And, Expression, Literal, Or, Parity, Threshold
from satisfit_plugins.fourier.characters import Characters, Subset, row_numbers
from satisfit_plugins.fourier.transform import EXACT_LIMIT, coefficients_of, values_of
from satisfit_plugins.fourier.uncertainty import require_between

_GRID = 2.0**30
_LARGEST_NORM = 2.0**22
_EXPORT_LIMIT = 16
_TERMS_SHOWN = 12


def monomial(subset: Subset, names: Names) -> str:
    """A character in the user's column names."""
    return " * ".join(map(names.bit, subset)) or "1"


class Polynomial(Concept):
    """True where the sum of `weight * character` over `terms` is at least 0.

    Weights are rounded to multiples of 2^-30. Every sum is then exact, so that no answer depends on the
    order of additions, the batch or the machine.
    """

    kind = "polynomial"

    def __init__(self, n: int, terms: Mapping[Subset, float]) -> None:
        if not sum(map(abs, terms.values())) < _LARGEST_NORM:
            raise ValueError("the sizes of a polynomial's weights must sum to less than 2^22")
        rounded = {subset: round(weight * _GRID) / _GRID for subset, weight in terms.items()}
        self.n = n
        ranked = sorted(rounded.items(), key=lambda term: (-abs(term[1]), len(term[0]), term[0]))
        self.terms: dict[Subset, float] = {subset: weight for subset, weight in ranked if weight}
        """The weight of each set, the heaviest first."""
        self._characters = Characters(list(self.terms))
        self._weights = np.array(list(self.terms.values()), np.float64)
        self.support: tuple[int, ...] = tuple(self._characters.support.tolist())

    @classmethod
    def of_table(cls, n: int, variables: Sequence[int], table: Bools) -> Self:
        """The Fourier expansion of the junta that has this truth table over increasing `variables`."""
        weights = coefficients_of(table)
        masks = np.flatnonzero(weights).tolist()
        return cls(n, {members(mask, variables): weights[mask] for mask in masks})

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @cached_property
    def table(self) -> Bools:
        """The truth table over `support`."""
        weights = np.zeros(1 << len(self.support))
        weights[self._characters.xor(1 << np.arange(len(self.support)))] = self._weights
        return values_of(weights) >= 0

    @property
    def constant(self) -> bool | None:
        """The value everywhere, if the other terms together cannot outweigh the empty set's."""
        bias = self.terms.get((), 0.0)
        reach = sum(abs(weight) for subset, weight in self.terms.items() if subset)
        return bias >= 0 if reach <= bias or reach < -bias else None

    def values(self, rows: Bits) -> Floats:
        """The polynomial itself, before its sign is taken."""
        return self._characters.combine(self._weights, rows)

    def __call__(self, rows: Bits) -> Bools:
        size = len(self.support)
        if size <= EXACT_LIMIT and len(self.terms) * max(len(rows), 4096) > 16 << size:
            return self.table[row_numbers(rows[:, self._characters.support])]
        return self.values(rows) >= 0

    def restrict(self, fixed: Fixed) -> "Polynomial":
        terms: dict[Subset, float] = defaultdict(float)
        for subset, weight in self.terms.items():
            zeros = sum(not fixed[bit] for bit in subset if bit in fixed)
            terms[tuple(bit for bit in subset if bit not in fixed)] += -weight if zeros % 2 else weight
        return Polynomial(self.n, terms)

    def describe(self, names: Names) -> str:
        lines = [
            f"true where this sum is at least 0, a variable being +1 if set and -1 if not "
            f"(terms: {len(self.terms):,}, degree: {self.degree}, variables: {len(self.support):,})"
        ]
        shown = list(self.terms.items())[:_TERMS_SHOWN]
        lines += [f"  {weight:+.4f}  {monomial(subset, names)}" for subset, weight in shown]
        if len(self.terms) > len(shown):
            lines.append(f"  and {len(self.terms) - len(shown):,} more, none larger")
        return "\n".join(lines)

    def description_length(self) -> float:
        """Each term's variables, and a byte for its weight."""
        return sum((len(subset) + 1) * math.log(self.n + 1) + math.log(256) for subset in self.terms)

    def expression(self) -> Expression:
        bias = self.terms.get((), 0.0)
        varying = {subset: weight for subset, weight in self.terms.items() if subset}
        if self.constant is not None:
            return TRUE if self.constant else FALSE
        if len(varying) == 1:
            [(subset, weight)] = varying.items()
            return Parity(subset, (len(subset) + (weight < 0)) % 2)
        if self.degree == 1:
            weights = tuple(int(2 * _GRID * weight) for weight in varying.values())
            bound = int(_GRID * (sum(varying.values()) - bias))
            return Threshold(tuple(bit for (bit,) in varying), weights, bound)
        if len(self.support) > _EXPORT_LIMIT:
            raise TooHardError(
                f"this polynomial reads {len(self.support)} variables, and only one that is linear or reads "
                f"at most {_EXPORT_LIMIT} can be written as a formula. Keep it as a model file."
            )
        return _decision_tree(self.table, self.support)

    def to_json(self) -> dict[str, Any]:
        return {"n": self.n, "terms": [[list(subset), weight] for subset, weight in self.terms.items()]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        n, terms = data["n"], {tuple(subset): weight for subset, weight in data["terms"]}
        if type(n) is not int or n < 0 or len(terms) != len(data["terms"]):
            raise ValueError("a polynomial needs a number of variables, and each set once")
        for subset, weight in terms.items():
            inside = all(type(bit) is int and 0 <= bit < n for bit in subset)
            if not inside or list(subset) != sorted(set(subset)) or type(weight) not in (int, float):
                raise ValueError(f"the term {list(subset)} needs increasing variables below {n} and a weight")
        return cls(n, terms)


def random_polynomial(n: int, *, rng: Rng, terms: int = 8, degree: int = 3) -> Polynomial:
    """Up to `terms` random sets of 1 to `degree` variables, with normal weights."""
    require_between("terms", terms, 1, 100_000)
    require_between("degree", degree, 1)
    sizes = rng.integers(min(n, 1), min(n, degree) + 1, terms)
    sets = (tuple(sorted(rng.choice(n, size, replace=False).tolist())) for size in sizes)
    return Polynomial(n, {subset: rng.normal() for subset in sets})


def members(mask: int, variables: Sequence[int]) -> Subset:
    """The set whose number is `mask`, among `variables`."""
    return tuple(bit for place, bit in enumerate(variables) if mask >> place & 1)


def _decision_tree(table: Bools, variables: Sequence[int]) -> Expression:
    if table.all() or not table.any():
        return TRUE if table[0] else FALSE
    halves = table.reshape(2, -1)
    if np.array_equal(*halves):
        return _decision_tree(halves[0], variables[:-1])
    branches = [
        (Literal(variables[-1], value), _decision_tree(halves[value], variables[:-1])) for value in (0, 1)
    ]
    return Or(tuple(test if rest == TRUE else And((test, rest)) for test, rest in branches if rest != FALSE))
