"""What a count or a sum adds up: a column's number, or whether the column has some value."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from satisfit import Policy, Schema, Table
from satisfit.conditions import Among, Distinct, Indicator, Sum, Term, Truth, Value, holds


class Addend(NamedTuple):
    place: int
    """Among the discrete columns."""
    code: int | None = None
    """With none, the column's number."""


def by_level(schema: Schema) -> list[list[Addend]]:
    """For each value that three categorical columns share, its places."""
    holders: dict[str, list[Addend]] = {}
    for place, column in enumerate(schema.discrete):
        for code, level in enumerate(column.levels if column.kind != "boolean" and not column.large else ()):
            holders.setdefault(level, []).append(Addend(place, code))
    return [addends for addends in holders.values() if len(addends) >= 3]


def total(weighted: Iterable[tuple[int, Addend]], schema: Schema) -> Sum:
    """Their sum, in the order of the columns. Values of one column with one weight make one term."""
    merged: dict[tuple[int, int], list[int | None]] = {}
    for weight, (place, code) in weighted:
        merged.setdefault((place, weight), []).append(code)
    terms: list[tuple[int, Term]] = []
    plain = all(weight == 1 for _, weight in merged)
    for (place, weight), codes in sorted(merged.items()):
        column = schema.discrete[place]
        levels = tuple(column.levels[code] for code in codes if code is not None)
        if column.kind == "boolean":
            terms.append((weight, Indicator(Truth(column.name)) if plain else Value(column.name)))
        else:
            terms.append((weight, Indicator(Among(column.name, levels)) if levels else Value(column.name)))
    return Sum(tuple(terms))


def all_different(addends: Sequence[Addend], rows: Table, policy: Policy) -> bool:
    """Whether their columns are."""
    columns = [rows.schema.discrete[place] for place in sorted({addend.place for addend in addends})]
    if any(column.kind == "boolean" for column in columns):
        return False
    clashes = ~holds(Distinct(tuple(column.name for column in columns)), rows)
    levels = [level for column in columns for level in column.levels]
    return len(set(levels)) < len(levels) and bool(clashes.sum() <= policy.most_exceptions(len(rows)))
