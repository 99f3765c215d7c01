"""The default densifier: a rough fit of the smallest halfspace that holds the rows, then widened."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from satisfit import Bools, Candidate, Oracle, Sample, Space, Task
from satisfit_plugins.ltf.learning.cut import Cut, fine_cut, widened
from satisfit_plugins.ltf.learning.edge import Edge
from satisfit_plugins.ltf.learning.fitting import MANY_BITS, Hint, check_width, sharp_fit
from satisfit_plugins.ltf.learning.newton import DISTANT_JUNK, NO_JUNK, WIDEST, Penalty, anneal, fine_width
from satisfit_plugins.ltf.products import weighted_sum

_WIDENING = math.log(4)
_ROUGHEST = 0.04
_TRIMS = 2
_TRIAL_ROWS = 20_000
_LARGE_CELLS = 10**6


def smallest_halfspace(task: Task) -> Iterator[Candidate]:
    """Yield one g, about four times as large as a rough fit to the rows (Definition 3.1; a heuristic).

    The fit minimises a Chernoff estimate of the volume. If the rows do not fill it evenly up to its edge,
    some are taken for junk, and it is fitted again without them. Yields nothing if no halfspace helps.
    On a very long or wide table that fills no halfspace evenly, it saves the SQ step and yields a final fit.
    """
    space, sample = task.space, task.sample
    check_width(space)
    large, part = sample.rows.size > _LARGE_CELLS, max(_TRIAL_ROWS, 20 * space.n)
    if large and _looks_uniform(_oracle(task), space):
        return
    if len(sample.rows) > 3 * part:
        trial = replace(task, sample=Sample(sample.rows[:part], sample.weights[:part]))
        (rough, width), oracle = _rough_fit(trial), _oracle(trial)
        free = rough.edge.choices.free
        sharp = sharp_fit(rough.edge, oracle, space, width, free)
        if not sharp.is_even(part, fine_width(oracle, free)):
            yield Candidate(sharp.rule, final=True)
            return

    best, width = _rough_fit(task)
    if large and best.loss > -space.n:
        return
    if space.n > MANY_BITS and not best.is_even(sample.total, 0.75 * width):
        yield Candidate(best.rule, final=True)
        return
    g, guess = widened(best, space, _WIDENING), task.log2_density
    if guess is None:
        guess = task.counter(best.rule, space, epsilon=_ROUGHEST, delta=task.delta, rng=task.rng).log2
    yield Candidate(g, (guess,), Hint(best.edge, width), set_aside=~g(sample.rows))


def _rough_fit(task: Task) -> tuple[Cut, float]:
    """The fit, and the width of its edge."""
    space, oracle = task.space, _oracle(task)
    means = Edge.from_means(oracle, space)
    width = min(WIDEST, max(_ROUGHEST, 3 * fine_width(oracle, means.choices.free)))

    def fit(edge: Edge, rows: Oracle, penalty: Penalty) -> Cut:
        edge = anneal(edge, rows, penalty, start=WIDEST, stop=width, free=edge.choices.free)
        return fine_cut(edge, oracle, space)

    task.progress("fitting a halfspace")
    rough = _cut_by_means(means, oracle, space)
    best = fit(rough.edge, oracle, NO_JUNK)
    if not best.is_clean(oracle.rows, width):
        task.progress("setting junk rows aside")
        robust = fit(rough.edge, oracle, DISTANT_JUNK)
        for _ in range(_TRIMS):
            trimmed = _oracle(task, rough.rule(task.sample.rows))
            rough = _cut_by_means(Edge.from_means(trimmed, space), oracle, space)
        robust = min(robust, fit(rough.edge, trimmed, NO_JUNK), key=lambda cut: cut.loss)
        margin = width * oracle.rows if best.is_even(oracle.rows, 0.75 * width) else 0
        if robust.loss < best.loss - margin:
            best = robust
    return best, width


def _oracle(task: Task, kept: Bools | slice = slice(None)) -> Oracle:
    """The fitting code asks statistical queries, so some of the rows are put behind an oracle."""
    rows, weights = task.sample.rows[kept], task.sample.weights[kept]
    return Oracle(rows, weights, lambda count: task.space.draw(count, task.rng), 1.0)


def _cut_by_means(means: Edge, oracle: Oracle, space: Space) -> Cut:
    """This direction is poor, so only rows that look like uniform noise are rejected."""
    return fine_cut(means.sharpened(WIDEST), oracle, space, junk_spread=math.inf)


def _looks_uniform(oracle: Oracle, space: Space) -> bool:
    """Whether the columns' frequencies pass a chi-squared test, as no sizeable halfspace's would."""
    found = oracle.positive_sum(lambda rows, shares: weighted_sum(shares, rows))
    expected = space.probabilities
    variances = np.where(space.group_of < 0, 0.25, expected)
    chi_square = oracle.rows * ((found - expected) ** 2 / variances).sum()
    return bool(chi_square < space.n + 3 * math.sqrt(2 * space.n))
