"""Train one stage's network: Adam (Kingma and Ba, 2015), with penalties that let only what is clear through.

Adam's step for a weight is about its gradient over that gradient's noise. So to take a fixed amount off each
step, as the lasso does, is a test of significance. The test is also made of each input's weights as a whole
(the group lasso), which drops the idle inputs.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from satisfit import Floats, Ints, Rng, Table
from satisfit_plugins.cascade.forecast import Shown
from satisfit_plugins.cascade.mixture import Mixture, Targets
from satisfit_plugins.cascade.network import Array, Layers, Network, activations
from satisfit_plugins.cascade.stage import BELLS, Stage

_HIDDEN = (48, 32)
"""Wider layers score new rows no higher."""
_RATE, _MOST_BATCH = 0.02, 256
"""Faster or smaller steps save a tenth of the time, and lose a tenth of a nat a row on wide tables."""
_LASSO = 0.4
"""In standard errors of the gradient over all rows. Lower, scores betray the rows; doubled, draws blur."""
_AMPLE_ROWS = 4000
"""Past so many, a network has little room to memorise, and the penalties ease."""
_ROUND, _PATIENCE = 20, 60
"""The steps between looks at the held-out rows, and those without a gain after which the training stops."""
_WORTHWHILE = 0.002
"""The nats per row that a network must gain, or its column is taken to be independent."""
_IDLE = 0.02
"""An input is dropped if its weights are together smaller than this."""
_MOST_INPUTS = {20: 360, 40: 260, 80: 180}
"""After so many steps, only so many inputs are kept. With more, new rows score lower; with half as many, rare
values lose their effects."""
_LEAST_FINISH = (60, 150)
"""A finish takes at least one pass over the rows, within these steps. With fewer, sharp relations blur."""
_RAKED_BATCHES = 80
"""About 20,000 rows, which hold twenty of a value that one row in a thousand has."""
COMPARED = 4
"""The held-out rows are compared with others, and these are so many times as many in all."""


@dataclass(frozen=True)
class Training:
    """Where a stage's training stands. The `network` has the outputs of `_basis`; `result` folds that in."""

    stage: Stage
    network: Network | None = None
    steps: int = 0
    penalty: float = 1.0
    """The factor on its penalties."""
    saturated: bool = False
    """Whether the held-out rows stopped gaining before the steps ran out."""

    def result(self) -> Stage:
        if self.network is None:
            return replace(self.stage, reads={})
        return replace(self.stage, network=Network.of(_folded(self.network, _basis(self.stage))).rounded())


def _basis(stage: Stage) -> Array:
    """From a network's outputs to the mixture's. Ordered bins share broad bumps, which few rows can fit."""
    mixture = stage.mixture
    basis, middles = np.eye(mixture.outputs), (mixture.edges[1:] + mixture.edges[:-1])[:, None] / 2
    counts = [count for count in (3, 9) if stage.ramps and mixture.bins > 2 * count]
    bumps = [np.maximum(0, 1 - np.abs(middles * count - np.arange(count + 1))) for count in counts]
    basis[: mixture.bins] *= 0.3 if bumps else 1
    padded = (np.pad(each, [(0, mixture.outputs - mixture.bins), (0, 0)]) for each in bumps)
    return np.hstack([basis, *padded]).astype(np.float32)


def _folded(network: Network, basis: Array) -> Layers:
    *hidden, (weights, biases) = network.layers
    return [*hidden, (basis @ weights, basis @ biases)]


