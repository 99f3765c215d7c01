"""Fitting the tables from which a lookup's result, or a column of very many levels, is drawn."""

from collections.abc import Iterator

import numpy as np

from satisfit.base.arrays import Floats, Ints
from satisfit.conditions import Lookup, Number, Term, Value, cell_text, values
from satisfit.conditions.nodes import rewritten, walk
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.distributions.catalogues import Grouped, Tabulated, combined

_MOST_GROUPS = 64
"""Enough for a country's states to have one each, and few enough for any learner."""
_ROWS_PER_GROUP = 100
_MOST_SMOOTHING = 100.0
"""In rows per level. With this many, the levels of a group are as good as equally likely."""


def tabulated(name: str, keys: tuple[str, ...], table: Table) -> Tabulated:
    """The column's frequencies with each combination of the keys. The widest says most, so it is first."""
    keys = tuple(sorted(keys, key=lambda key: -len(table.schema.column(key).levels)))
    cells, numbers = table.cells(name).astype(float), tuple[str, ...]()
    if table.schema.column(name).numeric:
        distinct, cells = np.unique(cells, return_inverse=True)
        numbers = tuple(map(cell_text, distinct.tolist()))
    width = int(cells.max()) + 1
    entries, places = np.unique(combined(table, keys) * width + cells.astype(np.int64), return_inverse=True)
    parts = (*np.divmod(entries, width), np.bincount(places, table.weights))
    combinations, own, weights = (tuple(part.tolist()) for part in parts)
    return Tabulated(name, keys, combinations, own, weights, numbers)


def lookups_in(term: Term, table: Table) -> list[tuple[Lookup, tuple[str, ...]]]:
    """Those whose keys are discrete columns, with the keys."""
    found = [(node, discrete_keys(node.keys, table)) for node in walk(term) if isinstance(node, Lookup)]
    return [(lookup, keys) for lookup, keys in found if keys]


def discrete_keys(keys: tuple[object, ...], table: Table) -> tuple[str, ...]:
    """The keys of a table, if all of them are discrete columns."""
    names = tuple(key for key in keys if isinstance(key, str) and table.schema.column(key).discrete)
    return names if names == keys else ()


