"""Critics: scores, fitted to training rows, that are meant to be higher on real rows than on draws.

They are heuristics. A poor critic costs power but never validity, as each is judged on other rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Floats, Ints, Rng
from satisfit.data.table import Table
from satisfit.judging.boosting import boost
from satisfit.judging.conjunctions import Conjunction
from satisfit.judging.features import Features
from satisfit.judging.quantities import Quantity, edges, listed

_NAMED, _TREE_FEATURES = 3, 192
GENERAL = 4
"""A weighted sum, a quadratic form, conjunctions and boosted trees."""


@dataclass(frozen=True)
class View:
    """Rows with what the critics look at."""

    table: Table
    bits: Bits
    log_prob: Floats

    @classmethod
    def concatenate(cls, views: Sequence["View"]) -> "View":
        return cls(
            Table.concatenate([view.table for view in views]),
            np.concatenate([view.bits for view in views]),
            np.concatenate([view.log_prob for view in views]),
        )


@dataclass(frozen=True)
class Critic:
    """`subject` says what a high score means, and names columns."""

    subject: str
    score: Callable[[View], NDArray[Any]]
    plain: bool = True
    """Whether a person could act on its subject."""


def critics(
    rows: View, draws: View, features: Features, leads: Sequence[Quantity], found: list[Conjunction], rng: Rng
) -> Iterator[Critic]:
    """The same kinds in the same order whatever the rows, so that the folds' results can be added up.

    If the rows have any feature, the last `GENERAL` of them read the features alone.
    """
    if not rows.table.schema.numeric:
        yield _repeats(rows)
    for quantity in leads:
        yield _lookup(quantity, rows, draws)
    if not rows.bits.shape[1]:
        return
    if np.ptp(draws.log_prob) > 1e-9:
        ranks = draws.log_prob.argsort().argsort() / len(draws.log_prob) - 0.5
        names = _leaders(features, np.abs(np.einsum("i,ij->j", ranks, draws.bits)))
        yield Critic(f"rows that the model finds likely, above all by {names}", lambda view: view.log_prob)
        yield Critic(f"rows that the model finds unlikely, above all by {names}", lambda view: -view.log_prob)
    yield from _moments(rows, draws, features)
    yield _conjunctions(found, features)
    yield _trees(rows, draws, features, rng)


def _leaders(features: Features, importance: NDArray[Any]) -> str:
    return listed(features.columns(np.argsort(-importance, kind="stable")[: 4 * _NAMED])[:_NAMED])


def _found(keys: NDArray[Any], scores: Floats, theirs: NDArray[Any], otherwise: float) -> Floats:
    at = np.minimum(np.searchsorted(keys, theirs), len(keys) - 1)
    return np.where(keys[at] == theirs, scores[at], otherwise)


def _repeats(rows: View) -> Critic:
    """A row that came up more often than the model expects will do so again."""
    keys, first, place = np.unique(rows.table.keys(), return_index=True, return_inverse=True)
    expected = np.minimum(rows.table.total * np.exp(np.minimum(rows.log_prob[first], 0)), 1e12)
    lift = np.log((np.bincount(place, rows.table.weights) + 1) / (expected + 1))
    return Critic(
        f"the values of {listed(list(rows.table.schema.places))} that recur in the data",
        lambda view: _found(keys, lift, view.table.keys(), lift.min(initial=0) - 0.1),
    )


def _lookup(quantity: Quantity, rows: View, draws: View) -> Critic:
    """The ratio of the two histograms of one quantity."""
    seen, drawn = quantity(rows.table), quantity(draws.table)
    cuts = edges(drawn, seen) if quantity.term and len(np.unique(drawn)) > 64 else None

    def key(values: NDArray[Any]) -> NDArray[Any]:
        if cuts is None:
            return np.nan_to_num(values, nan=-np.inf) if quantity.term else values
        return np.where(np.isnan(values), -1, np.searchsorted(cuts, values))

    keys, place = np.unique(key(np.concatenate([seen, drawn])), return_inverse=True)
    counts = np.bincount(place[: len(seen)], rows.table.weights, len(keys))
    expected = np.bincount(place[len(seen) :], None, len(keys)) * (rows.table.total / len(drawn))
    lift = np.log((counts + 1) / (expected + 1))
    subject = f"the values of {quantity} that the data favours"
    return Critic(subject, lambda view: _found(keys, lift, key(quantity(view.table)), 0.0), quantity.plain)


def _moments(rows: View, draws: View, features: Features) -> Iterator[Critic]:
    """All the first-order differences together, and all the second-order ones."""
    weights = (rows.table.weights / rows.table.total).astype(np.float32)
    seen, drawn = rows.bits.astype(np.float32), draws.bits.astype(np.float32)
    centre = drawn.mean(axis=0)
    shift = weights @ seen - centre
    variance = np.maximum((centre + shift / 2) * (1 - centre - shift / 2), 0.01)
    seen -= centre
    drawn -= centre
    covariance = drawn.T @ drawn / len(drawn)
    seen *= np.sqrt(weights)[:, None]
    change = seen.T @ seen - np.outer(shift, shift) - covariance
    np.fill_diagonal(change, 0)

    slope = np.linalg.solve(covariance + np.diag(0.1 * variance), shift).astype(np.float32)
    subject = f"a high weighted sum of columns, led by {_leaders(features, np.abs(shift))}"
    yield Critic(subject, lambda view: view.bits @ slope)

    # Soft thresholding keeps the correlations that stand out of the noise of all the others.
    scale = np.sqrt(np.outer(variance, variance))
    noise = np.sqrt(1 / rows.table.total + 1 / len(drawn))
    form = (np.sign(change) * np.maximum(np.abs(change / scale) - 0.5 * noise, 0) / scale).astype(np.float32)

    def quadratic(view: View) -> NDArray[np.float32]:
        centred = view.bits - centre
        return np.einsum("ij,ij->i", centred @ form, centred)

    names = _leaders(features, np.abs(change).max(axis=0))
    yield Critic(f"rows whose columns go together as in the data, above all {names}", quadratic)


def _conjunctions(found: list[Conjunction], features: Features) -> Critic:
    """Terms that the model spreads too thin, and clauses that it lacks."""
    names = listed(features.columns(literal >> 1 for one in found[:1] for literal in one.literals))
    return Critic(
        f"rows with the data's combinations of values, such as those of {names}",
        lambda view: sum((one.log_ratio * one(view.bits) for one in found), np.zeros(len(view.bits))),
    )


def _trees(rows: View, draws: View, features: Features, rng: Rng) -> Critic:
    gaps = np.einsum("i,ij->j", rows.table.weights / rows.table.total, rows.bits) - draws.bits.mean(axis=0)
    used: Ints = np.sort(np.argsort(-np.abs(gaps), kind="stable")[:_TREE_FEATURES])
    trees, gains = boost(rows.bits.take(used, axis=1), rows.table.weights, draws.bits.take(used, axis=1), rng)

    def score(view: View) -> Floats:
        bits = view.bits.take(used, axis=1)
        return sum((tree(bits) for tree in trees), np.zeros(len(bits)))

    names = _leaders(features, np.bincount(used, gains))
    return Critic(f"rows that boosted trees take for real, mostly by {names}", score)
