"""The tilt and the Markov chain, judged by enumeration and by known counts."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom, chisquare

from satisfit import Count, EmptySetError, Space, TooHardError, row_keys
from satisfit import expression as ex
from satisfit.engines.counting import annealing, listing
from satisfit.engines.counting.affine import Affine
from satisfit.engines.counting.solving import draw_roughly, solve
from satisfit.engines.counting.tilt import Tilt
from satisfit.engines.diagrams.components import split
from satisfit.engines.diagrams.solutions import compile_expression
from satisfit.engines.rejection import caveat_of, hit_rate

SPACES = [
    Space(12),
    Space(14, (range(3), range(5, 9)), {4: Fraction(1, 3), 10: Fraction(3, 4)}),
]


def at_most(bits, weights, limit):
    return ex.Threshold(tuple(map(int, bits)), tuple(-int(weight) for weight in weights), -int(limit))


def mixture(n, seed):
    """Two budgets, a clause, a parity and a nested condition."""
    rng = np.random.default_rng(seed)
    budgets = [at_most(range(n), w, w.sum() * 0.4) for w in rng.integers(1, 1000, (2, n))]
    nested = ex.Or((ex.And((ex.Literal(1, 0), ex.Parity((3, 9), 0))), at_most((4, 6, 10, 11), (1,) * 4, 1)))
    return ex.And((*budgets, ex.Or((ex.Literal(0), ex.Literal(7, 0))), ex.Parity((2, 4, 11), 1), nested))


def listed(expression, space):
    rows = space.enumerate()
    rows = rows[ex.evaluate(expression, rows)]
    return rows, np.exp(space.log_measure(rows))


def evenness(drawn, rows, masses):
    """The p-value of the draws' frequencies."""
    keys, seen = np.unique(row_keys(np.vstack([rows, drawn])), return_counts=True)
    assert len(keys) == len(rows)
    expected = masses[np.argsort(row_keys(rows))] / masses.sum() * len(drawn)
    return chisquare(seen - 1, expected).pvalue


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("max_nodes", [1, 12, 40])
def test_a_tilt_counts_within_its_bound_and_draws_uniformly(space, max_nodes):
    expression, rng = mixture(space.n, max_nodes), np.random.default_rng(0)
    rows, masses = listed(expression, space)
    solved = solve(expression, space, max_nodes)
    assert any(isinstance(factor, Tilt) for _, factor in solved.factors)
    found = solved.count(epsilon=0.01, delta=1e-4, rng=rng)
    assert (found.epsilon, found.delta, found.heuristic) == (0.01, 1e-4, False)
    assert float(found.share) == pytest.approx(masses.sum(), rel=0.01)
    assert not caveat_of(solved.sampler())
    assert evenness(solved.sampler()(60_000, rng), rows, masses) > 1e-3


def test_the_bound_fails_no_more_often_than_it_says_and_the_mean_is_right():
    expression, space = mixture(12, 0), SPACES[0]
    truth, solved = listed(expression, space)[1].sum(), solve(expression, space, 1)
    rngs = map(np.random.default_rng, range(200))
    ratios = np.array([float(solved.count(epsilon=0.1, delta=0.2, rng=rng).share) / truth for rng in rngs])
    assert (np.abs(np.log(ratios)) > math.log(1.1)).sum() <= binom.ppf(0.99, 200, 0.2)
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / math.sqrt(200)


def test_an_estimate_that_runs_out_of_work_owns_up_to_it():
    def coins(count, rng):
        return rng.random(count) < 0.01

    found = hit_rate(coins, 32, epsilon=0.001, delta=0.01, rng=np.random.default_rng(0), work=32 * 10**5)
    assert 0.05 < found.epsilon < 0.15
    assert float(found.share) == pytest.approx(0.01, rel=found.epsilon)


def test_independent_estimates_share_the_error():
    shifted = ex.substitute(mixture(12, 1), lambda bit: ex.Literal(bit + 12))
    truth = listed(mixture(12, 0), Space(12))[1].sum() * listed(mixture(12, 1), Space(12))[1].sum()
    solved = solve(ex.And((mixture(12, 0), shifted)), Space(25), 1)
    found = solved.count(epsilon=0.04, delta=0.01, rng=np.random.default_rng(0))
    assert (found.epsilon, found.delta) == (0.04, 0.01)
    assert float(found.share) == pytest.approx(truth, rel=0.04)


def test_wide_budgets_far_below_any_float_match_a_closed_form():
    n, halves = 1500, (range(750), range(750, 1500))
    limits = (*(at_most(half, (1,) * 750, 20) for half in halves), at_most(range(n), (1,) * n, 38))
    pairs = [(a, b) for a in range(21) for b in range(21) if a + b <= 38]
    truth = Fraction(sum(math.comb(750, a) * math.comb(750, b) for a, b in pairs), 2**n)
    solved = solve(ex.And(limits), Space(n), 100)
    found = solved.count(epsilon=0.1, delta=1e-3, rng=np.random.default_rng(0))
    assert 1 / 1.1 <= found.share / truth <= 1.1


