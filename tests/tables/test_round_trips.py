"""What goes in comes out: in files, arrays and DataFrames."""

import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit import Column, SatisfitError, Schema, Table
from satisfit.tables import read_like, read_table, to_array, to_frame, write_columns, write_tables

RNG = np.random.default_rng(0)
BITS = RNG.integers(0, 2, (40, 3))
FRAME = pd.DataFrame(
    {
        "flag": BITS[:, 0] == 1,
        "sign": (2 * BITS[:, 1] - 1).astype(np.int8),
        "code": RNG.choice(["007", "NA", "None", "12"], 40),
        "digits": RNG.choice(["1", "2", "3"], 40),
        "level": pd.Categorical(RNG.choice([2, 4, 8], 40)),
        "real": RNG.random(40),
        "small": RNG.choice([0.1, 0.2], 40).astype(np.float32),
        "count": RNG.integers(0, 10**6, 40),
    }
)


@pytest.mark.parametrize(
    "array",
    [
        BITS.astype(np.uint8),
        BITS == 1,
        2 * BITS - 1,
        (2 * BITS - 1).astype(np.float32),
        np.asfortranarray(BITS * 1.0),
        np.ones((3, 2), bool),
        RNG.integers(-100, 100, (50, 2)).astype(np.int8),
        RNG.random((2000, 2)),
        RNG.random((50, 2)).astype(np.float32),
        np.column_stack([BITS, RNG.random(40)]),
    ],
)
def test_arrays_come_back_as_they_came(array):
    back = to_array(read_table(array))
    assert back.dtype == array.dtype
    assert np.array_equal(back, array)


def test_lists_of_rows_keep_their_python_types():
    rows = [["A", True, 3, 0.5], ["007", False, 5, 0.5]]
    assert repr(to_array(read_table(rows)).tolist()) == repr(rows)
    assert to_frame(read_table([{"a": 1, "b": "x"}, {"b": "y", "a": 0}])).to_dict("list") == {
        "a": [1, 0],
        "b": ["x", "y"],
    }


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype(object).drop(columns="small"),
        pd.DataFrame(BITS),
        pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-02"] * 3), "same": "x"}),
    ],
)
def test_frames_come_back_as_they_came(frame):
    table = read_table(frame)
    assert table.schema.frame
    assert Schema.from_json(table.schema.to_json()) == table.schema
    pd.testing.assert_frame_equal(to_frame(table), frame)


def test_empty_cells_come_back_as_missing_values():
    schema = read_table(FRAME).schema
    frame = to_frame(read_like([[None] * FRAME.shape[1]], schema))
    assert frame.isna().all(axis=None)
    gappy = pd.DataFrame({"a": [1.0, np.nan], "b": ["x", None], "c": pd.array([True, None])})
    pd.testing.assert_frame_equal(to_frame(read_table(gappy, missing="value")), gappy)


@pytest.mark.parametrize("data", [[], [1, 0], ["10"], [[1, 0], [1]], np.zeros((0, 3)), [[]], 5, {"a": [1]}])
def test_objects_that_are_not_rows_are_refused(data):
    with pytest.raises(SatisfitError):
        read_table(data)


def test_a_table_passes_through():
    table = read_table(BITS)
    assert read_table(table) is table
    assert np.array_equal(read_table(table, drop=["x2"]).codes, BITS[:, [0, 2]])


@pytest.mark.parametrize("data", [FRAME, BITS, BITS == 1, FRAME[["code", "flag"]]], ids=range(4))
@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.npy", "a.npy.gz", "a.parquet"])
def test_every_format_reads_back(tmp_path, data, name):
    table = read_table(data)
    write_tables(iter([table[:7], table[:0], table[7:]]), table.schema, tmp_path / name)
    back = read_like(tmp_path / name, table.schema)
    assert np.array_equal(back.codes, table.codes)
    assert np.array_equal(back.numbers, table.numbers)


