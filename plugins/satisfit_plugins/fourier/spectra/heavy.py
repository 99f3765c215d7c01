"""The Kushilevitz-Mansour algorithm: the heavy Fourier coefficients of a function that can be queried.

It sorts the sets into buckets, drops the light buckets, and narrows each heavy one down to a single set.
Both searches first find the influential variables, so that the others cost log n queries and not n.
"""

import math
from dataclasses import dataclass

import numpy as np

from satisfit import Rng, SatisfitError, batches
from satisfit_plugins.fourier.characters import Characters, Subset
from satisfit_plugins.fourier.spectra.hashing import Hashing, Sketch, buckets
from satisfit_plugins.fourier.spectra.queries import MembershipOracle, influential_variables
from satisfit_plugins.fourier.uncertainty import DELTA, require_between

SEARCHES = ("hashes", "prefixes")

_PILOT_ROWS = 256
_SKETCH_ROWS = 64
"""Times weight / threshold^2, so that an estimate's standard error is at most threshold / 8."""
_QUIET_ROUNDS = 3


@dataclass(frozen=True)
class HeavyCoefficients:
    """Estimates of the coefficients of size `threshold` or more. Some down to half of that come with them."""

    coefficients: dict[Subset, float]
    """The largest first."""
    threshold: float
    margin: float
    """An approximate 95% bound on the errors of all the coefficients at once, from the normal limit."""
    weight_left: float
    """An estimate of the sum of all the other coefficients' squares."""
    queries: int


