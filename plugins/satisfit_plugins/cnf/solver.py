"""Counting and sampling for the learner: through the selected parts, and within a budget of work."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from satisfit import Bits, SatisfitError, Task, TooHardError
from satisfit.engines.clauses.literals import Clause, RowSets
from satisfit_plugins.cnf.formula import CNF

_WORK_PER_LITERAL = 2
_MOST_INVALID_ROWS = 8192


class BudgetedSolver:
    """The task, the clauses that the user requires, and the work done so far, as the counter reports it."""

    def __init__(self, task: Task, max_nodes: int) -> None:
        self.task, self.space, self.max_nodes = task, task.space, max_nodes
        self.work = 0
        self.required = self._required()
        invalid = np.zeros((0, self.space.n), np.uint8) if task.invalid is None else task.invalid
        self.invalid = invalid[task.rng.permutation(len(invalid))[:_MOST_INVALID_ROWS]]
        self.invalid_sets = RowSets(self.invalid)

    def _required(self) -> list[Clause]:
        """A requirement with no small clause form is left to the framework, which enforces it anyway."""
        try:
            clauses = CNF.of(self.task.known).clauses if self.task.known else ()
        except SatisfitError:
            return []
        return list(clauses) if self.compiles(clauses) else []

    def compiles(self, clauses: Sequence[Clause]) -> bool:
        """Whether the counter can take them within the node bound."""
        try:
            self.log_size(clauses)
        except TooHardError:
            return False
        return True

    def log_size(self, clauses: Sequence[Clause]) -> float:
        """The natural logarithm of the number of solutions. Raises `TooHardError` past the node bound."""
        task, rule = self.task, CNF(self.space.n, clauses)
        rule.max_nodes = self.max_nodes
        self.work += _WORK_PER_LITERAL * sum(map(len, clauses))
        try:
            share = task.counter(rule, self.space, epsilon=0.001, delta=task.delta, rng=task.rng)
        except TooHardError:
            self.work += self.max_nodes
            raise
        self.work += share.work
        return share.log2 * math.log(2) + math.log(self.space.size)

    def draw(self, clauses: Iterable[Clause], count: int) -> Bits:
        sampler = self.task.generator(CNF(self.space.n, clauses), self.space, epsilon=0.01)
        return sampler(count, self.task.rng)
