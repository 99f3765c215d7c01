"""The numbers that decide what a histogram holds, each with data on either side of it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from satisfit import Column, Model, SatisfitError, Schema, Table, cube
from satisfit_plugins.cnf.formula import CNF
from satisfit_plugins.histogram.densities.axis import fit_axis
from satisfit_plugins.histogram.densities.density import Rows
from satisfit_plugins.histogram.densities.grid import Grid
from satisfit_plugins.histogram.learning.fitting import Recipe, RecipeFitter
from satisfit_plugins.histogram.learning.learner import _is_everyday
from satisfit_plugins.histogram.learning.records import fill_their_rule, holds_records, levelled
from satisfit_plugins.histogram.learning.search import RecipeSearch
from satisfit_plugins.histogram.learning.structure import Bundler, discrete_variable

REAL = Column("x", "real", ())


def axis_of(values, column=REAL, cells=8):
    return fit_axis(column, np.array(values, float), np.ones(len(values)), cells)


def weighted(bits, weights):
    return replace(Table.from_bits(Schema.boolean(bits.shape[1]), bits), weights=np.array(weights, float))


@pytest.mark.parametrize(
    ("copies", "others", "tied"), [(4, 100, False), (5, 100, True), (6, 4000, False), (11, 4000, True)]
)
def test_a_value_is_a_tie_if_it_has_enough_rows_and_enough_of_them(copies, others, tied):
    assert axis_of([*np.linspace(0, 9, others), *[np.pi] * copies]).atoms.any() == tied


@pytest.mark.parametrize(("levels", "tied"), [(4, True), (7, False)])
def test_common_values_are_ties_though_none_stands_out(levels, tied):
    axis = axis_of(np.repeat(np.arange(levels) / 10, 50), replace(REAL, decimals=1))
    assert axis.ties.any() == tied


@pytest.mark.parametrize(("gap", "empty"), [(33, False), (61, True)])
def test_only_a_wide_gap_is_a_cell(gap, empty):
    values = np.r_[np.linspace(0, 10, 50), np.linspace(10 + gap, 100, 50)]
    axis = axis_of(values)
    assert (axis.locate(np.array([10.0 + gap / 2])) not in axis.locate(values)) == empty


@pytest.mark.parametrize(("people", "cells"), [(50, 1), (100, 3), (1000, 6)])
def test_a_private_column_has_few_cells_and_nobodys_value(people, cells):
    values = np.random.default_rng(0).lognormal(11, 0.3, people)
    axis = axis_of(values, replace(REAL, private=True))
    assert len(axis.extents) == cells and not np.isin(axis.edges, values).any()
    assert axis.edges[0] < values.min() and values.max() < axis.edges[-1]


def test_a_private_column_keeps_its_blank_apart():
    column = replace(REAL, private=True, decimals=2, blank="-500.0")
    axis = axis_of([-500, -500, *np.linspace(100, 700, 61) + 0.37], column)
    assert axis.edges[:2].tolist() == [-500, -499.99] and 0 <= axis.edges[2] <= 100


def test_the_largest_number_is_the_documented_one():
    assert axis_of([0, 0.9e150]).edges[-1] > 0.9e150
    with pytest.raises(SatisfitError, match="Rescale"):
        axis_of([0, 1.1e150])


@pytest.mark.parametrize(("rows", "may_list"), [(60, False), (110, True)])
def test_rows_keep_their_frequencies_only_if_they_crowd_their_rule(rows, may_list):
    assert fill_their_rule(weighted(cube(10)[:rows], np.ones(rows)), None) == may_list


@pytest.mark.parametrize(
    ("bits", "twice", "records"), [(30, 27, False), (30, 34, True), (14, 200, False), (15, 200, True)]
)
def test_rows_are_records_if_enough_recur_and_chance_does_not_explain_it(bits, twice, records):
    rng = np.random.default_rng(0)
    rows = (rng.choice(2**bits, 1000, replace=False)[:, None] >> np.arange(bits) & 1).astype(np.uint8)
    table = weighted(rows, 1 + (np.arange(1000) < twice))
    assert holds_records(table, Grid(table.schema, ()), None, rng) == records


def test_among_records_only_a_row_that_stands_out_keeps_its_copies():
    weights = levelled(np.array([22, 12, *[2] * 100], float))[0]
    assert weights[0] > 10 and (weights[1:] == 1).all()


@pytest.mark.parametrize(("each", "variables"), [(18, 2), (33, 1)])
def test_two_columns_exclude_each_other_only_on_enough_rows(each, variables):
    rows = Rows(np.array([[0, 0], [0, 1], [1, 0]], np.int16), np.full(3, float(each)))
    singles = [discrete_variable(*pair) for pair in enumerate(rows.counts(np.array([2, 2])))]
    assert len(Bundler(singles, rows, np.ones((2, 2))).bundle(0, np.random.default_rng(0))) == variables


@pytest.mark.parametrize(("n", "fitted"), [(3, True), (4, False)])
def test_a_density_is_refused_if_the_rule_rejects_most_of_it(n, fitted):
    """Of independent fair bits, 1 in 4 and 1 in 8 rows have all bits equal."""
    table = weighted(cube(n)[[0, -1]], [500, 500])
    rule = Model.from_concept(CNF(n, [(-bit, bit % n + 1) for bit in range(1, n + 1)]), table.schema).rule
    fitter = RecipeFitter(table, Grid(table.schema, ()), rule, np.random.default_rng(0))
    assert bool(fitter.fit(Recipe("trees", parents=0, bundle_states=None), 1e6, final=False)) == fitted


def chosen_form(gains, *, keeping_the_rule=True, rule=None):
    """By a search in which every recipe of trees gains so much on each held-out row over the other forms."""
    table = weighted(cube(1)[np.zeros(len(gains), int)], np.ones(len(gains)))
    fitter = RecipeFitter(table[:1], Grid(table.schema, ()), None, np.random.default_rng(0))
    fitter.rule = rule
    fitter.fit = lambda recipe, work, final: SimpleNamespace(
        rule=rule if keeping_the_rule or recipe.form == "flat" else "another",
        log_prob=lambda rows: np.array(gains) * (recipe.form == "trees"),
    )
    return RecipeSearch(fitter, table, 1).run("rich" if rule else "auto", 0)[0].form


def test_readable_pieces_and_rules_are_given_up_only_for_a_real_gain():
    assert [chosen_form([gain] * 10) for gain in (0.004, 0.007)] == ["flat", "trees"]
    assert [chosen_form([gain] * 10, keeping_the_rule=False) for gain in (0.7, 1.4)] == ["flat", "trees"]


def test_column_weights_give_way_to_trees_only_beyond_noise():
    """The standard error is 0.1."""
    forms = [chosen_form(gain + np.tile([-1, 1], 50), rule="any") for gain in (0.1, 0.2)]
    assert forms == ["tilted", "trees"]


def test_one_outlying_row_does_not_choose_the_form():
    assert [chosen_form([-1000, *[gain] * 99]) for gain in (0.15, 0.28)] == ["flat", "trees"]


def test_the_mass_that_is_never_drawn_is_the_documented_one():
    schema = Schema((Column("a"), REAL))
    table = Table.of(schema, np.ones((100, 1), np.int16), np.linspace(0, 1, 100)[:, None])
    rule = Model.from_concept(CNF(1, [(1,)]), schema).rule
    fitter = RecipeFitter(table, Grid.fit(table, 4), rule, np.random.default_rng(0))
    histogram = fitter.fit(Recipe("flat"), 1e6, final=True)
    edges = histogram.grid.axes[0].edges
    middles = (edges[:-1] + edges[1:])[:, None] / 2
    invalid, valid = (
        np.exp(histogram.log_prob(Table.of(schema, np.full(middles.shape, code), middles))) @ np.diff(edges)
        for code in (0, 1)
    )
    assert invalid == pytest.approx(0.0003 / 2, rel=0.01)
    assert 1 - invalid - valid == pytest.approx(0.0001, rel=0.01)


def test_auto_tries_it_beside_labels_only_on_few_columns():
    labels = [Column(name, "categorical", ("a", "b", "c")) for name in "pqr"]
    assert [_is_everyday(Schema((REAL, *labels[:count]))) for count in (2, 3)] == [False, True]
