import os
import uuid

import pytest

import satisfit
from made_up_databases import FIRM, SHOP, firm, shop, to_sqlite


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory):
    return to_sqlite(tmp_path_factory.mktemp("shop") / "shop.sqlite", SHOP, shop())


@pytest.fixture(scope="session")
def shop_model(shop_file):
    """The path of its model."""
    satisfit.learn(shop_file, seed=0).save(path := shop_file.with_suffix(".json"))
    return path


@pytest.fixture(scope="session")
def firm_file(tmp_path_factory):
    return to_sqlite(tmp_path_factory.mktemp("firm") / "firm.sqlite", FIRM, firm())


@pytest.fixture(scope="session")
def firm_model(firm_file):
    satisfit.learn(firm_file, seed=0).save(path := firm_file.with_suffix(".json"))
    return path


@pytest.fixture
def postgres():
    """The URL of an empty schema on the server that SATISFIT_TEST_POSTGRES names."""
    if not (url := os.environ.get("SATISFIT_TEST_POSTGRES")):
        pytest.skip("SATISFIT_TEST_POSTGRES names no server")
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        server.execute(f"DROP SCHEMA {schema} CASCADE")
