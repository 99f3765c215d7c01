"""What a model file holds, in memory. Exports read this; `Model` adds what a user can do with it."""

from collections.abc import Sequence
from typing import Any

from satisfit.base.files import StrPath
from satisfit.base.text import printable
from satisfit.conditions import Constraint, lift
from satisfit.data.schema import Schema
from satisfit.distributions import storage
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.distributions.toolkit import Toolkit
from satisfit.expression import Literal
from satisfit.plugin.registry import Registry
from satisfit.rules.compound import Predicate
from satisfit.rules.concept import Concept
from satisfit.rules.estimate import Count


class Fitted:
    """A distribution, the plugins that serve it, and the `report` of how it was learned.

    `checks` are the constraints that the distribution does not state, such as tendencies and rules on text.
    `families` is plain JSON on how the rows that share an id go together, if some do.
    """

    def __init__(
        self,
        distribution: Distribution,
        registry: Registry,
        report: dict[str, Any] | None = None,
        checks: Sequence[Constraint] = (),
        families: dict[str, Any] | None = None,
    ):
        self.distribution, self.registry, self.report = distribution, registry, report or {}
        self.checks, self.families = tuple(checks), families
        self.offers: Sequence[dict[str, Any]] = ()
        """What the proposers offered, and what became of each offer. It is not saved."""

    @property
    def schema(self) -> Schema:
        return self.distribution.schema

    @property
    def concept_class(self) -> str:
        return str(self.report.get("class", self.distribution.kind))

    @property
    def verdict(self) -> str | None:
        """`consistent`, `rejected` or `too-few-rows`; None if it was not learned."""
        return self.report.get("verdict")

    @property
    def rule(self) -> Uniform:
        """The uniform distribution on the rows that the model accepts, over its discrete columns."""
        return self.distribution.rule or Uniform(
            Predicate(self.schema.space.n), self.schema, Toolkit(self.registry)
        )

    @property
    def concept(self) -> Concept:
        """The rule as a function on bits."""
        return self.rule.concept

    def statements(self) -> list[Constraint]:
        """All that the model states of a row's values, of any standing. No value may have weight 0."""
        weights = self.rule.space.weights
        certain = [Literal(bit, int(chance)) for bit, chance in weights.items() if chance in (0, 1)]
        weighted = [Constraint(lift(bit, self.schema)) for bit in certain]
        return [*self.distribution.statements(), *weighted, *self.checks]

    def save(self, path: StrPath) -> None:
        """Write a model file, atomically."""
        storage.write(path, storage.encode(self.parts))

    @property
    def parts(self) -> storage.Saved:
        """All that a model file holds."""
        return storage.Saved(self.distribution, self.report, self.checks, self.families)


def count_sentence(count: Count, model: Fitted) -> str:
    rule = model.rule
    if rule.space.weights:
        return f"{count.describe()}, the total weight of the valid rows"
    size = f" = 2^{count.log2:.2f}" if count >= 10**6 else ""
    if rule is model.distribution or not (left := (*model.schema.numeric, *model.schema.large)):
        return count.describe() + size
    names = ", ".join(printable(column.name) for column in left[:3]) + ", ..." * (len(left) > 3)
    others = f"combinations of the columns other than {names}"
    return f"{count.describe()}{size} {others}; not the number of valid rows"
