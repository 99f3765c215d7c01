"""Reading a table for a `.rules` file. The rules' use of a column decides its kind, before its cells do.

So a stray word among numbers is one bad row, and a table of one row is read like any other.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from satisfit.base.files import StrPath
from satisfit.base.text import printable
from satisfit.conditions.parsing import RulesFile
from satisfit.conditions.syntax import Node
from satisfit.conditions.terms import DATE_PARTS
from satisfit.conditions.vocabulary import Vocabulary, number
from satisfit.conditions.wording import one_line
from satisfit.data import amounts, dates
from satisfit.data.schema import Column, Schema
from satisfit.data.table import Table
from satisfit.models.checking.batch import Batch, NamedConstraint
from satisfit.plugin.registry import Registry
from satisfit.tables import Data, encode, open_sheet, spelling, tidied
from satisfit.tables.columns.labels import KEY_NAME, identifies
from satisfit.tables.columns.numbers import date_column, decimals_of
from satisfit.tables.columns.quantities import (
    MARKS,
    PLAIN,
    Conventions,
    blanks_among,
    read_as,
    settle,
    ways_of,
)
from satisfit.tables.sheet import Cells, Sheet

_LOGIC = ("iff", "xor", "requires", "excludes", "any", "all", "not", "quantity", "parity", "where", "part")
_ARITHMETIC = ("sum", "product", "signed", "scaled", "multiple", "between")
_ARGUMENTS = {"clock_minutes": "number", "lookup": ""}
_TIMED = (*dates.ORDERS, "clock")
_UNITS = ("second", "day", "month", "clock")


def batch_for_rules(
    path: StrPath,
    rows: Data,
    registry: Registry | None,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Batch:
    """A rule is quoted as it stands in the file."""
    file, found = RulesFile(path), tidied(open_sheet(rows, header, encoding, sheet))
    table = _typed_table(file, found, Conventions(decimal, dates))
    constraints = file.constraints(table.schema, open_columns=True, registry=registry)
    words = (one_line(printable(tree.text)) for tree in file.trees.values())
    return Batch(found, table, list(map(NamedConstraint, words, constraints)))


def _typed_table(rules: RulesFile, sheet: Sheet, conventions: Conventions) -> Table:
    """The columns that the rules may read, and the key."""
    words = Vocabulary(Schema.boolean(len(sheet.names), sheet.names))
    uses, declared = defaultdict[str, set[str]](set), defaultdict[str, list[str]](list)
    for word, use in (pair for tree in rules.trees.values() for pair in _uses(tree, "flag")):
        if column := words.find(word):
            uses[column.name].add(use)
    for word, values, caseless in rules.declarations():
        if column := words.find(word):
            declared[column.name] += values
            uses[column.name] |= {_declared_use(values), "caseless" * caseless}
    typed, labels, unread, texts = {}, {}, [], {}
    for place, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        if name not in uses:
            unread.append(Column(name, "text", ()))
        elif column := _typed(sheet, place, uses[name], conventions):
            typed[column] = cells
            if "text" in uses[name]:
                texts[name] = np.array(cells.texts, object)[cells.index]
        else:
            labels[name] = _respelt(cells, declared[name], "caseless" in uses[name])
    part = replace(sheet, names=[column.name for column in typed], columns=list(typed.values()))
    table = encode(part, Schema(tuple(typed)), partial=False)
    # Labels are their own codes, of which there may be more than a model's column can have.
    levels = {name: tuple(dict.fromkeys([*cells.texts, *declared[name]])) for name, cells in labels.items()}
    named = [Column(name, "categorical", own or ("",)) for name, own in levels.items()]
    codes = np.column_stack([table.codes, *(cells.index.astype(np.int32) for cells in labels.values())])
    keys = {f"\0{name}": np.array(cells.texts, object)[cells.index] for name, cells in _key(sheet)}
    schema = Schema((*typed, *named, *unread, *(Column(name, "key", ()) for name in keys)))
    return replace(table, schema=schema, codes=codes, texts=keys | texts)


def _uses(node: Node, use: str) -> Iterator[tuple[Node, str]]:
    """Each word that may name a column, and what it is used as: a flag, a number, a text, a date or its unit.

    The use is "" where any will do.
    """
    parts, kinds = node.parts, {part.kind for part in node.parts}
    if node.kind in ("WORD", "NAME", "TEXT"):
        yield node, use
    elif node.kind == "call":
        name, parts = parts[0].text.lower(), parts[1:]
        use = "date" if name in (*DATE_PARTS, "years", "months") else _ARGUMENTS.get(name, "text")
        if name == "lookup" or name in DATE_PARTS:
            parts, use = parts[:1], "second" if name in DATE_PARTS and parts[1:] else use
    elif node.kind == "fixes":
        use = "text"
    elif node.kind in ("matches", "mismatches") or (node.kind == "is" and parts[2].text.lower() == "unique"):
        parts, use = parts[:1], "text"
    elif "MOMENT" in kinds and node.kind in ("compare", "between"):
        moment = number(next(part.text for part in parts if part.kind == "MOMENT"))
        use = moment.unit if moment else "date"
    elif node.kind == "compare":
        ordered = any(part.kind == "SIGN" and part.text not in ("=", "==", "!=", "<>", "≠") for part in parts)
        use = "number" if ordered or kinds & set(_ARITHMETIC) else ""
    elif node.kind != "list":
        use = "flag" if node.kind in (*_LOGIC, "brackets") else "number" if node.kind in _ARITHMETIC else ""
    if node.kind in ("in", "is"):
        parts = parts[:1]
    for part in parts[:2] if node.kind == "determines" else parts:
        yield from _uses(part, use)


def _declared_use(values: list[str]) -> str:
    filled = [value for value in values if value]
    if len(filled) == 2 and spelling.boolean_pair(filled):
        return "flag"
    distinct = len(set(map(spelling.number, filled))) == len(filled)
    return "number" if filled and spelling.all_numbers(filled) and distinct else "label"


def _typed(sheet: Sheet, place: int, uses: set[str], conventions: Conventions) -> Column | None:
    """None for a column of labels."""
    name, cells = sheet.names[place], sheet.columns[place]
    measured = bool(uses & {"number", "date", *_UNITS})
    if uses == {"text"} or ("label" in uses and not measured and "flag" not in uses):
        return None
    way, sample = settle(sheet, place, conventions), cells.sample
    if way is None and measured:
        # Too many strays can hide the dates or the numbers, so the commoner of those is read alone.
        kinds = (_TIMED,) if uses & {"date", *_UNITS} else (MARKS, _TIMED)
        read = (np.any([~np.isnan(read_as(cells, own)) for own in ways], axis=0) for ways in kinds)
        fit = max(map(cells.rows, read), key=np.sum)
        if fit.any():
            way, sample = settle(sheet.keep(fit), place, conventions), cells.take(fit).sample
    pair = spelling.boolean_pair(filter(None, cells.texts))
    if "flag" in uses or (pair and not (way and (measured or "-1" in pair))):
        return Column(name, "categorical", ("", "0", "1"))
    if way in _TIMED or uses & {"date", *_UNITS}:
        return _dated(sheet, name, cells, way if way in _TIMED else "ymd", uses)
    numbers = read_as(cells, way or PLAIN)
    known = ~np.isnan(numbers)
    if not measured and not (way and (known | blanks_among(cells, numbers)).all()):
        return None
    dress = "" if cells.holds_numbers else amounts.spelling_of(sample, "," if way == "," else ".")
    return Column(
        name, "real", (), cells.dtype, decimals_of(numbers[known], cells.dtype), True, spelling=dress
    )


def _dated(sheet: Sheet, name: str, cells: Cells, way: str, uses: set[str]) -> Column:
    good = cells.rows(~np.isnan(read_as(cells, way)))
    timed = good & cells.rows(np.array([":" in text for text in cells.texts]))
    if "second" not in uses and not cells.dtype.startswith(("datetime", "timestamp")):
        # A stray time must not turn every difference of days into one of seconds.
        good &= ~timed | (2 * timed.sum() >= good.sum())
    if not good.any():
        return Column(name, "integer", (), blanks=True, unit=next((u for u in _UNITS if u in uses), "day"))
    column = replace(date_column(sheet.keep(good), name, cells.take(good), way), blanks=True)
    return replace(column, unit="second") if "second" in uses and way != "clock" else column


def _respelt(cells: Cells, declared: list[str], caseless: bool) -> Cells:
    """With each value as it is declared, if it is the same but for its spelling."""
    if not declared:
        return cells
    folded = {spelling.folded(value): value for value in declared if caseless}
    codes = zip(cells.texts, spelling.find_levels(cells.texts, declared, False), strict=True)
    spelt = {
        text: folded.get(spelling.folded(text), text) if at is None else declared[at] for text, at in codes
    }
    return cells.respelt(spelt.__getitem__)


def _key(sheet: Sheet) -> list[tuple[str, Cells]]:
    """The first column that is named like a key, or whose words tell the rows apart."""
    for name, cells in zip(sheet.names, sheet.columns, strict=True):
        words = not any(" " in text for text in cells.sample) and identifies(sheet, name, cells)
        if KEY_NAME.fullmatch(name) or (words and not ways_of(cells)):
            return [(name, cells)]
    return []
