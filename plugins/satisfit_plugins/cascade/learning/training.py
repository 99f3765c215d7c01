"""Train one stage's network: Adam (Kingma and Ba, 2015), with penalties that let only what is clear through.

Adam's step for a weight is about its gradient over that gradient's noise. So to take a fixed amount off each
step, as the lasso does, is a test of significance. The test is also made of each input's weights as a whole
(the group lasso), which drops the idle inputs.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from satisfit import Bools, Floats, Rng, Table
from satisfit_plugins.cascade.forecast import Shown
from satisfit_plugins.cascade.mixture import Mixture, Targets
from satisfit_plugins.cascade.network import Array, Network
from satisfit_plugins.cascade.stage import BELLS, Stage

_HIDDEN = (48, 48)
_RATE, _MOST_BATCH = 0.02, 256
_LASSO, _GROUP_LASSO = 0.4, 0.4
"""In standard errors of the gradient over all rows. Halved, scores betray the rows; doubled, draws blur."""
_AMPLE_ROWS = 4000
"""Past so many, a network has little room to memorise, and the penalties ease."""
_ROUND, _PATIENCE = 20, 60
"""The steps between looks at the held-out rows, and those without a gain after which the training stops."""
_WORTHWHILE = 0.002
"""The nats per row that a network must gain, or its column is taken to be independent."""
_IDLE = 0.02
"""An input is dropped if its weights are together smaller than this."""
_RAKED_ROWS = 20_000
COMPARED = 4
"""The held-out rows are compared with others, and these are so many times as many in all."""


@dataclass(frozen=True)
class Lesson:
    """Where a stage's training stands. The `network` has the outputs of `_basis`; `taught` folds that in."""

    stage: Stage
    network: Network | None = None
    steps: int = 0
    strictness: float = 1.0
    """The factor on its penalties."""
    saturated: bool = False
    """Whether the held-out rows stopped gaining before the steps ran out."""

    def taught(self) -> Stage:
        if self.network is None:
            return replace(self.stage, reads={})
        *hidden, (weights, biases) = self.network.layers
        basis = _basis(self.stage)
        return replace(self.stage, network=Network.of([*hidden, (basis @ weights, basis @ biases)]).rounded())


def _basis(stage: Stage) -> Array:
    """From a network's outputs to the mixture's. Ordered bins share broad bumps, which few rows can fit."""
    mixture = stage.mixture
    basis, middles = np.eye(mixture.outputs), (mixture.edges[1:] + mixture.edges[:-1])[:, None] / 2
    counts = [count for count in (3, 9) if stage.ramps and mixture.bins > 2 * count]
    bumps = [np.maximum(0, 1 - np.abs(middles * count - np.arange(count + 1))) for count in counts]
    basis[: mixture.bins] *= 0.3 if bumps else 1
    padded = (np.pad(each, [(0, mixture.outputs - mixture.bins), (0, 0)]) for each in bumps)
    return np.hstack([basis, *padded]).astype(np.float32)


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
    shares: Array
    """Each row's weight, over the mean weight and the batch's size."""


