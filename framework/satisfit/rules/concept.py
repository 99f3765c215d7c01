"""What the framework needs to know of a Boolean function, whatever its class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from satisfit.base.arrays import Bits, Bools
from satisfit.base.errors import TooHardError
from satisfit.conditions import Constraint, lift
from satisfit.data.names import Names
from satisfit.data.schema import Schema
from satisfit.data.space import Fixed, Space
from satisfit.expression import And, Expression

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Concept(ABC):
    """An immutable Boolean function on rows of `n` bits. A subclass is its class's *codec*."""

    kind: ClassVar[str]
    """The name under which the concept class is announced."""

    n: int

    @abstractmethod
    def __call__(self, rows: Bits) -> Bools:
        """One bool per row of an `(m, n)` array."""

    @abstractmethod
    def restrict(self, fixed: Fixed) -> "Concept":
        """The concept with `fixed` substituted: still on `n` bits, but blind to the fixed ones.

        The framework fixes a categorical column's bits all together.
        """

    @abstractmethod
    def describe(self, names: Names) -> str:
        """The rule for a reader, on one line or several."""

    @abstractmethod
    def description_length(self) -> float:
        """The nats that it takes to write the rule down. Near ties go to the shorter rule."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain JSON data. Every later version of the plugin has to read it."""

    @classmethod
    @abstractmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """The inverse of `to_json`. Damaged data raises `ValueError`, `KeyError` or `TypeError`."""

    def explain(self, rows: Bits, names: Names) -> list[str]:
        """Why each of these rejected rows fails, in a phrase that starts with a word of the plugin's own."""
        return ["outside the rule"] * len(rows)

    def expression(self) -> Expression:
        """The same function as an expression, which `export` writes as SQL, Python or a formula."""
        raise TooHardError(f"a rule of class '{self.kind}' cannot be exported; keep it as a model file")

    def statements(self, schema: Schema) -> list[Constraint]:
        """The rule as constraints that all have to hold. By default, the conjuncts of `expression()`."""
        whole = self.expression()
        return [
            Constraint(lift(part, schema)) for part in (whole.parts if isinstance(whole, And) else [whole])
        ]

    def conjoin(self, other: "Concept") -> "Concept | None":
        """`self` and `other` as one concept with its own generator, or None where there is none."""
        return None

    def plot(self, figure: "Figure", names: Names) -> bool:
        """Draw the rule for `show --plot`. Return False to get the default picture, of its draws."""
        return False


@dataclass(frozen=True)
class Formula:
    """What a formula file holds: a concept, its space and, if the file has them, a name for each bit."""

    concept: Concept
    space: Space
    names: tuple[str, ...] | None = None
