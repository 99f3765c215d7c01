"""Counting and drawing by eliminating whole columns (Dechter's bucket elimination, 1999). It is exact.

A lookup between columns of hundreds of values makes a large decision diagram, but only a small table.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit import expression as ex
from satisfit.base.arrays import Bits, Rng, batches
from satisfit.data.space import Space
from satisfit.engines.clauses.literals import Clause
from satisfit.engines.counting.factors import Exact
from satisfit.engines.diagrams.components import Component

_WIDE = 32
"""Without a column of more values than this, a diagram is about as fast."""
_MOST_CELLS, _MOST_COLUMNS, _MOST_WORK = 20_000_000, 30, 2_000_000_000

Scope = tuple[int, ...]
Tables = dict[Scope, NDArray[Any]]
"""For some columns in rising order, the number of ways to complete each combination of their values."""


def tabulated(component: Component, space: Space) -> Exact | None:
    """The component, which is the whole of `space`; None if it has no wide column, or needs vast tables."""
    columns = sorted(set(component.columns.values()))
    if space.weights or max(map(len, columns)) <= _WIDE or len(columns) > _MOST_COLUMNS:
        return None
    tabulator = _Tabulator(columns)
    clause_scopes = [tabulator.scope(abs(each) - 1 for each in clause) for clause in component.clauses]
    rule_scopes = [tabulator.scope(ex.support(rule)) for rule in component.rules]
    scopes = {*clause_scopes, *rule_scopes}
    order = _order(scopes, tabulator.sizes)
    work = sum(
        len(ex.support(rule)) * math.prod(tabulator.shape(own))
        for rule, own in zip(component.rules, rule_scopes, strict=True)
    )
    if order is None or work > _MOST_WORK:
        return None
    tables: Tables = {scope: np.ones(tabulator.shape(scope), bool) for scope in scopes}
    for clause, scope in zip(component.clauses, clause_scopes, strict=True):
        tables[scope][tabulator.falsifying(clause, scope)] = False
    for rule, scope in zip(component.rules, rule_scopes, strict=True):
        tables[scope] &= tabulator.truth(rule, scope, {})

    whole = np.int64 if math.prod(tabulator.sizes) < 2**63 else object
    buckets = []
    for column in order:
        bucket = {scope: tables.pop(scope) for scope in sorted(tables) if column in scope}
        joint = tuple(sorted({column}.union(*bucket)))
        shapes = {scope: [tabulator.sizes[own] if own in scope else 1 for own in joint] for scope in bucket}
        product = np.ones(tabulator.shape(joint), whole)
        for scope, table in bucket.items():
            product *= table.reshape(shapes[scope]).astype(whole)
        rest = tuple(own for own in joint if own != column)
        tables[rest] = np.asarray(product.sum(axis=joint.index(column)) * tables.get(rest, 1), whole)
        buckets.append((column, bucket))

    def draw(count: int, rng: Rng) -> Bits:
        codes, rows = np.zeros((len(columns), count), np.int64), np.zeros((count, space.n), np.uint8)
        for column, bucket in reversed(buckets):
            size, bits = tabulator.sizes[column], np.array(columns[column]) - 1
            for some in batches(count, size):
                ways = np.ones((some.stop - some.start, size))
                for scope, table in bucket.items():
                    cells = tuple(
                        np.arange(size) if own == column else codes[own, some, None] for own in scope
                    )
                    ways *= table[cells].astype(float)
                running = ways.cumsum(axis=1)
                codes[column, some] = (running <= rng.random((len(ways), 1)) * running[:, -1:]).sum(axis=1)
            if len(bits) > 1:
                rows[np.arange(count), bits[codes[column]]] = 1
            else:
                rows[:, bits[0]] = codes[column]
        return rows

    return Exact(Fraction(int(tables[()]), space.size), draw)


def _order(scopes: set[Scope], sizes: Sequence[int]) -> list[int] | None:
    """Greedily, the column whose table would be smallest."""
    near = {own: {own}.union(*(scope for scope in scopes if own in scope)) for own in range(len(sizes))}
    order = []
    while near:
        cells, column = min(
            (math.prod(sizes[own] for own in joint), column) for column, joint in near.items()
        )
        if cells > _MOST_CELLS:
            return None
        joint = near.pop(column) - {column}
        near |= {own: (near[own] | joint) - {column} for own in joint}
        order.append(column)
    return order


class _Tabulator:
    """Truth tables over columns, each of which is a group of variables or a single one."""

    def __init__(self, columns: Sequence[Clause]) -> None:
        self.sizes = [max(2, len(column)) for column in columns]
        self._places = {
            variable - 1: (place, code if len(column) > 1 else 1)
            for place, column in enumerate(columns)
            for code, variable in enumerate(column)
        }

    def scope(self, bits: Any) -> Scope:
        return tuple(sorted({self._places[bit][0] for bit in bits}))

    def shape(self, scope: Scope) -> list[int]:
        return [self.sizes[column] for column in scope]

    def falsifying(self, clause: Clause, scope: Scope) -> Any:
        """The index of the cells that break it."""
        values = {column: np.ones(self.sizes[column], bool) for column in scope}
        for each in clause:
            column, code = self._places[abs(each) - 1]
            if each > 0:
                values[column][code] = False
            else:
                values[column] &= np.arange(self.sizes[column]) == code
        return np.ix_(*values.values())

    def truth(self, rule: ex.Expression, scope: Scope, known: dict[int, Any]) -> Any:
        """An array that broadcasts to the scope's shape. `known` has those of the parts that are shared."""

        def bit(number: int) -> Any:
            column, code = self._places[number]
            along = [-1 if own == column else 1 for own in scope]
            return (np.arange(self.sizes[column]) == code).reshape(along)

        match rule:
            case _ if id(rule) in known:
                return known[id(rule)]
            case ex.Literal(number, value):
                return bit(number) == bool(value)
            case ex.Threshold(bits, weights, bound):
                exact = ex.exact_type(sum(map(abs, weights)))
                terms = (bit(own).astype(exact) * weight for own, weight in zip(bits, weights, strict=True))
                return sum(terms) >= bound
            case ex.Parity(bits, value):
                return reduce(np.logical_xor, map(bit, bits), np.False_) == bool(value)
        both, parts = isinstance(rule, ex.And), (self.truth(part, scope, known) for part in rule.parts)
        found = reduce(np.logical_and if both else np.logical_or, parts, np.bool_(both))
        if any(not isinstance(part, ex.Literal) for part in rule.parts):
            known[id(rule)] = found
        return found
