"""Fit a cascade: arrange the columns, train each one's network against held-out rows, then on all rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from satisfit import Column, DirectTask, Floats, Ints, Rng, Schema, Table, TooHardError, parallel_map
from satisfit.base.jobs import in_helper
from satisfit.rules.parts import Progress, silent
from satisfit_plugins.cascade.distribution import Cascade
from satisfit_plugins.cascade.learning.layout import fit_margin
from satisfit_plugins.cascade.learning.structure import arrange, show
from satisfit_plugins.cascade.learning.training import COMPARED, Trainer, Training
from satisfit_plugins.cascade.stage import Stage

T = TypeVar("T")
R = TypeVar("R")
_MOST_COLUMNS, _MOST_ROWS, _MOST_CELLS, _QUICK_ROWS = 200, 100_000, 2_500_000, 2000
_LEAST_HELD, _MOST_HELD = 80, 2000
"""Fewer held-out rows would stop the training at random, and the penalties do better alone."""
_STEPS = (300, 1200)
"""The least and the most that a column is allowed. Between them, narrow and long tables get more."""
_FEW_STEPS = 100
_ADVANTAGE = 0.13
"""How much higher its own rows may score than new ones, in standard deviations, before the penalties rise.

Scores then tell the two apart with an AUC of about 0.54.
"""
_MOST_PENALTY = 2.5
"""Higher penalties would begin to cost relations that many rows share."""
_FINISH, _REFIT = 0.3, 0.5
"""The steps that a column takes on all of a fit's rows, and in a refit, for each that it first took."""


@dataclass(frozen=True)
class Checkpoint:
    """What a refit goes on from."""

    trainings: Sequence[Training]
    penalty: float
    """A factor on the penalties of every column."""


