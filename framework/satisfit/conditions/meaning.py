"""From the tree of a rule's words to a condition on a schema's columns."""

import inspect
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from typing import cast

from satisfit.base.errors import SatisfitError
from satisfit.conditions import nodes as n
from satisfit.conditions.calendar import time_zone
from satisfit.conditions.evaluation import unit_of
from satisfit.conditions.functions import find_function, function_names
from satisfit.conditions.lookups import cell_text
from satisfit.conditions.patterns import require_pattern
from satisfit.conditions.syntax import ABSENT, Node
from satisfit.conditions.vocabulary import TRUTHS, Vocabulary, exact, number, shown
from satisfit.conditions.wording import name_text, number_text
from satisfit.data.schema import Column

_SIGNS = {"==": "=", "=<": "<=", "≤": "<=", "≥": ">=", "<>": "!=", "≠": "!="}
_QUANTITIES = {"exactly": "=", "atmost": "<=", "atleast": ">=", "morethan": ">"}
_SPELT = ("", "one", "two", "three")
_REMAINDERS = {"even": (2, 0), "odd": (2, 1), "whole": (1, 0)}
_BLANKS = ("blank", "empty", "null", "missing")
_TERMS = ("sum", "product", "signed", "scaled", "call", "NUMBER", "MOMENT")
DATE_PARTS = ("year", "month", "day", "weekday", "hour", "minute", "date")
FUNCTIONS = (*DATE_PARTS, "years", "months", "clock_minutes", "lookup")
"""Those that give a number. A plugin's function gives a truth."""
_NOT_TESTS = {
    "positive negative nonnegative nonzero zero": "Compare it, as in: x > 0",
    "distinct duplicate duplicated duplicates repeated key pk primary_key uniq": "Write: x is unique",
    "number numeric integer int float decimal finite nan": "Write 'x is whole', or give its bounds",
    "required mandatory present filled nullable notnull na": "Write: x is not blank",
    "text string alpha alphanumeric digits uppercase lowercase email url uuid": 'Write: x matches "PATTERN"',
    "date datetime timestamp boolean bool valid constant": "State its bounds, or list its values",
    "sorted increasing decreasing ascending descending monotonic sequential": "No rule reads the rows' order",
}
"""Words after `is` that sound like tests, which the language lacks, and what to do instead."""
_PLAIN = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_FEW_NUMBERS = 12
"""A list of more numbers is looked up, and not compared one by one."""
_EXAMPLES = {"month": "2024-01", "day": "2024-01-31", "second": "2024-01-31 18:30", "clock": "18:30"}
_MOST_NUMERIC_DIFFERENT = 100


def _denied(condition: n.Condition, denial: object) -> n.Condition:
    if not denial:
        return condition
    return condition.condition if isinstance(condition, n.Not) else n.Not(condition)


def _joined(join: type[n.AllOf] | type[n.AnyOf], parts: list[n.Condition]) -> n.Condition:
    return parts[0] if len(parts) == 1 else join(tuple(parts))


def _items(node: Node) -> tuple[Node, ...]:
    return node.parts if node.kind in ("list", "brackets") else (node,)


def _may_be_blank(column: Column) -> bool:
    return "" in column.levels or not column.levels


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


