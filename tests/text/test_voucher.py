"""The tutorial's kind of column shows in `learn`, `validate`, `sample` and the exports."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import satisfit

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "satisfit-voucher" / "src"


@pytest.fixture
def voucher(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    import satisfit_voucher

    return satisfit_voucher


@pytest.fixture
def rows(voucher):
    rng = np.random.default_rng(0)
    codes = voucher.draw(satisfit.StandInRequest(300, {}, rng))
    return pd.DataFrame({"code": codes, "amount": rng.integers(5, 500, 300)}).drop_duplicates("code")


def test_it_shows_in_every_command(cli, tmp_path, monkeypatch, voucher, rows):
    def run(*arguments):
        return cli(*arguments, registry=satisfit.Registry.installed().register(voucher, "voucher"))

    monkeypatch.chdir(tmp_path)
    rows.to_csv("rows.csv", index=False)
    assert "is_voucher(code)" in run("learn", "rows.csv", "-o", "model.json", "--seed", 0).out
    run("sample", "model.json", "-n", 200, "-o", "new.csv", "--seed", 0)
    drawn = pd.read_csv("new.csv")
    assert all(map(voucher.is_voucher, drawn.code)) and len(set(drawn.code) - set(rows.code)) == 200

    drawn.loc[7, "code"] = wrong = drawn.code[7][:-1] + "AB"[drawn.code[7][-1] == "A"]
    drawn.to_csv("later.csv", index=False)
    checked = run("validate", "model.json", "later.csv", "--json")
    assert checked.code == 1 and len(checked.json["bad"]) == 1 and "is_voucher(code)" in checked.out

    run("export", "model.json", "-o", "rule.py")
    accepts = runpy.run_path("rule.py")["accepts"]
    assert accepts({"code": drawn.code[0], "amount": 50}) and not accepts({"code": wrong, "amount": 50})
    assert "is_voucher" in run("export", "model.json", "-o", "rule.sql").err

    without = cli("sample", "model.json", "-n", 1)
    assert without.code == 2 and "Install its plugin" in without.err


def test_the_manual_shows_it_whole():
    source = (EXAMPLE / "satisfit_voucher" / "__init__.py").read_text()
    assert source in (EXAMPLE.parents[2] / "text.md").read_text()


def test_a_check_alone_is_enough_to_draw_valid_cells(voucher, rows):
    class CheckOnly:
        satisfit_functions = staticmethod(voucher.satisfit_functions)

        @satisfit.hookimpl
        def satisfit_column_kinds(self):
            return [replace(kind, draw=None) for kind in voucher.satisfit_column_kinds()]

    model = satisfit.learn(rows, seed=0, registry=satisfit.Registry.installed().register(CheckOnly(), "own"))
    drawn = model.sample(200, seed=0).code
    assert all(map(voucher.is_voucher, drawn)) and len(set(drawn) - set(rows.code)) == 200
