"""Terms under a space's measure: which can hold at all, and how much each weighs."""

import numpy as np

from satisfit import Estimate, Floats, Space
from satisfit_plugins.dnf.formula import DNF


def log2_shares(g: DNF, space: Space) -> Floats:
    """The base-2 logarithm of each term's share of the space; `-inf` for a term that cannot hold."""
    if not space.traits:
        return -g.widths.astype(np.float64)
    cost = np.full((g.n, 2), -1.0)
    for bit, weight in space.weights.items():
        cost[bit] = Estimate(1 - weight).log2, Estimate(weight).log2
    cost[space.group_of >= 0] = 0
    owners = g.owners
    logs = np.bincount(owners, cost.ravel()[g.literals], g.size).astype(np.float64)
    if space.groups:
        groups = space.group_of[g.literals >> 1]
        inside = groups >= 0
        pairs, pair_of, named = np.unique(
            owners[inside] * len(space.groups) + groups[inside], return_inverse=True, return_counts=True
        )
        required = np.bincount(pair_of, g.literals[inside] & 1, len(pairs))
        terms, groups = np.divmod(pairs, len(space.groups))
        sizes = np.array([len(group) for group in space.groups])[groups]
        allowed = np.where(required > 0, required == 1, sizes - named)
        with np.errstate(divide="ignore"):
            logs += np.bincount(terms, np.log2(allowed / sizes), g.size)
    return logs


def possible_terms(g: DNF, space: Space) -> DNF:
    """`g` without the terms whose share is 0, such as one that asks a column for two values."""
    possible = np.isfinite(log2_shares(g, space))
    return g if possible.all() else g.select(possible)
