"""`consistent`, `rejected` or `too-few-rows`. Only held-out rows can reject; any row can raise a doubt."""

import math
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.base.errors import SatisfitError
from satisfit.base.intervals import clopper_pearson
from satisfit.data.split import split
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.distributions.storage import encode_concept
from satisfit.engines.rejection import caveat_of
from satisfit.judging.divergence import Divergence, from_repeats
from satisfit.judging.realism import Realism
from satisfit.judging.two_sample import ENOUGH_ROWS, Difference, Examination, at_most

Status = Literal["consistent", "rejected", "too-few-rows"]

_LEAST_TRAINING = 12
"""With fewer rows, a fold of the critics would have under four."""
_SHOWN = 0.6
"""Critics show only part of a distance, so a real gap of this many epsilons is a doubt."""
_POWER = 4.0
"""On `_POWER / epsilon**2` rows, the standard error of any event's share is at most a quarter of epsilon."""
_MISSED = 1.5
"""The held-out rows must rule out that the model rejects this many epsilons of the valid ones."""
_REPEATING = 0.2
"""A chain is too slow if its draws fall short by this share of the distinct rows that chance would give."""
_MOST_PAIRED_ROWS, _CHAIN_DRAWS = 200_000, 2000


@dataclass(frozen=True)
class Verdict:
    """What the tests found. `consistent` is no proof: structure that no test looks for escapes them.

    The model is `rejected` when `distance_low`, a lower confidence bound on its total variation from the
    rows' source, exceeds `epsilon`. So a model within `epsilon` is rejected with probability at most `delta`.
    That is a theorem; the line between the other two verdicts is a heuristic.
    """

    rows: float
    """Those held out."""
    accepted: float
    differences: list[Difference]
    divergences: list[Divergence]
    epsilon: float
    delta: float
    tested: float = 0.0
    """All the rows, held out or not."""
    repeats: Divergence | None = None
    drift: float = 0.0
    """How far the refit moved the model that the rows were held out from."""
    regained: float = 0.0
    """An upper confidence bound on the refit's mass outside that model."""
    roughness: float = 0.0
    """The distance that fitting a density's values to so few rows is expected to leave."""
    sluggish: bool = False
    """Its draws are too dependent for a two-sample test."""
    realism: Realism | None = None
    """Of the model that the rows were held out from."""

    @property
    def coverage(self) -> float | None:
        return self.accepted / self.rows if self.rows else None

    @property
    def coverage_interval(self) -> tuple[float, float]:
        return clopper_pearson(self.accepted, self.rows, self.delta)

    @property
    def distance_low(self) -> float:
        missed = 1 - clopper_pearson(self.accepted, self.rows, 0.8 * self.delta)[1] - self.regained
        return max(0.0, missed, *(found.low for found in self.differences))

    @property
    def suspicious(self) -> bool:
        """A real difference showed, and it may be over `epsilon`."""
        return bool(self._symptoms) or any(
            found.significant and found.gap > _SHOWN * self.epsilon for found in self.differences
        )

    @property
    def _symptoms(self) -> list[str]:
        return [
            found.subject
            for found in (self.repeats, *self.divergences)
            if found and found.exceeds(self.epsilon)
        ]

    @property
    def _weakness(self) -> str | None:
        """Why finding no difference would be no evidence."""
        if self.sluggish:
            return "its draws come from a Markov chain that moves too slowly to compare them with the rows"
        accuracy, needed = f"{self.epsilon:g}", math.ceil(round(_POWER / self.epsilon**2, 6))
        if self.tested < needed and not (self.repeats and self.repeats.has_power(self.epsilon)):
            return (
                f"no test found a difference, but on {self.tested:,.0f} rows they could miss one of"
                f" {accuracy}; {needed:,} would do"
            )
        if (
            self.coverage_interval[0] < 1 - _MISSED * self.epsilon
            or self.accepted < (1 - self.epsilon) * self.rows
        ):
            return (
                f"{self.rows:,.0f} held-out rows cannot show that it accepts all but {accuracy} of valid rows"
            )
        if self.drift > self.epsilon:
            return (
                f"the model has not settled: fitting it to the held-out rows too moved it by {self.drift:.2f}"
            )
        if self.roughness > self.epsilon:
            return f"the model has too many fitted values for {self.tested:,.0f} rows to fix it to {accuracy}"
        return None

    @property
    def findings(self) -> list[Difference]:
        """The significant differences behind any other verdict than `consistent`, less near repeats."""
        if self.status == "consistent":
            return []
        found = [one for one in self.differences if one.significant and one.gap > _SHOWN * self.epsilon / 2]
        return found[:1] + [
            later for later in found[1:] if later.gap > (1.2 if later.plain else 2) * found[0].gap + 0.01
        ]

    @property
    def status(self) -> Status:
        if self.distance_low > self.epsilon:
            return "rejected"
        return "too-few-rows" if self.suspicious or self._weakness else "consistent"

    @property
    def reason(self) -> str:
        accuracy = f"{self.epsilon:g}"
        if self.status == "rejected":
            return f"at least {self.distance_low:.3f} from the data in total variation, over {accuracy}"
        if self.suspicious:
            how = "".join(f" ({symptom})" for symptom in self._symptoms[:1])
            return (
                f"the model differs from the data{how}, but {self.rows:,.0f} held-out rows"
                f" cannot prove that it is by over {accuracy}"
            )
        return self._weakness or (
            f"tests on {self.tested:,.0f} rows found no difference above {accuracy};"
            " that is evidence, not certainty"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.status,
            "reason": self.reason,
            "coverage": self.coverage,
            "coverage_interval": list(self.coverage_interval),
            "held_out_rows": self.rows,
            "refit_distance": self.drift,
            "distance_lower_bound": self.distance_low,
            "differences": [
                {"subject": found.subject, "rows": found.rows, "draws": found.draws}
                for found in self.findings
            ],
            "realism": self.realism and asdict(self.realism),
            "epsilon": self.epsilon,
            "delta": self.delta,
        }


