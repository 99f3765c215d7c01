"""One or two discrete columns that determine another column, or a number.

Pairs of rows that agree on a key are compared in every other column at once.
The few columns on which they nearly always agree too are then tabulated on all the rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

import numpy as np
from scipy.special import bdtrc

from satisfit import SHORT_LIST, Bools, Column, Constraint, Contrast, Floats, Ints, Table, log_choose
from satisfit.conditions import Determines, cell_text, holds
from satisfit_plugins.structure.rows import budget, sample

Key = tuple[str, ...]

_SAMPLE, _SAMPLE_CELLS = 4000, 8_000_000
_ROWS_PER_ROOT = 40
"""A sample of this many times the root of a key's levels holds about 800 pairs that agree on the key."""
_SCREENED_CELLS, _TABULATED_ROWS, _FEWEST_PAIRS, _MOST_PAIRS = 150_000_000, 100_000_000, 128, 1024
"""Budgets, of about a second each."""
_DOUBLED = 40
"""Keys of two columns are sought among this many, the widest."""
_SAMPLED_NATS = 100
"""Past about this length, a table's further entries are hardly charged for: see `_length`."""


@dataclass(frozen=True)
class _Mapping:
    """For each value of a key that occurs: its rows' commonest code in the column, and their weights."""

    keys: Ints
    codes: Ints
    obeying: Floats
    totals: Floats

    def __getitem__(self, chosen: Bools) -> "_Mapping":
        return _Mapping(self.keys[chosen], self.codes[chosen], self.obeying[chosen], self.totals[chosen])

    @property
    def exceptions(self) -> float:
        return float((self.totals - self.obeying).sum())

    @property
    def surprise(self) -> Floats:
        """The nats that each code takes by the column's own frequencies."""
        return -np.log(np.bincount(self.codes, self.totals)[self.codes] / self.totals.sum())

    def evidence(self) -> float:
        """The exceptions that chance would give. The first row of each key could not have been one."""
        differing = 1 - np.square(np.bincount(self.codes, self.totals) / self.totals.sum()).sum()
        return max(0.0, self.totals.sum() - len(self.keys)) * differing

    def settled(self) -> Bools:
        """The keys with no more than their share of the exceptions. The others really have several codes."""
        shares = np.minimum(1.2 * np.maximum(self.totals / self.totals.sum(), 1 / len(self.keys)), 1)
        chances = bdtrc(np.floor(self.totals - self.obeying) - 1, math.ceil(self.exceptions), shares)
        return chances * len(self.keys) > 1e-3


class _Coded:
    """Rows in which each column, of numbers too, is a code from 0."""

    def __init__(self, table: Table) -> None:
        self.table = table if (whole := table.complete()).all() else table[whole]
        self._numbers = cache(lambda name: np.unique(self.table.cells(name), return_inverse=True))

    def codes(self, name: str) -> Ints:
        return self._numbers(name)[1] if self.table.schema.column(name).numeric else self.table.cells(name)

    def size(self, name: str) -> int:
        return len(self.table.schema.column(name).levels or self._numbers(name)[0])

    def texts(self, name: str, codes: Ints) -> list[str]:
        if levels := self.table.schema.column(name).levels:
            return [levels[code] for code in codes.tolist()]
        return [cell_text(number) for number in self._numbers(name)[0][codes].tolist()]

    def combined(self, names: Key) -> Ints:
        return np.ravel_multi_index([self.codes(name) for name in names], [self.size(name) for name in names])

    def tabulate(self, key: Key, column: str) -> _Mapping:
        seen, places = np.unique(self.combined((*key, column)), return_inverse=True)
        weights = np.bincount(places, self.table.weights).astype(float)
        keys, codes = np.divmod(seen, self.size(column))
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        best = np.lexsort((-np.bincount(codes, weights)[codes], -weights, keys))[starts]
        return _Mapping(keys[best], codes[best], weights[best], np.add.reduceat(weights, starts))

    @cached_property
    def people(self) -> Ints | None:
        """Whose each row is, if people recur: by the private text that tells most of them apart."""
        columns = [own for own in self.table.schema.carried if own.private and own.name in self.table.texts]
        recurring = [own for own in columns if own.repeats > 1.5]
        if not recurring:
            return None
        texts = self.table.texts[min(recurring, key=lambda own: own.repeats).name]
        return np.unique(texts.astype(str), return_inverse=True)[1]

    @cached_property
    def records(self) -> Ints:
        """The same number for rows that are copies of each other."""
        return np.unique(self.table.keys(), return_inverse=True)[1]


