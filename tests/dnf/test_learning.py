"""The default learner, through the whole pipeline or through its two parts."""

import numpy as np
import pytest

import satisfit
from satisfit import Lesson, Oracle, Sample, SatisfitError, Space, Task, cube
from satisfit.testing import RoundingOracle
from satisfit_plugins.dnf.counting import karp_luby
from satisfit_plugins.dnf.formula import DNF, random_dnf
from satisfit_plugins.dnf.learning import densifier
from satisfit_plugins.dnf.learning.densifier import grow_terms, plain_rows
from satisfit_plugins.dnf.learning.selection import select_terms
from satisfit_plugins.dnf.sampling import karp_luby_generator


def setting(space, seed=0):
    rng = np.random.default_rng(seed)
    return {"space": space, "counter": karp_luby, "generator": karp_luby_generator, "rng": rng}


def task_for(rows, **fields):
    return Task(sample=Sample.of(rows), **setting(Space.cube(rows.shape[1])), **fields)


def planted(n, terms, width, count, seed, junk=0.0):
    rng = np.random.default_rng(seed)
    target = random_dnf(n, rng=rng, terms=terms, width=width)
    rows = karp_luby_generator(target, Space.cube(n))(count, rng)
    rows[: int(junk * count)] = Space.cube(n).draw(int(junk * count), rng)
    return target, rows[rng.permutation(count)]


def terms(g):
    return sorted(g.signed_terms())


@pytest.mark.parametrize("junk", [0, 0.02])
@pytest.mark.parametrize("seed", range(2))
def test_the_exact_terms_come_back_and_only_junk_is_set_aside(seed, junk):
    target, rows = planted(100, 20, 10, 1000, seed, junk)
    model = satisfit.learn(rows, "dnf", seed=seed)
    assert terms(model.concept) == terms(target)
    assert len(model.report["set_aside"]) == (~target(rows)).sum()


@pytest.mark.parametrize(
    ("n", "size", "width", "count"), [(200, 50, 12, 1500), (60, 22, 5, 3000), (1300, 3, 1200, 200)]
)
def test_sparse_dense_and_very_wide_targets(n, size, width, count):
    target, rows = planted(n, size, width, count, seed=5, junk=0.02)
    (candidate,) = grow_terms(task_for(rows))
    assert terms(candidate.g) == terms(target)
    assert (candidate.set_aside == ~target(rows)).all()


def test_constant_columns_do_not_hide_the_terms():
    target, rows = planted(60, 12, 9, 600, seed=1)
    (candidate,) = grow_terms(task_for(np.pad(rows, ((0, 0), (0, 20)), constant_values=1)))
    assert terms(candidate.g) == sorted([*term, *range(61, 81)] for term in target.signed_terms())


def test_columns_that_move_together_are_found_though_none_is_biased():
    rows = np.random.default_rng(0).integers(0, 2, (800, 40), dtype=np.uint8)
    (candidate,) = grow_terms(task_for(np.hstack([rows, rows[:, :2]])))
    assert terms(candidate.g) == sorted([a, 2 * b, 41 * a, 42 * b] for a in (-1, 1) for b in (-1, 1))


def test_a_warm_start_is_mended_and_completed():
    target, rows = planted(80, 10, 8, 800, seed=2)
    blunt = dict(list(target.terms[0].items())[1:])
    (candidate,) = grow_terms(task_for(rows, start=DNF.from_terms(80, [blunt, *target.terms[1:6]])))
    assert terms(candidate.g) == terms(target)


def test_a_rare_term_is_found_beyond_the_rows_searched_first(monkeypatch):
    monkeypatch.setattr(densifier, "MOST_ROWS", 1000)
    target = DNF.from_terms(30, [dict.fromkeys(range(4), 1), dict.fromkeys(range(10, 23), 0)])
    rows = karp_luby_generator(target, Space.cube(30))(20_000, np.random.default_rng(0))
    (candidate,) = grow_terms(task_for(rows))
    assert terms(candidate.g) == terms(target)


def test_noise_yields_nothing():
    assert not list(grow_terms(task_for(Space.cube(40).draw(1500, np.random.default_rng(0)))))


def test_a_halfspace_is_not_memorised():
    rows = Space.cube(50).draw(100_000, np.random.default_rng(0))
    (candidate,) = grow_terms(task_for(rows[rows.sum(axis=1) > 31], quick=True))
    assert candidate.g.size < 60


@pytest.mark.parametrize("count", [20, 150, 400])
def test_too_few_rows_are_no_worse_than_plain_uniform(count):
    target, rows = planted(16, 14, 5, count, seed=count)
    everything = cube(16)
    valid, accepted = target(everything), satisfit.learn(rows, "dnf", seed=0).concept(everything)
    assert (valid & accepted).sum() / max(valid.sum(), accepted.sum()) >= valid.mean()


@pytest.mark.parametrize(
    ("rule", "size"),
    [
        (lambda rows: rows[:, :4].sum(axis=1) % 2 == 0, 8),
        (lambda rows: rows[:, :4].any(axis=1), 4),
        (lambda rows: rows[:, :7].sum(axis=1) > 3, 35),
    ],
    ids=["parity", "clause", "majority"],
)
def test_a_complete_list_gives_exactly_its_rows(rule, size):
    rows = cube(10)
    learned = satisfit.learn(rows[rule(rows)], "dnf", seed=0).concept
    assert (learned(rows) == rule(rows)).all()
    assert learned.size == size


