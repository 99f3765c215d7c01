"""`validate`, for a database. It runs as SQL there, and fetches only counts and the rows it lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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

_Row = tuple[int, str, tuple[Any, ...]]
"""A row's line, its key, and what the database knows it by."""


@dataclass(frozen=True, repr=False)
class DatabaseValidation(Validation):
    unlisted: tuple[int, int] = (0, 0)
    """The bad rows, and the unusual ones, that were counted but not fetched."""

    @property
    def failing(self) -> int:
        return super().failing + self.unlisted[0] + self.strict * self.unlisted[1]


@dataclass
class _Pass:
    """Rules that one pass over a table checks."""

    query: Query
    tests: dict[Rule, str] = field(default_factory=dict)

    def flagged(self, cells: Sequence[str] = ()) -> str:
        flags = [
            f"CASE WHEN {test} THEN 1 ELSE 0 END AS b{at}" for at, test in enumerate(self.tests.values())
        ]
        named = [f"{cell} AS c{at}" for at, cell in enumerate(cells)]
        return f"FROM ({self.query.select([*named, *flags])}) flags"

    def counts(self, connection: Connection) -> dict[Rule, int]:
        """Of the rows that break each rule."""
        sums = ", ".join(f"COALESCE(SUM(b{at}), 0)" for at in range(len(self.tests)))
        return dict(zip(self.tests, connection.rows(f"SELECT {sums} {self.flagged()}")[0], strict=True))


@dataclass
class Checker:
    """The `stored` layout is that of the database which is asked."""

    plans: dict[str, Plan]
    learned: Layout
    connection: Connection
    stored: Layout
    notes: list[str] = field(default_factory=list)
    unlisted: Counter[bool] = field(default_factory=Counter)

    def _passes(self, name: str) -> Iterable[_Pass]:
        """Each sort of the table is a pass of its own. A key that the database enforces needs none."""
        passes, enforced = dict[object, _Pass](), [set(key) for key in self.stored.tables[name].keys]
        for place, rule in enumerate(rules_of(self.plans[name], self.learned)):
            if isinstance(rule.test, Key) and set(rule.test.columns) in enforced:
                continue
            query = Query(self.plans, name, self.learned, self.stored)
            try:
                sorts = " OVER (" in query.breaks(rule)
            except NotExpressibleError as error:
                self.notes.append(f"{printable(name)}: '{rule.words}' was not checked: {error}.")
                continue
            group = rule.test if isinstance(rule.test, Key) else (sorts, place // _RULES_AT_ONCE)
            own = passes.setdefault(group, _Pass(query))
            own.tests[rule] = own.query.breaks(rule)
        return passes.values()

    def count_exceptions(self) -> None:
        """To each rule, in the database that it was learned from, outside the sample too."""
        for name, plan in self.plans.items():
            for own in self._passes(name):
                plan.exceptions |= {
                    rule.words: rows for rule, rows in own.counts(self.connection).items() if rows
                }

    def validate(self, only: str | None) -> Validation:
        source = self.connection.name
        if only is not None and only not in self.plans:
            raise SatisfitError(
                f"--table {only}: the model has no such table. It has {', '.join(self.plans)}."
            )
        for name, table in self.learned.tables.items():
            stored = self.stored.tables.get(name)
            lacking = (
                [f"column {own} in " for own in table.fields if own not in stored.fields] if stored else [""]
            )
            if lacking:
                raise SatisfitError(
                    printable(
                        f"{source}: it has no {lacking[0]}table {name}. Give a database like the model's."
                    )
                )
        whole = Validation.of_several(
            {name: self._table(name) for name in self.plans if only in (None, name)}
        )
        if not whole.rows:
            raise SatisfitError(
                f"{source}: it has no rows, so nothing was checked. Give a database with rows."
            )
        parts: dict[str, Any] = vars(whole) | {
            "notes": tuple(self.notes),
            "unlisted": (self.unlisted[True], self.unlisted[False]),
        }
        return DatabaseValidation(**parts)

    def _table(self, name: str) -> Validation:
        bad, odd, causes = defaultdict[_Row, list[Rule]](list), defaultdict[_Row, list[Rule]](list), []
        for own in self._passes(name):
            counts, examples = own.counts(self.connection), defaultdict[Rule, list[str]](list)
            for fails in {rule.standing == "law" for rule, rows in counts.items() if rows}:
                for row, rule in self._breaches(own, fails):
                    (bad if fails else odd)[row].append(rule)
                    examples[rule] += [BadRow(*row[:2], ()).place("row")] * (len(examples[rule]) < _EXAMPLES)
            for rule, rows in counts.items():
                causes.append(
                    Cause(rule.words, rule.columns, rows, rule.standing == "law", tuple(examples[rule]))
                )
        unusual = tuple(_listed(row, rules) for row, rules in odd.items() if row not in bad)
        listed = tuple(_listed(row, rules) for row, rules in bad.items())
        return Validation(self.connection.count(name), listed, "row", (), unusual, tuple(causes))

    def _breaches(self, own: _Pass, fails: bool) -> Iterator[tuple[_Row, Rule]]:
        """Of the laws, or of the other rules."""
        name, identity = own.query.table, own.query.identity
        key = self.learned.tables[name].key or sorted(self.plans[name].linked)
        rules = {at: rule for at, rule in enumerate(own.tests) if (rule.standing == "law") == fails}
        cells = [*identity, *(f"t.{quoted(column)}" for column in key)]
        breaking = f"{own.flagged(cells)} WHERE {' + '.join(f'b{at}' for at in rules)} > 0"
        rows = self.connection.rows(f"SELECT * {breaking} ORDER BY c0 LIMIT {MOST_LISTED}")
        if len(rows) == MOST_LISTED and (
            more := self.connection.value(f"SELECT COUNT(*) {breaking}") - len(rows)
        ):
            self.unlisted[fails] += more
            self.notes.append(
                f"{printable(name)}: {more:,} more {'bad' if fails else 'unusual'} rows are not listed."
            )
        for row in rows:
            line = row[0] + (self.stored.dialect == "duckdb") if identity == ["t.rowid"] else 0
            spelt = ", ".join("" if cell is None else str(cell) for cell in row[len(identity) : len(cells)])
            yield from (
                ((line, spelt, row[: len(identity)]), rule)
                for at, rule in rules.items()
                if row[len(cells) + at]
            )


def _listed(row: _Row, rules: Sequence[Rule]) -> BadRow:
    columns = dict.fromkeys(name for rule in rules for name in rule.columns)
    return BadRow(row[0], row[1], tuple(dict.fromkeys(rule.words for rule in rules)), tuple(columns))
