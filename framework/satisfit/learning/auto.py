"""`--class auto`: give every class a trial, run the promising ones in full, and fall back on a density.

Which classes are dropped early is a heuristic. The choice among the others is the tournament's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.seeds import stream
from satisfit.data.split import thinned
from satisfit.data.table import Table
from satisfit.distributions.distribution import Uniform
from satisfit.learning.contest import Rows, champion, choose, run
from satisfit.learning.context import Context, Entrant
from satisfit.learning.direct import obeying
from satisfit.learning.plainness import plainest, same_set
from satisfit.learning.plan import DirectPlan, Plan, RulePlan
from satisfit.learning.rare_rows import refuses_valid_rows
from satisfit.learning.tournament import survivors
from satisfit.learning.yardstick import Yardstick
from satisfit.plugin.registry import cause_of

_TRIAL_ROWS = 4000
_SMALL_CELLS = 20_000
"""On so small a table a full run costs little more than a trial, so no rule class is dropped early."""
_TAIL = 0.15
"""Of the rows, beside epsilon: those that may recur unusually often or seldom, such as junk."""
_MANY_LEVELS = 200
"""A class on bits takes minutes to learn value by value what a general one states as a set or a table."""
_SPARSE_GAIN = 1.5
"""In nats per row, as are the next two. A rule that gains less allows over a fifth of all rows."""
_RULE_LEAD, _DENSITY_LEAD = 0.5, 0.15
"""More than a direct class's full run makes up on its trial: against a full rule, and against a trial."""
_LEVEL = 0.01
"""In nats per row. A density that leads by less is no better, and a rule is easier to read."""
T = TypeVar("T")


@dataclass(eq=False)
class Contender:
    """How far a class got."""

    plan: Plan
    note: str = ""
    failed: bool = False
    trial: Entrant | None = None
    long_trial: bool = False
    entrant: Entrant | None = None


