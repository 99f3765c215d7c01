"""Rows to be checked, read for a model or for a rules file, with the rules that they are held to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from satisfit.base.arrays import Bools, Ints
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.text import printable
from satisfit.conditions import Constraint, columns_of, holds
from satisfit.conditions.parsing import RulesFile
from satisfit.conditions.wording import one_line, reason_text
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import MISSING, Table
from satisfit.distributions.fitted import Fitted
from satisfit.models.checking.typos import Spellings
from satisfit.models.ruled_tables import sheet_for_rules
from satisfit.plugin.registry import Registry
from satisfit.tables import Data, encode, encode_column, open_like
from satisfit.tables.columns.quantities import numbers_like
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.spelling import NO_VALUES, show


@dataclass(frozen=True)
class Rule:
    """A constraint, and the words by which the user knows it."""

    words: str
    constraint: Constraint

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(self.constraint.condition)

    @property
    def is_law(self) -> bool:
        return self.constraint.standing == "law"


@dataclass(frozen=True)
class Breach:
    """The rows that break one rule, perhaps none. `phrases` has each row's own words, where those differ."""

    rule: str
    columns: tuple[str, ...]
    rows: Ints
    fails: bool = True
    phrases: list[str] | None = None


@dataclass(frozen=True)
class Batch:
    """`sheet` has the cells as they were typed. In `table`, an open column has the batch's new labels too."""

    sheet: Sheet
    table: Table
    rules: list[Rule]
    model: Fitted | None = None
    stated: bool = True
    """False if the model's class cannot state its rule, though it can judge a row."""
    typos: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column and text, the label that was probably meant."""

    def __post_init__(self) -> None:
        if not len(self.sheet):
            raise self.sheet.error("it has no rows, so nothing was checked. Give at least one row of values.")

    @cached_property
    def cells(self) -> dict[str, Cells]:
        """Of the columns that are checked."""
        names = {*self.table.schema.places, *self.table.texts}
        return {
            name: own for name, own in zip(self.sheet.names, self.sheet.columns, strict=True) if name in names
        }

    def text(self, row: int, name: str) -> str:
        return self.cells[name].text(self.cells[name].index[row])

    @cached_property
    def advancing(self) -> set[str]:
        """The columns that are known to move on with time."""
        windows = (rule.columns for rule in self.rules if rule.constraint.standing == "window")
        return {columns[0] for columns in windows if len(columns) == 1}

    @cached_property
    def breaches(self) -> list[Breach]:
        """Those of single cells, then one for each law and tendency. A window is no rule for later rows."""
        return [*self.unfit_cells, *self._new_labels(), *self._broken_rules()]

    def _broken_rules(self) -> Iterator[Breach]:
        for rule in self.rules:
            if rule.constraint.standing != "window":
                rows = np.flatnonzero(~holds(rule.constraint.condition, self.table))
                yield Breach(rule.words, rule.columns, rows, rule.is_law)
        if self.model and not self.stated:
            whole = np.flatnonzero((table := self.as_modelled(self.table)).complete())
            rows = whole[~self.model.distribution.accepts(table[whole])] if len(whole) else whole
            reasons = self.model.distribution.explain(table[rows]) if len(rows) else []
            yield Breach("the model's rule", tuple(table.schema.places), rows, phrases=reasons)

    @cached_property
    def unfit_cells(self) -> list[Breach]:
        """Cells that their column cannot hold: blanks, words among numbers, unseen labels and typos."""
        found = []
        for name, cells in self.cells.items():
            column = self.table.schema.column(name)
            if not (unfit := self._unfit(column)).any():
                continue
            rows = np.flatnonzero(unfit)
            own = cells.take(rows)
            typos, faults = self.typos.get(name, {}), read_values(column, own).faults
            phrases = np.array(
                [
                    f"value {show(text)} in column {show(name)} looks like a typo of {show(typos[text])}"
                    if text in typos
                    else (faults is not None and faults[at]) or f"column {show(name)} is blank"
                    for at, text in enumerate(own.texts)
                ],
                object,
            )[own.index]
            blank = phrases == f"column {show(name)} is blank"
            other = "a typo" if typos else "an unseen value" if column.discrete else "an unreadable value"
            found += [
                Breach(
                    f"column {show(name)} {words}",
                    (name,),
                    rows[part],
                    phrases=None if column.private else phrases[part].tolist(),
                )
                for words, part in (("is blank", blank), (f"holds {other}", ~blank))
                if part.any()
            ]
        return found

    def _unfit(self, column: Column) -> Bools:
        if column.discrete:
            return self.table.cells(column.name) == MISSING
        if not column.numeric:
            return np.zeros(0, bool)
        numbers = self.table.cells(column.name)
        return np.isnan(numbers) if column.blanks else ~(numbers > BLANK)

    def _new_labels(self) -> Iterator[Breach]:
        for column in self.model.schema.discrete if self.model else ():
            if column.open and column.name not in self.advancing:
                rows = np.flatnonzero(self.table.cells(column.name) >= len(column.levels))
                where = f"in column {show(column.name)}"
                levels = self.table.schema.column(column.name).levels
                phrases = [
                    f"new value {show(levels[code])} {where}" for code in self.table.cells(column.name)[rows]
                ]
                yield Breach(f"a new value {where}", (column.name,), rows, False, phrases)

    def as_modelled(self, table: Table) -> Table:
        """These rows under the model's own schema, in which a new label is an unknown cell."""
        schema = self.model.schema if self.model else table.schema
        known = table.codes < [len(column.levels) for column in schema.discrete]
        codes = np.where(known, table.codes, MISSING).astype(table.codes.dtype)
        return replace(table, schema=schema, codes=codes, numbers=table.numbers.copy(), faults=None)


