"""`--drop`, `--where`, `--weight` and `--missing`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from satisfit.base.arrays import Bools, Floats
from satisfit.base.text import NameIndex, as_argument, listing, show
from satisfit.tables.columns.quantities import blanks_among, read_as, ways_of
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.sources.values import text_of
from satisfit.tables.spelling import boolean_pair, find_levels, truth

Where = Sequence[tuple[str, object]] | Mapping[str, object]
Weight = str | ArrayLike | None


def places_of(sheet: Sheet, names: Iterable[str], option: str) -> list[int]:
    """The columns that an option names."""
    index, names = NameIndex(sheet.names), [names] if isinstance(names, str) else names
    return [index.require(name, f"{sheet.source}: {option}") for name in names]


def select(sheet: Sheet, drop: Iterable[str], where: Where, weight: Weight) -> tuple[Sheet, set[int]]:
    """The chosen rows with their weights, and the columns that have served their purpose."""
    spent = set(places_of(sheet, drop, "--drop"))
    if weight is not None and not isinstance(weight, str):
        sheet = replace(sheet, weights=sheet.weights * _given_weights(sheet, weight))
    wanted: dict[int, Bools] = {}
    for name, value in where.items() if isinstance(where, Mapping) else where:
        (place,) = places_of(sheet, [name], "--where")
        wanted[place] = _matching(sheet, place, text_of(value)) | wanted.get(place, False)
    if wanted:
        rows = np.logical_and.reduce([sheet.columns[at].rows(values) for at, values in wanted.items()])
        if not rows.any():
            raise sheet.error("no row meets every --where. Leave one out.")
        spent.update(at for at, values in wanted.items() if _one_value(sheet.columns[at], values))
        sheet = sheet.keep(rows)
    if isinstance(weight, str):
        (place,) = places_of(sheet, [weight], "--weight")
        spent.add(place)
        sheet = replace(sheet, weights=sheet.weights * _column_weights(sheet, place))
    return (sheet if weight is None else _rescaled(sheet)), spent


def _matching(sheet: Sheet, place: int, text: str) -> Bools:
    """Which values of a column the text means."""
    cells = sheet.columns[place]
    if truth(text) is not None and boolean_pair(filter(None, cells.texts)):
        chosen = np.array([truth(value) == truth(text) for value in cells.texts], bool)
    else:
        chosen = np.array([code == 0 for code in find_levels(cells.texts, [text], False, True)], bool)
        if text in cells.texts and not (cells.numbers[chosen] % 1 == 0).all():
            chosen = np.array([value == text for value in cells.texts], bool)
    if not chosen.any():
        raise sheet.error(
            f"--where: no row has {show(text)} in column {show(sheet.names[place])}. "
            f"Its values are {listing(sorted(cells.texts))}."
        )
    return chosen


def _one_value(cells: Cells, chosen: Bools) -> bool:
    texts = [cells.texts[at] for at in np.flatnonzero(chosen)]
    if boolean_pair(texts):
        return len(set(map(truth, texts))) == 1
    return len(texts) == 1 or np.ptp(cells.numbers[chosen]) == 0


def _column_weights(sheet: Sheet, place: int) -> Floats:
    cells = sheet.columns[place]
    if (bad := ~(cells.numbers >= 0)).any():
        row, text = sheet.first(cells, bad)
        raise sheet.error(
            f"the weight in column {show(sheet.names[place])} is {show(text) if text else 'empty'}. "
            "Write a finite number of 0 or more, such as 1250 or 0.5.",
            row,
        )
    return cells.numbers[cells.index]


def _given_weights(sheet: Sheet, given: Any) -> Floats:
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise sheet.error("the weights are not numbers. Give a column's name or a number per row.") from None
    if weights.shape != (len(sheet),):
        raise sheet.error(f"{len(sheet):,} rows, but weights of shape {weights.shape}. Give one per row.")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise sheet.error(f"its weight is {weights[row]}. Give a finite number of 0 or more.", row)
    return weights


def _rescaled(sheet: Sheet) -> Sheet:
    """Without rows of weight 0. Weights count copies, so shares that average under 1 are scaled up."""
    if not sheet.weights.any():
        raise sheet.error("every weight is zero. Give some row a positive weight.")
    sheet = sheet.keep(sheet.weights > 0)
    if sheet.weights.max() > 2**53:
        raise sheet.error("its weight is over 2^53. Scale the weights down.", int(sheet.weights.argmax()))
    return replace(sheet, weights=sheet.weights / min(1.0, sheet.weights.mean()))


def complete_rows(sheet: Sheet, missing: str) -> Sheet:
    """The rows without a blank. Unless `missing` is "drop", any other is an error."""
    blanks = [
        blanks_among(cells, read_as(cells, ways[0]))
        if len(cells.values) > 2 and (ways := ways_of(cells))
        else cells.empty
        for cells in sheet.columns
    ]
    gaps = {at: sheet.columns[at].rows(blank) for at, blank in enumerate(blanks) if blank.any()}
    if not gaps:
        return sheet
    partial = np.logical_or.reduce(list(gaps.values()))
    for place, rows in gaps.items():
        if rows.all() and len(sheet) > 1:
            name = sheet.names[place]
            raise sheet.error(f"column {show(name)} is empty in every row. Add --drop {as_argument(name)}.")
    if missing == "drop" and not partial.all():
        return sheet.keep(~partial)
    if missing == "drop":
        worst = sheet.names[max(gaps, key=lambda place: gaps[place].sum())]
        raise sheet.error(
            f"every row has an empty cell, most often in column {show(worst)}. Use --drop or --missing value."
        )
    row = int(partial.argmax())
    name = next(sheet.names[place] for place, rows in gaps.items() if rows[row])
    cell = "empty" if sheet.unit == "line" else "empty (None or NaN)"
    raise sheet.error(
        f"column {show(name)} is {cell}; {partial.sum():,} of {len(sheet):,} rows have an empty cell. "
        "--missing drop leaves those rows out, and --missing value makes a blank a value.",
        row,
    )
