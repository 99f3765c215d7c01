"""Parts of a table: random ones, as if every copy were a row of its own, or some of its columns."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.data.schema import Codes
from satisfit.data.table import Table

_EXACT_SPLIT = 10**9
"""numpy's multivariate hypergeometric draw takes fewer copies than this."""


def split(table: Table, sizes: Sequence[float], rng: Rng) -> list[Table]:
    """Parts of about `sizes` copies each, and last the rest. Each part is shuffled."""
    whole = np.floor(table.weights)
    fractions = table.weights - whole
    left = table.total
    parts = []
    for size in sizes:
        chance = min(1.0, size / left) if left > 0 else 0.0
        if whole.sum() < _EXACT_SPLIT:
            taken = rng.multivariate_hypergeometric(whole.astype(np.int64), round(chance * whole.sum()))
        else:
            taken = np.minimum(whole, rng.poisson(whole * chance))
        pieces = fractions * (rng.random(len(table)) < chance)
        parts.append(taken + pieces)
        whole, fractions, left = whole - taken, fractions - pieces, left - parts[-1].sum()
    tables = []
    for weights in [*parts, whole + fractions]:
        order = rng.permutation(np.flatnonzero(weights > 0))
        tables.append(replace(table[order], weights=weights[order]))
    return tables


def thinned(table: Table, limit: int) -> Table:
    """At most `limit` rows of a shuffled table, in the same proportions.

    Rows that are heavy enough are all kept, so the sample does not depend on where they stand.
    """
    if len(table) <= limit:
        return table
    step = table.total / limit
    copies = np.diff(np.floor(np.cumsum(table.weights) / step + 0.5), prepend=0)
    return replace(table[copies > 0], weights=copies[copies > 0])


def narrowed(table: Table, names: Collection[str]) -> Table:
    """Those columns alone."""
    schema = replace(table.schema, columns=tuple(own for own in table.schema.columns if own.name in names))
    codes, numbers = (
        [table.schema.places[own.name] for own in side] for side in (schema.discrete, schema.numeric)
    )
    texts = {name: cells for name, cells in table.texts.items() if name in names}
    cells: Codes = np.asarray(table.codes[:, codes], schema.code_type)
    return Table(schema, cells, table.numbers[:, numbers], table.weights, texts=texts)
