"""`cover`: few valid rows that hold every possible pair, or triple, of values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from satisfit.base.errors import EmptySetError, SatisfitError, TooHardError
from satisfit.base.seeds import stream
from satisfit.base.text import NameIndex, printable
from satisfit.data.table import Table
from satisfit.distributions.fitted import Fitted
from satisfit.models.covering.factors import Factors, is_bounded
from satisfit.models.covering.search import (
    allowed_combinations,
    every_combination,
    greedy_rows,
    with_fewer_rows,
)
from satisfit.rules.parts import Progress
from satisfit.tables import to_array, to_frame, with_fresh_keys

MOST_COMBINATIONS = 10**8
"""Each takes a byte in a few arrays."""
MOST_ROWS, MOST_ROWS_WITH_NUMBERS = 20_000, 1000
"""Some minutes' work. With numbers, each row is an integer program."""
_FEWER = "Choose fewer columns with --column, or a lower --strength."


@dataclass(frozen=True)
class Cover:
    """The rows hold all `covered` combinations. No valid row has any of the `forbidden` others."""

    table: Table
    strength: int
    covered: int
    forbidden: int
    bounded: tuple[str, ...]
    """The columns whose values are their boundaries."""

    def __len__(self) -> int:
        return len(self.table)

    def __str__(self) -> str:
        what = ("values", "pairs of values", "triples of values")[self.strength - 1]
        bounded = f" Taken at their boundaries: {printable(', '.join(self.bounded))}." * bool(self.bounded)
        return (
            f"{len(self):,} rows hold all {self.covered:,} possible {what};"
            f" the rule forbids {self.forbidden:,} more.{bounded}"
        )

    __repr__ = __str__

    @property
    def rows(self) -> Any:
        """In the input's own values: a DataFrame if the model was learned from one, else an array."""
        return to_frame(self.table) if self.table.schema.frame else to_array(self.table)


def cover(
    model: Fitted, strength: int, columns: Sequence[str], seed: int | None, progress: Progress
) -> Cover:
    if strength not in (1, 2, 3):
        raise SatisfitError(f"the strength is {strength}. Choose 1, 2 or 3.")
    known, rng = model.schema.modelled, stream(seed, "cover")
    if not known:
        raise SatisfitError("this model has only keys and text, so it has no pairs to cover. Use sample.")
    index = NameIndex([column.name for column in known])
    names = [columns] if isinstance(columns, str) else columns
    chosen = [known[at] for at in sorted({index.require(name, "--column") for name in names})] or known
    strength = min(strength, len(chosen))
    # Finding the boundaries is slow, so what is too much without them is refused first.
    sizes = [1 if is_bounded(column) else len(column.levels) for column in chosen]
    _require_few(sizes, strength, with_numbers=bool(model.schema.numeric))
    factors = Factors(model, chosen, rng)
    if not (factors.allows([]) and factors.nearest([], [])):
        raise EmptySetError("the rule accepts no rows, so there is nothing to cover.")
    _require_few(np.bincount(factors.owner).tolist(), strength, with_numbers=bool(factors.numbers))
    wanted = allowed_combinations(factors, strength, progress)
    rows = with_fewer_rows(factors, wanted, greedy_rows(factors, wanted, progress), progress)
    table = next(with_fresh_keys([Table.concatenate(rows)], rng))
    orders = math.factorial(strength)
    covered, every = int(wanted.sum()) // orders, int(every_combination(factors, strength).sum()) // orders
    return Cover(table, strength, covered, every - covered, tuple(factors.bounded))


def _require_few(sizes: list[int], strength: int, with_numbers: bool) -> None:
    """`sizes` counts each column's values."""
    if sum(sizes) ** strength > MOST_COMBINATIONS:
        raise TooHardError(f"{sum(sizes):,} values make too many combinations. {_FEWER}")
    least, most = math.prod(sorted(sizes)[-strength:]), MOST_ROWS_WITH_NUMBERS if with_numbers else MOST_ROWS
    if least > most:
        raise TooHardError(
            f"the widest columns make {least:,} combinations, and the limit is {most:,}. {_FEWER}"
        )
