"""Find the constraints that skewed rows obey.

It is the paper's densifier loop with a fitted density in place of the uniform one. Draws come from the
density of most entropy that has the rows' column frequencies and obeys the rule so far, and the proposers
forbid what those do and the rows never do. Held-out rows then say how much evidence a constraint needs.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from satisfit import Concept, Conjunction, Constraint, DirectTask, Schema, Stated, Table, TooHardError
from satisfit.conditions import Compare, columns_of, holds
from satisfit.engines.clauses.choice import FORBIDDING, Choice
from satisfit.engines.clauses.evidence import Observed
from satisfit.engines.clauses.groups import Group, groups_of
from satisfit.engines.clauses.junk import looks_like_junk
from satisfit.engines.clauses.literals import Clause, Propagator, RowSets, forbid
from satisfit.engines.clauses.search import gaps
from satisfit.engines.clauses.seeds import distinct_bits, seeds
from satisfit.engines.clauses.stating import constraint_of
from satisfit.engines.growing import grow

from ..densities.cell_rule import CellRule
from ..densities.density import Adjustable, Rows
from ..densities.grid import Grid
from ..densities.tilted import even, fit_tilt
from .raking import LEAST_RAKED_SHARE, rake

MOST_BITS, MOST_LEVELS = 2000, 200
_MINED_CELLS, _SEARCHED_ROWS = 8_000_000, 12_000
_HEAVIEST, _PLENTY = 8, 4000
_SWEEPS, _REDRAWS = 12, 8
_LEAST_SHARE = 0.02
_WEAK_DRAWS, _EVEN_SHARE = 10_000, 0.1
"""In the search for weak clauses, even draws stand for this share of the rows."""
_MOST_LOST = 0.003
"""The share of unseen rows that false constraints may reject, unless they are all that the table has."""
_COST_OF_A_BREAK = 10
"""In constraints that hold. Held-out rows break one false clause in five, so this wants most to be true."""


@dataclass(frozen=True)
class Standard:
    """What held-out rows say that a constraint needs on this table, and those that have met it so far."""

    evidence: float
    """As a share of the rows."""
    weak: bool
    """Whether clauses with little evidence have proved sound, so that they may shape `--even` and `count`."""
    met: tuple[Constraint, ...]
    rows: float
    """The number of rows that their evidence is of."""
    settled: bool
    """Whether the search had rows enough, and fitted no weights, so that further rows need only check it."""


def rule_of(constraints: Sequence[Constraint], known: Concept | None, schema: Schema) -> Concept | None:
    parts = [Stated.of(constraint, schema) for constraint in constraints]
    return Conjunction.of(schema.space.n, [known, *parts] if known else parts) if parts else known


def without_junk(table: Table, task: DirectTask) -> Table:
    """Leave out rows that look random, if they break many of the links between columns that others obey.

    In a skewed table that has no such constraints, they are only its unusual rows.
    """
    bits, space = table.bits(), table.schema.space
    odd = looks_like_junk(bits, table.weights, space, task.rng)
    if not 0 < odd.sum() < len(odd) / 3:
        return table
    miner, suspects = Miner(table[~odd], task, 0), RowSets(bits[odd])
    links = [clause for each in miner.plain() for clause in each.clauses]
    broken = sum(suspects.mask(suspects.breaking([clause])).astype(int) for clause in links)
    return table[~odd] if np.median(broken) >= max(3, len(links) / 8) else table


class Miner:
    """The discrete columns of some rows, and draws that are like them, until about `work` steps are done."""

    def __init__(self, table: Table, task: DirectTask, work: float) -> None:
        self.schema, self.task, self.work = Schema(table.schema.discrete), task, work
        self.grid = Grid(self.schema, ())
        table = table[: int(np.clip(_MINED_CELLS // self.schema.space.n, 4000, 50_000))]
        # A few heavy rows must not vouch for all the others.
        weights = np.minimum(table.weights, _HEAVIEST * np.median(table.weights))
        table = replace(Table.of(self.schema, table.codes), weights=weights).distinct()
        self.table = table[task.rng.permutation(len(table))]
        self.data = Observed(self.table.bits(), self.table.weights)
        self.bits, self.ties = distinct_bits(self.data)
        self._stated = cache(lambda constraint: Stated.of(constraint, self.schema))

    def price(self, width: int) -> float:
        """The evidence past which none of the clauses of this width should hold by chance."""
        return width * math.log(2 * max(4, len(self.bits))) - math.lgamma(width + 1)

    def _stating(self, clauses: Sequence[Clause], most: float = math.inf) -> list[Constraint]:
        evidence = [(each, min(most, self.data.evidence(each.clauses))) for each in groups_of(clauses)]
        return [constraint_of(each, self.schema, rows) for each, rows in evidence]

    def _cell_rule(self, constraints: Sequence[Constraint]) -> CellRule:
        parts = [
            *filter(None, [self.task.known]),
            *(self._stated(Constraint(c.condition)) for c in constraints),
        ]
        return CellRule(Conjunction.of(self.schema.space.n, parts), self.grid)

    def _draw(self, constraints: Sequence[Constraint], count: int, *, skewed: bool = True) -> Table:
        if self.work < 0:
            raise TooHardError("the work is spent")
        cell_rule, rng, rows = (
            self._cell_rule(constraints),
            self.task.rng,
            Rows(self.table.codes, self.table.weights),
        )
        core = cell_rule.core
        cost = 3e5 * len(core.circuit.stages) + 1e4 * core.circuit.size + 20 * count * self.schema.space.n
        self.work -= (cost + 5e4 * len(constraints)) * (1 if core is cell_rule else 3)
        density: Adjustable = fit_tilt(rows, core, _SWEEPS) if skewed else even(core)
        if skewed and core is not cell_rule:
            density, share = rake(
                density, rows, self.grid, cell_rule, min(count, _WEAK_DRAWS), LEAST_RAKED_SHARE, rng
            )
            if share < _LEAST_SHARE:
                raise TooHardError("too few draws obey the rule")
            count = round(count / max(share, 0.25))
        cells = density.sampler(self.grid.blank())(count, rng)
        return Table.of(
            self.schema, np.ascontiguousarray(cells if core is cell_rule else cells[cell_rule.holds(cells)])
        )

    def plain(self) -> list[Group]:
        """The links between columns that pair counts show, judged as if the columns were independent."""
        groups = (each for clauses in seeds(self.data, self.schema.space) for each in groups_of(clauses))
        return [g for g in groups if len(g.literals) > 1 and self.data.by_chance(g.clauses) >= self.price(2)]

    def constants(self) -> list[Constraint]:
        """The constant bits, unless as many that just one row contradicts show constancy to be chance."""
        units, total = [clause for clause in self.ties if len(clause) == 1], self.data.total
        ones = self.data.weights @ self.data.rows
        nearly = int((np.minimum(ones, total - ones).round() == 1).sum())
        return (
            self._stating(units) if nearly <= max(min(len(units) / 2, 1 + total / 100), total / 500) else []
        )

    def by_skew(self) -> float:
        """The evidence that skew gives a pair of values, if as many pairs occur once or twice as never do."""
        rows, weights = (own[:_SEARCHED_ROWS] for own in (self.data.rows, self.data.weights))
        both = (rows.T * weights.astype(np.float32)) @ rows.astype(np.float32)
        expected = np.triu(np.outer(both.diagonal(), both.diagonal()), 1) / weights.sum()
        for group in self.schema.space.groups:
            expected[np.ix_(group, group)] = 0
        never, nearly = ((expected >= self.price(2)) & own for own in (both == 0, (both > 0) & (both <= 2)))
        if nearly.sum() < max(3, never.sum()):
            return 0.0
        return float(np.quantile(expected[nearly], 0.9)) * self.data.total / weights.sum()

    def firm(self, start: Sequence[Constraint] = ()) -> list[Constraint]:
        """Exactly-one groups, which a density with the right frequencies hides; then what proposers find."""
        task, free = self.task, RowSets(self._draw([], _WEAK_DRAWS, skewed=False).bits())
        groups = [each for each in self.plain() if each.at_most_one and each.at_least_one]
        given = [
            constraint_of(g, self.schema, self.data.evidence(g.clauses))
            for g in groups
            if free.breaking(g.clauses)
        ]
        return given + grow(
            self.table,
            task.proposers,
            self._draw,
            reference="density",
            rng=task.rng,
            start=[constraint for constraint in start if constraint.kind],
            given=given,
            keep_records=task.keep_records,
            most_junk=0,
            redraws=_REDRAWS,
        )

    def weak(self, firm: Sequence[Constraint]) -> list[Constraint] | None:
        """Short clauses with less evidence, some from even draws. If they never run out, they are skew."""
        stated = self._cell_rule(firm).clauses
        known = Propagator(stated, self.schema.space.groups)
        ties = [tie for tie in self.ties if known.implied(forbid(tie)) is not None]
        linking = sum(len(clause) > 1 for clause in stated)
        found: list[Clause] = []
        with suppress(TooHardError):
            while self.bits and linking and len(found) <= linking:
                if not (chosen := self._weak_round([*firm, *self._stating(ties + found)])):
                    return self._stating(ties) + self._stating(found, self.price(2) / 2)
                found += chosen
        return None

    def _weak_round(self, rule: Sequence[Constraint]) -> list[Clause]:
        searched = self.data.rows[:_SEARCHED_ROWS]
        batches = [self._draw(rule, _WEAK_DRAWS, skewed=skewed).bits() for skewed in (True, False)]
        probes = [(draws, len(searched) / max(1, len(draws))) for draws in batches]
        offers = list(gaps(searched, probes, self.bits, exception_price=FORBIDDING, width=3, effort=1e7))
        chosen: list[Clause] = []
        for draws, share in zip(batches, (1, _EVEN_SHARE), strict=True):
            sets = RowSets(draws)
            prices = {width: self.price(width) / share / (1 + (width == 2)) for width in (1, 2, 3)}
            choice = Choice(
                self.data,
                RowSets(draws[~sets.mask(sets.breaking(chosen))]),
                partial(_price_of, prices),
            )
            chosen += choice.among(offers, 0, self._is_plausible)
        return chosen

    def _is_plausible(self, clause: Clause) -> bool:
        """Skew between two columns empties many cells of three, so those need the rows' own word for it."""
        least = {2: 0.5, 3: self.price(3)}.get(len(clause), math.inf)
        return self.data.by_chance([clause]) >= least


