"""Counts and draws by eliminating columns, against enumeration."""

import numpy as np
import pytest
from scipy.stats import chisquare

from satisfit import Space, row_keys
from satisfit.engines.counting.tabulating import tabulated
from satisfit.engines.diagrams.components import Component
from satisfit.expression import And, Literal, Or, Parity, Threshold, evaluate


@pytest.mark.parametrize("seed", range(4))
def test_counts_are_exact_and_draws_uniform(seed):
    rng = np.random.default_rng(seed)
    groups = range(40), range(40, 45), range(45, 48)
    space = Space(50, groups)
    clauses = [(-key - 1, int(rng.integers(41, 46)), int(rng.choice([49, -49]))) for key in range(40)]
    rules = (
        Threshold((40, 41, 45, 49), (2, 1, 1, 1), 1),
        Or((And((Literal(46), Literal(48))), Parity((0, 1, 49), 1), Literal(47, 0))),
    )
    found = tabulated(Component(tuple(clauses), tuple(tuple(b + 1 for b in g) for g in groups), rules), space)
    as_rules = (Or(tuple(Literal(abs(k) - 1, int(k > 0)) for k in clause)) for clause in clauses)
    every = space.enumerate()
    valid = every[evaluate(And((*as_rules, *rules)), every)]
    assert found.share * space.size == len(valid)
    keys, counts = np.unique(row_keys(found.sampler()(30 * len(valid), rng)), return_counts=True)
    assert np.array_equal(keys, np.sort(row_keys(valid)))
    assert chisquare(counts).pvalue > 0.001
