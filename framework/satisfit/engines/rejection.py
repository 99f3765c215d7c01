"""Rejection: the one loop that draws, and the one estimate of how often it succeeds.

For g and h they are the sampler C_f of Appendix B.2, and Check (Lemma B.3).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np

from satisfit.base.arrays import Bits, Bools, Floats, Rng
from satisfit.base.errors import TooHardError
from satisfit.base.intervals import clopper_pearson
from satisfit.rules.estimate import Estimate
from satisfit.rules.parts import Sampler

T = TypeVar("T")
Rows = TypeVar("Rows", bound=Any)
"""An array, or anything else that has a length and can be sliced and masked."""

Trials = Callable[[int, Rng], Rows]
"""Runs that many independent trials, and returns the rows of those that succeed."""
Outcomes = Callable[[int, Rng], Bools | Floats]
"""Runs that many, and returns for each whether it succeeded or, as a float, its chance of success."""

WORK = 4 * 10**9
"""The cells, trials times width, that one estimate may draw: 5 to 30 seconds' work."""

_PATIENCE = 1 << 28
"""The cells that are drawn in search of a first success."""
_LEAST_WIDTH = 32
_PILOT_HITS, _PACE_HITS = 200, 25
_FIRST_SHARE = 0.9
"""Of delta, for the first look, which is planned to be the last."""


