"""`validate`, for a database. It runs as SQL there, and fetches only counts and the rows it lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable
from satisfit.conditions import Unique
from satisfit.databases.access.connections import Connection
from satisfit.databases.checking.queries import Query
from satisfit.databases.checking.statements import Rule, rules_of
from satisfit.databases.families.plans import Plan
from satisfit.databases.layout import Layout
from satisfit.exports.sql import NotExpressibleError
from satisfit.exports.sql.text import quoted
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
        flags = [f"CASE WHEN {sql} THEN 1 ELSE 0 END AS b{at}" for at, sql in enumerate(self.tests.values())]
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
            if isinstance(rule.test, Unique) and set(rule.test.columns) in enforced:
                continue
            query = Query(self.plans, name, self.learned, self.stored)
            try:
                query.breaks(rule)
            except NotExpressibleError as error:
                self.notes.append(f"{printable(name)}: '{rule.words}' was not checked: {error}.")
                continue
            group = rule.test if isinstance(rule.test, Unique) else (query.windowed, place // _RULES_AT_ONCE)
            own = passes.setdefault(group, _Pass(query))
            own.tests[rule] = own.query.breaks(rule)
        return passes.values()

    def count_exceptions(self) -> None:
        """To each rule, in the database that it was learned from, outside the sample too."""
        for name, plan in self.plans.items():
            for own in self._passes(name):
                counts = own.counts(self.connection)
                plan.exceptions |= {rule.words: rows for rule, rows in counts.items() if rows}

    def validate(self, only: str | None) -> Validation:
        source, names = self.connection.name, [name for name in self.plans if only in (None, name)]
        if not names:
            known = ", ".join(self.plans)
            raise SatisfitError(f"--table {only}: the model has no such table. It has {known}.")
        for part in self._lacking():
            raise SatisfitError(printable(f"{source}: it has no {part}. Give a database like the model's."))
        whole = Validation.of_several({name: self._table(name) for name in names})
        if not whole.rows:
            raise SatisfitError(f"{source}: it has no rows, so nothing was checked. Give one with rows.")
        parts: dict[str, Any] = vars(whole) | {"notes": tuple(self.notes)}
        return DatabaseValidation(**parts, unlisted=(self.unlisted[True], self.unlisted[False]))

    def _lacking(self) -> Iterator[str]:
        for name, table in self.learned.tables.items():
            if name not in self.stored.tables:
                yield f"table {name}"
            stored = self.stored.tables.get(name, table).fields
            yield from (f"column {own} in table {name}" for own in table.fields if own not in stored)

    def _table(self, name: str) -> Validation:
        bad, odd, causes = defaultdict[_Row, list[Rule]](list), defaultdict[_Row, list[Rule]](list), []
        for own in self._passes(name):
            counts, examples = own.counts(self.connection), defaultdict[Rule, list[str]](list)
            for fails in {rule.standing == "law" for rule, rows in counts.items() if rows}:
                for row, rule in self._breaches(own, fails):
                    (bad if fails else odd)[row].append(rule)
                    if len(examples[rule]) < _EXAMPLES:
                        examples[rule].append(BadRow(*row[:2], ()).place("row"))
            for rule, rows in counts.items():
                fails = rule.standing == "law"
                causes.append(Cause(rule.words, rule.columns, rows, fails, tuple(examples[rule])))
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
        total = self.connection.value(f"SELECT COUNT(*) {breaking}") if len(rows) == MOST_LISTED else 0
        if (more := total - len(rows)) > 0:
            self.unlisted[fails] += more
            kind = "bad" if fails else "unusual"
            self.notes.append(f"{printable(name)}: {more:,} more {kind} rows are not listed.")
        for row in rows:
            line = row[0] + (self.stored.dialect == "duckdb") if identity == ["t.rowid"] else 0
            spelt = ", ".join("" if cell is None else str(cell) for cell in row[len(identity) : len(cells)])
            known = line, spelt, row[: len(identity)]
            yield from ((known, rule) for at, rule in rules.items() if row[len(cells) + at])


def _listed(row: _Row, rules: Sequence[Rule]) -> BadRow:
    columns = dict.fromkeys(name for rule in rules for name in rule.columns)
    return BadRow(row[0], row[1], tuple(rule.words for rule in rules), tuple(columns))
