"""From the tree of a rule's words to terms: numbers, dates and the cells of listed rows."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from satisfit.base.errors import SatisfitError
from satisfit.conditions import nodes as n
from satisfit.conditions.arithmetic import unit_of
from satisfit.conditions.calendar import time_zone
from satisfit.conditions.lookups import cell_text
from satisfit.conditions.syntax import ABSENT, Node
from satisfit.conditions.vocabulary import TRUTHS, Vocabulary, exact, number, shown
from satisfit.conditions.wording import name_text, number_text
from satisfit.data.schema import Column

DATE_PARTS = ("year", "month", "day", "weekday", "hour", "minute", "date")
FUNCTIONS = (*DATE_PARTS, "years", "months", "clock_minutes", "lookup")
"""Those that give a number. A plugin's function gives a truth."""
_EXAMPLES = {"month": "2024-01", "day": "2024-01-31", "second": "2024-01-31 18:30", "clock": "18:30"}
_PLAIN = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")


def items_of(node: Node) -> tuple[Node, ...]:
    return node.parts if node.kind in ("list", "brackets") else (node,)


def _signed(sign: Node, term: n.Term) -> n.Term:
    def minus(value: n.Exact) -> n.Exact:
        return -value if isinstance(value, int) else value.copy_negate()

    match term:
        case _ if sign.text in ("", "+"):
            return term
        case n.Number(value, ""):
            return n.Number(minus(value))
        case n.Sum(((weight, inner),)):
            return n.Sum(((minus(weight), inner),))
    return n.Sum(((-1, term),))


