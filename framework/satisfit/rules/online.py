"""The automatic densifier: Theorem 4.3 for any class with an online learner (the end of Appendix C)."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from satisfit.base.arrays import Bits, Floats, batches
from satisfit.base.errors import SatisfitError
from satisfit.data.space import Space
from satisfit.rules.compound import Conjunction
from satisfit.rules.concept import Concept
from satisfit.rules.parts import Candidate, Densifier, Task

_CHUNK = 1024
_HEADWAY = 1.0
"""The bits of volume by which a hypothesis must beat the last record to count as progress."""
_ROUGH = 0.25
"""Every hypothesis is counted to within this, and again at the task's epsilon if it may be the last."""
_FILL_DRAWS, _FILL_ROWS = 200_000, 100_000
_COVERAGES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8, 1)


class OnlineLearner(Protocol):
    """A learner in the mistake-bound model (Theorem C.4). It only ever hears of its mistakes."""

    @property
    def mistake_bound(self) -> int:
        """The most mistakes that it makes on examples that fit one concept of its class."""

    def hypothesis(self) -> Concept:
        """Its current guess, of a class that has a counter and a generator."""

    def update(self, row: Bits, label: bool) -> bool:
        """Take the right label of a row that the hypothesis gets wrong.

        A label may be false. Return False to give up, as when no concept is left that fits the examples.
        """


def automatic_densifier(new_learner: Callable[[Space], OnlineLearner]) -> Densifier:
    """Make a densifier, with the option `gamma`, from a function that starts an online learner."""

    def densify(task: Task, *, gamma: float | None = None) -> Iterator[Candidate]:
        """Yield a g that holds every row and in which the target has density `gamma` (Appendix C.2).

        The learner is shown the rows that it rejects as positive examples. When there are none and its
        hypothesis is too large, it is shown a uniform draw from that hypothesis as a negative one.

        With a right guess of the density and the default `gamma`, delta / 16M for mistake bound M, this is
        the paper's algorithm and has its guarantee. Otherwise it is a heuristic: some negative examples may
        be false, so it also stops when the hypotheses cease to shrink, and it yields the smallest. With no
        guess that is its only stop, `gamma` plays no part, and it hands on the density that `estimate_fill`
        measures. A refit keeps the g of a g and h that won, and hands on the share of a lone winner.
        """
        if gamma is not None and not 0 < gamma <= 1:
            raise SatisfitError(f"gamma is {gamma}. Choose a density above 0 and at most 1, such as 1/64.")
        if gamma is not None and task.log2_density is None and task.start is None:
            warnings.warn(
                "the option gamma has no effect unless the densifier is told the density."
                " Add --set pipeline.density=SHARE or --set pipeline.grid=true, or leave it out.",
                stacklevel=2,
            )
        learner, guess = new_learner(task.space), task.log2_density
        kind, start = type(learner.hypothesis()), task.start
        if isinstance(start, Conjunction) and type(start.g) is kind:
            yield _candidate(start.g, task, guess)
            return
        log2_gamma = math.log2(gamma or task.delta / (16 * max(1, learner.mistake_bound)))
        goal = -math.inf if guess is None else guess - log2_gamma - 2 * math.log2(1 + task.epsilon)
        proved = gamma is None and guess is not None
        if guess is None and start is not None and type(start) is kind:
            guess = _log2_share(start, task, task.epsilon, task.delta)
        g, log2_share = None, math.inf
        for h, log2_size in _covering_hypotheses(learner, task, goal, patient=proved):
            if log2_size < log2_share:
                g, log2_share = h, log2_size
            if log2_size <= goal:
                break
        if g is not None:
            yield _candidate(g, task, guess)

    return densify


def _log2_share(g: Concept, task: Task, epsilon: float, delta: float) -> float:
    return task.counter(g, task.space, epsilon=epsilon, delta=delta, rng=task.rng).log2


def _candidate(g: Concept, task: Task, guess: float | None) -> Candidate:
    if guess is None:
        rows = task.sample.copies(_FILL_ROWS, task.rng)
        draws = task.generator(g, task.space, epsilon=task.epsilon)(_FILL_DRAWS, task.rng)
        fill = estimate_fill(rows[g(rows)], draws)
        guess = _log2_share(g, task, task.epsilon, task.delta) + math.log2(fill)
    return Candidate(g, [guess])


def estimate_fill(rows: Bits, draws: Bits) -> float:
    """About what share of g the target fills, from its `rows` and g's `draws`. It stands in for the grid.

    Any set that holds a share c of the rows and v of the draws shows that the target fills at most v / c,
    with equality if the set lies inside it. The sets tried are the halfspaces along Fisher's discriminant.
    So this is close where the deepest of those lie inside the target, and too high elsewhere. A heuristic.
    """
    n = draws.shape[1]
    spread = np.atleast_2d(np.cov(draws[: 10_000 + 20 * n], rowvar=False)) + 1e-6 * np.eye(n)
    direction = np.linalg.solve(spread, rows.mean(axis=0) - draws.mean(axis=0))

    def depths(points: Bits) -> Floats:
        return np.concatenate([points[part] @ direction for part in batches(len(points), n)])

    own, others = depths(rows), depths(draws)
    cuts = np.quantile(own, 1 - np.array(_COVERAGES), method="lower")[:, None] - 1e-9
    covered, hits = (own >= cuts).sum(axis=1), np.maximum((others >= cuts).sum(axis=1), 1)
    fills = (hits / len(draws)) / (covered / len(rows))
    noise = np.sqrt(1 / hits + 1 / covered - 1 / len(rows))
    return min(1.0, float(fills[np.argmin(fills * np.exp(3 * noise))]))


def _covering_hypotheses(
    learner: OnlineLearner, task: Task, goal: float, *, patient: bool
) -> Iterator[tuple[Concept, float]]:
    """Step 2: each hypothesis that holds every row, with the logarithm of its share.

    Unless `patient`, it ends once the next record has taken well over as many mistakes as all before it.
    """
    space, rng, bound = task.space, task.rng, learner.mistake_bound
    record, record_at = math.inf, 0
    for mistakes in range(bound + 1):
        if not patient and mistakes > 2 * record_at + 10 * space.n + 100:
            return
        h = learner.hypothesis()
        row = _rejected_row(h, task.sample.rows, mistakes)
        positive = row is not None
        if row is None:
            risk = task.delta / (8 * max(1, bound))
            log2_share = _log2_share(h, task, max(_ROUGH, task.epsilon), risk)
            if log2_share <= goal + math.log2((1 + _ROUGH) * (1 + task.epsilon)):
                log2_share = _log2_share(h, task, task.epsilon, risk)
            yield h, log2_share
            if log2_share < record - _HEADWAY:
                record, record_at = log2_share, mistakes
                task.progress(f"{mistakes:,} mistakes, down to 2^{record:.1f} of the space")
            row = task.generator(h, space, epsilon=task.epsilon)(1, rng)[0]
        if not learner.update(row, positive):
            return


def _rejected_row(h: Concept, rows: Bits, turn: int) -> Bits | None:
    """A row outside `h`, if there is one. Each turn starts its search at another chunk of the rows."""
    for start in np.roll(np.arange(0, len(rows), _CHUNK), -turn):
        chunk = rows[start : start + _CHUNK]
        if not (accepted := h(chunk)).all():
            return chunk[accepted.argmin()]
    return None
