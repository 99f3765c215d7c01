"""The default densifier. Its g is final: it already is a CNF with an exact generator."""

from collections.abc import Iterator

import numpy as np

from satisfit import Bits, Candidate, Floats, Task, TooHardError
from satisfit.engines.clauses.evidence import Observed
from satisfit.engines.clauses.junk import LONE, looks_like_junk
from satisfit.engines.diagrams.compiler import SMALL_NODES
from satisfit_plugins.cnf.fitting import FULL, QUICK, fit_exactly, fit_most_rows
from satisfit_plugins.cnf.formula import CNF
from satisfit_plugins.cnf.solver import BudgetedSolver

MAX_BITS = 3000

_SEARCHED_CELLS = 12_000_000
_SEARCHED_ROWS = (4000, 20_000)
_RETURNING_ROWS = 2000
_FITS = 3


def _learn(solver: BudgetedSolver, rows: Bits, weights: Floats) -> CNF:
    """Search a part of a long table; then bring in the other rows that the rule rejects, and go on."""
    task, n = solver.task, solver.space.n
    searched = np.arange(len(rows)) < np.clip(_SEARCHED_CELLS // n, *_SEARCHED_ROWS)
    rule = task.start if isinstance(task.start, CNF) else CNF(n, [])
    for earlier_fits in range(_FITS):
        data = Observed(rows[searched], weights[searched])
        fit = fit_most_rows(solver, data, QUICK if task.quick else FULL, rule.clauses)
        scale = weights.sum() / data.total / task.emphasis
        rule = CNF(n, fit.clauses, {clause: round(scale * seen, 2) for clause, seen in fit.evidence.items()})
        confirmed_junk = earlier_fits and data.breaking(rule.clauses)
        if task.quick or searched.all() or confirmed_junk:
            break
        rejected = np.flatnonzero(~searched & ~rule(rows))
        if not len(rejected):
            break
        searched[rejected[:_RETURNING_ROWS]] = True
    return rule


def clause_search(task: Task, *, max_nodes: int = SMALL_NODES) -> Iterator[Candidate]:
    """Find the constraints that the rows obey, as a CNF whose diagrams have at most `max_nodes` nodes.

    It is the loop of the paper's densifier with clauses in place of a halfspace: draw from the current
    rule, and cut off draws that are unlike the rows. A clause stays if it raises the rows' likelihood
    by more than its price. This is a heuristic; by Theorem 1.5 no efficient method suits every CNF.
    """
    if task.space.n > MAX_BITS:
        raise TooHardError(
            f"class 'cnf' learns from up to {MAX_BITS:,} Boolean columns and categories, and the table has "
            f"{task.space.n:,}. Remove columns with --drop."
        )
    solver = BudgetedSolver(task, max_nodes)
    # However small its weight, a typical row has been seen at least once.
    rows, weights = task.sample.rows, task.sample.weights / min(1.0, float(np.median(task.sample.weights)))
    usable = (weights > 0) & CNF(task.space.n, solver.required)(rows)
    if not task.space.n or not usable.any():
        return
    clean = usable & ~looks_like_junk(rows, weights, task.space, task.rng)
    clean = clean if clean.any() and (usable & ~clean).sum() > LONE else usable
    if not clean.all():
        rows, weights = rows[clean], weights[clean]
    rule = _learn(solver, rows, weights)
    if rule.clauses:
        yield Candidate(rule, set_aside=~rule(task.sample.rows), final=True, label="constraints")
    if exact := fit_exactly(solver, rows, weights / task.emphasis, rule.clauses):
        yield Candidate(CNF(task.space.n, exact.clauses, exact.evidence), final=True, label="exact fit")
