"""Changing some cells of a table leaves all the others as they were."""

import json
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from satisfit import SatisfitError
from satisfit.tables import open_like, read_table, write_edited

FRAME = pd.DataFrame(
    {
        "extra": ["x", "y", None],
        "n": [1, 2, 3],
        "day": [date(2024, 1, n) for n in (1, 2, 3)],
        "w": list("abc"),
    }
)
SCHEMA = read_table(FRAME, drop=["extra"]).schema
EDITS = {(1, "n"): "7", (2, "day"): "2025-02-03", (0, "w"): "=a;b"}
EDITED = FRAME.assign(n=[1, 7, 3], day=[*FRAME.day[:2], date(2025, 2, 3)], w=["=a;b", "b", "c"])


def edited(data, output=None, schema=SCHEMA, edits=EDITS, **options):
    (sheet,) = open_like(data, schema, partial=False, blank_rows=False, **options)
    return write_edited(sheet, edits, output)


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_delimited_text_keeps_every_other_byte(saved, tmp_path, encoding):
    text = "Our é rows\r\n\r\nextra;n;day;w\r\n"
    text += '"x\n;""";1.0;2024-01-01;{}\r\n;;;\r\n y ; {};2024-01-02;"b"\r\n;3;{};c'
    path = saved(text.format("a", "#DIV/0!", '"2024-01-03"').encode(encoding or "utf-8"))
    edited(path, tmp_path / "out.csv", encoding=encoding)
    assert (tmp_path / "out.csv").read_bytes().decode(encoding or "utf-8") == text.format(
        '"\'=a;b"', 7, "2025-02-03"
    )


def test_a_new_cell_that_the_encoding_lacks_is_named(saved, tmp_path):
    path = saved("n,day,w\n1,2024-01-01,é\n".encode("cp1252"))
    with pytest.raises(SatisfitError, match="cp1252 has no 'ł'"):
        edited(path, tmp_path / "out.csv", edits={(0, "w"): "ł"}, encoding="cp1252")


def test_rows_in_memory_come_back_as_the_same_kind():
    before = FRAME.set_axis([5, 9, 2])
    pd.testing.assert_frame_equal(edited(before), EDITED.set_axis([5, 9, 2]))
    assert before.n.tolist() == [1, 2, 3]
    assert edited(pl.from_pandas(FRAME)).equals(pl.from_pandas(EDITED))
    records = FRAME.drop(columns="extra").to_dict("records")
    assert edited(records) == EDITED.drop(columns="extra").to_dict("records")
    bits = np.eye(2, dtype=np.uint8)
    assert edited(bits, None, read_table(bits).schema, {(0, "x2"): "1"}).tolist() == [[1, 1], [0, 1]]


def test_typed_files_keep_their_types(saved, tmp_path):
    edited(saved(FRAME.to_parquet()), tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), EDITED)
    FRAME.to_excel(tmp_path / "in.xlsx", index=False)
    edited(tmp_path / "in.xlsx", tmp_path / "out.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[2:] == [
        ("y", 7, datetime(2024, 1, 2), "b"),
        (None, 3, datetime(2025, 2, 3), "c"),
    ]
    edited(tmp_path / "in.xlsx", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())[1] == {
        "extra": "y",
        "n": 7,
        "day": "2024-01-02",
        "w": "b",
    }
    edited(tmp_path / "out.json", tmp_path / "out.csv", edits={})
    assert (tmp_path / "out.csv").read_text().splitlines()[2:] == ["y,7,2024-01-02,b", ",3,2025-02-03,c"]