def read_values(column: Column, cells: Cells) -> Table:
    """One row for each of the different values in these cells."""
    each = replace(cells, index=np.arange(len(cells.values), dtype=np.uint32))
    return encode_column(column, each, partial=False)


def batches_for_model(model: Fitted, rows: Data, reading: Mapping[str, Any]) -> list[Batch]:
    """One, or one for each sheet of a workbook that has the model's columns.

    An empty cell is a blank, which only a column that had blanks may hold.
    """
    for option in sorted(reading.keys() & {"decimal", "dates"}):
        raise SatisfitError(
            f"--{option} is for a .rules file: a model knows how its columns are spelt. Remove it."
        )
    sheets = open_like(rows, model.schema, partial=False, blank_rows=False, **reading)
    return [_batch(model, sheet) for sheet in list(filter(len, sheets)) or sheets]


def _batch(model: Fitted, sheet: Sheet) -> Batch:
    cells, columns, typos = dict(zip(sheet.names, sheet.columns, strict=True)), [], {}
    for column in model.schema.columns:
        if column.discrete and column.open and len(sheet):
            column, typos[column.name] = _widened(column, cells[column.name], _novelty(model, column))
        # Whether a key may be blank is for a rule to say.
        columns.append(column if column.discrete or column.numeric else replace(column, blanks=True))
    schema = replace(model.schema, columns=tuple(columns))
    table = encode(sheet, schema, partial=False) if len(sheet) else Table.empty(schema)
    try:
        constraints = model.statements()
    except SatisfitError:
        constraints = list(model.checks)
    absent = {column.name for column in schema.carried} - set(table.texts)
    rules = [Rule(reason_text(each.condition, model.schema), each) for each in constraints]
    rules = [rule for rule in rules if absent.isdisjoint(rule.columns)]
    return Batch(sheet, table, rules, model, len(constraints) > len(model.checks), typos)


def _novelty(model: Fitted, column: Column) -> float:
    """A table that was too short for a profile has seen few of its labels."""
    return float(model.report.get("profile", {}).get(column.name, {}).get("novelty", 0.5))


def _widened(column: Column, cells: Cells, novelty: float) -> tuple[Column, dict[str, str]]:
    """An open column with the new values in these cells, and the typos, which are left out of it."""
    unseen = np.flatnonzero(read_values(column, cells).codes[:, 0] == MISSING).tolist()
    unseen = [at for at in unseen if cells.text(at).lower() not in NO_VALUES]
    if not unseen:
        return column, {}
    if column.values:
        numbers = np.unique(numbers_like(cells, column)[unseen].round(9))
        fit = (np.abs(numbers) < 1e15) & ((numbers % 1 == 0) | bool(column.precision))
        new = [column.spell(number) for number in numbers[fit].tolist() if number not in column.values]
        return replace(column, levels=tuple(dict.fromkeys((*column.levels, *new)))), {}
    spellings, texts = Spellings(column.levels, novelty), list(map(cells.text, unseen))
    typos = {text: meant[0] for text in texts if (meant := spellings.meant(text))}
    return replace(column, levels=(*column.levels, *(text for text in texts if text not in typos))), typos


def batch_for_rules(
    path: StrPath, rows: Data, reading: Mapping[str, Any], registry: Registry | None
) -> Batch:
    """A rule is quoted as it stands in the file."""
    file = RulesFile(path)
    sheet, table = sheet_for_rules(rows, file, **reading)
    pairs = zip(
        file.trees.values(), file.constraints(table.schema, open_columns=True, registry=registry), strict=True
    )
    rules = [Rule(one_line(printable(tree.text)), own) for tree, own in pairs]
    return Batch(sheet, table, rules)
