"""The learner, from rows to a model."""

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit import EmptySetError, Formula, Model, Registry, SatisfitError, Space, cube
from satisfit_plugins.cnf.formula import CNF
from satisfit_plugins.dnf.tree.targets import random_tree
from satisfit_plugins.histogram.densities.flat import Flat
from satisfit_plugins.histogram.learning.reduction import histogram_of

# Exactly one of x1..x3; x4 requires x5; x5 excludes x6; x7 and x8 require x1; x9 if and only if x10.
RULE = CNF(12, [(1, 2, 3), (-1, -2), (-1, -3), (-2, -3), (-4, 5), (-5, -6), (-7, -8, 1), (-9, 10), (9, -10)])
EVERY = cube(12)


def skewed(kind, rng):
    logs = {
        "weights": EVERY @ rng.normal(0, 0.8, 12),
        "pairs": (EVERY * np.roll(EVERY, 5, axis=1)) @ rng.normal(0, 1.2, 12),
        "popular rows": -np.log(1.0 + rng.permutation(len(EVERY))),
    }[kind]
    masses = np.exp(logs) * RULE(EVERY)
    return masses / masses.sum()


@pytest.fixture(scope="module", params=["weights", "pairs", "popular rows"])
def constrained(request):
    rng = np.random.default_rng(0)
    masses = skewed(request.param, rng)
    rows = EVERY[rng.choice(len(EVERY), 5000, p=masses)]
    return satisfit.learn(rows, seed=0, keep_records=request.param == "popular rows"), masses


def test_auto_reproduces_a_skew_and_keeps_the_constraints(constrained):
    model, masses = constrained
    assert model.concept_class == "histogram"
    assert np.abs(np.exp(model.score_samples(EVERY)) - masses).sum() / 2 < 0.1
    assert RULE(model.sample(5000, seed=0)).all()


def test_scores_are_finite_sum_to_one_and_leave_little_outside_the_rule(constrained):
    model, _ = constrained
    logs, accepted = model.score_samples(EVERY), model.predict(EVERY)
    assert np.isfinite(logs).all()
    assert np.exp(logs).sum() == pytest.approx(1, abs=1e-9)
    assert np.exp(logs[~accepted]).sum() < 0.001
    assert not accepted[~RULE(EVERY)].any()


def test_even_draws_ignore_the_skew(constrained):
    model, _ = constrained
    draws = model.sample(20_000, seed=0, even=True)
    assert np.abs(draws.mean(axis=0) - EVERY[RULE(EVERY)].mean(axis=0)).max() < 0.03
    assert model.count() == pytest.approx(RULE(EVERY).sum(), rel=0.05)


def test_a_condition_that_breaks_a_constraint_is_an_error(constrained):
    with pytest.raises(EmptySetError, match="impossible"):
        constrained[0].sample(1, given={"x4": 1, "x6": 1})


def test_junk_rows_do_not_hide_the_constraints():
    rng = np.random.default_rng(0)
    rows = np.hstack([EVERY[rng.choice(len(EVERY), 1500, p=skewed("weights", rng))] for _ in range(4)])
    rows[:15] = rng.integers(0, 2, (15, 48))
    model = satisfit.learn(rows, "histogram", seed=0, settings={"histogram.effort": 0.3})
    assert RULE(model.sample(2000, seed=0).reshape(-1, 12)).mean() > 0.995
    assert model.report["set_aside"] == list(range(1, 16))


def test_sparse_rows_get_no_constraints_and_richer_pieces():
    rng = np.random.default_rng(0)
    chances = rng.beta(0.3, 6, (4, 40)) + 0.004
    rows = (rng.random((3000, 40)) < chances[rng.integers(4, size=3000)]).astype(int)
    truth = np.log(np.where(rows[2000:, None], chances, 1 - chances).prod(axis=2).mean(axis=1))
    model = satisfit.learn(rows[:2000], "histogram", seed=0, settings={"histogram.effort": 0.3})
    assert model.distribution.rule is None
    assert model.score_samples(rows[2000:]).mean() > truth.mean() - 0.15


def test_a_required_formula_is_kept_though_the_rows_do_not_show_it():
    rows = (np.random.default_rng(0).random((300, 6)) < 0.15).astype(int)
    required = CNF(6, [(-1, -2, -3), (-4, -5)])
    model = satisfit.learn(
        rows, "histogram", seed=0, require=Model.from_formula(Formula(required, Space.cube(6)))
    )
    assert np.array_equal(model.predict(cube(6)), required(cube(6)))
    assert required(model.sample(20_000, seed=0)).all()


@pytest.fixture(scope="module")
def planted():
    target = satisfit.generate("histogram", 5, seed=3, pieces=6)
    return target, satisfit.learn(target.sample(10_000, seed=0), seed=0)


