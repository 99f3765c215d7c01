"""The example plugins work in every command. `test_interruptions` sweeps the class with `experiment`."""

import re
import sqlite3
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import satisfit
from satisfit.testing import check_codec, check_counter, check_plugin, check_proposer

pytestmark = pytest.mark.usefixtures("shell")
CENTRE = np.arange(11) % 3 == 0


def test_it_passes_the_checks():
    assert check_plugin("shell") == "7 of 7 checks passed"


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.text("01-", min_size=4, max_size=7), st.integers(-1, 8), st.integers(-1, 8))
def test_any_shell_is_counted_and_restricted_rightly(centre, low, high):
    from satisfit_shell.parts import count
    from satisfit_shell.rule import Shell

    rule, space = Shell.from_json({"centre": centre, "low": low, "high": high}), satisfit.Space(len(centre))
    assert check_counter(count, [rule], space).startswith("exact")
    assert check_codec([rule], space)


@pytest.mark.parametrize("name", ["shell", "auto"])
def test_it_is_learned_through_junk_then_counted_and_sampled(cli, tmp_path, name):
    rng, cube = np.random.default_rng(0), satisfit.cube(11)
    valid = cube[np.isin((cube != CENTRE).sum(axis=1), (2, 3))]
    data, model = tmp_path / "rows.csv", tmp_path / "model.json"
    np.savetxt(data, np.vstack([rng.choice(valid, 600), rng.choice(cube, 10)]), fmt="%d", delimiter=",")

    report = cli("learn", data, "--class", name, "-o", model, "--seed", 0, "--json").json
    assert (report["class"], report["stage"]) == ("shell", "sq-learner")
    assert cli("count", model, "--json").json["count"] == str(comb(11, 2) + comb(11, 3))
    assert cli("count", model, "--given", "x1=0", "--json").json["count"] == str(comb(10, 1) + comb(10, 2))
    drawn = np.loadtxt(cli("sample", model, "-n", 200, "--seed", 0).out.splitlines()[-200:], delimiter=",")
    assert set((drawn != CENTRE).sum(axis=1)) == {2, 3}


def test_a_new_kind_of_constraint_joins_the_others_in_every_command(cli, install, tmp_path, monkeypatch):
    def valid(tickets):
        stations = tickets[["origin", "stop", "goal"]].nunique(axis=1)
        return ((tickets.iloc[:, :4] @ [1, 3, 1, 3] % 10 == 0) & (stations == 3)).to_numpy()

    install(Path(__file__).parents[2] / "docs" / "examples" / "satisfit-checksum")
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    every = pd.DataFrame(rng.integers(0, 10, (20_000, 4)), columns=["d1", "d2", "d3", "d4"])
    every[["origin", "stop", "goal"]] = rng.choice(["Bern", "Graz", "Lyon", "Oslo", "Riga"], (20_000, 3))
    every[valid(every)].to_csv("tickets.csv", index=False)
    (new := every[:500]).to_csv("new.csv", index=False)

    from satisfit_checksum.proposer import propose

    assert "sound offers" in check_proposer(propose, [satisfit.read_table("tickets.csv")])
    assert cli("plugins", "check", "checksum").code == 0
    assert cli("learn", "tickets.csv", "-o", "tickets.json", "--seed", 0, "--json").json["class"] == "joint"
    assert cli("count", "tickets.json").out.startswith("60000 (exact)")
    cli("sample", "tickets.json", "-n", 200, "--given", "d1=7", "--seed", 0, "-o", "drawn.csv")
    drawn = pd.read_csv("drawn.csv")
    assert valid(drawn).all() and set(drawn.d1) == {7}
    assert "breaks: d1 + 3*d2 + d3 + 3*d4 is a multiple of 10" in cli("score", "tickets.json", "new.csv").out
    cli("export", "tickets.json", "-o", "tickets.sql")
    database = sqlite3.connect(":memory:")
    new.to_sql("data", database)
    accepted = [row[0] for row in database.execute(Path("tickets.sql").read_text())]
    database.close()
    assert accepted == np.flatnonzero(valid(new)).tolist()


def test_the_tutorial_quotes_the_package_as_it_is():
    docs = Path(__file__).parents[2] / "docs"
    source = "".join(path.read_text() for path in docs.glob("examples/*/src/*/*.py"))
    source += (Path(satisfit.__file__).parent / "scaffold/templates/proposer/proposer.py.txt").read_text()
    excerpts = re.findall(r"^```py\n(.*?)^```", (docs / "plugins.md").read_text(), re.MULTILINE | re.DOTALL)
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in source] == []
