"""The total variation distance between two sources."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from satisfit.base.errors import EmptySetError, SatisfitError, require_accuracy
from satisfit.base.files import StrPath
from satisfit.base.intervals import chernoff
from satisfit.base.seeds import stream
from satisfit.data.table import Table
from satisfit.distributions.distribution import NORMALISER_EPSILON, Uniform
from satisfit.models.alignment import translator
from satisfit.models.conditioning import Conditioning
from satisfit.models.drawing import Draws
from satisfit.models.model import Model
from satisfit.models.sources import load
from satisfit.rules.parts import Progress, silent

_ENUMERABLE = 1 << 20
"""The most rows that are listed and scored: about a second's work."""


@dataclass(frozen=True)
class Distance:
    """`tv` lies in `[low, high]`; if it is not `exact`, except with the probability asked for."""

    tv: float
    low: float
    high: float
    exact: bool


def distance(
    a: Model | StrPath,
    b: Model | StrPath,
    *,
    draws: int = 200_000,
    delta: float = 0.05,
    seed: int | None = None,
    progress: Progress = silent,
) -> Distance:
    """Half the L1 distance: by enumeration up to 2^20 rows, else from `draws` draws.

    The interval allows for the sampling error and for the stated error of any normaliser that is used.
    """
    require_accuracy(0.5, delta)
    if draws < 1:
        raise SatisfitError(f"a distance needs at least one draw, not {draws}.")
    a, b = (source if isinstance(source, Model) else load(source) for source in (a, b))
    translator(a.schema, b.schema)
    sizes = [model.count(epsilon=0.02, seed=seed) for model in (a, b) if model.distribution.rule]
    if not all(sizes):
        raise EmptySetError("one of the sources accepts no rows, so it has no distribution to compare.")
    if all(
        own.discrete and not own.numeric and own.space.size <= _ENUMERABLE for own in (a.schema, b.schema)
    ):
        tv = round(_enumerated(a, b), 14)
        return Distance(tv, tv, tv, True)
    rng = stream(seed, "distance")

    def mean(value: Callable[[Model, Table, Model, Table], ArrayLike], own: Model, other: Model) -> float:
        """Over draws of `own`, which `value` also gets under the other's columns."""
        translate, total, done = translator(own.schema, other.schema), 0.0, 0
        for rows in Draws(own, Conditioning())(draws, rng):
            total += float(np.sum(value(own, rows, other, translate(rows))))
            progress(f"compared {(done := done + len(rows)):,} of {draws:,} draws")
        return min(1.0, total / draws)

    if all(isinstance(model.distribution, Uniform) and not model.rule.space.weights for model in (a, b)):
        # Between two sets it is the share of the larger that lies outside the other: no normaliser enters.
        doubt = (1 + sizes[0].epsilon) * (1 + sizes[1].epsilon)
        pairs = [(a, b, sizes[0] / sizes[1]), (b, a, sizes[1] / sizes[0])]
        larger = [(own, other) for own, other, ratio in pairs if ratio >= 1 / doubt][: 1 if doubt == 1 else 2]
        tv = max(mean(_outside, own, other) for own, other in larger)
        return Distance(tv, *chernoff(tv, draws, delta / len(larger)), False)
    tv = mean(_excess, a, b)
    low, high = chernoff(tv, draws, delta)
    slack = 2 * NORMALISER_EPSILON
    return Distance(tv, max(0.0, low - slack), min(1.0, high + slack), False)


def _enumerated(a: Model, b: Model) -> float:
    rows, others = (Table.from_bits(model.schema, model.schema.space.enumerate()) for model in (a, b))
    own = np.exp(a.score_samples(rows))
    theirs = (
        np.exp(b.score_samples(translator(a.schema, b.schema)(rows))) / np.exp(b.score_samples(others)).sum()
    )
    return float(np.maximum(0, own / own.sum() - theirs).sum())


def _outside(a: Model, rows: Table, b: Model, translated: Table) -> ArrayLike:
    return ~b.predict(translated)


def _excess(a: Model, rows: Table, b: Model, translated: Table) -> ArrayLike:
    """`max(0, 1 - b/a)`, whose mean under a is the distance."""
    return -np.expm1(np.minimum(0, b.score_samples(translated) - a.score_samples(rows)))
