"""`validate --report`: what the gate found, as one HTML page."""

from collections.abc import Sequence

from satisfit.base.text import printable
from satisfit.exports.markup import bar, document, facts, folded, grid, note, tag
from satisfit.models.validation import BadRow, Cause, Validation

_ROWS_LISTED = 1000


def to_page(found: Validation, name: str) -> str:
    """`name` says what was checked."""
    outcome = "passed" if found else "failed"
    bad = f"{_share(found.bad, found)} break a law." if found.bad else f"No bad row among {found.rows:,}."
    answers = [("Bad", bad)]
    if found.unusual:
        fate = "They fail, with --strict." if found.strict else "They pass; --strict would fail them."
        answers.append(("Unusual", f"{_share(found.unusual, found)} are worth a look. {fate}"))
    if found.tolerate:
        answers.append(("Tolerated", f"Up to {100 * found.tolerate:.6g}% of the rows may fail."))
    parts = [
        f"<h1>{tag('span', printable(name))} {tag('span', outcome, f'badge {outcome}')}</h1>",
        facts(answers, "answers"),
        *map(note, found.notes),
    ]
    if found.shifts:
        changes = [(shift.title, shift.words) for shift in found.shifts]
        parts += [tag("h2", "Whole columns that have changed"), facts(changes)]
    for title, rows, fails in (("Bad rows", found.bad, True), ("Unusual rows", found.unusual, False)):
        if rows:
            causes = [cause for cause in found.causes if cause.rows and cause.fails == fails]
            parts += [tag("h2", f"{title}, by cause"), _causes(causes, len(rows)), _rows(rows, found.unit)]
    if held := [f"<li>{tag('code', cause.title)}</li>" for cause in found.causes if not cause.rows]:
        parts += [
            tag("h2", "Rules that held"),
            folded(f"All {len(held):,}", f'<ul class="rules">{"".join(held)}</ul>'),
        ]
    return document(f"{printable(name)}: {outcome}", parts)


def _share(rows: Sequence[BadRow], found: Validation) -> str:
    return f"{len(rows):,} of {found.rows:,} rows ({100 * len(rows) / found.rows:.3g}%)"


def _causes(causes: Sequence[Cause], rows: int) -> str:
    items = (
        f"<li>{tag('b', f'{cause.rows:,} row' + 's' * (cause.rows > 1))} {tag('code', cause.title)}"
        f"{bar(min(1, cause.rows / rows), 'failed' if cause.fails else 'draws')}"
        f"{'<br>'.join(tag('small', example) for example in cause.examples)}</li>"
        for cause in causes
    )
    return f'<ul class="rules">{"".join(items)}</ul>'


def _rows(rows: Sequence[BadRow], unit: str) -> str:
    lines = ((row.place(unit), "; ".join(row.broken)) for row in rows[:_ROWS_LISTED])
    summary = (
        "Each row" if len(rows) <= _ROWS_LISTED else f"The first {_ROWS_LISTED:,}; --json lists them all"
    )
    return folded(summary, grid(["Where", "What it breaks"], lines, "rows"))
