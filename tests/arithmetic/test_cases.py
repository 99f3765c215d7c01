"""Rules that hold in a small case or a wide table are found, and accidents are not stated."""

import numpy as np
import pytest

from satisfit import Registry
from satisfit.conditions import to_text
from satisfit.learning.constraints import find_constraints
from satisfit_plugins.arithmetic.writing import exact, is_round

from .ledgers import accepted, days, discovered, independent, table_of
from .test_discovery import ARITHMETIC, between_columns, stated


def test_an_equality_may_hold_at_one_value_of_a_number():
    rng = np.random.default_rng(0)
    months, monthly = rng.integers(1, 73, 3000), rng.uniform(20, 120, 3000).round(2)
    total = np.where(months == 1, monthly, (months * monthly * rng.normal(1, 0.04, 3000)).round(2))
    assert "months = 1 requires total = monthly" in between_columns(
        {"months": months, "monthly": monthly, "total": total}
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_bound_is_found_inside_a_case_of_100_rows(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(6, 0.8, 6000).round(2)
    amounts = np.append(amounts[amounts <= 500][:100], amounts[-3900:])
    plan = np.append(["free"] * 100, rng.choice(["team", "pro"], 3900))
    order = rng.permutation(4000)
    rules = between_columns({"plan": plan[order], "amount": amounts[order]})
    assert rules == ["plan=free requires amount <= 500"]


def test_a_small_case_that_merely_lies_low_has_no_bound():
    rng = np.random.default_rng(0)
    plan = rng.choice(["free", "team"], 4000, p=[0.025, 0.975])
    amounts = {f"x{at}": rng.lognormal(6 - (plan == "free"), 0.8).round(2) for at in range(12)}
    assert between_columns({"plan": plan} | amounts) == []


@pytest.mark.parametrize(
    ("obeys", "rules"),
    [
        (lambda a, b, c, d: (a + b <= 65) & (d <= 2 * c), {"c + d >= 35", "d <= 2*c"}),
        (lambda a, b, c, d: (a <= b) & (c <= d + 10), {"a <= b", "c <= d + 10"}),
    ],
)
def test_two_inequalities_on_shares_of_100_are_found(obeys, rules):
    shares = (100 * np.random.default_rng(0).dirichlet([3] * 4, 10_000)).round(1)
    shares[:, 3] = (100 - shares[:, :3].sum(axis=1)).round(1)
    shares = shares[obeys(*shares.T) & (shares[:, 3] >= 0)][:3000]
    assert set(between_columns(dict(zip("abcd", shares.T, strict=True)))) == {"a + b + c + d = 100", *rules}


def test_a_wide_table_loses_no_rule_of_its_last_columns():
    rng = np.random.default_rng(0)
    start, way = rng.integers(0, 500, 800), rng.choice(["van", "post"], 800)
    noise = {f"date{at}": days(start + rng.integers(0, 90, 800)) for at in range(8)}
    noise |= {f"flag{at}": rng.random(800) < 0.5 for at in range(30)} | independent(rng, 800, 40)
    net = rng.lognormal(4, 1, 800).round(2)
    rows = {
        "way": way,
        "ordered": days(start),
        "sent": days(start + rng.integers(0, np.where(way == "van", 3, 8))),
    }
    rows |= {"net": net, "fee": (net * np.where(way == "van", 0.1, 0.04)).round(2)}
    rules = between_columns(noise | rows)
    assert {"way=van requires sent - ordered <= 2", "way=van requires fee = 0.1*net within 0.005"} <= set(
        rules
    )


def test_a_search_says_what_it_had_no_time_for():
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(300, 30)) + rng.normal(size=(300, 1))
    registry = Registry.installed()
    corner = {"corner": registry.resolve(registry.parts("proposer")["corner"].target)}
    (note,) = find_constraints(
        table_of({f"x{at}": own for at, own in enumerate(cloud.T)}), corner, seed=0
    ).notes
    assert "185 of 435 pairs of columns" in note


def test_rare_values_are_within_the_range():
    rng = np.random.default_rng(0)
    rows = {
        "balance": np.where(rng.random(2000) < 0.01, -1, rng.random(2000) < 0.9)
        * rng.lognormal(8, 1, 2000).round(),
        "distance": np.where(rng.random(2000) < 0.002, 4983, rng.integers(80, 2600, 2000)),
        "price": np.where(rng.random(2000) < 0.03, 1.99, 0.99),
    }
    table = table_of(rows)
    assert accepted(discovered(table), table, strict=True).all()


def test_the_step_that_a_discount_leaves_is_not_stated():
    rng = np.random.default_rng(0)
    discount = rng.choice([0, 0.2, 0.3, 0.7], 2000)
    sales = (rng.integers(100, 90_000, 2000) / 100 * (1 - discount)).round(4)
    assert stated({"discount": discount, "sales": sales}, ("step",)) == set()


def test_months_and_seasons_have_no_ratio():
    month = np.random.default_rng(0).integers(1, 13, 2000)
    assert stated({"month": month, "season": (month + 2) // 3}, ("order", "edge", "corner")) <= {
        "season <= month"
    }


@pytest.mark.parametrize("seed", range(2))
def test_readings_that_drift_have_no_edges(seed):
    rng = np.random.default_rng(seed)
    walks = 200 + np.cumsum(rng.normal(size=(4000, 4)) + rng.normal(size=(4000, 1)), axis=0)
    rows = {"at": days(np.arange(4000) / 96)} | dict(zip("abcd", walks.round(1).T, strict=True))
    found = discovered(table_of(rows), only=ARITHMETIC[1:])
    assert [to_text(each.condition) for each in found if each.kind != "time"] == []


@pytest.mark.parametrize(
    ("number", "chosen"), [(0.35, True), (1250, True), (4096, True), (52.1, False), (1620, False)]
)
def test_round_numbers_are_those_that_people_choose(number, chosen):
    assert is_round(exact(number)) == chosen