def test_other_libraries_read_what_is_written(tmp_path):
    table = read_table(FRAME.drop(columns="level"))
    for name in ("a.parquet", "a.tsv.gz"):
        write_tables([table], table.schema, tmp_path / name)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), FRAME.drop(columns="level"))
    assert pd.read_csv(tmp_path / "a.tsv.gz", sep="\t").shape == (40, 7)
    write_tables([read_table(BITS)] * 2, read_table(BITS).schema, tmp_path / "a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.vstack([BITS, BITS]))


def test_formulas_are_guarded_and_flags_are_not(as_text):
    runs = ["=1+1", "@SUM(A1)", "+A1*2", "-2+3", "-cmd|x", "'=quoted"]
    harmless = ["-1", "-1.5e-3", "-O2", "--fast", "--level=2", "+", "-", "'tis", "a=b"]
    table = read_table(pd.DataFrame({"=name": runs + harmless}), categorical=["=name"])

    def cells(text):
        return [cell for (cell,) in csv.reader(text.splitlines())]

    assert cells(as_text(table)) == [f"'{text}" for text in ["=name", *runs]] + harmless
    assert cells(as_text(table, verbatim=True)) == ["=name", *runs, *harmless]


TEXTS = st.text("ab =+-@'\",;|#\t\r\n1é", min_size=1, max_size=5).filter(lambda text: text == text.strip())


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.lists(TEXTS, min_size=1, max_size=3, unique=True), st.lists(TEXTS, min_size=1, max_size=4, unique=True)
)
def test_any_names_and_values_survive_a_file(tmp_path_factory, names, levels):
    schema = Schema(tuple(Column(name, "categorical", tuple(levels)) for name in names))
    codes = np.add.outer(np.arange(len(levels) + 1), np.arange(len(names))) % (len(levels) + 1) - 1
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_tables([Table.of(schema, codes.astype(np.int16))], schema, path)
    assert read_like(path, schema, header=True).codes.tolist() == codes.tolist()


def test_a_failure_leaves_the_old_file(saved):
    path, table = saved("old"), read_table(BITS)

    def failing():
        yield table
        raise SatisfitError("no more rows")

    with pytest.raises(SatisfitError, match="no more rows"):
        write_tables(failing(), table.schema, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_no_rows_leave_the_header(capfd):
    write_tables([], Schema.boolean(2), "-")
    assert capfd.readouterr().out == "x1,x2\n"


def test_columns_of_scores(tmp_path):
    columns = {
        "accepted": np.array([True, False]),
        "log_prob": [np.log(0.5), -np.inf],
        "reason": ["", "=a, b"],
    }
    write_columns(columns, tmp_path / "a.csv")
    text = 'accepted,log_prob,reason\n1,-0.6931471805599453,\n0,-inf,"\'=a, b"\n'
    assert (tmp_path / "a.csv").read_text() == text
    write_columns(columns, tmp_path / "a.parquet")
    write_columns(columns, tmp_path / "a.npy")
    for back in (pd.read_parquet(tmp_path / "a.parquet"), np.load(tmp_path / "a.npy")):
        assert list(back["reason"]) == columns["reason"]


def test_plain_csv_imports_no_heavy_library(saved):
    script = (
        "import sys; from satisfit.tables import *; table = read_table(sys.argv[1]);"
        "write_tables([table], table.schema, '-'); print({'pandas', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, saved("a,b\n1,x\n0,yy\n")]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "a,b\n1,x\n0,yy\nset()\n"


@pytest.mark.parametrize("packing", [".gz", ".xz"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".json", ".npy"])
def test_every_format_may_be_compressed(tmp_path, suffix, packing):
    table = read_table([{"a": 1, "b": "x"}, {"a": 0, "b": "y"}])
    write_tables([table], table.schema, path := tmp_path / f"rows{suffix}{packing}")
    assert path.read_bytes().startswith((b"\x1f\x8b", b"\xfd7zXZ"))
    assert read_like(path, table.schema).codes.tolist() == table.codes.tolist()