class Meaning:
    """One rule's. It refuses a rule that would take far more work than its length suggests."""

    def __init__(self, words: Vocabulary, length: int) -> None:
        self.words, self.schema, self.steps = words, words.schema, 1000 + 8 * length
        self.parts: dict[str, n.Condition] = {}
        """What the names after `where` stand for."""

    def _step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise SatisfitError("it nests too many chains or equivalences. Split it into simpler rules.")

    def rule(self, node: Node) -> n.Condition:
        """A whole rule, which alone may be one on a batch."""
        condition = self.condition(node)
        tops = condition.conditions if isinstance(condition, n.AllOf) else (condition,)
        if any(n.is_batch_rule(top) and not isinstance(top, n.BatchRule) for top in tops):
            raise SatisfitError(
                "'is unique', like 'determines' without a table, speaks of all the rows at once, so it cannot"
                " be part of another condition. Give it a line of its own."
            )
        return condition

    def condition(self, node: Node) -> n.Condition:
        self._step()
        match node.kind, node.parts:
            case ("list" | "brackets", [only]):
                return self.condition(only)
            case ("where", [whole, *parts]):
                for name, meant in (part.parts for part in parts):
                    if name.text in self.parts:
                        raise SatisfitError(f"{shown(name.text)} is defined twice. Rename one.")
                    self.parts[name.text] = self.condition(meant)
                return self.condition(whole)
            case ("PART", _) if node.text in self.parts:
                return self.parts[node.text]
            case ("PART", _):
                raise SatisfitError(
                    f"{shown(node.text)} is not defined yet. Define it after 'where', before the parts that"
                    " use it, as in: @a or b where @a := c and d. Put a value with an @ in quotes."
                )
            case ("iff" | "xor", [left, right]):
                # Each side is read twice, as it will be when it is lowered or exported.
                sides = [self.condition(side) for side in (left, right, left, right)]
                return _denied(n.Iff(*sides[:2]), node.kind == "xor")
            case ("requires" | "excludes", [left, right]):
                consequence = _denied(self.condition(right), node.kind == "excludes")
                return n.Requires(self.condition(left), consequence)
            case ("any" | "all", parts):
                return _joined(n.AnyOf if node.kind == "any" else n.AllOf, [*map(self.condition, parts)])
            case ("not", [inner]):
                return n.Not(self.condition(inner))
            case ("compare", [*chain, within]):
                links = zip(chain[::2], chain[1::2], chain[2::2], strict=False)
                return _joined(n.AllOf, [self._comparison(a, sign.text, b, within) for a, sign, b in links])
            case ("is", [subject, denial, value]):
                return _denied(self._is(subject, value), denial.text)
            case ("in", [subject, denial, listed, _]):
                return _denied(self._in(_items(subject), _items(listed)), denial.text)
            case ("between", [subject, denial, low, high]):
                ends = self._comparison(subject, ">=", low), self._comparison(subject, "<=", high)
                return _denied(n.AllOf(ends), denial.text)
            case ("multiple", [subject, denial, step]):
                rest = n.Remainder(self.term(subject), self.term(step))
                return n.Compare(rest, "!=" if denial.text else "=", n.Number(0))
            case ("matches" | "mismatches", [subject, pattern]):
                require_pattern(pattern.text[1:-1])
                test = n.Matches(self.words.column(subject).name, pattern.text[1:-1])
                return _denied(test, node.kind == "mismatches")
            case ("call", [name, *arguments]) if name.text.lower() == "unique" and arguments:
                return n.Unique(self._names(arguments))
            case ("call", [name, *arguments]) if name.text.lower() not in FUNCTIONS:
                return self._test_call(name.text, arguments)
            case ("different", [Node(_, _, [_])]):
                raise SatisfitError(
                    "'all different' compares the columns of one row. For rows, write: x is unique"
                )
            case ("differs", columns) | ("different", [Node(_, _, columns)]) if columns:
                return self._different([self.words.column(column) for column in columns])
            case ("different", [Node("list" | "brackets")]):
                return n.AllOf(())
            case ("determines", [keys, column, rows]):
                return self._determines(_items(keys), column, _items(rows))
            case ("fixes", [keys, columns]) if _items(keys):
                names = self._names(_items(keys))
                return _joined(n.AllOf, [n.Fixes(names, name) for name in self._names(_items(columns))])
            case ("quantity", [word, bound, listed]):
                sign = _QUANTITIES.get("".join(word.text.lower().split()), "<")
                many = _SPELT.index(bound.text.lower()) if bound.kind == "WORD" else self._whole(bound)
                return n.Compare(self._count(listed), cast(n.Operator, sign), n.Number(int(many)))
            case ("parity", [word, listed]):
                rest = n.Remainder(self._count(listed), n.Number(2))
                return n.Compare(rest, "=", n.Number(int("odd" in word.text.lower())))
            case ("WORD", _) if node.text.lower() in ("true", "false"):
                return n.AllOf(()) if node.text.lower() == "true" else n.AnyOf(())
            case ("WORD" | "NAME" | "TEXT", _):
                return self._flag(self.words.column(node))
        raise SatisfitError(
            f"{shown(node.text)} is not a condition. Compare it with something, as in: x >= 1"
        )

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

    def _names(self, columns: Sequence[Node]) -> tuple[str, ...]:
        return tuple(self.words.column(column).name for column in columns)

    def _test_call(self, name: str, arguments: Sequence[Node]) -> n.Call:
        known = function_names(self.words.registry)
        if name not in known:
            raise SatisfitError(
                f"{shown(name)} is no function of the language, nor of an installed plugin."
                f" There are {', '.join([*FUNCTIONS, *known])}."
            )
        function = find_function(name, self.words.registry)
        try:
            inspect.signature(function).bind(*arguments)
        except TypeError as error:
            raise SatisfitError(f"{name}(...) has the wrong number of columns: {error}.") from None
        return n.Call(name, self._names(arguments), function)

    def _count(self, listed: Node) -> n.Term:
        return n.Sum(tuple((1, n.Indicator(self.condition(item))) for item in _items(listed)))

    def _comparison(self, left: Node, sign: str, right: Node, within: Node = ABSENT) -> n.Condition:
        sign = _SIGNS.get(sign, sign)
        if sign in ("=", "!=") and not within.text:
            for subject, value in ((left, right), (right, left)):
                if (same := self._same_label(subject, value)) is not None:
                    return _denied(same, sign == "!=")
        slack = self.term(within) if within.text else n.Number(0)
        if not isinstance(slack, n.Number) or slack.value < 0 or (within.text and sign not in ("=", "!=")):
            raise SatisfitError("'within' takes a number after an equality, as in: a + b = c within 0.01")
        one, other = self.term(left), self.term(right)
        one, other = self._as_day(one, other), self._as_day(other, one)
        one, other = self._dated(one, other, left, right), self._dated(other, one, right, left)
        return n.Compare(one, cast(n.Operator, sign), other, slack.value)

    def _same_label(self, subject: Node, value: Node) -> n.Condition | None:
        """`subject = value`, unless that compares numbers."""
        if value.kind == "PART" or (subject.kind == "WORD" and subject.text.lower() in ("true", "false")):
            return None
        if self.words.find(subject) is None:
            return None
        column, other = self.words.column(subject), value.kind != "TEXT" and self.words.find(value)
        if value.kind == "WORD" and value.text.lower() in ("true", "false"):
            other = None
        level = None if value.kind == "NAME" else self.words.find_level(column, value.content)
        if column.numeric or column.values:
            if value.kind == "TEXT" and not value.content:
                return n.Blank(column.name)
            if column.numeric and value.kind == "TEXT" and not self.words.find(value):
                return self._has(column, [value])
            if column.numeric or other or value.kind not in ("WORD", "TEXT"):
                return None
        elif other and level is None:
            other = self.words.column(value)
            if other.numeric:
                return None
            blanks = n.AllOf((n.Blank(column.name), n.Blank(other.name)))
            same = n.Not(n.Distinct((column.name, other.name)))
            return n.AnyOf((same, blanks)) if _may_be_blank(column) and _may_be_blank(other) else same
        if level is None and value.kind == "WORD" and value.text.lower() in _BLANKS:
            return n.Blank(column.name)
        unknown = level is None and value.kind == "WORD" and not self.words.is_known(column, value.text)
        if unknown and (meant := self.words.similar_column(value.text)) not in (None, column.name):
            self._doubt(column, value, f"If the column {name_text(meant)} is meant, spell it so")
        return self._has(column, [value])

    def _doubt(self, column: Column, word: Node, advice: str) -> None:
        self.words.doubts.append(
            f"{shown(word.text)} is taken for a value of column {shown(column.name)}, though no row has it."
            f" {advice}; if it is a value, put it in quotes."
        )

    def _has(self, column: Column, values: list[Node]) -> n.Condition:
        """The column has one of these values. Unlike a comparison, this is false of a blank."""
        if column.numeric and len(values) > _FEW_NUMBERS:
            return n.Listed((column.name,), tuple((self._cell(column, value),) for value in values))
        if column.numeric:
            cell, blank = n.Value(column.name), n.Blank(column.name)
            terms = [self._constant(column, own) for own in values if own.content]
            equal = _joined(n.AnyOf, [n.Compare(cell, "=", term) for term in terms])
            return n.AllOf((n.Not(blank), equal)) if len(terms) == len(values) else n.AnyOf((blank, equal))
        levels = tuple(dict.fromkeys(self.words.level(column, value.content) for value in values))
        if column.kind == "boolean" and len(levels) == 1 and levels[0] in column.levels:
            return _denied(n.Truth(column.name), levels[0] == column.levels[0])
        return n.Among(column.name, levels)

    def _constant(self, column: Column, value: Node) -> n.Term:
        """In quotes, it may be spelt as the column's cells are."""
        if value.kind == "TEXT" and math.isfinite(own := column.number(value.content)):
            return n.Number(exact(Decimal(repr(own))), column.unit)
        return self._dated(self.term(value), n.Value(column.name), value, ABSENT)

    def _is(self, subject: Node, value: Node) -> n.Condition:
        word = value.text.lower()
        column = self.words.find(subject)
        if not column or self.words.find_level(column, value.text) != value.text:
            if word == "unique" and _items(subject):
                return n.Unique(self._names(_items(subject)))
            if word in _REMAINDERS:
                divisor, rest = map(n.Number, _REMAINDERS[word])
                return n.Compare(n.Remainder(self.term(subject), divisor), "=", rest)
            if not column and subject.kind in _TERMS:
                return self._comparison(subject, "=", value)
        column = self.words.column(subject)
        if word in _BLANKS:
            return n.Blank(column.name)
        if value.kind == "WORD" and not self.words.is_known(column, value.text):
            advice = next((own for words, own in _NOT_TESTS.items() if word in words.split()), "")
            # A batch may simply lack a label such as `negative`, so that is no error.
            labelled = self.words.open and column.discrete and not column.values
            if advice and not labelled:
                raise SatisfitError(
                    f"'is {value.text}' is no test of the language. {advice}."
                    " If it is a value, put it in quotes."
                )
            if not (column.numeric or word in TRUTHS):
                self._doubt(column, value, advice or "The tests are blank, unique, even, odd and whole")
        elif word == "unique":
            self.words.doubts.append(
                f"'unique' is taken for the value that column {shown(column.name)} has. To forbid repeats,"
                f" write: ({name_text(column.name)}) is unique; if the value is meant, put it in quotes."
            )
        return self._has(column, [value])

    def _in(self, subjects: tuple[Node, ...], rows: tuple[Node, ...]) -> n.Condition:
        cells = [self._cells(row, len(subjects)) for row in rows]
        if len(subjects) == 1 and subjects[0].kind in _TERMS:
            return _joined(n.AnyOf, [self._comparison(subjects[0], "=", row[0]) for row in cells])
        columns = [self.words.column(subject) for subject in subjects]
        if len(columns) == 1:
            return self._has(columns[0], [row[0] for row in cells])
        levels = tuple(tuple(map(self._cell, columns, row)) for row in cells)
        return n.Listed(tuple(column.name for column in columns), levels)

    def _cells(self, row: Node, width: int) -> tuple[Node, ...]:
        if len(_items(row)) != width:
            raise SatisfitError(f"{shown(row.text)} should have {width} value(s), one for each column.")
        return _items(row)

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

    def _determines(self, keys: tuple[Node, ...], target: Node, rows: tuple[Node, ...]) -> n.Condition:
        column = self._key(target)
        names, table = self._table(keys, column, rows)
        if isinstance(column, Column):
            return n.Determines(names, column.name, table)
        return n.Compare(column, "=", n.Lookup(names, table))

    def _whole(self, node: Node) -> str:
        value = number(node.content)
        if value is None or not isinstance(value.value, int):
            raise SatisfitError(f"{shown(node.text)} is not a whole number. Write one, such as 3.")
        return str(value.value)

    def _different(self, columns: list[Column]) -> n.Condition:
        if not any(column.numeric for column in columns):
            return n.Distinct(tuple(column.name for column in columns))
        if len(columns) > _MOST_NUMERIC_DIFFERENT:
            raise SatisfitError(f"at most {_MOST_NUMERIC_DIFFERENT} numeric columns can be all different.")
        pairs = combinations(map(self._value, columns), 2)
        return _joined(n.AllOf, [n.Compare(one, "!=", other) for one, other in pairs])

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
                return n.Lookup(*self._table(_items(keys), None, rows))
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
