"""The pairs of values that two columns may hold, or those that they may not: as sets, or as a table."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from satisfit import (
    SHORT_LIST,
    Bools,
    Column,
    Constraint,
    Contrast,
    Floats,
    Ints,
    Policy,
    Table,
    log_choose,
    subset_length,
)
from satisfit.conditions import Condition, Listed, Not
from satisfit_plugins.structure.exclusions import exclusions
from satisfit_plugins.structure.rows import known, sample

_MOST_COLUMNS, _SCREENED_ROWS, _TABULATED_ROWS = 64, 10_000_000, 50_000_000
_FEW_VALUES = 12
"""A column with more numbers than this is a quantity: bounds describe it, and sets do not."""
_CLAUSE_LEVELS = 64
"""In a rule on bits, sets of a narrower column's values are left to clauses."""


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """Tables among the 64 widest columns, but for those that another kind of constraint says better.

    Among skewed rows, correlation empties cells too. It also leaves others nearly empty, so there a table
    must be sharp: each pair that is expected often is either absent or about as common as expected.
    """
    yield from contrast.once(_search)


def _search(contrast: Contrast) -> Iterator[Constraint]:
    columns, rows, policy = contrast.schema.discrete, known(contrast.rows), contrast.policy
    sizes = {at: len(own.levels) for at, own in enumerate(columns) if len(own.levels) > 1 and not own.private}
    widest = sorted(sizes, key=lambda place: -sizes[place])[: _MOST_COLUMNS // (1 + contrast.quick)]
    pairs = [(a, b) for a, b in combinations(sorted(widest), 2) if 4 < sizes[a] * sizes[b] <= 4 * rows.total]
    if not pairs:
        return
    if len(widest) < len(sizes) and contrast.reference == "independent":
        contrast.skipped(f"pairs of values: {len(sizes) - len(widest)} of {len(sizes)} columns")
    screened, tabulated = _SCREENED_ROWS // len(pairs), 0
    some = rows if len(rows) <= screened else sample(rows, screened, contrast.rng)
    for a, b in pairs:
        counts = _counts(some, a, b, some.weights)
        gaps = _banned(counts, True, policy)
        if gaps.sum() < 2 or _expected(counts)[gaps].sum() < _firm(policy) or _is_dependency(gaps, counts):
            continue
        if (tabulated := tabulated + len(contrast.table)) > _TABULATED_ROWS:
            contrast.skipped("pairs of values: some of the columns")
            return
        yield from _offers(rows, a, b, contrast)


def _offers(rows: Table, a: int, b: int, contrast: Contrast) -> Iterator[Constraint]:
    """A few sets if they will do, and else a table."""
    first, second = pair = [contrast.schema.discrete[place] for place in (a, b)]
    skewed, uniform = contrast.reference == "independent", contrast.reference == "uniform"
    sizes, policy = sorted(len(column.levels) for column in pair), contrast.policy
    # While new values still arrive, so do new pairs of old ones.
    if (first.open or second.open) and sizes[0] > 2 and sizes[1] > _FEW_VALUES and not uniform:
        return
    counts = _counts(rows, a, b, rows.weights) if uniform else _occasions(a, b, contrast)
    choice = log_choose(len(contrast.schema.discrete), 2)
    ordered = [len(column.levels) for column in pair if column.values and len(column.levels) > 2]
    if len(ordered) < 2 and sum(ordered) <= _FEW_VALUES and (skewed or sizes[1] > _CLAUSE_LEVELS):
        copies = _are_copies(rows, 1.0) and not contrast.keep_records
        if sets := exclusions(_counts(rows, a, b, None) if copies else counts, first, second, choice, policy):
            yield from sets
            return
    banned, measure = _banned(counts, uniform, policy), _uniform_length if uniform else _sharp_length
    length = measure(banned, counts, policy) if _is_table(banned, counts, first, second, policy) else None
    # Nobody could check a long list that merely nearly holds.
    if length is None or (skewed and counts[banned].any() and banned.sum() > SHORT_LIST):
        return
    distinct = _counts(rows, a, b, None)
    if contrast.keep_records or not _lists_records(banned, distinct, rows, measure(banned, distinct, policy)):
        yield Constraint(_condition(banned, first, second), length + choice + 2)


def _occasions(a: int, b: int, contrast: Contrast) -> Floats:
    """How often each pair occurs. Where a value belongs to an order or a day, that counts once for a pair."""
    table = known(contrast.table)
    counts = _counts(table, a, b, table.weights)
    for owners in contrast.once(_owners):
        for place in (a, b):
            if len(np.unique(owners * max(counts.shape) + table.codes[:, place])) <= 1.1 * (owners.max() + 1):
                pairs = table.codes[:, a].astype(np.int64) * counts.shape[1] + table.codes[:, b]
                single = table[np.unique(owners * counts.size + pairs, return_index=True)[1]]
                counts = np.minimum(counts, _counts(single, a, b, None))
                break
    return counts


def _owners(contrast: Contrast) -> Iterator[Ints]:
    """For each column of recurring keys, or of days, a code for each row."""
    table = known(contrast.table)
    keys = [own for own in table.schema.carried if own.kind == "key" and own.repeats > 1.5]
    cells = [table.texts[own.name].astype(str) for own in keys if own.name in table.texts]
    cells += [table.cells(own.name) for own in table.schema.numeric if own.unit == "day"][:3]
    return (np.unique(own, return_inverse=True)[1] for own in cells)


def _is_dependency(banned: Bools, counts: Floats) -> bool:
    return any((~banned & (counts > 0)).sum(axis=axis).max() <= 1 for axis in (0, 1))


def _are_copies(rows: Table, share: float) -> bool:
    """Whether they are records that repeat: few distinct ones, among this share of all that could be."""
    possible = sum(math.log(len(column.levels)) for column in rows.schema.discrete) + math.log(share)
    return 2 * len(rows) < rows.total and math.log(2 * len(rows)) < possible


def _counts(rows: Table, a: int, b: int, weights: Floats | None) -> Floats:
    shape = [len(rows.schema.discrete[place].levels) for place in (a, b)]
    cells = rows.codes[:, a].astype(np.intp) * shape[1] + rows.codes[:, b]
    return np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(np.float64)


def _expected(counts: Floats) -> Floats:
    return np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(1.0, counts.sum())


def _firm(policy: Policy) -> float:
    """Among skewed rows, a pair is banned only if chance would show it this often: those are its nats."""
    return 2 * policy.margin


def _banned(counts: Floats, uniform: bool, policy: Policy) -> Bools:
    """The cells that should have been seen, and hold no more than junk would put there.

    Junk is scattered. Among skewed rows, a row or two in cells that are otherwise empty are a rare case.
    """
    expected = _expected(counts)
    filled = max(0.01, expected[counts > 0].sum() / max(1.0, counts.sum()))
    junk = policy.junk_rate * np.maximum(expected, counts.mean())
    empty = counts <= np.minimum(junk + 4 * np.sqrt(junk) + (junk > 0), 0.2 * expected / filled)
    if uniform:
        return empty & (expected / filled >= 0.5)
    banned = empty & (expected >= _firm(policy))
    return banned if np.count_nonzero(counts[banned]) >= 3 else banned & (counts == 0)


def _is_table(banned: Bools, counts: Floats, first: Column, second: Column, policy: Policy) -> bool:
    """Whether it holds, and is not a clause on one value or a difference."""
    if min(np.count_nonzero(banned.any(axis=axis)) for axis in (0, 1)) < 2:
        return False
    if all(first.levels[a] == second.levels[b] for a, b in np.argwhere(banned)):
        return False
    return bool(policy.nearly_holds(counts[banned].sum(), counts.sum(), _expected(counts)[banned].sum()))


def _uniform_length(banned: Bools, counts: Floats, policy: Policy) -> float | None:
    """The length under the mixture of all tables that the rows fit. None if it would do more harm than good.

    Some pairs are merely unseen. Any of those may be allowed, so no nats are spent on saying which.
    """
    cells, empty = banned.size, int(banned.sum())
    unseen = np.arange(empty + 1)
    true = empty - unseen
    choices = gammaln(empty + 1) - gammaln(unseen + 1) - gammaln(true + 1)
    lengths = gammaln(cells + 2) - gammaln(true + 1) - gammaln(cells - true + 1)
    weights = choices - lengths - counts.sum() * np.log1p(unseen / (cells - empty))
    wrong = softmax(weights) @ unseen
    length = -float(logsumexp(weights))
    pays = -counts.sum() * math.log1p(-empty / cells) > length + 2 * policy.margin
    return length if pays and wrong / (cells - empty + wrong) < (empty - wrong) / cells else None


def _sharp_length(banned: Bools, counts: Floats, policy: Policy) -> float | None:
    expected, length = _expected(counts), subset_length(banned.size, int(banned.sum()))
    faint = np.count_nonzero(~banned & (expected >= _firm(policy)) & (counts < 0.25 * expected))
    evidence = expected[banned].sum()
    sharp = 10 * faint <= banned.sum() and policy.nearly_holds(
        counts[banned].sum(), counts.sum(), evidence / 2
    )
    return length if sharp and evidence > 3 * length + policy.least_evidence else None


def _lists_records(banned: Bools, distinct: Floats, rows: Table, length: float | None) -> bool:
    """Whether a long table names a pair for each distinct row, or has no `length` that those pay for."""
    allowed = np.count_nonzero(~banned)
    if banned.size <= 2 * SHORT_LIST or len(rows) <= SHORT_LIST:
        return False
    lone = np.count_nonzero(distinct[~banned] == 1)
    if SHORT_LIST < allowed <= banned.sum() and 2 * lone > distinct[~banned].sum():
        return True
    return _are_copies(rows, allowed / banned.size) and length is None


def _condition(banned: Bools, first: Column, second: Column) -> Condition:
    """The shorter list, but a list of what is allowed would refuse an open column's new values."""
    shorter = banned if 2 * banned.sum() < banned.size or first.open or second.open else ~banned
    pairs = tuple((first.levels[a], second.levels[b]) for a, b in np.argwhere(shorter))
    listed = Listed((first.name, second.name), pairs)
    return Not(listed) if shorter is banned else listed
