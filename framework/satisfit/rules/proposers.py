"""Proposers of constraints. Each repeats the paper's step: the rule so far is g, and it seeks an h."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

from satisfit.base.arrays import Bits, Rng
from satisfit.conditions import Constraint, holds
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.rules.policy import Policy

T = TypeVar("T")
Reference = Literal["uniform", "independent", "density"]
Draw = Callable[[Sequence[Constraint], int], Table]
"""Up to that many draws from the reference that obey these constraints. They may come from a Markov chain.

`TooHardError` means that no such rule can be held, so the last constraints are turned away. Where hardly any
draws are returned, those constraints are kept, but are left out of later draws.
"""


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """Valid rows, and what they would look like if `constraints` were the whole rule."""

    rows: Table
    """Distinct and weighted. They obey `constraints`, but a few may still be junk."""
    draws: Table
    constraints: tuple[Constraint, ...]
    reference: Reference
    """What the draws come from, before any constraint.

    `uniform`: the rows are taken to be uniform on their rule, so any gap is a constraint.
    `independent`: each column has the rows' own frequencies. Mere correlation leaves gaps too.
    `density`: a model of the rows' skew, on discrete columns.
    """
    draw: Draw
    rng: Rng
    round: int = 0
    thorough: bool = True
    """False while offers still come easily, so that a costly search can wait. The last round is thorough."""
    quick: bool = False
    keep_records: bool = False
    """The user allows a model to list their rows."""
    clean: bool = False
    """The junk has been set aside, so that an offer should hold of every row."""
    source: Table | None = None
    """See `table`."""
    notes: list[str] = field(default_factory=list)
    """See `skipped`."""
    rejected: Table | None = None
    """The rows that break `constraints`, if any do. A refit may want them back."""
    given: tuple[Constraint, ...] = ()
    """What the user requires. `draw` always obeys it, and it cannot be revised."""
    memory: dict[str, Any] = field(default_factory=dict)
    """Lasts from round to round. A proposer may keep what it likes under its own name."""

    @property
    def schema(self) -> Schema:
        return self.rows.schema

    @property
    def policy(self) -> Policy:
        policy = Policy(keep_records=self.keep_records)
        return replace(policy, junk_rate=0) if self.clean else policy

    @property
    def table(self) -> Table:
        """All the rows that are searched, of which `rows` may be a sample: in order, unmerged, with texts."""
        return self.rows if self.source is None else self.source

    def skipped(self, what: str) -> None:
        """Tell the user what a search left out for lack of time, such as `sums of 40 of the 100 columns`."""
        self.notes.append(what)

    def once(self, search: "Callable[[Contrast], Iterable[T]]") -> list[T]:
        """What a search finds that reads the rows alone, and so need not be repeated in later rounds."""
        if (key := f"{search.__module__}.{search.__qualname__}") not in self.memory:
            self.memory[key] = list(search(self))
        return self.memory[key]

    @cached_property
    def row_bits(self) -> Bits:
        return self.rows.bits()

    @cached_property
    def draw_bits(self) -> Bits:
        return self.draws.bits()


@dataclass(frozen=True)
class Revision:
    """Constraints that are to be judged together, and those of the rule so far that they replace."""

    new: tuple[Constraint, ...]
    old: tuple[Constraint, ...] = ()
    fitted: bool = False
    """Their weights are estimates, so a few rows may lie just outside."""


class Proposer(Protocol):
    """Yield constraints that nearly all the rows obey. Those that gain more than their length are kept."""

    def __call__(self, contrast: Contrast) -> Iterable[Constraint | Revision]: ...


@dataclass
class Proposal:
    """What one proposer offered in one call. Each constraint has its name for a `kind`."""

    name: str
    offers: list[Revision] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failure: str = ""

    @classmethod
    def of(cls, name: str, propose: Proposer, contrast: Contrast) -> "Proposal":
        """An error ends this proposer alone. So does an offer that cannot be evaluated."""
        proposal, earlier = cls(name), len(contrast.notes)
        try:
            for offer in propose(contrast):
                revision = offer if isinstance(offer, Revision) else Revision((offer,))
                for constraint in revision.new:
                    holds(constraint.condition, contrast.rows[:1])
                named = tuple(replace(constraint, kind=name) for constraint in revision.new)
                proposal.offers.append(replace(revision, new=named))
        except Exception as error:
            proposal.failure = failure_of(name, error)
        proposal.skipped = contrast.notes[earlier:]
        return proposal

    @property
    def constraints(self) -> list[Constraint]:
        return [constraint for offer in self.offers for constraint in offer.new]

    def warn(self) -> None:
        if self.failure:
            warnings.warn(self.failure, RuntimeWarning, stacklevel=3)


def failure_of(name: str, error: Exception) -> str:
    return f"the proposer '{name}' failed, so the rule may lack its constraints: {error!r}"


def propose_all(proposers: Mapping[str, Proposer], contrast: Contrast) -> list[Proposal]:
    """Each proposer in turn, with a warning for any that fails."""
    proposals = [Proposal.of(name, propose, contrast) for name, propose in proposers.items()]
    for proposal in proposals:
        proposal.warn()
    return proposals
