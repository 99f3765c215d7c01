"""The concepts that the framework builds from any class's: g and h, known constraints, exceptions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, groupby
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bits, Bools, row_keys
from satisfit.conditions import AllOf, Constraint, lower
from satisfit.conditions.wording import one_line, reason_text
from satisfit.data.names import Names
from satisfit.data.schema import Schema
from satisfit.data.space import Fixed
from satisfit.rules.concept import Concept

_ALSO, _NO_RULE = "\nand also\n", "every row is allowed"
_NODES: dict[str, Any] = {
    node.__name__: node for node in (ex.Literal, ex.And, ex.Or, ex.Threshold, ex.Parity)
}


@dataclass(frozen=True)
class Predicate(Concept):
    """A bare expression. `Predicate(n)` accepts everything: it is the plain uniform candidate."""

    kind: ClassVar[str] = "predicate"
    n: int
    body: ex.Expression = ex.TRUE

    def __call__(self, rows: Bits) -> Bools:
        return ex.evaluate(self.body, rows)

    def restrict(self, fixed: Fixed) -> "Predicate":
        return Predicate(self.n, ex.substitute(self.body, lambda bit: fixed.get(bit, ex.Literal(bit))))

    def _conditions(self) -> tuple[ex.Expression, ...]:
        return self.body.parts if isinstance(self.body, ex.And) else (self.body,)

    def describe(self, names: Names) -> str:
        return "\n".join(_phrase(part, names) for part in self._conditions()) or _NO_RULE

    def explain(self, rows: Bits, names: Names) -> list[str]:
        reasons = np.empty(len(rows), object)
        for part in reversed(self._conditions()):
            reasons[~ex.evaluate(part, rows)] = f"breaks the requirement: {one_line(_phrase(part, names))}"
        return reasons.tolist()

    def description_length(self) -> float:
        """Nothing: it was given, not learned."""
        return 0.0

    def expression(self) -> ex.Expression:
        return self.body

    def to_json(self) -> dict[str, Any]:
        return {"n": self.n, "body": _encode(self.body)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(int(data["n"]), _decode(data["body"]))


@dataclass(frozen=True)
class Stated(Predicate):
    """A constraint on discrete columns as a concept, which keeps its own words and its evidence."""

    kind: ClassVar[str] = "constraint"
    constraint: Constraint = Constraint(AllOf(()))  # noqa: RUF009

    @classmethod
    def of(cls, constraint: Constraint, schema: Schema) -> "Stated":
        return cls(schema.space.n, lower(constraint.condition, schema), constraint)

    def describe(self, names: Names) -> str:
        return self.constraint.describe()

    def explain(self, rows: Bits, names: Names) -> list[str]:
        return [f"breaks: {reason_text(self.constraint.condition)}"] * len(rows)

    def description_length(self) -> float:
        return self.constraint.length

    def statements(self, schema: Schema) -> list[Constraint]:
        return [self.constraint]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"constraint": self.constraint.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(int(data["n"]), _decode(data["body"]), Constraint.from_json(data["constraint"]))


class Compound(Concept):
    """A concept that holds others. `satisfit.distributions.storage` saves it, as that takes the registry."""

    def to_json(self) -> NoReturn:
        raise TypeError("a compound concept is saved with its model")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> NoReturn:
        raise TypeError("a compound concept is loaded with its model")


@dataclass(frozen=True)
class Conjunction(Compound):
    """The rows that all the parts accept. With two, it is the paper's g and h (Appendix B.2)."""

    kind: ClassVar[str] = "conjunction"
    n: int
    parts: tuple[Concept, ...]

    @classmethod
    def of(cls, n: int, parts: Iterable[Concept]) -> Self:
        """With the parts of inner conjunctions in their place."""
        inner = (part.parts if isinstance(part, Conjunction) else (part,) for part in parts)
        return cls(n, tuple(chain.from_iterable(inner)))

    @property
    def g(self) -> Concept:
        """The first part. Where no counter for conjunctions is installed, draws come from it."""
        return self.parts[0] if self.parts else Predicate(self.n)

    def __call__(self, rows: Bits) -> Bools:
        held = np.ones(len(rows), bool)
        for part in self.parts:
            held &= part(rows)
        return held

    def restrict(self, fixed: Fixed) -> "Conjunction":
        return Conjunction(self.n, tuple(part.restrict(fixed) for part in self.parts))

    def describe(self, names: Names) -> str:
        """A line for each stated constraint. Parts of other classes, which may take many, are set apart."""
        runs = groupby(self.parts, lambda part: isinstance(part, Stated))
        blocks = [("\n" if stated else _ALSO).join(p.describe(names) for p in run) for stated, run in runs]
        return _ALSO.join(blocks) or _NO_RULE

    def explain(self, rows: Bits, names: Names) -> list[str]:
        """The reason of the first part that each row breaks."""
        reasons, left = np.empty(len(rows), object), np.arange(len(rows))
        for part in self.parts:
            held = part(rows[left])
            if not held.all():
                reasons[left[~held]] = part.explain(rows[left[~held]], names)
            left = left[held]
        return reasons.tolist()

    def description_length(self) -> float:
        return sum(part.description_length() for part in self.parts)

    def expression(self) -> ex.Expression:
        return ex.And(tuple(part.expression() for part in self.parts))

    def statements(self, schema: Schema) -> list[Constraint]:
        return [constraint for part in self.parts for constraint in part.statements(schema)]


