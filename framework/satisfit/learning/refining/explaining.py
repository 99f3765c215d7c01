"""A short rule that accepts every valid row and rejects every invalid one: a greedy set cover, a heuristic.

The candidates are the constraints that `learn` found, the proposers' offers, patterns and inequalities.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bools, Ints, Rng
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.base.greedy import best_first
from satisfit.conditions import AllOf, Constraint, columns_of, holds, is_discrete, lower
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.engines.counting.solving import draw_roughly
from satisfit.engines.growing.pools import Pool
from satisfit.engines.growing.scoring import length
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.learning.context import Context
from satisfit.learning.patterns import Patterns
from satisfit.learning.refining.inequalities import KIND, Inequalities
from satisfit.rules.proposers import Contrast, propose_all

_TESTED = 10
"""A constraint from `learn` stays, needed or not, until a valid row or this many invalid ones break it,
or there has been time for that."""
_SUM_SURCHARGE = 1.5
"""A weighted sum of options is hard to read, so its length counts this much more beside patterns."""
_GROWTH = 1.4
"""The proposers search again once the valid rows have grown by this factor."""
_NO_DIFFERENCE = 0.01
"""A stated constraint may go if the rest let through no more than this share of rows that break it."""
_DRAWS, _RETRIED = 2000, 12
"""Budgets for one batch: rows drawn from a rule, and old patterns for which better ones are sought."""


def broken(rule: Sequence[Constraint], rows: Table) -> Bools:
    """A line for each constraint, with the rows that break it."""
    rows = replace(rows, codes=np.asfortranarray(rows.codes), numbers=np.asfortranarray(rows.numbers))
    return np.array([~holds(each.condition, rows) for each in rule], bool).reshape(len(rule), len(rows))


def rejected(rule: Sequence[Constraint], rows: Table) -> Bools:
    return np.logical_or.reduce(broken(rule, rows))


def first_copies(rows: Table) -> Ints:
    """The places of the rows that repeat no earlier one."""
    return np.sort(np.unique(rows.keys(), return_index=True)[1])


def lowered(rule: Sequence[Constraint], schema: Schema) -> tuple[ex.Expression, ...]:
    return tuple(lower(each.condition, schema) for each in rule if is_discrete(each.condition, schema))


def evenly(rule: Sequence[Constraint], schema: Schema, rng: Rng) -> Table | None:
    """Draws of the discrete columns, unless that is too hard. Their numbers are unknown."""
    try:
        bits = draw_roughly(ex.And(lowered(rule, schema)), schema.space, _DRAWS, rng)
    except (TooHardError, EmptySetError):
        return None
    return replace(Table.unknown(schema, _DRAWS), codes=schema.to_codes(bits))


class _Facts:
    """The answers so far, and what constraints make of them. A set of rows is the bits of an integer."""

    def __init__(self, rows: Table, valid: Bools, rng: Rng) -> None:
        self.pool, self.patterns = Pool(rows), Patterns(rows, valid, rng)
        self.refused = self.pool.set_of(~valid)
        self.hard = ~valid
        """The refused rows that no plain constraint explains. A new pattern should match many of them."""

    def breaking(self, constraint: Constraint) -> int:
        return self.pool.breaking([constraint])

    def true(self, constraints: Iterable[Constraint]) -> list[Constraint]:
        """The distinct ones that no valid row breaks."""
        found = {each.condition: each for each in constraints}
        return [each for each in found.values() if not self.breaking(each) & ~self.refused]

    def unexplained(self, rule: Iterable[Constraint]) -> int:
        return self.refused & self.pool.obeying(rule)

    def around(self, seed: int, rows: int) -> list[Constraint]:
        """Patterns for one of these refused rows."""
        return self.true(self.patterns.around(seed, self.hard | self.pool.mask(rows)))

    def explaining(self, left: int) -> Iterator[list[Constraint]]:
        """Patterns for one row after another, until these are all explained."""
        while left:
            yield (found := self.around(left.bit_length() - 1, left))
            left &= self.unexplained(found)


class Explainer:
    """It keeps its candidates from one call to the next, until a valid row breaks them."""

    def __init__(self, learned: Sequence[Constraint], rows: Table, context: Context, rng: Rng) -> None:
        self.context, self.rng, self.inequalities = context, rng, Inequalities(rows, rng)
        self.learned = [part for each in learned for part in _parts(each)]
        self.rule, self.offers, self.searched = list(self.learned), list[Constraint](), 0

    def explain(self, rows: Table, valid: Bools, *, thorough: bool = False) -> list[Constraint]:
        facts = _Facts(rows, valid, self.rng)
        kept = facts.true(self.rule)
        # A constraint that has been tested and then fails most likely lacked a case, and has a successor.
        failed = [
            set(columns_of(each.condition))
            for each in self.rule
            if each not in kept and each.kind != KIND
            if (facts.breaking(each) & facts.refused).bit_count() >= _TESTED // 2
        ]
        if thorough or failed or valid.sum() >= _GROWTH * self.searched:
            self.offers, self.searched = [*self.offers, *self._proposed(rows[valid])], int(valid.sum())
        self.learned, self.offers = facts.true(self.learned), facts.true(self.offers)
        new = self._candidates(facts, kept, valid, thorough)
        untested = [each for each in self.learned if facts.breaking(each).bit_count() < _TESTED]
        if facts.refused.bit_count() > _TESTED * (10 + len(self.learned)):
            untested = []
        candidates = facts.true([*new, *kept, *self.offers, *self.learned])
        self.rule = untested + _shortest(facts, candidates, kept, facts.unexplained(untested))
        stated = [each for each in kept if each not in self.rule and each.kind not in ("answers", KIND)]
        stated += [own for own in self.offers if any(map(set(columns_of(own.condition)).issuperset, failed))]
        self._restore(stated, rows.schema)
        return self.rule

    def _candidates(
        self, facts: _Facts, kept: list[Constraint], valid: Bools, thorough: bool
    ) -> list[Constraint]:
        """New patterns and inequalities for what is unexplained, and other patterns for what is not."""
        pool, rows = facts.pool, facts.pool.table
        plain = [each for each in kept if each.kind != KIND and len(columns_of(each.condition)) < 3]
        facts.hard = pool.mask(facts.unexplained([*plain, *(each for each in kept if each in self.offers)]))
        # A plane of many weights can explain away any few rows, so pairs have the first pick.
        new = [*chain(*facts.explaining(pool.set_of(facts.patterns.with_unseen_pairs(facts.hard))))]
        facts.hard &= pool.mask(facts.unexplained(own for own in new if len(columns_of(own.condition)) < 3))
        new += facts.true(self.inequalities.search(rows[valid | facts.hard], valid[valid | facts.hard]))
        new += chain(*facts.explaining(facts.unexplained([*kept, *new])))
        again = np.array([facts.breaking(each) for each in kept if each.kind in ("answers", KIND)], object)
        for own in filter(None, self.rng.permutation(again)[: None if thorough else _RETRIED]):
            new += facts.around(self.rng.choice(np.flatnonzero(pool.mask(own))), own)
        return new

    def _restore(self, stated: list[Constraint], schema: Schema) -> None:
        """Few refusals need few constraints, so a stated one goes only if that makes no difference."""
        while stated and (draws := evenly([*self.context.required, *self.rule], schema, self.rng)):
            lines = broken(stated, draws)
            if lines.mean(axis=1).max() <= _NO_DIFFERENCE:
                break
            while stated and lines.mean(axis=1).max() > _NO_DIFFERENCE:
                self.rule.append(stated.pop(best := lines.sum(axis=1).argmax()))
                lines = np.delete(lines & ~lines[best], best, axis=0)

    def _proposed(self, rows: Table) -> Iterator[Constraint]:
        """Any gap is worth offering, as the answers decide, and not the rows' frequencies."""
        shuffler = Shuffler(rows, self.rng)
        contrast = Contrast(
            rows=rows,
            draws=shuffler.draw((), _DRAWS),
            constraints=(),
            reference="uniform",
            draw=shuffler.draw,
            rng=self.rng,
            thorough=False,
            quick=True,
        )
        for proposal in propose_all(self.context.proposers, contrast):
            yield from (part for offer in proposal.constraints for part in _parts(offer))


