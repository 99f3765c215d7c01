"""The measures by which `auto` compares entrants. The verdict's rows take no part in any."""

import math

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.base.intervals import clopper_pearson, divergence
from satisfit.base.seeds import stream
from satisfit.data.table import Table
from satisfit.distributions.distribution import Uniform
from satisfit.judging.verdict import Judge
from satisfit.learning.contest import Rows, coverage, judge_of
from satisfit.learning.context import Context, Entrant
from satisfit.learning.plainness import is_plain
from satisfit.learning.tournament import description_cost

_MISS = 10.0
"""The nats that a rejected row costs a density: much, but not so much that one row decides."""
_EXPOSING_DRAWS = 8000


class Yardstick:
    def __init__(self, rows: Rows, context: Context) -> None:
        self._rows, self._context = rows, context
        self._held_out = rows.choice if len(rows.choice) else rows.fit
        self._judges: dict[int, Judge] = {}
        self._fitting: dict[int, bool] = {}

    def judge(self, entrant: Entrant) -> Judge:
        """Its examination, which the verdict goes on from."""
        if id(entrant) not in self._judges:
            self._judges[id(entrant)] = judge_of(entrant, self._rows, self._context)
        return self._judges[id(entrant)]

    def coverage(self, entrant: Entrant) -> float:
        return coverage(entrant.distribution, self._held_out)

    def fits(self, entrant: Entrant) -> bool:
        """Whether no test finds the rule wrong."""
        if id(entrant) not in self._fitting:
            epsilon, delta, rows = self._context.epsilon, self._context.delta, self._held_out
            self._fitting[id(entrant)] = (
                clopper_pearson(self.coverage(entrant) * rows.total, rows.total, delta)[1] >= 1 - epsilon
                and not self.judge(entrant).verdict(rows[:0], epsilon=epsilon, delta=delta).suspicious
            )
        return self._fitting[id(entrant)]

    def gain(self, entrant: Entrant | None) -> float:
        """Held-out nats per row over plain uniform. A rule is allowed the best rate of uniform junk."""
        if entrant is None:
            return 0.0
        found, rows = entrant.distribution, self._held_out
        if not isinstance(found, Uniform):
            inside = np.isfinite(logs := found.log_prob(rows))
            missed = _mean(logs[inside], rows[inside]) - _MISS if inside.any() else -1e9
            return _mean(np.where(inside, logs, missed), rows) + math.log(rows.schema.space.size)
        covered, share = self.coverage(entrant), float(found.estimate.share)
        if covered <= share:
            return 0.0
        if share > 1e-12:
            return divergence(covered, share)
        return divergence(covered, 1e-12) + covered * (math.log(1e-12) - found.estimate.log2 * math.log(2))

    def advantage(self, direct: Entrant, rival: Entrant | None) -> tuple[float, float]:
        """The nats per row by which it is ahead where the rival accepts, and the standard error."""
        rows = self._held_out
        if rival is None or not (inside := np.isfinite(logs := rival.distribution.log_prob(rows))).any():
            return self.gain(direct), 0.0
        rows = rows[inside]
        ahead = np.maximum(direct.distribution.log_prob(rows) - logs[inside], -_MISS)
        mean = _mean(ahead, rows)
        return mean, math.sqrt(_mean((ahead - mean) ** 2, rows) / rows.total)

    def is_briefer(self, entrant: Entrant, rival: Entrant) -> bool:
        """Whether it describes the rows more briefly, by more than another wording or count could."""
        rows, pair = self._rows.training, (entrant.distribution, rival.distribution)
        inexact = sum(one.estimate.epsilon for one in pair if isinstance(one, Uniform))
        wording = 0.0 if is_plain(rival) else 1.0
        margin = 10 + 0.25 * wording * pair[1].description_length() + (0.002 + inexact / 2) * rows.total
        return description_cost(pair[0], rows, wording) < description_cost(pair[1], rows, wording) - margin

    def exposes(self, trial: Entrant, seen: Table, rule: Entrant) -> bool:
        """Whether a trial on the rows `seen` rejects more of the rule's draws than of its other rows."""
        fit = self._rows.fit[: 3 * len(seen)]
        rows = Table.concatenate([self._rows.choice, fit[~np.isin(fit.keys(), seen.keys())]])
        rows = rows[rule.distribution.accepts(rows)]
        if not len(rows):
            return False
        draws = rule.distribution.sampler()(_EXPOSING_DRAWS, stream(self._context.seed, "exposing"))
        real, drawn = (1 - coverage(trial.distribution, table) for table in (rows, draws))
        return drawn - real > 0.005 + 2.5 * math.sqrt(drawn * (1 / rows.total + 1 / _EXPOSING_DRAWS))


def _mean(values: Floats, rows: Table) -> float:
    return float(np.average(values, weights=rows.weights))