class Judge:
    """Examines a distribution on `training`, which it may have seen, and then gives verdicts on it."""

    def __init__(self, distribution: Distribution, training: Table, rng: Rng) -> None:
        self._distribution, self._training, self._rng = distribution, training, rng
        inside = _accepted(distribution, training)
        self._sluggish = _is_sluggish(distribution)
        testable = inside.total >= _LEAST_TRAINING and not self._sluggish
        self._examination = Examination(distribution, inside, rng) if testable else None

    def verdict(
        self, test: Table, *, epsilon: float, delta: float, refitted: Distribution | None = None
    ) -> Verdict:
        """`test` took no part in the distribution. With `refitted`, which saw it, the verdict is on that.

        An event's probability in the source is bounded from `test` alone, so it can be set against any model.
        """
        judged, examination = self._distribution, self._examination
        inside = _accepted(judged, test)
        tested = self._training.total + test.total
        verdict = Verdict(test.total, inside.total, [], [], epsilon, delta, tested, sluggish=self._sluggish)
        if examination is None:
            return verdict
        final, draws, size = refitted or judged, examination.fresh, examination.size
        drawn, within = draws.table, np.ones(size, bool)
        if final is not judged and not _same_rule(final, judged):
            drawn = final.sampler()(size, self._rng)
            if not (within := judged.accepts(drawn)).any():
                return replace(verdict, drift=1.0, regained=1.0)
            draws = examination.view(drawn[within])
            regained = clopper_pearson(size - int(within.sum()), size, 0.2 * delta)[1]
            probes = draws.table[:ENOUGH_ROWS]
            overlap = np.exp(np.minimum(judged.log_prob(probes) - final.log_prob(probes), 0)).mean()
            verdict = replace(verdict, drift=1 - float(overlap * within.mean()), regained=regained)
        differences = examination.differences
        if len(inside):
            seen, rejected = examination.view(inside), max(0.0, test.total - inside.total)
            differences = examination.try_on(seen, rejected, draws, within, delta / 2)
            verdict = replace(verdict, realism=examination.realism(self._training, seen))
        return replace(
            verdict,
            differences=differences,
            divergences=examination.divergences,
            repeats=self._repeats(final, test, drawn),
            roughness=_roughness(refitted, tested, verdict.drift) if refitted else 0.0,
        )

    def _repeats(self, distribution: Distribution, test: Table, draws: Table) -> Divergence | None:
        """With numeric columns there are densities, not probabilities, and the screen looks at repeats."""
        if test.schema.numeric:
            return None
        rows = Table.concatenate([_accepted(distribution, part) for part in (self._training, test)])
        rows = at_most(rows, _MOST_PAIRED_ROWS, self._rng).distinct()
        if rows.total <= 2:
            return None
        return from_repeats(rows, distribution.log_prob(rows), distribution.log_prob(draws))


def _is_sluggish(distribution: Distribution) -> bool:
    """Whether a sampler that is not proved uniform repeats rows far more often than chance would."""
    if not isinstance(distribution, Uniform) or not caveat_of(sample := distribution.sampler()):
        return False
    size = int(min(distribution.estimate.share * distribution.space.size, Fraction(10**9))) or 1
    distinct = len(sample(_CHAIN_DRAWS, np.random.default_rng(0)).distinct())
    return distinct < (_REPEATING - 1) * size * math.expm1(-_CHAIN_DRAWS / size)


def _same_rule(one: Distribution, other: Distribution) -> bool:
    if not isinstance(one, Uniform) or not isinstance(other, Uniform):
        return False
    return encode_concept(one.concept) == encode_concept(other.concept)


def _roughness(distribution: Distribution, rows: float, drift: float) -> float:
    """k fitted values leave a chi-square of k / n, which the rows that they were fitted to cannot show.

    Smoothing leaves less, and then the refit moves the model little: by about half of its error.
    """
    if distribution.rule is distribution:
        return 0.0
    stated = sum(constraint.length for constraint in distribution.statements())
    unsmoothed = math.sqrt(max(0.0, distribution.description_length() - stated) / rows / (2 * math.pi))
    return min(unsmoothed, 4 * drift) if drift else unsmoothed


def _accepted(distribution: Distribution, table: Table) -> Table:
    known = table[~table.faulty()] if table.faults is not None else table
    return known[distribution.accepts(known)] if len(known) else known


def check_rows(
    distribution: Distribution, table: Table, *, epsilon: float, delta: float, rng: Rng
) -> Verdict:
    """Judge on rows that the model never saw. All count for coverage; two thirds fit the tests."""
    if not len(table):
        raise SatisfitError(f"{table.source}: there are no rows to check. Give a table with some.")
    for place in np.flatnonzero(~table.complete() & ~table.faulty())[:1]:
        raise SatisfitError(
            f"{table.place(place)}: a cell is empty, and a check needs whole rows. Fill it in."
        )
    test, training = split(table, [min(table.total / 3, 50_000)], rng)
    verdict = Judge(distribution, training, rng).verdict(test, epsilon=epsilon, delta=delta)
    return replace(verdict, rows=table.total, accepted=_accepted(distribution, table).total)
