"""DIMACS CNF. Whatever changes a file's meaning is honoured or refused by name."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice
from os import PathLike

from satisfit import Concept, Conjunction, Formula, Predicate, SatisfitError, Space, TooHardError
from satisfit.engines.clauses.literals import Clause, exactly_one
from satisfit.engines.diagrams.components import renumbered
from satisfit.engines.textfiles import LITERAL, Dimacs
from satisfit.expression import Parity, conjuncts
from satisfit_plugins.cnf.formula import CNF, Projection
from satisfit_plugins.cnf.xors import rule_of

MAX_VARIABLES = 1_000_000
MAX_WRITTEN_CLAUSES = 100_000
_WIDEST_WRITTEN_OUT = 17
"""A wider parity would take too many clauses, and is written as an XOR line, which not every solver reads."""

_HEADER = r"p\s+(?P<variant>p?w?|wp)cnf\s+(?P<n>[0-9]{1,18})\s+(?P<count>[0-9]{1,18})(\s+[0-9]{1,18})?"
_WEIGHT = re.compile(
    r"[0-9]{1,400}/0*[1-9][0-9]{0,400}|([0-9]{1,9}\.?|\.[0-9])[0-9]{0,400}(e[-+]?[0-9]{1,3})?", re.I
)
_NAME = re.compile(r"c\s+([0-9]{1,18})\$?\s+(.+)", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"')
_TASK = re.compile(r"c\s+t\s+([a-z]{0,2}mc\S{0,20})", re.IGNORECASE)
_FACTOR = re.compile(
    r"(?:2(?:\*\*|\^)([0-9]{1,4})|([0-9]{1,4000}(?:/[1-9][0-9]{0,3999}|\.[0-9]{1,99})?))(?: 0)?"
)
_KCONFIG = re.compile(r"(\S+)\s+((choice_|hidden_)?(bool|tristate)|nonbool)(\s.*)?")


class _Reader(Dimacs):
    """Takes in the statements of a file: its names, weights, projection and XOR lines."""

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(path, "cnf", "clause", _HEADER, range(1, MAX_VARIABLES + 1))
        self.parities: list[Parity] = []
        self.names: dict[int, str] = {}
        self.phrases: dict[int, str] = {}
        """Names with spaces in them, which may be prose."""
        self.name_lines: dict[int, int] = {}
        self.weights: dict[int, Fraction] = {}
        """By literal."""
        self.weight_lines: dict[int, int] = {}
        self.weighs_literals = "w" in self.header["variant"].lower()
        self.projection: set[int] | None = None
        self.factor = Fraction(1)
        self.task = next(
            (found[1].lower() for found in map(_TASK.fullmatch, self.statements()) if found), "pwmc"
        )
        """As in the model counting competition: `p` honours a projection, and `w` weights."""
        if self.task not in ("mc", "wmc", "pmc", "pwmc", "wpmc"):
            raise self.error(f"the task '{self.task}' is not supported. Write mc, wmc, pmc or pwmc.")
        if self.weighs_literals and not any(
            text.startswith(("w", "c p weight")) for text in self.statements()
        ):
            message = "'p wcnf' with no weight lines is MaxSAT. Give the hard clauses as 'p cnf'."
            raise self.error(message, self.header_line)
        for text in self.statements():
            self.take(text)

    def take(self, text: str) -> None:
        match text.lower().split():
            case ["c", "p", "weight", *_] | ["c", "weights", *_] | ["w", *_] if "w" not in self.task:
                pass
            case ["c", "must", "multiply", "by", *words]:
                self.multiply(" ".join(words))
            case ["c", "ind", *words] | ["c", "p", "show", *words] | ["vp", *words] if all(
                map(LITERAL.fullmatch, words)
            ):
                self.projection = self.projection or set()
                self.projection.update(abs(each) for each in self.literals(words) if each)
            case ["c", "p", "weight", *words]:
                self.weighs_literals = True
                self.weight(words)
            case ["w", *words]:
                self.weight(words)
            case ["c", "weights", first, *_] if _WEIGHT.fullmatch(first):
                raise self.error("'c weights' lines are not supported. Write 'c p weight LITERAL WEIGHT 0'.")
            case [first, *_] if first.startswith("c"):
                self.name(text)
            case [first, *words] if first.startswith("x"):
                self.xor(self.literals(first[1:].split() + words))
            case ["p", *_]:
                raise self.error("a second 'p' line. Keep one formula in a file.")
            case ["a" | "e", *_]:
                raise self.error("quantifier lines are not supported. Give a plain CNF.")
            case _:
                raise self.error(f"{text[:40]!r} is no clause, weight or comment. Start a comment with 'c'.")

    def multiply(self, text: str) -> None:
        """Arjun's factor for the variables that it removed."""
        if not (match := _FACTOR.fullmatch(text)):
            raise self.error("'c MUST MULTIPLY BY' needs a number, such as 1024 or 2**10.")
        self.factor *= 2 ** int(match[1]) if match[1] else Fraction(match[2])

    def name(self, text: str) -> None:
        if match := _NAME.fullmatch(text):
            variable, rest = int(match[1]), match[2]
            self.name_lines[variable] = self.line
            if _QUOTED.fullmatch(rest):
                self.names[variable] = json.loads(rest)
            elif len(rest.split()) == 1 or _KCONFIG.fullmatch(rest):
                self.names[variable] = rest.split()[0]
            else:
                self.phrases[variable] = rest

    def xor(self, literals: list[int]) -> None:
        if not literals or literals.pop() or 0 in literals:
            raise self.error("an XOR is a line of its own that ends with 0, as in 'x1 -2 0'.")
        bits: set[int] = set()
        for each in literals:
            bits ^= {abs(each) - 1}
        self.parities.append(Parity(tuple(sorted(bits)), (1 + sum(each < 0 for each in literals)) % 2))

    def weight(self, words: list[str]) -> None:
        if len(words) < 2 or words[2:] not in ([], ["0"]) or not _WEIGHT.fullmatch(words[1]):
            raise self.error("a weight line needs a literal and a weight of 0 or more, as in '1 0.25'.")
        (each,), weight = self.literals(words[:1]), Fraction(words[1])
        if not each:
            raise self.error("0 is no literal, so it has no weight. Remove the line.")
        if self.weights.setdefault(each, weight) != weight:
            raise self.error(f"the literal {each} already has another weight. Keep one.")
        self.weight_lines[abs(each)] = self.line

    def both_weights(self, variable: int) -> tuple[Fraction, Fraction]:
        """Of the variable when set, and when clear. A lone weight is a probability."""
        up, down = self.weights.get(variable), self.weights.get(-variable)
        if up is None and down is None:
            return (Fraction(1),) * 2 if self.weighs_literals else (Fraction(1, 2),) * 2
        up = 1 - self.weights[-variable] if up is None else up
        down = 1 - up if down is None else down
        if min(up, down) < 0:
            message = f"a weight above 1 is no probability. Weigh both {variable} and -{variable}."
            raise self.error(message, self.weight_lines[variable])
        return up, down

    def space(self, shown: Sequence[int]) -> tuple[Space, Fraction]:
        """The space of the shown variables, and the total weight of its rows."""
        if not self.weights and self.factor in (0, 1):
            return Space(len(shown)), self.factor
        self.weighs_literals |= any(sum(self.both_weights(k)) != 1 for k in self.weight_lines)
        chances, totals = {}, Counter[Fraction]()
        for bit, variable in enumerate(shown):
            up, down = self.both_weights(variable) if self.weights else (Fraction(1), Fraction(1))
            totals[up + down] += 1
            if variable in self.weight_lines and up + down:
                chances[bit] = up / (up + down)
        total = math.prod((each**times for each, times in totals.items()), start=self.factor)
        return Space(len(shown), weights=chances or {0: Fraction(1, 2)}, scale=total or Fraction(1)), total

    def bit_names(self) -> tuple[str, ...] | None:
        """A comment may be prose, so names start at variable 1, and have spaces only if none is missing."""
        variables = range(1, self.n + 1)
        every = self.phrases | self.names
        found = every if all(variable in every for variable in variables) else self.names
        if 1 not in found:
            return None
        names: dict[str, None] = {}
        for variable in variables:
            name = self.checked_name(found.get(variable, f"x{variable}"), self.name_lines.get(variable, 0))
            while name in names:
                name += f"_{variable}"
            names[name] = None
        return tuple(names)


