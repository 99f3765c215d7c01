"""Fit a cascade: arrange the columns, train each one's network against held-out rows, then on all rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from satisfit import Column, DirectTask, Floats, Rng, Schema, Table, TooHardError, parallel_map
from satisfit.rules.parts import Progress, silent
from satisfit_plugins.cascade.distribution import Cascade
from satisfit_plugins.cascade.learning.layout import fit_margin
from satisfit_plugins.cascade.learning.structure import arrange, show
from satisfit_plugins.cascade.learning.training import COMPARED, Lesson, Trainer

T = TypeVar("T")
_MOST_COLUMNS, _MOST_ROWS, _MOST_CELLS, _QUICK_ROWS = 200, 100_000, 2_500_000, 2000
_LEAST_HELD, _MOST_HELD = 80, 2000
"""Fewer held-out rows would stop the training at random, and the penalties do better alone."""
_STEPS = (300, 1200)
"""The least and the most that a column is allowed. Between them, narrow and long tables get more."""
_FEW_STEPS = 100
_ADVANTAGE = 0.13
"""How much higher its own rows may score than new ones, in standard deviations, before it grows cautious.

Scores then tell the two apart with an AUC of about 0.54.
"""
_MOST_CAUTION = 2.5
"""Higher penalties would begin to cost relations that many rows share."""
_PER_REPORT = 12
"""The columns between two reports of progress."""


@dataclass(frozen=True)
class Course:
    """What a refit goes on from."""

    lessons: Sequence[Lesson]
    caution: float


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
        start=task.start.lessons if isinstance(task.start, Cascade) else None,
        progress=task.progress,
    )


def fit(
    table: Table,
    rng: Rng,
    *,
    quick: bool = False,
    whole: Table | None = None,
    start: Course | None = None,
    progress: Progress = silent,
) -> Cascade:
    """`whole` has the same rows, with the columns that constraints compute."""
    # Weights that are mostly below 1 are shares, not copies: each row was still seen.
    table = replace(table, weights=table.weights / min(1.0, float(np.median(table.weights))))
    course = (start and _resumed(start, table)) or _begun(table, whole, rng, quick, progress)
    table = table[rng.permutation(len(table))]
    shown = show([lesson.stage for lesson in course.lessons], table)

    def finish(lesson: Lesson, rng: Rng) -> Lesson:
        return (
            Trainer(lesson.stage, table, shown, rng).finish(lesson, course.caution)
            if lesson.network
            else lesson
        )

    lessons = _each(finish, course.lessons, rng, lambda done: progress(f"settling the columns, {done}"))
    return Cascade(
        table.schema, tuple(lesson.taught() for lesson in lessons), Course(lessons, course.caution)
    )


def _each(work: Callable[[Lesson, Rng], T], lessons: Sequence[Lesson], rng: Rng, report: Progress) -> list[T]:
    """On all cores. Later columns take longer, so they start first."""
    jobs, results = list(zip(lessons, rng.integers(2**63, size=len(lessons)), strict=True))[::-1], []
    for first in range(0, len(jobs), _PER_REPORT):
        report(f"{first} of {len(jobs)} done")
        results += parallel_map(
            lambda job: work(job[0], np.random.default_rng(job[1])), jobs[first : first + _PER_REPORT]
        )
    return results[::-1]


def _begun(table: Table, whole: Table | None, rng: Rng, quick: bool, progress: Progress) -> Course:
    progress("ordering the columns")
    stages = arrange(table, whole, rng)
    table, held = _with_held_out_first(table, rng)
    shown = show(stages, table)
    most = (
        int(np.clip(0.8 * len(table) / len(stages), _STEPS[0], _STEPS[1]))
        if held and not quick
        else _FEW_STEPS
    )

    def begin(lesson: Lesson, rng: Rng) -> tuple[Lesson, Floats]:
        if not lesson.stage.reads or lesson.stage.mixture.outputs < 2:
            return lesson, np.zeros(COMPARED * held)
        return Trainer(lesson.stage, table, shown, rng).begin(held, most)

    lessons, gains = zip(
        *_each(begin, list(map(Lesson, stages)), rng, lambda done: progress(f"learning the columns, {done}")),
        strict=True,
    )
    if not held:
        return Course(lessons, 1.0)
    alone = [stage.margin.span(table.cells(stage.column.name)[: COMPARED * held])[1] for stage in stages]
    return Course(lessons, _caution(np.sum(gains, axis=0), np.log(alone).sum(axis=0), held))


def _caution(gains: Floats, alone: Floats, held: int) -> float:
    """The factor on the penalties that keeps scores from showing which rows were learned from.

    `alone` scores some rows by independent columns, `gains` is what the networks add, and the first `held`
    rows took no part in those. An advantage falls about as the penalties to the power of -1.5.
    """
    low, high = np.quantile(gains + alone, [0.16, 0.84])
    gains = gains.clip(*np.quantile(gains, [0.02, 0.98]))
    advantage = gains[held:].mean() - gains[:held].mean() - gains.std() / np.sqrt(held) / 2
    allowed = _ADVANTAGE * (high - low) / 2 + 1e-9
    return float(np.clip((max(advantage, 0) / allowed) ** (2 / 3), 1 / _MOST_CAUTION, _MOST_CAUTION))


def _with_held_out_first(table: Table, rng: Rng) -> tuple[Table, int]:
    """The rows in random order, and how many to hold out.

    The rows that share a private number are held out together. To recall a person then gains nothing, so the
    training stops before it does.
    """
    held = min(len(table) // 6, _MOST_HELD)
    private = [table.cells(column.name) for column in table.schema.numeric if column.private]
    groups = (np.unique(numbers, return_inverse=True)[1] for numbers in private)
    people = max(groups, key=np.max, default=np.arange(len(table)))
    order = np.lexsort((rng.random(len(table)), rng.permutation(people.max() + 1)[people]))
    order[held:] = rng.permutation(order[held:])
    return table[order], held * (held >= _LEAST_HELD)


def _resumed(course: Course, table: Table) -> Course | None:
    """With the margins of these rows; None if its bins do not fit them."""

    def refitted(lesson: Lesson) -> Lesson:
        margin = fit_margin(lesson.stage.column, table, getattr(lesson.stage.margin, "codes", None))
        return replace(lesson, stage=replace(lesson.stage, margin=margin))

    lessons = parallel_map(refitted, course.lessons)
    sound = all((np.diff(lesson.stage.mixture.edges) > 0).all() for lesson in lessons)
    return Course(lessons, course.caution) if sound else None


def random_cascade(n: int, *, rng: Rng) -> Cascade:
    """A cascade fitted to a random chain. Every third column is real, and the others are bits."""
    chain = np.cumsum(rng.normal(size=(2000, n)) * rng.uniform(0.2, 2, n), axis=1)
    real = np.arange(n) % 3 == 0
    columns = [Column(f"x{at + 1}", "real", ()) if real[at] else Column(f"x{at + 1}") for at in range(n)]
    table = Table.of(Schema(tuple(columns)), (chain[:, ~real] > 0).astype(np.int16), chain[:, real])
    return fit(table, rng, quick=True)
