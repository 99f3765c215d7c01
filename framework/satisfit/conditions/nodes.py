"""The nodes of a condition. They name columns, so they mean the same under any order of columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import product
from typing import Any, Literal, TypeAlias

from satisfit.base.graphs import PartsOf, Shareable, fold, named_parts
from satisfit.conditions.lookups import Index

Exact: TypeAlias = int | Decimal
Operator = Literal["<", "<=", "=", "!=", ">=", ">"]
OPPOSITE: dict[str, Operator] = {"<": ">=", "<=": ">", "=": "!=", "!=": "=", ">=": "<", ">": "<="}


@dataclass(frozen=True)
class Value:
    """The number in a numeric, ordered or Boolean column."""

    column: str


@dataclass(frozen=True)
class Number:
    """A constant. With a column's `unit`, it is written as a date or a time."""

    value: Exact
    unit: str = ""


@dataclass(frozen=True)
class Sum:
    """Terms, each after its weight."""

    terms: "tuple[tuple[Exact, Term], ...]"


@dataclass(frozen=True)
class Product:
    left: "Term"
    right: "Term"


@dataclass(frozen=True)
class Remainder:
    """`left` modulo `right`, with the sign of `right`. Modulo 0 it is `left`."""

    left: "Term"
    right: "Term"


@dataclass(frozen=True)
class DatePart:
    """Of a date or a timestamp. Monday is weekday 1, and `date` counts days from 1970.

    With a `zone`, such as `America/New_York`, a timestamp in UTC is read on that zone's clocks.
    """

    part: Literal["year", "month", "day", "weekday", "hour", "minute", "date"]
    column: str
    zone: str = ""


@dataclass(frozen=True)
class Elapsed:
    """The whole years or months from the date in one column to that in another, as an age is counted."""

    unit: Literal["year", "month"]
    start: str
    end: str

    def by_parts(self) -> Sum:
        """The same in parts of dates, for exports: a difference, less 1 if the day has yet to come round."""

        def since(**weights: int) -> Sum:
            ends = product(weights.items(), ((1, self.end), (-1, self.start)))
            return Sum(tuple((sign * w, DatePart(part, name)) for (part, w), (sign, name) in ends))  # type: ignore[arg-type]

        whole = since(year=1) if self.unit == "year" else since(year=12, month=1)
        rest = since(month=32, day=1) if self.unit == "year" else since(day=1)
        return Sum((*whole.terms, (-1, Indicator(Compare(rest, "<", Number(0))))))


@dataclass(frozen=True)
class ClockMinutes:
    """The minutes after midnight of a time that is written as the number HHMM."""

    column: str


@dataclass(frozen=True, eq=False)
class Lookup(Shareable):
    """The number that ends the one of the `rows` that starts with the `keys`; blank if none does.

    The keys and the rows are as in `Determines`.
    """

    keys: tuple[str | DatePart, ...]
    rows: tuple[tuple[str, ...], ...]

    @cached_property
    def index(self) -> Index:
        return Index(self.rows, len(self.keys), len(self.keys) + 1)


@dataclass(frozen=True)
class Indicator:
    """1 where the condition is true, else 0."""

    condition: "Condition"


@dataclass(frozen=True, eq=False)
class Compare(Shareable):
    """`within` is the difference that `=` lets pass, for amounts that were rounded."""

    left: "Term"
    operator: Operator
    right: "Term"
    within: Exact = 0

    @property
    def gap(self) -> Sum:
        """`left - right`."""
        return Sum(((1, self.left), (-1, self.right)))


@dataclass(frozen=True)
class Truth:
    """A Boolean column is true."""

    column: str


@dataclass(frozen=True, eq=False)
class Among(Shareable):
    """A column that is not numeric has one of these levels or texts."""

    column: str
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Blank:
    column: str


@dataclass(frozen=True)
class Distinct:
    """No two of these columns have the same level or text. A blank differs from everything."""

    columns: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Listed(Shareable):
    """These columns hold one of the `rows`, whose cells are as in `Determines`."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    @cached_property
    def index(self) -> Index:
        return Index(self.rows, len(self.columns), len(self.columns))


@dataclass(frozen=True, eq=False)
class Determines(Shareable):
    """Each of the `rows` has the cells of the `keys`, then the cell that `column` must have with them.

    A key is a column's name or a part of a date. Keys that are not listed leave `column` free. A cell is a
    level or a text or, for a numeric column or a part of a date, the `cell_text` of a number.
    """

    keys: tuple[str | DatePart, ...]
    column: str
    rows: tuple[tuple[str, ...], ...]

    @cached_property
    def index(self) -> Index:
        return Index(self.rows, len(self.keys), len(self.keys) + 1)


@dataclass(frozen=True)
class Matches:
    """The whole cell matches a regular expression in RE2's syntax. A blank leaves it undecided."""

    column: str
    pattern: str


