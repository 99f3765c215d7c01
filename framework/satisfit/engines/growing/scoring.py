"""What constraints are worth: the nats by which they shorten the description of the rule and the rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from satisfit.conditions import Condition, Constraint
from satisfit.data.table import Table
from satisfit.engines.growing.pools import Pool
from satisfit.rules.policy import Policy

Rule = Sequence[Constraint]
Offer = tuple[Constraint, ...]
"""Constraints that come in together."""

_NEARLY_ALL = 0.98
"""Draws cannot tell larger cuts apart, so those are ranked by their length and exceptions alone."""
_FITTED_PRICE, _FITTED_SHARE, _FITTED_JUNK = 2.0, 0.3, 1.5
"""For fitted weights: the nats that a rejected row costs, the share of their length that counts in a
revision, and the factor on the allowance for junk.

They are best cut a little inside the rows, and overfit by far less than it takes to write them. The bans and
quotas that they imply come in first, and may have used up the usual allowance.
"""


class NullModel(Protocol):
    """What the rows would look like if a given rule were all that there is to know of them."""

    @property
    def free(self) -> Pool | None:
        """Draws under no rule."""

    def prepare(self, rule: Rule, block: Rule = ()) -> bool:
        """Get ready for questions on `rule`, with any part of `block` beside it; or say that it cannot."""

    def breaks(self, new: Rule, rule: Rule) -> tuple[int, float]:
        """How many draws that obey `rule` break `new`, and of how many. (0, 0) if too few are left to say."""


class Score:
    """The rows against a null model.

    With `most_junk`, the rows that a rule rejects are junk, and at most that share. Without, they are valid
    exceptions, which only have to be named.
    """

    def __init__(self, rows: Table, null: NullModel, margin: float, most_junk: float | None = None) -> None:
        self.rows, self.total, self.null, self.margin = Pool(rows), rows.total, null, margin
        self._most_junk = most_junk
        self.fitted: set[str] = set()
        """The kinds of constraint whose weights are estimates."""

    def rejected(self, rule: Iterable[Constraint]) -> float:
        return self.rows.weight(self.rows.breaking(rule))

    def naming(self, exceptions: float) -> float:
        return Policy().exceptions_length(exceptions, self.total)

    def _most_rejected(self, fitted: bool) -> float:
        return (1 if self._most_junk is None else self._most_junk) * self.total * _FITTED_JUNK**fitted

    def profit(self, new: Rule, rule: Rule, margin: float) -> float:
        """The log-likelihood that `new` adds to the rule, less its length and its exceptions'.

        It is minus infinity unless the draws show a profit of `margin` beyond their own noise.
        """
        breaks, draws = self.null.breaks(new, rule)
        if not breaks:
            return -math.inf
        kept, cost = self.rows.left_by(rule), length(new)
        rejected = self.rows.weight(self.rows.everything ^ kept)
        broken, inside = self.rows.weight(kept & self.rows.breaking(new)), self.total - rejected
        if broken:
            fitted, own_junk = new[0].kind in self.fitted, self._most_rejected(False) / self.total / 2
            allowed = min(own_junk * len(new), Policy.most_leak * breaks / draws) * inside
            if broken > min(allowed, self._most_rejected(fitted) - rejected):
                return -math.inf
            cost += self.naming(rejected + broken) - self.naming(rejected)
            if self._most_junk and not fitted and (free := self.null.free):
                # Junk comes from anywhere, so such a row loses all that the rule had gained for it.
                cost -= broken * math.log(free.share(rule))
        if surprise(0, inside - broken, breaks, draws) <= cost + margin:
            return -math.inf
        return likelihood(inside - broken, breaks / draws) - cost

    def pays(self, constraint: Constraint, others: Rule) -> bool:
        """Whether it should stay. It needs no margin, or noise would take it out and let it in by turns."""
        if constraint.kind not in self.fitted:
            return self.profit([constraint], others, 0) > 0
        breaks, draws = self.null.breaks([constraint], others)
        broken = self.rows.weight(self.rows.left_by(others) & self.rows.breaking([constraint]))
        return -self.total * math.log1p(-breaks / (draws + 1)) - _FITTED_PRICE * broken > constraint.length

    def measured(self, constraint: Constraint, others: Rule) -> Constraint:
        """With its evidence: how many of the rows would break it, if they were like the others' draws."""
        breaks, draws = self.null.breaks([constraint], others)
        return replace(constraint, evidence=self.total * breaks / max(1, draws))

    def saving(self, before: Rule, after: Rule, *, fitted: bool = False) -> float:
        """The nats by which `after` describes itself and the rows more briefly than `before` does.

        The ratio of their sizes is that of the shares which their intersection has in each.
        """
        shares, (price, charged) = [], (_FITTED_PRICE, _FITTED_SHARE) if fitted else (math.inf, 1.0)
        for own, other in ((before, after), (after, before)):
            if not self.null.prepare(own):
                return -math.inf
            breaks, draws = self.null.breaks(without(other, own), own)
            shares.append(1 - breaks / (draws + 1))
        rejected = self.rejected(before), self.rejected(after)
        if rejected[1] > max(rejected[0], self._most_rejected(fitted)):
            return -math.inf
        then, now = (min(self.naming(rows), price * rows) if rows else 0.0 for rows in rejected)
        smaller = (self.total - max(rejected)) * math.log(shares[1] / shares[0])
        return smaller + then - now + charged * (length(before) - length(after))


def likelihood(rows: float, cut: float) -> float:
    """The nats that so many rows gain when that share of the draws is ruled out."""
    return -rows * math.log1p(-min(cut, _NEARLY_ALL))


def surprise(exceptions: float, rows: float, breaks: float, draws: float) -> float:
    """The log likelihood ratio (half the G statistic) for: the draws break it more often than the rows."""
    if exceptions * draws >= breaks * rows:
        return 0.0

    def entropy(some: float, of: float) -> float:
        return sum(part * math.log(of / part) for part in (some, of - some) if part > 0)

    return entropy(exceptions + breaks, rows + draws) - entropy(exceptions, rows) - entropy(breaks, draws)


def length(constraints: Iterable[Constraint]) -> float:
    return sum(constraint.length for constraint in constraints)


def conditions(constraints: Iterable[Constraint]) -> frozenset[Condition]:
    return frozenset(constraint.condition for constraint in constraints)


def without(rule: Rule, others: Rule) -> list[Constraint]:
    gone = conditions(others)
    return [constraint for constraint in rule if constraint.condition not in gone]


def joined(rule: Rule, *offers: Rule) -> list[Constraint]:
    """Each condition once, in its first place and as it was last given."""
    return list({each.condition: each for part in (rule, *offers) for each in part}.values())
