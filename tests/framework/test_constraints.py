"""The stage that finds constraints: what is a law, what moves with time, and which rows are junk."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import satisfit
from satisfit import Constraint, Policy, Registry, read_like, read_table
from satisfit.conditions import holds, parse
from satisfit.learning.constraints import find_constraints

ARITHMETIC = ("range", "limit", "formula", "order", "case", "calendar", "dependency")


def search(rows, only=ARITHMETIC, extra=(), **options):
    registry = Registry.installed()
    proposers = {name: registry.resolve(registry.part("proposer", name).target) for name in only}
    table = read_table(rows)
    return table, find_constraints(table, proposers | dict(extra), seed=0, **options)


def standings(table, findings):
    return {each.text(table.schema): each.standing for each in (*findings.binding, *findings.checks)}


def passes(rows, table, findings):
    later = read_like(rows, table.schema)
    laws = [each for each in (*findings.binding, *findings.checks) if each.standing == "law"]
    return np.all([holds(each.condition, later) for each in laws], axis=0)


def offering(*texts, **fields):
    def propose(contrast):
        if contrast.reference == "independent" and not contrast.clean:
            yield from (Constraint(parse(text, contrast.schema), 5.0, **fields) for text in texts)

    return {"mine": propose}


def orders(count, seed=0, first_day=0, days=180):
    rng = np.random.default_rng(seed)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        np.sort(rng.integers(days, size=count)) + first_day, "D"
    )
    net, tax = rng.lognormal(4, 0.5, count).round(2), rng.uniform(1, 30, count).round(2)
    zone = rng.integers(30, size=count)
    columns = {"ordered": ordered, "shipped": ordered + pd.to_timedelta(rng.integers(0, 8, count), "D")}
    columns |= {"month": ordered.month, "net": net, "tax": tax, "total": (net + tax).round(2)}
    columns |= {"zone": [f"z{own}" for own in zone], "area": [f"a{own % 4}" for own in zone]}
    return pd.DataFrame(
        columns | {"share": rng.beta(4, 2, count).round(3), "way": rng.choice(["van", "post"], count)}
    )


@pytest.fixture(scope="module")
def half_year():
    return search(orders(3000))


def test_what_moves_with_time_is_a_window_and_later_rows_pass(half_year):
    table, findings = half_year
    found = standings(table, findings)
    assert findings.time_order == "ordered"
    assert found["1 <= month <= 6"] == found["2024-01-01 <= ordered <= 2024-06-28"] == "window"
    assert found["ordered <= shipped"] == found["total = net + tax"] == "law"
    assert passes(orders(1000, 1, first_day=180), table, findings).all()


@pytest.mark.parametrize(("column", "factor"), [("share", 100), ("share", -1), ("tax", 1000), ("net", -1)])
def test_a_lost_sign_or_another_unit_breaks_a_limit(half_year, column, factor):
    table, findings = half_year
    rows = orders(200, 1)
    limits = [each for each in findings.binding if each.kind == "limit"]
    spoilt = read_like(rows.assign(**{column: rows[column] * factor}), table.schema)
    assert not np.all([holds(each.condition, spoilt) for each in limits], axis=0).any()


def test_a_reading_a_little_past_the_range_breaks_no_law(half_year):
    table, findings = half_year
    rows = orders(5, 1).assign(tax=45.0, total=lambda own: own.net + 45)
    assert passes(rows, table, findings).all()


def test_a_constraint_that_the_last_rows_break_is_no_law():
    rows = orders(3000)
    rows["flag"] = (np.arange(3000) % 2 == 0) & ((rows.way == "van") | (np.arange(3000) > 2500))
    _table, findings = search(rows, (), offering("flag requires way=van"))
    (offer,) = [each for each in findings.offers if each.constraint.kind == "mine"]
    assert offer.dropped or offer.constraint.standing == "tendency"
    assert not findings.junk.any()


def test_a_case_that_few_days_bear_out_is_a_window():
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(60), 40)
    busy, closed = rng.random(60) < 0.5, np.isin(np.arange(60), [3, 17, 30])
    rows = pd.DataFrame(
        {"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "x": rng.random(2400)}
    )
    table, findings = search(
        rows.assign(busy=(busy & ~closed)[day], closed=closed[day]), (), offering("closed requires not busy")
    )
    assert [own for text, own in standings(table, findings).items() if "closed" in text] == ["window"]


@pytest.mark.parametrize("share", [0.01, 0.02])
def test_junk_is_set_aside_and_the_laws_stay(share):
    rng, rows = np.random.default_rng(1), orders(2500)
    junk = rng.random(len(rows)) < share
    for name in rows.columns.drop(["ordered", "month"]):
        rows.loc[junk, name] = rng.choice(rows[name], junk.sum())
    table, findings = search(rows)
    found = standings(table, findings)
    assert found["ordered <= shipped"] == found["total = net + tax"] == "law"
    assert findings.junk[junk].mean() > 0.9 and not findings.junk[~junk].any()


def test_one_mistyped_total_does_not_cost_the_equality():
    rows = orders(1500)
    rows.loc[700, "total"] += 9
    table, findings = search(rows)
    assert standings(table, findings)["total = net + tax"] == "law"
    assert np.flatnonzero(findings.junk).tolist() == [700]


@pytest.mark.parametrize("kind", ["marked", "alike", "narrow"])
def test_valid_exceptions_make_a_tendency_and_stay(kind):
    rng, rows = np.random.default_rng(2), orders(1500)
    some, text = rng.choice(1500, 12, replace=False), "total = net + tax"
    if kind == "marked":
        rows.loc[some, "way"], rows.loc[some, "total"] = "gift", rng.uniform(1, 300, 12).round(2)
    elif kind == "alike":
        rows.loc[some, "total"] += 25
    else:
        rows.loc[some, "shipped"], text = (
            rows.ordered[some] - pd.to_timedelta(np.arange(12) % 4 + 1, "D"),
            "ordered <= shipped",
        )
    _table, findings = search(rows, (), offering(text))
    (found,) = [each for each in findings.checks if each.kind == "mine"]
    assert (found.standing, found.exceptions, findings.junk.sum()) == ("tendency", 12, 0)


def test_a_lookup_leaves_free_a_key_with_two_values_and_gains_the_held_out_keys():
    rows = orders(1500)
    rows.loc[rows.index[rows.zone == "z3"][:4], "area"] = "a0"
    rows.loc[1496:, ["zone", "area"]] = "z30", "a2"
    _table, findings = search(rows, ("dependency",), held_out=np.arange(1500) >= 1490)
    before, after = (
        {row[0] for each in own.binding if each.kind == "dependency" for row in each.condition.rows}
        for own in (findings.provisional, findings)
    )
    assert (len(before), after - before, "z3" in after) == (29, {"z30"}, False)
    assert not findings.junk.any()


def test_every_offer_is_weighed_and_its_fate_recorded():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"code": 7 * rng.integers(1000, 9000, 600), "a": rng.random(600), "b": rng.random(600)}
    )
    proposers = offering("code % 7 = 0") | {"boastful": offering("a + b <= 5", "a = a", evidence=1e6)["mine"]}
    table, findings = search(rows, (), proposers)
    (kept,) = findings.binding
    assert kept.evidence == pytest.approx(600 * 6 / 7, rel=0.1)
    told = [offer.to_json(table.schema) for offer in findings.offers]
    assert [(own["proposer"], own["outcome"]) for own in told] == [
        ("mine", "law"),
        *[("boastful", "dropped")] * 2,
    ]
    assert "evidence" in told[1]["why"]


def test_a_bound_in_a_small_case_is_found():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"plan": np.where(np.arange(20_000) < 100, "trial", rng.choice(["a", "b"], 20_000))})
    rows["seats"] = rng.integers(1, np.where(rows.plan == "trial", 6, 200))
    _table, findings = search(rows, (), offering("plan=trial requires seats <= 5"))
    assert findings.binding[0].evidence == pytest.approx(97, abs=5)


def test_a_proposer_that_fails_or_skips_is_reported_and_the_others_are_heard():
    def hasty(contrast):
        contrast.skipped("all but two columns")
        return ()

    with pytest.warns(RuntimeWarning, match="'broken' failed"):
        table, findings = search(
            orders(300), ("formula",), {"broken": lambda contrast: 1 / 0, "hasty": hasty}
        )
    assert "total = net + tax" in standings(table, findings)
    assert [note[:30] for note in findings.notes] == [
        "the proposer 'broken' failed, ",
        "the proposer 'hasty' skipped a",
    ]


def test_a_seed_gives_the_same_model_on_any_number_of_cores(tmp_path):
    for jobs in (1, 3):
        satisfit.learn(orders(2600), seed=0, jobs=jobs).save(tmp_path / f"{jobs}.json")
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "3.json").read_bytes()


@pytest.mark.parametrize("case", ["label", "flag", "pair"])
def test_a_rule_on_labels_does_not_forbid_a_rare_case(case):
    rng, count = np.random.default_rng(0), 3000
    rows = pd.DataFrame({"a": rng.choice(list("xyz"), count), "b": rng.choice(list("pqrs"), count)})
    if case == "label":
        rows.loc[:2, "b"] = "boss"
    elif case == "flag":
        rows["flag"] = rng.random(count) < 0.02
    else:
        rows = rows[~((rows.a == "x") & (rows.b == "p") & (rng.random(count) < 0.9))]
    test = {"label": "b == 'boss'", "flag": "flag", "pair": "a == 'x' and b == 'p'"}[case]
    model = satisfit.learn(rows, seed=0)
    assert model.predict(rows).all()
    assert model.sample(50_000, seed=0).eval(test).mean() == pytest.approx(rows.eval(test).mean(), rel=0.5)


def test_rules_on_keys_are_checked_where_a_rule_class_wins():
    rng = np.random.default_rng(0)
    bits = pd.DataFrame(rng.integers(2, size=(3000, 6)), columns=list("abcdef")).query("a + b > 0")
    model = satisfit.learn(bits.assign(ticket=[f"T-{10_000 + at}" for at in range(len(bits))]), seed=0)
    assert model.report["stage"] != "direct" and model.count() == 48
    assert "ticket is unique" in [each.text(model.schema) for each in model.checks]


def test_the_policy_allows_a_hundredth_of_junk_and_few_exceptions_beside_the_evidence():
    policy = Policy()
    assert policy.nearly_holds(np.array([120, 130]), 10_000, 9000).tolist() == [True, False]
    assert policy.nearly_holds(np.array([10, 11]), 10_000, 150).tolist() == [True, False]
    assert (policy.may_list(20), policy.may_list(21), Policy(keep_records=True).may_list(21)) == (
        True,
        False,
        True,
    )


def test_numbers_with_one_more_digit_are_no_junk_in_a_short_table():
    rows = load_wine(as_frame=True).frame
    found = satisfit.learn(rows, seed=0).validate(rows)
    assert not found.bad and {"hue", "color_intensity"} <= {row.columns[0] for row in found.unusual}


def calendar(holidays):
    """Hours of 300 days. Each holiday falls on a weekday."""
    day, rng = np.repeat(np.arange(300), 12), np.random.default_rng(0)
    holiday, weekday = np.isin(day, holidays), day % 7
    rows = {"day": pd.Timestamp("2024-01-07") + pd.to_timedelta(day, "D"), "x": rng.random(len(day))}
    working = (weekday >= 1) & (weekday <= 5) & ~holiday
    return pd.DataFrame(rows | {"weekday": weekday, "holiday": holiday, "working": working})


def test_a_definition_gets_its_last_test_though_few_rows_need_it():
    found = standings(*search(calendar([1, 50, 106, 187]), ("threshold",)))
    assert found["working exactly when 1 <= weekday <= 5 and not holiday"] == "law"


def test_a_case_that_few_days_bear_out_beside_the_other_constraints_is_a_window():
    rule = "working exactly when 1 <= weekday <= 5 and not holiday", "weekday = 3 requires working"
    holidays = [7 * week + (1, 2, 4, 5)[week % 4] for week in range(0, 42, 3)]
    table, findings = search(calendar(holidays), (), offering("holiday requires weekday >= 1", *rule))
    assert [standings(table, findings).get(text) for text in rule] == ["law", "window"]


def test_an_equality_that_no_draw_could_keep_is_a_tendency():
    rng = np.random.default_rng(0)
    people = rng.integers(5000, 900_000, 300)
    counts = {name: (people * rng.uniform(0.1, 0.9, 300)).astype(int) for name in ("a", "b")}
    shares = {f"percent_{name}": (100 * own / people).round(7) for name, own in counts.items()}
    rows = pd.DataFrame({"people": people, **counts, **shares})
    model = satisfit.learn(rows, seed=0)
    assert "no class could keep" in model.report["search_notes"][0]
    assert not model.validate(rows).bad and not model.validate(model.sample(100, seed=0)).bad
    assert len(model.validate(rows[:20].assign(a=rows.a + 50)).unusual) == 20


def test_a_column_may_be_both_looked_up_and_in_an_equality():
    rng = np.random.default_rng(0)
    site, heights = rng.integers(40, size=400), rng.uniform(400, 530, 40).round(3)
    rows = pd.DataFrame({"site": [f"s{own}" for own in site], "x": rng.normal(50, 20, 400).round(3)})
    rows = rows.assign(height=heights[site], rest=lambda own: (own.height - own.x).round(3))
    draws = satisfit.learn(rows[["site", "x", "rest", "height"]], seed=0).sample(200, seed=0)
    assert np.allclose(draws.height, draws.x + draws.rest)
    assert np.allclose(draws.height, heights[draws.site.str[1:].astype(int)])


def test_a_span_that_never_changes_equals_no_constant_column():
    rows = orders(300).assign(nothing=0)
    assert [
        text for text in standings(*search(rows, ("calendar",))) if "nothing" in text and "(" in text
    ] == []


@pytest.mark.parametrize("seed", [0, 14])
def test_a_rule_that_fails_its_tests_does_not_win_by_refusing_valid_rows(seed):
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(230), 3)
    age, first = rng.normal(50, 9, 230).clip(21, 66).astype(int), 1 + rng.binomial(4, 0.45, 230)
    rows = pd.DataFrame({"age": age, "first": first, "sex": rng.random(230) < 0.7}).iloc[person]
    rows = rows.assign(score=(rows["first"] + rng.integers(-1, 3, 690)).clip(1, 5), visit=[1, 3, 5] * 230)
    assert satisfit.learn(rows, seed=0).predict(rows).mean() >= 0.995
