"""The total variation distance between two sources."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from satisfit.base.arrays import Rng
from satisfit.base.errors import EmptySetError, SatisfitError, require_accuracy
from satisfit.base.files import StrPath
from satisfit.base.intervals import chernoff
from satisfit.base.seeds import stream
from satisfit.data.table import Table
from satisfit.distributions import sampling
from satisfit.distributions.distribution import NORMALISER_EPSILON, Uniform
from satisfit.models.alignment import translator
from satisfit.models.model import Model
from satisfit.models.sources import load

_ENUMERABLE = 1 << 20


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
    if all(isinstance(model.distribution, Uniform) and not model.rule.space.weights for model in (a, b)):
        # Between two sets it is the share of the larger that lies outside the other: no normaliser enters.
        doubt = (1 + sizes[0].epsilon) * (1 + sizes[1].epsilon)
        pairs = [(a, b, sizes[0] / sizes[1]), (b, a, sizes[1] / sizes[0])]
        larger = [(own, other) for own, other, ratio in pairs if ratio >= 1 / doubt][: 1 if doubt == 1 else 2]
        tv = max(_mean(own, other, draws, rng, _outside) for own, other in larger)
        return Distance(tv, *chernoff(tv, draws, delta / len(larger)), False)
    tv = _mean(a, b, draws, rng, _excess)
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


def _mean(
    a: Model, b: Model, draws: int, rng: Rng, value: Callable[[Model, Table, Model, Table], ArrayLike]
) -> float:
    translate, width = translator(a.schema, b.schema), max(len(a.schema.columns), a.schema.space.n)
    batches = sampling.draws(a.distribution.sampler(), draws, width, rng)
    return min(1.0, sum(float(np.sum(value(a, rows, b, translate(rows)))) for rows in batches) / draws) + 0.0