def _shortest(
    facts: _Facts, candidates: list[Constraint], kept: list[Constraint], needed: int
) -> list[Constraint]:
    """A short cover of the `needed` rows.

    A weighted sum of many options can stand in for a few clauses, and hide them. So patterns are sought in
    its place, while they look like being short enough, and it stays only if it is far shorter.
    """

    def cover(candidates: list[Constraint]) -> list[Constraint]:
        sets = {each: facts.breaking(each) for each in candidates}
        starts = (kept[:0], [each for each in sets if each in kept])
        return min((_cover(sets, start, needed) for start in starts), key=length)

    best, schema = cover(candidates), facts.pool.table.schema
    sums = [each for each in candidates if each.kind == KIND and is_discrete(each.condition, schema)]
    if not (spare := length([each for each in best if each in sums])):
        return best
    others = [each for each in candidates if each not in sums]
    left, spent = facts.unexplained(others), 0.0
    for found in facts.explaining(left):
        others, spent = others + found, spent + min(each.length for each in found)
        done = 1 - facts.unexplained(others).bit_count() / left.bit_count()
        if spent > max(1 / 2, 4 * done) * spare:
            return best
    return rival if length(rival := cover(others)) < length(best) + _SUM_SURCHARGE * spare else best


def _parts(whole: Constraint) -> list[Constraint]:
    """So that one end of a range can outlast the other."""
    parts = whole.condition.conditions if isinstance(whole.condition, AllOf) else [whole.condition]
    return [
        replace(whole, condition=part, length=max(whole.length / len(parts), 3.0 * len(columns_of(part))))
        if len(parts) > 1 or not whole.length
        else whole
        for part in parts
    ]


def _cover(sets: dict[Constraint, int], start: list[Constraint], needed: int) -> list[Constraint]:
    """`start`, then always the most rows for the length; less those that the others have made idle."""
    chosen, left = [], needed

    def profit(each: Constraint) -> float:
        return (sets[each] & left).bit_count() / (1 + each.length)

    for each in chain(start, best_first(sets, profit)):
        chosen.append(each)
        left &= ~sets[each]
    rows = {each: sets[each] & needed for each in chosen}
    for each in sorted(chosen, key=lambda each: rows[each].bit_count() / (1 + each.length)):
        alone = own = rows.pop(each)
        for other in rows.values():
            alone &= ~other
        if alone:
            rows[each] = own
    return list(rows)
