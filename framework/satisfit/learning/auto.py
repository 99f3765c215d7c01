"""`--class auto`: scout every class, run the promising ones in full, and fall back on a direct learner.

Which classes are dropped early is a heuristic. The choice among the others is the tournament's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.intervals import clopper_pearson, divergence
from satisfit.base.seeds import stream
from satisfit.data.split import thinned
from satisfit.data.table import Table
from satisfit.distributions.distribution import Uniform
from satisfit.judging.verdict import Judge
from satisfit.learning.contest import Rows, champion, choose, coverage, judge_of, run
from satisfit.learning.context import Context, Entrant
from satisfit.learning.direct import obeying
from satisfit.learning.plainness import is_plain, plainest, same_set
from satisfit.learning.plan import DirectPlan, Plan, RulePlan
from satisfit.learning.rare_rows import refuses_valid_rows
from satisfit.learning.tournament import description_cost, survivors
from satisfit.plugin.registry import cause_of

_SCOUT_ROWS = 4000
_SMALL_CELLS = 20_000
_TAIL = 0.15
"""Of the rows, beside epsilon: those that may recur unusually often or seldom, such as junk."""
_MANY_LEVELS = 200
"""A class on bits takes minutes to learn value by value what a general one states as a set or a table."""
_EXPOSING_DRAWS = 8000
_SPARSE_GAIN = 1.5
_OUTCLASSED = 0.5
_PLAIN_LEAD, _MISS = 0.15, 10.0
"""In nats per row: the lead of a trial that drops a direct class, and the cost of a row that it rejects."""
T = TypeVar("T")


@dataclass(eq=False)
class Contender:
    """How far a class got."""

    plan: Plan
    note: str = ""
    failed: bool = False
    scout: Entrant | None = None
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
        self._judges: dict[int, Judge] = {}
        self._fitting: dict[int, bool] = {}

    def choose(self) -> Entrant:
        best = None
        skewed = bool(self._direct) and too_skewed(self._rows.fit, self._context.epsilon)
        if skewed:
            for contender in self._rules:
                contender.note = "dropped: some rows recur too often for any uniform rule"
        else:
            best = self._best_rule()
        refusing = best is not None and bool(self._direct) and self._refuses_valid_rows(best)
        if best is not None and not refusing and self._fits(best):
            for contender in self._direct:
                contender.note = "not tried: the best rule passed its tests"
            return best
        finalists = self._direct_finalists(None if refusing else best)
        if not finalists:
            best = self._best_rule() if skewed else best
            if best is None:
                causes = "; ".join(
                    f"{contender.plan.name} {contender.note}" for contender in self._contenders
                )
                raise SatisfitError(f"no class could learn this table: {causes}")
            return best
        direct = choose(finalists, self._rows, self._context)
        return best if best is not None and not refusing and self._rule_holds_out(best, direct) else direct

    def _refuses_valid_rows(self, entrant: Entrant) -> bool:
        rule, rng = entrant.distribution, stream(self._context.seed, "rare rows")
        fit, every = (
            obeying(table, list(self._context.required)) for table in (self._rows.fit, self._rows.every)
        )
        if not isinstance(rule, Uniform) or not refuses_valid_rows(rule, fit, every, rng):
            return False
        for contender in self._rules:
            if contender.entrant is entrant:
                contender.note = "dropped: it refuses rare rows that do not look like junk"
        return True

    def judge(self, entrant: Entrant) -> Judge:
        """Its examination, which the verdict goes on from."""
        if id(entrant) not in self._judges:
            self._judges[id(entrant)] = judge_of(entrant, self._rows, self._context)
        return self._judges[id(entrant)]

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
            for contender in single:
                contender.note = f"not tried: a column has over {_MANY_LEVELS} values"
            single = []
        best = self._best_of(single)
        if best is not None:
            found = [contender.entrant for contender in single if contender.entrant]
            best = plainest([best, *(one for one in found if one is not best and same_set(one, best))])
        for contender in self._general:
            best = self._with_general(contender, best)
        return best

    def _best_of(self, contenders: list[Contender]) -> Entrant | None:
        small = self._rows.fit.codes.size <= _SMALL_CELLS
        if not small:
            self._trials(contenders)
        best, leader = None, None
        for contender in sorted(contenders, key=lambda contender: -self._gain(contender.scout)):
            if contender.failed:
                continue
            if not small and best and leader and (why := self._hopeless(contender, leader, best)):
                contender.note = f"dropped early: {why}"
            elif entrant := self._in_full(contender):
                best = entrant if best is None else choose([best, entrant], self._rows, self._context)
                leader = contender if best is entrant else leader
        return best

    def _trials(self, contenders: list[Contender]) -> None:
        """If no trial finds anything, longer ones are still cheaper than running every class in full."""
        for size in _SCOUT_ROWS, 4 * _SCOUT_ROWS:
            for contender in contenders:
                if not contender.failed:
                    self._scout(contender, size)
            blind = all(self._gain(contender.scout) <= self._context.epsilon for contender in contenders)
            if not blind or len(self._rows.fit) < 3 * size:
                return

    def _with_general(self, contender: Contender, best: Entrant | None) -> Entrant | None:
        """A class that holds the others' rules is slow, and may only restate one. So it has to be ahead."""
        if best is None:
            return self._in_full(contender)
        self._scout(contender)
        if not self._fits(best):
            if direct := self._far_behind([best, contender.scout], 2):
                contender.note = f"dropped early: '{direct}' was far ahead in a trial"
                return best
        elif contender.scout is None or not (
            self._ahead(contender.scout, best) or self._exposes(contender.scout, best)
        ):
            contender.note = (
                contender.note or f"dropped early: '{best.concept_class}' fits, and this trial was no better"
            )
            return best
        entrant = self._in_full(contender)
        if entrant is None or choose([best, entrant], self._rows, self._context) is best:
            return best
        pair, rng = [best.distribution, entrant.distribution], stream(self._context.seed, "general")
        better = self._ahead(entrant, best) or 0 not in survivors(pair, self._rows.choice, rng)
        return entrant if better else best

    def _ahead(self, entrant: Entrant, rival: Entrant) -> bool:
        """Whether it describes the rows more briefly, by more than another wording or count could."""
        rows, pair = self._rows.training, (entrant.distribution, rival.distribution)
        inexact = sum(one.estimate.epsilon for one in pair if isinstance(one, Uniform))
        wording = 0.0 if is_plain(rival) else 1.0
        margin = 10 + 0.25 * wording * pair[1].description_length() + (0.002 + inexact / 2) * rows.total
        return description_cost(pair[0], rows, wording) < description_cost(pair[1], rows, wording) - margin

    def _exposes(self, trial: Entrant, rule: Entrant) -> bool:
        """Whether it rejects more of the rule's draws than of its rows. Even a rough trial can show that."""
        fit = self._rows.fit[: 3 * _SCOUT_ROWS]
        unseen = fit[~np.isin(fit.keys(), thinned(self._rows.fit, _SCOUT_ROWS).keys())]
        rows = Table.concatenate([self._rows.choice, unseen])
        rows = rows[rule.distribution.accepts(rows)]
        if not len(rows):
            return False
        draws = rule.distribution.sampler()(_EXPOSING_DRAWS, stream(self._context.seed, "exposing"))
        seen, drawn = (1 - coverage(trial.distribution, table) for table in (rows, draws))
        return drawn - seen > 0.005 + 2.5 * math.sqrt(drawn * (1 / rows.total + 1 / _EXPOSING_DRAWS))

    def _direct_finalists(self, rule: Entrant | None) -> list[Entrant]:
        """Each direct class in full, but for those whose trial plainly lost to the rule or a finalist's."""
        small = self._rows.fit.codes.size <= _SMALL_CELLS
        if len(self._direct) > 1 or (rule and not small):
            self._scout_direct(rivalled=rule is not None)
        leader, finalists = None, []
        for contender in sorted(
            self._direct, key=lambda one: (one.failed, -self._gain(one.scout) if one.scout else math.inf)
        ):
            if leader and contender.failed:
                continue
            if rule and contender.scout and not small and self._outclasses(rule, contender.scout):
                contender.note = f"dropped early: '{rule.concept_class}' was far ahead of this trial"
            elif (
                leader
                and leader.scout
                and contender.scout
                and self._plainly_beats(leader.scout, contender.scout)
            ):
                contender.note = f"dropped early: '{leader.plan.name}' was ahead in a trial"
            elif entrant := self._in_full(contender):
                leader = leader or contender
                finalists.append(entrant)
        return finalists

    def _scout_direct(self, *, rivalled: bool = True) -> None:
        """The last class needs no trial if the others have all declined, and no rule is its rival."""
        classes = self._context.toolkit.registry.classes
        for contender in sorted(
            self._direct, key=lambda one: getattr(classes[one.plan.name], "conditional", False)
        ):
            alone = not rivalled and all(one.failed for one in self._direct if one is not contender)
            if contender.scout is None and not contender.note and not alone:
                self._scout(contender)

    def _far_behind(self, rules: list[Entrant | None], nats: float) -> str | None:
        """The name of a direct class whose trial is that far ahead of each of these rules."""
        self._scout_direct()
        for direct in self._direct:
            if direct.scout and all(self._advantage(direct.scout, rule)[0] > nats for rule in rules):
                return direct.plan.name
        return None

    def _outclasses(self, rule: Entrant, trial: Entrant) -> bool:
        """Whether it covers most rows, and is further ahead than a full run could make up."""
        ahead = self._gain(rule) - self._gain(trial)
        return ahead > _OUTCLASSED and coverage(rule.distribution, self._held_out) > 0.8

    def _plainly_beats(self, one: Entrant, other: Entrant) -> bool:
        advantage, noise = self._advantage(one, other)
        return advantage > _PLAIN_LEAD + 2 * noise

    def _hopeless(self, contender: Contender, leader: Contender, best: Entrant) -> str | None:
        lead, gain, least = self._gain(leader.scout), self._gain(best), self._context.epsilon
        # A dense rule that needed many rows may be a near miss, too slight for the tests to see.
        if gain <= least or (gain < _SPARSE_GAIN and lead < (0.4 if leader.long_trial else 0.8) * gain):
            return None
        if self._fits(best):
            trial = self._gain(contender.scout)
            slack = lead / 2 if contender.long_trial else min(0.2 * lead, 0.3)
            if contender.scout is None or trial <= max(lead - slack, least):
                return f"'{leader.plan.name}' fits, and this trial was weak"
            own, other = (one.distribution.description_length() for one in (best, contender.scout))
            wordy = trial < gain + 0.01 and other > 2 * own + 100
            return f"'{leader.plan.name}' fits, and this trial was longer and no better" if wordy else None
        direct = self._far_behind([contender.scout], 1)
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

    def _scout(self, contender: Contender, size: int = _SCOUT_ROWS) -> None:
        few, contender.long_trial = thinned(self._rows.fit, size), size > _SCOUT_ROWS
        entrants = self._attempt(contender, lambda: run(contender.plan, few, self._context, quick=True))
        contender.scout = max(entrants or [], key=self._gain, default=None)

    def _in_full(self, contender: Contender) -> Entrant | None:
        contender.note = ""
        start = contender.scout if contender.long_trial else None
        contender.entrant = self._attempt(
            contender, lambda: champion(contender.plan, self._rows, self._context, start)
        )
        return contender.entrant

    @property
    def _held_out(self) -> Table:
        return self._rows.choice if len(self._rows.choice) else self._rows.fit

    def _gain(self, entrant: Entrant | None) -> float:
        """Held-out nats per row over plain uniform. A rule is allowed the best rate of uniform junk."""
        if entrant is None:
            return 0.0
        found, rows = entrant.distribution, self._held_out
        if not isinstance(found, Uniform):
            logs = found.log_prob(rows)
            inside = np.isfinite(logs)
            missed = np.average(logs[inside], weights=rows.weights[inside]) - _MISS if inside.any() else -1e9
            mean = np.average(np.where(inside, logs, missed), weights=rows.weights)
            return float(mean) + math.log(rows.schema.space.size)
        covered, share = coverage(found, rows), float(found.estimate.share)
        if covered <= share:
            return 0.0
        if share > 1e-12:
            return divergence(covered, share)
        return divergence(covered, 1e-12) + covered * (math.log(1e-12) - found.estimate.log2 * math.log(2))

    def _advantage(self, direct: Entrant, rival: Entrant | None) -> tuple[float, float]:
        """The nats per row by which it is ahead where the rival accepts, and the standard error."""
        rows = self._held_out
        if rival is None or not (inside := np.isfinite(logs := rival.distribution.log_prob(rows))).any():
            return self._gain(direct), 0.0
        rows = rows[inside]
        ahead = np.maximum(direct.distribution.log_prob(rows) - logs[inside], -_MISS)
        mean = float(np.average(ahead, weights=rows.weights))
        return mean, math.sqrt(np.average((ahead - mean) ** 2, weights=rows.weights) / rows.total)

    def _fits(self, entrant: Entrant) -> bool:
        """Whether no test finds the rule wrong. The verdict's rows take no part."""
        if id(entrant) not in self._fitting:
            epsilon, delta, held_out = self._context.epsilon, self._context.delta, self._held_out
            covered = coverage(entrant.distribution, held_out) * held_out.total
            self._fitting[id(entrant)] = (
                clopper_pearson(covered, held_out.total, delta)[1] >= 1 - epsilon
                and not self.judge(entrant).verdict(held_out[:0], epsilon=epsilon, delta=delta).suspicious
            )
        return self._fitting[id(entrant)]

    def _rule_holds_out(self, rule: Entrant, direct: Entrant) -> bool:
        """A rule that failed a test is kept if the direct learner does no better by either measure."""
        pair = [rule.distribution, direct.distribution]
        rng = stream(self._context.seed, "final")
        return self._advantage(direct, rule)[0] < 0.01 and 0 in survivors(pair, self._rows.choice, rng)

    def ranking(self, chosen: str) -> list[dict[str, Any]]:
        """One line per class, the winner first."""
        lines = []
        for contender in self._contenders:
            entrant = contender.entrant or contender.scout
            line: dict[str, Any] = {"class": contender.plan.name, "status": contender.note or "compared"}
            if contender.plan.name == chosen:
                line["status"] = "chosen"
            elif contender.entrant and contender.entrant.stage == "uniform":
                line["status"] = "found nothing"
            if entrant is not None:
                rule = entrant.distribution.rule
                line |= {
                    "coverage": coverage(entrant.distribution, self._held_out),
                    "log2_count": rule.estimate.log2 + math.log2(rule.space.size) if rule else None,
                    "gain": None if self._context.schema.numeric else self._gain(entrant),
                    "description_length": float(entrant.distribution.description_length()),
                }
            lines.append(line)
        order = {"chosen": 0, "compared": 1}
        return sorted(lines, key=lambda line: (order.get(line["status"], 2), -(line.get("gain") or 0)))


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
