"""Critics: scores, fitted to training rows, that are meant to be higher on real rows than on draws.

They are heuristics. A poor critic costs power but never validity, as each is judged on other rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Bools, Floats, Ints, Rng
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution
from satisfit.judging.boosting import Tree, boost
from satisfit.judging.conjunctions import Conjunction, find_conjunctions
from satisfit.judging.features import Features
from satisfit.judging.quantities import FEW_VALUES, Quantity, edges, listed

Array = NDArray[Any]
_NAMED = 3
"""The columns that a critic's subject names."""
_TREE_FEATURES = 192
"""The trees take time in proportion, so they get those whose frequencies differ most."""


@dataclass(frozen=True)
class View:
    """Rows with what the critics look at: their features, and their scores under a distribution."""

    table: Table
    bits: Bits
    distribution: Distribution

    def __getitem__(self, rows: Bools | slice) -> "View":
        return View(self.table[rows], self.bits[rows], self.distribution)

    @cached_property
    def log_prob(self) -> Floats:
        return self.distribution.log_prob(self.table)

    @cached_property
    def means(self) -> Array:
        return np.einsum("i,ij->j", self.table.weights / self.table.total, self.bits).astype(np.float32)

    @cached_property
    def covariance(self) -> Array:
        centred: Array = self.bits - self.means
        centred *= np.sqrt(self.table.weights / self.table.total).astype(np.float32)[:, None]
        return centred.T @ centred


@dataclass(frozen=True)
class Critic:
    """`subject` says what a high score means, and names columns. It is fitted on any core, so it pickles."""

    subject: str
    score: Callable[[View], Array]
    plain: bool = True
    """Whether a person could act on its subject."""
    conjunctions: Sequence[Conjunction] = ()
    """Those that it is made of. Each is an event by itself."""


Fitter = Callable[[View, Rng], Critic]
"""Fits one kind of critic to some rows."""


def special_critics(draws: View, fresh: View, features: Features, leads: Sequence[Quantity]) -> list[Fitter]:
    """Those that look at whole rows, at one quantity, or at the model's own scores of the `fresh` draws."""
    fitters: list[Fitter] = [] if draws.table.schema.numeric else [_repeats]
    fitters += [partial(_histograms, quantity, draws) for quantity in leads]
    if len(features.kept) and np.ptp(fresh.log_prob) > 1e-9:
        ranks = fresh.log_prob.argsort().argsort() / len(fresh.log_prob) - 0.5
        names = _leaders(features, np.abs(np.einsum("i,ij->j", ranks, fresh.bits)))
        likely, unlikely = (
            Critic(f"rows that the model finds {word}, above all by {names}", partial(_likelihood, sign))
            for word, sign in (("likely", 1), ("unlikely", -1))
        )
        fitters += [lambda rows, rng: likely, lambda rows, rng: unlikely]
    return fitters


def general_critics(draws: View, features: Features) -> list[Fitter]:
    """Those that read the features alone, and so treat every model alike."""
    kinds = (_linear, _quadratic, _conjunctions, _trees) if len(features.kept) else ()
    return [partial(kind, features, draws) for kind in kinds]


def _leaders(features: Features, importance: Array) -> str:
    return listed(features.columns(np.argsort(-importance, kind="stable")[: 4 * _NAMED])[:_NAMED])


def _likelihood(sign: int, view: View) -> Floats:
    return sign * view.log_prob


def _looked_up(
    key_of: Callable[[Table], Array], keys: Array, scores: Floats, otherwise: float, view: View
) -> Floats:
    own = key_of(view.table)
    at = np.minimum(np.searchsorted(keys, own), len(keys) - 1)
    return np.where(keys[at] == own, scores[at], otherwise)


def _repeats(rows: View, rng: Rng) -> Critic:
    """A row that came up more often than the model expects will do so again."""
    keys, first, place = np.unique(rows.table.keys(), return_index=True, return_inverse=True)
    expected = np.minimum(rows.table.total * np.exp(np.minimum(rows.log_prob[first], 0)), 1e12)
    excess = np.log((np.bincount(place, rows.table.weights) + 1) / (expected + 1))
    return Critic(
        f"the values of {listed(list(rows.table.schema.places))} that recur in the data",
        partial(_looked_up, Table.keys, keys, excess, excess.min(initial=0) - 0.1),
    )


