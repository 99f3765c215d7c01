"""Typed rows in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bits, Bools, Floats, Ints, row_keys
from satisfit.data.schema import Codes, Schema

MISSING = -1
"""The code of an unknown cell. Among numbers it is NaN."""


@dataclass(frozen=True)
class Table:
    """Rows under a schema: an index into `levels` for each discrete cell, a float for each numeric one."""

    schema: Schema
    codes: Codes
    numbers: Floats
    weights: Floats
    """The number of copies of each row."""
    lines: Ints | None = None
    """Where each row stood in its source, counted from 1."""
    faults: NDArray[np.object_] | None = None
    """For each row, "" or a phrase that names a value which its column cannot hold. That cell is unknown."""
    source: str = "the rows"
    unit: str = "row"
    """What `lines` counts."""
    texts: Mapping[str, NDArray[np.object_]] = field(default_factory=dict)
    """By name, the cells of keys and free text, where they are known. None is an unknown cell."""
    notes: tuple[str, ...] = ()
    """What the reader passed over, such as a row of totals."""

    @classmethod
    def of(cls, schema: Schema, codes: Codes, numbers: Floats | None = None) -> "Table":
        """One copy of each row."""
        return cls(
            schema, codes, np.empty((len(codes), 0)) if numbers is None else numbers, np.ones(len(codes))
        )

    @classmethod
    def unknown(cls, schema: Schema, count: int) -> "Table":
        """Rows of which no cell is known."""
        codes = np.full((count, len(schema.discrete)), MISSING, schema.code_type)
        return cls.of(schema, codes, np.full((count, len(schema.numeric)), np.nan))

    @classmethod
    def empty(cls, schema: Schema) -> "Table":
        return cls.unknown(schema, 0)

    @classmethod
    def from_bits(cls, schema: Schema, bits: Bits) -> "Table":
        return cls.of(schema, schema.to_codes(bits))

    @classmethod
    def concatenate(cls, tables: Sequence["Table"]) -> "Table":
        """The cells and weights of these tables, in order."""
        filled = [table for table in tables if len(table)]
        names = set.intersection(*[set(table.texts) for table in filled] or [set()])
        return cls(
            tables[0].schema,
            np.concatenate([table.codes for table in tables]),
            np.concatenate([table.numbers for table in tables]),
            np.concatenate([table.weights for table in tables]),
            texts={name: np.concatenate([table.texts[name] for table in filled]) for name in names},
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Table":
        lines = None if self.lines is None else self.lines[rows]
        faults = None if self.faults is None else self.faults[rows]
        cells = (self.codes[rows], self.numbers[rows], self.weights[rows])
        texts = {name: column[rows] for name, column in self.texts.items()}
        return Table(self.schema, *cells, lines, faults, self.source, self.unit, texts)

    def __setitem__(self, rows: slice | NDArray[Any], other: "Table") -> None:
        """Overwrite the codes and numbers of these rows."""
        self.codes[rows], self.numbers[rows] = other.codes, other.numbers

    def copy(self) -> "Table":
        """With codes and numbers of its own, which may be overwritten."""
        return replace(self, codes=self.codes.copy(), numbers=self.numbers.copy())

    @property
    def total(self) -> float:
        """The number of rows, copies included."""
        return float(self.weights.sum())

    def line(self, row: int) -> int:
        """Where a row stood in its source."""
        return int(row + 1 if self.lines is None else self.lines[row])

    def place(self, row: int) -> str:
        """The source and that line, for a message."""
        return f"{self.source}, {self.unit} {self.line(row)}"

    def key(self, row: int) -> str:
        """The row's cell in the first column of keys that is not private, or "" if there is none."""
        keys = [column.name for column in self.schema.carried if column.kind == "key" and not column.private]
        names = [name for name in keys if name in self.texts]
        return (self.texts[names[0]][row] or "") if names else ""

    def cells(self, name: str) -> NDArray[Any]:
        """One column's codes or numbers, as a view."""
        return (self.numbers if self.schema.column(name).numeric else self.codes)[:, self.schema.places[name]]

    def bits(self) -> Bits:
        """The discrete columns as rows of `schema.space`."""
        return self.schema.to_bits(self.codes)

    def complete(self) -> Bools:
        """Which rows have no unknown cell."""
        return (self.codes.min(axis=1, initial=0) >= 0) & ~np.isnan(self.numbers).any(axis=1)

    def faulty(self) -> Bools:
        """Which rows hold a value that the schema does not know."""
        return np.zeros(len(self), bool) if self.faults is None else self.faults != ""

    def keys(self) -> NDArray[np.void]:
        """One value per row, equal exactly where the rows are."""
        narrow = all(len(column.levels) < 128 for column in self.schema.discrete)
        cells = (self.codes.astype(np.int8) if narrow else self.codes, self.numbers + 0.0)
        return row_keys(np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in cells]))

    def distinct(self) -> "Table":
        """Each row once, with its copies' total weight, in an order that depends on the rows alone."""
        _, first, place = np.unique(self.keys(), return_index=True, return_inverse=True)
        return replace(self[first], weights=np.bincount(place, self.weights).astype(np.float64))
