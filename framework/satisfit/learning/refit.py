"""Fitting the winner again on all the rows, and keeping the result if it is no worse. A heuristic."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from satisfit.base.errors import TooHardError
from satisfit.data.split import thinned
from satisfit.distributions.distribution import Uniform
from satisfit.learning.contest import Rows, coverage, run
from satisfit.learning.context import Context, Entrant
from satisfit.learning.plan import Plan
from satisfit.learning.tournament import description_cost

_RULE_WEIGHT = 0.25
"""A rule overfits by far less than its full length, most of which is precision that the rows confirm."""
_SMALL = 200_000
"""The cells of a table on which a second search from nothing is cheap."""
_LONE_ROWS = 2
"""So few rejected rows are likelier to be rare than to show that the table holds junk."""
_UNSEEN_ROWS, _MORE_NATS = 10, 150
"""To keep them, a rule may add a part where so many rows were due, and pass twice the length by so much."""
_INSISTENCE = 8
"""The further copies of a lone row that the fresh fit is given."""


def refit(winner: Entrant, plans: Sequence[Plan], rows: Rows, context: Context) -> Entrant:
    """No rows are left to hold out, so the measure is the description cost, with the refit let off noise.

    A density's refit always stands, since it alone keeps the constraints as all the rows have them.
    If plain uniform won on a small table, each of `plans` gets another try, at its full length.
    """
    table, fresh = rows.every, winner.stage == "uniform"
    if not context.pipeline.refit or not len(rows.choice) or (fresh and table.codes.size > _SMALL):
        return winner
    entrants = []
    for plan in plans:
        context.progress(f"{plan.name}: refitting on all rows")
        with suppress(TooHardError):
            entrants += run(plan, table, context, start=winner)
    if (direct := winner.stage == "direct") and len(entrants) == 1:
        return entrants[0]
    probe = thinned(table, 50_000)
    floor = coverage(winner.distribution, probe) - 0.03
    entrants = [entrant for entrant in entrants if coverage(entrant.distribution, probe) >= floor]
    weight = 1.0 if fresh else 0.0 if direct else _RULE_WEIGHT
    noise = 0.0 if fresh else 5 + 0.002 * table.total

    def cost(entrant: Entrant) -> float:
        same = (entrant.stage, entrant.label) == (winner.stage, winner.label)
        handicap = noise if entrant is winner else 0 if same else noise / 2
        return description_cost(entrant.distribution, table, weight) + handicap

    return min(entrants if direct and entrants else [*entrants, winner], key=cost)


def keeping_lone_rows(final: Entrant, rivals: Sequence[Plan], rows: Rows, context: Context) -> Entrant:
    """Rows are given as valid. A rule that calls one or two junk yields to a fresh fit that keeps them.

    That has to be hardly larger and not much longer, so a stray row is still set aside.
    """
    rule, table = final.distribution, rows.every
    if not context.pipeline.refit or not isinstance(rule, Uniform) or table.codes.size > _SMALL:
        return final
    if not 0 < table.weights @ (lone := ~rule.accepts(table)) <= _LONE_ROWS:
        return final
    keeping, insisting = [], replace(table, weights=table.weights * (1 + _INSISTENCE * lone))
    for plan in rivals:
        with suppress(TooHardError):
            for entrant in run(plan, insisting, context):
                other = entrant.distribution
                assert isinstance(other, Uniform)
                unseen = table.total * (1 - 2 ** min(0.0, rule.estimate.log2 - other.estimate.log2))
                short = other.description_length() <= 2 * rule.description_length() + _MORE_NATS
                keeping += [entrant] * (short and unseen <= _UNSEEN_ROWS and bool(other.accepts(table).all()))
    return min(keeping, key=lambda entrant: description_cost(entrant.distribution, table), default=final)
