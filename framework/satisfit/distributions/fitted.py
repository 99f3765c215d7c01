"""What a model file holds, in memory. Exports read this; `Model` adds what a user can do with it."""

from collections.abc import Sequence
from typing import Any

from satisfit.base.files import StrPath
from satisfit.conditions import Constraint
from satisfit.data.schema import Schema
from satisfit.distributions import storage
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.distributions.toolkit import Toolkit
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

    def describe(self) -> str:
        """The rule in the user's column names."""
        return self.distribution.describe()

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
    numeric = rule is not model.distribution and model.schema.numeric
    return count.describe() + size + (", over the columns that are not numeric" if numeric else "")
