"""A small covering array: greedy rows as in AETG (Cohen, Dalal, Fredman and Patton 1997), then a local search
that tries to do with one row fewer. The size is a heuristic's; that all is covered is certain."""

import math
from itertools import combinations, permutations

import numpy as np

from satisfit.base.arrays import Bools, Ints
from satisfit.base.errors import TooHardError
from satisfit.data.table import Table
from satisfit.models.covering.factors import Factors
from satisfit.models.covering.numbers import UNSETTLED
from satisfit.rules.parts import Progress

_WORK, _STEPS, _PATIENCE = 400_000_000, 20_000, 5000
"""The local search looks at this many combinations, and takes this many steps in all, or to drop one row."""
_REPAIRS, _TABU = 3, 4
"""The rows that one step tries to move a combination into, and the steps for which a changed cell rests."""


def _cube(row: Ints, strength: int) -> tuple[Ints, ...]:
    return np.ix_(*[row] * strength)


def _erase(cube: Bools, values: Ints) -> None:
    for order in permutations(values.tolist()):
        cube[order] = False


def every_combination(factors: Factors, strength: int) -> Bools:
    """Which combinations are of different columns, in every order. `other` is in none."""
    owner = np.append(factors.owner, -1)
    cube = np.ones((len(owner),) * strength, bool)
    for one, other in combinations(_cube(owner, strength), 2):
        cube &= one != other
    for axis in _cube(owner, strength):
        cube &= axis >= 0
    return cube


def allowed_combinations(factors: Factors, strength: int, progress: Progress) -> Bools:
    """The combinations that the solver of clauses allows."""
    allowed = every_combination(factors, strength)
    if strength > 1:
        fewer = allowed_combinations(factors, strength - 1, progress)
        for axis in range(strength):
            allowed &= np.expand_dims(fewer, axis)
    unseen = allowed.copy()
    for first in range(factors.other):
        progress(f"finding what can go with value {first + 1:,} of {factors.other:,}")
        for rest in np.argwhere(unseen[first]) if strength > 1 else np.empty((int(unseen[first]), 0), int):
            if unseen[first, *rest]:
                values = np.append(first, rest)
                if factors.allows(values):
                    unseen[_cube(factors.row_of(factors.last()), strength)] = False
                    factors.clauses.prefer(factors.schema.space.draw(1, factors.rng)[0])
                else:
                    _erase(allowed, values)
                _erase(unseen, values)
    return allowed


def greedy_rows(factors: Factors, wanted: Bools, progress: Progress) -> list[Table]:
    """Rows that cover `wanted`. A combination that no row can hold is erased from it."""
    left, rows, strength = wanted.copy(), list[Table](), wanted.ndim
    while (weights := left.reshape(len(left), -1).sum(axis=1)).any():
        progress(f"{len(rows):,} rows leave {weights.sum() // math.factorial(strength):,} combinations")
        first = int(weights.argmax())
        partners = np.argwhere(left[first]) if strength > 1 else np.empty((1, 0), int)
        seed = np.append(first, partners[weights[partners].sum(axis=1).argmax()])
        row = factors.nearest(seed, _best_values(factors, seed, left, weights))
        if row is None:
            _erase(wanted, seed)
            _erase(left, seed)
            continue
        rows.append(row)
        left[_cube(factors.row_of(row), strength)] = False
        if left[tuple(seed)]:
            raise TooHardError(UNSETTLED)
    return rows


