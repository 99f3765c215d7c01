"""What the search for constraints hands to the later stages."""

from dataclasses import dataclass

from satisfit.base.arrays import Bools
from satisfit.conditions import Constraint, is_check
from satisfit.data.schema import Schema
from satisfit.learning.constraints.offers import Offer


@dataclass(frozen=True, kw_only=True)
class Findings:
    binding: tuple[Constraint, ...]
    """The laws and windows that draws have to keep, after those that the user requires."""
    checks: tuple[Constraint, ...] = ()
    """The others: tendencies, rules on keys and text, and ranges that hold all of a column's levels."""
    junk: Bools
    """For each row, whether it is set aside."""
    time_order: str | None = None
    """The column that puts the rows in order of time."""
    notes: tuple[str, ...] = ()
    """Which proposers failed, and what they skipped."""
    offers: tuple[Offer, ...] = ()
    """All that the proposers offered, each with why it was kept or dropped."""
    provisional: "Findings | None" = None
    """The same without the rows that were held out, so that a model can still be judged on those."""

    def tendencies(self, schema: Schema) -> list[Constraint]:
        """Those on the modelled columns. They bind no draw, but shape the density."""
        return [c for c in self.checks if c.standing == "tendency" and not is_check(c.condition, schema)]