def test_budgets_that_contradict_each_other_are_proved_empty():
    weights = np.random.default_rng(0).integers(500, 1000, 60)
    both = ex.And((at_most(range(60), weights, 10_000), at_most(range(60), -weights - 1, -20_000)))
    solved = solve(both, Space(60), 100)
    found = solved.count(epsilon=0.1, delta=0.1, rng=np.random.default_rng(0))
    assert found.exact and found.share == 0
    with pytest.raises(EmptySetError):
        solved.sampler()


def test_weights_beyond_any_float_are_decided_exactly():
    big = [
        ex.Threshold(t.bits, tuple(w * 10**30 + 1 for w in t.weights), t.bound * 10**30 + 4)
        for t in mixture(12, 3).parts[:2]
    ]
    rows, masses = listed(ex.And(tuple(big)), Space(12))
    drawn = solve(ex.And(tuple(big)), Space(12), 1).sampler()(30_000, np.random.default_rng(0))
    assert evenness(drawn, rows, masses) > 1e-3


def dense_parities(n, count):
    lines = np.random.default_rng(0).integers(2, size=(count, n))
    return [ex.Parity(tuple(np.flatnonzero(line).tolist()), int(line[0])) for line in lines]


@pytest.mark.parametrize("space", SPACES)
def test_rejection_from_many_parities_is_uniform(space):
    expression = ex.And((*dense_parities(space.n, 6), at_most(range(space.n), range(1, space.n + 1), 55)))
    rows, masses = listed(expression, space)
    affine, rng = (
        Affine(split([], space, ex.conjuncts(expression))[1][0], space, 1e6),
        np.random.default_rng(0),
    )
    assert float(affine.count(epsilon=0.02, delta=1e-4, rng=rng).share) == pytest.approx(
        masses.sum(), rel=0.02
    )
    assert evenness(affine.sampler()(5000, rng), rows, masses) > 1e-3


def test_dense_parities_need_no_diagram():
    found = solve(ex.And(tuple(dense_parities(120, 60))), Space(120)).count(epsilon=0.1, delta=0.1, rng=None)
    assert found.exact and found.share == Fraction(1, 2**60)


def test_dense_parities_beside_a_budget_do_not_stall_the_diagram():
    rng = np.random.default_rng(0)
    budget = at_most(range(60), rng.integers(1, 1000, 60), 14_000)
    solved = solve(ex.And((*dense_parities(60, 25), budget)), Space(60), 50_000)
    alone = solve(budget, Space(60), 1).count(epsilon=0.02, delta=1e-4, rng=rng)
    found = solved.count(epsilon=0.02, delta=1e-4, rng=rng)
    assert found.log2 == pytest.approx(alone.log2 - 25, abs=0.1)


def test_dense_parities_beside_counts_are_refused_by_the_diagram_and_not_stalled_on():
    rng = np.random.default_rng(0)
    counts = [at_most(np.sort(rng.choice(60, 20, replace=False)), [1] * 20, 10) for _ in range(8)]
    with pytest.raises(TooHardError):
        compile_expression(ex.And((*dense_parities(60, 12), *counts)), Space(60), 400_000)


@pytest.fixture
def little_work(monkeypatch):
    monkeypatch.setattr(annealing, "_WORK", 1.5e8)
    monkeypatch.setattr(listing, "MOST_ROWS", 0)


@pytest.mark.parametrize("space", SPACES)
def test_the_chain_is_labelled_and_agrees_with_enumeration(space, little_work):
    expression, rng = mixture(space.n, 2), np.random.default_rng(0)
    rows, masses = listed(expression, space)
    solved = solve(expression, space, 1, 0)
    found = solved.count(epsilon=0.02, delta=0.05, rng=rng)
    assert float(found.share) == pytest.approx(masses.sum(), rel=0.06)
    assert found.heuristic
    assert "Markov chain, with no guarantee" in Count.of(found, space).describe()
    assert "Markov chain" in caveat_of(solved.sampler())
    assert evenness(solved.sampler()(8000, rng), rows, masses) > 1e-3


def all_different(columns, values):
    space = Space(columns * values, tuple(range(at * values, at * values + values) for at in range(columns)))
    return [at_most(range(value, space.n, values), (1,) * columns, 1) for value in range(values)], space


def test_swaps_mix_permutations(little_work):
    rules, space = all_different(20, 20)
    solved, rng = solve(ex.And(tuple(rules)), space, 100), np.random.default_rng(0)
    count = Count.of(solved.count(epsilon=0.1, delta=0.05, rng=rng), space)
    assert float(count) == pytest.approx(math.factorial(20), rel=0.35)
    rows = draw_roughly(ex.And(tuple(rules)), space, 2000, rng)
    assert ex.evaluate(ex.And(tuple(rules)), rows).all()
    assert chisquare(rows[:, :20].sum(axis=0)).pvalue > 1e-4


def test_a_chain_that_finds_nothing_refuses_and_never_says_zero(monkeypatch):
    monkeypatch.setattr(annealing, "_WORK", 1e6)
    evens = 2 * np.random.default_rng(0).integers(10**8, size=40)
    total = int(evens[:20].sum())
    rules = [at_most(range(41), side * np.append(evens, 1), side * total) for side in (1, -1)]
    solved = solve(ex.And(tuple(rules)), Space(41), 100, 1000)
    with pytest.raises(TooHardError, match="found no row"):
        solved.count(epsilon=0.1, delta=0.1, rng=np.random.default_rng(0))
