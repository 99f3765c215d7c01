"""STAT(f, D), simulated from positive rows alone (Lemma B.1, Claims 2 and 3)."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from satisfit.base.arrays import Bits, Bools, Floats, batches
from satisfit.base.errors import SatisfitError

Points = NDArray[Any]
"""Rows, or their images in a feature space; one per line."""
Query = Callable[[Points, int], ArrayLike]

MOST_CELLS = 4 * 10**9
"""Draws times bits that one query may take."""

_BATCH = 8192
_KEPT_CELLS = 1 << 27
_USUAL_DRAWS = (20_000, 200_000)


def estimate_bias(log2_density: float, log2_share_of_g: float) -> float:
    """Estimate-Bias (Claim 3): b = Pr_D[f = 1], as the guessed density over g's share, clamped to 1."""
    return 2.0 ** min(0.0, log2_density - log2_share_of_g)


@dataclass(frozen=True)
class Shortfall:
    """A tolerance that was asked for and not given, with the rows and the draws from D that would give it."""

    tolerance: float
    rows: float
    draws: float


class Oracle:
    """Answers statistical queries about the target f under D, the uniform distribution on g.

    A query is a function that the oracle averages. It may return a vector per row, which asks a batch of
    queries at once. It must treat each row alone and keep none.

    Unlike the paper's, this oracle has a fixed file. It reuses its rows and draws, so its bounds treat each
    query as if it had been fixed in advance. They also take `bias` for exact: an error t in it adds 2t, which
    Lemma B.1 states as t.
    """

    def __init__(
        self,
        positives: Bits,
        weights: Floats,
        draw: Callable[[int], Bits],
        bias: float,
        *,
        delta: float = 0.05,
    ) -> None:
        """`positives` are the target's rows inside g (Claim 2), `draw` samples D and `bias` estimates b.

        All the tolerances that it honours hold together, except with probability `delta`.
        """
        self.bias = bias
        self.rows = float(weights.sum())
        """How many positive rows stand behind each answer."""
        self._positives: Points = positives
        self._weights = weights / self.rows
        self._draw, self._delta, self._bits = draw, delta, max(1, positives.shape[1])
        self._stages: tuple[Callable[[Points], Points], ...] = ()
        self._kept: Points = positives[:0]
        self._drawn = 0
        """How many draws `_kept` stands for."""
        self._asked: list[Shortfall | None] = []
        """An entry for each query with a tolerance. Derived oracles share the list."""

    @property
    def shortfall(self) -> Shortfall | None:
        """The most demanding query whose tolerance was not honoured, if there was one."""
        return max(filter(None, self._asked), key=lambda missed: missed.rows, default=None)

    def tolerance(self, delta: float, queries: int = 1) -> float:
        """Hoeffding's bound on the error of `queries` answers of `query` that name no tolerance."""
        return _spread(delta, queries) * (self._usual_draws**-0.5 + 2 * self.bias / math.sqrt(self.rows))

    def query(self, chi: Query, tolerance: float | None = None) -> Floats:
        """E_D[chi(x, f(x))] for labels +1 and -1, by identity (B.2).

        With a `tolerance`, `chi` has to lie in [-1, 1], and the oracle draws what that takes. If the rows are
        too few for their half of it, or the draws would pass `MOST_CELLS`, it records a `shortfall`. It then
        answers as well as the rows allow, from draws that hold about twice as many valid rows.
        """
        chi = chi if tolerance is None else bounded(chi, tolerance)
        correction = _mean(
            lambda x: np.subtract(chi(x, 1), chi(x, -1), dtype=float), self._positives, self._weights
        )
        wanted = self._usual_draws if tolerance is None else self._draws_for(tolerance, correction.size)
        total, drawn = np.zeros_like(correction), 0
        for points, count in self._unlabelled(wanted):
            total += _mean(lambda x: chi(x, -1), points, np.ones(len(points)))
            drawn += count
        return self._answer(total / drawn + self.bias * correction)

    def positive_mean(self, phi: Callable[[Points], ArrayLike]) -> Floats:
        """E_D[phi(x) | f(x) = 1]: the query `phi(x) * [label = 1]`, divided by b."""
        return self._answer(_mean(phi, self._positives, self._weights))

    def positive_sum(self, total: Callable[[Points, Floats], ArrayLike]) -> Floats:
        """`positive_mean` for a query too wide to write out row by row, such as a gradient or histogram.

        `total(points, weights)` must return the sum of `weights[j] * phi(points[j])`.
        """
        return self._answer(np.asarray(total(self._positives, self._weights), dtype=np.float64))

    def draw(self, count: int) -> Points:
        """Fresh unlabelled draws from D."""
        points: Points = self._draw(count)
        for stage in self._stages:
            points = stage(points)
        return points

    def over(self, features: Callable[[Points], Points]) -> Self:
        """The same oracle in a feature space: queries and draws see `features(rows)`, computed once."""
        mapped = self._after(features)
        mapped._positives = features(self._positives)
        mapped._kept, mapped._drawn = mapped._positives[:0], 0
        return mapped

    def within(self, region: Callable[[Points], Bools]) -> Self:
        """The same oracle, with every query taken for 0 outside `region`, which saves looking there again.

        Answers are not rescaled. `draw(count)` returns those of `count` draws that fall inside.
        """
        inner, inside = self._after(lambda points: points[region(points)]), region(self._positives)
        inner._positives, inner._weights = self._positives[inside], self._weights[inside]
        inner._kept = self._kept[region(self._kept)]
        return inner

    def _after(self, stage: Callable[[Points], Points]) -> Self:
        derived = copy.copy(self)
        derived._stages = (*self._stages, stage)
        return derived

    @property
    def _usual_draws(self) -> int:
        return int(np.clip(4 * self.rows, *_USUAL_DRAWS))

    def _needs(self, tolerance: float, answers: int) -> Shortfall:
        """By Hoeffding's bound, with half of the tolerance for each term and delta / k(k + 1) for query k."""
        turn = len(self._asked) + 1
        draws = (2 * _spread(self._delta / (turn * (turn + 1)), answers) / tolerance) ** 2
        return Shortfall(tolerance, 4 * self.bias**2 * draws, draws)

    def _draws_for(self, tolerance: float, answers: int) -> int:
        needs = self._needs(tolerance, answers)
        honoured = needs.rows <= self.rows and needs.draws * self._bits <= MOST_CELLS
        self._asked.append(None if honoured else needs)
        if honoured:
            return math.ceil(needs.draws)
        useful = max(self._usual_draws, 2 * self.rows / max(self.bias, 1e-12))
        return math.ceil(min(needs.draws, useful, _KEPT_CELLS // self._bits))

    def _unlabelled(self, count: int) -> Iterator[tuple[Points, int]]:
        """At least `count` draws, in pieces, each with the number that it stands for. The first are kept."""

        def fresh(count: int) -> Iterator[tuple[Points, int]]:
            sizes = (part.stop - part.start for part in batches(count, self._bits, 1 << 23))
            return ((self.draw(size), size) for size in sizes)

        if (more := min(count, _KEPT_CELLS // self._bits) - self._drawn) > 0:
            self._kept = np.concatenate([self._kept, *(points for points, _ in fresh(more))])
            self._drawn += more
        yield self._kept, self._drawn
        yield from fresh(max(0, count - self._drawn))

    def _answer(self, value: Floats) -> Floats:
        """Every answer passes through here, so that a test's oracle can round it."""
        return value


def bounded(chi: Query, tolerance: float) -> Query:
    """`chi`, checked to keep to the range in which a tolerance means something."""
    if not tolerance > 1e-150:
        raise SatisfitError(f"the SQ learner asks for the tolerance {tolerance}. It must be above 0.")

    def checked(points: Points, label: int) -> ArrayLike:
        values = np.asarray(chi(points, label))
        if values.size and not -1 - 1e-6 <= values.min() <= values.max() <= 1 + 1e-6:
            raise SatisfitError("the SQ learner's query leaves [-1, 1]. Scale it, or give no tolerance.")
        return values

    return checked


def _spread(delta: float, answers: int) -> float:
    return math.sqrt(2 * math.log(4 * answers / delta))


def _mean(phi: Callable[[Points], ArrayLike], points: Points, weights: Floats) -> Floats:
    starts = range(0, max(1, len(points)), _BATCH)
    return np.asarray(
        sum(weights[at : at + _BATCH] @ np.asarray(phi(points[at : at + _BATCH])) for at in starts)
    )
