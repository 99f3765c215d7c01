"""CSV as people save it gives the clean file's table, or a message that names the cause."""

import gzip
import io
import lzma
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satisfit import SatisfitError, TooHardError
from satisfit.base import files
from satisfit.tables import limits, read_like, read_table, read_texts, write_tables
from satisfit.tables.sources.delimited import parsers
from satisfit.tables.sources.delimited.parsers import arrow, stdlib
from satisfit.tables.sources.text import Text, blocks, joined

CLEAN = "size,colour,ok\nS,red,1\nM,red,0\nM,dark blue,1\nS,red,1\n"
BITS = "1,0,1\n0,0,1\n1,1,0\n"


def each_line(text, pattern):
    return "".join(pattern.format(line) for line in text.splitlines())


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "doubled cr": lambda text: text.replace("\n", "\r\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", " | "),
    "spaces around": lambda text: each_line(text.replace(",", " , "), " {} \n"),
    "quoted": lambda text: each_line(text.replace(",", '", "'), '"{}"\n'),
    "sep line": lambda text: "\ufeffsep=;\r\n" + text.replace(",", ";"),
    "blank lines": lambda text: "\n" + each_line(text, "{}\n\n  \n"),
    "blank rows": lambda text: ",,\n" + each_line(text, "{}\n,,\n"),
    "title": lambda text: "Valid rows\n" + text,
    "one-word title": lambda text: "Export\n\n" + text,
    "padded titles": lambda text: "Valid rows,,\nMade on:,Monday,\n,,\n" + text,
    "comments": lambda text: "# made by hand, twice\n# v2\n" + text,
    "empty columns": lambda text: each_line(text, ",{},,\n"),
    "separator after the first row": lambda text: text.replace("\n", ",\n", 1),
    "separator after later rows": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "xz": lambda text: lzma.compress(text.encode()),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
}


@pytest.mark.parametrize("clean", [CLEAN, BITS])
@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_of_saving_changes_nothing(saved, as_text, clean, way):
    table = read_table(saved(SAVED_AS[way](clean)))
    assert as_text(table) == clean.replace(",", table.schema.separator)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("1 0  1\n 0 0 1\n", "1 0 1\n0 0 1\n"),
        ("# a b\n1 0\n0 0\n", "a b\n1 0\n0 0\n"),
        ("a b\nA x\nB x\n", "a b\nA x\nB x\n"),
        ("colour\nlight blue\ndark red\nlight blue\n", 'colour\n"light blue"\n"dark red"\n"light blue"\n'),
        ("a,b\n1,0\na,b\n0,0\n", "a,b\n1,0\n0,0\n"),
        ("\ufeffa,b\n1,0\n\ufeffa,b\n0,0\n", "a,b\n1,0\n0,0\n"),
        ("a;b\n1,0;0,0\n0,0;0,0\n", "a;b\n1,0;0,0\n0,0;0,0\n"),
        ("a,b\np;q,1\nr;s,0\n", 'a,b\n"p;q",1\n"r;s",0\n'),
    ],
)
def test_other_layouts(saved, as_text, text, clean):
    assert as_text(read_table(saved(text))) == clean


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("a,b\nA,x\nA,y\nB,z\n", True),
        ("x,y\nA,x\nA,y\nB,z\n", True),
        ("x,y\n" + "A,x\nA,y\nB,z\n" * 100, True),
        ("first,second\nA,x\n", True),
        ("A,x\nA,y\nB,z\n", False),
        ("A,x\nA,y\nB,z\n" * 100, False),
        ("B,z\nA,x\nA,y\nB,x\n", False),
        ("0,1,2\n1,0,1\n0,0,1\n", True),
        ("1,2,3\n1,0,1\n0,0,1\n", True),
        ("0,1,2\n0.5,0.25,1.5\n", True),
        ("0,1\n1,0\n", False),
        ("1,1,1\n0,0,0\n0,0,0\n", False),
        ("1,-1\n-1,-1\n", False),
        ("2019,2020\n" + "0,1\n1,0\n" * 20, True),
        ("y,n,t\n1,0,1\n", True),
        ("a,b\nyes,no\n", True),
        ("yes,no\nno,yes\n", False),
        ("0.5,0.7\n0.1,0.2\n", False),
        ("a\n1\n0\n", True),
        ("1\n0\n", False),
        ("1,0,1\n", False),
        ("007,x\n008,y\n007,y\n", False),
    ],
)
def test_header_detection(saved, text, header):
    table = read_table(saved(text))
    assert (table.schema.header, table.schema.named, len(table)) == (
        header,
        header,
        text.count("\n") - header,
    )


