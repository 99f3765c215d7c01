"""Keys from the values alone."""

import numpy as np
import pyarrow as pa
import pytest

from made_up_databases import SHOP, shop, to_folder
from satisfit import SatisfitError
from satisfit.databases.access.keys import with_keys
from satisfit.databases.access.sources import open_database


def keys_of(data, add=(), remove=()):
    with open_database(data) as (connection, layout):
        layout = with_keys(connection, layout, add, remove)
    return {name: table.key for name, table in layout.tables.items()}, set(map(str, layout.links))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return to_folder(tmp_path_factory.mktemp("bare"), SHOP, shop())


def test_a_folder_has_the_keys_that_its_database_declares(folder, shop_file):
    assert keys_of(folder) == keys_of(shop_file)


def test_keys_may_be_spelt_with_a_point(folder, tmp_path):
    tables = shop()
    tables["orders"] = [(float(order), float(customer), *rest) for order, customer, *rest in tables["orders"]]
    assert keys_of(to_folder(tmp_path, SHOP, tables)) == keys_of(folder)


def test_links_are_found_under_other_names_and_counts_are_none():
    rng = np.random.default_rng(0)
    codes = [f"{'ABCDE'[number % 5]}-{number}" for number in range(60)]
    bins = [(code, shelf) for code in codes for shelf in range(1, rng.integers(2, 6))]
    picked = [bins[place] for place in rng.integers(len(bins), size=500)]
    tables = {
        "people": {"id": range(1, 41), "reports_to": [None, *rng.integers(1, np.arange(2, 41)).tolist()]},
        "grades": {"id": range(1, 6), "word": list("abcde")},
        "depots": {"code": codes, "old_code": codes, "size": rng.integers(1, 41, 60)},
        "bins": {"depot": [own[0] for own in bins], "shelf": [own[1] for own in bins]},
        "picks": {
            "id": range(1, 501),
            "clerk": rng.integers(1, 41, 500),
            "source": [own[0] for own in picked],
            "level": [own[1] for own in picked],
            "stars": rng.integers(1, 6, 500),
            "quantity": rng.integers(1, 41, 500),
        },
    }
    keys, links = keys_of(
        {name: pa.table({k: list(v) for k, v in own.items()}) for name, own in tables.items()}
    )
    assert keys["bins"] == ("depot", "shelf")
    assert links == {
        "people(reports_to) -> people(id)",
        "bins(depot) -> depots(code)",
        "picks(clerk) -> people(id)",
        "picks(source) -> depots(code)",
        "picks(source, level) -> bins(depot, shelf)",
    }


def test_the_user_corrects_them(folder):
    link = "orders(customer_id) -> customers(customer_id)"
    assert link not in keys_of(folder, remove=[link])[1]
    other = "order_lines(quantity) -> customers(customer_id)"
    assert keys_of(folder, add=[other])[1] == keys_of(folder)[1] | {other}
    assert keys_of(folder, add=["order_lines(order_id, product_id)"])[0]["order_lines"] == (
        "order_id",
        "product_id",
    )


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("orders", "expected TABLE"),
        ("order(id)", "no table"),
        ("orders(id)", "columns of"),
        ("orders(delivery)", "repeat"),
    ],
)
def test_a_wrong_key_is_refused(folder, key, message):
    with pytest.raises(SatisfitError, match=message):
        keys_of(folder, add=[key])
