"""Simpler rules near a fitted one: fewer columns, and small integer weights. Likelihood judges them."""

import math
from collections.abc import Iterator

import numpy as np

from satisfit import Bools, Floats, Oracle, Space
from satisfit_plugins.ltf.learning.cut import Cut, best_cut, rounded
from satisfit_plugins.ltf.learning.edge import Edge
from satisfit_plugins.ltf.learning.newton import NO_JUNK, SOME_JUNK, anneal, fine_width

_SIGNIFICANCE = 4.0
_SCALE_STEP = 0.1
_LARGEST_WEIGHT = 2000
_RANDOM_MISFIT = 1 / 12
"""The mean squared distance from a random real number to the nearest integer."""
_ROUNDING_LIMITS = (0.15, 0.25)


def relevant_bits(edge: Edge, oracle: Oracle) -> Bools:
    """The bits whose weights move the edge by several times the error to be expected of a fitted weight."""
    error = math.sqrt(edge.choices.free.sum()) / oracle.rows
    effects = np.abs(edge.weights) * np.maximum(np.sqrt(edge.variances), 0.05) * edge.width
    return effects > min(_SIGNIFICANCE * error, effects.max() / 3)


def scales(edge: Edge, largest: float) -> Floats:
    """The factors that bring the largest weight to 1, 1.1, 1.2 and so on up to `largest`."""
    return np.arange(1, largest + _SCALE_STEP, _SCALE_STEP) / np.abs(edge.weights).max()


def lattice_cuts(fit: Cut, oracle: Oracle, space: Space) -> Iterator[Cut]:
    """The roundings of a fit that cost little likelihood, in order of how near the weights are to integers.

    A scale that is nearer than chance explains is probably the true one, and ends the search. It may cost
    more, since the true rule explains the rows less well than a fit does, by about 0.4 nats a weight.
    """
    edge, unknowns = fit.edge, np.count_nonzero(fit.edge.weights)
    seen, settled = set(), False
    for factor, misfit in _nearest_scales(edge):
        simple = rounded(edge, factor)
        if (key := simple.weights.astype(int).tobytes()) in seen:
            continue
        seen.add(key)
        found = best_cut(simple, oracle, space)
        if not _beyond_chance(misfit, edge, simple):
            if found.loss <= fit.loss + 3 + 0.1 * unknowns:
                yield found
            continue
        if found.loss > fit.loss + 0.5 * unknowns and not settled:
            again, settled = _settled(edge.scaled(factor), oracle, fit.rejected > 0), True
            found = min(found, best_cut(again, oracle, space), key=lambda cut: cut.loss)
        if found.loss <= fit.loss + 0.45 * unknowns + 3.5 * math.sqrt(unknowns):
            yield found
            return


def _beyond_chance(misfit: float, edge: Edge, simple: Edge) -> bool:
    """Whether the misfit is several deviations below chance, and not because most weights round to 0."""
    importance = edge.variances[simple.weights != 0] + 1e-12
    chance = _RANDOM_MISFIT * (1 - 3.5 * np.linalg.norm(importance) / importance.sum())
    return bool(misfit < chance and importance.sum() > 0.8 * edge.variances[edge.weights != 0].sum())


def _nearest_scales(edge: Edge) -> list[tuple[float, float]]:
    """Each octave's best factor, with the weights' mean squared distance from integers, if that is small."""
    used = np.flatnonzero(edge.weights)
    if not len(used):
        return []
    weights, importance = edge.weights[used], edge.variances[used] + 1e-12
    factors = scales(edge, np.clip(np.abs(weights).max() / 2, 1, _LARGEST_WEIGHT))
    octaves = np.log2(factors / factors[0]).astype(int)
    nearest = []
    for octave in np.split(factors, np.flatnonzero(np.diff(octaves)) + 1):
        scaled = np.outer(octave.astype(np.float32), weights.astype(np.float32))
        scaled -= np.rint(scaled)
        misfits = np.square(scaled, out=scaled) @ (importance / importance.sum()).astype(np.float32)
        if misfits.min() < 0.75 * _RANDOM_MISFIT:
            nearest.append((float(octave[misfits.argmin()]), float(misfits.min())))
    return sorted(nearest, key=lambda scale: scale[1])


def _settled(edge: Edge, oracle: Oracle, junk: bool) -> Edge:
    """Round the weights that are close to integers, and fit the others again: fewer unknowns, less error."""
    for limit in _ROUNDING_LIMITS:
        whole = np.rint(edge.weights)
        unrounded = np.abs(edge.weights - whole) > limit
        anchor = np.abs(np.where(unrounded, 0, whole)).argmax()
        if not unrounded.any() or unrounded[anchor] or not whole[anchor]:
            break
        start, width = edge.moved_to(np.where(unrounded, edge.weights, whole)), fine_width(oracle, unrounded)
        edge = anneal(
            start, oracle, SOME_JUNK if junk else NO_JUNK, start=2 * width, stop=width, free=unrounded
        )
        edge = edge.scaled(whole[anchor] / edge.weights[anchor])
    return rounded(edge, 1)
