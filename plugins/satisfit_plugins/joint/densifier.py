"""The densifier of the class `joint`. Its g is final."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from satisfit import Bits, Candidate, Conjunction, Constraint, Schema, Stated, Table, Task, TooHardError
from satisfit.conditions import Condition, lower
from satisfit.engines.counting.solving import draw_roughly
from satisfit.engines.growing import grow
from satisfit.expression import And, Expression, Threshold

_MOST_ROWS, _MOST_CELLS = 50_000, 5_000_000
_WIDE, _STARTS = 20, 10_000
"""Budgets of work: the bits of an inequality whose diagram is large, and the rows that start chains."""
_FINE = 0.001
"""An epsilon at which the generator makes its full effort."""


def constraint_search(task: Task) -> Iterator[Candidate]:
    """Grow a conjunction of what the installed proposers offer, taking the rows to be uniform on it.

    Each round repeats the paper's step: the rule so far is g, and a proposer looks for an h under it. This
    is a heuristic. By Theorem 1.5, no efficient method suits even every intersection of two halfspaces.
    """
    schema, n = task.schema or Schema.of_space(task.space), task.space.n
    if not n:
        return
    used = slice(min(_MOST_ROWS, max(4000, _MOST_CELLS // n)))
    rows = replace(Table.from_bits(schema, task.sample.rows[used]), weights=task.sample.weights[used])

    @cache
    def lowered(condition: Condition) -> Expression:
        return lower(condition, schema)

    drawn: set[Condition] = set()

    def draw(constraints: Sequence[Constraint], count: int) -> Table:
        bits = _draw([lowered(c.condition) for c in constraints], task, count)
        drawn.update(c.condition for c in constraints)
        return Table.from_bits(schema, bits)

    rule = grow(
        rows,
        task.proposers,
        draw,
        reference="uniform",
        rng=task.rng,
        start=task.start.statements(schema) if isinstance(task.start, Conjunction) else (),
        given=task.known.statements(schema) if task.known else (),
        keep_undrawable=True,
        quick=task.quick,
        keep_records=task.keep_records,
        progress=task.progress,
    )
    if task.start is not None and not drawn:
        return  # There were no draws to refit with.
    scale = task.sample.total / rows.total / task.emphasis
    parts = [Stated.of(replace(c, evidence=round(scale * (c.evidence or 0), 1)), schema) for c in rule]
    g = Conjunction(n, tuple(parts))
    if not drawn.issuperset(c.condition for c in rule) and (task.quick or not _can_draw(g, task)):
        g = Conjunction(n, tuple(part for part in parts if part.constraint.condition in drawn))
    if g.parts:
        yield Candidate(g, set_aside=~g(task.sample.rows), final=True, label="constraints")


def _can_draw(g: Conjunction, task: Task) -> bool:
    """Whether the generator, at its full effort, manages a rule that was too tight for quick draws."""
    try:
        task.generator(g, task.space, epsilon=_FINE)
    except TooHardError:
        return False
    return True


def _draw(parts: list[Expression], task: Task, count: int) -> Bits:
    """Wide inequalities make large diagrams. Chains that start from the rows are much faster there."""
    wide = [part for part in parts if isinstance(part, Threshold) and len(part.bits) > _WIDE]
    if len(parts) > 1 and any(len(set(part.weights)) > 2 for part in wide):
        from satisfit_plugins.joint.inequalities.chains import draw_inside  # It loads numba.

        draws = draw_inside(parts, task.space, task.sample.rows[:_STARTS], count, task.rng)
        if draws is not None:
            return draws
    return draw_roughly(And(tuple(parts)), task.space, count, task.rng)
