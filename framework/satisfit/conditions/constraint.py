"""A condition that a rule states, with what it cost and what the rows say for it."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from satisfit.conditions import nodes
from satisfit.conditions.encoding import decode_node, encode_node
from satisfit.conditions.wording import to_text
from satisfit.data.schema import Schema

WEAK_BELOW = 5.0
"""With less evidence a case may be merely unseen: 5 expected rows all stay away once in 150 times."""
Standing = Literal["law", "window", "tendency"]
"""What follows when a row breaks a constraint.

A `law` holds of every valid row: draws keep it, and a row that breaks it is bad. A `window` is true of the
rows that were given, like their range of dates: draws keep it, but later rows may leave it. A `tendency`
nearly holds: it binds no draw, and a row that breaks it is merely unusual.
"""


@dataclass(frozen=True)
class Constraint:
    condition: nodes.Condition
    length: float = 0.0
    """The nats that it takes to pick it out of all that its proposer could have proposed."""
    evidence: float | None = None
    """How many of the rows would have broken it by chance. None if it was given, not learned."""
    kind: str = ""
    """The name of its proposer."""
    standing: Standing = "law"
    exceptions: float = 0.0
    """How many of the rows that it was learned from break it."""

    def text(self, schema: Schema | None = None) -> str:
        """The condition for a reader, or for a `reason`: a long table is cut short."""
        return to_text(self.condition, schema, brief=True)

    def support(self) -> str:
        """Its evidence in words; empty if it was given."""
        if self.evidence is None:
            return ""
        # No sample tells a value that cannot occur from one that is rare.
        test = self.condition.condition if isinstance(self.condition, nodes.Not) else self.condition
        seen = "in every row kept; " * isinstance(test, nodes.Truth | nodes.Among)
        weak = "weak: " if self.evidence < WEAK_BELOW else ""
        broken = f"; {self.exceptions:,.0f} exception{'s' if self.exceptions != 1 else ''}"
        return f"{seen}{weak}evidence {self.evidence:,.0f}{broken if self.exceptions else ''}"

    def describe(self, schema: Schema | None = None) -> str:
        """The condition and its evidence."""
        return self.text(schema) + ("" if self.evidence is None else f"  [{self.support()}]")

    def to_json(self) -> dict[str, Any]:
        evidence = None if self.evidence is None else float(self.evidence)
        condition = encode_node(self.condition)
        data = {"condition": condition, "length": float(self.length), "evidence": evidence, "kind": self.kind}
        return data | {"standing": self.standing, "exceptions": float(self.exceptions)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        evidence = None if data["evidence"] is None else float(data["evidence"])
        standing, exceptions = data.get("standing", "law"), float(data.get("exceptions", 0))
        if standing not in get_args(Standing):
            raise ValueError(f"{standing!r} is no standing")
        condition = decode_node(data["condition"])
        return cls(condition, float(data["length"]), evidence, str(data["kind"]), standing, exceptions)
