"""The rows worth asking about: inside the rule, on the edge of its inequalities, and just outside it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bools, Floats, Rng, resample
from satisfit.conditions import Compare, Constraint, Sum, values
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import Table
from satisfit.engines.counting.clauses import Clauses
from satisfit.learning.refining.branches import Options, branches, plainest, swaps
from satisfit.learning.refining.explaining import broken, evenly, first_copies, lowered, rejected
from satisfit.learning.refining.outside import UNTESTED, Outside
from satisfit.learning.substitutions import choose_recoding
from satisfit.models.covering.numbers import thresholds

_MUTANTS, _MOST_CELLS, _DRAWS, _SOLVED, _HALVED = 12_000, 1_000_000, 1000, 300, 1500
"""Budgets of the rows that are made, for each batch to choose from."""
_HALVINGS = 40
"""They bring any range down to a number's last digit."""
_LEAST_WEIGHTS = {"draws": 0.04, "mutants": 0.03, "bisections": 0.2, "edges": 0.03, "outside": 0.5}
"""A source's part of a batch is this, plus a multiple of the share of its last answers that surprised."""
_PER_SURPRISE = 3
_BRANCH_STAKE = 30
"""A branch is worth this many ordinary corrections, as each of those gives a lead to the next."""
_REACH = 4.0
"""Numbers are tried up to this many times the width of their column's range beyond it."""
_LIMITS = {"clock": (0, 86_399), "month": (-3000, 3000), "day": (-90_000, 90_000), "second": (-8e9, 8e9)}
"""By unit, the numbers that can still be written as times and dates."""


