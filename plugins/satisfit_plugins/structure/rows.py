"""What the proposers share: a bounded sample of the rows, and a search that is not repeated."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from satisfit import Contrast, Rng, Table, resample

T = TypeVar("T")


def once(contrast: Contrast, search: Callable[[Contrast], Iterable[T]]) -> list[T]:
    """What a search finds that reads the rows alone, and so need not be repeated in later rounds."""
    if search.__module__ not in contrast.memory:
        contrast.memory[search.__module__] = list(search(contrast))
    return contrast.memory[search.__module__]


def known(rows: Table) -> Table:
    """The rows with no unknown discrete cell."""
    return rows if rows.codes.min(initial=0) >= 0 else rows[rows.codes.min(axis=1) >= 0]


def sample(rows: Table, most: int, rng: Rng) -> Table:
    """Up to `most` rows of weight one, in random order. A row gets no more copies than it has."""
    count = min(most, int(rows.total))
    chosen = rng.permutation(resample(rows.weights, count, rng)) if count else slice(0)
    return known(Table.of(rows.schema, rows.codes[chosen], rows.numbers[chosen]))
