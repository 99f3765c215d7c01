"""A table's rules as SQL, which the database runs on itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from satisfit.base.text import printable
from satisfit.conditions import Unique, columns_of
from satisfit.data.schema import Column, Schema
from satisfit.databases.access import dialects
from satisfit.databases.access.connections import filled, identity, listed, matching
from satisfit.databases.checking.statements import CellTest, Proposed, Rule, rules_of
from satisfit.databases.families.plans import Plan, Quota, Same
from satisfit.databases.families.related import Feature, Position, Reach, Sibling, Total
from satisfit.databases.families.series import holds_numbers
from satisfit.databases.layout import Layout, Link
from satisfit.exports.sql import NotExpressibleError, cell_fits, number, predicate
from satisfit.exports.sql.text import quoted


@dataclass
class Query:
    """One table, as `t`, with the parents and sums that its rules have asked for so far."""

    plans: dict[str, Plan]
    table: str
    learned: Layout
    stored: Layout
    """That of the database which is asked. Its types may differ from those that were learned."""
    joins: dict[object, tuple[str, str]] = field(default_factory=dict)
    """By a path or a total: its alias, and its JOIN."""
    windowed: bool = False
    """Whether a rule has asked for a window function."""

    @property
    def identity(self) -> list[str]:
        """What tells its rows apart, even where a key that was found from the values repeats."""
        table = self.stored.tables[self.table]
        return identity(() if table.found else table.key, self.stored.dialect)

    def select(self, cells: Sequence[str]) -> str:
        joins = "".join(f"\n  {join}" for _, join in self.joins.values())
        return f"SELECT {', '.join(cells)}\nFROM {quoted(self.table)} t{joins}"

    def breaks(self, rule: Rule) -> str:
        """True where a row breaks it. Raises `NotExpressibleError`."""
        dialect, plan = self.stored.dialect, self.plans[self.table]
        match rule.test:
            case CellTest(name, "filled"):
                own = self.cell(Reach((), name))
                return f"{own} IS NULL" if rule.scope == "declared" else f"{self._text(own)} IS NULL"
            case CellTest(name, test):
                column = replace(self._column(self.table, name), open=False)
                if test != "known":
                    column = replace(column, kind="real", levels=(), decimals=None)
                own = self.cell(Reach((), name))
                fits = cell_fits(name, Schema((column,)), dialect, lambda _: own)
                return f"NOT {fits} AND {self._text(own)} IS NOT NULL"
            case Unique(columns):
                return f"{filled(columns, 't')} AND ROW_NUMBER() {self._over(columns, self.identity)} > 1"
            case str(sql):
                table = self.learned.tables[self.table]
                if check := dialects.expression(sql, table, self.learned.dialect, dialect, "t"):
                    return f"NOT {check}"
                raise NotExpressibleError("it calls a function that is its own database's")
            case Link() as link:
                return f"{filled(link.columns, 't')} AND {self.cell(Reach((link,), link.keys[0]))} IS NULL"
            case Quota(link, children, exactly):
                return f"{self.cell(Total(link))} {'<>' if exactly else '<'} {int(children)}"
            case Same() as same:
                return self._differ(same)
            case Proposed(condition, schema):
                features = {name: plan.feature(name) for name in columns_of(condition)}
                stored = Schema(tuple(self._as_stored(schema.column(own), features[own]) for own in features))
                holds = predicate(condition, stored, dialect, lambda name: self.cell(features[name]))
                return " AND ".join([*self._present(list(features.values())), f"NOT {holds}"])
        raise TypeError(rule.test)

    def _present(self, features: Sequence[Feature]) -> list[str]:
        """A row without a parent breaks its link, and no rule about that parent as well."""
        paths = dict.fromkeys(own.path for own in features if isinstance(own, Reach) and own.path)
        found = [f"{self.cell(Reach(path, path[-1].keys[0]))} IS NOT NULL" for path in paths]
        owner = self.plans[self.table].owner
        if owner and any(isinstance(own, Sibling | Position) for own in features):
            found.append(filled(owner.columns, "t"))
        return found

    def _differ(self, same: Same) -> str:
        sides: list[Feature] = [same.left, same.right]
        numbers = [self._number(side) for side in sides]
        if isinstance(same.right, Total):
            return f"ABS({numbers[0]} - {numbers[1]}) > {float(same.within)!r}"
        left, right = numbers if all(numbers) else (self._text(self.cell(side)) for side in sides)
        differ = "IS NOT" if self.stored.dialect == "sqlite" else "IS DISTINCT FROM"
        return " AND ".join([*self._present(sides), f"{left} {differ} {right}"])

    def _text(self, cell: str) -> str:
        return f"NULLIF(TRIM(CAST({cell} AS TEXT)), '')"

    def _number(self, feature: Feature) -> str:
        """Empty if its cells are no numbers or dates."""
        if isinstance(feature, Position | Total):
            return self.cell(feature)
        column = self._column(self._table_of(feature), feature.column)
        if not holds_numbers(column):
            return ""
        return number(column.name, Schema((column,)), self.stored.dialect, lambda _: self.cell(feature))

    def _table_of(self, feature: Reach | Sibling) -> str:
        return feature.path[-1].parent if isinstance(feature, Reach) and feature.path else self.table

    def _column(self, table: str, name: str) -> Column:
        return self._typed(self.plans[table].columns[name], table, name)

    def _as_stored(self, column: Column, feature: Feature) -> Column:
        if isinstance(feature, Position | Total):
            return replace(column, dtype="float64")
        if isinstance(feature, Sibling):
            return self._as_stored(column, self.plans[self.table].feature(feature.column))
        return self._typed(column, self._table_of(feature), feature.column)

    def _typed(self, column: Column, table: str, name: str) -> Column:
        """With the type in which it is stored. SQLite's dates are text, and it reads those in ISO order."""
        own = self.stored.tables[table].fields[name]
        dated = own.kind in ("date", "timestamp")
        if self.stored.dialect == "sqlite":
            dated = bool(column.unit and re.fullmatch(r"1970-01-01([ T]00:00[:.0]*)?", column.spell(0)))
        return replace(column, dtype="float64" if own.numeric else "datetime64" if dated else "str")

    def cell(self, feature: Feature) -> str:
        plan = self.plans[self.table]
        match feature:
            case Reach(path, column):
                return f"{self._alias(path)}.{quoted(column)}"
            case Sibling(column, first):
                own = self.cell(plan.feature(column))
                return f"{'FIRST_VALUE' if first else 'LAG'}({own}) {self._siblings()}"
            case Position(start, step):
                return f"({int(start)} + {int(step)} * (ROW_NUMBER() {self._siblings()} - 1))"
            case Total():
                return f"COALESCE({self._sums(feature)}.total, 0)"

    def _siblings(self) -> str:
        plan = self.plans[self.table]
        assert plan.owner
        by = [self._number(Reach((), plan.order)) or f"t.{quoted(plan.order)}"] if plan.order else []
        key = [f"t.{quoted(name)}" for name in self.learned.tables[self.table].key] or self.identity
        return self._over(plan.owner.columns, by + key)

    def _over(self, columns: Sequence[str], order: Sequence[str]) -> str:
        self.windowed = True
        return f"OVER (PARTITION BY {listed(columns, 't')} ORDER BY {', '.join(order)})"

    def _alias(self, path: tuple[Link, ...]) -> str:
        if path and path not in self.joins:
            link, below = path[-1], self._alias(path[:-1])
            alias = f"p{len(self.joins) + 1}"
            on = self._matching(link, below, alias, link.columns)
            self.joins[path] = alias, f"LEFT JOIN {quoted(link.parent)} {alias} ON {on}"
        return self.joins[path][0] if path else "t"

    def _matching(self, link: Link, child: str, parent: str, columns: Sequence[str]) -> str:
        """A word among a file's numbers makes its column text, which no number equals."""
        own, theirs = (self.stored.tables[name].fields for name in (link.table, link.parent))
        alike = all(own[a].numeric == theirs[b].numeric for a, b in zip(link.columns, link.keys, strict=True))
        return matching(child, columns, parent, link.keys, "{}" if alike else "CAST({} AS TEXT)")

    def _sums(self, total: Total) -> str:
        if total not in self.joins:
            link, alias = total.link, f"s{len(self.joins) + 1}"
            children = Query(self.plans, link.table, self.learned, self.stored)
            cells = [(f"COALESCE({children._number(own)}, 0)", float(slope)) for own, slope in total.factors]
            terms = " * ".join(f"(1 + {slope!r} * {cell})" if slope else cell for cell, slope in cells)
            keys = [f"k{place}" for place in range(len(link.columns))]
            named = [f"t.{quoted(name)} AS {key}" for name, key in zip(link.columns, keys, strict=True)]
            sums = children.select([*named, f"{f'SUM({terms})' if terms else 'COUNT(*)'} AS total"])
            on = self._matching(link, alias, "t", keys)
            grouped = f"({sums} GROUP BY {listed(link.columns, 't')})"
            self.joins[total] = alias, f"LEFT JOIN {grouped} {alias} ON {on}"
        return self.joins[total][0]


def to_sql(plans: dict[str, Plan], layout: Layout) -> str:
    """A query for each law, in the source's dialect, that selects the keys of the rows which break it."""
    parts = [f"-- Each query selects the rows that break one rule. Written for {layout.dialect}."]
    for name, plan in plans.items():
        key = [f"t.{quoted(own)}" for own in layout.tables[name].key] or ["t.*"]
        for rule in (rule for rule in rules_of(plan, layout) if rule.standing == "law"):
            query = Query(plans, name, layout, layout)
            try:
                test = query.breaks(rule)
                sql = f"{query.select(key)}\nWHERE {test};"
                if query.windowed:  # WHERE cannot hold a window function.
                    flagged = query.select([*key, f"{test} AS breaks_it"])
                    sql = f"SELECT * FROM ({flagged}) flags WHERE breaks_it;"
            except NotExpressibleError as error:
                sql = f"-- Left out: {printable(str(error))}."
            parts.append(f"-- {printable(name)}: {rule.words}\n{sql}")
    return "\n\n".join(parts) + "\n"
