"""The OPB format of the pseudo-Boolean competitions, with pbcount's weights."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from satisfit import Concept, Conjunction, Formula, Predicate, SatisfitError, Space, TooHardError
from satisfit.engines.textfiles import TextFile
from satisfit.expression import TRUE, And, Expression, Literal, Or, Threshold, negate, simplify, to_clauses
from satisfit_plugins.ltf.band import between, parallel
from satisfit_plugins.ltf.halfspace import Halfspace

MOST_VARIABLES = 1_000_000
MOST_CASES = 5000
"""Into which the products of one constraint are multiplied out."""
_MOST_PRODUCTS = 200

_TOKEN = re.compile(
    r"""(?P<objective>(?:min|max)\s*:) | (?P<soft>soft\s*:|\[\d+\])
    | (?P<relation>[<>]=?|==?|[≤≥]) | (?P<end>;) | (?P<sign>[-+])
    | (?P<number>(?:\d{1,1000}(?:\.\d{0,1000})?|\.\d{1,1000})(?:e[-+]?\d{1,3}\b)?(?![\d.]))
    | (?P<literal>~?[^\W\d][^\s;<>=≤≥+*~:,\udc80-\udcff-]*(?:-[^\W\d][^\s;<>=≤≥+*~:,\udc80-\udcff-]*)*)
    | (?P<times>\*) | (?P<other>\S)""",
    re.VERBOSE | re.IGNORECASE,
)
_DECLARED = re.compile(r"#(variable|constraint)\s*=\s*(\d{1,18})", re.IGNORECASE)
_NAME = re.compile(r'\*\s*name\s+x(\d{1,9})\s+(".*")', re.IGNORECASE)
_WEIGHT = re.compile(r"\*\s*w\s+([-~]?)x?(\d{1,18})\s+([-+]?[\d.][\d.e/+-]*)(?:\s+0)?\s*;?", re.IGNORECASE)
_AMOUNT = re.compile(
    r"\+?(\d{1,400}\.?\d{0,400}|\.\d{1,400})(e[-+]?\d{1,3})?|\d{1,400}/[1-9]\d{0,400}", re.IGNORECASE
)
_PROJECTION = re.compile(r"\*\s*(?:p\s+show|ind)(?:\s+x?\d+)+", re.IGNORECASE)
_NUMBERED = re.compile(r"x([1-9]\d{0,17})", re.IGNORECASE)
_SIDES = {">=": (1,), "≥": (1,), ">": (1,), "<=": (-1,), "≤": (-1,), "<": (-1,), "=": (1, -1), "==": (1, -1)}


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    line: int


def read_opb(path: Path) -> Formula:
    """Read any number of constraints. An objective is passed over, since it makes no row valid or invalid."""
    file = TextFile(path)
    comments = [(file.line, text) for text in file.lines() if text.startswith("*")]
    declared, labels = _read_comments(file, comments)
    tokens = [
        _Token(str(match.lastgroup), match[0], file.line)
        for text in file.lines(comment=r"^[^\S\n]*\*.*")
        for match in _TOKEN.finditer(text)
    ]
    constraints = [statement for statement in _statements(file, tokens) if statement[0].kind != "objective"]
    if len(constraints) < declared.get("constraint", 0 if declared else 1):
        raise file.error(
            f"the number of constraints is {len(constraints)}, not {declared.get('constraint', 1)}. "
            "Check that the file is complete; a constraint reads like '+2 x1 -3 x2 >= 1 ;'."
        )
    bits, names = _variables(file, tokens, declared.get("variable"))
    names = [labels.get(bit, name) for bit, name in enumerate(names)]
    if len(set(names)) < len(names):
        raise file.error("two variables have the same name. Mend the '* name' comments.")
    weights, scale = _weights(file, comments, len(names))
    groups: set[range] = set()
    sides: list[Expression] = []
    for statement in constraints:
        found = _sides(file, statement, bits)
        if not weights and (group := _categorical_column(found, labels)):
            groups.add(group)
        else:
            sides += [side for side in found if simplify(side) != TRUE]
    space = Space(len(names), tuple(sorted(groups, key=min)), weights, scale)
    unnamed = all(name == f"x{bit + 1}" for bit, name in enumerate(names)) and not labels
    return Formula(_concept(sides, space), space, None if unnamed else tuple(names))


def _concept(sides: list[Expression], space: Space) -> Concept:
    """Bounds on one sum are a halfspace or a band, which have counters of their own."""
    halfspaces: list[Halfspace] = []
    for side in sides:
        if isinstance(side, Threshold):
            weight = dict(zip(side.bits, side.weights, strict=True))
            halfspaces.append(Halfspace(tuple(weight.get(bit, 0) for bit in range(space.n)), side.bound))
        if not isinstance(side, Threshold) or not parallel(halfspaces[0], halfspaces[-1]):
            return Conjunction(space.n, (Predicate(space.n, And(tuple(sides))),))
    one = between(halfspaces) if sides else Halfspace((0,) * space.n, 0)
    return Conjunction(space.n, (one,)) if space.weights else one


def _read_comments(file: TextFile, comments: list[tuple[int, str]]) -> tuple[dict[str, int], dict[int, str]]:
    """The header's counts, and the names that `write_opb` leaves."""
    declared: dict[str, int] = {}
    labels = {}
    for line in file.visit(comments):
        if named := _NAME.fullmatch(line):
            try:
                labels[int(named[1]) - 1] = file.checked_name(json.loads(named[2]))
            except json.JSONDecodeError:
                raise file.error("the name is not a JSON string. Mend or remove the line.") from None
        elif _PROJECTION.fullmatch(line):
            raise file.error("a projection cannot be honoured. Remove the line to count whole rows.")
        else:
            declared = {key.lower(): int(value) for key, value in _DECLARED.findall(line)} | declared
    return declared, labels


