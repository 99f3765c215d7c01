"""The cascade's scores and draws, held to each other and to the rows that it was fitted to."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from satisfit import Column, Schema, Table
from satisfit.testing import check_distribution
from satisfit_plugins.cascade.distribution import Cascade
from satisfit_plugins.cascade.learning.learner import fit
from satisfit_plugins.cascade.learning.margins import fit_numbers

KIND = Column("kind", "categorical", ("a", "b", "c", "rare"))
SIZE, PRICE = Column("size", "integer", ()), Column("price", "real", (), decimals=1)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    kind = rng.choice(4, 6000, p=[0.5, 0.3, 0.197, 0.003])
    size = rng.poisson(4 + 6 * kind)
    price = np.round(np.abs(size * 0.5 + rng.normal(0, 0.3, len(size))), 1)
    return Table.of(
        Schema((KIND, SIZE, PRICE)), kind[:, None].astype(np.int16), np.column_stack([size, price])
    )


@pytest.fixture(scope="module")
def model(rows):
    return fit(rows, np.random.default_rng(1))


def test_scores_sum_to_one_and_draws_follow_them(model):
    kind, size, price = np.indices((4, 60, 300)).reshape(3, -1)
    every = Table.of(model.schema, kind[:, None].astype(np.int16), np.column_stack([size, price / 10]))
    masses = np.exp(model.log_prob(every)) / 10
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    draws = model.sampler()(200_000, np.random.default_rng(2))
    places = np.column_stack([draws.codes, draws.numbers * [1, 10]]).round().astype(int) @ [18_000, 300, 1]
    assert np.abs(np.bincount(places, minlength=len(masses)) / len(draws) - masses).sum() / 2 < 0.04


def test_it_passes_the_check_of_any_distribution():
    check_distribution(satisfit.generate("cascade", 5, seed=0).distribution)


def test_draws_follow_a_thin_cloud_and_keep_a_rare_value_at_its_rate(model, rows):
    draws = model.sampler()(100_000, np.random.default_rng(3))
    assert np.mean(np.abs(draws.cells("price") - draws.cells("size") / 2) < 1) > 0.97
    assert np.mean(draws.cells("kind") == 3) == pytest.approx(np.mean(rows.cells("kind") == 3), rel=0.25)


def test_draws_follow_a_product_of_two_columns_and_survive_json():
    rng = np.random.default_rng(0)
    sides = rng.lognormal(3, 1, (2000, 2))
    numbers = np.column_stack([sides, sides.prod(axis=1) * rng.lognormal(0, 0.01, 2000)])
    rows = Table.of(
        Schema(tuple(Column(name, "real", ()) for name in "abc")), np.empty((2000, 0), np.int16), numbers
    )
    model = fit(rows, rng)
    a, b, c = model.sampler()(5000, rng).numbers.T
    assert np.median(np.abs(np.log(a * b / c))) < 0.05
    loaded = Cascade.from_json(json.loads(json.dumps(model.to_json())), model.schema, None)
    assert np.array_equal(loaded.log_prob(rows), model.log_prob(rows))


def test_a_later_column_can_be_given(model, rows):
    given = Table.unknown(model.schema, 1)
    given.cells("price")[:] = 5.0
    near = rows[np.abs(rows.cells("price") - 5) < 0.25]
    rng = np.random.default_rng(4)
    for draws in (model.sampler(given)(3000, rng), model.complete(given[np.zeros(1000, int)], rng)):
        assert (draws.cells("price") == 5).all()
        assert np.mean(draws.cells("kind") == 1) == pytest.approx(np.mean(near.cells("kind") == 1), abs=0.1)


def test_working_hours_stay_working_hours():
    rng = np.random.default_rng(5)
    days = rng.choice([day for day in range(19_000, 19_700) if (day + 3) % 7 < 5], 4000)
    stamps = (days * 86_400 + rng.integers(9 * 3600, 17 * 3600, len(days))).astype(float)
    margin = fit_numbers(Column("at", "integer", (), unit="second"), stamps, np.ones(len(days)))
    day, second = np.divmod(margin.entries_at(rng.random(4000)), 86_400)
    assert np.mean(((day + 3) % 7 < 5) & (second >= 9 * 3600) & (second < 17 * 3600)) > 0.99


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=40), st.sampled_from([None, 0, 2]), st.booleans()
)
def test_any_numbers_have_cells_that_hold_their_draws(values, decimals, private):
    numbers = np.array(values) if decimals is None else np.round(values, decimals)
    column = Column("x", "real", (), decimals=decimals, private=private)
    margin = fit_numbers(column, numbers, np.ones(len(numbers)))
    drawn = margin.entries_at(margin.below[:-1] + margin.masses / 2)
    assert (margin.scale.locate(drawn) == np.arange(margin.scale.size)).all()
    scored = np.array([*numbers, 1e300])
    assert np.isfinite(margin.log_prob(scored, margin.span(scored)[1])).all()


@pytest.mark.parametrize("damage", ["order", "network", "signal", "cuts", "counts", "missing"])
def test_a_damaged_cascade_is_refused(model, damage):
    data = json.loads(json.dumps(model.to_json()))
    last = data["stages"][-1]
    if damage == "order":
        data["stages"].reverse()
    elif damage == "network":
        last["network"]["sizes"][1] += 1
    elif damage == "signal":
        last["reads"][0][1][0] = 9999
    elif damage == "cuts":
        last["cuts"].reverse()
    elif damage == "counts":
        last["margin"]["counts"].pop()
    else:
        data["stages"].pop()
    with pytest.raises(ValueError, match=r"later one|malformed|no stage"):
        Cascade.from_json(data, model.schema, None)


def test_a_rare_label_that_goes_with_a_date_is_drawn_at_its_rate():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": np.datetime64("2020-01-01") + np.sort(rng.integers(0, 1500, 3000))})
    rows["label"] = rng.choice(list("abc"), 3000)
    rows.loc[rng.choice(600, 9, replace=False), "label"] = "rare"
    draws = satisfit.learn(rows, "cascade", seed=0).sample(200_000, seed=0)
    assert (draws.label == "rare").mean() == pytest.approx(0.003, rel=0.15)


def test_rows_with_the_same_unknown_cell_are_scored_by_the_same_tries(model, rows):
    partial = rows[np.tile(np.arange(3000), 2)]
    partial.cells("size")[:] = np.nan
    first, second = model.log_prob(partial).reshape(2, -1)
    assert np.allclose(first, second)


def test_equal_partial_rows_are_completed_apart_and_unequal_ones_by_their_own_cells(model):
    partial = Table.unknown(model.schema, 600)
    partial.cells("price")[:] = np.repeat([2.0, 8.0], 3)[np.arange(600) % 6]
    filled = model.complete(partial, np.random.default_rng(0))
    assert np.mean(np.abs(filled.cells("size") / 2 - partial.cells("price")) < 1) > 0.95
    assert np.mean(filled.cells("size")[::3] != filled.cells("size")[1::3]) > 0.3
