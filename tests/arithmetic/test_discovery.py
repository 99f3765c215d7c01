"""What the search finds in made-up tables, and what it leaves unsaid."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit.conditions import columns_of, holds, parse, to_text
from satisfit_plugins.arithmetic.writing import roundest

from .ledgers import LEDGERS, accepted, days, discovered, independent, score, table_of

ARITHMETIC = (
    "range",
    "step",
    "price",
    "clock",
    "formula",
    "order",
    "edge",
    "case",
    "corner",
    "threshold",
    "calendar",
)


def stated(columns, only=ARITHMETIC):
    table = table_of(columns)
    return {
        to_text(found.condition, table.schema)
        for found in discovered(table, only=only)
        if found.kind != "time"
    }


def between_columns(columns):
    table = table_of(columns)
    found = discovered(table, only=ARITHMETIC)
    return [to_text(each.condition) for each in found if len(columns_of(each.condition)) > 1]


@pytest.mark.parametrize(
    ("name", "junk"), [*((name, 0) for name in LEDGERS), ("orders", 0.01), ("workshop", 0.01), ("cars", 0.01)]
)
def test_rows_spoilt_in_a_rule_are_caught_and_fresh_rows_pass(name, junk):
    make, rules = LEDGERS[name]
    result = score(table_of(make(np.random.default_rng(0), 2500)), rules, 0, junk)
    assert {rule: share for rule, share in result.caught.items() if share < 0.95} == {}
    assert [to_text(each.condition) for each in result.extra] == []
    assert result.accepted >= 0.99


def test_rules_are_stated_once_as_a_person_would():
    rules = stated(LEDGERS["loans"][0](np.random.default_rng(1), 1500), ARITHMETIC[1:])
    assert rules == {
        "amount is a multiple of 500",
        "amount <= 4*income",
        "interest = 0.01 * amount * rate",
        "grade=A exactly when score >= 740",
        "grade=C exactly when score < 620",
        "last_missed is blank exactly when missed = 0",
    }


def test_a_case_is_not_named_where_it_has_only_blanks():
    rng = np.random.default_rng(0)
    way, start = rng.choice(["van", "post", "pickup"], 1200), rng.integers(0, 500, 1200)
    wait = np.where(way == "pickup", np.nan, rng.integers(0, np.where(way == "van", 3, 8)))
    assert stated({"way": way, "ordered": days(start), "sent": days(start + wait)}, ARITHMETIC[1:]) == {
        "ordered <= sent",
        "sent - ordered <= 7",
        "way=van requires sent - ordered <= 2",
        "sent is blank exactly when way=pickup",
    }


@pytest.mark.parametrize("seed", range(2))
def test_independent_columns_get_only_ranges_which_fresh_rows_keep(seed):
    table = table_of(independent(np.random.default_rng(seed), 4000))
    found = discovered(table[:1000], seed)
    assert {each.kind for each in found} == {"range", "limit"}
    assert accepted(found, table[:1000], strict=True).all()
    assert accepted(found, table[1000:]).mean() >= 0.99


@pytest.mark.parametrize("seed", range(3))
def test_trends_and_overlapping_clusters_are_no_rules(seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=300)
    sizes = (kind[:, None] * [1.5, 2, 1] + rng.normal([5, 4, 6], 0.6, (300, 3))).round(2)
    clusters = dict(zip("xyz", sizes.T, strict=True)) | {"kind": np.array(list("abc"))[kind]}
    assert not [rule for rule in between_columns(clusters) if "kind" in rule]
    walks = 100 + np.cumsum(rng.normal(size=(150, 1)) + rng.normal(size=(150, 4)) / 2, axis=0)
    assert not [
        rule for rule in between_columns(pd.DataFrame(walks.round(2), columns=list("abcd"))) if "*" in rule
    ]


def test_a_range_keeps_the_sign_and_a_step_stays_a_step():
    rng = np.random.default_rng(0)
    rows = {"rpm": rng.integers(800, 3000, 1000), "age": rng.gamma(3, 12, 1000).round(1)}
    table = table_of(rows | {"price": 250 * rng.integers(1, 900, 1000)})
    found = discovered(table)
    for name, value in (("rpm", -5000), ("rpm", 3500), ("age", -0.1), ("price", 1100)):
        row = table[np.zeros(1, int)]
        row.cells(name)[:] = value
        assert not accepted(found, row, strict=value == 3500)[0]
    assert accepted(found, table, strict=True).all()
    assert all(each.evidence > 900 for each in found)


def test_what_is_found_reads_back_as_the_same_rule():
    rng = np.random.default_rng(0)
    table = table_of(LEDGERS["shop"][0](rng, 800))
    mixed = table[np.arange(len(table))]
    mixed.numbers[:] = rng.permuted(mixed.numbers, axis=0)
    for found in discovered(table):
        again = parse(to_text(found.condition, table.schema), table.schema)
        assert np.array_equal(holds(again, mixed), holds(found.condition, mixed))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.filterwarnings("error")
def test_extreme_numbers_break_nothing(scale):
    table = table_of(dict(zip("abc", np.random.default_rng(0).random((3, 200)) * scale, strict=True)))
    assert accepted(discovered(table), table).all()


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.floats(-1e9, 1e9), st.floats(0, 1e6))
def test_a_round_number_lies_where_it_was_sought(low, width):
    assert low <= float(roundest(low, low + width)[0]) <= low + width


def test_small_counts_are_compared_and_not_tabulated():
    rng = np.random.default_rng(0)
    home, away = rng.poisson(1.5, 2000), rng.poisson(1.1, 2000)
    result = np.select([home > away, home < away], ["H", "A"], "D")
    table = table_of({"home": home, "away": away, "early": rng.binomial(away, 0.45), "result": result})
    rules = [to_text(found.condition, table.schema) for found in discovered(table)]
    assert "early <= away" in rules
    assert [rule.split()[1] for rule in rules if "result" in rule] == ["exactly", "exactly"]


def test_a_flat_band_of_differences_has_both_its_ends():
    rng = np.random.default_rng(0)
    high = rng.normal(125, 15, 2000).round()
    rules = between_columns({"high": high, "low": high - rng.integers(25, 71, 2000)})
    assert sorted(rules) == ["high - low <= 70", "high - low >= 25"]


def test_a_product_gives_no_series_within_each_band_of_its_factor():
    rng = np.random.default_rng(3)
    grade, hours = rng.integers(1, 6, 2000), rng.integers(10, 41, 2000)
    rate = np.round(12 + 6 * grade + rng.gamma(2, 2, 2000), 2)
    pay = {"gross": (gross := np.round(hours * rate, 2)), "tax": np.round(0.2 * gross, 2)}
    rules = between_columns({"grade": grade, "hours": hours, "rate": rate} | pay)
    assert "gross = hours * rate" in rules and not [rule for rule in rules if "requires hours" in rule]


@pytest.mark.parametrize(("whole", "rate"), [(1, "discount"), (100, "0.01*discount")])
def test_a_discount_is_written_as_a_factor(whole, rate):
    rng = np.random.default_rng(0)
    price, count, off = (
        rng.lognormal(3, 1, 800).round(2),
        rng.integers(1, 40, 800),
        rng.integers(0, 6, 800) * 5,
    )
    rows = {"price": price, "count": count, "discount": off * whole / 100}
    rows["total"] = (price * count * (1 - off / 100)).round(2)
    assert stated(rows, ("formula",)) == {f"total = price * count * (1 - {rate}) within 0.005"}


def test_one_number_with_a_half_is_no_exception_among_whole_ones():
    sizes = np.append(np.random.default_rng(0).integers(70, 450, 400), 97.5)
    assert stated({"size": sizes}, ("step",)) <= {"size is a multiple of 0.5"}


def test_parts_stay_within_their_whole_and_an_area_within_its_sides():
    rng = np.random.default_rng(0)
    (length, width), (fare, tip, toll) = rng.uniform(2, 30, (2, 1000)).round(1), rng.gamma(2, 9, (3, 1000))
    rows = {"length": length, "width": width, "used": np.floor(length * width * rng.uniform(0.3, 1, 1000))}
    rows |= {"fare": fare.round(), "tip": tip.round()}
    rows["total"] = rows["fare"] + rows["tip"] + toll.round() * (rng.random(1000) < 0.8)
    assert stated(rows, ("order",)) == {"used <= length * width", "total >= fare + tip"}


@pytest.mark.filterwarnings("error")
def test_two_columns_that_are_never_both_used_are_no_product():
    rng = np.random.default_rng(0)
    amount, paid_in = rng.uniform(1, 900, 300).round(2), rng.random(300) < 0.5
    rows = {"credit": amount * paid_in, "debit": amount * ~paid_in, "amount": amount}
    assert stated(rows, ("formula",)) >= {"amount = credit + debit"}
