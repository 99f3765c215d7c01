import numpy as np
import pytest

import toys
from satisfit import Conjunction, Sample, SatisfitError, Space, Task, automatic_densifier, cube
from satisfit.rules.online import estimate_fill

N = 14
TARGET = toys.Subcube(N, tuple((bit, bit % 2) for bit in range(12)))


class Elimination:
    """An online learner for subcubes of a known list: it predicts with the largest that still fits."""

    def __init__(self, space):
        self.left = [toys.Subcube(space.n, TARGET.literals[:width]) for width in range(13)]
        self.left.insert(3, toys.Subcube(space.n, ((0, 1), (1, 0))))
        self.mistake_bound = len(self.left)
        self.examples = []

    def hypothesis(self):
        return self.left[0]

    def update(self, row, label):
        assert self.hypothesis()(row[None])[0] != label
        self.examples.append((row, label))
        self.left = [concept for concept in self.left if concept(row[None])[0] == label]
        return bool(self.left)


def densify(new_learner=Elimination, gamma=None, **more):
    rows = cube(N)[TARGET(cube(N))]
    tools = {"counter": toys.count, "generator": toys.generate, "rng": np.random.default_rng(0)}
    task = Task(sample=Sample.of(rows), space=Space.cube(N), **tools, **more)
    return list(automatic_densifier(new_learner)(task, gamma=gamma))


def density_in(g):
    assert g(cube(N)[TARGET(cube(N))]).all()
    return TARGET(cube(N)[g(cube(N))]).mean()


@pytest.mark.parametrize("gamma", [1 / 8, 1 / 64])
def test_with_a_guess_it_stops_once_g_is_gamma_dense(gamma):
    (candidate,) = densify(gamma=gamma, log2_density=-12)
    assert gamma <= density_in(candidate.g) < 1
    assert list(candidate.log2_densities) == [-12]


def test_the_papers_gamma_takes_the_whole_space_for_all_but_the_sparsest_targets():
    (candidate,) = densify(log2_density=-11)
    assert candidate.g(cube(N)).all()


def test_without_a_guess_it_yields_the_smallest_g_and_measures_the_density():
    (candidate,) = densify()
    with pytest.warns(UserWarning, match="gamma has no effect"):
        assert densify(gamma=1 / 2)[0].g == candidate.g
    assert density_in(candidate.g) >= 1 / 8
    assert list(candidate.log2_densities) == [pytest.approx(-12, abs=0.1)]


@pytest.mark.parametrize("least", [11, 13, 15])
def test_the_share_of_g_that_a_halfspace_fills_is_measured_from_its_rows(least):
    rng, rows = np.random.default_rng(least), cube(20)
    valid = rows[rows.sum(axis=1) >= least]
    fill = estimate_fill(rng.choice(valid, 10_000), Space.cube(20).draw(200_000, rng))
    assert fill == pytest.approx(len(valid) / len(rows), rel=0.08)


def test_a_refit_of_g_and_h_keeps_g():
    g = toys.Subcube(N, TARGET.literals[:9])
    (candidate,) = densify(start=Conjunction(N, (g, toys.Odd(N, ((13, 1),)))))
    assert candidate.g == g
    assert list(candidate.log2_densities) == [pytest.approx(-12, abs=0.1)]


def test_a_refit_takes_its_guess_from_the_earlier_rule():
    (candidate,) = densify(gamma=1 / 8, start=TARGET)
    assert list(candidate.log2_densities) == [-12]


def test_a_rejected_row_is_shown_as_positive_and_a_draw_as_negative():
    learner = Elimination(Space.cube(N))
    learner.left.insert(0, toys.Subcube(N, ((0, 1),)))
    densify(lambda space: learner, gamma=1 / 64, log2_density=-12)
    assert [label for _, label in learner.examples[:2]] == [True, False]
    assert all(TARGET(row[None])[0] == label for row, label in learner.examples)


def test_a_learner_that_never_holds_the_rows_is_given_up():
    class Stubborn(Elimination):
        def update(self, row, label):
            return True

        def hypothesis(self):
            return toys.Subcube(N, empty=True)

    assert densify(Stubborn) == []


@pytest.mark.parametrize("gamma", [0, -1, 2])
def test_a_bad_gamma_is_refused(gamma):
    with pytest.raises(SatisfitError, match="gamma"):
        densify(gamma=gamma)
