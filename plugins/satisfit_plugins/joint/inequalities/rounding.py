"""From a soft plane to an inequality with integer weights: small ones, where those explain the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from satisfit import Constraint, Floats, Ints, subset_length
from satisfit_plugins.joint.inequalities.features import Features
from satisfit_plugins.joint.inequalities.sigmoids import OUTSIDE, Evaluated

_ROUNDING_LOGITS = 0.2
"""Fine weights are rounded so that the logit moves by about this much."""
_LARGEST_WEIGHT, _SLIGHT = 400, 0.02
"""Small weights are sought up to this size; and this share of a plane's norm may be taken for 0."""
_CHANCE_MISFIT = 1 / 12
"""The mean squared distance from a random real number to the nearest integer."""
_REPAIRS = 6


@dataclass(frozen=True)
class _Cut:
    weights: Ints
    bound: int
    loss: float


class _Edge:
    """The rows and draws near one plane that the other planes accept, with their features as they stand."""

    def __init__(self, features: Features, rows: Evaluated, draws: Evaluated, place: int) -> None:
        copies, cells, masses = np.exp(rows.points.logs), [], []
        for side, weights in ((rows, copies), (draws, draws.base_weights)):
            outside = side.logit < -OUTSIDE
            near = np.setdiff1d(side.point[side.pairs[place]], side.point[outside & (side.plane != place)])
            inside = weights.sum() - weights[np.unique(side.point[outside])].sum()
            cells.append(np.rint(side.points.x[near, :-1] * features.spread + features.mean))
            masses.append(weights[near] * (1 if side is rows else copies.sum() / max(float(inside), 1e-6)))
        self._cells = np.vstack(cells)
        price = max(3, 1 + math.log(copies.sum() / (1 + np.count_nonzero(rows.logit < -OUTSIDE))))
        self._losses = np.append(price * masses[0], -masses[1])
        self._features, self._rows, self._far_losses = features, rows.points.x, price * copies
        self._far_losses[rows.point[(rows.plane == place) | (rows.logit < -OUTSIDE)]] = 0

    def best(self, weights: Ints) -> _Cut:
        """The likeliest bound: each row that it cuts off has a price, and the volume cut off is the gain.

        Coarse weights can also cut off rows that lie far from the plane.
        """
        totals, place = np.unique(self._cells @ weights, return_inverse=True)
        if not len(totals):
            return _Cut(weights, 0, math.inf)
        losses = np.append(0, np.cumsum(np.bincount(place, self._losses)))
        first = len(losses) - 1 - int(losses[::-1].argmin())
        bound = int(np.append(totals, totals[-1] + 1)[first])
        outside = self._rows @ self._features.plane(weights.astype(float), bound - 0.5).astype(np.float32) < 0
        return _Cut(weights, bound, float(losses[first] + self._far_losses @ outside))


def inequalities(
    features: Features, rows: Evaluated, draws: Evaluated, fishers: list[Floats], *, sharp: bool
) -> Iterator[Constraint]:
    """One for each plane. Unless the planes are `sharp`, each is cut at its likeliest bound.

    That bound lies at the outermost row, too far out for weights that are slightly wrong: they let in
    more invalid rows than they would lose valid ones. So a sharp plane is cut near its sigmoid's midpoint.
    """
    model = draws.model
    outside = max(0.3, 1.2 - len(model) / 20)
    for place, (plane, fisher) in enumerate(zip(model.planes, fishers, strict=True)):
        raw, edge = plane[:-1] / features.spread, _Edge(features, rows, draws, place)
        # Each weight's precision, when the bound moves with it.
        left = fisher.diagonal() - fisher[-1] ** 2 / (fisher[-1, -1] + 1e-12)
        precision, sharpness = left[:-1].clip(1e-9) * features.spread**2, model.sharpness[place]
        for group in features.groups:
            raw[group] -= raw[group[precision[group].argmax()]]
        unit = _ROUNDING_LOGITS * math.sqrt(12) / np.linalg.norm(features.spread)
        nil = (raw**2 * precision < 1) & (
            model.priors[place, 0] > precision / features.spread**2 * sharpness**2
        )
        # The rows say as little of a heavy item that is in every row along the plane, but that one matters.
        nil &= np.abs(plane[:-1]) < _SLIGHT * sharpness
        fine = edge.best(_tidy(np.rint(raw * ~nil / unit), features, divide=False))
        if not fine.weights.any():
            continue
        cut = _small(raw, precision, fine, edge, features)
        if cut is None and sharp:
            middle = features.mean + fisher[-1, :-1] / (fisher[-1, -1] + 1e-12) * features.spread
            logit = plane[:-1] @ ((middle - features.mean) / features.spread) + plane[-1]
            cut = _Cut(fine.weights, math.ceil(fine.weights @ middle - (logit + outside) / unit), fine.loss)
        cut = cut or fine
        yield Constraint(features.condition(cut.weights, cut.bound), _length(cut.weights, sharpness))


