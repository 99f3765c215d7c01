"""The rules of each table, in words. `queries` turns the same rules into SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from satisfit import conditions as c
from satisfit.base.text import printable
from satisfit.conditions.constraint import Standing
from satisfit.conditions.nodes import walk
from satisfit.data.schema import Schema
from satisfit.databases.layout import Layout, Link, key_text
from satisfit.databases.plans import Plan, Quota, Same
from satisfit.databases.related import Feature, Position, Reach, Sibling, name_of
from satisfit.exports import statements_of

_STATED_SHARE = 0.98
"""A copy that holds less often shapes draws, but is no rule."""
_ROWS_FOR_A_LAW = 100
"""In a shorter table, that no cell is blank or unusual says little about the next row."""
_EVIDENCE = 30
"""The rows, or the parents, that would have broken a proposer's rule by chance."""


@dataclass(frozen=True)
class Cell:
    """A column's cells are `filled`, or `fit` it: they are numbers, dates or labels that it has."""

    column: str
    test: Literal["filled", "fit"]


@dataclass(frozen=True)
class Key:
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Declared:
    """A CHECK, in the source's dialect."""

    sql: str


@dataclass(frozen=True)
class Found:
    """A proposer's condition, on the columns of one of the table's models."""

    condition: c.Condition
    schema: Schema


Test: TypeAlias = Cell | Key | Declared | Link | Quota | Same | Found


@dataclass(frozen=True, eq=False)
class Rule:
    table: str
    words: str
    test: Test
    columns: tuple[str, ...]
    """Those of the table's own that it reads."""
    standing: Standing = "law"
    scope: Literal["declared", "across", "own"] = "own"
    """Whether it is part of the layout, reads other rows too, or reads the row alone."""


def rules_of(plan: Plan, layout: Layout) -> list[Rule]:
    """A law that rows outside the sample break is a tendency."""
    rules = {
        rule.words: rule for rule in reversed([*_declared(plan, layout), *_across(plan, layout), *_own(plan)])
    }
    return [
        replace(rule, standing="tendency")
        if rule.words in plan.exceptions and rule.scope != "declared"
        else rule
        for rule in reversed(rules.values())
    ]


def _unique(plan: Plan, columns: tuple[str, ...], scope: Literal["declared", "across"]) -> Rule:
    names = ", ".join(map(printable, columns))
    words = f"{f'({names})' if len(columns) > 1 else names} is unique"
    return Rule(plan.name, words, Key(columns), columns, scope=scope)


def _declared(plan: Plan, layout: Layout) -> Iterator[Rule]:
    table = layout.tables.get(plan.name)
    if table is None or not table.fields:
        return
    yield from (_unique(plan, key, "declared") for key in table.keys)
    for link in layout.parents(plan.name):
        words = f"{', '.join(map(printable, link.columns))} is in {key_text(link.parent, link.keys)}"
        yield Rule(plan.name, words, link, link.columns, scope="declared")
    for name in (name for name, field in table.fields.items() if not field.nullable):
        yield Rule(
            plan.name, f"{printable(name)} is not blank", Cell(name, "filled"), (name,), scope="declared"
        )
    for sql in table.checks:
        yield Rule(
            plan.name, printable(f"CHECK ({' '.join(sql.split())})"), Declared(sql), (), scope="declared"
        )


def _same_words(same: Same, plan: Plan, layout: Layout) -> str:
    left = name_of(same.left, layout)
    if isinstance(same.right, Position) and plan.owner:
        numbers = ", ".join(str(same.right.start + same.right.step * turn) for turn in range(3))
        return f"{left} numbers the rows of each {plan.owner.parent} {numbers}, ..."
    if isinstance(same.right, Sibling) and plan.owner:
        return f"{left} is the same in all rows of one {plan.owner.parent}"
    digits = plan.columns[same.left.column].precision if same.within else None
    loose = digits is not None and same.within >= 10.0**-digits
    return f"{left} = {name_of(same.right, layout)}" + f" within {same.within:g}" * loose


