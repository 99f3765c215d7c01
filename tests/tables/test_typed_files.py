"""DataFrames, Parquet, workbooks and JSON keep their types, as their own libraries read them."""

import io
import json
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from satisfit import SatisfitError, Schema, Table, TooHardError
from satisfit.tables import open_like, read_like, read_table, to_array, to_frame, write_columns, write_tables

RNG = np.random.default_rng(0)
N = 60
WHOLE = RNG.integers(0, 10**6, N).tolist()
STAMPS = pd.Timestamp("2021-03-01") + pd.to_timedelta(RNG.integers(0, 10**10, N), "ms")


def gaps(values):
    return [None if row % 7 == 3 else value for row, value in enumerate(values)]


SERIES = {
    "boolean": pd.array(gaps([value % 2 == 0 for value in WHOLE]), "boolean"),
    "few integers": pd.array(gaps([value % 4 for value in WHOLE]), "Int8"),
    "integers": pd.array(gaps(WHOLE), "Int64"),
    "floats": pd.array(gaps([value / 10 for value in WHOLE]), "Float32"),
    "float32": np.array(WHOLE, np.float32) / 100,
    "uint64": np.array([2**64 - 1 - value % 3 for value in WHOLE], np.uint64),
    "nullable uint64": pd.array(gaps([2**64 - 1 - value % 3 for value in WHOLE]), "UInt64"),
    "long keys": RNG.integers(10**17, 10**18, N),
    "decimals": gaps([Decimal(value).scaleb(-2) for value in WHOLE]),
    "few decimals": [Decimal(value % 3 * 50).scaleb(-2) for value in WHOLE],
    "dates": gaps(STAMPS.date),
    "times": STAMPS.time,
    "midnights": STAMPS.normalize(),
    "timestamps": pd.to_datetime(gaps(STAMPS)),
    "zoned": STAMPS.tz_localize("UTC").tz_convert("Europe/Berlin"),
    "durations": pd.to_timedelta(gaps(WHOLE), "s"),
    "ordered": pd.Categorical(
        gaps(["low", "high", "mid"] * 20), ["low", "mid", "high", "unused"], ordered=True
    ),
    "text": pd.array(gaps(["007", "12", "=1+1"] * 20), "string"),
    "amounts": [f"${value:,}" for value in WHOLE],
    "days as text": STAMPS.strftime("%d/%m/%Y"),
    "days as digits": STAMPS.strftime("%Y%m%d").astype(int),
    "nothing": [None] * N,
}
FRAME = pd.DataFrame(SERIES)


def stored(table):
    """The table under a schema that has been through a model file."""
    schema = Schema.from_json(json.loads(json.dumps(table.schema.to_json())))
    assert schema == table.schema
    return table


def written(table, path):
    write_tables([table[:4], table[4:]], table.schema, path)
    return path


@pytest.mark.parametrize("name", SERIES)
def test_frames_and_parquet_come_back_in_their_own_types(saved, tmp_path, name):
    frame = FRAME[[name]].assign(flag=[True, False] * 30)
    pd.testing.assert_frame_equal(to_frame(stored(read_table(frame))), frame, check_exact=True)
    if name != "nothing":
        source = saved(frame.to_parquet())
        back = written(stored(read_table(source)), tmp_path / "a.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet(back), pd.read_parquet(source), check_exact=True)
        arrow = pd.read_parquet(source, dtype_backend="pyarrow")
        if name != "ordered":
            pd.testing.assert_frame_equal(to_frame(read_table(arrow)), arrow, check_exact=True)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".json", ".jsonl.gz", ".npy"])
@pytest.mark.parametrize("through_text", [False, True])
def test_every_type_reads_back_from_every_format(tmp_path, suffix, through_text):
    table = read_table(FRAME)
    table = read_table(written(table, tmp_path / "first.csv")) if through_text else table
    back = read_like(written(table, tmp_path / f"a{suffix}"), table.schema)
    assert back.faults is None
    assert np.array_equal(back.codes, table.codes)
    assert np.array_equal(back.numbers, table.numbers)
    assert back.texts["long keys"].tolist() == table.texts["long keys"].tolist()
    assert np.array_equal(read_like(to_array(table), table.schema).numbers, table.numbers)


def test_a_float32_is_the_number_that_it_prints_as():
    tenths = np.arange(3000).repeat(2)[:, None] / 10
    table = read_table(tenths.astype(np.float32))
    assert (table.schema.columns[0].decimals, table.numbers.tolist()) == (1, tenths.tolist())
    assert read_table(np.float32([[0.1], [0.2]])).schema.columns[0].values == (0.1, 0.2)


