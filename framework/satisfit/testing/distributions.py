"""A distribution's scores, draws and JSON, held to each other."""

import json
import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from satisfit.base.arrays import Floats, Rng, row_keys
from satisfit.data.table import Table
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import Distribution
from satisfit.testing.codec import plain_json
from satisfit.testing.enumeration import listed, require
from satisfit.testing.frequencies import find_bias, positions

_SLACK = 0.005
"""A stored normaliser may be off by 0.2%."""

_BINS, _STEPS = 10, 500


def check_distribution(distribution: Distribution, *, draws: int = 50_000, seed: int = 0) -> str:
    """Check that scores sum to 1, that draws follow them, also under a condition, and that they survive JSON.

    Every combination of the discrete columns is listed. Each numeric column is integrated on its own, with
    the other cells empty.
    """
    rng = np.random.default_rng(seed)
    schema = distribution.schema
    drawn = distribution.sampler()(draws, rng)
    require(
        len(drawn) == draws and drawn.complete().all(), f"{draws:,} draws are not that many complete rows"
    )
    scores = distribution.log_prob(drawn[:1000])
    require(np.isfinite(scores).all(), "it draws rows to which it gives no finite score")

    own = distribution.inner if isinstance(distribution, Constrained) else distribution
    text = plain_json(own.to_json(), "the distribution")
    loaded = type(own).from_json(json.loads(text), own.schema, own.rule)
    loaded = replace(distribution, inner=loaded) if isinstance(distribution, Constrained) else loaded
    require(
        np.allclose(loaded.log_prob(drawn[:1000]), scores), "its scores change when it is saved and loaded"
    )

    if schema.discrete:
        _check_discrete(distribution, drawn, rng)
    for place in range(len(schema.numeric)):
        _check_numeric(distribution, place, drawn.numbers[:, place])
    return f"scores sum to 1, and {draws:,} draws follow them"


def _masses(distribution: Distribution, table: Table) -> Floats:
    scores = distribution.log_prob(table)
    require(not np.isnan(scores).any(), "a score is NaN. A row with no mass scores -inf.")
    return np.exp(scores)


def _check_discrete(distribution: Distribution, drawn: Table, rng: Rng) -> None:
    schema = distribution.schema
    codes = schema.to_codes(listed(schema.space)[0])
    masses = _masses(distribution, replace(Table.unknown(schema, len(codes)), codes=codes))
    require(
        abs(masses.sum() - 1) <= _SLACK, f"the scores of all {len(codes):,} rows sum to {masses.sum():.4f}"
    )
    events = {
        f"rows with {column.name}={level}": codes[:, place] == code
        for place, column in enumerate(schema.discrete)
        for code, level in enumerate(column.levels)
    }

    def follow(table: Table, chances: Floats, subject: str) -> None:
        places = positions(row_keys(table.codes), row_keys(codes))
        require((places >= 0).all(), f"{subject} hold values that their columns lack")
        bias = find_bias(places, chances / chances.sum(), events, lambda at: f"the row {codes[at]}", _SLACK)
        require(bias is None, f"{subject} do not follow the scores: {bias}")

    follow(drawn, masses, "the draws")
    given = Table.unknown(schema, 1)
    given.codes[0, 0] = drawn.codes[0, 0]
    condition = f"{schema.discrete[0].name}={schema.discrete[0].levels[given.codes[0, 0]]}"
    matching = masses * (codes[:, 0] == given.codes[0, 0])
    marginal = _masses(distribution, given)[0]
    require(
        abs(marginal - matching.sum()) <= _SLACK,
        f"a row with only {condition} scores {marginal:.4f}, but its completions sum to {matching.sum():.4f}",
    )
    follow(distribution.sampler(given)(len(drawn), rng), matching, f"the draws given {condition}")


def _check_numeric(distribution: Distribution, place: int, values: Floats) -> None:
    """Compare the share of draws between deciles with the integral of the column's scores there."""
    column = distribution.schema.numeric[place]
    edges = np.unique(np.quantile(values, np.linspace(0.001, 0.999, _BINS + 1), method="nearest"))
    for low, high in pairwise(edges):
        if column.kind == "integer" and high - low <= _STEPS:
            grid = np.arange(low, high)
        else:
            grid = low + (np.arange(_STEPS) + 0.5) * (high - low) / _STEPS
        table = Table.unknown(distribution.schema, len(grid))
        table.numbers[:, place] = np.floor(grid) if column.kind == "integer" else grid
        mass = _masses(distribution, table).mean() * (high - low)
        share = ((low <= values) & (values < high)).mean()
        require(
            abs(mass - share) <= 6 * math.sqrt(share / len(values)) + _SLACK,
            f"{share:.1%} of the draws have {low:.4g} <= {column.name} < {high:.4g}, "
            f"but the scores give {mass:.1%}",
        )
