import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from satisfit import EmptySetError, Space, TooHardError
from satisfit.engines.knapsack import counting, sampling
from satisfit.engines.knapsack.counting import exact_count
from satisfit.testing import check_generator
from satisfit_plugins.ltf.college import electoral_college
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.parts import count, dyer_count, dyer_generator

GROUPED = Space(11, (range(1, 4), range(5, 10)))
QUICK = settings(deadline=None, derandomize=True, max_examples=60)


@st.composite
def small_cases(draw):
    """Weights of any sign and size, with a threshold at or beside some row's total."""
    space = draw(st.sampled_from([Space.cube(1), Space.cube(9), GROUPED]))
    size = draw(st.sampled_from([2, 50, 10**6, 10**25]))
    weights = draw(st.lists(st.integers(-size, size), min_size=space.n, max_size=space.n))
    totals = Halfspace(tuple(weights), 0).totals(space.enumerate()).tolist()
    return Halfspace(tuple(weights), draw(st.sampled_from(totals)) + draw(st.integers(-1, 1))), space


def by_dictionary(g, space):
    """An independent count: the number of rows with each total."""
    ways = Counter({0: 1})
    for bits in space.columns:
        values = [g.weights[bit] for bit in bits] + [0] * (len(bits) == 1)
        ways = sum(
            (Counter({total + value: rows for total, rows in ways.items()}) for value in values), Counter()
        )
    return sum(rows for total, rows in ways.items() if total >= g.threshold)


def estimate(counter, g, epsilon):
    return counter(g, Space.cube(g.n), epsilon=epsilon, delta=1e-4, rng=np.random.default_rng(0))


@QUICK
@given(small_cases())
def test_small_counts_are_exact(case):
    g, space = case
    found = count(g, space, epsilon=0.05, delta=0.05, rng=np.random.default_rng(0))
    assert found.exact
    assert found.share * space.size == g(space.enumerate()).sum()


@QUICK
@given(small_cases())
def test_dyers_count_is_within_its_factor(case):
    g, space = case
    truth = Fraction(int(g(space.enumerate()).sum()), space.size)
    found = dyer_count(g, space, epsilon=0.05, delta=1e-6, rng=np.random.default_rng(0))
    assert truth / 1.05 <= found.share <= truth * 1.05


@QUICK
@given(small_cases())
def test_draws_reach_every_row_and_no_other(case):
    g, space = case
    rows = space.enumerate()
    if not g(rows).any():
        with pytest.raises(EmptySetError):
            dyer_generator(g, space, epsilon=0)
    else:
        drawn = dyer_generator(g, space, epsilon=0)(8000, np.random.default_rng(0))
        assert set(map(bytes, drawn)) == set(map(bytes, rows[g(rows)]))


@pytest.mark.parametrize("threshold", [-2000, -150, 0, 200, 2000])
@pytest.mark.parametrize("groups", [(), (range(40), range(50, 53))])
def test_counts_of_many_digits_match_an_independent_table(threshold, groups):
    g = Halfspace(tuple(np.random.default_rng(0).integers(-6, 7, 200)), threshold)
    assert exact_count(g.expression(), Space(200, groups)) == by_dictionary(g, Space(200, groups))


def test_the_electoral_college_has_its_known_count():
    college = electoral_college()
    assert sum(college.concept.weights) == 538
    assert exact_count(college.concept.expression(), college.space) == 35756014125288148


def test_the_floating_point_table_states_its_error_and_keeps_to_it(monkeypatch):
    monkeypatch.setattr(counting, "exact_count", lambda g, space: None)
    found = estimate(count, Halfspace((-1,) * 3000, -40), 0.002)
    truth = Fraction(sum(math.comb(3000, k) for k in range(41)), 2**3000)
    assert 0 < found.epsilon < 1e-6
    assert abs(found.share / truth - 1) <= found.epsilon


def uneven_cases():
    """Huge weights whose counts are known in closed form."""
    yield Halfspace(tuple(-(2**i) for i in range(200)), -(3**100)), 3**100 + 1
    yield Halfspace(tuple(2**i for i in range(200)), 3**126), 2**200 - 3**126
    # The small parts add up to less than one large one, so only the number of items matters.
    nearly_equal = tuple(-(10**30) - i for i in range(1, 51))
    yield Halfspace(nearly_equal, -4 * 10**30), sum(math.comb(50, k) for k in range(4))
    two_scales = (-(10**40),) * 10 + (-1,) * 130
    yield Halfspace(two_scales, -(10**40) - 5), 2**130 + 10 * sum(math.comb(130, k) for k in range(6))


@pytest.mark.parametrize(("g", "rows"), list(uneven_cases()), ids=range(4))
def test_wildly_uneven_weights_get_an_honest_estimate(g, rows):
    found = estimate(count, g, 0.05)
    assert (found.epsilon, found.delta) == (0.05, 1e-4)
    assert 1 / 1.05 <= found.share * 2**g.n / rows <= 1.05


def test_an_accuracy_out_of_reach_is_refused_at_once():
    with pytest.raises(TooHardError, match="epsilon"):
        estimate(count, list(uneven_cases())[-1][0], 1e-4)


@pytest.mark.parametrize("space", [Space.cube(11), GROUPED])
@pytest.mark.parametrize(("table_rows", "table_width"), [(128, 1 << 15), (128, 9), (4, 9), (0, 9)])
def test_draws_are_uniform_however_coarse_or_small_the_table(monkeypatch, space, table_rows, table_width):
    monkeypatch.setattr(sampling, "_TABLE_ROWS", table_rows)
    monkeypatch.setattr(sampling, "_TABLE_WIDTH", table_width)
    weights = (np.random.default_rng(1).normal(size=11) * 2**55).astype(np.int64)
    totals = space.enumerate() @ weights
    targets = [Halfspace(tuple(weights), int(np.quantile(totals, share))) for share in (0.2, 0.9)]
    assert check_generator(dyer_generator, targets, space, epsilon=0)
    for g in targets:
        found = dyer_count(g, space, epsilon=0.03, delta=1e-4, rng=np.random.default_rng(0))
        assert float(found.share) == pytest.approx(g(space.enumerate()).mean(), rel=0.03)


def test_draws_are_uniform_at_a_share_far_below_any_float():
    n, most = 2000, 200
    drawn = dyer_generator(Halfspace((-1,) * n, -most), Space.cube(n), epsilon=0)(
        2000, np.random.default_rng(0)
    )
    ways = [math.comb(n, most - gap) for gap in range(most + 1)]
    expected = [2000 * (rows / sum(ways)) for rows in (*ways[:2], sum(ways[2:]))]
    assert chisquare(np.bincount(np.minimum(most - drawn.sum(axis=1, dtype=int), 2)), expected).pvalue > 1e-3
    assert chisquare(drawn.reshape(2000, 20, 100).sum(axis=(0, 2))).pvalue > 1e-3
