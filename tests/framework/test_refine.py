import csv
import datetime
import shlex
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import psutil
import pytest

import satisfit
from satisfit import SatisfitError, cube

WEIGHTS = np.array([23, 19, 17, 13, 12, 11, 8, 7, 5, 4, 3, 2])
LABELS = ["plain", "a,b", 'say "no"', "=1+1", "two\nlines", "#x;y", ""]
CHECK = """
import csv, sys
with open("asked", "a") as log:
    for row in csv.DictReader(sys.stdin):
        if log.tell() == {after}:
            sys.exit(3)
        log.write(".")
        log.flush()
        print(int(row["valid"] != "=1+1" or row["b"] == "no"), flush=True)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [row for row in product(LABELS, ["yes", "no"], "xyz") if row[:2] != ("=1+1", "yes")]
    with open("rows.csv", "w", newline="") as file:
        csv.writer(file).writerows([("valid", "b", "c"), *rows[::3], *rows[1::7], rows[2]])


def validator(after=-1):
    Path("check.py").write_text(CHECK.format(after=after))
    return shlex.join([sys.executable, "-S", "check.py"])


def saved():
    with open("m.answers.csv", newline="") as file:
        return list(csv.reader(file))[1:]


def fits(rows):
    return (rows @ WEIGHTS <= 55) & (rows[..., 1] + rows[..., 8] < 2) & (rows[..., 6] + rows[..., 11] < 2)


def test_a_knapsack_with_conflicts_is_found_exactly_and_drawn_evenly():
    every, asked = cube(12), []
    rows = np.random.default_rng(0).permutation(every[fits(every)])[:30]
    model = satisfit.refine(rows, lambda row: asked.append(row.tobytes()) or fits(row), budget=2000, seed=0)
    assert (model.predict(every) == fits(every)).all()
    assert np.ptp(model.score_samples(every[fits(every)])) == 0
    assert model.report["refinement"]["stopped"] == "settled"
    assert model.report["refinement"]["answers"] == len(asked) == len(set(asked)) < 2000
    assert (model.report["rows"], model.verdict) == (30, "too-few-rows")


@pytest.mark.parametrize("seed", range(2))
def test_an_option_and_a_branch_that_no_row_shows_are_found_wherever_their_columns_are(seed):
    rng, every = np.random.default_rng(seed), cube(14)
    places = rng.permutation(14)

    def valid(rows):
        local, disk, memory, remote, tls, *colours = rows.T[places[:9]].astype(int)
        return (local + remote == 1) & (disk + memory == local) & (tls == remote) & (sum(colours) == 1)

    rows = rng.permutation(every[valid(every) & (every[:, places[[3, 7]]] == 0).all(axis=1)])
    assert (satisfit.refine(rows[:30], valid, budget=900, seed=0).predict(every) == valid(every)).all()


def test_it_does_not_settle_while_a_constraint_is_untested():
    def valid(rows):
        return (rows[..., :10].sum(axis=-1) == 1) & (rows[..., 10] <= rows[..., 11])

    rows, asked = np.random.default_rng(0).integers(0, 2, (60, 18)), []
    rows[:, :10] = np.eye(10, dtype=int)[np.arange(60) % 7]
    model = satisfit.refine(
        rows[valid(rows)], lambda row: asked.append(row) or valid(row), budget=3000, seed=0
    )
    assert model.report["refinement"]["stopped"] == "settled"
    assert model.count() == 10 * 3 * 2**6
    assert sum(row[10] > row[11] and row[:10].sum() == 1 for row in asked) >= 19


def test_private_and_public_columns_are_honoured(cli):
    names = ["Ada Lovelace", "Alan Turing", "Grace Hopper", "Emmy Noether"]
    rows = [(names[at % 4], f"room {at % 3}", at % 2) for at in range(36)]
    pd.DataFrame(rows, columns=["name", "place", "late"]).to_csv("people.csv", index=False)
    command = ["refine", "people.csv", "-o", "m.json", "--questions", "ask.csv", "--seed", 0]
    outcome = cli(*command, "--private", "place", "--public", "name")
    written = outcome.out + Path("m.json").read_text() + Path("ask.csv").read_text()
    assert "Ada Lovelace" in written and "room 1" not in written


def test_a_validator_that_goes_wrong_is_stopped_with_its_children():
    child = "import time; time.sleep(600)"
    program = f"import subprocess as s, sys; p = s.Popen([sys.executable, '-S', '-c', {child!r}]); "
    program += "open('pid', 'w').write(str(p.pid)); print('wrong', flush=True); p.wait()"
    with pytest.raises(SatisfitError, match="printed 'wrong'"):
        satisfit.refine("rows.csv", [sys.executable, "-S", "-c", program])
    with suppress(psutil.NoSuchProcess):
        left = psutil.Process(int(Path("pid").read_text()))
        while left.status() != psutil.STATUS_ZOMBIE:
            assert time.time() < left.create_time() + 60


def test_bounds_on_numbers_and_dates_a_total_and_a_blank_are_found():
    random = Random(0)

    def made():
        start, net = (
            datetime.date(2024, 1, 1) + datetime.timedelta(random.randrange(300)),
            random.randrange(900),
        )
        return {
            "plan": random.choice(["free", "team"]),
            "start": pd.Timestamp(start),
            "end": pd.Timestamp(start + datetime.timedelta(random.randint(-9, 45))),
            "net": net,
            "fee": (fee := random.randrange(99)),
            "total": net + fee + (random.random() < 0.1),
            "tip": random.choice([np.nan, random.randrange(2000) / 100]),
        }

    def valid(row):
        dated = 0 <= (row["end"] - row["start"]).days <= 30 and row["total"] == row["net"] + row["fee"]
        return dated and (row["plan"] == "team" or (row["net"] <= 437 and pd.isna(row["tip"])))

    rows = pd.DataFrame([made() for _ in range(3000)])
    truth = np.array([valid(row) for row in rows.to_dict("records")])
    model = satisfit.refine(rows[truth][:40], valid, budget=900, batch=75, seed=0)
    assert [row.line - 1 for row in model.validate(rows).bad] == np.flatnonzero(~truth).tolist()
    assert all(map(valid, model.sample(300, seed=0).to_dict("records")))


def test_frequencies_are_those_of_the_given_rows_and_a_junk_row_is_set_aside():
    rows = (np.random.default_rng(0).random((900, 7)) < [0.9, *[0.5] * 6]).astype(int)
    rows = np.vstack([[1] * 7, rows[rows[:, 1] + rows[:, 2] < 2]])
    model = satisfit.refine(rows, lambda row: row[1] + row[2] < 2, seed=0)
    assert model.sample(4000, seed=0)[:, 0].mean() == pytest.approx(rows[:, 0].mean(), abs=0.03)
    assert (model.count(), model.report["set_aside"]) == (96, [1])


def test_a_run_that_breaks_off_loses_no_answer_and_resumes(cli):
    command = ["refine", "rows.csv", "-o", "m.json", "--seed", 0, "--validator", validator(11)]
    outcome = cli(*command)
    assert outcome.code == 2 and "exited with status 3" in outcome.err and len(saved()) == 11
    validator()
    outcome = cli(*command)
    assert "resuming" in outcome.err and "no row in the rule or next to it was left" in outcome.out
    assert len({tuple(row[:3]) for row in saved()}) == len(saved()) == len(Path("asked").read_text())
    assert satisfit.load("m.json").count() == 39


def test_an_interrupted_function_loses_no_answer_and_earlier_ones_count_towards_the_budget():
    answers = iter([True] * 8)

    def interrupted(row):
        if next(answers, False):
            return True
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        satisfit.refine("rows.csv", interrupted, answers="m.answers.csv", seed=0)
    assert len(saved()) == 8
    model = satisfit.refine("rows.csv", lambda row: True, answers="m.answers.csv", budget=10, seed=0)
    assert len(saved()) == 10 and "stopped at the budget" in model.summary()


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("import time; time.sleep(600)", "ran out of its 0.1 s after 0 of 5 rows"),
        ("print('ok')", "printed 'ok'"),
        ("print('1\\n' * 6)", "more answers than the 5 rows"),
        ("print('1\\n' * 4)", "ended after 4 of 5 rows"),
        ("print('0\\n' * 5)", "refused all 5 rows"),
    ],
)
def test_answers_that_cannot_be_right_are_not_kept(program, cause):
    with pytest.raises(SatisfitError, match=cause):
        command, timeout = [sys.executable, "-S", "-c", program], 0.1 if "sleep" in program else 600
        satisfit.refine("rows.csv", command, answers="m.answers.csv", timeout=timeout)
    assert not Path("m.answers.csv").exists() or not saved()


def test_no_question_breaks_what_is_required(cli):
    Path("own.rules").write_text("c=x requires b")
    assert (
        cli(
            "refine",
            "rows.csv",
            "-o",
            "m.json",
            "--validator",
            validator(),
            "--seed",
            0,
            "--require",
            "own.rules",
        ).code
        == 0
    )
    assert ["no", "x"] not in [row[1:3] for row in saved()]
    assert satisfit.load("m.json").count() == 39 - 7


def test_there_is_no_shell(cli):
    outcome = cli("refine", "rows.csv", "-o", "m.json", "--validator", "no-such-program > made; echo 1")
    assert outcome.code == 2 and "there is no shell" in outcome.err and not Path("made").exists()


def test_questions_can_be_answered_by_hand_a_few_at_a_time(cli):
    command = ["refine", "rows.csv", "-o", "m.json", "--questions", "ask.csv", "--seed", 0, "--json"]
    while cli(*command).json["refinement"]["stopped"] == "waiting":
        asked = pd.read_csv("ask.csv", dtype=str, keep_default_na=False)
        asked["valid_"] = np.where((asked["valid"] != "'=1+1") | (asked["b"] == "no"), "1", "0")
        asked.loc[15:, "valid_"] = ""
        asked.to_csv("ask.csv", index=False, sep=";")
    assert satisfit.load("m.json").count() == 39


def test_a_file_that_holds_no_questions_is_not_replaced(cli):
    Path("notes.csv").write_text("name,phone\nAda,12\n")
    assert cli("refine", "rows.csv", "-o", "m.json", "--questions", "notes.csv").code == 2
    assert Path("notes.csv").read_text() == "name,phone\nAda,12\n"
