"""Adding the offers that pay, the most profitable first, each judged on what the earlier ones leave."""

import heapq
from collections.abc import Sequence

from satisfit.conditions import Constraint, columns_of
from satisfit.engines.growing.ledger import FEWEST_DRAWS, Ledger, Pool, length
from satisfit.rules.proposers import Revision

Offer = tuple[Constraint, ...]
_THINNEST = 16
"""Draws are renewed when fewer than one in this many are left."""
_MOST_RENEWALS = 200
_NEWER = 0.1
"""A later fit may seem worse by this share of its length, as the earlier one has overfitted the same rows."""
_PLAIN_CUT, _PLAIN_RETURN = 0.25, 10
"""An offer is plain if it cuts this share of the draws, and gains this many times its length."""


def revise(
    ledger: Ledger, rule: list[Constraint], revisions: Sequence[Revision], margin: float
) -> list[Constraint]:
    """The rule after each revision that shortens the description, in the order of offering."""
    for revision in revisions:
        old = {c.condition for c in revision.old}
        kept = {c.condition: c for c in rule if c.condition not in old}
        if len(kept) + len(old) == len(rule):
            revised = list((kept | {c.condition: c for c in revision.new}).values())
            least = -_NEWER * length(revision.new) if revision.fitted else margin
            if ledger.saving(rule, revised, fitted=revision.fitted) > least:
                rule = revised
    return rule


def admit(ledger: Ledger, rule: list[Constraint], offers: Sequence[Offer], margin: float) -> list[Constraint]:
    """The rule with the offers whose gain beats their length by `margin`.

    An offer that no draw obeys, such as an equality, is credited with the least gain that this proves.
    """
    waiting, pool = list(offers), ledger.pool(rule)
    for _ in range(_MOST_RENEWALS):
        if pool is None:
            break
        chosen, waiting = _choose(ledger, rule, pool, waiting, margin)
        if not chosen:
            break
        longer, fresh, postponed = _drawable(ledger, rule, chosen)
        waiting += postponed
        if longer is rule and ledger.keep_undrawable and _is_plain(ledger, rule, pool, chosen[0], margin):
            return _beyond_draws(ledger, rule, pool, [chosen[0], *waiting], margin)
        rule, pool = longer, fresh
    return rule


def _is_plain(ledger: Ledger, rule: list[Constraint], pool: Pool, offer: Offer, margin: float) -> bool:
    gain = ledger.gain(offer, pool, pool.everything, ledger.rows.obeying(rule))
    cut = 1 - pool.obeying(offer).bit_count() / len(pool)
    return cut >= _PLAIN_CUT and gain > _PLAIN_RETURN * (length(offer) + margin)


def _beyond_draws(
    ledger: Ledger, rule: list[Constraint], pool: Pool, offers: list[Offer], margin: float
) -> list[Constraint]:
    """The rule with every plain offer, where no draws can be had with them. Nothing finer can be judged."""
    new: dict[tuple[frozenset[str], int], Constraint] = {}
    for c in (c for offer in offers if _is_plain(ledger, rule, pool, offer, margin) for c in offer):
        effect = frozenset(columns_of(c.condition)), pool.obeying([c])
        if effect[1] != pool.everything:
            new.setdefault(effect, ledger.measured(c, pool, pool.everything))
    ledger.beyond_draws = True
    return [*rule, *new.values()]


def _choose(
    ledger: Ledger, rule: list[Constraint], pool: Pool, offers: list[Offer], margin: float
) -> tuple[list[Offer], list[Offer]]:
    """Those chosen before the draws ran thin, and those that may yet pay on fresh draws."""
    draws, rows, chosen = pool.everything, ledger.rows.obeying(rule), []
    apart = ledger.undrawable

    def loss(place: int) -> float:
        return length(offers[place]) + margin - ledger.gain(offers[place], pool, draws, rows)

    heap = [(loss(at), at) for at, new in enumerate(offers) if not any(c.condition in apart for c in new)]
    heapq.heapify(heap)
    while heap and heap[0][0] < 0 and draws.bit_count() >= max(FEWEST_DRAWS, len(pool) / _THINNEST):
        place = heapq.heappop(heap)[1]
        now = loss(place)
        if now >= 0 or (heap and now > heap[0][0]):
            heapq.heappush(heap, (now, place))
            continue
        new = offers[place]
        chosen.append(tuple(ledger.measured(c, pool, draws) for c in new))
        draws, rows = draws & pool.obeying(new), rows & ledger.rows.obeying(new)
    return chosen, [offers[place] for _, place in heap]


def _drawable(
    ledger: Ledger, rule: list[Constraint], chosen: list[Offer]
) -> tuple[list[Constraint], Pool | None, list[Offer]]:
    """The rule with the first half, quarter... of `chosen` if it cannot be drawn from with all; the rest.

    A lone offer is turned away if the source refuses it, and is left out of the draws if they run short.
    """
    taken = len(chosen)
    while True:
        new = [c for offer in chosen[:taken] for c in offer]
        longer = list({c.condition: c for c in [*rule, *new]}.values())
        pool = ledger.pool(longer)
        if pool is not None and len(pool) >= FEWEST_DRAWS:
            return longer, pool, chosen[taken:]
        if taken == 1:
            break
        taken //= 2
    if pool is None:
        return rule, None if ledger.refuse() else ledger.pool(rule), chosen[1:]
    ledger.undrawable.update(c.condition for c in new)
    return longer, ledger.pool(longer), chosen[1:]