def _across(plan: Plan, layout: Layout) -> Iterator[Rule]:
    for quota in plan.quotas:
        rows = f"exactly {quota.fewest}" if quota.most else f"at least {quota.fewest}"
        words = f"every row has {rows} in {key_text(quota.link.table, quota.link.columns)}"
        yield Rule(plan.name, words, quota, (), quota.standing, "across")
    linked = {name for link in plan.links for name in link.columns}
    for same in plan.sames:
        # Two links that share a column agree by their very definition.
        if same.share >= _STATED_SHARE and (same.left.path or same.left.column not in linked):
            own = same.left.path[0].columns if same.left.path else (same.left.column,)
            yield Rule(
                plan.name, printable(_same_words(same, plan, layout)), same, own, same.standing, "across"
            )
    yield from (_unique(plan, key, "across") for key in plan.uniques if linked & set(key))
    for rule in plan.transitions if plan.early else ():
        assert isinstance(rule.condition, c.Listed) and plan.early
        name, pairs = rule.condition.columns[1], rule.condition.rows
        firsts = [pair[1] for pair in pairs if not pair[0]]
        begins = (
            f'begins with "{firsts[0]}"' if len(firsts) == 1 else f"begins with one of {len(firsts)} values"
        )
        words = printable(f"{name} {begins}, and moves along {len(pairs) - len(firsts)} transitions")
        yield Rule(plan.name, words, Found(rule.condition, plan.early.schema), (name,), "window", "across")


def _own(plan: Plan) -> Iterator[Rule]:
    """Also what the proposers found on the joined table."""
    standing: Standing = "law" if plan.size >= _ROWS_FOR_A_LAW else "tendency"
    for model in filter(None, (plan.early, plan.late)):
        for each in statements_of(model):
            read = c.columns_of(each.condition)
            features = [plan.features[name] for name in read if name in plan.features]
            own = tuple(name for name in read if name in plan.columns and name not in plan.features)
            if own and each.standing != "window" and _is_a_rule(each, features, plan):
                words = each.text(model.schema)
                for name in (name for name in read if name in plan.features):
                    words = words.replace(f"`{name}`", name)
                test = (
                    Key(each.condition.columns)
                    if isinstance(each.condition, c.Unique)
                    else Found(each.condition, model.schema)
                )
                yield Rule(plan.name, words, test, own, each.standing, "across" if features else "own")
    for name in plan.free if not plan.kept and plan.size else ():
        column = plan.columns[name]
        if not column.holds_blanks and not column.blank_share:
            yield Rule(plan.name, f"{printable(name)} is not blank", Cell(name, "filled"), (name,), standing)
        if column.numeric or column.discrete:
            noun = (
                "a date"
                if column.unit and column.numeric
                else "a number"
                if column.numeric
                else "a known value"
            )
            sure = "law" if column.numeric else "tendency" if column.open else standing
            yield Rule(plan.name, f"{printable(name)} is {noun}", Cell(name, "fit"), (name,), sure)  # type: ignore[arg-type]


def _is_a_rule(found: c.Constraint, features: Sequence[Feature], plan: Plan) -> bool:
    """Otherwise it only shapes draws.

    The order of siblings may be ours, and their transitions are stated once, as a list. The children of one
    parent are no separate evidence about it, so a rule that picks out some parents needs that much more.
    """
    if any(isinstance(own, Position) or (isinstance(own, Sibling) and own.first) for own in features):
        return False
    if any(isinstance(own, Sibling) for own in features) and not isinstance(found.condition, c.Compare):
        return False
    if found.evidence is None or (
        isinstance(found.condition, c.Compare) and not _has_constant(found.condition)
    ):
        return True
    families = [1.0]
    for path in (own.path for own in features if isinstance(own, Reach) and own.path[0] not in plan.labels):
        degrees = plan.degrees[path[0]]
        families.append((degrees.linked / (sum(degrees.parents) - degrees.having(0))) ** len(path))
    return found.evidence / max(families) >= _EVIDENCE or (plan.size >= _ROWS_FOR_A_LAW and not features)


def _has_constant(rule: c.Compare) -> bool:
    return rule.operator != "=" and any(isinstance(node, c.Number) and node.value for node in walk(rule))