def propose(contrast: Contrast) -> Iterator[Constraint]:
    """For each column, the smallest table that determines it; later, any other that the draws break.

    No column is computed from itself: of two that determine each other, the earlier is the key. In a rule on
    bits, two-valued columns among themselves are left to clauses and parities. Private columns are left out.
    """
    stated = [c.condition for c in contrast.constraints if isinstance(c.condition, Determines)]
    computed, offered = {condition.column for condition in stated}, set()
    for condition, length in contrast.once(_search):
        if condition.column in offered or _is_circular(condition, stated):
            continue
        if condition.column not in computed or not holds(condition, contrast.draws).all():
            offered.add(condition.column)
            stated.append(condition)
            yield Constraint(condition, length)


def _search(contrast: Contrast) -> Iterator[tuple[Determines, float]]:
    columns = [column for column in contrast.schema.modelled if not column.private]
    widest = max((len(column.levels) for column in columns), default=0)
    if len(columns) < 2 or widest <= (1 if contrast.reference == "independent" else 2):
        return
    size = max(min(_SAMPLE, _SAMPLE_CELLS // len(columns)), int(_ROWS_PER_ROOT * widest**0.5))
    rows = _Coded(contrast.table if contrast.reference == "independent" else contrast.rows)
    some = _Coded(sample(rows.table, size, contrast.rng))
    exceptions: dict[tuple[Key, str], float] = {}
    work = 0
    for key, column in _candidates(some, columns, contrast) if len(some.table) else ():
        simpler = min(exceptions.get(((part,), column), math.inf) for part in key)
        if not simpler:
            continue
        if (work := work + 10 * len(some.table)) > _TABULATED_ROWS:
            contrast.skipped("lookups: some of the keys")
            return
        mapping = some.tabulate(key, column)
        exceptions[key, column] = mapping.exceptions
        if 2 * mapping.exceptions >= simpler or _usable(mapping, contrast) is None:
            continue
        work += len(rows.table)
        if (table := _usable(rows.tabulate(key, column), contrast)) is None:
            continue
        length = _length(table, len(key), rows.size(column), contrast)
        if length is not None and not _lists_records(table, key, rows, contrast):
            exceptions[key, column] = 0
            codes = [*np.unravel_index(table.keys, [rows.size(name) for name in key]), table.codes]
            cells = map(rows.texts, (*key, column), codes)
            yield Determines(key, column, tuple(zip(*cells, strict=True))), length


def _is_circular(new: Determines, stated: list[Determines]) -> bool:
    """Whether one of its keys is computed from its own column."""
    sources = set(new.keys)
    while more := {key for old in stated if old.column in sources for key in old.keys} - sources:
        sources |= more
    return new.column in sources


def _candidates(some: _Coded, columns: list[Column], contrast: Contrast) -> Iterator[tuple[Key, str]]:
    """(key, column) for which rows that agree on the key seldom differ in the column, small keys first."""
    names, skewed = [column.name for column in columns], contrast.reference == "independent"
    codes = np.column_stack([some.codes(name) for name in names]).astype(np.int32)
    wide = np.array([len(column.levels) not in (1, 2) for column in columns])
    differing = np.array([1 - np.square(np.bincount(own) / len(own)).sum() for own in codes.T])
    sizes = {at: len(column.levels) for at, column in enumerate(columns) if column.discrete and differing[at]}
    varying = sorted(sizes, key=lambda place: -sizes[place])
    cells = budget(_SCREENED_CELLS, contrast)
    singles = varying[: cells // (_FEWEST_PAIRS * len(columns))]
    doubled = sorted(varying[: budget(_DOUBLED, contrast)])
    if skewed and len(doubled) < len(varying):
        contrast.skipped(f"lookups by two columns: {len(varying) - len(doubled)} of {len(varying)} columns")
    keys: list[tuple[int, ...]] = [(place,) for place in sorted(singles, key=lambda at: (sizes[at], at))]
    keys += sorted(combinations(doubled, 2), key=lambda key: sizes[key[0]] * sizes[key[1]])
    pairs = int(np.clip(cells // max(1, len(keys) * len(columns)), _FEWEST_PAIRS, _MOST_PAIRS))
    for key in keys:
        if not skewed and len(key) == 1 and not wide[key[0]]:
            continue
        values = some.combined(tuple(names[place] for place in key))
        order = np.argsort(values.astype(np.min_scalar_type(values.max())), kind="stable")
        equal = np.flatnonzero(np.diff(values[order]) == 0)
        equal = equal[:: len(equal) // pairs + 1]
        seen = np.count_nonzero(codes[order[equal]] != codes[order[equal + 1]], axis=0)
        expected = len(equal) * differing
        # An exception spoils two pairs, and so few pairs may hold half as many again.
        likely = (expected >= 4) & (seen * contrast.policy.evidence_per_exception <= 3 * expected)
        if (not skewed or len(key) > 1) and not wide[list(key)].any():
            likely &= wide
        for column in np.flatnonzero(likely).tolist():
            if column not in key:
                yield tuple(names[place] for place in key), names[column]


def _usable(mapping: _Mapping, contrast: Contrast) -> _Mapping | None:
    """Without the few keys that have several codes, if it then nearly holds."""
    policy = contrast.policy
    settled = mapping.settled() if policy.junk_rate else mapping.obeying == mapping.totals
    if not settled.all() and len(mapping.keys) > SHORT_LIST and np.median(mapping.totals) >= 4:
        # Where some keys have several codes, a single row does not show that another has one.
        settled &= mapping.totals > 1
    if not settled.any() or mapping.exceptions * policy.evidence_per_exception > mapping.evidence():
        return None
    rest = mapping[settled]
    tested = rest.totals.sum() - len(rest.keys)
    return rest if policy.nearly_holds(rest.exceptions, max(0.0, tested), rest.evidence()) else None


def _length(mapping: _Mapping, keys: int, levels: int, contrast: Contrast) -> float | None:
    """The table's length. None if it would not pay on independent columns."""
    width, policy = len(contrast.schema.modelled), contrast.policy
    choice = math.log(2 * width) + log_choose(width, keys)
    naming = policy.exceptions_length(mapping.exceptions, mapping.totals.sum())
    if mapping.surprise @ (mapping.obeying - 1) - naming <= choice + policy.margin:
        return None
    if contrast.reference == "uniform":
        return choice + len(mapping.keys) * math.log(levels)
    # The first row of each key has just paid for its entry. The search, which weighs a table on a sample
    # of the rows, is asked for no more than a sample can give, and still prefers the shorter.
    return choice + _SAMPLED_NATS * math.log1p(mapping.surprise.sum() / _SAMPLED_NATS)


def _lists_records(mapping: _Mapping, key: Key, rows: _Coded, contrast: Contrast) -> bool:
    """Whether a long table mostly speaks of one person, or one distinct row, at a time.

    A large column, or one that is known to hold things, is a catalogue, whose rows may well be copies.
    """
    if contrast.policy.may_list(len(mapping.keys)):
        return False
    catalogue = all(own.large or own.content for own in map(contrast.schema.column, key))
    for owners in (rows.people, None if catalogue else rows.records):
        if owners is not None:
            keys = np.unique(rows.combined(key), return_inverse=True)[1]
            each = np.bincount(np.unique(keys * len(owners) + owners) // len(owners))
            if 2 * np.count_nonzero(each == 1) > each.sum():
                return True
    return False