def _histograms(quantity: Quantity, draws: View, rows: View, rng: Rng) -> Critic:
    """The ratio of the two histograms of one quantity."""
    drawn = quantity(draws.table)
    many = quantity.term and len(np.unique(drawn)) > FEW_VALUES
    bin_of = partial(_bins, quantity, edges(drawn, quantity(rows.table)) if many else None)
    keys, place = np.unique(np.concatenate([bin_of(rows.table), bin_of(draws.table)]), return_inverse=True)
    counts = np.bincount(place[: len(rows.table)], rows.table.weights, len(keys))
    expected = np.bincount(place[len(rows.table) :], None, len(keys)) * (rows.table.total / len(drawn))
    score = partial(_looked_up, bin_of, keys, np.log((counts + 1) / (expected + 1)), 0.0)
    return Critic(f"the values of {quantity} that the data favours", score, quantity.plain)


def _bins(quantity: Quantity, cuts: Floats | None, table: Table) -> Array:
    values = quantity(table)
    if cuts is None:
        return np.nan_to_num(values, nan=-np.inf) if quantity.term else values
    return np.where(np.isnan(values), -1, np.searchsorted(cuts, values))


def _variances(rows: View, draws: View) -> Array:
    """Of each feature in the two samples together; not so low that a rare one could outweigh the rest."""
    means = (rows.means + draws.means) / 2
    return np.maximum(means * (1 - means), 0.01)


def _linear(features: Features, draws: View, rows: View, rng: Rng) -> Critic:
    """All the differences in means together, by Fisher's discriminant with a ridge."""
    shift = rows.means - draws.means
    slopes = np.linalg.solve(draws.covariance + np.diag(0.1 * _variances(rows, draws)), shift)
    subject = f"a high weighted sum of columns, led by {_leaders(features, np.abs(shift))}"
    return Critic(subject, partial(_weighted_sum, slopes))


def _weighted_sum(slopes: Array, view: View) -> Array:
    return view.bits @ slopes


def _quadratic(features: Features, draws: View, rows: View, rng: Rng) -> Critic:
    """All the differences in covariances together."""
    change, deviations = rows.covariance - draws.covariance, np.sqrt(_variances(rows, draws))
    np.fill_diagonal(change, 0)
    # Soft thresholding keeps the correlations that stand out of the noise of all the others.
    scale, noise = np.outer(deviations, deviations), (1 / rows.table.total + 1 / len(draws.table)) ** 0.5
    form = np.sign(change) * np.maximum(np.abs(change / scale) - 0.5 * noise, 0) / scale
    names = _leaders(features, np.abs(change).max(axis=0))
    subject = f"rows whose columns go together as in the data, above all {names}"
    return Critic(subject, partial(_quadratic_form, draws.means, form))


def _quadratic_form(centre: Array, form: Array, view: View) -> Array:
    centred = view.bits - centre
    return np.einsum("ij,ij->i", centred @ form, centred)


def _conjunctions(features: Features, draws: View, rows: View, rng: Rng) -> Critic:
    """Terms that the model spreads too thin, and clauses that it lacks."""
    found = find_conjunctions(rows.bits, rows.table.weights, draws.bits, rng)
    names = listed(features.columns(literal >> 1 for one in found[:1] for literal in one.literals))
    subject = f"rows with the data's combinations of values, such as those of {names}"
    return Critic(subject, partial(_log_ratios, found), conjunctions=found)


def _log_ratios(found: Sequence[Conjunction], view: View) -> Floats:
    return sum((np.where(one(view.bits), one.log_ratio, 0) for one in found), np.zeros(len(view.bits)))


def _trees(features: Features, draws: View, rows: View, rng: Rng) -> Critic:
    used = np.sort(np.argsort(-np.abs(rows.means - draws.means), kind="stable")[:_TREE_FEATURES])
    trees, gains = boost(rows.bits.take(used, axis=1), rows.table.weights, draws.bits.take(used, axis=1), rng)
    names = _leaders(features, np.bincount(used, gains))
    return Critic(f"rows that boosted trees take for real, mostly by {names}", partial(_boosted, used, trees))


def _boosted(used: Ints, trees: Sequence[Tree], view: View) -> Floats:
    bits = view.bits.take(used, axis=1)
    return sum((tree(bits) for tree in trees), np.zeros(len(bits)))
