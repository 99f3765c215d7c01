"""How the time to forge grows with the key, beside the time to check a solution."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pysat.solvers import Glucose4

from satisfit import Progress, SatisfitError, TooHardError, batches, settle, stream
from satisfit_plugins.hardness.classes.instance import Instance
from satisfit_plugins.hardness.signatures.keys import EXPONENT, Key, make_key, require_size
from satisfit_plugins.hardness.signatures.primes import factor
from satisfit_plugins.hardness.signatures.scheme import Scheme, Signed, new_seed
from satisfit_plugins.hardness.signatures.verifier import Verifier
from satisfit_plugins.hardness.writers import clauses

SIZES = (6, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64, 80, 96, 128)
MOST_BITS = 256
CHECKING, SOLVER = "checking a solution", "SAT solver"
_CONFLICTS_PER_LOOK = 500

Forgery = tuple[Signed | None, float]
"""A signature of the given message, or None on a timeout, and the CPU seconds that the search took."""


def _by_solver(verifier: Verifier, message: int, timeout: float) -> Forgery:
    with Glucose4(bootstrap_with=clauses(verifier.circuit, message, verifier.scheme.message_bits)) as solver:
        started = time.process_time()
        while time.process_time() < started + timeout:
            solver.conf_budget(_CONFLICTS_PER_LOOK)
            if solver.solve_limited():
                model = (np.array(solver.get_model()) > 0).astype(np.uint8)
                return verifier.read(model), time.process_time() - started
    return None, timeout


def _by_trial(verifier: Verifier, message: int, timeout: float) -> Forgery:
    modulus, y, started = verifier.scheme.modulus, verifier.scheme.hash(message), time.process_time()
    for part in batches(modulus, 1, cells=4096):
        for s in range(part.start, part.stop):
            if s**EXPONENT % modulus == y:
                return Signed(message, s), time.process_time() - started
        if time.process_time() > started + timeout:
            break
    return None, timeout


def _by_factoring(verifier: Verifier, message: int, timeout: float) -> Forgery:
    scheme, started = verifier.scheme, time.process_time()
    p = factor(scheme.modulus, started + timeout)
    return scheme.sign(Key(p, scheme.modulus // p), message) if p else None, time.process_time() - started


FORGERS: dict[str, Callable[[Verifier, int, float], Forgery]] = {
    SOLVER: _by_solver,
    "trying every signature": _by_trial,
    "factoring (Pollard's rho)": _by_factoring,
}


@dataclass(frozen=True)
class Timing:
    """One method on one key. `seconds` is None if it timed out."""

    method: str
    bits: int
    variables: int
    seconds: float | None


@dataclass(frozen=True)
class Sweep:
    timings: list[Timing]
    timeout: float
    seed: int

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(timing.method for timing in self.timings))

    @property
    def sizes(self) -> list[int]:
        return list(dict.fromkeys(timing.bits for timing in self.timings))

    def seconds(self, method: str, bits: int) -> list[float | None]:
        return [timing.seconds for timing in self.timings if (timing.method, timing.bits) == (method, bits)]

    def median(self, method: str, bits: int) -> float | None:
        """A timeout counts as longer than any time. None if the median is one, or if nothing was tried."""
        times = sorted(np.inf if seconds is None else seconds for seconds in self.seconds(method, bits))
        return float(np.median(times)) if times and np.isfinite(times[len(times) // 2]) else None


def run_sweep(
    sizes: Sequence[int] = SIZES,
    *,
    keys: int = 3,
    timeout: float = 2,
    seed: int | None = None,
    progress: Progress = lambda message: None,
) -> Sweep:
    """Time each forger on `keys` keys of each size, until a size at which it times out on them all.

    The message is fixed, so the hash is a constant to the forger; the miniature one keeps the circuits small.
    A forgery counts only once its assignment satisfies the two halfspaces and its signature verifies.
    """
    if not sizes or keys < 1 or not 0 < timeout <= 10**6:
        raise SatisfitError(
            "give at least one size, at least 1 key, and a timeout above 0 and up to 1e6 seconds."
        )
    require_size(min(sizes))
    if max(sizes) > MOST_BITS:
        raise TooHardError(f"a sweep goes up to {MOST_BITS} bits, not {max(sizes):,}. Use smaller keys.")
    sweep, forgers = Sweep([], timeout, settle(seed)), list(FORGERS)
    for bits in sorted(set(sizes)):
        rng = stream(sweep.seed, "sweep", str(bits))
        for number in range(keys):
            key = make_key(bits, seed=new_seed(rng))
            verifier = Verifier(Scheme(key.modulus, "mini", 2 * bits))
            instance, message = Instance(verifier, "two-halfspaces"), verifier.scheme.random_message(rng)
            times: dict[str, float | None] = {}
            for name in forgers:
                progress(f"{bits} bits, key {number + 1}: {name}")
                signed, seconds = FORGERS[name](verifier, message, timeout)
                if signed and not instance.score(instance.encode([signed], rng)).verifying:
                    raise AssertionError(f"{name} gave an invalid signature")
                times[name] = seconds if signed and seconds <= timeout else None
            solution = instance.encode([verifier.scheme.sign(key, message)], rng)
            started = time.process_time()
            instance.formula(solution)
            times[CHECKING] = time.process_time() - started
            sweep.timings.extend(Timing(name, bits, instance.formula.n, times[name]) for name in times)
        forgers = [name for name in forgers if any(each is not None for each in sweep.seconds(name, bits))]
    return sweep