def test_an_unclear_header_is_asked_about_and_the_option_settles_it(saved):
    path = saved("0,1,2\n" + "0,2,1\n1,0,2\n2,1,0\n" * 10)
    with pytest.raises(SatisfitError, match=r"line 1: .*--header or --no-header"):
        read_table(path)
    assert (len(read_table(path, header=True)), len(read_table(path, header=False))) == (30, 31)


def test_lines_are_those_of_the_file(saved):
    table = read_table(saved('My title\n\na,b\n1,"two\nlines"\n\n,\n0,x\n'))
    assert table.lines.tolist() == [4, 8]


@pytest.mark.parametrize("dash", ["-", Path("-")])
def test_dash_is_stdin(monkeypatch, as_text, dash):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert as_text(read_table(dash)) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (" \n,,\n", "it is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,0\n1\n", "line 3: 1 cell, but line 1 has 2"),
        ("a,b\n1,0\n1,0,1\n0,0\n", "line 3: 3 cells"),
        ("a,b\n1,0,1\n0,0,1\n", "line 2: 3 cells"),
        ("my a,my b\n1,0,1\n0,0,1\n", "line 2: 3 cells"),
        ("1\n1,0,1\n0,0,1\n", "line 2: 3 cells"),
        ("price\n1,5\n2,5\n", "line 2: 2 cells.*quote"),
        ("a,a,b\n1,0,1\n", "2 columns are named 'a'"),
        ('a,b\n1,x\n0,"y\n1,z\n', "line 3: a quote"),
        ("a,b\n1,é\n".encode("latin-1"), "line 2: not UTF-8"),
        ("a,b\n1,0\n".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04...", "workbook"),
        (gzip.compress(BITS.encode(), mtime=0)[:-9], "compressed data is damaged"),
        ("c a comment\np cnf 2 1\n1 -2 0\n", "a formula, not a table"),
        ('{"version": 1}', "JSON"),
    ],
)
def test_bad_files_get_one_clear_message(saved, content, message):
    with pytest.raises(SatisfitError, match=rf"rows\.csv.*{message}"):
        read_table(saved(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SatisfitError, match=r"nothing\.csv: cannot read it"):
        read_table(tmp_path / "nothing.csv")


def test_limits(saved, monkeypatch):
    with pytest.raises(TooHardError, match="20,001 columns"):
        read_table(saved("0," * 20_000 + "1\n"))
    with pytest.raises(TooHardError, match="column 'a' has 200,001 different values"):
        read_table(saved("a,b\n" + "".join(f"v{row},1\n" for row in range(200_001))), categorical=["a"])
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    with pytest.raises(TooHardError, match="the limit at 3 columns is 33"):
        read_table(saved(BITS * 12))
    monkeypatch.setattr(limits, "MAX_COLUMNS", 5)
    with pytest.raises(TooHardError, match="6 bits"):
        read_table(saved("a,b\n" + "p,x\nq,y\nr,z\n" * 6))
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(TooHardError, match="over the limit"):
        read_table(saved(gzip.compress(b"0\n" * 1000)))


def outcome(text, separator, parse):
    try:
        columns, lines = joined("rows", parse(text, separator, (0, ["a", "b"])), 2)
    except SatisfitError as error:
        return str(error)
    return [[cells.texts[at] for at in cells.index] for cells in columns], lines.tolist()


def plain_blocks(text, separator, first):
    return blocks(stdlib.evened(text, stdlib.records(text, separator), first), 2)


CELLS = st.sampled_from(
    ["0", "1", "-1", "0", "", " x ", '"a,b"', ' "q"', '"l\nm"', '"i""j"', '"', "é", "'=1", "x\ry"]
)
LINES = st.one_of(*[st.tuples(CELLS, CELLS)] * 4, st.lists(CELLS, max_size=3))


@settings(deadline=None, derandomize=True, max_examples=400)
@given(st.lists(LINES, max_size=8), st.sampled_from(",\t "), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_the_fast_paths_agree_with_the_csv_module(rows, separator, end, closed):
    text = Text("rows", (end.join(map(separator.join, rows)) + end * closed).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsers, "ARROW_CELLS", 0)
        patch.setattr(arrow, "CHUNK_BYTES", 12)
        patch.setattr(parsers, "GRID_BYTES", 12)
        assert outcome(text, separator, parsers.parse) == outcome(text, separator, plain_blocks)


def test_the_fast_path_keeps_numbers_and_names_a_late_infinity(saved, monkeypatch):
    monkeypatch.setattr(parsers, "ARROW_CELLS", 0)
    monkeypatch.setattr(arrow, "CHUNK_BYTES", 2000)
    numbers = np.random.default_rng(0).random(300).tolist()
    text = "".join(f"{value!r},yes\n" for value in numbers)
    assert read_table(saved(text)).numbers[:, 0].tolist() == numbers
    with pytest.raises(SatisfitError, match="line 301: column 'x1' holds numbers, but 'inf'"):
        read_table(saved(text + "inf,no\n"))


@pytest.mark.parametrize("cell", ["{}.5", "word {}"])
def test_a_large_file_that_is_cut_inside_a_quote_is_refused(saved, monkeypatch, cell):
    monkeypatch.setattr(parsers, "ARROW_CELLS", 0)
    text = "a,b\n" + "".join(f'yes,"{cell.format(row)}"\n' for row in range(99))
    with pytest.raises(SatisfitError, match="line 100: a quote"):
        read_table(saved(text[:-3]))


def test_a_header_of_two_rows_is_not_read_as_values(tmp_path):
    (tmp_path / "rows.csv").write_text("Looks,,State\n" + CLEAN)
    with pytest.raises(SatisfitError, match="line 1: the header seems to take two rows"):
        read_table(tmp_path / "rows.csv")
    assert len(read_table(tmp_path / "rows.csv", header=True)) == 4


@pytest.mark.parametrize(
    "lines",
    [
        ["home city", *["New York", "San Jose", "San Diego"] * 5],
        ["ship mode", *["first class", "second class"] * 5],
        ["body weight", "80 kg", "72 kg", "91 kg"],
        ["made at", "2024-01-02 10:00", "2024-01-03 11:30"],
    ],
)
def test_one_column_is_not_split_at_its_spaces(saved, lines):
    path = saved("\n".join(lines))
    table = read_table(path)
    assert [column.name for column in table.schema.columns] == lines[:1]
    assert read_like(path, table.schema).faults is None


@pytest.mark.parametrize("text", ["hue size\nred s\nred l\nblue s\n", "who age\nAnn 30\nBob 41\nAnn 30\n"])
def test_words_that_combine_are_columns(saved, text):
    assert len(read_table(saved(text)).schema.columns) == 2


@pytest.mark.parametrize(
    "text", ['a;b\n1,5;"x,y"\n2,5;z\n', "a|b\n1|x\n2|z\n", "a\tb\n1\tx\n2\tz\n", 'a b\n1 "x y"\n2 ""\n']
)
def test_a_file_comes_back_with_its_own_separator(saved, as_text, text):
    assert as_text(read_table(saved(text))) == text


def test_the_name_of_the_output_may_ask_for_another_separator(saved, as_text, tmp_path):
    assert as_text(read_table(saved("a\tb\n1\tx\n", "rows.tsv"))) == "a,b\n1,x\n"
    table = read_table(saved("a;b\n1;x\n"))
    write_tables([table], table.schema, tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "a\tb\n1\tx\n"


def test_a_very_long_cell_is_read(saved):
    table = read_table(saved(f"a,b\n1,{'x' * 300_000}\n0,y\n"))
    assert max(map(len, table.schema.columns[1].levels)) == 300_000


def test_later_rows_may_have_another_letter_case(saved):
    schema = read_table(saved("how,unit,gene\npost,mW,aa\npickup,kW,AA\npost,kW,Aa\n")).schema
    found = read_like(saved("how,unit,gene\nPOST,mW,aa\npost,MW,aa\npost,mW,aA\n"), schema)
    assert found.faulty().tolist() == [False, True, True]
    assert found.codes[0, 0] == found.codes[1, 0]


@pytest.mark.parametrize("last", ["", "NA,,soon,\n", "Total,1,,\n"])
@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S+05:30"])
def test_the_fast_path_reads_keys_and_timestamps_as_the_slow_one(saved, monkeypatch, as_text, pattern, last):
    rng, start = np.random.default_rng(0), datetime(2024, 1, 1)
    moments = [(start + timedelta(seconds=seconds)).strftime(pattern) for seconds in rng.random(300) * 1e7]
    text = "id,x,at,kind\n" + "".join(
        f"K-{n % 290},{rng.random():.6f},{at * (n % 70 > 0)},{'ab'[n % 2]}\n" + "\n" * (n == 99)
        for n, at in enumerate(moments)
    )

    def read():
        table = read_table(saved(text))
        later = read_like(saved(text + last + text[13:] * ("soon" in last)), table.schema, partial=False)
        return table.schema, as_text(table), as_text(later), later.lines.tolist(), later.faulty().tolist()

    slow = read()
    monkeypatch.setattr(parsers, "ARROW_CELLS", 0)
    monkeypatch.setattr(arrow, "CHUNK_BYTES", 2000)
    assert read() == slow


def test_a_row_of_totals_is_no_text_to_learn_from(saved):
    path = saved("code,n\n" + "".join(f"A-{row},2\n" for row in range(6)) + "Total,12\n")
    assert len(read_texts(path, drop=["n"])) == 6
