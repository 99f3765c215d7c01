"""Pieces of SQL that SQLite, DuckDB and PostgreSQL read alike. The user's text is always quoted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from satisfit.base.errors import SatisfitError

DIGITS = "0123456789"
FEW_CASES = 40
"""A database tries the branches of a `CASE` one by one, so a longer table is written another way."""
_FAN_IN = 32
"""Long chains are bracketed in groups, because databases limit an expression's depth."""


def quoted(text: str, quote: str = '"') -> str:
    if "\0" in text:
        raise SatisfitError(f"{text!r} holds a NUL character, which SQL cannot. Rename it and learn again.")
    return quote + text.replace(quote, 2 * quote) + quote


def literal(value: str | float) -> str:
    return quoted(value, "'") if isinstance(value, str) else repr(value)


def among(subject: str, values: Sequence[str | float]) -> str:
    if len(values) == 1:
        return f"{subject} = {literal(values[0])}"
    return f"{subject} IN ({', '.join(map(literal, values))})" if values else "1 = 0"


def real(text: str) -> str:
    return f"CAST({text} AS DOUBLE PRECISION)"


def whole(text: str) -> str:
    return f"CAST({text} AS BIGINT)"


def rounded(number: str, digits: int) -> str:
    """PostgreSQL rounds a float to no digits but 0."""
    return f"ROUND({number} * 1e{digits}) / 1e{digits}"


def quotient(top: str, by: int) -> str:
    """Of a whole number that is not negative. The databases disagree on what `/` does to a remainder."""
    return whole(f"({top} - {top} % {by}) / {by}")


def floored(top: str, by: int) -> str:
    """The quotient of any number, rounded down. Not every SQLite has `FLOOR`."""
    near = f"ROUND({top} / {by}.0)"
    return whole(f"{near} - CASE WHEN {near} * {by} > {top} THEN 1 ELSE 0 END")


def chain(operator: str, terms: Sequence[str], empty: str, gap: str = " ") -> str:
    while len(terms) > _FAN_IN:
        groups = (terms[at : at + _FAN_IN] for at in range(0, len(terms), _FAN_IN))
        terms = [f"({chain(operator, group, empty, gap)})" for group in groups]
    return f"{gap}{operator} ".join(terms) or empty


def cases(subject: str, table: Iterable[tuple[str | float, str | float]]) -> str:
    """The value that the table gives for the subject, or NULL."""
    groups = defaultdict(list)
    for key, value in table:
        groups[value].append(key)
    whens = "".join(f" WHEN {among(subject, keys)} THEN {literal(own)}" for own, keys in groups.items())
    return f"CASE{whens} END"


def looked_up(subject: str, table: Mapping[str, str | float], otherwise: str) -> str:
    """The same, or `otherwise`, with the subject written once."""
    pairs = [(literal(key), literal(value)) for key, value in table.items()]
    if len(pairs) <= FEW_CASES:
        whens = "".join(f" WHEN {key} THEN {value}" for key, value in pairs)
        return f"CASE {subject}{whens} ELSE {otherwise} END" if pairs else otherwise
    rows = ", ".join(f"({key}, {value})" for key, value in pairs)
    found = f"SELECT _label FROM spellings WHERE _spelt = {subject}"
    return f"COALESCE((WITH spellings(_spelt, _label) AS (VALUES {rows}) {found}), {otherwise})"


class Steps:
    """A subquery for one value, in which each step names values for the steps after it."""

    def __init__(self, **given: str) -> None:
        """Only these first values may read the row. Their names start with `_`, to hide none of its own."""
        self._steps = [f"s0 AS (SELECT {self._named(given)} LIMIT 1)"]

    @staticmethod
    def _named(values: dict[str, str]) -> str:
        return ", ".join(f"{value} AS {name}" for name, value in values.items())

    def let(self, **values: str) -> None:
        # The limit keeps a database from copying each step into all the uses of its names.
        last = len(self._steps) - 1
        self._steps.append(f"s{last + 1} AS (SELECT *, {self._named(values)} FROM s{last} LIMIT 1)")

    def result(self, value: str) -> str:
        gap = "\n      " if len(self._steps) > 2 else " "
        return f"(WITH {f',{gap}'.join(self._steps)}{gap}SELECT {value} FROM s{len(self._steps) - 1})"
