"""Exact shares of DNF formulas, within a fixed amount of work."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np

from satisfit import Ints, Space, row_keys
from satisfit.engines.diagrams.components import linked
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.search import OutOfSteps, Splitter

_MOST_LITERALS = 50_000
_STEPS_PER_COMPONENT = 100
_SMALL_TABLE, _LARGE_TABLE = 1 << 16, 1 << 20
_TABLE_WORK = 1 << 33
_MOST_WEIGHTED_BITS = 16
_FEW_TERMS, _INCLUSION_WORK = 12, 1 << 27


def exact_share(g: DNF, space: Space, steps: int) -> Fraction | None:
    """The share of `space` that satisfies `g`, or None after `steps` steps of a microsecond or two.

    Every term of `g` must have a positive share. Terms on one set of bits are disjoint or equal, and
    literals common to all terms are a factor. The rest falls into components that share no column, and each
    of those is enumerated, searched or, if it has few terms, counted by inclusion and exclusion.
    """
    if not g.size or not g.widths.all():
        return Fraction(bool(g.size))
    if not space.traits and (g.widths == g.widths[0]).all():
        lines = g.literals.reshape(g.size, -1)
        if all((some >> 1 == lines[0] >> 1).all() for some in (lines[-1], lines)):
            return Fraction(len(np.unique(row_keys(lines))), 1 << lines.shape[1])
    shared = np.flatnonzero(np.bincount(g.literals) == g.size).tolist()
    if common := {literal >> 1: literal & 1 for literal in shared if space.group_of[literal >> 1] < 0}:
        rest = exact_share(g.restrict(common), space, steps)
        return None if rest is None else space.share(common) * rest
    if len(g.literals) > max(_MOST_LITERALS, steps):
        small = np.count_nonzero(np.bincount(g.literals >> 1)) < _LARGE_TABLE.bit_length()
        return _enumerate(*_compact(g, space), _LARGE_TABLE) if small else _inclusion_exclusion(g, space)

    components = _components(g, space)
    steps += _STEPS_PER_COMPONENT * len(components)
    misses = []
    for terms in components:
        part, columns = _compact(g.select(terms), space)
        share = columns.share(part.terms[0]) if part.size == 1 else _enumerate(part, columns, _SMALL_TABLE)
        if share is None:
            search = Splitter(columns, steps)
            try:
                share = 1 - search.miss(search.masks(part))
                steps = search.steps
            except (OutOfSteps, RecursionError):
                share, steps = _enumerate(part, columns, _LARGE_TABLE), 0
        if share is None and (share := _inclusion_exclusion(part, columns)) is None:
            return None
        misses.append(1 - share)
    return 1 - math.prod(misses, start=Fraction(1))


def _components(g: DNF, space: Space) -> list[list[int]]:
    """The terms of each connected component, the largest first."""
    bits = g.literals >> 1
    columns = np.where(space.group_of[bits] < 0, bits, g.n + space.group_of[bits]).tolist()
    scopes = [columns[start:stop] for start, stop in pairwise(g.starts.tolist())]
    return sorted(linked(scopes), key=len, reverse=True)


def _compact(g: DNF, space: Space) -> tuple[DNF, Space]:
    """The same formula in the space of only the columns that it reads."""
    used = set((g.literals >> 1).tolist())
    groups = [space.groups[at] for at in sorted(set(space.group_of[list(used)].tolist()) - {-1})]
    place = {bit: at for at, bit in enumerate(sorted(used.union(*groups)))}
    columns = Space(
        len(place),
        tuple(range(place[group.start], place[group.start] + len(group)) for group in groups),
        {at: space.weights[bit] for bit, at in place.items() if bit in space.weights},
    )
    literals = 2 * np.searchsorted(list(place), g.literals >> 1) + (g.literals & 1)
    return DNF(len(place), g.starts, literals), columns


def _inclusion_exclusion(g: DNF, space: Space) -> Fraction | None:
    """On the cube, for a few terms that are too wide to search."""
    if g.size > _FEW_TERMS or space.traits:
        return None
    bits, places = np.unique(g.literals >> 1, return_inverse=True)
    if len(bits) << g.size > _INCLUSION_WORK:
        return None
    asked = np.zeros((g.size, 2, len(bits)), bool)
    asked[g.owners, g.literals & 1, places] = True
    meets = [(0, 0, 1)]  # For each set of terms that agree: the bits that it clears and sets, and its sign.
    for term in np.packbits(asked, axis=2):
        zeros, ones = (int.from_bytes(side.tobytes()) for side in term)
        meets += [(zeros | off, ones | on, -sign) for off, on, sign in meets if not zeros & on | ones & off]
    misses = sum(sign << (len(bits) - (off | on).bit_count()) for off, on, sign in meets)
    return 1 - Fraction(misses, 1 << len(bits))


def _enumerate(g: DNF, space: Space, most_rows: int) -> Fraction | None:
    work = space.size * max(len(g.literals), 256 * g.n)
    if space.size > most_rows or work > _TABLE_WORK or len(space.weights) > _MOST_WEIGHTED_BITS:
        return None
    rows = space.enumerate()
    patterns: Ints = rows[:, list(space.weights)][g(rows)] @ (1 << np.arange(len(space.weights)))
    totals = np.bincount(patterns, minlength=1 << len(space.weights)).astype(object)
    scale = space.size >> len(space.weights)
    for weight in space.weights.values():
        totals = totals[0::2] * (weight.denominator - weight.numerator) + totals[1::2] * weight.numerator
        scale *= weight.denominator
    return Fraction(totals[0], scale)