def test_a_planted_histogram_comes_back_flat_with_about_as_many_pieces(planted):
    target, model = planted
    assert isinstance(model.distribution.inner.density, Flat)
    assert len(model.distribution.inner.density.boxes) <= 8
    points = np.random.default_rng(0).random((100_000, 5))
    own, true = np.exp(model.score_samples(points)), np.exp(target.score_samples(points))
    assert true.mean() == pytest.approx(1, abs=0.03)
    assert np.abs(own - true).mean() / 2 < 0.03


def test_flat_pieces_are_listed_in_the_users_words():
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue\n"], 1500, p=[0.8, 0.1, 0.1])
    age = np.where(colour == "red", rng.integers(18, 40, 1500), rng.integers(18, 90, 1500))
    model = satisfit.learn(pd.DataFrame({"colour": colour, "age": age}), seed=0, numeric=["age"])
    assert "colour=red and age <= 39" in model.distribution.describe()
    assert "range of age: 18 to 89" in model.distribution.describe()


def test_flat_pieces_speak_of_blanks_and_dates():
    rng = np.random.default_rng(0)
    late = rng.random(1000) < 0.7
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 100, 1000) + 100 * late, "D")
    rows = pd.DataFrame({"day": day, "kwh": np.where(late, rng.uniform(20, 90, 1000).round(1), np.nan)})
    text = satisfit.learn(
        rows, "histogram", seed=0, settings={"histogram.form": "flat"}
    ).distribution.describe()
    assert "day <= 2024-04-09 and kwh is blank" in text
    assert "range of day: 202" in text
    assert "range of kwh: 20" in text


def test_show_plots_the_pieces(planted, cli, tmp_path):
    planted[1].save(tmp_path / "model.json")
    assert cli("show", tmp_path / "model.json", "--plot", tmp_path / "pieces.png").code == 0
    assert (tmp_path / "pieces.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_has_the_chosen_columns_and_an_outline_for_each_piece(planted, constrained):
    from matplotlib.figure import Figure

    for model, outlines in (
        (planted[1], len(planted[1].distribution.inner.density.boxes)),
        (constrained[0], 0),
    ):
        model.distribution.plot(figure := Figure(), ["x4", "x2"])
        axes = figure.axes[0]
        assert (axes.get_xlabel(), axes.get_ylabel(), len(axes.patches)) == ("x4", "x2", outlines)
    with pytest.raises(SatisfitError, match="no column 'z'"):
        model.distribution.plot(Figure(), ["z"])


def test_a_trees_histogram_is_its_uniform_distribution_on_the_halves():
    tree = random_tree(6, rng=np.random.default_rng(0), leaves=12)
    histogram = Model(histogram_of(tree), Registry.installed())
    valid = tree(cube(6))
    assert np.exp(histogram.score_samples(cube(6) / 2 + 0.2)) == pytest.approx(valid / valid.mean(), rel=1e-3)
    assert tree((histogram.sample(2000, seed=0) >= 0.5).astype(np.uint8)).all()


@pytest.mark.parametrize("numeric", [True, False])
def test_the_papers_reduction_recovers_a_trees_histogram(numeric):
    tree = random_tree(6, rng=np.random.default_rng(0), leaves=12)
    points, probes = Model(histogram_of(tree), Registry.installed()).sample(2000, seed=0), cube(6)
    rows, probes = (points, probes / 2 + 0.2) if numeric else ((points >= 0.5).astype(int), probes)
    model = satisfit.learn(rows, "histogram", seed=0, settings={"histogram.form": "tree"})
    masses = np.exp(model.score_samples(probes))
    assert masses / masses.sum() == pytest.approx(tree(cube(6)) / tree(cube(6)).sum(), abs=1e-4)


def test_a_seed_fixes_the_model_and_a_weight_acts_as_copies():
    rows = pd.DataFrame({"a": list("xxyyz"), "b": list("pqpqq"), "copies": [90, 30, 3, 40, 9]})
    weighted = satisfit.learn(rows, "histogram", weight="copies", seed=1)
    repeated = satisfit.learn(rows.loc[rows.index.repeat(rows.pop("copies"))], "histogram", seed=1)
    assert weighted.distribution.to_json() == repeated.distribution.to_json()


@pytest.mark.parametrize("rows", [[[0], [1]], [[0, 1], [1, 0], [1, 0]], [[0.5, 1], [0.25, 1], [7.5, 1]]])
def test_the_smallest_tables_give_a_model(rows):
    model = satisfit.learn(rows, "histogram", seed=0)
    assert np.isfinite(model.score_samples(rows)).all()
    assert np.isfinite(model.score_samples(model.sample(20, seed=0))).all()


def test_an_unknown_form_is_refused_with_the_choices():
    with pytest.raises(SatisfitError, match="auto, flat, rich, tree"):
        satisfit.learn([[0], [1]], "histogram", settings={"histogram.form": "round"})
