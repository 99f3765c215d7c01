"""The rules across tables are found, kept by draws and checked. Plain SQL is the judge."""

import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from scipy.stats import ks_2samp

import satisfit
from made_up_databases import BANK, ODD, ODD_VALUES, SHOP, STAFF, bank, shop, to_sqlite
from satisfit.databases import codec
from satisfit.databases.access import extracts
from satisfit.databases.checking import validation
from satisfit.databases.drawing import blocks as drawing

SHOP_BREACHES = {
    "total = sum(quantity * price) over order_lines": "orders o WHERE abs(total - "
    "(SELECT total(quantity * price) FROM order_lines WHERE order_id = o.order_id)) > 0.004",
    "every row has at least 1 in order_lines(order_id)": "orders WHERE order_id NOT IN"
    " (SELECT order_id FROM order_lines)",
    "price = products.price": "order_lines l JOIN products p USING (product_id) WHERE l.price <> p.price",
    "line numbers the rows of each orders 1, 2, 3, ...": "order_lines GROUP BY order_id"
    " HAVING min(line) <> 1 OR max(line) <> count(*)",
    "(order_id, product_id) is unique": "order_lines GROUP BY order_id, product_id HAVING count(*) > 1",
    "customers.joined <= ordered": "orders JOIN customers USING (customer_id) WHERE ordered < joined",
}
FIRM_BREACHES = {
    f"{STAFF}.office_id = rooms.office_id": f'stays JOIN "{STAFF}" s USING (staff_id)'
    " WHERE s.office_id <> stays.office_id",
    f"office_id = {STAFF}.office_id": f'offices o JOIN "{STAFF}" s ON head_id = staff_id'
    " WHERE o.office_id <> s.office_id",
    "starts > previous.ends": "stays a JOIN stays b ON a.staff_id = b.staff_id AND a.stay_id < b.stay_id"
    " WHERE a.starts <= b.ends AND b.starts <= a.ends",
    "every row has exactly 1 in badges(staff_id)": f'"{STAFF}" WHERE staff_id NOT IN'
    " (SELECT staff_id FROM badges)",
}


def ask(path, sql):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql).fetchall()


def laws(model):
    return {rule["rule"] for rule in model.report["rules"] if rule["standing"] == "law"}


def assert_keeps(path, breaches):
    assert ask(path, "PRAGMA foreign_key_check") == []
    assert {rule: ask(path, f"SELECT 1 FROM {sql}") for rule, sql in breaches.items()} == {
        r: [] for r in breaches
    }


@pytest.fixture(scope="module")
def drawn_shop(shop_model, tmp_path_factory):
    satisfit.load(shop_model).write(path := tmp_path_factory.mktemp("drawn") / "new.sqlite", scale=4, seed=1)
    return path


def test_the_rules_of_a_shop_are_found_and_kept(shop_model, drawn_shop):
    assert laws(satisfit.load(shop_model)) >= set(SHOP_BREACHES)
    assert_keeps(drawn_shop, SHOP_BREACHES)
    assert satisfit.validate(shop_model, drawn_shop)


def test_no_law_fails_another_shop_of_the_same_kind(shop_model, tmp_path):
    assert (
        satisfit.validate(shop_model, to_sqlite(tmp_path / "other.sqlite", SHOP, shop(600, seed=1))).bad == ()
    )


def test_a_draw_has_the_schema_and_the_reference_tables(shop_file, drawn_shop):
    for sql in (
        "SELECT sql FROM sqlite_master ORDER BY name",
        "SELECT * FROM categories",
        "SELECT * FROM products",
    ):
        assert ask(drawn_shop, sql) == ask(shop_file, sql)


def test_children_come_in_the_real_numbers_and_follow_their_parents(shop_file, drawn_shop):
    for table in ("customers", "orders", "order_lines"):
        sql = f"SELECT count(*) FROM {table}"
        assert ask(drawn_shop, sql)[0][0] == pytest.approx(4 * ask(shop_file, sql)[0][0], rel=0.01)
    sql = "SELECT count(*) FROM order_lines GROUP BY order_id"
    assert ks_2samp(*([n for (n,) in ask(path, sql)] for path in (shop_file, drawn_shop))).statistic < 0.01
    sql = "SELECT avg(quantity) FROM order_lines JOIN orders USING (order_id)"
    sql += " JOIN customers USING (customer_id)"
    (home,), (trade,) = ask(drawn_shop, f"{sql} GROUP BY plan ORDER BY plan")
    assert trade > 2 * home


