"""An instance as the files that outside solvers read. Each function yields a file's lines."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from satisfit import Bits, Ints, TooHardError
from satisfit_plugins.hardness.classes.monotone import Monotone2CNF
from satisfit_plugins.hardness.classes.thresholds import QuadraticThreshold, TwoHalfspaces
from satisfit_plugins.hardness.signatures.circuit import FALSE, TRUE, Circuit, to_bits

MOST_DENSE_ROWS = 7_000
"""For the forms whose files grow faster than the circuit. Weights then stay under Python's 4,300 digits."""
MOST_MONOTONE_CLAUSES = 20_000_000

# A clause is a list of (place among a, b, c, u, v; whether that literal is negated).
_PARITY = [[*enumerate(flips), (3, 1 - sum(flips) % 2)] for flips in product((0, 1), repeat=3)]
_MAJORITY = [[(i, flip), (j, flip), (4, 1 - flip)] for i, j in combinations(range(3), 2) for flip in (0, 1)]


def clauses(circuit: Circuit, message: int | None = None, message_bits: int = 0) -> list[list[int]]:
    """The rows as clauses of up to four literals, with no new variable. `message` fixes the first ones."""
    result = []
    for _, literals in circuit.blocks():
        for template in _PARITY + _MAJORITY:
            places, flips = np.array(template).T
            table = (literals[places] ^ flips[:, None]).T
            table = table[(table != TRUE).all(axis=1)]
            signed = np.where(table & 1, -(table >> 1), table >> 1)
            result += [[each for each in clause if each != FALSE] for clause in signed.tolist()]
    if message is not None:
        result += [[each] for each in _signed(to_bits(message, message_bits)).tolist()]
    return result


def _signed(row: Bits) -> Ints:
    return np.arange(1, len(row) + 1) * (2 * row.astype(np.int64) - 1)


def _closed(literals: Iterable[int]) -> str:
    return f"{' '.join(map(str, literals))} 0"


def dimacs(circuit: Circuit, listed: Sequence[Sequence[int]], remark: str) -> Iterator[str]:
    yield f"c {remark}"
    yield f"p cnf {circuit.variables} {len(listed)}"
    yield from map(_closed, listed)


def solutions(rows: Bits) -> Iterator[str]:
    return (_closed(_signed(row).tolist()) for row in rows)


def _sum(terms: Iterable[tuple[Sequence[int], int]]) -> str:
    spelt = (f"{weight:+} {' '.join(f'x{each}' for each in factors)}" for factors, weight in terms if weight)
    return " ".join(spelt)


def equations(circuit: Circuit, remark: str) -> Iterator[str]:
    yield f"* #variable= {circuit.variables} #constraint= {circuit.rows}"
    yield f"* {remark}"
    for block in circuit.equations():
        parts = (block.variables.T, block.coefficients.T, block.right)
        for variables, coefficients, right in zip(*(part.tolist() for part in parts), strict=True):
            yield f"{_sum(zip(zip(variables, strict=True), coefficients, strict=True))} = {right} ;"


def halfspaces(circuit: Circuit, remark: str) -> Iterator[str]:
    formula = TwoHalfspaces(circuit)
    weights = list(enumerate(formula.weights(), 1))
    yield f"* #variable= {formula.n} #constraint= 2"
    yield f"* {remark}"
    for side in (1, -1):
        yield f"{_sum(((each,), side * weight) for each, weight in weights)} >= {side * formula.threshold} ;"


def polynomial(circuit: Circuit, remark: str) -> Iterator[str]:
    coefficients = QuadraticThreshold(circuit).coefficients()
    constant = coefficients.pop((), 0)
    products = sum(len(monomial) == 2 for monomial in coefficients)
    yield f"* #variable= {circuit.variables} #constraint= 1 #product= {products} sizeproduct= {2 * products}"
    yield f"* {remark}"
    yield f"{_sum(coefficients.items())} >= {1 - constant} ;"


def monotone(formula: Monotone2CNF, remark: str) -> Iterator[str]:
    """Refuses a formula that is too large at once, and not when its lines are asked for."""
    if formula.circuit.rows > MOST_DENSE_ROWS:
        raise TooHardError(
            f"monotone 2-CNF is written for at most {MOST_DENSE_ROWS:,} rows, and this circuit has "
            f"{formula.circuit.rows:,}. Use --hash mini and a smaller key."
        )
    edges, t = formula.edges(), formula.cloud
    if (count := len(edges) * t * t) > MOST_MONOTONE_CLAUSES:
        raise TooHardError(
            f"the monotone formula has {count:,} clauses, and the limit is {MOST_MONOTONE_CLAUSES:,}. "
            "Use a smaller --cloud or key."
        )

    def lines() -> Iterator[str]:
        yield f"c {remark}"
        yield f"p cnf {formula.n} {count}"
        for first, second in (edges * t + 1).tolist():
            yield "\n".join(f"{i} {j} 0" for i in range(first, first + t) for j in range(second, second + t))

    return lines()
