"""Where tables come from, and where they go."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pandas as pd
import pytest

import satisfit
from made_up_databases import SHOP, shop, to_folder, to_sqlite
from satisfit.databases.access import dialects, extracts, writing
from satisfit.databases.access.sources import open_database
from satisfit.databases.drawing import blocks as drawing
from satisfit.databases.layout import Definition, Field
from satisfit.databases.sampling import DatabaseDraw


def declared(data):
    with open_database(data) as (_, layout):
        tables = layout.tables.values()
        fields = {
            own.name: [(one.name, one.kind, one.nullable) for one in own.fields.values()] for own in tables
        }
        return fields, {own.name: (set(own.keys), len(own.checks)) for own in tables}, set(layout.links)


def test_a_folder_in_and_a_folder_out(cli, tmp_path):
    folder = to_folder(tmp_path / "shop", SHOP, shop(60))
    (folder / "products.csv").write_text((folder / "products.csv").read_text().replace(",", ";"))
    assert "order_lines(order_id) -> orders(order_id) *" in cli("learn", folder, "-o", folder / "m.json").out
    satisfit.load(folder / "m.json").save(folder / "packed.json.gz")
    assert declared(folder)[0].keys() == shop().keys()
    assert cli("sample", folder / "m.json", "-o", f"{tmp_path}/new/").code == 0
    assert len(pd.read_csv(tmp_path / "new/customers.csv")) == 60
    assert cli("validate", folder / "m.json", tmp_path / "new").code == 0
    assert "never replace" in cli("sample", folder / "m.json", "-o", folder).err

    lines = (folder / "customers.csv").read_text().splitlines()
    (folder / "customers.csv").write_text("\n".join([*lines, lines[3].replace("@", "x@")]))
    (folder / "orders.csv").write_text((folder / "orders.csv").read_text().replace("\n1002,", "\n1002,#REF!"))
    outcome = cli("validate", folder / "m.json", folder)
    assert outcome.code == 1
    assert "customers, row 61 (3): customer_id is unique" in outcome.out
    assert "orders, row 2 (1002): customer_id is in customers(customer_id)" in outcome.out


def test_dataframes_in_and_dataframes_out():
    visits = pd.DataFrame(
        {"visit_id": range(60), "site_id": [1.0, 2.0, None] * 20, "fee": range(100, 220, 2)}
    )
    model = satisfit.learn(
        {"sites": pd.DataFrame({"site_id": [1, 2], "site": ["north", "south"]}), "visits": visits}
    )
    new = model.sample(scale=3, seed=0)
    assert new["sites"].values.tolist() == [[1, "north"], [2, "south"]]
    assert (len(new["visits"]), set(new["visits"].site_id.dropna())) == (180, {1, 2})
    assert new["visits"].site_id.isna().any()
    assert new["visits"].equals(model.sample(180, seed=0)["visits"])
    assert model.validate(new)


def test_duckdb_declares_what_sqlite_did(shop_file, shop_model, firm_model, tmp_path):
    satisfit.load(shop_model).write(tmp_path / "shop.duckdb", scale=0.5, seed=0)
    assert declared(tmp_path / "shop.duckdb") == declared(shop_file)
    assert satisfit.validate(shop_model, tmp_path / "shop.duckdb")
    with pytest.warns(UserWarning, match="does not declare offices|views were left out"):
        satisfit.load(firm_model).write(tmp_path / "firm.duckdb", seed=0)
    assert satisfit.validate(firm_model, tmp_path / "firm.duckdb")


def test_a_duckdb_source_keeps_its_types_defaults_and_views(tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as database:
        database.execute(
            "CREATE TABLE t (id UUID PRIMARY KEY, n SMALLINT DEFAULT 3,"
            " twice INTEGER GENERATED ALWAYS AS (2 * n),"
            " mood ENUM('up', 'down'), ok BOOLEAN, at_time TIMESTAMPTZ, tags INTEGER[]);"
            " INSERT INTO t SELECT md5(range::TEXT)::UUID, range % 37,"
            " ['up', 'down'][1 + range % 2], range % 3 = 0,"
            " TIMESTAMPTZ '2024-01-01 00:00:00+00' + INTERVAL (range * 4001) SECOND, [1] FROM range(80);"
            " CREATE VIEW v AS SELECT n FROM t WHERE ok"
        )
    model = satisfit.learn(tmp_path / "a.duckdb", seed=0)
    model.write(tmp_path / "b.duckdb", seed=0)
    assert model.validate(tmp_path / "b.duckdb")
    with duckdb.connect(tmp_path / "a.duckdb") as old, duckdb.connect(tmp_path / "b.duckdb") as new:
        assert new.execute("DESCRIBE t").fetchall() == old.execute("DESCRIBE t").fetchall()
        assert 10 < new.execute("SELECT count(*) FROM v").fetchone()[0] < 50


def test_a_source_is_only_read_and_one_table_can_be_taken(cli, shop_file, tmp_path):
    before = shop_file.read_bytes()
    with pytest.raises(satisfit.SatisfitError, match="readonly"), open_database(shop_file) as (connection, _):
        connection.rows("DELETE FROM orders")
    assert cli("learn", shop_file, "--table", "products", "-o", tmp_path / "one.json").code == 0
    assert cli("validate", tmp_path / "one.json", shop_file, "--table", "products").code == 0
    assert "Add --table" in cli("validate", tmp_path / "one.json", shop_file).err
    assert shop_file.read_bytes() == before


def test_rows_are_never_added_to_a_table_that_has_some(cli, shop_file, shop_model, tmp_path):
    path = shutil.copy(shop_file, tmp_path)
    outcome = cli("sample", shop_model, "-o", path)
    assert (outcome.code, "has rows" in outcome.err) == (2, True)
    assert (tmp_path / shop_file.name).read_bytes() == shop_file.read_bytes()
    empty = to_sqlite(tmp_path / "empty.sqlite", SHOP, {})
    assert cli("sample", shop_model, "-o", empty, "-n", 200).code == 0
    assert satisfit.validate(shop_model, empty)


@pytest.mark.parametrize("name", ["new.sqlite", "new.duckdb", "folder", "empty.sqlite"])
def test_a_failure_leaves_nothing_behind(shop_model, tmp_path, name):
    model, empty = satisfit.load(shop_model), to_sqlite(tmp_path / "empty.sqlite", SHOP, {})

    def blocks():
        yield next(DatabaseDraw(model.layout, model.plans, model.kept, 1, 0, model.registry).blocks())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        writing.write(blocks(), model.layout, tmp_path / name)
    assert list(tmp_path.iterdir()) == [empty]
    with closing(sqlite3.connect(empty)) as database:
        assert database.execute("SELECT count(*) FROM products").fetchone() == (0,)


def test_the_workers_of_a_cluster_write_the_rows_that_one_process_draws(shop_model, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(drawing, "BLOCK_ROWS", 400)
    monkeypatch.setattr(drawing, "_COMMON_ROWS", 30)
    model = satisfit.load(shop_model)
    options = {"processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        model.write(tmp_path / "parts", scale=0.5, seed=3, scheduler=cluster.scheduler_address)
    assert len(list((tmp_path / "parts/orders").iterdir())) > 1
    for name, rows in model.sample(scale=0.5, seed=3).items():
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "parts" / name), rows)
    assert model.validate(tmp_path / "parts")


@pytest.mark.parametrize(
    "sql", ["1); DROP TABLE t; --", "(SELECT 1)", "lo_import('file') > 0", "x > 0) , y INT CHECK (1"]
)
def test_sql_from_a_model_file_is_one_harmless_expression_or_nothing(sql):
    table = Definition("t", {"x": Field("x", "INTEGER); DROP TABLE t; --", "integer")}, checks=(sql,))
    assert (
        dialects.create_table(table, [], "postgresql", "postgresql") == 'CREATE TABLE "t" (\n  "x" BIGINT\n)'
    )


def test_a_damaged_model_and_a_command_for_one_table_are_refused(cli, shop_model, tmp_path):
    assert json.loads(shop_model.read_text())["version"] == 3
    (tmp_path / "m.json").write_text(shop_model.read_text().replace("Assam", "Asam"))
    assert "damaged" in cli("show", tmp_path / "m.json").err
    assert "several tables" in cli("count", shop_model).err
    assert (
        "--given is for a single table"
        in cli("sample", shop_model, "-o", tmp_path / "new", "--given", "a=1").err
    )
    assert ".sqlite" in cli("sample", shop_model).err


@pytest.mark.parametrize(
    "url", ["postgresql://ann:s3cr@t/x@{}", "postgresql://{}&password=s3cr", "mysql://ann:s3cr@{}"]
)
def test_no_message_holds_a_password(cli, shop_model, tmp_path, url):
    url = url.format(f"/shop?host={tmp_path}")
    for command in (
        ["learn", url],
        ["validate", shop_model, url],
        ["learn", "x", url],
        ["score", shop_model, url],
    ):
        outcome = cli(*command)
        assert outcome.code == 2 and "s3cr" not in outcome.out + outcome.err
    with pytest.raises(satisfit.SatisfitError) as error:
        satisfit.learn(url)
    assert "s3cr" not in str(error.getrepr(style="native")).split("SatisfitError")[-1]


def test_a_plain_table_imports_no_database_library():
    code = "import sys, satisfit.api, satisfit.cli.learn, satisfit.databases.flat; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"sqlalchemy", "sqlglot", "duckdb", "psycopg"}.isdisjoint(modules.split())


def test_postgresql_declares_what_sqlite_did(cli, postgres, shop_file, shop_model):
    import psycopg

    assert cli("sample", shop_model, "-o", postgres, "--seed", 0).code == 0
    assert declared(postgres) == declared(shop_file)
    assert cli("validate", shop_model, postgres).code == 0
    assert "has rows" in cli("sample", shop_model, "-o", postgres).err
    with psycopg.connect(postgres) as server:
        server.execute("UPDATE orders SET total = total + 1 WHERE order_id = 7")
    assert "orders (7): total = sum(" in cli("validate", shop_model, postgres).out
    with pytest.raises(satisfit.SatisfitError, match="read-only"), open_database(postgres) as (connection, _):
        connection.rows("DELETE FROM order_lines")


def test_postgresql_is_sampled_learned_and_filled_again(postgres, firm_model, monkeypatch):
    import psycopg

    with pytest.warns(UserWarning, match="views were left out"):
        satisfit.load(firm_model).write(postgres, seed=0)
    with psycopg.connect(postgres) as server:
        server.execute(
            "CREATE TYPE mood AS ENUM ('up', 'down'); CREATE VIEW few AS SELECT rent FROM offices;"
            " CREATE TABLE log (id SERIAL PRIMARY KEY, mood mood NOT NULL,"
            " at TIMESTAMPTZ DEFAULT now(), body JSONB NOT NULL);"
            " INSERT INTO log (mood, body) SELECT 'up', '[1]' FROM generate_series(1, 30)"
        )
    monkeypatch.setattr(extracts, "MOST_ROWS", 300)
    monkeypatch.setattr(extracts, "LARGEST_SAMPLE", 0)
    model, before = satisfit.learn(postgres, seed=0), declared(postgres)
    assert "starts > previous.ends" in model.summary() and "in whole families" in model.summary()
    with psycopg.connect(postgres) as server:
        names = ", ".join(f'"{name}"' for name in model.plans)
        server.execute(f"DROP TABLE {names} CASCADE")
    model.write(postgres, seed=0)
    assert declared(postgres) == before
    assert model.validate(postgres)
    with psycopg.connect(postgres) as server:
        assert server.execute("INSERT INTO log (mood, body) VALUES ('up', '1') RETURNING id").fetchone() == (
            31,
        )
        assert server.execute("SELECT count(*) FROM few").fetchone() == (30,)
