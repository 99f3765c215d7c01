"""The exports on the engines that run them, with typed columns and at their limits."""

import runpy
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import satisfit
from exports.engines import ENGINES, connected, selected
from exports.test_models import REGISTRY, Stating
from satisfit import Column, Constraint, Model, Schema
from satisfit.conditions import Call, Determines, parse
from satisfit.exports.lp import to_lp
from satisfit.exports.sql import predicate, to_sql


def query_for(rules, schema):
    return to_sql([Constraint(parse(rule, schema)) for rule in rules], schema, "data")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_sql_and_python_read_durations(engine, unit, tmp_path):
    seconds = [*range(-90_001, 200_000, 9973), 86_400, 0]
    frame = pd.DataFrame({"took": pd.to_timedelta(seconds, "s").as_unit(unit)})
    model = Model(Stating(satisfit.read_table(frame).schema, "-3600 <= took <= 100000"), REGISTRY)
    wanted = [at for at, own in enumerate(seconds) if -3600 <= own <= 100_000]
    model.export(tmp_path / "rule.sql")
    ticks = frame["took"].astype("int64")  # As `to_sql` stores them.
    spans = [f"{own // 86_400} days {own % 86_400} seconds" for own in seconds]
    for kind, cells in [("BIGINT", ticks), ("TEXT", seconds), *[("INTERVAL", spans)] * (engine != "sqlite")]:
        with connected(engine, model.schema, [[cell] for cell in cells], {"took": kind}) as database:
            assert selected(database, (tmp_path / "rule.sql").read_text()) == wanted, kind
    model.export(tmp_path / "rule.py")
    accepts = runpy.run_path(str(tmp_path / "rule.py"))["accepts"]
    for cells in (frame["took"], frame["took"].to_numpy()):
        assert [at for at, cell in enumerate(cells) if accepts([cell])] == wanted


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_takes_no_blank_and_no_word_for_a_duration_of_0(engine):
    schema = Schema((Column("took", "integer", (), dtype="timedelta64[s]"),))
    with connected(engine, schema, [["0"], [None], [""], ["a"], ["00:00:00"], ["1 day"]]) as database:
        assert selected(database, query_for(["took >= 0"], schema)) == [0, 4, 5]


@pytest.mark.parametrize("engine", ENGINES)
def test_parts_of_a_timestamp_do_not_depend_on_the_connections_zone(engine):
    moments = [datetime(2023, 12, 31, 1, tzinfo=UTC) + timedelta(hours=3 * step) for step in range(16)]
    schema = satisfit.read_table(pd.DataFrame({"at": moments})).schema
    rule = "year(at) = 2023 and month(at) = 12 and day(at) = 31"
    kinds = {"at": "TEXT" if engine == "sqlite" else "TIMESTAMPTZ"}
    with connected(engine, schema, [[moment] for moment in moments], kinds) as database:
        for zone in ("Asia/Kathmandu", "America/Los_Angeles"):
            if engine != "sqlite":
                database.execute(f"SET TimeZone = '{zone}'")
            assert selected(database, query_for([rule], schema)) == list(range(8))
            typed = predicate(parse(rule, schema), schema, engine)
            assert selected(database, f"SELECT * FROM data WHERE {typed}") == list(range(8))


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_reads_named_zones_and_leap_seconds_as_the_model_does(engine):
    schema = Schema((Column("at", "integer", (), unit="second", spelling="%Y-%m-%d %H:%M:%S EST"),))
    times = [
        "07:00:00 EST",
        "08:00:00 EDT",
        "12:00:00z",
        "07:00:00",
        "12:00:00 XYZ",
        "06:59:60",
        "12:00:00 EST",
    ]
    cells = [[f"2024-03-01 {time}"] for time in times]
    model = Model(Stating(schema, "2024-03-01 11:59:59 <= at <= 2024-03-01 12:00"), REGISTRY)
    assert [row.line for row in model.validate([{"at": cell} for (cell,) in cells]).bad] == [5, 7]
    with connected(engine, schema, cells) as database:
        assert selected(database, to_sql(model.distribution.statements(), schema, "data")) == [0, 1, 2, 3, 5]


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_sql_reads_140_columns_of_dates(engine):
    schema = Schema(tuple(Column(f"d{at}", "integer", (), unit="second") for at in range(140)))
    good = [str(datetime(2024, 1, 1) + timedelta(days=at)) for at in range(140)]
    with connected(engine, schema, [good, good[::-1], [*good[:-1], "2024-02-30"]]) as database:
        assert selected(database, query_for(["d0 < d139"], schema)) == [0]


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_looks_up_long_tables_in_any_letter_case(engine):
    items = tuple(f"Item {at}" for at in range(60))
    schema = Schema((Column("item", "categorical", items), Column("price", "real", (), decimals=2)))
    rows = ", ".join(f'("{item}", {at * 1.25 - 3})' for at, item in enumerate(items[1:], 1))
    cells = [
        ["Item 0", 9],
        ["Item 7", 5.75],
        ["ITEM 59", 70.75],
        ["Item 7", 7],
        ["Item 60", 72],
        ["Item 1", -1.75],
    ]
    with connected(engine, schema, cells) as database:
        for rule in (f"item determines price as ({rows})", f"price = lookup(item, {rows})"):
            assert selected(database, query_for([rule], schema)) == [0, 1, 2, 5]


