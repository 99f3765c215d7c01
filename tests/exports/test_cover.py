import csv
import io
import math
from itertools import combinations
from random import Random

import numpy as np
import pytest

import satisfit
from conditions_at_random import every_row, random_condition, random_schema
from satisfit import Column, Constraint, EmptySetError, Model, Schema, Stated, TooHardError
from satisfit.conditions import holds
from satisfit.engines.counting import clauses


def combinations_in(codes, strength):
    places = combinations(range(codes.shape[1]), strength)
    return {(own, tuple(row)) for own in places for row in codes[:, own].tolist()}


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr("satisfit.models.covering.search._PATIENCE", 40)


@pytest.mark.parametrize("seed", range(24))
def test_the_rows_are_valid_and_hold_every_combination_that_enumeration_finds(seed, monkeypatch):
    if seed % 4 == 0:
        monkeypatch.setattr(clauses, "_MOST_NODES", 0)
    random, strength = Random(seed), 1 + seed % 3
    schema = random_schema(random, numeric=False)
    condition, rows = random_condition(random, schema), every_row(schema)
    model = Model.from_concept(Stated.of(Constraint(condition), schema), schema)
    if not (valid := holds(condition, rows)).any():
        with pytest.raises(EmptySetError):
            model.cover(strength, seed=seed)
        return
    found, wanted = model.cover(strength, seed=seed), combinations_in(rows.codes[valid], strength)
    assert holds(condition, found.table).all()
    assert combinations_in(found.table.codes, strength) == wanted
    assert (found.covered, found.forbidden) == (
        len(wanted),
        len(combinations_in(rows.codes, strength) - wanted),
    )


def test_ten_free_flags_take_the_fewest_rows_possible(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("satisfit.models.covering.search._PATIENCE", 1500)
    (tmp_path / "free.cnf").write_text("p cnf 10 0\n")
    outcome = cli("cover", tmp_path / "free.cnf", "--seed", 1)
    rows = np.array(list(csv.reader(io.StringIO(outcome.out)))[1:], int)
    assert len(combinations_in(rows, 2)) == 4 * math.comb(10, 2)
    assert len(rows) == 6  # Kleitman and Spencer's bound.
    assert outcome.err == "6 rows hold all 180 possible pairs of values; the rule forbids 0 more.\n"


def test_numbers_are_covered_at_their_boundaries_inside_the_rule(tmp_path):
    rng = np.random.default_rng(0)
    ages, sizes = rng.integers(0, 91, 300), rng.integers(1, 400, 300)
    rows = [
        {"age": a, "child": a < 16, "size": s} for a, s in zip(ages.tolist(), sizes.tolist(), strict=True)
    ]
    (tmp_path / "own.rules").write_text(
        "0 <= age <= 90\n1 <= size <= 400\nchild iff age < 16\nage * size < 1e6"
    )
    table = satisfit.read_table(rows, numeric=["age", "size"])
    model = satisfit.learn(table, "cascade", require=tmp_path / "own.rules", seed=0)
    found = model.cover(seed=0)
    assert model.validate(found.table)
    seen = set(zip(found.table.cells("age"), found.table.cells("size"), strict=True))
    assert seen >= {(age, size) for age in (0, 15, 16, 90) for size in (1, 400)}
    assert found.bounded == ("age", "size")


def test_too_many_combinations_are_refused_with_a_way_out():
    levels = tuple(f"v{code}" for code in range(200))
    schema = Schema((Column("a", "categorical", levels), Column("b", "categorical", levels), Column("c")))
    model = Model.from_concept(satisfit.Predicate(schema.space.n), schema)
    with pytest.raises(TooHardError, match="--column"):
        model.cover()
    assert len(model.cover(columns=["a", "c"], seed=0)) == 400
