"""What the pieces of one partition share: their variables, in order, and each variable's possible parents."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from satisfit import Floats, Ints, Rng, batches

from ..densities.density import Cells, Rows
from ..densities.design import Design, ragged, sparse, summing
from ..densities.variables import Variable, encode

MOST_STATES = 32
"""Of a variable. A table has the square of it, so a column's rarer levels share the last."""
_MOST_FEATURES, _PAIR_WORK = 4000, 5e9
"""With more states, not counting each variable's commonest, no pairs are measured: they cost the square."""
_NEIGHBOURS = 9
"""A column is only bundled with its most informative ones."""
_SURPRISE = 8
"""Columns are bundled where independence would have put this many rows in combinations that have none."""


def discrete_variable(column: int, counts: Floats) -> Variable:
    groups = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), MOST_STATES - 1)
    return _variable(np.array([column]), np.arange(len(counts))[:, None], groups, counts + 0.5)


def numeric_variable(column: int, counts: Floats, resolution: int, rng: Rng) -> Variable:
    """It has about `resolution` states, cut at randomly shifted quantiles."""
    middle = (np.cumsum(counts) - counts / 2) / counts.sum()
    # Half of the scale is stretched at the ends, where quantiles lie far apart.
    place = (middle + np.arccos((1 - 2 * middle).clip(-1, 1)) / np.pi) / 2
    groups = (place * resolution + rng.random()).astype(np.int64)
    return _variable(np.array([column]), np.arange(len(counts))[:, None], groups, counts + 0.01)


def _variable(columns: Ints, patterns: Ints | Cells, groups: Ints, weights: Floats) -> Variable:
    groups = np.unique(groups, return_inverse=True)[1]
    ranks = np.argsort(np.argsort(-np.bincount(groups, weights), kind="stable"))
    return Variable(columns, patterns.astype(np.int16), ranks[groups], weights.round(2))


def information(variables: Sequence[Variable], rows: Rows, rng: Rng) -> Floats | None:
    """The mutual information of each pair of variables, less its bias, on as many rows as is cheap."""
    sizes = np.array([variable.size for variable in variables])
    variable, state = ragged(sizes)
    named = np.flatnonzero(state)
    if not 0 < len(named) <= _MOST_FEATURES:
        return None
    rows = rows.at_most(int(min(20_000, max(2000, _PAIR_WORK / len(named) ** 2))), rng)
    states = encode(variables, rows.columns)[0].T
    gram = np.zeros((len(named) + 1,) * 2, np.float32)
    for batch in batches(len(rows), len(gram)):
        features = np.ones((len(states[batch]), len(gram)), np.float32)
        features[:, :-1] = states[batch][:, variable[named]] == state[named]
        features *= np.sqrt(rows.weights[batch] / rows.total).astype(np.float32)[:, None]
        gram += features.T @ features

    # State 0 is what the other states leave of 1.
    feature, zero = np.arange(len(named)), np.flatnonzero(state == 0)
    signs = np.repeat(np.array([1, -1, 1], np.float32), [len(named), len(named), len(zero)])
    targets = np.concatenate([named, zero[variable[named]], zero])
    sources = np.concatenate([feature, feature, np.full(len(zero), len(named))])
    expand = sparse((signs, (targets, sources)), (len(state), len(gram)))
    half, add = np.ascontiguousarray((expand @ gram).T), summing(variable, len(sizes))
    entropies = np.empty((len(sizes), len(state)), np.float32)
    for batch in batches(len(state), len(state)):
        joint = np.maximum(expand @ half[:, batch], 1e-12)
        entropies[:, batch] = add @ (-joint * np.log(joint))
    pairs = (add @ entropies.T).astype(np.float64)
    alone = np.diag(pairs)
    return alone[:, None] + alone - pairs - np.outer(sizes - 1, sizes - 1) / (2 * rows.total)


