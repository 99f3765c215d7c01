"""Clauses and groups for any conjunction that is being grown. A heuristic."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

from satisfit import Bits, Constraint, Contrast, Revision, Schema
from satisfit.conditions import lower
from satisfit.data.split import narrowed
from satisfit.engines.clauses.choice import FORBIDDING, Choice
from satisfit.engines.clauses.evidence import Observed, Prices
from satisfit.engines.clauses.groups import groups_of, merge_values
from satisfit.engines.clauses.junk import LONE, looks_like_junk
from satisfit.engines.clauses.literals import Clause, RowSets, forbid, from_assignments
from satisfit.engines.clauses.search import gaps
from satisfit.engines.clauses.seeds import distinct_bits, seeds
from satisfit.engines.clauses.stating import constraint_of
from satisfit.expression import to_clauses

NAME = "clauses"
MAX_BITS = 2000
_MOST_LEVELS = 200
"""A wider column is left to the proposers of sets and tables."""
_ROWS, _DRAWS, _FEW_ROWS = 20_000, 20_000, 1000
"""The most rows and draws that are searched, and the copies that count where few rows are distinct."""
_SEARCHES = ((3, 3e7), (8, 3e6))
"""Widths, each with its effort."""
_EARLY_SHARE = 1 / 3
"""Of that effort, against a density, until the round is thorough."""
_SURE_ROWS, _SURE_SHARE, _ROWS_PER_SURE_GROUP = 50, 0.02, 100
"""Against independent columns, correlation empties a case of fewer rows, or of a smaller share, too often.
And each group that holds by chance rejects about one new row in as many as were seen."""


def propose_clauses(contrast: Contrast) -> Iterator[Constraint | Revision]:
    """Forbid what the draws do and the rows do not, if the columns' own frequencies do not explain it.

    So a clause is not taken for the corner of a halfspace, nor for skew. Only rows that are uniform on their
    rule may have exceptions. Against independent columns, only what pair counts put beyond doubt is offered.
    """
    names = [column.name for column in contrast.schema.discrete if 0 < column.width <= _MOST_LEVELS]
    rows, rng = narrowed(contrast.rows, names), contrast.rng
    if not (0 < (schema := rows.schema).space.n <= MAX_BITS and len(contrast.draws)):
        return
    rows = rows[rng.permutation(len(rows))[:_ROWS]]
    rows = rows[rows.weights > 0]
    data, draws = Observed(rows.bits(), rows.weights), narrowed(contrast.draws[:_DRAWS], names).bits()
    own = {old: _clauses(old, schema) for old in contrast.constraints if old.kind == NAME}
    known = list(dict.fromkeys(chain.from_iterable(own.values())))
    prices = Prices(groups_of(known), schema.space.n)
    if contrast.reference == "independent":
        found = _beyond_doubt(data, RowSets(draws), schema, len(own))
    else:
        found = _searched(contrast, schema, data, draws, prices)
    for group in groups_of([*known, *merge_values(found, schema.space.groups)]):
        if not set(group.clauses) <= set(known):
            new = constraint_of(group, schema, data.evidence(group.clauses))
            old = tuple(old for old, clauses in own.items() if set(clauses) <= set(group.clauses))
            yield Revision((new,), old) if old else new


def _clauses(constraint: Constraint, schema: Schema) -> list[Clause]:
    return from_assignments(to_clauses(lower(constraint.condition, schema)))


def _plain(data: Observed, draws: RowSets, schema: Schema, least: float) -> list[Clause]:
    """What pair counts show, where the draws break it and `least` rows would have broken it by chance."""
    groups = (group for clauses in seeds(data, schema.space) for group in groups_of(clauses))
    news = (group.clauses for group in groups if draws.breaking(group.clauses))
    return [clause for clauses in news if data.by_chance(clauses) >= least for clause in clauses]


def _beyond_doubt(data: Observed, draws: RowSets, schema: Schema, earlier: int) -> list[Clause]:
    """Nothing, if they are so many that a new row might well break one."""
    found = _plain(data, draws, schema, max(_SURE_ROWS, _SURE_SHARE * data.total))
    found = [clause for clause in found if len(clause) > 1]
    return found if (earlier + len(groups_of(found))) * _ROWS_PER_SURE_GROUP <= data.total else []


def _searched(
    contrast: Contrast, schema: Schema, data: Observed, draws: Bits, prices: Prices
) -> list[Clause]:
    uniform = contrast.reference == "uniform"
    if uniform:
        junk = looks_like_junk(data.rows, data.weights, schema.space, contrast.rng)
        if LONE < junk.sum() < data.count / 3:
            data = Observed(data.rows[~junk], data.weights[~junk])
    drawn = RowSets(draws)
    plain = _plain(data, drawn, schema, prices((1, 2)))
    left = draws[~drawn.mask(drawn.breaking(plain))]
    bits = distinct_bits(data)[0]
    if not bits or len(left) < len(draws) / 8:
        return plain
    price = 1 + math.log(data.total) if uniform else FORBIDDING
    # A gap among a few distinct rows shows only in their copies.
    seen = data.count if uniform else max(data.count, min(data.total, _FEW_ROWS))
    probes = [(left, seen / len(left))]
    share = 1 if uniform or contrast.thorough else _EARLY_SHARE
    found = [
        gap
        for width, effort in _SEARCHES[: 1 if contrast.quick else None]
        for gap in gaps(data.rows, probes, bits, exception_price=price, width=width, effort=effort * share)
    ]

    def admits(clause: Clause) -> bool:
        exceptions = data.weight(data.meeting(forbid(clause)))
        return data.by_chance([clause]) > max(
            prices(clause), exceptions * contrast.policy.evidence_per_exception
        )

    chosen = Choice(data, RowSets(left), prices, price).among(found, 0, admits)
    if _only_lone_rows_break(chosen, data):
        chosen = Choice(data, RowSets(left), prices).among(found, 0, admits)
    return plain + chosen


def _only_lone_rows_break(clauses: Sequence[Clause], data: Observed) -> bool:
    """Junk comes in numbers, or breaks several clauses."""
    breaks = [data.breaking([clause]).bit_count() for clause in clauses]
    return 0 < sum(breaks) == data.breaking(clauses).bit_count() <= LONE
