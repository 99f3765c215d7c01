"""Guesses at whole branches of options that no valid row has shown. A heuristic.

An option that is always on may head a branch, to which one that is never on is the alternative. No row that
breaks one constraint or two gets there, and a refusal does not say how near a guess was. So the guesses are
tried in order of a prior, which knows nothing of the columns' names or places. Each takes one of the plainest
valid rows, and switches off some choices and some options that are always on, and on some that never are.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations

import numpy as np

from satisfit import expression as ex
from satisfit.base.arrays import Bools, Floats, Ints, Rng
from satisfit.base.errors import EmptySetError, TooHardError
from satisfit.conditions import Constraint
from satisfit.data.space import Space
from satisfit.data.table import Table
from satisfit.engines.counting.solving import draw_roughly
from satisfit.learning.refining.explaining import broken, first_copies, rejected
from satisfit.learning.refining.outside import any_marked, of_new_option, scopes_of, turns_of

_BASES, _MOST_SUBSETS = 8, 1000
"""Budgets: the rows that guesses start from, and the subsets of one size."""
_CHOICES = (0.1, 0.4, 0.5)
"""The chance that 0, 1 or 2 choices go."""
_HEADS = ((0, 0.6, 0.3, 0.1), (0, 0.45, 0.45, 0.1), (0, 0.1, 0.45, 0.45))
"""Then, that 0 to 3 options go that are always on: mostly one to head each choice, or one more."""
_NEW = ((0.02, 0, 0), (0.75, 0.02, 0), (0.1, 0.07, 0.04))
"""That 0, 1 or 2 new options come, and that it is the first, second... try at them that succeeds."""
_OPTIONAL = 0.05
"""That some options which are always on can simply go, with nothing in their place."""
_UNRELATED = 0.1
"""Two choices that share no constraint go together this much less often."""
_SEEN_ALREADY = 0.4
"""The factor on a swap's chance if the option that comes in is in some valid row."""


class Options:
    """The places of the Boolean columns, by what the valid rows show."""

    def __init__(self, valid: Table) -> None:
        boolean = np.array([own.kind == "boolean" for own in valid.schema.discrete], bool)
        on, off = boolean & valid.codes.any(axis=0), boolean & ~valid.codes.all(axis=0)
        self.always, self.never, self.varying = map(np.flatnonzero, (on & ~off, off & ~on, on & off))


def swaps(
    rule: Sequence[Constraint], starts: Table, valid: Table, refused: Table, rng: Rng
) -> tuple[Table, Floats]:
    """Rejected rows made from valid ones, by replacing an option with one that it was never seen beside.

    Such options are often alternatives, whatever the rule has made of it. Each row comes with its chance.
    """
    options, on = Options(valid), valid.codes.astype(np.float32)
    olds, news = options.varying, np.union1d(options.varying, options.never)
    together = on.T @ on
    apart, counts = together[olds][:, news] == 0, together.diagonal()
    # With an option goes what the rule ties to it, if that is on less often and never without it.
    scopes = scopes_of(rule, valid.schema).astype(np.float32)
    goes = (together == counts) & (counts < counts[:, None]) & (scopes.T @ scopes > 0)
    goes = goes & np.isin(range(len(counts)), olds) | np.eye(len(counts), dtype=bool)
    rows = starts[np.flatnonzero((starts.codes[:, olds] * apart.any(axis=1)).any(axis=1))]
    if not len(rows):
        return rows, np.zeros(0)
    old = any_marked((rows.codes[:, olds] > 0) & apart.any(axis=1), rng)
    old, new = olds[old], news[any_marked(apart[old], rng)]
    rows.codes[goes[old]] = 0
    needed = rejected(rule, rows)
    rows.codes[np.arange(len(rows)), new] = 1
    kept = np.intersect1d(np.flatnonzero(needed & rejected(rule, rows)), first_copies(rows))
    pairs, width = (old * on.shape[1] + new)[kept], on.shape[1]
    tried = np.bincount(_earlier_swaps(valid, refused, news, goes, rng), minlength=width**2)[pairs]
    chances = of_new_option(tried + turns_of(pairs, rng.random(len(pairs))))
    return rows[kept], chances * np.where(np.isin(new[kept], options.never), 1, _SEEN_ALREADY)


def _earlier_swaps(valid: Table, refused: Table, options: Ints, goes: Bools, rng: Rng) -> Ints:
    """For the refused rows that are a valid one with an option replaced, `old * columns + new`.

    Without those two options the rows are the same, which sums of random weights tell.
    """
    weights = rng.integers(1 << 32, size=len(goes))

    def less_one(table: Table, gone: Bools) -> tuple[Ints, Ints]:
        rows, places = np.nonzero(table.codes[:, options])
        return ((table.codes * weights).astype(float) @ ~gone[options].T)[rows, places], options[places]

    (sums, old), (others, new) = less_one(valid, goes), less_one(refused, np.eye(len(weights), dtype=bool))
    _, here, there = np.intersect1d(sums, others, return_indices=True)
    return old[here] * len(weights) + new[there]