@pytest.mark.parametrize("rows", [[[1]], [[0, 0], [1, 1]], np.eye(5, 300, dtype=int).tolist()], ids=len)
def test_a_few_rows_seen_often_are_the_whole_rule(rows):
    model = satisfit.learn(np.repeat(rows, 100, axis=0), "dnf", seed=0)
    assert model.count() == len(rows)


@pytest.mark.parametrize("kind", ["dnf", "tree"])
def test_junk_that_nearly_fills_a_small_space_is_not_taken_for_a_list(kind):
    rows = cube(6)[1:]
    valid = rows[:, :2].all(axis=1) | rows[:, 2:5].all(axis=1) | rows[:, [0, 3, 5]].all(axis=1)
    model = satisfit.learn(np.repeat(rows, np.where(valid, 400, 4), axis=0), kind, seed=0)
    assert (model.concept(rows) == valid).all()


def test_huge_weights_leave_every_row_a_copy():
    sample = Sample(cube(2), np.array([1e12, 3e12, 1, 0.1]))
    rows = plain_rows(Task(sample=sample, **setting(Space.cube(2))))
    counts = np.bincount(rows @ [1, 2])
    assert counts[2:].tolist() == [1, 1]
    assert counts[1] / counts[0] == pytest.approx(3, rel=0.01)


def test_categorical_terms_use_both_equal_and_unequal():
    space = Space(22, (range(5), range(5, 9), range(9, 12), range(12, 16)))
    target = DNF.from_terms(22, [{0: 0, 1: 0, 5: 1, 20: 1}, {9: 1, 12: 0, 17: 0, 18: 1}, {4: 1, 15: 1}])
    rows = karp_luby_generator(target, space)(2000, np.random.default_rng(0))
    (candidate,) = grow_terms(Task(sample=Sample.of(rows), **setting(space)))
    assert terms(candidate.g) == terms(target)


def test_the_same_seed_gives_the_same_rule():
    _, rows = planted(40, 12, "4..9", 300, seed=0, junk=0.05)
    first, second = (next(grow_terms(task_for(rows))).features for _ in range(2))
    assert first == second


def test_a_bad_effort_is_refused():
    with pytest.raises(SatisfitError, match="effort is 0"):
        list(grow_terms(task_for(cube(2)), effort=0))


def pool_with_decoys(seed):
    """A target, and a pool that also has its terms' halves, near misses and strangers."""
    rng = np.random.default_rng(seed)
    target = random_dnf(14, rng=rng, terms=4, width=6)
    decoys = list(random_dnf(14, rng=rng, terms=10, width=6).terms)
    for term in target.terms:
        bit, free = next(iter(term)), next(bit for bit in range(14) if bit not in term)
        decoys += [term | {free: 1}, term | {bit: 1 - term[bit]}]
    pool = DNF.from_terms(14, [*decoys, *target.terms])
    share = pool(cube(14)).mean()
    return target, Lesson(g=pool, log2_share=np.log2(share), features=pool, **setting(Space.cube(14)))


@pytest.mark.parametrize("rounding", ["to a grid", "towards zero"])
@pytest.mark.parametrize("seed", range(3))
def test_selection_picks_the_true_terms_through_a_rounding_oracle(seed, rounding):
    target, lesson = pool_with_decoys(seed)
    oracle = RoundingOracle(target, lesson.g, lesson.space, lesson.rng, tolerance=0.01, rounding=rounding)
    (h,) = select_terms(oracle, lesson)
    assert terms(h) == terms(target)


def test_selection_drops_a_term_once_later_ones_do_its_work():
    needed = [{0: 1, 2: 1, 3: 1}, {0: 1, 2: 1, 3: 0}, {1: 1, 2: 0, 3: 1}, {1: 1, 2: 0, 3: 0}]
    target, pool, space = DNF.from_terms(8, needed), DNF.from_terms(8, [{0: 1, 1: 1}, *needed]), Space.cube(8)
    lesson = Lesson(g=pool, log2_share=-1.0, features=pool, **setting(space))
    (h,) = select_terms(
        RoundingOracle(target, pool, space, lesson.rng, tolerance=0.001, rounding="to a grid"), lesson
    )
    assert terms(h) == terms(target)


def test_selection_yields_nothing_if_the_oracle_shows_no_positives():
    class Silent(Oracle):
        def _answer(self, value):
            return 0 * value

    target, lesson = pool_with_decoys(0)
    rows = cube(14)[target(cube(14))]
    assert not list(select_terms(Silent(rows, np.ones(len(rows)), lambda count: rows[:count], 0.5), lesson))


def test_selection_works_on_the_pool_of_the_papers_densifier():
    target, rows = planted(20, 3, 5, 1500, seed=0)
    model = satisfit.learn(rows, "dnf", seed=0, densifier="term-intersection", sq_learner="term-selection")
    assert terms(model.concept) == terms(target)
    assert model.report["stage"] == "sq-learner"
