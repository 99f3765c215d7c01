"""Choosing, among the offers that the rows bear out, those that no others imply."""

import math
from collections.abc import Sequence
from functools import cache

from satisfit.conditions import Compare, Constraint, Determines, Iff, Value, columns_of, to_text
from satisfit.learning.constraints.offers import Offer, surprise
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.rules.policy import Policy

_NEARLY_ALL = 0.98
"""Those that rule out this share of the draws or more are ranked by length and exceptions alone."""
_RANKS = {"law": 0, "window": 1, "tendency": 2}


def select(
    offers: Sequence[Offer], required: Sequence[Constraint], shuffler: Shuffler, policy: Policy
) -> None:
    """Take offers on several columns in the order of their gain, then drop each that later ones made idle.

    One that adds nothing still takes the place of a longer one that says the same. A law is judged beside
    the laws alone, since a window or a tendency that implies it would fail no row.
    """
    total = shuffler.rows.total

    @cache
    def wordiness(offer: Offer) -> float:
        """Its length, and a little for each letter, so that of two alike the plainer is stated."""
        return offer.constraint.length + min(len(to_text(offer.condition, brief=True)), 200) / 10

    @cache
    def gain(offer: Offer) -> float:
        exceptions = min(offer.constraint.exceptions, total)
        saved = -(total - exceptions) * math.log1p(-min(offer.chance, _NEARLY_ALL))
        return saved - policy.exceptions_length(exceptions, total) - wordiness(offer)

    def adds(offer: Offer, others: Sequence[Offer]) -> bool:
        beside = (other for other in others if _rank(other) <= _rank(offer) and not _hides(other, offer))
        rule = [*required, *(other.constraint for other in beside)]
        if not offer.shuffled or not shuffler.ties(rule, offer.columns):
            return True
        breaks, trials = shuffler.breaks(offer.condition, rule)
        unexplained = ~shuffler.obeying([offer.constraint]) & shuffler.obeying(rule)
        exceptions = float(shuffler.rows.weights @ unexplained)
        return surprise(exceptions, total, breaks, trials) > offer.constraint.length + policy.margin

    def may_replace(offer: Offer, other: Offer) -> bool:
        related = _rank(offer) == _rank(other) and not set(offer.columns).isdisjoint(other.columns)
        return related and wordiness(offer) < wordiness(other) - 1 and 0 < gain(other) < 4 * gain(offer)

    def best_first(offer: Offer) -> tuple[int, bool, float]:
        """A table on several keys comes last. It holds any formula on them, but is silent on unseen keys."""
        return _rank(offer), isinstance(offer.condition, Determines) and len(offer.columns) > 2, -gain(offer)

    lone = [offer for offer in offers if len(offer.columns) == 1]
    kept = [offer for offer in lone if offer.constraint.standing != "tendency"]
    joint = sorted((offer for offer in offers if len(offer.columns) > 1), key=best_first)
    for candidate in joint:
        if adds(candidate, kept):
            kept.append(candidate)
            continue
        for longer in (other for other in kept if len(other.columns) > 1 and may_replace(candidate, other)):
            if not adds(longer, changed := [candidate if other is longer else other for other in kept]):
                kept = changed
                break
    for candidate in kept[-2::-1]:
        others = [other for other in kept if other is not candidate]
        kept = kept if adds(candidate, others) else others
    rule = [*required, *(offer.constraint for offer in kept if offer.constraint.standing != "tendency")]
    for offer in offers:
        if _is_inherited(offer, rule, shuffler) if offer in lone else offer not in kept:
            offer.drop("it adds too little to the others")


def _rank(offer: Offer) -> int:
    return _RANKS[offer.constraint.standing]


def _hides(offer: Offer, other: Offer) -> bool:
    """Whether it may leave the other, an equality, so little room that no shuffle breaks that."""
    equality = other.equality
    if equality is None or offer.equality or isinstance(offer.condition, Determines | Iff):
        return False
    return len(set(offer.columns).intersection(columns_of(equality))) > 1


def _is_inherited(offer: Offer, rule: Sequence[Constraint], shuffler: Shuffler) -> bool:
    """Whether it is a step that a computed column has from its inputs."""
    test = offer.condition
    if not isinstance(test, Compare) or test.operator != "=":
        return False
    rest = [other for other in rule if other is not offer.constraint]
    for other in rest:
        match other.condition:
            case Compare(Value(column), "=", formula) if column == offer.columns[0] and columns_of(formula):
                return not shuffler.breaks(test, rest, columns_of(formula))[0]
    return False
