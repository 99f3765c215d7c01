"""Keeping the user's rows out of a model, whatever its class. A heuristic, and no promise of privacy.

A rule that explains rows is far shorter than they are. One that lists them shows in one of two ways. Rows
stand alone, each among neighbours that are far less likely, and the rule is as long as a list of those rows.
Or most of its length goes once each row is counted only once: repeats paid for it, and nothing else did.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Floats, Rng
from satisfit.base.seeds import stream
from satisfit.conditions import AllOf, holds
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.learning.context import Entrant
from satisfit.learning.tournament import description_cost
from satisfit.rules.policy import SHORT_LIST

_SPARSE = 2.5
"""Rows are records only if independent columns would hit one of them at most once in `exp(_SPARSE)` draws."""
_COMPRESSED = 0.7
"""Even a list shares parts between its rows, and so may take only this share of their length."""
_COPIED = 0.03
"""A density copies rows if repeats raise its chance of drawing one of them by this much."""
_STEEP = math.log(100)
"""A row stands alone in a density if its neighbours are a hundred times less likely."""
_REPEATED = 1.2
"""With fewer copies of a row on average, repeats could not pay for a list."""
_STILL_NEW = 0.1
"""New rows still turn up if this share of the rows occur once (Good and Turing's estimate)."""
_MOST_PROBED = 1000
"""A budget: each probed row is scored once for each column."""


def without_lists(learn: Callable[[Table], list[Entrant]], table: Table, seed: int) -> list[Entrant]:
    """What `learn` finds in these distinct rows. A list gives way to what it finds without the repeats."""
    entrants = learn(table)
    if len(table) <= SHORT_LIST or all(_length(entrant) <= SHORT_LIST for entrant in entrants):
        return entrants
    entropy, size = _spread(table)
    if entropy - math.log(len(table)) < _SPARSE:
        return entrants
    price, rng = size - math.log(len(table)) + 1, stream(seed, "records")
    if table.schema.numeric and not any(_gives_back(entrant, table, rng) for entrant in entrants):
        return entrants
    repeated, once = table.total > _REPEATED * len(table), replace(table, weights=np.ones(len(table)))

    def sound(found: list[Entrant], rows: Table) -> list[Entrant]:
        found = [entrant for entrant in found if not repeated or _compresses(entrant, rows)]
        return [entrant for entrant in found if not _singles_out(entrant, rows, price, rng)]

    kept = sound(entrants, table)
    # Where new rows still turn up, a density that gains from repeats has learned skew.
    closed = table.weights[table.weights <= 1].sum() < _STILL_NEW * table.total
    long = [entrant for entrant in kept if _length(entrant) > max(SHORT_LIST * price, 2 * len(table))]
    suspects = [entrant for entrant in long if closed or entrant.stage != "direct"]
    if table.weights.max() > 1 and (len(kept) < len(entrants) or (suspects and repeated)):
        plain = sound(learn(once), once)
        base = min(plain, key=lambda entrant: description_cost(entrant.distribution, once), default=None)
        paid = {id(entrant) for entrant in suspects if _paid_by_repeats(entrant, base, table, price)}
        kept = [entrant for entrant in kept if id(entrant) not in paid]
        kept += plain if len(kept) < len(entrants) else []
    # A rule has plain uniform to fall back on. A density that can only copy gets columns shuffled apart.
    if kept or entrants[0].stage != "direct":
        return kept
    return learn(once if _foresees(learn, once) else _shuffled(table, rng))


def _gives_back(entrant: Entrant, table: Table, rng: Rng) -> bool:
    """Whether its draws hold over `SHORT_LIST` of the rows. A high density may still hit none."""

    def keys(rows: Table) -> np.ndarray:
        return replace(rows, numbers=rows.numbers.astype(np.float32).astype(np.float64)).keys()

    draws = entrant.distribution.sampler()(2 * _MOST_PROBED, rng)
    return len(np.intersect1d(keys(draws), keys(table[: 100 * _MOST_PROBED]))) > SHORT_LIST


def _foresees(learn: Callable[[Table], list[Entrant]], rows: Table) -> bool:
    """Whether unseen rows are nearly as likely as its own, so that it has learned a relation."""
    held, fit = rows[: len(rows) // 5], rows[len(rows) // 5 :]
    found = learn(fit)[0].distribution
    return bool(np.median(found.log_prob(held)) > np.median(found.log_prob(fit[:_MOST_PROBED])) - _STEEP / 2)


def is_catalogue(schema: Schema) -> bool:
    """Whether each row has a key of its own and nobody's details, so rows that recur are like things."""
    keys = [column for column in schema.carried if column.kind == "key"]
    private = any(column.private for column in schema.columns)
    return bool(keys) and not private and all(column.repeats == 1 for column in keys)


def _shuffled(table: Table, rng: Rng) -> Table:
    codes, numbers = (rng.permuted(cells, axis=0) for cells in (table.codes, table.numbers))
    return Table.of(table.schema, codes, numbers).distinct()


def withheld(distribution: Distribution, table: Table, epsilon: float) -> int:
    """How many rows recur far more often than it expects, if they matter and are too many to list."""
    recurring = table[table.weights >= 2]
    if len(recurring) <= SHORT_LIST or recurring.total - len(recurring) <= epsilon * table.total:
        return 0
    again = (recurring.weights - 1) / table.total
    far = distribution.log_prob(recurring) + _log_cell(table) < np.log(again / 10)
    return int(far.sum()) if far.sum() > SHORT_LIST and again[far].sum() > epsilon else 0


def _length(entrant: Entrant) -> float:
    """Without what the user required, or gave as invalid."""
    return (entrant.start or entrant.distribution).description_length()


def _spread(table: Table) -> tuple[float, float]:
    """The sum of the columns' entropies, and the log of the number of rows that their values could form."""
    entropy = size = 0.0
    for cells in (*table.codes.T, *table.numbers.T):
        counts = np.bincount(cells) if cells.dtype.kind == "i" else np.unique(cells, return_counts=True)[1]
        shares = counts[counts > 0] / len(table)
        entropy, size = entropy - float(shares @ np.log(shares)), size + math.log(len(shares))
    return entropy, size


def _log_cell(table: Table) -> float:
    """What turns a log density into a log probability, for numbers that are written to a fixed precision."""
    return -math.log(10) * sum(6 if one.precision is None else one.precision for one in table.schema.numeric)


def _compresses(entrant: Entrant, table: Table) -> bool:
    """Whether a rule saves its own length on the rows, each counted once."""
    rule = entrant.distribution
    if not isinstance(rule, Uniform):
        return True
    return _length(entrant) <= SHORT_LIST - int(rule.accepts(table).sum()) * rule.estimate.log2 * math.log(2)


def _paid_by_repeats(entrant: Entrant, base: Entrant | None, table: Table, price: float) -> bool:
    if _length(entrant) - (_length(base) if base else 0) <= SHORT_LIST * price:
        return False
    if isinstance(entrant.distribution, Uniform):
        return True

    def copied(one: Entrant | None) -> float:
        return float(np.exp(one.distribution.log_prob(table) + _log_cell(table)).sum()) if one else 0.0

    return copied(entrant) > copied(base) + _COPIED


def _singles_out(entrant: Entrant, table: Table, price: float, rng: Rng) -> bool:
    """Whether over `SHORT_LIST` rows stand alone, and it is long enough to hold them.

    A density's length counts fitted values, of which a listed row may take just one. So it also has to give
    those rows back about as often as they occur.
    """
    found, length = entrant.distribution, _length(entrant)
    uniform = isinstance(found, Uniform)
    if length <= SHORT_LIST * (price if uniform else 1):
        return False
    total, every = table.total, table
    if not uniform and len(table) > 2 * _MOST_PROBED:
        # The commonest rows are the likeliest to be listed; the others are a sample.
        table = table[np.argsort(-table.weights, kind="stable")[: 2 * _MOST_PROBED]]
    logs = found.log_prob(table)
    likely = np.isfinite(logs) if uniform else logs + _log_cell(table) > np.log(0.2 * table.weights / total)
    order = np.flatnonzero(likely)[np.argsort(-table.weights[likely], kind="stable")]
    probed = order[:_MOST_PROBED]
    alone = _alone(found, table[probed], logs[probed] - (0.1 if uniform else _STEEP), every, rng)
    count = alone * (len(order) / len(probed) if alone > _MOST_PROBED / 2 else 1)
    return count > SHORT_LIST and length >= count * (_COMPRESSED * price if uniform else 1)


def _alone(found: Distribution, rows: Table, floor: Floats, table: Table, rng: Rng) -> int:
    """How many of the rows fall below their `floor` whichever cell changes.

    A change tells nothing if it makes another of the rows, or breaks a constraint that a density states.
    Over half of the changes have to tell.
    """
    keys, told = np.sort(table.keys()), np.zeros(len(rows))
    stated = AllOf(() if isinstance(found, Uniform) else tuple(one.condition for one in found.statements()))
    columns = [column for column in table.schema.modelled if len(column.levels) != 1]
    for column in columns:
        if len(rows) <= SHORT_LIST:
            return 0
        moved = rows.copy()
        cells, own = moved.cells(column.name), rows.cells(column.name)
        if column.numeric:
            cells[:] = rng.choice(table.cells(column.name), len(rows))
        else:
            cells[:] = (own + rng.integers(1, len(column.levels), len(rows))) % len(column.levels)
        new = keys[np.searchsorted(keys, moved.keys()).clip(max=len(keys) - 1)] != moved.keys()
        tells = new & holds(stated, moved)
        lone = ~tells | (found.log_prob(moved) < floor)
        rows, floor, told = rows[lone], floor[lone], (told + tells)[lone]
    return int((told > len(columns) / 2).sum())
