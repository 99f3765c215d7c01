"""What the proposers share: a budget, and a bounded sample of the rows."""

from satisfit import Contrast, Rng, Table, resample


def budget(most: int, contrast: Contrast) -> int:
    """A trial gets a quarter of the work, since all the proposers then share about half a second."""
    return most // 4 if contrast.quick else most


def known(rows: Table) -> Table:
    """The rows with no unknown discrete cell."""
    return rows if rows.codes.min(initial=0) >= 0 else rows[rows.codes.min(axis=1) >= 0]


def sample(rows: Table, most: int, rng: Rng) -> Table:
    """Up to `most` rows of weight one, in random order. A row gets no more copies than it has."""
    count = min(most, int(rows.total))
    chosen = rng.permutation(resample(rows.weights, count, rng)) if count else slice(0)
    return known(Table.of(rows.schema, rows.codes[chosen], rows.numbers[chosen]))
