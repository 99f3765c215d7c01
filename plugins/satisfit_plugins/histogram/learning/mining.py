"""Find the constraints that skewed rows obey.

It is the paper's densifier loop with a fitted density in place of the uniform one. Draws come from the
density of most entropy that has the rows' column frequencies and obeys the rule so far, and the proposers
forbid what those do and the rows never do. Held-out rows then say how much evidence a constraint needs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from satisfit import (
    Concept,
    Conjunction,
    Constraint,
    Contrast,
    DirectTask,
    Policy,
    Schema,
    Stated,
    Table,
    TooHardError,
)
from satisfit.conditions import AllOf, Sum, columns_of, holds
from satisfit.conditions.nodes import walk
from satisfit.engines.clauses.choice import FORBIDDING
from satisfit.engines.clauses.evidence import Observed
from satisfit.engines.clauses.groups import Group, groups_of
from satisfit.engines.clauses.junk import looks_like_junk
from satisfit.engines.clauses.literals import Propagator, RowSets, forbid
from satisfit.engines.clauses.search import gaps
from satisfit.engines.clauses.seeds import distinct_bits, seeds
from satisfit.engines.clauses.stating import constraint_of
from satisfit.engines.growing import grow
from satisfit.engines.growing.holdout import constants, evidence_needed

from ..densities.cell_rule import CellRule
from ..densities.density import Adjustable, Rows
from ..densities.grid import Grid
from ..densities.tilted import even, fit_tilt
from .raking import LEAST_RAKED_SHARE, rake
from .search import hold_out

MOST_LEVELS = 200
_MOST_BITS, _WORK, _MINED_CELLS, _SEARCHED_ROWS, _SWEEPS, _REDRAWS = 2000, 2e9, 8_000_000, 12_000, 12, 8
"""Budgets of work."""
_HEAVIEST = 8
"""A row counts for at most so many typical ones, or a few heavy rows would vouch for all the others."""
_PLENTY = 4000
"""After a search of so many rows, further ones would show little that is new, and only check it."""
_LEAST_SHARE = 0.02
"""Of the draws, that must obey a rule which is kept by rejection."""
_DRAWS, _EVEN_SHARE = 10_000, 0.1
"""In the search for weak clauses, this share of the draws is even, so that rare branches are probed too."""


@dataclass(frozen=True)
class Mined:
    """What was found in a part of the rows, and what the other part said of it."""

    found: tuple[Constraint, ...]
    rows: float
    """The number of rows that their evidence is of."""
    least: float
    """The evidence that a constraint needs on this table, as a share of the rows."""
    weak: bool
    """Whether clauses with little evidence have proved sound, so that they may shape `--even` and `count`."""


def find_rule(
    table: Table, task: DirectTask, effort: float, earlier: Mined | None
) -> tuple[Concept | None, Mined | None]:
    """What is known and what the rows obey besides; and the search, for a refit to go on from."""
    if not 0 < table.schema.space.n <= _MOST_BITS:
        return task.known, None
    table = _without_junk(table, task)
    search = earlier or _search(table, task, effort)
    parts = [Stated.of(constraint, table.schema) for constraint in _updated(search, table, task, effort)]
    known = [task.known] if task.known else []
    return Conjunction.of(table.schema.space.n, [*known, *parts]) if parts else task.known, search


def _search(table: Table, task: DirectTask, effort: float) -> Mined:
    fit, held_out = hold_out(table, task.rng)
    miner = Miner(fit, task, effort)
    firm, rows = miner.firm(), miner.data.total
    if (weak := miner.weak(firm)) is not None:
        rejected = held_out.weights @ ~holds(AllOf(tuple(c.condition for c in firm + weak)), held_out)
        # Many clauses may be checked by few rows, or a few by many.
        size = len(miner.cell_rule([*firm, *constants(miner.table)]).clauses)
        if rejected <= min(4 + 0.05 * held_out.total, size / 5):
            return Mined(tuple(firm), rows, 0, weak=True)
    least = evidence_needed(firm, held_out, miner.by_skew())
    return Mined(tuple(c for c in firm if (c.evidence or 0) >= least), rows, least / rows, weak=False)


def _updated(search: Mined, table: Table, task: DirectTask, effort: float) -> list[Constraint]:
    """On all these rows. The search goes on only if it was short of rows, or fitted weights have to move."""
    miner = Miner(table, task, effort)
    total = miner.data.total

    def obeyed(constraints: Sequence[Constraint]) -> list[Constraint]:
        return [c for c in constraints if holds(c.condition, table).all() and not _is_a_hole(c, table.schema)]

    firm = [replace(c, evidence=(c.evidence or 0) * total / search.rows) for c in obeyed(search.found)]
    moved = any(_is_weighted(constraint) for constraint in search.found)
    if (moved or search.rows < _PLENTY) and (search.found or not search.least):
        firm = [c for c in miner.firm(firm, thorough=moved) if (c.evidence or 0) >= search.least * total]
    rule = constants(miner.table) + firm
    return obeyed(rule + ((search.weak and miner.weak(rule)) or []))


def _is_weighted(constraint: Constraint) -> bool:
    sums = (node for node in walk(constraint.condition) if isinstance(node, Sum))
    return any(abs(weight) != 1 for each in sums for weight, _ in each.terms)


def _is_a_hole(constraint: Constraint, schema: Schema) -> bool:
    """Whether it only says that a number between two others has not turned up yet."""
    name, *others = columns_of(constraint.condition)
    slight = (constraint.evidence or 0) < Policy.least_evidence
    return slight and not others and len(schema.column(name).values or ()) > 2


def _without_junk(table: Table, task: DirectTask) -> Table:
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
    """The discrete columns of some rows, and draws that are like them, until the `effort` is spent."""

    def __init__(self, table: Table, task: DirectTask, effort: float) -> None:
        self.schema, self.task, self.work = Schema(table.schema.discrete), task, effort * _WORK
        self.grid = Grid(self.schema, ())
        table = table[: int(np.clip(_MINED_CELLS // self.schema.space.n, 4000, 50_000))]
        weights = np.minimum(table.weights, _HEAVIEST * np.median(table.weights))
        table = replace(Table.of(self.schema, table.codes), weights=weights).distinct()
        self.table = table[task.rng.permutation(len(table))]
        self.data = Observed(self.table.bits(), self.table.weights)
        self.bits, self.ties = distinct_bits(self.data)
        self._stated = cache(lambda constraint: Stated.of(constraint, self.schema))

    def price(self, width: int) -> float:
        """The evidence past which none of the clauses of this width should hold by chance."""
        return width * math.log(2 * max(4, len(self.bits))) - math.lgamma(width + 1)

    def cell_rule(self, constraints: Sequence[Constraint]) -> CellRule:
        parts = [
            *filter(None, [self.task.known]),
            *(self._stated(Constraint(c.condition)) for c in constraints),
        ]
        return CellRule(Conjunction.of(self.schema.space.n, parts), self.grid)

    def _draw(self, constraints: Sequence[Constraint], count: int, *, skewed: bool = True) -> Table:
        if self.work < 0:
            raise TooHardError("the work is spent")
        cell_rule, rng, rows = (
            self.cell_rule(constraints),
            self.task.rng,
            Rows(self.table.codes, self.table.weights),
        )
        core = cell_rule.core
        cost = 3e5 * len(core.circuit.stages) + 1e4 * core.circuit.size + 20 * count * self.schema.space.n
        self.work -= (cost + 5e4 * len(constraints)) * (1 if core is cell_rule else 3)
        density: Adjustable = fit_tilt(rows, core, _SWEEPS) if skewed else even(core)
        if skewed and core is not cell_rule:
            density, share = rake(
                density, rows, self.grid, cell_rule, min(count, _DRAWS), LEAST_RAKED_SHARE, rng
            )
            if share < _LEAST_SHARE:
                raise TooHardError("too few draws obey the rule")
            count = round(count / max(share, 0.25))
        cells = density.sampler(self.grid.unknown())(count, rng)
        return Table.of(
            self.schema, np.ascontiguousarray(cells if core is cell_rule else cells[cell_rule.holds(cells)])
        )

    def plain(self) -> list[Group]:
        """The links between columns that pair counts show, judged as if the columns were independent."""
        groups = (each for clauses in seeds(self.data, self.schema.space) for each in groups_of(clauses))
        return [g for g in groups if len(g.literals) > 1 and self.data.by_chance(g.clauses) >= self.price(2)]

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

    def firm(self, start: Sequence[Constraint] = (), *, thorough: bool = True) -> list[Constraint]:
        """Exactly-one groups, which a density with the right frequencies hides; then what proposers find."""
        task, free = self.task, RowSets(self._draw([], _DRAWS, skewed=False).bits())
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
            thorough=thorough,
            keep_records=task.keep_records,
            most_junk=0,
            redraws=_REDRAWS,
        )

    def weak(self, firm: Sequence[Constraint]) -> list[Constraint] | None:
        """Short clauses with less evidence. If they outnumber the firm ones, they are skew: then None."""
        stated = self.cell_rule(firm).clauses
        known = Propagator(stated, self.schema.space.groups)
        groups = groups_of([tie for tie in self.ties if known.implied(forbid(tie)) is not None])
        ties = [constraint_of(each, self.schema, self.data.evidence(each.clauses)) for each in groups]
        if not self.bits or not (most := sum(len(clause) > 1 for clause in stated)):
            return None
        found = grow(
            self.table,
            {
                "clauses": lambda contrast: (
                    self._short_clauses(contrast) if len(contrast.constraints) <= most else ()
                )
            },
            self._draw_mixed,
            reference="density",
            rng=self.task.rng,
            given=[*firm, *ties],
            thorough=False,
            margin=0,
            most_junk=0,
            redraws=0,
        )
        return ties + found if len(found) <= most and self.work > 0 else None

    def _draw_mixed(self, constraints: Sequence[Constraint], count: int) -> Table:
        skewed = self._draw(constraints, count)
        return Table.concatenate([skewed, self._draw(constraints, round(_EVEN_SHARE * count), skewed=False)])

    def _short_clauses(self, contrast: Contrast) -> Iterator[Constraint]:
        """Skew between two columns empties many cells of three, so those need the rows' own word for it."""
        rows, draws = self.data.rows[:_SEARCHED_ROWS], contrast.draw_bits
        probes = [(draws, len(rows) / len(draws))]
        for gap in gaps(rows, probes, self.bits, exception_price=FORBIDDING, width=3, effort=1e7):
            clause, pair = forbid(gap), len(gap) == 2
            if len(gap) > 1 and (chance := self.data.by_chance([clause])) >= (0.5 if pair else self.price(3)):
                stated = constraint_of(Group(clause), self.schema, min(chance, self.price(2) / 2))
                yield replace(stated, length=self.price(len(gap)) / (1 + pair))
