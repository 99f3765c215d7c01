"""A table called `data` in each of the databases that the SQL export is for."""

import os
import sqlite3
from contextlib import closing, contextmanager

import pytest

ENGINES = ("sqlite", "duckdb", "postgresql")


@contextmanager
def connected(engine, schema, cells, types=None):
    """The columns are a row's `place`, then the schema's, as text unless `types` names their type."""
    if engine == "sqlite":
        database = sqlite3.connect(":memory:")
    elif engine == "duckdb":
        database = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif url := os.environ.get("SATISFIT_TEST_POSTGRES"):
        database = pytest.importorskip("psycopg").connect(url, options="-c jit=off")
    else:
        pytest.skip("SATISFIT_TEST_POSTGRES names no server")
    names = "".join(
        ', "{}" {}'.format(column.name.replace('"', '""'), (types or {}).get(column.name, "TEXT"))
        for column in schema.columns
    )
    rows = (", ".join([str(at), *map(_literal, row)]) for at, row in enumerate(cells))
    with closing(database):
        database.execute(f"CREATE TEMPORARY TABLE data (place INTEGER{names})")
        database.execute(f"INSERT INTO data VALUES ({'), ('.join(rows)})")
        yield database


def _literal(cell):
    return "NULL" if cell is None else "'{}'".format(str(cell).replace("'", "''"))


def selected(database, query):
    """The places of the rows that the query keeps."""
    return sorted(row[0] for row in database.execute(query).fetchall())
