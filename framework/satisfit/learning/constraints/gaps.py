"""Constraints among the discrete columns that are too faint to stand out against independent ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from satisfit.conditions import Constraint, holds
from satisfit.data.split import narrowed, split
from satisfit.data.table import Table
from satisfit.engines.growing import grow
from satisfit.engines.growing.holdout import constants, evidence_needed
from satisfit.learning.constraints.offers import Offer
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Proposer

_FEWEST_ROWS = 50
"""Among fewer, a flag that is set in one row of twenty would look constant too often."""
_HELD_OUT = 0.2
_SEARCHED_ROWS, _ROUNDS, _REDRAWS, _MOST_LEVELS = 8000, 2, 8, 64
"""Budgets of work. Wider columns are left to the proposers of sets and tables."""
_MANY_FLAGS = 8
"""Fitting a budget takes seconds. It is tried on tables of options, and not on those of measurements."""
_ROWS_PER_CONSTRAINT = 150
"""One that holds by chance rejects about one new row in as many as were seen."""


def constant_flags(rows: Table) -> list[Offer]:
    """No sample tells a flag that never changes from one whose change is yet to come, so they are windows."""
    flags = [column.name for column in rows.schema.discrete if column.kind == "boolean" and not column.given]
    found = constants(narrowed(rows, flags)) if rows.total >= _FEWEST_ROWS else []
    windows = (replace(each, kind="constant", standing="window") for each in found)
    return [Offer(c, (c.evidence or 0) / rows.total, why="the flag has not changed yet") for c in windows]


def gaps(
    rule: Sequence[Constraint],
    shuffler: Shuffler,
    last: Table,
    proposers: Mapping[str, Proposer],
    policy: Policy,
) -> list[Offer]:
    """What the proposers find against draws that obey `rule`, if it goes on holding in held-out rows."""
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
    least = evidence_needed(found, unseen)
    for offer in offers:
        if offer.chance * fit.total < least or not holds(offer.condition, unseen).all():
            offer.drop("unseen rows broke it, or others with about as much evidence")
        elif offer.chance * rows.total <= 2 * offer.constraint.length + policy.least_evidence:
            offer.drop("its evidence is too slight to tell it from a rare case")
        elif all(rows.schema.column(name).given for name in offer.columns):
            offer.drop("it reads no column that is modelled")
    if len(sound := [offer for offer in offers if not offer.dropped]) * _ROWS_PER_CONSTRAINT > rows.total:
        for offer in sound:
            offer.drop("there are so many like it that new rows would break some")
    return offers
