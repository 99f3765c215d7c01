"""A table's free part: what is left to model once its constraints have computed all that they can."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeGuard

import numpy as np

from satisfit import conditions as c
from satisfit.base.arrays import Bools, Floats, Rng
from satisfit.conditions.calendar import clock_minutes
from satisfit.conditions.encoding import decode_node, encode_node
from satisfit.conditions.evaluation import determined_codes
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.table import MISSING, Table
from satisfit.distributions.catalogues import Grouped, Tabulated

_LN10, _MINUTES = math.log(10), 1440


def unknown_cells(table: Table, name: str) -> Bools:
    cells = table.cells(name)
    return np.isnan(cells) if table.schema.column(name).numeric else cells == MISSING


@dataclass(frozen=True)
class Lookup:
    """A discrete column takes the level that `condition` allows; if that allows several, any of them."""

    column: str
    condition: c.Condition

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return tuple(name for name in c.columns_of(self.condition) if name != self.column)

    def allowed(self, table: Table) -> Bools:
        """A line for each level, a column for each row."""
        codes = np.arange(len(table.schema.column(self.column).levels))
        if isinstance(self.condition, c.Determines):
            wanted = determined_codes(self.condition, table)
            return (wanted == MISSING) | (wanted == codes[:, None])
        trial, lines = replace(table, codes=table.codes.copy()), []
        for code in codes:
            trial.cells(self.column)[:] = code
            lines.append(c.holds(self.condition, trial))
        return np.array(lines)

    def fill(self, table: Table, rng: Rng) -> None:
        allowed = self.allowed(table)
        codes, several = allowed.argmax(axis=0), allowed.sum(axis=0) > 1
        codes[several] = (allowed[:, several] * rng.random((len(allowed), several.sum()))).argmax(axis=0)
        table.cells(self.column)[:] = codes

    def log_chance(self, table: Table) -> Floats:
        return -np.log(np.maximum(self.allowed(table).sum(axis=0), 1), dtype=float)

    def log_astray(self, table: Table) -> Floats:
        return np.where(
            unknown_cells(table, self.column), 0, -math.log(len(table.schema.column(self.column).levels))
        )


@dataclass(frozen=True)
class Formula:
    """A numeric column is `base + step * free`, rounded to `decimals`. If `exact`, there is no free part.

    A blank is the free value `blank`, which lies far below the data. Any lower value moves down by one.
    On a `clock` the column is a time written as HHMM, and the formula gives its minutes after midnight.
    """

    column: str
    decimals: int | None
    base: c.Term | None = None
    step: c.Term | None = None
    exact: bool = False
    blank: float | None = None
    clock: bool = False

    @cached_property
    def sources(self) -> tuple[str, ...]:
        terms = (term for term in (self.base, self.step) if term)
        return tuple(dict.fromkeys(name for term in terms for name in c.columns_of(term)))

    @property
    def unit(self) -> float:
        """The distance between neighbouring values of the column; 0 if it is continuous."""
        return 0.0 if self.decimals is None else 10.0**-self.decimals

    def free_column(self, own: Column) -> Column:
        """It is named for what it holds, such as `end - start`. Its `blank` spells the number for one."""
        term: c.Term = c.ClockMinutes(own.name) if self.clock else c.Value(own.name)
        if self.base:
            term = c.Sum(((1, term), *((-weight, part) for weight, part in addends(self.base))))
        name = own.name if term == c.Value(own.name) else c.to_text(term, brief=True)
        name = f"rest of {own.name}" if self.base and ("[" in name or "lookup(" in name) else name
        blank = "" if self.blank is None else repr(self.blank)
        if self.step:
            step = c.to_text(self.step)
            step = step if isinstance(self.step, c.Value | c.Number) else f"({step})"
            name = f"{f'({name})' if self.base else name} / {step}"
            return Column(name, "integer", (), blank=blank)
        unit = "" if self.base else own.unit
        return Column(name, own.kind, (), decimals=self.decimals, unit=unit, blank=blank)

    def _rounded(self, numbers: Floats) -> Floats:
        return numbers if self.decimals is None else np.round(numbers, self.decimals) + 0.0

    def _terms(self, table: Table) -> tuple[Any, Any]:
        """A term that a blank leaves without a value counts for nothing."""
        parts = addends(self.base) if self.base else ()
        known = (np.nan_to_num(c.values(c.Sum((part,)), table)) for part in parts)
        base = self._rounded(sum(known, np.zeros(len(table))))
        step = np.nan_to_num(c.values(self.step, table)) if self.step else 1.0
        return base, np.where(step, step, self.unit)

    def free(self, table: Table) -> Floats:
        numbers, (base, step) = table.cells(self.column), self._terms(table)
        free = (clock_minutes(np.where(numbers == BLANK, 0, numbers)) if self.clock else numbers) - base
        if self.clock and self.base:
            free = (free + _MINUTES / 2) % _MINUTES - _MINUTES / 2
        free = np.round(free / step) if self.step else self._rounded(free)
        if self.blank is None:
            return free
        lower = self._rounded(free - (1 if self.step else self.unit))
        return np.where(numbers == BLANK, self.blank, np.where(free > self.blank, free, lower))

    def numbers(self, table: Table, free: Floats) -> Floats:
        """The inverse of `free`."""
        base, step = self._terms(table)
        if self.blank is None:
            return self._written(base + step * free)
        free = self._rounded(free)
        raised = free + (free < self.blank) * (1 if self.step else self.unit)
        return np.where(free == self.blank, BLANK, self._written(base + step * raised))

    def _written(self, numbers: Floats) -> Floats:
        if not self.clock:
            return self._rounded(numbers)
        hours, minutes = np.divmod(np.round(numbers) % _MINUTES if self.base else np.round(numbers), 60)
        return 100 * hours + minutes

    def log_jacobian(self, table: Table) -> Floats:
        """What turns the free value's score into the column's: a density, but a mass for a blank."""
        digits, blank = (self.decimals or 0) * _LN10, table.cells(self.column) == BLANK
        return digits * (bool(self.step or self.exact) - blank.astype(float))

    def log_astray(self, table: Table) -> Floats:
        """The same, spread over the values that the formula misses: evenly in a step, else as Cauchy's."""
        if self.exact:
            distance = np.hypot(1, self.free(table) / (self.unit or 1))
            return self.log_jacobian(table) - math.log(math.pi) - 2 * np.log(distance)
        return self.log_jacobian(table) - (
            np.log(np.abs(self._terms(table)[1]) / self.unit) if self.step else 0
        )


