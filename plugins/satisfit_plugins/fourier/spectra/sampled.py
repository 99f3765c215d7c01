"""Estimates of a spectrum that is too large to list, each with an error bar."""

import math
from functools import cached_property

import numpy as np

from satisfit import Floats, Rng, Space, TooHardError, batches
from satisfit_plugins.fourier.characters import Characters, Subset
from satisfit_plugins.fourier.functions.function import BooleanFunction
from satisfit_plugins.fourier.spectra.heavy import HeavyCoefficients, HeavySearch
from satisfit_plugins.fourier.spectra.queries import MembershipOracle
from satisfit_plugins.fourier.transform import signs
from satisfit_plugins.fourier.uncertainty import DELTA, Proportion, amount, bernstein_margin, require_between

Interval = tuple[float, float]

_USUAL_WALKS = (1000, 20_000)
_USUAL_CELLS = 2 * 10**9
_MAX_CELLS = 10**11
_MAX_STEPS = 10**8
_COEFFICIENT_ROWS = 100_000
_FIRST_THRESHOLD = 0.1
_ENOUGH_FOUND = 100
_DISTANCES = 48
_BOUNDED_DEGREES = 24


class SampledSpectrum:
    """A spectrum from random walks, each of which flips every variable once, in a random order.

    A step is a flip at a uniform point, which gives the influences. Two points d steps apart give
    A(d) = E[f(x) f(y)] at distance d, which is linear in the weights by degree. The coefficients come from a
    Kushilevitz-Mansour search at `threshold`. Intervals hold with probability 95%, and those of one list
    hold together, so that picking out the largest estimates does not spoil them.
    """

    exact = False

    def __init__(
        self, function: BooleanFunction, walks: int | None, threshold: float | None, rng: Rng
    ) -> None:
        self.function = function
        self._size = size = len(function.support)
        cells = (size + 1) * max(1, function.n)
        self.walks = int(np.clip(_USUAL_CELLS // cells, *_USUAL_WALKS)) if walks is None else walks
        require_between("the number of samples", self.walks, 2)
        allowed = min(_MAX_CELLS // cells, _MAX_STEPS // (size + 1))
        if self.walks > allowed:
            raise TooHardError(
                f"{self.walks:,} samples of {function.label} take {amount(self.walks * (size + 1))} "
                f"queries of {function.n:,} bits each. At most {allowed:,} samples fit: lower --samples, or "
                "look for single coefficients with `satisfit fourier heavy`."
            )
        oracle = MembershipOracle(function.signs, function.n)
        found = _search(oracle, threshold, rng)
        self.threshold = found.threshold
        self._estimate_coefficients(list(dict.fromkeys([(), *found.coefficients])), oracle, rng)
        self._walk(rng)
        self.queries = oracle.queries + self.walks * (size + 1)

    def _estimate_coefficients(self, sets: list[Subset], oracle: MembershipOracle, rng: Rng) -> None:
        """Fresh rows, so that the search's choice cannot bias the intervals."""
        characters, sums = Characters(sets), np.zeros(len(sets))
        for batch in batches(_COEFFICIENT_ROWS, self.function.n):
            rows = oracle.space.draw(batch.stop - batch.start, rng)
            sums += characters.correlate(rows, oracle(rows))
        self._agreements = {
            sets[at]: Proportion(round((_COEFFICIENT_ROWS + sums[at]) / 2), _COEFFICIENT_ROWS)
            for at in np.argsort(-np.abs(sums), kind="stable")
        }
        self.mean = self.coefficient(())

    def _walk(self, rng: Rng) -> None:
        size, n = self._size, self.function.n
        changes = np.zeros(n, np.int64)
        self._correlations = np.empty((size + 1, self.walks), np.float32)
        for batch in batches(self.walks, n, 1 << 21):
            rows = Space.cube(n).draw(batch.stop - batch.start, rng)
            orders = rng.permuted(np.tile(np.array(self.function.support, np.intp), (len(rows), 1)), axis=1)
            values, lines = [self.function(rows)], np.arange(len(rows))
            for flipped in orders.T:
                rows[lines, flipped] ^= 1
                values.append(self.function(rows))
            path = signs(np.array(values).T)
            changes += np.bincount(orders[path[:, 1:] != path[:, :-1]], minlength=n)
            power = np.abs(np.fft.rfft(path, 2 << size.bit_length())) ** 2
            products = np.rint(np.fft.irfft(power)[:, : size + 1])
            self._correlations[:, batch] = (products / np.arange(size + 1, 0, -1)).T
        self.influences: Floats = changes / self.walks
        self.influence_intervals: list[Interval] = [(0.0, 0.0)] * n
        for bit in self.function.support:
            self.influence_intervals[bit] = Proportion(int(changes[bit]), self.walks).interval(DELTA / size)
        self.total_influence = float(self.influences.sum())
        sensitivities = size * (1 - self._correlations[min(1, size)]) / 2
        self.total_influence_interval = _mean_interval(sensitivities, 0, size)

    def coefficient(self, subset: Subset) -> float:
        """The estimate for the empty set or for one that `largest` lists."""
        return 2 * self._agreements[subset].value - 1

    def coefficient_interval(self, subset: Subset, delta: float = DELTA) -> Interval:
        low, high = self._agreements[subset].interval(delta / len(self._agreements))
        return 2 * low - 1, 2 * high - 1

    def largest(self, count: int | None = None) -> dict[Subset, float]:
        """The largest coefficients that the search found."""
        estimates = {subset: self.coefficient(subset) for subset in self._agreements}
        return dict([item for item in estimates.items() if abs(item[1]) >= self.threshold / 2][:count])

    @cached_property
    def _size_bounds(self) -> Floats:
        """Lower and upper bounds on the found coefficients' sizes, all of which hold at once."""
        ends = np.array([self.coefficient_interval(subset) for subset in self._agreements])
        return np.array([np.abs(np.clip(0, *ends.T)), np.abs(ends).max(axis=1)])

    @property
    def l1_norm_at_least(self) -> float:
        """Samples cannot bound the L1 norm from above: countless tiny coefficients may carry it."""
        return max(1.0, float(self._size_bounds[0].sum()))

    def concentration_interval(self, epsilon: float) -> tuple[int, int | None]:
        """Bounds on the size of the smallest `epsilon`-concentrating collection.

        The upper one is None if the found sets are not enough. The lower one assumes that the search missed
        nothing above its threshold.
        """
        require_between("epsilon", epsilon, 0, 1)
        lows, highs = (np.sort(bounds)[::-1] ** 2 for bounds in self._size_bounds)
        sure = np.cumsum([0, *lows])
        best = np.cumsum([0, *highs[highs > self.threshold**2]])
        fewest = min(int(np.searchsorted(best, 1 - epsilon)), len(best) - 1)
        fewest += max(0, math.ceil((1 - epsilon - best[fewest]) / self.threshold**2))
        return fewest, int(np.searchsorted(sure, 1 - epsilon)) if sure[-1] >= 1 - epsilon else None

    def _stabilities(self, rho: float) -> Floats:
        from scipy.special import bdtr

        require_between("rho", rho, -1, 1)
        chances = np.diff(bdtr(np.arange(self._size + 1), self._size, (1 - rho) / 2), prepend=0)
        return chances.astype(np.float32) @ self._correlations

    def noise_stability(self, rho: float) -> float:
        """E[f(x) f(y)], where each bit of y has correlation `rho` with x's."""
        return float(np.clip(self._stabilities(rho).mean(dtype=np.float64), -1, 1))

    def noise_stability_interval(self, rho: float) -> Interval:
        return _mean_interval(self._stabilities(rho), -1, 1)

    @cached_property
    def _measurements(self) -> tuple[Floats, Floats, Floats]:
        """Linear functions of the weights by degree, their measured values, and joint error margins."""
        size = self._size
        near = np.rint(np.geomspace(1, max(1, size / 2), _DISTANCES // 2)).astype(int)
        distances = np.unique(np.clip([*near, *(size + 1 - near)], 0, size))
        samples, delta = self._correlations[distances], DELTA / (len(distances) + 1)
        low, high = self.coefficient_interval((), delta)
        least, most = float(np.clip(0, low, high)) ** 2, max(low**2, high**2)
        return (
            np.vstack([*(_krawtchouk(size, int(d)) for d in distances), np.arange(size + 1) == 0]),
            np.append(samples.mean(axis=1, dtype=np.float64), (least + most) / 2),
            np.append(bernstein_margin(samples, 2, delta), (most - least) / 2 + 1e-6),
        )

    @cached_property
    def weight_by_degree(self) -> Floats:
        """Weights that fit the measurements. Neighbouring high degrees look alike, so read the intervals."""
        from scipy.optimize import nnls

        matrix, values, margins = self._measurements
        count = self._size + 1
        # The last lines make the weights sum to 1, and share out what the measurements cannot place.
        lines = np.vstack([matrix / margins[:, None], np.full(count, 1e5), np.eye(count)])
        wanted = np.concatenate([values / margins, [1e5], np.zeros(count)])
        fitted, _ = nnls(lines, wanted, maxiter=30 * count)
        return np.pad(fitted / fitted.sum(), (0, self.function.n - self._size))

    @cached_property
    def weight_intervals(self) -> list[Interval]:
        """Each weight's range over all spectra that fit the measurements, by linear programming.

        Past degree 24, the degrees whose estimate is below 0.02 share one bound, that of their total.
        """
        from scipy.optimize import linprog

        matrix, values, margins = self._measurements
        degrees, estimates = np.arange(self._size + 1), self.weight_by_degree[: self._size + 1]
        limits = np.vstack([matrix, -matrix]), np.concatenate([values + margins, margins - values])

        def extreme(chosen: np.ndarray, sign: float) -> float:
            result = linprog(sign * chosen, *limits, np.ones((1, len(degrees))), [1.0])
            return float(np.clip(sign * result.fun, 0, 1)) if result.success else float(sign < 0)

        own = (degrees <= _BOUNDED_DEGREES) | (estimates >= 0.02)
        shared = 0.0, extreme(~own, -1)
        ends = [(extreme(degrees == k, 1), extreme(degrees == k, -1)) if own[k] else shared for k in degrees]
        intervals = [
            (min(low, w), max(high, w)) for (low, high), w in zip(ends, estimates.tolist(), strict=True)
        ]
        return intervals + [(0.0, 0.0)] * (self.function.n - self._size)


def _search(oracle: MembershipOracle, threshold: float | None, rng: Rng) -> HeavyCoefficients:
    """With no `threshold`, halve it while little is found and a search four times as long is cheap."""
    search = HeavySearch(oracle, rng)
    found = search.run(_FIRST_THRESHOLD if threshold is None else threshold)
    while threshold is None and len(found.coefficients) < _ENOUGH_FOUND and found.weight_left > 0.01:
        if 4 * oracle.queries * (oracle.space.n + 100) > _USUAL_CELLS / 2:
            break
        found = search.run(found.threshold / 2)
    return found


def _mean_interval(samples: Floats, least: float, most: float) -> Interval:
    mean, margin = float(samples.mean(dtype=np.float64)), float(bernstein_margin(samples, most - least))
    return max(least, mean - margin), min(most, mean + margin)


def _krawtchouk(n: int, distance: int) -> Floats:
    """For each degree k, the mean of chi(x) chi(y) over pairs at this distance, where chi has k variables."""
    values = np.ones(n + 1)
    for k in range(n // 2):
        values[k + 1] = ((n - 2 * distance) * values[k] - k * values[k - 1]) / (n - k)
    # The recurrence is unstable past the middle, where symmetry gives the rest.
    values[n - n // 2 :] = (-1) ** distance * values[: n // 2 + 1][::-1]
    return values
