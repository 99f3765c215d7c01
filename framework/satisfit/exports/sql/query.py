"""A rule as one query for SQLite, DuckDB and PostgreSQL: the rules first, then how cells are read."""

from collections import defaultdict
from collections.abc import Sequence

from satisfit.base.errors import TooHardError
from satisfit.base.text import printable
from satisfit.conditions import Constraint
from satisfit.conditions import nodes as n
from satisfit.conditions.wording import one_line, reason_text
from satisfit.data.schema import Schema
from satisfit.exports.omissions import OnOmission, each_coded, refuse
from satisfit.exports.sql.conditions import Writer
from satisfit.exports.sql.text import chain, quoted

_RETURN = "CAST(X'0D' AS VARCHAR)"
"""A carriage return in SQLite, for a query that was read in text mode and so lost the literal one."""
_SPACES = f"' \t\xa0\u202f\r\n' || CASE WHEN {_RETURN} < ' ' THEN {_RETURN} ELSE '' END"
_LONGEST_NAME = 63
"""In bytes. PostgreSQL cuts a longer name short."""
_MOST_COLUMNS = 1664
"""Of a subquery in PostgreSQL."""


def to_sql(constraints: Sequence[Constraint], schema: Schema, table: str, omit: OnOmission = refuse) -> str:
    """A query for the rows of `table` that hold only known values and break no constraint."""
    writer, repeats = _QueryWriter(schema, table), []
    # SQLite takes FALSE for the column of that name, if there is one.
    hidden = any(column.name.lower() == "false" for column in schema.columns)
    unbroken = "COALESCE({}, 1 = 1)" if hidden else "({}) IS NOT FALSE"

    def code(constraint: Constraint) -> str:
        words = f"-- {reason_text(constraint.condition, schema)}\n"
        if not isinstance(constraint.condition, n.BatchRule):
            return f"{words}  {unbroken.format(writer.rule(constraint.condition))}"
        repeats.append(f"\nAND {words}  {_no_repeat(constraint.condition, writer, table)}")
        return ""

    rules = list(filter(None, each_coded(constraints, code, omit)))
    checks = list(filter(None, (writer.fits(column.name) for column in schema.modelled)))
    checks[:1] = [f"-- Each column holds only what it can.\n  {first}" for first in checks[:1]]
    head = "-- The rows that a satisfit rule accepts. A term such as 5e-5 allows for rounding.\n"
    head += f'WITH "#spaces" AS (SELECT {_SPACES}) -- What is trimmed off a cell.\n'
    if repeats:
        head += "-- Rows are compared with each other, so each gets its place as a last column.\n"
        head += f', "#rows" AS (SELECT *, ROW_NUMBER() OVER () AS "#row" FROM {quoted(table)})\n'
    source = '"#rows" AS ' * bool(repeats) + quoted(table)
    condition = chain("AND", [*rules, *checks], "1 = 1", "\n  ")
    return (
        f"{head}SELECT * FROM {source} WHERE (SELECT\n  {condition}\n"
        "FROM (\n  -- How the cells are read, typed or as text. A date counts days or seconds from 1970.\n"
        f'  {writer.layers()}\n) AS "#cells"){"".join(repeats)};\n'
    )


def _no_repeat(rule: n.Unique | n.Fixes, writer: Writer, table: str) -> str:
    """The row is the first with its keys or, if they fix a column, has their commonest cell in it."""
    names = rule.columns if isinstance(rule, n.Unique) else rule.keys
    keys = {f"key{place}": writer.reader(name).value() for place, name in enumerate(names)}
    cells = ", ".join(f"{value} AS {key}" for key, value in keys.items())
    filled = " AND ".join(f"CAST({key} AS VARCHAR) <> ''" for key in keys)
    own, votes = '"#row"', "1"
    if isinstance(rule, n.Fixes):
        reader = writer.reader(rule.column)
        own, votes = reader.value(), f"COUNT(*) OVER (PARTITION BY {', '.join(keys)}, own)"
        cells += f", {reader.is_blank()} AS blank"
        filled += f" AND {reader.fits('own', 'blank') or '1 = 1'}"
    window = f'OVER (PARTITION BY {", ".join(keys)} ORDER BY votes DESC, "#row")'
    return (
        '"#row" NOT IN (WITH\n'
        f'    "#keys" AS (SELECT "#row", {own} AS own, {cells} FROM "#rows" AS {quoted(table)}),\n'
        f'    "#votes" AS (SELECT *, {votes} AS votes FROM "#keys" WHERE {filled}),\n'
        f'    "#copies" AS (SELECT *, FIRST_VALUE(own) {window} AS wanted FROM "#votes")\n'
        '    SELECT "#row" FROM "#copies" WHERE own <> wanted OR (own IS NULL) <> (wanted IS NULL))'
    )


class _QueryWriter(Writer):
    """Cells are read in a first layer of subqueries. A named value joins the layer after those it reads."""

    def __init__(self, schema: Schema, table: str) -> None:
        super().__init__(schema, lambda name: f"{quoted(table)}.{quoted(name)}", '(SELECT * FROM "#spaces")')
        self._cells: dict[str, str] = {}
        self._names = {"true", "false", ""}
        self._layers = defaultdict[int, list[str]](list)
        self._depths: dict[n.Condition | n.Term, int] = {}

    def _define(self, words: str, code: str, layer: int) -> str:
        """Names are blind to case, and in SQLite no subquery's column can be called true or false."""
        if (
            words.lower() in self._names
            or words.startswith(("_", "#"))
            or len(words.encode()) > _LONGEST_NAME
        ):
            words = f"#{len(self._names)} {words}".encode()[:_LONGEST_NAME].decode(errors="ignore")
        self._names.add(words.lower())
        self._layers[layer].append(f"-- {printable(words)}\n    {code} AS {quoted(words)}")
        return quoted(words)

    def cell(self, name: str) -> str:
        if name not in self._cells:
            self._cells[name] = self._define(name, self.reader(name).value(), 0)
        return self._cells[name]

    def fits(self, name: str) -> str:
        reader = self.reader(name)
        blank = self._define(f"{name} is blank", reader.is_blank(), 0) if reader.reading.blanks else ""
        return reader.fits(self.cell(name), blank)

    def named(self, node: n.Condition | n.Term, code: str) -> str:
        if len(self._names) >= _MOST_COLUMNS - len(self.schema.columns):
            raise TooHardError("the rule has more parts than a query can name. Export it as .py instead.")
        inside = n.walk(node, lambda part: () if part in self._depths else n.parts_of(part))
        # These may read parts of dates, which are named in layer 1.
        depth = max(
            self._depths.get(own, int(isinstance(own, n.Elapsed | n.Lookup | n.Determines))) for own in inside
        )
        self._depths[node] = depth + 1
        words = f"part {len(self._depths)}" if n.parts_of(node) else reason_text(node, self.schema)
        return self._define(one_line(words, _LONGEST_NAME), code, depth + 1)

    def layers(self) -> str:
        steps = []
        for place, values in enumerate([self._layers[at] for at in sorted(self._layers)] or [["1"]]):
            named = ",\n    ".join(values)
            select = f'SELECT *,\n    {named} FROM "#layer {place - 1}"' if place else f"SELECT\n    {named}"
            steps.append(f'"#layer {place}" AS ({select} LIMIT 1)')
        return "WITH " + ",\n  ".join(steps) + f'\n  SELECT * FROM "#layer {len(steps) - 1}"'
