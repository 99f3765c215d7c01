"""Made-up tables on either side of each number that decides what is kept, linked or stated."""

import warnings

import numpy as np
import pandas as pd
import pytest

import satisfit
from made_up_databases import day, to_sqlite
from satisfit.databases.access.keys import with_keys
from satisfit.databases.access.sources import open_database


def learned(**tables):
    return satisfit.learn({name: pd.DataFrame(own) for name, own in tables.items()}, seed=0)


def standings(model):
    return {(own["table"], own["rule"]): own["standing"] for own in model.report["rules"]}


def goods(rows, names=None):
    return {"id": range(1, rows + 1), "item": [f"item {at % (names or rows)}" for at in range(rows)]}


def pointing(rows, parents):
    return np.arange(rows) % parents + 1


def test_a_reference_table_is_short_named_and_much_used():
    sized = {"size": np.arange(40) % 2}
    tables = {"short": goods(300), "long": goods(301), "named": goods(40, 30), "vague": goods(40, 29)}
    tables |= {"named": tables["named"] | sized, "vague": tables["vague"] | sized}
    tables |= {name: goods(20) | {"customer_id": pointing(20, 5)} for name in ("popular", "rare")}
    links = {f"{name}_id": pointing(602, len(own["id"])) for name, own in tables.items()}
    for name, uses in (("popular", 60), ("rare", 59)):
        links[f"{name}_id"] = np.where(np.arange(602) < uses, links[f"{name}_id"], np.nan)
    report = learned(**tables, customers={"id": range(1, 6)}, sales=links).report
    assert {name for name, own in report["tables"].items() if own["kept"]} == {"short", "named", "popular"}


def test_what_every_row_shows_is_a_law_only_in_100_rows():
    found = standings(learned(few={"kind": ["a", "b", "c"] * 33}, many={"kind": ["a", "b"] * 50}))
    assert [found[name, "kind is not blank"] for name in ("few", "many")] == ["tendency", "law"]


def test_a_copy_and_a_total_are_stated_with_up_to_a_twentieth_of_exceptions(tmp_path):
    rng, orders = np.random.default_rng(0), pointing(400, 200)
    amounts, codes = rng.integers(100, 900, 400), rng.permutation(9000)[:200] + 1000
    totals, wrong = np.bincount(orders, amounts)[1:], np.arange(200)
    slips = {count: rng.permutation(400) < count for count in (18, 22)}
    model = learned(
        orders={"id": range(1, 201), "net": totals + (wrong < 9) * 77, "gross": totals + (wrong < 11) * 99},
        parts={"id": range(1, 201), "weight": codes},
        lines={"order_id": orders, "amount": amounts},
        labels={
            "part_id": orders,
            "near": codes[orders - 1] + slips[18],
            "far": codes[orders - 1] - slips[22],
        },
    )
    model.save(tmp_path / "model.json")
    model = satisfit.load(tmp_path / "model.json")
    found = {rule: standing for (_, rule), standing in standings(model).items() if " = " in rule}
    assert found["net = sum(amount) over lines"] == found["near = parts.weight"] == "tendency"
    assert not {"gross = sum(amount) over lines", "far = parts.weight"} & set(found)
    new = model.sample(seed=0)
    drawn = new["labels"].merge(new["parts"], left_on="part_id", right_on="id")
    assert (drawn.far == drawn.weight).mean() > 0.9


def test_a_pair_that_never_repeats_is_unique_if_chance_would_have_repeated_two():
    def lines(orders):
        ids = np.arange(2 * orders)
        return {"line_id": ids, "order_id": ids % orders + 1, "part_id": ids * 7 % 53 + 1}

    for orders, stated in ((80, False), (130, True)):
        model = learned(orders={"id": range(1, orders + 1)}, parts={"id": range(1, 54)}, lines=lines(orders))
        assert (("lines", "(order_id, part_id) is unique") in standings(model)) == stated


def test_siblings_that_share_a_value_are_one_witness():
    """No album on tape is dear, which 4 dear albums do not show, however many tracks they have."""
    albums = np.repeat(np.arange(1, 31), 30)
    model = learned(
        albums={"id": range(1, 31)},
        media={"id": [1, 2], "medium": ["tape", "disc"]},
        tracks={"album_id": albums, "media_id": 1 + (albums % 2 == 0), "dear": albums % 8 == 2},
    )
    assert not [rule for _, rule in standings(model) if "medium" in rule]


