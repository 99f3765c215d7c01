"""Short patterns of cells that some invalid rows match and no valid row does, by a heuristic search.

`refine` explains a validator's refusals with them, and `learn --invalid` the rows that it is given.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from functools import cache

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.base.lengths import log_choose
from satisfit.conditions.nodes import OPPOSITE, Operator
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.engines.bits import Words, pack_lines, unpack

_BEAM, _NARROW_BEAM, _SHORT, _KEPT, _MOST_PAIRED = 24, 4, 4, 3, 500
"""Budgets: the beam's width up to `_SHORT` tests and beyond, the patterns kept, and the bits paired."""
BOUND_NATS = 4.0
"""To name a round number."""
_BY_CHANCE = 6
"""Two values that chance would have paired in so many valid rows are sought first, if none pairs them."""


def at_most(term: c.Term, way: int, inside: float, outside: float, unit: str = "") -> c.Compare:
    """That `way` times the term is below a round bound, about halfway from `inside` to `outside`."""
    low, high = Decimal(repr(float(inside))), Decimal(repr(float(outside)))
    bound, whole = low, low == int(low) and high == int(high)
    for power in range(0 if unit else max(abs(low), abs(high)).adjusted() + 1, -20, -1):
        rounding = ROUND_FLOOR if whole and not power else ROUND_HALF_EVEN
        near = ((low + high) / 2).scaleb(-power).to_integral_value(rounding).scaleb(power)
        if low <= near < high or (near == high and not whole):
            bound = near
            break
    signs: tuple[Operator, ...] = ("<=", "<") if way > 0 else (">=", ">")
    number = c.Number(way * (int(bound) if bound == int(bound) else bound), unit)
    return c.Compare(term, signs[bound == high], number)


class Patterns:
    """A *test* is that a column has the cell of one invalid row, the seed, or is at least or at most that."""

    def __init__(self, rows: Table, valid: Bools, rng: Rng) -> None:
        self.rows, self.valid, self.rng, schema = rows, valid, rng, rows.schema
        ordered = [own for own in schema.modelled if own.numeric or (own.values and own.width > 1)]
        self.tests = [(own, 0) for own in schema.discrete]
        self.tests += [(own, way) for way in (1, -1) for own in ordered]
        numbers = [way * c.values(c.Value(own.name), rows) for own, way in self.tests if way]
        self.codes, self.numbers = rows.codes.T.copy(), np.reshape(numbers, (-1, len(rows)))
        self._equal = cache(lambda at, code: pack_lines(self.codes[at] == code))
        self._valid = pack_lines(valid)

    def with_unseen_pairs(self, among: Bools) -> Bools:
        """Those of these rows that have two values which valid rows would have had together by chance."""
        bits, found = self.rows.bits()[:, :_MOST_PAIRED].astype(np.float32), among.copy()
        good, bad = (np.hstack([bits[own], 1 - bits[own]]) for own in (self.valid, among))
        counts = good.T @ good
        never = (counts == 0) & (np.outer(counts.diagonal(), counts.diagonal()) > _BY_CHANCE * len(good))
        found[among] = ((bad @ never.astype(np.float32)) * bad).any(axis=1)
        return found

    def _passing(self, seed: int) -> Words:
        """For each test, the rows that pass it."""
        own = self.numbers[:, seed, None]
        beyond = (self.numbers >= own) | (np.isnan(self.numbers) & np.isnan(own))
        equal = (self._equal(*cell) for cell in enumerate(self.codes[:, seed]))
        return np.vstack([*equal, *map(pack_lines, beyond)])

    def around(self, seed: int, wanted: Bools) -> Iterator[c.Constraint]:
        """Constraints that the seed breaks, and as many as possible of the `wanted` rows."""
        passing = self._passing(seed)
        for pattern in self._search(passing & self._valid, passing & pack_lines(wanted), _BEAM):
            masks = {at: unpack(passing[at], len(wanted)).view(bool) for at in pattern}
            for unseen_too in (False, True):
                yield self._widened(seed, dict(masks), wanted, unseen_too)

    def narrow(self, seed: int, wanted: Bools, allowance: float) -> c.Condition:
        """One such constraint, by a greedy search. A pattern that chance could have made costs a few valid
        rows in as many as were seen, so it gets more tests, until it should cost only the share `allowance`.
        """
        passing, rows, wrong = self._passing(seed), self.valid.sum(), wanted.sum()
        good, bad = passing & self._valid, passing & pack_lines(wanted)
        pattern = self._search(good, bad, 1)[0]
        evidence = _count(np.bitwise_and.reduce(bad[pattern])) * math.log1p(rows / wrong)
        if evidence <= len(pattern) * math.log(2 * len(good)) + math.log(wrong):
            loss, shares = 4 / max(rows, 1), (_count(good) + 1) / (rows + 1)
            for place in np.argsort(shares, kind="stable").tolist():
                if place not in pattern and loss > allowance and len(pattern) < 2 * len(good) // 3:
                    pattern.append(place)
                    loss *= shares[place]
        return self.forbidding(seed, sorted(pattern))

    def forbidding(self, seed: int, pattern: Iterable[int]) -> c.Condition:
        """That a row does not pass all these tests."""
        tests: dict[c.Condition, None] = {}
        for at in pattern:
            column, way = self.tests[at]
            if not way:
                tests[_among(column, self.codes[at, [seed]].astype(np.int64))[0]] = None
            elif np.isnan(value := way * self.numbers[at - len(self.codes), seed]):
                tests[c.Blank(column.name)] = None
            else:
                number = c.Number(Decimal(repr(float(value))).normalize(), column.unit)
                tests[c.Compare(c.Value(column.name), ">=" if way > 0 else "<=", number)] = None
        return c.Not(all_of([*tests]))

    def _search(self, good: Words, bad: Words, width: int) -> list[list[int]]:
        """Each line has the rows that pass a test. It looks one test further than the shortest pattern."""
        beam, valid, invalid = np.empty((1, 0), int), ~np.zeros_like(good[:1]), ~np.zeros_like(bad[:1])
        found: list[tuple[float, list[int]]] = []
        for depth in range(1, len(good) + 1):
            last, left, hits = bool(found), _count(valid[:, None] & good), _count(invalid[:, None] & bad)
            scores = np.log(hits / (left + 1)) + self.rng.random(left.shape) / 10
            for old, new in _best(np.where(left == 0, scores, -np.inf), _KEPT):
                found.append((scores[old, new] - math.log(depth), [*beam[old], new]))
            useful = (left > 0) & (left < _count(valid)[:, None])
            width = width if depth < _SHORT else min(width, _NARROW_BEAM)
            chosen = _best(np.where(useful, scores, -np.inf), 2 * width)
            if last or not len(chosen):
                break
            longer = np.sort(np.column_stack([beam[chosen[:, 0]], chosen[:, 1]]))
            beam, first = np.unique(longer, axis=0, return_index=True)
            old, new = chosen[first].T
            valid, invalid = valid[old] & good[new], invalid[old] & bad[new]
        return [pattern for _, pattern in sorted(found, reverse=True)[:_KEPT]]

    def _widened(self, seed: int, pattern: dict[int, Bools], wanted: Bools, unseen_too: bool) -> c.Constraint:
        """Each test passes all that it can, given the others; without `unseen_too`, only refused values."""
        tests, length = [], 1.0
        for at in self.rng.permutation(list(pattern)).tolist():
            others = np.all([np.ones_like(wanted), *(pattern[own] for own in pattern if own != at)], axis=0)
            (column, way), good, bad = self.tests[at], others & self.valid, others & wanted
            if len(pattern) > 1 and not good.any():
                del pattern[at]
                continue
            if way:
                test, nats = _beyond(column, way, self.numbers[at - len(self.codes)], seed, good, bad)
            else:
                codes, every = self.codes[at], np.arange(len(column.levels))
                test, nats = _among(column, np.setdiff1d(every if unseen_too else codes[bad], codes[good]))
            tests.append((at, test))
            length += nats
            if column.width != 1:
                pattern[at] = c.meets(test, self.rows)
        length += log_choose(len(self.tests), len(tests)) + len(tests)
        return c.Constraint(_as_requirement([test for _, test in sorted(tests)]), length, kind="answers")


