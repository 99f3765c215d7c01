"""Exported challenges, read back by an outside SAT solver and by a reader of OPB written here."""

import io
import json
import os
import random
import re
import stat

import numpy as np
import pytest
from cryptography.hazmat.primitives import serialization
from pysat.formula import CNF
from pysat.solvers import Glucose4

import satisfit
from satisfit_plugins.hardness import Challenge, Key, export_challenge, make_key


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("challenge")
    export_challenge(folder, Key(11, 17), samples=5, cloud=1, seed=0)
    return folder


def solve(path):
    with Glucose4(bootstrap_with=CNF(from_file=str(path)).clauses) as solver:
        assert solver.solve()
        return solver.get_model()


def samples_of(path):
    return [list(map(int, line.split()[:-1])) for line in path.read_text().splitlines()]


def opb_holds(path, literals):
    true = {f"x{each}" for each in literals if each > 0}
    header, *lines = path.read_text().splitlines()
    constraints = [line for line in lines if not line.startswith("*")]
    assert header.startswith(f"* #variable= {len(literals)} #constraint= {len(constraints)}")
    holds = True
    for line in constraints:
        left, relation, bound = re.fullmatch(
            r"((?:[-+]\d+(?: x[1-9]\d*){1,2} )+)(>?=) (-?\d+) ;", line
        ).groups()
        terms = re.findall(r"([-+]\d+)((?: x\d+)+)", left)
        total = sum(int(weight) for weight, factors in terms if true.issuperset(factors.split()))
        holds &= total == int(bound) if relation == "=" else total >= int(bound)
    return holds


@pytest.mark.parametrize("name", ["verifier.cnf", "target.cnf"])
def test_a_sat_solvers_solution_decodes_to_a_valid_signature(cli, folder, tmp_path, name):
    (tmp_path / "answer").write_text(f"s SATISFIABLE\nv {' '.join(map(str, solve(folder / name)))} 0\n")
    outcome = cli("hardness", "decode", folder, tmp_path / "answer", "--json")
    (answer,) = outcome.json["decoded"]
    assert (outcome.code, outcome.json["forged"], answer["target"]) == (0, 1, name == "target.cnf")
    assert answer["satisfies"] == {"two-halfspaces": True, "degree-2-ptf": True}
    scheme = Challenge.load(folder).verifier.scheme
    assert int(answer["signature"], 16) == Key(11, 17).cube_root(scheme.hash(int(answer["message"], 16)))


@pytest.mark.parametrize("name", ["equations.opb", "halfspaces.opb", "polynomial.opb"])
def test_each_opb_file_accepts_solutions_and_rejects_a_flipped_bit(folder, name):
    solutions = [*samples_of(folder / "samples.txt"), solve(folder / "target.cnf")]
    for literals, place in zip(solutions, [0, 25, 40, 200, 400, -1], strict=True):
        assert opb_holds(folder / name, literals)
        literals[place] *= -1
        assert not opb_holds(folder / name, literals)


def test_the_monotone_file_is_monotone_and_its_samples_satisfy_it(cli, folder, tmp_path):
    formula = CNF(from_file=str(folder / "monotone.cnf"))
    pairs = np.array(formula.clauses)
    assert pairs.shape[1] == 2
    assert pairs.min() > 0
    samples = np.array(samples_of(folder / "monotone-samples.txt")) > 0
    assert samples[:, pairs - 1].any(axis=2).all()
    data = cli("hardness", "decode", folder, folder / "monotone-samples.txt", "--json").json
    assert (data["valid"], data["forged"]) == (5, 0)
    (tmp_path / "ones").write_text(" ".join(map(str, range(1, formula.nv + 1))))
    outcome = cli("hardness", "decode", folder, tmp_path / "ones", "--json")
    (answer,) = outcome.json["decoded"]
    assert (outcome.code, answer["satisfies"], answer["message"]) == (1, {"monotone-2cnf": True}, None)


def test_the_samples_are_a_table_that_learn_reads(folder):
    assert len(satisfit.read_table(folder / "samples.txt")) == 5


def spelt(literals, word=str, between=" "):
    return between.join(map(word, literals))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("minisat", lambda row: f"SAT\n{spelt(row)} 0\n"),
        (
            "wrapped",
            lambda row: f"\ufeffc hello\r\ns SATISFIABLE\r\nv {spelt(row, between=chr(10) + 'v ')} 0",
        ),
        ("opb", lambda row: f"s SATISFIABLE\nv {spelt(row, lambda k: f'x{k}' if k > 0 else f'-x{-k}')}\n"),
        ("python", str),
        ("reversed", lambda row: spelt(row[::-1])),
        (
            "rows.csv",
            lambda row: (
                f"{spelt(row, lambda k: f'x{abs(k)}', ';')}\n{spelt(row, lambda k: str(+(k > 0)), ';')}"
            ),
        ),
    ],
)
def test_answers_are_read_as_solvers_write_them(folder, tmp_path, name, write):
    (tmp_path / name).write_text(write(samples_of(folder / "samples.txt")[0]))
    challenge = Challenge.load(folder)
    (answer,) = challenge.judge(tmp_path / name)
    assert answer == challenge.judge(folder / "samples.txt")[0]
    assert answer.solves
    assert not answer.fresh