@pytest.mark.skipif(not hasattr(pa, "json_"), reason="this pyarrow has no such types")
def test_uuid_and_json_columns(tmp_path):
    keys = pa.array([uuid.UUID(bytes=RNG.bytes(16), version=4).bytes for _ in range(N)], pa.uuid())
    extra = pa.array([json.dumps({"n": value}) for value in WHOLE], pa.json_())
    source = pa.table({"u": keys, "j": extra, "flag": [True, False] * 30})
    parquet.write_table(source, tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    assert parquet.read_table(written(table, tmp_path / "same.parquet")).equals(source)
    drawn = parquet.read_table(written(Table.of(table.schema, table.codes), tmp_path / "new.parquet"))
    assert drawn.schema == source.schema
    assert len(set(drawn["u"].to_pylist()) - set(keys.to_pylist())) == N
    assert all(json.loads(text)["n"] not in WHOLE for text in drawn["j"].to_pylist())


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(stream)
    return stream.getvalue()


ROWS = [
    ("code", "n", "x", "day", "at", "clock", "long", "ok", "text"),
    ("12", 3, 5.058, date(2024, 1, 2), datetime(2024, 1, 2), time(9, 30), timedelta(hours=30), True, "a\nb"),
    (
        "7",
        None,
        1.125,
        date(2024, 3, 4),
        datetime(2024, 1, 2, 3, 4),
        time(0),
        timedelta(hours=25),
        False,
        "1,5",
    ),
]


def test_a_workbook_under_a_title_keeps_its_types(saved, tmp_path):
    table = read_table(saved(workbook(Empty=[], Rows=[["Our rows"], [], *([None, *row] for row in ROWS)])))
    assert (table.lines.tolist(), table.unit) == ([4, 5], "row")
    back = list(openpyxl.load_workbook(written(table, tmp_path / "a.xlsx")).active.values)
    days = [tuple(datetime(*c.timetuple()[:3]) if type(c) is date else c for c in row) for row in ROWS]
    assert back == days


def test_a_sheet_is_chosen_by_name_or_number(saved, as_text):
    path = saved(workbook(One=[["a"], [1], [0]], Two=[["b"], [0], [1]]))
    assert "--sheet chooses another" in read_table(path).notes[0]
    assert {as_text(read_table(path, sheet=sheet)) for sheet in ("Two", "two", 2)} == {"b\n0\n1\n"}
    with pytest.raises(SatisfitError, match=r"no sheet 'Three'\. The sheets are 'One', 'Two'"):
        read_table(path, sheet="Three")
    with pytest.raises(SatisfitError, match="not a workbook"):
        read_table(saved("a\n1\n"), sheet="One")


def test_a_stray_cell_far_from_the_table_is_refused(saved):
    with pytest.raises(TooHardError, match="stray cell"):
        read_table(saved(workbook(One=[["a"], *[[1]] * 3000, {"XFD": 1}])))


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "{=A1}", "@x", "007", "1e5", "mailto:a", "'=q", "<r>x</r>", "#N/A"]
    table = read_table(pd.DataFrame({"=name": texts}))
    page = openpyxl.load_workbook(written(table, tmp_path / "a.xlsx")).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in page["A"]] == [
        (text, "s", None) for text in ["=name", *texts]
    ]
    assert np.array_equal(read_like(tmp_path / "a.xlsx", table.schema).codes, table.codes)
    assert written(table, tmp_path / "b.xlsx").read_bytes() == (tmp_path / "a.xlsx").read_bytes()


RECORDS = [
    {"n": 123456789012345678, "code": "7", "ok": True, "x": 0.5, "more": {"é": [1]}},
    {"n": 1, "code": "=8", "ok": None, "x": None, "more": None},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        "\ufeff" + json.dumps({"total": 2, "data": RECORDS}, indent=2),
        "\r\n\r\n".join(json.dumps({k: v for k, v in record.items() if v is not None}) for record in RECORDS),
    ],
)
def test_json_records_keep_their_types(saved, tmp_path, text):
    table = read_table(saved(text))
    assert json.loads(written(table, tmp_path / "a.json").read_bytes()) == RECORDS
    assert list(map(json.loads, written(table, tmp_path / "a.jsonl").read_bytes().splitlines())) == RECORDS
    assert len(read_like(saved(json.dumps(RECORDS[0])), table.schema)) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": }\n', "line 3: not valid JSON"),
        ('[{"a": 1},\n{"a": 0}', "line 2: not valid JSON"),
        ('[{"a": 1}, 5]', "row 2: not a record"),
        ('[{"a": "\\ud800"}]', "half of a character"),
        ("[" * 5000, "too deeply nested"),
        ("[]", "no rows"),
        (workbook(One=[]), "it is empty"),
        (workbook(One=[["a"], [1]])[:-40], "damaged workbook"),
        (
            workbook(One=[["a", "b"], [1, 1], ["#DIV/0!", 0]]),
            "row 3: column 'a' holds numbers, but '#DIV/0!'",
        ),
    ],
    ids=range(9),
)
def test_bad_files_get_one_clear_message(saved, content, message):
    with pytest.raises(SatisfitError, match=message):
        read_table(saved(content))


