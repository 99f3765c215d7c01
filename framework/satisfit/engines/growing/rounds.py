"""The loop: draw from the rule so far, hear the proposers, keep what pays, and drop what no longer does."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.conditions import Condition, Constraint, holds
from satisfit.data.table import Table
from satisfit.engines.growing.admission import admit, revise
from satisfit.engines.growing.ledger import FEWEST_DRAWS, Ledger
from satisfit.engines.growing.pruning import covered, displace, prune
from satisfit.rules.parts import silent
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Contrast, Draw, Proposer, Reference, Revision, hear

_DRAWS, _QUICK_DRAWS, _MOST_CELLS = (6000, 24_000), 4000, 12_000_000
_ROUNDS, _WARM_ROUNDS, _QUICK_ROUNDS = 14, 3, 2
_PATIENCE = 3
"""A thorough round follows one that added nothing, or else this many that were not thorough."""
_CHANCES = 2
"""A constraint that has been dropped this often is not heard again."""


def grow(
    rows: Table,
    proposers: Mapping[str, Proposer],
    draw: Draw,
    *,
    reference: Reference,
    rng: Rng,
    start: Sequence[Constraint] = (),
    given: Sequence[Constraint] = (),
    quick: bool = False,
    thorough: bool = True,
    keep_records: bool = False,
    margin: float = Policy.margin,
    most_junk: float = 0.1,
    rounds: int | None = None,
    redraws: int = 120,
    keep_undrawable: bool = False,
    progress: Callable[[str], None] = silent,
) -> list[Constraint]:
    """The constraints that pay for themselves, each with its kind and its evidence given all the others.

    One comes in if it raises the rows' log-likelihood by `margin` more than its length, after paying for the
    rows that break it. Those are at most `most_junk` of all, half of that for any one constraint, and half as
    many again for a fit. Where a proposer states less evidence than the draws do, its figure stands. A
    proposer that raises an error is warned of, and not called again.

    Unless it is `thorough`, no round is, so proposers skip their costly searches.

    `start` is an earlier rule, which may be revised or dropped. `given` holds in every draw, and is not
    returned. A pass that judges each constraint given the others calls `draw` at most `redraws` times. Beyond
    that, and with `quick`, a constraint keeps the evidence on which it came in.

    A constraint that `draw` refuses is turned away. With `keep_undrawable`, one that plainly holds is kept,
    with all other offers that do, and growth ends there.
    """
    for constraint in given:
        rows = rows[holds(constraint.condition, rows)]
    if not len(rows):
        return []
    size = min(np.clip(4 * rows.total, *_DRAWS), max(_QUICK_DRAWS, _MOST_CELLS / len(rows.schema.columns)))
    size = _QUICK_DRAWS if quick else int(size)
    ledger = Ledger(
        rows,
        draw,
        given,
        size=size,
        most_junk=most_junk,
        most_redraws=redraws,
        keep_undrawable=keep_undrawable,
    )
    rule, working, pruned = list(start), dict(proposers), False
    memory: dict[str, Any] = {}
    dropped: Counter[Condition] = Counter()
    first, waited = (1, _PATIENCE) if start else (0, 0)
    rounds = rounds or (_QUICK_ROUNDS if quick else _WARM_ROUNDS if start else _ROUNDS)
    for number in range(first, first + rounds):
        pool, due = ledger.pool(rule), waited >= _PATIENCE or number == first + rounds - 1
        ledger.beyond_draws |= pool is None and keep_undrawable
        if pool is None or len(pool) < FEWEST_DRAWS or ledger.full:
            break
        progress(f"round {number + 1}, {len(rule):,} constraints so far")
        inside = ledger.rows.mask(ledger.rows.obeying(rule))
        contrast = Contrast(
            rows=rows if inside.all() else rows[inside],
            rejected=None if inside.all() else rows[~inside],
            draws=pool.table,
            constraints=tuple(rule),
            given=tuple(given),
            reference=reference,
            draw=ledger.draw,
            rng=rng,
            round=number,
            thorough=due and thorough,
            quick=quick,
            keep_records=keep_records,
            memory=memory,
        )
        heard = _offers(working, contrast, ledger)
        offers = [offer for offer in heard if all(dropped[c.condition] < _CHANCES for c in offer.new)]
        before, rule = rule, _step(ledger, rule, offers, margin, quick)
        settled = _same(before, rule) and (due or not thorough)
        waited = _PATIENCE if _same(before, rule) else 0 if due else waited + 1
        pruned &= _same(before, rule)
        if settled and not quick and not pruned:
            rule, pruned = prune(ledger, rule, rule), True
            settled = _same(before, rule)
        dropped.update({c.condition for c in before} - {c.condition for c in rule})
        if settled or ledger.beyond_draws:
            break
    rule = rule if quick or pruned or ledger.beyond_draws else prune(ledger, rule, rule)
    return [
        replace(c, evidence=min(c.evidence or 0, ledger.claims.get(c.condition, rows.total))) for c in rule
    ]


def _step(
    ledger: Ledger, rule: list[Constraint], offers: list[Revision], margin: float, quick: bool
) -> list[Constraint]:
    additions = list({tuple(c.condition for c in o.new): o.new for o in _longest_first(offers)}.values())
    revised = revise(ledger, rule, [offer for offer in offers if offer.old], margin)
    grown = admit(ledger, revised, additions, margin)
    if quick or ledger.beyond_draws:
        return grown
    earlier = {c.condition for c in rule}
    if new := tuple(c for c in grown if c.condition not in earlier):
        grown = prune(ledger, grown, covered(ledger, grown, [new])[0])
    return displace(ledger, grown, additions, margin)


def _longest_first(offers: list[Revision]) -> list[Revision]:
    return sorted((o for o in offers if o.new and not o.old), key=lambda o: -sum(c.length for c in o.new))


def _offers(proposers: dict[str, Proposer], contrast: Contrast, ledger: Ledger) -> Iterator[Revision]:
    for hearing in hear(proposers, contrast):
        if hearing.failure:
            del proposers[hearing.name]
        ledger.fitted |= {hearing.name for offer in hearing.offers if offer.fitted}
        ledger.claims |= {c.condition: c.evidence for c in hearing.constraints if c.evidence is not None}
        yield from hearing.offers


def _same(one: Sequence[Constraint], other: Sequence[Constraint]) -> bool:
    return {c.condition for c in one} == {c.condition for c in other}