def test_a_wrong_answer_on_stdin_exits_with_one(cli, folder, monkeypatch):
    row = samples_of(folder / "samples.txt")[0]
    row[25] *= -1
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((spelt(row)).encode())))
    outcome = cli("hardness", "decode", folder, "-")
    assert (outcome.code, outcome.out[:6]) == (1, "0 of 1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("s UNSATISFIABLE\n", "no assignment"),
        ("c\nv 1 -2 3 0\n", "line 2: this assignment sets 3 variables"),
        ("1 2 -2 0", "set twice"),
        ("p cnf 3 1\n", "'p' is not a signed variable"),
    ],
)
def test_a_bad_answer_gets_one_message(cli, folder, tmp_path, text, cause):
    (tmp_path / "answer").write_text(text)
    outcome = cli("hardness", "decode", folder, tmp_path / "answer")
    assert outcome.code == 2
    assert cause in outcome.err


@pytest.mark.parametrize(
    "change",
    [{"version": 2}, {"modulus": "f" * 999}, {"variables": 3}, {"hash": []}, {"cloud": 0.5}, {"seen": 1}],
)
def test_a_damaged_challenge_is_refused(folder, tmp_path, change):
    (tmp_path / "challenge.json").write_text(
        json.dumps(json.loads((folder / "challenge.json").read_text()) | change)
    )
    with pytest.raises(satisfit.SatisfitError, match="not a challenge"):
        Challenge.load(tmp_path)


def test_the_key_is_private_from_creation_and_in_no_challenge_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(os, "chmod")
    before = os.umask(0)
    try:
        outcome = cli("hardness", "export", "a", "--bits", 44, "--samples", 2, "--private-key", "key.pem")
    finally:
        os.umask(before)
    assert stat.S_IMODE(os.stat("key.pem").st_mode) == 0o600
    numbers = serialization.load_pem_private_key((tmp_path / "key.pem").read_bytes(), None).private_numbers()
    text = outcome.out + "".join(path.read_text() for path in (tmp_path / "a").iterdir())
    words = set(re.findall(r"[0-9a-f]+", text))
    assert f"{numbers.public_numbers.n:x}" in words
    assert words.isdisjoint(
        format(secret, base) for secret in (numbers.p, numbers.q, numbers.d) for base in "dx"
    )
    assert "PRIVATE" not in text


def test_a_seed_gives_no_key_away_and_repeats_a_challenge_with_the_key(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    common = ["--samples", 2, "--seed", 1, "--json"]
    monkeypatch.setattr(random, "SystemRandom", lambda: random.Random(77))
    modulus = int(cli("hardness", "export", "a", "--bits", 14, *common).json["modulus"], 16)
    assert modulus == make_key(14, seed=77).modulus != make_key(14, seed=1).modulus
    assert os.listdir() == ["a"]
    cli("hardness", "export", "c", "--private-key", "key.pem", *common)
    cli("hardness", "export", "d", "--key", "key.pem", *common)
    kept, again = ({path.name: path.read_text() for path in (tmp_path / name).iterdir()} for name in "cd")
    assert kept == again
    assert "seed" not in "".join(kept.values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("full", "not an empty folder"),
        ("new --private-key new/key.pem", "would be shared"),
        ("new --private-key full/mine", "Choose a new name"),
        ("new --private-key -", "needs a file"),
        ("new --key full/mine", "not an unencrypted RSA private key"),
        ("new --bits 2048", "too large"),
        ("new --cloud 64", "clauses"),
        ("new --samples 0", "Use 1 to"),
    ],
)
def test_a_refused_export_writes_nothing(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    (tmp_path / "full/mine").write_text("mine")
    outcome = cli("hardness", "export", *arguments.split())
    assert outcome.code == 2
    assert cause in outcome.err
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_a_table_of_draws_may_be_of_either_form_and_another_width_is_named(folder, tmp_path, cli):
    row = [str(int(each > 0)) for each in samples_of(folder / "monotone-samples.txt")[0]]
    (path := tmp_path / "draws.csv").write_text(",".join(row))
    assert (
        Challenge.load(folder).judge(path)
        == Challenge.load(folder).judge(folder / "monotone-samples.txt")[:1]
    )
    path.write_text("0,1,1\n1,0,1\n")
    result = cli("hardness", "decode", folder, path)
    assert result.code == 2
    assert "its last row has 3 values, and the challenge has variables 1 to" in result.err
    assert "--drop" not in result.err
