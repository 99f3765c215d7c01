"""Two-sample tests. An event's frequency in rows, less that in draws, bounds the distance from below."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satisfit.base.arrays import Bools, Floats, Rng
from satisfit.base.intervals import clopper_pearson
from satisfit.base.jobs import parallel_map
from satisfit.base.lengths import log_choose
from satisfit.data.split import split
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution
from satisfit.judging.conjunctions import Conjunction
from satisfit.judging.critics import Critic, Fitter, View, general_critics, special_critics
from satisfit.judging.divergence import Divergence, from_moments
from satisfit.judging.features import Features
from satisfit.judging.quantities import PER_COLUMN, screen
from satisfit.judging.realism import LEAST_HELD_OUT, Realism

ENOUGH_ROWS, _MOST_ROWS = 4000, 12_000
"""Of a sample. On the first, any share has a standard error under 0.008."""
_CELLS = 8_000_000
"""Between those two, a sample has about so many features in all."""
_FOLDS = 3
_MOST_PAIRED = 400
"""The features among which all second moments are compared, in time that is quadratic in them."""
_HISTOGRAMS = 3
"""The quantities that get a critic each."""
_LEVELS = np.array([0, 0.02, 0.04, 0.07, 0.1, 0.15, *np.arange(2, 9) / 10, 0.85, 0.9, 0.95, 0.98])
"""A critic's events are that its score is above each of these quantiles of the draws'."""
_OBSCURE = 0.5
"""An event that no person would think of has to show twice as much as a plain one to be named."""
_SIGMAS = 3.4
"""Beyond chance, for the best of all those events."""


@dataclass(frozen=True)
class Difference:
    """An event's share of the rows that the model accepts, and of the model's draws."""

    subject: str
    rows: float
    draws: float
    significant: bool
    """Whether the two shares differ by more than chance."""
    low: float = 0.0
    """A lower confidence bound on the distance. Only held-out rows give one."""
    plain: bool = True
    """Whether a person could act on its subject."""

    @property
    def gap(self) -> float:
        return abs(self.rows - self.draws)


@dataclass(frozen=True)
class _Event:
    """Meant to be commoner in rows than in draws. If `inverted`, its subject names its complement."""

    holds: Callable[[View], Bools]
    difference: Difference
    """In the event itself, between the examined rows and draws."""
    in_fresh: float
    """Its share of the fresh draws."""
    inverted: bool = False

    def as_named(self, found: Difference) -> Difference:
        return replace(found, rows=1 - found.rows, draws=1 - found.draws) if self.inverted else found


@dataclass(frozen=True)
class _Trial:
    """A critic, with its scores of a fold that it was not fitted to and of the fresh draws."""

    critic: Critic
    on_rows: Floats
    on_draws: Floats


@dataclass(frozen=True)
class _Vote:
    """The sum of some critics' scores, each over its standard deviation on the fresh draws."""

    trials: Sequence[_Trial]

    def __call__(self, view: View) -> Floats:
        return self._sum(parallel_map(lambda trial: _scores(trial.critic, view), self.trials))

    def on_draws(self) -> Floats:
        return self._sum([trial.on_draws for trial in self.trials])

    def _sum(self, scores: Sequence[Floats]) -> Floats:
        return np.array([1 / (trial.on_draws.std() + 1e-9) for trial in self.trials]) @ np.array(scores)


