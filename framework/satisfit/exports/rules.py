"""A rule as a `.rules` file, for a person to edit and commit."""

import re
from collections.abc import Sequence

from satisfit.conditions import Constraint, to_text
from satisfit.conditions import nodes as n
from satisfit.conditions.wording import level_text, name_text
from satisfit.data.schema import Column, Schema
from satisfit.exports.cells import caseless_levels, reading_of


def to_rules(constraints: Sequence[Constraint], schema: Schema) -> str:
    """The constraints with their evidence, then what each column can hold."""
    lines = ["# A valid row breaks none of these rules. Check a table with: satisfit validate THIS_FILE DATA"]
    for constraint in constraints:
        support = constraint.support()
        standing = "" if constraint.standing == "law" else f"{constraint.standing}: "
        lines.append(standing + to_text(constraint.condition, schema) + (support and f"  # {support}"))
    stated = {constraint.condition for constraint in constraints if constraint.standing == "law"}
    lines += ["", "# What each column can hold"]
    for column in schema.modelled:
        lines += [_declared(test, schema) for test in _domain(column) if test not in stated]
    return "\n".join([*lines, ""])


def _domain(column: Column) -> list[n.Condition]:
    """An open column's values are a tendency, so laws must say what no new value may be."""
    listed: list[n.Condition] = [n.Among(column.name, column.levels)] * column.discrete
    if column.discrete and not column.open:
        return listed
    whole = n.Compare(n.Remainder(n.Value(column.name), n.Number(1)), "=", n.Number(0))
    counts = column.kind == "integer" or bool(column.values and not column.precision)
    filled = n.Not(n.Blank(column.name))
    words = "|".join(re.sub(r"[.?+\\]", r"\\\g<0>", word) for word in reading_of(column).refused if word)
    listed += [n.Not(n.Matches(column.name, f"(?i){words}"))] * bool(words)
    return listed + [filled] * (not column.holds_blanks) + [whole] * (counts and not column.unit)


def _declared(test: n.Condition, schema: Schema) -> str:
    """A lone value is listed too, as only a list declares values."""
    if isinstance(test, n.Among):
        column = schema.column(test.column)
        words = column.caseless or (
            not column.values and any(own.lower() != own.upper() for own in test.levels)
        )
        case = " ignoring case" * (words and {"", *caseless_levels(column)} >= {*test.levels})
        standing = "tendency: " * column.open
        return f"{standing}{name_text(test.column)} in ({', '.join(map(level_text, test.levels))}){case}"
    return to_text(test, schema)