def _length(weights: Ints, sharpness: float) -> float:
    """Naming the features, and then their weights: in full, or as coarsely as the rows allow."""
    used = np.abs(weights[weights != 0])
    each = min(1 + math.log(2 * used.mean()), max(1.0, math.log1p(sharpness**2 / 4) / 4))
    return subset_length(len(weights), len(used)) + len(used) * each + math.log(1 + used.sum())


def _tidy(rounded: Floats, features: Features, *, divide: bool = True) -> Ints:
    """The same halfspaces, with a category's commonest weight or else its most lenient one made 0."""
    weights = rounded.astype(np.int64)
    for group in features.groups:
        values, counts = np.unique(-weights[group], return_counts=True)
        weights[group] += values[counts.argmax() if 2 * counts.max() > len(group) else 0]
    return weights // max(1, np.gcd.reduce(weights)) if divide else weights


def _small(raw: Floats, precision: Floats, fine: _Cut, edge: _Edge, features: Features) -> _Cut | None:
    """The smallest weights that do as well as the `fine` ones, or nearly so if chance cannot explain them.

    The true weights explain the rows less well than fitted ones, by up to a nat or so for each. So the nearer
    the fit is to integers, the more is forgiven.
    """
    for scaled, misfit in _near_integers(raw, precision, np.abs(fine.weights).max() / 3):
        rounded = np.rint(scaled)
        cut, used = edge.best(_tidy(rounded, features)), precision[rounded != 0]
        own = used @ (scaled - rounded)[rounded != 0] ** 2 / used.sum()
        if max(misfit, own) > _CHANCE_MISFIT * max(0.3, 1 - 3 * np.linalg.norm(used) / used.sum()):
            if cut.loss <= fine.loss + 1 and len(used) < 30:
                return cut
            continue
        for at in np.argsort(-np.abs(scaled - rounded) / np.sqrt(precision))[:_REPAIRS]:
            other = rounded.copy()
            other[at] += np.sign(scaled[at] - rounded[at])
            if other.any() and (repaired := edge.best(_tidy(other, features))).loss < cut.loss - 1:
                cut, rounded = repaired, other
        surprise = math.log(_CHANCE_MISFIT / max(misfit, own, 0.004))
        if cut.loss <= fine.loss + 3 + len(used) * max(0.3, 0.6 * surprise):
            return cut
    return None


def _near_integers(raw: Floats, precision: Floats, largest: float) -> Iterator[tuple[Floats, float]]:
    """In each half octave of scales, the multiple nearest to integers, with its mean squared misfit."""
    tops = np.arange(1, np.clip(largest, 1, _LARGEST_WEIGHT) + 0.05, 0.05)
    scaled = np.outer(tops, raw / np.abs(raw).max())
    misfits = np.square(scaled - np.rint(scaled)) @ (precision / precision.sum())
    half_octaves = (2 * np.log2(tops)).astype(int)
    for places in (np.flatnonzero(half_octaves == own) for own in np.unique(half_octaves)):
        best = places[misfits[places].argmin()]
        if misfits[best] < 0.8 * _CHANCE_MISFIT:
            yield scaled[best], float(misfits[best])
