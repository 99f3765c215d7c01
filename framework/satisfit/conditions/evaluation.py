"""Conditions on typed rows, in the three-valued logic of SQL.

A comparison that reads a blank is undecided, and so is any test of an unknown cell. As with `CHECK`, a row
breaks a condition only if that is false. As with `WHERE`, it meets one only if that is true.
"""

import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints
from satisfit.base.errors import SatisfitError
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import decimals, linear, rounding
from satisfit.conditions.calendar import clock_minutes, date_part, elapsed
from satisfit.conditions.cells import EXACT, among, blank, first_alike, labels_of, lacking, unknown, written
from satisfit.conditions.functions import function_of
from satisfit.conditions.lookups import ABSENT, Index, ListedColumn, codes_of
from satisfit.conditions.patterns import matches
from satisfit.data.schema import BLANK
from satisfit.data.table import MISSING, Table
from satisfit.plugin.registry import cause_of

Truths = NDArray[np.int8]
Known = dict[int, Truths]
"""The truths of the shared parts of a condition, by their `id`."""
FALSE, UNDECIDED, TRUE = 0, 1, 2
_whole = np.frompyfunc(int, 1, 1)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}


def holds(condition: n.Condition, table: Table) -> Bools:
    """Which rows do not break it."""
    return truths(condition, table) != FALSE


def meets(condition: n.Condition, table: Table) -> Bools:
    """The rows of which it is true."""
    return truths(condition, table) == TRUE


def truths(condition: n.Condition, table: Table) -> Truths:
    """`FALSE`, `UNDECIDED` or `TRUE` for each row."""
    return _truths(condition, table, _shared(condition, table))


def _shared(node: n.Condition | n.Term, table: Table) -> Known:
    known: Known = {}
    for part in n.shared_parts(node):
        known[id(part)] = _truths(part, table, known)
    return known


def _truths(condition: n.Condition, table: Table, known: Known) -> Truths:
    if id(condition) in known:
        return known[id(condition)]
    match condition:
        case n.Compare(_, sign, _, within):
            gap = _gap(condition.gap, table, known)
            if sign in _OPERATORS:
                return _decided(_OPERATORS[sign](gap, 0), np.isnan(gap))
            return _decided((np.abs(gap) <= float(within)) == (sign == "="), np.isnan(gap))
        case n.Truth(column):
            return _decided(table.cells(column) == 1, table.cells(column) == MISSING)
        case n.Among(column, levels):
            return _decided(among(column, set(levels), table), unknown((column,), table))
        case n.Blank(column):
            return _decided(blank(column, table), unknown((column,), table))
        case n.Distinct(columns):
            return _distinct(columns, table)
        case n.Listed(columns):
            return _decided(_find(columns, condition.index, table) >= 0, unknown(columns, table))
        case n.Determines(keys, column):
            rows, target = _find(keys, condition.index, table), condition.index.columns[-1]
            right = np.append(target.codes, ABSENT)[rows] == _codes_in(target, column, table)
            return _decided(right, unknown((column,), table) | (rows < 0))
        case n.Matches(column, pattern):
            texts, codes = written(column, table)
            return _decided(matches(pattern, texts)[codes], lacking((column,), table))
        case n.Call():
            return _called(condition, table)
        case n.Unique(columns):
            return _decided(first_alike(columns, table) == np.arange(len(table)), lacking(columns, table))
        case n.Fixes():
            return _agreeing(condition, table)
        case n.Not(inner):
            return (TRUE - _truths(inner, table, known)).astype(np.int8)
        case n.AllOf(parts) | n.AnyOf(parts):
            join, start = (np.minimum, TRUE) if isinstance(condition, n.AllOf) else (np.maximum, FALSE)
            found = np.full(len(table), start, np.int8)
            for part in parts:
                join(found, _truths(part, table, known), out=found)
            return found
        case n.Requires(premise, consequence):
            return _truths(n.AnyOf((n.Not(premise), consequence)), table, known)
        case n.Iff(one, other):
            first, second = _truths(one, table, known), _truths(other, table, known)
            return _decided(first == second, (first == UNDECIDED) | (second == UNDECIDED))


def _decided(true: Bools, undecided: Bools) -> Truths:
    return np.where(undecided, np.int8(UNDECIDED), true * np.int8(TRUE))


def _gap(difference: n.Sum, table: Table, known: Known) -> Floats:
    """Summed in whole numbers where the weights are too long for floats."""
    if _weight(difference) < EXACT or decimals(difference, table.schema) != 0:
        return _rounded(difference, table, known)
    constant, weights = linear(difference)
    total, undecided = np.full(len(table), int(constant), object), np.zeros(len(table), bool)
    for term, weight in weights.items():
        own = _rounded(term, table, known)
        total += int(weight) * _whole(np.nan_to_num(own))
        undecided |= np.isnan(own)
    return np.where(undecided, np.nan, np.clip(total, -EXACT, EXACT).astype(float))


def _weight(term: n.Term) -> float:
    if isinstance(term, n.Sum):
        return sum(abs(float(weight)) * _weight(part) for weight, part in term.terms)
    return abs(float(term.value)) if isinstance(term, n.Number) else 1.0


def _agreeing(rule: n.Fixes, table: Table) -> Truths:
    """A cell that its column cannot hold has no vote."""
    column, unfit = table.schema.column(rule.column), unknown((rule.column,), table)
    if column.numeric and not column.blanks:
        unfit |= blank(column.name, table)
    voters, agrees = table[~unfit] if unfit.any() else table, np.zeros(len(table), bool)
    groups, choices = first_alike(rule.keys, voters), first_alike((*rule.keys, column.name), voters)
    scores = np.bincount(choices)[choices] * len(voters) - choices  # A tie goes to the earliest.
    best = np.zeros(len(voters), np.int64)
    np.maximum.at(best, groups, scores)
    agrees[~unfit] = scores == best[groups]
    return _decided(agrees, unfit | lacking(rule.keys, table))


