"""Conditions on typed rows, in the three-valued logic of SQL.

A comparison that reads a blank is undecided, and so is any test of an unknown cell. As with `CHECK`, a row
breaks a condition only if that is false. As with `WHERE`, it meets one only if that is true.
"""

import operator
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints
from satisfit.base.errors import SatisfitError
from satisfit.conditions import nodes as n
from satisfit.conditions.calendar import clock_minutes, date_part, elapsed
from satisfit.conditions.functions import function_of
from satisfit.conditions.lookups import ABSENT, Index, ListedColumn, codes_of, numbered
from satisfit.conditions.patterns import matches
from satisfit.data.schema import BLANK, Schema
from satisfit.data.table import MISSING, Table
from satisfit.plugin.registry import cause_of

Truths = NDArray[np.int8]
Known = dict[int, Truths]
"""The truths of the shared parts of a condition, by their `id`."""
FALSE, UNDECIDED, TRUE = 0, 1, 2
OPPOSITE: dict[str, n.Operator] = {"<": ">=", "<=": ">", "=": "!=", "!=": "=", ">=": "<", ">": "<="}
_EXACT = 2**53
_SPARE_DIGITS, _MOST_DIGITS = 2, 14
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
    known: Known = {}
    for part in n.shared_parts(condition):
        known[id(part)] = _truths(part, table, known)
    return _truths(condition, table, known)


def _truths(condition: n.Condition, table: Table, known: Known) -> Truths:
    if id(condition) in known:
        return known[id(condition)]
    schema = table.schema
    match condition:
        case n.Compare(left, sign, right, within):
            gap = _gap(left, right, table, known)
            if sign in _OPERATORS:
                return _decided(_OPERATORS[sign](gap, 0), np.isnan(gap))
            return _decided((np.abs(gap) <= float(within)) == (sign == "="), np.isnan(gap))
        case n.Truth(column):
            return _decided(table.cells(column) == 1, table.cells(column) == MISSING)
        case n.Among(column, levels):
            return _among(column, set(levels), table)
        case n.Blank(column) if schema.column(column).numeric:
            return _decided(table.cells(column) == BLANK, np.isnan(table.cells(column)))
        case n.Blank(column):
            spelt = () if schema.column(column).discrete else (schema.column(column).blank,)
            return _truths(n.Among(column, ("", *spelt)), table, known)
        case n.Distinct(columns):
            return _distinct(columns, table)
        case n.Listed(columns):
            return _decided(_find(columns, condition.index, table) >= 0, _unknown(columns, table))
        case n.Determines(keys, column):
            found, target = _find(keys, condition.index, table), condition.index.columns[-1]
            right = np.append(target.codes, ABSENT)[found] == _codes_in(target, column, table)
            return _decided(right, _unknown((column,), table) | (found < 0))
        case n.Matches(column, pattern):
            texts, codes = _written(column, table)
            return _decided(matches(pattern, texts)[codes], ~_filled((column,), table))
        case n.Call(_, columns):
            return _called(condition, _filled(columns, table), table)
        case n.Unique(columns):
            filled = _filled(columns, table)
            return _decided(_alike(columns, table) == np.arange(len(table)), ~filled)
        case n.Fixes(names, column):
            first, cells = _alike(names, table), _alike((column,), table)
            unknown = _unknown((column,), table)
            return _decided(cells == cells[first], ~_filled(names, table) | unknown | unknown[first])
        case n.Not(inner):
            return (TRUE - _truths(inner, table, known)).astype(np.int8)
        case n.AllOf(parts):
            return reduce(
                np.minimum, (_truths(p, table, known) for p in parts), np.full(len(table), TRUE, np.int8)
            )
        case n.AnyOf(parts):
            return reduce(
                np.maximum, (_truths(p, table, known) for p in parts), np.full(len(table), FALSE, np.int8)
            )
        case n.Requires(premise, consequence):
            return _truths(n.AnyOf((n.Not(premise), consequence)), table, known)
        case n.Iff(one, other):
            first, second = _truths(one, table, known), _truths(other, table, known)
            return _decided(first == second, (first == UNDECIDED) | (second == UNDECIDED))


def _decided(true: Bools, undecided: Bools) -> Truths:
    return np.where(undecided, np.int8(UNDECIDED), true * np.int8(TRUE))


