"""Models of every class, on columns of every type, in every format and every form of their rows."""

import csv
import re
import runpy
import sqlite3
from contextlib import closing
from random import Random

import highspy
import numpy as np
import pandas as pd
import pytest

import satisfit
from conditions_at_random import every_row
from satisfit import Column, Model, Registry, SatisfitError, Schema
from satisfit.conditions import parse
from satisfit.rules.compound import Predicate

REGISTRY = Registry.installed()
CLASSES = sorted(
    name for name, own in REGISTRY.classes.items() if own.random_target and not getattr(own, "texts", False)
)
FLAGS = [("0", "1"), ("No", "Yes"), ("False", "True"), ("off", "on"), ("-1", "1")]


def pairs_of_values(random):
    """Columns of one bit each."""
    shapes = [("boolean", levels) for levels in FLAGS]
    shapes += [("categorical", levels) for levels in [("", "x"), ("0.1", "0.3"), ("a b", "it's"), ("", "4")]]
    return Schema(tuple(Column(f"c {at}", *shape) for at, shape in enumerate(random.sample(shapes, 7))))


def forms(path, **parsing):
    """The rows of a CSV file as text, and as pandas reads them."""
    return pd.read_csv(path, dtype=str, keep_default_na=False), pd.read_csv(path, **parsing)


def accepted_by_programs(model, frame, folder):
    model.export(folder / "rule.py")
    model.export(folder / "rule.sql")
    assert not re.search(r"(import|from) (numpy|satisfit)", (folder / "rule.py").read_text())
    accepts = runpy.run_path(str(folder / "rule.py"))["accepts"]
    yield [accepts(record) for record in frame.to_dict("records")]
    with closing(sqlite3.connect(":memory:")) as database:
        frame.reset_index(drop=True).to_sql("data", database)
        kept = {row[0] for row in database.execute((folder / "rule.sql").read_text())}
    yield [place in kept for place in range(len(frame))]


def best_by_highs(path, weights):
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.readModel(str(path))
    solver.changeColsCost(len(weights), np.arange(len(weights), dtype=np.int32), weights)
    solver.run()
    return solver.getObjectiveValue()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", CLASSES)
def test_every_export_of_every_class_accepts_the_models_rows(name, seed, tmp_path):
    target, schema = satisfit.generate(name, 7, seed=seed), pairs_of_values(Random(f"{name}{seed}"))
    if target.distribution.rule is None or type(target.concept).expression is satisfit.Concept.expression:
        with pytest.raises(SatisfitError, match=r"no rule to export|cannot be exported"):
            target.export(tmp_path / "rule.sql")
        return
    model, rows = Model.from_concept(target.concept, schema), every_row(schema)
    valid = model.predict(rows)
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        cells = [
            [column.levels[code] for column, code in zip(schema.columns, row, strict=True)]
            for row in rows.codes
        ]
        csv.writer(file).writerows([[column.name for column in schema.columns], *cells])
    for frame in forms(tmp_path / "rows.csv"):
        for found in accepted_by_programs(model, frame, tmp_path):
            assert found == valid.tolist()
    for suffix in (".rules", ".cnf", ".dnf", ".pla", ".opb", ".json"):
        model.export(tmp_path / f"rule{suffix}")
        bad = satisfit.validate(tmp_path / f"rule{suffix}", tmp_path / "rows.csv").bad
        assert [row.line - 2 for row in bad] == np.flatnonzero(~valid).tolist(), suffix
    model.export(tmp_path / "rule.lp")
    numbers = np.array(
        [np.nan_to_num(c.values or (0, 1), neginf=0)[rows.cells(c.name)] for c in schema.columns]
    ).T
    for weights in np.random.default_rng(seed).normal(size=(3, 7)):
        assert best_by_highs(tmp_path / "rule.lp", weights) == pytest.approx((numbers[valid] @ weights).max())


