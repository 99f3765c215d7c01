"""One fit: seed, grow and prune until nothing changes or the budget is spent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from satisfit import Bits, Bools, Floats
from satisfit.engines.clauses.evidence import Observed
from satisfit.engines.clauses.groups import groups_of, merge_values
from satisfit.engines.clauses.junk import LONE
from satisfit.engines.clauses.literals import Clause
from satisfit.engines.clauses.seeds import distinct_bits, seeds
from satisfit_plugins.cnf.growing import Beam, Draft
from satisfit_plugins.cnf.pruning import prune
from satisfit_plugins.cnf.solver import BudgetedSolver

MAX_JUNK = 0.3
"""Above the policy's `most_junk`, as such a rule must also beat, by exact counts, one that keeps all rows."""
_GROSS_MISFIT = 0.1
"""Rows are skewed if a column's frequency differs from the draws' by this, beyond sampling noise."""
_PRICE_OF_JUNK, _SURCHARGE = 15.0, 2.0
"""In nats, once and for each distinct row: rejecting a valid row is the worse mistake."""
_ROOM_FOR_A_LONE_ROW = 0.05
"""A row with a feature of its own is kept if that grows the rule by less than this, the default epsilon."""
_FEW_ROWS, _FEW_BITS, _FEW_CONSTRAINTS = 64, 24, 8
"""An exact fit is sought up to these sizes. Past them it would be a list of the rows in other words."""


@dataclass(frozen=True)
class Budget:
    """Limits on one fit, in rounds and diagram nodes. None is a time, so a seed fixes the result."""

    searches: tuple[Beam, ...]
    """Each is used once those before it find nothing."""
    rounds: int
    passes: int
    work: float


FULL = Budget((Beam(2, 3e7), Beam(8, 4e6), Beam(14, 3e7)), rounds=60, passes=4, work=1e6)
QUICK = Budget((Beam(2, 1e7), Beam(6, 2e6)), rounds=12, passes=1, work=6e4)


@dataclass(frozen=True)
class Fit:
    clauses: list[Clause]
    evidence: dict[Clause, float]
    log_size: float
    price: float
    """Of all its constraints, in nats."""
    uniform: bool
    """False if the rows are plainly not uniform on the rule, which then holds only its firm constraints."""


def _seeded(draft: Draft, start: Sequence[Clause]) -> Draft:
    data, space = draft.data, draft.solver.space
    settled = set(range(space.n)) - set(draft.bits)
    still_true = [[clause] for clause in start if not data.breaking([clause])]
    warm = (each for each in still_true if settled.isdisjoint(abs(k) - 1 for k in each[0]))
    draft.add([each for each in (*seeds(data, space), *warm) if each and draft.admits(each)])
    return draft


def _grow(draft: Draft, budget: Budget, searches: Sequence[Beam]) -> bool:
    """Run rounds until the hardest search finds nothing. Says whether any clause was added."""
    deadline, before, level = draft.solver.work + budget.work / 2, len(draft.clauses), 0
    for _ in range(budget.rounds):
        too_much_junk = draft.data.weight(draft.exceptions) > MAX_JUNK * draft.data.total
        if level == len(searches) or draft.full or too_much_junk or draft.solver.work > deadline:
            break
        draft.solver.task.progress(f"{len(draft.clauses):,} clauses")
        level += not draft.grow(searches[level])
    return len(draft.clauses) > before


def _looks_uniform(draft: Draft) -> bool:
    data = draft.data
    weights = data.weights * ~data.mask(draft.exceptions)
    gaps = weights @ data.rows / weights.sum() - draft.draw().mean(axis=0)
    return bool(np.abs(gaps).max() < _GROSS_MISFIT + 2.5 / math.sqrt(weights.sum()))


def _pruned(draft: Draft, work: float) -> Fit:
    merged = merge_values(draft.clauses, draft.solver.space.groups)
    if draft.solver.compiles(merged):
        draft.clauses = merged
    evidence = prune(draft, work, lenient=draft.skewed)
    prices = draft.prices()
    price = sum(prices(each.literals, own=True) for each in groups_of(draft.clauses))
    return Fit(draft.clauses, evidence, draft.solver.log_size(draft.clauses), price, not draft.skewed)


