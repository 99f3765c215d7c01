"""Columns that are private because of the company they keep. docs/privacy.md gives the reasons."""

from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np

from satisfit.data.schema import Column
from satisfit.tables.columns.labels import FEW_LABELS, holds_codes, holds_digits
from satisfit.tables.columns.links import determines, recurs, singles_out
from satisfit.tables.sheet import MOSTLY, Cells

_MOST_COMPARED = 8
"""The private columns, and the traits, that every other is compared with."""
_FEWEST_PEOPLE = 8
"""Fewer labels that determine a trait are more likely wards or grades of pay than people."""


def linked_to_people(
    table: dict[Column, Cells], traits: Collection[str], things: Collection[str]
) -> Iterator[tuple[Column, str]]:
    """Each other column that would give a person's record back, and why."""
    private = {own: cells for own, cells in table.items() if own.private and len(cells.values) > 2}
    people = dict(sorted(private.items(), key=lambda item: -len(item[1].values))[:_MOST_COMPARED])
    described = dict(islice(((own, table[own]) for own in table if own.name in traits), _MOST_COMPARED))
    # A shop and its manager go together too. Only among other details does a place or a thing mark a person.
    recorded = len(private) + len(described) > 1
    for column, cells in table.items():
        if column.private or len(cells.values) < 3 or (column.name in things and not recorded):
            continue
        if column.kind == "key" and column.name not in things and not recurs(cells):
            continue  # A row's own id is made up anyway, and names the row in messages.
        if reason := _reason(column, cells, people, described, column.name in things):
            yield column, reason


def is_a_run(cells: Cells) -> bool:
    """Whether the values are a run of whole numbers with hardly a gap, as 1 to 40 are."""
    numbers = cells.numbers[~cells.empty]
    whole = len(numbers) >= _FEWEST_PEOPLE and not (numbers % 1).any()
    return bool(whole and len(numbers) > MOSTLY * np.ptp(numbers))


def _reason(
    column: Column, cells: Cells, people: dict[Column, Cells], traits: dict[Column, Cells], thing: bool
) -> str:
    # A measurement that occurs once is smoothed over anyway, but a label would be stored.
    least = 2 if column.numeric else 1
    for own, persons in people.items():
        # Nor can the name of a place or a thing be the key of a lookup, unless people recur.
        if (not thing or holds_digits(cells) or recurs(persons)) and singles_out(cells, persons, least):
            return f"singles out {own.name}"
    if thing:
        return ""
    labels = not (column.numeric or column.values)
    for own, persons in people.items():
        if labels and not holds_codes(persons) and _shares_cells(cells, persons):
            return f"holds values of {own.name}"
        # A code for each stay or policy is as good as a person's own. An order's id is a key already.
        many = min(len(cells.values), len(persons.values)) > FEW_LABELS
        if labels and column.discrete and many and holds_codes(cells) and determines(cells, persons):
            return f"determines {own.name}"
    for own, trait in traits.items() if len(cells.values) >= _FEWEST_PEOPLE and not column.unit else ():
        if own != column and determines(cells, trait) and not _is_a_scale_of(cells, own, trait):
            return f"determines {own.name}"
    return ""


def _is_a_scale_of(cells: Cells, column: Column, trait: Cells) -> bool:
    """Whether it is the trait in other terms: each diagnosis has its code, and pay rises with the grade."""
    if not (column.numeric or column.values):
        return 3 * len(trait.values) > 2 * len(cells.values)
    amounts = np.full(len(cells.values), np.nan)
    amounts[cells.index] = trait.numbers[trait.index]
    steps = np.diff(amounts[np.argsort(cells.numbers)])
    steady = 1 - min(np.mean(steps > 0), np.mean(steps < 0)) > MOSTLY
    return bool(steady and not np.isnan(cells.numbers[~cells.empty]).any())


def _shares_cells(cells: Cells, persons: Cells) -> bool:
    """Whether most of its values are among a private column's, as managers are among the staff."""
    own = set(cells.sample)
    return 2 * len(own.intersection(persons.texts)) > len(own)
