"""Draw from the rule so far, call the proposers, keep what pays, and drop what no longer does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.conditions import Condition, Constraint, columns_of, holds
from satisfit.data.table import Table
from satisfit.engines.growing.drawing import DrawnModel
from satisfit.engines.growing.scoring import Offer, Rule, Score, conditions, joined, length, without
from satisfit.engines.growing.selection import admit, covered, displace, prune, revise
from satisfit.rules.parts import Progress, silent
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Contrast, Draw, Proposer, Reference, Revision, propose_all

_DRAWS, _QUICK_DRAWS, _MOST_CELLS = (6000, 24_000), 4000, 12_000_000
"""Four draws to a row, within these bounds, put dozens of them in any gap that is worth a constraint."""
_ROUNDS, _WARM_ROUNDS, _QUICK_ROUNDS, _MOST_RENEWALS, _MOST_REFUSALS = 14, 3, 2, 200, 3
"""Budgets of work. A source of draws has tried hard before it refuses."""
_PATIENCE = 3
"""A thorough round follows one that added nothing, or else this many that were not thorough."""
_CHANCES = 2
"""A constraint that has been dropped this often is not taken again, so that the rounds end."""
_PLAIN_CUT, _PLAIN_RETURN = 0.25, 9
"""An offer needs no draws to check it if it cuts this share of them, for this many times its length."""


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
    most_junk: float = Policy.most_junk,
    rounds: int | None = None,
    redraws: int = 120,
    keep_undrawable: bool = False,
    progress: Progress = silent,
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
    null = DrawnModel(rows, draw, given, _QUICK_DRAWS if quick else int(size))
    score = Score(rows, null, margin, most_junk)
    growth = _Growth(score, null, start, 0 if quick else redraws, keep_undrawable)
    working, pruned = dict(proposers), False
    memory: dict[str, Any] = {}
    claims: dict[Condition, float] = {}
    dropped: Counter[Condition] = Counter()
    first, waited = (1, _PATIENCE) if start else (0, 0)
    rounds = rounds or (_QUICK_ROUNDS if quick else _WARM_ROUNDS if start else _ROUNDS)
    for number in range(first, first + rounds):
        before, due = growth.rule, waited >= _PATIENCE or number == first + rounds - 1
        growth.beyond_draws |= keep_undrawable and null.pool(before) is None
        if growth.beyond_draws or growth.refusals >= _MOST_REFUSALS or not null.prepare(before):
            break
        progress(f"round {number + 1}, {len(before):,} constraints so far")
        inside = score.rows.mask(score.rows.obeying(before))
        contrast = Contrast(
            rows=rows if inside.all() else rows[inside],
            rejected=None if inside.all() else rows[~inside],
            draws=null.current.table,
            constraints=tuple(before),
            given=tuple(given),
            reference=reference,
            draw=null.draw,
            rng=rng,
            round=number,
            thorough=due and thorough,
            quick=quick,
            keep_records=keep_records,
            memory=memory,
        )
        offers: list[Revision] = []
        for proposal in propose_all(working, contrast):
            if proposal.failure:
                del working[proposal.name]
            score.fitted |= {proposal.name for offer in proposal.offers if offer.fitted}
            claims |= {c.condition: c.evidence for c in proposal.constraints if c.evidence is not None}
            offers += [o for o in proposal.offers if all(dropped[c.condition] < _CHANCES for c in o.new)]
        growth.step(offers)
        same = conditions(before) == conditions(growth.rule)
        waited, pruned = _PATIENCE if same else 0 if due else waited + 1, pruned and same
        if (settled := same and (due or not thorough)) and not pruned:
            growth.prune(growth.rule)
            settled, pruned = conditions(before) == conditions(growth.rule), True
        dropped.update(conditions(before) - conditions(growth.rule))
        if settled:
            break
    growth.prune(() if pruned else growth.rule)
    return [
        replace(c, evidence=min(c.evidence or 0, claims.get(c.condition, rows.total))) for c in growth.rule
    ]


@dataclass
class _Growth:
    score: Score
    null: DrawnModel
    rule: Rule
    redraws: int
    keep_undrawable: bool
    refusals: int = 0
    beyond_draws: bool = False
    """The source of draws refuses the rule as it stands, so nothing more can be judged."""

    def step(self, offers: Sequence[Revision]) -> None:
        longest_first = sorted((o.new for o in offers if o.new and not o.old), key=length, reverse=True)
        additions, earlier = list({conditions(new): new for new in longest_first}.values()), self.rule
        self.rule = revise(self.score, self.rule, [offer for offer in offers if offer.old])
        self._admit(additions)
        if self.redraws and not self.beyond_draws:
            self.prune(covered(self.score, self.rule, [without(self.rule, earlier)])[0])
            self.rule = displace(self.score, self.rule, additions, self.redraws)

    def prune(self, suspects: Rule) -> None:
        if self.redraws and not self.beyond_draws:
            self.rule = prune(self.score, self.rule, suspects, self.redraws)

    def _admit(self, offers: list[Offer]) -> None:
        """Each time that the draws run thin, take fresh ones from the longer rule."""
        for _ in range(_MOST_RENEWALS):
            offers = [offer for offer in offers if self.null.undrawable.isdisjoint(conditions(offer))]
            if self.refusals >= _MOST_REFUSALS or not (chosen := admit(self.score, self.rule, offers)):
                return
            if taken := self.null.bearable(self.rule, chosen):
                self.rule = joined(self.rule, *chosen[:taken])
            elif self.keep_undrawable and self._is_plain(chosen[0]):
                self._keep([chosen[0], *filter(self._is_plain, offers)])
                return
            else:
                self.refusals += 1
                offers = [offer for offer in offers if conditions(offer) != conditions(chosen[0])]

    def _is_plain(self, offer: Offer) -> bool:
        profit, cost = self.score.profit(offer, self.rule, 0), length(offer) + self.score.margin
        return self.null.current.share(offer) <= 1 - _PLAIN_CUT and profit > _PLAIN_RETURN * cost

    def _keep(self, offers: list[Offer]) -> None:
        """Each of their constraints that cuts some draws, and not just those that an earlier one cuts."""
        new: dict[tuple[frozenset[str], int], Constraint] = {}
        for each in joined([], *offers):
            if cut := self.null.current.breaking([each]):
                effect = frozenset(columns_of(each.condition)), cut
                new.setdefault(effect, self.score.measured(each, self.rule))
        self.rule, self.beyond_draws = [*self.rule, *new.values()], True
