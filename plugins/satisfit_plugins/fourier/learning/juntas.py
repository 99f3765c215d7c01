"""Juntas from labelled rows (section 3): find the relevant variables, then read off their table."""

import math
from collections.abc import Sequence

import numpy as np

from satisfit import Bits, Bools, Ints, batches
from satisfit.engines.gf2 import eliminate
from satisfit_plugins.fourier.characters import Subset, row_numbers
from satisfit_plugins.fourier.polynomial import Polynomial
from satisfit_plugins.fourier.spectra.scan import level_starts, scan, sets_at

MAX_VARIABLES = 16
_ROWS_PER_GUESSED_CELL = 8
_SPARE_EQUATIONS = 20
"""Random labels bear a parity out on so many further rows about once in a million."""
_SURPRISE = 5.0
"""A finding must be about e^5 times rarer than the best that chance would give."""


def fit_junta(rows: Bits, labels: Bools, degree: int) -> Polynomial:
    """A junta of at most 16 variables, or a parity of any number, that fits the rows.

    The lecture's search estimates the coefficients level by level up to `degree`; every variable of a
    non-zero one is relevant (Fact 3.3). This one departs from it in three ways. It tests a coefficient
    against the noise, as r is not known. It goes on from the first variables by conditioning on them, which
    turns high levels into level 1. And it solves for a parity over GF(2), which no low level shows.
    """
    n = rows.shape[1]
    if (parity := _solve_parity(rows, labels)) is not None:
        subset, sign = parity
        return Polynomial(n, {subset: sign})
    chosen: list[int] = []
    guessing = False
    while len(chosen) < min(n, MAX_VARIABLES) and (mixed := _mixed_cells(rows, labels, chosen)).any():
        evidence = _evidence(rows[mixed], labels[mixed], _cells(rows[mixed], chosen))
        best = int(np.argmax(evidence))
        if evidence[best] >= _least_score(n):
            chosen.append(best)
        elif not guessing and (found := _hidden_variables(rows[mixed], labels[mixed], chosen, degree)):
            chosen += found
        elif _ROWS_PER_GUESSED_CELL << len(chosen) < len(rows) and evidence[best] > 0:
            # Weak variables may show only together. A wrong guess is pruned below.
            chosen.append(best)
            guessing = True
        else:
            break
    chosen = _prune(rows, labels, chosen)
    return Polynomial.of_table(n, sorted(chosen), _vote(rows, labels, chosen))


def _least_score(tests: int) -> float:
    return math.sqrt(2 * (math.log(max(1, tests)) + _SURPRISE - 2))


def _cells(rows: Bits, variables: Sequence[int]) -> Ints:
    """For each row, a number that it shares with the rows that agree on `variables`."""
    return np.unique(row_numbers(rows[:, list(variables)]), return_inverse=True)[1]


def _mixed_cells(rows: Bits, labels: Bools, variables: Sequence[int]) -> Bools:
    """Which rows lie in a cell that holds both labels."""
    cells = _cells(rows, variables)
    ones = np.bincount(cells, labels)
    return ((ones > 0) & (ones < np.bincount(cells)))[cells]