class Bundler:
    """Joins discrete columns into variables whose states are the combinations that occur.

    A tree cannot say that three columns exclude one another; one variable with four states does.
    """

    def __init__(self, singles: Sequence[Variable], rows: Rows, scores: Floats) -> None:
        self.singles, self.rows = singles, rows
        self.sizes = [len(single.patterns) for single in singles]
        count = len(singles)
        nearest = np.argsort(-scores[:count, :count], axis=1)[:, :_NEIGHBOURS].tolist()
        pairs = {(min(a, b), max(a, b)) for a in range(count) for b in nearest[a] if a != b}
        self.pairs = [
            (a, b)
            for a, b in sorted(pairs)
            if scores[a, b] * rows.total > _SURPRISE / 2 and max(self.sizes[a], self.sizes[b]) <= MOST_STATES
        ]
        self.strengths = np.array([scores[pair] for pair in self.pairs])
        self.exclusive = [self._excludes(*pair) for pair in self.pairs]

    def _excludes(self, a: int, b: int) -> bool:
        """Whether some values of these two columns never meet. A glance at a few rows mostly settles it."""
        for rows in slice(1000), slice(None):
            joint = self.rows.columns[a, rows] * self.sizes[b] + self.rows.columns[b, rows]
            if np.bincount(joint, minlength=self.sizes[a] * self.sizes[b]).all():
                return False
        return True

    def bundle(self, states: int, rng: Rng) -> list[Variable]:
        """Join columns that rule out each other's values, then related ones up to so many `states`."""
        rows, sizes = self.rows, list(self.sizes)
        ranked = np.argsort(-self.strengths * rng.lognormal(0, 0.3, len(self.pairs))).tolist()
        owner = list(range(len(sizes)))
        members, codes = {column: [column] for column in owner}, list(rows.columns)
        for loose, pair in product((False, True) if states else (False,), ranked):
            a, b = (owner[column] for column in self.pairs[pair])
            limit = states if loose else min(MOST_STATES, sizes[a] + sizes[b] - 1)
            least = max(sizes[a], sizes[b]) if self.exclusive[pair] else sizes[a] * sizes[b]
            if a == b or least > limit:
                continue
            joint = codes[a] * sizes[b] + codes[b]
            table = np.bincount(joint, rows.weights, sizes[a] * sizes[b]).reshape(sizes[a], sizes[b])
            seen = table > 0
            missed = np.outer(table.sum(axis=1), table.sum(axis=0))[~seen].sum() / rows.total
            if seen.sum() <= limit and (missed >= _SURPRISE or seen.all()):
                codes[a], sizes[a] = (np.cumsum(seen) - 1).astype(np.int16)[joint], int(seen.sum())
                for column in members.pop(b):
                    owner[column] = a
                    members[a].append(column)
        return [self._joined(columns, codes[first]) for first, columns in members.items()]

    def _joined(self, columns: list[int], codes: Cells) -> Variable:
        if len(columns) == 1:
            return self.singles[columns[0]]
        weights = np.bincount(codes, self.rows.weights).astype(np.float64)
        example = np.zeros(len(weights), np.int64)
        example[codes] = np.arange(len(codes))
        patterns = self.rows.cells[example][:, columns]
        return _variable(np.array(columns), patterns, np.arange(len(weights)), weights + 0.5)


def arrange(
    variables: Sequence[Variable], scores: Floats | None, parents: int, rng: Rng
) -> tuple[list[Variable], Design]:
    """Order the variables as Prim's algorithm finds the Chow-Liu tree, from a random root.

    Each gets the `parents` most informative earlier ones as candidates, so that tree is among the choices.
    """
    count = len(variables)
    order, candidates = np.arange(count), np.full((count, 1), count)
    if scores is not None and parents:
        candidates = np.full((count, 1 + min(parents, count - 1)), count)
        closeness, free = rng.random(count) - 1e6, np.ones(count, bool)
        for place in range(count):
            order[place] = new = np.where(free, closeness, -np.inf).argmax()
            free[new] = False
            closeness = np.maximum(closeness, scores[new])
            best = np.argsort(-scores[new, order[:place]])[:parents]
            candidates[place, 1 : 1 + len(best)] = best
    ordered = [variables[place] for place in order.tolist()]
    return ordered, Design(np.array([variable.size for variable in ordered]), candidates)