def _untrained(inputs: int, outputs: int, mixture: Mixture, rng: Rng) -> Network:
    """Its bells lie side by side about their forecast, and have more of the mass the closer that is."""
    network = Network.random([inputs, *_HIDDEN, outputs], rng)
    if bells := len(mixture.errors):
        copies, odds, shifts, widths = np.split(
            network.layers[-1][1][mixture.bins : mixture.outputs, 0], mixture.copies + bells * np.arange(3)
        )
        copies[:], odds[:], widths[:] = -2, -1 - np.log(mixture.errors[0]), -0.3
        shifts[:BELLS], widths[BELLS // 2] = np.linspace(-0.7, 0.7, BELLS), 0.2
    return network


@dataclass(frozen=True)
class _Batch:
    inputs: Array
    targets: Targets
    weights: Array
    """Each row's, over the mean of all rows'."""


class Trainer:
    """One stage's view of the rows, which are in random order."""

    def __init__(self, stage: Stage, table: Table, shown: Mapping[str, Shown], rng: Rng) -> None:
        entries, expected = table.cells(stage.column.name), stage.expect(shown, len(table))
        self._stage, self._shown, self._expected, self._rng = stage, shown, expected, rng
        self._mixture, self._basis = stage.mixture, _basis(stage)
        self._targets = stage.targets(entries, stage.margin.span(entries), expected, np.float32)
        self._weights = (table.weights / table.weights.mean()).astype(np.float32)

    def begin(self, people: Ints, most: int) -> tuple[Training, Floats]:
        """Train for as long as the held-out rows gain, and at most `most` steps.

        Those are the first rows, and `people` says whose each is. Also gives the nats that `COMPARED` times
        as many rows gain.
        """
        stage, held = self._stage, len(people)
        batches, noise = self._batches(held)
        test = self._batch(stage, slice(held))
        start = _untrained(len(test.inputs), self._basis.shape[1], self._mixture, self._rng)
        descent, best, gain = _Descent(start, self._basis, recency=6), Training(stage), _WORTHWHILE
        entropy = float(np.log(test.targets.rarity) @ test.weights) / max(1, held) + 1e-9
        while descent.steps < min(most, 1.3 * best.steps + _PATIENCE):
            if len(test.inputs) > (count := _MOST_INPUTS.get(descent.steps, np.inf)):
                spreads = np.hstack([batch.inputs for batch in batches[:8]]).std(axis=1)
                strongest = np.argsort(-_sizes(descent.average) * spreads, kind="stable")[: int(count)]
                stage, kept = _reading(stage, strongest)
                test, *batches = (replace(batch, inputs=batch.inputs[kept]) for batch in (test, *batches))
                descent.keep_inputs(kept)
            self._run(descent, batches, np.full(_ROUND, _RATE), noise * best.penalty)
            score = _sure_mean(self._gains(descent.average, test) * test.weights, people) if held else np.inf
            if score >= gain:
                # A label that the others nearly determine has little to memorise, and needs sharp borders.
                unexplained = 1 - score / entropy if held and not stage.ramps else 1
                penalty = float(np.clip(2 * unexplained, 0, 1)) ** 2
                best = Training(stage, descent.average.copy(), descent.steps, penalty)
                gain = score + _WORTHWHILE / 4 * penalty
        if (network := best.network) is None:
            return best, np.zeros(COMPARED * held)
        # If it stopped early, it began to overfit or had little to learn. More freedom would only fit noise.
        best = replace(best, saturated=descent.steps < most)
        return _pruned(best, network), self._gains(network, self._batch(best.stage, slice(COMPARED * held)))

    def finish(self, training: Training, penalty: float, share: float) -> Training:
        """Go on with all the rows, ever more gently, for a `share` of the steps that it began with."""
        assert training.network is not None
        batches, noise = self._batches(0)
        penalty = training.penalty * (max(penalty, 1) if training.saturated else penalty)
        descent = _Descent(training.network, self._basis, recency=4)
        steps = max(int(share * training.steps), int(np.clip(len(batches), *_LEAST_FINISH)))
        self._run(descent, batches, np.linspace(_RATE, 0, steps), noise * penalty)
        self._rake(descent.average, batches[:_RAKED_BATCHES])
        return _pruned(training, descent.average)

    def _batch(self, stage: Stage, rows: slice) -> _Batch:
        inputs = stage.inputs(self._shown, self._expected, np.float32, rows)
        return _Batch(inputs, self._targets[rows], self._weights[rows])

    def _batches(self, first: int) -> tuple[list[_Batch], float]:
        """Of the rows from `first` on; and the size of Adam's step that a standard error would give."""
        rows = len(self._weights) - first
        count = max(1, rows // int(np.clip(rows // 16, 32, _MOST_BATCH)))
        ends = (first + np.arange(count + 1) * rows // count).tolist()
        noise = min(1, _AMPLE_ROWS / rows) / max(8, count) ** 0.5
        return [self._batch(self._stage, slice(*pair)) for pair in itertools.pairwise(ends)], noise

    def _gains(self, network: Network, batch: _Batch) -> Floats:
        outputs = activations(_folded(network, self._basis), batch.inputs)[-1]
        return np.log(self._mixture.ratios(outputs, batch.targets))

    def _run(self, descent: "_Descent", batches: list[_Batch], rates: Floats, noise: float) -> None:
        for rate in rates.tolist():
            if not (turn := descent.steps % len(batches)):
                batches[:] = [batches[place] for place in self._rng.permutation(len(batches))]
            descent.step(batches[turn], self._mixture, rate, noise)

    def _rake(self, network: Network, batches: Sequence[_Batch]) -> None:
        """Give each part as much of the draws as it explains of the rows, so a rare one keeps its rate."""
        layers, parts = _folded(network, self._basis), self._mixture.parts
        prior, posterior = [], []
        for batch in batches:
            outputs = activations(layers, batch.inputs)[-1]
            prior.append(self._mixture.chances(outputs))
            self._mixture.ratios(outputs, batch.targets, differentiate=True)
            posterior.append(np.maximum(prior[-1] - outputs[:parts], 0))
        factors = np.ones(parts, np.float32)

        def rows_of_parts(chances: list[Array]) -> Array:
            pairs = zip(chances, batches, strict=True)
            return factors * sum(own @ (batch.weights / (factors @ own)) for own, batch in pairs) + 0.1

        for _ in range(3):
            factors *= rows_of_parts(posterior) / rows_of_parts(prior)
        network.layers[-1][1][:parts, 0] += np.log(factors) / self._basis.diagonal()[:parts]


class _Descent:
    """`average` is a mean of the steps, less noisy than the last; `recency` favours the late ones."""

    def __init__(self, start: Network, basis: Array, recency: int) -> None:
        self._network, self.average, self.steps = start.copy(), start.copy(), 0
        self._basis, self._recency = basis, recency
        self._momentum, self._square = Network.zeros(start.sizes), Network.zeros(start.sizes)
        self._gradient, self._lasso = Network.zeros(start.sizes), Network.zeros(start.sizes)
        for weights, _ in self._lasso.layers:
            weights[:] = _LASSO

    def keep_inputs(self, places: Ints) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Network):
                setattr(self, name, value.with_inputs(places))

    def step(self, batch: _Batch, mixture: Mixture, rate: float, noise: float) -> None:
        self._differentiate(batch, mixture)
        self.steps += 1
        rate *= min(1, self.steps / 8)
        gradient = self._gradient.parameters
        momentum, square = self._momentum.parameters, self._square.parameters
        parameters, average = self._network.parameters, self.average.parameters
        momentum += 0.15 * (gradient - momentum)
        square += max(0.02, 1 / self.steps) * (gradient * gradient - square)
        parameters -= rate * momentum / (np.sqrt(square) + 1e-4)

        first, shrinkage = self._network.layers[0][0], rate * noise * self._lasso.parameters
        first *= np.maximum(0, 1 - rate * noise * _LASSO * len(first) ** 0.5 / (_sizes(self._network) + 1e-9))
        parameters -= np.minimum(np.maximum(parameters, -shrinkage), shrinkage)
        average += self._recency / (self.steps + self._recency - 1) * (parameters - average)

    def _differentiate(self, batch: _Batch, mixture: Mixture) -> None:
        """Backpropagation of the batch's mean loss."""
        layers = _folded(self._network, self._basis)
        *units, slopes = activations(layers, batch.inputs)
        mixture.ratios(slopes, batch.targets, differentiate=True)
        slopes *= batch.weights / len(batch.weights)
        ones = np.ones((len(batch.weights), 1), np.float32)
        for place, (weights, biases) in reversed(list(enumerate(self._gradient.layers))):
            last = place == len(layers) - 1
            for into, factor in (weights, units[place].T), (biases, ones):
                into[:] = self._basis.T @ (slopes @ factor) if last else slopes @ factor
            if place:
                slopes = layers[place][0].T @ slopes
                slopes *= units[place] > 0


def _sure_mean(gains: Floats, people: Ints) -> float:
    """Less two of the standard errors that come of people recurring. A few may well gain by chance."""
    errors = gains.astype(float) - gains.mean()
    excess = np.square(np.bincount(people, errors)).sum() - np.square(errors).sum()
    return float(gains.mean() - 2 * max(excess, 0) ** 0.5 / len(gains))


def _sizes(network: Network) -> Array:
    """Of each input's weights together."""
    weights = network.layers[0][0]
    return np.sqrt(np.einsum("ij,ij->j", weights, weights))


def _reading(stage: Stage, inputs: Ints) -> tuple[Stage, Ints]:
    """The stage with just these of its signals, each column where it first occurs; and its inputs' places."""
    signals = [(name, place) for name, places in stage.reads.items() for place in places]
    first, chosen = int(bool(stage.forecasts)), dict[str, list[int]]()
    for each in inputs[inputs >= first].tolist():
        chosen.setdefault(signals[each - first][0], []).append(each)
    reads = {name: tuple(signals[each - first][1] for each in sorted(own)) for name, own in chosen.items()}
    kept = [*range(first), *(each for own in chosen.values() for each in sorted(own))]
    return replace(stage, reads=reads), np.array(kept, np.int64)


def _pruned(training: Training, network: Network) -> Training:
    """With this network, less its idle inputs, and with the columns that weigh most first."""
    sizes = _sizes(network)
    stage, kept = _reading(training.stage, np.argsort(-sizes, kind="stable")[: (sizes >= _IDLE).sum()])
    return replace(training, stage=stage, network=network.with_inputs(kept))
