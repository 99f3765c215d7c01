"""Lookups of numbers, columns of very many values, and exclusions that are stated whole."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from arithmetic.ledgers import discovered, table_of
from satisfit import Column, Schema, Table
from satisfit.conditions import Determines, columns_of, holds, to_text
from satisfit.distributions.recoding import Recoding
from satisfit.learning.catalogues import grouped, tabulated


@cache
def sales():
    """Cheap products sell in greater numbers, and some products far more often than others."""
    rng = np.random.default_rng(0)
    price, region = rng.lognormal(3, 1, 1500).round(2), rng.choice(["north", "south", "east"], 1500)
    product = np.append(np.arange(1500), rng.choice(1500, 9000, p=rng.dirichlet([3] * 1500)))
    product = rng.permutation(product)
    quantity = rng.geometric(np.where(price[product] < 20, 0.2, 0.7))
    columns = {"region": region[product], "price": price[product], "quantity": quantity}
    return pd.DataFrame({"product": [f"P{code:05}" for code in product]} | columns)


@cache
def model_of_sales():
    return satisfit.learn(sales(), seed=0)


def test_draws_keep_to_a_large_catalogue_and_to_how_it_sells(tmp_path):
    model_of_sales().save(tmp_path / "model.json")
    draws, catalogue = (
        satisfit.load(tmp_path / "model.json").sample(4000, seed=0),
        ["product", "region", "price"],
    )
    assert set(map(tuple, draws[catalogue].values)) <= set(map(tuple, sales()[catalogue].values))
    assert draws["product"].nunique() > 1000
    for rows in (sales(), draws):
        cheap, dear = (rows.quantity[own].mean() for own in (rows.price < 15, rows.price > 25))
        assert cheap == pytest.approx(5, rel=0.1) and dear == pytest.approx(1 / 0.7, rel=0.15)


def test_a_wrong_price_is_caught():
    rows = sales()[:200].assign(price=lambda rows: (rows.price + 0.1).round(2))
    assert len(model_of_sales().validate(rows).bad) == 200
    assert not model_of_sales().validate(sales()[:200]).bad


def test_one_of_very_many_products_can_be_given():
    wanted = sales().iloc[0]
    draws = model_of_sales().sample(20, given={"product": wanted["product"]}, seed=0)
    assert set(draws["product"]) == {wanted["product"]} and set(draws.price) == {wanted.price}


def test_a_unit_price_that_no_column_holds_is_looked_up():
    rng = np.random.default_rng(0)
    rows = sales()[:6000].assign(discount=rng.choice([0, 0.1, 0.25], 6000))
    rows = rows.assign(total=(rows.price * rows.quantity * (1 - rows.discount)).round(2))
    model = satisfit.learn(rows.drop(columns=["price", "region"]), seed=0)
    draws = model.sample(1000, seed=0)
    prices = draws["product"].map(dict(zip(rows["product"], rows.price, strict=True)))
    misses = (draws.total - prices * draws.quantity * (1 - draws.discount)).abs()
    assert (misses <= 0.02 * draws.quantity).all() and (misses < 0.011).mean() > 0.95


def test_two_columns_give_a_number_but_for_a_route_that_varies():
    rng = np.random.default_rng(0)
    origin, end = rng.integers(0, [[3], [30]], (2, 3000))
    miles = rng.integers(100, 3000, (3, 30))[origin, end] + (origin + end == 0) * rng.integers(0, 2, 3000)
    rows = {"origin": np.array(list("ABC"))[origin], "end": [f"to {own}" for own in end], "miles": miles}
    table = table_of(rows | {"load": rng.random(3000)})
    (found,) = (c for c in discovered(table) if isinstance(c.condition, Determines))
    assert (found.condition.keys, len(found.condition.rows), found.standing) == (("origin", "end"), 89, "law")


def test_no_lookup_gives_back_what_belongs_to_one_person():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 12)
    rows = {"email": [f"p{own}@example.org" for own in person], "desk": [f"room {own}" for own in person]}
    rows |= {"height": rng.normal(170, 9, 60).round(1)[person], "hours": rng.integers(90, 200, 720)}
    assert [
        to_text(c.condition) for c in discovered(table_of(rows)) if c.kind in ("dependency", "price")
    ] == []


@settings(deadline=None, derandomize=True, max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 60))
def test_a_table_of_frequencies_sums_to_one_and_is_drawn_at_its_chances(seed, count):
    rng, sizes = np.random.default_rng(seed), (4, 3, 5)
    columns = (
        Column(name, "categorical", tuple("vwxyz"[:size])) for name, size in zip("abc", sizes, strict=True)
    )
    schema = Schema(tuple(columns))
    step = tabulated("c", ("b", "a"), Table.of(schema, rng.integers(0, sizes, (count, 3), np.int16)))
    (step,) = Recoding.from_json(Recoding(schema, (step,)).to_json(), schema).steps
    every = Table.of(schema, np.indices(sizes, np.int16).reshape(3, -1).T)
    chances = np.exp(step.log_chance(every)).reshape(12, 5)
    assert chances.sum(axis=1) == pytest.approx(1)
    draws = every[np.repeat(np.arange(0, 60, 5), 2000)]
    step.fill(draws, rng)
    seen = np.array([np.bincount(own, minlength=5) for own in draws.cells("c").reshape(12, -1)]) / 2000
    assert np.abs(seen - chances).max() < 0.05 and not seen[chances == 0].any()


def test_levels_are_grouped_by_what_they_explain_and_not_by_noise():
    rng = np.random.default_rng(0)
    column = Column("code", "categorical", tuple(f"c{code}" for code in range(2000)))
    schema, codes = Schema((column, Column("x", "real", ()))), rng.integers(0, 2000, (8000, 1), np.int16)
    noise = rng.normal(size=(8000, 1))
    assert set(grouped(column, Table.of(schema, codes, noise)).groups) == {0}
    step = grouped(column, table := Table.of(schema, codes, noise + 8 * (codes % 2)))
    odd = np.bincount(step.free(table), codes[:, 0] % 2) / np.bincount(step.free(table))
    assert np.minimum(odd, 1 - odd).max() < 0.02
    every = Table.of(schema, np.arange(2000, dtype=np.int16)[:, None], np.zeros((2000, 1)))
    assert np.bincount(step.groups, np.exp(step.log_chance(every))) == pytest.approx(1)


def test_groups_keep_their_meaning_in_a_refit_and_strays_join_the_nearest():
    column = Column("code", "categorical", tuple(f"c{code}" for code in range(2000)))
    codes = np.arange(8000, dtype=np.int16)[:, None] % 2000
    table = Table.of(Schema((column, Column("x", "real", ()))), codes, 1.0 * (codes % 2))
    for meant in (0, 1) * 1000, (1, 0) * 1000:
        earlier = replace(grouped(column, table), groups=meant[:-1] + meant[:1])
        assert grouped(column, table, earlier).groups == meant


def test_a_set_of_exclusions_is_stated_whole():
    rng = np.random.default_rng(0)
    role = rng.choice(["husband", "wife", "child", "lodger"], 3000, p=[0.4, 0.1, 0.2, 0.3])
    status = rng.choice(["married", "single", "divorced", "widowed", "separated"], 3000)
    rows = {"role": role, "status": np.where(np.isin(role, ["husband", "wife"]), "married", status)}
    found = discovered(table_of(rows | {"age": rng.uniform(18, 80, 3000)}))
    rules = [to_text(each.condition) for each in found if len(columns_of(each.condition)) > 1]
    assert rules == ["role in (husband, wife) requires status=married"]


def test_a_third_of_many_categories_forbid_a_flag_in_one_rule():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 300, 8000)
    rows = {"kind": [f"kind {own}" for own in code], "flag": (code % 3 > 0) & (rng.random(8000) < 0.5)}
    table = table_of(rows | {"x": rng.random(8000)})
    (found,) = (each for each in discovered(table) if len(columns_of(each.condition)) > 1)
    flagged = table[np.arange(len(table))]
    flagged.cells("flag")[:] = 1
    assert (holds(found.condition, flagged) == (code % 3 > 0)).all()