def _gap(left: n.Term, right: n.Term, table: Table, known: Known) -> Floats:
    """`left - right`, summed in whole numbers where the weights are too long for floats."""
    difference = n.Sum(((1, left), (-1, right)))
    if _weight(difference) < _EXACT or decimals(difference, table.schema) != 0:
        return _rounded(difference, table, known)
    constant, weights = linear(difference)
    total, undecided = np.full(len(table), int(constant), object), np.zeros(len(table), bool)
    for term, weight in weights.items():
        own = _rounded(term, table, known)
        total += int(weight) * _whole(np.nan_to_num(own))
        undecided |= np.isnan(own)
    return np.where(undecided, np.nan, np.clip(total, -_EXACT, _EXACT).astype(float))


def _weight(term: n.Term) -> float:
    if isinstance(term, n.Sum):
        return sum(abs(float(weight)) * _weight(part) for weight, part in term.terms)
    return abs(float(term.value)) if isinstance(term, n.Number) else 1.0


def linear(term: n.Term) -> tuple[Fraction, dict[n.Term, Fraction]]:
    """Its constant, and the weight of each part that is neither a constant, a sum nor a multiple."""
    constant, weights = Fraction(0), dict[n.Term, Fraction]()
    stack = [(Fraction(1), term)]
    while stack:
        weight, part = stack.pop()
        match part:
            case n.Number(value):
                constant += weight * Fraction(str(value))
            case n.Sum(terms):
                stack += [(weight * Fraction(str(own)), inner) for own, inner in reversed(terms)]
            case n.Product(n.Number(value), inner) | n.Product(inner, n.Number(value)):
                stack.append((weight * Fraction(str(value)), inner))
            case _:
                weights[part] = weights.get(part, Fraction(0)) + weight
    return constant, weights


def operands(term: n.Term) -> tuple[str, ...]:
    """The columns in which a blank makes it blank."""
    match term:
        case n.Value() | n.DatePart() | n.Elapsed() | n.ClockMinutes():
            return n.columns_of(term)
        case n.Sum(terms):
            return tuple(name for _, part in terms for name in operands(part))
        case n.Product(left, right) | n.Remainder(left, right):
            return operands(left) + operands(right)
    return ()


def _labels(name: str, table: Table) -> tuple[NDArray[np.object_], NDArray[Any] | slice]:
    """The levels or texts of a column that is not numeric, and each row's place among them.

    An unknown cell is None.
    """
    column = table.schema.column(name)
    if column.discrete:
        return np.array([*column.levels, None], object), table.cells(name)
    if name in table.texts:
        return table.texts[name], slice(None)
    return np.array([None]), np.zeros(len(table), np.int8)


def _among(name: str, wanted: set[str], table: Table) -> Truths:
    labels, codes = _labels(name, table)
    listed = np.fromiter(map(wanted.__contains__, labels.tolist()), bool, len(labels))
    return _decided(listed, labels == None)[codes]  # noqa: E711


def _written(name: str, table: Table) -> tuple[NDArray[np.object_], NDArray[Any] | slice]:
    """The same of any column. A number is as its source had it, if that was kept, or as it is spelt."""
    column = table.schema.column(name)
    if name in table.texts:
        return table.texts[name], slice(None)
    if not column.numeric:
        return _labels(name, table)
    numbers, places = np.unique(table.cells(name), return_inverse=True)
    return np.array([None if np.isnan(own) else column.spell(own) for own in numbers], object), places


def _filled(columns: Sequence[str], table: Table) -> Bools:
    """The rows in which none of these cells is blank or unknown."""
    return truths(n.AnyOf(tuple(map(n.Blank, columns))), table) == FALSE


def _unknown(columns: Sequence[str], table: Table) -> Bools:
    found = np.zeros(len(table), bool)
    for column in columns:
        if table.schema.column(column).discrete:
            found |= table.cells(column) == MISSING
        else:
            found |= truths(n.Blank(column), table) == UNDECIDED
    return found


