"""Small tables that trip other tools, with the installed plugins and default options."""

import csv
import io
import itertools
import math

import pytest


@pytest.fixture
def learned(cli, tmp_path, monkeypatch):
    """Learn model.json from a header and rows."""
    monkeypatch.chdir(tmp_path)

    def learn(header, rows, *options):
        (tmp_path / "rows.csv").write_text("\n".join([header, *rows]) + "\n")
        outcome = cli("learn", "rows.csv", "-o", "model.json", "--json", "--seed", 0, *options)
        assert outcome.code == 0, outcome.err
        return outcome.json

    return learn


def drawn(cli, *options):
    header, *rows = cli("sample", "model.json", "-n", 2000, "--seed", 0, *options).out.splitlines()
    return header, set(rows)


def scored(cli, tmp_path, text):
    (tmp_path / "probe.csv").write_text(text)
    return list(csv.DictReader(io.StringIO(cli("score", "model.json", "probe.csv").out)))


def test_a_pair_never_seen_together_is_never_sampled(learned, cli):
    learned("first,second", ["A,x", "A,y", "B,z"] * 100)
    assert drawn(cli) == ("first,second", {"A,x", "A,y", "B,z"})


def test_samples_obey_a_chain_of_implications(learned, cli):
    rows = [",".join(row) for row in itertools.product("01", repeat=5) if row[0] <= row[1] <= row[2]]
    learned("a,b,c,d,e", rows * 30)
    assert drawn(cli)[1] == set(rows)


@pytest.mark.parametrize("copies", [1, 50])
def test_complementary_columns_come_back_in_both_patterns(learned, cli, copies):
    learned("on,off", ["True,False", "False,True"] * copies)
    assert drawn(cli)[1] == {"True,False", "False,True"}


@pytest.mark.parametrize("copies", [1, 5, 100])
def test_scores_of_a_model_of_00_and_11(learned, cli, tmp_path, copies):
    learned("a,b", ["0,0", "1,1"] * copies)
    broken, partial = scored(cli, tmp_path, "a,b\n1,0\n,1\n")
    assert (broken["accepted"], broken["log_prob"]) == ("0", "-inf")
    assert broken["reason"]
    assert (partial["accepted"], float(partial["log_prob"])) == ("1", pytest.approx(math.log(0.5)))


def test_values_stay_as_typed_and_an_unseen_one_is_named(learned, cli, tmp_path):
    rows = ["007,yes", "NA,no", "None,yes"]
    learned("code,flag", rows * 50)
    assert drawn(cli)[1] == set(rows)
    (row,) = scored(cli, tmp_path, "flag,code\nyes,7\n")
    assert (row["accepted"], row["log_prob"]) == ("0", "-inf")
    assert "'7'" in row["reason"]
    assert "'code'" in row["reason"]


def test_a_weight_of_three_acts_as_three_copies(learned):
    rows = [",".join(row) for row in itertools.product("01", repeat=4) if row[0] <= row[1]]
    weighted = learned("a,b,c,d,w", [f"{row},3" for row in rows], "--weight", "w")
    assert weighted == learned("a,b,c,d", rows * 3)


def test_a_rare_condition_gives_every_row_and_an_impossible_one_is_an_error(cli, tmp_path):
    formula = tmp_path / "wide.cnf"
    formula.write_text("p cnf 60 1\n-1 -2 0\n")
    given = [word for k in range(2, 32) for word in ("--given", f"x{k}=1")]
    _, *rows = cli("sample", formula, "-n", 100, *given).out.splitlines()
    assert [row[:61] for row in rows] == ["0" + ",1" * 30] * 100
    outcome = cli("sample", formula, *given, "--given", "x1=1")
    assert (outcome.code, outcome.out) == (2, "")
    assert "no valid row has" in outcome.err and "it breaks x1 excludes x2" in outcome.err


def test_a_measurement_is_refused_by_a_rule_class_and_modelled_by_auto(learned, cli):
    rows = [f"{k % 2},{(k * 7919 % 1000) / 7:.3f}" for k in range(400)]
    assert learned("flag,seconds", rows)["class"] in ("histogram", "cascade")
    outcome = cli("learn", "rows.csv", "--class", "cnf")
    assert outcome.code == 2
    assert "--drop seconds" in outcome.err


def test_sample_validate_and_learn_again_converges(learned, cli, tmp_path):
    """The last rule bites too rarely to be learned from these rows alone."""

    def valid(row):
        return row[0] <= row[2] and row[4:13:2] != "11111"

    header = ",".join("abcdefghij")
    every = [",".join(row) for row in itertools.product("01", repeat=10)]
    rows, wrong = [row for row in every if valid(row)][::5], set()
    learned(header, rows)
    for _ in range(3):
        if not (found := {row for row in drawn(cli)[1] if not valid(row)}):
            break
        wrong |= found
        (tmp_path / "wrong.csv").write_text("\n".join([header, *sorted(wrong)]))
        learned(header, rows, "--invalid", "wrong.csv")
    assert all(map(valid, drawn(cli)[1]))


def test_a_required_formula_is_matched_by_name(learned, cli, tmp_path):
    (tmp_path / "known.cnf").write_text("c 1 size=large\nc 2 fast\np cnf 2 1\n-1 2 0\n")
    rows = ["yes,small", "no,small", "yes,large", "no,medium"]
    learned("fast,size", rows, "--require", "known.cnf")
    assert set(rows) <= drawn(cli)[1]
    assert "no,large" not in drawn(cli)[1]


def test_show_gives_a_formulas_weights_and_no_variables_is_a_clear_error(cli, tmp_path):
    formula = tmp_path / "rule.dnf"
    formula.write_text("p dnf 2 1\nw 2 1/4\n1 0\n")
    assert "x2 1/4" in cli("show", formula).out
    formula.write_text("p dnf 0 1\n0\n")
    assert "no variables" in cli("sample", formula).err
