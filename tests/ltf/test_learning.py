import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from satisfit import Lesson, Oracle, Sample, Space, Task, TooHardError, cube
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.learning.densifier import smallest_halfspace
from satisfit_plugins.ltf.learning.learner import soft_edge
from satisfit_plugins.ltf.parts import count, dyer_generator
from satisfit_plugins.ltf.proved.ellipsoid import Ellipsoid, online
from satisfit_plugins.ltf.targets import random_halfspace

TOOLS = {"counter": count, "generator": dyer_generator}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw(g, rows, rng, space=None):
    return dyer_generator(g, space or Space.cube(g.n), epsilon=0)(rows, rng)


def distance(f, h, rng, space=None):
    """Between uniform distributions on two sets, it is the larger share of one that is outside the other."""
    return max(1 - a(draw(b, 20_000, rng, space)).mean() for a, b in ((f, h), (h, f)))


def task_for(rows, rng, space=None, **more):
    return Task(sample=Sample.of(rows), space=space or Space.cube(rows.shape[1]), rng=rng, **TOOLS, **more)


def learned(rows, rng, space=None, oracle_class=Oracle):
    """The default densifier's g and the SQ learner's h, without the tournament."""
    task = task_for(rows, rng, space)
    (candidate,) = smallest_halfspace(task)
    inside = rows[candidate.g(rows)]
    oracle = oracle_class(inside, np.ones(len(inside)), None, 0.25)
    lesson = Lesson(
        g=candidate.g, log2_share=0, features=candidate.features, space=task.space, rng=rng, **TOOLS
    )
    return candidate.g, next(soft_edge(oracle, lesson))


def test_a_knapsack_is_learned_as_a_capacity_with_no_row_set_aside(rng):
    weights = np.append(rng.integers(1, 1000, 58), [5000, 7000])
    target = Halfspace(tuple(-weights), -1500)
    rows = draw(target, 6000, rng)
    model = satisfit.learn(rows, "ltf", seed=0)
    assert distance(target, model.concept, rng) <= 0.012
    assert model.concept(rows).all()
    assert "<=" in model.describe()
    assert not model.sample(5000, seed=0)[:, -2:].any()


def test_the_sq_stage_wins_on_a_dense_target(rng):
    target = random_halfspace(50, rng=rng, max_weight=1000, density=0.7)
    model = satisfit.learn(draw(target, 5000, rng), "ltf", seed=0)
    assert model.report["stage"] == "sq-learner"
    assert distance(target, model.concept, rng) <= 0.02


def test_a_few_rows_a_weight_still_beat_the_uniform_distribution(rng):
    target = random_halfspace(200, rng=rng, density=0.6)
    assert distance(target, satisfit.learn(draw(target, 1000, rng), "ltf", seed=0).concept, rng) <= 0.2


@pytest.mark.parametrize(("log2_density", "junk"), [(-18, 0.02), (-18, 0.25), (-4, 0.05), (-0.7, 0.05)])
def test_junk_at_an_unknown_rate_is_left_out(rng, log2_density, junk):
    target = random_halfspace(50, rng=rng, max_weight=1000, log2_density=log2_density)
    rows = draw(target, 6000, rng)
    rows[: int(6000 * junk)] = Space.cube(50).draw(int(6000 * junk), rng)
    assert distance(target, learned(rows, rng)[1], rng) <= 0.02


def test_near_misses_are_left_out(rng):
    target = random_halfspace(50, rng=rng, log2_density=-15)
    rows = draw(target, 6000, rng)
    rows[np.arange(200)[:, None], rng.integers(0, 50, (200, 2))] ^= 1
    assert distance(target, learned(rows, rng)[1], rng) <= 0.02


@pytest.mark.parametrize("seed", range(4))
def test_a_rule_on_few_columns_is_found_exactly(seed):
    rng = np.random.default_rng(seed)
    target = random_halfspace(60, rng=rng, relevant=10, max_weight=19, log2_density=-1 - seed)
    _, h = learned(draw(target, 10_000, rng), rng)
    used = np.flatnonzero(target.weights)
    rows = np.zeros((1024, 60), np.uint8)
    rows[:, used] = cube(10)
    assert set(np.flatnonzero(h.weights)) <= set(used)
    assert (h(rows) == target(rows)).all()


@pytest.mark.parametrize(
    "target",
    [
        Halfspace((-1,) * 100, -20),
        Halfspace(tuple(range(1, 41)), 500),
        Halfspace((1, -1, 1) + (0,) * 27, 2),
    ],
    ids=["at most 20", "1 to 40", "conjunction"],
)
def test_small_integer_weights_are_recovered(rng, target):
    assert learned(draw(target, 8000, rng), rng)[1] == target


def test_wildly_uneven_weights_are_learned(rng):
    target = Halfspace(tuple(int(1.3**i) for i in range(1, 31)), 11_200)
    rows = draw(target, 5000, rng)
    _, h = learned(rows, rng)
    assert h(rows).all()
    assert distance(target, h, rng) <= 0.015


def test_categorical_columns_are_learned(rng):
    space = Space(50, tuple(range(start, start + 4) for start in range(0, 40, 4)))
    weights = -rng.integers(0, 500, 50)
    target = Halfspace(tuple(weights), int(np.quantile(space.draw(5000, rng) @ weights, 0.99)))
    assert distance(target, learned(draw(target, 6000, rng, space), rng, space)[1], rng, space) <= 0.015


