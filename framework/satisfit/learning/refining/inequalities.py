"""Inequalities that every valid row obeys and many invalid rows break. A heuristic.

A row's chance to be valid is taken to be a product of sigmoids, times a constant that stands for all other
constraints. Each sigmoid is fitted by Fisher scoring, sharpened, and rounded to whole weights.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, log_expit

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Floats, Rng
from satisfit.base.lengths import log_choose
from satisfit.data.table import Table
from satisfit.learning.patterns import at_most

KIND = "fitted inequality"
_MOST_TERMS, _MOST_PLANES = 200, 8
"""Budgets: each step solves a system in the terms, for each plane."""
_FEWEST_ROWS = 8
"""A plane must refuse so many rows. Fewer are explained more shortly by patterns."""
_OTHERWISE, _CERTAIN = 0.97, 1 - 1e-12
"""The chance to pass all other constraints; and that, if there are taken to be none."""
_SOFT, _SHARP, _STEPS = (0.3, 0.03), (3e-3, 3e-4, 3e-5, 1e-6, 1e-8), 5
"""Ridges, in order, and the steps at each."""
_NEGLIGIBLE = (0, 0.02, 0.15)
"""A plane is offered without its weights below each of these shares of the largest."""
_NATS_PER_ROW, _HARD_TO_READ = 10.0, 16.0
"""What a pattern would cost for a row that the plane lets pass; and what a plane costs a reader."""


class Inequalities:
    """Each search starts from the planes of the last, and one more."""

    def __init__(self, rows: Table, rng: Rng) -> None:
        self.rng, self.terms = rng, list[c.Term]()
        for own in rows.schema.modelled:
            if (own.numeric or own.values) and not own.holds_blanks:
                self.terms.append(c.Value(own.name))
            else:
                self.terms += [c.Indicator(c.Among(own.name, (level,))) for level in own.levels[1:]]
        self.planes: list[Floats] = []

    def search(self, rows: Table, valid: Bools) -> Iterator[c.Constraint]:
        if not 1 < len(self.terms) <= _MOST_TERMS or (~valid).sum() < _FEWEST_ROWS:
            return
        raw = np.column_stack([c.values(term, rows) for term in self.terms])
        spread = np.where(np.ptp(raw, axis=0) > 0, raw.std(axis=0), 1)
        x = np.column_stack([(raw - raw.mean(axis=0)) / spread, np.ones(len(raw))])
        planes = [*self.planes, np.append(self.rng.normal(0, 0.1, len(spread)), 2)][:_MOST_PLANES]

        def rest(at: int) -> Floats:
            return _OTHERWISE * np.prod([expit(x @ own) for own in planes[:at] + planes[at + 1 :]], axis=0)

        for ridge in (*_SOFT, _SOFT[-1]):
            for at, plane in enumerate(planes):
                planes[at] = _fitted(x, valid, rest(at), plane, ridge)
        for at in reversed(range(len(planes))):
            if ((x @ planes[at] < 0) & (rest(at) > 0.5) & ~valid).sum() < _FEWEST_ROWS:
                del planes[at]
        self.planes = list(planes)
        if planes:
            # If one plane can part all the rows, this finds it: it has no other constraint to blame.
            plane = min(planes, key=lambda own: (x[~valid] @ own > 0).sum())
            for ridge in (_SOFT[-1], *_SHARP):
                plane = _fitted(x, valid, np.full(len(x), _CERTAIN), plane, ridge)
            if ((x @ plane > 0) == valid).all():
                yield from self._rounded(self.terms, -plane[:-1] / spread, raw, valid, ~valid, 1e6)
        for ridge in _SHARP:
            for at, plane in enumerate(planes):
                planes[at] = _fitted(x, valid, rest(at), plane, ridge)
        for at, plane in enumerate(planes):
            sizes, own = np.abs(plane[:-1]), ~valid & (x @ plane < 0) & (rest(at) > 0.5)
            for kept in np.unique([sizes >= least * sizes.max() for least in _NEGLIGIBLE], axis=0):
                used = np.append(kept, True)
                weights = plane[used]
                for ridge in _SHARP * (not kept.all()):
                    weights = _fitted(x[:, used], valid, rest(at), weights, ridge)
                if kept.sum() > 1 and own.any():
                    terms = [term for term, keep in zip(self.terms, kept, strict=True) if keep]
                    yield from self._rounded(terms, -weights[:-1] / spread[kept], raw[:, kept], valid, own)

    def _rounded(
        self,
        terms: list[c.Term],
        weights: Floats,
        raw: Floats,
        valid: Bools,
        wanted: Bools,
        price: float = _NATS_PER_ROW,
    ) -> Iterator[c.Constraint]:
        """At the scale at which its length and the `wanted` rows that it lets pass cost least."""
        sizes = np.abs(weights[weights != 0])
        scales = np.sort(np.append(np.arange(1, 5000) / sizes.max(), np.arange(1, 200) / sizes.min()))
        scales = scales[scales * sizes.max() < 1e7]
        whole = np.round(np.outer(weights, scales))
        errors = np.linalg.norm((whole / scales - weights[:, None]) * raw.std(axis=0)[:, None], axis=0)
        whole = whole[:, errors <= np.minimum.accumulate(errors)]
        sums = (raw @ whole).round(9)
        inside, used = sums[valid].max(axis=0), (whole != 0).sum(axis=0)
        lengths = used * np.log(2 * np.abs(whole).max(axis=0) + 1) + _HARD_TO_READ
        best = (lengths + price * (sums[wanted] <= inside).sum(axis=0)).argmin()
        if (outside := sums[wanted, best][sums[wanted, best] > inside[best]]).size and used[best] > 1:
            sign = 1 if whole[:, best].sum() >= 0 else -1
            total = c.Sum(tuple((sign * int(w), t) for w, t in zip(whole[:, best], terms, strict=True) if w))
            test = at_most(total, sign, inside[best], outside.min())
            yield c.Constraint(test, lengths[best] + log_choose(len(self.terms), used[best]), kind=KIND)


def _fitted(x: Floats, valid: Bools, rest: Floats, plane: Floats, ridge: float) -> Floats:
    """Steps towards the most likely plane, where `rest` is each row's chance to pass all else."""

    def loss(plane: Floats) -> float:
        heights = x @ plane
        logs = np.where(valid, log_expit(heights), np.log1p(-rest * expit(heights)))
        return ridge / 2 * plane @ plane - logs.sum()

    for _ in range(_STEPS):
        inside = expit(x @ plane)
        pull = rest * inside * (1 - inside) / (1 - rest * inside)
        slope = x.T @ np.where(valid, 1 - inside, -pull) - ridge * plane
        weights = (1 - inside) * np.where(valid, inside, np.maximum(pull, 0))
        near = weights > 1e-9
        step = np.linalg.solve((x[near].T * weights[near]) @ x[near] + ridge * np.eye(len(plane)), slope)
        before = loss(plane)
        plane = next((new for size in (1, 0.3, 0.05) if loss(new := plane + size * step) < before), plane)
    return plane
