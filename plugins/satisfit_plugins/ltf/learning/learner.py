"""The default SQ learner, in the role of Theorem C.3."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from satisfit import Lesson, Oracle, TooHardError
from satisfit_plugins.ltf.band import Band
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.learning.cut import Cut, best_cut, fine_cut
from satisfit_plugins.ltf.learning.edge import Edge
from satisfit_plugins.ltf.learning.fitting import Hint, check_width, sharp_fit
from satisfit_plugins.ltf.learning.newton import WIDEST, fine_width
from satisfit_plugins.ltf.learning.simplify import lattice_cuts, relevant_bits
from satisfit_plugins.ltf.learning.truth_table import from_truth_table

_MOST_EXTRA_LOSS = 0.05
"""Nats per row. If simplicity costs more, as with few rows, the tournament also gets the plain fit."""
_FEWEST_AT_BOUND = 15
"""Rows that must stand at each end of a band, and that it must save. A halfspace's last total has a few."""
_MOST_TOTALS = 10_000


def soft_edge(oracle: Oracle, lesson: Lesson) -> Iterator[Halfspace | Band]:
    """Yield the likeliest simple halfspace, from statistical queries alone (Definition A.3; a heuristic).

    It fits real weights, fits again without the columns that seem irrelevant, and tries small integers.
    Where the rows bound a sum from both sides, as in "exactly 5 of these", it also yields that band.
    Unlike the learner of Theorem C.3 it is not distribution-independent: it relies on D being uniform on a
    set that holds nearly all of the target, and so works out volumes instead of drawing from D.
    """
    space = lesson.space
    check_width(space)
    edge, width = Edge.from_means(oracle, space), WIDEST
    if isinstance(hint := lesson.features, Hint):
        edge, width = Edge(edge.choices, hint.edge.weights, hint.edge.offset), hint.width
    else:
        edge = fine_cut(edge.sharpened(WIDEST), oracle, space).edge

    lesson.progress("sharpening the halfspace")
    fits = [sharp_fit(edge, oracle, space, width, edge.choices.free)]
    edge = fits[0].edge
    relevant = relevant_bits(edge, oracle)
    if relevant.sum() < edge.choices.free.sum():
        lesson.progress("dropping irrelevant columns")
        pruned = edge.moved_to(edge.weights * relevant)
        fits.append(sharp_fit(pruned, oracle, space, fine_width(oracle, edge.choices.free), relevant))

    lesson.progress("trying small integer weights")
    constants_alone = best_cut(Edge(edge.choices, np.zeros(space.n), 0.0), oracle, space)
    cuts = [constants_alone, *fits]
    for fit in fits:
        cuts += lattice_cuts(fit, oracle, space)
    cuts += [best_cut(simple, oracle, space) for simple in from_truth_table(_simplest(cuts).edge, oracle)]
    simplest = _simplest(cuts)
    yield simplest.rule
    if simplest.loss - fits[0].loss > _MOST_EXTRA_LOSS * oracle.rows:
        yield fits[0].rule
    yield from _bands(simplest.rule, oracle, lesson)


def _bands(rule: Halfspace, oracle: Oracle, lesson: Lesson) -> Iterator[Band]:
    """The rule's sum, or the number of set bits, between two bounds, where the rows stop short at both."""
    space = lesson.space

    def share(concept: Halfspace | Band) -> Fraction:
        return lesson.counter(concept, space, epsilon=0.01, delta=lesson.delta, rng=lesson.rng).share

    own = rule.weights if sum(rule.weights) >= 0 else rule.complement().weights
    for weights in dict.fromkeys([own, tuple((space.group_of < 0).astype(int).tolist())]):
        if 0 < sum(map(abs, weights)) <= _MOST_TOTALS and (band := _sharp_band(weights, oracle)):
            with suppress(TooHardError):
                if (1 - share(band) / share(rule)) * oracle.rows >= _FEWEST_AT_BOUND:
                    yield band
                    return


def _sharp_band(weights: tuple[int, ...], oracle: Oracle) -> Band | None:
    """The range of the rows' totals, if many of them stand at either end. A halfspace thins out."""
    least, span = sum(min(0, weight) for weight in weights), sum(map(abs, weights))
    everything = Halfspace(weights, least)
    shares = oracle.positive_sum(
        lambda rows, own: np.bincount((everything.totals(rows) - least).astype(np.int64), own, span + 1)
    )
    ends = np.flatnonzero(shares > 0)[[0, -1]]
    if shares[ends].min() * oracle.rows < _FEWEST_AT_BOUND:
        return None
    return Band(Halfspace(weights, least + int(ends[0])), least + int(ends[1]))


def _simplest(cuts: list[Cut]) -> Cut:
    """A weight can overfit by about a nat, however few its digits, so it pays for both."""
    return min(
        cuts,
        key=lambda cut: cut.loss + np.count_nonzero(cut.edge.weights) + cut.rule.description_length() / 2,
    )
