"""From the tree of a rule's words to a condition on a schema's columns."""

import inspect
from collections.abc import Sequence
from itertools import combinations
from typing import cast

from satisfit.base.errors import SatisfitError
from satisfit.conditions import nodes as n
from satisfit.conditions.functions import find_function, function_names
from satisfit.conditions.patterns import require_pattern
from satisfit.conditions.syntax import ABSENT, Node
from satisfit.conditions.terms import FUNCTIONS, Terms, items_of
from satisfit.conditions.vocabulary import TRUTHS, Vocabulary, number, shown
from satisfit.conditions.wording import name_text
from satisfit.data.schema import Column

_SIGNS = {"==": "=", "=<": "<=", "≤": "<=", "≥": ">=", "<>": "!=", "≠": "!="}
_QUANTITIES = {"exactly": "=", "atmost": "<=", "atleast": ">=", "morethan": ">"}
_SPELT = ("", "one", "two", "three")
_REMAINDERS = {"even": (2, 0), "odd": (2, 1), "whole": (1, 0)}
_BLANKS = ("blank", "empty", "null", "missing")
_TERMS = ("sum", "product", "signed", "scaled", "call", "NUMBER", "MOMENT")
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
_FEW_NUMBERS = 12
"""A list of more numbers is looked up, and not compared one by one."""
_MOST_NUMERIC_DIFFERENT = 100
"""Each pair of them becomes a comparison."""


def _denied(condition: n.Condition, denial: object) -> n.Condition:
    if not denial:
        return condition
    return condition.condition if isinstance(condition, n.Not) else n.Not(condition)


def _joined(join: type[n.AllOf] | type[n.AnyOf], parts: list[n.Condition]) -> n.Condition:
    return parts[0] if len(parts) == 1 else join(tuple(parts))


def _may_be_blank(column: Column) -> bool:
    return "" in column.levels or not column.levels


class Meaning(Terms):
    """Reads one rule."""

    def __init__(self, words: Vocabulary, length: int) -> None:
        super().__init__(words, length)
        self.parts: dict[str, n.Condition] = {}
        """What the names after `where` stand for."""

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
                return _denied(self._in(items_of(subject), items_of(listed)), denial.text)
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
                return self._determines(items_of(keys), column, items_of(rows))
            case ("fixes", [keys, columns]) if items_of(keys):
                names = self._names(items_of(keys))
                return _joined(n.AllOf, [n.Fixes(names, name) for name in self._names(items_of(columns))])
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
        return n.Sum(tuple((1, n.Indicator(self.condition(item))) for item in items_of(listed)))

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

    def _is(self, subject: Node, value: Node) -> n.Condition:
        word = value.text.lower()
        column = self.words.find(subject)
        if not column or self.words.find_level(column, value.text) != value.text:
            if word == "unique" and items_of(subject):
                return n.Unique(self._names(items_of(subject)))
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