class Terms(ABC):
    """Reads one rule's terms. It refuses a rule that would take far more work than its length suggests."""

    def __init__(self, words: Vocabulary, length: int) -> None:
        self.words, self.schema, self.steps = words, words.schema, 1000 + 8 * length

    def _step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise SatisfitError("it nests too many chains or equivalences. Split it into simpler rules.")

    @abstractmethod
    def condition(self, node: Node) -> n.Condition:
        """Among numbers, it counts as 1 or 0."""

    def _flag(self, column: Column) -> n.Condition:
        if column.kind == "boolean":
            return n.Truth(column.name)
        if self.words.is_flag(column):
            return n.Among(column.name, tuple(level for level in column.levels if TRUTHS.get(level.lower())))
        test = " > 0" if column.numeric else f"={column.levels[-1]}" if column.levels else " is not blank"
        raise SatisfitError(
            f"column {shown(column.name)} is not Boolean, so it is no condition by itself."
            f" Compare it, as in {shown(name_text(column.name) + test)}."
        )

    def term(self, node: Node) -> n.Term:
        self._step()
        match node.kind, node.parts:
            case ("list", [only]):
                return self.term(only)
            case ("sum", [first, *rest]):
                terms = map(_signed, [ABSENT, *rest[::2]], map(self.term, [first, *rest[1::2]]))
                single = [t.terms[0] if isinstance(t, n.Sum) and len(t.terms) == 1 else (1, t) for t in terms]
                return n.Sum(tuple(single))
            case ("signed", [sign, inner]):
                return _signed(sign, self.term(inner))
            case ("scaled", [left, right]):
                return self._product(self.term(left), "*", self.term(right))
            case ("product", [left, sign, right]):
                return self._product(self.term(left), sign.text.lower(), self.term(right))
            case ("call", [name, *arguments]) if name.text.lower() in FUNCTIONS:
                return self._call(node, name.text.lower(), arguments)
            case ("NUMBER" | "MOMENT" | "TEXT", _) if node.kind != "TEXT" or not self.words.find(node):
                if value := number(node.content):
                    return value
                if node.kind != "TEXT":
                    raise SatisfitError(
                        f"{shown(node.text)} is no number or date that can be read. Write one like 12.5,"
                        " 2024-01-31 or 18:30, with at most 200 digits."
                    )
            case ("WORD", _) if node.text.lower() in ("true", "false"):
                return n.Number(int(node.text.lower() == "true"))
        if node.kind in ("WORD", "NAME", "TEXT"):
            return self._value(self.words.column(node))
        return n.Indicator(self.condition(node))

    def _value(self, column: Column) -> n.Term:
        if column.numeric or column.values:
            return n.Value(column.name)
        if self.words.is_flag(column):
            return n.Indicator(self._flag(column))
        if not column.levels:
            raise SatisfitError(
                f"column {shown(column.name)} holds keys or text, not numbers. Test it with 'matches',"
                " 'is unique' or 'is blank', or learn with --numeric for that column."
            )
        label = next((level for level in column.levels if level and not number(level)), column.levels[-1])
        raise SatisfitError(
            f"column {shown(column.name)} holds labels such as {shown(label)}, not numbers."
            " Test it with =, != or 'in (...)'."
        )

    def _product(self, left: n.Term, sign: str, right: n.Term) -> n.Term:
        if sign in ("%", "mod"):
            return n.Remainder(left, right)
        if sign == "/":
            divisor = Fraction(right.value) if isinstance(right, n.Number) else Fraction(0)
            if not divisor or 10**12 % divisor.numerator:
                raise SatisfitError(
                    "this division is not exact in decimals. Multiply the other side instead: a = b * c."
                    " Write a date as 2024-01-31."
                )
            return n.Sum(((exact(Decimal(divisor.denominator) / divisor.numerator), left),))
        if isinstance(left, n.Number) and not left.unit:
            return n.Sum(((left.value, right),))
        return n.Product(left, right)

    def _call(self, node: Node, name: str, arguments: list[Node]) -> n.Term:
        match name, arguments:
            case "years" | "months", [start, end]:
                first, last = (self._dates(word, name).name for word in (start, end))
                return n.Elapsed("year" if name == "years" else "month", first, last)
            case "clock_minutes", [word]:
                column = self.words.column(word)
                if column.unit or not isinstance(self._value(column), n.Value):
                    raise SatisfitError(f"column {shown(column.name)} holds no numbers such as 1430.")
                return n.ClockMinutes(column.name)
            case "lookup", [keys, *rows]:
                return n.Lookup(*self._table(items_of(keys), None, rows))
        return self._date_part(node)

    def _date_part(self, node: Node) -> n.DatePart:
        name, *arguments = node.parts
        part, zone = name.text.lower(), arguments[1].content if len(arguments) == 2 else ""
        if part not in DATE_PARTS or len(arguments) not in (1, 2):
            raise SatisfitError(
                f"{shown(node.text)} has the wrong arguments. Write a function as in month(sent),"
                ' hour(sent, "Europe/Paris"), years(born, hired) or lookup(item, (pen, 2), (ink, 5)).'
            )
        column = self._dates(arguments[0], part)
        if zone and time_zone(zone) and column.unit != "second":
            raise SatisfitError(f"column {shown(column.name)} holds no timestamps. Remove the zone.")
        return n.DatePart(part, column.name, zone)  # type: ignore[arg-type]

    def _dates(self, word: Node, function: str) -> Column:
        column = self.words.column(word)
        if not column.unit or (column.unit == "clock" and function not in ("hour", "minute")):
            raise SatisfitError(f"column {shown(column.name)} holds no dates. Remove {function}(...).")
        return column

    def _as_day(self, term: n.Term, other: n.Term) -> n.Term:
        """A timestamp that is compared with a column of dates stands for its day."""
        units = unit_of(term, self.schema), unit_of(other, self.schema)
        if isinstance(term, n.Value) and units == ("second", "day") and n.columns_of(other):
            return n.DatePart("date", term.column)
        return term

    def _dated(self, term: n.Term, other: n.Term, node: Node, other_node: Node) -> n.Term:
        """`term` with its dates in the unit of what it is compared with."""
        own, unit = unit_of(term, self.schema), unit_of(other, self.schema)
        if not n.columns_of(other):
            return self._in_unit(term, self._first_unit(term))
        if not n.columns_of(term) and not own and unit:
            plain = term if isinstance(term, n.Number) else n.Number(0)
            if number_text(plain.value, unit) != number_text(plain.value):
                raise SatisfitError(
                    f"{shown(node.text)} is not a date or a time. Write it as {_EXAMPLES[unit]}."
                )
        if own and unit and own != unit and n.columns_of(term):
            raise SatisfitError(
                f"{shown(node.text)} counts in {own}s and {shown(other_node.text)} in {unit}s."
                " Compare like with like: date(COLUMN) is the day of a timestamp."
            )
        return self._in_unit(term, self._first_unit(term) or self._first_unit(other))

    def _first_unit(self, term: n.Term) -> str:
        if isinstance(term, n.Sum):
            return next(filter(None, (self._first_unit(part) for _, part in term.terms)), "")
        return "" if isinstance(term, n.Number) else unit_of(term, self.schema)

    def _in_unit(self, term: n.Term, unit: str) -> n.Term:
        match term:
            case n.Sum(terms):
                return n.Sum(tuple((weight, self._in_unit(part, unit)) for weight, part in terms))
            case n.Number(value, "day") if unit == "second":
                return n.Number(value * 86_400, unit)
            case n.Number(value, "second") if unit == "day" and not value % 86_400:
                return n.Number(int(value // 86_400), unit)
            case n.Number(value, own) if own and own != unit:
                fix = (
                    f"Write it as {_EXAMPLES[unit]}" if unit else "Compare it with a column of dates or times"
                )
                raise SatisfitError(
                    f"{number_text(value, own)} does not fit what it is compared with. {fix}."
                )
        return term

    def _constant(self, column: Column, value: Node) -> n.Term:
        """In quotes, it may be spelt as the column's cells are."""
        if value.kind == "TEXT" and math.isfinite(own := column.number(value.content)):
            return n.Number(exact(Decimal(repr(own))), column.unit)
        return self._dated(self.term(value), n.Value(column.name), value, ABSENT)

    def _cells(self, row: Node, width: int) -> tuple[Node, ...]:
        if len(items_of(row)) != width:
            raise SatisfitError(f"{shown(row.text)} should have {width} value(s), one for each column.")
        return items_of(row)

    def _cell(self, key: Column | n.DatePart | None, value: Node) -> str:
        """A cell of a listed row: of a column, of a part of a date, or else a plain number."""
        if isinstance(key, Column) and not key.numeric:
            return self.words.level(key, value.content)
        if not value.content:
            return ""
        if (
            value.kind == "NUMBER"
            and not (isinstance(key, Column) and key.unit)
            and _PLAIN.fullmatch(value.text)
        ):
            return cell_text(float(value.text))
        if isinstance(key, Column):
            constant = self._constant(key, value)
        else:
            constant = number(value.content) or self.term(value)
        if not isinstance(constant, n.Number):
            raise SatisfitError(f"{shown(value.text)} is not a number or a date. A table lists only values.")
        return cell_text(float(constant.value))

    def _key(self, node: Node) -> Column | n.DatePart:
        return self._date_part(node) if node.kind == "call" else self.words.column(node)

    def _table(
        self, keys: Sequence[Node], target: Column | n.DatePart | None, rows: Sequence[Node]
    ) -> tuple[tuple[str | n.DatePart, ...], tuple[tuple[str, ...], ...]]:
        """The keys and the rows of a `Determines` or a `Lookup`."""
        columns, table = [*map(self._key, keys)], dict[tuple[str, ...], str]()
        for row in rows:
            *key, cell = map(self._cell, [*columns, target], self._cells(row, len(keys) + 1))
            if table.setdefault(tuple(key), cell) != cell:
                raise SatisfitError(f"{shown(row.text)} gives its key a second value. Keep one.")
        names = tuple(own.name if isinstance(own, Column) else own for own in columns)
        return names, tuple((*key, cell) for key, cell in table.items())