def _fit_skewed(solver: BudgetedSolver, data: Observed, budget: Budget, start: Sequence[Clause]) -> Fit:
    """For skewed rows, where a thin region is no sign of a constraint."""
    draft = _seeded(Draft(solver, data, skewed=True), start)
    _grow(draft, replace(budget, rounds=budget.rounds // 4, work=budget.work / 4), budget.searches[:2])
    return _pruned(draft, budget.work / 4)


def _finish(draft: Draft, budget: Budget) -> Fit:
    if not _looks_uniform(draft):
        return _fit_skewed(draft.solver, draft.data, budget, draft.clauses)
    deadline = draft.solver.work + budget.work
    for passes_left in reversed(range(budget.passes)):
        before = len(draft.clauses)
        fit = _pruned(draft, budget.work)
        settled = len(draft.clauses) == before or draft.sprawling or draft.solver.work > deadline
        if not passes_left or settled or not _grow(draft, budget, budget.searches[-1:]):
            break
    return fit


def fit_every_row(
    solver: BudgetedSolver, data: Observed, budget: Budget, start: Sequence[Clause] = ()
) -> Fit:
    """Constraints that no row breaks."""
    draft = _seeded(Draft(solver, data), start)
    _grow(draft, budget, budget.searches)
    return _finish(draft, budget)


def _cost(fit: Fit, data: Observed, kept: Bools, log_space: float) -> float:
    """The nats that it takes to describe the rule and then every row; a rejected one comes from the space."""
    good, junk = data.weights[kept].sum(), data.weights[~kept].sum()
    which = sum(part * math.log(data.total / part) for part in (good, junk) if part)
    return fit.price + good * fit.log_size + junk * log_space + which


def fit_most_rows(
    solver: BudgetedSolver, data: Observed, budget: Budget, start: Sequence[Clause] = ()
) -> Fit:
    """Constraints that a few rows may break, where that describes the table better than bending to them."""
    if data.lopsided:
        return _fit_skewed(solver, data, budget, start)
    draft = _seeded(Draft(solver, data, tolerant=True), start)
    _grow(draft, budget, budget.searches)
    if not draft.exceptions:
        draft.tolerant = False
        return _finish(draft, budget)
    strict = fit_every_row(solver, data, budget, start)
    plausible = MAX_JUNK / 5 if draft.sprawling else MAX_JUNK
    if data.weight(draft.exceptions) > plausible * data.total or not _looks_uniform(draft):
        return strict
    kept = ~data.mask(draft.exceptions)
    robust = fit_every_row(solver, Observed(data.rows[kept], data.weights[kept]), budget, draft.clauses)
    log_space = math.log(solver.space.size)
    kept = ~data.mask(data.breaking(robust.clauses))
    broken = [clause for clause in robust.clauses if data.breaking([clause])]
    if (~kept).sum() <= LONE and all(len(clause) == 1 for clause in broken):
        # These rows only have features that no other row has, so they cost no more than the room for them.
        return strict if strict.log_size - robust.log_size < _ROOM_FOR_A_LONE_ROW else robust
    saving = _cost(strict, data, np.ones_like(kept), log_space) - _cost(robust, data, kept, log_space)
    return robust if robust.uniform and saving > _PRICE_OF_JUNK + _SURCHARGE * (~kept).sum() else strict


def fit_exactly(solver: BudgetedSolver, rows: Bits, weights: Floats, usual: Sequence[Clause]) -> Fit | None:
    """A short rule whose solutions are just these few rows, if `usual` is not one and there is one."""
    if len(rows) > _FEW_ROWS:
        return None
    exact = math.log(len(rows)) + 1e-9
    insistent = Observed(rows, np.full(len(rows), 1000.0))
    if len(distinct_bits(insistent)[0]) > _FEW_BITS or solver.log_size(usual) <= exact:
        return None
    fit = fit_every_row(solver, insistent, QUICK)
    ties = set(distinct_bits(insistent)[1])
    further = groups_of([clause for clause in fit.clauses if clause not in ties])
    if fit.log_size > exact or len(further) > min(_FEW_CONSTRAINTS, (len(rows) + 1) // 2):
        return None
    draft = Draft(solver, Observed(rows, weights))
    draft.add([fit.clauses])
    evidence = prune(draft, QUICK.work, lenient=True)
    return replace(fit, clauses=draft.clauses, evidence=evidence)