class Examination:
    """What rows that a distribution accepts, and may have been fitted to, say against it.

    Critics are cross-fitted: each fold of the rows is scored by critics fitted to the others. Events that
    are short to state need no folds, only a margin for their length. Having seen the rows can flatter the
    model and spoils any exact bound, so these findings are heuristic; `try_on` gives bounds from other rows.
    """

    def __init__(self, distribution: Distribution, rows: Table, rng: Rng) -> None:
        self._distribution, schema = distribution, rows.schema
        most = int(
            np.clip(_CELLS // (schema.space.n + 14 * len(schema.numeric) + 1), ENOUGH_ROWS, _MOST_ROWS)
        )
        rows = at_most(rows, most, rng)
        self.size = int(np.clip(3 * rows.total, ENOUGH_ROWS, most))
        sample = distribution.sampler()
        draws = sample(self.size, rng)
        leads = screen(rows, draws)
        quantities = [lead.quantity for lead in leads]
        self._features = Features.between(rows, draws, quantities)
        self._fitting, self.fresh = self.view(draws), self.view(sample(self.size, rng))
        folds = split(rows, [rows.total / _FOLDS] * (_FOLDS - 1), rng)
        self._seen = self.view(Table.concatenate(folds))

        special = special_critics(self._fitting, self.fresh, self._features, quantities[:_HISTOGRAMS])
        fitters = special + general_critics(self._fitting, self._features)
        tested, trials = self._cross_fit(fitters, folds, rng) if all(folds) else ([], [])
        # One that found nothing scores every draw 0, and has no deviation to divide by.
        self._general = [one for kind in trials[len(special) :] for one in kind if one.on_draws.any()]
        conjunctions = [one for trial in self._general for one in trial.critic.conjunctions]
        self._events = [self._named(conjunctions)] if len(self._features.kept) else []
        self._events += [self._best_critic(tested, trials)] if trials else []
        self.differences = [event.as_named(event.difference) for event in self._events]

        self.divergences: list[Divergence] = []
        if 0 < len(self._features.kept) <= _MOST_PAIRED:
            more = self.view(sample(self.size // 2, rng))
            self.divergences.append(from_moments(self._seen, self.fresh, self._fitting, more))
        self.divergences += [
            Divergence(f"the values of {lead.quantity} are spread differently", lead.divergence, 0.0)
            for lead in leads[:1]
        ]

    def view(self, table: Table) -> View:
        return View(table, self._features(table), self._distribution)

    def _cross_fit(
        self, fitters: Sequence[Fitter], folds: Sequence[Table], rng: Rng
    ) -> tuple[Sequence[Table], list[list[_Trial]]]:
        """The folds that were tested, which are no more than needed; and each kind's trial on each."""
        fold_of = np.repeat(np.arange(_FOLDS), list(map(len, folds)))
        count = min(_FOLDS, 1 + int(np.cumsum([fold.total for fold in folds]).searchsorted(ENOUGH_ROWS)))
        views = [(self._seen[fold_of != place], self._seen[fold_of == place]) for place in range(count)]

        def trial(job: tuple[Fitter, View, View, int]) -> _Trial:
            fit, others, fold, seed = job
            critic = fit(others, np.random.default_rng(seed))
            return _Trial(critic, _scores(critic, fold), _scores(critic, self.fresh))

        jobs = [(fit, *pair, int(rng.integers(2**63))) for fit in fitters for pair in views]
        # The later kinds take longer, so they start first.
        done = parallel_map(trial, jobs[::-1])[::-1]
        return folds[:count], [done[first : first + count] for first in range(0, len(done), count)]

    def _best_critic(self, folds: Sequence[Table], trials: list[list[_Trial]]) -> _Event:
        """The kind of critic and the quantile that did best over all folds; as an event, the folds' vote."""

        def shares(trial: _Trial, fold: Table) -> tuple[Floats, Floats]:
            cuts = _cuts(trial.on_draws)[:, None]
            return (trial.on_rows > cuts) @ fold.weights / fold.total, (trial.on_draws > cuts).mean(axis=1)

        # Each has an axis for the quantiles, the folds and the kinds.
        in_rows, in_draws = np.transpose([list(map(shares, kind, folds)) for kind in trials], (2, 3, 1, 0))
        sizes = [fold.total for fold in folds]
        rows, draws, pooled = (
            np.average(each, axis=1, weights=sizes).T
            for each in (in_rows, in_draws, in_draws * (1 - in_draws))
        )
        noise = np.sqrt(pooled * (1 / sum(sizes) + 1 / self.size)) + 1 / sum(sizes)
        beyond = rows - draws > _SIGMAS * noise
        merit = rows - draws + np.where(beyond, 1 - noise, -2 * noise)
        kind, level = best = np.unravel_index(merit.argmax(), merit.shape)

        vote, critic = _Vote(trials[kind]), trials[kind][0].critic
        cut = _cuts(drawn := vote.on_draws())[level]
        shown = float(rows[best]), float(draws[best]), bool(beyond[best])
        difference = Difference(critic.subject, *shown, plain=critic.plain)
        return _Event(lambda view: vote(view) > cut, difference, float((drawn > cut).mean()))

    def _named(self, conjunctions: Sequence[Conjunction]) -> _Event:
        """The feature or the conjunction that shows the most, after a margin for picking it."""
        rows, width, n = self._seen, len(self._features.kept), self._seen.table.total
        each = [(2 * feature + 1,) for feature in range(width)] + [one.literals for one in conjunctions]

        def shares(view: View) -> Floats:
            joint = [view.table.weights @ one(view.bits) / view.table.total for one in conjunctions]
            return np.concatenate([view.means, joint]).clip(0, 1)

        p, q = shares(rows), shares(self._fitting)
        asked = [[self._features.quantity(literal >> 1) for literal in literals] for literals in each]
        fitted = [max(quantity.length for quantity in own) for own in asked]
        nats = np.array([log_choose(2 * width, len(literals)) for literals in each]) + fitted + 4
        mean, spread = (n * p + self.size * q) / (n + self.size), 1 / n + 1 / self.size
        noise = np.sqrt(mean * (1 - mean) * spread)
        beyond = np.abs(p - q) > np.sqrt(2 * nats) * noise + spread
        wordy = [len({name for quantity in own for name in quantity.columns}) for own in asked]
        plain = [all(quantity.plain for quantity in own) for own in asked]
        merit = np.abs(p - q) * PER_COLUMN ** np.array(wordy) - np.sqrt(nats) * noise
        best = int((beyond + np.where(plain, merit, np.minimum(merit, _OBSCURE * merit))).argmax())
        literals, lacking = each[best], bool(p[best] < q[best])
        if len(literals) == 1 and p[best] > 0.5:
            literals, lacking = (literals[0] ^ 1,), not lacking
        subject = " and ".join(self._features.phrase(literal >> 1, literal & 1) for literal in literals)

        def holds(view: View) -> Bools:
            return Conjunction(literals, 0)(view.bits) != lacking

        seen, drawn = float(rows.table.weights @ holds(rows)) / n, float(holds(self.fresh).mean())
        difference = Difference(subject, seen, drawn, bool(beyond[best]), plain=plain[best])
        return _Event(holds, difference, drawn, lacking)

    def realism(self, training: Table, test: View) -> Realism | None:
        """`test` took no part so far. None if it is too small, or there was nothing to tell rows apart by."""
        if not self._general or test.table.total < LEAST_HELD_OUT:
            return None
        vote = _Vote(self._general)
        return Realism.measure(vote(test), vote.on_draws(), training, self._seen, test, self.fresh)

    def try_on(
        self, seen: View, rejected: float, draws: View, inside: Bools, delta: float
    ) -> list[Difference]:
        """The two events on accepted rows that took no part so far; `rejected` more were not accepted.

        The bounds are on the distance to the source of `draws`, of which the examined distribution accepts
        those `inside`. They hold together except with probability `delta`. Where these rows are too few to
        show a difference, the earlier finding stands, less what that source has put right.
        """
        test, size, found = seen.table, len(inside), []
        for event in self._events:
            earlier, hits = event.difference, float(test.weights @ event.holds(seen))
            draw_hits = int(event.holds(draws).sum())
            ceiling = clopper_pearson(draw_hits + size - int(inside.sum()), size, 0.3 * delta)[1]
            low = clopper_pearson(hits + rejected, test.total + rejected, 0.7 * delta)[0] - ceiling
            rows, drawn = hits / test.total, draw_hits / len(draws.bits)
            if not (significant := clopper_pearson(hits, test.total, 0.7 * delta)[0] > ceiling):
                rows, drawn = earlier.rows, float(np.clip(earlier.draws + drawn - event.in_fresh, 0, 1))
                significant = earlier.significant and rows > drawn
            found.append(
                event.as_named(replace(earlier, rows=rows, draws=drawn, significant=significant, low=low))
            )
        return found


def at_most(rows: Table, most: int, rng: Rng) -> Table:
    """A random part, if there are more."""
    return split(rows, [most], rng)[0] if len(rows) > most else rows


def _scores(critic: Critic, view: View) -> Floats:
    return critic.score(view).astype(float).clip(-1e9, 1e9)


def _cuts(scores: Floats) -> Floats:
    """Just above the `_LEVELS`. Equal scores round differently in batches of different sizes, so a cut
    that ran through a tie would tell rows from draws.
    """
    cuts = np.quantile(scores, _LEVELS, method="lower")
    return cuts + 1e-4 * (np.abs(cuts) + np.median(np.abs(scores - np.median(scores)))) + 1e-6
