"""The proposer. It imports numba only once the rows show a sign of an inequality."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from satisfit import SHORT_LIST, Bits, Constraint, Contrast, Floats, Revision, Table
from satisfit.conditions import AllOf, holds
from satisfit_plugins.joint.inequalities.features import Features
from satisfit_plugins.joint.inequalities.moments import narrowest, second_moments, shift
from satisfit_plugins.joint.inequalities.sigmoids import Points, Sigmoids

NAME = "inequalities"
_FEWEST_ROWS, _MOST_ROWS = 30, 30_000
_MOST_LEVELS = 200
_MOST_CELLS = 6_000_000
"""Of the draws in a round, and of the rows."""
Stage = Literal["quick", "rough", "full", "warm", "only"]


def propose(contrast: Contrast) -> Iterator[Revision]:
    """All the inequalities at once, in the place of those offered before, given the other constraints.

    A product of sigmoids is fitted by likelihood, and each is then made a hard cut. This is a heuristic
    (Theorem 1.5). Expect a distance of about 0.5 times inequalities times columns over rows.
    """
    if contrast.reference == "independent" or not contrast.thorough or not contrast.schema.space.n:
        return
    old = tuple(c for c in contrast.constraints if c.kind == NAME)
    others = [c for c in contrast.constraints if c.kind != NAME and not _is_a_side_effect(c, contrast)]
    done = contrast.memory.setdefault(NAME, [])
    stage = _next_stage(done, bool(old), contrast)
    if stage is None or len(table := _rows(contrast, others)) < _FEWEST_ROWS:
        return
    bits = table.bits()
    # A weight for each value of a column that nearly singles out the rows would spell out the records.
    most_levels = min(_MOST_LEVELS, np.inf if contrast.keep_records else max(SHORT_LIST, len(table) / 4))
    means = table.weights @ bits / table.total, contrast.draw_bits.mean(axis=0)
    features = Features(contrast.schema, *means, most_levels)
    rows = Points(features(bits), np.log(table.weights, dtype=np.float32))
    if features.count < 2 or not (old or _differ(rows, features(contrast.draw_bits[:20_000]))):
        return
    done.append(stage)
    search = partial(_search, contrast, features, rows, bits, old, others)
    # Beyond a mere slope in the density there are still many rows. A quick fit shows that too.
    rate = 1 / contrast.policy.evidence_per_exception
    quick = search("quick") if stage == "only" else None
    if quick is None or any(_broken(c, table) < rate * _broken(c, contrast.draws) for c in quick):
        new = tuple(c for c in search(stage) if _broken(c, table) <= rate)
        yield from [Revision(new, old, fitted=True)] if new else ()


def _broken(plane: Constraint, rows: Table) -> float:
    return float(rows.weights @ ~holds(plane.condition, rows)) / rows.total


def _is_a_side_effect(constraint: Constraint, contrast: Contrast) -> bool:
    """Whether the rows that break it, unlike junk, mostly obey the rest of the rule.

    Heavy items are so rare that a ban or a quota pays at first. Under that, their weights cannot be found.
    """
    if contrast.rejected is None:
        return False
    breaking = contrast.rejected[~holds(constraint.condition, contrast.rejected)]
    rest = AllOf(tuple(c.condition for c in contrast.constraints if c is not constraint))
    return bool(2 * breaking.weights @ holds(rest, breaking) > breaking.total)


def _next_stage(done: list[Stage], started: bool, contrast: Contrast) -> Stage | None:
    """A rough search comes first. Its inequalities let other proposers see what skew had hidden from them.

    Were the full search to come before those, it would spend its planes on their constraints.
    """
    if done:
        return "full" if done == ["rough"] and started else None
    if contrast.quick or started:
        return "quick" if contrast.quick else "warm"
    return "rough" if contrast.reference == "uniform" else "only"


def _rows(contrast: Contrast, others: Sequence[Constraint]) -> Table:
    """Those that the other constraints accept, with no weight so large that a few rows decide."""
    rows, back = contrast.rows, contrast.rejected
    if back is not None:
        for constraint in others:
            back = back[holds(constraint.condition, back)]
        rows = Table.concatenate([rows, back])
    most = min(_MOST_ROWS, max(4000, _MOST_CELLS // max(1, contrast.schema.space.n)))
    rows = rows[rows.weights > 0]
    rows = rows[contrast.rng.permutation(len(rows))[:most]]
    return replace(rows, weights=rows.weights * min(1, _MOST_ROWS / max(1, rows.total)))


def _differ(rows: Points, draws: np.ndarray) -> bool:
    """Whether the rows lie to one side of the draws, or spread less in some way, beyond all chance."""
    own = second_moments(rows.x, np.exp(rows.logs, dtype=np.float64))[0]
    seen, drawn = (own, own[-1, -1]), second_moments(draws, np.ones(len(draws)))
    return shift(seen, drawn)[1] > 3.5 or narrowest(seen, drawn, 1)[1][0] > 1.3


def _search(
    contrast: Contrast,
    features: Features,
    rows: Points,
    bits: Bits,
    old: Sequence[Constraint],
    others: list[Constraint],
    stage: Stage,
) -> Iterable[Constraint]:
    from satisfit_plugins.joint.inequalities.fitting import information
    from satisfit_plugins.joint.inequalities.rounding import inequalities
    from satisfit_plugins.joint.inequalities.search import EFFORTS, PlaneSearch
    from satisfit_plugins.joint.inequalities.sources import Chains, Source, fixed_draws

    planes = [_softened(plane, rows) for c in old if (plane := features.plane_of(c.condition)) is not None]
    model = Sigmoids.of(np.reshape(planes, (-1, features.count + 1)), np.zeros(features.count + 1))
    total, uniform = np.exp(rows.logs).sum(), contrast.reference == "uniform"
    most = max(8000, min(8 * total, _MOST_CELLS // max(features.count, contrast.schema.space.n // 4)))
    effort = replace(EFFORTS[stage], draws=int(min(EFFORTS[stage].draws, most)))
    source: Source | None = None
    if uniform:
        chains = Chains(features, bits, [*contrast.given, *others], contrast.rng)
        tilted = model if planes else replace(model, tilt=_first_tilt(features, contrast))
        if chains.mix(tilted):
            source, model = chains, tilted
    if not (source := source or fixed_draws(features, contrast, rows, others, 2 * effort.draws)):
        return ()
    search = PlaneSearch(features, rows, source, model, effort, skewed=not uniform)
    search.run()
    if stage == "rough":
        search.keep_sharpest()
    fishers = information(search.draws, search.total)
    return inequalities(features, search.rows, search.draws, fishers, sharp=uniform and effort.polish > 0)


def _softened(plane: Floats, rows: Points) -> Floats:
    """As sharp as a fit leaves it: with about as many rows in its first three logits as it has weights."""
    heights = rows.x @ plane
    inside = np.sort(heights[heights > 0])
    depth = inside[min(len(plane), len(inside) // 10)] if len(inside) else np.linalg.norm(plane[:-1])
    return plane * min(2.5 / depth, 200 / np.linalg.norm(plane[:-1]))


def _first_tilt(features: Features, contrast: Contrast) -> Floats:
    """The tilt that would take each feature's mean from the draws' to the rows', if they were independent."""
    drawn = features.of_bits @ contrast.draw_bits.mean(axis=0)
    own, theirs = (mean.clip(0.01, 0.99) for mean in (features.mean, drawn))
    odds = np.log(own / theirs)
    odds -= np.log((1 - own) / (1 - theirs)) * (np.bincount(features.columns)[features.columns] == 1)
    tilt = np.where(features.valued, (features.mean - drawn) / features.spread / 2, odds * features.spread)
    return np.append(tilt, 0)