WEIGHTS = (3, 1)


def has_check_digit(text: str) -> np.bool:
    return text.isdigit() and sum(WEIGHTS[at % 2] * int(digit) for at, digit in enumerate(text)) % 10 == 0


def ticket_model():
    city = Column("city", "categorical", ("Oslo", "Rome"), open=True)
    size = Column("size", "categorical", ("1", "2", "3"), open=True)
    schema = Schema((Column("id", "key", ()), city, size, Column("code", "key", ())))
    rules = ["id is unique", "id is not blank", 'id matches "T-[0-9]+"', "(city, size) is unique"]
    checks = [Constraint(parse(rule, schema)) for rule in rules]
    checks += [Constraint(parse("size <= 2", schema), standing=own) for own in ("tendency", "window")]
    return Model(Stating(schema, "size <= 9"), REGISTRY, checks=checks)


TICKETS = [
    ["T-1", "Oslo", "1", "17"],
    ["T-2", "Lima", "7", "18"],
    ["T-1", "Rome", "1", ""],
    ["", "Rome", "2", ""],
    ["T-", "Rome", "3", ""],
    ["T-3", "oslo", "1.0", ""],
    ["T-4", "", "2", ""],
    ["T-5", "Oslo", "10", ""],
    ["T-6", "Oslo", "2.5", ""],
    ["T-7", "Oslo", "3", ""],
    ["T-8", "#REF!", "3", ""],
    ["T-9", "Lima", "03", ""],
]


@pytest.mark.parametrize("engine", ENGINES)
def test_exports_enforce_the_laws_on_keys_and_let_new_labels_pass(engine, tmp_path):
    model, good = ticket_model(), [0, 1, 9]
    frame = pd.DataFrame(TICKETS, columns=[column.name for column in model.schema.columns])
    for suffix in ("sql", "py", "rules"):
        model.export(tmp_path / f"rule.{suffix}")
    for found in (model.validate(frame), satisfit.validate(tmp_path / "rule.rules", frame)):
        assert {row.line - 1 for row in found.bad} == set(range(len(TICKETS))) - set(good)
        assert [row.line - 1 for row in found.unusual] == [1, 9]
    module = runpy.run_path(str(tmp_path / "rule.py"))
    assert {place for place, _ in module["bad_rows"](TICKETS)} == set(range(len(TICKETS))) - set(good)
    assert module["accepts"]({"city": "Oslo", "size": 1})
    with connected(engine, model.schema, TICKETS) as database:
        assert selected(database, (tmp_path / "rule.sql").read_text()) == good


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_that_share_a_key_agree_with_most_of_them_or_else_the_first(engine, tmp_path):
    schema = Schema((Column("order", "key", ()), Column("paid", "real", (), decimals=1, blanks=True)))
    cells = [
        ["A", "1"],
        ["B", ""],
        ["A", "1.0"],
        ["A", "2"],
        ["B", "2"],
        ["", "3"],
        ["", "4"],
        ["B", ""],
        ["A", ""],
        *[["C", paid] for paid in "9557"],
    ]
    model = Model(
        Stating(schema, "paid >= 0"), REGISTRY, checks=[Constraint(parse("order determines paid", schema))]
    )
    for suffix in ("sql", "py", "rules"):
        model.export(tmp_path / f"rule.{suffix}")
    frame = pd.DataFrame(cells, columns=["order", "paid"])
    for found in (model.validate(frame), satisfit.validate(tmp_path / "rule.rules", frame)):
        assert [row.line - 1 for row in found.bad] == [3, 4, 8, 9, 12]
    bad_rows = runpy.run_path(str(tmp_path / "rule.py"))["bad_rows"]
    assert [place for place, _ in bad_rows(iter(cells))] == [3, 4, 8, 9, 12]
    with connected(engine, schema, cells) as database:
        assert selected(database, (tmp_path / "rule.sql").read_text()) == [0, 1, 2, 5, 6, 7, 10, 11]


