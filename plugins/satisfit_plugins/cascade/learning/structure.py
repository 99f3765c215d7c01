"""The order of the columns, and for each the earlier ones and the formulas that it may use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import rel_entr

from satisfit import Bools, Floats, Ints, Rng, Table, parallel_map
from satisfit_plugins.cascade.forecast import Forecast, Shown
from satisfit_plugins.cascade.learning.formulas import ROWS_PER_TERM, exact_formulas, forecasts
from satisfit_plugins.cascade.learning.layout import COARSE, coarse, fit_margin, is_ordered, lay_out
from satisfit_plugins.cascade.margin import Numbers
from satisfit_plugins.cascade.stage import Stage

_MOST_PARENTS, _MOST_SIGNALS = 24, 700
"""So the time is linear in the columns."""
_FORMULA_ROWS, _MOST_PAIRED = 6000, 20_000
"""The rows from which formulas are fitted, and mutual information is measured."""
_EXACT_ROWS = 2000
"""Those in which exact formulas and maps are sought."""
_DOMINANT = 0.15
"""A value with this share of the rows is left to its bin, and takes no part in fitting formulas."""
_MAP_ERRORS = 0.12
"""A label is a map of some numbers if the nearest row's is wrong only this often, against a random row's."""


def arrange(table: Table, whole: Table | None, rng: Rng) -> list[Stage]:
    """The stages in order, with no networks yet, each reading every signal of its parents."""
    margins = parallel_map(
        lambda column: fit_margin(column, table), table.schema.discrete + table.schema.numeric
    )
    classes = [coarse(margin, table) for margin in margins]
    stages = [
        lay_out(margin, table, classes[:at] + classes[at + 1 :], whole) for at, margin in enumerate(margins)
    ]
    information = _information([coarse(stage.margin, table[:_MOST_PAIRED]) for stage in stages])
    search = _FormulaSearch(stages, table[:_FORMULA_ROWS], information, int(rng.integers(2**63)))
    order = _order(stages, information, search)

    def with_formulas(turn: int) -> tuple[Stage, list[int]]:
        place = order[turn]
        parents = [] if stages[place].column.given else search.related(place, order[:turn])[:_MOST_PARENTS]
        return search.with_formulas(place, parents), parents

    found = dict(zip(order, parallel_map(with_formulas, range(len(order))), strict=True))
    arranged = []
    for stage, parents in found.values():
        sizes = [found[parent][0].signals for parent in parents]
        reads = {
            stages[parent].column.name: tuple(range(size))
            for parent, size, before in zip(parents, sizes, np.cumsum([0, *sizes]), strict=False)
            if size and before < _MOST_SIGNALS
        }
        arranged.append(replace(stage, reads=reads))
    return arranged


def show(stages: Sequence[Stage], table: Table) -> dict[str, Shown]:
    """Whole rows, as later columns see them."""
    shown: dict[str, Shown] = {}
    for stage in stages:
        span = stage.margin.span(table.cells(stage.column.name))
        shown[stage.column.name] = stage.show(table, span, stage.expect(shown, len(table)))
    return shown


def _information(columns: Sequence[Ints]) -> Floats:
    """The mutual information of each pair of coarse columns."""
    marks = np.hstack([np.eye(COARSE, dtype=np.float32)[column] for column in columns])
    joint, alone = marks.T @ marks / len(marks), marks.mean(axis=0)
    pairs = rel_entr(joint, np.outer(alone, alone)).reshape(len(columns), COARSE, -1, COARSE).sum(axis=(1, 3))
    return pairs - np.diag(pairs.diagonal())


def _order(stages: Sequence[Stage], information: Floats, search: "_FormulaSearch") -> list[int]:
    """Given columns; dates, whose rhythm no network could draw; discrete columns; numbers.

    Of each kind, the best foretold comes first. But a column that is plainly computed from others, as by a
    map or a formula, waits for them: it is far easier to learn that way round. So does a two-valued last
    column, which by custom is the outcome that the others are used to predict.
    """
    ranks = [
        0 if each.column.given else 1 if each.column.unit else 2 + each.column.numeric for each in stages
    ]
    last = search.table.schema.columns[-1]
    if len(last.levels) == 2 and not last.given:
        ranks[search.names.index(last.name)] = 4
    needs = search.needs()
    order: list[int] = []
    while rest := [place for place in range(len(stages)) if place not in order]:
        rest = [place for place in rest if needs.get(place, set()) <= set(order)] or rest
        least = min(ranks[place] for place in rest)
        rest = [place for place in rest if ranks[place] == least]
        foretold = information[np.ix_(rest, order)].max(axis=1) if order else information[rest].sum(axis=1)
        order.append(rest[foretold.argmax()])
    return order


class _FormulaSearch:
    """Some of the rows, in which formulas are sought. Columns go by their places among `stages`."""

    def __init__(self, stages: Sequence[Stage], table: Table, information: Floats, seed: int) -> None:
        self.stages, self.table, self.information, self.seed = stages, table, information, seed
        self.names, self.shown = [stage.column.name for stage in stages], show(stages, table)
        self.amounts = [
            place for place, each in enumerate(stages) if each.column.numeric and not each.column.unit
        ]

    def related(self, place: int, others: Sequence[int]) -> list[int]:
        """The others, those that say most of it first."""
        return sorted(
            (other for other in others if other != place), key=lambda other: -self.information[place, other]
        )

    def _usual(self, place: int) -> Bools:
        margin, entries = self.stages[place].margin, self.table.cells(self.names[place])
        return (margin.span(entries)[1] < _DOMINANT) & ~np.isnan(margin.numbers(entries))

    def _exact(self, place: int, others: Sequence[int]) -> list[tuple[Forecast, float]]:
        margin, rows = self.stages[place].margin, np.flatnonzero(self._usual(place)[:_EXACT_ROWS])
        if place not in self.amounts or not isinstance(margin, Numbers):
            return []
        amounts = {
            self.names[each]: self.shown[self.names[each]].numbers[rows]
            for each in others
            if each in self.amounts
        }
        return exact_formulas(
            margin, self.shown[self.names[place]].numbers[rows], amounts, np.random.default_rng(self.seed)
        )

    def with_formulas(self, place: int, parents: Sequence[int]) -> Stage:
        stage, rows = self.stages[place], np.flatnonzero(self._usual(place))
        if not parents or not is_ordered(stage.column) or len(rows) < ROWS_PER_TERM or stage.mixture.bins < 3:
            return stage
        terms = [
            each for each in parents if self.stages[each].column.numeric or self.stages[each].column.values
        ]
        terms = terms[: len(rows) // ROWS_PER_TERM]
        shown: Mapping[str, Shown] = {self.names[each]: self.shown[self.names[each]][rows] for each in terms}
        amounts = [self.names[each] for each in terms if each in self.amounts and place in self.amounts]
        discrete = {self.names[each]: self.shown[self.names[each]] for each in parents}
        discrete = {name: each[rows] for name, each in discrete.items() if each.levels > 2}
        found = forecasts(stage.margin, self.shown[self.names[place]][rows], shown, amounts, discrete)
        return replace(
            stage, forecasts=found, copies=tuple(formula for formula, _ in self._exact(place, parents))
        )

    def needs(self) -> dict[int, set[int]]:
        """For each column that is plainly computed from others, those."""

        def sources(place: int) -> tuple[float, set[int]]:
            numbers = self.related(place, self.amounts)[:_MOST_PARENTS]
            if self.stages[place].column.discrete:
                return np.inf, self._map(place, numbers)
            found = [(evidence, each.sources) for each, evidence in self._exact(place, numbers)[:1]]
            evidence, names = found[0] if found and len(found[0][1]) > 1 else (0.0, [])
            return evidence, set(map(self.names.index, names))

        places = [place for place, stage in enumerate(self.stages) if not stage.column.given]
        found, needs = dict(zip(places, parallel_map(sources, places), strict=True)), dict[int, set[int]]()
        # A formula can be solved for any of its terms, and the best attested way is kept.
        for place in sorted(places, key=lambda place: -found[place][0]):
            if not any(place in needs.get(other, ()) for other in found[place][1]):
                needs[place] = found[place][1]
        return needs

    def _map(self, place: int, numbers: Sequence[int]) -> set[int]:
        """The two or three numbers whose nearest row nearly always has the same level, if there are such."""
        codes = self.table.cells(self.names[place])[:_EXACT_ROWS]
        if (
            len(codes) < _EXACT_ROWS / 2
            or len(numbers) < 2
            or self.information[place, numbers[:2]].sum() < 0.2
        ):
            return set()
        probes, unlike = len(codes) // 6, 1 - (np.bincount(codes) ** 2).sum() / len(codes) ** 2
        for chosen in numbers[:2], numbers[:3]:
            points = np.array(
                [self.shown[self.names[each]].scores[:_EXACT_ROWS] for each in chosen], np.float32
            )
            distances = sum((line[:probes, None] - line[probes:]) ** 2 for line in points)
            if np.mean(codes[:probes] != codes[probes:][np.argmin(distances, axis=1)]) < _MAP_ERRORS * unlike:
                return set(chosen)
        return set()