def test_a_budget_over_categories_is_counted_and_conditioned_in_the_users_values(rng, tmp_path):
    prices = {
        "cpu": {"i3": 1, "i5": 2, "i9": 7},
        "ram": {"8G": 1, "16G": 2, "32G": 4},
        "ssd": {"no": 0, "yes": 2},
    }
    valid = [
        (cpu, ram, ssd)
        for cpu, a in prices["cpu"].items()
        for ram, b in prices["ram"].items()
        for ssd, c in prices["ssd"].items()
        if a + b + c <= 8
    ]
    (tmp_path / "builds.csv").write_text("\n".join(map(",".join, [tuple(prices), *valid * 50])))
    model = satisfit.learn(tmp_path / "builds.csv", "ltf", seed=0)
    assert model.count() == len(valid)
    assert set(map(tuple, model.sample(20, seed=0, given={"cpu": "i9"}))) == {("i9", "8G", "no")}


def test_a_complete_enumeration_gives_the_exact_rule(rng):
    target = random_halfspace(12, rng=rng, max_weight=9, signs="negative")
    model = satisfit.learn(cube(12)[target(cube(12))], "ltf", seed=0)
    assert (model.concept(cube(12)) == target(cube(12))).all()


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.integers(1, 6), st.integers(1, 12), st.sampled_from([1, 1000]), st.integers(0, 1000))
def test_any_tiny_table_gives_a_rule_that_holds_most_of_it(n, size, copies, seed):
    rng = np.random.default_rng(seed)
    rows = np.repeat(Space.cube(n).draw(size, rng), copies, axis=0)
    assert learned(rows, rng)[1](rows).mean() >= 0.25


def test_the_sq_learner_survives_noisy_answers(rng):
    class Noisy(Oracle):
        def _answer(self, value):
            return value + rng.uniform(-1e-3, 1e-3, np.shape(value))

    target = random_halfspace(40, rng=rng, max_weight=1000, density=0.3)
    assert distance(target, learned(draw(target, 5000, rng), rng, oracle_class=Noisy)[1], rng) <= 0.05


def test_the_densifier_gives_up_on_a_large_table_of_noise(rng):
    assert not list(smallest_halfspace(task_for(Space.cube(200).draw(6000, rng), rng)))


def test_a_long_table_of_another_kind_gets_no_sq_step_but_a_halfspaces_does(rng):
    rows = Space.cube(24).draw(160_000, rng)
    for valid, final in (
        (rows[:, :2].all(axis=1) | rows[:, 2:4].all(axis=1), True),
        (rows.sum(axis=1) > 12, False),
    ):
        (candidate,) = smallest_halfspace(task_for(rows[valid], rng))
        assert candidate.final == final


@pytest.mark.parametrize(("densifier", "n"), [(smallest_halfspace, 5000), (online, 200)])
def test_too_wide_a_table_is_refused_at_once(rng, densifier, n):
    with pytest.raises(TooHardError, match="at most"):
        list(densifier(task_for(Space.cube(n).draw(3, rng), rng)))


@pytest.mark.parametrize("seed", range(3))
def test_the_ellipsoid_identifies_a_halfspace_within_its_mistake_bound(seed):
    rng = np.random.default_rng(seed)
    target, learner, rows = random_halfspace(9, rng=rng), Ellipsoid(Space.cube(9)), cube(9)
    for _ in range(learner.mistake_bound):
        wrong = np.flatnonzero(learner.hypothesis()(rows) != target(rows))
        if not len(wrong):
            break
        at = rng.choice(wrong)
        assert learner.update(rows[at], bool(target(rows)[at]))
    assert not len(wrong)


@pytest.mark.parametrize("told", [True, False])
def test_the_papers_densifier_meets_both_conditions(rng, told):
    target, rows = random_halfspace(16, rng=rng, log2_density=-10), cube(16)
    guess = np.log2(target(rows).mean()) if told else None
    (candidate,) = online(task_for(draw(target, 1000, rng), rng, log2_density=guess), gamma=guess and 1 / 64)
    assert candidate.g(rows[target(rows)]).mean() >= 0.99
    assert target(rows[candidate.g(rows)]).mean() >= 1 / 64


def test_the_papers_densifier_runs_by_name(rng):
    target = random_halfspace(12, rng=rng, log2_density=-5)
    model = satisfit.learn(draw(target, 3000, rng), "ltf", seed=0, densifier="online")
    assert model.report["parts"]["densifier"] == "online"
    assert distance(target, model.concept, rng) <= 0.02


def test_the_demo_learns_the_electoral_college(cli):
    result = cli("demo", "--seed", 0, "--json").json
    assert result["tv"] <= 0.01
    assert int(result["count"]) == pytest.approx(int(result["true_count"]), rel=0.01)
    text = cli("demo", "--seed", 0).out
    assert "Verdict" in text
    assert len(text.splitlines()) <= 36


@pytest.mark.parametrize(("low", "high", "words"), [(4, 4, "= 4"), (6, 6, "= 6"), (4, 7, "is from 4 to 7")])
def test_a_sum_that_is_bounded_from_both_sides_is_learned_as_a_band(rng, low, high, words):
    truth = (low <= cube(12).sum(axis=1)) & (cube(12).sum(axis=1) <= high)
    model = satisfit.learn(rng.choice(cube(12)[truth], 2000), "ltf", seed=0)
    assert (model.predict(cube(12)) == truth).all()
    assert model.describe().endswith(f"+ x12 {words}")