DATES = ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d", "%b %d, %Y", "%m/%d/%y", "%A %d %B %Y"]
TIMES = [
    "%Y-%m-%d %H:%M:%S",
    "%m/%d/%Y %I:%M %p",
    "%Y-%m-%dT%H:%M:%S+05:30",
    "%Y%m%d%H%M%S",
    "%Y-%m-%dT%H:%MZ",
]
AMOUNTS = [
    "{:.2f}".format,
    "${:,.2f}".format,
    lambda value: f"{value:,.2f} €".translate({ord(","): ".", ord("."): ","}),
    lambda value: f"{value:,.2f}".translate({ord(","): " ", ord("."): ","}),
    lambda value: f"({-value:.2f})" if value < 0 else f"{value:.2f}",
    "{:.2f}%".format,
]
RULES = """
total = net + 12.5*count
net >= -300
kind is blank exactly when paid
kind=Red requires weekday(day) <= 5
month(day) != 2 or share = 0.1
day <= date(sent) <= day + 3
hour(sent) < 22 and opens < 21:30
count is a multiple of 2 or signed
"""


def everyday_rows(seed, count):
    """Most obey `RULES`, and the rest break one."""
    rng = np.random.default_rng(seed)

    def slip(share=0.06):
        return rng.random(count) < share

    day = pd.Timestamp("2023-12-01") + pd.to_timedelta(rng.integers(0, 400, count), "D")
    net, many, paid = rng.integers(-32_000, 500_000, count) / 100, rng.integers(0, 900, count), slip(0.3)
    amount, sent = AMOUNTS[seed % len(AMOUNTS)], day + pd.to_timedelta(rng.integers(330, 6000, count), "min")
    return pd.DataFrame(
        {
            "order_id": [f"A-{1000 + at}" for at in range(count)],
            "kind": np.where(paid ^ slip(), "", rng.choice(["Red", "Red", "red", "blue"], count)),
            "paid": np.where(paid, rng.choice(["Yes", "yes"], count), rng.choice(["No", "no"], count)),
            "signed": rng.choice(["True", "True", "False", ""], count),
            "share": rng.choice(["0.1", "0.2", "0.3"], count),
            "count": np.where(slip(), rng.choice(["", "NA"], count), many.astype(str)),
            "net": [amount(value) for value in net],
            "total": [amount(value) for value in net + 12.5 * many + 0.01 * slip()],
            "day": np.where(slip(), "", day.strftime(DATES[seed % len(DATES)])),
            "sent": sent.strftime(TIMES[seed % len(TIMES)]),
            "opens": sent.strftime("%I:%M %p" if seed % 2 else "%H:%M"),
        }
    )


class Stating(satisfit.Distribution):
    """A distribution with nothing but constraints."""

    kind = "stating"
    log_prob = sampler = describe = description_length = to_json = from_json = None

    def __init__(self, schema, rules):
        self.schema = schema
        self.constraints = [satisfit.Constraint(parse(rule, schema)) for rule in rules.strip().splitlines()]

    def statements(self):
        return self.constraints


@pytest.mark.parametrize("seed", range(6))
def test_exports_read_blanks_amounts_dates_and_keys_as_the_model_does(seed, tmp_path):
    everyday_rows(seed, 150).to_csv(tmp_path / "rows.csv", index=False)
    narrow = pd.read_csv(tmp_path / "rows.csv", dtype={"share": "float32"})
    source = narrow if seed % 2 else tmp_path / "rows.csv"
    model = Model(Stating(satisfit.read_table(source).schema, RULES), REGISTRY)
    lines = [row.line for row in model.validate(tmp_path / "rows.csv").bad]
    valid = [line not in lines for line in range(2, 152)]
    assert 20 < sum(valid) < 130
    dated = narrow.assign(day=pd.to_datetime(everyday_rows(seed, 150)["day"], format=DATES[seed]))
    for frame in (*forms(tmp_path / "rows.csv"), *[narrow, dated] * (seed % 2)):
        for found in accepted_by_programs(model, frame, tmp_path):
            assert found == valid
    model.export(tmp_path / "rule.rules")
    assert [
        row.line for row in satisfit.validate(tmp_path / "rule.rules", tmp_path / "rows.csv").bad
    ] == lines


