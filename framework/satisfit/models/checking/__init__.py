"""The gate: a batch of rows against a model's or a file's rules."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.base.text import printable, show
from satisfit.data.table import Table
from satisfit.models.checking.batch import Batch, Breach
from satisfit.models.checking.shifts import shifts
from satisfit.models.validation import BadRow, Cause, Validation

_EXAMPLES, _CELLS_SHOWN = 2, 6
"""Of each broken rule in the summary, so that ten rules fit on a screen."""


def check(batches: Sequence[Batch], strict: bool = False, tolerate: float = 0.0) -> Validation:
    """A bad row lists the laws that it breaks. Any other row that breaks something is unusual."""
    pages = {batch.sheet.page: _check(batch) for batch in batches}
    found = Validation.of_several(pages) if len(pages) > 1 else pages.popitem()[1]
    return replace(found, strict=strict, tolerate=tolerate)


def _check(batch: Batch) -> Validation:
    table, breaches = batch.table, batch.breaches
    bad = batch.bad_rows()
    failing = [breach for breach in breaches if breach.fails]
    odd = [_among(breach, ~np.isin(breach.rows, bad)) for breach in breaches if not breach.fails]
    causes = sorted((_cause(breach, batch) for breach in (*failing, *odd)), key=lambda cause: -cause.rows)
    profile = batch.model.report.get("profile", {}) if batch.model else {}
    return Validation(
        rows=len(table),
        bad=_BadRows(failing, table),
        unit=table.unit,
        notes=table.notes,
        unusual=_BadRows(odd, table),
        causes=tuple(causes),
        shifts=tuple(shifts(profile, table, batch.advancing)) if profile else (),
    )


def _among(breach: Breach, kept: Bools) -> Breach:
    phrases = breach.phrases and [phrase for phrase, keep in zip(breach.phrases, kept, strict=True) if keep]
    return replace(breach, rows=breach.rows[kept], phrases=phrases)


class _BadRows(Sequence[BadRow]):
    """The rows that break any of these rules. Each is put into words only when it is read."""

    def __init__(self, breaches: Sequence[Breach], table: Table) -> None:
        self._breaches, self._table = [breach for breach in breaches if len(breach.rows)], table
        sizes = [len(breach.rows) for breach in self._breaches]
        rows = np.concatenate([np.empty(0, np.int64), *(breach.rows for breach in self._breaches)])
        order = np.argsort(rows, kind="stable")
        self._causes = np.repeat(np.arange(len(sizes)), sizes)[order]
        self._places = order - np.cumsum([0, *sizes])[self._causes]
        self._rows = rows[order]
        self._starts = np.flatnonzero(np.diff(self._rows, prepend=-1, append=-1))

    def __len__(self) -> int:
        return max(0, len(self._starts) - 1)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at := range(len(self))[at], range):
            return tuple(self[one] for one in at)
        span = slice(*self._starts[at : at + 2])
        breaches = [self._breaches[cause] for cause in self._causes[span].tolist()]
        places, row = self._places[span].tolist(), int(self._rows[span.start])
        words = (
            one.phrases[at] if one.phrases else one.rule for one, at in zip(breaches, places, strict=True)
        )
        suspects = _suspects(tuple(breach.columns for breach in breaches))
        return BadRow(self._table.line(row), self._table.key(row), tuple(dict.fromkeys(words)), suspects)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return repr(tuple(self))


@lru_cache(maxsize=1024)
def _suspects(read: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """Each broken rule shares its blame among the columns that it reads."""
    blame: dict[str, float] = defaultdict(float)
    for columns in read:
        for name in columns:
            blame[name] += 1 / len(columns)
    return tuple(sorted(blame, key=lambda name: -blame[name]))


def _cause(breach: Breach, batch: Batch) -> Cause:
    """Its examples show the cells that the rule reads, but for somebody's details."""
    table = batch.table
    shown = [name for name in breach.columns if name in batch.cells and not table.schema.column(name).private]
    examples: dict[str, str] = {}
    for row in breach.rows[: 50 * _EXAMPLES].tolist():
        cells = ", ".join(f"{printable(name)} {show(batch.text(row, name))}" for name in shown[:_CELLS_SHOWN])
        examples.setdefault(cells, f"{table.unit} {table.line(row)}" + f": {cells}" * bool(cells))
    return Cause(
        breach.rule, breach.columns, len(breach.rows), breach.fails, tuple(examples.values())[:_EXAMPLES]
    )
