"""The search for a formula: propose terms on the uncovered rows, polish them, peel their rows, repeat."""

from satisfit import Bits, Task
from satisfit_plugins.dnf.learning.beam import MOST_ROWS, Beam
from satisfit_plugins.dnf.learning.budget import NARROWEST, PhaseBudget
from satisfit_plugins.dnf.learning.cover import Addition, Cover
from satisfit_plugins.dnf.learning.criteria import Criterion, FixedDensityCriterion, StrictCriterion
from satisfit_plugins.dnf.learning.cubes import Term
from satisfit_plugins.dnf.learning.polish import Polisher
from satisfit_plugins.dnf.learning.rowsets import members, size

_PATIENCE = 5
"""Seeds in a row that may fail before the rest of a beam's are dropped."""
_UNTRIED = 0.7
"""A seed is worth polishing while this share of its rows is neither covered nor in a failed term."""
_FULL = 1 / 16
"""A term with this share of the rows is searched inside. At twice this, twelve equal groups stayed whole."""
_FIRST_DENSITY_RATIO = 1.5
"""Many slight biases add up to thin terms, whose rows the beam would miss; at first, those are refused."""
_PASSES, _LATER_EFFORT = 3, 1 / 8
"""Budgets: the repeats of a sweep or of the later phases, and those phases' effort beside the first's."""


class CoverSearch:
    """Strict phases find pure terms, lenient ones climb the score alone, and the best cover seen is kept."""

    def __init__(self, rows: Bits, task: Task, effort: float) -> None:
        self.cover = Cover(rows, task.space, task.rng)
        self.best: list[Term] = []
        self._best_score = 0.0
        self._task, self._effort = task, effort
        self.admitted: dict[Term, None] = {}
        """Every term that was ever in the cover, in the order of entry."""

    def run(self, start: list[Term]) -> None:
        """Search from these terms. The result is `best`, which is empty if nothing beats plain uniform."""
        cover, later = self.cover, self._effort * _LATER_EFFORT
        for term in dict.fromkeys(map(cover.cubes.term, start)):
            cover.add(term)
        self._record()
        strict = (
            FixedDensityCriterion(cover) if cover.covered else StrictCriterion(cover, _FIRST_DENSITY_RATIO)
        )
        self._explore(strict, PhaseBudget(cover, self._effort))
        pure = set(cover.terms)
        self._explore(Criterion(cover), PhaseBudget(cover, later))
        for _ in range(_PASSES):
            if set(cover.terms) == pure or not cover.terms or not PhaseBudget(cover, later).ahead():
                break
            best = self._best_score
            strict, budget = FixedDensityCriterion(cover), PhaseBudget(cover, later)
            self._split_fullest(strict, budget)
            self._explore(strict, budget)
            pure = set(cover.terms)
            self._explore(Criterion(cover), PhaseBudget(cover, later))
            if self._best_score < 1.01 * best:
                break

    def _explore(self, criterion: Criterion, budget: PhaseBudget) -> None:
        """Propose terms until even the widest beam finds none. The beam widens when progress is slow."""
        cover, width = self.cover, NARROWEST
        self._sweep(criterion, budget)
        swept, fresh = len(cover.terms), 0
        while budget.allows():
            before, widest = cover.covered, budget.widest()
            width = widest if 2 * width >= widest else width
            found = self._propose(criterion, budget, width)
            slow = cover.covered - before < (cover.total - before) / 10
            fresh += found
            if fresh and (not found or fresh > swept / 2):
                changed = self._sweep(criterion, budget)
                swept, fresh = len(cover.terms), 0
                if changed and not found:
                    continue
            if not found and width == widest:
                break
            if slow or not found:
                width *= 2 if found else 4
        self._record()

    def _split_fullest(self, criterion: Criterion, budget: PhaseBudget) -> None:
        """Search inside each term that holds many rows: it may be only what narrower terms have in common."""
        cover, width = self.cover, budget.widest()
        for term in cover.terms:
            if size(cover.table.inside(term)) >= _FULL * cover.total:
                cover.remove(term)
                while budget.allows() and self._propose(criterion, budget, width):
                    pass

    def _propose(self, criterion: Criterion, budget: PhaseBudget, width: int) -> int:
        """Polish one beam's seeds, and return the number of terms admitted that never were before."""
        cover, known = self.cover, len(self.admitted)
        rows = cover.table.rows[members(cover.uncovered)[:MOST_ROWS]]
        at_first = untried = cover.uncovered
        failures = 0
        for seed in Beam(rows, cover.cubes, self._task.rng).seeds(width) if len(rows) else []:
            inside = cover.table.inside(seed)
            if size(inside & untried) < _UNTRIED * size(inside & at_first):
                continue
            addition = Polisher(criterion).polish(seed)
            if self._offer(addition, criterion):
                untried, failures = untried & ~addition.rows, 0
            else:
                untried, failures = untried & ~(addition.rows & inside) if seed else untried, failures + 1
            if failures == _PATIENCE or not budget.allows():
                break
        self._task.progress(f"{len(cover.terms)} terms cover {cover.covered / cover.total:.0%} of the rows")
        return len(self.admitted) - known

    def _sweep(self, criterion: Criterion, budget: PhaseBudget) -> bool:
        """Polish each term again, given the others, and drop those that no longer pay. Say if any changed."""
        cover, at_first = self.cover, set(self.cover.terms)
        for _ in range(_PASSES):
            before = set(cover.terms)
            for term in sorted(before, key=lambda term: (-len(term), term)):
                cover.remove(term)
                self._offer(Polisher(criterion).polish(term), criterion)
            self._record()
            if set(cover.terms) <= before or not budget.allows():
                break
        return set(cover.terms) != at_first

    def _offer(self, addition: Addition, criterion: Criterion) -> bool:
        if admitted := criterion.admits(addition):
            self.cover.add(addition.term)
            self.admitted[addition.term] = None
        return admitted

    def _record(self) -> None:
        if (score := self.cover.score()) > self._best_score:
            self.best, self._best_score = self.cover.terms, score
