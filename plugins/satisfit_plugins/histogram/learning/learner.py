"""The direct learner: choose the constraints and a recipe on held-out rows, then fit all the rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from satisfit import Bools, DirectTask, SatisfitError, Schema, Table, TooHardError, Uniform

from ..densities.grid import Grid
from ..distribution import Histogram
from .fitting import MOST_CELLS, SECOND, Recipe, RecipeFitter
from .mining import MOST_LEVELS, Mined, find_rule
from .records import fill_their_rule, holds_records, least_cap, levelled
from .reduction import learn_through_tree
from .search import RecipeSearch, hold_out

FORMS = ("auto", "flat", "rich", "tree")
_CELLS_PER_SECOND, _SECONDS = 25_000, (0.15, 10)
"""The search gets a `SECOND` of work for so many cells of the table, within these bounds."""
_FIRST_FIT, _REFIT = 0.125, 0.6
"""The work of the fits, against the search's. The first is replaced by the refit, and so gets less."""
_FEW_COLUMNS = 3
"""On so few, boxes often fit well, and a person can read them."""


@dataclass(frozen=True)
class Choices:
    """What the first fit chose, for the refit."""

    recipes: Sequence[Recipe]
    """In order of preference."""
    mined: Mined | None
    counted_once: bool


def _grid(table: Table) -> Grid:
    """The best number of bins grows as the cube root of the rows (Scott 1979)."""
    rows = min(len(table), MOST_CELLS // len(table.schema.columns))
    return Grid.fit(table, round(1.5 * rows ** (1 / 3)) + 4)


def _obeyed(rule: Uniform | None, table: Table) -> Bools:
    valid = np.ones(len(table), bool) if rule is None else rule.accepts(table)
    if not valid.any():
        raise TooHardError("no row of the table obeys the required constraints. Check --require.")
    return valid


def _is_everyday(schema: Schema) -> bool:
    """Whether `auto` may skip its trial. It is still run if it is named, or if no other class will do."""
    labels = bool(schema.numeric) and any(column.width > 1 for column in schema.discrete)
    typed = labels or any(column.unit or column.blank for column in schema.numeric)
    return (typed and len(schema.modelled) > _FEW_COLUMNS) or any(column.private for column in schema.numeric)


def learn_histogram(task: DirectTask, *, form: str = "auto", effort: float = 1.0) -> Iterator[Histogram]:
    """Learn a histogram whose number of pieces, and what they carry, are chosen on held-out rows.

    `form` is `auto`, `flat`, `rich`, or `tree` for the paper's special case. `effort` scales the work.
    """
    if form not in FORMS or not 0 < effort < math.inf:
        raise SatisfitError(f"the histogram's form is one of {', '.join(FORMS)}, and its effort is above 0.")
    if form == "tree":
        yield learn_through_tree(task)
        return
    if task.quick and _is_everyday(task.table.schema):
        raise TooHardError("it does not win where measurements stand beside labels, dates or blanks")
    # Weights that are mostly below 1 are shares, not copies: each row was still seen.
    table = replace(task.table, weights=task.table.weights / min(1.0, float(np.median(task.table.weights))))
    # Fitting inside a rule on hundreds of values is slow. The framework seeks such rules, and keeps them.
    wide = any(column.width > MOST_LEVELS for column in table.schema.discrete)
    rule = task.uniform(task.known) if task.known and not wide else None
    table, rng = table[_obeyed(rule, table)], task.rng
    cells = len(table) * len(table.schema.columns)
    work = effort * SECOND * float(np.clip(cells / _CELLS_PER_SECOND, *_SECONDS))
    chosen: Choices | None = task.start.choices if isinstance(task.start, Histogram) else None
    once = (
        chosen.counted_once
        if chosen
        else not task.keep_records and holds_records(table, _grid(table), rule, rng)
    )
    weights, copies = levelled(table.weights) if once else (table.weights, table.weights)
    table = replace(table, weights=weights)
    if task.quick:
        rough = [Recipe.usual(table.total), *[Recipe("tilted")] * (rule is not None)]
        chosen, work = Choices([Recipe("flat")] * bool(table.schema.numeric) + rough, None, once), SECOND

    task.progress("looking for constraints")
    mined = chosen.mined if chosen else None
    if not task.quick and not wide:
        concept, mined = find_rule(table, task, effort, mined)
        rule = task.uniform(concept) if concept else None
    valid = _obeyed(rule, table)
    table, copies = table[valid], copies[valid]
    fitter_of = partial(RecipeFitter, grid=_grid(table), rule=rule, rng=rng, optional=task.known is None)

    may_list = task.keep_records or fill_their_rule(table, rule)
    if chosen is None:
        task.progress("comparing forms")
        fit, held_out = hold_out(table, rng)
        search = RecipeSearch(fitter_of(fit), held_out, work)
        chosen = Choices(search.run(form, 0 if may_list else least_cap(fit.weights)), mined, once)
    task.progress("fitting the pieces")
    fitter, work = fitter_of(table, copies=copies), work * (_REFIT if task.start else _FIRST_FIT)
    for recipe in dict.fromkeys(chosen.recipes):
        cap = recipe.cap if may_list else max(recipe.cap, least_cap(table.weights))
        if fitted := fitter.fit(replace(recipe, cap=cap), work, final=not task.quick):
            yield replace(fitted, choices=chosen, counted_once=once)
            return
    raise TooHardError(
        "no histogram of these rows stays within the required constraints often enough. Try --class joint."
    )
