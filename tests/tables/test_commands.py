"""What the commands that read and write tables do to files, pipes and signals."""

import json
import signal
import subprocess
import sys

import openpyxl
import pytest

import satisfit
from satisfit.cli import main

SIZES = ["" if n % 3 == 0 else f"{n * 37 % 101},5" for n in range(120)]
ROWS = "id;day;größe;colour\n" + "".join(
    f"A{n:03};{n % 28 + 1:02}.01.2024;{size};{['red', 'blue', 'green'][n % 3]}\n"
    for n, size in enumerate(SIZES)
)


def run(*arguments):
    with pytest.raises(SystemExit) as exit:
        main(list(map(str, arguments)))
    return exit.value.code


@pytest.fixture
def formula(saved):
    return saved("p cnf 2 1\n1 2 0\n", "rule.cnf")


def test_an_everyday_table_is_learned_sampled_and_completed(saved, tmp_path, capfd):
    data, model = saved(ROWS.encode("cp1252")), tmp_path / "m.json"
    assert run("learn", data, "--encoding", "cp1252", "-o", model, "--seed", 0) == 0
    assert "A007" not in model.read_text()
    assert run("sample", model, "-n", 50, "-o", tmp_path / "rows.json", "--seed", 0) == 0
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert [row["id"] for row in rows] == [f"A{n}" for n in range(120, 170)]
    assert all(row["day"].endswith(".2024") for row in rows)
    assert 5 < sum(row["größe"] is None for row in rows) < 30
    capfd.readouterr()
    partial = saved("id,day,größe,colour\nmine,02.01.2024,,red\n,03.01.2024,?,blue\n", "partial.csv")
    assert run("sample", model, "--complete", partial, "--seed", 0) == 0
    _, first, second = capfd.readouterr().out.splitlines()
    assert (first, second[:16]) == ("mine;02.01.2024;;red", "A120;03.01.2024;")
    assert "?" not in second


def test_the_suffix_chooses_the_format_or_is_refused(formula, tmp_path, capfd):
    assert run("sample", formula, "-o", tmp_path / "a.xlsx") == 0
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active.max_row == 11
    assert run("sample", formula, "-o", tmp_path / "a.xls") == 2
    assert "cannot be written as .xls" in capfd.readouterr().err
    assert not (tmp_path / "a.xls").exists()


def test_an_input_on_stdin_is_not_overwritten(formula, saved, monkeypatch):
    path = saved("1,0\n")
    with path.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert run("score", formula, "-", "-o", path) == 2
    assert path.read_text() == "1,0\n"


@pytest.mark.parametrize("verdict", ["rejected", "consistent"])
def test_sampling_a_rejected_model_says_so(formula, tmp_path, capfd, verdict):
    rule = satisfit.load(formula)
    satisfit.Model.from_concept(rule.concept, rule.schema, {"verdict": verdict}).save(tmp_path / "m.json")
    assert run("sample", tmp_path / "m.json") == 0
    assert ("was rejected" in capfd.readouterr().err) == (verdict == "rejected")


def test_a_reader_that_stops_early_is_no_failure(formula):
    command = [sys.executable, "-m", "satisfit", "sample", formula, "-n", "1000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"x1,x2\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_sigterm_leaves_the_old_file_and_no_draft(saved):
    path = saved("old")
    script = (
        "import signal, sys; from satisfit.base.files import atomic_output\n"
        "with atomic_output(sys.argv[1]) as stream: stream.write(b'new'); signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGTERM
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