def read(path: str | PathLike[str], *, ignore_projection: bool = False) -> Formula:
    """Read clauses, names, XOR lines, weights and, unless `ignore_projection`, a projection.

    Weights follow the model counting competition's rules. Arjun's factor becomes the weight of each row.
    """
    reader = _Reader(path)
    lengths, literals = reader.lists(len(reader.parities))
    waiting = iter(literals.tolist())
    clauses = [tuple(islice(waiting, length)) for length in lengths.tolist()]
    every, names = range(1, reader.n + 1), reader.bit_names()
    projects = reader.projection is not None and "p" in reader.task and not ignore_projection
    shown = sorted(reader.projection or ()) if projects else every
    if not shown:
        fix = "List some, or use them all with --set dimacs-cnf.ignore_projection=true."
        raise reader.error(f"the projection shows no variable. {fix}")
    space, total = reader.space(shown)
    clauses = clauses if total else [*clauses, ()]
    if len(shown) == reader.n:
        return Formula(rule_of(reader.n, reader.n, clauses, reader.parities), space, names)
    order = [*shown, *sorted(set(every).difference(shown))]
    place = {k - 1: at for at, k in enumerate(order)}
    parities = [Parity(tuple(place[bit] for bit in own.bits), own.value) for own in reader.parities]
    rule = rule_of(len(shown), reader.n, renumbered(clauses, order), parities)
    return Formula(rule, space, tuple(names[k - 1] if names else f"x{k}" for k in shown))


