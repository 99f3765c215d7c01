"""The numbers and steps that decide what the DNF, halfspace and junta searches find, and when refine ends."""

import numpy as np
import pytest

import satisfit
from satisfit import Lesson, Oracle, Sample, Space, Task, cube
from satisfit_plugins.dnf.counting import karp_luby
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.learning.cover import Cover
from satisfit_plugins.dnf.learning.criteria import StrictCriterion
from satisfit_plugins.dnf.learning.densifier import grow_terms
from satisfit_plugins.dnf.learning.selection import select_terms
from satisfit_plugins.dnf.sampling import karp_luby_generator
from satisfit_plugins.junta.columns import ColumnSearch

DNF_TOOLS = {"counter": karp_luby, "generator": karp_luby_generator}


@pytest.mark.parametrize(("groups", "count"), [(2, 1400), (12, 6000)])
def test_terms_are_found_inside_the_literals_that_a_group_of_them_shares(groups, count):
    rng, space, terms = np.random.default_rng(1), Space(100), []
    for _ in range(groups):
        bits = rng.permutation(100).tolist()
        shared = {bit: int(rng.integers(2)) for bit in bits[:8]}
        for _ in range(12):
            terms.append(shared | {int(bit): int(rng.integers(2)) for bit in rng.choice(bits[8:], 8, False)})
    target = DNF.from_terms(100, terms)
    rows = karp_luby_generator(target, space)(count, rng)
    (candidate,) = grow_terms(Task(sample=Sample.of(rows), space=space, rng=rng, **DNF_TOOLS))
    assert sum(term in candidate.g.terms for term in target.terms) > 0.9 * target.size


@pytest.mark.parametrize(("copies", "admitted"), [(50, False), (90, True)])
def test_a_term_much_thinner_than_the_others_is_not_pure(copies, admitted):
    rows = cube(8)
    full, thin = rows[rows[:, :4].all(axis=1)], rows[~rows[:, :4].any(axis=1)]
    cover = Cover(np.vstack([*[full] * 100, *[thin] * copies]), Space(8), np.random.default_rng(0))
    cover.add((1, 3, 5, 7))
    assert StrictCriterion(cover).admits(cover.addition((0, 2, 4, 6))) == admitted


@pytest.mark.parametrize(("valid", "selected"), [(100, False), (160, True)])
def test_a_term_is_selected_if_most_of_it_is_valid(valid, selected):
    rng, pool = np.random.default_rng(0), DNF.from_terms(9, [{0: 1}])
    term = cube(9)[pool(cube(9))]
    oracle = Oracle(term[:valid], np.ones(valid), lambda count: rng.choice(term, count), valid / 256)
    lesson = Lesson(g=pool, log2_share=-1.0, space=Space(9), rng=rng, **DNF_TOOLS)
    assert bool(list(select_terms(oracle, lesson))) == selected


def test_a_junta_on_few_rows_is_reached_through_columns_that_are_not_yet_significant():
    found = 0
    for seed in range(20):
        target = satisfit.generate("junta", 60, seed=seed, relevant=8)
        columns = ColumnSearch(target.sample(400, seed=seed).astype(np.uint8), Space(60), ()).run((), 1e8)
        found += columns == set(target.concept.variables)
    assert found >= 15


def test_weights_near_whole_numbers_are_fixed_so_that_the_rest_come_out_exact():
    target = satisfit.generate("ltf", 100, seed=3, log2_density=-18)
    assert satisfit.learn(target.sample(10_000, seed=3)[:7000], "ltf", seed=3).concept == target.concept


def test_a_halfspaces_edge_is_neither_overfitted_nor_blurred():
    distances = []
    for seed in range(1, 7):
        target = satisfit.generate("ltf", 40, seed=seed, signs="negative", log2_density=-22)
        rows = target.sample(3800, seed=seed)
        model = satisfit.learn(rows[:800], "ltf", seed=seed)
        shares = model.predict(rows[800:]).mean(), target.predict(model.sample(3000, seed=0)).mean()
        distances.append(1 - min(shares))
    assert np.mean(distances) < 0.025


def test_refine_settles_after_some_hundreds_of_foreseen_answers():
    rows = np.random.default_rng(0).integers(0, 2, (80, 14))
    model = satisfit.refine(rows[rows[:, 0] <= rows[:, 1]], lambda row: row[0] <= row[1], budget=1500, seed=0)
    assert model.report["refinement"]["stopped"] == "settled"
    assert 500 < model.report["refinement"]["foreseen"] < 1000