def batch_size(width: int) -> int:
    """How many trials to run at once."""
    return max(16, min(1 << 14, (1 << 23) // max(1, width)))


def passing(draw: Callable[[int, Rng], Rows], test: Callable[[Rows], Bools]) -> Trials[Rows]:
    """The trials that draw a row, and succeed if it passes `test`."""

    def trials(count: int, rng: Rng) -> Rows:
        rows = draw(count, rng)
        return rows[test(rows)]

    return trials


def successes(trials: Trials[Rows]) -> Outcomes:
    """Outcomes with as many successes as the trials have, which is all that a rate needs."""
    return lambda count, rng: np.arange(count) < len(trials(count, rng))


def by_rejection(
    trials: Trials[Rows], width: int, join: Callable[[list[Any]], Any] = np.concatenate
) -> Callable[[int, Rng], Rows]:
    """Repeat `trials` until there are enough rows. Where the paper's sampler gives ⊥, this one raises."""

    def sample(count: int, rng: Rng) -> Rows:
        kept: list[Rows] = []
        have = tried = 0
        while have < count or not kept:
            if tried * max(width, _LEAST_WIDTH) > _PATIENCE * (1 + have):
                raise _too_rare(have, tried, 0.05)
            size = min(batch_size(width), (count - have) * (tried + 1) // (have + 1) + 16)
            kept.append(trials(size, rng)[: count - have])
            have, tried = have + len(kept[-1]), tried + size
        return join(kept)

    return sample


def with_caveat(sampler: Callable[[int, Rng], T], caveat: str) -> Callable[[int, Rng], T]:
    """Mark a sampler whose draws are not proved uniform. `sample` prints the sentence on stderr."""
    marked = partial(sampler)
    vars(marked)["caveat"] = caveat
    return marked


def caveat_of(sampler: object) -> str:
    """What `with_caveat` said of it, if anything."""
    return getattr(sampler, "caveat", "")


@dataclass
class Tally:
    """The sums of independent outcomes in [0, 1]."""

    trials: int = 0
    total: float = 0.0
    squares: float = 0.0
    binary: bool = True

    def run(self, outcomes: Outcomes, goal: int, width: int, rng: Rng) -> None:
        """Go on until there are `goal` trials."""
        while self.trials < goal:
            found = outcomes(min(goal - self.trials, batch_size(width)), rng)
            self.binary = found.dtype == bool
            self.trials += len(found)
            self.total += float(found.sum())
            self.squares += float((found * found).sum())

    def error(self, delta: float, scale: float = 1.0) -> float:
        """The epsilon of the mean, except with probability `delta`, had there been `scale` times the trials.

        The interval is Clopper and Pearson's for hits, and else the empirical Bernstein bound (Maurer and
        Pontil 2009, Theorem 4).
        """
        trials, mean = self.trials * scale, self.total / self.trials
        if self.binary:
            low, high = clopper_pearson(self.total * scale, trials, delta)
        else:
            spread, nats = max(0.0, self.squares / self.trials - mean**2), math.log(4 / delta)
            margin = math.sqrt(2 * spread * nats / (trials - 1)) + 7 * nats / (3 * (trials - 1))
            low, high = mean - margin, mean + margin
        return max(mean / low, high / mean) - 1 if low > 0 else math.inf


def hit_rate(
    outcomes: Outcomes,
    width: int,
    *,
    epsilon: float,
    delta: float,
    rng: Rng,
    work: float = WORK,
    settle: bool = True,
) -> Estimate:
    """The mean of `outcomes`, within a factor `1 + epsilon` except with probability `delta`.

    A pilot fixes the number of trials and is thrown away, so the mean is unbiased, but for the rare run that
    the pilot misled and that has to go on. A rate p takes about 5 / (p * epsilon**2) trials at delta = 0.05.
    If they need over `work` cells, the estimate carries the larger epsilon that was reached or, without
    `settle`, is refused. If too few succeed for any, it raises `TooHardError` with a bound: it is never 0.
    """
    width = max(width, _LEAST_WIDTH)
    most, pilot = max(1024, int(work / width)), Tally()
    while pilot.total < _PILOT_HITS and pilot.trials < min(most // 4, _PATIENCE // width):
        pilot.run(outcomes, max(256, pilot.trials * 3 // 2), width, rng)
    if not pilot.total:
        raise _too_rare(0, pilot.trials, delta)
    # A pilot that saw no failure says little of the variance, so it is given a few.
    pilot.trials += 3
    tally, risk, goal = Tally(), _FIRST_SHARE * delta, 256
    while goal < most and pilot.error(risk, goal / pilot.trials) > 0.88 * epsilon:
        goal += goal // 16
    while True:
        if goal >= most and not settle:
            raise TooHardError(
                f"counting to within {epsilon:.2%} takes too many trials. Ask `count` for a larger --epsilon."
            )
        tally.run(outcomes, min(goal, most), width, rng)
        reached = tally.error(risk)
        if reached <= epsilon or goal >= most:
            break
        goal, risk = 2 * goal, min(risk, (1 - _FIRST_SHARE) * delta) / 2
    if reached > max(1, epsilon):
        raise _too_rare(tally.total, tally.trials, delta)
    return Estimate(Fraction(tally.total) / tally.trials, max(epsilon, reached), delta)


def cost_per_row(outcomes: Outcomes, width: int, most: float) -> float:
    """About how many cells it takes to get one row; infinite past `most`. Its seed is fixed."""
    tally, rng = Tally(), np.random.default_rng(0)
    while tally.total < _PACE_HITS:
        tally.run(outcomes, max(256, tally.trials * 3 // 2), width, rng)
        if tally.trials * width > most * (tally.total + 3 * math.sqrt(tally.total) + 5):
            return math.inf
    return cost if (cost := tally.trials * width / tally.total) <= most else math.inf


def check(
    draw: Sampler, h: Callable[[Bits], Bools], n: int, *, epsilon: float, delta: float, rng: Rng
) -> Estimate:
    """Check's alpha: the share of `draw`'s rows that `h` accepts. Unlike the paper's, it needs no gamma."""
    return hit_rate(lambda count, rng: h(draw(count, rng)), n, epsilon=epsilon, delta=delta, rng=rng)


def _too_rare(hits: float, trials: int, delta: float) -> TooHardError:
    bound = clopper_pearson(hits, trials, delta)[1]
    return TooHardError(
        f"{f'only {hits:,.0f}' if hits else 'none'} of {trials:,} draws passed the rule, so it keeps under"
        f" 1 in {int(1 / bound):,} of them, and perhaps no row at all. That is too few to count or draw by"
        " rejection. Remove a constraint, or change the given values."
    )
