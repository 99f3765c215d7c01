"""Two-sample tests. An event's frequency in rows, less that in draws, bounds the distance from below."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from satisfit.base.arrays import Bools, Floats, Rng
from satisfit.base.intervals import clopper_pearson
from satisfit.base.lengths import log_choose
from satisfit.data.split import split
from satisfit.data.table import Table
from satisfit.distributions.distribution import Distribution
from satisfit.judging.conjunctions import Conjunction, find_conjunctions
from satisfit.judging.critics import GENERAL, Critic, View, critics
from satisfit.judging.divergence import Divergence, from_moments
from satisfit.judging.features import Features
from satisfit.judging.quantities import screen
from satisfit.judging.realism import LEAST_HELD_OUT, Realism

_CELLS = 8_000_000
_FOLDS, _ENOUGH_TESTED = 3, 4000
_MOST_PAIRED, _LOOKUPS = 400, 3
_LEVELS = np.array([0, 0.02, 0.04, 0.07, 0.1, 0.15, *np.arange(2, 9) / 10, 0.85, 0.9, 0.95, 0.98])
"""A critic's events are that its score is above each of these quantiles of the draws'."""
_PER_COLUMN = 0.98
"""An event that names one more column has to show that much more."""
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

    subject: str
    holds: Callable[[View], Bools]
    inverted: bool = False
    plain: bool = True

    def found(self, rows: float, draws: float, significant: bool, low: float = 0.0) -> Difference:
        shares = (1 - rows, 1 - draws) if self.inverted else (rows, draws)
        return Difference(self.subject, *shares, significant, low, self.plain)


class Examination:
    """What rows that a distribution accepts, and may have been fitted to, say against it.

    Critics are cross-fitted: each fold of the rows is scored by critics fitted to the others. Events that
    are short to state need no folds, only a margin for their length. Having seen the rows can flatter the
    model and spoils any exact bound, so these findings are heuristic; `try_on` gives bounds from other rows.
    """

    def __init__(self, distribution: Distribution, rows: Table, rng: Rng) -> None:
        self._distribution, self._rng, schema = distribution, rng, rows.schema
        most = int(np.clip(_CELLS // (schema.space.n + 14 * len(schema.numeric) + 1), 4000, 12_000))
        rows = split(rows, [most], rng)[0] if len(rows) > most else rows
        self.size = int(np.clip(3 * rows.total, 4000, most))
        sample = distribution.sampler()
        draws = sample(self.size, rng)
        leads = screen(rows, draws)
        self._features = Features.between(rows, draws, [lead.quantity for lead in leads])
        self._fitting, self.fresh = self.view(draws), self.view(sample(self.size, rng))
        self._lookups = [lead.quantity for lead in leads[:_LOOKUPS]]
        self._conjunctions: list[Conjunction] = []
        self._general: list[Critic] = []

        self._events: list[_Event] = []
        self.differences: list[Difference] = []
        folds = [
            self.view(fold) for fold in split(rows, [rows.total / _FOLDS] * (_FOLDS - 1), rng) if len(fold)
        ]
        seen, general = View.concatenate(folds), self._cross_fit(folds)
        self._seen = seen
        for event, difference in filter(None, [self._named(seen), general]):
            self._events.append(event)
            self.differences.append(difference)

        self.divergences: list[Divergence] = []
        if 0 < len(self._features.kept) <= _MOST_PAIRED:
            more = self._features(sample(self.size // 2, rng))
            self.divergences.append(
                from_moments(seen.bits, seen.table.weights, self.fresh.bits, self._fitting.bits, more)
            )
        self.divergences += [
            Divergence(f"the values of {lead.quantity} are spread differently", lead.divergence, 0.0)
            for lead in leads[:1]
        ]

    def view(self, table: Table) -> View:
        return View(table, self._features(table), self._distribution.log_prob(table))

    def _cross_fit(self, folds: list[View]) -> tuple[_Event, Difference] | None:
        """The kind of critic and the quantile that did best over all folds; as an event, the folds' vote."""
        if len(folds) < _FOLDS:
            return None
        panels: list[list[Critic]] = []
        sizes, in_rows, in_draws, cuts = [], [], [], []
        for place, fold in enumerate(folds):
            others = View.concatenate(folds[:place] + folds[place + 1 :])
            found = find_conjunctions(others.bits, others.table.weights, self._fitting.bits, self._rng)
            self._conjunctions += found
            panels.append(
                list(critics(others, self._fitting, self._features, self._lookups, found, self._rng))
            )
            if not panels[-1]:
                return None
            self._general += panels[-1][-GENERAL:] * bool(len(self._features.kept))
            seen, drawn = (_scores(panels[-1], view) for view in (fold, self.fresh))
            cuts.append(np.array([_cuts(scores, _LEVELS) for scores in drawn])[:, :, None])
            in_rows.append((seen[:, None] > cuts[-1]) @ fold.table.weights / fold.table.total)
            in_draws.append((drawn[:, None] > cuts[-1]).mean(axis=2))
            sizes.append(fold.table.total)
            if sum(sizes) >= _ENOUGH_TESTED:
                break
        rows_share, draws_share = (
            np.average(shares, axis=0, weights=sizes) for shares in (in_rows, in_draws)
        )
        pooled = np.average([share * (1 - share) for share in in_draws], axis=0, weights=sizes)
        noise = np.sqrt(pooled * (1 / sum(sizes) + 1 / self.size)) + 1 / sum(sizes)
        margin = rows_share - draws_share - _SIGMAS * noise
        merit = np.where(
            margin > 0, 1 + rows_share - draws_share - noise, rows_share - draws_share - 2 * noise
        )
        kind, level = np.unravel_index(merit.argmax(), merit.shape)

        chosen = [panel[kind] for panel in panels]
        drawn = _scores(chosen, self.fresh)
        weights = 1 / (drawn.std(axis=1) + 1e-9)
        cut = _cuts(weights @ drawn, _LEVELS)[level]
        event = _Event(
            chosen[0].subject, lambda view: weights @ _scores(chosen, view) > cut, plain=chosen[0].plain
        )
        shares = float(rows_share[kind, level]), float(draws_share[kind, level])
        return event, event.found(*shares, bool(margin[kind, level] > 0))

    def _named(self, rows: View) -> tuple[_Event, Difference] | None:
        """The feature or the conjunction that shows the most, after a margin for picking it."""
        width, n = rows.bits.shape[1], rows.table.total
        if not width:
            return None
        each = [(2 * feature + 1,) for feature in range(width)] + [one.literals for one in self._conjunctions]

        def shares(view: View) -> Floats:
            weights = view.table.weights / view.table.total
            joint = [weights @ one(view.bits) for one in self._conjunctions]
            return np.concatenate([np.einsum("i,ij->j", weights, view.bits), joint]).clip(0, 1)

        p, q = shares(rows), shares(self._fitting)
        fitted = [max(self._features.length(literal >> 1) for literal in literals) for literals in each]
        nats = np.array([log_choose(2 * width, len(literals)) for literals in each]) + fitted + 4
        mean, spread = (n * p + self.size * q) / (n + self.size), 1 / n + 1 / self.size
        noise = np.sqrt(mean * (1 - mean) * spread)
        beyond = np.abs(p - q) > np.sqrt(2 * nats) * noise + spread
        wordy = [len(self._features.columns(literal >> 1 for literal in literals)) for literals in each]
        plain = [all(self._features.is_plain(literal >> 1) for literal in literals) for literals in each]
        merit = np.abs(p - q) * _PER_COLUMN ** np.array(wordy) - np.sqrt(nats) * noise
        best = int((beyond + np.where(plain, merit, np.minimum(merit, _OBSCURE * merit))).argmax())
        literals, lacking = each[best], bool(p[best] < q[best])
        if len(literals) == 1 and p[best] > 0.5:
            literals, lacking = (literals[0] ^ 1,), not lacking
        subject = " and ".join(self._features.phrase(literal >> 1, literal & 1) for literal in literals)
        event = _Event(
            subject, lambda view: Conjunction(literals, 0)(view.bits) != lacking, lacking, plain[best]
        )
        seen = float(rows.table.weights @ event.holds(rows)) / n
        return event, event.found(seen, float(event.holds(self.fresh).mean()), bool(beyond[best]))

    def realism(self, training: Table, test: View) -> Realism | None:
        """`test` took no part so far. None if it is too small, or there was nothing to tell rows apart by."""
        if not self._general or test.table.total < LEAST_HELD_OUT:
            return None
        return Realism.measure(self._general, training, self._seen, test, self.fresh)

    def try_on(
        self, seen: View, rejected: float, draws: View, inside: Bools, delta: float
    ) -> list[Difference]:
        """The two events on accepted rows that took no part so far; `rejected` more were not accepted.

        The bounds are on the distance to the source of `draws`, of which the examined distribution accepts
        those `inside`. They hold together except with probability `delta`. Where these rows are too few to
        show a difference, the earlier finding stands, less what that source has mended.
        """
        test, size, found = seen.table, len(inside), []
        for event, earlier in zip(self._events, self.differences, strict=True):
            hits = float(test.weights @ event.holds(seen))
            draw_hits = int(event.holds(draws).sum())
            ceiling = clopper_pearson(draw_hits + size - int(inside.sum()), size, 0.3 * delta)[1]
            low = clopper_pearson(hits + rejected, test.total + rejected, 0.7 * delta)[0] - ceiling
            if clopper_pearson(hits, test.total, 0.7 * delta)[0] > ceiling:
                found.append(event.found(hits / test.total, draw_hits / len(draws.bits), True, low))
            else:
                rows, drawn = (
                    (1 - share if event.inverted else share) for share in (earlier.rows, earlier.draws)
                )
                drawn = float(
                    np.clip(drawn + draw_hits / len(draws.bits) - event.holds(self.fresh).mean(), 0, 1)
                )
                found.append(event.found(rows, drawn, earlier.significant and rows > drawn, low))
        return found


def _scores(panel: Sequence[Critic], view: View) -> Floats:
    return np.array([critic.score(view) for critic in panel], np.float64).clip(-1e9, 1e9)


def _cuts(scores: Floats, levels: Floats) -> Floats:
    """Just above these quantiles. Equal scores round differently in batches of different sizes, so a cut
    that ran through a tie would tell rows from draws.
    """
    cuts = np.quantile(scores, levels, method="lower")
    return cuts + 1e-4 * (np.abs(cuts) + np.median(np.abs(scores - np.median(scores)))) + 1e-6
