"""An adaptive stopping rule for estimating a rate of success to within a factor.

Unlike the engines' `hit_rate`, it takes millions of trials in one call, and does not wait for scipy to load.
"""

import math
from collections.abc import Callable

from satisfit import TooHardError

_FIRST_TRIALS = 128
_MOST_TRIALS = 10**10
_PILOT_SHARE = 16
_FIRST_RISK = 0.9


def trials_needed(rate: float, epsilon: float, delta: float) -> float:
    """The trials after which an observed `rate` is within a factor `1 + epsilon` of the true one.

    By Chernoff's bound, N * KL(observed || true) exceeds ln(2 / delta) with probability at most `delta`.
    """
    if rate <= 0:
        return math.inf

    def divergence(true: float) -> float:
        failures = (1 - rate) * math.log1p((true - rate) / (1 - true)) if rate < 1 else 0.0
        return failures - rate * math.log1p((true - rate) / rate)

    ends = [true for true in (rate / (1 + epsilon), rate * (1 + epsilon)) if true < 1]
    least = min(map(divergence, ends), default=0.0)
    return math.log(2 / delta) / least if least > 0 else math.inf


def estimate_rate(successes: Callable[[int], int], epsilon: float, delta: float) -> float:
    """The rate of `successes(trials)`, within a factor `1 + epsilon` except with probability `delta`.

    Pilot runs plan the size of a deciding run, so a rate near 1 needs O(1/epsilon) trials, not
    O(1/epsilon**2). That run is fresh, so Chernoff's bound holds for it whatever the pilots showed. If it
    proves too short, another follows; the risks of all deciding runs add up to at most `delta`.
    """
    tried, won = _FIRST_TRIALS, successes(_FIRST_TRIALS)
    risk, spare = _FIRST_RISK * delta, (1 - _FIRST_RISK) * delta
    while True:
        rate = won / tried
        margin = 2 * math.sqrt((rate * (1 - rate) + 1 / tried) / tried)
        at_best = trials_needed(min(1.0, rate + margin), epsilon, risk)
        if at_best > _MOST_TRIALS:
            raise TooHardError(
                f"counting this formula to within epsilon={epsilon:g} takes over {_MOST_TRIALS:.0e} trials, "
                "and it is too tangled to count exactly. Raise --epsilon."
            )
        plan = trials_needed(rate - margin, epsilon, risk)
        deciding = plan <= _PILOT_SHARE * tried
        trials = max(_FIRST_TRIALS, math.ceil(plan if deciding else min(3 * tried, plan / _PILOT_SHARE)))
        hits = successes(trials)
        if deciding:
            if trials >= trials_needed(hits / trials, epsilon, risk):
                return hits / trials
            risk = spare = spare / 2
        tried, won = tried + trials, won + hits
