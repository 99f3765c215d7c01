"""The gate: a batch of rows against a model's or a file's rules."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from satisfit.base.text import printable
from satisfit.models.checking.batch import Batch, Breach
from satisfit.models.checking.shifts import shifts
from satisfit.models.validation import BadRow, Cause, Validation
from satisfit.tables.spelling import show

_EXAMPLES, _CELLS_SHOWN = 2, 6


def check(batches: Sequence[Batch]) -> Validation:
    """A bad row lists the laws that it breaks. Any other row that breaks something is unusual."""
    if len(batches) == 1:
        return _check(batches[0])
    return Validation.of_several({batch.sheet.page: _check(batch) for batch in batches})


def _check(batch: Batch) -> Validation:
    table, breaches = batch.table, list(batch.breaches())
    bad = np.zeros(len(table), bool)
    for breach in breaches:
        bad[breach.rows] |= breach.fails
    failing = [breach for breach in breaches if breach.fails]
    odd = [_among(breach, ~bad[breach.rows]) for breach in breaches if not breach.fails]
    causes = sorted((_cause(breach, batch) for breach in (*failing, *odd)), key=lambda cause: -cause.rows)
    profile = batch.model.report.get("profile", {}) if batch.model else {}
    return Validation(
        rows=len(table),
        bad=_rows(failing, batch),
        unit=table.unit,
        notes=table.notes,
        unusual=_rows(odd, batch),
        causes=tuple(causes),
        shifts=tuple(shifts(profile, table, batch.advancing)) if profile else (),
    )


def _among(breach: Breach, kept: np.ndarray) -> Breach:
    phrases = breach.phrases and [phrase for phrase, keep in zip(breach.phrases, kept, strict=True) if keep]
    return Breach(breach.rule, breach.columns, breach.rows[kept], breach.fails, phrases)


def _rows(breaches: Sequence[Breach], batch: Batch) -> tuple[BadRow, ...]:
    words, causes = defaultdict[int, list[str]](list), defaultdict[int, list[int]](list)
    for place, breach in enumerate(breaches):
        for row, phrase in zip(
            breach.rows.tolist(), breach.phrases or [breach.rule] * len(breach.rows), strict=True
        ):
            words[row].append(phrase)
            causes[row].append(place)
    suspects = {own: _suspects([breaches[at] for at in own]) for own in set(map(tuple, causes.values()))}
    table = batch.table
    return tuple(
        BadRow(
            table.line(row), table.key(row), tuple(dict.fromkeys(words[row])), suspects[tuple(causes[row])]
        )
        for row in sorted(words)
    )


def _suspects(breaches: Sequence[Breach]) -> tuple[str, ...]:
    """Each broken rule shares its blame among the columns that it reads."""
    blame = Counter[str]()
    for breach in breaches:
        blame.update(dict.fromkeys(breach.columns, 1 / max(1, len(breach.columns))))  # type: ignore[arg-type]
    return tuple(name for name, _ in blame.most_common())


def _cause(breach: Breach, batch: Batch) -> Cause:
    """Its examples show the cells that the rule reads, but for somebody's details."""
    table = batch.table
    shown = [name for name in breach.columns if name in batch.cells and not table.schema.column(name).private]
    examples = {}
    for row in breach.rows[: 50 * _EXAMPLES].tolist():
        cells = ", ".join(f"{printable(name)} {show(batch.text(row, name))}" for name in shown[:_CELLS_SHOWN])
        examples.setdefault(cells, f"{table.unit} {table.line(row)}" + f": {cells}" * bool(cells))
    return Cause(
        breach.rule, breach.columns, len(breach.rows), breach.fails, tuple(examples.values())[:_EXAMPLES]
    )