def _spell(name: str) -> str:
    plain = name.isprintable() and name.split() == [name] and not name.startswith('"')
    return name if plain else json.dumps(name)


def _without_parities(rule: Concept) -> tuple[Concept, list[Parity]]:
    """The rule less the parities that are written as XOR lines, and those.

    They are all that a file had as such, and any other that is too wide for clauses.
    """
    parts: list[Concept] = []
    parities: list[Parity] = []
    for part in Conjunction.of(rule.n, [rule]).parts:
        if isinstance(part, CNF | Projection):
            parts.append(part)
            continue
        for body in conjuncts(part.expression()):
            widest = 0 if part.kind == Predicate.kind else _WIDEST_WRITTEN_OUT
            if isinstance(body, Parity) and len(body.bits) > widest:
                parities.append(body)
            else:
                parts.append(Predicate(rule.n, body))
    if not parities:
        return rule, []
    return parts[0] if len(parts) == 1 else Conjunction(rule.n, tuple(parts)), parities


def write(formula: Formula) -> str:
    """Any concept as clauses over its own bits. A categorical column becomes an exactly-one group."""
    space = formula.space
    if sum(len(group) ** 2 // 2 for group in space.groups) > 10 * MAX_WRITTEN_CLAUSES:
        raise TooHardError("the categorical columns have too many values for DIMACS. Export to .sql or .py.")
    one_hot: list[Clause] = [c for group in space.groups for c in exactly_one([bit + 1 for bit in group])]
    rule, parities = _without_parities(formula.concept)
    whole = rule.whole if isinstance(rule, Projection) else CNF.of(rule, MAX_WRITTEN_CLAUSES)
    clauses = CNF(whole.n, [*whole.clauses, *one_hot]).clauses
    lines = [f"c {variable} {_spell(name)}" for variable, name in enumerate(formula.names or (), 1)]
    lines.append(f"p cnf {whole.n} {len(clauses) + len(parities)}")
    if whole.n > space.n:
        lines.append(" ".join(["c p show", *map(str, range(1, space.n + 1)), "0"]))
    if space.weights and space.groups:
        raise SatisfitError("DIMACS CNF cannot hold weights beside categorical columns. Keep the model file.")
    for bit in range(space.n if space.weights else 0):
        chance = space.weights.get(bit, Fraction(1, 2))
        lines += [f"c p weight {bit + 1} {chance} 0", f"c p weight {-bit - 1} {1 - chance} 0"]
    if space.scale != 1:
        lines.append(f"c MUST MULTIPLY BY {space.scale} 0")
    lines += [" ".join(map(str, (*clause, 0))) for clause in clauses]
    for parity in parities:
        first, *others = (bit + 1 for bit in parity.bits)
        lines.append("x" + " ".join(map(str, (first if parity.value else -first, *others, 0))))
    return "\n".join(lines) + "\n"
