"""A rule in CPLEX's LP format. A sign that the format would misread in a name is written as in a URL."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from fractions import Fraction

from satisfit.base.errors import SatisfitError
from satisfit.conditions import Constraint
from satisfit.data.schema import Schema
from satisfit.exports.linear import CONSTANT, Bound, Linear, Variable
from satisfit.exports.milp import Program

_LONGEST_NAME = 100
"""CBC's limit. Given one longer name, it renames every variable."""
_LARGEST = 10**15
"""Beyond it, a solver's floats no longer hold each whole number of a sum."""
_MISREAD = re.compile(
    r"[0-9.]|e[0-9e]|inf|nan|(e|m(in|ax)(imi[sz]e|imum)?|st|s\.t\.?|st\.|subject|such|to|that|bounds?|free|end"
    r"|bin(ary|aries)?|gen(erals?)?|int(egers?)?|semis?|sos)$",
    re.IGNORECASE,
)
_HEAD = """\\ The rows that a satisfit rule accepts. Put your own weights in the objective.
\\ Each column is a variable, and COLUMN(VALUE) is 1 where it has that value; COLUMN() is a blank.
\\ A column of labels holds its value's place, from 0. A date counts days or seconds from 1970.
"""


def to_lp(constraints: Sequence[Constraint], schema: Schema) -> str:
    program = Program(schema, constraints)
    variables = program.variables or [Variable(0, 0)]
    names = [_name(variable, place) for place, variable in enumerate(variables)]
    lines = ["Maximize", _wrapped(f"objective: {' + '.join(f'0 {name}' for name in names)}"), "Subject To"]
    for place, (total, sign) in enumerate(program.rows or [(Linear(), ">=")]):  # GLPK needs a row.
        if place in program.starts:
            lines.append(f"\\ {ascii(program.starts[place])[1:-1][:200]}")
        lines.append(_wrapped(f"row#{place + 1}: {_row(total, sign, names)}"))
    named = list(zip(names, variables, strict=True))
    lines += ["Bounds", *(f" {_bound(own.low)} <= {name} <= {_bound(own.high)}" for name, own in named)]
    if whole := [name for name, own in named if own.whole]:
        lines += ["Generals", _wrapped(" ".join(whole))]
    return _HEAD + "\n".join([*lines, "End", ""])


def _escaped(characters: Iterable[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in "".join(characters).encode(errors="surrogatepass"))


def _name(variable: Variable, place: int) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[^A-Za-z0-9_.]+", lambda signs: _escaped(signs[0]), text)

    if not variable.column:
        return f"aux#{place}"
    name = plain(variable.column) + ("" if variable.level is None else f"({plain(variable.level)})")
    name = _escaped(name[0]) + name[1:] if _MISREAD.match(name) else name
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 10]}#{place}"


def _wrapped(text: str) -> str:
    return textwrap.fill(
        text, 100, initial_indent=" ", subsequent_indent="   ", break_long_words=False, break_on_hyphens=False
    )


def _bound(end: Bound) -> str:
    return f"{end:+}" if math.isinf(end) else repr(float(end)).removesuffix(".0")


def _row(total: Linear, sign: str, names: Sequence[str]) -> str:
    weights = {variable: weight for variable, weight in total.items() if variable != CONSTANT}
    if max(map(abs, weights.values()), default=0) >= _LARGEST:
        raise SatisfitError(
            "the rule's weights are too large for a solver's floats. Export it as .py instead."
        )
    side = -1 if sum(weights.values()) < 0 else 1
    terms = [
        ("- " if side * weight < 0 else "+ ") + f"{_bound(abs(weight))} {names[variable]}".removeprefix("1 ")
        for variable, weight in weights.items()
    ]
    relation = sign if side > 0 else sign.replace(">", "<")
    left = " ".join(terms).removeprefix("+ ") or f"0 {names[0]}"
    return f"{left} {relation} {_bound(-side * total.get(CONSTANT, Fraction(0)))}"
