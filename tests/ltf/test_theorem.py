"""Theorem C.3's learner, and Theorem 1.1 from end to end. Errors are judged by enumeration."""

import numpy as np
import pytest

import satisfit
from satisfit import Lesson, Oracle, Space, TooHardError, cube
from satisfit.testing.oracles import RoundingOracle
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.parts import count, dyer_generator
from satisfit_plugins.ltf.proved.decisions import DecisionList
from satisfit_plugins.ltf.proved.learner import remove_outliers, sq_halfspace
from satisfit_plugins.ltf.targets import random_halfspace

N = 12
EVERYTHING = Halfspace((0,) * N, 0)
POWERS = tuple((-2) ** bit for bit in range(N))
CASES = {
    "majority": (Halfspace((1,) * N, 7), EVERYTHING, Space.cube(N)),
    "no margin": (Halfspace(POWERS, 77), EVERYTHING, Space.cube(N)),
    "no margin, near its edge": (Halfspace(POWERS, 1290), Halfspace(POWERS, 1100), Space.cube(N)),
    "skewed": (
        Halfspace(POWERS, -3),
        EVERYTHING,
        Space(N, (), {bit: 2 ** (-bit / 2 - 1) for bit in range(N)}),
    ),
    "in a subspace": (Halfspace(POWERS, 5), EVERYTHING, Space(N, (range(4), range(4, 7)))),
}
PAPER = {"densifier": "online", "sq_learner": "sq-halfspace", "seed": 0}


def lesson_for(g, space, rng, epsilon):
    return Lesson(
        g=g, log2_share=0, space=space, counter=count, generator=dyer_generator, rng=rng, epsilon=epsilon
    )


def error_of(h, target, g, space):
    rows = space.enumerate()
    chances = np.exp(space.log_measure(rows)) * g(rows)
    return chances[h(rows) != target(rows)].sum() / chances.sum()


def adversary(kind, rng):
    """Each moves every answer by the whole tolerance."""
    return {
        "at random": lambda value, error: value + error * rng.choice([-1, 1], value.shape),
        "downwards": lambda value, error: value - error,
        "past zero": lambda value, error: value - error * np.where(value < 0, -1, 1),
    }[kind]


class QueriesOnly(RoundingOracle):
    positive_mean = positive_sum = None


@pytest.mark.parametrize("kind", ["at random", "downwards", "past zero"])
@pytest.mark.parametrize("case", CASES)
def test_it_keeps_its_promise_against_an_adversary_that_uses_the_whole_tolerance(case, kind):
    rng, (target, g, space) = np.random.default_rng(0), CASES[case]
    oracle = QueriesOnly(target, g, space, rng, tolerance=1e-30, rounding=adversary(kind, rng))
    (h,) = sq_halfspace(oracle, lesson_for(g, space, rng, 0.002))
    assert oracle.shortfall is None
    assert error_of(h, target, g, space) <= 0.002


@pytest.mark.parametrize("case", CASES)
def test_it_survives_an_adversary_far_coarser_than_it_asks_for(case):
    rng, (target, g, space) = np.random.default_rng(0), CASES[case]
    oracle = QueriesOnly(target, g, space, rng, tolerance=1e-4, rounding=adversary("at random", rng))
    (h,) = sq_halfspace(oracle, lesson_for(g, space, rng, 0.02))
    assert oracle.shortfall.tolerance < 1e-8
    assert error_of(h, target, g, space) <= 0.02


@pytest.mark.parametrize("guess", [0.95, 1.05])
def test_the_real_oracle_serves_where_the_target_fills_a_64th_of_g_and_the_guess_is_off(guess):
    rng, space = np.random.default_rng(0), Space.cube(16)
    target, g = random_halfspace(16, rng=rng, log2_density=-6), Halfspace((0,) * 16, 0)
    rows, bias = dyer_generator(target, space, epsilon=0)(3000, rng), target(cube(16)).mean()
    oracle = Oracle(rows, np.ones(len(rows)), lambda count: space.draw(count, rng), guess * bias)
    (h,) = sq_halfspace(oracle, lesson_for(g, space, rng, 0.05 * bias / 7))
    assert error_of(h, target, g, space) <= 0.05 * bias


def test_outlier_removal_leaves_no_direction_to_a_rare_few():
    rng = np.random.default_rng(0)
    draws = (rng.random((4000, 20)) < 2.0 ** -np.arange(1, 21)).astype(np.uint8)
    inliers = remove_outliers(draws)
    kept = draws[inliers(draws)]
    assert len(kept) >= 3600
    assert all(share == 0 or share > 1 / 100 for share in kept.mean(axis=0))


@pytest.mark.parametrize(("n", "bias", "message"), [(200, 0.5, "at most 128"), (40, 2**-26, "a denser g")])
def test_a_job_past_its_limits_is_refused_before_any_draw(n, bias, message):
    oracle = Oracle(np.ones((1, n), np.uint8), np.ones(1), None, bias)
    with pytest.raises(TooHardError, match=message):
        list(sq_halfspace(oracle, lesson_for(None, Space.cube(n), None, 0.05 * bias / 7)))


def test_theorem_1_1_runs_with_no_density_given_and_is_counted_by_check(tmp_path):
    rng, rows = np.random.default_rng(0), cube(19)
    valid = random_halfspace(19, rng=rng, log2_density=-7)(rows)
    satisfit.learn(rng.choice(rows[valid], 6000), "ltf", **PAPER).save(tmp_path / "m.json")
    model = satisfit.load(tmp_path / "m.json")
    held = model.concept(rows)
    assert (held & valid).sum() >= 0.95 * max(held.sum(), valid.sum())
    assert model.report["stage"] == "g-and-h"
    assert isinstance(model.concept.parts[1], DecisionList)
    assert not model.count().exact
    assert float(model.count()) == pytest.approx(held.sum(), rel=0.015)
    assert model.concept(model.sample(500, seed=0, given={"x1": int(rows[valid][0, 0])})).all()
    assert "no proof applies" in model.summary()


@pytest.mark.parametrize(
    "decision",
    [
        {"axes": [[1, 1]], "reach": 1, "form": [1], "margin": 1},
        {"axes": [], "reach": 1, "form": [1, 1], "margin": 1},
        {"axes": [[1, 2**60]], "reach": 1, "form": [1, 1], "margin": 1},
        {"axes": [[1, 1]], "reach": "1", "form": [1, 1], "margin": 1},
    ],
)
def test_a_damaged_list_is_refused(decision):
    with pytest.raises((ValueError, TypeError)):
        DecisionList.from_json({"decisions": [decision], "otherwise": {"weights": [1], "threshold": 1}})
