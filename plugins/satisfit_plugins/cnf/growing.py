"""The densifier's loop: draw from the rule, and forbid what the draws do and the rows do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from satisfit import Bits
from satisfit.engines.clauses.choice import FORBIDDING, Choice
from satisfit.engines.clauses.evidence import NATS_PER_INVALID_ROW, Observed, Prices
from satisfit.engines.clauses.groups import groups_of
from satisfit.engines.clauses.literals import Clause, RowSets
from satisfit.engines.clauses.search import gaps
from satisfit.engines.clauses.seeds import distinct_bits
from satisfit_plugins.cnf.solver import BudgetedSolver
from satisfit_plugins.cnf.wording import WEAK_BELOW

_MANY_WIDE_CLAUSES = 50
_LEAST_NATS_WHEN_SPRAWLING = 0.1
_WORDS_PER_NODE = 10_000
_MANY_BITS = 300
"""Past these, a search works harder, so that its beam grows with the literals that compete for it."""


@dataclass(frozen=True)
class Beam:
    """How hard one round looks."""

    width: int
    effort: float


class Draft:
    """A rule under construction.

    With `tolerant`, a clause may pay for a few rows that break it. With `skewed`, it needs evidence that
    does not assume uniform rows.
    """

    def __init__(
        self, solver: BudgetedSolver, data: Observed, *, tolerant: bool = False, skewed: bool = False
    ) -> None:
        self.solver, self.data, self.tolerant, self.skewed = solver, data, tolerant, skewed
        self.clauses: list[Clause] = list(solver.required)
        self.bits = distinct_bits(data)[0]
        self.refused: set[Clause] = set()
        self.exceptions = 0
        """The rows that the clauses reject."""
        self.full = False
        """Whether the node bound has turned a clause away."""

    def add(self, constraints: Sequence[Sequence[Clause]]) -> None:
        """Add the constraints; if the diagram gets too large, the first half, quarter... of them."""
        while constraints:
            clauses = list(dict.fromkeys([*self.clauses, *(c for each in constraints for c in each)]))
            if self.solver.compiles(clauses):
                self.clauses = clauses
                self.exceptions = self.data.breaking(clauses)
                return
            self.full = True
            constraints = constraints[: len(constraints) // 2]

    @property
    def sprawling(self) -> bool:
        """Many wide clauses are the mark of another class's rule, which more of them would only approach."""
        return sum(len(clause) > 3 for clause in self.clauses) > _MANY_WIDE_CLAUSES

    def admits(self, clauses: Sequence[Clause]) -> bool:
        if not self.skewed:
            return True
        explained = self.solver.invalid_sets.breaking(clauses).bit_count()
        return self.data.by_chance(clauses) + NATS_PER_INVALID_ROW * explained >= WEAK_BELOW

    def prices(self) -> Prices:
        return Prices(groups_of(self.clauses), self.solver.space.n)

    def draw(self) -> Bits:
        """Enough draws that a gap worth a clause holds dozens of them."""
        return self.solver.draw(self.clauses, int(np.clip(4 * self.data.total, 6000, 24_000)))

    def grow(self, search: Beam) -> bool:
        """Run one round, and say whether another like it is worth running."""
        data, solver = self.data, self.solver
        log_size = solver.log_size(self.clauses)
        kept = ~data.mask(self.exceptions)
        if not self.bits or log_size <= math.log(kept.sum()) + 1e-9:
            return False
        draws = self.draw()
        rate = (data.surprise(log_size + 0.01) - data.surprise(log_size)) / 0.01
        invalid = solver.invalid[~solver.invalid_sets.mask(solver.invalid_sets.breaking(self.clauses))]
        price = FORBIDDING
        if self.tolerant:
            rarity = data.total / (1 + data.weight(self.exceptions))
            price = math.log(solver.space.size) - log_size + math.log(rarity)
        found = gaps(
            data.rows[kept],
            [(draws, rate / len(draws)), (invalid, NATS_PER_INVALID_ROW)],
            self.bits,
            exception_price=price * data.total / data.count,
            width=search.width,
            effort=search.effort * (1 if solver.task.quick else max(1, len(self.bits) / _MANY_BITS) ** 2),
        )
        solver.work += int(search.width * search.effort / _WORDS_PER_NODE)
        choice = Choice(data, RowSets(draws), self.prices(), price, log_size, RowSets(invalid))
        chosen = choice.among(found, self.exceptions, lambda c: c not in self.refused and self.admits([c]))
        self.add([[clause] for clause in chosen])
        if self.sprawling:
            return log_size - solver.log_size(self.clauses) > _LEAST_NATS_WHEN_SPRAWLING
        return bool(chosen)