class HeavySearch:
    """Searches one function at one threshold after another, and keeps what it has found.

    `search="prefixes"` is the published algorithm, whose buckets are the sets that agree on the first k
    variables. `"hashes"` takes the buckets of a random linear hash instead, reads a heavy bucket's set off
    one variable at a time, and subtracts what it has found; that needs far fewer queries. The sample sizes
    of both are practical ones, so the chance of missing a coefficient is small but not proved.
    """

    def __init__(self, oracle: MembershipOracle, rng: Rng, search: str = "hashes") -> None:
        if search not in SEARCHES:
            raise SatisfitError(f"the search is {search!r}. Choose one of {', '.join(SEARCHES)}.")
        self._oracle, self._rng, self._search = oracle, rng, search
        pilot = oracle(oracle.space.draw(_PILOT_ROWS, rng))
        self._peak = float(np.abs(pilot).max())
        self._weight = self._weight_left = float(pilot @ pilot) / len(pilot)
        self._variables: list[int] = []
        self._found: dict[Subset, float] = {}
        self._tried: set[Subset] = set()

    def run(self, threshold: float) -> HeavyCoefficients:
        require_between("the threshold", threshold, 1e-100)
        sketch = Sketch(self._oracle, _SKETCH_ROWS * self._weight_left / threshold**2, self._rng)
        self._variables = influential_variables(
            self._oracle, threshold, self._peak, self._variables, self._rng
        )
        self._refit(sketch, [()], threshold)
        if self._search == "prefixes":
            self._refit(sketch, self._walk_prefixes(threshold), threshold)
        else:
            self._peel(sketch, threshold)
        # Fitting uses up queries twice: in the estimates, and in the weight that it seems to leave.
        spread = math.sqrt(self._weight_left * sketch.queries) / max(1, sketch.queries - len(self._found))
        # The sets were kept for their estimates, so the bound has to hold for every set that was tried. Its
        # second term allows for a region that no query met.
        sigmas = math.sqrt(2 * math.log(2 * len(self._tried) / DELTA))
        margin = sigmas * spread + 2 * self._peak * math.log(1 / DELTA) / sketch.queries
        ranked = dict(sorted(self._found.items(), key=lambda item: -abs(item[1])))
        return HeavyCoefficients(ranked, threshold, margin, self._weight_left, self._oracle.queries)

    def _refit(self, sketch: Sketch, candidates: list[Subset], threshold: float) -> None:
        sets = list(dict.fromkeys([*self._found, *candidates]))
        self._tried.update(sets)
        weights, _ = sketch.fit(sets)
        sets = [subset for subset, weight in zip(sets, weights, strict=True) if abs(weight) >= threshold / 2]
        weights, self._weight_left = sketch.fit(sets)
        self._found = dict(zip(sets, weights.tolist(), strict=True))

    def _peel(self, sketch: Sketch, threshold: float) -> None:
        """Double the buckets until a heavy set stands clear of the rest, then go on while more turn up."""
        clearance = 2 * math.log(len(self._variables) + 1) + 2
        bits, quiet = max(4, len(self._found).bit_length()), 0
        while quiet < _QUIET_ROUNDS and self._weight_left >= threshold**2 / 2:
            enough = max(4, math.ceil(math.log2(clearance * self._weight_left / threshold**2)))
            before = set(self._found)
            self._refit(sketch, self._read_buckets(min(bits, enough), threshold), threshold)
            news = any(abs(self._found[subset]) >= 0.8 * threshold for subset in self._found.keys() - before)
            quiet = quiet + 1 if bits >= enough and not news else 0
            bits += 1

    def _read_buckets(self, bits: int, threshold: float) -> list[Subset]:
        """Flipping variable i in every query set_signs the sign of exactly the sets that hold i."""
        self._oracle.reserve((len(self._variables) + 1) << bits, 1 << bits)
        hashing = Hashing(self._oracle.space, bits, self._rng)
        rows, known = hashing.rows(), Characters(list(self._found))
        places, set_signs = hashing.place(known)
        explained = set_signs * np.array(list(self._found.values()))
        reference = buckets(self._oracle, rows) - np.bincount(places, explained, len(rows))
        heavy = np.flatnonzero(np.abs(reference) >= threshold / 2)
        holds = np.zeros((len(heavy), len(self._variables)), bool)
        for column, variable in enumerate(self._variables if len(heavy) else []):
            rows[:, variable] ^= 1
            turned = np.where(known.xor(known.support == variable), -explained, explained)
            flipped = buckets(self._oracle, rows) - np.bincount(places, turned, len(rows))
            holds[:, column] = flipped[heavy] * reference[heavy] < 0
            rows[:, variable] ^= 1
        variables = np.array(self._variables, np.int64)
        sets = [tuple(variables[line].tolist()) for line in holds]
        landed = hashing.place(Characters(sets))[0] == heavy
        return [subset for subset, right in zip(sets, landed, strict=True) if right]

    def _walk_prefixes(self, threshold: float) -> list[Subset]:
        """A bucket's weight is E[f(y, z) f(y', z) chi(y) chi(y')] over prefixes y, y' and one suffix z."""
        suffixes = math.ceil(12 * max(1.0, self._peak / threshold))
        prefixes = max(8, math.ceil(10 * self._weight / threshold**2 / math.sqrt(suffixes)))
        self._oracle.reserve(suffixes * prefixes * len(self._variables), suffixes * prefixes)
        rows = np.repeat(self._oracle.space.draw(suffixes, self._rng), prefixes, axis=0)
        alive: list[Subset] = [()]
        for variable in self._variables:
            rows[:, variable] = self._rng.integers(2, size=len(rows))
            values = self._oracle(rows).reshape(suffixes, prefixes)
            alive += [tuple(sorted((*subset, variable))) for subset in alive]
            characters = Characters(alive)
            pairs = np.full(len(alive), -np.square(values).sum())
            for some in batches(suffixes, prefixes * len(alive)):
                block = characters.values(rows[some.start * prefixes : some.stop * prefixes])
                sums = np.einsum("kzp,zp->kz", block.reshape(len(alive), -1, prefixes), values[some])
                pairs += np.square(sums).sum(axis=1)
            weights = pairs / (suffixes * prefixes * (prefixes - 1))
            alive = [
                subset for subset, weight in zip(alive, weights, strict=True) if weight >= threshold**2 / 2
            ]
            if not alive:
                break
        return alive