def completed(name: str, formula: Term, table: Table) -> Term:
    """The column's formula, with an entry in its lookup for each key that a draw can have.

    A key that the lookup lacks gets what one of its rows implies or, if it has no rows, a middling number.
    """
    for lookup, keys in lookups_in(formula, table)[:1]:

        def using(entry: Term, lookup: Lookup = lookup) -> Term:
            return rewritten(formula, lambda node: entry if node is lookup else node)

        rest, whole = (values(using(Number(number)), table) for number in (0, 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            implied = np.round((values(Value(name), table) - rest) / (whole - rest), 6)
        levels = [table.schema.column(key).levels for key in keys]
        middling = sorted(lookup.rows, key=lambda row: float(row[-1] or 0))[len(lookup.rows) // 2][-1]
        entries: dict[tuple[str, ...], str] = {(level,): middling for level in levels[0] if len(keys) == 1}
        for row in np.flatnonzero(np.isnan(values(lookup, table)) & np.isfinite(implied)).tolist():
            key = tuple(own[table.cells(column)[row]] for column, own in zip(keys, levels, strict=True))
            entries[key] = cell_text(implied[row])
        entries |= {row[:-1]: row[-1] for row in lookup.rows}
        return using(Lookup(keys, tuple((*key, number) for key, number in entries.items())))
    return formula


def grouped(column: Column, table: Table, earlier: Grouped | None = None) -> Grouped:
    """Group the levels that go with like cells in the other columns, by splitting at means. A heuristic.

    If an `earlier` fit had as many groups, they keep their meaning, so that a learner can go on from it.
    """
    codes = table.cells(column.name).astype(np.int64)
    counts = np.bincount(codes, table.weights, len(column.levels)).astype(float)
    rows = np.bincount(codes, minlength=len(column.levels))
    profiles = [_profile(codes, rows, feature) for feature in _features(column, table)]
    telling = np.array([own for own in profiles if own.any()]).reshape(-1, len(rows))
    groups = _split(telling, rows, min(_MOST_GROUPS, len(table) // _ROWS_PER_GROUP))
    if earlier and max(earlier.groups) == groups.max():
        groups = _nearest(telling, rows, np.array(earlier.groups))
    return Grouped(column.name, tuple(groups.tolist()), tuple((counts + _smoothing(counts)).tolist()))


def _features(column: Column, table: Table) -> Iterator[Floats]:
    """The other columns' ranks from 0 to 1, or whether they hold each of their commonest labels."""
    for other in table.schema.modelled:
        if other.numeric or other.values:
            numbers = np.nan_to_num(values(Value(other.name), table), nan=-np.inf)
            _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
            if other != column:
                yield ((np.cumsum(counts) - counts / 2) / len(table))[places]
        elif not other.large:
            codes = table.cells(other.name)
            yield from (1.0 * (codes == code) for code in np.argsort(-np.bincount(codes))[:_MOST_GROUPS])


def _profile(codes: Ints, rows: Ints, feature: Floats) -> Floats:
    """How far each level's mean is from the whole's, less what chance explains (one-way random effects)."""
    feature, levels = feature - feature.mean(), int(np.count_nonzero(rows))
    sums = np.bincount(codes, feature, len(rows))
    between = float((np.square(sums) / np.maximum(rows, 1)).sum())
    noise = max(0.0, float(feature @ feature) - between) / max(1, len(codes) - levels)
    # Without an effect, `between` is `noise` times a chi-square. Ask for four standard deviations more.
    if between <= noise * (levels + 4 * (2 * levels) ** 0.5) + 1e-9:
        return np.zeros(len(rows))
    return sums / (rows + noise * len(codes) / (between - noise * levels) + 1e-9)


def _split(profiles: Floats, rows: Ints, most: int) -> Ints:
    """Each level's group. The group that varies most in one profile is cut at its mean, again and again."""

    def best_cut(levels: Ints) -> tuple[float, Ints]:
        own, weights = profiles[:, levels], rows[levels] + 1e-9
        own = own - (own @ weights / weights.sum())[:, None]
        spreads = np.square(own) @ weights
        return spreads.max(), own[spreads.argmax()] > 0

    groups = np.zeros(len(rows), np.int64)
    cuts = [best_cut(np.arange(len(rows)))] if len(profiles) else []
    while 0 < len(cuts) < most:
        widest = max(range(len(cuts)), key=lambda group: cuts[group][0])
        (spread, upper), levels = cuts[widest], np.flatnonzero(groups == widest)
        if spread < 1:
            break
        groups[levels[upper]] = len(cuts)
        cuts[widest] = best_cut(levels[~upper])
        cuts.append(best_cut(levels[upper]))
    return groups


def _nearest(profiles: Floats, rows: Ints, groups: Ints) -> Ints:
    """One step of Lloyd's algorithm, in which each group's commonest level stays, so that none is emptied."""
    members = (groups == np.arange(groups.max() + 1)[:, None]) * (rows + 1e-9)
    centres = members @ profiles.T / members.sum(axis=1, keepdims=True)
    nearest = (np.square(centres).sum(axis=1)[:, None] - 2 * centres @ profiles).argmin(axis=0)
    nearest[members.argmax(axis=1)] = np.arange(len(members))
    return np.asarray(nearest)


def _smoothing(counts: Floats) -> float:
    """Rows to add to each level: the shape of the gamma law that explains their spread beyond Poisson's."""
    mean = counts.mean()
    excess = max(counts.var() - mean, mean**2 / _MOST_SMOOTHING)
    return max(0.1, round(float(mean**2 / excess), 1))
