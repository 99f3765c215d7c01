"""The default densifier for DNF formulas."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from satisfit import Bits, Candidate, SatisfitError, Task
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.learning.beam import MOST_ROWS
from satisfit_plugins.dnf.learning.cubes import formula_of, terms_of
from satisfit_plugins.dnf.learning.listing import exact_cover
from satisfit_plugins.dnf.learning.search import CoverSearch
from satisfit_plugins.dnf.learning.union import Union

_MOST_CELLS, _MOST_REPEATS = 1 << 28, 30_000
"""Budgets of memory: the table that is searched, and the copies that stand for weights."""
_QUICK = 1 / 16
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class FoundTerms:
    g: DNF
    pool: DNF
    """The terms of g, and those that lost their place to them but lie inside g."""
    listed: DNF | None
    """A short formula that accepts the given rows and no other, if there is one."""


def grow_terms(task: Task, *, effort: float = 1.0) -> Iterator[Candidate]:
    """Find a pool of terms whose OR holds the target's rows and little else (Definition 3.1).

    A heuristic in the place of Theorem 5.3, whose random intersections need `n ** O(log s)` rounds. It
    needs no guess of the density, and yields nothing if no term pays for its description. `effort`
    scales the widest beam and the limit on work, neither of which depends on the clock.
    """
    start = task.start if isinstance(task.start, DNF) else None
    found = find_terms(plain_rows(task), task, start=start, effort=effort)
    if found.listed is not None:
        yield Candidate(found.listed, final=True, label="listed")
    if found.g.size:
        yield Candidate(found.g, features=found.pool, set_aside=~found.g(task.sample.rows))


def find_terms(rows: Bits, task: Task, *, start: DNF | None, effort: float) -> FoundTerms:
    """Search `rows`, the task's `plain_rows`, for a formula, beginning with the terms of `start`."""
    if not 0 < effort <= 1000:
        raise SatisfitError(f"effort is {effort}; give a number above 0 and at most 1000. The default is 1.")
    n, effort = task.space.n, effort * (_QUICK if task.quick else 1)
    search = CoverSearch(rows[:MOST_ROWS], task, effort)
    search.run([] if start is None else terms_of(start))
    if len(rows) > MOST_ROWS and _NEARLY_ALL <= formula_of(n, search.best)(rows).mean() < 1:
        # The other rows can only show rare terms, and those matter only to a formula that is nearly right.
        terms, search = search.best, CoverSearch(rows, task, effort)
        search.run(terms)

    best, union = search.best, Union(search.cover.cubes, task.rng)
    for term in best:
        union.add(term)
    listed = None
    if len(task.sample.rows) <= MOST_ROWS and (
        exact := exact_cover(task.sample.rows, union.cubes, best, union.log_volume)
    ):
        listed = formula_of(n, exact)
        if np.ptp(task.sample.weights) == 0:  # Otherwise the rare rows may be junk, and both must compete.
            best = []
    replaced = [term for term in reversed(search.admitted) if term not in best][: len(best)]
    rivals = [term for term in replaced if union.new_part(term).share == 0]
    return FoundTerms(formula_of(n, best), formula_of(n, best + rivals), listed)


def plain_rows(task: Task) -> Bits:
    """The sample's rows, repeated by weight. Huge weights are scaled down, but no row loses its last copy."""
    rows, weights = task.sample.rows, task.sample.weights
    most = _MOST_CELLS // max(256, task.space.n)
    if len(rows) > most:
        return task.sample.copies(most, task.rng)
    room = min(most, 2 * len(rows) + _MOST_REPEATS)
    copies = np.maximum(1, np.rint(weights * min(1, room / task.sample.total))).astype(np.int64)
    if copies.max() == 1:
        return rows
    return rows[task.rng.permutation(np.repeat(np.arange(len(rows)), copies))]
