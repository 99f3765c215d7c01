import json
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit import SatisfitError
from satisfit.conditions import to_text
from satisfit.models.alignment import requirements

RULES = """\
total = net + tax      # to the cent
net >= 0
status = shipped requires shipped_on >= ordered
status in (open, shipped, cancelled)
gift excludes status = cancelled
"""
ROWS = """\
order_id,status,gift,net,tax,total,ordered,shipped_on
A1,shipped,no,10.10,2.20,12.30,2024-01-30,2024-02-01
A2,shipped,Yes,-1,0,5,2024-01-30,2024-01-29
A3,open,,0.1,0.2,0.3,2024-01-30,
A4,,maybe,ten,1,1,2024-02-30,
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.rules").write_text(RULES)
    (tmp_path / "rows.csv").write_text(ROWS)
    return tmp_path


def test_each_bad_row_is_listed_with_its_line_its_key_and_all_that_it_breaks(cli, files):
    outcome = cli("validate", "own.rules", "rows.csv")
    assert outcome.code == 1
    assert outcome.out.splitlines()[0] == (
        "line 3 (A2): total = net + tax; net >= 0; status = shipped requires shipped_on >= ordered"
    )
    found = cli("validate", "own.rules", "rows.csv", "--json").json
    assert (found["rows"], [(row["line"], row["key"]) for row in found["bad"]]) == (4, [(3, "A2"), (5, "A4")])
    causes = ["'maybe'", "'ten'", "'2024-02-30'", "status in ("]
    assert all(cause in words for cause, words in zip(causes, found["bad"][1]["broken"], strict=True))


@pytest.mark.parametrize("line", range(5))
def test_a_row_is_judged_alone_as_it_is_among_others(cli, files, line):
    lines = ROWS.splitlines()
    (files / "one.csv").write_text("\n".join([lines[0], *lines[line : line + 1] * bool(line)]))
    assert cli("validate", "own.rules", "one.csv", "--header").code == (2, 0, 1, 0, 1)[line]


def test_a_rule_on_a_column_that_the_table_lacks_is_bad_input(cli, files):
    (files / "own.rules").write_text("\nnett > 0")
    outcome = cli("validate", "own.rules", "rows.csv")
    assert (outcome.code, outcome.out) == (2, "")
    assert "own.rules, line 2: there is no column 'nett'. Did you mean net?" in outcome.err


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(0)
    net, day = (
        rng.integers(100, 9000, 400) / 100,
        pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) % 90, "D"),
    )
    frame = pd.DataFrame(
        {"order_id": [f"A{1000 + k}" for k in range(400)], "<b>kind$": rng.choice(["<i>", "b"], 400)}
    )
    frame = frame.assign(
        net=net, tax=np.where(rng.random(400) < 0.2, np.nan, rng.integers(0, 900, 400) / 100), day=day
    )
    return frame, satisfit.learn(frame, "cascade", seed=0)


def test_an_empty_cell_is_a_blank_that_only_some_columns_may_hold(orders):
    frame, model = orders
    assert model.validate(frame)
    spoilt = frame.head(4).assign(net=[np.nan, -5, 1, 1], tax=[1, -5, np.nan, 1])
    spoilt.iloc[3, 1] = None
    found = {row.key: row.broken for row in model.validate(spoilt).bad}
    assert list(found) == ["A1000", "A1001", "A1003"]
    assert found["A1000"] == ("column 'net' is blank",)
    assert len(found["A1001"]) == 2


def test_the_plot_shows_every_column_and_the_share_of_blanks(orders, tmp_path):
    figure = orders[1].plot(tmp_path / "plot.png")
    titles = [axes.get_title() for axes in figure.axes if axes.get_title()]
    assert [title.split(" (")[0] for title in titles] == ["<b>kind$", "net", "tax", "day"]
    assert "% blank)" in titles[2]
    assert all(axes.has_data() for axes in figure.axes)
    assert any("2024" in tick.get_text() for tick in figure.axes[3].get_xticklabels())
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert orders[1].plot(columns=["net", "day"])._repr_png_().startswith(b"\x89PNG")


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, bool(attributes)))

    def handle_data(self, text):
        self.text += text


def test_the_report_is_a_dict_that_gives_a_page_in_which_names_stay_text(orders, tmp_path):
    frame, model = orders
    assert json.loads(json.dumps(model.report)) == model.report == pickle.loads(pickle.dumps(model.report))
    page = model.report(tmp_path / "page.html", frame)
    assert (tmp_path / "page.html").read_text() == page
    assert "% blank)" in Tags(page).text and "nan" not in page.split("</style>")[1]
    assert "tax is blank" in Tags(model.report(rows=frame.assign(tax=frame.tax.fillna(1)))).text
    for shown in map(Tags, (page, model.report())):
        assert "<b>kind$<i>" in shown.text
        assert not {("b", False), ("i", False)} & set(shown.tags)
    assert model.verdict in Tags(model._repr_html_()).text


def test_a_required_model_or_formula_is_honoured_or_refused(orders, tmp_path):
    model = orders[1]
    wanted = [to_text(each.condition, model.schema) for each in model.statements() if each.standing == "law"]
    assert [to_text(each.condition, model.schema) for each in requirements(model, model.schema)] == wanted
    (tmp_path / "own.opb").write_text("+1 net <= 4 ;\n")
    with pytest.raises(SatisfitError, match=r"takes 'net' to be 0 or 1.*\.rules"):
        satisfit.learn(orders[0], require=tmp_path / "own.opb")


@pytest.mark.parametrize(
    ("rules", "good", "strays"),
    [
        ("b - a <= 20", "2024-03-01,2024-03-15", ["2024-03-01,2024-03-02 10:00"]),
        ("0 <= a <= b", '"$1,200.50",2000', [f"{word},9" for word in ("oops", "1.2.3", "2024-03-01", "x")]),
        ("a != 3.10\na in (3.1, 3.10, 3.9)", "3.1,x", ["3.2,x"]),
    ],
)
def test_stray_cells_change_the_reading_of_no_other_row(rules, good, strays, files):
    (files / "own.rules").write_text(rules)
    (files / "rows.csv").write_text("\n".join(["a,b", *[good] * 6, *strays, good]))
    assert [row.line for row in satisfit.validate("own.rules", "rows.csv").bad] == [
        *range(8, 8 + len(strays))
    ]