@dataclass(frozen=True, eq=False)
class Except(Compound):
    """g without the distinct `rows`, which g accepts. They are compared on the bits `free`."""

    kind: ClassVar[str] = "except"
    n: int
    g: Concept
    rows: Bits
    free: tuple[int, ...]

    @classmethod
    def excluding(cls, g: Concept, rows: Bits) -> Concept:
        """g without these rows; g itself if it rejects them already."""
        inside = np.unique(rows[g(rows)], axis=0)
        return cls(g.n, g, inside, tuple(range(g.n))) if len(inside) else g

    def _listed(self, rows: Bits) -> Bools:
        own, theirs = (row_keys(np.packbits(part[:, list(self.free)], axis=1)) for part in (self.rows, rows))
        return np.isin(theirs, own)

    def __call__(self, rows: Bits) -> Bools:
        return self.g(rows) & ~self._listed(rows)

    def patterns(self) -> list[dict[int, int]]:
        return [dict(zip(self.free, row, strict=True)) for row in self.rows[:, list(self.free)].tolist()]

    def restrict(self, fixed: Fixed) -> "Except":
        pinned = [bit for bit in self.free if bit in fixed]
        agree = (self.rows[:, pinned] == [fixed[bit] for bit in pinned]).all(axis=1)
        free = tuple(bit for bit in self.free if bit not in fixed)
        return Except(self.n, self.g.restrict(fixed), self.rows[agree], free)

    def describe(self, names: Names) -> str:
        return f"{self.g.describe(names)}\nexcept {len(self.rows):,} of the rows that were given as invalid"

    def explain(self, rows: Bits, names: Names) -> list[str]:
        reasons, outside = np.full(len(rows), "given as invalid", object), ~self.g(rows)
        if outside.any():
            reasons[outside] = self.g.explain(rows[outside], names)
        return reasons.tolist()

    def description_length(self) -> float:
        return self.g.description_length() + self.rows.size * np.log(2)

    def expression(self) -> ex.Expression:
        clauses = [ex.Or(tuple(ex.Literal(bit, 1 - v) for bit, v in row.items())) for row in self.patterns()]
        return ex.And((self.g.expression(), *clauses))

    def statements(self, schema: Schema) -> list[Constraint]:
        return self.g.statements(schema) + Concept.statements(replace(self, g=Predicate(self.n)), schema)[1:]


def is_everything(concept: Concept) -> bool:
    if isinstance(concept, Conjunction):
        return all(map(is_everything, concept.parts))
    return isinstance(concept, Predicate) and concept.body == ex.TRUE


def _phrase(expression: ex.Expression, names: Names) -> str:
    if shared := ex.shared_parts(expression):
        return f"a formula of {len(shared):,} named parts on {len(ex.support(expression)):,} variables"
    return _tree_phrase(expression, names)


def _tree_phrase(expression: ex.Expression, names: Names) -> str:
    match expression:
        case ex.Literal(bit, value):
            return names.literal(bit, value)
        case ex.And(parts) | ex.Or(parts):
            word, empty = (" and ", "true") if isinstance(expression, ex.And) else (" or ", "false")
            texts = [
                ("{}" if isinstance(p, ex.Literal) else "({})").format(_tree_phrase(p, names)) for p in parts
            ]
            return word.join(texts) or empty
        case ex.Threshold(bits, weights, bound):
            sign, relation = (-1, "<=") if sum(weights) < 0 else (1, ">=")
            terms = " ".join(
                f"{'-' if sign * w < 0 else '+'} {f'{abs(w)}*' * (abs(w) != 1)}{names.bit(bit)}"
                for bit, w in zip(bits, weights, strict=True)
            )
            return f"{terms.removeprefix('+ ') or 0} {relation} {sign * bound}"
        case ex.Parity(bits, value):
            return f"an {'odd' if value else 'even'} number of: {', '.join(map(names.bit, bits))}"


def _encode(expression: ex.Expression) -> list[Any]:
    """Shared parts are listed once, after `Shared`, and a `Part` gives its place in that list."""
    places: dict[int, int] = {}

    def encoded(node: ex.Expression) -> list[Any]:
        name = type(node).__name__
        if id(node) in places:
            return ["Part", places[id(node)]]
        if isinstance(node, ex.And | ex.Or):
            return [name, *map(encoded, node.parts)]
        return [name, *(np.array(getattr(node, own.name)).tolist() for own in fields(node))]

    listed = []
    for part in [*ex.shared_parts(expression), expression]:
        listed.append(encoded(part))
        places[id(part)] = len(places)
    return ["Shared", *listed] if len(listed) > 1 else listed[0]


def _decode(data: list[Any], shared: Sequence[ex.Expression] = ()) -> ex.Expression:
    name, *arguments = data
    if name == "Part":
        return shared[arguments[0]]
    if name == "Shared":
        listed: list[ex.Expression] = []
        for part in arguments:
            listed.append(_decode(part, listed))
        return listed[-1]
    if name in ("And", "Or"):
        return _NODES[name](tuple(_decode(part, shared) for part in arguments))
    values = (tuple(map(int, value)) if isinstance(value, list) else int(value) for value in arguments)
    return _NODES[name](*values)
