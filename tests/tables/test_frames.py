"""Any library's DataFrame keeps its names and types, and comes back as the same kind."""

import datetime as dt
import json
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz
from pyarrow import parquet

from satisfit import SatisfitError, Schema, Table
from satisfit.tables import read_like, read_table, to_frame, write_tables

WHOLE = np.random.default_rng(0).integers(0, 10**4, 60).tolist()
STAMPS = pd.Timestamp("2021-03-01") + pd.to_timedelta(WHOLE, "h")
POLARS = pl.DataFrame(
    {
        "n": pl.Series([None, *WHOLE[1:]], dtype=pl.Int32),
        "x": pl.Series([value / 10 for value in WHOLE], dtype=pl.Float32),
        "ok": [value % 2 == 0 for value in WHOLE],
        "code": ["007", "12", None] * 20,
        "size": pl.Series(["s", "l", "m"] * 20, dtype=pl.Enum(["s", "m", "l", "xl"])),
        "kind": pl.Series(["a", "b"] * 30, dtype=pl.Categorical),
        "day": STAMPS.date.tolist(),
        "at": pl.Series(STAMPS.to_pydatetime().tolist()).dt.convert_time_zone("Asia/Tokyo"),
        "wait": [dt.timedelta(seconds=value) for value in WHOLE],
        "price": pl.Series([Decimal(value).scaleb(-2) for value in WHOLE], dtype=pl.Decimal(9, 2)),
    }
)


def back(data):
    """The rows again, under a schema that has been through a model file."""
    table = read_table(data)
    schema = Schema.from_json(json.loads(json.dumps(table.schema.to_json())))
    return to_frame(Table.of(schema, table.codes, table.numbers))


def test_polars_and_arrow_come_back_as_they_were():
    assert back(POLARS).schema == POLARS.schema
    assert back(POLARS).equals(POLARS)
    assert back(POLARS.lazy()).collect().equals(POLARS)
    plain = POLARS.drop("size", "kind").to_arrow()
    assert back(plain).equals(plain)


def test_a_query_comes_back_as_a_query():
    rows = back(duckdb.sql("select range % 2 = 0 as even, range % 3 as rest from range(30)"))
    assert rows.aggregate("sum(rest), count(even)").fetchall() == [(30, 30)]


@pytest.mark.parametrize("kind", [lambda f: f, pl.DataFrame.to_arrow, lambda f: f.to_arrow().to_batches()[0]])
def test_columns_match_by_name(kind):
    table = read_table(POLARS)
    found = read_like(kind(POLARS[POLARS.columns[::-1]]), table.schema)
    assert found.faults is None
    assert np.array_equal(found.keys(), table.keys())


def test_a_nested_column_is_named():
    with pytest.raises(SatisfitError, match="column 'a' is nested"):
        read_table(pl.DataFrame({"a": [[1], [2]]}))


@pytest.mark.parametrize(
    "zone",
    [
        tz.gettz("Europe/Berlin"),
        tz.tzoffset(None, 19800),
        tz.tzutc(),
        dt.timezone(dt.timedelta(hours=-3)),
        ZoneInfo("EST"),
    ],
    ids=range(5),
)
def test_a_zone_from_any_library_is_kept(zone, tmp_path):
    frame = pd.DataFrame({"at": STAMPS.tz_localize("UTC").tz_convert(zone)})
    table = read_table(frame)
    write_tables([table], table.schema, tmp_path / "a.parquet")
    for rows in (back(frame), pd.read_parquet(tmp_path / "a.parquet")):
        assert [at.isoformat() for at in rows["at"]] == [at.isoformat() for at in frame["at"]]
    assert back(frame.astype(object))["at"].tolist() == frame["at"].tolist()


@pytest.mark.parametrize("length", ["M", "D", "Q", "Y", "h"])
def test_periods_stay_periods(saved, tmp_path, length):
    frame = pd.DataFrame({"p": STAMPS.to_period(length), "ok": [True, False] * 30})
    pd.testing.assert_frame_equal(back(frame), frame)
    table = read_table(saved(frame.to_parquet()))
    assert table.schema.columns == read_table(frame).schema.columns
    write_tables([table], table.schema, tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), frame)


def test_periods_are_known_before_pandas_is_imported(saved):
    path = saved(pd.DataFrame({"p": STAMPS.to_period("M")}).to_parquet())
    script = f"import satisfit; print(satisfit.read_table({str(path)!r}).schema.columns[0].unit)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "month\n"


@pytest.mark.skipif(int(pa.__version__.partition(".")[0]) < 21, reason="this pyarrow cannot store them")
@pytest.mark.parametrize("kind", ["decimal32", "decimal64"])
def test_narrow_decimals(tmp_path, kind):
    source = pa.table({"price": pa.array(POLARS["price"].to_list(), getattr(pa, kind)(7, 2))})
    parquet.write_table(source, tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    assert table.numbers[:, 0].tolist() == [value / 100 for value in WHOLE]
    write_tables([table], table.schema, tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").equals(source)
