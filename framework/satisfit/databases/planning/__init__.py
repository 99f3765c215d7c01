"""From related rows to a plan for each table: its links, its rules across tables, and its models.

Rules on keys, text and whole families are found here, because no proposer can state them. Each is admitted
only if chance would have broken it, and all are heuristics. The proposers find the rest on joined tables.
"""

from satisfit.base.jobs import parallel_map
from satisfit.databases.families.plans import Plan
from satisfit.databases.planning import joining, links, siblings, totals
from satisfit.databases.planning.fitting import Fitter
from satisfit.databases.planning.planner import Planner


def plan_tables(planner: Planner, fitter: Fitter) -> dict[str, Plan]:
    """Parents first."""
    sums = {plan.name: totals.find_totals(planner, plan) for plan in planner.plans.values() if plan.size}
    links.sort_links(planner)
    drawn = [plan for plan in planner.plans.values() if plan.drawn]

    fitter.progress("looking for rules across tables")
    late = parallel_map(lambda plan: totals.late_columns(planner, plan, sums[plan.name], fitter), drawn)
    planner.late = {plan.name: columns for plan, columns in zip(drawn, late, strict=True)}
    jobs = []
    for plan in drawn:
        links.find_copies(planner, plan)
        required = siblings.find_order(planner, plan)
        links.find_distinct(planner, plan)
        links.find_affinities(planner, plan)
        plan.quotas = list(links.quotas(plan, drawn))
        jobs += [joining.early_job(planner, plan, required), joining.late_job(planner, plan, sums[plan.name])]
    fitter.fit_all([job for job in jobs if job])
    for plan in drawn:
        joining.add_checks(planner, plan)
    return planner.plans