def _price_of(prices: dict[int, float], gap: Clause) -> float:
    return prices[len(gap)]


def calibrate(fit: Table, held_out: Table, task: DirectTask, work: float) -> Standard:
    """Mine `fit`, and see how far down the order of evidence the constraints go on holding in other rows."""
    miner = Miner(fit, task, work)
    firm = sorted(miner.firm(), key=lambda constraint: -(constraint.evidence or 0))
    broken = np.array([~holds(c.condition, held_out) for c in firm]).reshape(len(firm), len(held_out))
    sound = tuple(c for c, rows in zip(firm, broken, strict=True) if not rows.any())
    settled = fit.total >= _PLENTY and not any(isinstance(c.condition, Compare) for c in firm)
    if (weak := miner.weak(firm)) is not None:
        rejected = np.any([broken.any(axis=0), *(~holds(c.condition, held_out) for c in weak)], axis=0)
        size = len(miner._cell_rule([*firm, *miner.constants()]).clauses)
        if held_out.weights @ rejected <= min(4 + 0.05 * held_out.total, size / 5):
            return Standard(0, True, sound, miner.data.total, settled)
    lost = np.append(0, np.logical_or.accumulate(broken).sum(axis=1))
    worth = np.cumsum(np.append(0, 1 - _COST_OF_A_BREAK * broken.any(axis=1)))[
        lost <= 1 + _MOST_LOST * len(held_out)
    ]
    kept = np.flatnonzero(worth >= worth.max() - min(worth.max() / 2 + 5, 2 * _COST_OF_A_BREAK))[-1]
    least = 1.5 * max(miner.by_skew(), (firm[kept].evidence or 0) if kept < len(firm) else 0)
    return Standard(
        least / miner.data.total,
        False,
        tuple(c for c in sound if (c.evidence or 0) >= least),
        miner.data.total,
        settled,
    )


def _is_a_hole(constraint: Constraint, schema: Schema) -> bool:
    """Whether it only says that a number between two others has not turned up yet."""
    name, *others = columns_of(constraint.condition)
    return (
        not others
        and len(schema.column(name).values or ()) > 2
        and (constraint.evidence or 0) < _COST_OF_A_BREAK
    )


def mine(table: Table, standard: Standard, task: DirectTask, work: float) -> list[Constraint]:
    """The constants, and the constraints that meet the standard."""
    miner = Miner(table, task, work)

    def obeyed(constraints: Sequence[Constraint]) -> list[Constraint]:
        return [c for c in constraints if holds(c.condition, table).all() and not _is_a_hole(c, table.schema)]

    firm = obeyed(standard.met)
    if standard.settled:
        firm = [replace(c, evidence=(c.evidence or 0) * miner.data.total / standard.rows) for c in firm]
    elif standard.met or not standard.evidence:
        firm = miner.firm(firm)
    rule = miner.constants() + [c for c in firm if (c.evidence or 0) >= standard.evidence * miner.data.total]
    return obeyed(rule + ((standard.weak and miner.weak(rule)) or []))
