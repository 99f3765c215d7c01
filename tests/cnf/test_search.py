"""Top-down search, projections and Ganak, judged by enumeration and by binary diagrams."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import satisfit
from satisfit import Formula, Space, cube, row_keys
from satisfit.engines.diagrams import search, solutions
from satisfit.engines.diagrams.budget import Budget
from satisfit.engines.diagrams.relaxing import Relaxation
from satisfit.expression import evaluate
from satisfit_plugins.cnf import counting, dimacs, ganak
from satisfit_plugins.cnf.formula import CNF, Projection

N = 9
COINS = [Fraction(1, 2), Fraction(1, 3), Fraction(9, 10), Fraction(1), *[Fraction(1, 2)] * 5]
formulas = st.lists(st.lists(st.integers(-N, N).filter(bool), min_size=1, max_size=4), max_size=20)


def random_clauses(n, count, seed, widths=(2, 3, 3, 4)):
    rng = np.random.default_rng(seed)
    picks = (rng.choice(n, rng.choice(widths), replace=False) + 1 for _ in range(count))
    return CNF(n, [(pick * rng.choice([-1, 1], len(pick))).tolist() for pick in picks]).clauses


def projected(clauses, n, shown):
    rows = cube(n)
    return np.unique(rows[CNF(n, clauses)(rows)][:, :shown], axis=0)


def share(g, space, **options):
    return counting.count(g, space, epsilon=0.1, delta=0.1, rng=None, **options).share


@settings(deadline=None, derandomize=True, max_examples=150)
@given(formulas, st.integers(1, N))
def test_every_view_of_a_projection_agrees_with_enumeration(clauses, shown):
    g, rows = Projection(shown, N - shown, clauses), cube(shown)
    valid = np.isin(row_keys(rows), row_keys(projected(clauses, N, shown)))
    space = Space(shown, weights=dict(enumerate(COINS[:shown])))
    assert (g(rows) == valid).all()
    assert (evaluate(g.expression(), rows) == valid).all()
    assert CNF.from_json(g.to_json()) == g
    assert share(g, space) == sum(space.share(dict(enumerate(row))) for row in rows[valid].tolist())


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("resolves", [True, False])
def test_draws_of_a_projection_are_uniform(seed, resolves, monkeypatch):
    if not resolves:
        monkeypatch.setattr(search, "forget", lambda clauses, *_: clauses)
    shown = 5 + seed % 4
    ties = [(1, 3), (-1, -3), (2, -12), (-2, 12), (-13, 4), (-13, 5), (13, -4, -5)]
    clauses = [*random_clauses(14, 16, seed, (3, 3, 4)), *ties]
    rows = projected(clauses, 14, shown)
    found = search.Decisions(clauses, [Fraction(1, 2)] * shown, Budget())
    assert found.chance * 2**shown == len(rows)
    drawn, seen = np.unique(found.draw(4000, np.random.default_rng(0)).T, axis=0, return_counts=True)
    assert (drawn == rows).all()
    assert chisquare(seen).pvalue > 0.001


@pytest.mark.parametrize("seed", range(20))
def test_a_search_agrees_with_a_binary_diagram(seed):
    clauses = random_clauses(30, 30 + 3 * seed, seed)
    found = search.Decisions(clauses, [Fraction(1, 2)] * 30, Budget())
    assert found.chance == solutions.Solutions(clauses, Space(30), 10**6).share


@pytest.mark.parametrize("hidden", [0, 6])
@pytest.mark.parametrize("by_ganak", [False, True])
def test_past_the_node_bound_time_takes_over(hidden, by_ganak, monkeypatch):
    if by_ganak:
        pytest.importorskip("pyganak")
    monkeypatch.setattr(ganak, "INSTALLED", by_ganak)
    clauses, shown = random_clauses(15, 30, 1, (3,)), 16 - hidden
    g = Projection(shown, hidden, clauses) if hidden else CNF(16, clauses)
    assert share(g, Space(shown), max_nodes=1, seconds=1000) * 2**shown == len(projected(clauses, 16, shown))
    assert g(
        counting.sampler(g, Space(shown), epsilon=0, max_nodes=1, seconds=1000)(50, np.random.default_rng(0))
    ).all()


def test_a_large_model_takes_conditions_and_its_marginals_match_its_counts(tmp_path):
    n, path = 300, tmp_path / "model.cnf"
    tree = [(-k, (k + 3) // 5) for k in range(2, n + 1)]
    path.write_text(dimacs.write(Formula(CNF(n, [*tree, *random_clauses(n, 25, 0, (2, 3))]), Space(n))))
    model = satisfit.load(path)
    rows, whole = model.rule.draw_bits(20_000, np.random.default_rng(0)), model.count()
    assert model.rule.concept(rows).all()
    for condition, met in (
        ("x70=1", rows[:, 69]),
        ("at most 1 of (x99, x200, x300)", rows[:, [98, 199, 299]].sum(axis=1) < 2),
    ):
        part = model.count(given=condition)
        assert part.exact
        assert abs(part / whole - met.mean()) < 0.015


def test_a_count_by_ganak_states_its_delta(tmp_path):
    pytest.importorskip("pyganak")
    clauses, path = random_clauses(15, 30, 1, (3,)), tmp_path / "f.cnf"
    path.write_text(dimacs.write(Formula(CNF(15, clauses), Space(15))))
    model = satisfit.load(path, settings={"cnf-bdd.max_nodes": 1})
    found = model.count()
    assert (found.exact, found.epsilon, found.delta) == (False, 0, ganak.DELTA)
    assert found.describe() == f"{len(projected(clauses, 15, 15))} (right except with probability 1e-12)"
    assert model.count(delta=1e-20).exact


@settings(deadline=None, derandomize=True, max_examples=100)
@given(formulas)
def test_a_relaxation_has_the_formulas_own_solutions(clauses):
    g, rng = CNF(N, clauses), np.random.default_rng(0)
    valid, found = cube(N)[g(cube(N))], Relaxation(g.clauses, N, Budget())
    assert found.count(epsilon=0.1, delta=1e-6, rng=rng).share * 2**N == pytest.approx(len(valid), rel=0.1)
    if len(valid):
        assert set(row_keys(found(15 * len(valid), rng)).tolist()) == set(row_keys(valid).tolist())


@pytest.mark.parametrize("seed", range(4))
def test_draws_stay_uniform_when_clauses_are_left_to_rejection(seed):
    gates = [(-17, 1), (-17, 2), (17, -1, -2), (18, -17), (18, -3), (-18, 17, 3)]
    g = CNF(18, [*random_clauses(18, 50, seed, (3, 3, 4)), *gates])
    valid = projected(g.clauses, 18, 18)
    rows = Relaxation(g.clauses, 18, Budget())(30 * len(valid), np.random.default_rng(0))
    drawn, seen = np.unique(rows, axis=0, return_counts=True)
    assert (drawn == valid).all()
    assert chisquare(seen).pvalue > 0.001
