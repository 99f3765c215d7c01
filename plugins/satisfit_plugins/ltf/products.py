"""Products of bit rows with vectors, converting only as many rows at a time as stay in the cache."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit import Bits, Floats, batches

_CACHE_CELLS = 1 << 16


def project(rows: Bits, vectors: NDArray[Any]) -> NDArray[Any]:
    """`rows @ vectors`, in the precision of `vectors`."""
    result = np.empty((len(rows), *vectors.shape[1:]), vectors.dtype)
    for batch in batches(len(rows), rows.shape[1], _CACHE_CELLS):
        result[batch] = rows[batch].astype(vectors.dtype) @ vectors
    return result


def weighted_sum(shares: NDArray[Any], rows: Bits) -> Floats:
    """`shares @ rows`."""
    result = np.zeros(rows.shape[1])
    for batch in batches(len(rows), rows.shape[1], _CACHE_CELLS):
        result += shares[batch] @ rows[batch].astype(shares.dtype)
    return result
