import io
import sys
from functools import partial
from html.parser import HTMLParser

import pytest

import toys


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """The command line with the toy classes, in a folder that holds rows.csv, target.json and model.json."""
    monkeypatch.chdir(tmp_path)
    run = partial(cli, registry=toys.registry())
    run(
        "generate",
        "subcube",
        "--columns",
        8,
        "-n",
        800,
        "-o",
        "rows.csv",
        "--target",
        "target.json",
        "--seed",
        1,
    )
    assert run("learn", "rows.csv", "-o", "model.json", "--seed", 1).code == 0
    return run


def test_learn_says_first_how_far_the_rule_holds_and_gives_the_fixed_keys(run):
    out = run("learn", "rows.csv", "--seed", 1).out
    assert out.startswith("Rules:     expect 96.9% to 100%") and "\nVerdict:   consistent" in out
    report = run("learn", "rows.csv", "--json", "--seed", 5).json
    keys = ("class", "verdict", "coverage", "log2_count", "seed")
    assert [report[key] for key in keys] == ["subcube", "consistent", 1, 5, 5]


def test_the_other_commands_agree_with_the_target(run):
    assert (
        run("count", "model.json", "--json").json.items()
        >= {"count": "32", "log2_count": 5, "exact": True}.items()
    )
    assert run("distance", "model.json", "target.json", "--json").json["tv"] == 0
    assert "densifier shared" in run("show", "model.json").out
    run("sample", "model.json", "-n", 300, "-o", "new.csv")
    header, *lines = run("score", "target.json", "new.csv").out.splitlines()
    assert header == "accepted,log_prob,reason"
    assert {line[:8] for line in lines} == {"1,-3.465"}
    assert len(lines) == 300


def test_check_exits_with_one_when_it_rejects(run):
    run("generate", "subcube", "--columns", 8, "-n", 500, "-o", "other.csv", "--set", "width=0", "--seed", 2)
    assert run("check", "model.json", "rows.csv", "--seed", 0).code == 0
    outcome = run("check", "model.json", "other.csv", "--json", "--seed", 0)
    assert (outcome.code, outcome.json["verdict"], outcome.json["log2_count"]) == (1, "rejected", 5)


def test_a_dash_is_stdin(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "rows.csv").read_bytes())))
    assert run("learn", "-", "--json").json["log2_count"] == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("learn empty.csv", "empty.csv"),
        ("learn ragged.csv", "line 3"),
        ("learn one.csv", "one.csv: there is only one row"),
        ("learn absent.csv", "absent.csv"),
        ("learn rows.csv --densifier nope", "Choose from: shared"),
        ("learn rows.csv --set keep", "NAME=VALUE"),
        ("sample rows.csv", "not a model file"),
        ("sample model.json -n 33 --unique", "only 32 remain"),
        ("sample model.json --given x1=0 --given x1=1", "both"),
        ("sample model.json --given nope=1", "nope"),
        ("score model.json one.csv", "column"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(run, tmp_path, arguments, cause):
    texts = {"empty.csv": "", "ragged.csv": "a,b\n0,1\n1\n1,1\n", "one.csv": "a,b\n0,1\n", "kept": "precious"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    before = sorted(tmp_path.iterdir())
    outcome = run(*arguments.split(), "-o", "kept")
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.startswith("error: ")
    assert outcome.err.count("\n") == 1
    assert cause in outcome.err
    assert (tmp_path / "kept").read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "arguments", ["learn rows.csv", "sample model.json --exclude rows.csv", "score model.json rows.csv"]
)
def test_an_output_never_replaces_an_input(run, tmp_path, arguments):
    before = (tmp_path / "rows.csv").read_text()
    assert run(*arguments.split(), "-o", "./rows.csv").code == 2
    assert (tmp_path / "rows.csv").read_text() == before


def test_the_report_and_the_plot_keep_text_as_text(run, tmp_path):
    name = "<script>$\\oops{$</script>"
    (tmp_path / "odd.csv").write_text(
        f"{name},b,c\n" + "1,<img src=x>,0\n1,&amp;,1\n1,<img src=x>,1\n1,&amp;,0\n" * 40
    )
    assert run("learn", "odd.csv", "-o", "odd.json", "--report", "odd.html").code == 0
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed((tmp_path / "odd.html").read_text())
    assert name in texts
    assert "svg" in tags
    assert not tags & {"script", "img", "link"}
    assert run("show", "odd.json", "--plot", "odd.png").code == 0
    assert (tmp_path / "odd.png").read_bytes().startswith(b"\x89PNG")


def test_a_list_with_no_rows_yet_excludes_nothing(run, tmp_path):
    (tmp_path / "none.csv").write_text((tmp_path / "rows.csv").read_text().splitlines()[0] + "\n")
    assert run("learn", "rows.csv", "--invalid", "none.csv", "--json").json["count"] == "32"
    assert (
        len(run("sample", "model.json", "-n", 32, "--unique", "--exclude", "none.csv").out.splitlines()) == 33
    )
    assert run("score", "model.json", "none.csv").out == "accepted,log_prob,reason\n"
    assert "no rows" in run("check", "model.json", "none.csv").err
