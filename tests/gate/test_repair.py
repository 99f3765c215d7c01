import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        (lambda row: {"total": round(row.total + 13.57, 2)}, "recomputed"),
        (lambda row: {"total": "#DIV/0!"}, "recomputed"),
        (lambda row: {"net": None}, "worked out"),
        (lambda row: {"net": round(row.net * 100)}, "decimal point"),
        (lambda row: {"tax": -row.tax}, "sign"),
        (lambda row: {"humidity": round(row.humidity * 100, 1)}, "decimal point"),
        (lambda row: {"region": "east"}, "looked up"),
        (lambda row: {"shipping": row.shipping[1:]}, "typo"),
        (lambda row: {"net": row.total, "total": row.net}, "swapped"),
        (lambda row: {"depot": row.region, "region": row.depot}, "swapped"),
        (lambda row: {"total": 50.01, "shipping": row.shipping + "s"}, "typo"),
    ],
)
def test_a_slip_is_restored_and_nothing_else_changes(shop, july, slip, reason):
    row, spoilt = july.index[july.depot == "Brighton"][3], july.astype(object)
    cells = slip(july.loc[row])
    spoilt.loc[row, list(cells)] = list(cells.values())
    done = shop.repair(spoilt)
    assert done and {(change.line, change.column) for change in done.changes} == {(row + 1, c) for c in cells}
    assert reason in done.changes[0].reason
    pd.testing.assert_frame_equal(done.rows.astype(july.dtypes), july)


@pytest.mark.parametrize(
    ("column", "cell", "why"),
    [
        ("shipping", None, "about as likely"),
        ("shipping", "drone", "about as likely"),
        ("humidity", None, "no small change"),
        ("humidity", 9999.0, "no small change"),
        ("ticket", "T-01501", "unique"),
    ],
)
def test_a_row_is_left_alone_where_the_mending_would_be_a_guess(shop, july, column, cell, why):
    july.loc[9, column] = cell
    done = shop.repair(july)
    ((row, reason),) = done.left
    assert not done and not done.changes and row.line == 10 and why in reason
    pd.testing.assert_frame_equal(done.rows, july)


TEXT = """\
Sales, March
id;net;tax;total;note

A1;010,50;1,0;11,50;" keep; me "
A2;2,00;1,00;#DIV/0!;x
A3;;;7,00;'=y
"""


def test_the_command_respells_nothing_and_lists_its_changes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.rules").write_text("total = net + tax\nnet is not blank")
    (tmp_path / "rows.csv").write_text(text := TEXT.replace("010", "10"))
    outcome = cli("repair", "own.rules", "rows.csv")
    assert (outcome.code, outcome.out) == (1, text.replace("#DIV/0!", "3,00"))
    assert (
        "line 5 (A2): total '#DIV/0!' -> '3,00'" in outcome.err and "line 6 (A3): left alone" in outcome.err
    )
    cli("repair", "own.rules", "rows.csv", "-o", "out.csv", "--changes", "changes.csv")
    assert pd.read_csv("changes.csv")[["line", "column"]].fillna("").values.tolist() == [
        [5, "total"],
        [6, ""],
    ]
    assert cli("repair", "own.rules", "rows.csv", "-o", "rows.csv").code == 2


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(-3, 30)] * 3), min_size=1, max_size=8))
def test_a_row_is_either_untouched_or_was_bad_and_is_now_good(tmp_path_factory, rows):
    (rules := tmp_path_factory.mktemp("rules") / "own.rules").write_text("c = a + b\n0 <= a <= b")
    done = satisfit.repair(rules, pd.DataFrame(rows, columns=list("abc")))

    def good(a, b, c):
        return c == a + b and 0 <= a <= b

    after = list(map(tuple, done.rows.values.tolist()))
    assert all(old == new or (good(*new) and not good(*old)) for old, new in zip(rows, after, strict=True))
    assert [row.line for row, _ in done.left] == [at for at, row in enumerate(after, 1) if not good(*row)]


@pytest.mark.parametrize(
    ("days", "mended"), [([5, 5, 9], [5, 5, 5]), ([5, 9], [5, 9]), ([9, 5, 5], [5, 5, 5])]
)
def test_a_line_takes_its_orders_day_only_from_a_majority(tmp_path, days, mended):
    (tmp_path / "own.rules").write_text("order determines day\nday >= 0")
    rows = pd.DataFrame({"order": ["A"] * len(days) + ["B"], "day": [*days, 7]})
    assert satisfit.repair(tmp_path / "own.rules", rows).rows.day.tolist() == [*mended, 7]
