"""The values of one column that rule out values of another, stated as whole sets."""

from collections.abc import Iterator

import numpy as np

from satisfit import Bools, Column, Constraint, Floats, Policy, log_choose
from satisfit.conditions import Among, Condition, Not, Requires, Truth

_FAINT = 0.2
"""A pair that occurs at under this share of its line's rate shows that the line fades, and has no edge."""
_LEAST_SHARE = 0.2
"""Of what chance would give a line, the share that its set must rule out. Any line lacks a few values."""
_MOST_SETS = 4
"""More are better read as one table."""


def exclusions(
    counts: Floats, first: Column, second: Column, choice: float, policy: Policy
) -> list[Constraint]:
    """`relationship in (Husband, Wife) requires status=Married`, from the rows that have each pair of values.

    Of the two ways round, that with fewer sets is taken. `choice` is the nats that name the two columns.
    """
    banned = _ruled_out(counts, policy) | _ruled_out(counts.T, policy).T
    if banned.sum() < 2:
        return []
    ways = (list(_stated(banned, first, second, choice)), list(_stated(banned.T, second, first, choice)))
    best = min(ways, key=lambda way: (len(way), sum(found.length for found in way)))
    return best if len(best) <= _MOST_SETS else []


def _ruled_out(counts: Floats, policy: Policy) -> Bools:
    """In each line, the cells that are empty though its other cells say that they should not be."""
    # A cell needs half the evidence that a constraint does, as its set vouches for it.
    totals, least = counts.sum(axis=0), policy.least_evidence / 2
    banned = counts <= 2 * policy.junk_rate * np.outer(counts.sum(axis=1), totals) / totals.sum()
    # A row or two in cells that are otherwise empty are a rare case. Junk is scattered.
    banned &= (counts == 0) | (np.count_nonzero(banned * counts, axis=1, keepdims=True) >= 3)
    rates = (~banned * counts).sum(axis=1) / np.maximum(~banned @ totals, 1)
    # A line that has a few values to itself is no likelier for that among the others.
    expected = np.outer(np.minimum(rates, 2 * counts.sum(axis=1) / totals.sum()), totals)
    banned &= expected >= least
    faint = ~banned & (expected >= least) & (counts < _FAINT * expected)
    doubtful = ~banned & (counts < 2) & (expected < least)
    ruled_out, unsure = ((cells * totals).sum(axis=1) / totals.sum() for cells in (banned, doubtful))
    evident = ruled_out * counts.sum(axis=1) >= 3 * policy.least_evidence
    whole = evident & (ruled_out >= _LEAST_SHARE) & (4 * unsure <= ruled_out)
    return banned & (whole & (10 * faint.sum(axis=1) <= banned.sum(axis=1)))[:, None]


def _stated(banned: Bools, cause: Column, effect: Column, choice: float) -> Iterator[Constraint]:
    """One constraint for each set of the effect's values that some of the cause's rule out."""
    lines = np.flatnonzero(banned.any(axis=1))
    patterns, places = np.unique(banned[lines], axis=0, return_inverse=True)
    for place, pattern in enumerate(patterns[: _MOST_SETS + 1]):
        causes = np.isin(np.arange(len(banned)), lines[places == place])
        length = sum(log_choose(len(own), int(own.sum())) for own in (causes, pattern))
        # The side with few values reads best as the premise.
        length += choice + 0.1 * (causes.sum() > pattern.sum())
        if effect.open or (effect.kind != "boolean" and 2 * pattern.sum() < len(pattern)):
            consequence: Condition = Not(_among(effect, pattern))
        else:
            consequence = _among(effect, ~pattern)
        yield Constraint(Requires(_among(cause, causes), consequence), length)


def _among(column: Column, chosen: Bools) -> Condition:
    if column.kind == "boolean":
        return Truth(column.name) if chosen[1] else Not(Truth(column.name))
    return Among(column.name, tuple(column.levels[code] for code in np.flatnonzero(chosen)))
