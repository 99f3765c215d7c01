"""Whether a rule owes its shortness to calling valid rows junk. A heuristic.

A uniform rule cannot draw a rare case at its rate, so it pays to forbid one. Junk would break all parts of
the rule, each as often as random rows do. Valid rows of a rare kind break just the part that forbids them.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from satisfit.base.arrays import Bools, Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.intervals import clopper_pearson
from satisfit.conditions import columns_of, holds
from satisfit.data.table import Table
from satisfit.distributions.distribution import Uniform

_DRAWS, _DRAWS_PER_LABEL = 2000, 30
_NOTICED = 0.005
"""A model should accept all but this share of a clean table, and every one of its labels."""
_SOLE = 0.9
"""If random rows mostly break this part alone, nothing could show its exceptions to be junk."""


def refuses_valid_rows(rule: Uniform, fitted: Table, every: Table, rng: Rng) -> bool:
    """Whether it forbids a label in `every` row, or a case on a column or two in the rows it `fitted`."""
    if rule.accepts(every).all():
        return False
    random = Table.from_bits(rule.schema, rule.space.draw(_DRAWS, rng))
    random = random[~rule.accepts(random)]
    for table, parts, least in ((every, _labels, 0.0), (fitted, _narrow_statements, _NOTICED * fitted.total)):
        refused = table[~rule.accepts(table)]
        if refused.total <= least or not len(random):
            continue
        for alone in parts(rule, Table.concatenate([refused, random]), rng):
            seen, chance = float(refused.weights @ alone[: len(refused)]), alone[len(refused) :].mean()
            unlike = clopper_pearson(seen, refused.total, 0.01)[0] > chance if seen > least else False
            if unlike or (seen >= refused.total and (chance > _SOLE or parts is _labels)):
                return True
    return False


def _labels(rule: Uniform, refused: Table, rng: Rng) -> Iterator[Bools]:
    """For each column with labels that the rule never draws, the rows that another label would mend."""
    columns = [column for column in rule.schema.discrete if column.width > 1]
    count = max([_DRAWS, *(_DRAWS_PER_LABEL * column.width for column in columns)])
    draws = rule.sampler()(count, rng) if columns else refused
    for column in columns:
        drawn = np.unique(draws.cells(column.name))
        if (undrawn := ~np.isin(refused.cells(column.name), drawn)).any():
            trial, mended = refused[undrawn], np.zeros(undrawn.sum(), bool)
            for code in rng.permutation(drawn)[:20]:
                trial.cells(column.name)[:] = code
                mended |= rule.accepts(trial)
            undrawn[undrawn] = mended
            yield undrawn


def _narrow_statements(rule: Uniform, refused: Table, rng: Rng) -> Iterator[Bools]:
    """For each statement on one column or two, the rows that break it and no other."""
    with suppress(SatisfitError):
        conditions = [each.condition for each in rule.statements()]
        broken = np.array([~holds(condition, refused) for condition in conditions])
        once = broken.sum(axis=0) == 1
        yield from (
            own & once for own, each in zip(broken, conditions, strict=True) if len(columns_of(each)) < 3
        )