def _evidence(rows: Bits, labels: Bools, cells: Ints) -> np.ndarray:
    """For each column, how far it goes with the label inside the cells, as a standard normal score.

    The level-1 coefficients of all cells add up to a chi-square, whose cube root is nearly normal.
    """
    order = np.argsort(cells, kind="stable")
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    sizes = np.diff(starts, append=len(rows))[:, None].astype(np.float64)
    sorted_labels = labels[order, None]
    trues = np.add.reduceat(sorted_labels, starts, dtype=np.int32)
    scores = np.zeros(rows.shape[1])
    for some in batches(rows.shape[1], len(rows)):
        columns = rows[order, some]
        ones = np.add.reduceat(columns, starts, dtype=np.int32)
        both = np.add.reduceat(columns & sorted_labels, starts, dtype=np.int32)
        spread = ones * (sizes - ones) * trues * (sizes - trues)
        squares = (sizes - 1) * (sizes * both - ones * trues.astype(np.float64)) ** 2 / np.maximum(spread, 1)
        freedom = np.maximum(1, np.count_nonzero(spread, axis=0))
        root = np.cbrt(squares.sum(axis=0) / freedom)
        scores[some] = (root - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
    return scores


def _hidden_variables(rows: Bits, labels: Bools, chosen: list[int], degree: int) -> list[int]:
    """New variables that show only together: in the whole, or in the cell that is explained worst."""
    n, cells = rows.shape[1], _cells(rows, chosen)
    residuals = labels - (np.bincount(cells, labels) / np.bincount(cells))[cells]
    worst = cells == np.argmax(np.bincount(cells, residuals**2))
    room = MAX_VARIABLES - len(chosen)

    def fresh(subset: Subset) -> list[int]:
        found = [bit for bit in subset if bit not in chosen]
        return found if len(found) <= room else []

    if chosen and (parity := _solve_parity(rows[worst], labels[worst])) and fresh(parity[0]):
        return fresh(parity[0])
    for level in range(2, degree + 1):
        for part in [worst, slice(None)] if chosen else [slice(None)]:
            sizes = np.abs(scan(rows[part], residuals[part], level)) / np.linalg.norm(residuals[part])
            best = np.argmax(sizes, keepdims=True)
            if sizes[best] >= _least_score(level_starts(n, level)[-1]) and (
                found := fresh(*sets_at(best, n, level))
            ):
                return found
    return []


def _solve_parity(rows: Bits, labels: Bools) -> tuple[Subset, float] | None:
    """A character and a sign that give every label, if more rows bear them out than it took to find them."""
    n = rows.shape[1]
    some = slice(2 * n + 200)
    # The columns are the constant, the variables that are -1, and whether the label is -1.
    system = np.column_stack([np.ones_like(labels[some]), rows[some] == 0, ~labels[some]]).view(np.uint8)
    lines, pivots = eliminate(system)
    if n + 1 in pivots or len(system) < len(pivots) + _SPARE_EQUATIONS:
        return None
    used = pivots[lines[:, -1] == 1]
    subset, sign = tuple((used[used > 0] - 1).tolist()), -1.0 if 0 in used else 1.0
    return (subset, sign) if np.array_equal(Polynomial(n, {subset: sign})(rows), labels) else None


def _prune(rows: Bits, labels: Bools, chosen: list[int]) -> list[int]:
    """Drop the variables that say nothing once the others are known. The rest come strongest first."""
    while chosen:
        narrow = rows[:, chosen]
        others = [[place for place in range(len(chosen)) if place != out] for out in range(len(chosen))]
        scores = [
            _evidence(narrow[:, [out]], labels, _cells(narrow, rest))[0] for out, rest in enumerate(others)
        ]
        order = np.argsort(scores, kind="stable").tolist()
        if _mixed_cells(rows, labels, chosen).any():
            idle = [out for out in order if scores[out] < _least_score(rows.shape[1])]
        else:
            idle = [out for out in order if not _mixed_cells(narrow, labels, others[out]).any()]
        if not idle:
            return [chosen[place] for place in reversed(order)]
        chosen = [chosen[place] for place in others[idle[0]]]
    return chosen


def _vote(rows: Bits, labels: Bools, ranked: list[int]) -> Bools:
    """The table over the sorted variables (Remark 3.1). An empty or tied cell ignores the weakest ones."""
    variables = sorted(ranked)
    cells = row_numbers(rows[:, variables[::-1]])
    margins = np.bincount(cells, labels - 0.5, 1 << len(ranked)).reshape((2,) * len(ranked))
    decided = margins
    for variable in reversed(ranked):
        margins = margins.sum(axis=variables.index(variable), keepdims=True)
        decided = np.where(decided == 0, margins, decided)
    return decided.T.ravel() > 0
