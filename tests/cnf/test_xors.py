"""XOR lines of any length, judged by enumeration."""

import numpy as np
import pytest
from scipy.stats import chisquare

import satisfit
from satisfit import cube


def line(literals, mark=""):
    return mark + " ".join(map(str, [*literals, 0]))


def loaded(path, n, clauses, xors, *more):
    lines = [f"p cnf {n} {len(clauses) + len(xors)}", *more, *map(line, clauses)]
    path.write_text("\n".join(lines + [line(each, "x") for each in xors]))
    return satisfit.load(path)


def picks(rng, among, widths):
    return [(rng.choice(among, k, replace=False) + 1) * rng.choice([-1, 1], k) for k in widths]


def truths(rows, literals):
    return rows[:, np.abs(literals) - 1] == (np.asarray(literals) > 0)


def test_an_xor_of_thirty_variables_halves_the_count(tmp_path):
    model = loaded(tmp_path / "f.cnf", 40, [[31, 32]], [range(1, 31)])
    assert model.count() == 3 * 2**37
    assert model.count().exact
    assert model.count(given="x1=1") == 3 * 2**36
    assert (model.sample(500, seed=0)[:, :30].sum(axis=1) % 2).all()


def test_a_dense_system_beside_clauses_is_counted_exactly(tmp_path):
    rng = np.random.default_rng(0)
    clauses, xors = picks(rng, 12, [3] * 20), picks(rng, 300, [150] * 200)
    model = loaded(tmp_path / "f.cnf", 300, clauses, xors)
    alone = np.all([truths(cube(12), each).any(axis=1) for each in clauses], axis=0).sum()
    assert model.count().exact
    assert model.count() == int(alone) * 2 ** (288 - 200)
    rows = model.sample(100, seed=0)
    assert all((truths(rows, each).sum(axis=1) % 2).all() for each in xors)
    assert all(truths(rows, each).any(axis=1).all() for each in clauses)


@pytest.mark.parametrize("seed", range(24))
def test_counts_draws_and_exports_agree_with_enumeration(seed, tmp_path):
    rng, n = np.random.default_rng(seed), 15
    shown = n if seed % 2 else int(rng.integers(5, n))
    clauses = picks(rng, rng.choice([4, 10, n]), [3] * rng.integers(8))
    xors = picks(rng, n, rng.choice([2, 5, 13, 14], rng.integers(6, 11)))
    model = loaded(tmp_path / "f.cnf", n, clauses, xors, line(range(1, shown + 1), "c ind "))
    tests = [truths(cube(n), each).any(axis=1) for each in clauses]
    tests += [truths(cube(n), each).sum(axis=1) % 2 for each in xors]
    valid = np.unique(cube(n)[np.all(tests, axis=0)][:, :shown], axis=0)
    model.export(tmp_path / "again.cnf")
    model.save(tmp_path / "again.json")
    for each in (model, satisfit.load(tmp_path / "again.cnf"), satisfit.load(tmp_path / "again.json")):
        assert each.count() == len(valid)
    if len(valid):
        drawn, seen = np.unique(model.sample(30 * len(valid), seed=0), axis=0, return_counts=True)
        assert (drawn == valid).all()
        assert len(valid) == 1 or chisquare(seen).pvalue > 1e-4


def test_a_weighted_variable_is_not_taken_for_a_fair_one(tmp_path):
    weights = [f"w {k} 1/4" for k in range(1, 15)]
    assert loaded(tmp_path / "f.cnf", 14, [], [range(1, 15)], *weights).count() == (1 - 2**-14) / 2
