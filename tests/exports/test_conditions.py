"""Every kind of condition, in every format that can hold it, against the model's own evaluation."""

import runpy
from dataclasses import replace
from random import Random

import highspy
import numpy as np
import pytest

import satisfit
import toys
from conditions_at_random import AWKWARD, random_condition, random_rows, random_schema, records
from exports.engines import ENGINES, connected, selected
from satisfit import Column, Constraint, SatisfitError, Schema, Table
from satisfit import expression as ex
from satisfit.conditions import holds, meets, parse
from satisfit.conditions import nodes as n
from satisfit.data.schema import BLANK
from satisfit.exports.lp import to_lp
from satisfit.exports.python import to_python
from satisfit.exports.sql import cell_fits, predicate, to_sql
from satisfit.rules.compound import Predicate

WORDS = [word for word in AWKWARD if word != "A"] + ["info", "nan", "End", "st", "e", "bounds", "x" * 300]
"""SQLite's names are blind to case."""


def cases(seed, count, texts=False):
    random = Random(seed)
    for _ in range(count):
        schema = random_schema(random, words=WORDS + ["false"] * texts, texts=texts and random.random() < 0.6)
        yield random_condition(random, schema), random_rows(random, schema, 20)


def texts_of(table):
    columns = table.schema.columns
    return [[c.spell(row[c.name]) if c.numeric else row[c.name] for c in columns] for row in records(table)]


def with_unseen_cells(rows):
    cells = texts_of(rows)
    return cells + [
        [*cells[0][:at], "unseen", *cells[0][at + 1 :]] for at in range(len(rows.schema.modelled))
    ]


@pytest.mark.parametrize("seed", range(3))
def test_python_accepts_the_rows_that_hold_whatever_the_names(seed):
    for condition, rows in cases(seed, 50, texts=True):
        exec(to_python([Constraint(condition)], rows.schema), module := {})
        found = [at for at, row in enumerate(with_unseen_cells(rows)) if module["accepts"](row)]
        assert found == np.flatnonzero(holds(condition, rows)).tolist(), condition


@pytest.mark.parametrize(("engine", "count"), list(zip(ENGINES, (120, 10, 30), strict=True)))
def test_sql_accepts_the_rows_that_hold_whatever_the_names(engine, count):
    for condition, rows in cases(engine, count, texts=True):
        with connected(engine, rows.schema, with_unseen_cells(rows)) as database:
            found = selected(database, to_sql([Constraint(condition)], rows.schema, "data"))
            assert found == np.flatnonzero(holds(condition, rows)).tolist(), condition
            fits = " AND ".join(cell_fits(column.name, rows.schema, engine) for column in rows.schema.columns)
            found = selected(
                database, f"SELECT * FROM data WHERE {fits} AND {predicate(condition, rows.schema, engine)}"
            )
            assert found == np.flatnonzero(meets(condition, rows)).tolist(), condition


def feasible(solver, cells):
    """Whether the program has a solution with these variables fixed."""
    program = solver.getLp()
    ends = np.array(program.col_lower_), np.array(program.col_upper_)
    for place, value in cells.items():
        solver.changeColBounds(place, max(value, ends[0][place]), min(value, ends[1][place]))
    solver.run()
    found = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    solver.changeColsBounds(len(ends[0]), np.arange(len(ends[0]), dtype=np.int32), *ends)
    return found


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_program_is_feasible_at_the_rows_that_hold_whatever_the_names(seed, tmp_path):
    written = 0
    for condition, rows in cases(seed, 40):
        schema = Schema(tuple(replace(c, unit="day") if c.unit else c for c in rows.schema.columns))
        if schema != rows.schema:
            rows = Table.of(schema, rows.codes, np.where(rows.numbers > 20_000, 7, rows.numbers))
        ranges = [
            n.Compare(n.Value(column.name), sign, n.Number(end * (50 if column.unit else 1)))
            for column in schema.numeric
            for sign, end in ((">=", -400), ("<=", 400))
        ]
        try:
            text = to_lp([*map(Constraint, [*ranges, condition])], schema)
        except SatisfitError as error:
            assert "not linear" in str(error)
            continue
        written += 1
        (tmp_path / "rule.lp").write_text(text)
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("mip_feasibility_tolerance", 1e-9)
        assert solver.readModel(str(tmp_path / "rule.lp")) != highspy.HighsStatus.kError, text
        blanks = iter(range(len(schema.columns) + sum(len(c.levels) for c in schema.discrete[2:]), 10**6))
        flags = {column.name: next(blanks) for column in schema.numeric if column.blanks}
        indicators = iter(range(len(schema.columns), 10**6))
        levels = {(c.name, level): next(indicators) for c in schema.discrete[2:] for level in c.levels}
        for row, held in zip(records(rows[:6]), holds(condition, rows), strict=False):
            cells = {place: row[name] == BLANK for name, place in flags.items()}
            for place, column in enumerate(schema.columns):
                cell = row[column.name]
                if column.kind == "categorical":
                    cells[levels[column.name, cell]] = 1
                elif cell != BLANK:
                    cells[place] = cell if column.numeric else column.levels.index(cell)
            assert feasible(solver, cells) == held, (condition, row)
    assert written >= 30


@pytest.mark.parametrize(
    "rule",
    ["t = 2 * lookup(kind, (a, 50), (b, 65))", "clock_minutes(t) >= 61", "(kind, t) in ((a, 59), (c, 130))"],
)
def test_a_linear_program_holds_lookups_and_clock_times(rule, tmp_path):
    schema = Schema((Column("t", "integer", ()), Column("kind", "categorical", ("a", "b", "c"))))
    constraints = [Constraint(parse(text, schema)) for text in ("0 <= t <= 200", rule)]
    (tmp_path / "rule.lp").write_text(to_lp(constraints, schema))
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.readModel(str(tmp_path / "rule.lp"))
    cells = np.array([(t, code) for t in (59, 100, 101, 130) for code in range(3)])
    rows = Table.of(schema, cells[:, 1:].astype(np.int16), cells[:, :1].astype(float))
    found = [feasible(solver, dict(enumerate(row))) for row in cells.tolist()]
    assert found == holds(constraints[1].condition, rows).tolist()


def test_a_linear_program_holds_a_pattern_on_a_column_of_many_labels():
    schema = Schema((Column("code", "categorical", ("", *(f"N{at}" for at in range(1200)))),))
    text = to_lp([Constraint(parse('code does not match "N(7|11)"', schema))], schema)
    assert "code(N7) + code(N11) <= 0\nBounds" in text


def test_a_rule_of_1500_columns_exports_to_programs_that_run(tmp_path):
    rng = np.random.default_rng(0)
    rule = ex.Threshold(tuple(range(1500)), tuple(rng.integers(-9, 10, 1500).tolist()), 0)
    model, rows = toys.source(Predicate(1500, rule)), satisfit.Space.cube(1500).draw(20, rng)
    for name in ("rule.sql", "rule.py"):
        model.export(tmp_path / name)
    truth = ex.evaluate(rule, rows)
    accepts = runpy.run_path(str(tmp_path / "rule.py"))["accepts"]
    assert [accepts(row) for row in rows] == truth.tolist()
    query = (tmp_path / "rule.sql").read_text()
    with connected("sqlite", model.schema, rows.tolist()) as database:
        assert selected(database, query) == np.flatnonzero(truth).tolist()
