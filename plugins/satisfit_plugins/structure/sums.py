"""Sums that never change: exactly k of a set, the lines of a magic square, two sums that are equal."""

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np

from satisfit import BLANK, Constraint, Contrast, Floats, Ints, Policy, Revision, Schema, Table
from satisfit.conditions import Compare, Number, Sum, holds
from satisfit_plugins.structure import nullspace
from satisfit_plugins.structure.addends import Addend, all_different, by_level, total
from satisfit_plugins.structure.rows import budget, sample

_ROWS, _MOST_ADDENDS = 4000, 1000
_WORK = 2_000_000
"""Of the squares of the families' sizes."""


def propose(contrast: Contrast) -> Iterator[Constraint | Revision]:
    """Independent equalities among the Booleans and ordered columns, or among the places of one value.

    Where together they leave too few draws to be judged one by one, they are also offered as one.
    """
    passing = {found: holds(found.condition, contrast.draws) for found in contrast.once(_search)}
    new = tuple(found for found, passed in passing.items() if not passed.all())
    yield from passing
    if len(new) > 1 and np.all(list(passing.values()), axis=0).mean() < 0.01:
        yield Revision(new)


def _search(contrast: Contrast) -> Iterator[Constraint]:
    schema, work = contrast.schema, 0
    numbers = [Addend(at) for at, own in enumerate(schema.discrete) if BLANK not in (own.values or [BLANK])]
    rows = sample(contrast.rows, _ROWS, contrast.rng)
    if len(rows) < 2:
        return
    rows = replace(rows, codes=np.asfortranarray(rows.codes))
    for family in (numbers, *by_level(schema)):
        wide = len(family) > _MOST_ADDENDS
        family = [addend for addend in family[:_MOST_ADDENDS] if np.ptp(_cells(addend, rows))]
        work += (len(family) ** 2 + 2000) * (len(family) > 1)
        spent = work > budget(_WORK, contrast)
        if (wide or (spent and len(family) > 1)) and not contrast.quick:
            contrast.skipped("constant sums: some of the columns")
        if len(family) < 2 or spent:
            continue
        if family[0].code is not None and _is_permutation(family, rows, contrast.policy):
            continue
        cells = np.array([_cells(addend, rows) for addend in family]).T
        # Valid rows lie far out too, so more are left out than could be junk.
        basis = nullspace.constant_directions(cells, int(contrast.policy.most_exceptions(2 * len(cells))))
        if not len(basis):
            continue
        for weights in nullspace.short_basis(basis, contrast.rng):
            places, used = np.flatnonzero(weights), weights[weights != 0]
            addends, own = [family[at] for at in places], cells[:, places]
            length = nullspace.length(weights) + math.log(np.ptp(own, axis=0) @ abs(used) + 1)
            level = _level(own, used, length, contrast)
            if level is not None and not _said_better(addends, rows, contrast.policy):
                yield Constraint(_equality(addends, used, level, schema), length)


def _cells(addend: Addend, rows: Table) -> Floats:
    codes = rows.codes[:, addend.place]
    if addend.code is None:
        return np.array(rows.schema.discrete[addend.place].values)[codes]
    return (codes == addend.code).astype(np.float64)


def _level(cells: Floats, weights: Ints, length: float, contrast: Contrast) -> float | None:
    """The sum's one value, unless rows break it or shuffled columns would keep it nearly as well."""
    sums, count, policy = cells @ weights, len(cells), contrast.policy
    level = round(float(np.median(sums)), 9)
    broken = int((abs(sums - level) > 1e-7).sum())
    by_chance = int((abs(contrast.rng.permuted(cells, axis=0) @ weights - level) > 1e-7).sum())
    gain = -count * math.log1p(-by_chance / (count + 1)) - policy.exceptions_length(broken, count)
    pays = gain > 1.5 * length + 2 * policy.margin
    return level if pays and policy.nearly_holds(broken, count, by_chance) else None


def _said_better(addends: list[Addend], rows: Table, policy: Policy) -> bool:
    """Whether it is a matter of two two-valued things, or follows from its columns being a permutation."""
    columns = [rows.schema.discrete[addend.place] for addend in addends]
    counted = addends[0].code is not None
    if len(addends) < 2 or (len(addends) == 2 and (counted or all(len(c.levels) == 2 for c in columns))):
        return True
    return _is_permutation(addends, rows, policy)


def _is_permutation(addends: list[Addend], rows: Table, policy: Policy) -> bool:
    """A column that was never seen with the value has no addend, so a few may be missing."""
    values = {level for addend in addends for level in rows.schema.discrete[addend.place].levels}
    return len(addends) <= len(values) <= 1.1 * len(addends) and all_different(addends, rows, policy)


def _equality(addends: list[Addend], weights: Ints, level: float, schema: Schema) -> Compare:
    terms = list(zip(weights.tolist(), addends, strict=True))
    left, right = (total([(sign * w, own) for w, own in terms if sign * w > 0], schema) for sign in (1, -1))
    constant = int(level) if level.is_integer() else Decimal(repr(level))
    if not right.terms:
        return Compare(left, "=", Number(constant))
    rest = ((1 if constant > 0 else -1, Number(max(constant, -constant))),) if constant else ()
    return Compare(left, "=", Sum(right.terms + rest))
