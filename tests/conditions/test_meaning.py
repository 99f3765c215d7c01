import json
from random import Random

import numpy as np
import pytest

from conditions_at_random import every_row, random_condition, random_rows, random_schema, records, slowly
from satisfit import Column, Schema, Table
from satisfit import expression as ex
from satisfit.conditions import Constraint, holds, lift, lower, meets, parse, to_text
from satisfit.conditions import nodes as n


def cases(seed, numeric, count=50):
    random = Random(seed)
    for _ in range(count):
        schema = random_schema(random, numeric, texts=numeric and random.random() < 0.6)
        rows = random_rows(random, schema, 25) if numeric else every_row(schema)
        yield from ((random_condition(random, schema), rows) for _ in range(3))


def truths(condition, rows):
    return [
        {(1, 1): True, (1, 0): None, (0, 0): False}[pair]
        for pair in zip(holds(condition, rows), meets(condition, rows), strict=True)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_evaluation_agrees_with_exact_arithmetic_row_by_row(seed):
    for condition, rows in cases(seed, numeric=True):
        assert truths(condition, rows) == [slowly(condition, rows.schema, row) for row in records(rows)], (
            condition
        )


@pytest.mark.parametrize("seed", range(3))
def test_lowering_and_lifting_keep_the_rows_that_hold(seed):
    for condition, rows in cases(seed, numeric=False, count=30):
        lowered, held = lower(condition, rows.schema), holds(condition, rows)
        assert (ex.evaluate(lowered, rows.bits()) == held).all(), condition
        assert (holds(lift(lowered, rows.schema), rows) == held).all(), condition


@pytest.mark.parametrize("seed", range(4))
def test_text_and_json_are_read_back_to_the_same_meaning_whatever_the_names(seed):
    for condition, rows in cases(seed, numeric=True):
        text = to_text(condition, rows.schema)
        assert text.isprintable()
        assert truths(parse(text, rows.schema), rows) == truths(condition, rows), text
        constraint = Constraint(condition, 1.5, 20.0, "kind")
        assert Constraint.from_json(json.loads(json.dumps(constraint.to_json()))) == constraint


def test_weights_too_long_for_floats_are_summed_exactly():
    schema = Schema.boolean(3)
    rows, threshold = every_row(schema), ex.Threshold((0, 1, 2), (2**80, -(2**80), 1), 1)
    assert (holds(lift(threshold, schema), rows) == ex.evaluate(threshold, rows.bits())).all()


def test_a_row_with_finer_numbers_than_its_columns_is_judged_by_them():
    schema = Schema(tuple(Column(name, "real", (), decimals=1) for name in "abc"))
    rows = Table.of(schema, np.empty((2, 0), np.int16), np.array([[0.1, 0.2, 0.3], [0.1, 0.2, 0.304]]))
    assert holds(parse("a + b = c", schema), rows).tolist() == [True, False]


def test_an_unknown_cell_leaves_only_its_own_conditions_undecided():
    schema = Schema((Column("flag"), Column("x", "integer", (), blanks=True)))
    rows = Table.of(schema, np.array([[-1]], np.int16), np.array([[-np.inf]]))
    assert truths(n.Truth("flag"), rows) == [None]
    assert truths(parse("[x > 0] = 1", schema), rows) == [False]


@pytest.mark.parametrize("node", [n.Listed, n.Determines])
def test_a_short_table_on_wide_columns_is_lowered(node):
    levels = tuple(f"v{code}" for code in range(40))
    schema = Schema(tuple(Column(name, "categorical", levels) for name in "abcd"))
    table = (("v0", "v1", "v0", "v1"), ("v1", "v1", "v0", "v0"))
    condition = n.Listed(tuple("abcd"), table) if node is n.Listed else n.Determines(tuple("abc"), "d", table)
    rows = Table.of(schema, np.indices((3,) * 4, np.int16).reshape(4, -1).T)
    for test in (condition, n.Not(condition)):
        assert (ex.evaluate(lower(test, schema), rows.bits()) == holds(test, rows)).all()


def test_numpy_numbers_in_a_condition_are_saved():
    condition = n.Compare(n.Sum(((np.int64(2), n.Value("a")),)), "<=", n.Number(np.float64(0.1)))
    saved = json.dumps(Constraint(condition, np.float32(1), np.int64(3)).to_json())
    assert Constraint.from_json(json.loads(saved)).condition.right == n.Number(0.1)
