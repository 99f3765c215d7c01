"""Quantities of a row, such as sums and residues, and a screen for those that a model gets wrong."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit import conditions as c
from satisfit.base.arrays import Floats, Ints, row_keys
from satisfit.base.text import printable
from satisfit.data.schema import Column
from satisfit.data.table import Table

FEW_VALUES = 64
"""A quantity with at most so many is counted value by value."""
PER_COLUMN = 0.98
"""Breaks near ties: a finding that names one more column has to show that much more."""
_WORK = 16_000_000
"""The cells to read in one screen. Quantities are tried in the order of `_candidates` until it is spent."""
_SURPRISE = 5.0
"""The nats that a finding needs beyond those that pick it out."""
_MODULI = (12, 10, 7, 11)
"""Their divisors include every modulus up to 7."""
_LEVELS = np.array([0.01, 0.04, *np.arange(1, 10) / 10, 0.96, 0.99])
_MOST_KEPT, _MOST_IN_A_DIRECTION, _MOST_NAMED = 12, 200, 6


@dataclass(frozen=True)
class Quantity:
    """A number, or with no `term` the joint value of its `columns`. `length` is what it took to fit it."""

    columns: tuple[str, ...]
    term: c.Term | None = None
    length: float = 0.0

    @classmethod
    def of(cls, term: c.Term, length: float = 0.0) -> "Quantity":
        return cls(c.columns_of(term), term, length)

    @property
    def plain(self) -> bool:
        """Whether a person would think of it. A fitted sum or a residue of several columns is a symptom."""
        match self.term:
            case c.Remainder(c.Value(), c.Number(modulus)):
                return modulus not in _MODULI or modulus == 10
            case c.Remainder() | c.Indicator(c.Compare()):
                return False
        return not self.length

    def __call__(self, table: Table) -> NDArray[Any]:
        if self.term is not None:
            return c.values(self.term, table)
        cells = [table.cells(name) for name in self.columns]
        if any(table.schema.column(name).numeric for name in self.columns):
            return cells[0] if len(cells) == 1 else row_keys(np.column_stack(cells) + 0.0)
        sizes = [len(table.schema.column(name).levels) for name in self.columns]
        return np.ravel_multi_index(cells, sizes) if len(cells) <= 2 else row_keys(np.column_stack(cells))

    def __str__(self) -> str:
        if self.term is None:
            return listed(self.columns)
        if len(self.columns) <= _MOST_NAMED or isinstance(self.term, c.Indicator):
            return c.to_text(self.term)
        if isinstance(self.term, c.Remainder):
            return f"{Quantity.of(self.term.left)} % {c.to_text(self.term.right)}"
        assert isinstance(self.term, c.Sum)
        start, end = (c.to_text(c.Sum(part)) for part in (self.term.terms[:3], self.term.terms[-1:]))
        return f"({start} ... {'- ' + end[1:] if end[0] == '-' else '+ ' + end})"


def listed(columns: Sequence[str]) -> str:
    """The first few names."""
    rest = len(columns) - _MOST_NAMED
    names = ", ".join(map(printable, columns[: _MOST_NAMED + (rest == 1)]))
    return f"{names} and {rest} more" if rest > 1 else names


@dataclass(frozen=True)
class Lead:
    """A quantity that is distributed otherwise in the rows than in the draws."""

    quantity: Quantity
    divergence: float
    """An estimate of the chi-square divergence in it."""


def screen(rows: Table, draws: Table) -> list[Lead]:
    """The quantities that differ by more than the best of so many would by chance, strongest first.

    The statistic is the closeness tester of Chan, Diakonikolas, Valiant and Valiant (2014), for samples of
    unequal size. It needs no more than a few values that occur twice.
    """
    both, n, m = Table.concatenate([rows, draws]), rows.total, len(draws)
    work, leads = _WORK // len(both), []
    for tried, quantity in enumerate(_candidates(rows, draws), 1):
        codes = bins(quantity(both), ordered=quantity.term is not None, rows=len(rows))
        size = int(codes.max()) + 1
        x = np.bincount(codes[: len(rows)], rows.weights, size)
        y = np.bincount(codes[len(rows) :], None, size)
        x, y = x[x + y > 1], y[x + y > 1]
        excess = float((((m * x - n * y) ** 2 - m * m * x - n * n * y) / (x + y)).sum()) / (n * m)
        nats = _SURPRISE + 2 * math.log(tried + 1) + quantity.length
        if excess > 2 * math.sqrt(len(x) * nats) + 2 * nats:
            leads.append(Lead(quantity, (excess - 2 * quantity.length) * (1 / n + 1 / m)))
        if (work := work - len(quantity.columns) - 2) <= 0:
            break
    return sorted(leads, key=lambda lead: -lead.divergence * PER_COLUMN ** len(lead.quantity.columns))[
        :_MOST_KEPT
    ]


def bins(values: NDArray[Any], *, ordered: bool, rows: int) -> Ints:
    """A small number for each value. Of many ordered ones: their range, with 0 and a blank apart.

    The first `rows` values are the data's. Their ends are edges, since a bound would lie there.
    """
    if values.dtype.kind != "V" and np.isfinite(values).all():
        low, many = values.min(), FEW_VALUES if ordered else 1 << 16
        if values.max() - low < many and ((whole := values.astype(np.int64)) == values).all():
            return whole - int(low)
    if not ordered:
        return np.unique(values, return_inverse=True)[1]
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges(values, values[:rows]), values))


def edges(values: Floats, seen: Floats) -> Floats:
    """Cuts for "greater than": quantiles of `values`, and either side of 0 and of the values `seen`."""
    values = values[:: len(values) // 2000 + 1]
    values, seen = np.sort(values[~np.isnan(values)]), seen[~np.isnan(seen)]
    if not len(values) or not len(seen):
        return np.zeros(1)
    below = [values[values < bound][-1:] for bound in (0, seen.min())]
    return np.unique(np.concatenate([values[(_LEVELS * len(values)).astype(int)], *below, [0, seen.max()]]))


def _candidates(rows: Table, draws: Table) -> Iterator[Quantity]:
    schema = rows.schema
    # A model is not meant to give back private values, and a finding must not name one.
    public = [column for column in schema.modelled if not column.private]
    ordered = [column for column in public if column.numeric or column.values]
    flags = [c.Value(column.name) for column in ordered if set(column.values or [2]) <= {0, 1}]
    wide = [column for column in ordered if c.Value(column.name) not in flags]
    numbers = [c.Value(column.name) for column in wide]
    labels = [column for column in schema.discrete if len(column.levels) > 2]

    if measured := [column for column in public if column.numeric]:
        yield Quantity(tuple(column.name for column in public))
        yield from (Quantity((column.name,)) for column in measured)
    yield from _directions([c.Value(column.name) for column in ordered], rows, draws)
    for column in wide:
        yield from map(Quantity.of, _residues(c.Value(column.name), _step(column, rows)))
    yield from map(Quantity.of, _tallies(labels))
    yield from map(Quantity.of, _sums(numbers))
    yield from map(Quantity.of, _sums(flags))
    pairs = list(itertools.combinations(numbers, 2))
    yield from (Quantity.of(_signed([a], [b])) for a, b in pairs)
    for one, other in itertools.combinations(labels, 2):
        yield Quantity((one.name, other.name))
        if set(one.levels) & set(other.levels):
            yield Quantity.of(c.Indicator(c.Distinct((one.name, other.name))))
    pairs = [pair for pair in pairs if not any(schema.column(one.column).unit for one in pair)]
    for a, b in pairs:
        divides = (c.Indicator(c.Compare(c.Remainder(*two), "=", c.Number(0))) for two in ((a, b), (b, a)))
        yield from (Quantity.of(_signed([a, b])), Quantity.of(c.Product(a, b)))
        yield from map(Quantity.of, divides)
    for (a, b), total in itertools.product(pairs, numbers):
        if total not in (a, b):
            yield from map(Quantity.of, [_signed([a, b], [total]), _signed([c.Product(a, b)], [total])])
    for a, b in pairs:
        yield from map(Quantity.of, [*_residues(_signed([a, b])), *_residues(_signed([a], [b]))])


def _signed(plus: Sequence[c.Term], minus: Sequence[c.Term] = ()) -> c.Sum:
    return c.Sum((*((1, term) for term in plus), *((-1, term) for term in minus)))


def _residues(term: c.Term, *others: Decimal | None) -> Iterator[c.Term]:
    return (c.Remainder(term, c.Number(modulus)) for modulus in (*others, *_MODULI) if modulus)


def _step(column: Column, rows: Table) -> Decimal | None:
    """The step of the grid that most of its values lie on, if it is coarser than their precision."""
    values = c.values(c.Value(column.name), rows[:400]) * 10.0 ** (column.precision or 0)
    gaps = np.diff(np.round(values[np.abs(values) < 2**53])).astype(np.int64)
    if column.precision is None or len(gaps) < 8:
        return None
    step = int(np.sort(np.gcd.reduce(gaps[: len(gaps) // 8 * 8].reshape(-1, 8), axis=1))[len(gaps) // 16])
    return Decimal(step).scaleb(-column.precision) if step > 1 else None


def _tallies(columns: Sequence[Column]) -> Iterator[c.Term]:
    """Among columns that share labels: whether all differ, and how many have each label."""
    holders = defaultdict(list)
    for column in columns:
        for level in column.levels:
            holders[level].append(column.name)
    shared = {level: tuple(names) for level, names in holders.items() if len(names) > 2}
    yield from (c.Indicator(c.Distinct(names)) for names in list(dict.fromkeys(shared.values()))[:8])
    for level, names in list(shared.items())[:16]:
        yield _signed([c.Indicator(c.Among(name, (level,))) for name in names])


def _sums(terms: Sequence[c.Term]) -> Iterator[c.Term]:
    """Of all of them, of one half less the other, and of the lines of each grid that they could form."""
    count = len(terms)
    if count < 3:
        return
    yield from (_signed(terms), *_residues(_signed(terms)))
    yield from (_signed(terms[: count // 2], terms[count // 2 :]), _signed(terms[::2], terms[1::2]))
    for width in range(2, count // 2 + 1):
        if count % width == 0:
            lines = [terms[start : start + width] for start in range(0, count, width)] if width > 2 else []
            lines += [terms[start::width] for start in range(width)] if count > 2 * width else []
            yield from map(_signed, lines)


def _directions(terms: Sequence[c.Term], rows: Table, draws: Table) -> Iterator[Quantity]:
    """Weighted sums whose mean or spread differs most. An equality among any columns is the narrowest."""
    # Rows that hardly outnumber the terms are narrow in some direction by chance.
    terms = terms[: min(_MOST_IN_A_DIRECTION, int(rows.total) // 4)]
    if len(terms) < 2 or len(rows) < 2:
        return
    seen, drawn = (np.array([c.values(term, table) for term in terms]).T for table in (rows, draws))
    filled = np.maximum(1, len(drawn) - np.isnan(drawn).sum(axis=0))
    centre = np.nansum(drawn, axis=0) / filled
    for part in seen, drawn:
        part -= centre
        part[np.isnan(part)] = 0
    scale = np.sqrt(np.einsum("ij,ij->j", drawn, drawn) / filled)
    scale[scale == 0] = 1
    seen, drawn = seen / scale, drawn / scale
    ridge = 1e-7 * np.eye(len(terms))
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(drawn.T) + ridge)).T
    spread = whitening.T @ (np.cov(seen.T, aweights=rows.weights, ddof=0) + ridge) @ whitening
    shift = np.average(seen, axis=0, weights=rows.weights) @ whitening
    for direction in (whitening @ np.column_stack([np.linalg.eigh(spread)[1][:, [0, 1, -1]], shift])).T:
        importance = np.abs(direction) / (np.abs(direction).max() + 1e-300)
        weights = direction / scale / (direction / scale + 1e-300)[importance.argmax()]
        for rounded, least, nats in ((np.sign(weights), 0.35, 1.5), (weights, 0.02, 2.5)):
            kept = sorted(np.flatnonzero(importance > least).tolist(), key=lambda place: -importance[place])
            if len(kept) > 1:
                parts = tuple((Decimal(f"{rounded[place]:.2g}"), terms[place]) for place in kept)
                yield Quantity.of(c.Sum(parts), nats * len(terms))
