"""`x is unique` and `(a, b) is unique`, where chance would have given repeats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from satisfit import Column, Constraint, Contrast, Ints, Table
from satisfit.conditions import Blank, Unique, meets

_EVIDENCE = 10
"""The repeats that chance must give, beyond the rule's length. A law that is wrong fails good rows."""
_ROWS_FOR_ANY_KEY = 100
"""In fewer rows, only the first key is taken to be unique. Another may be a customer's, yet to return."""
_MOST_COMPOSITE = 2
"""Only the best supported rules on several columns are offered, as each costs every draw a look-up."""
_MOST_FOR_TRIPLES, _PROBED = 16, 500
"""Budgets of work: the columns among which triples are sought, and the rows of a first look at a group."""


@dataclass(frozen=True)
class _Coded:
    """A column's cells as numbers from 0. Each blank has a number of its own, as it repeats nothing."""

    column: Column
    codes: Ints

    @classmethod
    def of(cls, column: Column, table: Table) -> "_Coded":
        if column.name in table.texts:
            places: dict[str, int] = {}
            cells = np.array([places.setdefault(text, len(places)) for text in table.texts[column.name]])
        else:
            cells = np.unique(table.cells(column.name), return_inverse=True)[1]
        blank = meets(Blank(column.name), table)
        return cls(column, _renumbered(np.where(blank, -1 - np.arange(len(table)), cells)))

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def meeting_chance(self) -> float:
        """That two rows agree. An amount's usual value is left out: a debit is 0 where a credit is not."""
        counts = np.sort(np.bincount(self.codes))[: -1 if self.column.numeric else None]
        return float(counts @ (counts - 1)) / len(self.codes) ** 2


def _renumbered(cells: Ints) -> Ints:
    return np.unique(cells, return_inverse=True)[1]


def _joined(columns: tuple[_Coded, ...]) -> Ints:
    codes = columns[0].codes
    for own in columns[1:]:
        codes = _renumbered(codes * own.size + own.codes)
    return codes


def _repeats(codes: Ints) -> int:
    return len(codes) - int(codes.max()) - 1


def propose(contrast: Contrast) -> Iterator[Constraint]:
    table, policy = contrast.table, contrast.policy
    if len(table) < 2 or table.weights.max() > 1:
        return
    keys = [own for own in table.schema.carried if own.kind == "key" and own.name in table.texts]
    others = [own for own in table.schema.modelled if own.kind in ("categorical", "integer") or own.unit]
    coded = [_Coded.of(own, table) for own in (*keys, *others) if own.kind == "key" or not own.private]
    repeating, keyed = [], False
    for own in coded:
        if _repeats(own.codes) > policy.most_exceptions(len(table)):
            repeating.append(own)
        elif own.column.kind == "key" and own.column.blank_share < 1:
            if len(table) * (1 - own.column.blank_share) >= _ROWS_FOR_ANY_KEY or own is coded[0]:
                keyed = True
                yield Constraint(Unique((own.column.name,)))
        elif own.column.numeric:
            evidence, room = _among_numbers(table.cells(own.column.name))
            if evidence > _EVIDENCE + math.log(len(coded)) and policy.nearly_holds(
                _repeats(own.codes), len(table), evidence
            ):
                yield _offer((own,), evidence, math.log(len(coded)), keyed and room < 2 * len(table))
    yield from islice(_composite(_unlike(repeating), contrast, keyed), _MOST_COMPOSITE)


def _offer(columns: tuple[_Coded, ...], evidence: float, length: float, crowded: bool) -> Constraint:
    """A `crowded` rule would cap the draws at about the table's size. A key catches a copied row."""
    rule = Unique(tuple(own.column.name for own in columns))
    return Constraint(rule, length, evidence, standing="tendency" if crowded else "law")


def _among_numbers(numbers: np.ndarray) -> tuple[float, float]:
    """The repeats among numbers drawn at random as densely as these lie, and the points of their lattice."""
    values = np.unique(numbers[np.isfinite(numbers)])
    if len(values) <= _EVIDENCE or (values % 1).any() or np.abs(values).max() > 2**53:
        return 0, math.inf
    points = (values - values[0]) / np.gcd.reduce(np.diff(values).astype(np.int64))
    return float((_EVIDENCE / (points[_EVIDENCE:] - points[:-_EVIDENCE])).sum() / 2), float(points[-1] + 1)


def _unlike(columns: list[_Coded]) -> list[_Coded]:
    """One of each set that group the rows alike, as a product's code and its name do."""
    kept: list[_Coded] = []
    for own in columns:
        twins = (other for other in kept if other.size == own.size)
        if own.size > 1 and not any(_joined((own, other)).max() + 1 == own.size for other in twins):
            kept.append(own)
    return kept


def _composite(columns: list[_Coded], contrast: Contrast, keyed: bool) -> Iterator[Constraint]:
    """Pairs or, failing those, triples; the best supported first."""
    table = contrast.table
    places = {own.name: place for place, own in enumerate(table.schema.columns)}
    for size in (2, 3) if len(columns) <= _MOST_FOR_TRIPLES else (2,):
        length, found = math.log(max(1, math.comb(len(columns), size))), []
        for group in _promising_groups(columns, size):
            # Rows of plain labels that all differ are a list of what is valid, to be drawn from freely.
            labels = all(own.column.discrete and not own.column.content for own in group)
            if labels and not table.schema.numeric and not table.schema.carried:
                continue
            evidence = min(_chance_repeats(group[:at] + group[at + 1 :], group[at]) for at in range(size))
            exceptions = _repeats(_joined(group)) if evidence > _EVIDENCE + length else math.inf
            if contrast.policy.nearly_holds(exceptions, len(table), min(evidence, len(table))):
                found.append((exceptions, -evidence, sorted(group, key=lambda own: places[own.column.name])))
        for _, evidence, own in sorted(found, key=lambda entry: entry[:2]):
            fixed = all(each.column.kind != "key" for each in own)
            crowded = keyed and fixed and math.prod(each.size for each in own) < 2 * len(table)
            yield _offer(tuple(own), min(-evidence, len(table)), length, crowded)
        if found:
            return


def _chance_repeats(columns: tuple[_Coded, ...], last: _Coded) -> float:
    """The pairs of rows that would agree in all, if the last column were independent of the others."""
    counts = np.bincount(_joined(columns))
    counts = np.sort(counts)[:-1] if any(own.column.numeric for own in columns) else counts
    return float(counts @ (counts - 1)) / 2 * last.meeting_chance


def _promising_groups(columns: list[_Coded], size: int) -> Iterator[tuple[_Coded, ...]]:
    """Groups with hardly a repeat among a few rows that agree in all but the last column."""
    for places in combinations(range(len(columns) - 1), size - 1):
        first, rest = tuple(columns[at] for at in places), columns[places[-1] + 1 :]
        rows = len(first[0].codes)
        codes = first[0].codes if size == 2 else first[0].codes * first[1].size + first[1].codes
        rest = [own for own in rest if math.prod(each.size for each in (*first, own)) >= 0.95 * rows]
        if rest:
            # The same few values of the first column, with all their rows.
            near = np.flatnonzero(first[0].codes % math.ceil(rows / _PROBED / size**2) == 0)[: 9 * _PROBED]
            cells = np.sort([codes[near] * own.size + own.codes[near] for own in rest], axis=1)
            repeats = (cells[:, 1:] == cells[:, :-1]).sum(axis=1)
            yield from (
                (*first, own) for own, count in zip(rest, repeats, strict=True) if count <= 2 + len(near) / 30
            )