def test_scores_as_json_and_as_a_workbook(tmp_path):
    columns = {"accepted": np.array([True, False]), "log_prob": [-0.5, -np.inf], "reason": ["", "=a"]}
    for name in ("a.json", "a.xlsx"):
        write_columns(columns, tmp_path / name)
    assert json.loads((tmp_path / "a.json").read_text())[1] == {
        "accepted": 0,
        "log_prob": None,
        "reason": "=a",
    }
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)[1:] == [
        (1, -0.5, None),
        (0, "-inf", "=a"),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_by_an_option(saved, as_text, encoding):
    path = saved("a,b\n1,é\n0,€\n".encode(encoding))
    assert as_text(read_table(path, encoding=encoding)) == "a,b\n1,é\n0,€\n"
    for wrong, message in [
        (None, "--encoding cp1252"),
        ("ascii", "line .: not ascii"),
        ("zip", "no encoding"),
    ]:
        with pytest.raises(SatisfitError, match=message):
            read_table(path, encoding=wrong)


def test_arff_with_tabs_and_comments(saved, as_text):
    head = "@relation r\n@attribute\ta\t{x,'5%'} % two\n@attribute b date 'yyyy-MM-dd'\n@attribute c real\n"
    table = read_table(saved(head + "@data % rows\nx\t2024-01-02\t1.50 % one\n'5%', ?, +2\n"))
    assert as_text(table) == "a,b,c\nx,2024-01-02,1.5\n5%,,2\n"


def test_the_sheets_that_have_a_schemas_columns_are_all_read(saved):
    schema = read_table([{"a": 1, "b": 0}, {"a": 0, "b": 1}]).schema
    path = saved(
        workbook(Notes=[["Read me"]] * 9, New=[["b", "a"], [1, 1]], Old=[["a", "b"], [0, 0], [1, 0]])
    )
    new, old = open_like(path, schema)
    assert (new.page, len(new), old.page, len(old)) == ("New", 1, "Old", 2)
    assert "'Notes'" in new.notes[0]
    with pytest.raises(SatisfitError, match=r"any of the sheets 'New', 'Old'\. Choose one with --sheet"):
        read_like(path, schema)
    path = saved(workbook(Notes=[["Read me"]] * 9, New=[["b", "a"], [1, 0]]))
    assert read_like(path, schema).codes.tolist() == [[0, 1]]


def test_a_sheet_that_has_lost_a_column_is_not_passed_over(saved):
    schema = read_table([{"a": 1, "b": 0, "c": 0}]).schema
    with pytest.raises(SatisfitError, match="sheet 'New': no column 'c'"):
        open_like(saved(workbook(New=[["a", "b"], [1, 1]], Old=[["a", "b", "c"], [0, 0, 0]])), schema)


def by_xlsxwriter(*results):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        page = book.add_worksheet()
        page.write_row(0, 0, ["n", "twice"])
        for row, result in enumerate(results, 1):
            page.write_number(row, 0, row - 1)
            page.write_formula(row, 1, f"=2*A{row + 1}", None, *([] if result is None else [result]))
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [workbook(One=[["n", "twice"], [0, "=2*A2"], [1, "=2*A3"]]), by_xlsxwriter(None, None)],
    ids="ab",
)
def test_a_formula_without_a_result_is_refused_where_it_is_read(saved, content):
    path, computed = saved(content), read_table(saved(by_xlsxwriter(0, 2), "computed.xlsx"))
    assert to_array(computed).tolist() == [[0, 0], [1, 2]]
    for read in (read_table, lambda path: read_like(path, computed.schema)):
        with pytest.raises(
            SatisfitError, match="row 2: column 'twice' has a formula whose result is not saved"
        ):
            read(path)
    assert len(read_table(path, drop=["twice"])) == 2


def test_a_merged_cell_holds_in_its_whole_range(saved, as_text):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [["Sales by region"], ["region", "from", "to"], ["north", 1, 2], [None, 3], ["south", 4, 5]]:
        book.active.append(row)
    for cells in ("A1:C1", "A3:A4", "B4:C4"):
        book.active.merge_cells(cells)
    book.save(stream)
    assert (
        as_text(read_table(saved(stream.getvalue()))) == "region,from,to\nnorth,1,2\nnorth,3,3\nsouth,4,5\n"
    )


def test_a_password_is_named(saved):
    container = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600) + "EncryptedPackage".encode("utf-16-le")
    with pytest.raises(SatisfitError, match="has a password"):
        read_table(saved(container))
