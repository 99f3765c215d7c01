"""Clauses as in DIMACS: literal `k` says that bit `k - 1` is set, and `-k` that it is clear."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from satisfit.base.arrays import Bits, Bools
from satisfit.engines.bits import pack_integers, unpack_integer

Clause = tuple[int, ...]
"""Holds where any of its literals does. Sorted by bit."""


def literal(bit: int, value: int) -> int:
    return bit + 1 if value else -bit - 1


def clause_of(literals: Iterable[int]) -> Clause:
    return tuple(sorted(set(literals), key=abs))


def forbid(literals: Iterable[int]) -> Clause:
    """The clause that rules out all of these literals holding together."""
    return clause_of(-each for each in literals)


def from_assignments(clauses: Iterable[Mapping[int, int]]) -> list[Clause]:
    """Convert the output of `satisfit.expression.to_clauses`."""
    return [clause_of(literal(bit, value) for bit, value in clause.items()) for clause in clauses]


def exactly_one(literals: Sequence[int]) -> list[Clause]:
    return [clause_of(literals), *map(forbid, combinations(literals, 2))]


def assume(clauses: Iterable[Clause], true: set[int]) -> list[Clause]:
    """What is left of the clauses once the literals in `true` hold."""
    false = {-each for each in true}
    return [
        clause if false.isdisjoint(clause) else tuple(each for each in clause if each not in false)
        for clause in clauses
        if true.isdisjoint(clause)
    ]


class Propagator:
    """Unit propagation over clauses and one-hot groups of bits."""

    def __init__(self, clauses: Iterable[Clause], groups: Iterable[range] = ()) -> None:
        self._holding: dict[int, list[Clause]] = defaultdict(list)
        self._rivals: dict[int, Clause] = {}
        self._short: list[Clause] = []
        for clause in clauses:
            self.add(clause)
        for group in groups:
            members = tuple(bit + 1 for bit in group)
            self._rivals.update(dict.fromkeys(members, members))
            self.add(members)

    def add(self, clause: Clause) -> None:
        if len(clause) < 2:
            self._short.append(clause)
        for each in clause:
            self._holding[each].append(clause)

    def remove(self, clause: Clause) -> None:
        if len(clause) < 2:
            self._short.remove(clause)
        for each in clause:
            self._holding[each].remove(clause)

    def implied(self, assumed: Iterable[int] = ()) -> set[int] | None:
        """The literals that follow from `assumed`, these included; None on a contradiction."""
        if () in self._short:
            return None
        queue = [*assumed, *(clause[0] for clause in self._short)]
        true: set[int] = set()
        while queue:
            new = queue.pop()
            if new in true:
                continue
            if -new in true:
                return None
            true.add(new)
            queue += [-rival for rival in self._rivals.get(new, ()) if rival != new]
            for clause in self._holding.get(-new, ()):
                undecided = (each for each in clause if -each not in true)
                last = next(undecided, None)
                if last is None:
                    return None
                if next(undecided, None) is None:
                    queue.append(last)
        return true


class RowSets:
    """For each literal, the rows in which it holds, as the bits of one integer."""

    def __init__(self, rows: Bits) -> None:
        self.count = len(rows)
        self.everything = (1 << self.count) - 1
        ones = pack_integers(rows)
        self.holding = [0, *ones, *(self.everything ^ column for column in reversed(ones))]
        """Indexed by the literal; a negative one counts from the end."""

    def meeting(self, literals: Iterable[int]) -> int:
        """The rows in which all of these literals hold."""
        rows = self.everything
        for each in literals:
            rows &= self.holding[each]
        return rows

    def breaking(self, clauses: Iterable[Clause]) -> int:
        """The rows that break any of these clauses."""
        rows = 0
        for clause in clauses:
            rows |= self.meeting(-each for each in clause)
        return rows

    def mask(self, rows: int) -> Bools:
        return unpack_integer(rows, self.count)
