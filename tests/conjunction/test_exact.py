"""Any expression, compiled and judged by enumeration."""

from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit import EmptySetError, Estimate, Space, cube
from satisfit import expression as ex
from satisfit.engines.counting.solving import solve
from satisfit.engines.diagrams import compiler
from satisfit.engines.diagrams.components import split
from satisfit.engines.diagrams.solutions import compile_expression

N = 11
SPACES = [
    Space(N),
    Space(N, (range(3), range(5, 9))),
    Space(N, (range(2, 5),), {0: Fraction(1, 5), 7: Fraction(2, 3), 9: Fraction(1)}),
]
BITS = st.lists(st.integers(0, N - 1), max_size=N)


@st.composite
def thresholds(draw):
    bits, scale = draw(BITS), draw(st.sampled_from([1, 1, 10**25]))
    weights = [draw(st.integers(-6, 6)) * scale + draw(st.integers(-1, 1)) for _ in bits]
    return ex.Threshold(tuple(bits), tuple(weights), sum(weights) // 2 + draw(st.integers(-3, 3)))


LEAVES = st.one_of(
    st.builds(ex.Literal, st.integers(0, N - 1), st.integers(0, 1)),
    thresholds(),
    thresholds().map(lambda t: ex.And((t, ex.negate(ex.Threshold(t.bits, t.weights, t.bound + 2))))),
    st.builds(ex.Parity, BITS.map(tuple), st.integers(0, 1)),
)
NESTED = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        lambda join, parts: join(tuple(parts)), st.sampled_from([ex.And, ex.Or]), st.lists(inner, max_size=4)
    ),
    max_leaves=6,
)
EXPRESSIONS = st.lists(NESTED, min_size=1, max_size=4).map(lambda parts: ex.And(tuple(parts)))


@settings(deadline=None, derandomize=True, max_examples=150)
@given(EXPRESSIONS, st.sampled_from(SPACES))
def test_shares_are_exact_and_draws_are_valid(expression, space):
    rows, rng = space.enumerate(), np.random.default_rng(0)
    held = ex.evaluate(expression, rows)
    assert (ex.evaluate(ex.simplify(expression), rows) == held).all()
    truth = np.exp(space.log_measure(rows[held])).sum()
    solved = solve(expression, space)
    estimate = solved.count(epsilon=0.1, delta=0.1, rng=rng)
    assert estimate.exact
    assert estimate.share == compile_expression(expression, space).share
    assert float(estimate.share) == pytest.approx(truth, rel=1e-9)
    if not truth:
        with pytest.raises(EmptySetError):
            solved.sampler()
        return
    drawn = solved.sampler()(50, rng)
    assert ex.evaluate(expression, drawn).all()
    assert np.isfinite(space.log_measure(drawn)).all()
    assert all((drawn[:, group].sum(axis=1) == 1).all() for group in space.groups)


@settings(deadline=None, derandomize=True, max_examples=60)
@given(EXPRESSIONS, st.sampled_from(SPACES))
def test_the_bounded_product_builds_the_same_diagram(expression, space):
    rules = [rule for rule in ex.conjuncts(ex.simplify(expression)) if len(ex.support(rule)) > 1]
    rows = cube(N)
    for component in (split([], space, rules) or ([], []))[1]:
        plain = compiler._attempt(component, 5000)
        with patch.object(compiler, "_LARGE_RULE", 0):
            bounded = compiler._attempt(component, 5000)
        assert np.array_equal(plain.levels, bounded.levels)
        assert np.array_equal(accepted(plain, rows), accepted(bounded, rows))


def accepted(diagram, rows):
    nodes = np.full(len(rows), len(diagram.levels) - 1)
    for level, variable in enumerate(diagram.order):
        nodes = np.where(
            diagram.levels[nodes] == level, diagram.children[nodes, rows[:, variable - 1]], nodes
        )
    return nodes


@pytest.mark.parametrize(("size", "most", "count"), [(8, 99, 92), (8, 27, 0)])
def test_a_set_too_small_to_hit_by_chance_is_listed(size, most, count):
    """Queens that do not attack each other. Their ranks, from 0, always add up to 28."""
    files, ranks = np.divmod(np.arange(size**2), size)
    bits = tuple(range(size**2))
    lines = [
        np.flatnonzero(own == at).tolist() for own in (ranks, files + ranks, files - ranks) for at in set(own)
    ]
    rules = [ex.Threshold(tuple(own), (-1,) * len(own), -1) for own in lines]
    rules.append(ex.Threshold(bits, tuple((-ranks).tolist()), -most))
    space = Space(size**2, tuple(range(at, at + size) for at in bits[::size]))
    found, rng = solve(ex.And(tuple(rules)), space, 10, 10), np.random.default_rng(0)
    assert found.count(epsilon=0.1, delta=0.1, rng=rng) == Estimate(Fraction(count, space.size))
    if count:
        assert len(np.unique(found.sampler()(2000, rng), axis=0)) == count
