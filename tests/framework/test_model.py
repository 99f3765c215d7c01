import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import satisfit
import toys
from satisfit import EmptySetError, Registry, SatisfitError, Space, cube
from toys import Subcube

RULE = toys.clauses(12, [1, 2], [-2, 3, 4], [-5, -6], [7, -12, 1])
VALID = cube(12)[RULE.concept(cube(12))]


@pytest.mark.parametrize("empty", [1, 5, 10, 12])
def test_empty_cells_are_summed_out(empty):
    rows = VALID[::300].astype(float)
    rows[:, 12 - empty :] = np.nan
    truth = [(VALID[:, : 12 - empty] == row[: 12 - empty]).all(axis=1).mean() for row in rows]
    assert RULE.score_samples(rows) == pytest.approx(np.log(truth))


def test_a_count_with_given_values_matches_enumeration():
    assert RULE.count({"x1": 0, "x5": 1}) == ((VALID[:, 0] == 0) & (VALID[:, 4] == 1)).sum()
    assert RULE.count({"x1": 0, "x2": 0}).to_json()["log2_count"] is None


def test_a_condition_of_probability_two_to_the_minus_thirty_gives_every_row():
    model = toys.source(Subcube(60, ((40, 1),)))
    rows = model.sample(500, given={f"x{k}": 1 for k in range(1, 31)}, seed=0)
    assert rows.shape == (500, 60)
    assert rows[:, :30].all()
    assert rows[:, 40].all()
    assert 0.4 < rows[:, 50].mean() < 0.6


def test_an_impossible_condition_and_an_empty_set_are_errors():
    with pytest.raises(EmptySetError, match="no valid row has x1=0"):
        toys.source(Subcube(4, ((0, 1),))).sample(1, given={"x1": 0})
    with pytest.raises(EmptySetError, match="empty"):
        toys.source(Subcube(4, empty=True)).sample(1)


def test_unique_and_exclude_use_up_exactly_what_remains():
    model = toys.source(Subcube(6, ((0, 1),)))
    inside = cube(6)[model.concept(cube(6))]
    seen = np.vstack([inside[:12], inside[:3], np.zeros((1, 6), np.uint8)])
    assert sorted(map(tuple, model.sample(20, unique=True, exclude=seen, seed=0))) == sorted(
        map(tuple, inside[12:])
    )
    with pytest.raises(SatisfitError, match="only 20 remain"):
        model.sample(21, unique=True, exclude=seen)
    with pytest.raises(SatisfitError, match="only 10 remain"):
        model.sample(11, unique=True, exclude=seen, given={"x2": 1})
    with pytest.raises(SatisfitError, match="only 0 remain"):
        model.sample(1, exclude=inside)


def test_completion_keeps_filled_cells_and_obeys_the_rule():
    rows = np.full((200, 12), np.nan)
    rows[::2, 0], rows[1::2, 4] = 0, 1
    filled = RULE.complete(rows, seed=0)
    assert RULE.predict(filled).all()
    assert not filled[::2, 0].any()
    assert filled[1::2, 4].all()
    rows[7, 5] = 1
    with pytest.raises(SatisfitError, match="row 8"):
        RULE.complete(rows)


def test_runs_differ_without_a_seed_and_agree_with_one():
    assert (RULE.sample(50) != RULE.sample(50)).any()
    assert (RULE.sample(50, seed=3) == RULE.sample(50, seed=3)).all()
    first, second = (satisfit.learn(VALID, registry=toys.registry()).report["seed"] for _ in range(2))
    assert first != second


def test_a_weight_of_three_acts_as_three_copies_in_any_order():
    rng = np.random.default_rng(0)
    rows, weights = VALID[::9], rng.integers(1, 4, len(VALID[::9]))
    weighted = satisfit.learn(rows, weight=weights, seed=1, registry=toys.registry())
    copied = satisfit.learn(
        rng.permutation(np.repeat(rows, weights, axis=0)), seed=1, registry=toys.registry()
    )
    assert weighted.report == copied.report


def test_a_dataframe_comes_back_as_one_with_its_own_values():
    frame = pd.DataFrame({"on": [True] * 60, "code": ["007", "NA", "None"] * 20, "same": ["k"] * 60})
    model = satisfit.learn(frame, seed=0, registry=toys.registry())
    drawn = model.sample(50, seed=0)
    assert list(drawn.columns) == ["on", "code", "same"]
    assert drawn["on"].dtype == bool
    assert set(map(tuple, drawn.to_numpy())) == set(map(tuple, frame.to_numpy()))
    scores = model.score(frame[["same", "code", "on"]].replace("NA", "7")[:2])
    assert scores.accepted.tolist() == [True, False]
    assert scores.log_prob.tolist() == [pytest.approx(-math.log(3)), -math.inf]
    assert "'7'" in scores.reason[1]
    assert "'code'" in scores.reason[1]


