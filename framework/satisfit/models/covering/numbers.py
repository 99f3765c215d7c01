"""Valid rows by an integer program, for rules on numbers and for long inequalities."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from satisfit.base.arrays import Floats
from satisfit.base.errors import TooHardError
from satisfit.conditions import Constraint, columns_of, holds
from satisfit.conditions import nodes as n
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.table import Table
from satisfit.exports.linear import CONSTANT, Linear
from satisfit.exports.milp import Program

UNSETTLED = "the solver could not settle a combination of this rule's numbers. Leave some out with --column."
_GRID, _NODES = 1000, 2000
"""Bounds on the solver's work: the numbers that are listed of one column, and the nodes of its search."""


def _nodes(constraints: Sequence[Constraint]) -> Iterator[n.Condition | n.Term]:
    return n.walk(n.AllOf(tuple(each.condition for each in constraints)))


def _number(value: float) -> n.Number:
    return n.Number(Decimal(repr(float(value))))


def thresholds(column: Column, constraints: Sequence[Constraint]) -> set[float]:
    """The constants that the column is compared with, and their neighbours on the other side."""
    found, step = set(), 10.0 ** -(6 if column.precision is None else column.precision)
    for node in _nodes(constraints):
        match node:
            case n.Compare(n.Value(name), sign, n.Number(value)) if name == column.name:
                side = (sign in ("<=", ">")) - (sign in ("<", ">="))
            case n.Compare(n.Number(value), sign, n.Value(name)) if name == column.name:
                side = (sign in ("<", ">=")) - (sign in ("<=", ">"))
            case _:
                continue
        found |= {float(value), round(float(value) + side * step, 9)}
    return found


class NumberSolver:
    """Where a rule leaves a column unbounded, the draws bound it. A column in which a rule is not linear
    takes only values that were drawn."""

    def __init__(self, schema: Schema, constraints: Sequence[Constraint], draws: Table) -> None:
        self.schema, self.constraints = schema, constraints
        nonlinear = {name for node in _nodes(constraints) for name in self._nonlinear(node)}
        self.grids = {name: self._grid(draws.cells(name)) for name in nonlinear}
        """The numbers of each column that is listed, as if it were discrete."""
        own = Schema(tuple(self._listed(column) for column in schema.modelled))
        loose, limits = Program(own, []), []
        loose.narrow(constraints)
        for column, variable in zip(own.columns, loose.variables, strict=False):
            if column.numeric:
                cell, drawn = n.Value(column.name), draws.cells(column.name)
                drawn = drawn[drawn != BLANK] if (drawn != BLANK).any() else np.zeros(1)
                limits += [n.Compare(cell, ">=", _number(drawn.min()))] * math.isinf(variable.low)
                limits += [n.Compare(cell, "<=", _number(drawn.max()))] * math.isinf(variable.high)
                if column.precision:
                    step = n.Number(Decimal(10) ** -column.precision)
                    limits.append(n.Compare(n.Remainder(cell, step), "=", n.Number(0)))
        self.program = Program(own, [*map(Constraint, limits), *constraints])
        self._matrix: tuple[int, LinearConstraint, Bounds, list[bool]] | None = None

    def _nonlinear(self, node: n.Condition | n.Term) -> list[str]:
        def numeric(term: n.Term) -> list[str]:
            return [name for name in columns_of(term) if self.schema.column(name).numeric]

        match node:
            case n.Product(left, right) if numeric(left) and numeric(right):
                return numeric(left)
            case n.Remainder(_, right):
                return numeric(right)
            case n.DatePart(part, _, zone) if zone or part in ("year", "month", "day"):
                return numeric(node)
            case n.Elapsed():
                return numeric(node)
        return []

    @staticmethod
    def _grid(cells: Floats) -> Floats:
        values = np.unique(cells.round(9))
        return values[np.unique(np.linspace(0, len(values) - 1, _GRID).round().astype(int))]

    def _listed(self, column: Column) -> Column:
        if column.name not in self.grids:
            return column
        levels = tuple(
            "" if value == BLANK else column.spell(value) for value in self.grids[column.name].tolist()
        )
        return replace(column, kind="categorical", levels=levels, blanks=False)

    def flag(self, column: Column, cell: float) -> Linear:
        """1 where the column has this code or number."""
        if column.discrete:
            return self.program.truth(n.Among(column.name, (column.levels[int(cell)],)))
        equal = n.Blank(column.name) if cell == BLANK else n.Compare(n.Value(column.name), "=", _number(cell))
        return self.program.truth(equal)

    def extremes(self, column: Column) -> set[float]:
        place, filled = self.schema.modelled.index(column), self.program.truth(n.Not(n.Blank(column.name)))
        rows = (self.best([filled], [sign * Linear({place: Fraction(1)})], gap=0) for sign in (-1, 1))
        return {float(row.cells(column.name)[0]) for row in rows if row}

    def best(self, needed: Sequence[Linear], wished: Sequence[Linear], gap: float = 0.1) -> Table | None:
        """A valid row in which the `needed` flags are 1, with a large sum of the `wished` ones."""
        variables = self.program.variables
        if self._matrix is None or self._matrix[0] != len(variables):
            ends = Bounds(*np.array([(own.low, own.high) for own in variables], float).T)
            whole = [own.whole for own in variables]
            self._matrix = len(variables), self._rows(self.program.rows), ends, whole
        _, rows, ends, whole = self._matrix
        fixed = self._rows([(flag - 1, "=") for flag in needed])
        gains = self._rows([(flag, "=") for flag in wished]).A.sum(axis=0)
        options = {"mip_rel_gap": gap, "node_limit": _NODES}
        found = milp(-gains, constraints=[rows, fixed], integrality=whole, bounds=ends, options=options)
        if found.status == 2:
            return None
        row = None if found.x is None else self._row(found.x)
        if row is None or not all(holds(each.condition, row)[0] for each in self.constraints):
            raise TooHardError(UNSETTLED)
        return row

    def _rows(self, rows: Sequence[tuple[Linear, str]]) -> LinearConstraint:
        entries = [
            (float(w), at, v) for at, (total, _) in enumerate(rows) for v, w in total.items() if v != CONSTANT
        ]
        weights, *places = np.array(entries).reshape(-1, 3).T
        matrix = csr_array((weights, np.array(places, np.int32)), (len(rows), len(self.program.variables)))
        low = np.array([-float(total.get(CONSTANT, 0)) for total, _ in rows])
        return LinearConstraint(matrix, low, np.where([sign == "=" for _, sign in rows], low, np.inf))

    def _row(self, solution: Floats) -> Table:
        def holds_at(flag: Linear) -> bool:
            return sum(w * (1 if v == CONSTANT else solution[v]) for v, w in flag.items()) > 0.5

        cells = {}
        for place, column in enumerate(self.program.schema.columns):
            if column.numeric:
                value = round(solution[place], 9 if column.precision is None else column.precision)
                cells[column.name] = BLANK if holds_at(self.flag(column, BLANK)) else value + 0.0
            else:
                code = next(code for code in range(len(column.levels)) if holds_at(self.flag(column, code)))
                cells[column.name] = self.grids[column.name][code] if column.name in self.grids else code
        codes, numbers = (
            [[cells[own.name] for own in group]] for group in (self.schema.discrete, self.schema.numeric)
        )
        return Table.of(self.schema, np.array(codes, np.int16), np.array(numbers, float))
