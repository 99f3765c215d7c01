"""The last resort: counts by splitting, and draws from a Markov chain. Both are heuristics.

A broken constraint costs energy. A population of states is cooled step by step from the whole space to the
valid rows, and the product of the steps' survival rates estimates their share (population annealing;
Hukushima and Iba 2003). That is unbiased, but no bound on its variance or on the chain's mixing is known.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satisfit.base.arrays import Bits, Floats, Ints, Rng, resample
from satisfit.base.errors import TooHardError
from satisfit.data.space import Space
from satisfit.engines.counting.gates import Gates, wire
from satisfit.engines.counting.metropolis import walk
from satisfit.engines.diagrams.components import Component
from satisfit.engines.rejection import with_caveat
from satisfit.rules.estimate import Estimate, exp2
from satisfit.rules.parts import Sampler

_WORK, _QUICK_WORK = 2e9, 2e8
"""Updates of a gate for one batch of draws; a count takes half. The first is some ten seconds' work."""
_WALKERS = 128
_SURVIVAL = 0.8
"""The effective share of the population that a step keeps."""
_FROZEN = 1e30
_LEAST_RUNS = 4
_CHAINS = 32
_FEWEST_ROWS = 300
"""If quick draws cannot hold this many that are unrelated, they would mislead, and are refused."""


@dataclass(frozen=True)
class _Run:
    """One cooling. `log_masses[i]` is the log of the mean of `exp(-betas[i] * energy)` over the space."""

    betas: list[float]
    log_masses: list[float]
    valid: Ints


