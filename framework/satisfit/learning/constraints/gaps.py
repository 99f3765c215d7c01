"""Constraints among the discrete columns that are too faint to stand out against independent ones."""

from collections.abc import Mapping, Sequence

from satisfit.conditions import Constraint, Not, Truth, holds
from satisfit.data.split import narrowed, split
from satisfit.data.table import Table
from satisfit.engines.growing import grow
from satisfit.learning.constraints.offers import Offer
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Proposer

_FEWEST_ROWS, _SEARCHED_ROWS, _HELD_OUT = 50, 8000, 0.2
_ROUNDS, _REDRAWS, _MOST_LEVELS = 2, 8, 64
_MANY_FLAGS = 8
"""Fitting a budget takes seconds. It is tried on tables of options, and not on those of measurements."""
_FIRM = 10
"""The evidence that a constraint needs beyond twice its length."""
_ROWS_PER_CONSTRAINT = 150
"""One that holds by chance rejects about one new row in as many as were seen."""


def constants(rows: Table) -> list[Offer]:
    """The flags that never change. No sample tells that from a change that is rare, or yet to come."""
    flags = [column.name for column in rows.schema.discrete if column.kind == "boolean" and not column.given]
    ones = {name: float(rows.weights @ (rows.cells(name) == 1)) for name in flags}
    rarer = {name: min(ones[name], float(rows.weights @ (rows.cells(name) != 1))) for name in flags}
    fixed = [name for name in flags if not rarer[name]]
    if rows.total < _FEWEST_ROWS or sum(0 < count <= 1 for count in rarer.values()) > len(fixed) / 2:
        return []
    chance = min(filter(None, rarer.values()), default=rows.total / 2) / rows.total
    tests = [Truth(name) if ones[name] else Not(Truth(name)) for name in fixed]
    found = (Constraint(test, kind="constant", standing="window") for test in tests)
    return [Offer(each, chance, why="the flag has not changed yet") for each in found]


def gaps(
    rule: Sequence[Constraint],
    shuffler: Shuffler,
    last: Table,
    proposers: Mapping[str, Proposer],
    policy: Policy,
) -> list[Offer]:
    """What the proposers find against draws that obey `rule`, if it goes on holding in held-out rows.

    A combination that is merely rare also leaves a gap. So each needs more evidence than any that broke.
    """
    rows, rng = shuffler.rows[shuffler.obeying(rule)], shuffler.rng
    names = [
        own.name for own in rows.schema.discrete if 1 < len(own.levels) <= _MOST_LEVELS and not own.private
    ]
    if len(names) < 2 or len(rows) < _ROWS_PER_CONSTRAINT:
        return []
    held, fit = split(rows, [max(_HELD_OUT * rows.total, rows.total - _SEARCHED_ROWS)], rng)
    found = grow(
        narrowed(fit, names).distinct(),
        proposers,
        lambda new, count: narrowed(shuffler.draw([*rule, *new], count, names), names),
        reference="density",
        rng=rng,
        keep_records=policy.keep_records,
        thorough=len(rows.schema.numeric) < 2
        or sum(own.width == 1 for own in rows.schema.discrete) >= _MANY_FLAGS,
        most_junk=0,
        rounds=_ROUNDS,
        redraws=_REDRAWS,
    )
    offers = [Offer(each, (each.evidence or 0) / fit.total) for each in found]
    unseen = Table.concatenate([held, last])
    false = max((offer.chance for offer in offers if not holds(offer.condition, unseen).all()), default=0)
    for offer in offers:
        if offer.chance <= 1.5 * false:
            offer.drop("unseen rows broke one with about as much evidence")
        elif offer.chance * rows.total <= 2 * offer.constraint.length + _FIRM:
            offer.drop("its evidence is too slight to tell it from a rare case")
        elif all(rows.schema.column(name).given for name in offer.columns):
            offer.drop("it reads no column that is modelled")
    if len(sound := [offer for offer in offers if not offer.dropped]) * _ROWS_PER_CONSTRAINT > rows.total:
        for offer in sound:
            offer.drop("there are so many like it that new rows would break some")
    return offers
