"""Uniqueness is learned where chance would have given repeats, and draws keep it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit import Contrast, SatisfitError
from satisfit.conditions import Fixes, holds
from satisfit.tables import with_fresh_keys
from satisfit_plugins.keys.cells import propose_filled
from satisfit_plugins.keys.uniqueness import propose

RNG = np.random.default_rng(0)


def offered(table, propose=propose):
    contrast = Contrast(rows=table, draws=table, constraints=(), reference="independent", draw=None, rng=RNG)
    return [f"{own.standing}: {own.text()}" for own in propose(contrast)]


def bookings(count, rooms=20, nights=40):
    slots = np.random.default_rng(0).choice(rooms * nights, count, replace=False)
    return {
        "room": [f"R{slot % rooms}" for slot in slots],
        "night": np.datetime64("2025-03-01") + slots // rooms,
    }


def test_a_pair_is_unique_only_where_chance_would_have_repeated_it(read):
    assert offered(read(bookings(180))) == ["law: (room, night) is unique"]
    assert offered(read(bookings(110))) == []


def test_a_second_key_is_unique_only_in_a_hundred_rows(read):
    tables = (read({name: [f"{name}{at}" for at in range(rows)] for name in "AB"}) for rows in (99, 100))
    assert [len(offered(table)) for table in tables] == [1, 2]


def test_a_text_is_never_blank_only_in_three_hundred_rows(read):
    tables = (read({"notes": [f"as was said {at} times" for at in range(rows)]}) for rows in (299, 300))
    assert [len(offered(table, propose_filled)) for table in tables] == [0, 1]


def test_a_triple_is_found_when_no_pair_will_do(read):
    grid = pd.MultiIndex.from_product(
        [list("abcdef"), list("uvwxyz"), range(2001, 2021)], names=["a", "b", "t"]
    )
    assert offered(read(grid.to_frame(index=False).sample(500, random_state=0))) == [
        "law: (a, b, t) is unique"
    ]


def test_measurements_that_happen_to_differ_are_not_unique(read):
    amounts, side = RNG.choice(10**6, 600, replace=False) + 1, RNG.random(600) < 0.5
    assert offered(read({"amount": amounts, "debit": amounts * side, "credit": amounts * ~side})) == []


def test_the_times_of_a_series_are_unique(read):
    times = pd.date_range("2024-01-01", periods=300, freq="h")
    assert offered(read({"at": times})) == ["law: at is unique"]
    assert offered(read({"id": range(300), "at": times})) == ["law: id is unique", "tendency: at is unique"]


@pytest.mark.parametrize(("rows", "rules"), [(60, 1), (150, 2)])
def test_a_short_table_shows_only_its_first_key_to_be_unique(read, rows, rules):
    assert (
        len(offered(read({"id": range(rows), "customer_id": RNG.choice(10**5, rows, replace=False)})))
        == rules
    )


def test_a_list_of_valid_labels_may_be_drawn_from_freely():
    pairs = [(f"a{one}", f"b{other}") for one in range(20) for other in range(20) if one != other]
    assert offered(satisfit.read_table(pd.DataFrame(pairs, columns=["a", "b"]))) == []


def test_draws_keep_a_required_dependency_that_lists_nothing():
    room = RNG.integers(12, size=300)
    rows = pd.DataFrame({"room": room, "rate": room * 17.31, "stay": RNG.random(300)})
    table = satisfit.read_table(
        rows.assign(email=[f"p{n}@example.com" for n in room]), public=["room", "rate"]
    )

    def draw(places):
        rows = table[RNG.integers(300, size=len(places))]
        return replace(rows, codes=RNG.permuted(rows.codes, axis=0))

    checks = [satisfit.Constraint(Fixes(("room",), name)) for name in ("rate", "email")]
    drawn = with_fresh_keys([draw(room), draw(room)], RNG, checks=checks, redraw=draw)
    both = satisfit.Table.concatenate(list(drawn))
    assert all(holds(check.condition, both).all() for check in checks)
    assert len(set(both.texts["email"])) == 12


def test_draws_and_completions_keep_it_or_say_how_many_remain():
    rows = pd.DataFrame(bookings(400)).assign(guests=RNG.integers(1, 5, 400))
    model = satisfit.learn(rows, seed=0)
    drawn = model.sample(700, seed=0)
    assert len(drawn) == 700 and not drawn.duplicated(["room", "night"]).any()
    assert drawn.equals(model.sample(700, seed=0))
    assert model.complete(
        pd.DataFrame({"room": ["R1"] * 30, "night": None, "guests": None}), seed=0
    ).night.is_unique
    with pytest.raises(
        SatisfitError, match=r"only about (79\d|800) rows can be drawn that keep \(room, night\)"
    ):
        model.sample(2000, seed=0)
