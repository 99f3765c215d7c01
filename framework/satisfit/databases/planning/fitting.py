"""The stages of `learning` that a joined table needs: find its constraints, and fit a density inside them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.jobs import parallel_map
from satisfit.base.seeds import stream
from satisfit.conditions import Compare, Constraint, Value, columns_of
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.databases import codec
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Sibling
from satisfit.databases.families.series import frame_of, table_of
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.constraints import Findings, find_constraints
from satisfit.learning.constraints.standing import binds_draws
from satisfit.learning.contest import learn_rule
from satisfit.learning.context import Context
from satisfit.learning.direct import direct_entrants
from satisfit.learning.plan import DirectPlan, make_plan, proposers
from satisfit.models.model import Model
from satisfit.plugin.announcements import DirectClass
from satisfit.rules.parts import Progress, silent


@dataclass(frozen=True)
class Job:
    """The rows for one of a plan's models, and the constraints that it must keep."""

    plan: Plan
    stage: Literal["early", "late"]
    table: Table
    required: Sequence[Constraint]
    is_a_rule: Callable[[Constraint], bool]
    searched: Collection[str]
    """The columns on which the proposers search."""
    steps: Collection[str] = ()
    """Those on which they search again, for how a row's numbers follow from the previous row's."""


@dataclass(frozen=True)
class Fitter:
    toolkit: Toolkit
    seed: int
    concept_class: str = "auto"
    progress: Progress = silent

    def classes(self) -> list[str]:
        """The one that the user chose, or else the direct ones: first those that can be given columns."""
        installed = self.toolkit.registry.classes.items()
        direct = {name: own for name, own in installed if isinstance(own, DirectClass) and not own.texts}
        if self.concept_class == "auto":
            return sorted(direct, key=lambda name: (not direct[name].conditional, name))
        if self.concept_class not in direct:
            raise SatisfitError(
                f"class '{self.concept_class}' cannot model related tables. These can: {', '.join(direct)}."
            )
        return [self.concept_class]

    def refuse_unusable(self) -> None:
        """A class or an option that cannot be used, before any rows are read."""
        for name in self.classes():
            make_plan(name, Schema(()), self.toolkit)
        proposers(self.toolkit)
        self.toolkit.settings.refuse_unused()

    def findings(self, table: Table, required: Sequence[Constraint] = ()) -> Findings:
        return find_constraints(table, proposers(self.toolkit), seed=self.seed, required=required)

    def fit_all(self, jobs: Sequence[Job]) -> None:
        """On all cores. There is no tournament or verdict, which would judge the given columns too."""
        self.progress(f"fitting {len(jobs)} tables")
        jobs = sorted(jobs, key=lambda job: -len(job.table))
        for job, encoded in zip(jobs, parallel_map(self._fit, jobs), strict=True):
            setattr(job.plan, job.stage, codec.decode(encoded, self.toolkit.registry))

    def _search(self, job: Job, names: Collection[str]) -> Findings:
        frame = {name: own for name, own in frame_of(job.table).items() if name in names}
        required = [each for each in job.required if set(columns_of(each.condition)) <= set(frame)]
        return self.findings(table_of(frame, len(job.table)), required)

    def _constraints(self, job: Job) -> Findings:
        """A finding that is no rule only shapes draws. So does an order of dates that nearly holds."""
        schema, found, junk = job.table.schema, [], np.zeros(len(job.table), bool)
        if job.searched:
            findings = self._search(job, job.searched)
            found, junk = [*findings.binding, *findings.checks], findings.junk
        if job.steps:
            findings = self._search(job, job.steps)
            found += [each for each in findings.binding if _is_a_step(each, job.plan)]
        found = [each for each in found if each not in job.required]
        rules = [*job.required, *filter(job.is_a_rule, found)]
        shaping = [each for each in found if each not in rules and binds_draws(each, schema)]
        shaping += [each for each in rules if each.standing == "tendency" and _orders_dates(each, schema)]
        binding = [each for each in rules if binds_draws(each, schema)]
        checks = tuple(each for each in rules if each not in binding)
        binding += [replace(each, standing="window") for each in shaping]
        return Findings(binding=tuple(binding), checks=checks, junk=junk)

    def _fit(self, job: Job) -> dict[str, Any]:
        table, findings, rng = job.table, self._constraints(job), stream(self.seed, "fit", job.plan.name)
        context = Context(
            schema=table.schema,
            toolkit=self.toolkit,
            seed=self.seed,
            proposers=proposers(self.toolkit),
            findings=findings,
        )
        rows = replace(table[~findings.junk], texts={}).distinct()
        rows, refusal = rows[rng.permutation(len(rows))], "no direct class is installed"
        for name in self.classes():
            try:
                plan = make_plan(name, table.schema, self.toolkit)
                assert isinstance(plan, DirectPlan)
                entrants = direct_entrants(plan, rows, context, rng, learn_rule, quick=False, start=None)
            except TooHardError as error:
                refusal = f"class '{name}' declines: {error}"
                continue
            for entrant in entrants[:1]:
                report = {"class": name, "rows": len(table)}
                model = Model(entrant.distribution, self.toolkit.registry, report, findings.checks)
                return codec.encode(model)
        raise SatisfitError(f"table {table.source}: {refusal}")


def _is_a_step(found: Constraint, plan: Plan) -> bool:
    """Whether it compares a column with its own previous value, as a running balance does."""
    read = columns_of(found.condition)
    previous = (own for own in map(plan.feature, read) if isinstance(own, Sibling))
    return isinstance(found.condition, Compare) and any(own.column in read for own in previous)


def _orders_dates(found: Constraint, schema: Schema) -> bool:
    order = found.condition
    sides = (order.left, order.right) if isinstance(order, Compare) and order.operator != "=" else ()
    return sum(isinstance(own, Value) and bool(schema.column(own.column).unit) for own in sides) == 2