def _best_values(factors: Factors, seed: Ints, left: Bools, weights: Ints) -> list[int]:
    """The seed, then each time the value that covers most with those before it, and can expect most later."""
    chosen: list[int] = []
    sizes = np.bincount(factors.owner)
    promise = weights[:-1] / sizes.mean() ** (left.ndim - 1) / math.factorial(left.ndim - 1)
    gain, open_ = factors.rng.random(factors.other) / 2, np.ones(factors.other, bool)
    factors.allows(seed)
    found = factors.row_of(factors.last())
    while open_.any():
        rest = 1 - len(chosen) / len(sizes)
        scores = np.where(open_, gain + promise * rest ** (left.ndim - 1) / 2, -1)
        value = int(seed[len(chosen)] if len(chosen) < len(seed) else scores.argmax())
        open_[value] = False
        if len(chosen) >= len(seed) and found[factors.owner[value]] != value:
            if not factors.allows([*chosen, value]):
                continue
            found = factors.row_of(factors.last())
        if left.ndim > 1:
            gain += left[value, :-1] if left.ndim == 2 else left[value, chosen, :-1].sum(axis=0)
        chosen.append(value)
        open_ &= factors.owner != factors.owner[value]
    factors.allows(chosen)
    return chosen


def with_fewer_rows(factors: Factors, wanted: Bools, tables: list[Table], progress: Progress) -> list[Table]:
    """Drop the least needed row, and move what it alone covered into the others, while that works.

    A combination weighs more for each step that it stays uncovered, and a changed cell rests a few steps.
    """
    strength, rng = wanted.ndim, factors.rng
    size = math.comb(len(factors.columns), strength) * len(tables)
    if not size or 50 * size > _WORK:
        return tables
    choices, needed = np.array(list(combinations(range(len(factors.columns)), strength))).T, wanted.ravel()

    def covered(rows: Ints, among: Ints = choices) -> Ints:
        return np.ravel_multi_index(tuple(rows[..., places] for places in among), wanted.shape)

    best, tables, rows = tables, list(tables), np.array([factors.row_of(table) for table in tables])
    counts = np.bincount(covered(rows).ravel(), minlength=wanted.size)
    missing: set[int] = set()
    ages, weights, since, work = np.full(rows.shape, -_TABU), needed.astype(np.int32), 0, 0
    for step in range(_STEPS):
        while not missing and len(rows) > 1:
            best, since = list(tables), step
            progress(f"{len(best):,} rows cover all; trying with fewer")
            alone = (counts[held := covered(rows)] == 1) & needed[held]
            drop = int(alone.sum(axis=1).argmin())
            if factors.numbers and alone[drop].any():
                return best
            counts[held[drop]] -= 1
            missing, work = set(held[drop][alone[drop]].tolist()), work + size
            rows, ages = np.delete(rows, drop, axis=0), np.delete(ages, drop, axis=0)
            del tables[drop]
        if not missing or step - since > _PATIENCE or work > _WORK:
            break
        values = np.array(np.unravel_index(sorted(missing)[rng.integers(len(missing))], wanted.shape))
        touched = choices[:, np.isin(choices, factors.owner[values]).any(axis=0)]
        changed = rows.copy()
        changed[:, factors.owner[values]] = values

        def loss(old: Ints, new: Ints) -> Ints:
            lost = ((counts[old] == 1) & (old != new)) * weights[old]
            return (lost - (counts[new] == 0) * weights[new]).sum(axis=-1)

        tabu = ((ages > step - _TABU) & (changed != rows)).any(axis=1) * 1e12 + rng.random(len(rows))
        trials = []
        for at in np.argsort(loss(covered(rows, touched), covered(changed, touched)) + tabu)[:_REPAIRS]:
            if not factors.allows(changed[at][changed[at] < factors.other]):
                factors.clauses.prefer(tables[at].bits()[0])
                factors.allows(values)
            row = factors.row_of(table := factors.last())
            trials.append((loss(covered(rows[at]), covered(row)) + tabu[at], at, row, table))
            if (row == changed[at]).all():
                break
        _, at, row, tables[at] = min(trials, key=lambda trial: trial[0])
        old, new = covered(rows[at]), covered(row)
        counts[old] -= 1
        counts[new] += 1
        missing = (missing | set(old[(counts[old] == 0) & needed[old]].tolist())) - set(
            new[old != new].tolist()
        )
        ages[at, rows[at] != row], rows[at] = step, row
        weights[list(missing)] += 1
        work += 2 * touched.shape[1] * len(rows) + 8 * choices.shape[1]
    return best if missing else tables
