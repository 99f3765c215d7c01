"""The steps of the search, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.base.jobs import in_helper, limit_jobs, parallel_map
from satisfit.base.seeds import stream
from satisfit.conditions import Constraint, Determines, Lookup, columns_of, holds, is_check
from satisfit.conditions.nodes import walk
from satisfit.data.schema import Schema
from satisfit.data.split import narrowed
from satisfit.data.table import Table
from satisfit.learning.constraints import standing
from satisfit.learning.constraints.findings import Findings
from satisfit.learning.constraints.gaps import constant_flags, gaps
from satisfit.learning.constraints.junk import find_junk
from satisfit.learning.constraints.null_model import ShuffledModel
from satisfit.learning.constraints.offers import Offer, weigh
from satisfit.learning.constraints.selection import select
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.learning.constraints.time_order import TimeOrder
from satisfit.rules.parts import Progress, silent
from satisfit.rules.policy import Policy
from satisfit.rules.proposers import Contrast, Proposal, Proposer

_SAMPLED_ROWS = 30_000
_LEAST_TO_SPLIT = 2000
"""A shorter table needs all its rows for the search."""
_LEAST_TO_SHARE = 20_000
"""With fewer cells, the proposers are done before a second core is of use."""


def find_constraints(
    table: Table,
    proposers: Mapping[str, Proposer],
    *,
    seed: int,
    required: Sequence[Constraint] = (),
    policy: Policy = Policy(),  # noqa: B008
    held_out: Bools | None = None,
    progress: Progress = silent,
) -> Findings:
    """The constraints of these rows, which are in their file's order. No row but junk breaks a binding one.

    The rows that are `held_out` take no part until the end, when they move bounds and add to lookups. A table
    of Booleans is left to its learner, for which a fitted density is a better reference than independence.
    """
    schema = table.schema
    given = tuple(each for each in required if standing.binds_draws(each, schema))
    search = _Finder(table, proposers, seed, policy, required, given, progress, TimeOrder.of(table))
    valid = np.all([np.ones(len(table), bool), *(holds(each.condition, table) for each in given)], axis=0)
    if not valid.any() or has_only_flags(schema):
        checks = tuple(each for each in required if each not in given)
        return Findings(binding=given, checks=checks, junk=search.junk)
    seen = valid & ~held_out if held_out is not None and (valid & ~held_out).any() else valid
    search.run(seen)
    if seen is valid:
        return search.findings(valid)
    provisional = search.findings(seen)
    search.check(valid, valid & ~seen)
    search.update(valid)
    return replace(search.findings(valid), provisional=provisional)


def has_only_flags(schema: Schema) -> bool:
    return all(column.discrete and len(column.levels) <= 2 for column in schema.columns)


@dataclass
class _Finder:
    """Its methods take sets of the table's rows, as masks."""

    table: Table
    proposers: Mapping[str, Proposer]
    seed: int
    policy: Policy
    required: Sequence[Constraint]
    given: tuple[Constraint, ...]
    """The required constraints that bind draws."""
    progress: Progress
    order: TimeOrder | None
    offers: list[Offer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    moving: set[str] = field(default_factory=set)
    """The columns that advance with time."""

    def __post_init__(self) -> None:
        self.junk, self.draws = np.zeros(len(self.table), bool), self.table[:0]

    @property
    def kept(self) -> list[Offer]:
        return [offer for offer in self.offers if not offer.dropped]

    def run(self, rows: Bools) -> None:
        last = self._last(rows)
        early = self.table[rows & ~last]
        null = self._null(early, "first")
        self.draws = null.free.table
        with limit_jobs(1 if len(early) * len(early.schema.columns) < _LEAST_TO_SHARE else None):
            self._propose(early, null)
        self.progress(f"weighing {len(self.offers):,} offers")
        weigh(self.offers, early, null, self.policy, self.required)
        self.check(rows, last)
        self.moving = {column.name for column in standing.advancing(self.kept, self.table, self.order)}
        for offer in self.kept:
            self._allow_for_time(offer)

        self.progress(f"choosing among {len(self.kept):,} constraints")
        null = self._null(self.table[rows & ~self.junk], "choice")
        single = [offer for offer in self.kept if not is_check(offer.condition, self.table.schema)]
        select(single, self.given, null)
        for offer in self.kept:
            standing.allow_for_habit(offer, self.table, self.order, self.policy)
        self.update(rows)
        self._add_faint(null.shuffler, self.table[last & ~self.junk])

    def _last(self, rows: Bools) -> Bools:
        """The latest of these rows, if the search can spare them."""
        if self.order and rows.sum() >= _LEAST_TO_SPLIT:
            last = rows & self.order.last()
            if 2 * last.sum() <= rows.sum():
                return last
        return np.zeros_like(rows)

    def _allow_for_time(self, offer: Offer) -> None:
        standing.allow_for_advance(offer, self.moving)
        standing.allow_for_habit(offer, self.table, self.order, self.policy)

    def _null(self, rows: Table, purpose: str) -> ShuffledModel:
        rng = stream(self.seed, "constraints", purpose)
        if len(rows) > _SAMPLED_ROWS:
            rows = rows[np.sort(rng.choice(len(rows), _SAMPLED_ROWS, replace=False))]
        return ShuffledModel(Shuffler(rows.distinct(), rng))

    def _proposal(self, name: str, rows: Table, null: ShuffledModel, *, clean: bool = False) -> Proposal:
        """Each has its own randomness and memory, so that none depends on another, nor on its core."""
        own = Shuffler(null.shuffler.rows, stream(self.seed, "proposer", name))
        given = () if clean else self.given
        contrast = Contrast(
            rows=own.rows,
            source=rows,
            draws=own.draw(given, len(null.free)) if given else null.free.table,
            constraints=given,
            reference="independent",
            draw=own.draw,
            rng=own.rng,
            keep_records=self.policy.keep_records,
            clean=clean,
        )
        if not in_helper():
            self.progress(f"proposer '{name}'")
        return Proposal.of(name, self.proposers[name], contrast)

    def _propose(self, rows: Table, null: ShuffledModel) -> None:
        for proposal in parallel_map(lambda name: self._proposal(name, rows, null), self.proposers):
            proposal.warn()
            self.offers += map(Offer, proposal.constraints)
            self.notes += [f"the proposer '{proposal.name}' skipped {what}" for what in proposal.skipped]
            if proposal.failure:
                self.notes.append(proposal.failure)
                self.proposers = {name: own for name, own in self.proposers.items() if name != proposal.name}

    def check(self, rows: Bools, unseen: Bools) -> None:
        """Set junk aside, and count each offer's other exceptions."""
        table, offers = self.table[rows], self.kept
        broken = [~holds(offer.condition, table) for offer in offers]
        self.junk[rows] |= find_junk(offers, broken, table, self.draws, self.policy)
        for offer, own in zip(offers, broken, strict=True):
            standing.check_on_unseen(offer, own & ~self.junk[rows], unseen[rows], table, self.policy)

    def update(self, rows: Bools) -> None:
        """Bring ranges, lookups and what valid rows break up to date with these rows.

        Each one's proposer is asked again, on that constraint's columns alone. What it cannot restate without
        exceptions is a tendency.
        """
        table = self.table[rows & ~self.junk]
        stale: dict[tuple[str, frozenset[str]], list[Offer]] = {}
        for offer in self.kept:
            lists = any(isinstance(node, Determines | Lookup) for node in walk(offer.condition))
            if lists or offer.constraint.exceptions or standing.is_range(offer.condition):
                stale.setdefault((offer.constraint.kind, frozenset(offer.columns)), []).append(offer)

        def restated(kind: str, columns: frozenset[str]) -> list[Constraint]:
            own = narrowed(table, columns)
            if kind not in self.proposers:
                return []
            found = self._proposal(kind, own, self._null(own, "update"), clean=True).constraints
            return [each for each in found if set(columns_of(each.condition)) == columns]

        self.progress("moving bounds and extending lookups")
        with limit_jobs(1 if len(table) * len(stale) < 5 * _LEAST_TO_SHARE else None):
            answers = parallel_map(lambda key: restated(*key), stale)
        for offers, found in zip(stale.values(), answers, strict=True):
            for offer in offers:
                standing.restate(offer, found, table, self.draws)
                self._allow_for_time(offer)
                if any(other.condition == offer.condition for other in self.kept if other is not offer):
                    offer.drop("it has come to say the same as another")

    def _add_faint(self, shuffler: Shuffler, last: Table) -> None:
        """Constant flags, and gaps among the discrete columns. With labels alone, the learner seeks them."""
        schema = self.table.schema
        if schema.numeric or schema.large or any(own.width > 1 and own.values for own in schema.discrete):
            self.progress("looking for faint constraints")
            rule = [
                *self.given,
                *(o.constraint for o in self.kept if standing.binds_draws(o.constraint, schema)),
            ]
            stated = {constraint.condition for constraint in rule}
            found = [offer for offer in constant_flags(shuffler.rows) if offer.condition not in stated]
            found += gaps(
                [*rule, *(o.constraint for o in found)], shuffler, last, self.proposers, self.policy
            )
            for offer in found:
                self._allow_for_time(offer)
            self.offers += found

    def findings(self, rows: Bools) -> Findings:
        schema, table = self.table.schema, self.table[rows]
        clean = self.table[rows & ~self.junk]
        windows = [
            standing.window(own, clean)
            for own in schema.modelled
            if own.name in self.moving and not own.given
        ]
        offers = [*self.offers, *filter(None, windows)]
        places = {column.name: place for place, column in enumerate(schema.columns)}
        for offer in offers:
            if not offer.dropped:
                exceptions = float(table.weights @ ~holds(offer.condition, table))
                offer.constraint = replace(
                    offer.constraint, evidence=offer.chance * table.total, exceptions=exceptions
                )
        kept = [offer for offer in offers if not offer.dropped]
        kept.sort(key=lambda offer: (len(offer.columns) == 1, places[offer.columns[0]]))
        found = [*self.required, *(offer.constraint for offer in kept)]
        binds = [standing.binds_draws(each, schema) for each in found]
        return Findings(
            binding=tuple(each for each, own in zip(found, binds, strict=True) if own),
            checks=tuple(each for each, own in zip(found, binds, strict=True) if not own),
            junk=self.junk.copy(),
            time_order=self.order.column if self.order else None,
            notes=tuple(dict.fromkeys(self.notes)),
            offers=tuple(map(replace, offers)),
        )
