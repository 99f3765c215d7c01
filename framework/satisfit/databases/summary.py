"""What `learn` and `show` print of related tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from satisfit.base.text import aligned, printable
from satisfit.data.schema import Schema
from satisfit.databases.checking.statements import CellTest, Rule, rules_of
from satisfit.databases.families.plans import Plan
from satisfit.databases.layout import Layout
from satisfit.tables import describe_columns

_SHOWN = 25
"""Of the rules within tables. All those across tables are printed."""


def _all_rules(layout: Layout, plans: Mapping[str, Plan]) -> list[Rule]:
    return [rule for plan in plans.values() for rule in rules_of(plan, layout)]


def _rule_lines(rules: Iterable[Rule], plans: Mapping[str, Plan]) -> list[str]:
    """The laws first."""
    lines = []
    for rule in sorted(rules, key=lambda rule: rule.standing != "law"):
        broken = plans[rule.table].exceptions.get(rule.words)
        remark = {"law": "", "window": "so far", "tendency": "nearly always"}[rule.standing]
        remark = f"but for {broken:,} of {plans[rule.table].size:,} rows" if broken else remark
        lines.append(f"  {printable(rule.table)}: {rule.words}" + f"  [{remark}]" * bool(remark))
    return lines


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", title, *lines] if lines else []


def summarise(layout: Layout, plans: Mapping[str, Plan], facts: Mapping[str, Any], whole: bool) -> str:
    rules, tables = _all_rules(layout, plans), layout.tables
    rows = [("Table", "Rows", "Key", "In draws")]
    for name, plan in plans.items():
        sampled, key = facts["learned_from"][name], ", ".join(tables[name].key) + " *" * tables[name].found
        fate = "kept as it is" if plan.reference else "made up" if plan.size else "empty"
        fate += f", from {sampled:,} rows in whole families" * (sampled < plan.size)
        rows.append((printable(name), f"{plan.size:,}", printable(key), fate))
    lines = [aligned(rows), *_section("Links:", [f"  {link}{' *' * link.found}" for link in layout.links])]
    if any(link.found for link in layout.links) or any(table.found for table in tables.values()):
        advice = "To correct one, use --key and --no-key with the spelling of a link."
        lines += ["", f"* Found from the values. {advice}"]

    across = _rule_lines([rule for rule in rules if rule.scope == "across"], plans)
    lines += _section("Rules across tables:", across) or ["", "No rule across tables was found."]
    own = [rule for rule in rules if rule.scope == "own" and not isinstance(rule.test, CellTest)]
    joint_laws = [rule for rule in own if rule.standing == "law" and len(rule.columns) > 1]
    within = _rule_lines(own if whole else joint_laws[:_SHOWN], plans)
    if more := len(own) - len(within):
        count = f"and {more:,} more" if within else f"{more:,}"
        within.append(f"  {count}, such as ranges; see: satisfit show")
    lines += _section("Rules within tables:", within)
    broken = [own for own in rules if own.scope == "declared" and own.words in plans[own.table].exceptions]
    lines += _section("Links and declared rules that the source itself breaks:", _rule_lines(broken, plans))

    private = [printable(f"  {own.name}: {', '.join(own.private)}") for own in plans.values() if own.private]
    title = "Somebody's details, which are made up and not stored (see --private and --public):"
    lines += _section(title, private)
    for name, plan in plans.items() if whole else ():
        columns = describe_columns(Schema(tuple(plan.columns[own] for own in plan.free)))
        lines += _section(f"{printable(name)} was read as:", [f"  {line}" for line in columns])
    return "\n".join(lines)


def report_of(layout: Layout, plans: Mapping[str, Plan], facts: Mapping[str, Any]) -> dict[str, Any]:
    tables = {
        name: {
            "rows": plan.size,
            "learned_from": facts["learned_from"][name],
            "key": list(layout.tables[name].key),
            "key_found": layout.tables[name].found,
            "kept": bool(plan.reference),
            "private": plan.private,
        }
        for name, plan in plans.items()
    }
    links = [asdict(link) | {"columns": list(link.columns), "keys": list(link.keys)} for link in layout.links]
    rules = [
        {"table": own.table, "rule": own.words, "standing": own.standing, "scope": own.scope}
        | {"exceptions": plans[own.table].exceptions.get(own.words, 0)}
        for own in _all_rules(layout, plans)
    ]
    return {"seed": facts["seed"], "tables": tables, "links": links, "rules": rules}


def to_rules(plans: Mapping[str, Plan], layout: Layout) -> str:
    lines = ["# The rules of several tables, to read and compare. `satisfit validate` takes the model file."]
    for name, plan in plans.items():
        lines += ["", f"[{printable(name)}]"]
        lines += [f"{own.standing}: " * (own.standing != "law") + own.words for own in rules_of(plan, layout)]
    return "\n".join(lines) + "\n"
