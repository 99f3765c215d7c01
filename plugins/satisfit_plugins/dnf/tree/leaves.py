"""The exact counter and generator. A tree's valid leaves are disjoint, so neither needs trials."""

from fractions import Fraction

import numpy as np

from satisfit import Bits, EmptySetError, Estimate, Fixed, Rng, Sampler, Space
from satisfit_plugins.dnf.tree.tree import Tree


def leaf_sum(g: Tree, space: Space, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
    """The exact share of `g` (Definition A.1 with epsilon = delta = 0), in one pass over its paths."""
    return Estimate(sum(map(space.share, g.valid_paths), Fraction(0)))


def leaf_draw(g: Tree, space: Space, *, epsilon: float = 0.0) -> Sampler:
    """Draw exactly uniformly from `g` (Definition A.2), with no rejection.

    The only rounding is that of the leaves' chances to double precision.
    """
    shares = [space.share(path) for path in g.valid_paths]
    if not (total := sum(shares)):
        raise EmptySetError("no row reaches a valid leaf of the tree, so there is nothing to draw")
    chances = np.array([float(share / total) for share in shares])

    def sample(count: int, rng: Rng) -> Bits:
        rows = space.draw(count, rng)
        stops = rng.multinomial(count, chances).cumsum()
        for path, places in zip(g.valid_paths, np.split(rng.permutation(count), stops[:-1]), strict=True):
            if len(places):
                _impose(path, rows, places[:, None], space, rng)
        return rows

    return sample


def _impose(path: Fixed, rows: Bits, places: np.ndarray, space: Space, rng: Rng) -> None:
    """Overwrite these rows with the path's answers. A categorical column takes any value that they allow."""
    bits = np.fromiter(path, np.int64, len(path))
    rows[places, bits] = list(path.values())
    for number in sorted(set(space.group_of[bits].tolist()) - {-1}):
        group = space.groups[number]
        allowed = [bit for bit in group if path.get(bit)] or [bit for bit in group if bit not in path]
        rows[places, group] = 0
        rows[places, rng.choice(allowed, places.shape)] = 1
