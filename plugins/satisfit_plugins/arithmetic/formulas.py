"""Columns that are sums of others, or of their products, up to rounding."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from satisfit import Bools, Constraint, Floats, Ints, Schema
from satisfit.conditions import Compare, Product, Sum, Term, Value, columns_of
from satisfit_plugins.arithmetic.calendar import spans
from satisfit_plugins.arithmetic.cases import Case, Cases
from satisfit_plugins.arithmetic.equations import Equation, Variables
from satisfit_plugins.arithmetic.regression import (
    Fit,
    Monomial,
    dependent,
    design,
    explanations,
    nearly_linear,
    products,
    unexplained,
)
from satisfit_plugins.arithmetic.sample import MANY_ROWS, Sample, is_quantity, proposer
from satisfit_plugins.arithmetic.writing import Exact

_TRIES, _RESTARTS = 4, 4
"""Budgets: the handfuls of rows that are tried, and the searches for one column in each."""
_ROWS, _SPARE_ROWS, _SCREENED_ROWS = 60, 12, 150
"""A handful has so many more rows than variables: few enough to hold little junk, and at least the spare."""
_MOST_VARIABLES, _MOST_FLAGS, _MOST_FACTORS = 200, 20, 40
_EXPLAINED = 0.3
"""A column is worth a search if a plain regression misses it by under this share of its spread."""
_CLOSER = 0.25
"""A case has a formula of its own if regression misses by under this share of what it does in all rows."""
_FURTHER_SEARCHES = 24
"""Of other columns in cases, for a formula that is neither a sum nor a product."""


@proposer
def propose(sample: Sample) -> Iterator[Constraint]:
    """Equations of which none follows from the others, each solved for the column that it computes."""
    schema = sample.schema
    terms: list[Term] = [*sample.durations, *(Value(c.name) for c in sample.quantities if not c.unit)]
    terms = sample.first(_MOST_VARIABLES, terms, "formulas for {} columns")
    flags = [Value(column.name) for column in schema.discrete if column.kind == "boolean" and schema.numeric]
    if len(terms) + len(flags) < 2 and not sample.durations:
        return
    whole = Variables([*terms, *flags[:_MOST_FLAGS]], sample)
    # A line through an age and its two dates comes close, but the calendar says it exactly.
    counted = [set(columns_of(found.condition)) for found in spans(sample)]
    known = _independent(_equations(whole, range(whole.quantities), None), [], sample)
    always = list(_stated(known, schema))
    yield from (found for found in always if set(columns_of(found.condition)) not in counted)
    tied = [*counted, *(set(columns_of(found.condition)) for found in always)]

    def in_case(case: Case, targets: list[int], part: Sample) -> Iterator[Constraint]:
        equations = _equations(Variables(whole.terms, part), targets, whole)
        for found in _stated(_independent(equations, known, part), schema):
            names = set(columns_of(found.condition))
            implied = any(own == names or own >= {*names, case.split.column.name} for own in tied)
            if not implied and names.isdisjoint(column.name for column in sample.hhmm):
                yield found

    cases, names = Cases(sample), [name for term in whole.terms for name in columns_of(term)]
    for case, targets in _promising([*cases.searched, *cases.notable_values()], whole):
        yield from cases.search(case, names, partial(in_case, case, targets))


def _promising(cases: list[Case], whole: Variables) -> Iterator[tuple[Case, list[int]]]:
    """The cases that may have formulas of their own, with the variables that those would compute."""
    places, further = _unrelated(whole), _FURTHER_SEARCHES
    if not cases or not len(places):
        return
    plain = np.ascontiguousarray(np.nan_to_num(whole.numbers[:, places]))
    forms = (plain, np.log(np.abs(plain) + whole.units[places] / 2))
    rows = _SCREENED_ROWS + len(places)
    usual = np.array([unexplained(numbers[:rows])[0] for numbers in forms])
    for case in cases:
        sizes, shares = np.array([unexplained(own[case.rows[:rows]]) for own in forms]).transpose(1, 0, 2)
        closer = ((sizes < _CLOSER * usual) & (shares < _EXPLAINED)).any(axis=0)
        labelled = case.split.test is None and not is_quantity(case.split.column)
        others = np.flatnonzero((shares < _EXPLAINED).any(axis=0) & ~closer & labelled)[::-1][:further]
        further -= len(others)
        gaps = whole.numbers[case.rows[:_ROWS], : whole.durations]
        fixed = np.flatnonzero((gaps[1:] == gaps[:-1]).mean(axis=0) > 0.7).tolist()
        if targets := sorted({*fixed, *places[closer][-_RESTARTS:].tolist(), *places[others].tolist()}):
            yield case, targets


def _unrelated(whole: Variables) -> Ints:
    """The amounts that are no sums of others, and the durations that close no circle of dates."""
    joined, places = dict[str, set[str]](), []
    for place in np.argsort(_have_blanks(whole)[: whole.quantities], kind="stable"):
        first, *second = names = columns_of(whole.terms[place])
        if second and second[0] not in joined.get(first, ()):
            group = {other for name in names for other in joined.get(name, {name})}
            joined |= dict.fromkeys(group, group)
            places.append(place)
        elif not second and whole.sample.schema.column(first) in whole.sample.free:
            places.append(place)
    own = np.sort(np.array(places, int))
    return own[~dependent(whole.numbers[: 5 * _SCREENED_ROWS, own])]


def _have_blanks(variables: Variables) -> Bools:
    return np.isnan(variables.numbers[:_SCREENED_ROWS]).sum(axis=0) > 0


def _equations(variables: Variables, targets: Sequence[int], whole: Variables | None) -> list[Equation]:
    """For the `targets`. What fits the `whole` table too is left out."""
    sample, found = variables.sample, dict[tuple[int, tuple[Monomial, ...]], Equation | None]()

    def is_exact(target: int, fit: Fit) -> bool:
        if (target, fit.monomials) not in found:
            if whole and whole.follow(target, fit):
                return True
            found[target, fit.monomials] = variables.equation(target, fit)
        return found[target, fit.monomials] is not None

    for turn in range(_TRIES // 2 if sample.case or sample.contrast.quick else _TRIES):
        inexact = {target for target, exact in _fit_handful(variables, targets, is_exact) if not exact}
        # Junk can spoil one handful of rows, and blanks keep a variable out of it.
        if turn:
            targets = [target for target in targets if target in inexact or _have_blanks(variables)[target]]
    return [equation for equation in found.values() if equation and not _is_jitter(equation, sample)]


def _is_jitter(equation: Equation, sample: Sample) -> bool:
    """Whether it has two timestamps a fraction of a second apart, which says only how they were stored."""
    units = {sample.schema.column(name).unit for name in columns_of(Sum(equation.terms))}
    return units == {"second"} and bool(equation.constant % 1)


def _fit_handful(
    variables: Variables, targets: Sequence[int], is_exact: Callable[[int, Fit], bool]
) -> Iterator[tuple[int, bool]]:
    """Each time that a target has close fits in one handful of rows: whether any of them `is_exact`."""
    rows, places = _handful(variables)
    if len(rows) < _SPARE_ROWS:
        return
    numbers, durations = np.nan_to_num(variables.numbers[rows]), variables.durations
    for target in (place for place in places if place < durations and place in targets):
        if (numbers[:, target] == (middle := np.median(numbers[:, target]))).mean() > 0.9:
            yield target, is_exact(target, Fit((), np.array([middle])))
    places = [place for place in places if np.ptp(numbers[:, place])]
    linear = nearly_linear(numbers[:, places]) & (len(rows) > len(places) + _SPARE_ROWS)
    for target, sure in zip(places, linear, strict=True):
        others = [place for place in places if place != target and max(place, target) >= durations]
        if target not in targets or not others:
            continue
        factors, fits = [place for place in others if place < variables.quantities], list[Fit]()
        if target >= durations:
            for fit in products(numbers, target, factors[-_MOST_FACTORS:]):
                yield target, is_exact(target, fit)
            fits += explanations(numbers, target, others, factors=[], sure=True) if sure else ()
        for _ in range(_RESTARTS):
            fits += explanations(numbers, target, others, factors=factors, sure=False)
            if verdicts := [is_exact(target, fit) for fit in fits]:
                yield target, any(verdicts)
            if not any(verdicts):
                break
            # A column that is computed from the target hides those from which the target is computed.
            terms = design(numbers, fits[0].monomials)[:, :-1]
            hiding = fits[0].monomials[np.argmax(np.abs(fits[0].weights[:-1]) * terms.std(axis=0))][0]
            others, factors = ([place for place in own if place != hiding] for own in (others, factors))
            fits = []


def _handful(variables: Variables) -> tuple[Ints, list[int]]:
    """Some rows, and as many variables as are known in enough of them."""
    known, rng = np.isfinite(variables.numbers), variables.sample.rng
    complete, places = np.ones(len(known), bool), list[int]()
    enough = min(len(known) // 2, _ROWS // 2 + known.shape[1])
    for place in rng.permutation(known.shape[1]).tolist():
        if (complete & known[:, place]).sum() >= enough:
            complete, places = complete & known[:, place], [*places, place]
    return rng.permutation(np.flatnonzero(complete))[: _ROWS + len(places)], sorted(places)


def _independent(equations: list[Equation], known: list[Equation], sample: Sample) -> list[Equation]:
    """The best first, and each whose gradient is no mixture of the earlier ones' and the `known` ones'."""
    if not equations:
        return []
    terms = tuple(part for equation in (*known, *equations) for part in equation.terms)
    names = columns_of(Sum(terms))
    numbers = sample.matrix([Value(name) for name in names], MANY_ROWS)
    numbers[:, np.isnan(numbers).all(axis=0)] = 1  # A case may have only blanks in a column.
    low, high = np.nanquantile(numbers, [0.02, 0.98], axis=0)
    usual = (low <= numbers) & (numbers <= high)
    points = numbers[np.argsort(-(usual * (1 + (numbers != 0))).sum(axis=1))[:3]]
    # The imaginary part of a polynomial, a tiny imaginary step away, is its derivative (Squire and Trapp).
    steps = np.diag(1e-9j * np.maximum(high - low, 1e-3 * np.abs(high) + 1e-9))
    cells = dict(zip(names, (np.where(np.isnan(points), high, points)[:, None] + steps).T, strict=True))
    tolerance = 1e-3 if any(isinstance(term, Product) for _, term in terms) else 1e-7
    fewest, chosen, gradients = min(equation.wrong for equation in equations), [], list[Floats]()
    ranked = sorted(equations, key=lambda own: (own.rounded, own.length + 3 * (own.wrong - fewest) ** 0.5))
    for place, equation in enumerate([*known, *ranked]):
        gradient = _evaluated(Sum(equation.terms), cells).imag
        grown = [*gradients, gradient / (np.linalg.norm(gradient, axis=0) + 1e-300)]
        if np.median(np.linalg.matrix_rank(np.transpose(grown), tol=tolerance)) == len(grown):
            gradients = grown
            chosen += [equation] if place >= len(known) else []
    return chosen


def _evaluated(term: Term, cells: dict[str, np.ndarray]) -> np.ndarray:
    if isinstance(term, Sum):
        return np.sum([float(weight) * _evaluated(part, cells) for weight, part in term.terms], axis=0)
    if isinstance(term, Product):
        return _evaluated(term.left, cells) * _evaluated(term.right, cells)
    return cells[columns_of(term)[0]]


def _stated(equations: list[Equation], schema: Schema) -> Iterator[Constraint]:
    sources: dict[str, set[str]] = {}
    for equation in sorted(equations, key=lambda equation: len(equation.subjects())):
        yield Constraint(_solved(equation, sources, schema), equation.length)


def _solved(equation: Equation, sources: dict[str, set[str]], schema: Schema) -> Compare:
    """Solved for a column that no other equation computes or needs: a total, the later date, or the last.

    `sources` says what each computed column comes from, and gains this equation's.
    """
    order = {column.name: place for place, column in enumerate(schema.columns)}
    terms = sorted(equation.terms, key=lambda part: order[columns_of(part[1])[0]])
    names = {name for _, term in terms for name in columns_of(term)}

    def merit(part: tuple[Exact, Term]) -> tuple[int, ...]:
        (name,), sign = columns_of(part[1]), part[0] > 0
        needed = names - {name}
        while more := {source for one in needed for source in sources.get(one, ())} - needed:
            needed |= more
        alone = sum((weight > 0) == sign for weight, _ in terms) == 1 and len(terms) > 2
        column = schema.column(name)
        whole = alone and (part in (terms[0], terms[-1]) or bool(column.unit))
        available = (name not in sources, name not in needed, column.kind != "boolean")
        return *available, whole, column.numeric, order[name]

    subject = max(equation.subjects(), key=merit)
    (name,) = columns_of(subject[1])
    sources.setdefault(name, names - {name})
    terms.remove(subject)
    return replace(equation, terms=(subject, *terms)).written(subject[1])
