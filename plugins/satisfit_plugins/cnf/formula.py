"""The concept: a conjunction of clauses."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
from pysat.solvers import Minisat22

from satisfit import (
    Bits,
    Bools,
    Concept,
    Constraint,
    Fixed,
    Names,
    SatisfitError,
    Schema,
    TooHardError,
    batches,
)
from satisfit.engines.clauses.groups import Group, groups_of
from satisfit.engines.clauses.literals import Clause, RowSets, assume, clause_of, from_assignments, literal
from satisfit.engines.clauses.stating import constraint_of
from satisfit.engines.diagrams.budget import Budget, Exhausted
from satisfit.engines.diagrams.components import as_expression
from satisfit.engines.diagrams.simplifying import forget, simplify, variables_of
from satisfit.expression import And, Expression, to_clauses
from satisfit_plugins.cnf import wording

SMALL_CLAUSE_FORM = 5000
_FORGETTING_STEPS = 20_000_000


class CNF(Concept):
    """True where every clause holds. Literal `k` says that bit `k - 1` is set, and `-k` that it is clear.

    `evidence` gives, for a learned clause, how many of the rows would have broken it by chance had the
    other clauses been the whole rule. Repeated clauses and those that always hold are dropped.
    """

    kind = "cnf"
    max_nodes: int | None = None
    """A draft's own bound on its diagrams. A counter may give up there, with `TooHardError`."""

    def __init__(
        self, n: int, clauses: Iterable[Iterable[int]], evidence: Mapping[Clause, float] | None = None
    ) -> None:
        self.n = index(n)
        distinct = dict.fromkeys(clause_of(map(index, clause)) for clause in clauses)
        if self.n < 0 or any(clause and (clause[0] == 0 or abs(clause[-1]) > n) for clause in distinct):
            raise ValueError(f"a literal must be one of 1..{n} or its negative")
        self.clauses = tuple(clause for clause in distinct if len(set(map(abs, clause))) == len(clause))
        self.evidence = {clause: rows for clause, rows in (evidence or {}).items() if clause in distinct}

    @classmethod
    def of(cls, concept: Concept, limit: int = SMALL_CLAUSE_FORM) -> "CNF":
        """Any concept as clauses over its own bits. Raises `TooHardError` past `limit` clauses."""
        if isinstance(concept, CNF):
            return concept
        return cls(concept.n, from_assignments(to_clauses(concept.expression(), limit)))

    @cached_property
    def constraints(self) -> list[Group]:
        """The clauses as a reader sees them, with each exactly-one or at-most-one group gathered."""
        return groups_of(self.clauses)

    def __call__(self, rows: Bits) -> Bools:
        accepted = np.empty(len(rows), bool)
        for batch in batches(len(rows), self.n):
            sets = RowSets(rows[batch])
            accepted[batch] = ~sets.mask(sets.breaking(self.clauses))
        return accepted

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CNF) and (self.n, self.clauses) == (other.n, other.clauses)

    def __hash__(self) -> int:
        return hash((self.n, self.clauses))

    def __repr__(self) -> str:
        return f"CNF({self.n}, {list(self.clauses)})"

    def restrict(self, fixed: Fixed) -> "CNF":
        true = {literal(int(bit), value) for bit, value in fixed.items()}
        return CNF(self.n, assume(self.clauses, true))

    def conjoin(self, other: Concept) -> "CNF | None":
        try:
            more = CNF.of(other)
        except SatisfitError:
            return None
        return CNF(self.n, self.clauses + more.clauses, more.evidence | self.evidence)

    def describe(self, names: Names) -> str:
        return wording.describe(self.constraints, self.evidence, names)

    def explain(self, rows: Bits, names: Names) -> list[str]:
        return wording.explain(self.constraints, self.evidence, rows, names)

    def statements(self, schema: Schema) -> list[Constraint]:
        return [
            constraint_of(each, schema, wording.weakest(each, self.evidence)) for each in self.constraints
        ]

    def description_length(self) -> float:
        return sum(constraint.length(self.n) for constraint in self.constraints)

    def expression(self) -> Expression:
        return And(tuple(map(as_expression, self.clauses)))

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"n": self.n, "clauses": [list(clause) for clause in self.clauses]}
        if self.evidence:
            data["evidence"] = [self.evidence.get(clause) for clause in self.clauses]
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Any:
        if "hidden" in data:
            return Projection.from_json(data)
        clauses = [clause_of(map(index, clause)) for clause in data["clauses"]]
        listed = zip(clauses, data.get("evidence", [None] * len(clauses)), strict=True)
        evidence = {clause: float(rows) for clause, rows in listed if rows is not None}
        if not all(0 <= rows < math.inf for rows in evidence.values()):
            raise ValueError("evidence must be a number of rows")
        return cls(data["n"], clauses, evidence)


class Projection(Concept):
    """True where some values of `hidden` further variables, numbered from `n + 1`, satisfy the clauses."""

    kind = CNF.kind

    def __init__(self, n: int, hidden: int, clauses: Iterable[Iterable[int]]) -> None:
        self.n, self.hidden = index(n), index(hidden)
        if min(n, hidden) < 0:
            raise ValueError("a number of variables cannot be negative")
        self.whole = CNF(n + hidden, clauses)
        self.clauses = self.whole.clauses

    def __call__(self, rows: Bits) -> Bools:
        variables = np.arange(1, self.n + 1)
        with Minisat22(bootstrap_with=self.clauses) as solver:
            return np.array(
                [solver.solve(np.where(row, variables, -variables).tolist()) for row in rows], bool
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Projection) and (self.n, self.whole) == (other.n, other.whole)

    def __hash__(self) -> int:
        return hash(self.whole)

    @cached_property
    def _plain(self) -> CNF | None:
        """The same rule without hidden variables, if resolution removes them all at a bearable cost."""
        budget = Budget(_FORGETTING_STEPS)
        try:
            if (simple := simplify(self.clauses, budget)) is None:
                return CNF(self.n, [()])
            clauses = simple.clauses + [(each,) for each in sorted(simple.forced) if abs(each) <= self.n]
            clauses += [
                (s * k, -s * each) for k, each in simple.aliases.items() if k <= self.n for s in (1, -1)
            ]
            for growth in (0, 10, 100, 1000, 10_000):
                clauses = forget(clauses, [k for k in variables_of(clauses) if k > self.n], growth, budget)
        except Exhausted:
            return None
        return None if max(variables_of(clauses), default=0) > self.n else CNF(self.n, clauses)

    def expression(self) -> Expression:
        if self._plain is None:
            raise TooHardError(
                "the projection takes too many clauses without its hidden variables. Export it as .cnf,"
                " or use every variable with --set dimacs-cnf.ignore_projection=true."
            )
        return self._plain.expression()

    def restrict(self, fixed: Fixed) -> "Projection":
        return Projection(self.n, self.hidden, self.whole.restrict(fixed).clauses)

    def describe(self, names: Names) -> str:
        if self._plain:
            return self._plain.describe(names)
        return f"some values of {self.hidden:,} hidden variables satisfy {len(self.clauses):,} clauses"

    def explain(self, rows: Bits, names: Names) -> list[str]:
        if self._plain:
            return self._plain.explain(rows, names)
        return ["no values of the hidden variables satisfy the clauses"] * len(rows)

    def description_length(self) -> float:
        return self.whole.description_length()

    def to_json(self) -> dict[str, Any]:
        return self.whole.to_json() | {"n": self.n, "hidden": self.hidden}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Projection":
        return cls(data["n"], data["hidden"], data["clauses"])
