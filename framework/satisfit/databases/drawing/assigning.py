"""Giving each child a parent, so that the parents get the numbers of children that were drawn for them."""

import math
from collections.abc import Sequence

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.databases.families.related import Siblings
from satisfit.databases.families.series import ranks

_ROUNDS = 60
"""Of swaps between children, after which those that still repeat a key are given up."""


def assign(wanted: Ints, offered: Ints, counts: Ints, rng: Rng) -> Ints:
    """For each child a parent of the group that it `wanted`, or -1 if none is `offered` in it.

    This is the configuration model: a parent has a stub for each child. Where a group has too many,
    first stubs go first. Where it has too few, childless parents step in, and then any stub again.
    """
    spare = np.maximum(counts, 1)
    stubs = np.repeat(np.arange(len(counts)), spare)
    if not len(stubs):
        return np.full(len(wanted), -1)
    turns = rng.random(len(stubs)) + np.where(counts[stubs] > 0, np.diff(stubs, prepend=-1) == 0, 2)
    stubs = stubs[np.lexsort((turns, offered[stubs]))]
    starts, ends = (np.searchsorted(offered[stubs], wanted, side) for side in ("left", "right"))
    queue = Siblings.of(wanted, rng.random(len(wanted))).before
    places = starts + np.where(queue < ends - starts, queue, rng.integers(np.maximum(ends - starts, 1)))
    return np.where(ends > starts, stubs[places.clip(max=len(stubs) - 1)], -1)


def sibling_scores(families: Ints, correlation: float, rng: Rng) -> Floats:
    """Normal scores with this correlation between siblings."""
    common = rng.standard_normal(families.max(initial=0) + 2)[families]
    return math.sqrt(correlation) * common + math.sqrt(1 - correlation) * rng.standard_normal(len(families))


def by_scores(parents: Ints, scores: Floats, traits: Floats, rng: Rng) -> Ints:
    """The same parents, so assigned that a child with a higher score gets one with a higher trait."""
    ranked = parents[np.lexsort((rng.random(len(parents)), traits[parents]))]
    return ranked[ranks(scores)]


def without_clashes(parents: Ints, wanted: Ints, keys: Sequence[Ints], rng: Rng) -> Ints:
    """No two children that agree in one of these `keys` have the same parent.

    One that clashes swaps parents with another of its group, if that makes the other clash with none. Those
    that still clash at the end get no parent.
    """
    parents, order = parents.copy(), np.argsort(wanted, kind="stable")
    starts, ends = (np.searchsorted(wanted[order], wanted, side) for side in ("left", "right"))
    width = parents.max(initial=0) + 2

    def would_clash(rows: Ints, new: Ints, used: Sequence[Ints]) -> Bools:
        return np.any([np.isin(key[rows] * width + new, own) for key, own in zip(keys, used, strict=True)], 0)

    for turn in range(_ROUNDS + 1):
        clashing, used = np.zeros(len(parents), bool), []
        for key in keys:
            pairs, first = np.unique(key * width + parents, return_index=True)
            clashing |= (np.bincount(first, minlength=len(parents)) == 0) & (parents >= 0)
            used.append(pairs)
        if turn == _ROUNDS or not clashing.any():
            break
        rows = np.repeat(np.flatnonzero(clashing), min(50, len(parents) // clashing.sum()))
        others = order[rng.integers(starts[rows], ends[rows])]
        useful = np.flatnonzero(~would_clash(others, parents[rows], used) & ~clashing[others])
        useful = useful[np.argsort(would_clash(rows, parents[others], used)[useful], kind="stable")]
        rows, others = rows[useful], others[useful]
        # A child takes part in one swap at a time.
        once = np.intersect1d(np.unique(rows, return_index=True)[1], np.unique(others, return_index=True)[1])
        rows, others = rows[once], others[once]
        parents[rows], parents[others] = parents[others], parents[rows]
    return np.where(clashing, -1, parents)


def forest(counts: Ints, roots: int, rng: Rng) -> Ints:
    """For a table that points to itself: each row's parent, which stands before it, or -1 for the first."""
    sizes = rng.permutation(counts[counts > 0])
    stubs = np.repeat(np.arange(len(sizes)), sizes)[: len(counts) - roots]
    return np.append(np.full(len(counts) - len(stubs), -1), stubs)
