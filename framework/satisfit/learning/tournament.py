"""Choosing among distributions on held-out rows: Proposition 2.1, as a minimum-distance Scheffé tournament.

The paper's tournament promises 6 epsilon. Taking the least distance over the Scheffé sets promises three
times the best entrant's distance, plus sampling error (Devroye and Lugosi, 2001). On top of it are two
heuristics: rounds that drop the clear losers, and near ties going to the shorter description.
"""

import math
from collections.abc import Sequence

import numpy as np

from satisfit.base.arrays import Floats, Rng
from satisfit.data.split import thinned
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution

_HEAT = 8
"""Each entrant of a heat scores the draws of every other."""
_SIGMAS = 1.5
"""With this, an entrant is too large only if about four held-out rows are missing from its excess."""
_CELLS = 4_000_000
_COST_ROWS = 50_000


def survivors(entrants: Sequence[Distribution], held_out: Table, rng: Rng) -> list[int]:
    """The places of the entrants that these rows cannot tell from the best one."""
    if len(entrants) == 1 or not len(held_out):
        return list(range(len(entrants)))
    schema = held_out.schema
    size = int(np.clip(_CELLS // (schema.space.n + len(schema.numeric) + 1), 3000, 16_000))
    size = min(size, max(2000, 20 * round(held_out.total)))
    on_rows = np.array([entrant.log_prob(held_out) for entrant in entrants])
    on_draws = []
    for entrant in entrants:
        draws = entrant.sampler()(size, rng)
        on_draws.append(np.array([other.log_prob(draws) for other in entrants]))
    alive = list(range(len(entrants)))
    while True:
        # Rows that no survivor explains, junk above all, would add the same distance to each.
        weights = held_out.weights * np.isfinite(on_rows[alive]).any(axis=0)
        if not weights.any():
            return alive
        bounds = [_distance(place, alive, on_rows, weights, on_draws[place]) for place in alive]
        least = min(distance for distance, _ in bounds)
        kept = [place for place, (_, low) in zip(alive, bounds, strict=True) if low <= least]
        if kept == alive:
            return alive
        alive = kept


def _distance(
    own: int, alive: list[int], on_rows: Floats, weights: Floats, on_draws: Floats
) -> tuple[float, float]:
    """An entrant's largest error on one of its Scheffé sets {p > q}; and that less its noise."""
    total = weights.sum()
    seen, drawn = (
        np.vstack([logs[alive] > logs[own] + 1e-9, logs[own] > logs[alive] + 1e-9])
        for logs in (on_rows, on_draws)
    )
    mass = drawn.mean(axis=1)
    error = np.abs(seen @ weights / total - mass)
    noise = _SIGMAS * np.sqrt(mass * (1 - mass) * (1 / total + 1 / drawn.shape[1])) + 1 / total
    return float(error.max()), float((error - noise).max())


def description_cost(distribution: Distribution, table: Table, rule_weight: float = 1.0) -> float:
    """The nats to write down the distribution and then the rows, naming those that it rejects as exceptions.

    For a rule that is `m ln |H|`, plus the exceptions, plus the rule's own length times `rule_weight`.
    """
    rows = thinned(table, _COST_ROWS)
    weights = rows.weights * (table.total / rows.total)
    logs = distribution.log_prob(rows)
    inside = np.isfinite(logs)
    if not inside.any():
        return math.inf
    total, missed = table.total, float(weights[~inside].sum())
    exceptions = missed * max(3.0, 1 + math.log(total / missed)) if missed else 0.0
    typical = -float(np.average(logs[inside], weights=weights[inside]))
    return total * typical + exceptions + rule_weight * distribution.description_length()


def tournament(entrants: Sequence[Distribution], held_out: Table, fitted: Table, rng: Rng) -> int:
    """The winner's place. A large field, such as the paper's grid, is played in heats."""
    field = list(range(len(entrants)))
    while len(field) > 1:
        heat, field = field[:_HEAT], field[_HEAT:]
        tied = [heat[place] for place in survivors([entrants[place] for place in heat], held_out, rng)]
        if len(tied) > 1:
            rows = Table.concatenate([thinned(fitted, _COST_ROWS), held_out])
            tied = [min(tied, key=lambda place: description_cost(entrants[place], rows))]
        field += tied
    return field[0]