def _weights(file: TextFile, comments: list[tuple[int, str]], n: int) -> tuple[dict[int, Fraction], Fraction]:
    """Each variable's chance of being set, and the total weight of all rows.

    As in pbcount, a literal with no weight gets what its opposite's lacks to 1 if that is below 1, else 1.
    """
    given: dict[tuple[int, bool], Fraction] = {}
    for line in file.visit(comments):
        if found := _WEIGHT.fullmatch(line):
            bit, value = int(found[2]) - 1, not found[1]
            if not 0 <= bit < n or not _AMOUNT.fullmatch(found[3]):
                raise file.error(f"a weight needs a variable up to {n} and a number from 0: '* w -1 0.25'.")
            weight = Fraction(found[3])
            if given.setdefault((bit, value), weight) != weight or weight == given.get((bit, not value)) == 0:
                raise file.error("the weight contradicts an earlier one, or both are 0. Keep one.")
    chances, scale = {}, Fraction(1)
    for bit in range(n if given else 0):
        low, high = given.get((bit, False), Fraction(1)), given.get((bit, True), Fraction(1))
        low, high = (
            given.get((bit, False), 1 - high if high < 1 else low),
            given.get((bit, True), 1 - low if low < 1 else high),
        )
        chances[bit], scale = high / (low + high), scale * (low + high)
    return chances, scale


def _statements(file: TextFile, tokens: list[_Token]) -> Iterator[list[_Token]]:
    statement: list[_Token] = []
    for token in tokens:
        if token.kind == "soft":
            raise file.error("soft constraints cannot be honoured. Keep the hard ones alone.", token.line)
        if token.kind == "other":
            raise file.error(f"unexpected {token.text!r}. Write like '+2 x1 -3.5 ~x2 >= 1 ;'.", token.line)
        if token.kind != "end":
            statement.append(token)
        elif statement:
            yield statement
            statement = []
    if statement:
        raise file.error("no ';' at the end. Add it, if the file is complete.", statement[-1].line)


