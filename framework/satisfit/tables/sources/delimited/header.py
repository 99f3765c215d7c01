"""Is the first row of a delimited file a header? A heuristic, which says so when it cannot tell."""

import math
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from satisfit.base.arrays import Bools
from satisfit.base.text import loose
from satisfit.data import amounts, dates
from satisfit.data.schema import Schema
from satisfit.tables.sheet import Cells
from satisfit.tables.spelling import FAILED_NUMBERS, all_numbers, boolean_pair, find_levels, number, truth

NAME_IS_VALUE = 0.02
"""The chance that a column is named by one of its values, or by a number."""
OTHER_TYPE = 0.01
"""The chance that a new value is not Boolean, or not a number, where all others are."""
OTHER_SHAPE: dict[Callable[[str], int], float] = {len: 0.1, str.isupper: 0.02, str.islower: 0.02}
"""The chance that a new value has another length or letter case, where all others agree."""
PLACEHOLDERS = FAILED_NUMBERS | {"?", "*", "-", "na", "n/a", "null", "none"}


def is_header(first: Sequence[str], body: Sequence[Cells], schema: Schema | None) -> bool | None:
    """Judge the first row by the rows below, and by the schema that they should follow. None if unclear."""
    filled = [(text, cells) for text, cells in zip(first, body, strict=True) if text]
    if schema is not None:
        names = {loose(column.name) for column in schema.columns}
        found, fitting = names.intersection(map(loose, first)), _fitting(first, schema)
        if found == names or len(found) > fitting:
            return True
        if _counts_columns(first):
            return fitting < len(filled) or _is_numbered_header(filled) is True
        if 2 * fitting >= len(filled) and not found:
            return False
    if _counts_columns(first):
        return _is_numbered_header(filled)
    odds = [_log_odds(text, cells) for text, cells in filled]
    ayes, noes = sum(odd > 2 for odd in odds), sum(odd < -2 for odd in odds)
    if ayes and noes and (abs(sum(odds)) < 1 or (sum(odds) > 0 and 2 * noes > len(odds))):
        return None
    return sum(odds) > 0


def repeated_headers(first: Sequence[str], body: Sequence[Cells]) -> Bools | None:
    """Where files were joined end to end: the rows that repeat the first, if it can only be a header."""
    pairs = list(zip(first, body, strict=True))
    recurring = (isinstance(cells.values, list) and text in cells.values for text, cells in pairs)
    if all(map(is_typed, first)) or not all(recurring):
        return None
    holders = [cells.rows(np.array(cells.texts, object) == text) for text, cells in pairs if text]
    if not holders or holders[0].all() or any((rows != holders[0]).any() for rows in holders):
        return None
    typed = all(
        not is_typed(text) and all(is_typed(value) for value in cells.texts if value != text)
        for text, cells in pairs
        if text
    )
    rare = len(holders) > 2 and holders[0].mean() < NAME_IS_VALUE
    return holders[0] if len(holders) > 1 and (typed or rare) else None


def is_typed(text: str) -> bool:
    """Whether it is a Boolean or a plain number."""
    return truth(text) is not None or all_numbers([text])


def is_quantity(text: str) -> bool:
    """Whether it is a number, an amount, a date or a time."""
    if text.isdigit() or all_numbers([text]):
        return True
    read = chain(
        (amounts.parse(text, mark)[0] for mark in ".,"),
        (dates.seconds_of([text], order)[0] for order in (*dates.ORDERS, "clock")),
    )
    return not all(map(math.isnan, read))


def _counts_columns(first: Sequence[str]) -> bool:
    """Whether the row is 0,1,2,... or 1,2,3,..., apart from empty cells."""
    cells = list(filter(None, first))
    return len(cells) > 2 and any(cells == [str(start + at) for at in range(len(cells))] for start in (0, 1))


def _is_numbered_header(filled: Sequence[tuple[str, Cells]]) -> bool | None:
    """Such a row is a header, unless each of its numbers could be a value of its column."""
    for text, cells in filled:
        numbers = cells.numbers[~cells.empty]
        whole = len(numbers) > 0 and (numbers % 1 == 0).all()
        if not (_recurs(text, cells) or (whole and len(cells.index) < 20 and numbers.max() > 1)):
            return True
    return None


def _fitting(first: Sequence[str], schema: Schema) -> int:
    """How many cells hold a value of the schema's column in the same place."""
    return sum(
        not math.isnan(column.number(text))
        if column.numeric
        else find_levels([text], column.levels, column.kind == "boolean") != [None]
        for text, column in zip(first, schema.columns, strict=False)
        if text
    )


def _recurs(text: str, cells: Cells) -> bool:
    """Whether the text is one of the column's values, or the other value of a Boolean."""
    if not isinstance(cells.values, list):
        return bool((cells.values == number(text)).any())
    paired = not cells.empty.all() and boolean_pair([text, *filter(None, cells.values[:10])]) is not None
    return paired or text in cells.values


def _log_odds(text: str, cells: Cells) -> float:
    """One column's evidence for a header: ln Pr[text | it is a name] - ln Pr[text | it is a value]."""
    numeric = is_quantity(text)
    if cells.empty.all():
        return math.log(NAME_IS_VALUE) if numeric or (len(text) > 1 and is_typed(text)) else 0.1
    top = cells.index[:10_000]
    # After Good and Turing, a new value is as likely as the share of rows whose value occurs once.
    novelty = (np.count_nonzero(np.bincount(top) == 1) + 0.5) / (len(top) + 1)
    if _recurs(text, cells):
        return math.log(NAME_IS_VALUE / max(1 - novelty, 0.2))
    if text.lower() in PLACEHOLDERS:
        return math.log(NAME_IS_VALUE) / 2
    if cells.sample and all(is_quantity(text) for text in cells.sample[:: len(cells.sample) // 20 + 1]):
        return math.log((NAME_IS_VALUE if numeric else 1 / OTHER_TYPE) / novelty)
    texts = list(filter(None, cells.texts[:1000]))
    if boolean_pair(texts) and len(texts) > 1:
        novelty *= OTHER_TYPE
    else:
        novelty *= min(
            chance if len(kinds := set(map(shape, texts))) == 1 and shape(text) not in kinds else 1
            for shape, chance in OTHER_SHAPE.items()
        )
    return math.log((NAME_IS_VALUE if numeric else 1) / novelty)
