"""`validate`, for a database. It runs as SQL there, and fetches only counts and the rows it lists."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable
from satisfit.databases.access.connections import Connection, quoted
from satisfit.databases.checking.queries import Query
from satisfit.databases.checking.statements import Key, Rule, rules_of
from satisfit.databases.families.plans import Plan
from satisfit.databases.layout import Layout
from satisfit.exports.sql import NotExpressibleError
from satisfit.models.validation import BadRow, Cause, Validation

MOST_LISTED = 100_000
"""Of one table's bad rows, and of its unusual ones. All are counted."""
_EXAMPLES = 2
_RULES_AT_ONCE = 200
"""Databases limit the columns of a query."""


@dataclass(frozen=True, repr=False)
class DatabaseValidation(Validation):
    unlisted: tuple[int, int] = (0, 0)
    """The bad rows, and the unusual ones, that were counted but not fetched."""

    @property
    def failing(self) -> int:
        return super().failing + self.unlisted[0] + self.strict * self.unlisted[1]


@dataclass(frozen=True)
class _Batch:
    """Rules that one pass over a table checks."""

    query: Query
    tests: Mapping[Rule, str]

    def flagged(self, cells: Sequence[str] = ()) -> str:
        flags = [
            f"CASE WHEN {test} THEN 1 ELSE 0 END AS b{at}" for at, test in enumerate(self.tests.values())
        ]
        return self.query.select([*(f"{cell} AS c{at}" for at, cell in enumerate(cells)), *flags])

    def any_of(self, fails: bool) -> str:
        flags = [f"b{at}" for at, rule in enumerate(self.tests) if (rule.standing == "law") == fails]
        return f"{' + '.join(flags) or 0} > 0"

    def counts(self, connection: Connection) -> list[int]:
        """Of the rows that break each rule."""
        sums = ", ".join(f"SUM(b{at})" for at in range(len(self.tests)))
        return [
            int(count or 0) for count in connection.rows(f"SELECT {sums} FROM ({self.flagged()}) flags")[0]
        ]


