"""The class `joint` on small rules, judged by enumeration."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit import Constraint, Revision, Schema, Space, Table, TooHardError, cube
from satisfit.conditions import AllOf, holds, parse
from satisfit.engines.growing import grow

N = 16
EVERY = pd.DataFrame(cube(N), columns=[f"item{bit}" for bit in range(N)])
CELLS = EVERY.to_numpy(int)


def learned(valid, size, seed=0):
    return satisfit.learn(EVERY[valid].sample(size, replace=True, random_state=seed), "joint", seed=seed)


def distance(model, valid):
    accepted = model.predict(EVERY)
    return 1 - (accepted & valid).sum() / max(accepted.sum(), valid.sum())


def kinds(model):
    return Counter(constraint.kind for constraint in model.distribution.statements())


@pytest.fixture(scope="module")
def mixture():
    weights = np.random.default_rng(0).integers(1, 100, (2, N))
    valid = (0.45 * weights.sum(axis=1) >= CELLS @ weights.T).all(axis=1)
    valid &= (CELLS[:, 0] <= CELLS[:, 1]) & (CELLS[:, [2, 5, 7, 11]].sum(axis=1) % 2 == 0)
    return learned(valid, 5000), valid


def test_two_budgets_a_clause_and_a_parity_are_learned_and_counted(mixture):
    model, valid = mixture
    assert kinds(model) == {"inequalities": 2, "clauses": 1, "parities": 1}
    assert distance(model, valid) <= 0.01
    assert model.count() == model.predict(EVERY).sum()


def test_each_constraint_is_printed_with_evidence_and_is_a_reason(mixture):
    model, _ = mixture
    stated = model.distribution.statements()
    assert all(
        constraint.evidence > 100 and constraint.describe() in model.summary() for constraint in stated
    )
    reasons = model.score(EVERY[~model.predict(EVERY)]).to_frame()["reason"]
    assert reasons.nunique() == len(stated)
    assert reasons.str.contains("item").all()


@pytest.mark.parametrize("suffix", ["json", "opb"])
def test_a_saved_or_exported_rule_reads_back_the_same(mixture, suffix, tmp_path):
    model, _ = mixture
    model.export(path := tmp_path / f"rule.{suffix}")
    assert np.array_equal(satisfit.load(path).predict(EVERY), model.predict(EVERY))


def test_small_weights_are_found_exactly():
    valid = (CELLS[:, :10] @ [3, 1, 2, 2, 1, 3, 1, 2, 1, 3] <= 9) & (CELLS[:, 8:] @ np.tile([1, 2], 4) >= 5)
    assert distance(learned(valid, 4000), valid) == 0


def test_a_rare_heavy_item_is_not_banned_as_junk():
    weights = np.random.default_rng(1).integers(20, 100, N)
    weights[0] = 230
    valid = CELLS @ weights <= 400
    assert 0.01 < CELLS[valid, 0].mean() < 0.04
    assert distance(learned(valid, 5000), valid) < 0.01


def test_an_item_that_is_in_every_row_along_a_wall_keeps_its_weight():
    weights = np.random.default_rng(2).integers(5, 50, N)
    weights[0] = 300
    valid = CELLS @ weights <= weights[1:].sum() + 40
    assert distance(learned(valid, 5000), valid) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_found_in_unconstrained_rows(seed):
    assert learned(np.ones(2**N, bool), 3000, seed).predict(EVERY).all()


@pytest.mark.parametrize("keep_undrawable", [False, True])
def test_constraints_too_tight_to_draw_from_are_kept_only_on_request(keep_undrawable):
    schema, rng = Schema.of_space(Space(12)), np.random.default_rng(0)
    sums = [
        Constraint(parse(f"x{at} + x{at + 1} + x{at + 2} + x{at + 3} = 1", schema), 10) for at in (1, 5, 9)
    ]
    every = Table.from_bits(schema, cube(12))

    def draw(constraints, count):
        if len(constraints) > 1:
            raise TooHardError("too tight")
        inside = every[holds(AllOf(tuple(c.condition for c in constraints)), every)]
        return inside[rng.integers(len(inside), size=count)]

    valid = every[holds(AllOf(tuple(c.condition for c in sums)), every)]
    rows = valid[rng.integers(len(valid), size=500)].distinct()
    proposers = {"sums": lambda contrast: [*sums, Revision(tuple(sums))]}
    assert len(
        grow(rows, proposers, draw, reference="uniform", rng=rng, keep_undrawable=keep_undrawable)
    ) == (3 if keep_undrawable else 1)


def test_a_fit_comes_in_though_the_bans_that_it_implies_have_used_up_the_allowance_for_junk():
    weights, rng = np.array([9, 9, 8, *range(1, 8), *range(1, 7)]), np.random.default_rng(0)
    every = Table.from_bits(schema := Schema.boolean(N), cube(N))
    budget = " + ".join(f"{weight}*x{k}" for k, weight in enumerate(weights, 1))
    fit = Constraint(parse(f"{budget} <= 14 and x5 + x6 + x7 + x11 + x12 <= 3", schema), 50)
    bans = [Constraint(parse(f"not x{k}", schema), 5) for k in (1, 2, 3)]

    def draw(constraints, count):
        inside = every[holds(AllOf(tuple(c.condition for c in constraints)), every)]
        return inside[rng.integers(len(inside), size=count)]

    rows, proposers = every[CELLS @ weights <= 14], {"fit": lambda _: [Revision((fit,), fitted=True)]}
    rule = grow(rows, proposers, draw, reference="uniform", rng=rng, start=bans, most_junk=0.14)
    assert [c.condition for c in rule] == [fit.condition]
