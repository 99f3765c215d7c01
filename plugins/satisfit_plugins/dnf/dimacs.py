"""DIMACS DNF, with pepin's variable weights."""

import json
import os
import re
from contextlib import suppress
from fractions import Fraction

from satisfit import Formula, SatisfitError, Space
from satisfit.engines.textfiles import Dimacs
from satisfit_plugins.dnf.encoding import as_dnf
from satisfit_plugins.dnf.formula import DNF

MOST_VARIABLES = 10_000_000

_HEADER = r"p\s+dnf\s+(?P<n>[0-9]{1,18})\s+(?P<count>[0-9]{1,18})"
_PROBABILITY = re.compile(r"[0-9]{1,400}/[0-9]{1,400}|[0-9.]{1,400}(e[-+]?[0-9]{1,3})?")
_UNSUPPORTED = {
    r"(c\s+(ind|p\s+show)|vp)(\s+[0-9]+)+": "projection ('c ind', 'c p show') is not supported. Remove it",
    r"c\s+p\s+weight\s.*": "'c p weight' is not supported. Write 'w VARIABLE 1/4'",
    r"c\s+must\s+multiply\s+by\s.*": "a factor is not supported. Remove it, and multiply the count by it",
    r"x[-\s0-9]+": "XOR lines are not supported. Write the parity out as terms",
}


def read_dnf(path: str | os.PathLike[str]) -> Formula:
    """Read terms, weights (`w 1 1/4`) and, if every variable has its own, names (`c 1 Name`)."""
    file = Dimacs(path, "dnf", "term", _HEADER, range(MOST_VARIABLES + 1))
    n, weighted = file.n, True
    weights: dict[int, Fraction] = {}
    names: dict[int, str] = {}
    name_lines: dict[int, int] = {}
    for text in file.statements():
        for pattern, message in _UNSUPPORTED.items():
            if re.fullmatch(pattern, text, re.I):
                raise file.error(f"{message}.")
        if text[0] in "wW":
            bit, weight = _weight(file, text[1:].lower().split())
            if weights.setdefault(bit, weight) != weight:
                raise file.error(f"variable {bit + 1} already has the weight {weights[bit]}. Keep one.")
        elif name := re.fullmatch(r"c\s+([0-9]{1,18})\s+(.+)", text, re.I):
            names[int(name[1]) - 1], name_lines[int(name[1]) - 1] = _unquote(name[2]), file.line
        elif re.fullmatch(r"c\s+t\s+p?mc", text, re.I):
            weighted = False
        elif text[0] not in "cC":
            fix = "Keep one formula in a file, and start a comment with 'c'."
            raise file.error(f"{text[:40]!r} is no term, weight or comment. {fix}")
    named = n > 0 and len(set(names.values())) == len(names) == n and names.keys() == set(range(n))
    return Formula(
        DNF.from_signed(n, *file.lists()),
        Space(n, weights=weights if weighted else {}),
        tuple(file.checked_name(names[bit], name_lines[bit]) for bit in range(n)) if named else None,
    )


def _weight(file: Dimacs, words: list[str]) -> tuple[int, Fraction]:
    if words[2:] in ([], ["0"]) and len(words) > 1 and re.fullmatch("[0-9]{1,18}", words[0]):
        with suppress(ValueError, ZeroDivisionError):
            if 0 < int(words[0]) <= file.n and _PROBABILITY.fullmatch(words[1]) and Fraction(words[1]) <= 1:
                return int(words[0]) - 1, Fraction(words[1])
    raise file.error(f"a weight needs a variable from 1 to {file.n} and its probability. Write 'w 1 1/4'.")


def _unquote(name: str) -> str:
    with suppress(ValueError):
        return json.loads(name) if name.startswith('"') else name
    return name


def write_dnf(formula: Formula) -> str:
    """Write the rule as terms. A name that is not one plain word is written as a JSON string."""
    g = as_dnf(formula)
    if formula.space.scale != 1:
        raise SatisfitError("DIMACS DNF holds only probabilities as weights. Export it as .cnf or .opb.")
    if formula.space.weights and formula.space.groups:
        raise SatisfitError("DIMACS DNF cannot hold weights beside categorical columns. Keep the model file.")
    lines = [
        f"c {variable} {name if name.isidentifier() else json.dumps(name)}"
        for variable, name in enumerate(formula.names or (), 1)
    ]
    lines.append(f"p dnf {g.n} {g.size}")
    lines += [
        f"w {bit + 1} {p.numerator}/{p.denominator}" for bit, p in sorted(formula.space.weights.items())
    ]
    lines += [" ".join(map(str, [*term, 0])) for term in g.signed_terms()]
    return "\n".join(lines) + "\n"
