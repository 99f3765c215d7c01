"""Exactly uniform solutions of clauses that are too many to compile: compile some, and reject by the rest.

In a large feature model, most clauses hold in nearly every solution of the others: a library that ten
options select is all but certain to be there for the eleventh. Such clauses are what makes a search slow,
and leaving them to rejection costs few draws. Which clauses to keep is a heuristic that decides only the
speed: the draws that pass are uniform whatever was left out.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from satisfit.base.arrays import Bits, Rng
from satisfit.engines.clauses.literals import Clause, RowSets
from satisfit.engines.diagrams.budget import Budget
from satisfit.engines.diagrams.components import renumbered
from satisfit.engines.diagrams.search import Decisions
from satisfit.engines.diagrams.simplifying import Definition, variables_of, without_defined
from satisfit.engines.rejection import by_rejection, hit_rate, successes
from satisfit.rules.estimate import Estimate

_DRAWS, _ENOUGH = 2000, 40
"""Clauses are added until this many of so many draws pass. Past 2%, a search costs more than it saves."""
_PER_LITERAL = 3
"""New clauses on one literal in one round. They tend to break together, so a few may mend them all."""


class Relaxation:
    """The solutions of clauses on `n` fair bits. Raises `Exhausted` past the budget.

    A variable that the others define is resolved away first, as half a definition is of no use.
    """

    def __init__(self, clauses: Sequence[Clause], n: int, budget: Budget) -> None:
        self._n = n
        clauses, self._definitions = without_defined(clauses, budget)
        self._variables = variables_of(clauses)
        self._left = renumbered(clauses, self._variables)
        kept, rng = list[Clause](), np.random.default_rng(0)
        while True:
            budget.held = 0
            self._decisions = Decisions(kept, [Fraction(1, 2)] * len(self._variables), budget)
            if self.empty:
                return
            sets = RowSets(self._decisions.draw(_DRAWS, rng).T)
            if _DRAWS - sets.breaking(self._left).bit_count() >= _ENOUGH:
                return
            kept += (new := _most_broken(self._left, sets))
            self._left = sorted(set(self._left).difference(new))

    @property
    def empty(self) -> bool:
        return not self._decisions.chance

    def _trials(self, count: int, rng: Rng) -> Bits:
        sets = RowSets(rows := self._decisions.draw(count, rng).T)
        return rows[~sets.mask(sets.breaking(self._left))]

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        """The exact share of the clauses that were kept, times an estimate of the draws that pass."""
        share = Estimate(self._decisions.chance / 2 ** len(self._definitions))
        if self.empty or not self._left:
            return share
        outcomes, width = successes(self._trials), len(self._variables)
        return share * hit_rate(outcomes, width, epsilon=epsilon, delta=delta, rng=rng)

    def __call__(self, count: int, rng: Rng) -> Bits:
        rows = rng.integers(2, size=(count, self._n), dtype=np.uint8)
        rows[:, np.array(self._variables, int) - 1] = by_rejection(self._trials, len(self._variables))(
            count, rng
        )
        return _completed(rows, self._definitions)


def _most_broken(clauses: Sequence[Clause], sets: RowSets) -> list[Clause]:
    """Those that are broken at least a tenth as often as the worst."""
    broken = {clause: sets.breaking([clause]).bit_count() for clause in clauses}
    chosen, uses, worst = [], Counter[int](), max(broken.values())
    for clause in sorted(clauses, key=broken.__getitem__, reverse=True):
        if 10 * broken[clause] >= worst and all(uses[each] < _PER_LITERAL for each in clause):
            chosen.append(clause)
            uses.update(clause)
    return chosen


def _completed(rows: Bits, definitions: Sequence[Definition]) -> Bits:
    """With each defined variable's value, the last to have gone first."""
    sets = RowSets(rows)
    for k, clauses in reversed(definitions):
        sets.holding[k], sets.holding[-k] = 0, sets.everything
        ones = sets.breaking(clauses)
        sets.holding[k], sets.holding[-k] = ones, sets.everything ^ ones
        rows[:, k - 1] = sets.mask(ones)
    return rows