def _batches(
    plans: dict[str, Plan],
    name: str,
    rules: Sequence[Rule],
    learned: Layout,
    stored: Layout,
    notes: list[str],
) -> Iterator[_Batch]:
    """A sort of the table is a pass of its own, so that no query holds more than it must."""
    batches: dict[object, _Batch] = {}
    for place, rule in enumerate(rules):
        try:
            sorts = " OVER (" in Query(plans, name, learned, stored).breaks(rule)
        except NotExpressibleError as error:
            notes.append(f"{printable(name)}: '{rule.words}' was not checked: {error}.")
            continue
        group = rule.test if isinstance(rule.test, Key) else (sorts, place // _RULES_AT_ONCE)
        batch = batches.setdefault(group, _Batch(Query(plans, name, learned, stored), {}))
        batch.tests[rule] = batch.query.breaks(rule)  # type: ignore[index]
    yield from batches.values()


def _to_check(rules: Sequence[Rule], stored: Layout) -> list[Rule]:
    """Without the keys that the database enforces itself."""
    return [
        rule
        for rule in rules
        if not (
            isinstance(rule.test, Key) and set(rule.test.columns) in map(set, stored.tables[rule.table].keys)
        )
    ]


def _as_declared(layout: Layout) -> Layout:
    tables = {name: replace(own, key=()) if own.found else own for name, own in layout.tables.items()}
    return replace(layout, tables=tables)


def confirm(plans: dict[str, Plan], layout: Layout, connection: Connection) -> None:
    """Count the exceptions to each rule in the database that it was learned from, outside the sample too."""
    stored = _as_declared(layout)
    for name, plan in plans.items():
        laws = _to_check(rules_of(plan, layout), layout)
        for batch in _batches(plans, name, laws, layout, stored, []):
            counts = zip(batch.tests, batch.counts(connection), strict=True)
            plan.exceptions |= {rule.words: count for rule, count in counts if count}


def validate_database(
    plans: dict[str, Plan], learned: Layout, connection: Connection, stored: Layout, only: str | None
) -> Validation:
    if only is not None and only not in plans:
        raise SatisfitError(f"--table {only}: the model has no such table. It has {', '.join(plans)}.")
    _require_columns(learned, stored, connection.name)
    unlisted = [0, 0]
    outcomes = {
        name: _validate_table(plans, name, learned, connection, stored, unlisted)
        for name in plans
        if only in (None, name)
    }
    whole = Validation.of_several(outcomes)
    if not whole.rows:
        raise SatisfitError(
            f"{connection.name}: it has no rows, so nothing was checked. Give a database with rows."
        )
    parts = {own.name: getattr(whole, own.name) for own in fields(whole)}
    return DatabaseValidation(**parts, unlisted=(unlisted[0], unlisted[1]))


def _require_columns(learned: Layout, stored: Layout, source: str) -> None:
    for name, table in learned.tables.items():
        if name not in stored.tables:
            raise SatisfitError(
                f"{source}: it has no table '{printable(name)}'. Give a database like the model's."
            )
        for field in table.fields.values():
            if field.name not in stored.tables[name].fields:
                raise SatisfitError(
                    f"{source}: table '{printable(name)}' has no column '{printable(field.name)}'."
                    " Give a database like the model's."
                )


def _validate_table(
    plans: dict[str, Plan],
    name: str,
    learned: Layout,
    connection: Connection,
    stored: Layout,
    unlisted: list[int],
) -> Validation:
    notes, causes = list[str](), list[Cause]()
    broken: dict[bool, dict[tuple[Any, ...], list[Rule]]] = {
        True: defaultdict(list),
        False: defaultdict(list),
    }
    table, rules = learned.tables[name], _to_check(rules_of(plans[name], learned), stored)
    key = table.key or tuple(dict.fromkeys(own for link in learned.parents(name) for own in link.columns))
    numbered = not stored.tables[name].key and stored.dialect != "postgresql"

    def row(cells: tuple[Any, ...], rules: Sequence[Rule] = ()) -> BadRow:
        line = cells[len(key)] + (stored.dialect == "duckdb") if numbered else 0
        columns = tuple(dict.fromkeys(own for rule in rules for own in rule.columns))
        spelt = ", ".join("" if cell is None else str(cell) for cell in cells[: len(key)])
        return BadRow(line, spelt, tuple(rule.words for rule in rules), columns)

    for batch in _batches(plans, name, rules, learned, stored, notes):
        counts, examples = (
            dict(zip(batch.tests, batch.counts(connection), strict=True)),
            defaultdict[Rule, list[str]](list),
        )
        cells = [*(f"t.{quoted(own)}" for own in key), *batch.query.identity]
        for fails in {rule.standing == "law" for rule, count in counts.items() if count}:
            breaking = f"FROM ({batch.flagged(cells)}) flags WHERE {batch.any_of(fails)}"
            order = ", ".join(f"c{at}" for at in range(len(key), len(cells)))
            rows = connection.rows(f"SELECT * {breaking} ORDER BY {order} LIMIT {MOST_LISTED}")
            if len(rows) == MOST_LISTED and (
                more := connection.value(f"SELECT COUNT(*) {breaking}") - len(rows)
            ):
                unlisted[not fails] += more
                notes.append(
                    f"{printable(name)}: {more:,} more {'bad' if fails else 'unusual'} rows are not listed."
                )
            for own in rows:
                for rule, flag in zip(batch.tests, own[len(cells) :], strict=True):
                    if (
                        flag
                        and (rule.standing == "law") == fails
                        and rule not in broken[fails][own[: len(cells)]]
                    ):
                        broken[fails][own[: len(cells)]].append(rule)
                        examples[rule] += [row(own).place("row").strip()] * (len(examples[rule]) < _EXAMPLES)
        causes += [
            Cause(rule.words, rule.columns, count, rule.standing == "law", tuple(examples[rule]))
            for rule, count in counts.items()
        ]
    return Validation(
        rows=connection.count(name),
        bad=tuple(row(*pair) for pair in broken[True].items()),
        unit="row",
        notes=tuple(notes),
        unusual=tuple(row(*pair) for pair in broken[False].items() if pair[0] not in broken[True]),
        causes=tuple(causes),
    )


def to_sql(plans: dict[str, Plan], layout: Layout) -> str:
    """A query for each law, in the source's dialect, that selects the keys of the rows which break it."""
    parts = [f"-- Each query selects the rows that break one rule. Written for {layout.dialect}."]
    stored = _as_declared(layout)
    for name, plan in plans.items():
        for rule in (rule for rule in rules_of(plan, layout) if rule.standing == "law"):
            query, title = Query(plans, name, layout, stored), f"-- {printable(name)}: {rule.words}"
            try:
                test = query.breaks(rule)
            except NotExpressibleError as error:
                parts.append(f"{title}\n-- Left out: {printable(str(error))}.")
                continue
            key = [f"t.{quoted(own)}" for own in layout.tables[name].key] or ["t.*"]
            if " OVER (" in test:
                flagged = query.select([*key, f"{test} AS breaks_the_rule"])
                parts.append(f"{title}\nSELECT * FROM ({flagged}) flags WHERE breaks_the_rule;")
            else:
                parts.append(f"{title}\n{query.select(key)}\nWHERE {test};")
    return "\n\n".join(parts) + "\n"
