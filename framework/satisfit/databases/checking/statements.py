"""The rules of each table, in words. `queries` turns the same rules into SQL."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from satisfit import conditions as c
from satisfit.base.text import printable
from satisfit.conditions.constraint import Standing
from satisfit.data.schema import Schema
from satisfit.databases.families.plans import LAW_ROWS, Plan, Quota, Same
from satisfit.databases.families.related import Position, Sibling, name_of
from satisfit.databases.families.series import holds_numbers
from satisfit.databases.layout import Layout, Link, key_text

_CellsAre = Literal["filled", "number", "date", "known"]


@dataclass(frozen=True)
class CellTest:
    column: str
    cells_are: _CellsAre


@dataclass(frozen=True)
class Proposed:
    """A proposer's condition, on the columns of one of the table's models."""

    condition: c.Condition
    schema: Schema


Test: TypeAlias = CellTest | c.Unique | Link | Quota | Same | Proposed | str
"""A text is the SQL of a CHECK, in the source's dialect."""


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
    rules: dict[str, Rule] = {}
    for rule in (*_declared(plan, layout), *_across(plan, layout), *_cells(plan, layout), *_proposed(plan)):
        enforced = rule.scope == "declared" and not (isinstance(rule.test, Link) and rule.test.found)
        broken = rule.words in plan.exceptions and not enforced
        rules.setdefault(rule.words, replace(rule, standing="tendency") if broken else rule)
    return list(rules.values())


def _unique(plan: Plan, columns: tuple[str, ...], scope: Literal["declared", "across"]) -> Rule:
    names = ", ".join(map(printable, columns))
    words = f"{f'({names})' if len(columns) > 1 else names} is unique"
    return Rule(plan.name, words, c.Unique(columns), columns, scope=scope)


def _declared(plan: Plan, layout: Layout) -> Iterator[Rule]:
    table = layout.tables[plan.name]
    yield from (_unique(plan, key, "declared") for key in table.keys)
    for link in layout.parents(plan.name):
        words = f"{', '.join(map(printable, link.columns))} is in {key_text(link.parent, link.keys)}"
        yield Rule(plan.name, words, link, link.columns, scope="declared")
    for name in (name for name, field in table.fields.items() if not field.nullable):
        yield replace(_of_cells(plan, name, "filled", "law"), scope="declared")
    for sql in table.checks:
        yield Rule(plan.name, printable(f"CHECK ({' '.join(sql.split())})"), sql, (), scope="declared")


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
        amount = f"{'exactly' if quota.exactly else 'at least'} {quota.children}"
        words = f"every row has {amount} in {key_text(quota.link.table, quota.link.columns)}"
        yield Rule(plan.name, words, quota, (), quota.standing, "across")
    for same in (*plan.meetings, *plan.copies.values()):
        # Two links that share a column agree by their very definition.
        if same.stated and (same.left.path or same.left.column not in plan.linked):
            columns = same.left.path[0].columns if same.left.path else (same.left.column,)
            standing: Standing = "law" if same.share == 1 else "tendency"
            words = printable(_same_words(same, plan, layout))
            yield Rule(plan.name, words, same, columns, standing, "across")
    yield from (_unique(plan, key, "across") for key in plan.uniques if plan.linked & set(key))
    for rule in plan.transitions:
        assert isinstance(rule.condition, c.Listed) and plan.early
        name, pairs = rule.condition.columns[1], rule.condition.rows
        firsts = [pair[1] for pair in pairs if not pair[0]]
        first = f'"{firsts[0]}"' if len(firsts) == 1 else f"one of {len(firsts)} values"
        words = f"{name} begins with {first}, and moves along {len(pairs) - len(firsts)} transitions"
        test = Proposed(rule.condition, plan.early.schema)
        yield Rule(plan.name, printable(words), test, (name,), "window", "across")


def _proposed(plan: Plan) -> Iterator[Rule]:
    """What the proposers found on the joined tables."""
    # Siblings that are sorted by a date are in its order, whatever the rows.
    sorting = c.Compare(c.Value(plan.order), ">=", c.Value(f"previous.{plan.order}"))
    for model in filter(None, (plan.early, plan.late)):
        for each in model.statements():
            condition, read = each.condition, c.columns_of(each.condition)
            own, words = tuple(name for name in read if name not in plan.features), each.text(model.schema)
            for name in set(read) - set(own):
                words = words.replace(f"`{name}`", name)
            if own and each.standing != "window" and condition != sorting:
                test = condition if isinstance(condition, c.Unique) else Proposed(condition, model.schema)
                yield Rule(plan.name, words, test, own, each.standing, "own" if own == read else "across")


def _cells(plan: Plan, layout: Layout) -> Iterator[Rule]:
    """A blank is merely unusual where the table allows it by choice, or in a later date of the row."""
    sure: Standing = "law" if plan.size >= LAW_ROWS else "tendency"
    table = layout.tables[plan.name]
    chosen = any(not own.nullable and own.name not in table.key for own in table.fields.values())
    dates = [name for name, column in plan.columns.items() if column.unit]
    for name in [*plan.free, *plan.totals] if plan.drawn else ():
        column = plan.columns[name]
        if not column.holds_blanks and not column.blank_share:
            yield _of_cells(plan, name, "filled", "tendency" if chosen or name in dates[1:] else sure)
        if numbers := column.numeric or (column.kind == "categorical" and holds_numbers(column)):
            yield _of_cells(plan, name, "date" if column.unit else "number", "law")
        if column.discrete:
            yield _of_cells(plan, name, "known", "tendency" if column.open or numbers else sure)


def _of_cells(plan: Plan, name: str, test: _CellsAre, standing: Standing) -> Rule:
    words = {"filled": "not blank", "known": "a known value"}.get(test, f"a {test}")
    return Rule(plan.name, f"{printable(name)} is {words}", CellTest(name, test), (name,), standing)
