"""What a direct learner is given, and what it returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from satisfit.base.arrays import Rng
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.rules.concept import Concept
from satisfit.rules.parts import Progress, silent
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Proposer


@dataclass(frozen=True, kw_only=True)
class DirectTask:
    """A direct learner's input. The fields that `Task` also has mean the same."""

    table: Table
    """Distinct, complete, weighted rows in random order."""
    whole: Table | None = None
    """The same rows in the same order, with the columns that constraints compute."""
    uniform: Callable[[Concept], Uniform]
    """Makes a concept on `table.schema.space` into a `rule`, with its class's counter and generator."""
    learn_rule: Callable[..., Uniform]
    """`learn_rule(name, rows=None)` runs a rule class on the discrete columns of these rows, or of others."""
    rng: Rng
    epsilon: float = 0.05
    delta: float = 0.05
    quick: bool = False
    start: Distribution | None = None
    known: Concept | None = None
    """`--require` and `--invalid` together. The learner's `rule` must imply it."""
    proposers: Mapping[str, Proposer] = field(default_factory=dict)
    keep_records: bool = False
    progress: Progress = silent

    @property
    def policy(self) -> Policy:
        return Policy(keep_records=self.keep_records)


class DirectLearner(Protocol):
    """Yield distributions that need not be uniform on a set. With `task.start`, yield its refit."""

    def __call__(self, task: DirectTask) -> Iterable[Distribution]: ...
