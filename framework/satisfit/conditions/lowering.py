"""Between conditions on columns and expressions on bits."""

import math
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bools
from satisfit.base.errors import TooHardError
from satisfit.base.graphs import fold
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import linear
from satisfit.conditions.evaluation import meets, values
from satisfit.conditions.two_valued import TwoValued
from satisfit.conditions.wording import to_text
from satisfit.data.schema import Schema
from satisfit.data.table import Table

_MOST_COMBINATIONS = 1 << 20
"""A condition that is not linear is evaluated on every one, and may get a term for each."""


def is_discrete(condition: n.Condition, schema: Schema) -> bool:
    """Whether it reads only columns that have bits, in one row, so that `lower` can take it."""
    columns = map(schema.column, n.columns_of(condition))
    discrete = all(column.discrete and not column.large for column in columns)
    return discrete and not n.is_batch_rule(condition)


def is_check(condition: n.Condition, schema: Schema) -> bool:
    """Whether it reads keys, text or other rows, so that no distribution of one row's cells can state it."""
    return n.is_batch_rule(condition) or not all(name in schema.places for name in n.columns_of(condition))


def lift(expression: ex.Expression, schema: Schema) -> n.Condition:
    """The same function of the bits of `schema`, in its columns' names."""
    return fold(expression, ex.parts_of, lambda node, parts: _lifted(node, parts, schema))


def _lifted(expression: ex.Expression, parts: list[n.Condition], schema: Schema) -> n.Condition:
    def count(bit: int) -> n.Term:
        return n.Indicator(_lifted(ex.Literal(bit), [], schema))

    match expression:
        case ex.Literal(bit, value):
            column, code = schema.discrete[schema.bit_sources[0][bit]], schema.bit_sources[1][bit]
            if column.kind == "boolean":
                return n.Truth(column.name) if value else n.Not(n.Truth(column.name))
            among = n.Among(column.name, (column.levels[value if column.width == 1 else code],))
            return among if value or column.width == 1 else n.Not(among)
        case ex.And() | ex.Or():
            join = n.AllOf if isinstance(expression, ex.And) else n.AnyOf
            return parts[0] if len(parts) == 1 else join(tuple(parts))
        case ex.Threshold(bits, weights, bound):
            sign = -1 if sum(weights) < 0 else 1
            total = n.Sum(tuple((sign * w, count(bit)) for bit, w in zip(bits, weights, strict=True) if w))
            return n.Compare(total, ">=" if sign > 0 else "<=", n.Number(sign * bound))
        case ex.Parity(bits, value):
            total = n.Sum(tuple((1, count(bit)) for bit in bits))
            return n.Compare(n.Remainder(total, n.Number(2)), "=", n.Number(value))


def lower(condition: n.Condition, schema: Schema) -> ex.Expression:
    """True on the rows that do not break a condition on discrete columns."""
    lowering = Lowering(schema)
    for part, truth in product(n.shared_parts(condition), (True, False)):
        lowering.known[part, truth] = lowering.where(part, truth)
    return ex.negate(lowering.where(condition, False))


