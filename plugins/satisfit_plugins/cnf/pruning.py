"""Removing the constraints that the others make needless, and measuring the evidence for the rest."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import chain

from satisfit import TooHardError
from satisfit.engines.clauses.evidence import LEAST_PRICE, NATS_PER_INVALID_ROW
from satisfit.engines.clauses.groups import Group, groups_of
from satisfit.engines.clauses.literals import Clause, Propagator, forbid
from satisfit.engines.diagrams.components import connect
from satisfit_plugins.cnf.growing import Draft

_NOTHING = 1e-10


class _Pruner:
    """Weighs one constraint at a time by exact counts with and without it, on its component alone."""

    def __init__(self, draft: Draft, work: float, lenient: bool) -> None:
        self.solver, self.data, self.lenient = draft.solver, draft.data, lenient
        self.deadline = self.solver.work + work
        self.prices = draft.prices()
        self.log_size = self.solver.log_size(draft.clauses)
        self.evidence: dict[Clause, float] = {}

    def _growth(self, part: Sequence[Clause], others: Sequence[Clause], log_size: float) -> float:
        """By how many nats the set of solutions grows without `part`; infinite if that cannot be told."""
        try:
            if len(part) > 1:
                return self.solver.log_size(others) - log_size
            excess = self.solver.log_size([*others, *((-each,) for each in part[0])]) - log_size
        except TooHardError:
            return math.inf
        return max(excess, 0) + math.log1p(math.exp(-abs(excess)))

    def _pays(self, part: Sequence[Clause], others: Sequence[Clause], growth: float, price: float) -> bool:
        if self.lenient or growth == math.inf:
            return growth > _NOTHING
        invalid = self.solver.invalid_sets
        explained = (invalid.breaking(part) & ~invalid.breaking(others)).bit_count() if invalid.count else 0
        gain = self.data.surprise(self.log_size + growth) - self.data.surprise(self.log_size)
        return gain + NATS_PER_INVALID_ROW * explained > price

    def _record(self, part: Sequence[Clause], growth: float) -> None:
        rows = min(-self.data.total * math.expm1(-growth), self.data.evidence(part))
        self.evidence.update(dict.fromkeys(part, rows))

    def _weigh(self, constraint: Group, others: list[Clause], log_size: float) -> tuple[list[Clause], float]:
        """The clauses of the constraint that stay, and the growth from dropping the rest."""
        whole = constraint.clauses
        growth = self._growth(whole, others, log_size)
        if not self._pays(whole, others, growth, self.prices(constraint.literals, own=True)):
            return [], growth
        if not (constraint.at_least_one and constraint.at_most_one):
            self._record(whole, growth)
            return whole, 0.0
        measured = []
        for half, other_half in ((whole[:1], whole[1:]), (whole[1:], whole[:1])):
            half_growth = self._growth(half, others + other_half, log_size)
            if half_growth > _NOTHING:
                if not self._pays(half, others + other_half, half_growth, LEAST_PRICE / 2):
                    self._record(other_half, growth - half_growth)
                    return other_half, half_growth
                measured.append((half, half_growth))
        for half, half_growth in measured or [(whole, growth)]:
            self._record(half, half_growth)
        return whole, 0.0

    def _skim(self, constraint: Group, propagator: Propagator) -> list[Clause]:
        """Without counting, drop a clause only if unit propagation derives it from the others."""
        if not constraint.at_most_one:
            propagator.remove(constraint.literals)
            if propagator.implied(forbid(constraint.literals)) is None:
                return []
            propagator.add(constraint.literals)
        self._record(constraint.clauses, math.inf if len(constraint.literals) > 1 else math.log(2))
        return constraint.clauses

    def prune(self, clauses: Sequence[Clause]) -> list[Clause]:
        required = set(self.solver.required)
        fixed = [clause for clause in clauses if clause in required]
        constraints = groups_of([clause for clause in clauses if clause not in required])
        staying = {constraint: constraint.clauses for constraint in constraints}
        log_size = self.solver.log_size(clauses)
        queue = deque(sorted(constraints, key=lambda c: (c.at_most_one, self.data.by_chance(c.clauses))))
        while queue and self.solver.work <= self.deadline:
            constraint = queue.popleft()
            del staying[constraint]
            others = [*fixed, *chain.from_iterable(staying.values())]
            staying[constraint], growth = self._weigh(constraint, others, log_size)
            log_size += growth
            self.log_size += growth
        if queue:
            propagator = Propagator(
                [*fixed, *chain.from_iterable(staying.values())], self.solver.space.groups
            )
            staying.update({constraint: self._skim(constraint, propagator) for constraint in queue})
        return list(dict.fromkeys([*fixed, *chain.from_iterable(staying.values())]))


def prune(draft: Draft, work: float, *, lenient: bool = False) -> dict[Clause, float]:
    """Drop each constraint that no longer earns its price, the weakest first; return the others' evidence.

    With `lenient`, only those that follow from the others go. Once `work` is spent, counting stops.
    """
    pruner = _Pruner(draft, work, lenient)
    groups = [tuple(bit + 1 for bit in group) for group in draft.solver.space.groups]
    parts = sorted((part.clauses for part in connect(draft.clauses, groups) if part.clauses), key=len)
    kept = {clause for part in parts for clause in pruner.prune(part)}
    clauses = [clause for clause in draft.clauses if clause in kept]
    if draft.solver.compiles(clauses):
        draft.refused.update(set(draft.clauses) - kept)
        draft.clauses, draft.exceptions = clauses, draft.data.breaking(clauses)
    return pruner.evidence
