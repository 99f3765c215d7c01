"""The stages of `learning` that a joined table needs: find its constraints, and fit a density inside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.jobs import parallel_map
from satisfit.base.seeds import stream
from satisfit.conditions import Constraint
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions import storage
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.constraints import Findings, find_constraints
from satisfit.learning.contest import learn_rule
from satisfit.learning.context import Context, Pipeline
from satisfit.learning.direct import direct_entrants
from satisfit.learning.plan import DirectPlan, make_plan, proposers
from satisfit.models.model import Model
from satisfit.plugin.announcements import DirectClass
from satisfit.rules.parts import Progress, silent
from satisfit.rules.policy import Policy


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
        return find_constraints(
            table, proposers(self.toolkit), seed=self.seed, required=required, policy=Policy()
        )

    def fit_all(self, jobs: Sequence[tuple[Table, Sequence[Constraint]]]) -> list[Model]:
        """Each table with the constraints that it must keep, on all cores."""
        self.progress(f"fitting {len(jobs)} tables")
        registry, saved = self.toolkit.registry, parallel_map(lambda job: self._fit(*job), jobs)
        decoded = (storage.decode(data, registry) for data in saved)
        return [Model(parts.distribution, registry, parts.report, parts.checks) for parts in decoded]

    def _fit(self, table: Table, required: Sequence[Constraint]) -> dict[str, Any]:
        """There is no tournament and no verdict: half of such a table's columns are not its own."""
        findings, rng = self.findings(table, required), stream(self.seed, "fit", table.source)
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
