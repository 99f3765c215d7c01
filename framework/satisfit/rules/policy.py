"""What counts as evidence, as an exception and as junk, and what a model may store.

Every search for constraints, and every proposer, takes these decisions from here. They are heuristics.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

SHORT_LIST = 20
"""A model may list this many of the user's rows, or values that single them out. More would be a copy."""


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A constraint's *evidence* is the number of rows that would break it by chance, and its *exceptions*
    are those that do. Counts may be numbers or arrays.
    """

    keep_records: bool = False
    """The user allows a model to list their rows."""
    junk_rate: float = 0.01
    """The share of the rows that may break one constraint. Junk seldom breaks all, so 2% of it fits."""
    tendency_rate: float = 0.05
    """What more of the rows break is not worth showing: `validate` would list too many as unusual."""
    evidence_per_exception: float = 15.0
    """Mere correlation between skewed columns often makes a case ten times as rare as chance would."""
    most_leak: float = 0.2
    """Against uniform draws, rows may break a constraint this share as often as chance. More is mere skew."""
    most_junk: float = 0.1
    """Against uniform draws, likelihood tells junk from valid rows, and a rule may reject this share."""
    margin: float = 3.0
    """Nats of evidence beyond a constraint's length, so that chance gives one in a twentieth of the runs."""
    least_evidence: float = 10.0
    """A case that chance would give fewer rows than this may be merely unseen."""

    def most_exceptions(self, rows: Any) -> Any:
        """How many of that many rows may break a constraint: the junk rate, and what chance adds to it."""
        expected = self.junk_rate * rows
        return expected + 2.5 * expected**0.5

    def bearable(self, rows: Any, evidence: Any) -> Any:
        """How many exceptions leave it worth offering: few among the rows, and few beside its evidence."""
        return np.minimum(self.most_exceptions(rows), evidence / self.evidence_per_exception)

    def nearly_holds(self, exceptions: Any, rows: Any, evidence: Any) -> Any:
        """Whether to offer it. The search then decides whether its exceptions are junk."""
        return exceptions <= self.bearable(rows, evidence)

    def is_tendency(self, exceptions: float, rows: float, evidence: float) -> bool:
        """Whether it holds nearly enough to be shown, although its exceptions are valid rows."""
        return exceptions <= min(self.tendency_rate * rows, evidence / self.evidence_per_exception)

    def exceptions_length(self, exceptions: Any, rows: Any) -> Any:
        """The nats that it takes to name the rows that break a constraint."""
        return exceptions * (1 + np.log(rows / (exceptions + (exceptions == 0))))

    def may_list(self, entries: float) -> bool:
        """Whether a model may hold that many entries, each of which singles out a row or a person."""
        return self.keep_records or entries <= SHORT_LIST