def _alike(columns: Sequence[str], table: Table, as_written: bool = False) -> Ints:
    """For each row, the first row that has the same cells in these columns.

    Unless they count `as_written`, 1 and 1.0 are the same, but numbers too long for floats stay apart.
    """
    first = np.zeros(len(table), np.int64)
    for name in columns:
        own = table.cells(name) if name in table.schema.places else None
        if name in table.texts and (as_written or own is None or (np.abs(own[own != BLANK]) >= _EXACT).any()):
            texts = table.texts[name].tolist()
            if len(set(texts)) == len(texts):
                return np.arange(len(table))
            cells = codes_of(texts, numbered(texts))
        else:
            cells = np.unique(first if own is None else own, return_inverse=True)[1]
        _, rows, places = np.unique(first * len(table) + cells, return_index=True, return_inverse=True)
        first = rows[places]
    return first


def _called(call: n.Call, filled: Bools, table: Table) -> Truths:
    """The function runs once for each distinct row of its arguments."""
    function, first = function_of(call), _alike(call.columns, table, as_written=True)
    rows = np.flatnonzero(filled & (first == np.arange(len(table))))
    arguments = [texts[codes][rows] for texts, codes in (_written(name, table) for name in call.columns)]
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
        (levels, codes), alone = _labels(column, table), -1 - place
        by_code = [shared.setdefault(level, len(shared)) if level else alone for level in levels]
        labels[:, place] = np.array(by_code)[codes]
    clash = (np.diff(np.sort(labels, axis=1), axis=1) == 0).any(axis=1)
    return _decided(~clash, _unknown(columns, table) & ~clash)


def _codes_in(listed: ListedColumn, key: str | n.DatePart, table: Table) -> Ints:
    """Each row's cell as a code of the listed column, or `ABSENT`."""
    if isinstance(key, n.DatePart):
        return listed.find_numbers(values(key, table))
    if table.schema.column(key).numeric:
        return listed.find_numbers(table.cells(key))
    if table.schema.column(key).discrete:
        return listed.find_levels(table.schema.column(key).levels)[table.cells(key)]
    labels, codes = _labels(key, table)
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
    known: Known = {}
    for part in n.shared_parts(term):
        known[id(part)] = _truths(part, table, known)
    return _rounded(term, table, known)


def _rounded(term: n.Term, table: Table, known: Known) -> Floats:
    places = rounding(term, table.schema) if isinstance(term, n.Sum | n.Product | n.Remainder) else None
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
            unknown = found == UNDECIDED
            if unknown.any():
                unknown &= _unknown(n.columns_of(condition), table)
            return np.where(unknown, np.nan, found == TRUE)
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


def rounding(term: n.Term, schema: Schema) -> int | None:
    """The digits that its arithmetic is rounded to, or None for all.

    They are two more than `decimals`, so that a row with finer numbers than any before is judged by them.
    """
    places = decimals(term, schema)
    if places is None or places + _SPARE_DIGITS > _MOST_DIGITS:
        return None
    return places and places + _SPARE_DIGITS


def unit_of(term: n.Term, schema: Schema) -> str:
    """The unit of a date, a timestamp or a time of day. A difference of two has none."""
    match term:
        case n.Value(column):
            return schema.column(column).unit
        case n.Number(_, unit):
            return unit
        case n.DatePart("date", _):
            return "day"
        case n.Sum(terms):
            dated = [(weight, unit) for weight, part in terms if (unit := unit_of(part, schema))]
            if sum(weight for weight, _ in dated) == 1 and len({unit for _, unit in dated}) == 1:
                return dated[0][1]
    return ""


def decimals(term: n.Term, schema: Schema) -> int | None:
    """The digits that its values can have after the point; None if there is no limit."""
    match term:
        case n.Value(column) | n.ClockMinutes(column):
            return schema.column(column).precision
        case n.Number(value):
            return _digits(value)
        case n.Indicator() | n.DatePart() | n.Elapsed():
            return 0
        case n.Lookup():
            return term.index.columns[-1].decimals
        case n.Sum(terms):
            own = [(decimals(part, schema), weight) for weight, part in terms]
            places = [None if count is None else count + _digits(weight) for count, weight in own]
        case n.Product(left, right) | n.Remainder(left, right):
            places = [decimals(left, schema), decimals(right, schema)]
    known = [count for count in places if count is not None]
    if len(known) < len(places):
        return None
    return sum(known) if isinstance(term, n.Product) else max(known, default=0)


def _digits(value: n.Exact) -> int:
    return 0 if isinstance(value, int) else len(f"{Decimal(str(value)):f}".partition(".")[2].rstrip("0"))