class Questions:
    """A batch that breaks nothing `required`. `data` is the user's rows, and `rows` all that are known."""

    def __init__(
        self,
        learned: Sequence[Constraint],
        required: Sequence[Constraint],
        data: Table,
        rows: Table,
        valid: Bools,
        rng: Rng,
    ) -> None:
        rule = [*required, *learned]
        self.rule, self.data, self.rng, self.schema = rule, data, rng, rows.schema
        self.valid, self.invalid, self.asked = rows[valid], rows[~valid], rows.keys()
        self.used, self.outside = set(self.asked.tolist()), Outside(rule, rows.schema)
        self.owed = True
        """After `choose`: whether some constraint has not yet been tested enough."""
        self.recoding = choose_recoding(rule, self.valid) if self.schema.numeric else None
        self.required, self.discrete = required, lowered(rule, self.schema)

    def choose(self, count: int, surprises: Mapping[str, float], *, closing: bool) -> dict[str, Table]:
        """Up to `count` rows whose answer is not known, by their source.

        The `closing` batches check the rule's own rows, as too few answers would be left to follow up a find.
        """
        size = min(_MUTANTS, _MOST_CELLS // len(self.schema.modelled))
        starts, draws = self._starts(size), self._draws()
        mutants = self._mutated(starts)
        refused = self._any(self.invalid, size // 4) if self.invalid else self.invalid
        pool = Table.concatenate([mutants, self._mutated(refused), self._solved()])
        never = Options(self.valid).never
        pool = Table.concatenate([pool, self.outside.variants(pool, never, size // 2, self.rng)])
        pool = pool[first_copies(pool)]
        pool = pool[~np.isin(pool.keys(), self.asked) & ~rejected(self.required, pool)]
        lines = broken(self.rule, pool)
        sources = {
            "draws": Table.concatenate([plainest(ex.And(self.discrete), self.valid, self.rng), draws]),
            "mutants": pool[lines.sum(axis=0) == 0],
            "bisections": self._halved(starts, mutants),
            "edges": self._closest(pool, lines, count),
            "outside": self._outside(pool, lines, starts[: size // 3], count),
        }
        names = [name for name, rows in sources.items() if len(rows)]
        weights = {name: _LEAST_WEIGHTS[name] + _PER_SURPRISE * surprises.get(name, 0) for name in names}
        if closing and "draws" in weights:
            weights.pop("outside", None)
        elif not self.owed and "outside" in weights:
            weights["outside"] = _LEAST_WEIGHTS["draws"] + _LEAST_WEIGHTS["mutants"]
        chosen = dict.fromkeys(sources, pool[:0])
        to_fill_up = [(name, math.inf) for name in [*reversed(weights), "outside"]]
        for name, share in [*weights.items(), *to_fill_up]:
            left = count - sum(map(len, chosen.values()))
            new = self._new(sources[name], math.ceil(min(count * share / sum(weights.values()), left)))
            chosen[name] = Table.concatenate([chosen[name], new])
        return chosen

    def _outside(self, pool: Table, lines: Bools, starts: Table, count: int) -> Table:
        """Rows that the rule rejects, the likeliest to be valid first. It sets `owed`."""
        guesses, odds = branches(self.rule, self.valid, len(self.invalid) + 2 * count)
        near, of_near = self.outside.chances(pool, lines, self.invalid, self.rng)
        swapped, of_swapped = swaps(self.rule, starts, self.valid, self.invalid, self.rng)
        rows = Table.concatenate([near, swapped, guesses])
        chances = np.concatenate([of_near, of_swapped, _BRANCH_STAKE * odds])
        new = np.flatnonzero(~np.isin(rows.keys(), self.asked) & ~rejected(self.required, rows))
        self.owed = bool((chances[new] >= UNTESTED).any())
        return rows[new[np.argsort(-chances[new])]]

    def _new(self, rows: Table, count: int) -> Table:
        """The first rows that are not yet used, with their numbers as they will be written."""
        found, rows = [rows[:0]], rows[~rejected(self.required, rows)]
        for at, key in enumerate(rows.keys().tolist()):
            if len(found) > count:
                break
            if key not in self.used:
                row = rows[np.array([at])]
                cells = zip(self.schema.numeric, row.numbers[0].tolist(), strict=True)
                row.numbers[0] = [column.number(column.spell(cell)) for column, cell in cells]
                if row.complete()[0] and row.keys().tolist()[0] not in self.used:
                    found.append(row)
                self.used |= {key, *row.keys().tolist()}
        return Table.concatenate(found)

    def _any(self, rows: Table, count: int) -> Table:
        return rows[self.rng.integers(len(rows), size=count)]

    def _starts(self, count: int) -> Table:
        """Valid rows, those with rare values more often."""
        weights = np.ones(len(self.valid))
        for codes in self.valid.codes.T:
            weights = np.maximum(weights, len(codes) / np.bincount(codes)[codes])
        return self.valid[self.rng.permutation(resample(weights, count, self.rng))]

    def _draws(self) -> Table:
        """Even draws of the discrete columns. Numbers come from valid rows, half of them from the user's."""
        pool = Table.concatenate([self._any(self.data, _DRAWS), self._any(self.valid, _DRAWS)])
        draws = pool[self.rng.permutation(len(pool))]
        draws.numbers[::2] = self.rng.permuted(draws.numbers[::2], axis=0)
        if even := evenly(self.rule, self.schema, self.rng):
            draws = Table.of(self.schema, even.codes, np.resize(draws.numbers, even.numbers.shape))
        draws = self._computed(draws)
        return draws[~rejected(self.rule, draws)]

    def _computed(self, rows: Table) -> Table:
        """With the cells that equations compute from others."""
        return self.recoding.expand(self.recoding.reduce(rows), self.rng) if self.recoding else rows

    def _mutated(self, rows: Table) -> Table:
        """One to three cells get any value, or that of a valid row which differs there."""
        rows, rng, split = rows.copy(), self.rng, len(self.schema.discrete)
        for chance in (1, 0.6, 0.25):
            moved = np.flatnonzero(rng.random(len(rows)) < chance)
            donors, copying = self._any(self.valid, len(moved)), rng.random(len(moved)) < 0.5
            differs = np.hstack([rows.codes[moved] != donors.codes, rows.numbers[moved] != donors.numbers])
            places = (rng.random(differs.shape, np.float32) + (differs & copying[:, None])).argmax(axis=1)
            for place, column in enumerate((*self.schema.discrete, *self.schema.numeric)):
                own = np.flatnonzero(places == place)
                cells = rows.cells(column.name)
                if place < split:
                    steps = rng.integers(1, max(2, len(column.levels)), len(own))
                    fresh = (cells[moved[own]] + steps) % len(column.levels)
                else:
                    fresh = self._moved(column, cells[moved[own]])
                cells[moved[own]] = np.where(copying[own], donors.cells(column.name)[own], fresh)
        rows[::2] = self._computed(rows[::2])
        return rows

    def _moved(self, column: Column, cells: Floats) -> Floats:
        """By a step of any order of size; now and then to 0, to a bound or to a blank."""
        seen, rolls = self.data.cells(column.name), self.rng.random(len(cells))
        seen = seen[seen != BLANK] if (seen != BLANK).any() else np.zeros(1)
        reach = _REACH * (np.ptp(seen) or abs(seen[0]) or 1)
        least = 10.0 ** -self._digits(column)
        sizes = reach * (least / reach) ** self.rng.random(len(cells)) ** 2
        steps = sizes * self.rng.choice([-1, 1], len(cells))
        cells = np.where(cells == BLANK, self.rng.choice(seen, len(cells)), cells) + steps
        cells = cells.clip(seen.min() - reach, seen.max() + reach)
        if marks := sorted(thresholds(column, self.rule) | (set() if column.unit else {0.0})):
            cells = np.where(rolls < 0.2, self.rng.choice(marks, len(cells)), cells)
        cells = cells.clip(*_LIMITS.get(column.unit, (-1e15, 1e15)))
        return np.where((rolls > 0.9) & column.blanks, BLANK, cells.round(self._digits(column)))

    def _digits(self, column: Column) -> int:
        """A number of unlimited digits is tried to five of them."""
        if column.precision is not None:
            return column.precision
        cells = self.data.cells(column.name)
        return 4 - math.floor(math.log10(np.ptp(np.append(cells[cells != BLANK][:1000], 0)) or 1))

    def _solved(self) -> Table:
        """By a SAT solver, rows near valid ones that break just one constraint on discrete columns."""
        clauses, rows = Clauses(ex.TRUE, self.schema.space, most_nodes=2000), self._starts(_SOLVED)
        gates = [(clauses.gate(part), clauses.gate(ex.negate(part))) for part in self.discrete]
        bits, turns = rows.bits(), self.rng.permutation(len(gates)).tolist()
        for row in range(len(rows) * bool(gates)):
            clauses.prefer(bits[row])
            if clauses.solve([own[at == turns[row % len(turns)]] for at, own in enumerate(gates)]):
                bits[row] = clauses.bits()
        return Table.of(self.schema, self.schema.to_codes(bits), rows.numbers)

    def _halved(self, starts: Table, mutants: Table) -> Table:
        """Both ends of a bisection between a valid row and a mutant that its numbers put outside the rule."""
        if not self.schema.numeric:
            return starts[:0]
        inner = replace(mutants, numbers=np.where(mutants.numbers == BLANK, BLANK, starts.numbers))
        able = np.flatnonzero(((starts.numbers != BLANK) | (mutants.numbers == BLANK)).all(axis=1))
        inner, outer = self._computed(inner[able]), self._computed(mutants[able])
        able = np.flatnonzero(~rejected(self.rule, inner) & rejected(self.rule, outer))
        inner, outer = inner[able[:_HALVED]], outer[able[:_HALVED]]
        depths = self.rng.choice([2, 4, 6, 9, _HALVINGS, _HALVINGS], len(inner))
        digits = {column.name: self._digits(column) for column in self.schema.numeric}
        for depth in range(_HALVINGS):
            middle = Table.of(self.schema, inner.codes.copy(), (inner.numbers + outer.numbers) / 2)
            for column in self.schema.numeric:
                middle.cells(column.name)[:] = middle.cells(column.name).round(digits[column.name])
            middle = self._computed(middle)
            out = rejected(self.rule, middle)
            for end, rows in ((outer, out & (depth < depths)), (inner, ~out & (depth < depths))):
                end[rows] = middle[rows]
        # Each constraint gets as many as the others.
        first = broken(self.rule, outer).argmax(axis=0) if len(outer) else np.zeros(0, int)
        order = np.argsort(self.rng.random(len(first)) * np.bincount(first)[first])
        return Table.concatenate([inner, outer])[np.column_stack([order, order + len(order)]).ravel()]

    def _closest(self, pool: Table, lines: Bools, count: int) -> Table:
        """For each weighted sum, the rows nearest to its bound of those that break nothing else."""
        found, total = [pool[:0]], lines.sum(axis=0)
        for test, own in zip((each.condition for each in self.rule), lines, strict=True):
            if isinstance(test, Compare) and isinstance(test.left, Sum) and test.operator not in ("=", "!="):
                rows = pool[total == own]
                gaps = np.abs(values(test.gap, rows))
                found += [rows[np.argsort(gaps)[:count]]] * (len({abs(w) for w, _ in test.left.terms}) > 2)
        rows = Table.concatenate(found)
        return rows[self.rng.permutation(len(rows))]