def _variables(
    file: TextFile, tokens: list[_Token], declared: int | None
) -> tuple[dict[str, int], list[str]]:
    """The bit of each variable, and the name of each bit. Free names are numbered as they appear."""
    seen = list(dict.fromkeys(token.text.lstrip("~") for token in tokens if token.kind == "literal"))
    numbered = {name: int(match[1]) - 1 for name in seen if (match := _NUMBERED.fullmatch(name))}
    free = len(numbered) < len(seen)
    bits = {name: bit for bit, name in enumerate(seen)} if free else numbered
    used = max(bits.values(), default=-1) + 1
    if declared is not None and used > declared:
        raise file.error(f"the header has {declared} variables, but {used} are used. Mend the header.")
    n = used if declared is None else declared
    if n > MOST_VARIABLES:
        raise TooHardError(f"{file.path}: {n:,} variables is over the limit of {MOST_VARIABLES:,}.")
    if n == 0:
        raise file.error("there are no variables. Declare them, as in '* #variable= 3'.")
    return bits, [seen[bit] if free and bit < used else f"x{bit + 1}" for bit in range(n)]


def _sides(file: TextFile, statement: list[_Token], bits: dict[str, int]) -> list[Expression]:
    """A constraint as inequalities: two for an equality, else one."""
    line = statement[0].line
    shape = "".join(
        {"sign": "s", "number": "n", "literal": "v", "relation": "r"}.get(t.kind, t.text) for t in statement
    )
    if not re.fullmatch(r"(?:s{0,2}(?:n\*?)?v(?:\*?v)*+)*+rs?n", shape):
        raise file.error(
            "not a constraint. Write terms, a relation and a number: '+2 x1 -3 x2 >= 1 ;'.", line
        )
    terms: list[tuple[Fraction, list[Literal]]] = []
    factor, in_term = Fraction(1), False
    for token in statement:
        if token.text == "-":
            factor = -factor
        elif token.kind == "number":
            factor *= Fraction(token.text)
        elif token.kind == "relation":
            relation = token.text
        elif token.kind == "literal":
            terms += [] if in_term else [(factor, [])]
            terms[-1][1].append(Literal(bits[token.text.lstrip("~")], int(not token.text.startswith("~"))))
            factor = Fraction(1)
        in_term = token.kind == "literal" or (in_term and token.kind == "times")
    unit = math.lcm(factor.denominator, *(weight.denominator for weight, _ in terms))
    strict = relation in ("<", ">")
    try:
        return [
            _at_least([(int(side * unit * w), own) for w, own in terms], int(side * unit * factor) + strict)
            for side in _SIDES[relation]
        ]
    except TooHardError as error:
        raise TooHardError(str(file.error(str(error), line))) from None


def _at_least(terms: list[tuple[int, list[Literal]]], bound: int) -> Expression:
    """With products, it has a case for each way that they can come out, as far as that matters."""
    weights: Counter[int] = Counter()
    for weight, (first, *others) in terms:
        if not others:
            weights[first.bit] += weight if first.value else -weight
            bound -= 0 if first.value else weight
    bits = tuple(sorted(bit for bit in weights if weights[bit]))
    linear = Threshold(bits, tuple(weights[bit] for bit in bits), bound)
    products = sorted(((w, And(tuple(own))) for w, own in terms if own[1:]), key=lambda term: -abs(term[0]))
    if not products:
        return linear
    # A product with a negative weight counts as its negation, so that more can only help.
    gains = [(abs(weight), product if weight > 0 else negate(product)) for weight, product in products]
    bound -= sum(weight for weight, _ in products if weight < 0)
    least, most = sum(w for w in linear.weights if w < 0), sum(w for w in linear.weights if w > 0)
    cases: list[Expression] = []
    stack: list[tuple[int, int, int, tuple[Expression, ...]]] = [(0, bound, sum(w for w, _ in gains), ())]
    while stack:
        place, need, left, held = stack.pop()
        if need - left > most:
            continue
        if need <= least or place == len(gains):
            cases.append(And((*held, replace(linear, bound=need))))
        else:
            gain, test = gains[place]
            stack += [
                (place + 1, need, left - gain, held),
                (place + 1, need - gain, left - gain, (*held, test)),
            ]
        if len(cases) > MOST_CASES or len(gains) > _MOST_PRODUCTS:
            raise TooHardError("the products are too many to multiply out. Give each a variable of its own.")
    return simplify(Or(tuple(cases)))


