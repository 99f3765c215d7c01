"""Which class `auto` ends with, and which it spares itself."""

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit import cube


def outcomes(model):
    return {line["class"]: line["status"] for line in model.report["ranking"]}


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize(
    "valid",
    [lambda a, b, c: (a <= b) & (a <= c), lambda a, b, c: a + b + c <= 1],
    ids=["requires", "at most one"],
)
def test_a_tie_on_a_tiny_table_goes_to_constraints(valid, copies):
    rows = cube(3)[valid(*cube(3).T)]
    model = satisfit.learn(np.tile(rows, (copies, 1)), seed=0)
    assert (model.concept_class, model.count()) == ("cnf", len(rows))


def test_the_general_class_is_spared_where_one_class_fits():
    model = satisfit.learn(satisfit.generate("ltf", 10, seed=0).sample(2000, seed=0), seed=0)
    assert model.concept_class == "ltf"
    assert outcomes(model)["joint"].startswith("dropped early")


def test_the_general_class_is_reached_where_none_does():
    every = cube(14)
    valid = every[
        (every[:, :9].sum(axis=1) <= 3) & (every[:, 4:].sum(axis=1) % 2 == 0) & (every[:, 13] >= every[:, 0])
    ]
    model = satisfit.learn(valid[np.random.default_rng(0).integers(len(valid), size=2000)], seed=0)
    assert (model.concept_class, model.count(), model.verdict) == ("joint", len(valid), "consistent")


def test_the_summary_of_an_everyday_table_says_what_was_read_and_what_holds():
    rng = np.random.default_rng(0)
    net, tax = rng.geometric(0.02, (2, 400))
    model = satisfit.learn(
        pd.DataFrame({"id": range(1, 401), "net": net, "tax": tax, "total": net + tax}), seed=0
    )
    verdict, rule, *_ = model.summary().split("\n\n")
    assert verdict.startswith("Rules:     expect") and "to 100% of new valid rows" in verdict
    assert "total" in rule
    assert "keys: id" in model.summary()


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_valid_row_is_kept_where_a_short_rule_holds_it(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 2, (400, 9)) * (np.arange(9) > 0)
    rows[rng.integers(400)] = np.arange(9) == 0
    model = satisfit.learn(rows, seed=seed)
    assert model.report["set_aside"] == [] and model.count() < 270
