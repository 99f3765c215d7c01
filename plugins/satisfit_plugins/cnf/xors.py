"""The rule of a file that has XOR lines beside its clauses."""

from collections.abc import Sequence

from satisfit import Concept, Conjunction, Predicate
from satisfit.engines.clauses.literals import Clause, from_assignments
from satisfit.engines.gf2 import solved_for
from satisfit.expression import Parity, to_clauses
from satisfit_plugins.cnf.formula import CNF, Projection

SHORT = 12
_CLAUSES_PER_CLAUSE = 10
"""Short XORs become clauses unless these would outnumber the file's own by so much. A few gates in a
circuit are best searched with the rest, and a system of equations is best eliminated."""


def rule_of(shown: int, n: int, clauses: Sequence[Sequence[int]], parities: Sequence[Parity]) -> Concept:
    """Variables past the `shown` ones, up to `n`, are hidden."""
    clauses, short = list(clauses), [parity for parity in parities if len(parity.bits) <= SHORT]
    if sum(2 ** len(parity.bits) // 2 for parity in short) <= _CLAUSES_PER_CLAUSE * len(clauses):
        clauses += [clause for parity in short for clause in _as_clauses(parity)]
        parities = [parity for parity in parities if len(parity.bits) > SHORT]
    if parities and n > shown:
        # A hidden variable that is in no clause can always put its parity right.
        free = set(range(shown, n)).difference(abs(each) - 1 for clause in clauses for each in clause)
        left, parities = solved_for(parities, free)[1], []
        for parity in left:
            if max(parity.bits, default=0) < shown:
                parities.append(parity)
                continue
            bits = list(parity.bits)
            while len(bits) > 4:
                clauses += _as_clauses(Parity((*bits[:3], n), 0))
                bits, n = [n, *bits[3:]], n + 1
            clauses += _as_clauses(Parity(tuple(bits), parity.value))
    rule = CNF(n, clauses) if n == shown else Projection(shown, n - shown, clauses)
    if not parities:
        return rule
    return Conjunction(shown, (*[rule] * bool(clauses), *(Predicate(shown, parity) for parity in parities)))


def _as_clauses(parity: Parity) -> list[Clause]:
    return from_assignments(to_clauses(parity))