def test_a_few_long_series_are_drawn_whole():
    days = {"station_id": np.repeat([1, 2], 250), "day": [day(at) for at in range(250)] * 2}
    model = learned(stations={"station_id": [1, 2]}, readings=days)
    with warnings.catch_warnings(action="error"):
        new = model.sample(seed=0)["readings"]
    assert (
        len(new) == 500
        and (pd.to_datetime(new.day).groupby(new.station_id).diff().dt.days.dropna() == 1).all()
    )


@pytest.mark.parametrize(("refused", "warned"), [(7, False), (15, True)])
def test_a_warning_comes_if_over_a_hundredth_of_a_table_is_discarded(tmp_path, recwarn, refused, warned):
    """A counter cannot be drawn again, so the rows whose number breaks the CHECK are lost."""
    table = f"CREATE TABLE t (id INTEGER PRIMARY KEY CHECK (id > {refused}))"
    source = to_sqlite(tmp_path / "t.sqlite", table, {"t": [(at,) for at in range(101, 1101)]})
    assert len(satisfit.learn(source, seed=0).sample(seed=0)["t"]) == 1000 - refused
    assert any("discarded" in str(own.message) for own in recwarn) == warned


def links_of(**tables):
    with open_database({name: pd.DataFrame(own) for name, own in tables.items()}) as (connection, layout):
        return {link.columns[0] for link in with_keys(connection, layout, (), ()).links}


def test_orphans_are_borne_as_far_as_names_and_texts_vouch_for_a_link():
    def cells(keys, orphans):
        return np.resize([*keys[: 1500 - orphans], *keys[2000 : 2000 + orphans]], 3000)

    numbers, texts = [7 * at + 10**6 for at in range(3000)], [f"k{at}" for at in range(3000)]
    child = {"one": cells(numbers, 1), "two": cells(numbers, 2)}
    child |= {"main_depot_id": cells(numbers, 70), "spare_depot_id": cells(numbers, 80)}
    child |= {"main_ship_code": cells(texts, 290), "spare_ship_code": cells(texts, 310)}
    found = links_of(depots={"depot_id": numbers[:2000]}, ships={"ship_code": texts[:2000]}, trips=child)
    assert found == {"one", "main_depot_id", "main_ship_code"}


def test_values_alone_make_a_link_if_they_are_many_or_far_apart():
    assert links_of(a={"id": range(1, 21)}, b={"x": pointing(60, 20)}) == {"x"}
    assert not links_of(a={"id": range(1, 20)}, b={"x": pointing(60, 19)})
    sparse = np.arange(1, 41) * 10
    assert links_of(
        a={"id": sparse}, b={"many": np.resize(sparse[::4], 60), "few": np.resize(sparse[::12], 60)}
    ) == {"many"}


def key_of(**columns):
    with open_database({"t": pd.DataFrame(columns)}) as (connection, layout):
        return with_keys(connection, layout, (), ()).tables["t"].key


def test_a_key_is_sought_in_the_first_four_columns_if_chance_would_have_repeated_it():
    def lines(rows, before):
        filler = {f"price{at}": np.full(rows, 0.5) for at in range(before)}
        return key_of(box_id=np.arange(rows) // 2, **filler, line=np.arange(rows) % 2)

    assert [lines(6, 2), lines(6, 3), lines(4, 2)] == [("box_id", "line"), (), ()]


def test_a_column_that_is_named_like_some_key_is_a_link_unless_its_values_speak_against_it():
    child = {"near_id": pointing(60, 3), "far_id": pointing(60, 5)}
    assert links_of(a={"id": range(1, 21)}, b=child) == {"near_id"}


@pytest.mark.parametrize(
    ("ids", "rows", "repeat"), [(5, 100, True), (4, 100, False), (85, 100, True), (90, 100, False)]
)
def test_ids_form_families_if_there_are_some_and_they_repeat(ids, rows, repeat):
    people = [f"user{at % ids}@example.com" for at in range(rows)]
    model = satisfit.learn(pd.DataFrame({"email": people, "late": np.arange(rows) % 7 < 3}), seed=0)
    assert ("families" in model.report) == repeat
