"""Fourier coefficients hashed into buckets, by querying a function on a random affine subspace."""

from collections.abc import Sequence

import numpy as np

from satisfit import Bits, Floats, Ints, Rng, Space
from satisfit_plugins.fourier.characters import Characters, Subset
from satisfit_plugins.fourier.spectra.queries import MembershipOracle
from satisfit_plugins.fourier.transform import signs, walsh_hadamard

_HASHINGS = 16
_FIT_STEPS = 40


class Hashing:
    """A random linear map from sets to `2**bits` buckets, with a random sign for each set.

    The transform of f's values on `rows()` gives each bucket the signed sum of its sets' coefficients.
    """

    def __init__(self, space: Space, bits: int, rng: Rng) -> None:
        self.bits = bits
        self._origin = space.draw(1, rng)[0]
        self._hashes = rng.integers(1 << bits, size=space.n)

    def rows(self) -> Bits:
        rows = np.empty((1 << self.bits, len(self._origin)), np.uint8)
        rows[0] = self._origin
        for bit in range(self.bits):
            direction = (self._hashes >> bit & 1).astype(np.uint8)
            np.bitwise_xor(rows[: 1 << bit], direction, out=rows[1 << bit : 2 << bit])
        return rows

    def place(self, characters: Characters) -> tuple[Ints, Floats]:
        """Each set's bucket and sign."""
        support = characters.support
        return characters.xor(self._hashes[support]), signs(characters.xor(1 - self._origin[support]) == 0)


def buckets(oracle: MembershipOracle, rows: Bits) -> Floats:
    """The buckets of the hashing that these rows belong to."""
    return walsh_hadamard(oracle(rows) / len(rows), overwrite=True)


class Sketch:
    """Several independent hashings of a function, from which any list of coefficients can be estimated."""

    def __init__(self, oracle: MembershipOracle, queries: float, rng: Rng) -> None:
        bits = max(5, int(np.ceil(np.log2(max(1.0, queries / _HASHINGS)))))
        self.queries = _HASHINGS << bits
        oracle.reserve(self.queries, 1 << bits)
        self._hashings = [Hashing(oracle.space, bits, rng) for _ in range(_HASHINGS)]
        self._buckets = np.concatenate([buckets(oracle, hashing.rows()) for hashing in self._hashings])

    def fit(self, sets: Sequence[Subset]) -> tuple[Floats, float]:
        """The coefficients of `sets`, by least squares (conjugate gradients), and the weight left out."""
        characters = Characters(sets)
        placed = [hashing.place(characters) for hashing in self._hashings]
        places = np.array([bucket + (at << self._hashings[0].bits) for at, (bucket, _) in enumerate(placed)])
        set_signs = np.array([sign for _, sign in placed])
        touched, places = np.unique(places, return_inverse=True)

        def spread(weights: Floats) -> Floats:
            return np.bincount(places.ravel(), (set_signs * weights).ravel(), len(touched)).astype(np.float64)

        def gather(sums: Floats) -> Floats:
            return (set_signs * sums[places]).mean(axis=0)

        weights = np.zeros(len(sets))
        direction = slope = gather(self._buckets[touched])
        floor = 1e-26 * (slope @ slope)
        for _ in range(_FIT_STEPS):
            if (steepness := slope @ slope) <= floor:
                break
            response = gather(spread(direction))
            step = steepness / (direction @ response)
            weights, slope = weights + step * direction, slope - step * response
            direction = slope + (slope @ slope) / steepness * direction
        left = self._buckets.copy()
        left[touched] -= spread(weights)
        return weights, float(left @ left) / _HASHINGS
