"""A rule, as seen from a grid's cells. All that is known of it comes from its `expression()`."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satisfit import MISSING, Bools, Concept, Ints, Predicate, SatisfitError, TooHardError
from satisfit import expression as ex
from satisfit.engines.clauses.literals import Clause, Propagator, RowSets, from_assignments, literal
from satisfit.engines.diagrams.circuit import Circuit
from satisfit.engines.diagrams.components import sort_out

from .density import Cells
from .grid import Grid

_MOST_LISTED_CELLS = 1 << 23
"""Of a list of completions, for memory's sake."""
_FEW_CLAUSES = 400
"""A part of the rule that takes more is quicker to evaluate as it stands."""
_MOST_FITTED_NODES = 40_000
"""A fit sweeps its diagrams a hundred times."""
_LIGHT = 16
"""An inequality with no greater weight has a narrow diagram."""


@dataclass(frozen=True)
class CellRule:
    rule: Concept
    grid: Grid

    @cached_property
    def _expression(self) -> ex.Expression | None:
        with suppress(SatisfitError):
            return self.rule.expression()
        return None

    @cached_property
    def _parts(self) -> tuple[list[Clause], list[ex.Expression]]:
        """Clauses, and the conjuncts that would take many."""
        (clauses, others), rules = sort_out(self._expression or ex.TRUE), []
        for part in others:
            try:
                clauses += from_assignments(ex.to_clauses(part, _FEW_CLAUSES))
            except TooHardError:
                rules.append(part)
        return clauses, rules

    @property
    def clauses(self) -> list[Clause]:
        """Those that it plainly implies."""
        return self._parts[0]

    @cached_property
    def columns(self) -> Ints:
        """The columns that the rule may depend on."""
        bits = range(self.rule.n) if self._expression is None else ex.support(self._expression)
        return np.unique(self.grid.schema.bit_sources[0][list(bits)]).astype(np.int64)

    @cached_property
    def circuit(self) -> Circuit:
        """Raises `TooHardError` if the rule's diagrams are large."""
        return Circuit(self.rule.expression(), self.grid.schema, self.grid.sizes)

    @cached_property
    def core(self) -> "CellRule":
        """Itself if its diagrams are small, else a part of it whose are. Heavy inequalities go first."""
        parts = sorted(ex.conjuncts(self._expression or ex.TRUE), key=_is_heavy)
        count, light = len(parts), sum(not _is_heavy(part) for part in parts)
        while True:
            whole = count == len(parts) and self._expression is not None
            core = (
                self if whole else CellRule(Predicate(self.rule.n, ex.And(tuple(parts[:count]))), self.grid)
            )
            with suppress(TooHardError):
                sizes = self.grid.sizes
                circuit = Circuit(core.rule.expression(), self.grid.schema, sizes, _MOST_FITTED_NODES)
                vars(core)["circuit"] = circuit
                return core
            count = light if count > light else count // 2

    def holds(self, cells: Cells, clauses: list[Clause] | None = None) -> Bools:
        """Which rows obey the rule, or else just these clauses."""
        bits = self.grid.schema.to_bits(cells[:, : self.grid.discrete])
        if self._expression is None:
            return self.rule(bits)
        clauses, rules = self._parts if clauses is None else (clauses, [])
        sets = RowSets(bits)
        held = ~sets.mask(sets.breaking(clauses))
        return held & ex.evaluate(ex.And(tuple(rules)), np.asfortranarray(bits)) if rules else held

    def forced(self, row: Cells) -> Cells:
        """The row with the cells filled in that its others force, as far as unit propagation tells."""
        schema, row = self.grid.schema, row.copy()
        columns, codes = schema.bit_sources
        filled = np.flatnonzero(row[columns] != MISSING).tolist()
        assumed = [literal(bit, int(row[columns[bit]] == codes[bit])) for bit in filled]
        for each in Propagator(self.clauses, schema.space.groups).implied(assumed) or ():
            column = columns[abs(each) - 1]
            if each > 0 or self.grid.sizes[column] == 2:
                row[column] = codes[abs(each) - 1] * (each > 0)
        return row

    def completions(self, row: Cells, columns: Ints, limit: int) -> Cells | None:
        """Every way to fill the row's empty cells in `columns` that obeys the rule; None past `limit`."""
        cells, empty = row[None], columns[row[columns] == MISSING]
        limit = min(limit, _MOST_LISTED_CELLS // len(row))
        # A clause is tested as soon as its last column is filled.
        turn = np.zeros(len(row), np.int64)
        turn[empty] = np.arange(len(empty))
        turns = turn[self.grid.schema.bit_sources[0]].tolist()
        due: dict[int, list[Clause]] = defaultdict(list)
        for clause in self.clauses if len(empty) > 4 else ():
            due[max((turns[abs(each) - 1] for each in clause), default=0)].append(clause)
        for step, column in enumerate(empty):
            size = self.grid.sizes[column]
            if len(cells) * size > 2 * limit:
                return None
            cells = np.repeat(cells, size, axis=0)
            cells[:, column] = np.arange(len(cells)) % size
            if step in due:
                cells = cells[self.holds(cells, due[step])]
        cells = cells[self.holds(cells)]
        return cells if len(cells) <= limit else None


def _is_heavy(part: ex.Expression) -> bool:
    return isinstance(part, ex.Threshold) and max(map(abs, part.weights)) > _LIGHT