@pytest.mark.parametrize("suffix", [".cnf", ".dnf", ".pla"])
@pytest.mark.parametrize("levels", [("3.1", "3.10"), ("3.1", "3.10", "3.9")])
def test_values_that_are_one_number_stay_apart(levels, suffix, tmp_path):
    schema = Schema((Column("python", "categorical", levels), Column("typed")))
    stated = satisfit.Stated.of(satisfit.Constraint(parse("python=3.10 exactly when typed", schema)), schema)
    Model.from_concept(stated, schema).export(tmp_path / f"rule{suffix}")
    for version, typed in (("3.1", 0), ("3.10", 1)):
        (tmp_path / "rows.csv").write_text(f"python,typed\n{version},{typed}\n{version},{1 - typed}\n")
        assert satisfit.load(tmp_path / f"rule{suffix}").predict(tmp_path / "rows.csv").tolist() == [
            True,
            False,
        ]


@pytest.mark.parametrize("suffix", [".rules", ".sql", ".py", ".lp", ".cnf", ".dnf", ".pla", ".opb", ".dot"])
def test_a_rejected_model_says_so_in_the_file_and_on_stderr(suffix, cli, tmp_path):
    report = {"verdict": "rejected", "reason": "its draws differ\nfrom the rows"}
    Model.from_concept(Predicate(2), Schema.boolean(2), report).save(tmp_path / "model.json")
    outcome = cli("export", tmp_path / "model.json", "-o", path := tmp_path / f"rule{suffix}")
    assert outcome.code == 0
    assert "warning: " in outcome.err and "'rejected'" in outcome.err
    assert r"'rejected' (its draws differ\nfrom the rows)" in "".join(path.read_text().splitlines()[:2])
    if suffix in (".cnf", ".dnf", ".pla", ".opb"):
        assert satisfit.load(path).count() == 4


def test_a_formula_refuses_rules_on_numbers_unless_told_to_leave_them_out(tmp_path):
    schema = Schema((Column("flag"), Column("size", "integer", ())))
    model = Model(Stating(schema, "size <= 5"), REGISTRY)
    with pytest.raises(SatisfitError, match=r"cannot hold .* 'size <= 5'.* --discrete-only"):
        model.export(tmp_path / "rule.cnf")
    assert not (tmp_path / "rule.cnf").exists()
    with pytest.warns(UserWarning, match="leaves out 1 rule"):
        model.export(tmp_path / "rule.cnf", discrete_only=True)
    assert "c WARNING: it leaves out" in (tmp_path / "rule.cnf").read_text()


@pytest.mark.parametrize(
    ("rule", "cause"), [("a * b <= 9", "not linear"), ("a > 3 requires b <= 9", "needs both bounds of a")]
)
def test_a_linear_program_refuses_what_it_cannot_hold(rule, cause, tmp_path):
    schema = Schema(tuple(Column(name, "integer", ()) for name in "ab"))
    with pytest.raises(SatisfitError, match=cause):
        Model(Stating(schema, rule), REGISTRY).export(tmp_path / "rule.lp")


def test_exports_judge_padded_and_malformed_cells_as_the_model_does(tmp_path):
    good = {"kind": "red", "paid": "yes", "net": "$1,200.50", "share": "12.5%", "day": "15/08/2024"}
    rows = [
        good | {"kind": "blue", "paid": "no", "net": f"${at}.25", "share": f"{at}.5%"} for at in range(60)
    ]
    model = Model(Stating(satisfit.read_table([good] * 20 + rows).schema, "net >= 0"), REGISTRY)
    odd = ["--5%", "5%%", "2%0", "$$5", "1e5e5", "-e5", "9" * 20 + "/1/1"]
    rows = [
        good | {name: text}
        for name, cell in good.items()
        for text in (f"\t{cell}", f"{cell}\xa0", f"{cell}\r", *odd)
    ]
    lines = [row.line for row in model.validate(rows).bad]
    assert len(lines) == len(odd) * len(good)
    for found in accepted_by_programs(model, pd.DataFrame(rows), tmp_path):
        assert found == [line not in lines for line in range(1, len(rows) + 1)]
