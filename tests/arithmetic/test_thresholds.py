"""Where each proposer draws its line: the same table gets a rule at one size, and none at another."""

import numpy as np
import pytest

from satisfit import Contrast, Registry
from satisfit.conditions import to_text

from .ledgers import table_of

LINES = []


def line(proposer, rule, stated, unstated):
    """The function makes a table of some size, with which the proposer does or does not offer the rule."""

    def register(make):
        LINES.append(pytest.param(make, proposer, rule, stated, unstated, id=make.__name__))
        return make

    return register


def offered(proposer, columns):
    table, rng, registry = table_of(columns), np.random.default_rng(0), Registry.installed()
    draws = table[rng.integers(len(table), size=4000)]
    draws.codes[:], draws.numbers[:] = (rng.permuted(cells, axis=0) for cells in (draws.codes, draws.numbers))
    contrast = Contrast(
        rows=table.distinct(),
        source=table,
        draws=draws,
        constraints=(),
        reference="independent",
        draw=None,
        rng=rng,
    )
    propose = registry.resolve(registry.parts("proposer")[proposer].target)
    return "; ".join(to_text(offer.condition, table.schema) for offer in propose(contrast))


def spread(count, low, high):
    """Evenly spaced measurements, in no order."""
    return np.random.default_rng(count).permutation(np.linspace(low, high, count).round(3))


def by_plan(**amounts):
    """Each plan's rows, with their amounts."""
    plans = np.repeat(list(amounts), [len(own) for own in amounts.values()])
    return {"plan": plans, "amount": np.concatenate(list(amounts.values()))}


@line("range", "x", 9, 7)
def rows_for_a_range(rows):
    return {"x": spread(rows, 1.111, 9.999)}


@line("limit", "x", 24, 16)
def rows_for_limits(rows):
    return {"x": spread(rows, 1.111, 9.999)}


@line("range", "x <= 500", 493.1, 487.1)
def end_of_a_range_near_a_round_number(top):
    return {"x": spread(50, top - 100, top)}


@line("limit", "x <= 199", 12, 8)
def rows_on_each_last_value(rows):
    return {"x": np.repeat(np.arange(200), rows)}


@line("limit", "x <= 199", 5, 3)
def last_values_that_are_full(values):
    return {"x": np.append(np.arange(200), np.repeat(np.arange(200 - values, 200), 15))}


@line("case", "plan=free requires amount <= 500", 110, 70)
def rows_along_an_edge(rows):
    return by_plan(free=spread(rows, 470.123, 499.999), paid=spread(rows, 600.123, 900))


@line("case", "plan=free requires amount <= 470", 0.12, 0.24)
def gap_between_the_rows_at_a_round_edge(gap):
    return by_plan(free=spread(200, 469.999 - 200 * gap, 469.999), paid=spread(200, 600.123, 900))


@line("case", "amount <= 52.1", 0.14, 0.07)
def share_of_the_rows_on_an_odd_cap(share):
    return by_plan(free=spread(1000, 1, 1 + 51.1 / (1 - share)).clip(max=52.1), paid=spread(1000, 1, 200))


@line("case", "plan=free requires amount is blank", 0.15, 0.07)
def share_of_the_rows_that_are_not_blank(share):
    paid = np.where(np.arange(1500) < 2000 * share, spread(1500, 1, 90), np.nan)
    return by_plan(free=np.full(500, np.nan), paid=paid)


@line("case", "amount = 0 exactly when plan=free", 0.03, 0.015)
def share_of_the_rows_at_zero(share):
    return by_plan(free=np.zeros(int(2000 * share)), paid=spread(2000, 1, 90))


@line("case", "amount = 7 exactly when plan=flat", 0.3, 0.15)
def share_of_the_rows_at_another_number(share):
    return by_plan(flat=np.full(int(1000 * share), 7), metered=spread(int(1000 - 1000 * share), 10, 90))


@line("case", "plan=p0 requires amount = 10", 4, 5)
def cases_with_a_number_of_their_own(cases):
    return by_plan(**{f"p{at}": np.full(60, 10 + 10 * at) for at in range(cases)}, other=spread(900, 0, 90))


@line("case", "plan=p0 requires amount <= 50", 10, 15)
def levels_of_a_category_that_bounds_a_number(levels):
    return by_plan(p0=spread(600, 1, 49.99), **{f"p{at}": spread(100, 1, 200) for at in range(1, levels)})


@line("formula", "plan=free requires fee", 26, 17)
def rows_in_a_case_with_a_formula(rows):
    table = by_plan(free=spread(rows, 10, 900).round(1), paid=spread(300, 10, 900).round(1))
    return table | {"fee": np.append(3 * table["amount"][:rows], spread(301, 10, 900)[1:]).round(1)}


@line("threshold", "exactly when", 10, 6)
def rows_past_a_threshold(rows):
    return by_plan(large=spread(rows, 100.1, 110), small=spread(200, 1, 99.9))


@line("price", "lookup", 6, 4)
def products_in_a_catalogue(products):
    product, quantity = np.arange(600) % products, np.random.default_rng(0).integers(1, 90, 600)
    total = (quantity * (3.17 + 1.93 * product**2)).round(2)
    return {"product": [f"item {own}" for own in product], "quantity": quantity, "total": total}


@line("corner", "requires", 0.27, 0.2)
def side_of_an_empty_corner(side):
    x, y = np.random.default_rng(0).uniform(0, 1, (2, 3000)).round(3)
    kept = (x < 1 - side) | (y < 0.8)
    return {"x": x[kept] + side, "y": y[kept]}


@line("edge", "2*x + 3*y", 180, 95)
def rows_for_a_weighted_sum(rows):
    x, y = np.random.default_rng(0).uniform(0, [30, 20], (rows, 2)).round(2).T
    return {"x": x, "y": np.minimum(y, np.floor(100 * (60 - 2 * x) / 3) / 100)}


@line("step", "plan=bulk requires amount", 5, 3)
def step_in_a_case(step):
    return by_plan(bulk=step * np.random.default_rng(0).integers(1, 300, 300), loose=np.arange(300) * 7 % 997)


def pairs_of(counts):
    role, status = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    return {"role": [f"role{own}" for own in role], "status": [f"status{own}" for own in status]}


@line("pairs", "role=role0 requires", 3, 1)
def tenths_of_the_rows_that_a_set_rules_out(tenths):
    counts = np.full((8, 20), 40)
    counts[0, : 2 * tenths + 1] = 0
    return pairs_of(counts)


@line("pairs", "requires", 4, 5)
def sets_before_a_table_is_plainer(sets):
    counts = np.full((12, 20), 40)
    for role in range(sets):
        counts[role, 3 * role : 3 * role + 6] = 0
    return pairs_of(counts)


@line("pairs", "role=role0 requires", 12, 5)
def rows_in_a_faint_cell_beside_empty_ones(rows):
    counts = np.full((8, 10), 100)
    counts[0, :4], counts[0, 4] = 0, 2 * rows
    return pairs_of(counts)


@pytest.mark.parametrize(("make", "proposer", "rule", "stated", "unstated"), LINES)
def test_a_rule_is_offered_on_one_side_of_a_threshold(make, proposer, rule, stated, unstated):
    assert rule in offered(proposer, make(stated))
    assert rule not in offered(proposer, make(unstated))
