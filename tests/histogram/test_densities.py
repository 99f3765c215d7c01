"""Every form of density, judged by enumerating a small grid."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit import MISSING, Column, EmptySetError, Model, Schema, Table
from satisfit.engines.diagrams.circuit import Circuit
from satisfit_plugins.cnf.formula import CNF
from satisfit_plugins.histogram.densities import restricted
from satisfit_plugins.histogram.densities.cell_rule import CellRule
from satisfit_plugins.histogram.densities.density import Rows
from satisfit_plugins.histogram.densities.grid import Grid
from satisfit_plugins.histogram.densities.restricted import Restricted
from satisfit_plugins.histogram.densities.tilted import even, fit_tilt
from satisfit_plugins.histogram.distribution import Histogram
from satisfit_plugins.histogram.learning import fitting
from satisfit_plugins.histogram.learning.fitting import SECOND, Recipe, RecipeFitter

SCHEMA = Schema(
    (
        *(Column(f"b{place}") for place in range(5)),
        Column("size", "categorical", ("s", "m", "l", "xl")),
        Column("always", "categorical", ("same",)),
        Column("colour", "categorical", ("red", "green", "blue")),
        Column("count", "integer", ()),
    )
)
# b0 requires b1; b2 excludes size=s; size=xl requires colour=red or b3.
RULE = CNF(SCHEMA.space.n, [(-1, 2), (-3, -6), (-9, 10, 4)])
RECIPES = {
    "flat": (Recipe("flat"), None),
    "marginals": (Recipe("trees", pieces=3, parents=0, bundle_states=None), None),
    "one tree": (Recipe("trees", bundle_states=None), None),
    "bundled trees": (Recipe("trees", pieces=30, bundle_states=12, resolution=2), None),
    "recurring rows": (Recipe("trees", pieces=2, cap=2), None),
    "restricted flat": (Recipe("flat"), RULE),
    "restricted trees": (Recipe("trees", pieces=2, bundle_states=None, shrinkage=300), RULE),
    "tilted": (Recipe("tilted", pieces=3), RULE),
}


def every_row(sizes):
    return np.array(list(product(*map(range, sizes))), np.int16)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    cells = every_row([2] * 5 + [4, 1, 3, 5])
    logs = cells @ rng.normal(0, 0.5, 9) + cells[:, 3] * cells[:, 8] - 2 * cells[:, 4] * (cells[:, 5] == 1)
    chances = np.exp(logs) * RULE(SCHEMA.to_bits(cells[:, :8]))
    rows = cells[rng.choice(len(cells), 3000, p=chances / chances.sum())]
    return Table.of(SCHEMA, rows[:, :8], rows[:, 8:] + 10.0).distinct()


def fitted(table, name):
    recipe, rule = RECIPES[name]
    grid = Grid.fit(table, 8)
    rule = rule and Model.from_concept(rule, SCHEMA).rule
    return RecipeFitter(table, grid, rule, np.random.default_rng(1)).fit(recipe, SECOND / 20, final=True)


@pytest.fixture(scope="module", params=RECIPES)
def case(request, table):
    histogram = fitted(table, request.param)
    cells = every_row(histogram.grid.sizes)
    return histogram, cells, np.exp(histogram.density.log_mass(cells)), RECIPES[request.param][1]


def agreeing(cells, row):
    return ((cells == row) | (row == MISSING)).all(axis=1)


def assert_draws_follow(draws, cells, masses):
    """Within five standard deviations of a chi-squared test, with the rare rows pooled."""
    sizes = cells.max(axis=0) + 1
    seen = np.bincount(np.ravel_multi_index(draws.T, sizes), minlength=len(cells))
    expected = len(draws) * masses / masses.sum()
    assert not seen[expected == 0].any()
    common = expected > 10
    statistic = ((seen - expected)[common] ** 2 / expected[common]).sum()
    assert statistic < common.sum() + 5 * np.sqrt(2 * common.sum())
    assert abs((seen - expected)[~common].sum()) < 5 * np.sqrt(expected[~common].sum()) + 1


def test_masses_sum_to_one_and_obey_the_rule(case):
    _, cells, masses, rule = case
    assert masses.sum() == pytest.approx(1, abs=1e-9)
    assert rule is None or not masses[~rule(SCHEMA.to_bits(cells[:, :8]))].any()


def test_marginals_are_sums_over_the_empty_cells(case):
    histogram, cells, masses, _ = case
    rng = np.random.default_rng(2)
    rows = cells[rng.choice(len(cells), 40)]
    rows[rng.random(rows.shape) < np.linspace(0, 1, len(rows))[:, None]] = MISSING
    expected = [masses[agreeing(cells, row)].sum() for row in rows]
    assert np.exp(histogram.density.log_mass(rows)) == pytest.approx(expected, rel=1e-8, abs=1e-14)


@pytest.mark.parametrize("fixed", [{}, {0: 1}, {5: 3, 3: 0, 8: 0}])
def test_draws_follow_the_conditional_masses(case, fixed):
    histogram, cells, masses, _ = case
    row = histogram.grid.unknown()
    row[list(fixed)] = list(fixed.values())
    draws = histogram.density.sampler(row)(60_000, np.random.default_rng(3))
    assert_draws_follow(draws, cells, masses * agreeing(cells, row))


def test_json_gives_back_the_same_scores(case, table):
    histogram, _, _, rule = case
    uniform = rule and Model.from_concept(rule, SCHEMA).rule
    loaded = Histogram.from_json(json.loads(json.dumps(histogram.to_json())), SCHEMA, uniform)
    assert np.array_equal(loaded.log_prob(table), histogram.log_prob(table))
    assert "piece" in loaded.describe()


def leaves(data, path=()):
    children = (
        data.items() if isinstance(data, dict) else enumerate(data[:2]) if isinstance(data, list) else ()
    )
    yield path
    for key, child in children:
        yield from leaves(child, (*path, key))


@pytest.mark.parametrize("name", ["flat", "recurring rows", "tilted"])
def test_damaged_json_is_refused_or_still_a_distribution(table, name):
    histogram = fitted(table, name)
    uniform = RECIPES[name][1] and Model.from_concept(RULE, SCHEMA).rule
    text, refused = json.dumps(histogram.to_json()), 0
    paths = [path for path in leaves(json.loads(text)) if path and path[0] != "fallback"]
    for path, damage in zip(paths, [-1, "x", [], 10**6] * len(paths), strict=False):
        data = place = json.loads(text)
        for key in path[:-1]:
            place = place[key]
        place[path[-1]] = damage
        try:
            loaded = Histogram.from_json(data, SCHEMA, uniform)
        except (ValueError, KeyError, TypeError):
            refused += 1
        else:
            assert np.exp(loaded.density.log_mass(every_row(loaded.grid.sizes))).sum() == pytest.approx(1)
    assert refused > len(paths) / 2


def test_an_estimated_normaliser_is_within_its_bound_and_says_so(table, monkeypatch):
    exact = fitted(table, "restricted trees")
    monkeypatch.setattr(restricted, "_MOST_LISTED", 2)
    monkeypatch.setattr(restricted, "FEW_COMPLETIONS", 2)
    estimated = Restricted.normalised(exact.density.inner, exact.density.cell_rule, np.random.default_rng(0))
    assert not exact.density.normaliser.error and estimated.normaliser.error == restricted.ERROR
    assert estimated.normaliser.share == pytest.approx(exact.density.normaliser.share, rel=restricted.ERROR)
    assert "estimates" in Histogram(exact.grid, estimated).describe()
    row = exact.grid.unknown()[None]
    row[0, 4] = 1
    assert estimated.log_mass(row) == pytest.approx(exact.density.log_mass(row), abs=0.01)


def test_a_condition_that_rejection_cannot_meet_is_drawn_from_a_list(monkeypatch):
    monkeypatch.setattr(restricted, "_MOST_LISTED", 64)
    schema = Schema.boolean(14)
    grid = Grid(schema, ())
    # With the first bit set, the next ten are all equal. Unit propagation does not see it.
    rule = CNF(14, [clause for k in range(2, 11) for clause in [(-1, -k, k + 1), (-1, k, -k - 1)]])
    density = Restricted(even(CellRule(CNF(14, []), grid)), CellRule(rule, grid))
    row, cells = grid.unknown(), every_row(grid.sizes)
    row[0] = 1
    draws = density.sampler(row)(2000, np.random.default_rng(0))
    assert_draws_follow(draws, cells, 1.0 * (rule(cells.astype(np.uint8)) & agreeing(cells, row)))


LITERALS = st.integers(-SCHEMA.space.n, SCHEMA.space.n).filter(bool)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(LITERALS, min_size=1, max_size=4), max_size=8), st.integers(0, 99))
def test_a_circuit_weighs_any_formula_as_enumeration_does(clauses, seed):
    rule, sizes = CNF(SCHEMA.space.n, clauses), np.array([2] * 5 + [4, 1, 3])
    cells = every_row(sizes)
    cells = cells[rule(SCHEMA.to_bits(cells))]
    if not len(cells):
        with pytest.raises(EmptySetError):
            Circuit(rule.expression(), SCHEMA, sizes)
        return
    circuit = Circuit(rule.expression(), SCHEMA, sizes)
    weights = np.append(np.random.default_rng(seed).lognormal(size=sizes.sum()), 1) * circuit.allowed
    masses = weights[cells + circuit.offsets].prod(axis=1)
    assert circuit.count(weights[:, None])[0][0] == pytest.approx(np.log(masses.sum()))
    shares = np.concatenate(Rows(cells, masses / masses.sum()).counts(sizes))
    assert circuit.sweep(weights[:, None], None)[:-1, 0] == pytest.approx(shares, abs=1e-12)


def test_marginals_and_draws_are_exact_where_only_the_rules_columns_can_be_listed(table, monkeypatch):
    monkeypatch.setattr(restricted, "_MOST_LISTED", 64)
    histogram = fitted(table, "restricted trees")
    cells, row = every_row(histogram.grid.sizes), histogram.grid.unknown()
    masses, row[0] = np.exp(histogram.density.log_mass(cells)), 1
    assert not histogram.density.normaliser.error and masses.sum() == pytest.approx(1, abs=1e-9)
    masses *= agreeing(cells, row)
    assert np.exp(histogram.density.log_mass(row[None]))[0] == pytest.approx(masses.sum())
    assert_draws_follow(histogram.density.sampler(row)(60_000, np.random.default_rng(0)), cells, masses)


def test_a_rule_too_costly_to_normalise_is_given_up_only_if_it_is_optional(table, monkeypatch):
    monkeypatch.setattr(fitting, "_LEAST_SHARE", 1)
    rule, recipe = Model.from_concept(RULE, SCHEMA).rule, RECIPES["restricted trees"][0]
    kept, dropped = (
        RecipeFitter(table, Grid.fit(table, 8), rule, np.random.default_rng(0), optional).fit(
            recipe, 1e7, final=True
        )
        for optional in (False, True)
    )
    assert kept is None and dropped.rule is None


def test_a_tilt_has_the_rows_column_frequencies(table):
    grid = Grid.fit(table, 8)
    rows, cells = grid.rows(table), every_row(grid.sizes)
    masses = np.exp(fit_tilt(rows, CellRule(RULE, grid), 60).log_mass(cells))
    wanted = np.concatenate(rows.counts(grid.sizes)) / rows.total
    assert np.concatenate(Rows(cells, masses).counts(grid.sizes)) == pytest.approx(wanted, abs=1e-3)
