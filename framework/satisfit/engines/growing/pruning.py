"""Judging each constraint with the others fixed, so that nothing is stated twice or at needless length."""

import math
from collections.abc import Sequence
from dataclasses import replace

from satisfit.conditions import Condition, Constraint, columns_of
from satisfit.engines.growing.admission import Offer
from satisfit.engines.growing.ledger import FEWEST_DRAWS, Ledger, Pool, length

_BLOCK_NATS = 1.5
"""Constraints are withheld together, and share their draws, until they cut about this much."""
_THINNEST = 12
_STRONG_DRAWS = 2000
_STRONG = 0.2
_MOST_RIVALS = 200


def prune(ledger: Ledger, rule: list[Constraint], suspects: Sequence[Constraint]) -> list[Constraint]:
    """The rule without those `suspects` that do not pay given the rest, and with the others' evidence.

    Of constraints that imply each other, the one that says the least for its length is tried first. Past a
    budget of draws, a constraint stays with the evidence on which it came in.
    """
    kept = {c.condition: c for c in rule}
    blocks = _blocks(ledger, _by_merit(ledger, [c for c in suspects if c.condition not in ledger.undrawable]))
    for _ in range(ledger.most_redraws):
        if not blocks:
            break
        block = blocks.pop(0)
        withheld = {c.condition for c in block}
        others = [c for c in kept.values() if c.condition not in withheld]
        pool = _pool(ledger, others, block)
        usable = pool is not None and len(pool) >= FEWEST_DRAWS
        if len(block) > 1 and not (
            pool and usable and pool.obeying(block).bit_count() * _THINNEST > len(pool)
        ):
            blocks[:0] = [block[: len(block) // 2], block[len(block) // 2 :]]
        elif pool and usable:
            staying = _paying(ledger, pool, ledger.rows.obeying(others), block)
            kept = {
                key: staying.get(key, c) for key, c in kept.items() if key in staying or key not in withheld
            }
    return list(kept.values())


def _pool(ledger: Ledger, others: list[Constraint], block: list[Constraint]) -> Pool | None:
    """A few draws are enough to confirm a constraint that cuts many of them."""
    if len(block) == 1 and (block[0].evidence or 0) > _STRONG * ledger.total:
        pool = ledger.pool(others, min(ledger.size, _STRONG_DRAWS))
        if pool is None or pool.obeying(block).bit_count() < (1 - _STRONG / 2) * len(pool):
            return pool
    return ledger.pool(others)


def _paying(ledger: Ledger, pool: Pool, rows: int, block: list[Constraint]) -> dict[Condition, Constraint]:
    def sweep(constraints: list[Constraint]) -> list[Constraint]:
        later = [(pool.everything, rows)]
        for constraint in constraints[:0:-1]:
            own = pool.obeying([constraint]), ledger.rows.obeying([constraint])
            later.append((later[-1][0] & own[0], later[-1][1] & own[1]))
        staying, draws_left, rows_left = [], pool.everything, rows
        for constraint, (drawn, seen) in zip(constraints, reversed(later), strict=False):
            own_draws = draws_left & drawn
            if ledger.pays(constraint, pool, own_draws, rows_left & seen):
                staying.append(ledger.measured(constraint, pool, own_draws))
                draws_left &= pool.obeying([constraint])
                rows_left &= ledger.rows.obeying([constraint])
        return staying

    while len(staying := sweep(block)) < len(block):
        block = staying
    return {c.condition: c for c in staying}


def _by_merit(ledger: Ledger, constraints: list[Constraint]) -> list[Constraint]:
    free = ledger.pool([])

    def merit(constraint: Constraint) -> float:
        share = (free.obeying([constraint]).bit_count() + 1) / (len(free) + 1) if free else 1.0
        return -math.log(share) / (1 + constraint.length + ledger.exceptions(ledger.rejected([constraint])))

    return sorted(constraints, key=merit) if len(constraints) > 1 else constraints


def _blocks(ledger: Ledger, constraints: list[Constraint]) -> list[list[Constraint]]:
    blocks: list[list[Constraint]] = []
    nats = math.inf
    for constraint in constraints:
        own = -math.log(max(1e-9, 1 - (constraint.evidence or 0) / ledger.total))
        if nats + own > _BLOCK_NATS:
            blocks.append([])
            nats = 0
        blocks[-1].append(constraint)
        nats += own
    return blocks


def covered(ledger: Ledger, rule: Sequence[Constraint], offers: Sequence[Offer]) -> list[list[Constraint]]:
    """For each offer, the constraints that it may make needless: those that it makes much rarer to break."""
    free = ledger.pool([])
    if free is None or not rule:
        return [[] for _ in offers]
    reading: dict[str, list[int]] = {}
    for place, constraint in enumerate(rule):
        for column in columns_of(constraint.condition):
            reading.setdefault(column, []).append(place)
    breaking = [free.everything ^ free.obeying([constraint]) for constraint in rule]
    found = []
    for offer in offers:
        inside, own = free.obeying(offer), {c.condition for c in offer}
        near = {at for c in offer for column in columns_of(c.condition) for at in reading.get(column, ())}
        half = inside.bit_count() / max(1, 2 * len(free))
        rarer = [at for at in near if (breaking[at] & inside).bit_count() <= half * breaking[at].bit_count()]
        found.append([rule[at] for at in sorted(rarer) if rule[at].condition not in own])
    return found


def displace(
    ledger: Ledger, rule: list[Constraint], offers: Sequence[Offer], margin: float
) -> list[Constraint]:
    """Let offers that add little or nothing to the rule replace constraints that take longer to say it."""
    rows, stated = ledger.rows.obeying(rule), {c.condition for c in rule}
    true = [o for o in offers if not rows & ~ledger.rows.obeying(o) and stated.isdisjoint(_conditions(o))]
    rivals = []
    for offer, old in zip(true, covered(ledger, rule, true), strict=True):
        freed = ledger.rows.obeying(offer) & ~ledger.rows.obeying(old)
        hope = length(old) + ledger.exceptions(ledger.rows.weight(freed)) - length(offer)
        if old and hope > margin:
            rivals.append((hope, offer, old))
    rivals = sorted(rivals, key=lambda rival: -rival[0])[:_MOST_RIVALS]
    if not rivals:
        return rule
    new = {c.condition: c for _, offer, _ in rivals for c in offer}
    suspects = {c.condition: c for _, _, old in rivals for c in old} | new
    unproven = [replace(c, evidence=None) for c in suspects.values()]
    trial = prune(ledger, [*rule, *new.values()], unproven)
    return trial if _conditions(trial) != stated and ledger.saving(rule, trial) > margin else rule


def _conditions(constraints: Sequence[Constraint]) -> set[Condition]:
    return {constraint.condition for constraint in constraints}