def _categorical_column(sides: list[Expression], labels: dict[int, str]) -> range | None:
    """The bits of an equality that `write_opb` made of a column: exactly one of all that are `COLUMN=...`."""
    match sides:
        case [Threshold((first, _, *_) as bits, weights, 1), Threshold()] if set(weights) == {1}:
            name = labels.get(first, "")
        case _:
            return None
    group = range(first, first + len(bits))
    shared = os.path.commonprefix([labels.get(bit, "") for bit in bits])  # noqa: RUF071
    column = name[: shared.rfind("=") + 1]
    named = sorted(bit for bit, label in labels.items() if label.startswith(column))
    return group if column and list(bits) == named == list(group) else None


def write_opb(formula: Formula) -> str:
    """Write a rule of any class as inequalities, with no new variable.

    A categorical column becomes an equality over its bits. Names and weights go in comments. Solvers drop a
    variable that no constraint mentions, so those stand in one that always holds.
    """
    space = formula.space
    if space.weights and space.groups:
        raise SatisfitError("OPB cannot hold weights beside categorical columns. Keep the model file.")
    constraints = [(sum_, ">=") for sum_ in _inequalities(formula.concept.expression())]
    constraints += [(Threshold(tuple(group), (1,) * len(group), 1), "=") for group in space.groups]
    used = {bit for sum_, _ in constraints for bit, w in zip(sum_.bits, sum_.weights, strict=True) if w}
    if idle := tuple(bit for bit in range(space.n) if bit not in used):
        constraints.append((Threshold(idle, (1,) * len(idle), 0), ">="))
    lines = [f"* #variable= {space.n} #constraint= {len(constraints)}"]
    lines += [f"* name x{bit + 1} {json.dumps(name)}" for bit, name in enumerate(formula.names or ())]
    for bit in range(space.n if space.weights else 0):
        chance, scale = space.weights.get(bit, Fraction(1, 2)), 1 if bit else space.scale
        for literal, weight in ((bit + 1, scale * chance), (-bit - 1, scale * (1 - chance))):
            lines.append(f"* w {literal} {Decimal(weight.numerator) / weight.denominator:f}")
    for sum_, relation in constraints:
        terms = " ".join(
            f"{weight:+} x{bit + 1}" for bit, weight in zip(sum_.bits, sum_.weights, strict=True)
        )
        lines.append(f"{terms or '+0 x1'} {relation} {sum_.bound} ;")
    return "\n".join(lines) + "\n"


def _inequalities(expression: Expression) -> list[Threshold]:
    match expression:
        case Threshold():
            return [expression]
        case And(parts):
            return [inequality for part in parts for inequality in _inequalities(part)]
        case Or(parts) if len(rest := [part for part in parts if not isinstance(part, Literal)]) == 1:
            excuses = [part for part in parts if isinstance(part, Literal)]
            return [_unless(inequality, excuses) for inequality in _inequalities(rest[0])]
    never = Threshold((), (), 1)
    return [_unless(never, [Literal(*each) for each in clause.items()]) for clause in to_clauses(expression)]


def _unless(inequality: Threshold, excuses: list[Literal]) -> Threshold:
    """It, or any of the literals: each gets a weight that makes up for the worst shortfall."""
    weights = Counter[int]()
    for bit, weight in zip(inequality.bits, inequality.weights, strict=True):
        weights[bit] += weight
    bound = inequality.bound
    enough = max(0, bound - sum(weight for weight in weights.values() if weight < 0))
    for excuse in excuses:
        weights[excuse.bit] += enough if excuse.value else -enough
        bound -= 0 if excuse.value else enough
    return Threshold(tuple(weights), tuple(weights.values()), bound)
