"""At most, or at least, k of a set of Booleans and values.

A bound on a count makes its members avoid each other, and shifts their frequencies. Sets are seeded from
both signs, and then climb, a member at a time, to the bound that gains the most over its length. A bound is
offered only if the rows end at a cliff there. A tail that fades comes from some other constraint.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice

import numpy as np
from scipy.special import gammaln, log_ndtr

from satisfit import SHORT_LIST, Bits, Bools, Constraint, Contrast, Floats, Ints, Policy, Schema, Table
from satisfit.conditions import Compare, Number
from satisfit.engines.bits import Words, pack_lines
from satisfit_plugins.structure.addends import Addend, all_different, by_level, total
from satisfit_plugins.structure.rows import budget, sample

_MOST_ADDENDS, _MOST_ROWS, _PRODUCTS = 1000, 20_000, 2_000_000_000
_MOST_SEEDS, _MOST_STEPS, _STEP_CELLS = 60, 400, 1_280_000_000
_PATIENCE = 15
"""Budgets. After so many clusters in a row that would not pay, no more are grown."""
_FEW_DRAWS = 20
"""With fewer draws inside a bound, their share is taken from the normal law."""


@dataclass(frozen=True)
class _Side:
    """The rows or the draws: a line for each addend."""

    lines: Bits

    def __len__(self) -> int:
        return self.lines.shape[1]

    @cached_property
    def words(self) -> Words:
        return pack_lines(self.lines)

    @cached_property
    def means(self) -> Floats:
        return np.bitwise_count(self.words).sum(axis=1) / len(self)

    @cached_property
    def covariance(self) -> Floats:
        lines = self.lines.astype(np.float32)
        return (lines @ lines.T) / len(self) - np.outer(self.means, self.means)

    def counts(self, members: Bools, sign: int) -> Ints:
        """For each row, how many of the members are true or, with a negative sign, false."""
        true = self.lines[members].sum(axis=0, dtype=np.int16)
        return true if sign > 0 else members.sum(dtype=np.int16) - true

    def beyond(self, counts: Ints, members: Bools, sign: int, bounds: Ints) -> Floats:
        """For each bound, the rows beyond it: with each addend moved in or out, and last with none."""
        masks = pack_lines(counts == np.arange(bounds[0], bounds[-1] + 2)[:, None])
        at = np.array([np.bitwise_count(self.words & mask).sum(axis=1, dtype=np.int64) for mask in masks])
        if sign < 0:
            at = np.bitwise_count(masks).sum(axis=1, dtype=np.int64)[:, None] - at
        changes = np.column_stack([np.where(members, -at[1:], at[:-1]), np.zeros(len(bounds))])
        return np.count_nonzero(counts > bounds[:, None], axis=1)[:, None] + changes


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """Bounds on counts over three columns or more, among the 1,000 addends that the draws miss most.

    Correlation between skewed columns mimics such bounds. So none is sought against independent columns,
    and against a density a set has to be of Booleans, or of one value in several columns.
    """
    few = min(len(contrast.draws), contrast.rows.total) < _FEW_DRAWS
    if few or len(contrast.schema.discrete) < 3 or contrast.reference == "independent":
        return
    rule = {constraint.condition for constraint in contrast.constraints}
    if contrast.memory.get(__name__) == rule:
        return
    contrast.memory[__name__] = rule
    addends, rows, width = _addends(contrast)
    if len(addends) < 3:
        return
    lines = [_lines(addends, table) for table in (rows, contrast.draws[: _most_rows(len(addends))])]
    most_steps = min(_MOST_STEPS, _STEP_CELLS // (lines[0].size + lines[1].size))
    steps, families = iter(range(budget(most_steps, contrast))), _families(addends, contrast.schema)
    for scope in [np.ones(len(addends), bool)] if contrast.reference == "uniform" else families:
        own, (seen, drawn) = list(compress(addends, scope)), (_Side(side[scope]) for side in lines)
        covered, found = np.zeros((len(own), len(own)), bool), set()
        for seed in _seeds(own, seen, drawn, covered, contrast):
            for sign in (1, -1):
                members, bound = _climb(seed, sign, seen, drawn, width, steps, contrast.policy)
                if bound is None or (name := (members.tobytes(), sign)) in found:
                    continue
                found.add(name)
                counts = seen.counts(members, sign)
                if _is_cliff(counts, drawn.counts(members, sign), bound, contrast.policy):
                    covered[members] |= members
                    chosen = list(compress(own, members))
                    if condition := _condition(chosen, sign, bound, counts, rows, contrast.policy):
                        yield Constraint(condition, float(_length(width, len(chosen))))


def _families(addends: list[Addend], schema: Schema) -> list[Bools]:
    """Which of them are the Booleans; and for each value that several columns have, which are its places."""
    booleans = [addend for addend in addends if schema.discrete[addend.place].kind == "boolean"]
    families = map(set, [booleans, *by_level(schema)][:_MOST_SEEDS])
    return [own for family in families if (own := np.array([a in family for a in addends])).sum() >= 3]


def _most_rows(addends: int) -> int:
    return min(_MOST_ROWS, _PRODUCTS // addends**2)


def _lines(addends: list[Addend], rows: Table) -> Bits:
    places, codes = np.array(addends).T
    return (np.ascontiguousarray(rows.codes.T)[places] == codes[:, None].astype(np.int16)).view(np.uint8)


def _addends(contrast: Contrast) -> tuple[list[Addend], Table, int]:
    """Those that are searched, the rows to search them in, and how many there were to choose from.

    Sets of the values of a column that nearly singles out the rows would spell out the records.
    """
    most_levels = math.inf if contrast.keep_records else max(SHORT_LIST, len(contrast.rows) / 4)
    columns = contrast.schema.discrete
    every = [
        Addend(place, code)
        for place, column in enumerate(columns)
        if len(column.levels) <= most_levels and not column.large
        for code in range(column.kind == "boolean", len(column.levels))
    ]
    most = budget(_MOST_ADDENDS, contrast)
    rows = sample(contrast.rows, _most_rows(min(len(every) + 1, most)), contrast.rng)
    if not len(rows) or not every:
        return [], rows, 0
    seen, drawn = (_lines(every, table[:2000]).mean(axis=1) for table in (rows, contrast.draws))
    varying = np.flatnonzero((seen > 0) & (seen < 1))
    if len(varying) > most and not contrast.quick:
        contrast.skipped(f"quotas: {len(varying) - most:,} of {len(varying):,} values")
    shifts = abs(seen - drawn)[varying] / np.sqrt(seen * (1 - seen))[varying]
    return [every[at] for at in np.sort(varying[np.argsort(-shifts)[:most]])], rows, len(every)


def _seeds(
    addends: list[Addend], seen: _Side, drawn: _Side, covered: Bools, contrast: Contrast
) -> Iterator[Bools]:
    """Sets whose members avoid each other; each value's places; all that are too rare, or too common."""
    noise = math.sqrt(1 / len(seen) + 1 / len(drawn))
    spread = np.sqrt(np.maximum(np.diag(seen.covariance), np.diag(drawn.covariance)) + 1 / len(seen))
    places = np.array([addend.place for addend in addends])
    apart = places[:, None] != places
    avoidance = (drawn.covariance - seen.covariance) / np.outer(spread, spread) / noise * apart
    shifts = (seen.means - drawn.means) / spread / noise
    clusters, families = _clusters(avoidance, apart, covered, contrast), _families(addends, contrast.schema)
    first, later = islice(clusters, _MOST_SEEDS // 2), islice(clusters, _MOST_SEEDS)
    return (seed for seed in chain(first, families, (shifts < -3, shifts > 3), later) if seed.sum() >= 3)


def _clusters(avoidance: Floats, apart: Bools, covered: Bools, contrast: Contrast) -> Iterator[Bools]:
    """Grow each strong pair by the addend that most avoids the set, while it does so half as strongly."""
    partners = avoidance.argmax(axis=1)
    strengths = avoidance.max(axis=1) * (1 + 0.3 * contrast.rng.random(len(partners)))
    tried, left = np.zeros_like(covered), _PATIENCE
    for first in np.argsort(-strengths):
        options = np.where(covered[first] | tried[first], 0, avoidance[first])
        if options[second := options.argmax()] < 2.5:
            continue
        members = np.isin(np.arange(len(partners)), (first, second))
        links, pairs = avoidance[members].sum(axis=0), apart[members].sum(axis=0)
        inside, count = options[second], 1
        while True:
            means = np.where(members, -np.inf, links / np.maximum(pairs, members.sum() / 2 + 0.5))
            if means[best := means.argmax()] < inside / count / 2:
                break
            inside, count, members[best] = inside + links[best], count + pairs[best], True
            links, pairs = links + avoidance[best], pairs + apart[best]
        tried[members] |= members
        if inside**2 / count > 2 * _length(len(members), members.sum()):
            left = _PATIENCE
            yield members
        elif not (left := left - 1):
            return


def _length(width: int, size: Ints | int) -> Floats:
    """Of the set, the bound and its direction."""
    return gammaln(width + 2) - gammaln(size + 1) - gammaln(width - size + 1) + np.log(2 * size + 2)


def _climb(
    seed: Bools, sign: int, seen: _Side, drawn: _Side, width: int, steps: Iterator[int], policy: Policy
) -> tuple[Bools, int | None]:
    """The set at the top, and its bound if that pays. All climbs use up the same `steps`."""
    members, allowed = seed.copy(), int(policy.most_exceptions(len(seen)))
    means = drawn.means if sign > 0 else 1 - drawn.means
    for _ in steps:
        counts = seen.counts(members, sign)
        edge = len(seen) - allowed - 1
        bounds = int(np.partition(counts, edge)[edge]) + np.arange(-1, 3)
        broken = seen.beyond(counts, members, sign, bounds)
        inside = len(drawn) - drawn.beyond(drawn.counts(members, sign), members, sign, bounds)
        moves, links = np.append(1 - 2 * members, 0), drawn.covariance[members].sum(axis=0)
        mean = means[members].sum() + moves * np.append(means, 0)
        variance = links[members].sum() + np.append(np.diag(drawn.covariance) + 2 * moves[:-1] * links, 0)
        normal = log_ndtr((bounds[:, None] + 0.5 - mean) / np.sqrt(np.maximum(variance, 1e-9)))
        shares = np.log(np.maximum(inside, _FEW_DRAWS) / len(drawn))
        shares = np.where(inside < _FEW_DRAWS, np.minimum(normal, shares), shares)
        gains = (broken - len(seen)) * shares - policy.exceptions_length(broken, len(seen))
        sizes = members.sum() + moves
        worth = np.where((broken <= allowed) & (sizes >= 3), gains - _length(width, sizes), -np.inf)
        bound, move = np.unravel_index(worth.argmax(), worth.shape)
        if gains[bound, move] < 1 or worth[bound, move] <= worth[:, -1].max() + 1e-9:
            return members, int(bounds[worth[:, -1].argmax()]) if worth[:, -1].max() > 0 else None
        members[move] ^= True
    return members, None


def _is_cliff(seen: Ints, drawn: Ints, bound: int, policy: Policy) -> bool:
    """Whether many more rows would lie just past the bound, if they kept to their trend against the draws."""
    rows, draws = ((side == bound + np.c_[-1:2]).sum(axis=1) for side in (seen, drawn))
    ratios = (rows + 0.5) / (draws + 0.5)
    next_up = ratios[1] * min(1, ratios[1] / ratios[0] if draws[0] else 1) * (draws[2] + 0.5)
    expected = min(next_up, rows[1] * 3)
    holds = policy.nearly_holds((seen > bound).sum(), len(seen), len(seen) * np.mean(drawn > bound))
    return holds and expected > policy.least_evidence * (1 + rows[2])


def _condition(
    chosen: list[Addend], sign: int, bound: int, counts: Ints, rows: Table, policy: Policy
) -> Compare | None:
    """None for a clause, a difference, or an exact count of one value, which others say better."""
    columns = [rows.schema.discrete[addend.place] for addend in chosen]
    levels = {c.kind == "boolean" or c.levels[a.code or 0] for c, a in zip(columns, chosen, strict=True)}
    places, alike = len({addend.place for addend in chosen}), len(levels) == 1
    k = bound if sign > 0 else len(chosen) - bound
    exact = np.count_nonzero(counts != bound) <= policy.most_exceptions(len(rows))
    if places < 3 or (alike and (exact or (k == 1 and all_different(chosen, rows, policy)))):
        return None
    if not exact and not 0 < (k if sign > 0 else places - k) < places - 1:
        return None
    count = total(((1, addend) for addend in chosen), rows.schema)
    return Compare(count, "=" if exact else "<=" if sign > 0 else ">=", Number(k))