class Trainer:
    """One stage's view of the rows, which are in random order."""

    def __init__(self, stage: Stage, table: Table, shown: Mapping[str, Shown], rng: Rng) -> None:
        entries, expected = table.cells(stage.column.name), stage.expect(shown, len(table))
        self._stage, self._rng, self._basis = stage, rng, _basis(stage)
        self._inputs = stage.inputs(shown, expected, np.float32)
        self._targets = stage.targets(entries, stage.margin.span(entries), expected, np.float32)
        self._weights = (table.weights / table.weights.mean()).astype(np.float32)

    def begin(self, held: int, most: int) -> tuple[Lesson, Floats]:
        """Train on all but the first `held` rows for as long as those gain, and at most `most` steps.

        Also gives the nats that each of the first `COMPARED * held` rows gains.
        """
        start = _untrained(len(self._inputs), self._basis.shape[1], self._stage.mixture, self._rng)
        (batches, noise), test = self._batches(held), self._batch(slice(held))
        descent, best, gain = _Descent(start, recency=6), Lesson(self._stage), _WORTHWHILE
        entropy, unexplained = float(np.log(test.targets.rarity) @ test.shares) + 1e-9, 1.0
        while descent.steps < min(most, 1.3 * best.steps + _PATIENCE):
            self._run(descent, batches, np.full(_ROUND, _RATE), noise * unexplained)
            score = float(self._gains(descent.average, test) @ test.shares) if held else np.inf
            if score >= gain:
                # A label that the others nearly determine has little to memorise, and needs sharp borders.
                unexplained = (
                    float(np.clip(2 * (1 - score / entropy), 0, 1)) ** 2
                    if held and not self._stage.ramps
                    else 1.0
                )
                best = Lesson(self._stage, descent.average.copy(), descent.steps, unexplained)
                gain = score + _WORTHWHILE / 4 * unexplained
        if descent.steps < most:
            # It began to overfit, or had little to learn. Either way, more freedom would only fit noise.
            best = replace(best, saturated=True)
        compared = self._batch(slice(COMPARED * held))
        return _pruned(best), self._gains(best.network, compared) if best.network else np.zeros(
            COMPARED * held
        )

    def finish(self, lesson: Lesson, caution: float) -> Lesson:
        """Go on with all the rows, ever more gently, with the penalties `caution` times as high."""
        assert lesson.network is not None
        batches, noise = self._batches(0)
        caution = max(caution, 1) if lesson.saturated else caution
        descent = _Descent(lesson.network, recency=4)
        steps = max(lesson.steps * 3 // 5, min(200, 2 * len(batches)))
        self._run(descent, batches, np.linspace(_RATE, 0, steps), noise * caution * lesson.strictness)
        self._rake(descent.average)
        return _pruned(replace(lesson, network=descent.average))

    def _batch(self, rows: slice) -> _Batch:
        weights = self._weights[rows]
        return _Batch(self._inputs[:, rows], self._targets[rows], weights / max(1, len(weights)))

    def _batches(self, first: int) -> tuple[list[_Batch], float]:
        """Of the rows from `first` on; and the size of Adam's step that a standard error would give."""
        rows = len(self._weights) - first
        count = max(1, rows // int(np.clip(rows // 16, 32, _MOST_BATCH)))
        ends = (first + np.arange(count + 1) * rows // count).tolist()
        noise = min(1, _AMPLE_ROWS / rows) / max(8, count) ** 0.5
        return [self._batch(slice(*pair)) for pair in itertools.pairwise(ends)], noise

    def _gains(self, network: Network, batch: _Batch) -> Floats:
        return np.log(self._stage.mixture.lifts(self._basis @ network(batch.inputs), batch.targets))

    def _run(self, descent: "_Descent", batches: list[_Batch], rates: Floats, noise: float) -> None:
        for rate in rates.tolist():
            if not (turn := descent.steps % len(batches)):
                batches[:] = [batches[place] for place in self._rng.permutation(len(batches))]
            activations = descent.network.activations(batches[turn].inputs)
            outputs = self._basis @ activations[-1]
            slopes = np.empty_like(outputs)
            self._stage.mixture.lifts(outputs, batches[turn].targets, slopes)
            slopes *= batches[turn].shares
            descent.step(activations, self._basis.T @ slopes, rate, noise)

    def _rake(self, network: Network) -> None:
        """Give each part as much of the draws as it explains of the rows, so a rare one keeps its rate."""
        mixture, batch = self._stage.mixture, self._batch(slice(_RAKED_ROWS))
        outputs, weights = self._basis @ network(batch.inputs), self._weights[:_RAKED_ROWS]
        slopes, scales = np.empty_like(outputs), self._basis.diagonal()[: mixture.parts, None]
        for _ in range(3):
            mixture.lifts(outputs, batch.targets, slopes)
            drawn = mixture.chances(outputs) @ weights
            seen = np.maximum(drawn - slopes[: mixture.parts] @ weights, 0)
            change = np.log((seen + 0.1) / (drawn + 0.1))[:, None]
            outputs[: mixture.parts] += change
            network.layers[-1][1][: mixture.parts] += change / scales


class _Descent:
    """`average` is a mean of the steps, less noisy than the last; `recency` favours the late ones."""

    def __init__(self, start: Network, recency: int) -> None:
        self.network, self.average, self.steps = start.copy(), start.copy(), 0
        self._recency, self._gradient, self._lasso = recency, start.copy(), start.copy()
        self._momentum, self._square = np.zeros_like(start.parameters), np.zeros_like(start.parameters)
        for weights, biases in self._lasso.layers:
            weights[:], biases[:] = _LASSO, 0

    def step(self, activations: list[Array], slopes: Array, rate: float, noise: float) -> None:
        self.network.backpropagate(activations, slopes, self._gradient)
        self.steps += 1
        rate *= min(1, self.steps / 8)
        gradient, parameters = self._gradient.parameters, self.network.parameters
        self._momentum += 0.15 * (gradient - self._momentum)
        self._square += max(0.02, 1 / self.steps) * (gradient * gradient - self._square)
        parameters -= rate * self._momentum / (np.sqrt(self._square) + 1e-4)

        first, tolls = self.network.layers[0][0], rate * noise * self._lasso.parameters
        sizes = np.sqrt(np.einsum("ij,ij->j", first, first)) + 1e-9
        first *= np.maximum(0, 1 - rate * noise * _GROUP_LASSO * len(first) ** 0.5 / sizes)
        parameters -= np.minimum(np.maximum(parameters, -tolls), tolls)
        self.average.parameters[:] += (
            self._recency / (self.steps + self._recency - 1) * (parameters - self.average.parameters)
        )


def _pruned(lesson: Lesson) -> Lesson:
    """Without its idle inputs, and with the columns that weigh most first."""
    if lesson.network is None:
        return lesson
    stage, ((weights, biases), *later) = lesson.stage, lesson.network.layers
    sizes, first = np.linalg.norm(weights, axis=0), int(bool(stage.forecasts))
    busy: Bools = sizes >= _IDLE
    starts = first + np.cumsum([0, *map(len, stage.reads.values())])
    inputs = {name: np.arange(*starts[at : at + 2]) for at, name in enumerate(stage.reads)}
    names = sorted(
        (name for name in inputs if busy[inputs[name]].any()),
        key=lambda name: -np.linalg.norm(sizes[inputs[name]]),
    )
    reads = {name: tuple(np.array(stage.reads[name])[busy[inputs[name]]].tolist()) for name in names}
    kept = np.concatenate([np.arange(first), *(inputs[name][busy[inputs[name]]] for name in names)])
    network = Network.of([(weights[:, kept], biases), *later])
    return replace(lesson, stage=replace(stage, reads=reads), network=network)