def learn_cascade(task: DirectTask) -> Iterator[Cascade]:
    """Declines a table that has no ordered column, or over 200 columns. It sees at most 100,000 rows."""
    schema = task.table.schema
    if not schema.numeric and not any(
        len(column.values or ()) > 2 or column.given for column in schema.discrete
    ):
        raise TooHardError("it is for tables with numbers or dates. Use --class histogram.")
    if len(schema.modelled) > _MOST_COLUMNS:
        raise TooHardError(f"it is for tables of up to {_MOST_COLUMNS} columns. Use --class histogram.")
    rows = _QUICK_ROWS if task.quick else min(_MOST_ROWS, _MOST_CELLS // len(schema.modelled))
    yield fit(
        task.table[:rows],
        task.rng,
        quick=task.quick,
        whole=task.whole and task.whole[:rows],
        start=task.start.checkpoint if isinstance(task.start, Cascade) else None,
        progress=task.progress,
    )


def fit(
    table: Table,
    rng: Rng,
    *,
    quick: bool = False,
    whole: Table | None = None,
    start: Checkpoint | None = None,
    progress: Progress = silent,
) -> Cascade:
    """`whole` has the same rows, with the columns that constraints compute."""
    # Weights that are mostly below 1 are shares, not copies: each row was still seen.
    table = replace(table, weights=table.weights / min(1.0, float(np.median(table.weights))))
    resumed = start and _resumed(start, table)
    checkpoint = resumed or _begun(table, whole, rng, quick, progress)
    table = table[rng.permutation(len(table))]
    shown = show([training.stage for training in checkpoint.trainings], table)

    def finish(training: Training, rng: Rng) -> Training:
        if training.network is None:
            return training
        trainer = Trainer(training.stage, table, shown, rng)
        return trainer.finish(training, checkpoint.penalty, _REFIT if resumed else _FINISH)

    done = _each(finish, checkpoint.trainings, rng, progress, "settling")
    return Cascade(table.schema, tuple(each.result() for each in done), replace(checkpoint, trainings=done))


def _each(
    work: Callable[[T, Rng], R], columns: Sequence[T], rng: Rng, progress: Progress, doing: str
) -> list[R]:
    """On all cores. Later columns take longer, so they start first."""
    seeds = rng.integers(2**63, size=len(columns))

    def job(turn: int) -> R:
        if not in_helper():
            progress(f"{doing} column {turn} of {len(columns)}")
        return work(columns[-turn], np.random.default_rng(seeds[-turn]))

    return parallel_map(job, range(1, len(columns) + 1))[::-1]


def _begun(table: Table, whole: Table | None, rng: Rng, quick: bool, progress: Progress) -> Checkpoint:
    progress("ordering the columns")
    stages = arrange(table, whole, rng)
    table, people = _with_held_out_first(table, rng)
    shown, held = show(stages, table), len(people)
    most = int(np.clip(0.8 * len(table) / len(stages), *_STEPS)) if held and not quick else _FEW_STEPS

    def begin(stage: Stage, rng: Rng) -> tuple[Training, Floats]:
        if not stage.reads or stage.mixture.outputs < 2:
            return Training(stage), np.zeros(COMPARED * held)
        return Trainer(stage, table, shown, rng).begin(people, most)

    trainings, gains = zip(*_each(begin, stages, rng, progress, "learning"), strict=True)
    if not held:
        return Checkpoint(trainings, 1.0)
    alone = [stage.margin.span(table.cells(stage.column.name)[: COMPARED * held])[1] for stage in stages]
    return Checkpoint(trainings, _penalty(np.sum(gains, axis=0), np.log(alone).sum(axis=0), held))


def _penalty(gains: Floats, alone: Floats, held: int) -> float:
    """The factor on the penalties that keeps scores from showing which rows were learned from.

    `alone` scores some rows by independent columns, `gains` is what the networks add, and the first `held`
    rows took no part in those. An advantage falls about as the penalties to the power of -1.5.
    """
    low, high = np.quantile(gains + alone, [0.16, 0.84])
    gains = gains.clip(*np.quantile(gains, [0.02, 0.98]))
    advantage = gains[held:].mean() - gains[:held].mean() - gains.std() / np.sqrt(held) / 2
    allowed = _ADVANTAGE * (high - low) / 2 + 1e-9
    return float(np.clip((max(advantage, 0) / allowed) ** (2 / 3), 1 / _MOST_PENALTY, _MOST_PENALTY))


def _with_held_out_first(table: Table, rng: Rng) -> tuple[Table, Ints]:
    """The rows in random order, and for each of those to hold out, the person whose it is.

    The rows that share a private number are held out together. To recall a person then gains nothing, so the
    training stops before it does.
    """
    held = min(len(table) // 6, _MOST_HELD)
    private = [table.cells(column.name) for column in table.schema.numeric if column.private]
    groups = (np.unique(numbers, return_inverse=True)[1] for numbers in private)
    people = max(groups, key=np.max, default=np.arange(len(table)))
    order = np.lexsort((rng.random(len(table)), rng.permutation(people.max() + 1)[people]))
    order[held:] = rng.permutation(order[held:])
    return table[order], people[order[: held * (held >= _LEAST_HELD)]]


def _resumed(checkpoint: Checkpoint, table: Table) -> Checkpoint | None:
    """With the margins of these rows; None if its bins do not fit them."""

    def refitted(training: Training) -> Training:
        margin = fit_margin(training.stage.column, table, getattr(training.stage.margin, "codes", None))
        return replace(training, stage=replace(training.stage, margin=margin))

    trainings = parallel_map(refitted, checkpoint.trainings)
    sound = all((np.diff(training.stage.mixture.edges) > 0).all() for training in trainings)
    return replace(checkpoint, trainings=trainings) if sound else None


def random_cascade(n: int, *, rng: Rng) -> Cascade:
    """A cascade fitted to a random chain. Every third column is real, and the others are bits."""
    chain = np.cumsum(rng.normal(size=(2000, n)) * rng.uniform(0.2, 2, n), axis=1)
    real = np.arange(n) % 3 == 0
    columns = [Column(f"x{at + 1}", "real", ()) if real[at] else Column(f"x{at + 1}") for at in range(n)]
    table = Table.of(Schema(tuple(columns)), (chain[:, ~real] > 0).astype(np.int16), chain[:, real])
    return fit(table, rng, quick=True)