@dataclass(frozen=True)
class Call:
    """A plugin's named function is true of the texts in these columns. A blank leaves it undecided.

    Only the name is saved. Without a `function`, the installed plugins are asked for one of that name.
    """

    name: str
    columns: tuple[str, ...]
    function: Callable[..., bool] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Unique:
    """No earlier row has the same cells in these columns. A blank leaves it undecided.

    It is a rule on a whole batch, so it stands alone, and not inside another condition.
    """

    columns: tuple[str, ...]


@dataclass(frozen=True)
class Fixes:
    """`column` has the commonest cell of the rows with the same `keys`; of several, the earliest.

    A blank key leaves it undecided. Unlike `Determines`, it lists nothing. Like `Unique`, it is a rule on a
    whole batch.
    """

    keys: tuple[str, ...]
    column: str


@dataclass(frozen=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True, eq=False)
class AllOf(Shareable):
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True, eq=False)
class AnyOf(Shareable):
    conditions: "tuple[Condition, ...]"


@dataclass(frozen=True, eq=False)
class Requires(Shareable):
    premise: "Condition"
    consequence: "Condition"


@dataclass(frozen=True, eq=False)
class Iff(Shareable):
    left: "Condition"
    right: "Condition"


Arithmetic: TypeAlias = Sum | Product | Remainder
Term: TypeAlias = Value | Number | Arithmetic | DatePart | Elapsed | ClockMinutes | Lookup | Indicator
BatchRule: TypeAlias = Unique | Fixes
Atom: TypeAlias = (
    Compare | Truth | Among | Blank | Distinct | Listed | Determines | Matches | Call | BatchRule
)
Condition: TypeAlias = Atom | Not | AllOf | AnyOf | Requires | Iff


def parts_of(node: Condition | Term) -> tuple[Any, ...]:
    """The conditions and terms right inside it."""
    match node:
        case AllOf(parts) | AnyOf(parts):
            return parts
        case Not(inner) | Indicator(inner):
            return (inner,)
        case Sum(terms):
            return tuple(term for _, term in terms)
        case Product(a, b) | Remainder(a, b) | Compare(a, _, b) | Requires(a, b) | Iff(a, b):
            return a, b
    return ()


def walk(node: Condition | Term, parts_of: PartsOf = parts_of) -> Iterator[Any]:
    """It and all that is inside it, in the order of writing. A part that is shared comes once."""
    seen, stack = set(), [node]
    while stack:
        if id(own := stack.pop()) not in seen:
            seen.add(id(own))
            yield own
            stack += reversed(parts_of(own))


def conjuncts(condition: Condition) -> list[Condition]:
    """Parts that all have to hold, none of them an `AllOf`."""
    inside = walk(condition, lambda node: node.conditions if isinstance(node, AllOf) else ())
    return [part for part in inside if not isinstance(part, AllOf)]


def shared_parts(node: Condition | Term) -> list[Condition]:
    """The conditions in it that are to be worked out or named first. Most rules have none."""
    if not any(map(parts_of, parts_of(node))):
        return []
    return named_parts(node, parts_of, lambda part: isinstance(part, Condition))


def rewritten(node: Any, change: Callable[[Any], Any]) -> Any:
    """With `change(part)` in the place of each part that has no parts of its own."""

    def rebuilt(own: Any, parts: list[Any]) -> Any:
        match own:
            case _ if not parts:
                return change(own)
            case AllOf() | AnyOf():
                return type(own)(tuple(parts))
            case Sum(terms):
                return Sum(tuple((weight, part) for (weight, _), part in zip(terms, parts, strict=True)))
            case Compare():
                return replace(own, left=parts[0], right=parts[1])
        return type(own)(*parts)

    return fold(node, parts_of, rebuilt)


def columns_of(node: Condition | Term) -> tuple[str, ...]:
    """The columns that it reads, each once, in the order of writing."""
    return tuple(dict.fromkeys(name for own in walk(node) for name in _own_columns(own)))


def _own_columns(node: Condition | Term) -> tuple[str, ...]:
    match node:
        case Value() | Truth() | Among() | Blank() | Matches() | DatePart() | ClockMinutes():
            return (node.column,)
        case Distinct() | Listed() | Call() | Unique():
            return node.columns
        case Fixes(keys, column):
            return *keys, column
        case Elapsed(_, start, end):
            return start, end
        case Lookup() | Determines():
            names = tuple(key if isinstance(key, str) else key.column for key in node.keys)
            return (*names, node.column) if isinstance(node, Determines) else names
    return ()


def is_batch_rule(condition: Condition) -> bool:
    """Whether it compares a row with other rows."""
    return any(isinstance(node, BatchRule) for node in walk(condition))
