"""Running one class on the fitting rows, and choosing among entrants on the held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from satisfit.base.arrays import Bools, Rng
from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.intervals import clopper_pearson
from satisfit.base.seeds import stream
from satisfit.data.split import split, thinned
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.judging.verdict import Judge
from satisfit.learning.context import Context, Entrant
from satisfit.learning.direct import direct_entrants
from satisfit.learning.entrants import RuleRun, plain_uniform
from satisfit.learning.plan import DirectPlan, Plan, rule_plan
from satisfit.learning.records import is_catalogue, without_lists
from satisfit.learning.tournament import description_cost, tournament
from satisfit.plugin.announcements import ConceptClass
from satisfit.rules.parts import Sample

_LEAST_TO_SPLIT = 30
"""Of fewer rows, under five would be held out for each purpose, and they are of more use in fitting."""
_MOST_HELD_OUT = 20_000
"""They fix any share to within 0.01."""
_MOST_BITS = 200_000_000
"""A learner is handed a random part of any table that has more bits than this."""


@dataclass(frozen=True)
class Rows:
    """The distinct rows, and their three parts: to fit to, to choose on, and to judge on."""

    every: Table
    fit: Table
    choice: Table
    verdict: Table

    @classmethod
    def of(cls, table: Table, rng: Rng) -> "Rows":
        """About 75%, 10% and 15%. A tiny table is all for fitting."""
        distinct, total = table.distinct(), table.total
        choice = min(max(0.1 * total, min(0.15 * total, 150)), _MOST_HELD_OUT)
        sizes = [choice, min(0.15 * total, _MOST_HELD_OUT)] if total >= _LEAST_TO_SPLIT else [0, 0]
        for_choice, for_verdict, fit = split(distinct, sizes, rng)
        return cls(distinct[rng.permutation(len(distinct))], fit, for_choice, for_verdict)

    def unseen(self, table: Table) -> Bools:
        """Which rows of the table that was split have all their copies among the verdict's."""
        if not len(self.verdict):
            return np.zeros(len(table), bool)
        keys, own = table.keys(), self.verdict.keys()
        order = np.argsort(own)
        places = order[np.searchsorted(own[order], keys).clip(max=len(own) - 1)]
        found = own[places] == keys
        copies = np.bincount(places, table.weights * found, len(own))
        return found & np.isclose(copies, self.verdict.weights)[places]

    @cached_property
    def training(self) -> Table:
        """All but the verdict's rows."""
        return Table.concatenate([self.fit, self.choice])


def run(
    plan: Plan, table: Table, context: Context, *, quick: bool = False, start: Entrant | None = None
) -> list[Entrant]:
    """A class's entrants. Its randomness depends on its name alone, so `auto` finds what `--class` would."""
    rng = stream(context.seed, plan.name, "scout" if quick else "fit" if start is None else "refit")
    table = thinned(table, _MOST_BITS // max(1, table.schema.space.n))

    def entrants(rows: Table) -> list[Entrant]:
        if isinstance(plan, DirectPlan):
            return direct_entrants(plan, rows, context, rng, learn_rule, quick=quick, start=start)
        sample = Sample(rows.bits(), rows.weights)
        return list(RuleRun(plan, context, rng, quick=quick).entrants(sample, start.start if start else None))

    unguarded = context.keep_records or (isinstance(plan, DirectPlan) and is_catalogue(table.schema))
    return entrants(table) if unguarded else without_lists(entrants, table, context.seed)


def learn_rule(name: str, table: Table, context: Context, rng: Rng, quick: bool) -> Uniform:
    """The named class's rule on the discrete columns, for a direct learner."""
    owner = context.toolkit.registry.concept_class(name)
    if not isinstance(owner, ConceptClass):
        raise SatisfitError(f"'{name}' is not a class of rules.")
    discrete = replace(table, numbers=np.zeros_like(table.numbers)).distinct()
    discrete = discrete[rng.permutation(len(discrete))]
    found = run(rule_plan(owner, context.schema, context.toolkit), discrete, context, quick=quick)
    rule = least_cost(found + plain_uniform(name, context, rng), discrete).distribution
    assert isinstance(rule, Uniform)
    return rule


def coverage(distribution: Distribution, table: Table) -> float:
    """The share of these rows that it accepts."""
    return float(table.weights @ distribution.accepts(table)) / table.total


def least_cost(entrants: Sequence[Entrant], table: Table) -> Entrant:
    """The choice where no rows are held out: the shortest description of the rule and the rows."""
    if not entrants:
        raise TooHardError(
            "no candidate could be counted and sampled. With --require or --invalid, use a class that can"
            " hold those constraints, or --class auto."
        )
    covering = [entrant for entrant in entrants if coverage(entrant.distribution, table) >= 0.9] or entrants
    # Rows that fill half of their space are more likely a full list than a sample, however few they are.
    listed = 2 * len(table) >= table.schema.space.size and not table.schema.numeric
    return min(
        covering, key=lambda entrant: description_cost(entrant.distribution, table, 0.01 if listed else 1.0)
    )


def choose(entrants: Sequence[Entrant], rows: Rows, context: Context) -> Entrant:
    """The tournament's winner."""
    if not entrants or not len(rows.choice):
        return least_cost(entrants, rows.fit)
    plain = next((entrant.distribution for entrant in entrants if entrant.stage == "uniform"), None)
    if isinstance(plain, Uniform) and any(
        _beats_uniform(entrant, plain, rows.choice, context.delta) for entrant in entrants
    ):
        entrants = [entrant for entrant in entrants if entrant.stage != "uniform"]
    context.progress("comparing candidates")
    rng = stream(context.seed, "tournament")
    return entrants[tournament([entrant.distribution for entrant in entrants], rows.choice, rows.fit, rng)]


def _beats_uniform(entrant: Entrant, plain: Uniform, held_out: Table, delta: float) -> bool:
    """A rule of share v that covers c of the target is nearer to it than plain uniform if v < c * c.

    The target's share p is at most v / c, so uniform overlaps it by p, and the rule by c * min(1, p / v).
    Scheffé sets alone cannot show this. Shares are of `plain`, which holds what the user requires.
    """
    rule = entrant.distribution
    if not isinstance(rule, Uniform) or entrant.stage == "uniform":
        return False
    low, _ = clopper_pearson(coverage(rule, held_out) * held_out.total, held_out.total, delta)
    return rule.estimate.share / plain.estimate.share < low * low


def champion(plan: Plan, rows: Rows, context: Context, start: Entrant | None = None) -> Entrant:
    """The best that a class can do, plain uniform included."""
    entrants = run(plan, rows.fit, context, start=start)
    if not isinstance(plan, DirectPlan):
        entrants += plain_uniform(plan.name, context, stream(context.seed, "uniform"))
    return choose(entrants, rows, context)


def judge_of(entrant: Entrant, rows: Rows, context: Context) -> Judge:
    """Its examination on all but the verdict's rows."""
    context.progress(f"{entrant.concept_class}: testing the fit")
    return Judge(entrant.distribution, rows.training, stream(context.seed, "verdict"))