class Annealing:
    """The rows of a component that is all of `space`. With `quick`, it does a fraction of the work."""

    cost = math.inf

    def __init__(self, component: Component, space: Space, quick: bool = False) -> None:
        self._component, self._space, self._quick = component, space, quick
        self._width, self._made = len(space.columns), 0

    @cached_property
    def _gates(self) -> Gates:
        return wire(self._component, self._space)

    def _moves(self, work: float) -> float:
        return work / (16 + 4 * len(self._gates.entry_gates) / len(self._gates.bits))

    @property
    def _budget(self) -> float:
        return self._moves(_QUICK_WORK if self._quick else _WORK)

    def _walk(self, states: Ints, beta: float, moves: int, rng: Rng, visits: int = 0) -> Floats:
        energies = np.zeros(len(states))
        seed = rng.integers(1 << 63, dtype=np.uint64)
        self._made += walk(self._gates, states, beta, moves, visits, seed, energies)
        return energies

    def _cool(self, sweeps: int, rng: Rng, betas: list[float] | None = None) -> _Run | None:
        """Follow `betas`, or choose them on the way. None if it ends with no valid state."""
        states = self._gates.states(self._space.draw(_WALKERS // 4 if self._quick else _WALKERS, rng))
        energies, path, log_masses = self._walk(states, 0.0, 0, rng), [0.0], [0.0]
        while path[-1] < _FROZEN:
            beta = betas[len(path)] if betas else min(_FROZEN, path[-1] + _step(energies))
            if beta == _FROZEN and energies.all():
                return None
            weights = np.exp((path[-1] - beta) * (energies - energies.min()))
            log_masses.append(log_masses[-1] + math.log(weights.mean()) + (path[-1] - beta) * energies.min())
            states = states[resample(weights, len(states), rng)]
            energies = self._walk(states, beta, sweeps * self._width, rng)
            path.append(beta)
        return _Run(path, log_masses, states)

    @cached_property
    def _pilots(self) -> tuple[int, list[_Run]]:
        """The sweeps a step at which two coolings agree, and those coolings. The seed is fixed."""
        rng, sweeps, start = np.random.default_rng(0), 2, self._made
        found: list[_Run] = []
        while True:
            runs = [run for _ in range(2) if (run := self._cool(sweeps, rng))]
            found = runs + found
            logs = [run.log_masses[-1] for run in runs]
            agree = len(runs) == 2 and (self._quick or abs(logs[0] - logs[1]) < 1.5)
            if agree or self._made - start > self._budget / (8 if found or self._quick else 2):
                break
            sweeps *= 3
        if not found:
            raise TooHardError(
                f"a search of {self._made - start:,} moves found no row that satisfies the constraints. There"
                " may be none, or too few to find. Remove a constraint, or change the given values."
            )
        return sweeps, found[:2]

    def count(self, *, epsilon: float, delta: float, rng: Rng) -> Estimate:
        """The mean of independent coolings. Its epsilon is Student's interval from their spread."""
        from scipy.special import stdtrit

        sweeps, (pilot, *_) = self._pilots
        start, logs = self._made, []
        while True:
            run = self._cool(sweeps, rng, pilot.betas)
            logs.append(run.log_masses[-1] if run else -math.inf)
            spent = self._made - start > self._budget / 2
            if len(logs) < (_LEAST_RUNS if spent else 4 * _LEAST_RUNS):
                continue
            if max(logs) == -math.inf:
                logs.append(pilot.log_masses[-1])
            shares = np.exp(np.subtract(logs, max(logs)))
            spread = float(stdtrit(len(logs) - 1, 1 - delta / 2) * shares.std(ddof=1) / shares.mean())
            if (error := math.expm1(spread / math.sqrt(len(logs)))) <= epsilon or spent:
                share = exp2(min(0.0, (max(logs) + math.log(shares.mean())) / math.log(2)))
                return Estimate(share, max(error, epsilon), delta, heuristic=True)

    @cached_property
    def _pace(self) -> tuple[float, float, int]:
        """The beta at which a chain soonest forgets its start, the share of its time that it is valid there,
        and the moves that forgetting takes. It has forgotten once it is as far away as another cooling is.
        """
        rng, (run, *others) = np.random.default_rng(0), self._pilots[1]
        far = (run.valid != others[0].valid).mean() if others else 1.0
        shares = np.exp(run.log_masses[-1] - np.array(run.log_masses))
        levels = {int(np.argmax(shares >= share)) for share in (1, 0.2, 1e-2, 1e-3, 1e-4, 1e-5)}
        moves, start, best = self._width, self._made, (-1.0, len(shares) - 1)
        while True:
            walkers, distances = run.valid[: max(6, min(_WALKERS, (1 << 17) // moves))], {}
            for level in sorted(levels):
                if visits := int(moves * shares[level]):
                    moved = walkers.copy()
                    self._walk(moved, run.betas[level], 8 * moves, rng, visits)
                    distances[level] = (moved != walkers).mean()
            best = max(best, *((distance, level) for level, distance in distances.items()))
            if best[0] >= 0.9 * far or self._made - start > self._budget / 4:
                return run.betas[best[1]], float(shares[best[1]]), moves * (1 if self._quick else 2)
            moves *= 2
            if self._quick and moves * _FEWEST_ROWS > self._budget:
                raise TooHardError(
                    "a short Markov chain gives too few different rows. Ask for a smaller epsilon."
                )

    def sampler(self) -> Sampler:
        pool, (beta, share, wanted) = np.concatenate([run.valid for run in self._pilots[1]]), self._pace

        def sample(count: int, rng: Rng) -> Bits:
            """A large batch gets fewer moves a row than forgetting takes, so its rows are correlated."""
            states = pool[rng.integers(len(pool), size=max(1, min(count, _CHAINS)))]
            moves = min(wanted, max(self._budget / max(1, count), self._width * (2 if self._quick else 20)))
            burn, rows = min(2 * wanted, self._budget / 4 / len(states)), []
            for length in [burn, *[moves] * math.ceil(count / len(states))]:
                self._walk(states, beta, 8 * wanted, rng, max(1, round(length * share)))
                rows.append(self._gates.rows(states, self._space.n))
            return np.concatenate(rows)[len(states) + rng.permutation(count)]

        return with_caveat(
            sample,
            "the constraints are too tight for exact draws, so these rows come from a Markov chain. They are"
            " valid, but not proved uniform, and they resemble each other if you draw over about"
            f" {max(1, int(self._budget / wanted)):,} at once.",
        )


def _step(energies: Floats) -> float:
    """The rise in beta that keeps `_SURVIVAL` of the population, in effect."""
    above = energies - energies.min()
    if (above < 1e-12).mean() >= (_SURVIVAL if energies.min() == 0 else 1):
        return _FROZEN
    step = 0.25 / above.std()
    for _ in range(40):
        longer = 1.15 * step
        weights = np.exp(-longer * above)
        if weights.mean() ** 2 < _SURVIVAL * (weights**2).mean() or longer * above[above > 1e-12].min() > 2:
            break
        step = longer
    return step