def _called(call: n.Call, table: Table) -> Truths:
    """The function runs once for each distinct row of its arguments."""
    function, first = function_of(call), first_alike(call.columns, table, as_written=True)
    filled = ~lacking(call.columns, table)
    rows = np.flatnonzero(filled & (first == np.arange(len(table))))
    arguments = [texts[codes][rows] for texts, codes in (written(name, table) for name in call.columns)]
    true = np.zeros(len(table), bool)
    try:
        true[rows] = [bool(answer) for answer in map(function, *arguments)]
    except Exception as error:
        raise SatisfitError(f"a plugin's function {call.name}(...) failed: {cause_of(error)}") from error
    return _decided(true[first], ~filled)


def _distinct(columns: tuple[str, ...], table: Table) -> Truths:
    shared: dict[str, int] = {}
    labels = np.empty((len(table), len(columns)), np.int32)
    for place, column in enumerate(columns):
        (levels, codes), alone = labels_of(column, table), -1 - place
        by_code = [shared.setdefault(level, len(shared)) if level else alone for level in levels]
        labels[:, place] = np.array(by_code)[codes]
    clash = (np.diff(np.sort(labels, axis=1), axis=1) == 0).any(axis=1)
    return _decided(~clash, unknown(columns, table) & ~clash)


def _codes_in(listed: ListedColumn, key: str | n.DatePart, table: Table) -> Ints:
    """Each row's cell as a code of the listed column, or `ABSENT`."""
    if isinstance(key, n.DatePart):
        return listed.find_numbers(values(key, table))
    if table.schema.column(key).numeric:
        return listed.find_numbers(table.cells(key))
    if table.schema.column(key).discrete:
        return listed.find_levels(table.schema.column(key).levels)[table.cells(key)]
    labels, codes = labels_of(key, table)
    return codes_of(labels, listed.distinct)[codes]


def _find(keys: Sequence[str | n.DatePart], index: Index, table: Table) -> Ints:
    """For each row of `table`, the listed row that starts with its `keys`, or `ABSENT`."""
    pairs = zip(index.columns, keys, strict=False)
    return index.find([_codes_in(listed, key, table) for listed, key in pairs], len(table))


def determined_codes(dependency: n.Determines, table: Table) -> Ints:
    """The code that its discrete column must have in each row: `MISSING` if any will do, and -2 if none."""
    target, levels = dependency.index.columns[-1], table.schema.column(dependency.column).levels
    codes = np.full(len(target.distinct) + 1, -2)
    codes[target.find_levels(levels)[:-1]] = np.arange(len(levels))
    by_row = np.append(codes[target.codes], MISSING)
    return by_row[_find(dependency.keys, dependency.index, table)]


def determined_numbers(dependency: n.Determines | n.Lookup, table: Table) -> Floats:
    """The number that it lists for each row: `BLANK` for a blank, and NaN if the keys are not listed."""
    target = dependency.index.columns[-1]
    return np.append(target.numbers[target.codes], np.nan)[_find(dependency.keys, dependency.index, table)]


def values(term: n.Term, table: Table) -> Floats:
    """Each row's number, NaN where a cell is blank or unknown.

    Arithmetic is rounded to the decimals that its operands have, so that 0.1 + 0.2 is 0.3.
    """
    return _rounded(term, table, _shared(term, table))


def _rounded(term: n.Term, table: Table, known: Known) -> Floats:
    places = rounding(term, table.schema) if isinstance(term, n.Arithmetic) else None
    numbers = _unrounded(term, table, known)
    return np.round(numbers, places) if places else numbers


def _unrounded(term: n.Term, table: Table, known: Known) -> Floats:
    match term:
        case n.Value(column):
            cells, levels = table.cells(column), table.schema.column(column).values
            numbers = cells if levels is None else np.array([*levels, np.nan])[cells]
            return np.where(numbers == BLANK, np.nan, numbers)
        case n.Number(value):
            return np.full(len(table), float(value))
        case n.Indicator(condition):
            found = _truths(condition, table, known)
            unsure = found == UNDECIDED
            if unsure.any():
                unsure &= unknown(n.columns_of(condition), table)
            return np.where(unsure, np.nan, found == TRUE)
        case n.DatePart(part, column, zone):
            return date_part(part, values(n.Value(column), table), table.schema.column(column).unit, zone)
        case n.Elapsed(unit, start, end):
            return elapsed(unit, *(values(n.DatePart("date", column), table) for column in (start, end)))
        case n.ClockMinutes(column):
            return clock_minutes(values(n.Value(column), table))
        case n.Lookup():
            numbers = determined_numbers(term, table)
            return np.where(numbers == BLANK, np.nan, numbers)
        case n.Sum(terms):
            return sum((float(w) * _unrounded(part, table, known) for w, part in terms), np.zeros(len(table)))
        case n.Product(left, right):
            return _unrounded(left, table, known) * _unrounded(right, table, known)
        case n.Remainder(left, right):
            places = rounding(term, table.schema)
            scale = 10.0 ** (places or 0)
            top, bottom = (_unrounded(side, table, known) * scale for side in (left, right))
            top, bottom = (top, bottom) if places is None else (np.round(top), np.round(bottom))
            with np.errstate(invalid="ignore"):
                return np.where(bottom == 0, top, top % bottom) / scale