def test_nobody_is_in_the_model_or_the_draw(shop_file, shop_model, drawn_shop):
    outputs = shop_model.read_text() + satisfit.load(shop_model).summary(whole=True)
    outputs += str(ask(drawn_shop, "SELECT * FROM customers"))
    assert [
        cell for row in ask(shop_file, "SELECT name, email FROM customers") for cell in row if cell in outputs
    ] == []


def test_cycles_composite_keys_link_tables_blobs_and_odd_names(firm_file, firm_model, tmp_path):
    model = satisfit.load(firm_model)
    assert laws(model) >= set(FIRM_BREACHES)
    model.write(path := tmp_path / "new.sqlite", scale=2, seed=0)
    assert_keeps(path, FIRM_BREACHES)
    assert model.validate(path)
    assert ask(path, f'SELECT count(*), max(boss_id >= staff_id), count(photo) FROM "{STAFF}"') == [
        (308, 0, 0)
    ]
    odd = ODD.replace('"', '""')
    assert {cell for (cell,) in ask(path, f'SELECT "{odd}" FROM "{STAFF}"')} == set(ODD_VALUES)
    assert ask(path, "SELECT * FROM skills") == ask(firm_file, "SELECT * FROM skills")
    assert ask(path, "SELECT count(*) FROM notes") == [(0,)]
    assert ask(path, "SELECT count(*) > 0 FROM large_rooms") == [(1,)]
    assert 0 < ask(path, "SELECT avg(head_id IS NULL) FROM offices")[0][0] < 0.4


@pytest.mark.parametrize(
    ("edit", "table", "key", "rule"),
    [
        ("UPDATE orders SET total = total + 0.05 WHERE order_id = 1007", "orders", "1007", "total = sum("),
        ("UPDATE orders SET customer_id = 999 WHERE order_id = 1003", "orders", "1003", "is in customers("),
        (
            "UPDATE orders SET ordered = '2022-12-31' WHERE order_id = 1003",
            "orders",
            "1003",
            "joined <= ordered",
        ),
        ("UPDATE customers SET joined = 'soon' WHERE customer_id = 5", "customers", "5", "joined is a date"),
        (
            "UPDATE order_lines SET line = 9 WHERE order_id = 1001 AND line = 1",
            "order_lines",
            "1001, 9",
            "numbers",
        ),
    ],
)
def test_validate_names_the_table_the_key_and_the_rule(
    cli, shop_file, shop_model, tmp_path, edit, table, key, rule
):
    ask(path := shutil.copy(shop_file, tmp_path), edit)
    outcome = cli("validate", shop_model, path, "--json")
    (row,) = [row for row in outcome.json["bad"] if row["key"] == key]
    assert (outcome.code, row["table"]) == (1, table)
    assert any(rule in words for words in row["broken"])
    assert {row["table"] for row in outcome.json["bad"]} == {table}


def test_the_sql_export_selects_the_rows_that_break_a_rule(cli, shop_file, shop_model, tmp_path):
    assert cli("export", shop_model, "-o", tmp_path / "rules.sql").code == 0
    queries = (tmp_path / "rules.sql").read_text().split(";\n")[:-1]
    ask(path := shutil.copy(shop_file, tmp_path), "UPDATE orders SET total = total + 1 WHERE order_id = 1007")
    assert [row for query in queries for row in ask(path, query)] == [(1007,)]


def test_blocks_keep_every_rule_and_key(shop_model, firm_model, tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "BLOCK_ROWS", 1500)
    monkeypatch.setattr(drawing, "_COMMON_ROWS", 100)
    for path, breaches in ((shop_model, SHOP_BREACHES), (firm_model, FIRM_BREACHES)):
        model, new = satisfit.load(path), tmp_path / f"{path.stem}.sqlite"
        assert drawing.Drawing(model.plans, 2, 0, model.registry).blocks > 1
        model.write(new, scale=2, seed=0)
        assert_keeps(new, breaches)
        assert model.validate(new)


def test_a_large_database_is_learned_from_whole_families(shop_file, tmp_path, monkeypatch):
    """One total is wrong, so that rule is no law, whether or not the sample holds it."""
    monkeypatch.setattr(extracts, "MOST_ROWS", 500)
    monkeypatch.setattr(extracts, "LARGEST_SAMPLE", 0)
    ask(path := shutil.copy(shop_file, tmp_path), "UPDATE orders SET total = total + 1 WHERE order_id = 1007")
    model = satisfit.learn(path, seed=0)
    assert 300 < model.report["tables"]["order_lines"]["learned_from"] < 700
    total, *others = SHOP_BREACHES
    assert laws(model) >= set(others)
    assert [
        (rule["standing"], rule["exceptions"]) for rule in model.report["rules"] if rule["rule"] == total
    ] == [("tendency", 1)]
    assert model.validate(path)