class Auto:
    def __init__(self, plans: list[Plan], rows: Rows, context: Context) -> None:
        self._rows, self._context = rows, context
        self._contenders = [Contender(plan) for plan in plans]
        self._rules = [contender for contender in self._contenders if isinstance(contender.plan, RulePlan)]
        self._direct = [contender for contender in self._contenders if isinstance(contender.plan, DirectPlan)]
        classes = context.toolkit.registry.classes
        self._general = [one for one in self._rules if getattr(classes[one.plan.name], "general", False)]
        self._small = rows.fit.codes.size <= _SMALL_CELLS
        self._measure = Yardstick(rows, context)
        self.judge, self._gain, self._fits = self._measure.judge, self._measure.gain, self._measure.fits

    def choose(self) -> Entrant:
        skewed = bool(self._direct) and too_skewed(self._rows.fit, self._context.epsilon)
        _note(self._rules * skewed, "dropped: some rows recur too often for any uniform rule")
        rule = best = None if skewed else self._best_rule()
        if best and self._direct and self._refuses_valid_rows(best):
            refusing = [one for one in self._rules if one.entrant is best]
            _note(refusing, "dropped: it refuses rare rows that do not look like junk")
            rule = None
        if rule and self._fits(rule):
            _note(self._direct, "not tried: the best rule passed its tests")
            return rule
        if finalists := self._direct_finalists(rule):
            direct = choose(finalists, self._rows, self._context)
            return rule if rule and self._rule_holds_out(rule, direct) else direct
        if best := self._best_rule() if skewed else best:
            return best
        causes = "; ".join(f"{contender.plan.name} {contender.note}" for contender in self._contenders)
        raise SatisfitError(f"no class could learn this table: {causes}")

    def _refuses_valid_rows(self, entrant: Entrant) -> bool:
        rule, rng = entrant.distribution, stream(self._context.seed, "rare rows")
        fit, every = (
            obeying(table, list(self._context.required)) for table in (self._rows.fit, self._rows.every)
        )
        return isinstance(rule, Uniform) and refuses_valid_rows(rule, fit, every, rng)

    def to_refit(self, winner: Entrant) -> list[Plan]:
        """Its class. Where plain uniform failed its tests, a general class may find more in all the rows."""
        lost = winner.stage == "uniform" and not self._fits(winner)
        others = [one for one in self._general if lost and one.entrant]
        return [
            one.plan for one in self._contenders if one.plan.name == winner.concept_class or one in others
        ]

    def runners_up(self, winner: Entrant) -> list[Plan]:
        """The rule classes that ran in full and did about as well as it, its own included."""
        least = self._gain(winner) - self._context.epsilon
        return [one.plan for one in self._rules if one.entrant and self._gain(one.entrant) >= least]

    def _best_rule(self) -> Entrant | None:
        single = [contender for contender in self._rules if contender not in self._general]
        if self._general and any(column.width > _MANY_LEVELS for column in self._context.schema.discrete):
            _note(single, f"not tried: a column has over {_MANY_LEVELS} values")
            single = []
        best = self._best_of(single)
        if best is not None:
            found = [contender.entrant for contender in single if contender.entrant]
            best = plainest([best, *(one for one in found if one is not best and same_set(one, best))])
        for contender in self._general:
            best = self._with_general(contender, best)
        return best

    def _best_of(self, contenders: list[Contender]) -> Entrant | None:
        if not self._small:
            self._trials(contenders)
        best, leader = None, None
        for contender in sorted(contenders, key=lambda contender: -self._gain(contender.trial)):
            if contender.failed:
                continue
            if not self._small and best and leader and (why := self._hopeless(contender, leader, best)):
                contender.note = f"dropped early: {why}"
            elif entrant := self._in_full(contender):
                best = entrant if best is None else choose([best, entrant], self._rows, self._context)
                leader = contender if best is entrant else leader
        return best

    def _trials(self, contenders: list[Contender]) -> None:
        """If no trial finds anything, longer ones are still cheaper than running every class in full."""
        for size in _TRIAL_ROWS, 4 * _TRIAL_ROWS:
            for contender in contenders:
                if not contender.failed:
                    self._try(contender, size)
            blind = all(self._gain(contender.trial) <= self._context.epsilon for contender in contenders)
            if not blind or len(self._rows.fit) < 3 * size:
                return

    def _with_general(self, contender: Contender, best: Entrant | None) -> Entrant | None:
        """A class that holds the others' rules is slow, and may only restate one. So it has to be ahead."""
        if best is None:
            return self._in_full(contender)
        self._try(contender)
        if not self._fits(best):
            if direct := self._far_behind([best, contender.trial], 2):
                contender.note = f"dropped early: '{direct}' was far ahead in a trial"
                return best
        elif not (contender.trial and self._promises_more(contender.trial, best)):
            if not contender.failed:
                contender.note = f"dropped early: '{best.concept_class}' fits, and this trial was no better"
            return best
        entrant = self._in_full(contender)
        if entrant is None or choose([best, entrant], self._rows, self._context) is best:
            return best
        pair, rng = [best.distribution, entrant.distribution], stream(self._context.seed, "general")
        better = self._measure.is_briefer(entrant, best) or 0 not in survivors(pair, self._rows.choice, rng)
        return entrant if better else best

    def _promises_more(self, trial: Entrant, rule: Entrant) -> bool:
        """Even a rough trial can show that the rule allows too much."""
        seen = thinned(self._rows.fit, _TRIAL_ROWS)
        return self._measure.is_briefer(trial, rule) or self._measure.exposes(trial, seen, rule)

    def _direct_finalists(self, rule: Entrant | None) -> list[Entrant]:
        """Each direct class in full, but for those whose trial plainly lost to the rule or a finalist's."""
        if len(self._direct) > 1 or (rule and not self._small):
            self._try_direct(rivalled=rule is not None)
        leader, finalists = None, []
        for contender in sorted(
            self._direct, key=lambda one: (one.failed, -self._gain(one.trial) if one.trial else math.inf)
        ):
            if leader and contender.failed:
                continue
            if rule and contender.trial and not self._small and self._outclasses(rule, contender.trial):
                contender.note = f"dropped early: '{rule.concept_class}' was far ahead of this trial"
            elif leader and self._plainly_beats(leader.trial, contender.trial):
                contender.note = f"dropped early: '{leader.plan.name}' was ahead in a trial"
            elif entrant := self._in_full(contender):
                leader = leader or contender
                finalists.append(entrant)
        return finalists

    def _try_direct(self, *, rivalled: bool = True) -> None:
        """The last class needs no trial if the others have all declined, and no rule is its rival."""
        classes = self._context.toolkit.registry.classes
        for contender in sorted(
            self._direct, key=lambda one: getattr(classes[one.plan.name], "conditional", False)
        ):
            alone = not rivalled and all(one.failed for one in self._direct if one is not contender)
            if contender.trial is None and not contender.failed and not alone:
                self._try(contender)

    def _far_behind(self, rules: list[Entrant | None], nats: float) -> str | None:
        """The name of a direct class whose trial is that far ahead of each of these rules."""
        self._try_direct()
        for direct in self._direct:
            if direct.trial and all(self._measure.advantage(direct.trial, rule)[0] > nats for rule in rules):
                return direct.plan.name
        return None

    def _outclasses(self, rule: Entrant, trial: Entrant) -> bool:
        """Whether it covers most rows, and is further ahead than a full run could make up."""
        ahead = self._gain(rule) - self._gain(trial)
        return ahead > _RULE_LEAD and self._measure.coverage(rule) > 0.8

    def _plainly_beats(self, one: Entrant | None, other: Entrant | None) -> bool:
        advantage, noise = self._measure.advantage(one, other) if one and other else (0, 0)
        return advantage > _DENSITY_LEAD + 2 * noise

    def _hopeless(self, contender: Contender, leader: Contender, best: Entrant) -> str | None:
        lead, gain, least = self._gain(leader.trial), self._gain(best), self._context.epsilon
        # A dense rule that needed many rows may be a near miss, too slight for the tests to see.
        if gain <= least or (gain < _SPARSE_GAIN and lead < (0.4 if leader.long_trial else 0.8) * gain):
            return None
        if self._fits(best):
            trial = self._gain(contender.trial)
            slack = lead / 2 if contender.long_trial else min(0.2 * lead, 0.3)
            if contender.trial is None or trial <= max(lead - slack, least):
                return f"'{leader.plan.name}' fits, and this trial was weak"
            own, other = (one.distribution.description_length() for one in (best, contender.trial))
            wordy = trial < gain + 0.01 and other > 2 * own + 100
            return f"'{leader.plan.name}' fits, and this trial was longer and no better" if wordy else None
        direct = self._far_behind([contender.trial], 1)
        return f"'{direct}' was far ahead in a trial" if direct else None

    def _attempt(self, contender: Contender, work: Callable[[], T]) -> T | None:
        """One class's failure, whatever it is, must not stop the others."""
        try:
            return work()
        except TooHardError as error:
            contender.note = f"not tried: {error.cause}"
        except (Exception, SystemExit) as error:
            contender.note = f"failed: {cause_of(error)}"
        contender.failed = True
        return None

    def _try(self, contender: Contender, size: int = _TRIAL_ROWS) -> None:
        few, contender.long_trial = thinned(self._rows.fit, size), size > _TRIAL_ROWS
        entrants = self._attempt(contender, lambda: run(contender.plan, few, self._context, quick=True))
        contender.trial = max(entrants or [], key=self._gain, default=None)

    def _in_full(self, contender: Contender) -> Entrant | None:
        contender.note = ""
        start = contender.trial if contender.long_trial else None
        contender.entrant = self._attempt(
            contender, lambda: champion(contender.plan, self._rows, self._context, start)
        )
        return contender.entrant

    def _rule_holds_out(self, rule: Entrant, direct: Entrant) -> bool:
        """A rule that failed a test is kept if the density does no better on the rows that the rule accepts.

        It must also win the tournament or, where that cannot tell, pay for the rows that it refuses.
        """
        pair, rng = [rule.distribution, direct.distribution], stream(self._context.seed, "final")
        left = survivors(pair, self._rows.choice, rng)
        wins = 0 in left and (1 not in left or self._gain(direct) - self._gain(rule) < _LEVEL)
        return wins and self._measure.advantage(direct, rule)[0] < _LEVEL

    def ranking(self, chosen: str) -> list[dict[str, Any]]:
        """One line per class: the winner, those that were compared with it, and the rest."""
        lines = []
        for contender in self._contenders:
            rank, status = (2, contender.note) if contender.note else (1, "compared")
            if contender.plan.name == chosen:
                rank, status = 0, "chosen"
            elif contender.entrant and contender.entrant.stage == "uniform":
                rank, status = 2, "found nothing"
            line: dict[str, Any] = {"class": contender.plan.name, "status": status}
            if entrant := contender.entrant or contender.trial:
                rule = entrant.distribution.rule
                line |= {
                    "coverage": self._measure.coverage(entrant),
                    "log2_count": rule.estimate.log2 + math.log2(rule.space.size) if rule else None,
                    "gain": None if self._context.schema.numeric else self._gain(entrant),
                    "description_length": float(entrant.distribution.description_length()),
                }
            lines.append(((rank, -(line.get("gain") or 0)), line))
        return [line for _, line in sorted(lines, key=lambda pair: pair[0])]


def _note(contenders: list[Contender], note: str) -> None:
    for contender in contenders:
        contender.note = note


def too_skewed(table: Table, epsilon: float) -> bool:
    """Whether repeats alone rule out every uniform distribution.

    A rule that covers nearly all rows holds at least the k commonest, so it gives none of them over 1/k.
    And its rows recur about equally often: the roots of their counts have a standard deviation of a half.
    """
    weights = np.sort(table.weights)[::-1]
    shares = np.cumsum(weights) / table.total
    often, seldom = weights[
        np.searchsorted(shares, [_TAIL + epsilon, 1 - _TAIL - epsilon]).clip(max=len(weights) - 1)
    ]
    if often > 2 * seldom and math.sqrt(often) - math.sqrt(seldom) > 1.5:
        return True
    needed = int(np.searchsorted(np.cumsum(weights), (1 - 2 * epsilon) * table.total)) + 1
    even = table.total / needed
    return bool(np.maximum(0, weights - even - 3 * np.sqrt(even) - 2).sum() > 2 * epsilon * table.total)
