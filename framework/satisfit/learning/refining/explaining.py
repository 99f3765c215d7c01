"""A short rule that accepts every valid row and rejects every invalid one: a greedy set cover, a heuristic.

The candidates are the constraints that `learn` found, the proposers' offers, patterns and inequalities.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bools, Rng
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.conditions import AllOf, Condition, Constraint, columns_of, holds, is_discrete, lower
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.engines.counting.solving import draw_roughly
from satisfit.engines.growing.ledger import Pool, length
from satisfit.learning.constraints.shuffling import Shuffler
from satisfit.learning.context import Context
from satisfit.learning.patterns import Patterns
from satisfit.learning.refining.inequalities import KIND, Inequalities
from satisfit.rules.proposers import Contrast, hear

_TESTED = 10
"""A constraint from `learn` stays, needed or not, until a valid row or this many invalid ones break it,
or there has been time for that."""
_SUM_SURCHARGE = 1.5
_GROWTH, _DRAWS, _LOOKS, _NO_DIFFERENCE = 1.4, 2000, 12, 0.01


def broken(rule: Sequence[Constraint], rows: Table) -> Bools:
    """A line for each constraint, with the rows that break it."""
    rows = replace(rows, codes=np.asfortranarray(rows.codes), numbers=np.asfortranarray(rows.numbers))
    return np.array([~holds(each.condition, rows) for each in rule], bool).reshape(len(rule), len(rows))


def rejected(rule: Sequence[Constraint], rows: Table) -> Bools:
    return np.logical_or.reduce(broken(rule, rows))


def lowered(rule: Sequence[Constraint], schema: Schema) -> tuple[ex.Expression, ...]:
    return tuple(lower(each.condition, schema) for each in rule if is_discrete(each.condition, schema))


def evenly(rule: Sequence[Constraint], schema: Schema, rng: Rng) -> Table | None:
    """Draws of the discrete columns, unless that is too hard. Their numbers are unknown."""
    try:
        bits = draw_roughly(ex.And(lowered(rule, schema)), schema.space, _DRAWS, rng)
    except (TooHardError, EmptySetError):
        return None
    return replace(Table.unknown(schema, _DRAWS), codes=schema.to_codes(bits))


class Explainer:
    """It keeps its candidates from one call to the next, until a valid row breaks them."""

    def __init__(self, learned: Sequence[Constraint], rows: Table, context: Context, rng: Rng) -> None:
        self.context, self.rng, self.inequalities = context, rng, Inequalities(rows, rng)
        self.learned = [part for each in learned for part in _parts(each)]
        self.rule, self.offers, self.heard = list(self.learned), list[Constraint](), 0

    def explain(self, rows: Table, valid: Bools, *, thorough: bool = False) -> list[Constraint]:
        pool = Pool(rows)
        good = pool.set_of(valid)
        bad, breaking = pool.everything ^ good, dict[Condition, int]()

        def true(constraints: Iterable[Constraint]) -> list[Constraint]:
            found = {each.condition: each for each in constraints}
            breaking.update({key: pool.everything ^ pool.obeying([each]) for key, each in found.items()})
            return [each for key, each in found.items() if not breaking[key] & good]

        def unexplained(rule: Iterable[Constraint]) -> int:
            return bad & pool.obeying(rule)

        kept = true(self.rule)
        # A constraint that has been tested and then fails most likely lacked a case, and has a successor.
        failed = [each for each in self.rule if each not in kept]
        failed = [each for each in failed if (breaking[each.condition] & bad).bit_count() >= _TESTED // 2]
        scopes = [set(columns_of(each.condition)) for each in failed if each.kind != KIND]
        if thorough or scopes or valid.sum() >= _GROWTH * self.heard:
            self.offers, self.heard = [*self.offers, *self._proposed(rows[valid])], int(valid.sum())
        self.learned, self.offers = true(self.learned), true(self.offers)
        plain = [each for each in kept if each.kind != KIND and len(columns_of(each.condition)) < 3]
        plain += [each for each in kept if each in self.offers]
        patterns, hard = Patterns(rows, valid, self.rng), pool.mask(unexplained(plain))

        def around(left: int) -> Iterator[Constraint]:
            while left:
                yield from (found := true(patterns.around(left.bit_length() - 1, hard | pool.mask(left))))
                left &= unexplained(found)

        # A plane of many weights can explain away any few rows, so pairs have the first pick.
        new = list(around(pool.set_of(patterns.paired(hard))))
        hard &= pool.mask(unexplained(each for each in new if len(columns_of(each.condition)) < 3))
        new += true(self.inequalities.search(rows[valid | hard], valid[valid | hard]))
        new += around(unexplained([*kept, *new]))
        again = [breaking[each.condition] for each in kept if each.kind in ("answers", KIND)]
        for own in filter(
            None, self.rng.permutation(np.array(again, object))[: None if thorough else _LOOKS]
        ):
            new += true(
                patterns.around(self.rng.choice(np.flatnonzero(pool.mask(own))), hard | pool.mask(own))
            )

        untested = [each for each in self.learned if breaking[each.condition].bit_count() < _TESTED]
        if bad.bit_count() > _TESTED * (10 + len(self.learned)):
            untested = []

        def cover(candidates: list[Constraint]) -> list[Constraint]:
            sets = {each: breaking[each.condition] for each in candidates}
            starts = ([], [each for each in sets if each in kept])
            return min((_cover(sets, start, unexplained(untested)) for start in starts), key=length)

        candidates = true([*new, *kept, *self.offers, *self.learned])
        best = cover(candidates)
        # A sum of many options can stand in for a few clauses, and hide them. So it has to be far shorter.
        if spare := length([each for each in best if _weighs_options(each, rows.schema)]):
            candidates = [each for each in candidates if not _weighs_options(each, rows.schema)]
            left = unexplained(candidates)
            at_first, spent = left.bit_count(), 0.0
            while left and (
                spent < spare / 2 or spent * at_first < 4 * spare * (at_first - left.bit_count())
            ):
                candidates += (found := true(patterns.around(left.bit_length() - 1, hard | pool.mask(left))))
                left, spent = left & unexplained(found), spent + min(each.length for each in found)
            if not left and length(rival := cover(candidates)) < length(best) + _SUM_SURCHARGE * spare:
                best = rival
        self.rule = untested + best
        # Few refusals need few constraints, so a stated one goes only if that makes no difference.
        stated = [each for each in kept if each not in self.rule and each.kind not in ("answers", KIND)]
        stated += [
            each for each in self.offers if any(map(set(columns_of(each.condition)).issuperset, scopes))
        ]
        while stated and (draws := evenly([*self.context.required, *self.rule], rows.schema, self.rng)):
            lines = broken(stated, draws)
            if lines.mean(axis=1).max() <= _NO_DIFFERENCE:
                break
            while stated and lines.mean(axis=1).max() > _NO_DIFFERENCE:
                self.rule.append(stated.pop(best := lines.sum(axis=1).argmax()))
                lines = np.delete(lines & ~lines[best], best, axis=0)
        return self.rule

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
        for hearing in hear(self.context.proposers, contrast):
            yield from (part for offer in hearing.constraints for part in _parts(offer))


def _weighs_options(constraint: Constraint, schema: Schema) -> bool:
    return constraint.kind == KIND and is_discrete(constraint.condition, schema)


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
    chosen, left, members = list(start), needed, list(sets.items())
    for each in start:
        left &= ~sets[each]

    def price(at: int) -> tuple[float, int]:
        return -(members[at][1] & left).bit_count() / (1 + members[at][0].length), at

    heap = sorted(map(price, range(len(members))))
    while left:
        now = price(heapq.heappop(heap)[1])
        if heap and now > heap[0]:
            heapq.heappush(heap, now)
        else:
            chosen.append(members[now[1]][0])
            left &= ~members[now[1]][1]
    rows = {each: sets[each] & needed for each in chosen}
    for each in sorted(chosen, key=lambda each: rows[each].bit_count() / (1 + each.length)):
        alone = own = rows.pop(each)
        for other in rows.values():
            alone &= ~other
        if alone:
            rows[each] = own
    return list(rows)
