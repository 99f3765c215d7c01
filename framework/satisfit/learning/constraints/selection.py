"""Dropping the offers that others imply: `engines.growing`'s selection, against shuffled rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from satisfit.conditions import Compare, Constraint, Determines, Value, columns_of, to_text
from satisfit.conditions.constraint import Standing
from satisfit.engines.growing.scoring import Rule, Score, joined, likelihood, without
from satisfit.engines.growing.selection import admit, prune
from satisfit.learning.constraints.null_model import ShuffledModel
from satisfit.learning.constraints.offers import Offer

_NATS_PER_LETTER, _LETTERS = 0.1, 200
"""A constraint's first letters are charged for, so that of two alike the plainer is stated."""
_MARGIN = 1.0
"""In nats. Each offer has already beaten chance by the policy's margin, and now pays for its text too."""
_COMPARABLE = 4
"""A budget of work: an offer is not tried in the place of one that says so many times as much."""


def select(offers: Sequence[Offer], required: Rule, null: ShuffledModel) -> None:
    """Laws are chosen first, since a window or a tendency that implied one would fail no row.

    Offers come in by what each says alone, as that is the plainest way to state a fact. One that adds
    nothing still takes the place of a longer one that says the same. Those on one column, and those that no
    shuffle breaks, take part only to imply others.
    """
    score = Score(null.shuffler.rows, null, _MARGIN)

    def gain(each: Constraint) -> float:
        saved = likelihood(score.total - each.exceptions, (each.evidence or 0) / score.total)
        return saved - score.naming(each.exceptions) - each.length

    def may_replace(each: Constraint, other: Constraint) -> bool:
        related = not set(columns_of(each.condition)).isdisjoint(columns_of(other.condition))
        return related and each.length + _MARGIN < other.length and 0 < gain(other) < _COMPARABLE * gain(each)

    lone = [offer.constraint for offer in offers if len(offer.columns) == 1]
    rule: Rule = [*required, *(each for each in lone if each.standing != "tendency")]
    for standing in get_args(Standing):
        own = [offer for offer in offers if len(offer.columns) > 1 and offer.constraint.standing == standing]
        rule = given = joined(rule, [offer.constraint for offer in own if not offer.shuffled])
        new = [_charged(offer, score.total) for offer in own if offer.shuffled]
        new.sort(key=lambda each: (_is_table(each), -gain(each)))
        for each in new:
            rule = joined(rule, *admit(score, rule, [(each,)]))
        rule = prune(score, rule, without(rule, given))
        for each in without(new, rule):
            for longer in (other for other in without(rule, given) if may_replace(each, other)):
                if not score.pays(longer, changed := [*without(rule, [longer]), each]):
                    rule = [*changed[:-1], replace(each, evidence=longer.evidence)]
                    break
    kept = {each.condition: each for each in rule}
    binding = [each for each in rule if each.standing != "tendency"]
    for offer in offers:
        if _is_inherited(offer, binding, null) if len(offer.columns) == 1 else offer.condition not in kept:
            offer.drop("it adds too little to the others")
        elif offer.shuffled:
            offer.chance_beside_others = (kept[offer.condition].evidence or 0) / score.total


def _is_table(constraint: Constraint) -> bool:
    """A table on several keys comes last. It holds any formula on them, but is silent on new keys."""
    return isinstance(constraint.condition, Determines) and len(constraint.condition.keys) > 1


def _charged(offer: Offer, rows: float) -> Constraint:
    """With its text in its length, and with its counts among that many rows."""
    own, letters = offer.constraint, min(len(to_text(offer.condition, brief=True)), _LETTERS)
    length, exceptions = own.length + _NATS_PER_LETTER * letters, min(own.exceptions, rows)
    return replace(own, length=length, evidence=offer.chance * rows, exceptions=exceptions)


def _is_inherited(offer: Offer, rule: Rule, null: ShuffledModel) -> bool:
    """Whether it is a step that a computed column has from its inputs."""
    test = offer.condition
    if not isinstance(test, Compare) or test.operator != "=":
        return False
    rest = without(rule, [offer.constraint])
    for other in rest:
        match other.condition:
            case Compare(Value(column), "=", formula) if column == offer.columns[0] and columns_of(formula):
                return not null.breaks_on_moving(columns_of(formula), [offer.constraint], rest)[0]
    return False
