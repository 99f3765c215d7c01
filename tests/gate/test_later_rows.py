import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satisfit
from satisfit.models.checking.typos import Spellings, keystroke


def test_next_months_rows_pass_and_its_dates_are_not_even_unusual(shop, july):
    found = shop.validate(july)
    assert found and not found.bad and not found.shifts
    assert not {"day", "month", "ticket"} & {name for row in found.unusual for name in row.columns}


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("total", 77.77),
        ("humidity", 48.0),
        ("humidity", -0.5),
        ("net", None),
        ("month", 3),
        ("region", "east"),
        ("shipping", "drone"),
        ("product", "corbar widgte"),
        ("ticket", "T-01501"),
        ("ticket", "T-01"),
        ("ticket", None),
    ],
)
def test_a_slip_fails_its_row_alone_and_names_its_column(shop, july, column, cell):
    row = july.index[july.depot == "Brighton"][5]
    july.loc[row, column] = cell
    (bad,) = shop.validate(july).bad
    assert bad.line == row + 1 and column in bad.columns and column in " ".join(bad.broken)


@pytest.mark.parametrize(("column", "cell"), [("product", "quartz sprocket"), ("humidity", 0.87)])
def test_a_new_product_or_a_high_reading_fails_only_when_strict(shop, july, column, cell):
    july.loc[7, column] = cell
    found = shop.validate(july)
    assert found and column in next(row for row in found.unusual if row.line == 8).columns
    assert not shop.validate(july, strict=True)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (lambda cells: cells * 100, "unit", "times what it was"),
        (lambda cells: cells + 0.12, "shifted", "median"),
        (lambda cells: cells * np.nan, "blank", "100% of the rows"),
    ],
)
def test_a_change_in_a_whole_column_is_named(shop, july, change, kind, words):
    (shift,) = shop.validate(july.assign(humidity=change(july.humidity))).shifts
    assert (shift.column, shift.kind) == ("humidity", kind) and words in shift.words


def test_a_slight_drift_or_a_short_batch_is_no_shift(shop, july):
    assert not shop.validate(july.assign(humidity=july.humidity + 0.055)).shifts
    assert not shop.validate(july[july.humidity > 0.55].head(10)).shifts


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.rules").write_text("a <= b\ntendency: a < 90\nwindow: b < 50\n`<c>` != 7")
    lines = [f"{k},{k + 1 - 5 * (k in (3, 4))},0" for k in range(100)]
    (tmp_path / "rows.csv").write_text("\n".join(["a,b,<c>", *lines]))
    return tmp_path


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ([], 1),
        (["--tolerate", "2%"], 0),
        (["--tolerate", "0.019"], 1),
        (["--tolerate", "0.11", "--strict"], 1),
        (["--tolerate", "0.12", "--strict"], 0),
    ],
)
def test_the_exit_status_and_junit_agree_on_what_is_tolerated(cli, files, options, code):
    outcome = cli("validate", "own.rules", "rows.csv", "--json", "--junit", "out.xml", *options)
    assert (outcome.code, outcome.json["passed"]) == (code, not code)
    assert [row["line"] for row in outcome.json["bad"]] == [5, 6]
    assert [row["line"] for row in outcome.json["unusual"]] == list(range(92, 102))
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [case.get("name") for case in suite] == ["a < 90", "a <= b", "`<c>` != 7"]
    assert (int(suite.get("failures")) > 0) == (code == 1)


@pytest.mark.parametrize("rate", ["5", "-1", "many", "nan"])
def test_a_rate_that_is_none_is_refused(cli, files, rate):
    outcome = cli("validate", "own.rules", "rows.csv", "--tolerate", rate)
    assert outcome.code == 2 and "0.01 or 1%" in outcome.err


def test_the_summary_groups_by_rule_with_counts_and_examples(cli, files):
    summary = " ".join(cli("validate", "own.rules", "rows.csv").out.split())
    assert "Bad rows: 2 of 100. 2 a <= b line 5: a '3', b '-1'" in summary
    assert "Unusual rows: 10. They pass" in summary
    assert json.dumps(satisfit.validate("own.rules", "rows.csv").to_json())


@given(st.text("ab1", max_size=4), st.text("ab1", max_size=4))
def test_a_keystroke_is_one_edit_by_enumeration(one, other):
    cuts = [(one[:at], one[at:]) for at in range(len(one) + 1)]
    edits = {head + new + tail[out:] for head, tail in cuts for out in (0, 1) for new in ("", *"ab1")}
    edits |= {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    assert bool(keystroke(one, other)) == (other in edits - {one})
    if one and other:
        assert Spellings([one]).near(other) == [one] * (other in edits)


@pytest.mark.parametrize(
    ("known", "new", "typo"),
    [
        (["Houston", "Boston"], "Huoston", True),
        (["Houston", "Boston"], "HOUSTON", True),
        (["Houston", "Boston"], "Austin", False),
        (["Group 1", "Group 2"], "Group 12", False),
        (["Group 1", "Group 2"], "Grop 2", True),
        (["BOS", "JFK"], "BOI", False),
        (["BOS", "JFK"], "BOSS", True),
        ([f"rack-{letter}" for letter in "abcdef"], "rack-g", False),
    ],
)
def test_a_typo_is_a_keystroke_that_the_labels_do_not_differ_by(known, new, typo):
    assert bool(Spellings(known, 0.01).meant(new)) == typo