def test_the_proposers_find_sums_products_and_running_balances_on_joined_tables(tmp_path):
    model = satisfit.learn(to_sqlite(tmp_path / "bank.sqlite", BANK, bank()), seed=0)
    model.write(path := tmp_path / "new.sqlite", seed=0)
    pairs = "entries a JOIN entries b ON a.account_id = b.account_id AND a.entry = b.entry + 1 WHERE"
    breaches = {
        "count": "bills b WHERE items <> (SELECT count(*) FROM items WHERE bill_id = b.bill_id)",
        "sum": "bills b WHERE abs(due - postage -"
        " (SELECT sum(amount) FROM items WHERE bill_id = b.bill_id)) > 0.004",
        "copy": "receipts JOIN bills USING (bill_id) WHERE paid <> due",
        "product": "entries JOIN accounts USING (account_id) WHERE pay <> hours * rate",
        "balance": f"{pairs} a.balance <> b.balance + a.pay",
        "weekly": f"{pairs} julianday(a.booked) - julianday(b.booked) <> 7",
    }
    assert_keeps(path, breaches)
    assert ask(path, "SELECT count(*) FROM entries")[0][0] == pytest.approx(len(bank()["entries"]), rel=0.02)
    ask(path, "UPDATE bills SET postage = postage + 1 WHERE bill_id = 3")
    assert [(row.table, row.key) for row in model.validate(path).bad] == [("bills", "3")]


ODDITIES = """
CREATE TABLE lone (x INTEGER, word TEXT); INSERT INTO lone VALUES (1, 'only');
CREATE TABLE ids (id INTEGER PRIMARY KEY); CREATE TABLE pictures (picture BLOB NOT NULL);
CREATE TABLE codes (code TEXT PRIMARY KEY, absent TEXT, loose, rank INTEGER UNIQUE) WITHOUT ROWID;
CREATE TABLE days (day DATE, city TEXT, rain REAL, id INTEGER REFERENCES IDS, PRIMARY KEY (day, city));
CREATE TABLE n (n); WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 60)
INSERT INTO n SELECT n FROM c;
INSERT INTO ids SELECT n FROM n; INSERT INTO pictures SELECT x'00' FROM n LIMIT 3;
INSERT INTO codes SELECT 'K' || (n * 37), NULL, CASE WHEN n % 9 THEN n % 4 ELSE 'none' END, n * 3 FROM n;
INSERT INTO days SELECT date('2024-01-01', (n * 5 / 2 * 2) || ' days'),
  'town ' || (n % 2), n * 7 % 11, n + 2 FROM n;
"""


def test_odd_tables_are_drawn_in_their_sizes(tmp_path):
    """Also where the source breaks its own link."""
    model = satisfit.learn(source := to_sqlite(tmp_path / "odd.sqlite", ODDITIES, {}), seed=0)
    assert "days: id is in ids(id)  [but for 2 of 60 rows]" in model.summary()
    for scale, rows in ((1, 60), (0.001, 1)):
        model.write(path := tmp_path / f"{scale}.sqlite", scale=scale, seed=0)
        assert model.validate(path)
        sizes = {name: ask(path, f"SELECT count(*) FROM {name}")[0][0] for name in model.plans}
        assert sizes == pytest.approx(
            dict.fromkeys(sizes, rows) | {"lone": 1, "pictures": round(3 * scale) or 1}, abs=2
        )
    assert [(row.table, row.broken) for row in model.validate(source).bad] == 2 * [
        ("days", ("id is in ids(id)",))
    ]


def test_a_short_table_of_people_is_never_kept_whatever_their_names():
    names = ["山田太郎", "佐藤花子", "鈴木一郎", "高橋美咲", "田中健太", "伊藤直子"]
    tables = {
        "patients": {"id": range(1, 7), "name": names},
        "wards": {"id": [11, 12], "name": ["East", "West"]},
        "stays": {"patient_id": [1, 2, 3, 4, 5, 6] * 5, "ward_id": [11, 12, 12] * 10},
    }
    model = satisfit.learn({name: pd.DataFrame(own) for name, own in tables.items()}, seed=0)
    new = model.sample(seed=0)
    assert list(new["wards"].name) == ["East", "West"] and set(new["patients"].name).isdisjoint(names)
    assert not any(name in str(codec.encode((model.plans, model.kept))) for name in names)


def test_bad_rows_that_are_not_listed_still_fail(shop_file, shop_model, tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "MOST_LISTED", 5)
    ask(path := shutil.copy(shop_file, tmp_path), "UPDATE orders SET total = total + 1")
    found = satisfit.validate(shop_model, path, tolerate=0.1)
    assert (len(found.bad), found.failing, found.passed) == (5, len(shop()["orders"]), False)
