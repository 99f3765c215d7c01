"""Terms as sub-cubes of a space: their volume, their cost and their neighbours."""

import math
from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

from satisfit import Floats, Ints, Space
from satisfit_plugins.dnf.formula import DNF

Term = tuple[int, ...]
"""Literals `2 * bit + value` in ascending order. `literal ^ 1` is the negation; `2 * n` is always true."""


def terms_of(g: DNF) -> list[Term]:
    literals = g.literals.tolist()
    return [tuple(literals[start:stop]) for start, stop in pairwise(g.starts.tolist())]


def formula_of(n: int, terms: Iterable[Term]) -> DNF:
    """The DNF of `terms`, shortest first."""
    terms = sorted(terms, key=lambda term: (len(term), term))
    return DNF.from_literals(n, list(map(len, terms)), list(chain.from_iterable(terms)))


class Cubes:
    """The terms over one space. A categorical column is tested by one `=` or by any number of `!=`."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.true = 2 * space.n
        self.chance: Floats = np.append(np.column_stack([1 - space.probabilities, space.probabilities]), 1.0)
        self._group: list[range | None] = [
            space.groups[number] if number >= 0 else None for number in space.group_of.repeat(2).tolist()
        ]
        self._costs: dict[int, float] = {}

    def cost(self, width: int) -> float:
        """The nats that a term of this width adds to a formula's description."""
        if width not in self._costs:
            term = tuple(range(0, 2 * width, 2))
            self._costs[width] = formula_of(self.space.n, [term]).description_length()
        return self._costs[width]

    def log_volume(self, term: Term) -> float:
        """The natural logarithm of the term's share of the space."""
        free, allowed = self._by_column(term)
        shares = [len(values) / len(group) for group, values in allowed.items()]
        return float(np.log(self.chance[free]).sum()) + sum(map(math.log, shares))

    def chances(self, term: Term) -> Floats:
        """The chance of each literal inside `term`."""
        free, allowed = self._by_column(term)
        chance = self.chance.copy()
        chance[free] = 1
        chance[[literal ^ 1 for literal in free]] = 0
        for group, values in allowed.items():
            ones = np.zeros(len(group))
            ones[[bit - group.start for bit in values]] = 1 / len(values)
            chance[2 * group.start : 2 * group.stop] = np.column_stack([1 - ones, ones]).ravel()
        return chance

    def exclusions(self, term: Term) -> list[int]:
        """The term's `!=` literals."""
        return [literal for literal in term if self._group[literal] and not literal & 1]

    def term(self, literals: Iterable[int]) -> Term:
        """The shortest way to write the conjunction of `literals`, which must be able to hold."""
        written, allowed = self._by_column(set(literals))
        for group, values in allowed.items():
            if len(values) == 1:
                written.append(2 * min(values) + 1)
            else:
                written += [2 * bit for bit in group if bit not in values]
        return tuple(sorted(written))

    def relaxations(self, term: Term) -> tuple[Ints, Ints, Floats]:
        """The ways to widen a term that has a literal.

        Each is the place of a literal, a literal that may hold in its stead, and the volume that this adds
        over the term's own.
        """
        _, allowed = self._by_column(term)
        found = []
        for place, literal in enumerate(term):
            if (group := self._group[literal]) is None:
                found.append((place, literal ^ 1, 1.0))
            elif literal & 1:
                found.append((place, literal ^ 1, len(group) - 1))
                found += [(place, 2 * bit + 1, 1.0) for bit in group if bit != literal >> 1]
            else:
                found.append((place, literal ^ 1, 1 / len(allowed[group])))
        places, others, ratios = map(np.array, zip(*found, strict=True))
        return places, others, ratios

    def relaxed(self, term: Term, place: int, other: int) -> tuple[Term, Term]:
        """The wider term that one of the `relaxations` gives, and the part of it that is new."""
        rest, group = term[:place] + term[place + 1 :], self._group[other]
        new = self.term([*rest, other])
        if group is None or other == term[place] ^ 1:
            return rest, new
        return self.term([*rest, *(2 * bit for bit in group if 2 * bit + 1 not in (term[place], other))]), new

    def _by_column(self, literals: Iterable[int]) -> tuple[list[int], dict[range, set[int]]]:
        """The literals on two-valued columns, and the bits that each other column may still set."""
        if not self.space.groups:
            return list(literals), {}
        free: list[int] = []
        allowed: dict[range, set[int]] = {}
        for literal in literals:
            if (group := self._group[literal]) is None:
                free.append(literal)
                continue
            values = allowed[group] if group in allowed else set(group)
            allowed[group] = values & {literal >> 1} if literal & 1 else values - {literal >> 1}
        return free, allowed