class Lowering(TwoValued[ex.Expression]):
    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema

    def joined(self, every: bool, parts: list[ex.Expression]) -> ex.Expression:
        return ex.joined(ex.And if every else ex.Or, parts)

    def atom(self, atom: n.Atom, truth: bool) -> ex.Expression:
        match atom:
            case n.Truth(column):
                return self._has(column, int(truth))
            case n.Distinct(columns):
                true = self._all_different(columns)
                return true if truth else ex.negate(true)
            case n.Compare() if (thresholds := self._linear(atom, truth)) is not None:
                return thresholds
        return self._tabulated(atom, truth)

    def _has(self, name: str, code: int) -> ex.Expression:
        span = self.schema.spans[self.schema.places[name]]
        if not span:
            return ex.TRUE
        return ex.Literal(span.start, code) if len(span) == 1 else ex.Literal(span.start + code)

    def _one_of(self, name: str, chosen: Bools) -> ex.Expression:
        """By the chosen levels or by the others, whichever are fewer."""
        if 2 * chosen.sum() <= len(chosen):
            return ex.joined(ex.Or, [self._has(name, code) for code in np.flatnonzero(chosen).tolist()])
        return ex.negate(self._one_of(name, ~chosen))

    def _tabulated(self, atom: n.Atom, truth: bool) -> ex.Expression:
        """One term for each combination of all its columns but the widest."""
        columns = sorted(map(self.schema.column, n.columns_of(atom)), key=lambda column: len(column.levels))
        sizes = [len(column.levels) for column in columns]
        if math.prod(sizes) > _MOST_COMBINATIONS:
            if isinstance(atom, n.Listed | n.Determines):
                return self.where(row_cases(atom, truth, self.schema), True)
            raise TooHardError(
                f"the condition {to_text(atom, brief=True)[:80]} reads over {_MOST_COMBINATIONS:,}"
                " combinations of values. Split it into conditions on fewer columns."
            )
        codes = np.indices(sizes, np.int16).reshape(len(sizes), math.prod(sizes)).T
        found = meets(atom if truth else n.Not(atom), Table.of(Schema(tuple(columns)), codes))
        if not columns:
            return ex.TRUE if found[0] else ex.FALSE
        names, terms = [column.name for column in columns], []
        for head, chosen in zip(codes[:: sizes[-1], :-1].tolist(), found.reshape(-1, sizes[-1]), strict=True):
            if chosen.any():
                terms.append(
                    ex.joined(ex.And, [*map(self._has, names, head), self._one_of(names[-1], chosen)])
                )
        return ex.joined(ex.Or, terms)

    def _all_different(self, columns: tuple[str, ...]) -> ex.Expression:
        holders: dict[str, list[tuple[int, n.Term]]] = {}
        for name in columns:
            for level in filter(None, self.schema.column(name).levels):
                holders.setdefault(level, []).append((1, n.Indicator(n.Among(name, (level,)))))
        once = (n.Compare(n.Sum(tuple(own)), "<=", n.Number(1)) for own in holders.values() if len(own) > 1)
        return self.where(n.AllOf(tuple(once)), True)

    def _linear(self, test: n.Compare, truth: bool) -> ex.Expression | None:
        """Thresholds or a parity, if each addend reads one column."""
        match test:
            case n.Compare(n.Remainder(gap, n.Number(2)), "=", n.Number(0 | 1 as wanted), 0):
                parity = True
            case _:
                gap, parity = test.gap, False
        start, addends = linear(gap)
        totals: dict[int, Fraction] = {}
        filled = []
        for term, weight in addends.items():
            if len(names := n.columns_of(term)) != 1:
                return None
            amounts = by_level(term, names[0], self.schema)
            span = self.schema.spans[self.schema.places[names[0]]]
            if None in amounts:
                filled.append(self._one_of(names[0], np.array([own is not None for own in amounts])))
            scaled = [weight * (amount or 0) for amount in amounts]
            if len(span) <= 1:
                start, scaled = start + scaled[0], [scaled[-1] - scaled[0]]
            for bit, amount in zip(span, scaled, strict=False):
                totals[bit] = totals.get(bit, Fraction(0)) + amount
        scale = math.lcm(start.denominator, *(total.denominator for total in totals.values()))
        constant, slack = int(start * scale), int(Fraction(str(test.within)) * scale)
        whole = {bit: int(total * scale) for bit, total in totals.items() if total}

        def at_least(least: int) -> ex.Expression:
            return ex.Threshold(tuple(whole), tuple(whole.values()), least - constant)

        true: ex.Expression
        if parity and scale != 1:
            return None
        if parity:
            true = ex.Parity(tuple(bit for bit, w in whole.items() if w % 2), (int(wanted) - constant) % 2)
        elif test.operator in ("=", "!="):
            true = ex.And((at_least(-slack), ex.negate(at_least(slack + 1))))
        else:
            true = at_least(int(test.operator in (">", "<=")))
        denied = (test.operator in ("!=", "<", "<=")) == truth
        return ex.joined(ex.And, [*filled, ex.negate(true) if denied else true])


def row_cases(table: n.Listed | n.Determines, truth: bool, schema: Schema) -> n.Condition:
    """True where it comes out as `truth`, with one case for each of its rows."""
    if isinstance(table, n.Listed):
        listed = n.AnyOf(tuple(row_test(table.columns, row, schema) for row in table.rows))
        return listed if truth else n.Not(listed)
    cases = []
    for row in table.rows:
        wanted = row_test((table.column,), row[-1:], schema)
        cases.append(n.AllOf((row_test(table.keys, row, schema), wanted if truth else n.Not(wanted))))
    return n.AnyOf(tuple(cases))


def row_test(keys: tuple[str | n.DatePart, ...], cells: tuple[str, ...], schema: Schema) -> n.Condition:
    """The keys have the first cells of a listed row."""
    tests: list[n.Condition] = []
    for key, cell in zip(keys, cells, strict=False):
        if isinstance(key, n.DatePart):
            tests.append(n.Compare(key, "=", n.Number(int(cell))))
        elif not schema.column(key).numeric:
            tests.append(n.Among(key, (cell,)))
        elif cell:
            tests += [n.Not(n.Blank(key)), n.Compare(n.Value(key), "=", n.Number(Decimal(cell)))]
        else:
            tests.append(n.Blank(key))
    return n.AllOf(tuple(tests))


def by_level(term: n.Term, name: str, schema: Schema) -> list[Fraction | None]:
    """What a term that reads one discrete column comes to at each level; None where it is blank."""
    column = schema.column(name)
    levels = Table.of(Schema((column,)), np.arange(len(column.levels), dtype=np.int32)[:, None])
    return [None if math.isnan(value) else Fraction(repr(value)) for value in values(term, levels).tolist()]