def addends(term: c.Term, weight: Any = 1) -> Iterator[tuple[Any, c.Term]]:
    """The terms of a sum with their weights, however it is bracketed."""
    match term:
        case c.Sum(terms):
            for own, part in terms:
                yield from addends(part, weight * own)
        case c.Number(own, "") if weight not in (1, -1):
            yield (1 if weight > 0 else -1), c.Number(own * max(weight, -weight))
        case c.Product(c.Number(own), part) | c.Product(part, c.Number(own)):
            yield from addends(part, weight * own)
        case _:
            yield weight, term


Step = Lookup | Formula | Tabulated | Grouped
_KNOWN_BY: dict[str, type[Step]] = {
    "condition": Lookup,
    "decimals": Formula,
    "cells": Tabulated,
    "groups": Grouped,
}
"""In a model file, a field that only this kind of step has."""


def has_free_part(step: Step) -> TypeGuard[Formula | Grouped]:
    return isinstance(step, Grouped) or (isinstance(step, Formula) and not step.exact)


@dataclass(frozen=True)
class Recoding:
    """Between the rows of `schema` and those of `free`. Each step reads only columns that come before it."""

    schema: Schema
    steps: tuple[Step, ...]

    @cached_property
    def free_names(self) -> dict[str, str]:
        """For each column that has a free part, that part's name."""
        return {name: column.name for name, column in self._free_columns.items()}

    @cached_property
    def _free_columns(self) -> dict[str, Column]:
        columns = {column.name: column for column in self.schema.discrete + self.schema.numeric}
        for step in self.steps:
            own = columns.pop(step.column)
            if has_free_part(step):
                free = replace(step.free_column(own), given=own.given, private=own.private)
                while free.name != own.name and free.name in self.schema.places:
                    free = replace(free, name=f"({free.name})")
                columns[own.name] = free
        return {column.name: columns[column.name] for column in self.schema.columns if column.name in columns}

    @cached_property
    def free(self) -> Schema:
        return Schema(tuple(self._free_columns.values()), self.schema.named) if self.steps else self.schema

    @cached_property
    def plain(self) -> list[str]:
        return [name for name in self.free_names if all(step.column != name for step in self.steps)]

    def upstream(self, name: str) -> set[str]:
        """This column, and all that it is computed from."""
        sources = next((step.sources for step in self.steps if step.column == name), ())
        return {name}.union(*map(self.upstream, sources))

    def settled(self, step: Step, table: Table) -> Bools:
        """The rows in which all that the step reads is known."""
        return ~np.any([np.zeros(len(table), bool), *(unknown_cells(table, s) for s in step.sources)], axis=0)

    def reduce(self, table: Table) -> Table:
        """The free parts. One is unknown if a cell that it takes is."""
        if not self.steps:
            return table
        free = replace(Table.unknown(self.free, len(table)), weights=table.weights)
        for name in self.plain:
            free.cells(name)[:] = table.cells(name)
        for step in self.steps:
            if has_free_part(step):
                known = self.settled(step, table) | (table.cells(step.column) == BLANK)
                free.cells(self.free_names[step.column])[known] = step.free(table)[known]
        return free

    def expand(self, free: Table, rng: Rng, given: Table | None = None) -> Table:
        """Whole rows from whole free parts. A level that is `given` is kept, and not drawn from its group."""
        table = Table.unknown(self.schema, len(free))
        for name in self.plain:
            digits = self.schema.column(name).decimals
            table.cells(name)[:] = free.cells(name) if digits is None else np.round(free.cells(name), digits)
        for step in self.steps:
            if isinstance(step, Lookup | Tabulated):
                step.fill(table, rng)
            elif isinstance(step, Grouped):
                drawn = step.levels(free.cells(self.free_names[step.column]), rng)
                wanted = drawn if given is None else given.cells(step.column)
                table.cells(step.column)[:] = np.where(wanted == MISSING, drawn, wanted)
            else:
                own = np.zeros(len(free)) if step.exact else free.cells(self.free_names[step.column])
                table.cells(step.column)[:] = step.numbers(table, own)
        return table

    def log_jacobian(self, table: Table) -> Floats:
        """Added to the score of `reduce(table)`, it scores a whole row, and every settled number."""
        logs, whole = np.zeros(len(table)), table.complete()
        for step in self.steps:
            if isinstance(step, Formula):
                known = self.settled(step, table) & ~unknown_cells(table, step.column)
                logs += (known | (table.cells(step.column) == BLANK)) * step.log_jacobian(table)
            else:
                logs += np.where(whole | isinstance(step, Grouped), step.log_chance(table), 0)
        return logs

    def log_astray(self, table: Table) -> Floats:
        """In the place of `log_jacobian`, for rows whose computed cells may be anything at all."""
        logs = np.zeros(len(table))
        for step in self.steps:
            if isinstance(step, Formula):
                logs += self.settled(step, table) * np.nan_to_num(step.log_astray(table))
            else:
                logs += step.log_chance(table) if isinstance(step, Grouped) else step.log_astray(table)
        return logs

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {key: encode_node(getattr(step, key)) for key in step.__dataclass_fields__} for step in self.steps
        ]

    @classmethod
    def from_json(cls, data: list[dict[str, Any]], schema: Schema) -> Self:
        entries = [{key: decode_node(value) for key, value in entry.items()} for entry in data]
        kinds = [_KNOWN_BY[min(_KNOWN_BY.keys() & entry.keys())] for entry in entries]
        return cls(schema, tuple(kind(**entry) for kind, entry in zip(kinds, entries, strict=True)))