def all_of(tests: Sequence[c.Condition]) -> c.Condition:
    return c.AllOf(tuple(tests)) if len(tests) > 1 else tests[0]


def _count(words: Words) -> Ints:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)


def _best(scores: Floats, count: int) -> Ints:
    places = np.argsort(-scores, axis=None)[:count]
    return np.column_stack(np.unravel_index(places[np.isfinite(scores.flat[places])], scores.shape))


def _among(column: Column, codes: Ints) -> tuple[c.Condition, float]:
    length = max(1.0, log_choose(len(column.levels), len(codes))) + math.log(len(column.levels) - 1 or 1)
    if column.kind == "boolean":
        return c.Truth(column.name) if codes[0] else c.Not(c.Truth(column.name)), length
    denied = 2 * len(codes) > len(column.levels)
    levels = tuple(level for code, level in enumerate(column.levels) if (code in codes) != denied)
    test = c.Blank(column.name) if levels == ("",) else c.Among(column.name, levels)
    return c.Not(test) if denied else test, length


def _beyond(
    column: Column, way: int, numbers: Floats, seed: int, good: Bools, bad: Bools
) -> tuple[c.Condition, float]:
    """That the `numbers`, which are the column's times `way`, are greater than in any `good` row."""
    if np.isnan(numbers[seed]) or np.isnan(numbers[good]).all():
        return c.Blank(column.name) if np.isnan(numbers[seed]) else c.Not(c.Blank(column.name)), 1.0
    inside = np.nanmax(numbers[good])
    outside = numbers[bad & (numbers > inside)].min()
    return _opposite(at_most(c.Value(column.name), way, inside, outside, column.unit)), BOUND_NATS


def _as_requirement(tests: list[c.Condition]) -> c.Condition:
    """`premises requires options`, where the options are the tests that deny something, or else the last."""
    options = [test for test in tests if isinstance(test, c.Not)] or tests[-1:]
    premises = tuple(test for test in tests if test not in options)
    wanted = _opposite(options[0]) if len(options) == 1 else c.AnyOf(tuple(map(_opposite, options)))
    return c.Requires(all_of(premises), wanted) if premises else wanted


def _opposite(test: c.Condition) -> c.Condition:
    if isinstance(test, c.Compare):
        return c.Compare(test.left, OPPOSITE[test.operator], test.right)
    return test.condition if isinstance(test, c.Not) else c.Not(test)
