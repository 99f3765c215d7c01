"""Constraints in the user's column names, each with its evidence."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from satisfit import Bits, Names, batches
from satisfit.engines.clauses.groups import Group
from satisfit.engines.clauses.literals import Clause, RowSets

WEAK_BELOW = 15
"""Among the millions of clauses on offer, one that fewer rows would have broken can hold by chance."""

_UNITS = {
    (True, False): "always",
    (False, False): "never",
    (True, True): "in every row seen",
    (False, True): "in no row seen",
}
"""By value, and whether it was learned. No sample tells a dead feature from one that is rare enough."""

Evidence = Mapping[Clause, float]


def _join(literals: Iterable[int], word: str, names: Names) -> str:
    return word.join(names.literal(abs(each) - 1, each > 0) for each in literals)


def phrase(constraint: Group, names: Names, *, learned: bool = False) -> str:
    """One constraint in words."""
    literals = constraint.literals
    wanted = [each for each in literals if each > 0]
    given = [-each for each in literals if each < 0]
    if not constraint.at_least_one:
        return f"at most one of {_join(literals, ', ', names)}"
    if constraint.at_most_one:
        if len(given) != 1:
            return f"exactly one of {_join(literals, ', ', names)}"
        if len(wanted) == 1:
            return _join([*given, *wanted], " if and only if ", names)
        return f"exactly one of {_join(wanted, ', ', names)} if {_join(given, '', names)}, otherwise none"
    if not literals:
        return "no row is valid"
    if len(literals) == 1:
        return f"{_UNITS[bool(wanted), learned]}{':' * learned} {_join(wanted + given, '', names)}"
    if not given:
        return f"at least one of {_join(wanted, ', ', names)}"
    verb, objects = ("require", wanted) if wanted else ("exclude", [given.pop()])
    return f"{_join(given, ' and ', names)} {verb}{'s' * (len(given) == 1)} {_join(objects, ' or ', names)}"


def weakest(constraint: Group, evidence: Evidence) -> float | None:
    return min((evidence[clause] for clause in constraint.clauses if clause in evidence), default=None)


def _note(rows: float | None) -> str:
    if rows is None:
        return ""
    return f"  [weak: {rows:.2g}]" if rows < WEAK_BELOW else f"  [{rows:,.0f}]"


def describe(constraints: Sequence[Group], evidence: Evidence, names: Names) -> str:
    """One line for each constraint, after the lists of what always and never holds."""
    lists: dict[tuple[str, str], list[int]] = {}
    lines = []
    for constraint in constraints:
        note = _note(weakest(constraint, evidence))
        if len(constraint.literals) == 1:
            (unit,) = constraint.literals
            lists.setdefault((_UNITS[unit > 0, bool(note)], note), []).append(abs(unit))
        else:
            lines.append(phrase(constraint, names) + note)
    lines[:0] = [
        f"{word}: {_join(units, ', ', names)}{note}" for (word, note), units in sorted(lists.items())
    ]
    if evidence:
        lines.append("[N]: about N rows would have broken it by chance. Rare exceptions may exist.")
        if min(evidence.values()) < WEAK_BELOW:
            lines.append("weak: never seen, but these rows are too few to call it forbidden.")
    return "\n".join(lines) or "no constraints: every row is valid"


def explain(constraints: Sequence[Group], evidence: Evidence, rows: Bits, names: Names) -> list[str]:
    """Name a constraint that each row breaks: a firm one before a weak one."""
    weak = {clause for clause, support in evidence.items() if support < WEAK_BELOW}
    parts = [(clause, constraint) for constraint in constraints for clause in constraint.clauses]
    parts.sort(key=lambda part: (part[0] in weak, len(part[1].literals) > 1))
    reasons = np.full(len(rows), "", object)
    for batch in batches(len(rows), rows.shape[1]):
        sets = RowSets(rows[batch])
        unexplained = sets.everything
        for clause, constraint in parts:
            if broken := unexplained & sets.breaking([clause]):
                text = phrase(constraint, names, learned=clause in evidence)
                reasons[batch][sets.mask(broken)] = f"breaks: {text}{' (weak evidence)' * (clause in weak)}"
                unexplained ^= broken
    return list(reasons)
