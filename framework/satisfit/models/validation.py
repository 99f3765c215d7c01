"""What `validate` found: the rows, the rules behind them, and the columns that changed as a whole."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable

_CAUSES_SHOWN, _ROWS_SHOWN = 10, 1000


@dataclass(frozen=True)
class BadRow:
    """`line` counts from 1, in the file or among the rows given; a server's rows have none, and get 0.

    `key` is empty if the table has none.
    """

    line: int
    key: str
    broken: tuple[str, ...]
    columns: tuple[str, ...] = ()
    """Those that the broken rules read, the likeliest to be wrong first."""
    table: str = ""
    """Its table in a database, or its sheet where several were checked."""

    def place(self, unit: str) -> str:
        where = ", ".join(filter(None, [printable(self.table), f"{unit} {self.line}" * (self.line > 0)]))
        return where + f" ({printable(self.key)})" * bool(self.key)

    def to_json(self) -> dict[str, Any]:
        data = {"line": self.line, "key": self.key or None, "broken": list(self.broken)}
        return data | {"columns": list(self.columns)} | ({"table": self.table} if self.table else {})


@dataclass(frozen=True)
class Cause:
    """A rule that was checked, and how many `rows` break it. Unless it `fails` them, they are unusual."""

    rule: str
    columns: tuple[str, ...]
    rows: int
    fails: bool = True
    examples: tuple[str, ...] = ()
    table: str = ""

    @property
    def title(self) -> str:
        return f"{printable(self.table)}: " * bool(self.table) + self.rule


@dataclass(frozen=True)
class Shift:
    """A change in a whole column, which no single row need show."""

    column: str
    kind: Literal["blank", "unit", "shifted"]
    words: str
    table: str = ""

    @property
    def title(self) -> str:
        return f"{printable(self.table)}, " * bool(self.table) + printable(self.column)


@dataclass(frozen=True)
class Validation:
    """The `bad` and the `unusual` among all `rows`, in order. It is true if the rows pass the gate.

    A bad row breaks a law. An unusual one breaks only tendencies, or holds a value that is new.
    """

    rows: int
    bad: Sequence[BadRow]
    unit: str = "line"
    """What a row's `line` counts."""
    notes: tuple[str, ...] = ()
    """What the reader passed over, such as a row of totals."""
    unusual: Sequence[BadRow] = ()
    causes: tuple[Cause, ...] = ()
    """Every rule that was checked, the most often broken first."""
    shifts: tuple[Shift, ...] = ()
    strict: bool = False
    """Whether unusual rows and shifted columns fail too."""
    tolerate: float = 0.0
    """The share of the rows that may fail."""

    def __post_init__(self) -> None:
        require_rate(self.tolerate)

    @classmethod
    def of_several(cls, tables: Mapping[str, "Validation"]) -> "Validation":
        """The outcomes of these tables or sheets as one, in which each row and rule names its own."""

        def named(field: str) -> list[Any]:
            return [replace(one, table=name) for name, own in tables.items() for one in getattr(own, field)]

        return cls(
            rows=sum(own.rows for own in tables.values()),
            bad=tuple(named("bad")),
            unit=next(iter(tables.values())).unit,
            notes=tuple(dict.fromkeys(note for own in tables.values() for note in own.notes)),
            unusual=tuple(named("unusual")),
            causes=tuple(sorted(named("causes"), key=lambda cause: -cause.rows)),
            shifts=tuple(named("shifts")),
        )

    @property
    def failing(self) -> int:
        """The number of rows that fail."""
        return len(self.bad) + self.strict * len(self.unusual)

    @property
    def passed(self) -> bool:
        return self.tolerated and not (self.strict and self.shifts)

    @property
    def tolerated(self) -> bool:
        """Whether few enough rows fail."""
        return not self.failing or self.failing / self.rows <= self.tolerate

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Validation: {len(self.bad):,} of {self.rows:,} rows are bad, {len(self.unusual):,} unusual>"

    def __str__(self) -> str:
        """The rows that fail, then the summary, where a terminal leaves it in view."""
        shown = [*self.bad[:_ROWS_SHOWN], *self.unusual[: _ROWS_SHOWN * self.strict]][:_ROWS_SHOWN]
        lines = [f"{row.place(self.unit)}: {'; '.join(row.broken)}" for row in shown]
        if self.failing > len(shown):
            lines.append(f"... and {self.failing - len(shown):,} more rows; --json lists them all")
        return "\n".join([*lines, *[""] * bool(lines), *self.notes, self.summary()])

    def summary(self) -> str:
        """How many rows are bad and unusual, with the commonest causes and examples of each."""
        if self.bad:
            lines = [f"Bad rows: {len(self.bad):,} of {self.rows:,}.", *self._grouped(fails=True)]
        else:
            lines = [f"No bad row among {self.rows:,}."]
        if self.unusual:
            fate = "They fail, with --strict" if self.strict else "They pass; --strict would fail them"
            lines += ["", f"Unusual rows: {len(self.unusual):,}. {fate}.", *self._grouped(fails=False)]
        if self.shifts:
            lines += ["", "Whole columns that have changed:"]
            lines += [f"  {shift.title}: {shift.words}" for shift in self.shifts]
        if self.tolerate and self.failing:
            allowed = f"{'within' if self.tolerated else 'over'} the {100 * self.tolerate:.6g}% tolerated"
            lines += ["", f"{self.failing / self.rows:.2%} of the rows fail, {allowed}."]
        return "\n".join(lines)

    def _grouped(self, fails: bool) -> list[str]:
        causes = [cause for cause in self.causes if cause.rows and cause.fails == fails]
        lines = []
        for cause in causes[:_CAUSES_SHOWN]:
            lines += [f"{cause.rows:>9,}  {cause.title}", *(f"{'':13}{one}" for one in cause.examples)]
        rest = len(causes) - _CAUSES_SHOWN
        return lines + [f"{'':11}and {rest:,} more; --json lists them all"] * (rest > 0)

    def counts(self) -> Counter[str]:
        """How many bad rows break each rule."""
        return Counter(rule for row in self.bad for rule in row.broken)

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "rows": self.rows,
            "bad_rows": len(self.bad),
            "bad": [row.to_json() for row in self.bad],
            "unusual_rows": len(self.unusual),
            "unusual": [row.to_json() for row in self.unusual],
            "causes": [asdict(cause) for cause in self.causes if cause.rows],
            "shifts": [asdict(shift) for shift in self.shifts],
            "notes": list(self.notes),
        }


def require_rate(tolerate: float) -> None:
    if not 0 <= tolerate < 1:
        raise SatisfitError(
            f"--tolerate {tolerate:g} is no share of the rows. For one in a hundred, give 0.01 or 1%."
        )
