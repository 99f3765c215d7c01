import math

import numpy as np
import pytest

import satisfit
from satisfit import Lesson, Oracle, Sample, Space, Task, TooHardError, cube
from satisfit_plugins.dnf.counting import karp_luby
from satisfit_plugins.dnf.disjunctions import learn_disjunction
from satisfit_plugins.dnf.formula import DNF, random_dnf
from satisfit_plugins.dnf.intersections import intersect_rows
from satisfit_plugins.dnf.sampling import karp_luby_generator


def setting(n, rng):
    return {"space": Space(n), "counter": karp_luby, "generator": karp_luby_generator, "rng": rng}


def draw(g, count, rng):
    return karp_luby_generator(g, Space(g.n))(count, rng)


@pytest.mark.parametrize("guessed", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_the_pool_holds_every_term_and_none_larger_than_the_target(seed, guessed):
    rng = np.random.default_rng(seed)
    f = random_dnf(16, rng=rng, terms=3, width=6)
    density = math.log2(f(cube(16)).mean())
    sample = Sample.of(draw(f, 3000, rng))
    *_, candidate = intersect_rows(
        Task(sample=sample, log2_density=density if guessed else None, **setting(16, rng))
    )
    assert all(term in candidate.features.terms for term in f.terms)
    assert candidate.g.widths.min() >= math.floor(-density)
    assert candidate.log2_densities[0] == pytest.approx(density, abs=0.15)


def test_too_many_rounds_are_refused_with_their_number():
    rng = np.random.default_rng(0)
    task = Task(sample=Sample.of(Space(100).draw(10, rng)), **setting(100, rng))
    with pytest.raises(TooHardError, match=r"needs 1\.1e15 rounds"):
        list(intersect_rows(task, s=10, least_share=0.1))
    with pytest.raises(TooHardError, match="rounds for s=40"):
        list(intersect_rows(task, s=40))


def test_told_no_s_it_doubles_and_the_sq_step_makes_the_result_right():
    rng, every = np.random.default_rng(0), cube(16)
    f = random_dnf(16, rng=rng, terms=6, width=5)
    rows = draw(f, 5000, rng)
    pools = list(intersect_rows(Task(sample=Sample.of(rows), **setting(16, rng))))
    assert [each.label for each in pools][-2:] == ["s=2", "s=4"]
    assert all((each.g(every) != f(every)).sum() > f(every).sum() / 2 for each in pools)
    model = satisfit.learn(
        rows, "dnf", seed=0, densifier="term-intersection", sq_learner="sparse-disjunction"
    )
    assert model.report["stage"] == "sq-learner"
    assert (model.concept(every) == f(every)).all()


def test_a_parity_is_not_taken_for_the_empty_term():
    every = cube(10)
    valid = every[:, :3].sum(axis=1) % 2 == 1
    rows = np.random.default_rng(0).choice(every[valid], 3000)
    model = satisfit.learn(
        rows, "dnf", seed=0, densifier="term-intersection", sq_learner="sparse-disjunction"
    )
    assert (model.concept(every) == valid).all()


class CoarseOracle(Oracle):
    def _answer(self, value):
        return np.round(value, 2)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_sparse_disjunction_is_picked_from_decoys_with_coarse_answers_and_noise(noise):
    rng = np.random.default_rng(0)
    f = random_dnf(16, rng=rng, terms=4, width=6)
    shortened = [dict(list(term.items())[1:]) for term in f.terms]
    pool = DNF.from_terms(16, [*shortened, *random_dnf(16, rng=rng, terms=40, width=6).terms, *f.terms])
    rows = np.concatenate([draw(f, 4000, rng), draw(pool, int(4000 * noise), rng)])
    share = pool(cube(16)).mean()
    oracle = CoarseOracle(rows, np.ones(len(rows)), lambda m: draw(pool, m, rng), f(cube(16)).mean() / share)
    lesson = Lesson(g=pool, log2_share=math.log2(share), features=pool, epsilon=0.01, **setting(16, rng))
    (h,) = learn_disjunction(oracle, lesson, s=4)
    assert h.terms == f.terms


@pytest.mark.parametrize("junk", [0, 60])
def test_a_term_rarer_than_one_in_s_is_found_among_the_uncovered_rows(junk):
    rng = np.random.default_rng(0)
    f = DNF.from_terms(30, [dict.fromkeys(range(3), 1), dict.fromkeys(range(3, 8), 0)])
    rows = np.concatenate([draw(f, 3000, rng), Space(30).draw(junk, rng)])
    parts = {"densifier": "term-intersection", "sq_learner": "sparse-disjunction"}
    model = satisfit.learn(rows, "dnf", seed=0, settings={"densifier.s": 2}, **parts)
    assert sorted(model.concept.signed_terms()) == sorted(f.signed_terms())


def test_the_papers_parts_learn_a_target_through_the_pipeline():
    rng = np.random.default_rng(0)
    f = random_dnf(30, rng=rng, terms=3, width=6)
    parts = {"densifier": "term-intersection", "sq_learner": "sparse-disjunction"}
    model = satisfit.learn(draw(f, 2000, rng), "dnf", seed=0, settings={"densifier.s": 3}, **parts)
    assert sorted(model.concept.signed_terms()) == sorted(f.signed_terms())
