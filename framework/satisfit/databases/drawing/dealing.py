"""Giving each child a parent, so that the parents get the numbers of children that were drawn for them."""

import math
from collections.abc import Sequence

import numpy as np

from satisfit.base.arrays import Bools, Floats, Ints, Rng

_ROUNDS = 60
"""Of swaps between children, after which those that still repeat a key are given up."""


def deal(wanted: Ints, offered: Ints, counts: Ints, rng: Rng) -> Ints:
    """For each child a parent of the group that it `wanted`, or -1 if none is `offered` in it.

    This is the configuration model: a parent has a ticket for each child. Where a group has too many,
    first tickets go first. Where it has too few, childless parents step in, and then any ticket again.
    """
    spare = np.maximum(counts, 1)
    tickets = np.repeat(np.arange(len(counts)), spare)
    if not len(tickets):
        return np.full(len(wanted), -1)
    turns = rng.random(len(tickets)) + np.where(counts[tickets] > 0, np.diff(tickets, prepend=-1) == 0, 2)
    tickets = tickets[np.lexsort((turns, offered[tickets]))]
    starts, ends = (np.searchsorted(offered[tickets], wanted, side) for side in ("left", "right"))
    order = np.lexsort((rng.random(len(wanted)), wanted))
    ranks = np.empty(len(wanted), np.int64)
    ranks[order] = np.arange(len(wanted)) - np.searchsorted(wanted[order], wanted[order])
    places = starts + np.where(ranks < ends - starts, ranks, rng.integers(np.maximum(ends - starts, 1)))
    return np.where(ends > starts, tickets[places.clip(max=len(tickets) - 1)], -1)


def wishes(families: Ints, correlation: float, rng: Rng) -> Floats:
    """Normal scores with this correlation between siblings."""
    common = rng.standard_normal(families.max(initial=0) + 2)[families]
    return math.sqrt(correlation) * common + math.sqrt(1 - correlation) * rng.standard_normal(len(families))


def by_wishes(parents: Ints, wishes: Floats, traits: Floats, rng: Rng) -> Ints:
    """The same parents, so dealt that a child with a higher wish gets one with a higher trait."""
    ranked = parents[np.lexsort((rng.random(len(parents)), traits[parents]))]
    return ranked[np.argsort(np.argsort(wishes))]


def without_clashes(parents: Ints, wanted: Ints, keys: Sequence[Ints], rng: Rng) -> Ints:
    """No two children that agree in one of these `keys` have the same parent.

    One that clashes swaps parents with another of its group, if that makes the other clash with none. Those
    that still clash at the end get no parent.
    """
    parents, order = parents.copy(), np.argsort(wanted, kind="stable")
    starts, ends = (np.searchsorted(wanted[order], wanted, side) for side in ("left", "right"))
    width = parents.max(initial=0) + 2
    for turn in range(_ROUNDS + 1):
        clashing, taken = np.zeros(len(parents), bool), []
        for key in keys:
            pairs, first = np.unique(key * width + parents, return_index=True)
            clashing |= (np.bincount(first, minlength=len(parents)) == 0) & (parents >= 0)
            taken.append(pairs)
        if turn == _ROUNDS or not clashing.any():
            break
        rows = np.repeat(np.flatnonzero(clashing), min(50, len(parents) // clashing.sum()))
        others = order[rng.integers(starts[rows], ends[rows])]
        moves_on, harms = (
            _clash(keys, taken, one, parents[other], width) for one, other in ((rows, others), (others, rows))
        )
        useful = np.flatnonzero(~harms & ~clashing[others])
        useful = useful[np.argsort(moves_on[useful], kind="stable")]
        rows, others = rows[useful], others[useful]
        # A child takes part in one swap at a time.
        once = np.intersect1d(np.unique(rows, return_index=True)[1], np.unique(others, return_index=True)[1])
        rows, others = rows[once], others[once]
        parents[rows], parents[others] = parents[others], parents[rows]
    return np.where(clashing, -1, parents)


def _clash(keys: Sequence[Ints], taken: Sequence[Ints], rows: Ints, parents: Ints, width: int) -> Bools:
    return np.any(
        [np.isin(key[rows] * width + parents, own) for key, own in zip(keys, taken, strict=True)], axis=0
    )


def forest(counts: Ints, roots: int, rng: Rng) -> Ints:
    """For a table that points to itself: each row's parent, which stands before it, or -1 for the first."""
    sizes = rng.permutation(counts[counts > 0])
    tickets = np.repeat(np.arange(len(sizes)), sizes)[: len(counts) - roots]
    return np.append(np.full(len(counts) - len(tickets), -1), tickets)
