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
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.series import frame_of, table_of
from satisfit.distributions import storage
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.constraints import Findings, find_constraints
from satisfit.learning.constraints.standing import binds_draws
from satisfit.learning.contest import learn_rule
from satisfit.learning.context import Context, Pipeline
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
    """The columns on which the proposers are heard."""


@dataclass(frozen=True)
class Fitter:
    toolkit: Toolkit
    seed: int
    concept_class: str = "auto"
    progress: Progress = silent

    def classes(self) -> list[str]:
        """The one that the user chose, or else the direct ones: first those that can be given columns."""
        direct = {
            name: own for name, own in self.toolkit.registry.classes.items() if isinstance(own, DirectClass)
        }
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
        jobs, registry = sorted(jobs, key=lambda job: -len(job.table)), self.toolkit.registry
        for job, data in zip(jobs, parallel_map(self._fit, jobs), strict=True):
            parts = storage.decode(data, registry)
            setattr(job.plan, job.stage, Model(parts.distribution, registry, parts.report, parts.checks))

    def _constraints(self, job: Job) -> Findings:
        """A finding that is no rule only shapes draws. So does an order of dates that nearly holds."""
        table, found = job.table, Findings(binding=(), junk=np.zeros(len(job.table), bool))
        inside = [each for each in job.required if set(columns_of(each.condition)) <= set(job.searched)]
        if job.searched:
            frame = {name: own for name, own in frame_of(table).items() if name in job.searched}
            found = self.findings(table_of(frame, len(table)), inside)
        rest = {own: binds_draws(own, table.schema) for own in job.required if own not in inside}
        found = replace(
            found,
            binding=(*found.binding, *(each for each, binds in rest.items() if binds)),
            checks=(*found.checks, *(each for each, binds in rest.items() if not binds)),
        )

        def stands(each: Constraint) -> bool:
            return each in job.required or job.is_a_rule(each)

        def orders_dates(each: Constraint) -> bool:
            order = each.condition
            sides = (order.left, order.right) if isinstance(order, Compare) and order.operator != "=" else ()
            return (
                sum(
                    isinstance(own, Value) and bool(job.table.schema.column(own.column).unit) for own in sides
                )
                == 2
            )

        binding = [each if stands(each) else replace(each, standing="window") for each in found.binding]
        binding += [replace(each, standing="window") for each in found.checks if orders_dates(each)]
        checks = [each for each in found.checks if stands(each)]
        return replace(found, binding=tuple(binding), checks=tuple(checks))

    def _fit(self, job: Job) -> dict[str, Any]:
        table, findings, rng = job.table, self._constraints(job), stream(self.seed, "fit", job.plan.name)
        context = Context(
            schema=table.schema,
            toolkit=self.toolkit,
            pipeline=Pipeline(),
            epsilon=0.05,
            delta=0.05,
            seed=self.seed,
            known=None,
            known_in_class=None,
            invalid_rows=None,
            proposers=proposers(self.toolkit),
            keep_records=False,
            progress=silent,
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
                report = {"class": name, "rows": len(table), "search_notes": list(findings.notes)}
                return storage.encode(storage.Saved(entrant.distribution, report, findings.checks))
        raise SatisfitError(f"table {table.source}: {refusal}")
