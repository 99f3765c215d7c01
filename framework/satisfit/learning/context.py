"""What every stage of one learning run shares."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from satisfit.base.arrays import Bits
from satisfit.base.errors import SatisfitError
from satisfit.conditions import Constraint
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution
from satisfit.distributions.toolkit import Toolkit
from satisfit.learning.constraints import Findings
from satisfit.learning.journal import Journal
from satisfit.rules.concept import Concept
from satisfit.rules.oracle import Shortfall
from satisfit.rules.parts import Progress, silent
from satisfit.rules.proposers import Proposer


@dataclass(frozen=True)
class Entrant:
    """A distribution in the tournament.

    `stage` is `densifier`, `sq-learner`, `g-and-h`, `direct` or `uniform`.
    """

    distribution: Distribution
    concept_class: str
    stage: str
    label: str = ""
    start: Concept | None = None
    """The concept to warm-start a refit from: the rule before any requirement was added to it."""
    shortfall: Shortfall | None = None
    """What the SQ learner behind it asked of the oracle, and did not get."""


@dataclass(frozen=True)
class Pipeline:
    """The options under `--set pipeline.KEY`."""

    density: float | None = None
    """Tell the densifier the target's share."""
    grid: bool = False
    """Run it once for every guess of the share, as in Appendix B.4."""
    step: float | None = None
    """Each guess is `1 + step` times the last. By default, the inner run's epsilon."""
    refit: bool = True

    def guesses(self, log2_size: float, epsilon: float) -> Iterator[float | None]:
        """The base-2 logarithms of p-hat. None leaves the guess to the densifier.

        The paper steps by the outer epsilon, but Definition 3.1 needs the inner run's, epsilon / 12.
        """
        if (self.density is not None and not 0 < self.density <= 1) or (
            self.step is not None and self.step <= 0
        ):
            raise SatisfitError("pipeline.density must lie in (0, 1], and pipeline.step must be positive.")
        if self.step is not None and not self.grid:
            raise SatisfitError(
                "pipeline.step is the grid's step. Add --set pipeline.grid=true, or leave it out."
            )
        if self.density is not None and self.grid:
            raise SatisfitError(
                "pipeline.grid tries every density, so pipeline.density is of no use. Give one."
            )
        if not self.grid:
            yield None if self.density is None else math.log2(self.density)
            return
        step = math.log2(1 + (self.step or epsilon / 12))
        for place in range(math.ceil(log2_size / step) + 1):
            yield min(0.0, place * step - log2_size)


@dataclass(frozen=True, kw_only=True)
class Context:
    schema: Schema
    toolkit: Toolkit
    seed: int
    pipeline: Pipeline = field(default_factory=Pipeline)
    epsilon: float = 0.05
    delta: float = 0.05
    required: tuple[Constraint, ...] = ()
    """All that `--require` states, on any columns. `known` is its part on the discrete ones."""
    known: Concept | None = None
    known_in_class: Concept | None = None
    """The same in its own class, with a counter and a generator, if it is on the table's very bits."""
    invalid_rows: Table | None = None
    proposers: Mapping[str, Proposer]
    keep_records: bool = False
    progress: Progress = silent
    emphasis: float = 1.0
    journal: Journal = field(default_factory=Journal)
    findings: Findings | None = None
    """The table's constraints, inside which a direct learner is fitted. Without them, it has `required`."""

    @cached_property
    def invalid(self) -> Bits | None:
        """The invalid rows, for a rule on bits. Beside a numeric column their bits alone may be valid."""
        return (
            None
            if self.invalid_rows is None or self.schema.numeric or self.schema.large
            else self.invalid_rows.bits()
        )
