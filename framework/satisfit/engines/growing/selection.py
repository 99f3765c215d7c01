"""Choosing among offers: each is judged beside the others, so that nothing is stated twice or at length."""

import math
from collections.abc import Sequence
from dataclasses import replace

from satisfit.base.greedy import best_first
from satisfit.conditions import Constraint, columns_of
from satisfit.engines.growing.scoring import Offer, Rule, Score, conditions, joined, length, without
from satisfit.rules.proposers import Revision

_BLOCK_NATS = 1.5
"""Constraints are withheld together, and share their draws, until they leave about a fifth of those."""
_NEWER = 0.1
"""A later fit may seem worse by this share of its length, as the earlier one has overfitted the same rows."""
_MOST_RIVALS = 200
"""A budget of work: each rival has to be pruned."""


def admit(score: Score, rule: Rule, offers: Sequence[Offer]) -> list[Offer]:
    """The offers that pay, the most profitable first, for as long as the null model has draws left.

    One that no draw obeys, such as an equality, is credited with the least gain that this proves.
    """

    def profit(offer: Offer) -> float:
        return score.profit(offer, rule, score.margin)

    chosen = []
    for offer in best_first(offers if score.null.prepare(rule) else (), profit):
        chosen.append(tuple(score.measured(each, rule) for each in offer))
        rule = [*rule, *offer]
    return chosen


def revise(score: Score, rule: Rule, revisions: Sequence[Revision]) -> Rule:
    """The rule after each revision that shortens the description, in the order of offering."""
    for revision in revisions:
        if conditions(revision.old) <= conditions(rule):
            revised = joined(without(rule, revision.old), revision.new)
            least = -_NEWER * length(revision.new) if revision.fitted else score.margin
            if score.saving(rule, revised, fitted=revision.fitted) > least:
                rule = revised
    return rule


def prune(score: Score, rule: Rule, suspects: Rule, redraws: float = math.inf) -> Rule:
    """The rule without those `suspects` that do not pay given the rest, and with the others' evidence.

    Of constraints that imply each other, the one that says the least for its length is tried first. Once the
    null model has been asked for draws `redraws` times, a constraint keeps the evidence on which it came in.
    """
    blocks = _blocks(score, suspects)
    while blocks and (redraws := redraws - 1) >= 0:
        block = blocks.pop(0)
        others = without(rule, block)
        if score.null.prepare(others, block):
            staying = block
            while len(paying := _paying(score, others, staying)) < len(staying):
                staying = paying
            rule = joined(without(rule, without(block, paying)), paying)
        elif len(block) > 1:
            blocks[:0] = [block[: len(block) // 2], block[len(block) // 2 :]]
    return rule


def _paying(score: Score, others: Rule, block: list[Constraint]) -> list[Constraint]:
    staying: list[Constraint] = []
    for place, constraint in enumerate(block):
        rest = [*others, *staying, *block[place + 1 :]]
        if score.pays(constraint, rest):
            staying.append(score.measured(constraint, rest))
    return staying


def _blocks(score: Score, suspects: Rule) -> list[list[Constraint]]:
    def merit(constraint: Constraint) -> float:
        free, cost = score.null.free, 1 + constraint.length + score.naming(score.rejected([constraint]))
        return -math.log(free.share([constraint])) / cost if free else 0

    blocks: list[list[Constraint]] = []
    nats = math.inf
    for constraint in sorted(suspects, key=merit) if len(suspects) > 1 else suspects:
        own = -math.log(max(1e-9, 1 - (constraint.evidence or 0) / score.total))
        if nats + own > _BLOCK_NATS:
            blocks.append([])
            nats = 0
        blocks[-1].append(constraint)
        nats += own
    return blocks


def covered(score: Score, rule: Rule, offers: Sequence[Rule]) -> list[list[Constraint]]:
    """For each offer, the constraints that it may make needless: those that it makes half as often broken."""
    free = score.null.free
    if free is None or not rule:
        return [[] for _ in offers]
    reading: dict[str, list[int]] = {}
    for place, constraint in enumerate(rule):
        for column in columns_of(constraint.condition):
            reading.setdefault(column, []).append(place)
    breaking = [free.breaking([constraint]) for constraint in rule]
    found = []
    for offer in offers:
        inside = free.obeying(offer)
        near = {at for c in offer for column in columns_of(c.condition) for at in reading.get(column, ())}
        half = inside.bit_count() / max(1, 2 * len(free))
        rarer = [at for at in near if (breaking[at] & inside).bit_count() <= half * breaking[at].bit_count()]
        found.append(without([rule[at] for at in sorted(rarer)], offer))
    return found


def displace(score: Score, rule: Rule, offers: Sequence[Offer], redraws: float) -> Rule:
    """Let offers that add little or nothing to the rule replace constraints that take longer to say it."""
    rows, stated = score.rows, conditions(rule)
    true = [o for o in offers if not rows.left_by(rule) & rows.breaking(o) and not stated & conditions(o)]
    rivals = []
    for offer, old in zip(true, covered(score, rule, true), strict=True):
        freed = rows.weight(rows.obeying(offer) & rows.breaking(old))
        if old and (hope := length(old) + score.naming(freed) - length(offer)) > score.margin:
            rivals.append((hope, offer, old))
    rivals = sorted(rivals, key=lambda rival: -rival[0])[:_MOST_RIVALS]
    new, old = joined([], *(rival[1] for rival in rivals)), joined([], *(rival[2] for rival in rivals))
    trial = prune(score, [*rule, *new], [replace(c, evidence=None) for c in joined(old, new)], redraws)
    return trial if conditions(trial) != stated and score.saving(rule, trial) > score.margin else rule