def plainest(rule: ex.Expression, valid: Table, rng: Rng) -> Table:
    """Rows of the rule with hardly any option on, until enough such are known to start guesses from."""
    options, schema = Options(valid), valid.schema
    bits = [schema.spans[at].start for at in options.varying]
    if len(options.always) and bits:
        space = Space(schema.space.n, schema.space.groups, dict.fromkeys(bits, Fraction(1, 100)))
        with suppress(TooHardError, EmptySetError):
            codes = schema.to_codes(draw_roughly(rule, space, 20 * _BASES, rng))
            rows = Table.concatenate([valid, Table.of(schema, codes, valid.numbers[[0] * len(codes)])])
            return rows[_bases(rows, options)]
    return valid[:0]


def _bases(rows: Table, options: Options) -> Ints:
    """The first distinct rows that have the fewest options on."""
    first = first_copies(rows)
    sizes = rows.codes[first][:, options.varying].sum(axis=1)
    return first[sizes == sizes.min()][:_BASES]


def branches(rule: Sequence[Constraint], valid: Table, count: int) -> tuple[Table, Floats]:
    """The `count` likeliest guesses and their chances. They are the same from one batch to the next."""
    options, rng = Options(valid), np.random.default_rng(0)
    if not len(options.always):
        return valid[:0], np.zeros(0)
    bases = valid[_bases(valid, options)]
    chosen = np.array([options.varying[row[options.varying] > 0] for row in bases.codes])
    heads, choices = _subsets(len(options.always), 3), _subsets(chosen.shape[1], 2)
    sizes, tries = heads.sum(axis=1), len(_NEW[0])
    of_heads = np.array(_HEADS)[choices.sum(axis=1)][:, sizes].T / np.bincount(sizes)[sizes, None]
    of_choices = np.array([_chances(rule, bases[at : at + 1], own, choices) for at, own in enumerate(chosen)])
    base_of = (rng.integers(len(bases), size=len(heads)) + np.arange(tries)[:, None]) % len(bases)
    of_new = np.array(_NEW[: len(options.never) + 1])
    chances = (of_new / of_new.sum())[:, :, None, None] * of_choices[base_of] * of_heads
    chances[0, 0, :, 0] = _OPTIONAL * of_heads[:, 0]
    one_of_each = np.outer(sizes == 1, choices.sum(axis=1) == 1)
    chances[0, 0] += _OPTIONAL * one_of_each * of_heads / max(1, chosen.shape[1])
    noise = rng.random(chances.shape)
    best = np.argsort(-(chances * (1 + noise / 100)), axis=None)[: min(count, np.count_nonzero(chances))]
    new, attempt, head, choice = np.unravel_index(best, chances.shape)
    rows, lines = bases[base_of[attempt, head]], np.arange(len(best))[:, None]
    rows.codes[:, options.always] = ~heads[head]
    rows.codes[lines, chosen[base_of[attempt, head]]] = ~choices[choice]
    keys = noise.flat[best][:, None] * rng.uniform(1e3, 1e6, len(options.never)) % 1
    rows.codes[:, options.never] = keys.argsort(axis=1) < new[:, None]
    return rows, chances.flat[best]


def _subsets(count: int, most: int) -> Bools:
    """A line for each subset of up to `most` of so many things, but for sizes that have too many."""
    sizes = [size for size in range(most + 1) if math.comb(count, size) <= _MOST_SUBSETS]
    things = range(count)
    return np.array([np.isin(things, own) for size in sizes for own in combinations(things, size)])


def _chances(rule: Sequence[Constraint], base: Table, chosen: Ints, subsets: Bools) -> Floats:
    """Of each subset of a row's choices. A choice among many is likelier to go, as a branch that no row has
    shown is small beside the one that it replaces.
    """
    scopes = scopes_of(rule, base.schema)
    without = base[np.zeros(len(chosen), int)]
    without.codes[np.arange(len(chosen)), chosen] = 0
    widths = (broken(rule, without).T * scopes.sum(axis=1)).max(axis=1, initial=0)
    weights, sizes = np.where(subsets, widths, 1.0).prod(axis=1), subsets.sum(axis=1)
    for at in np.flatnonzero(sizes == 2):
        weights[at] *= 1 if scopes[:, chosen[subsets[at]]].all(axis=1).any() else _UNRELATED
    return np.array(_CHOICES)[sizes] * weights / np.maximum(np.bincount(sizes, weights), 1)[sizes]
