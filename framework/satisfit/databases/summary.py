"""What `learn` and `show` print of related tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from satisfit.base.text import aligned, printable
from satisfit.data.schema import Schema
from satisfit.databases.checking.statements import Cell, Rule, rules_of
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


def _fate(plan: Plan, learned_from: int) -> str:
    sampled = f", from {learned_from:,} rows in whole families" * (learned_from < plan.size)
    return "kept as it is" if plan.reference else f"made up{sampled}" if plan.size else "empty"


def summarise(layout: Layout, plans: Mapping[str, Plan], facts: Mapping[str, Any], whole: bool) -> str:
    rules, tables = _all_rules(layout, plans), layout.tables
    rows = [
        (
            printable(name),
            f"{plan.size:,}",
            printable(", ".join(tables[name].key)) + " *" * tables[name].found,
            _fate(plan, facts["learned_from"][name]),
        )
        for name, plan in plans.items()
    ]
    lines = aligned([("Table", "Rows", "Key", "In draws"), *rows]).split("\n")
    lines += _section("Links:", [f"  {link}{' *' * link.found}" for link in layout.links])
    if any(link.found for link in layout.links) or any(table.found for table in tables.values()):
        lines += [
            "",
            "* Found from the values. To correct one, use --key and --no-key with the spelling of a link.",
        ]
    across = [rule for rule in rules if rule.scope == "across"]
    lines += _section("Rules across tables:", _rule_lines(across, plans)) or [
        "",
        "No rule across tables was found.",
    ]
    own = [rule for rule in rules if rule.scope == "own" and not isinstance(rule.test, Cell)]
    shown = (
        own if whole else [rule for rule in own if rule.standing == "law" and len(rule.columns) > 1][:_SHOWN]
    )
    more = f"{'and ' * bool(shown)}{len(own) - len(shown):,}{' more' * bool(shown)}"
    rest = [f"  {more}, such as ranges; see: satisfit show"] * (len(own) > len(shown))
    lines += _section("Rules within tables:", _rule_lines(shown, plans) + rest)
    broken = [
        rule for rule in rules if rule.scope == "declared" and rule.words in plans[rule.table].exceptions
    ]
    lines += _section("Links and declared rules that the source itself breaks:", _rule_lines(broken, plans))
    private = {
        name: [own for own, column in plan.columns.items() if column.private] for name, plan in plans.items()
    }
    details = [printable(f"  {name}: {', '.join(own)}") for name, own in private.items() if own]
    lines += _section(
        "Somebody's details, which are made up and not stored (see --private and --public):", details
    )
    for name, plan in plans.items() if whole else ():
        columns = Schema(tuple(plan.columns[own] for own in plan.free))
        lines += _section(
            f"{printable(name)} was read as:", [f"  {line}" for line in describe_columns(columns)]
        )
    return "\n".join(lines)


def report_of(layout: Layout, plans: Mapping[str, Plan], facts: Mapping[str, Any]) -> dict[str, Any]:
    tables = {
        name: {
            "rows": plan.size,
            "learned_from": facts["learned_from"][name],
            "key": list(layout.tables[name].key),
            "key_found": layout.tables[name].found,
            "kept": bool(plan.reference),
            "private": [own for own, column in plan.columns.items() if column.private],
        }
        for name, plan in plans.items()
    }
    links = [
        {
            "table": own.table,
            "columns": list(own.columns),
            "parent": own.parent,
            "keys": list(own.keys),
            "found": own.found,
        }
        for own in layout.links
    ]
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
