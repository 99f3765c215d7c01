"""A flat table whose ids repeat."""

import numpy as np
import pandas as pd
import pytest

import satisfit
from made_up_databases import day, person

STEPS = {"": ["open"], "open": ["check"], "check": ["fix", "sign"], "fix": ["check"], "sign": ["send"]}


def tickets(cases=120):
    rng, rows = np.random.default_rng(0), []
    for case in range(cases):
        channel, time, step = str(rng.choice(["web", "desk", "post"])), int(rng.integers(300)), ""
        while step in STEPS:
            step, time = str(rng.choice(STEPS[step])), time + int(rng.integers(1, 6))
            rows.append((f"case-{4000 + case}", channel, step, day(time)))
    return pd.DataFrame(rows, columns=["case_id", "channel", "step", "on"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    satisfit.learn(tickets(), seed=0).save(path := tmp_path_factory.mktemp("flat") / "m.json")
    return satisfit.load(path)


def test_a_case_keeps_its_attributes_and_moves_forward_along_real_transitions(model):
    new = model.sample(3000, seed=0)
    cases = new.groupby("case_id", sort=False)
    assert len(new) == 3000 and set(new.case_id).isdisjoint(tickets().case_id)
    assert cases.size().mean() == pytest.approx(len(tickets()) / 120, rel=0.1)
    assert (cases.channel.nunique() == 1).all() and cases.on.is_monotonic_increasing.all()
    assert all(
        step in STEPS[last] for last, step in zip(cases.step.shift().fillna(""), new.step, strict=True)
    )
    assert model.validate(new) and new.equals(model.sample(3000, seed=0))
    assert "case_id: 120 ids" in model.summary()


def test_it_is_still_a_model_of_rows(model):
    assert isinstance(model, satisfit.Model) and model.score(tickets()).accepted.all()
    assert set(model.sample(20, given={"step": "fix"}, seed=0).step) == {"fix"}
    assert (
        model.complete(tickets()[:5].assign(channel="?"), seed=0).channel.isin(["web", "desk", "post"]).all()
    )
    assert [len(model.sample(n)) for n in (0, 1)] == [0, 1]


def test_people_who_recur_are_new_people_with_all_their_months():
    rng = np.random.default_rng(0)
    people = [(*person(rng, number), int(rng.integers(30_000, 90_000))) for number in range(60)]
    rows = [
        (f"2024-{month:02}", *own, int(rng.integers(100, 180))) for month in range(1, 7) for own in people
    ]
    real = pd.DataFrame(rows, columns=["month", "name", "email", "salary", "hours"])
    new = satisfit.learn(real, seed=0).sample(600, seed=0)
    assert (
        new.groupby("email").agg({"month": "nunique", "name": "nunique", "salary": "nunique"}) == [6, 1, 1]
    ).all(axis=None)
    assert set(new.name).isdisjoint(real.name) and new.salary.isin(real.salary).mean() < 0.05


def test_ordinary_categories_form_no_families():
    rng = np.random.default_rng(0)
    product = rng.integers(80, size=800)
    rows = {"order": [f"A{1000 + n}" for n in range(800)], "sku": [f"SKU-{100 + n}" for n in product]}
    model = satisfit.learn(pd.DataFrame(rows | {"aisle": [f"aisle {n % 5}" for n in product]}), seed=0)
    assert model.families is None and set(model.sample(100, seed=0).sku) <= set(rows["sku"])


def test_validate_holds_the_rows_of_one_id_to_its_attributes(model):
    rows = tickets()
    rows.loc[1, "channel"] = "web" if rows.channel[0] != "web" else "desk"
    assert [(row.line, row.broken) for row in model.validate(rows).bad] == [
        (2, ("case_id determines channel",))
    ]


def test_the_model_of_the_rows_outlives_a_failure_of_the_families(monkeypatch):
    monkeypatch.setattr("satisfit.databases.flat.plan_tables", lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="will not in draws"):
        model = satisfit.learn(tickets(), seed=0)
    assert model.families is None and "families" not in model.report and len(model.sample(5)) == 5


def test_an_id_that_holds_a_date_still_forms_families():
    rng = np.random.default_rng(0)
    order = np.repeat(np.arange(200), rng.integers(1, 4, 200))
    day = pd.Timestamp("2019-01-01") + pd.to_timedelta(6 * order, "D")
    day += pd.to_timedelta(rng.integers(2, size=len(order)) * (day.day_of_year < 360), "D")
    ids = [f"R-{year}-{4000 + 7 * own}" for year, own in zip(day.year, order, strict=True)]
    rows = pd.DataFrame({"case_id": ids, "day": day, "fee": rng.integers(10, 900, len(order))})
    assert satisfit.learn(rows, seed=0).sample(300, seed=0).case_id.duplicated().mean() > 0.3
