"""Rules on each cell of a key or a text."""

from collections.abc import Iterator

from satisfit import Constraint, Contrast
from satisfit.conditions import Blank, Call, Not

_ROWS_FOR_TEXT = 300
"""With no blank in so many rows, fewer than 1% of later ones are blank, 19 times in 20."""


def propose_checks(contrast: Contrast) -> Iterator[Constraint]:
    """A column was recognised by its check, so the rule costs no length."""
    for column in contrast.table.schema.columns:
        if column.check:
            yield Constraint(Call(column.check, (column.name,)))


def propose_filled(contrast: Contrast) -> Iterator[Constraint]:
    table = contrast.table
    for place, column in enumerate(table.schema.carried):
        identifies = column.kind == "key" and (place == 0 or not column.private)
        rare = column.blank_share <= contrast.policy.junk_rate * identifies
        if rare and column.name in table.texts and (identifies or table.total >= _ROWS_FOR_TEXT):
            yield Constraint(Not(Blank(column.name)))
