"""Rows to be checked, with the rules that they are held to; and reading them for a model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Ints, batches
from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.text import show
from satisfit.conditions import Constraint, columns_of, holds, is_batch_rule
from satisfit.conditions.wording import reason_text
from satisfit.data.schema import BLANK, Column
from satisfit.data.table import MISSING, Table
from satisfit.distributions.fitted import Fitted
from satisfit.models.checking.typos import Spellings
from satisfit.tables import Data, encode, encode_column, open_like
from satisfit.tables.columns.quantities import numbers_like
from satisfit.tables.sheet import Cells, Sheet
from satisfit.tables.spelling import NO_VALUES

MODEL_RULE = "the model's rule"
_BLOCK_ROWS = 1 << 17
"""A rule is checked on so many rows at once: its arrays then stay in the cache, which halves the time."""
_UNKNOWN_NOVELTY = 0.5
"""The share of new labels that is expected of a table that was too short for a profile."""


@dataclass(frozen=True)
class NamedConstraint:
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
    across_rows: bool = False


@dataclass(frozen=True)
class Batch:
    """`sheet` has the cells as they were typed. In `table`, an open column has the batch's new labels too."""

    sheet: Sheet
    table: Table
    rules: list[NamedConstraint]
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

    def bad_rows(self, alone: bool = False) -> Ints:
        """Those that break a law, in order. With `alone`, the laws that compare rows do not count."""
        bad = np.zeros(len(self.table), bool)
        for breach in self.breaches:
            bad[breach.rows] |= breach.fails and not (alone and breach.across_rows)
        return np.flatnonzero(bad)

    def _broken_rules(self) -> Iterator[Breach]:
        table = self.table
        blocks = [table[rows] for rows in batches(len(table), 1, _BLOCK_ROWS)]
        for rule in (rule for rule in self.rules if rule.constraint.standing != "window"):
            across = is_batch_rule(condition := rule.constraint.condition)
            kept = np.concatenate([holds(condition, rows) for rows in ([table] if across else blocks)])
            yield Breach(rule.words, rule.columns, np.flatnonzero(~kept), rule.is_law, across_rows=across)
        if self.model and not self.stated:
            whole = np.flatnonzero((table := self.as_modelled(table)).complete())
            rows = whole[~self.accepts(table[whole])] if len(whole) else whole
            reasons = self.model.distribution.explain(table[rows]) if len(rows) else []
            yield Breach(MODEL_RULE, tuple(table.schema.places), rows, phrases=reasons)

    def accepts(self, rows: Table) -> Bools:
        """The model's own judgement of these rows."""
        assert self.model
        return self.model.distribution.accepts(self.as_modelled(rows))

    @cached_property
    def unfit_cells(self) -> list[Breach]:
        """Cells that their column cannot hold: blanks, words among numbers, unseen labels and typos."""
        columns = [self.table.schema.column(name) for name in self.cells if name in self.table.schema.places]
        return [breach for column in columns for breach in self._unfit_in(column)]

    def _unfit_in(self, column: Column) -> Iterator[Breach]:
        name, where = column.name, f"column {show(column.name)}"
        if not len(rows := np.flatnonzero(unfit(self.table.cells(name), column))):
            return
        blank = self.cells[name].empty[self.cells[name].index[rows]] | (self.table.cells(name)[rows] == BLANK)
        if blank.any():
            yield Breach(f"{where} is blank", (name,), rows[blank])
        if not len(rows := rows[~blank]):
            return
        own, typos = self.cells[name].take(rows), self.typos.get(name, {})
        faults = read_values(column, own).faults
        assert faults is not None
        phrases = [
            f"value {show(text)} in {where} looks like a typo of {show(typos[text])}"
            if text in typos
            else fault
            for text, fault in zip(own.texts, faults, strict=True)
        ]
        what = "a typo" if typos else "an unseen value" if column.discrete else "an unreadable value"
        words = None if column.private else [phrases[at] for at in own.index.tolist()]
        yield Breach(f"{where} holds {what}", (name,), rows, phrases=words)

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


def unfit(cells: NDArray[Any], column: Column) -> Bools:
    """Which of these numbers, codes or texts are no values of the column."""
    if column.numeric:
        return np.isnan(cells) if column.blanks else ~(cells > BLANK)
    return cells == (MISSING if column.discrete else None)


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
            novelty = model.report.get("profile", {}).get(column.name, {}).get("novelty", _UNKNOWN_NOVELTY)
            column, typos[column.name] = _widened(column, cells[column.name], novelty)
        # Whether a key may be blank is for a rule to say.
        columns.append(column if column.discrete or column.numeric else replace(column, blanks=True))
    schema = replace(model.schema, columns=tuple(columns))
    table = encode(sheet, schema, partial=False) if len(sheet) else Table.empty(schema)
    try:
        constraints = model.statements()
    except TooHardError:  # The class cannot state its rule, or not at a bearable length.
        constraints = list(model.checks)
    absent = {column.name for column in schema.carried} - set(table.texts)
    rules = [NamedConstraint(reason_text(each.condition, model.schema), each) for each in constraints]
    rules = [rule for rule in rules if absent.isdisjoint(rule.columns)]
    return Batch(sheet, table, rules, model, len(constraints) > len(model.checks), typos)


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
