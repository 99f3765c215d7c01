"""A formula that uses its parts many times over. As a tree it would have 2**60 nodes."""

import json
import runpy

import highspy
import numpy as np
import pytest

import satisfit
from exports.engines import ENGINES, connected, selected
from satisfit import Constraint, Schema, Table
from satisfit import expression as ex
from satisfit.conditions import holds, lift, lower, parse, to_text
from satisfit.rules.compound import Predicate, Stated

BITS = 60


def multiple_of_3(bits):
    """An automaton that reads a binary number, unrolled."""
    states = [ex.TRUE, ex.FALSE, ex.FALSE]
    for bit in reversed(range(bits)):
        ways = [
            [ex.And((ex.Literal(bit, v), states[(2 * rest + v) % 3])) for v in (0, 1)] for rest in range(3)
        ]
        states = [ex.Or(tuple(own)) for own in ways]
    return states[0]


def model_of(bits):
    return satisfit.Model.from_concept(Predicate(bits, multiple_of_3(bits)), Schema.boolean(bits))


def rows_of(bits):
    rows = np.random.default_rng(0).integers(2, size=(30, bits), dtype=np.uint8)
    return rows, np.array([int("".join(map(str, row)), 2) % 3 == 0 for row in rows])


@pytest.mark.parametrize("bits", [BITS, 400])
def test_every_operation_keeps_its_meaning_and_its_size(bits):
    formula, (rows, valid), schema = multiple_of_3(bits), rows_of(bits), Schema.boolean(bits)
    condition, concept = lift(formula, schema), Predicate(bits, formula)
    text = to_text(condition, schema)
    assert len(text) < 200 * bits and ex.support(formula) == set(range(bits))
    saved = [json.loads(json.dumps(own.to_json())) for own in (concept, Constraint(condition))]
    same = [ex.simplify(formula), ex.negate(ex.negate(formula)), ex.substitute(formula, ex.Literal)]
    for own in (*same, lower(condition, schema), Predicate.from_json(saved[0]).body):
        assert (ex.evaluate(own, rows) == valid).all()
    for own in (condition, parse(text, schema), Constraint.from_json(saved[1]).condition):
        assert (holds(own, Table.from_bits(schema, rows)) == valid).all()
    assert same[1] == formula and hash(same[1]) == hash(formula) and same[1] != ex.negate(formula)


def test_a_reason_fits_on_a_line():
    rows, valid = rows_of(BITS)
    long = ex.Or(tuple(ex.And((ex.Literal(0), ex.Literal(1), ex.Literal(bit))) for bit in range(BITS)))
    for formula in (multiple_of_3(BITS), long):
        schema, concept = Schema.boolean(BITS), Predicate(BITS, formula)
        for own in (concept, Stated.of(concept.statements(schema)[0], schema)):
            model = satisfit.Model.from_concept(own, schema)
            reasons = [reason for row in model.validate(rows).bad for reason in row.broken]
            reasons += own.explain(rows[~own(rows)], schema.names)
            assert reasons and max(map(len, reasons)) <= 230
    assert (model_of(BITS).predict(rows) == valid).all()


def test_it_is_counted_covered_and_exported(tmp_path):
    model, (rows, valid) = model_of(BITS), rows_of(BITS)
    assert model.count() == 2**BITS // 3 + 1
    assert model.predict(model.cover(1, seed=0).rows).all()
    for suffix in ("rules", "py", "lp", "json"):
        model.export(path := tmp_path / f"rule.{suffix}")
        assert path.stat().st_size < 3000 * BITS
    for suffix in ("rules", "json"):
        bad = satisfit.validate(tmp_path / f"rule.{suffix}", rows).bad
        assert [row.line - 1 for row in bad] == np.flatnonzero(~valid).tolist()
    assert list(map(runpy.run_path(str(tmp_path / "rule.py"))["accepts"], rows)) == valid.tolist()
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.readModel(str(tmp_path / "rule.lp"))
    for row, wanted in zip(rows[:6].astype(float), valid, strict=False):
        solver.changeColsBounds(BITS, np.arange(BITS, dtype=np.int32), row, row)
        solver.run()
        assert (solver.getModelStatus() == highspy.HighsModelStatus.kOptimal) == wanted
    with pytest.raises(satisfit.TooHardError):
        model.export(tmp_path / "rule.dot")


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_names_each_part_once(engine, tmp_path):
    model, (rows, valid) = model_of(30), rows_of(30)
    model.export(tmp_path / "rule.sql")
    with connected(engine, model.schema, rows.tolist()) as database:
        assert selected(database, (tmp_path / "rule.sql").read_text()) == np.flatnonzero(valid).tolist()