def test_a_plugins_function_is_copied_into_python_and_other_exports_say_that_they_lack_it(tmp_path):
    model = ticket_model()
    model.checks = (Constraint(Call("check_digit", ("code",), has_check_digit)),)
    model.export(tmp_path / "rule.py")
    assert "import numpy" not in (tmp_path / "rule.py").read_text()
    broken = runpy.run_path(str(tmp_path / "rule.py"))["broken"]
    assert [broken(row) for row in TICKETS[:3]] == [[], ["check_digit(code)"], []]
    for suffix in ("sql", "lp"):
        with pytest.warns(UserWarning, match=r"leaves out .*check_digit\(code\)"):
            model.export(tmp_path / f"rule.{suffix}")
        assert "WARNING: it leaves out" in (tmp_path / f"rule.{suffix}").read_text()


def solved(solver, text, folder):
    """What the solver prints and writes."""
    if not shutil.which(solver):
        pytest.skip(f"{solver} is not installed")
    (folder / "rule.lp").write_text(text)
    words = {"cbc": "rule.lp solve solution found", "glpsol": "--lp rule.lp -o found"}[solver].split()
    printed = subprocess.run([solver, *words], cwd=folder, capture_output=True, text=True, check=True).stdout
    return printed, (folder / "found").read_text()


@pytest.mark.parametrize("solver", ["cbc", "glpsol"])
@pytest.mark.parametrize("name", ["size", "größe in cm " * 30, "s" * 100, "s" * 101])
def test_solvers_keep_the_names_of_a_linear_program(solver, name, tmp_path):
    schema = Schema((Column(name, "integer", ()), Column("kind", "categorical", ("a" * 200, "a" * 201, "b"))))
    table = Determines(("kind",), name, (("a" * 200, "7"), ("a" * 201, "3"), ("b", "5")))
    text = to_lp([Constraint(parse(f"0 <= `{name}` <= 9", schema)), Constraint(table)], schema)
    start = text.index("objective:") + len("objective:")
    variable = text[start:].split()[1]
    printed, found = solved(solver, text[:start] + text[start:].replace("0", "1", 1), tmp_path)
    assert "###" not in printed and variable in found
    assert "objective value 7.0" in found or "objective = 7 (MAX" in found


@pytest.mark.parametrize("solver", ["cbc", "glpsol"])
def test_solvers_read_a_program_without_rules(solver, tmp_path):
    assert "optimal" in solved(solver, to_lp([], Schema.boolean(2)), tmp_path)[1].lower()


def test_a_model_of_a_list_of_rows_exports_its_rules(tmp_path):
    rows = [[0, 1, "a"], [1, 0, "b"], [1, 1, "a"]] * 20
    satisfit.learn(rows, seed=0).export(tmp_path / "rule.rules")
    assert [row.line for row in satisfit.validate(tmp_path / "rule.rules", [*rows, [0, 0, "b"]]).bad] == [61]