def test_required_constraints_and_invalid_rows_are_obeyed(tmp_path):
    rows = cube(8)[(cube(8)[:, 0] == 1) & (cube(8)[:, 1] >= cube(8)[:, 2])]
    wrong, rows = rows[:2], rows[2:]
    known = toys.clauses(8, [2, -3])
    model = satisfit.learn(rows, "subcube", require=known, invalid=wrong, seed=0, registry=toys.registry())
    model.save(tmp_path / "model.json")
    model = satisfit.load(tmp_path / "model.json", registry=toys.registry())
    assert sorted(map(tuple, cube(8)[model.predict(cube(8))])) == sorted(map(tuple, rows))
    assert set(model.score(wrong).reason) == {"given as invalid"}
    assert model.score([[1, 0, 1, 0, 0, 0, 0, 0]]).reason[0] == "breaks the requirement: x2 or not x3"
    with pytest.raises(SatisfitError, match="also among the valid"):
        satisfit.learn(rows, invalid=rows[:1], registry=toys.registry())


def test_excluding_invalid_rows_keeps_the_count_exact():
    rows = cube(7)[cube(7)[:, 0] == 1]
    model = satisfit.learn(rows[3:], "subcube", invalid=rows[:3], seed=0, registry=toys.registry())
    assert (model.count(), model.count().exact) == (61, True)
    assert model.count({"x2": 1}) == rows[3:, 1].sum()


@pytest.mark.parametrize("n", [12, 40])
def test_distance_matches_enumeration(n):
    rules = ([[1, 2], [-3, 4]], [[1, 2], [5, 6, -1]])
    a, b = (toys.clauses(6, *rule).concept(cube(6)) for rule in rules)
    truth = np.abs(a / a.sum() - b / b.sum()).sum() / 2
    found = satisfit.distance(*(toys.clauses(n, *rule) for rule in rules), draws=50_000, seed=0)
    assert found.exact == (n == 12)
    assert found.low - 1e-12 <= truth <= found.high + 1e-12
    assert found.high - found.low < 0.012


def test_distance_matches_columns_by_name_and_minds_weights():
    a = toys.source(Subcube(30, ((0, 1),)), [f"c{k}" for k in range(30)])
    b = toys.source(Subcube(30, ((29, 1),)), [f"c{k}" for k in reversed(range(30))])
    assert satisfit.distance(a, b, draws=2000, seed=0).tv == 0
    tilted = toys.source(Subcube(30, ((0, 1),)), space=Space(30, (), {1: Fraction(1, 4)}))
    assert satisfit.distance(a, tilted, draws=20_000, seed=0).tv == pytest.approx(0.25, abs=0.01)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.json"
    satisfit.learn(cube(6)[::2], "subcube", seed=0, registry=toys.registry()).save(path)
    return path


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "not a model"),
        (lambda text: "[1]", "not a satisfit model"),
        (lambda text: text.replace('"version":3', '"version":4'), "newer.*Upgrade"),
        (lambda text: text.replace('"literals":[[0,0]]', '"literals":[[0,1]]'), "damaged"),
        (lambda text: text.replace('"schema"', '"scheme"'), "damaged"),
        (lambda text: text.replace('"verdict"', '"verdikt"'), "damaged"),
        (
            lambda text: text.replace('{"class":"subcube","data"', '{"class":"os:system","data"'),
            "no class 'os:system'",
        ),
    ],
)
def test_a_bad_model_file_gets_one_clear_message(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(SatisfitError, match=message):
        satisfit.load(saved, registry=toys.registry())


def test_a_model_may_be_reformatted_but_needs_its_plugin(saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True))
    assert satisfit.load(saved, registry=toys.registry()).count() == 32
    with pytest.raises(SatisfitError, match="needs a plugin"):
        satisfit.load(saved, registry=Registry())


@pytest.fixture(scope="module")
def steep():
    """Eight independent columns that are rarely 1, so the least likely of the 256 rows is about 1e-10."""
    rows = np.random.default_rng(0).random((4000, 8)) < 0.06
    return satisfit.learn(rows.astype(int), "histogram", seed=0)


def test_unique_draws_reach_the_rarest_rows_of_a_skewed_model(steep):
    assert len(np.unique(steep.sample(256, unique=True, seed=0), axis=0)) == 256
    assert len(np.unique(steep.sample(128, unique=True, given={"x1": 1}, seed=0), axis=0)) == 128


def test_draws_that_avoid_the_common_rows_keep_the_odds_of_the_rest(steep):
    every = cube(8)
    rare = every.sum(axis=1) >= 5
    draws = steep.sample(20_000, exclude=every[~rare], seed=0)
    chances = np.exp(steep.score_samples(every[rare]))
    assert draws.sum(axis=1).min() == 5
    assert draws.mean(axis=0) == pytest.approx(chances @ every[rare] / chances.sum(), abs=0.015)


def test_a_saved_formula_keeps_the_scale_of_its_weights(tmp_path):
    (tmp_path / "f.cnf").write_text("p cnf 2 1\nc MUST MULTIPLY BY 1024 0\n1 2 0\n")
    model = satisfit.load(tmp_path / "f.cnf")
    model.save(tmp_path / "f.json")
    assert satisfit.load(tmp_path / "f.json").count() == model.count() == 3072
